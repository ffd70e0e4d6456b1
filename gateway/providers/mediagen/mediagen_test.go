package mediagen_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/config"
	"spiral/gateway/calls"
	"spiral/gateway/providers"
	"spiral/gateway/providers/mediagen"
	"spiral/gateway/providers/mediagen/mediagentest"
	"spiral/gateway/providers/provider"
	"spiral/store/media"
	"spiral/store/media/mediatest"
)

const prompt = `Noor says "{{seed}}".`

var driverByName = map[string]*providers.MediaDriver{
	"openai": mediagen.OpenAI, "gemini": mediagen.Gemini, "elevenlabs": mediagen.ElevenLabsDriver.Media, "fal": mediagen.FalDriver.Media,
	"comfyui": mediagen.ComfyUIDriver.Media, "command": mediagen.Command,
}

// fixture has a fake server, and a store with two frames and more references than any model accepts.
type fixture struct {
	server                *mediagentest.Server
	assets                media.Store
	firstFrame, lastFrame events.Asset
	references            []events.Reference
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{server: mediagentest.StartServer(t), assets: media.NewStore(t.TempDir())}
	storeImage := func(seed int) events.Asset {
		asset, err := f.assets.Put(func(out io.Writer) error { _, err := out.Write(mediatest.SamplePNG(seed)); return err }, nil)
		requireNoError(t, err)
		return asset
	}
	f.firstFrame, f.lastFrame = storeImage(100), storeImage(101)
	for i := range 31 {
		f.references = append(f.references, events.Reference{Asset: storeImage(i), Label: fmt.Sprintf("ENTITY %d, front view", i)})
	}
	return f
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f *fixture) openModel(choice config.MediaChoice) (calls.MediaModel, error) {
	prefix, name, _ := strings.Cut(choice.Model, ":")
	driver, settings := driverByName[prefix], providers.Settings{Endpoint: provider.Endpoint{BaseURL: f.server.URL, Key: mediagentest.Key}, Model: name}
	return driver.NewModel(providers.MediaSettings{Settings: settings, Choice: choice, UnitPrice: driver.Models[name].Price})
}

// renderRecipe adapts and renders recipe, and returns the result and its price.
func (f *fixture) renderRecipe(t *testing.T, choice config.MediaChoice, recipe events.Recipe) ([]byte, events.USD) {
	t.Helper()
	choice.Tool = recipe.Tool
	model, err := f.openModel(choice)
	requireNoError(t, err)
	model.AdaptRecipe(&recipe)
	var result bytes.Buffer
	jobID, err := model.SubmitJob(t.Context(), &recipe, f.assets, &result)
	for isPending := jobID != ""; isPending; isPending = errors.Is(err, calls.ErrJobPending) {
		err = model.(calls.JobPoller).PollJob(t.Context(), jobID, &result)
	}
	requireNoError(t, err)
	return result.Bytes(), model.ComputePrice(&recipe)
}

// submitRecipe renders recipe, checks the format of the result, and returns the request that the service received and its price.
func (f *fixture) submitRecipe(t *testing.T, choice config.MediaChoice, recipe events.Recipe) (mediagentest.JobRequest, events.USD) {
	t.Helper()
	result, price := f.renderRecipe(t, choice, recipe)
	asset := events.Asset{Size: int64(len(result))}
	if err := media.Probe(bytes.NewReader(result), &asset); err != nil || !recipe.Tool.CanProduce(asset.Format) {
		t.Fatalf("the result has the format %q: %v", asset.Format, err)
	}
	jobs := f.server.ListChargedJobs()
	return jobs[len(jobs)-1], price
}

