package storyboard

import (
	"math"
	"slices"
	"strings"

	"spiral/templates/film/artifact"
	"spiral/templates/film/sheet"
	"spiral/templates/film/svg"
)

var accentColour = hexToRGBA(0xffcf4a)

// drawAnnotations draws the slate, the camera move and the action. If isEmptyFrame is set, the action is in the centre.
func (c canvas) drawAnnotations(shot *artifact.Shot, isEmptyFrame bool) {
	if strings.Contains(strings.ToUpper(shot.Framing), "POV") {
		c.drawViewfinder()
	}
	c.drawMoveArrows(strings.ToLower(shot.Move))
	c.drawSlate(shot)
	c.drawCaption(shot.Action, isEmptyFrame)
}

// drawLabels draws the name of each of actors that is in the frame. toPixels maps the stage to the frame.
func (c canvas) drawLabels(actors []*actor, s *stage, toPixels svg.Matrix) {
	drawer := c.newTextDrawer(boldFont(), c.unit*2.9, white)
	for _, a := range actors {
		bounds, background := s.measureReference(a.Name).Transform(toPixels), inkColour
		if c.toPixelBounds(bounds).Empty() {
			continue
		}
		position := svg.Pt(bounds.Centre().X, min(bounds.Max.Y+c.unit*2.6, bounds.Centre().Y+c.unit*9))
		if a.figure != nil {
			head := a.figure.measurePart(facePart).Transform(toPixels)
			position, background = svg.Pt(head.Centre().X, head.Min.Y-c.unit*2), blendColours(a.drawing.colours.sleeves, inkColour, .5)
		}
		c.drawTextPanel(drawer, background, []string{sheet.TruncateText(a.Name, 22)}, position.X, clampValue(position.Y, c.unit*9, c.height-c.unit*14))
	}
}

func (c canvas) drawSlate(shot *artifact.Shot) {
	c.fillRect(withOpacity(inkColour, .82), 0, 0, c.width, c.unit*6)
	cameraDrawer, locationDrawer := c.newTextDrawer(boldFont(), c.unit*2.9, accentColour), c.newTextDrawer(regularFont(), c.unit*2.9, paperColour)
	parts := slices.DeleteFunc([]string{strings.ToUpper(shot.Framing), shot.Lens, shot.Move}, func(part string) bool { return part == "" || part == "static" })
	cameraText := sheet.TruncateText(strings.Join(parts, " · "), 48)
	cameraDrawer.drawText(cameraText, c.unit*2, c.unit*3)
	for _, line := range locationDrawer.wrapText(string(shot.Setting)+" "+shot.Location+" "+shot.Time, c.width-cameraDrawer.measureText(cameraText)-c.unit*12, 1) {
		locationDrawer.drawText(line, c.width-locationDrawer.measureText(line)-c.unit*2, c.unit*3)
	}
}

// drawCaption draws action at the bottom of the frame, or in the centre if isEmptyFrame is set.
func (c canvas) drawCaption(action string, isEmptyFrame bool) {
	switch {
	case action == "":
	case isEmptyFrame:
		drawer := c.newTextDrawer(regularFont(), c.unit*4.4, inkColour)
		c.drawTextPanel(drawer, withOpacity(paperColour, .92), drawer.wrapText(action, c.width*.7, 6), c.width/2, c.height*.48)
	default:
		drawer := c.newTextDrawer(regularFont(), c.unit*3.2, inkColour)
		lines := drawer.wrapText(action, c.width-c.unit*8, 2)
		top := c.height - float64(len(lines))*drawer.lineHeight() - c.unit*2.4
		c.fillRect(withOpacity(paperColour, .94), 0, top, c.width, c.height)
		drawer.drawCentredLines(lines, c.width/2, (top+c.height)/2)
	}
}

func (c canvas) drawTitle(text string) {
	drawer := c.newTextDrawer(boldFont(), c.unit*8, paperColour)
	var lines []string
	for line := range strings.SplitSeq(text, " / ") {
		lines = append(lines, drawer.wrapText(line, c.width*.86, 3)...)
	}
	drawer.drawCentredLines(lines[:min(len(lines), 6)], c.width/2, c.height/2)
}

func (c canvas) drawViewfinder() {
	for _, corner := range svg.NewPolyline(-1, -1, 1, -1, 1, 1, -1, 1) {
		x, y, armLength := c.width*(.5+corner.X*.42), c.height*(.48+corner.Y*.34), c.unit*9
		c.strokeLine(accentColour, c.unit*.7, svg.NewPolyline(x-corner.X*armLength, y, x, y, x, y-corner.Y*armLength))
	}
}

func (c canvas) drawMoveArrows(move string) {
	mentionsAny := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(move, word) })
	}
	switch {
	case mentionsAny("push", "zoom in", "dolly in"):
		c.drawArrow(.05, .14, .16, .26)
		c.drawArrow(.95, .14, .84, .26)
	case mentionsAny("pull", "zoom out", "dolly out"):
		c.drawArrow(.16, .26, .05, .14)
		c.drawArrow(.84, .26, .95, .14)
	case mentionsAny("down"):
		c.drawArrow(.93, .2, .93, .6)
	case mentionsAny("tilt", "crane"):
		c.drawArrow(.93, .6, .93, .2)
	case mentionsAny("left"):
		c.drawArrow(.95, .16, .74, .16)
	case mentionsAny("track", "pan", "dolly", "follow"):
		c.drawArrow(.74, .16, .95, .16)
	}
}

// drawArrow draws an arrow whose coordinates are fractions of the frame.
func (c canvas) drawArrow(x0, y0, x1, y1 float64) {
	tail, tip := svg.Pt(x0*c.width, y0*c.height), svg.Pt(x1*c.width, y1*c.height)
	length := math.Hypot(tip.X-tail.X, tip.Y-tail.Y)
	direction := svg.Pt((tip.X-tail.X)/length, (tip.Y-tail.Y)/length)
	shaftLength := length - 5*c.unit
	shape := svg.NewPolyline(0, -c.unit, shaftLength, -c.unit, shaftLength, -3*c.unit, length, 0, shaftLength, 3*c.unit, shaftLength, c.unit, 0, c.unit)
	for i, p := range shape {
		shape[i] = svg.Pt(tail.X+p.X*direction.X-p.Y*direction.Y, tail.Y+p.X*direction.Y+p.Y*direction.X)
	}
	c.fillAndOutline(accentColour, inkColour, c.unit/3, shape)
}
