package storyboard

import (
	"cmp"
	"hash/crc32"
	"image/color"
	"slices"
	"strconv"
	"strings"

	"spiral/events/lazy"
	"spiral/templates/film/artifact"
	"spiral/templates/film/sheet"
	"spiral/templates/film/svg"
)

var (
	coatColours  = []uint32{0xb5443a, 0x2f6690, 0xd9962b, 0x3f7d58, 0x7a4e9c, 0x2a9d9a, 0xc4668c, 0x8a6240, 0x5566c4, 0x8f9a35, 0xdd6e3b}
	hairColours  = []uint32{0x2b2320, 0x5a3a24, 0x8a5a2b, 0x3c3a3f, 0xb08a4a}
	colourByName = map[string]uint32{
		"red": 0xc8372d, "blue": 0x2f6690, "navy": 0x24365c, "yellow": 0xecc338, "green": 0x3f7d58, "purple": 0x7a4e9c, "pink": 0xd98aa8, "orange": 0xdd6e3b,
		"brown": 0x6f4a2f, "black": 0x2c2b30, "white": 0xf4f2ee, "grey": 0x96979b, "gray": 0x96979b, "silver": 0xc4c6ca, "blond": 0xd6b45e, "blonde": 0xd6b45e,
		"cream": 0xeee2c4, "gold": 0xd9a92b, "charcoal": 0x45464c, "chestnut": 0x7b4526, "auburn": 0x8f4024, "tan": 0xc09a6b, "buff": 0xd2b684,
	}
	elderlyWords   = sheet.NewWordSet("elderly 60s 70s 80s")
	childWords     = sheet.NewWordSet("child kid boy girl toddler schoolboy schoolgirl")
	hairWords      = sheet.NewWordSet("hair haired curls")
	hatWords       = sheet.NewWordSet("hat cap fedora helmet")
	headscarfWords = sheet.NewWordSet("headscarf hijab turban veil")
	scarfWords     = sheet.NewWordSet("scarf tie")
	apronWords     = sheet.NewWordSet("apron")
	topWords       = sheet.NewWordSet("jacket shirt blouse jumper sweater cardigan suit uniform hoodie overalls oilskin")
	longWords      = sheet.NewWordSet("coat overcoat raincoat dress gown robe cloak")
	trouserWords   = sheet.NewWordSet("trousers jeans pants tights skirt shorts")
	materialWords  = sheet.NewWordSet("wool cotton silk leather tweed denim linen canvas")
	beardWords     = sheet.NewWordSet("beard bearded")
	glassesWords   = sheet.NewWordSet("glasses spectacles sunglasses")
	// agePattern matches the age in "IDA, 6," and in "a girl of 6", but not a decade such as "40s".
	agePattern  = lazy.Regexp(`(?i)(?:[,(]\s*|\bof |\baged? )(\d{1,2})(?:[,;.)]|\s+years|$)|\b(\d{1,2})[- ]years?[- ]old`)
	sizePattern = lazy.Regexp(`(?i)\b(\d{1,3}) ?cm\b`)
)

// findColour returns the colour that description gives to the first of nouns that has one. isNamed is true if it has any of nouns.
func findColour(description string, nouns sheet.WordSet, defaultColour color.RGBA) (colour color.RGBA, isNamed bool) {
	const maxAdjectiveCount = 4
	clauses := strings.FieldsFunc(strings.ReplaceAll(description, " and ", ","), func(r rune) bool { return r == ',' || r == ';' })
	for clauseIndex, clause := range clauses {
		words := sheet.SplitWords(clause)
		index := slices.IndexFunc(words, nouns.Has)
		isNamed = isNamed || index >= 0
		// The next clause may give the material, as in "her good coat, bottle-green wool".
		if nextWords := sheet.SplitWords(clauses[min(clauseIndex+1, len(clauses)-1)]); index >= 0 && len(nextWords) > 0 && materialWords.Has(nextWords[len(nextWords)-1]) {
			words, index = slices.Concat(nextWords, words), len(nextWords)+index
		}
		for i := index - 1; i >= max(index-maxAdjectiveCount, 0); i-- {
			if hex, isColour := colourByName[words[i]]; isColour {
				return hexToRGBA(hex), true
			}
		}
	}
	return defaultColour, isNamed
}

// estimateHeight returns the height in centimetres of a person, from the age in description.
func estimateHeight(description string) float64 {
	const adultHeight, childHeight = 170, 122
	if match := agePattern().FindStringSubmatch(description); match != nil {
		age, _ := strconv.ParseFloat(match[1]+match[2], 64) // the pattern matches only digits
		return min(78+6*age, adultHeight)
	}
	if childWords.OccursIn(description) {
		return childHeight
	}
	return adultHeight
}

