package staging_test

import (
	"slices"
	"strings"
	"testing"

	"spiral/templates/film/staging"
)

const sceneText = `# Depot
## 01
- ANA: x 420; faces left; mood worried; left 385 100 fist; right hip; says LEDGER, BO left
* Cash box: held ANA left
- Frame: ANA face, CASH BOX
- End ANA: x 400; mood angry
- End CASH BOX: x 300

## Shot 02
- ANA: x 420
- Note: Closer.
`

func TestEndLinesChangeOnlyTheirClauses(t *testing.T) {
	sections := staging.SplitSections(sceneText)
	shot, problems := staging.ParseShot(staging.FindLines(sections, "01"))
	if len(problems) > 0 || !shot.HasEnd || !slices.Equal(shot.End.Subjects, []string{"ANA face", "CASH BOX"}) {
		t.Fatalf("parsed %+v, with the problems %q", shot, problems)
	}
	expected := *shot.Start.FindPlacement("ana")
	expected.X, expected.Mood, expected.LeftHand.X, expected.RightHand.X = 400, "angry", 365, expected.RightHand.X-20
	if actual := *shot.End.FindPlacement("ANA"); actual != expected || actual.LeftHand.Grip != "fist" || actual.Facing != staging.Left {
		t.Errorf("the last frame has %+v, expected %+v", actual, expected)
	}
	if first, last := shot.Start.FindPlacement("CASH BOX"), shot.End.FindPlacement("CASH BOX"); first.Attachment != staging.Held || last.Attachment != "" {
		t.Errorf("the prop is %+v and then %+v, expected it held and then put down", first, last)
	}
	if shot, problems = staging.ParseShot(staging.FindLines(sections, "02")); shot.HasEnd || len(shot.Start.Placements) != 1 || len(problems) > 0 {
		t.Errorf("parsed %+v, with the problems %q", shot, problems)
	}
}

func TestInvalidClauseIsReportedWithItsAlternatives(t *testing.T) {
	for line, expectedText := range map[string]string{
		"ANA: mood wistful":     "calm smile",
		"ANA: x NaN":            "a number within",
		"ANA: depth 1e9":        "a number within",
		"ANA: left 1 2 3":       "an x and a height",
		"ANA: dances":           "expected x, height",
		"LEDGER: held BO right": "a person who has a line",
	} {
		if _, problems := staging.ParseShot([]string{line}); len(problems) != 1 || !strings.Contains(problems[0], expectedText) {
			t.Errorf("%s: the problems are %q, expected one with %q", line, problems, expectedText)
		}
	}
}

func FuzzParseShot(f *testing.F) {
	f.Add(sceneText)
	f.Fuzz(func(t *testing.T, text string) {
		for _, section := range staging.SplitSections(text) {
			shot, _ := staging.ParseShot(section.Lines)
			if len(shot.End.Placements) > staging.MaxPlacements {
				t.Errorf("accepted %d placements", len(shot.End.Placements))
			}
			for _, placement := range shot.End.Placements {
				if !slices.Contains(staging.Poses, placement.Pose) || !slices.Contains(staging.Moods, placement.Mood) || placement.Depth < -200 {
					t.Errorf("accepted %+v", placement)
				}
			}
		}
	})
}
