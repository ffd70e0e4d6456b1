package screenplay

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spiral/templates/film/sheet"

	"github.com/aymanbagabas/go-udiff"
)

// listPrintedElements returns the elements of d that appear on the printed page.
func listPrintedElements(d Draft) (elements []string) {
	for _, text := range d.Scenes {
		scene := ParseScene(text)
		elements = append(elements, "heading "+sheet.CollapseSpaces(strings.ToUpper(scene.Heading.Text))+" #"+scene.Heading.Number)
		for _, e := range scene.Elements {
			if e.Kind != Section && e.Kind != Synopsis && e.Kind != PageBreak {
				elements = append(elements, fmt.Sprintf("%s %v %s", strings.Replace(string(e.Kind), "lyric", "dialogue", 1), e.IsDual, strings.Join(strings.Fields(e.Text), " ")))
			}
		}
	}
	return elements
}

func TestFinalDraftRoundTrips(t *testing.T) {
	drafts := map[string]string{"marks": `Title: A & B
Author: C

INT. HALL - DAY #4A#

= They meet.

She is **very** _late_, <and> *says so*. [[Too flat?]]

ANN (V.O.)
(dry)
Go.

BO ^
Stay.

> THE END <

CUT TO:

.A DREAM

Fog.
`}
	for _, name := range []string{"brick-and-steel.fountain", "big-fish.fountain"} {
		if text, err := os.ReadFile(filepath.Join(os.Getenv("SPIRAL_CORPUS"), "screenplays", name)); err == nil {
			drafts[name] = string(text)
		}
	}
	for name, text := range drafts {
		draft, _, err := Read(name, []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if reparsedDraft, _, err := Read(name, []byte(draft.FormatFountain())); err != nil || !slices.Equal(reparsedDraft.Scenes, draft.Scenes) || reparsedDraft.FrontMatter != draft.FrontMatter {
			t.Errorf("%s does not round-trip through Fountain: %v", name, err)
		}
		document, err := draft.EncodeFinalDraft()
		reparsedDraft, _, readErr := Read(name, document)
		if err != nil || readErr != nil {
			t.Fatal(err, readErr)
		}
		if expected, got := strings.Join(listPrintedElements(draft), "\n"), strings.Join(listPrintedElements(reparsedDraft), "\n"); got != expected {
			t.Errorf("%s does not round-trip through Final Draft:\n%.2000s", name, udiff.Unified("expected", "got", expected, got))
		}
		for _, expectedText := range []string{"**very**", "_late_", "*says so*", "Too flat?", "They meet.", "A & B"} {
			if name == "marks" && !strings.Contains(reparsedDraft.FormatFountain(), expectedText) {
				t.Errorf("%q is missing from:\n%s", expectedText, reparsedDraft.FormatFountain())
			}
		}
	}
}

// exportAndImport returns draft after a round trip through Final Draft, and the Final Draft document.
func exportAndImport(t *testing.T, draft Draft) (Draft, string) {
	t.Helper()
	document, err := draft.EncodeFinalDraft()
	if err != nil {
		t.Fatal(err)
	}
	return mustRead(t, string(document)), string(document)
}

func readCaseFile(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", "cases", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestRoundTripKeepsMarkers(t *testing.T) {
	draft := mustRead(t, strings.Replace(readCaseFile(t, "11-acts.fdx"), "ACT TWO", "ZWEITER AKT", 1))
	reimportedDraft, document := exportAndImport(t, draft)
	if reimportedDraft.FormatFountain() != draft.FormatFountain() {
		t.Errorf("got %q, expected %q", reimportedDraft.FormatFountain(), draft.FormatFountain())
	}
	for marker, expectedCount := range map[Marker]int{ActStart: 2, ActEnd: 1, CastList: 1, Shot: 1} {
		if count := strings.Count(document, `Type="`+string(marker)+`"`); count != expectedCount {
			t.Errorf("got %d paragraphs of type %s, expected %d", count, marker, expectedCount)
		}
	}
	if strings.Contains(document, "ScriptNote") {
		t.Errorf("a marker was exported as a note:\n%s", document)
	}
}

func TestRoundTripKeepsNotePositions(t *testing.T) {
	for _, text := range []string{
		readCaseFile(t, "19-note-drift.fountain"),
		"# Act *\n\n= First.\n\nINT. A\n\n[[ one ]]\n\n= Second.\n\nRain.\n\n[[ two ]]\n\nANA\nA\n\nBO ^\nB\n\n[[ three ]]\n\n## Sequence\n\nINT. B\n\n= Third.\n\n= Fourth.\n",
	} {
		reimportedDraft, _ := exportAndImport(t, mustRead(t, text))
		if got := strings.ReplaceAll(reimportedDraft.FormatFountain(), `\`, ""); got != text {
			t.Errorf("got %q, expected %q", got, text)
		}
	}
}
