package mediagen

import (
	"context"
	"fmt"
	"io"
	"strings"

	"spiral/events"
	"spiral/gateway/calls"
	"spiral/gateway/providers"
	"spiral/store/media"
)

// imageQuality is the quality of every requested image. It is fixed because the listed prices apply to this quality.
const imageQuality = "medium"

var openAIVoices = voiceSet{female: strings.Fields("marin coral sage shimmer"), male: strings.Fields("cedar ash echo verse ballad")}

type openAIImage struct{ service }

// compatibleSpeech is the client of /audio/speech, which OpenAI has shut down and compatible servers still serve.
type compatibleSpeech struct{ service }

func newOpenAI(settings providers.MediaSettings) (calls.MediaModel, error) {
	s := newService(settings, "https://api.openai.com/v1", "Authorization", "Bearer ")
	switch {
	case settings.Choice.Tool == events.Image:
		s.capabilities, s.referencePrice = calls.Capabilities{MaxReferences: 16, Shapes: []string{"1536x1024", "1024x1024", "1024x1536"}}, 12*millidollar
		// GPT Image 2 and later also accept custom sizes, whose sides are multiples of 16.
		if strings.HasPrefix(s.Model, "gpt-image-") && !strings.HasPrefix(s.Model, "gpt-image-1") {
			s.capabilities.Shapes = append(s.capabilities.Shapes, "1536x864", "864x1536", "1536x640", "1344x1008", "1008x1344")
		}
		return openAIImage{s}, nil
	case strings.HasPrefix(s.Model, "gpt-realtime"):
		s.defaultVoices = openAIVoices
		return realtimeSpeech{s}, nil
	}
	s.defaultVoices = voiceSet{female: strings.Fields("alloy nova shimmer coral sage"), male: strings.Fields("onyx echo fable ash")}
	return compatibleSpeech{s}, nil
}

func (m compatibleSpeech) SubmitJob(ctx context.Context, recipe *events.Recipe, _ media.Store, out io.Writer) (string, error) {
	return "", submitJSON(ctx, m.service, "/audio/speech", struct {
		Model        string `json:"model"`
		Input        string `json:"input"`
		Voice        string `json:"voice"`
		Instructions string `json:"instructions,omitempty"`
		Format       string `json:"response_format"`
	}{m.Model, recipe.Prompt, recipe.Parameters.Voice, formatStyle(&recipe.Parameters), "wav"}, copyTo(out))
}

func (m openAIImage) SubmitJob(ctx context.Context, recipe *events.Recipe, assets media.Store, out io.Writer) (string, error) {
	var reply struct {
		Data []struct {
			Image string `json:"b64_json"`
		}
	}
	if err := m.requestImage(ctx, recipe, assets, decodeInto(&reply)); err != nil {
		return "", err
	}
	if len(reply.Data) == 0 {
		return "", newRejectedError("the response contains no image")
	}
	return "", writeBase64(out, reply.Data[0].Image)
}

func (m openAIImage) requestImage(ctx context.Context, recipe *events.Recipe, assets media.Store, readBody func(io.Reader) error) error {
	prompt := formatLabelledPrompt(recipe, plainImageName)
	if len(recipe.References) == 0 {
		return submitJSON(ctx, m.service, "/images/generations", struct {
			Model   string `json:"model"`
			Prompt  string `json:"prompt"`
			Size    string `json:"size"`
			Quality string `json:"quality"`
		}{m.Model, prompt, recipe.Parameters.Shape, imageQuality}, readBody)
	}
	form := newForm([][2]string{{"model", m.Model}, {"prompt", prompt}, {"size", recipe.Parameters.Shape}, {"quality", imageQuality}})
	for i, reference := range recipe.References {
		if err := form.addAsset("image[]", fmt.Sprintf("%d.%s", i+1, reference.Format), assets, reference.Asset); err != nil {
			return err
		}
	}
	return form.submit(ctx, m.service, "/images/edits", readBody)
}
