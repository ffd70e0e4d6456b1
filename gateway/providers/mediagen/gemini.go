package mediagen

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/gateway/calls"
	"spiral/gateway/providers"
	"spiral/store/media"
)

const (
	interactionsPath = "/v1beta/interactions"
	// maxOmniImages limits the frames and references of one video request together.
	maxOmniImages = 6
	// maxInterpolationSeconds limits a video that has a last frame.
	maxInterpolationSeconds = 10
)

var geminiImageShapes = strings.Fields("16:9 21:9 3:2 4:3 5:4 1:1 4:5 3:4 2:3 9:16")

var geminiVoices = voiceSet{
	female: strings.Fields("Kore Aoede Leda Sulafat Gacrux Despina Zephyr Achernar"),
	male:   strings.Fields("Charon Puck Orus Algenib Iapetus Fenrir Enceladus Schedar"),
}

// gemini is the client of the Interactions API, which serves image, video, speech and music models.
type gemini struct{ service }

type interactionRequest struct {
	Model string               `json:"model"`
	Input []interactionContent `json:"input"`
	// IsBackground requires IsStored.
	IsBackground bool           `json:"background,omitempty"`
	IsStored     bool           `json:"store"`
	Format       responseFormat `json:"response_format"`
	Config       struct {
		Speech []speechConfig `json:"speech_config"`
	} `json:"generation_config,omitzero"`
}

type responseFormat struct {
	Type        string `json:"type"`
	AspectRatio string `json:"aspect_ratio,omitempty"`
	Duration    string `json:"duration,omitempty"`
	Delivery    string `json:"delivery,omitempty"`
}

type speechConfig struct {
	Voice    string `json:"voice"`
	Language string `json:"language,omitempty"`
}

type interactionContent struct {
	Type        string             `json:"type"`
	Text        string             `json:"text,omitempty"`
	Annotations []speechAnnotation `json:"annotations,omitempty"`
	Data        []byte             `json:"data,omitempty"`
	MIME        string             `json:"mime_type,omitempty"`
}

type speechAnnotation struct {
	Type  string `json:"type"`
	Style string `json:"style"`
}

type interaction struct {
	ID, Status string
	Errors     []struct{ Message string }
	Steps      []struct {
		// Type is "model_output" for a result. A "thought" step may contain a draft image.
		Type    string
		Error   struct{ Message string }
		Content []interactionOutput
	}
}

type interactionOutput struct{ Type, Text, Data, URI string }

func newGemini(settings providers.MediaSettings) (calls.MediaModel, error) {
	m := gemini{newService(settings, "https://generativelanguage.googleapis.com", "X-Goog-Api-Key", "")}
	switch settings.Choice.Tool {
	case events.Image:
		m.capabilities = calls.Capabilities{MaxReferences: 14, Shapes: geminiImageShapes}
		m.referencePrice = 2 * millidollar
	case events.Video:
		m.capabilities = calls.Capabilities{
			MaxReferences: maxOmniImages, HasFirstFrame: true, HasLastFrame: true, HasReferencesWithFrames: true, HasSpeech: true,
			MinSeconds: 3, MaxSeconds: 15, Shapes: []string{"16:9", "9:16"},
		}
		if m.Model == "gemini-omni-1.1-flash" {
			m.capabilities.MaxSeconds = 10
		}
	case events.Music:
		if m.capabilities = (calls.Capabilities{MinSeconds: 45, MaxSeconds: 300}); strings.Contains(m.Model, "-clip") {
			m.capabilities = calls.Capabilities{Lengths: []int{30}}
		}
	case events.Speech:
		m.defaultVoices = geminiVoices
	}
	return m, nil
}

// AdaptRecipe also applies the limits of a video that depend on its frames. The duration takes precedence over the last frame.
func (m gemini) AdaptRecipe(recipe *events.Recipe) {
	m.service.AdaptRecipe(recipe)
	if recipe.Tool != events.Video {
		return
	}
	if recipe.Parameters.Seconds > maxInterpolationSeconds {
		recipe.EndFrame = events.Asset{}
	}
	frameCount := len(recipe.ListInputs()) - len(recipe.References)
	limitReferences(recipe, maxOmniImages-frameCount)
}

// ComputePrice returns UnitPrice for music, which is billed by the track.
func (m gemini) ComputePrice(recipe *events.Recipe) events.USD {
	if recipe.Tool == events.Music {
		return m.UnitPrice
	}
	return m.service.ComputePrice(recipe)
}

func (m gemini) SubmitJob(ctx context.Context, recipe *events.Recipe, assets media.Store, out io.Writer) (string, error) {
	request, err := m.buildRequest(recipe, assets)
	if err != nil {
		return "", err
	}
	var reply interaction
	if err := submitJSON(ctx, m.service, interactionsPath, request, decodeInto(&reply)); err != nil || request.IsBackground {
		return checkJobID(reply.ID, err)
	}
	output, err := reply.findOutput(request.Format.Type)
	if err != nil {
		return "", err
	}
	return "", writeBase64(out, output.Data)
}

