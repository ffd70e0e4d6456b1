// Package assetstest provides an in-process generator and critic for tests of asset review.
package assetstest

import (
	"bytes"
	"context"
	"encoding/json"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"io"
	"strings"
	"sync"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/gateway/calls"
	"spiral/gateway/providers/prices"
	"spiral/gateway/providers/provider"
	"spiral/harness/assets"
	"spiral/store/media"
	"spiral/store/media/mediatest"
)

// The colors of a Generator's results. A Critic rejects Blue, and code rejects Grey, which is the background.
var (
	Red  = color.RGBA{R: 220, A: 255}
	Blue = color.RGBA{B: 220, A: 255}
	Grey = color.RGBA{R: 128, G: 128, B: 128, A: 255}
)

// Defect and Correction are the texts of a Critic's rejection.
const Defect, Correction = "The boat is blue, and must be red.", "Show a red boat."

// Generator is a media model that costs one dollar. It draws a rectangle on a grey background.
type Generator struct {
	// Colors has the rectangle's color for each attempt of an order. The last one is repeated.
	Colors []color.RGBA

	mu      sync.Mutex
	recipes []events.Recipe
}

// AdaptRecipe leaves recipe unchanged.
func (*Generator) AdaptRecipe(*events.Recipe) {}

// ComputePrice returns one dollar.
func (*Generator) ComputePrice(*events.Recipe) events.USD { return events.Dollar }

// Capabilities accepts references and a first frame.
func (*Generator) Capabilities() calls.Capabilities {
	return calls.Capabilities{MaxReferences: 4, HasFirstFrame: true}
}

// SubmitJob writes an image that differs from that of every other job, or a video.
func (g *Generator) SubmitJob(_ context.Context, recipe *events.Recipe, _ media.Store, out io.Writer) (string, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.recipes = append(g.recipes, *recipe); recipe.Tool == events.Video {
		_, err := out.Write(mediatest.GenerateMP4(image.Pt(64, 36), recipe.Parameters.Seconds))
		return "", err
	}
	canvas := image.NewRGBA(image.Rect(0, 0, 160, 90))
	draw.Draw(canvas, canvas.Bounds(), image.NewUniform(Grey), image.Point{}, draw.Src)
	draw.Draw(canvas, image.Rect(40, 20, 100+len(g.recipes), 70), image.NewUniform(g.Colors[min(recipe.Attempt, len(g.Colors)-1)]), image.Point{}, draw.Src)
	return "", png.Encode(out, canvas)
}

// ListRecipes returns the recipe of each job.
func (g *Generator) ListRecipes() []events.Recipe {
	g.mu.Lock()
	defer g.mu.Unlock()
	return append([]events.Recipe(nil), g.recipes...)
}

// Critic is a provider that rejects each candidate image whose center is Blue, and selects the last other one.
type Critic struct {
	// Answer, if set, replaces each answer.
	Answer string

	mu      sync.Mutex
	prompts []*provider.Prompt
}

// NewModel returns the critic as a model that costs one dollar for 10,000 input tokens.
func (c *Critic) NewModel(store media.Store) *assets.Critic {
	return &assets.Critic{Name: "test:critic", Model: &calls.TextModel{
		Provider: c, Assets: store, Price: prices.Price{Input: 100 * events.Dollar}, Redact: func(text string) string { return text },
		Capabilities: bundle.Traits{WindowTokens: 100_000, MaxOutputTokens: 8000},
	}}
}

// SendPrompt judges the images whose caption names a candidate.
func (c *Critic) SendPrompt(_ context.Context, prompt *provider.Prompt) (provider.Reply, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.prompts = append(c.prompts, prompt)
	reply := provider.Reply{Text: c.Answer, Stop: provider.Finished, Usage: &provider.Usage{Input: 1000}}
	if c.Answer != "" {
		return reply, nil
	}
	answer := assets.CriticAnswer{Correction: Correction}
	for _, part := range prompt.Parts {
		entry := assets.CandidateAnswer{Number: len(answer.Candidates) + 1, Observation: "A boat."}
		if !strings.Contains(part.Text, `shows="Candidate `+string(rune('0'+entry.Number))) {
			continue
		}
		frame, err := jpeg.Decode(bytes.NewReader(part.Image))
		if err != nil {
			return reply, err
		}
		if red, _, blue, _ := frame.At(80, 45).RGBA(); blue > 2*red {
			entry.Defects = []string{Defect}
		} else {
			answer.Best = entry.Number
		}
		answer.Candidates = append(answer.Candidates, entry)
	}
	text, err := json.Marshal(answer)
	reply.Text = string(text)
	return reply, err
}

// ListPrompts returns the prompt of each call.
func (c *Critic) ListPrompts() []*provider.Prompt {
	c.mu.Lock()
	defer c.mu.Unlock()
	return append([]*provider.Prompt(nil), c.prompts...)
}
