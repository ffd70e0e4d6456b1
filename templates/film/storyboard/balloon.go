package storyboard

import (
	"cmp"

	"spiral/templates/film/artifact"
	"spiral/templates/film/staging"
	"spiral/templates/film/svg"
)

// pictogram is a picture in a speech balloon.
type pictogram struct {
	bounds svg.Box
	paint  func(p painter)
}

// buildPictogram returns the picture of a prop, or of a person's hand or face. findDrawing returns nil for an unknown name.
func buildPictogram(topic string, findDrawing func(name string) *Drawing) (_ pictogram, isKnown bool) {
	name, part := staging.SplitTopic(topic)
	drawing := findDrawing(name)
	if drawing == nil {
		return pictogram{}, false
	}
	if drawing.kind != artifact.CastEntity {
		return pictogram{drawing.shapes.Bounds(), func(p painter) { p.paintSolid(drawing.shapes) }}, true
	}
	placement := staging.NewPlacement(name)
	placement.LeftHand.Grip, placement.RightHand.Grip = "open", "open"
	f := newFigure(drawing, &placement)
	if a := f.findArm(part); a != nil {
		return pictogram{svg.Box{}.Extend(svg.Pt(-19, -23), svg.Pt(19, 24)), func(p painter) {
			p = p.withTransform(svg.Identity.Scale(a.side, -1))
			f.paintHand(p, a)
			p.paintSolid(svg.Shapes{newFill(f.colours.forearms, newRectangle(-8, -23, 8, -13))})
		}}, true
	}
	return pictogram{headBounds, func(p painter) {
		p.paintSolid(f.shapes.SelectPart(hairPart))
		f.paintHead(p)
	}}, true
}

// paintBalloons paints a balloon for each person with topics, so that a silent viewer sees what is said. p maps the stage.
func (s *stage) paintBalloons(p painter, findDrawing func(name string) *Drawing) {
	for _, a := range s.actors {
		var pictograms []pictogram
		for _, topic := range a.ListTopics() {
			if picture, isKnown := buildPictogram(topic, findDrawing); isKnown {
				pictograms = append(pictograms, picture)
			}
		}
		if a.figure != nil && len(pictograms) > 0 {
			paintBalloon(p, a.figure.measurePart(facePart).Transform(p.transform), pictograms)
		}
	}
}

// paintBalloon paints pictograms above head, which is in pixels, or beside it if there is no room above.
func paintBalloon(p painter, head svg.Box, pictograms []pictogram) {
	cellSize := min(p.width, p.height) * .23
	halfSize, tailLength := svg.Pt(cellSize*(float64(len(pictograms))/2+.16), cellSize*.64), cellSize*.3
	centre, tip := svg.Pt(head.Centre().X, head.Min.Y-tailLength-halfSize.Y), svg.Pt(head.Centre().X, head.Min.Y)
	if centre.Y < halfSize.Y {
		side := float64(cmp.Or(cmp.Compare(p.width/2, head.Centre().X), 1))
		tip = head.Centre().Add(svg.Pt(side*head.Size().X*.4, 0))
		centre = tip.Add(svg.Pt(side*(tailLength+halfSize.X), -halfSize.Y))
	}
	margin := halfSize.Add(svg.Pt(p.unit*2, p.unit*2))
	centre = svg.Pt(clampValue(centre.X, margin.X, p.width-margin.X), clampValue(centre.Y, margin.Y, p.height-margin.Y))
	low, high := centre.Sub(halfSize), centre.Add(halfSize)
	tailBase := svg.Pt(clampValue(tip.X, low.X+cellSize*.6, high.X-cellSize*.6), centre.Y)
	tailWidth := svg.Identity.Rotate(tip.Sub(tailBase).Angle()).Apply(svg.Pt(0, cellSize*.4))
	p.transform, p.tint, p.shadeOffset = svg.Identity, white, p.shadeOffset.Mul(0)
	p.paintSolid(svg.Shapes{
		newFill(white, svg.NewRoundedRectangle(low, halfSize.Mul(2), svg.Pt(cellSize*.45, cellSize*.45))),
		newFill(white, []svg.Point{tailBase.Add(tailWidth), tip, tailBase.Sub(tailWidth)}),
	})
	for i, picture := range pictograms {
		size, middle := picture.bounds.Size(), picture.bounds.Centre()
		scale, x := cellSize*.9/max(size.X, size.Y), centre.X+cellSize*(float64(i)-float64(len(pictograms)-1)/2)
		picture.paint(p.withTransform(svg.Identity.Translate(-middle.X, -middle.Y).Scale(scale, scale).Translate(x, centre.Y)))
	}
}
