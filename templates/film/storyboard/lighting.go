package storyboard

import (
	"image"
	"image/color"
	"math/rand/v2"
	"slices"
	"strconv"

	"spiral/events/lazy"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
	"spiral/templates/film/svg"
)

var (
	rainWords     = sheet.NewWordSet("rain raining rainy drizzle downpour storm thunderstorm")
	snowWords     = sheet.NewWordSet("snow snowing blizzard sleet")
	fogWords      = sheet.NewWordSet("fog foggy mist misty haze smoke")
	negationWords = sheet.NewWordSet("no stopped stops dry clear")
	twilightWords = sheet.NewWordSet("dawn dusk sunset sunrise twilight evening")
	kelvinPattern = lazy.Regexp(`\b(\d{4,5}) ?K\b`)
)

// lighting is the light and the weather of one frame.
type lighting struct {
	isInterior, isNight, hasRain, hasSnow, hasFog bool
	// setTint and actorTint multiply the colours of the drawings.
	setTint, actorTint, zenithColour, horizonColour color.RGBA
}

func newLighting(s *shot) lighting {
	l := lighting{isInterior: s.Setting == screenplay.Interior, isNight: (breakdown.Slugline{Time: s.Time}).Period() == breakdown.Night}
	if words := sheet.SplitWords(s.weather); len(words) > 0 && !negationWords.Has(words[0]) && !negationWords.Has(words[len(words)-1]) {
		l.hasRain, l.hasSnow, l.hasFog = rainWords.OccursIn(s.weather), snowWords.OccursIn(s.weather), fogWords.OccursIn(s.weather)
	}
	keyColour := white
	if match := kelvinPattern().FindStringSubmatch(s.Light); match != nil {
		const daylightKelvin, kelvinRange = 5200, 3000
		kelvin, _ := strconv.ParseFloat(match[1], 64) // the pattern matches only digits
		keyColour = blendColours(blendColours(white, hexToRGBA(0xfff3e0), (daylightKelvin-kelvin)/kelvinRange), hexToRGBA(0xd6e4ff), (kelvin-daylightKelvin)/kelvinRange)
	}
	switch {
	case twilightWords.OccursIn(s.Time):
		l.zenithColour, l.horizonColour, l.setTint = hexToRGBA(0x4a5590), hexToRGBA(0xf6b27a), hexToRGBA(0xd2aaa8)
	case l.isNight:
		l.zenithColour, l.horizonColour, l.setTint = hexToRGBA(0x111a36), hexToRGBA(0x33467a), hexToRGBA(0x7580b0)
	case l.hasRain || l.hasSnow || l.hasFog:
		l.zenithColour, l.horizonColour, l.setTint = hexToRGBA(0x8792a0), hexToRGBA(0xc5ccd3), hexToRGBA(0xcdd4de)
	default:
		l.zenithColour, l.horizonColour, l.setTint = hexToRGBA(0x74aee0), hexToRGBA(0xdcecf4), white
	}
	// People are lit by the key light, so that they stand out from a dark set.
	if l.actorTint = blendColours(keyColour, l.setTint, .05); l.isInterior {
		l.actorTint, l.setTint = keyColour, blendColours(keyColour, l.setTint, .16)
	}
	return l
}

// paintSet paints the sky and set. blurRadius, in pixels, simulates a shallow depth of field.
func (l *lighting) paintSet(p painter, set *Drawing, blurRadius int) {
	p.fillRect(l.zenithColour, -1e4, -1e4, 1e4, 1e4)
	p.fillGradient(l.zenithColour, l.horizonColour, 0, 400)
	p.tint = l.setTint
	p.paintShapes(set.shapes)
	if l.hasFog && !l.isInterior {
		p.fillRect(withOpacity(blendColours(l.horizonColour, white, .3), .55), -1e4, -1e4, 1e4, 1e4)
	}
	if l.isNight {
		addBloom(p, set.shapes)
	}
	blurImage(p.RGBA, blurRadius)
}

// addBloom adds a halo around the glowing shapes.
func addBloom(p painter, shapes svg.Shapes) {
	const reduction, strengthPercent = 4, 42
	halo := painter{canvas: newCanvas(p.Rect.Dx()/reduction+1, p.Rect.Dy()/reduction+1), tint: color.RGBA{A: 255}}
	halo.transform = p.transform.Scale(1./reduction, 1./reduction)
	halo.paintShapes(shapes) // the tint makes all other shapes black
	blurImage(halo.RGBA, max(halo.Rect.Dx(), halo.Rect.Dy())/22)
	for y := range p.Rect.Dy() {
		row, haloRow := p.Pix[y*p.Stride:][:p.Stride], halo.Pix[y/reduction*halo.Stride:]
		for i, value := range row {
			row[i] += uint8(int(255-value) * int(haloRow[i/4/reduction*4+i%4]) * strengthPercent / (255 * 100))
		}
	}
}

// paintWeather paints rain or snow over the frame. In an interior it falls only where set shows the sky. set may be nil.
func (l *lighting) paintWeather(p painter, set *Drawing, random *rand.Rand) {
	if !l.hasRain && !l.hasSnow || l.isInterior && set == nil {
		return
	}
	if l.isInterior {
		p = p.withClip(slices.DeleteFunc(slices.Clone(set.shapes), func(shape svg.Shape) bool { return shape.Class != skyClass }), setTransform)
	}
	p.transform = svg.Identity
	const particleCount = 230
	for i := range particleCount {
		position, size := svg.Pt(random.Float64()*p.width*1.1, (random.Float64()*1.1-.1)*p.height), (.35+random.Float64())*p.unit
		if l.hasRain {
			// Alternate two colours, so that the rain shows against both light and dark.
			colour := hexToRGBA([]uint32{0xeaf2ff, 0x7f9fd6}[i%2])
			p.strokeLine(withOpacity(colour, .35+.35*random.Float64()), size/3, []svg.Point{position, position.Add(svg.Pt(-1.4*size, 9*size))})
		} else {
			p.fillShape(withOpacity(white, .85), svg.NewEllipse(position.X, position.Y, size/2, size/2))
		}
	}
}

// addVignette darkens the corners of picture.
func addVignette(picture *image.RGBA) {
	size := picture.Rect.Size()
	for y := range size.Y {
		row, dy := picture.Pix[y*picture.Stride:], 2*float64(y)/float64(size.Y)-1
		for x := range size.X {
			dx := 2*float64(x)/float64(size.X) - 1
			squaredDistance := dx*dx + dy*dy
			factor := int(256 * (1 - .065*squaredDistance*squaredDistance))
			for i := 4 * x; i < 4*x+3; i++ {
				row[i] = uint8(int(row[i]) * factor >> 8)
			}
		}
	}
}
