package storyboard

import (
	"cmp"
	"errors"
	"fmt"
	"image/color"
	"strconv"
	"strings"

	"spiral/templates/film/artifact"
	"spiral/templates/film/staging"
	"spiral/templates/film/svg"
)

// The parts of a person's drawing. The skill of the task "draw" gives their positions.
const (
	hairPart, headPart, facePart, fringePart, backPart = "hair", "head", "face", "fringe", "head-back"
	torsoPart, hemPart, pocketPart                     = "torso", "hem", "pocket"
	// gripPart is where a prop is held.
	gripPart = "grip"
)

// The limits of data-height, in centimetres.
const minPersonHeight, maxPersonHeight, minPropHeight, maxPropHeight = 50, 260, 1, 2000

// Drawing is the parsed SVG of one entity.
type Drawing struct {
	shapes svg.Shapes
	kind   artifact.EntityKind
	// height is the real height of a person or a prop, in centimetres.
	height float64
	// colours are those of the parts of a person that code draws.
	colours struct{ skin, eyes, brows, sleeves, forearms, legs, shins, shoes color.RGBA }
}

// ParseDrawing parses the SVG of an entity of the given kind. The error says what to change.
func ParseDrawing(kind artifact.EntityKind, text string) (*Drawing, error) {
	document, err := svg.Parse(text)
	if err != nil {
		return nil, err
	}
	d := &Drawing{shapes: document.Shapes, kind: kind}
	switch kind {
	case artifact.PropEntity:
		err = d.readHeight(document, minPropHeight, maxPropHeight)
	case artifact.CastEntity:
		err = d.readPerson(document)
	case artifact.SetEntity:
		if bounds := d.shapes.Bounds(); bounds.Size().X < staging.SetWidth*.9 || bounds.Max.Y < staging.SetHeight*.9 {
			err = fmt.Errorf("a set must be painted across x 0 to %d and down to y %d", staging.SetWidth, staging.SetHeight)
		}
	}
	if err != nil {
		return nil, err
	}
	return d, nil
}

func (d *Drawing) readHeight(document *svg.Drawing, minHeight, maxHeight float64) (err error) {
	d.height, err = strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(document.GetData("height"), "cm")), 64)
	if isInRange := d.height >= minHeight && d.height <= maxHeight; err != nil || !isInRange {
		return fmt.Errorf("<svg> needs data-height, the real height in centimetres, from %g to %g", minHeight, maxHeight)
	}
	return nil
}

func (d *Drawing) readPerson(document *svg.Drawing) error {
	if err := d.readHeight(document, minPersonHeight, maxPersonHeight); err != nil {
		return err
	}
	if len(d.shapes.SelectPart(headPart)) == 0 || len(d.shapes.SelectPart(torsoPart)) == 0 {
		return errors.New(`a person needs the groups <g id="head"> and <g id="torso">`)
	}
	colours := &d.colours
	for _, attribute := range []struct {
		name, defaultValue string
		colour             *color.RGBA
	}{
		{"skin", "", &colours.skin}, {"eyes", "#3a2a22", &colours.eyes}, {"brows", "#3a2a22", &colours.brows}, {"shoes", "#2c2b30", &colours.shoes},
		{"sleeves", "", &colours.sleeves}, {"forearms", document.GetData("sleeves"), &colours.forearms},
		{"legs", "", &colours.legs}, {"shins", document.GetData("legs"), &colours.shins},
	} {
		colour, err := svg.ParseColour(cmp.Or(document.GetData(attribute.name), attribute.defaultValue))
		if err != nil {
			return fmt.Errorf("<svg> needs data-%s: %w", attribute.name, err)
		}
		*attribute.colour = color.RGBA{colour.R, colour.G, colour.B, 255}
	}
	return nil
}

// setTransform maps a set's drawing to the stage, whose unit is a centimetre and whose floor is at y = 0.
var setTransform = svg.Identity.Translate(0, -staging.FloorY)

// buildPropTransform maps a prop's drawing to centimetres, with the origin at the centre of its bounds.
func (d *Drawing) buildPropTransform() svg.Matrix {
	bounds := d.shapes.Bounds()
	// Enlarge a small prop, so that it is legible in a wide shot. Limit the width of one that is drawn as a thin line.
	scale := min(d.height*(1+.3*clampValue(2-d.height/15, 0, 1))/bounds.Size().Y, 2*maxPropHeight/bounds.Size().X)
	return svg.Identity.Translate(-bounds.Centre().X, -bounds.Centre().Y).Scale(scale, scale)
}

// Describe returns what a staging needs to know of the drawing: its size and its named parts.
func (d *Drawing) Describe() string {
	if d.kind == artifact.CastEntity {
		return fmt.Sprintf("A person, %.0f cm tall.\n", d.height)
	}
	var text strings.Builder
	transform := setTransform
	if d.kind == artifact.PropEntity {
		size := d.shapes.Bounds().Transform(d.buildPropTransform()).Size()
		transform = d.buildPropTransform().Translate(0, -size.Y/2)
		fmt.Fprintf(&text, "A prop, %.0f cm wide and %.0f cm high.\n", size.X, size.Y)
	}
	const maxParts = 16
	parts := d.shapes.ListParts()
	for _, part := range parts[:min(len(parts), maxParts)] {
		bounds := d.shapes.SelectPart(part).Bounds().Transform(transform)
		fmt.Fprintf(&text, "%s: x %.0f to %.0f, height %d to %d\n", part, bounds.Min.X, bounds.Max.X, int(-bounds.Max.Y), int(-bounds.Min.Y))
	}
	return text.String()
}
