// Package storyboard is the builtin image tool. It composes a shot from a drawing of each entity and from the shot's staging.
//
// An entity without a drawing gets a stock one, and a shot without a staging gets a layout that is derived from its fields. Such a
// frame is annotated with names and with the action.
package storyboard

import (
	"cmp"
	"context"
	"image"
	"image/png"
	"io"
	"math/rand/v2"
	"slices"
	"strings"

	"spiral/events"
	"spiral/gateway/calls"
	"spiral/store/media"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/svg"
)

// Generator renders storyboard frames as PNG images.
type Generator struct {
	readText func(blob events.Hash) (string, error)
}

// WithArtifacts implements assets.ArtifactReader.
func (Generator) WithArtifacts(readText func(blob events.Hash) (string, error)) calls.MediaModel {
	return Generator{readText}
}

// Capabilities reports that the generator accepts a seed and no references.
func (Generator) Capabilities() calls.Capabilities { return calls.Capabilities{HasSeed: true} }

// AdaptRecipe removes the references, which the generator does not support.
func (Generator) AdaptRecipe(recipe *events.Recipe) { recipe.References = nil }

// ComputePrice returns zero.
func (Generator) ComputePrice(*events.Recipe) events.USD { return 0 }

// SubmitJob draws the frame.
func (g Generator) SubmitJob(_ context.Context, recipe *events.Recipe, _ media.Store, out io.Writer) (string, error) {
	s := readShot(recipe)
	if err := s.loadDrawings(g.readText); err != nil {
		return "", err
	}
	return "", EncodePNG(out, s.drawFrame())
}

// EncodePNG writes picture as a PNG, with the fastest compression.
func EncodePNG(out io.Writer, picture image.Image) error {
	return (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(out, picture)
}

func (s *shot) drawFrame() image.Image {
	c := newCanvas(s.recipe.Parameters.Width, s.recipe.Parameters.Height)
	if strings.Contains(strings.ToLower(s.Framing), "title") || s.Text != "" && len(s.Cast) == 0 {
		c.fillRect(inkColour, 0, 0, c.width, c.height)
		c.drawTitle(cmp.Or(s.Text, s.Action))
		return c.RGBA
	}
	stage, view, isStaged := s.buildStage(svg.Pt(c.width, c.height))
	light, zoom := newLighting(s), c.width/view.Size().X
	p := painter{
		canvas: c.withTransform(svg.Identity.Translate(-view.Min.X, -view.Min.Y).Scale(zoom, zoom)), tint: light.actorTint, skyColour: light.horizonColour,
		outlineWidth: clampValue(zoom*.36, max(c.unit/5, .8), c.unit*.6),
	}
	// closeness is 1 for the tightest framing, and 0 for one that shows whole people.
	const wideExtent = 210
	closeness := clampValue(1-min(c.width, c.height)/zoom/wideExtent, 0, 1)
	if s.set != nil {
		light.paintSet(p.withTransform(setTransform.Compose(buildCoverTransform(view))), s.set, int(closeness*closeness*c.unit*2))
	} else {
		s.drawBackdrop(p.canvas, view, closeness)
	}
	if len(s.drawingByName) > 0 {
		p.shadeOffset = image.Pt(int(zoom*2.2), int(zoom*1.1))
	}
	stage.paintActors(p)
	weatherSeed := uint64(len(s.recipe.Prompt)) // differs between frames, so that the rain moves
	if light.paintWeather(p, s.set, rand.New(rand.NewPCG(weatherSeed, 0))); s.set != nil {
		addVignette(c.RGBA)
	}
	stage.paintBalloons(p, s.findDrawing)
	c.drawLabels(slices.DeleteFunc(slices.Clone(stage.actors), func(a *actor) bool { return s.findDrawing(a.Name) != nil }), stage, p.transform)
	if !isStaged {
		c.drawAnnotations(&s.Shot, len(stage.actors) == 0 && s.set == nil)
	}
	if s.Text != "" {
		c.drawTitle(s.Text)
	}
	return c.RGBA
}

// drawBackdrop draws a stock set on c, whose coordinates are those of the stage.
func (s *shot) drawBackdrop(c canvas, view svg.Box, closeness float64) {
	b := newBackdrop(s)
	// The backdrop is as high as the view, but not lower than a room.
	scale := max(view.Size().Y, 430)
	b.canvas = c.withTransform(svg.Identity.Translate(0, -.3).Scale(scale, scale).Translate(setBounds.Centre().X, 0))
	if s.Setting == screenplay.Interior {
		b.drawInterior()
	} else {
		b.drawExterior()
	}
	// Fade the backdrop more in closer shots, to simulate a long lens's shallow depth of field.
	c.transform = svg.Identity
	c.fillRect(withOpacity(blendColours(b.midtoneColour, b.highlightColour, .3), closeness*.5), 0, 0, c.width, c.height)
}
