package storyboard

import (
	"image/color"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"spiral/events/lazy"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/sheet"
	"spiral/templates/film/svg"
)

// backdrop draws a location, in units of frame height with the origin at the centre of the horizon. People stand at y = 0.3.
type backdrop struct {
	canvas
	shadowColour, midtoneColour, highlightColour color.RGBA
	isNight                                      bool
	// The keywords of location select the scenery, or else those of description.
	location, description string
	random                *rand.Rand
}

// halfWidth is the horizontal extent of the widest frame on each side of the origin.
const halfWidth = 2.1

var (
	waterWords   = sheet.NewWordSet("sea ocean river lake beach pier harbour harbor dock slip stern bow deck ferry boat ship shore swamp")
	poolWords    = sheet.NewWordSet("pool pond")
	urbanWords   = sheet.NewWordSet("street city town road alley rooftop roof downtown parking square avenue blvd station stop pavement sidewalk kerb curb lane crossing junction corner market shop store bakery cafe")
	forestWords  = sheet.NewWordSet("forest woods park orchard jungle path")
	houseWords   = sheet.NewWordSet("house home patio porch yard backyard garden mansion shack cabin farm trailer pool garage church school barn")
	vehicleWords = sheet.NewWordSet("car truck van taxi cab bus train airplane plane cockpit wheelhouse")
	storageWords = sheet.NewWordSet("garage basement warehouse vault cellar hangar shack barn cell hold deck")
)

var hexColourPattern = lazy.Regexp(`#([0-9a-fA-F]{6})\b`)

func newBackdrop(s *shot) *backdrop {
	palette := []color.RGBA{hexToRGBA(0x3b4a54), hexToRGBA(0xb9a98c), hexToRGBA(0xf4efe2)}
	if matches := hexColourPattern().FindAllStringSubmatch(s.fields.Get("Palette"), -1); len(matches) >= 3 {
		palette = nil
		for _, match := range matches {
			hex, _ := strconv.ParseUint(match[1], 16, 32) // the pattern matches only hex digits
			palette = append(palette, hexToRGBA(uint32(hex)))
		}
		slices.SortStableFunc(palette, func(a, b color.RGBA) int { return int(a.R) + int(a.G) + int(a.B) - int(b.R) - int(b.G) - int(b.B) })
	}
	return &backdrop{
		shadowColour: palette[0], midtoneColour: palette[len(palette)/2], highlightColour: palette[len(palette)-1], location: s.Location,
		description: s.findDescription(DesignField, s.Location), random: rand.New(rand.NewPCG(uint64(s.recipe.Seed), 0)),
		isNight: (breakdown.Slugline{Time: s.Time}).Period() == breakdown.Night,
	}
}

func (s *backdrop) randomBetween(low, high float64) float64 {
	return low + s.random.Float64()*(high-low)
}

func (s *backdrop) drawExterior() {
	skyColour, hazeColour := blendColours(s.highlightColour, hexToRGBA(0x8fbadb), .55), s.highlightColour
	if s.isNight {
		skyColour, hazeColour = s.shadowColour, s.midtoneColour
	}
	s.fillGradient(skyColour, hazeColour, -.8, 0)
	s.fillRect(skyColour, -halfWidth, -9, halfWidth, -.79)
	s.drawSky()
	farColour, nearColour := blendColours(hazeColour, s.shadowColour, .22), blendColours(s.midtoneColour, s.shadowColour, .55)
	ridge := svg.NewPolyline(halfWidth, 0.01, -halfWidth, 0.01)
	for x, phase := -halfWidth, s.randomBetween(0, 6); x <= halfWidth; x += .05 {
		ridge = append(ridge, svg.Pt(x, -.07-.04*math.Sin(x*3+phase)-.02*math.Sin(x*7+2*phase)))
	}
	s.fillShape(farColour, ridge)
	s.fillGradient(blendColours(s.midtoneColour, hazeColour, .35), blendColours(s.midtoneColour, s.shadowColour, .35), 0, .7)
	s.fillRect(blendColours(s.midtoneColour, s.shadowColour, .35), -halfWidth, .69, halfWidth, 9)
	switch {
	case waterWords.OccursIn(s.location):
		s.drawWater()
	case urbanWords.OccursIn(s.location):
		s.drawStreet(nearColour)
	case forestWords.OccursIn(s.location):
		s.drawTrees(26, nearColour)
	case houseWords.OccursIn(s.location):
		s.drawTrees(7, nearColour)
		s.drawHouse()
	case urbanWords.OccursIn(s.description):
		s.drawStreet(nearColour)
	default:
		s.drawTrees(6, nearColour)
	}
	if poolWords.OccursIn(s.location) {
		s.fillAndOutline(blendColours(hexToRGBA(0x5fb3cf), s.midtoneColour, .25), s.highlightColour, s.unit, svg.NewPolyline(-.75, .09, .3, .09, .42, .26, -1.05, .26))
	}
}

