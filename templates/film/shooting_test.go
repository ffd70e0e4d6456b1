package film_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/templates/film/artifact"
	"spiral/templates/film/checks"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

func runCase(t *testing.T, path string) *project {
	t.Helper()
	return newProject(t, readTextFile(t, path), "", "2.39:1").runUntilIdle()
}

func (p *project) listFiles() (files []events.File) {
	for _, path := range slices.Sorted(maps.Keys(p.textByPath)) {
		files = append(files, events.File{Path: path, Text: p.textByPath[path]})
	}
	return files
}

// assertBreakdownField compares one field of each scene's breakdown sheet with expected.
func (p *project) assertBreakdownField(key string, expected ...string) {
	p.t.Helper()
	var values []string
	for _, breakdownSheet := range artifact.ParseInFilmOrder(p.listFiles(), artifact.BreakdownPath) {
		values = append(values, strings.Join(breakdownSheet.GetAll(key), " | "))
	}
	if !slices.Equal(values, expected) {
		p.t.Errorf("%s is %q, expected %q", key, values, expected)
	}
}

func (p *project) listFramedCast() (names []string) {
	for _, shot := range artifact.ReadShots(p.listFiles()) {
		names = append(names, shot.Cast...)
	}
	return slices.Sorted(slices.Values(sheet.RemoveDuplicates(names)))
}

func TestOmittedSceneHasNoShotsAndSheetsHaveSceneNumbers(t *testing.T) {
	p := runCase(t, "testdata/cases/06-omitted.fdx")
	p.assertBreakdownField("Location", "APIARY", "SHED")
	scenes := screenplay.ParseOrder(p.textByPath[screenplay.OrderPath])
	for _, file := range p.listFiles() {
		_, isShot := artifact.ShotPaths.Match(file.Path)
		isSummary := strings.HasSuffix(file.Path, "/cast.md") || strings.HasSuffix(file.Path, "/set.md")
		if isShot && strings.Contains(file.Path, scenes[1]) || strings.HasPrefix(file.Path, "look/sets/omitted") {
			t.Errorf("the omitted scene has %s", file.Path)
		}
		if strings.Contains(file.Path, scenes[2]) && strings.HasSuffix(file.Path, ".md") && !isSummary && !strings.HasPrefix(file.Path, "look/sets/") {
			p.assertContains(file.Path, "- Scene number: 8A\n")
		}
	}
	p.assertContains(artifact.CutPath, "| 7 |", "| 8A |")
	p.assertContains(artifact.OutlinePath, "| 8 | "+scenes[1]+" | The scene is omitted.")
}

func TestCapitalizedThingsAreDoubtfulAndNotCast(t *testing.T) {
	p := runCase(t, "testdata/cases/07-nouns-as-cast.fountain")
	p.assertBreakdownField("Cast", "ODA", "")
	p.assertBreakdownField("Doubtful", "FLOUR: Flour hangs in the air. | CLOCK: Clock reads 4:10.", "VAN: Van idles by the gate.")
	if cast := p.listFramedCast(); !slices.Equal(cast, []string{"ODA"}) {
		t.Errorf("the shots frame %v", cast)
	}
}

func TestSilentCharactersAreCastAndFramed(t *testing.T) {
	p := runCase(t, "testdata/cases/08-silent-missed.fountain")
	p.assertBreakdownField("Cast", "BRAM, ISOLDE", "PELL", "PELL", "ISOLDE, PELL")
	p.assertContains("shots/attic/01.md", "- Cast: PELL\n")
	p.assertContains("characters/scenes/attic.md", "| PELL | seen |")
}

func TestVoicesAreNotFramed(t *testing.T) {
	p := runCase(t, "testdata/cases/09-voices-framed.fountain")
	p.assertBreakdownField("Voices", "INTERCOM, ZED")
	p.assertUpheldFlags()
	if cast := p.listFramedCast(); !slices.Equal(cast, []string{"ISOLDE"}) {
		t.Errorf("the shots frame %v", cast)
	}
}