func (m gemini) buildRequest(recipe *events.Recipe, assets media.Store) (request interactionRequest, err error) {
	parameters, prompt := &recipe.Parameters, interactionContent{Type: "text", Text: recipe.Prompt}
	request.Model, request.Format.Type = m.Model, "audio"
	switch recipe.Tool {
	case events.Image:
		request.Format = responseFormat{Type: "image", AspectRatio: parameters.Shape}
	case events.Video:
		request.Format = responseFormat{Type: "video", AspectRatio: parameters.Shape, Duration: strconv.Itoa(parameters.Seconds) + "s", Delivery: "uri"}
		request.IsBackground, request.IsStored = true, true
	case events.Music:
		prompt.Text = fmt.Sprintf("A %d-second piece. Instrumental only.\n%s", parameters.Seconds, recipe.Prompt)
	case events.Speech:
		request.Config.Speech = []speechConfig{{parameters.Voice, parameters.Language}}
		// The model speaks the text verbatim, so the style must be an annotation.
		if style := formatStyle(parameters); style != "" {
			prompt.Annotations = []speechAnnotation{{"speech_metadata", style}}
		}
	}
	request.Input, err = buildLabelledImages(recipe, assets)
	request.Input = append(request.Input, prompt)
	return request, err
}

// buildLabelledImages returns the recipe's frames and references, each after a text that states its role.
func buildLabelledImages(recipe *events.Recipe, assets media.Store) (contents []interactionContent, err error) {
	images := []events.Reference{{Asset: recipe.Source, Label: "Use this image as the starting frame."}, {Asset: recipe.EndFrame, Label: "Use this image as the ending frame."}}
	for i, reference := range recipe.References {
		images = append(images, events.Reference{Asset: reference.Asset, Label: formatLabel("Reference image %d", i, &reference)})
	}
	for _, image := range images {
		if image.IsZero() {
			continue
		}
		data, err := loadAsset(assets, image.Asset)
		if err != nil {
			return nil, err
		}
		contents = append(contents, interactionContent{Type: "text", Text: image.Label}, interactionContent{Type: "image", Data: data, MIME: image.Format.MIME()})
	}
	return contents, nil
}

// findOutput returns the last output of the given type, or a *calls.RejectedError with the service's explanation.
func (i *interaction) findOutput(outputType string) (output interactionOutput, err error) {
	explanation := ""
	for _, step := range i.Steps {
		if step.Type != "model_output" {
			continue
		}
		for _, content := range step.Content {
			if explanation = cmp.Or(content.Text, explanation); content.Type == outputType && content.Data+content.URI != "" {
				output = content
			}
		}
		explanation = cmp.Or(step.Error.Message, explanation)
	}
	if len(i.Errors) > 0 {
		explanation = i.Errors[0].Message
	}
	if i.Status != "completed" || output.Type == "" {
		return output, newRejectedError("the response has the status %q and no %s (%s)", i.Status, outputType, events.TruncateLine(cmp.Or(explanation, "no reason was given"), 300))
	}
	return output, nil
}

// PollJob polls a background interaction, which is always a video.
func (m gemini) PollJob(ctx context.Context, jobID string, out io.Writer) error {
	var reply interaction
	if err := m.fetchURL(ctx, m.BaseURL+interactionsPath+"/"+url.PathEscape(jobID), decodeInto(&reply)); err != nil {
		return err
	}
	if slices.Contains([]string{"queued", "in_progress"}, reply.Status) {
		return calls.ErrJobPending
	}
	output, err := reply.findOutput("video")
	if err != nil {
		return err
	}
	if output.Data != "" {
		return writeBase64(out, output.Data)
	}
	return m.downloadFile(ctx, output.URI, out)
}

// downloadFile downloads an entry of the Files API once it is active. uri is files/ID, or the URL of the entry or of its content.
func (m gemini) downloadFile(ctx context.Context, uri string, out io.Writer) error {
	_, suffix, isFile := strings.Cut(uri, "files/")
	if !isFile {
		return m.fetchURL(ctx, uri, copyTo(out))
	}
	address := m.BaseURL + "/v1beta/files/" + url.PathEscape(suffix[:strings.IndexAny(suffix+"?", ":?")])
	var file struct{ State string }
	switch err := m.fetchURL(ctx, address, decodeInto(&file)); {
	case err != nil:
		return err
	case file.State == "FAILED":
		return newRejectedError("the service failed to process the video")
	case file.State != "ACTIVE":
		return calls.ErrJobPending
	}
	return m.fetchURL(ctx, address+":download?alt=media", copyTo(out))
}