func (s *backdrop) drawSky() {
	x := s.randomBetween(.35, .7)
	s.fillShape(withOpacity(s.highlightColour, .3), svg.NewEllipse(x, -.36, .085, .085))
	s.fillShape(blendColours(s.highlightColour, white, .6), svg.NewEllipse(x, -.36, .05, .05))
	for i := range 40 {
		x, y := s.randomBetween(-1.3, 1.3), s.randomBetween(-.55, -.2)
		if s.isNight {
			s.fillShape(withOpacity(white, .7), svg.NewEllipse(x, y, .002, .002))
		} else if i < 4 {
			s.fillShape(withOpacity(white, .55), roundCorners(svg.NewPolyline(x-.2, y, x-.1, y-.04, x-.03, y-.085, x+.07, y-.04, x+.22, y)))
		}
	}
}

func (s *backdrop) drawWater() {
	s.fillGradient(blendColours(s.midtoneColour, hexToRGBA(0x4b86a8), .4), blendColours(s.shadowColour, hexToRGBA(0x23506e), .4), 0, .27)
	for range 50 {
		x, y := s.randomBetween(-1.3, 1.3), s.randomBetween(.01, .25)
		s.fillRect(withOpacity(s.highlightColour, .35), x, y, x+.02+y*.4, y+.004)
	}
	railColour := blendColours(s.midtoneColour, s.highlightColour, .3)
	for x := -halfWidth; x < halfWidth; x += .21 {
		s.fillRect(railColour, x, .1, x+.01, .28)
	}
	s.fillRect(railColour, -halfWidth, .09, halfWidth, .104)
	s.fillRect(railColour, -halfWidth, .18, halfWidth, .186)
}

func (s *backdrop) drawStreet(baseColour color.RGBA) {
	for x := -halfWidth; x < halfWidth; {
		width, top := s.randomBetween(.14, .26), -s.randomBetween(.14, .42)
		s.fillRect(blendColours(baseColour, s.midtoneColour, s.randomBetween(0, .5)), x, top, x+width-.008, .05)
		for y := top + .03; y < 0; y += .055 {
			for column := x + .025; column < x+width-.04; column += .045 {
				s.fillRect(withOpacity(s.highlightColour, s.randomBetween(.1, .8)), column, y, column+.02, y+.028)
			}
		}
		x += width
	}
	pavementColour, roadColour := blendColours(s.midtoneColour, hexToRGBA(0x9a9a9e), .6), blendColours(s.shadowColour, hexToRGBA(0x3a3a40), .6)
	s.fillRect(pavementColour, -halfWidth, .05, halfWidth, .36)
	s.fillRect(blendColours(pavementColour, white, .3), -halfWidth, .36, halfWidth, .38)
	s.fillRect(roadColour, -halfWidth, .38, halfWidth, 9)
	for x := -halfWidth; x < halfWidth; x += .3 {
		s.strokeLine(withOpacity(roadColour, .35), s.unit/4, svg.NewPolyline(x, .05, x*1.5, .36))
		s.fillRect(withOpacity(white, .7), x, .5, x+.15, .512)
	}
	for x := .22 - 3*.7; x < halfWidth; x += .7 { // street lamps
		s.fillRect(roadColour, x-.006, -.36, x+.006, .2)
		s.fillAndOutline(s.highlightColour, roadColour, s.unit/3, svg.NewPolyline(x-.018, -.36, x+.018, -.36, x+.028, -.41, x-.028, -.41))
	}
}

func (s *backdrop) drawTrees(treeCount int, baseColour color.RGBA) {
	for i := range treeCount {
		x, baseY := s.randomBetween(-1.25, 1.25), .01+.07*float64(i)/float64(treeCount)
		size := .08 + baseY*1.2
		s.fillRect(blendColours(baseColour, inkColour, .3), x-size/12, baseY-size, x+size/12, baseY)
		crownColour := blendColours(blendColours(baseColour, hexToRGBA(0x4c7a4a), .35), s.highlightColour, s.randomBetween(0, .14))
		s.fillShape(crownColour, roundCorners(svg.NewPolyline(x-size*.9, baseY-size*.7, x-size*.7, baseY-size*1.7, x, baseY-size*2.5, x+size*.7, baseY-size*1.7, x+size*.9, baseY-size*.7)))
	}
}