func TestIntercutCallersNeverShareAFrame(t *testing.T) {
	script := readTextFile(t, "testdata/cases/10-intercut.fountain")
	const intercutLine = "INTERCUT - FARM KITCHEN / TAXI"
	for _, variant := range []string{
		script + "\nThey both laugh. Bram waits for Isolde, and Isolde sighs.\n",
		strings.Replace(script, intercutLine, "> INTERCUT WITH:\n\nINT. FARM KITCHEN - NIGHT", 1),
		strings.Replace(script, intercutLine, "INT. KITCHEN / TAXI - NIGHT - INTERCUT", 1),
	} {
		p := newProject(t, variant, "", "2.39:1").runUntilIdle()
		p.assertUpheldFlags()
		for _, shot := range artifact.ReadShots(p.listFiles()) {
			if len(shot.Cast) > 1 || strings.Contains(shot.Action, "INTERCUT") || slices.Contains(shot.Cast, "BRAM") && shot.Location == "TAXI" {
				t.Errorf("unexpected shot %+v of:\n%s", shot, variant)
			}
		}
	}
}

func TestCheckFlagsIntercutCallersInOneFrame(t *testing.T) {
	scene := artifact.ReadEntities(nil).ReadRoster(nil).ParseScene("INT. TAXI - DAY\n\nINTERCUT\n\nBO\nWhere?\n\nANN\nHere.\n")
	shot := artifact.Shot{Cast: []string{"ANN", "BO"}, Lines: []artifact.Line{{Speaker: "BO", Text: "Where?"}}}
	if contradictions := checks.FindContradictions(&scene, []artifact.Shot{shot}); len(contradictions) != 1 || contradictions[0].Kind != checks.CallInOneFrame {
		t.Errorf("contradictions are %+v", contradictions)
	}
}

func TestActMarkersAndCastListsHaveNoShots(t *testing.T) {
	for _, p := range []*project{
		runCase(t, "screenplay/testdata/cases/11-acts.fdx"),
		newProject(t, "INT. CAFE - DAY\n\nPERRIN\nWe are shut.\n\nEND OF ACT ONE\n\n> ACT TWO <\n\nEXT. CAFE - DAY\n\nPERRIN\nSee?\n", "", "2.39:1").runUntilIdle(),
	} {
		p.assertBreakdownField("Cast", "PERRIN", "PERRIN")
		for _, shot := range artifact.ReadShots(p.listFiles()) {
			if text := shot.Action + shot.Text; strings.Contains(text, "ACT") || strings.Contains(text, "Perrin") {
				t.Errorf("a shot shows %q", text)
			}
		}
	}
}

func TestNameInActionDoesNotAddOtherVersionsOfThePart(t *testing.T) {
	p := newProject(t, "INT. BARN - DAY\n\nYOUNG EDWARD\nHi.\n\nEdward waves.\n\nINT. BANK - DAY\n\nADULT EDWARD\nHi.\n\n"+
		"INT. HALL - DAY\n\nEDWARD\nHi.\n\nINT. YARD - DAY\n\nEdward digs.\n", "", "2.39:1").runUntilIdle()
	p.assertBreakdownField("Cast", "YOUNG EDWARD", "ADULT EDWARD", "EDWARD", "EDWARD")
	p.assertContains("continuity/state/yard.md", "- Cast: EDWARD\n")
	p.assertContains("continuity/state/barn.md", "- Cast: YOUNG EDWARD\n")
}

func TestVeryLongParagraphIsBrokenDownInPart(t *testing.T) {
	script := "INT. HALL - DAY\n\n" + strings.Repeat("é", screenplay.MaxPassageBytes) + "\n"
	if _, report, err := screenplay.Read("draft", []byte(script)); err != nil || !strings.Contains(strings.Join(report.Doubts, ""), "first 64 KiB") {
		t.Errorf("got %q and %v, expected a doubt about the paragraph's length", report.Doubts, err)
	}
	p := newProject(t, script, "", "2.39:1").runUntilIdle()
	p.assertBreakdownField("Incomplete", "only the first 64 KiB of a paragraph or speech is broken down")
	if action := artifact.ReadShots(p.listFiles())[0].Action; len(action) > screenplay.MaxPassageBytes || !strings.HasSuffix(action, "é…") {
		t.Errorf("the shot's action has %d bytes, expected at most %d and an ellipsis", len(action), screenplay.MaxPassageBytes)
	}
}
