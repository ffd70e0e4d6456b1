package film_test

import (
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/giraffesyo/pdf/pdftest"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/templates/film"
	"spiral/templates/film/checks"
	"spiral/templates/film/rules"
	"spiral/templates/film/sheet"
)

const depotScript = `INT. DEPOT - NIGHT

ANITA, 30s, opens the ledger under a lamp. BORIS, 60s, watches her from the door.

ANITA
My name is in here.

BORIS
Everybody's is.

ANITA
Crossed out.

BORIS
Run.

ANITA ^
Run.

EXT. YARD - DAY

Boris waits by the grader. A SIREN starts.

The foreman shouts from offscreen.

FOREMAN
Who let her in?

BORIS
Who?

A gate closes behind him.

ANNITA
Nobody did.
`

func (p *project) assertContains(path string, texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		if !strings.Contains(p.textByPath[path], text) {
			p.t.Errorf("%s lacks %q:\n%s", path, text, p.textByPath[path])
		}
	}
}

func (p *project) assertUpheldFlags(expected ...checks.Kind) {
	p.t.Helper()
	var got []checks.Kind
	for _, flag := range p.flags {
		if flag.Decision == events.Uphold {
			got = append(got, checks.ParseKind(flag.Reason))
		}
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(expected))) || len(got) != len(p.flags) {
		p.t.Errorf("flags are %+v, expected %v to be upheld", p.flags, expected)
	}
}

func hasModelCritic(task config.Subscription) bool {
	return task.Target != "" && task.Code != config.AllByCode && task.AllowsCritic()
}

func TestDepartmentsConformToSkillFormat(t *testing.T) {
	for _, department := range newProject(t, depotScript, "", "").council.Departments {
		text, _ := readCouncilFile(department.FilePath(config.SkillFile))
		skill, _ := config.ParseSkill("", string(text))
		for _, name := range department.ListTaskNames() {
			generalText, taskText := config.SplitSections(skill.Body, name, department.ListTaskNames())
			if wordCount := len(sheet.SplitWords(generalText + taskText)); skill.Name != department.Name || wordCount > 700 {
				t.Errorf("%s: the skill is misnamed, or sends %d words with the task %s", department.Name, wordCount, name)
			}
		}
		_, rubricErr := fs.Stat(film.CouncilFS(), department.FilePath(config.RubricFile))
		if hasCritic := slices.ContainsFunc(department.Tasks, hasModelCritic); hasCritic != (rubricErr == nil) {
			t.Errorf("%s: hasCritic is %t, and reading the rubric returns %v", department.Name, hasCritic, rubricErr)
		}
		for _, task := range department.Tasks {
			if task.Target != "" && !strings.Contains(string(text), "## "+task.Name+"\n") {
				t.Errorf("%s: the skill does not describe %s", department.Name, task.Name)
			}
		}
	}
}

func TestUpheldFlagsCauseRevisions(t *testing.T) {
	p := newProject(t, depotScript, "Running time: at most 35 seconds.", "1.85:1").runUntilIdle()
	p.assertUpheldFlags(checks.TwoSpellings, checks.DualInSingle, checks.OnlyHeard, checks.TooLong)
	p.assertContains("characters/cast/anita.md", "Also cued as: ANNITA", "Speeches: 4")
	p.assertContains("shots/depot/05.md", "Framing: two-shot", "Line: BORIS: Run.", "Line: ANITA: Run.", "Ruling: ")
	p.assertContains("shots/yard/03.md", "Cast: BORIS\n", "Line: FOREMAN (O.S.): ")
	p.assertContains("shots/yard/06.md", "Line: ANITA: Nobody did.")
	p.assertContains("takes/yard/01.md", "Sound: effect, siren")
	p.assertContains("cut/cut.md", "Running time: 0:35", "| 00:00:00:00 | depot |")
	p.assertContains("script/yard.fountain", "ANNITA")
}

