package review

import (
	"testing"

	"spiral/events"
	"spiral/events/patch"
)

// findingsPatch adds the lines 2, 3 and 11 to a.go.
const findingsPatch = "diff --git a/a.go b/a.go\n--- a/a.go\n+++ b/a.go\n@@ -1,1 +1,3 @@\n a\n+b\n+c\n@@ -8,2 +10,2 @@\n d\n-e\n+f\n"

func TestAFindingIsPostedOnTheNearestAddedLine(t *testing.T) {
	files, citations := patch.Parse(findingsPatch), []events.Evidence{{Path: "a.go", Line: 10}}
	for finding, expectedLine := range map[events.Finding]int{
		{Path: "a.go:3"}: 3, {Path: "a.go:5-6"}: 3, {Path: "a.go:999"}: 11, {Path: "a.go", Problem: "a.go:1: unused"}: 2, {Path: "a.go"}: 11, {Path: "b.go:2"}: 0,
	} {
		if note := locateFinding(files, finding, citations); note.Line != expectedLine {
			t.Errorf("%+v is on line %d, expected %d", finding, note.Line, expectedLine)
		}
	}
}

// FuzzLocateFinding checks that a comment is only ever on an added line, because a forge rejects the whole review otherwise.
func FuzzLocateFinding(f *testing.F) {
	f.Add("a.go:3", "a.go:12: wrong")
	files := patch.Parse(findingsPatch)
	f.Fuzz(func(t *testing.T, path, problem string) {
		note := locateFinding(files, events.Finding{Path: path, Problem: problem}, nil)
		if note.Line != 0 && (note.Path != "a.go" || note.Line != 2 && note.Line != 3 && note.Line != 11) {
			t.Errorf("the comment is on %s:%d, which the patch does not add", note.Path, note.Line)
		}
	})
}
