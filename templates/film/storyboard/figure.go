package storyboard

import (
	"math"
	"slices"

	"spiral/templates/film/staging"
	"spiral/templates/film/svg"
)

// The skeleton, in the units of a person's drawing.
const (
	centreX, neckY, shoulderY, hipY, groundY = 100, 88, 112, 210, 400
	headHeight                               = 68
	shoulderHalfWidth, hipHalfWidth          = 31, 14
	thighLength, shinLength, ankleHeight     = 90, 87, 13
)

// headBounds are the bounds of a head with its hair, in a person's drawing.
var headBounds = svg.Box{}.Extend(svg.Pt(56, 6), svg.Pt(144, 100))

// pose positions the hips and the feet. Each point is a distance forward and a height, in the units of the drawing.
type pose struct {
	hip, frontFoot, backFoot svg.Point
	// lean is the torso's forward angle in degrees.
	lean float64
}

var poseByName = map[staging.Pose]pose{
	"stand":  {hip: svg.Pt(0, 189)},
	"lie":    {hip: svg.Pt(0, 189)},
	"walk":   {svg.Pt(0, 182), svg.Pt(42, 0), svg.Pt(-44, 7), 5},
	"run":    {svg.Pt(0, 176), svg.Pt(62, 12), svg.Pt(-78, 48), 15},
	"bend":   {svg.Pt(-22, 180), svg.Pt(6, 0), svg.Pt(-6, 0), 32},
	"crouch": {svg.Pt(-16, 84), svg.Pt(26, 0), svg.Pt(6, 0), 9},
	"kneel":  {svg.Pt(0, 102), svg.Pt(66, 0), svg.Pt(-80, 0), 3},
	"sit":    {svg.Pt(0, 104), svg.Pt(80, 0), svg.Pt(90, 0), -2},
}

// figure is a person's drawing in a pose. Its own coordinates are centimetres, with the origin on the floor between the feet.
type figure struct {
	*Drawing
	placement *staging.Placement
	pose      pose
	// direction is -1 for a person who faces left, 1 for right, and otherwise 0.
	direction float64
	// lengthUnit and widthUnit are the sizes of one unit of the drawing, in centimetres. A child is wider, relative to its height.
	lengthUnit, widthUnit float64
	// toStage maps the figure's coordinates to the stage. The others map the drawing's parts to the figure's coordinates.
	toStage, torsoTransform, hemTransform, headTransform svg.Matrix
	// arms are the left and the right arm.
	arms [2]arm
}

func newFigure(drawing *Drawing, placement *staging.Placement) *figure {
	f := &figure{Drawing: drawing, placement: placement, pose: poseByName[placement.Pose], toStage: placeOnStage(placement)}
	f.direction = map[staging.Facing]float64{staging.Left: -1, staging.Right: 1}[placement.Facing]
	const adultHeight = 170
	headUnit := .42 * math.Pow(drawing.height/adultHeight, .3)
	f.lengthUnit = (drawing.height - headHeight*headUnit) / (groundY - neckY)
	f.widthUnit = f.lengthUnit * math.Pow(adultHeight/drawing.height, .45)
	if placement.Pose == "lie" {
		f.toStage = svg.Identity.Rotate(-math.Copysign(math.Pi/2, f.direction)).Translate(math.Copysign(drawing.height/2, f.direction), -15).Compose(f.toStage)
	}
	hip, widthScale := f.locatePoint(f.pose.hip, f.direction), f.widthUnit*(1-.12*math.Abs(f.direction))
	if f.isSeenFromBehind() {
		widthScale = -widthScale
	}
	lean := toRadians(clampValue(f.pose.lean+placement.Tilt, -45, 80)) * f.direction
	upright := svg.Identity.Translate(-centreX, -hipY).Scale(widthScale, f.lengthUnit)
	f.torsoTransform = upright.Rotate(lean).Translate(hip.X, hip.Y)
	f.hemTransform = upright.Rotate(lean/4).Compose(f.buildHemDrape()).Translate(hip.X, hip.Y)
	neck, headTilt := f.torsoTransform.Apply(svg.Pt(centreX, neckY)), toRadians(gazeByName[placement.Gaze].tilt)*f.direction
	f.headTransform = svg.Identity.Translate(-centreX, -neckY).Scale(headUnit, headUnit).Rotate(lean/2+headTilt).Translate(neck.X, neck.Y)
	f.arms = [2]arm{f.placeArm(placement.LeftHand, 1), f.placeArm(placement.RightHand, -1)}
	return f
}

func (f *figure) isSeenFromBehind() bool { return f.placement.Facing == staging.Away }

// locatePoint converts a point of a pose to the figure's coordinates. forward is the x of a unit vector in the forward direction.
func (f *figure) locatePoint(p svg.Point, forward float64) svg.Point {
	return svg.Pt(p.X*forward, -p.Y).Mul(f.lengthUnit)
}

// buildHemDrape returns the transform, about the hips, that lays a skirt over bent legs and keeps it above the floor.
func (f *figure) buildHemDrape() svg.Matrix {
	const standingHipHeight = 170
	hemLength := f.shapes.SelectPart(hemPart).Bounds().Max.Y - hipY
	if f.pose.hip.Y > standingHipHeight || hemLength <= 0 {
		return svg.Identity
	}
	heightScale := min(.62, f.pose.hip.Y*.66/hemLength)
	return svg.Matrix{1, 0, .5 * f.direction * heightScale, heightScale, 8 * f.direction * f.widthUnit, 0}
}