func TestExampleRaisesThreeFlagKinds(t *testing.T) {
	for _, aspect := range []string{"2.39:1", "1.85:1", "4:3"} {
		p := newProject(t, readTextFile(t, "../../examples/the-night-ferry.fountain"), readTextFile(t, "../../examples/brief.md"), aspect).runUntilIdle()
		for _, kind := range []checks.Kind{checks.TwoSpellings, checks.DualInSingle, checks.TooLong} {
			if !slices.ContainsFunc(p.flags, func(d bundle.Dispute) bool { return checks.ParseKind(d.Reason) == kind }) {
				t.Errorf("at aspect %s, no flag of kind %q was raised", aspect, kind)
			}
		}
		p.assertContains("cut/cut.md", "trimmed from")
	}
}

func readTextFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestIncrementalRunMatchesFullRun(t *testing.T) {
	const brief = "At most 35 seconds."
	for name, edit := range map[string][]string{
		"fix the cue":           {"ANNITA", "ANITA"},
		"adopt the misspelling": {"ANITA", "ANNITA"},
		"undo the overlap":      {"ANITA ^", "ANITA"},
		"show the foreman":      {" from offscreen", ""},
		"shift the shots":       {"ANITA\nMy name", "A clock ticks.\n\nANITA\nMy name"},
		"go outside":            {"INT. DEPOT", "EXT. DEPOT"},
		"come under the limit":  {"Boris waits by the grader. A SIREN starts.\n\nThe foreman shouts from offscreen.\n\nFOREMAN\nWho let her in?\n\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			editedProject := newProject(t, depotScript, brief, "scope").runUntilIdle()
			for _, path := range []string{"script/depot.fountain", "script/yard.fountain"} {
				editedProject.textByPath[path] = strings.ReplaceAll(editedProject.textByPath[path], edit[0], edit[1])
			}
			editedProject.runUntilIdle().assertSameFiles(newProject(t, strings.ReplaceAll(depotScript, edit[0], edit[1]), brief, "scope").runUntilIdle())
		})
	}
}

func (p *project) assertSameFiles(fullRun *project) {
	p.t.Helper()
	for _, path := range slices.Concat(slices.Collect(maps.Keys(p.textByPath)), slices.Collect(maps.Keys(fullRun.textByPath))) {
		if p.textByPath[path] != fullRun.textByPath[path] {
			p.t.Fatalf("%s is\n%s\nbut a full run produces\n%s", path, p.textByPath[path], fullRun.textByPath[path])
		}
	}
}

func TestAspectChangesFraming(t *testing.T) {
	for answer, expected := range map[string][]string{
		"2.39:1":                {"Framing: two-shot", "anamorphic"},
		"flat, please":          {"Framing: over-the-shoulder", "Lens: 50mm\n"},
		"for phones":            {"Framing: medium\n", "ANITA centre"},
		"whatever you all like": {"Framing: over-the-shoulder"},
	} {
		newProject(t, depotScript, "", answer).runUntilIdle().assertContains("shots/depot/02.md", expected...)
	}
}

func TestLookAsksOnlyForUnspecifiedAspect(t *testing.T) {
	for terms, expectedAskCount := range map[string]int{"- Running time: at most 4:30": 1, "- Aspect ratio: 4:3": 0} {
		answer, _ := rules.AnswerRequest(&bundle.Request{Department: "look", Task: "bible", Parts: []bundle.Part{{Kind: bundle.Input, Path: "brief/terms.md", Text: terms}}})
		if len(answer.Asks) != expectedAskCount {
			t.Errorf("with %q Look asks %+v", terms, answer.Asks)
		}
	}
}

