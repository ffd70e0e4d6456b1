package config

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"spiral/events"
)

// BuiltinMedia is the name of the built-in media model, which needs no API key.
const BuiltinMedia = "builtin"

const (
	// NoCritic is the value of MediaChoice.Critic with which only code checks the results.
	NoCritic = "none"
	// maxCandidateCount limits MediaChoice.CandidateCount.
	maxCandidateCount = 4
)

// MediaChoice sets the model of a media tool, for every department or for one.
type MediaChoice struct {
	Tool       events.MediaTool `toml:"tool"`
	Department string           `toml:"department"`
	Model      string           `toml:"model"`
	// USD overrides the price of an image, of a second of video or sound, or of 1,000 characters of speech.
	USD *events.USD `toml:"usd"`
	// Voices are assigned to the speakers that have no explicit voice.
	Voices []string `toml:"voices"`
	// Input is a JSON object of the model's own settings, for a queue service or a command, or a workflow.
	Input string `toml:"input"`
	// InputFile is the path of a configuration file whose content is loaded as Input. It requires format 3.
	InputFile string `toml:"input_file"`
	// HasSpeech, if set, states whether a video model generates the speech that its prompt quotes. It requires format 3.
	HasSpeech *bool `toml:"speaks"`
	// CandidateCount is the number of results among which a verdict selects. Zero means one.
	CandidateCount int `toml:"candidates"`
	// Critic is the language model that sees each image or video, or NoCritic. If it is empty, the department's critic does, provided
	// that it is known to accept images.
	Critic string `toml:"critic"`
	// SkippedChecks lists the code checks that do not apply to the model's results.
	SkippedChecks []events.AssetCheck `toml:"skip_checks"`
}

// DeriveSettingsKey returns a key of the settings that affect the model's output.
func (c *MediaChoice) DeriveSettingsKey() events.Key {
	parts := append([]string{c.Model, c.Input}, c.Voices...)
	if c.HasSpeech != nil {
		parts = append(parts, "speaks="+strconv.FormatBool(*c.HasSpeech))
	}
	return events.NewKey(parts...)
}

// SelectMedia returns the media configuration for tool in department. Video has no default, so its Model is empty unless
// configured.
func (s *Settings) SelectMedia(department string, tool events.MediaTool) MediaChoice {
	for _, candidate := range []string{department, ""} {
		if i := slices.IndexFunc(s.Media, func(c MediaChoice) bool { return c.Tool == tool && c.Department == candidate }); i >= 0 {
			return s.Media[i]
		}
	}
	if tool == events.Video {
		return MediaChoice{Tool: tool}
	}
	return MediaChoice{Tool: tool, Model: BuiltinMedia}
}

// CanUseTool reports whether the department's allowlist contains tool.
func (d *Department) CanUseTool(tool events.MediaTool) bool { return slices.Contains(d.Tools, tool) }

const mediaTools = "image, speech, sound, music or video"

func (r *Report) checkMedia(s *Settings) {
	for i := range s.Media {
		err := s.validateMedia(i)
		if err == nil {
			err = s.Media[i].readInput(r.Files)
		}
		r.Add(Location{File: events.SettingsFile, Table: "media", Index: i}, err)
	}
}

// validateMedia returns an error if the [[media]] entry with index i is invalid.
func (s *Settings) validateMedia(i int) error {
	choice := &s.Media[i]
	switch {
	case !choice.Tool.IsValid() || choice.Model == "":
		return newFileError(events.SettingsFile, "each [[media]] needs a model, and the tool %s", mediaTools)
	case choice.Department != "" && !slices.Contains(s.Order, choice.Department):
		return newFileError(events.SettingsFile, "[[media]] names %q, which is not in `departments`", choice.Department)
	case s.Format < 3 && (choice.InputFile != "" || choice.Tool == events.Music):
		return newFileError(events.SettingsFile, "`input_file` and the tool music require format 3")
	case choice.HasSpeech != nil && (s.Format < 3 || choice.Tool != events.Video):
		return newFileError(events.SettingsFile, "`speaks` requires format 3, and applies only to the tool video")
	case choice.InputFile != "" && (choice.Input != "" || !fs.ValidPath(choice.InputFile) || !strings.HasPrefix(choice.InputFile, events.DepartmentsDir+"/")):
		return newFileError(events.SettingsFile, "the `input_file` of %s must be a path in %s/, and excludes `input`", choice.Model, events.DepartmentsDir)
	case choice.Input != "" && !isJSONObject(choice.Input):
		return newFileError(events.SettingsFile, "the `input` of %s must be a JSON object", choice.Model)
	case slices.ContainsFunc(s.Media[:i], func(c MediaChoice) bool { return c.Tool == choice.Tool && c.Department == choice.Department }):
		return newFileError(events.SettingsFile, "duplicate [[media]] entry for tool %s", choice.Tool)
	}
	return s.validateMediaReview(choice)
}

func (s *Settings) validateMediaReview(choice *MediaChoice) error {
	isUnknownCheck := func(check events.AssetCheck) bool { return !slices.Contains(events.ListAssetChecks(), check) }
	switch {
	case choice.CandidateCount == 0 && choice.Critic == "" && choice.SkippedChecks == nil:
		return nil
	case s.Format < 3:
		return newFileError(events.SettingsFile, "`candidates`, `critic` and `skip_checks` in [[media]] need format 3")
	case choice.Model == BuiltinMedia:
		return newFileError(events.SettingsFile, "`candidates`, `critic` and `skip_checks` do not apply to the %s model", BuiltinMedia)
	case choice.CandidateCount < 0 || choice.CandidateCount > maxCandidateCount:
		return newFileError(events.SettingsFile, "`candidates` of %s must be from 1 to %d", choice.Model, maxCandidateCount)
	case choice.Critic != "" && choice.Tool != events.Image && choice.Tool != events.Video:
		return newFileError(events.SettingsFile, "`critic` applies only to the tools image and video, not to %s", choice.Tool)
	case slices.ContainsFunc(choice.SkippedChecks, isUnknownCheck):
		return newFileError(events.SettingsFile, "`skip_checks` of %s may list only %q", choice.Model, events.ListAssetChecks())
	}
	return nil
}

func isJSONObject(text string) bool {
	return json.Valid([]byte(text)) && strings.HasPrefix(strings.TrimSpace(text), "{")
}

// readInput sets Input from InputFile, if there is one. The JSON is compacted, so that reformatting the file does not make assets stale.
func (c *MediaChoice) readInput(read Source) error {
	if c.InputFile == "" {
		return nil
	}
	text, err := read.readText(c.InputFile)
	if err != nil {
		return err
	}
	var input bytes.Buffer
	if !isJSONObject(text) || json.Compact(&input, []byte(text)) != nil {
		return newFileError(c.InputFile, "the file must contain a JSON object")
	}
	c.Input = input.String()
	return nil
}
