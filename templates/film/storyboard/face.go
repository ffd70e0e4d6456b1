package storyboard

import (
	"image"
	"image/color"
	"math"

	"spiral/templates/film/staging"
	"spiral/templates/film/svg"
)

// The positions of the features, in the units of a person's drawing.
const eyeOffsetX, eyeY, browY, noseY, mouthY = 11.5, 55, 46.5, 64, 72

// expression holds the parameters of a mood. The distances are in the units of a person's drawing.
type expression struct {
	// eyeOpening is 0 for closed eyes and 1 for normal ones.
	eyeOpening float64
	// browLift raises the whole brow, and browSlope its inner end.
	browLift, browSlope float64
	// mouthCurve is positive for a smile.
	mouthCurve, mouthOpening, mouthHalfWidth float64
	hasTear                                  bool
}

var expressionByMood = map[staging.Mood]expression{
	"calm":      {.95, 0, 0, .6, 0, 5.5, false},
	"smile":     {.85, .8, .3, 5, 0, 8, false},
	"laugh":     {0, 1.6, .5, 2, 11, 8.5, false},
	"talk":      {1, 1.2, .3, 0, 8, 5.2, false},
	"sad":       {.8, -.4, 3.6, -4, 0, 6, false},
	"cry":       {.6, -.4, 4, -4.5, 4, 6, true},
	"worried":   {1, .4, 2.8, -1.6, 0, 4.6, false},
	"tender":    {.8, .2, 2.6, 3.4, 0, 6.6, false},
	"surprised": {1.3, 3.4, .8, -4, 10, 3.4, false},
	"afraid":    {1.3, 2, 3.6, -5, 7, 6.5, false},
	"angry":     {.75, -1.2, -3.6, -3, 0, 6.5, false},
	"asleep":    {0, -.5, .4, 0, 0, 4, false},
}

// gaze holds the head's forward tilt in degrees, the vertical shift of the features, and the factor of the head's turn.
type gaze struct{ tilt, shiftY, turn float64 }

var gazeByName = map[staging.Gaze]gaze{"ahead": {0, 0, 1}, "down": {11, 2.4, .8}, "up": {-9, -2, 1}, "back": {-3, 0, -1}}

var lipColour, blushColour, tearColour = hexToRGBA(0x6b2b30), hexToRGBA(0xe8606a), hexToRGBA(0xbfe3ff)

func (f *figure) paintHead(p painter) {
	e, g := expressionByMood[f.placement.Mood], gazeByName[f.placement.Gaze]
	turn, head := f.direction*g.turn, f.shapes.SelectPart(headPart)
	p.shadeOffset = p.shadeOffset.Div(2)
	p.paintSolid(head)
	features := p.withTransform(svg.Identity.Translate(turn*4.5, g.shiftY))
	for _, side := range []float64{-1, 1} {
		features.fillShape(withOpacity(blushColour, .16), svg.NewEllipse(centreX+side*15.5, 65, 5, 3.4))
		features.paintShapes(f.buildEye(e, side, svg.Pt(turn*1.5, g.shiftY*.6)))
	}
	features.paintShapes(f.shapes.SelectPart(facePart))
	noseSide := math.Copysign(1, turn)
	nose := buildCurve(svg.Pt(centreX+turn*1.5, noseY-4), svg.Pt(centreX+noseSide*(2.4+2.6*math.Abs(turn)), noseY+1), svg.Pt(centreX+turn-noseSide, noseY+1.4))
	features.paintShapes(append(buildMouth(e), newStroke(blendColours(f.colours.skin, outlineColour, .45), .9, nose)))
	p.outlineWidth, p.shadeOffset = p.outlineWidth*.7, image.Point{}
	p.withTransform(svg.Identity.Translate(turn, 0)).paintSolid(f.shapes.SelectPart(fringePart))
	// Paint the brows over the fringe, because they carry most of an expression.
	for _, side := range []float64{-1, 1} {
		y := browY - e.browLift
		brow := buildCurve(svg.Pt(centreX+side*6, y-e.browSlope*.7), svg.Pt(centreX+side*12, y-2+math.Abs(e.browSlope)*.45), svg.Pt(centreX+side*17, y+.8+e.browSlope*.3))
		features.paintShapes(svg.Shapes{newStroke(blendColours(f.colours.brows, outlineColour, .35), 1.7, brow)})
	}
}

