package production

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"spiral/events"
	"spiral/templates/film/screenplay"
)

const farmScript = `INT. FARM - KITCHEN - DAY #1#

ANA, 30s, wraps a ledger in a red scarf. A dog sleeps like a cat. There is no knife.

ANA
Ready.

EXT. LANE - NIGHT #2#

BO, 60s, waits at the bus stop. A truck skids. Flour hangs in the air.

.OMITTED #3#

EXT. LANE - LATER #3A#

Ana walks past three SOLDIERS.

EXT. FARM - YARD - DAY #4#

Bo digs.
`

func importScript(t *testing.T, script string, existingFiles ...events.File) []events.File {
	t.Helper()
	draft, _, err := screenplay.Read("test", []byte(script))
	if err != nil {
		t.Fatal(err)
	}
	return screenplay.BuildFiles(draft, existingFiles)
}

func assertEqual(t *testing.T, actual []string, expected ...string) {
	t.Helper()
	if !slices.Equal(actual, expected) {
		t.Errorf("got\n%s\nexpected\n%s", strings.Join(actual, "\n"), strings.Join(expected, "\n"))
	}
}

func formatElements(scene *Scene) (lines []string) {
	for _, element := range scene.Elements {
		lines = append(lines, fmt.Sprintf("%s: %s (%s)", element.Category, element.Name, element.Source))
	}
	return lines
}

func formatDays(days []Day) (lines []string) {
	for _, day := range days {
		line := day.Label + ":"
		for _, scene := range day.Scenes {
			line += " " + scene.Number
		}
		lines = append(lines, line)
	}
	return lines
}

func TestKeywordElementsCiteTheirSentence(t *testing.T) {
	film := ReadFilm(importScript(t, farmScript))
	assertEqual(t, formatElements(film.Scenes[0]), "Cast Members: ANA (script/"+film.Scenes[0].Name+".fountain)", "Props: LEDGER (keyword)", "Wardrobe: SCARF (keyword)", "Animals: DOG (keyword)")
	assertEqual(t, formatElements(film.Scenes[1])[1:], "Stunts: SKIDS (keyword)", "Vehicles: TRUCK (keyword)")
	assertEqual(t, formatElements(film.Scenes[3])[1:], "Background Actors: SOLDIERS (keyword)")
	for _, scene := range film.Scenes {
		for _, element := range scene.Elements {
			if !strings.Contains(scene.script, element.Passage) || !strings.Contains(strings.ToUpper(element.Passage), element.Name) {
				t.Errorf("%s cites %q", element.Name, element.Passage)
			}
		}
	}
}

func TestEntitySheetsDefineElementsAndCategories(t *testing.T) {
	film := ReadFilm(append(importScript(t, farmScript),
		events.File{Path: "look/props/accounts.md", Text: "# ACCOUNTS\n- Also called: ledger\n"},
		events.File{Path: "look/props/flour.md", Text: "# FLOUR\n- Category: special effect\n"},
		events.File{Path: "look/props/truck.md", Text: "# TRUCK\n"},
		events.File{Path: "characters/cast/ana.md", Text: "# ANA\n- Wardrobe: orange jacket\n"}))
	assertEqual(t, formatElements(film.Scenes[0])[1:],
		"Props: ACCOUNTS (look/props/accounts.md)", "Wardrobe: ANA: orange jacket (characters/cast/ana.md)", "Wardrobe: SCARF (keyword)", "Animals: DOG (keyword)")
	assertEqual(t, formatElements(film.Scenes[1])[1:], "Stunts: SKIDS (keyword)", "Vehicles: TRUCK (look/props/truck.md)", "Special Effects: FLOUR (look/props/flour.md)")
	if lane := film.Scenes[1]; lane.Elements[3].Passage != "Flour hangs in the air." || len(lane.Doubtful) > 0 {
		t.Errorf("unexpected scene %+v", lane)
	}
}

func TestRecordDecidesCastAndVoices(t *testing.T) {
	scene := ReadFilm([]events.File{
		{Path: "script/yard.fountain", Text: "EXT. YARD - DAY\n\nA stoker nods. The twins wave.\n\nCY\nHello.\n"},
		{Path: "continuity/scenes/yard.md", Text: "- Cast: STOKER\n- Also present: DOT: The twins wave\n- Off screen: CY\n"},
	}).Scenes[0]
	assertEqual(t, scene.Cast, "STOKER", "DOT")
	assertEqual(t, scene.Voices, "CY")
	assertEqual(t, []string{scene.Elements[0].Passage, scene.Elements[1].Passage}, "A stoker nods.", "The twins wave")
}

func TestPlanGroupsByLocationAndNight(t *testing.T) {
	scenes := ReadFilm(importScript(t, farmScript)).ListScenesToShoot()
	assertEqual(t, formatDays(PlanDays(scenes, 40)), ": 4 1", ": 2 3A")
	assertEqual(t, formatDays(PlanDays(scenes, 1)), ": 4", ": 1", ": 2", ": 3A")
}