func TestPictureRequestsHaveLabelledReferencesAndFrames(t *testing.T) {
	f := newFixture(t)
	const omni, seedance, kling = "gemini:gemini-omni-1.2-flash", "fal:bytedance/seedance-2.5", "fal:fal-ai/kling-video/o3/standard"
	type inputs struct{ referenceCount, frameCount, seconds int }
	for _, test := range []struct {
		model, input      string
		ordered, expected inputs
		endpointSuffix    string
		shape             string
		hasSeed           bool
		millidollars      events.USD
	}{
		{model: "gemini:gemini-nano-banana-2.1", ordered: inputs{31, 0, 0}, expected: inputs{14, 0, 0}, shape: "9:16", millidollars: 40 + 14*2},
		{model: "openai:gpt-image-2.6-flare", ordered: inputs{31, 0, 0}, expected: inputs{16, 0, 0}, shape: "864x1536", millidollars: 60 + 16*12},
		{model: "openai:compatible-model", shape: "1024x1536"},
		{model: "fal:google/nano-banana-2.1", ordered: inputs{31, 0, 0}, expected: inputs{14, 0, 0}, endpointSuffix: "/edit", shape: "9:16", hasSeed: true, millidollars: 80},
		{model: "fal:google/nano-banana-2.1", shape: "9:16", hasSeed: true, millidollars: 80},
		{model: "fal:fal-ai/flux/dev", ordered: inputs{2, 0, 0}, hasSeed: true},
		{model: "fal:fal-ai/flux-2-pro/edit", input: `{"image_urls": ["{{reference:1}}", "{{reference:2}}", "{{reference:3}}"]}`, ordered: inputs{2, 0, 0}, expected: inputs{2, 0, 0}, hasSeed: true},
		{model: "fal:fal-ai/flux-2-pro/edit", input: `{"image_urls": ["{{reference:1}}"]}`, hasSeed: true},
		{model: "comfyui:still", input: mediagentest.ImageWorkflow, ordered: inputs{31, 0, 0}, expected: inputs{2, 0, 0}, shape: "720x1280", hasSeed: true},
		{model: "comfyui:still", input: mediagentest.ImageWorkflow, ordered: inputs{1, 0, 0}, expected: inputs{1, 0, 0}, shape: "720x1280", hasSeed: true},
		{model: "comfyui:still", input: mediagentest.ImageWorkflow, shape: "720x1280", hasSeed: true},
		{model: "comfyui:clip", input: mediagentest.VideoWorkflow, ordered: inputs{2, 2, 5}, expected: inputs{0, 2, 5}, shape: "720x1280", hasSeed: true},
		{model: "comfyui:clip", input: mediagentest.VideoWorkflow, ordered: inputs{0, 1, 2}, expected: inputs{0, 1, 2}, shape: "720x1280", hasSeed: true},
		{model: omni, ordered: inputs{31, 2, 2}, expected: inputs{4, 2, 3}, shape: "9:16", millidollars: 3 * 75},
		{model: omni, ordered: inputs{31, 2, 40}, expected: inputs{5, 1, 15}, shape: "9:16", millidollars: 15 * 75},
		{model: "gemini:gemini-omni-1.1-flash", ordered: inputs{31, 0, 40}, expected: inputs{6, 0, 10}, shape: "9:16", millidollars: 10 * 105},
		{model: seedance, ordered: inputs{31, 2, 2}, expected: inputs{0, 2, 4}, endpointSuffix: "/image-to-video", millidollars: 4 * 473},
		{model: seedance, ordered: inputs{31, 0, 40}, expected: inputs{30, 0, 30}, endpointSuffix: "/reference-to-video", shape: "9:16", millidollars: 30 * 473},
		{model: "fal:bytedance/seedance-2.0/fast", ordered: inputs{31, 0, 40}, expected: inputs{9, 0, 15}, endpointSuffix: "/reference-to-video", shape: "9:16", millidollars: 15 * 242},
		{model: seedance, ordered: inputs{0, 0, 5}, expected: inputs{0, 0, 5}, endpointSuffix: "/text-to-video", shape: "9:16", millidollars: 5 * 473},
		{model: kling, ordered: inputs{31, 2, 2}, expected: inputs{4, 2, 3}, endpointSuffix: "/reference-to-video", shape: "9:16", millidollars: 3 * 112},
		{model: kling, ordered: inputs{0, 2, 40}, expected: inputs{0, 2, 15}, endpointSuffix: "/image-to-video", millidollars: 15 * 112},
		{model: kling, ordered: inputs{0, 0, 5}, expected: inputs{0, 0, 5}, endpointSuffix: "/text-to-video", shape: "9:16", millidollars: 5 * 112},
	} {
		t.Run(fmt.Sprint(test.model, test.ordered), func(t *testing.T) {
			selectFrames := func(frameCount int) (frames [2]events.Asset) {
				copy(frames[:frameCount], []events.Asset{f.firstFrame, f.lastFrame})
				return frames
			}
			frames, parameters := selectFrames(test.ordered.frameCount), events.Parameters{Width: 716, Height: 1280, Seconds: test.ordered.seconds}
			recipe := events.Recipe{Tool: events.Image, Prompt: prompt, Seed: 7, Parameters: parameters, References: f.references[:test.ordered.referenceCount], Source: frames[0], EndFrame: frames[1]}
			if parameters.Seconds > 0 {
				recipe.Tool = events.Video
			}
			actual, price := f.submitRecipe(t, config.MediaChoice{Model: test.model, Input: test.input}, recipe)
			frames = selectFrames(test.expected.frameCount)
			expected := mediagentest.JobRequest{Prompt: actual.Prompt, Shape: test.shape, Seconds: test.expected.seconds, FirstFrame: frames[0].SHA256, LastFrame: frames[1].SHA256}
			if prefix, name, _ := strings.Cut(test.model, ":"); prefix != "comfyui" {
				expected.Model = name + test.endpointSuffix
			}
			if test.hasSeed {
				expected.Seed = recipe.Seed
			}
			for _, reference := range f.references[:test.expected.referenceCount] {
				expected.References = append(expected.References, mediagentest.Reference{Label: reference.Label, SHA256: reference.SHA256})
			}
			if !reflect.DeepEqual(actual, expected) || !strings.HasSuffix(actual.Prompt, prompt) || price != test.millidollars*events.Dollar/1000 {
				t.Errorf("got %+v at $%s, expected %+v at %d millidollars", actual, price, expected, test.millidollars)
			}
		})
	}
}

