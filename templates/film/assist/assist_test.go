package assist

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/templates/film/artifact"
)

const (
	scenePath   = "script/pier.fountain"
	shotPath    = "shots/pier/01.md"
	statePath   = "continuity/state/pier.md"
	lightPath   = "look/scenes/pier.md"
	sceneScript = "EXT. PIER - NIGHT\n\nANA lifts a red mitten.\n\nANA\nA red mitten, here?\n"
	stateText   = "- Set: PIER\n\n| Entity | Aspect | Kind | Value | Scene | Passage |\n| ANA | coat | is | green | hut | a green coat |\n"
)

func newPart(kind bundle.Kind, path, text string) bundle.Part {
	return bundle.Part{Kind: kind, Path: path, Text: text}
}

func newRequest(task string, parts ...bundle.Part) *bundle.Request {
	return &bundle.Request{Task: task, Subject: "pier", Parts: parts}
}

func assertFileContains(t *testing.T, answer *bundle.Answer, path string, texts ...string) {
	t.Helper()
	fileText := job{new(bundle.Request)}.readOwnFile(answer, path)
	for _, text := range texts {
		if !strings.Contains(fileText, text) {
			t.Errorf("%s lacks %q:\n%s", path, text, fileText)
		}
	}
}

func TestUpdateFilesReportsWhetherCallIsNeeded(t *testing.T) {
	scene, brief := newPart(bundle.Input, scenePath, sceneScript), newPart(bundle.Input, artifact.BriefPath, "A mitten.")
	oldBrief, oldOrder := newPart(bundle.Previous, artifact.BriefPath, "A glove."), newPart(bundle.Previous, "spine/order.txt", "")
	oldDialogue := newPart(bundle.Previous, scenePath, strings.Replace(sceneScript, "here?", "again?", 1))
	oldAction := newPart(bundle.Previous, scenePath, strings.Replace(sceneScript, "lifts", "drops", 1))
	terms, requirements := newPart(bundle.Current, artifact.TermsPath, "- Tone: dry\n"), newPart(bundle.Current, artifact.RequirementsPath, "| Id |\n| R1 |\n")
	prop, shot := newPart(bundle.Current, "look/props/mitten.md", "# MITTEN\n"), newPart(bundle.Current, shotPath, "- Framing: wide\n- Duration: 4s\n")
	importedScene := bundle.Part{Kind: bundle.Current, Path: scenePath, Text: sceneScript, ByPerson: true}
	addNote := func(request *bundle.Request, text string) *bundle.Request {
		request.Disputes = []bundle.Dispute{{ByPerson: true, Due: true, Target: "takes/pier/01.md", Reason: text}}
		return request
	}
	inputShot := newPart(bundle.Input, shotPath, shot.Text)
	for name, test := range map[string]struct {
		request   *bundle.Request
		needsCall bool
	}{
		"terms without a brief":               {newRequest("terms", newPart(bundle.Input, "script/front.txt", "Title: Pier\n")), false},
		"first terms of a brief":              {newRequest("terms", brief), true},
		"terms after a new scene order":       {newRequest("terms", brief, terms, oldOrder), false},
		"terms after a new brief":             {newRequest("terms", brief, terms, oldBrief), true},
		"requirements without a brief":        {newRequest("requirements"), false},
		"first requirements of a brief":       {newRequest("requirements", brief), true},
		"requirements after a note":           {newRequest("requirements", brief, requirements, newPart(bundle.Note, "", "Blue.")), false},
		"requirements after a new brief":      {newRequest("requirements", brief, requirements, oldBrief), true},
		"no screenplay":                       {newRequest("write", brief), true},
		"an imported screenplay":              {newRequest("write", brief, importedScene), false},
		"an imported screenplay, new brief":   {newRequest("write", brief, importedScene, oldBrief), true},
		"the council's screenplay":            {newRequest("write", brief, newPart(bundle.Current, scenePath, sceneScript)), true},
		"props without a scene":               {newRequest("props"), false},
		"first props":                         {newRequest("props", scene), true},
		"props after a dialogue edit":         {newRequest("props", scene, prop, oldDialogue), false},
		"props after an action edit":          {newRequest("props", scene, prop, oldAction), true},
		"props after a new scene":             {newRequest("props", scene, prop, newPart(bundle.Previous, scenePath, "")), true},
		"light after a dialogue edit":         {newRequest("light", scene, oldDialogue), false},
		"light after a new bible":             {newRequest("light", scene, oldDialogue, newPart(bundle.Previous, artifact.BiblePath, "")), true},
		"a record after a dialogue edit":      {newRequest("changes", scene, oldDialogue), true},
		"cues after a dialogue edit":          {newRequest("cues", scene, oldDialogue), true},
		"first shots":                         {newRequest("coverage", scene), true},
		"shots after a new state and light":   {newRequest("coverage", scene, shot, newPart(bundle.Previous, statePath, ""), newPart(bundle.Previous, lightPath, "")), false},
		"shots after a dialogue edit":         {newRequest("coverage", scene, shot, oldDialogue), true},
		"a review before all shots exist":     {newRequest("review", scene), false},
		"a review after all shots exist":      {newRequest("review", scene, newPart(bundle.Input, "continuity/reports/pier.md", "")), true},
		"take cards":                          {newRequest("board", inputShot), false},
		"take cards with a note on a field":   {addNote(newRequest("board", inputShot), "Hold it 9 seconds."), false},
		"take cards with a note in free text": {addNote(newRequest("board", inputShot), "More dread."), true},
	} {
		if _, isSufficient := (Assistant{}).UpdateFiles(test.request); isSufficient == test.needsCall {
			t.Errorf("%s: needsCall is %t, expected %t", name, !isSufficient, test.needsCall)
		}
	}
}