func TestScheduleFileAndEngagements(t *testing.T) {
	film := ReadFilm(importScript(t, farmScript))
	days, unlistedScenes, err := film.ParseSchedule("# Week one\r\nMon 7:30: 1, 3\r\n\r\n2 # rain cover\r\n3a\r\n")
	if err != nil {
		t.Fatal(err)
	}
	days = append(days, PlanDays(unlistedScenes, 40)...)
	assertEqual(t, formatDays(days), "Mon 7:30: 1", ": 2", ": 3A", ": 4")
	var rows []string
	for _, e := range film.ListEngagements(days) {
		rows = append(rows, fmt.Sprint(e.Name, " ", strings.Join(e.Codes, ","), " ", e.WorkDayCount, e.HoldDayCount))
	}
	assertEqual(t, rows, "ANA SW,H,WF, 2 1", "BO ,SW,H,WF 2 1")
	assertEqual(t, film.ListEngagements(days[:1])[0].Codes, "SWF")
	for text, expected := range map[string]string{"1\n9": `line 2 of the schedule names "9"`, "1 2\n2": "repeats scene 2 from line 1"} {
		if _, _, err := film.ParseSchedule(text); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q: got %v, expected %q", text, err, expected)
		}
	}
}

func TestSceneNumbersAreUnique(t *testing.T) {
	var numbers []string
	for _, scene := range ReadFilm(importScript(t, "INT. A - DAY\n\nINT. B - DAY #5#\n\nINT. C - DAY\n\nINT. D - DAY #5#\n")).Scenes {
		numbers = append(numbers, scene.Number)
	}
	assertEqual(t, numbers, "0+1", "5", "5+1", "5+2")
}

func TestDraftChangesAreListedByDepartment(t *testing.T) {
	oldFiles := importScript(t, farmScript)
	newScript := strings.NewReplacer("A truck skids.", "A taxi skids.", "EXT. FARM - YARD - DAY #4#\n\nBo digs.", ".OMITTED #4#").Replace(farmScript)
	assertEqual(t, DescribeChanges(oldFiles, importScript(t, newScript, oldFiles...)),
		"Schedule: drops 4 (1/8); revises 2; 5/8 pages become 4/8", "Locations: drops EXT FARM - YARD - DAY (4)",
		"Cast Members: drops BO (4)", "Vehicles: adds TAXI (2); drops TRUCK (2)")
	assertEqual(t, DescribeChanges(oldFiles, oldFiles))
	assertEqual(t, DescribeChanges(nil, oldFiles))
}

func readCorpusFile(t *testing.T, name string) string {
	t.Helper()
	if os.Getenv("SPIRAL_CORPUS") == "" {
		t.Skip("SPIRAL_CORPUS is not set")
	}
	data, err := os.ReadFile(filepath.Join(os.Getenv("SPIRAL_CORPUS"), "screenplays", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// Final Draft stores each scene's length in the file. Its PDF of this script has 122 pages.
func TestEighthsAgreeWithFinalDraft(t *testing.T) {
	source := readCorpusFile(t, "big-fish.fdx")
	film := ReadFilm(importScript(t, source))
	lengths := regexp.MustCompile(`SceneProperties Length="(?:(\d+)\b ?)??(?:(\d)/8)?"`).FindAllStringSubmatch(source, -1)
	if len(lengths) != len(film.Scenes) {
		t.Fatalf("%d lengths for %d scenes", len(lengths), len(film.Scenes))
	}
	exactCount, totalEighths := 0, 0
	for i, length := range lengths {
		wholePages, _ := strconv.Atoi(length[1]) // an absent part is zero
		eighths, _ := strconv.Atoi(length[2])
		eighths += 8 * wholePages
		if totalEighths += eighths; film.Scenes[i].Eighths == eighths {
			exactCount++
		} else if difference := film.Scenes[i].Eighths - eighths; difference*difference > 1 {
			t.Errorf("%s has %d eighths, expected %d", film.Scenes[i].Name, film.Scenes[i].Eighths, eighths)
		}
	}
	t.Logf("%d of %d scenes exact; %d eighths against %d; %d pages", exactCount, len(lengths), SumEighths(film.Scenes), totalEighths, film.PageCount)
	if film.PageCount < 118 || film.PageCount > 124 {
		t.Errorf("%d pages, expected about 121", film.PageCount)
	}
}

func TestPlanKeepsTheSetsOfOneLocationTogether(t *testing.T) {
	film := ReadFilm(importScript(t, "INT. MILL KITCHEN - DAY\n\nEXT. MILLPOND - DAY\n\nINT. MILL / STAIRS - DAY\n\nEXT. ROAD - DAY\n\nEXT. THE MILL - DAY\n"))
	assertEqual(t, formatDays(PlanDays(film.Scenes, 40)), ": 5 3 1 2 4")
}