func TestSpeechRequestsHaveVoiceDirectionAndLanguage(t *testing.T) {
	f := newFixture(t)
	const line, style = "Às sete, não às 8.", "Voice: a tired woman of forty; her brother is a baker\nDelivery: whispering\nLanguage: pt-BR"
	parameters := events.Parameters{SpeakerDescription: "a tired woman of forty; her brother is a baker", Direction: "whispering", Language: "pt-BR", CharacterIndexes: []int{1}}
	for model, expected := range map[string]mediagentest.JobRequest{
		"gemini:gemini-3.8-flash-tts":       {Voice: "Aoede", Style: style, Language: "pt-BR"},
		"openai:gpt-realtime-2.1-mini":      {Voice: "coral", Style: style},
		"openai:compatible-model":           {Voice: "nova", Style: style},
		"elevenlabs:eleven_v4":              {Voice: "second", Style: "whispering", Language: "pt"},
		"elevenlabs:eleven_flash_v2_5":      {Voice: "second", Language: "pt"},
		"elevenlabs:eleven_multilingual_v2": {Voice: "second"},
	} {
		choice := config.MediaChoice{Model: model}
		if strings.HasPrefix(model, "elevenlabs:") {
			choice.Voices = []string{"first", "second"}
		}
		actual, _ := f.submitRecipe(t, choice, events.Recipe{Tool: events.Speech, Prompt: line, Seed: 7, Parameters: parameters})
		hasStyle := strings.HasSuffix(actual.Style, expected.Style) && (actual.Style == "") == (expected.Style == "")
		if actual.Prompt != line || actual.Voice != expected.Voice || actual.Language != expected.Language || !hasStyle {
			t.Errorf("%s: got %+v, expected %+v", model, actual, expected)
		}
	}
	parameters.SpeakerDescription = "an old man; her father"
	if actual, _ := f.submitRecipe(t, config.MediaChoice{Model: "gemini:gemini-3.8-flash-tts"}, events.Recipe{Tool: events.Speech, Prompt: line, Parameters: parameters}); actual.Voice != "Puck" {
		t.Errorf("a man has the voice %s", actual.Voice)
	}
}

