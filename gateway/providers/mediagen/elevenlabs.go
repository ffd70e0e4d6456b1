package mediagen

import (
	"context"
	"io"
	"net/url"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway/calls"
	"spiral/gateway/providers"
	"spiral/store/media"
)

// elevenLabsFormat selects an output format that every subscription tier allows.
const elevenLabsFormat = "?output_format=mp3_44100_128"

type elevenLabs struct{ service }

func newElevenLabs(settings providers.MediaSettings) (calls.MediaModel, error) {
	m := elevenLabs{newService(settings, "https://api.elevenlabs.io", "Xi-Api-Key", "")}
	switch choice := settings.Choice; {
	case choice.Tool == events.Sound:
		m.capabilities = calls.Capabilities{MinSeconds: 1, MaxSeconds: 30}
	case choice.Tool == events.Music:
		m.capabilities = calls.Capabilities{MinSeconds: 3, MaxSeconds: 600}
	case len(choice.Voices) == 0:
		return nil, fault.New(fault.Failed, "%s has no default voices", choice.Model).WithStep(fault.SetVoices)
	}
	return m, nil
}

// AdaptRecipe also removes the speech parameters that the model has no input for.
func (m elevenLabs) AdaptRecipe(recipe *events.Recipe) {
	m.service.AdaptRecipe(recipe)
	parameters := &recipe.Parameters
	if parameters.SpeakerDescription = ""; !m.hasAudioTags() {
		parameters.Direction = ""
	}
	if m.Model == "eleven_multilingual_v2" {
		parameters.Language = ""
	}
}

// hasAudioTags reports whether the model performs a bracketed direction. Older models would read it aloud.
func (m elevenLabs) hasAudioTags() bool {
	return strings.HasPrefix(m.Model, "eleven_v3") || strings.HasPrefix(m.Model, "eleven_v4")
}

// ComputePrice counts the direction, because the service bills each character of the text.
func (m elevenLabs) ComputePrice(recipe *events.Recipe) events.USD {
	if recipe.Tool == events.Speech {
		return m.computeTextPrice(formatTaggedText(recipe))
	}
	return m.service.ComputePrice(recipe)
}

func formatTaggedText(recipe *events.Recipe) string {
	if recipe.Parameters.Direction == "" {
		return recipe.Prompt
	}
	return "[" + events.TruncateLine(strings.NewReplacer("[", "", "]", "").Replace(recipe.Parameters.Direction), 100) + "] " + recipe.Prompt
}

func (m elevenLabs) SubmitJob(ctx context.Context, recipe *events.Recipe, _ media.Store, out io.Writer) (string, error) {
	parameters := &recipe.Parameters
	switch recipe.Tool {
	case events.Music:
		return "", submitJSON(ctx, m.service, "/v1/music"+elevenLabsFormat, struct {
			Prompt         string `json:"prompt"`
			Model          string `json:"model_id"`
			LengthMillis   int    `json:"music_length_ms"`
			IsInstrumental bool   `json:"force_instrumental"`
		}{recipe.Prompt, m.Model, parameters.Seconds * 1000, true}, copyTo(out))
	case events.Sound:
		return "", submitJSON(ctx, m.service, "/v1/sound-generation"+elevenLabsFormat, struct {
			Text    string `json:"text"`
			Model   string `json:"model_id"`
			Seconds int    `json:"duration_seconds"`
		}{recipe.Prompt, m.Model, parameters.Seconds}, copyTo(out))
	}
	// language_code is an ISO 639-1 code, which is the two-letter primary subtag of a BCP 47 tag.
	language, _, _ := strings.Cut(parameters.Language, "-")
	if len(language) != 2 {
		language = ""
	}
	return "", submitJSON(ctx, m.service, "/v1/text-to-speech/"+url.PathEscape(parameters.Voice)+elevenLabsFormat, struct {
		Text     string `json:"text"`
		Model    string `json:"model_id"`
		Language string `json:"language_code,omitempty"`
	}{formatTaggedText(recipe), m.Model, language}, copyTo(out))
}
