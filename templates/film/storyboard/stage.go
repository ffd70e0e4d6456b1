package storyboard

import (
	"cmp"
	"math"
	"slices"

	"spiral/templates/film/artifact"
	"spiral/templates/film/staging"
	"spiral/templates/film/svg"
)

// The perspective of the stage, in centimetres: the camera's distance from depth zero, and the height of the horizon.
const cameraDistance, horizonHeight = 400, 150

// maxHandheldSize is the size in centimetres above which a held prop is behind the arms.
const maxHandheldSize = 35

// placeOnStage returns the transform from centimetres around an entity's base to the stage.
func placeOnStage(placement *staging.Placement) svg.Matrix {
	scale := cameraDistance / (cameraDistance + placement.Depth)
	return svg.Identity.Translate(0, horizonHeight-placement.Height).Scale(scale, scale).Translate(placement.X, -horizonHeight)
}

// layer orders the painting of the entities at one depth.
type layer int

const (
	behindBodyLayer layer = iota
	bodyLayer
	largePropLayer
	armLayer
	smallPropLayer
)

// actor is a person or a prop on the stage.
type actor struct {
	*staging.Placement
	drawing *Drawing
	// figure is nil for a prop.
	figure *figure
	// transform maps a prop's drawing to the stage.
	transform svg.Matrix
	layer     layer
	// holder is the person who holds or wears a prop, and heldArm the arm that holds it. Either may be nil.
	holder  *actor
	heldArm *arm
}

// stage is a frame of a staging, with the drawings of its entities. Its unit is a centimetre, and its floor is at y = 0.
type stage struct {
	frame staging.Frame
	// set is nil if the set has no drawing.
	set    *Drawing
	actors []*actor
}

// newStage places the people, and then each prop after its anchor. getDrawing returns the drawing of a person or a prop.
func newStage(frame staging.Frame, set *Drawing, getDrawing func(name string) *Drawing) *stage {
	frame.Placements = slices.Clone(frame.Placements)
	s := &stage{frame: frame, set: set}
	var pendingActors []*actor
	for i := range frame.Placements {
		if placement := &frame.Placements[i]; !placement.IsGone {
			pendingActors = append(pendingActors, &actor{Placement: placement, drawing: getDrawing(placement.Name), layer: bodyLayer})
		}
	}
	for len(pendingActors) > 0 {
		// If the anchors form a cycle, place its first member without its anchor.
		index := max(0, slices.IndexFunc(pendingActors, func(a *actor) bool {
			anchor, _ := s.frame.SplitReference(a.Anchor)
			return !slices.ContainsFunc(pendingActors, func(other *actor) bool { return other.Placement == anchor })
		}))
		a := pendingActors[index]
		if a.drawing.kind == artifact.CastEntity {
			a.figure = newFigure(a.drawing, a.Placement)
		} else {
			s.placeProp(a)
		}
		s.actors, pendingActors = append(s.actors, a), slices.Delete(pendingActors, index, index+1)
	}
	return s
}

// resolveReference returns the placed actor that reference names, or nil, and the part.
func (s *stage) resolveReference(reference string) (*actor, string) {
	placement, part := s.frame.SplitReference(reference)
	if i := slices.IndexFunc(s.actors, func(a *actor) bool { return a.Placement == placement }); i >= 0 {
		return s.actors[i], part
	}
	return nil, part
}

// selectShapes returns the shapes of a part of a prop or of the set, and their transform to the stage.
func (s *stage) selectShapes(reference string) (svg.Shapes, svg.Matrix) {
	switch a, part := s.resolveReference(reference); {
	case a != nil && a.figure == nil:
		if shapes := a.drawing.shapes.SelectPart(part); len(shapes) > 0 {
			return shapes, a.transform
		}
		return a.drawing.shapes, a.transform
	case a == nil && s.set != nil:
		return s.set.shapes.SelectPart(part), setTransform
	}
	return nil, svg.Identity
}

// measureReference returns the bounds on the stage of an entity or a part. They are empty if reference names nothing.
func (s *stage) measureReference(reference string) svg.Box {
	if a, part := s.resolveReference(reference); a != nil && a.figure != nil {
		return a.figure.measurePart(part)
	}
	shapes, transform := s.selectShapes(reference)
	return shapes.Bounds().Transform(transform)
}