// newStockPerson returns a generic person with the age, hair and garments in description. Its skin is paperColour, so that a
// storyboard implies no casting.
func newStockPerson(name, description string, styleIndex int) *Drawing {
	d := &Drawing{kind: artifact.CastEntity, height: estimateHeight(name + " " + description)}
	hairColour := hexToRGBA(hairColours[crc32.ChecksumIEEE([]byte(name))%uint32(len(hairColours))])
	if elderlyWords.OccursIn(description) || strings.HasPrefix(name, "OLD ") {
		hairColour = hexToRGBA(colourByName["silver"])
	}
	hairColour, _ = findColour(description, hairWords, hairColour)
	topColour, _ := findColour(description, topWords, hexToRGBA(coatColours[styleIndex%len(coatColours)]))
	topColour, isLong := findColour(description, longWords, topColour)
	legColour, _ := findColour(description, trouserWords, blendColours(topColour, inkColour, .65))
	colours := &d.colours
	colours.skin, colours.eyes, colours.brows, colours.shoes = paperColour, hexToRGBA(0x4a382c), hairColour, inkColour
	colours.sleeves, colours.forearms, colours.legs, colours.shins = topColour, topColour, legColour, legColour

	d.addPart(torsoPart, topColour, svg.NewPolyline(88, 91, 112, 91, 141, 100, 131, 165, 132, 222, 100, 222, 68, 222, 69, 165, 59, 100))
	if isLong {
		d.addPart(hemPart, topColour, svg.NewPolyline(70, 190, 130, 190, 141, 285, 138, 292, 62, 292, 59, 285))
	}
	if colour, hasApron := findColour(description, apronWords, white); hasApron {
		d.addPart(torsoPart, colour, svg.NewPolyline(82, 118, 118, 118, 119, 165, 130, 180, 130, 222, 70, 222, 70, 180, 81, 165))
		d.addPart(hemPart, colour, svg.NewPolyline(71, 195, 129, 195, 131, 278, 128, 282, 72, 282, 69, 278))
	}
	if colour, hasScarf := findColour(description, scarfWords, blendColours(topColour, white, .5)); hasScarf {
		d.addPart(torsoPart, colour, svg.NewPolyline(80, 86, 120, 86, 120, 104, 108, 106, 110, 155, 94, 155, 96, 106, 80, 104))
	}
	d.addStockHead(name+" "+description, hairColour, topColour)
	return d
}

func (d *Drawing) addStockHead(description string, hairColour, topColour color.RGBA) {
	d.addPart(headPart, paperColour, svg.NewPolyline(73, 18, 127, 18, 127, 68, 112, 87, 88, 87, 73, 68))
	fringe := svg.NewPolyline(70, 62, 68, 26, 82, 13, 118, 13, 132, 26, 130, 62, 122, 36, 102, 31, 78, 38)
	if colour, hasHeadscarf := findColour(description, headscarfWords, blendColours(topColour, white, .4)); hasHeadscarf {
		d.addPart(hairPart, colour, svg.NewPolyline(66, 10, 134, 10, 136, 70, 124, 104, 76, 104, 64, 70))
		d.addPart(torsoPart, colour, svg.NewPolyline(76, 80, 124, 80, 130, 102, 100, 124, 70, 102))
		hairColour = colour
	} else if artifact.DescribesWoman(description) {
		d.addPart(hairPart, hairColour, svg.NewPolyline(67, 12, 133, 12, 136, 70, 138, 104, 62, 104, 64, 70))
	}
	d.addPart(fringePart, hairColour, fringe)
	if beardWords.OccursIn(description) {
		d.addPart(facePart, blendColours(hairColour, paperColour, .2), svg.NewPolyline(76, 58, 88, 68, 112, 68, 124, 58, 121, 84, 100, 97, 79, 84))
	}
	if glassesWords.OccursIn(description) {
		for _, side := range []float64{-1, 1} {
			lens := newStroke(inkColour, 1.2, svg.NewEllipse(centreX+side*eyeOffsetX, eyeY, 9, 6.5))
			lens.IDs = []string{facePart}
			d.shapes = append(d.shapes, lens)
		}
	}
	if colour, hasHat := findColour(description, hatWords, blendColours(topColour, inkColour, .5)); hasHat {
		d.addPart(fringePart, colour, svg.NewPolyline(71, 34, 73, -2, 127, -2, 129, 34))
		d.addPart(fringePart, colour, svg.NewPolyline(54, 26, 146, 26, 146, 37, 54, 37))
	}
}

// addPart adds polygon, with rounded corners, to the named part.
func (d *Drawing) addPart(part string, colour color.RGBA, polygon []svg.Point) {
	shape := newFill(colour, roundCorners(polygon))
	shape.IDs = []string{part}
	d.shapes = append(d.shapes, shape)
}

var (
	largePropWords   = sheet.NewWordSet("suitcase sack barrel trunk crate mixer machine table chair desk bicycle bike piano dog")
	vehiclePropWords = sheet.NewWordSet("bus car van truck taxi lorry tram train boat ferry")
)

// newStockProp returns a box with the first colour and the size in description. The frame labels it with the prop's name.
func newStockProp(name, description string) *Drawing {
	d, colour, aspect := &Drawing{kind: artifact.PropEntity, height: 14}, hexToRGBA(0xcdbf9f), .8
	words := sheet.SplitWords(name + " " + description)
	if i := slices.IndexFunc(words, func(word string) bool { return colourByName[word] != 0 }); i >= 0 {
		colour = hexToRGBA(colourByName[words[i]])
	}
	switch match := sizePattern().FindStringSubmatch(description); {
	case vehiclePropWords.OccursIn(name):
		d.height, aspect = 190, 2
	case largePropWords.OccursIn(name):
		d.height = 65
	case match != nil:
		size, _ := strconv.ParseFloat(match[1], 64) // the pattern matches only digits
		d.height = cmp.Or(size, d.height)
	}
	d.shapes = svg.Shapes{newFill(colour, svg.NewRoundedRectangle(svg.Point{}, svg.Pt(10*aspect, 10), svg.Pt(1.5, 1.5)))}
	return d
}
