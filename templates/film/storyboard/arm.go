package storyboard

import (
	"math"
	"slices"

	"spiral/templates/film/staging"
	"spiral/templates/film/svg"
)

// The lengths of an arm, in the units of a person's drawing. forearmLength ends at the centre of the palm.
const upperArmLength, forearmLength, wristToPalm = 62, 70, 12

// handMarksCentreY and handMarksOffsetX locate the palms in a person's drawing, where the marks of each hand are drawn.
const handMarksCentreY, handMarksOffsetX = 250, 70

// arm is a posed arm, in the figure's coordinates.
type arm struct {
	staging.Hand
	// side is 1 for the left arm and -1 for the right, which is its side in the drawing.
	side                         float64
	shoulder, elbow, wrist, palm svg.Point
	// handTransform maps a hand whose palm is at the origin, with its fingers down and its thumb to the right.
	handTransform              svg.Matrix
	isBehindBody, isHandHidden bool
}

// gesture is the position of a palm in the drawing, and the distance by which it is in front of the body.
type gesture struct{ outward, y, forward float64 }

var gestureByName = map[staging.Gesture]gesture{
	"side": {44, 236, 0}, "pocket": {22, 205, 0}, "behind": {8, 200, -8}, "hip": {32, 192, 0},
	"chest": {8, 156, 24}, "face": {20, 76, 14}, "offer": {24, 172, 74}, "raised": {58, 20, 14},
}

func (f *figure) placeArm(hand staging.Hand, side float64) arm {
	a := arm{Hand: hand, side: side, isHandHidden: hand.Gesture == "pocket" || hand.Gesture == "behind"}
	a.isBehindBody = f.isSeenFromBehind() != (hand.Gesture == "behind") || hand.Gesture == "side" && side*f.direction > 0
	a.shoulder = f.torsoTransform.Apply(svg.Pt(centreX+side*shoulderHalfWidth, shoulderY))
	reach := f.locatePalm(&a).Sub(a.shoulder)
	// Foreshorten a bent arm, and stretch one that cannot quite reach.
	const maxStretch = 1.3
	fullLength := (upperArmLength + forearmLength) * f.lengthUnit
	extension := clampValue(reach.Length()/fullLength, 1e-3, maxStretch)
	lengthScale := max(.62+.39*extension, extension) * f.lengthUnit
	a.palm = a.shoulder.Add(reach.Mul(min(1, maxStretch*fullLength/max(reach.Length(), 1e-3))))
	elbows := locateJoint(a.shoulder, a.palm, upperArmLength*lengthScale, forearmLength*lengthScale)
	outward := math.Copysign(1, a.shoulder.X-f.torsoTransform.Apply(svg.Pt(centreX, shoulderY)).X)
	if a.elbow = elbows[0]; elbows[1].Y+.6*outward*elbows[1].X > elbows[0].Y+.6*outward*elbows[0].X {
		a.elbow = elbows[1]
	}
	// Let the upper arm hang if the forearm can then reach the palm by pointing partly at the camera.
	hangingElbow := a.shoulder.Add(svg.Pt(.2*outward, .94).Mul(upperArmLength * f.lengthUnit))
	if ratio := a.palm.Sub(hangingElbow).Length() / (forearmLength * f.lengthUnit); (ratio > .45 || hand.Gesture == "chest") && ratio < 1.02 {
		a.elbow = hangingElbow
	}
	forearm := a.palm.Sub(a.elbow)
	handUnit := 1.08 * f.widthUnit
	a.wrist = a.palm.Sub(forearm.Mul(wristToPalm * handUnit / max(forearm.Length(), 1e-3)))
	// The thumb is on top of a level hand, and towards the body on a hanging one.
	thumbSide := math.Copysign(1, forearm.X-.5*outward*forearm.Y)
	a.handTransform = svg.Identity.Scale(thumbSide*handUnit, handUnit).Rotate(forearm.Angle()-math.Pi/2).Translate(a.palm.X, a.palm.Y)
	return a
}

func (f *figure) locatePalm(a *arm) svg.Point {
	if a.Gesture == "" {
		target := placeOnStage(f.placement).Apply(svg.Pt(a.X-f.placement.X, f.placement.Height-a.Height))
		return f.toStage.Invert().Apply(target)
	}
	if pocket, transform := f.findPocket(); a.Gesture == "pocket" && len(pocket) > 0 {
		return transform.Apply(pocket.Bounds().Centre()).Add(svg.Pt(0, 8*f.lengthUnit))
	}
	g := gestureByName[a.Gesture]
	if a.Gesture == "side" && f.placement.Pose != "lie" { // a resting arm hangs, however the torso leans
		return svg.Pt(f.torsoTransform.Apply(svg.Pt(centreX+a.side*g.outward, shoulderY)).X, min(a.shoulder.Y+(g.y-shoulderY)*f.lengthUnit, -20*f.lengthUnit))
	}
	return f.torsoTransform.Apply(svg.Pt(centreX+a.side*g.outward, g.y)).Add(svg.Pt(g.forward*f.direction*f.lengthUnit, 0))
}

