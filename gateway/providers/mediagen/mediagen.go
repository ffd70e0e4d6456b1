// Package mediagen implements the external models of the media tools. Each model calls its service's API without an SDK, so that
// only the caller retries.
package mediagen

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"spiral/events"
	"spiral/gateway/calls"
	"spiral/gateway/providers"
)

// service holds what all media models share: the settings, the API key header and the capabilities.
type service struct {
	providers.MediaSettings
	keyHeader, keyPrefix string
	capabilities         calls.Capabilities
	// defaultVoices are assigned to the speakers if the [[media]] table has no voices.
	defaultVoices voiceSet
	// referencePrice is added to the listed price of an image for each reference.
	referencePrice events.USD
}

func newService(settings providers.MediaSettings, defaultURL, keyHeader, keyPrefix string) service {
	settings.BaseURL = strings.TrimRight(cmp.Or(settings.BaseURL, defaultURL), "/")
	return service{MediaSettings: settings, keyHeader: keyHeader, keyPrefix: keyPrefix}
}

// Capabilities returns the model's capabilities, with the override of its [[media]] table.
func (s service) Capabilities() calls.Capabilities {
	capabilities := s.capabilities
	if s.Choice.HasSpeech != nil {
		capabilities.HasSpeech = *s.Choice.HasSpeech
	}
	return capabilities
}

// AdaptRecipe removes the inputs that the model's capabilities exclude, and selects a supported duration, shape and voice.
func (s service) AdaptRecipe(recipe *events.Recipe) {
	capabilities, parameters := &s.capabilities, &recipe.Parameters
	if !capabilities.HasFirstFrame {
		recipe.Source = events.Asset{}
	}
	if !capabilities.HasLastFrame || recipe.Source.IsZero() {
		recipe.EndFrame = events.Asset{}
	}
	if !capabilities.HasReferencesWithFrames && !recipe.Source.IsZero() {
		recipe.References = nil
	}
	limitReferences(recipe, capabilities.MaxReferences)
	if !capabilities.HasSeed {
		recipe.Seed = 0
	}
	parameters.Seconds = capabilities.SelectSeconds(parameters.Seconds)
	selectShape(parameters, capabilities.Shapes)
	if recipe.Tool == events.Speech && parameters.Voice == "" {
		parameters.Voice = s.selectVoice(parameters)
	}
	parameters.CharacterIndexes = nil
}

func (s service) ComputePrice(recipe *events.Recipe) events.USD {
	switch {
	case recipe.Tool == events.Speech:
		return s.computeTextPrice(recipe.Prompt)
	case recipe.Tool != events.Image:
		return s.UnitPrice * events.USD(recipe.Parameters.Seconds)
	case s.Choice.USD != nil:
		return s.UnitPrice
	}
	return s.UnitPrice + s.referencePrice*events.USD(len(recipe.References))
}

// computeTextPrice returns the price of speaking text, where UnitPrice is the price of 1,000 characters.
func (s service) computeTextPrice(text string) events.USD {
	return (s.UnitPrice*events.USD(utf8.RuneCountInString(text)) + 999) / 1000
}

func limitReferences(recipe *events.Recipe, maxCount int) {
	recipe.References = recipe.References[:min(len(recipe.References), maxCount)]
}

// selectShape replaces the size in parameters with the supported shape of the nearest aspect ratio. A shape is written as 16:9 or
// 1536x1024. An order without a size gets the first shape.
func selectShape(parameters *events.Parameters, supportedShapes []string) {
	if len(supportedShapes) == 0 {
		return
	}
	if parameters.Height == 0 {
		parameters.Shape = cmp.Or(parameters.Shape, supportedShapes[0])
		return
	}
	computeAspectDistance := func(shape string) float64 {
		widthText, heightText, _ := strings.Cut(strings.Replace(shape, "x", ":", 1), ":")
		width, _ := strconv.ParseFloat(widthText, 64) // cannot fail: every shape is a valid constant
		height, _ := strconv.ParseFloat(heightText, 64)
		return math.Abs(math.Log(width / height * float64(parameters.Height) / float64(parameters.Width)))
	}
	parameters.Shape = slices.MinFunc(supportedShapes, func(a, b string) int { return cmp.Compare(computeAspectDistance(a), computeAspectDistance(b)) })
	parameters.Width, parameters.Height = 0, 0
}