func TestNotesAreAppliedOrPropagated(t *testing.T) {
	p := newProject(t, depotScript, "", "1.85:1").runUntilIdle()
	p.addNote("shots/depot/02.md", "A close-up instead of this wide, on an 85mm. Hold it 9 seconds.")
	p.addNote("shots/depot/03.md", "More dread.").addNote("look/scenes/depot.md", "Light: one candle")
	p.addNote("cut/cut.md", "Get it down to 40 seconds").addNote("characters/cast/boris.md", "He limps.")
	p.assertContains("shots/depot/02.md", "Framing: close-up", "Lens: 85mm", "Duration: 9s", "Light: one candle")
	p.assertContains("takes/depot/03.md", "Note: More dread. (ada)")
	p.assertContains("cut/cut.md", "Running time: 0:40")
	p.assertContains("characters/cast/boris.md", "Note: He limps.")
	p.addNote("look/bible.md", "Let us go to 2.39").assertContains("shots/depot/01.md", "anamorphic")
}

func TestNonEnglishScriptsAndReservedNames(t *testing.T) {
	p := newProject(t, ".台所 - 夜\n\n花子が窓を開ける。\n\n@花子\nもう遅いよ、帰りましょう。\n\nINT. KÜCHE - NACHT\n\nDie Uhr TICKT und das Glas fällt.\n\n"+
		"CLAUDE\nJa.\n\nCON\nNein.\n\n@???\nWer?\n\nINT. LEER - TAG\n", "", "16:9").runUntilIdle()
	p.assertContains("shots/台所/01.md", "Cast: 花子", "cool backlight")
	p.assertContains("sound/küche.md", "TICKT")
	p.assertContains("shots/leer/01.md", "Framing: wide")
	for _, stem := range []string{"花子", "claude-part", "con-part", "part"} {
		p.assertContains("characters/cast/"+stem+".md", "Speeches: 1")
	}
}

func TestScenesOutsideTheOrderComeLast(t *testing.T) {
	p := newProject(t, depotScript, "", "1.85:1")
	delete(p.textByPath, "script/depot.fountain")
	p.textByPath["script/attic.fountain"] = "INT. ATTIC - DAY\n\nDust.\n"
	if cut := p.runUntilIdle().textByPath["cut/cut.md"]; strings.Contains(cut, "depot") || strings.Index(cut, "attic") < strings.Index(cut, "yard") {
		t.Error(cut)
	}
}

func TestVeryLongSceneHasBoundedFileCount(t *testing.T) {
	if p := newProject(t, "INT. HALL - DAY\n\n"+strings.Repeat("ANN\nAgain.\n\nBO\nNo.\n\n", 2500), "", "4:3").runUntilIdle(); len(p.textByPath) > 2100 {
		t.Errorf("one scene made %d files", len(p.textByPath))
	}
}

func TestErrorsHaveHints(t *testing.T) {
	_, _, importErr := film.ImportScreenplay("empty.fountain", nil, nil)
	_, rulesErr := rules.AnswerRequest(&bundle.Request{Department: "catering", Task: "lunch"})
	for _, err := range []error{importErr, rulesErr} {
		if kind, hint := fault.FindKind(err), fault.FindRemedy(err).Hint; kind != fault.Failed || hint == "" {
			t.Errorf("%v has kind %d and hint %q", err, kind, hint)
		}
	}
}

func TestImportStopsAtTheMemoryLimit(t *testing.T) {
	// The library parses this array whole, which needs several times the limit.
	data := pdftest.Build(1, "<< /Type /Catalog /Pages ["+strings.Repeat("0 ", 20<<20)+"] >>")
	if _, _, err := film.ImportScreenplay("a.pdf", data, nil); err == nil || !strings.Contains(err.Error(), "reading a.pdf exceeded the memory limit") {
		t.Errorf("got %v, expected the memory limit", err)
	}
	if _, _, err := film.ImportScreenplay("a.pdf", data[:100], nil); err == nil || !strings.Contains(err.Error(), "truncated PDF") || fault.FindRemedy(err).Hint == "" {
		t.Errorf("got %v, expected the reader's error and hint", err)
	}
}
