//go:build unix

package mediagen_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"spiral/events"
	"spiral/events/config"
	"spiral/store/media/mediatest"
)

func TestCommandReceivesEveryInput(t *testing.T) {
	f, script := newFixture(t), filepath.Join(t.TempDir(), "render.sh")
	requireNoError(t, os.WriteFile(script, []byte("#!/bin/sh\n/bin/cat - reference-2.png source.png end-frame.png > output.mp4\n"), 0o700))
	recipe := events.Recipe{
		Tool: events.Video, Prompt: prompt, Seed: 7, References: f.references[:2], Source: f.firstFrame, EndFrame: f.lastFrame,
		Parameters: events.Parameters{Width: 720, Height: 1280, Seconds: 40, SpeakerDescription: "hoarse", Direction: "whispering", Language: "pt-BR"},
	}
	result, _ := f.renderRecipe(t, config.MediaChoice{Model: "command:" + script}, recipe)
	var input struct {
		Recipe     events.Recipe
		References []string
		EndFrame   string `json:"end_frame"`
	}
	requireNoError(t, json.NewDecoder(bytes.NewReader(result)).Decode(&input))
	if !reflect.DeepEqual(input.Recipe, recipe) || len(input.References) != 2 || filepath.Base(input.EndFrame) != "end-frame.png" {
		t.Errorf("the program read %+v", input)
	}
	if !bytes.HasSuffix(result, slices.Concat(mediatest.SamplePNG(1), mediatest.SamplePNG(100), mediatest.SamplePNG(101))) {
		t.Error("the program's files differ from the recipe's images")
	}
}

func TestSpeaksSettingOverridesTheSpeechCapability(t *testing.T) {
	f := newFixture(t)
	for _, test := range []struct {
		model      string
		setting    *bool
		isExpected bool
	}{{"command:render", nil, false}, {"command:render", new(true), true}, {"gemini:gemini-omni-1.2-flash", nil, true}, {"gemini:gemini-omni-1.2-flash", new(false), false},
		{"fal:owner/app", new(true), true}} {
		model, err := f.openModel(config.MediaChoice{Tool: events.Video, Model: test.model, HasSpeech: test.setting})
		requireNoError(t, err)
		if hasSpeech := model.Capabilities().HasSpeech; hasSpeech != test.isExpected {
			t.Errorf("%s has HasSpeech %t, expected %t (`speaks` is set: %t)", test.model, hasSpeech, test.isExpected, test.setting != nil)
		}
		// The cut uses a clip's audio only if its recipe names a speaker.
		recipe := events.Recipe{Tool: events.Video, Parameters: events.Parameters{Speaker: "ANA"}}
		if model.AdaptRecipe(&recipe); recipe.Parameters.Speaker != "ANA" {
			t.Errorf("%s removed the speaker from the recipe", test.model)
		}
	}
}