func TestUpdateFilesSetsLightAndStateOfShots(t *testing.T) {
	answer, _ := Assistant{}.UpdateFiles(newRequest("coverage",
		newPart(bundle.Input, scenePath, sceneScript), newPart(bundle.Input, statePath, stateText), newPart(bundle.Input, lightPath, "- Light: moon\n"),
		newPart(bundle.Previous, lightPath, "- Light: lamp\n"), newPart(bundle.Diff, statePath, "@@\n+| ANA | coat | is | green | hut | a green coat |\n"),
		newPart(bundle.Current, shotPath, "- Cast: ANA\n- Light: lamp\n- State: ANA coat: off\n\nKeep this.\n"),
		newPart(bundle.Current, "shots/pier/02.md", "- Light: one match\n- Time: DAWN\n"),
	))
	assertFileContains(t, &answer, shotPath, "- Light: moon\n- State: ANA coat: green\n- Setting: EXT\n- Location: PIER\n- Time: NIGHT\n\nKeep this.\n")
	assertFileContains(t, &answer, "shots/pier/02.md", "- Light: one match\n- Time: DAWN\n")
	if !strings.Contains(answer.Summary, `from "a green coat" in hut`) {
		t.Errorf("the summary does not cite the passage: %s", answer.Summary)
	}
}

func TestUpdateFilesUpdatesEachQuotationInItsOwnRow(t *testing.T) {
	const path = "continuity/scenes/pier.md"
	const record = "- Also present: BO: a red mitten\n| Entity | Passage | Value |\n| MITTEN | a red mitten | a red mitten |\n| ANA | lifts a red mitten | calm |\n| PIER | | wet |\n"
	answer, _ := Assistant{}.UpdateFiles(newRequest("changes",
		newPart(bundle.Previous, scenePath, sceneScript), newPart(bundle.Input, scenePath, strings.ReplaceAll(sceneScript, "red", "blue")), newPart(bundle.Current, path, record),
	))
	assertFileContains(t, &answer, path, "| MITTEN | a blue mitten | a red mitten |\n| ANA | lifts a blue mitten | calm |\n| PIER | | wet |\n")
	assertFileContains(t, &answer, path, "- Also present: BO: a blue mitten\n")
}

func TestCompleteFilesAddsNotesToRequirements(t *testing.T) {
	answer := bundle.Answer{Files: []events.File{{Path: artifact.RequirementsPath, Text: "| Id | Requirement |\n| R1 | It rains. |\n| N1 | Invented. |\n"}}}
	Assistant{}.CompleteFiles(newRequest("requirements", newPart(bundle.Note, "", "Make it blue."), newPart(bundle.Note, shotPath, "Closer.")), &answer)
	expected := []artifact.Requirement{{ID: "R1", Text: "It rains."}, {ID: "N1", Text: "Make it blue.", Source: artifact.NoteSource}}
	if actual := artifact.ReadRequirements(answer.Files[0].Text); !slices.Equal(actual, expected) {
		t.Errorf("the requirements are %v, expected %v", actual, expected)
	}
}