func (s *stage) placeProp(a *actor) {
	upright := a.drawing.buildPropTransform()
	if a.Facing == staging.Left {
		upright = upright.Scale(-1, 1)
	}
	tilted := upright.Rotate(toRadians(a.Tilt))
	anchor, part := s.resolveReference(a.Anchor)
	if anchor != nil {
		a.Depth, a.Opening, a.layer = anchor.Depth, cmp.Or(a.Opening, anchor.Opening), anchor.layer
		if anchor.figure != nil {
			a.holder, a.heldArm, a.layer = anchor, anchor.figure.findArm(part), largePropLayer
		}
	}
	switch bounds, scale := s.measureReference(a.Anchor), placeOnStage(a.Placement).MeanScale(); {
	case a.heldArm != nil:
		a.attachToHand(tilted)
	case bounds.HasPoints:
		a.transform = tilted.Scale(scale, scale).Translate(bounds.Centre().X, bounds.Centre().Y)
	default:
		a.transform = tilted.Translate(0, -a.drawing.shapes.Bounds().Transform(tilted).Max.Y).Compose(placeOnStage(a.Placement))
	}
}

// attachToHand places a prop on the hand that wears it, or in the hand that holds it. tilted maps the prop to centimetres.
func (a *actor) attachToHand(tilted svg.Matrix) {
	hand, size := a.heldArm, a.drawing.shapes.Bounds().Transform(tilted).Size()
	forearm, grip := hand.palm.Sub(hand.wrist), a.drawing.shapes.SelectPart(gripPart).Bounds().Transform(tilted)
	isSmall, position := max(size.X, size.Y) <= maxHandheldSize, hand.palm
	switch {
	case a.Attachment == staging.Worn:
		tilted, position, hand.isHandHidden = tilted.Translate(0, -size.Y*.42).Rotate(forearm.Angle()+math.Pi/2), hand.wrist, true
	case grip.HasPoints:
		position = position.Sub(grip.Centre()).Add(forearm.Mul(.4))
	case isSmall && hand.Grip != "open":
		position = position.Add(forearm.Mul(1.1)).Add(svg.Pt(0, -size.Y*.36))
	}
	a.transform = tilted.Translate(position.X, position.Y).Compose(a.holder.figure.toStage)
	isClearOfBody := math.Abs(hand.palm.X) > 1.5*shoulderHalfWidth*a.holder.figure.widthUnit
	if hand.isBehindBody && (!isSmall || !isClearOfBody) {
		a.layer = behindBodyLayer
	} else if isSmall {
		a.layer = smallPropLayer
	}
}

// paintActors paints the people and the props, from the farthest to the nearest.
func (s *stage) paintActors(p painter) {
	type paintStep struct {
		*actor
		layer layer
	}
	var steps []paintStep
	for _, a := range s.actors {
		if steps = append(steps, paintStep{a, a.layer}); a.figure != nil {
			steps = append(steps, paintStep{a, armLayer})
		}
		if a.Anchor == "" && a.Opening == "" && a.Height == 0 {
			s.paintShadow(p, a)
		}
	}
	slices.SortStableFunc(steps, func(a, b paintStep) int { return cmp.Or(cmp.Compare(b.Depth, a.Depth), cmp.Compare(a.layer, b.layer)) })
	for _, step := range steps {
		stepPainter := p
		if opening, transform := s.selectShapes(step.Opening); len(opening) > 0 {
			stepPainter = p.withClip(opening, transform)
			stepPainter.tint = blendColours(p.tint, hexToRGBA(0x9fb4d8), .3)
		}
		step.paintLayer(stepPainter, step.layer)
	}
}

func (a *actor) paintLayer(p painter, l layer) {
	switch {
	case l == armLayer:
		a.figure.paintArms(p)
	case a.figure != nil:
		a.figure.paintBody(p)
	case a.heldArm != nil && a.heldArm.isHandHidden && a.Attachment != staging.Worn: // the prop is in a pocket or behind the back
	default:
		p.withTransform(a.transform).paintSolid(a.drawing.shapes)
		if l == smallPropLayer && a.heldArm != nil && a.Attachment == staging.Held && a.heldArm.Grip != "open" {
			f := a.holder.figure
			p.withTransform(a.heldArm.handTransform.Compose(f.toStage)).paintSolid(svg.Shapes{f.buildThumb(a.heldArm)})
		}
	}
}

func (s *stage) paintShadow(p painter, a *actor) {
	bounds := s.measureReference(a.Name)
	if a.figure != nil {
		bounds = a.figure.measurePart("body")
	}
	radius := bounds.Size().X * .6
	p.fillShape(withOpacity(inkColour, .2), svg.NewEllipse(bounds.Centre().X, placeOnStage(a.Placement).Apply(svg.Point{}).Y, radius, min(radius/5, 9)))
}