// paintBackOfHead paints the part "head-back", or else the head's silhouette in the colour of the brows.
func (f *figure) paintBackOfHead(p painter) {
	shapes := f.shapes.SelectPart(backPart)
	if len(shapes) == 0 {
		shapes = append(f.shapes.SelectPart(hairPart), f.shapes.SelectPart(headPart)...)
		hairColour := color.NRGBA(f.colours.brows)
		if fringe := f.shapes.SelectPart(fringePart); len(fringe) > 0 {
			shapes, hairColour = append(shapes, fringe...), fringe[0].Fill
		}
		for i := range shapes {
			shapes[i].Fill, shapes[i].Stroke = hairColour, color.NRGBA{}
		}
	}
	p.paintSolid(shapes)
}

func buildCurve(controlPoints ...svg.Point) []svg.Point {
	return append(controlPoints[:1:1], svg.NewCurve(controlPoints...)...)
}

// buildEye returns the eye on the given side of the face. pupilOffset is the direction of its gaze.
func (f *figure) buildEye(e expression, side float64, pupilOffset svg.Point) (shapes svg.Shapes) {
	centre, radius := svg.Pt(centreX+side*eyeOffsetX, eyeY), svg.Pt(4.7, 3.9*e.eyeOpening)
	if e.eyeOpening == 0 {
		return svg.Shapes{newStroke(outlineColour, 1.2, buildCurve(centre.Sub(radius), centre.Add(svg.Pt(0, 3-e.mouthOpening*.7)), centre.Add(radius)))}
	}
	// buildDisc returns a disc around the pupil, without its part outside the eye.
	buildDisc := func(discRadius float64) []svg.Point {
		disc := svg.NewEllipse(pupilOffset.X, pupilOffset.Y, discRadius, discRadius)
		for i, p := range disc {
			disc[i] = centre.Add(p.Mul(1 / max(1, svg.Pt(p.X/radius.X, p.Y/radius.Y).Length())))
		}
		return disc
	}
	highlight := centre.Add(pupilOffset).Add(svg.Pt(-.9, -1))
	shapes = svg.Shapes{
		newFill(white, svg.NewEllipse(centre.X, centre.Y, radius.X, radius.Y)), newFill(f.colours.eyes, buildDisc(3.2)), newFill(inkColour, buildDisc(1.8)),
		newFill(white, svg.NewEllipse(highlight.X, highlight.Y, .8, .8)), newStroke(outlineColour, 1.25, svg.NewArc(centre, radius.X, radius.Y, math.Pi, 2*math.Pi, 16)),
	}
	if e.hasTear {
		shapes = append(shapes, newLimb(tearColour, centre.Add(svg.Pt(side*2, 4)), centre.Add(svg.Pt(side*2.6, 10)), .5, 1.5))
	}
	return shapes
}

func buildMouth(e expression) svg.Shapes {
	y := mouthY - e.mouthCurve/4
	left, right := svg.Pt(centreX-e.mouthHalfWidth, y), svg.Pt(centreX+e.mouthHalfWidth, y)
	upperLip := buildCurve(left, svg.Pt(centreX, y+e.mouthCurve), right)
	if e.mouthOpening == 0 {
		return svg.Shapes{newStroke(lipColour, 1.3, upperLip)}
	}
	depth := svg.Pt(0, (e.mouthCurve/2+e.mouthOpening/2)/.75)
	outline := append(upperLip, svg.NewCurve(right, right.Add(depth), left.Add(depth), left)...)
	return svg.Shapes{newFill(lipColour, outline), newStroke(lipColour, 1, outline)}
}
