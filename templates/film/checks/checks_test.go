package checks

import (
	"slices"
	"testing"

	"spiral/events/bundle"
)

func newInputPart(path, text string) bundle.Part {
	return bundle.Part{Kind: bundle.Input, Path: path, Text: text}
}

func listFlaggedKinds(checkName string, parts ...bundle.Part) []Kind {
	var flaggedKinds []Kind
	for _, flag := range ListChecks()[checkName](&bundle.Request{Subject: "pier", Parts: parts}).Flags {
		flaggedKinds = append(flaggedKinds, ParseKind(flag.Reason))
	}
	return flaggedKinds
}

func TestShotAgainstScene(t *testing.T) {
	scene := newInputPart("script/pier.fountain", "EXT. PIER - NIGHT\n\nAnn passes a fisherman.\n\nANN\nHello?\n\nDR. BOYD (O.S.)\nDown here.\n")
	for shot, expected := range map[string][]Kind{
		"Setting: exterior\nTime: night\nCast: Ann, Fisherman, Dr. Boyd (O.S.)": nil,
		"Just some prose.":          nil,
		"Cast: none":                nil,
		"**Setting:** Interior":     {WrongSetting},
		"Scene: EXT. PIER - DAY":    {WrongTime},
		"- Cast: ANN, CY":           {NotInScene},
		"- characters: Dr. Boyd":    {OnlyHeard},
		"Setting: INT\nTime: dawn.": {WrongSetting, WrongTime},
	} {
		if got := listFlaggedKinds("shot-matches-scene", scene, newInputPart("shots/pier/01.md", shot), newInputPart("shots/pier/02.md", shot)); !slices.Equal(got, expected) {
			t.Errorf("%q raises %v, expected %v", shot, got, expected)
		}
	}
}

func TestShotCastIsCheckedAgainstSceneState(t *testing.T) {
	scene := newInputPart("script/pier.fountain", "EXT. PIER - NIGHT\n\nThe sisters wait.\n\nBOYD (O.S.)\nDown here.\n\nDOT\nOver.\n")
	sceneState := newInputPart("continuity/state/pier.md", "- Cast: ANN, BOYD\n- Off screen: DOT\n")
	for cast, expected := range map[string][]Kind{"ANN": nil, "CY": {NotInScene}, "BOYD": nil, "DOT": {OnlyHeard}} {
		if actual := listFlaggedKinds("shot-matches-scene", scene, sceneState, newInputPart("shots/pier/01.md", "- Cast: "+cast)); !slices.Equal(actual, expected) {
			t.Errorf("%s raises %v, expected %v", cast, actual, expected)
		}
	}
}

func TestSpellingFlagRequiresRareUnintroducedCue(t *testing.T) {
	for castText, expected := range map[string]int{
		"Speaks: JOHN (9), JOAN (1)":                               1,
		"Speaks: JOHN (9), JOAN (1)\nIntroduces: JOAN: JOAN, nine": 0,
		"Speaks: JOHN (9), JOAN (8)":                               0,
		"Speaks: JOHN (9), JOAN (1)\nDistinct: JOHN, JOAN":         0,
		"Speaks: JOHN, JOAN":                                       0,
	} {
		if got := listFlaggedKinds("one-spelling", newInputPart("brief/breakdown/pier/cast.md", castText)); len(got) != expected {
			t.Errorf("%q raises %v", castText, got)
		}
	}
}

func TestRunningTimeIsSummedFromScenes(t *testing.T) {
	cut := newInputPart("cut/cut.md", "Running time: 1:00\n\n| Scene | Length |\n|---|---|\n| a | 0:50 |\n| b | 20s |\n| **Total** | 1:10 |\n")
	for terms, expected := range map[string]int{"Running time: at most 1:00": 1, "Running time: 70 seconds": 0, "Running time: no limit": 0} {
		if got := listFlaggedKinds("cut-fits-brief", cut, newInputPart("brief/terms.md", terms)); len(got) != expected {
			t.Errorf("%q raises %v", terms, got)
		}
	}
}

func TestMalformedProposalsAreFound(t *testing.T) {
	for path, text := range map[string]string{
		"script/notes.md": "INT. A - DAY\n", "script/a.fountain": "No heading.\n", "shots/a/01.md": "Framing: wide\nDuration: long",
		"takes/a/log.md": "Takes: 01 4s, 02", "look/bible.md": "Aspect ratio: big", "cut/cut.md": "Done.",
	} {
		if got := checkWellFormed(&bundle.Request{Parts: []bundle.Part{{Kind: bundle.Proposed, Path: path, Text: text}}}); len(got.Findings) != 1 {
			t.Errorf("%s has findings %+v", path, got.Findings)
		}
	}
}
