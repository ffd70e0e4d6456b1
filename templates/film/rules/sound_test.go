package rules

import (
	"testing"

	"spiral/templates/film/breakdown"
)

func TestScoreCueHasTheScriptsDescription(t *testing.T) {
	for sentence, expected := range map[string]string{
		"A slow, wistful MUSIC begins, all strings.": "a slow, wistful music begins, all strings",
		"Ana runs as tense MUSIC builds.":            "tense music builds",
		"MUSIC.":                                     "instrumental underscore",
	} {
		if kind, cue := findActionCue(&breakdown.Scene{}, sentence, false); kind != "music" || cue != expected {
			t.Errorf("%q: got %s %q, expected music %q", sentence, kind, cue, expected)
		}
	}
}