// locateJoint returns the two positions of the joint between segments of the given lengths that connect start and end.
func locateJoint(start, end svg.Point, firstLength, secondLength float64) [2]svg.Point {
	distance := max(end.Sub(start).Length(), 1e-3)
	axis := end.Sub(start).Mul(1 / distance)
	along := clampValue((firstLength*firstLength-secondLength*secondLength+distance*distance)/(2*distance), -firstLength, max(firstLength, distance/2))
	offset := svg.Pt(-axis.Y, axis.X).Mul(math.Sqrt(max(firstLength*firstLength-along*along, 0)))
	return [2]svg.Point{start.Add(axis.Mul(along)).Add(offset), start.Add(axis.Mul(along)).Sub(offset)}
}

// paintLeg paints the leg on the given side of the frame, which is -1 or 1.
func (f *figure) paintLeg(p painter, side float64) {
	forward, foot := f.direction, f.pose.backFoot
	if side*f.direction < 0 || f.direction == 0 && side > 0 {
		foot = f.pose.frontFoot
	}
	if f.direction == 0 {
		forward = side * .25
	}
	hipOffset := svg.Pt(side*hipHalfWidth*f.widthUnit*(1-.3*math.Abs(f.direction)), 0)
	hip, ankle := f.locatePoint(f.pose.hip, f.direction).Add(hipOffset), f.locatePoint(foot.Add(svg.Pt(0, ankleHeight)), forward).Add(hipOffset)
	knees := locateJoint(hip, ankle, thighLength*f.lengthUnit, shinLength*f.lengthUnit)
	knee := knees[0]
	if (knees[1].X-knees[0].X)*forward > 0 {
		knee = knees[1]
	}
	if f.direction == 0 { // foreshorten a knee that points at the camera
		knee.X = hip.X + (knee.X-hip.X)*.4
	}
	unit := f.widthUnit
	heel := ankle.Add(svg.Pt(0, 5*f.lengthUnit))
	p.paintSolid(svg.Shapes{newLimb(f.colours.shins, knee, ankle, 11.5*unit, 7.5*unit), newLimb(f.colours.legs, hip, knee, 15*unit, 11.5*unit)})
	p.paintSolid(svg.Shapes{newLimb(f.colours.shoes, heel, heel.Add(svg.Pt(forward*19*unit, 2*unit)), 9*unit, 7*unit)})
}

// paintBody paints all but the arms that are in front of the body.
func (f *figure) paintBody(p painter) {
	p = p.withTransform(f.toStage)
	head, torso := p.withTransform(f.headTransform), p.withTransform(f.torsoTransform)
	for i := range f.arms {
		if f.arms[i].isBehindBody {
			f.paintArm(p, &f.arms[i])
		}
	}
	if !f.isSeenFromBehind() {
		head.paintSolid(f.shapes.SelectPart(hairPart))
	}
	hip, hipRadius := f.locatePoint(f.pose.hip, f.direction), svg.Pt((hipHalfWidth-4)*f.widthUnit, 0)
	p.paintSolid(svg.Shapes{newLimb(f.colours.legs, hip.Sub(hipRadius), hip.Add(hipRadius), 17*f.widthUnit, 17*f.widthUnit)})
	nearSide := -math.Copysign(1, f.direction)
	f.paintLeg(p, -nearSide)
	f.paintLeg(p, nearSide)
	p.withTransform(f.hemTransform).paintSolid(f.selectGarment(hemPart))
	torso.paintSolid(svg.Shapes{newLimb(blendColours(f.colours.skin, outlineColour, .14), svg.Pt(centreX, 78), svg.Pt(centreX, 98), 10, 10)})
	torso.paintSolid(f.selectGarment(torsoPart))
	if f.isSeenFromBehind() {
		f.paintBackOfHead(head)
	} else {
		f.paintHead(head)
	}
}

// selectGarment returns the shapes of part. From behind only its first shape is visible, because the others are details of its front.
func (f *figure) selectGarment(part string) svg.Shapes {
	shapes := f.shapes.SelectPart(part)
	if f.isSeenFromBehind() {
		return shapes[:min(len(shapes), 1)]
	}
	return shapes
}

// paintArms paints the arms that paintBody omits.
func (f *figure) paintArms(p painter) {
	nearIndex := int(f.direction+1) / 2 // the right arm is the nearer one of a person who faces right
	for _, i := range []int{1 - nearIndex, nearIndex} {
		if !f.arms[i].isBehindBody {
			f.paintArm(p.withTransform(f.toStage), &f.arms[i])
		}
	}
}

// findArm returns the arm that part names, or nil.
func (f *figure) findArm(part string) *arm {
	if i := slices.Index([]string{"left", "right"}, part); i >= 0 {
		return &f.arms[i]
	}
	return nil
}

// measurePart returns the bounds on the stage of the face, the body from the hips up, a hand, or else the whole figure.
func (f *figure) measurePart(part string) svg.Box {
	if a := f.findArm(part); a != nil {
		return svg.Box{}.Extend(svg.Pt(-18, -18), svg.Pt(18, 26)).Transform(a.handTransform.Compose(f.toStage))
	}
	bounds := headBounds.Transform(f.headTransform)
	if part == facePart {
		return bounds.Transform(f.toStage)
	}
	bounds = bounds.Union(svg.Box{}.Extend(svg.Pt(56, shoulderY), svg.Pt(144, hipY+15)).Transform(f.torsoTransform))
	if part != "body" {
		bounds = bounds.Extend(f.locatePoint(f.pose.frontFoot, f.direction), f.locatePoint(f.pose.backFoot, f.direction), f.arms[0].palm, f.arms[1].palm)
	}
	return bounds.Transform(f.toStage)
}