func TestAudioRequestsHaveSupportedDurations(t *testing.T) {
	f := newFixture(t)
	for _, test := range []struct {
		tool                     events.MediaTool
		model                    string
		seconds, expectedSeconds int
		millidollars             events.USD
	}{
		{events.Music, "gemini:lyria-4", 10, 45, 100}, {events.Music, "gemini:lyria-4", 900, 300, 100}, {events.Music, "gemini:lyria-3-clip-preview", 60, 30, 40},
		{events.Music, "elevenlabs:music_v2_5", 1, 3, 30}, {events.Music, "elevenlabs:music_v2_5", 900, 600, 6000},
		{events.Sound, "elevenlabs:eleven_text_to_sound_v3", 45, 30, 240},
	} {
		actual, price := f.submitRecipe(t, config.MediaChoice{Model: test.model}, events.Recipe{Tool: test.tool, Prompt: "rain", Seed: 7, Parameters: events.Parameters{Seconds: test.seconds}})
		if actual.Seconds != test.expectedSeconds || !strings.HasSuffix(actual.Prompt, "rain") || price != test.millidollars*events.Dollar/1000 {
			t.Errorf("%+v: got %+v at $%s", test, actual, price)
		}
	}
}

func TestLongKlingPromptKeepsLabelsAndRetryReason(t *testing.T) {
	f := newFixture(t)
	recipe := events.Recipe{Tool: events.Video, Prompt: strings.Repeat("é", 4000) + "The coat was wrong.", References: f.references[:1], Parameters: events.Parameters{Seconds: 5}}
	actual, _ := f.submitRecipe(t, config.MediaChoice{Model: "fal:fal-ai/kling-video/o3/pro"}, recipe)
	if actual.References[0].Label != f.references[0].Label || !strings.HasSuffix(actual.Prompt, "The coat was wrong.") {
		t.Errorf("got %+v", actual)
	}
}

func TestInvalidInputIsRefusedBeforeAnyRequest(t *testing.T) {
	f := &fixture{server: mediagentest.StartServer(t)}
	formatWorkflow := func(text string) string {
		return `{"1": {"class_type": "Sampler", "inputs": {"text": "` + text + `"}}}`
	}
	for _, test := range []struct{ model, input, expected string }{
		{"comfyui:still", "", "no `input_file`"},
		{"comfyui:still", `{"nodes": [{"id": 1}], "version": 0.4}`, "not in API format"},
		{"comfyui:still", formatWorkflow("a cat"), "no input contains {{prompt}}"},
		{"comfyui:still", formatWorkflow("{{prompt}} {{sead}}"), "invalid placeholder {{sead}}"},
		{"comfyui:still", formatWorkflow("{{prompt}} {{frames}}"), "invalid placeholder {{frames}}"},
		{"comfyui:still", formatWorkflow("{{prompt}} {{reference:0}}"), "invalid placeholder {{reference:0}}"},
		{"comfyui:still", formatWorkflow("{{prompt}} {{reference:2}}"), "requires {{reference:1}}"},
		{"fal:fal-ai/flux/dev", `{"duration": "{{seconds}}"}`, "invalid placeholder {{seconds}}"},
		{"fal:google/nano-banana-2.1", `{"resolution": "4K"}`, "can change the price"},
	} {
		if _, err := f.openModel(config.MediaChoice{Tool: events.Image, Model: test.model, Input: test.input}); err == nil || !strings.Contains(err.Error(), test.expected) {
			t.Errorf("%s: got %v, expected %q", test.input, err, test.expected)
		}
	}
}