// findPocket returns the shapes of the pocket, and their transform to the figure's coordinates.
func (f *figure) findPocket() (svg.Shapes, svg.Matrix) {
	pocket := f.shapes.SelectPart(pocketPart)
	if len(pocket) > 0 && slices.Contains(pocket[0].IDs, hemPart) {
		return pocket, f.hemTransform
	}
	return pocket, f.torsoTransform
}

func (f *figure) paintArm(p painter, a *arm) {
	unit := f.widthUnit
	// End the sleeve's round cap at the wrist.
	cuff := a.wrist.Add(a.wrist.Sub(a.palm).Mul(.3))
	if !a.isHandHidden {
		f.paintHand(p.withTransform(a.handTransform), a)
	}
	p.paintSolid(svg.Shapes{newLimb(f.colours.forearms, a.elbow, cuff, 9.5*unit, 8*unit), newLimb(f.colours.sleeves, a.shoulder, a.elbow, 11*unit, 9.5*unit)})
	if !a.isBehindBody { // cover the outline between the arm and the torso
		joint := a.shoulder.Add(f.torsoTransform.Apply(svg.Pt(centreX, shoulderY)).Sub(a.shoulder).Mul(.09))
		p.paintShapes(svg.Shapes{newFill(f.colours.sleeves, svg.NewEllipse(joint.X, joint.Y, 10.5*unit, 10.5*unit))})
	}
	if pocket, transform := f.findPocket(); a.Gesture == "pocket" && !f.isSeenFromBehind() {
		p.withTransform(transform).paintSolid(pocket)
	}
}

// grip gives the lengths of the fingers from the index finger on, the angle between them in degrees, and the tip of the thumb.
type grip struct {
	fingerLengths [4]float64
	spread        float64
	thumbTip      svg.Point
}

var gripByName = map[staging.Grip]grip{
	"loose": {[4]float64{12, 13.5, 12.5, 9.5}, 1.5, svg.Pt(12.5, 7)},
	"open":  {[4]float64{14.5, 16, 14.5, 11}, 9, svg.Pt(17.5, 3)},
	"fist":  {[4]float64{4, 4.5, 4, 3}, 0, svg.Pt(9, 7)},
	"two":   {[4]float64{16, 17, 4, 3}, 2, svg.Pt(13, 5)},
	"point": {[4]float64{17, 4.5, 4, 3}, 0, svg.Pt(9.5, 6)},
}

func (f *figure) buildThumb(a *arm) svg.Shape {
	return newLimb(f.colours.skin, svg.Pt(4.5, -5), gripByName[a.Grip].thumbTip, 4, 2.5)
}

func (f *figure) paintHand(p painter, a *arm) {
	g, skin := gripByName[a.Grip], f.colours.skin
	shapes := svg.Shapes{newLimb(skin, svg.Pt(0, -16), svg.Pt(0, -6), 5.5, 6), f.buildThumb(a), newFill(skin, roundCorners(svg.NewPolyline(-7, -11, 7, -11, 9.6, 0, 9.2, 10, -9.2, 9, -9.6, 0)))}
	var creases svg.Shapes
	for i, length := range g.fingerLengths {
		offset := 1.5 - float64(i)
		knuckle, axis := svg.Pt(offset*4.4, 5.5), svg.Identity.Rotate(-toRadians(offset*g.spread)).Apply(svg.Pt(0, 1))
		if shapes = append(shapes, newLimb(skin, knuckle, knuckle.Add(axis.Mul(length)), 2.35, 2.05)); i > 0 {
			start := knuckle.Add(svg.Pt(2.2, 3))
			creases = append(creases, newStroke(blendColours(skin, outlineColour, .55), .45, []svg.Point{start, start.Add(axis.Mul(min(length, g.fingerLengths[i-1]) * (1 - g.spread/11) * .8))}))
		}
	}
	p.shadeOffset = p.shadeOffset.Div(2)
	p.paintSolid(shapes)
	marks := f.shapes.SelectPart(map[bool]string{true: "left-hand", false: "right-hand"}[a.side > 0])
	if len(marks) > 0 {
		p.withClip(shapes, svg.Identity).withTransform(svg.Identity.Translate(-centreX-a.side*handMarksOffsetX, -handMarksCentreY)).paintShapes(marks)
	}
	p.paintShapes(creases)
}
