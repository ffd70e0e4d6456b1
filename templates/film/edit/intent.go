package edit

import (
	"strings"

	"spiral/events"
	"spiral/events/lazy"
	"spiral/templates/film/artifact"
)

// These patterns match the wording with which a shot or a cue asks for what a code check would reject.
var (
	blankPattern = lazy.Regexp(`(?im)\b(black|white|blank) (frame|screen)\b|^(over |cut to |solid |pure )?(black|white|darkness)([.,;:]|$)|` +
		`\b(frame|screen) (is|stays|remains) (\w+ )?(black|white|blank)\b|\b(total|complete) darkness\b|\bpitch[- ](black|dark)\b|\b(black|white)-?out\b`)
	frozenPattern = lazy.Regexp(`(?i)\bfreeze[- ]frame\b|\b(frame|image|picture) freezes\b|\bstill (frame|image|photo(graph)?)\b|\bnothing moves\b`)
	silentPattern = lazy.Regexp(`(?i)\bsilen(ce|t)\b|\bno sound\b`)
	staticPattern = lazy.Regexp(`(?i)^$|\b(static|locked|fixed|none)\b`)
)

// listIntendedDefects returns the code checks that a correct picture of shot may fail.
func listIntendedDefects(shot *artifact.Shot) []events.AssetCheck {
	switch description := strings.Join([]string{shot.Framing, shot.Composition, shot.Action}, "\n"); {
	case blankPattern().MatchString(description):
		return []events.AssetCheck{events.BlankCheck, events.FrozenCheck}
	case frozenPattern().MatchString(description + "\n" + shot.Move), len(shot.Cast) == 0 && staticPattern().MatchString(shot.Move):
		return []events.AssetCheck{events.FrozenCheck}
	}
	return nil
}

// listIntendedSoundDefects returns the code checks that a correct sound for prompt may fail.
func listIntendedSoundDefects(prompt string) []events.AssetCheck {
	if silentPattern().MatchString(prompt) {
		return []events.AssetCheck{events.SilentCheck}
	}
	return nil
}