func TestCompleteFilesRejectsUncheckedVerdictAndDuplicateFlag(t *testing.T) {
	answer := bundle.Answer{
		Files: []events.File{{Path: artifact.VerdictsPath, Text: "| Id | Verdict |\n| R1 | met |\n| R2 | unchecked |\n"}},
		Flags: []bundle.Flag{{Target: scenePath, Against: "script/hut.fountain"}, {Target: shotPath}},
	}
	Assistant{}.CompleteFiles(newRequest("review",
		newPart(bundle.Input, artifact.RequirementsPath, "| Id | Requirement |\n| R1 | Rain. |\n| R2 | Snow. |\n"), newPart(bundle.Input, scenePath, sceneScript),
		newPart(bundle.Input, "script/hut.fountain", "INT. HUT - DAY\n\nANA dies.\n"),
		newPart(bundle.Input, "continuity/scenes/hut.md", "| Entity | Aspect | Value | Passage |\n| ANA | condition | dead | dies |\n"),
	), &answer)
	assertFileContains(t, &answer, artifact.VerdictsPath, "| R1 | Rain. | met |", "| R2 | Snow. |  |")
	if len(answer.Flags) != 1 || answer.Flags[0].Target != shotPath {
		t.Errorf("the FLAGs are %+v, expected only the one on %s", answer.Flags, shotPath)
	}
}

func TestCompleteFilesFitsOnlyFirstShots(t *testing.T) {
	scene := newPart(bundle.Input, scenePath, "EXT. PIER - NIGHT\n\n= Ana waits. (10s)\n\nANA waits.\n")
	for expected, request := range map[string]*bundle.Request{
		"Duration: 10s": newRequest("coverage", scene),
		"Duration: 9s":  newRequest("coverage", scene, newPart(bundle.Current, shotPath, "- Duration: 10s\n")),
	} {
		answer := bundle.Answer{Files: []events.File{{Path: shotPath, Text: "- Duration: 9s\n"}}}
		Assistant{}.CompleteFiles(request, &answer)
		assertFileContains(t, &answer, shotPath, expected)
	}
}

func TestFitDurations(t *testing.T) {
	longLine := []artifact.Line{{Text: strings.Repeat("word ", 18)}}
	speechLength := (&artifact.Shot{Lines: longLine}).ComputeSpeechLength()
	for name, test := range map[string]struct {
		shots          []artifact.Shot
		allottedLength artifact.Seconds
		expected       []artifact.Seconds
	}{
		"adds to the longest first":     {[]artifact.Shot{{Duration: 4}, {Duration: 8}, {Duration: 6}}, 20, []artifact.Seconds{4, 9, 7}},
		"removes from each in turn":     {[]artifact.Shot{{Duration: 10}, {Duration: 10}}, 16, []artifact.Seconds{8, 8}},
		"keeps a large difference":      {[]artifact.Shot{{Duration: 4}, {Duration: 4}}, 20, []artifact.Seconds{4, 4}},
		"has no allotted length":        {[]artifact.Shot{{Duration: 4}}, 0, []artifact.Seconds{4}},
		"extends a shot for its speech": {[]artifact.Shot{{Duration: 1, Lines: longLine}}, 0, []artifact.Seconds{speechLength}},
		"never shortens speech":         {[]artifact.Shot{{Duration: speechLength, Lines: longLine}, {Duration: 2}}, speechLength + 1, []artifact.Seconds{speechLength, 2}},
		"keeps a missing duration":      {[]artifact.Shot{{Duration: 8}, {}}, 10, []artifact.Seconds{10, 0}},
		"has no shots":                  {nil, 10, nil},
	} {
		fitDurations(test.shots, test.allottedLength)
		var actual []artifact.Seconds
		for _, shot := range test.shots {
			actual = append(actual, shot.Duration)
		}
		if !slices.Equal(actual, test.expected) {
			t.Errorf("%s: the durations are %s, expected %s", name, fmt.Sprint(actual), fmt.Sprint(test.expected))
		}
	}
}

func TestLanguageModelsReceiveShotsWithoutDerivedFields(t *testing.T) {
	const ownFields = "# Shot 01\n- Framing: wide\n- Change: WORLD weather: rain\n"
	parts := []bundle.Part{
		newPart(bundle.Input, "look/scenes/depot.md", "- Light: one lamp\n"),
		newPart(bundle.Proposed, "shots/depot/01.md", ownFields+"- Light: one lamp\n- State: WORLD weather: dry\n"),
		newPart(bundle.Current, "shots/depot/02.md", ownFields+"- Light: a candle\n"),
	}
	Assistant{}.OmitDerivedFields(parts)
	if parts[1].Text != ownFields || parts[2].Text != ownFields+"- Light: a candle\n" {
		t.Errorf("expected only the state and the scene's light to be removed, got %q and %q", parts[1].Text, parts[2].Text)
	}
}