func (s *backdrop) drawHouse() {
	lineWidth, edgeColour, paneColour := s.unit/3, blendColours(s.shadowColour, inkColour, .3), blendColours(s.shadowColour, s.highlightColour, .4)
	if s.isNight {
		paneColour = s.highlightColour
	}
	s.fillAndOutline(blendColours(s.midtoneColour, s.highlightColour, .35), edgeColour, lineWidth, newRectangle(-1, -.17, -.38, .08))
	s.fillAndOutline(blendColours(s.shadowColour, hexToRGBA(0x8a4b38), .4), edgeColour, lineWidth, svg.NewPolyline(-1.05, -.17, -.92, -.3, -.46, -.3, -.33, -.17))
	s.fillAndOutline(s.shadowColour, edgeColour, lineWidth, newRectangle(-.73, -.1, -.65, .08))
	for _, x := range []float64{-.92, -.57} {
		s.fillAndOutline(paneColour, edgeColour, lineWidth, newRectangle(x, -.11, x+.11, -.01))
	}
}

func (s *backdrop) drawInterior() {
	wallColour, windowColour := blendColours(s.midtoneColour, s.highlightColour, .45), blendColours(s.highlightColour, hexToRGBA(0xb5d6ee), .4)
	if s.isNight {
		wallColour, windowColour = blendColours(s.midtoneColour, s.highlightColour, .12), s.shadowColour
	}
	lineWidth, edgeColour := s.unit/3, blendColours(s.shadowColour, s.midtoneColour, .2)
	s.fillRect(blendColours(wallColour, s.shadowColour, .2), -halfWidth, -9, halfWidth, .2)
	s.fillRect(blendColours(s.midtoneColour, s.shadowColour, .5), -halfWidth, .19, halfWidth, 9)
	for x := -1.0; x <= 1; x += .2 {
		s.strokeLine(withOpacity(edgeColour, .35), lineWidth, svg.NewPolyline(x*.7, .2, x*2.1, .6))
	}
	for _, side := range []float64{-1, 1} {
		s.fillAndOutline(blendColours(wallColour, s.shadowColour, .3+side*.08), edgeColour, lineWidth, svg.NewPolyline(side*.7, -.42, side*halfWidth, -1.26, side*halfWidth, .6, side*.7, .2))
	}
	s.fillAndOutline(wallColour, edgeColour, lineWidth, newRectangle(-.7, -.42, .7, .2))
	if vehicleWords.OccursIn(s.location) && !storageWords.OccursIn(s.location) {
		for x := -.66; x < .6; x += .45 {
			s.fillAndOutline(windowColour, edgeColour, lineWidth*3, svg.NewPolyline(x+.02, -.34, x+.4, -.34, x+.42, -.04, x, -.04))
		}
		s.fillAndOutline(blendColours(s.shadowColour, s.midtoneColour, .4), edgeColour, lineWidth, svg.NewPolyline(-.7, .02, .7, .02, .78, .2, -.78, .2))
		return
	}
	s.drawFurniture(windowColour, edgeColour, lineWidth)
}

func (s *backdrop) drawFurniture(windowColour, edgeColour color.RGBA, lineWidth float64) {
	s.fillAndOutline(blendColours(s.midtoneColour, s.shadowColour, .4), edgeColour, lineWidth, newRectangle(.4, -.26, .6, .2))
	s.fillShape(s.highlightColour, svg.NewEllipse(.425, -.02, .007, .007))
	s.fillAndOutline(windowColour, edgeColour, lineWidth*2, newRectangle(-.58, -.3, -.28, -.03))
	s.strokeLine(edgeColour, lineWidth, svg.NewPolyline(-.43, -.3, -.43, -.03))
	s.strokeLine(edgeColour, lineWidth, svg.NewPolyline(-.58, -.165, -.28, -.165))
	if storageWords.OccursIn(s.location) {
		for _, crate := range svg.NewPolyline(-.1, .08, .06, .08, -.03, -.06) {
			s.fillAndOutline(s.midtoneColour, edgeColour, lineWidth, newRectangle(crate.X, crate.Y, crate.X+.15, crate.Y+.14))
			s.strokeLine(edgeColour, lineWidth, svg.NewPolyline(crate.X, crate.Y, crate.X+.15, crate.Y+.14))
		}
	} else {
		s.fillAndOutline(blendColours(s.midtoneColour, s.shadowColour, .55), edgeColour, lineWidth, newRectangle(-.14, .05, .2, .075))
		s.fillRect(edgeColour, -.12, .075, -.105, .23)
		s.fillRect(edgeColour, .165, .075, .18, .23)
	}
	if s.isNight {
		s.fillShape(withOpacity(s.highlightColour, .16), svg.NewPolyline(-.03, -.33, .07, -.33, .42, .3, -.38, .3))
	} else {
		s.fillShape(withOpacity(white, .16), svg.NewPolyline(-.55, .22, -.25, .22, -.05, .42, -.5, .42))
	}
	s.strokeLine(edgeColour, lineWidth, svg.NewPolyline(.02, -.5, .02, -.37))
	s.fillAndOutline(s.highlightColour, edgeColour, lineWidth, svg.NewPolyline(0, -.37, .04, -.37, .08, -.325, -.04, -.325))
}
