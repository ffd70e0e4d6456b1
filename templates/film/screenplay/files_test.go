package screenplay

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"spiral/events"

	"golang.org/x/text/unicode/norm"
)

func listSceneNames(files []events.File) []string {
	return ParseOrder(files[slices.IndexFunc(files, func(f events.File) bool { return f.Path == OrderPath })].Text)
}

func buildDraft(t testing.TB, scenes ...string) Draft {
	t.Helper()
	return mustRead(t, strings.Join(scenes, "\n\n"))
}

var namePattern = regexp.MustCompile(`^[\pL\p{Nd}][\pL\pM\p{Nd}]*(-[\pL\pM\p{Nd}]+)*$`)

func checkNames(t testing.TB, names []string) {
	t.Helper()
	seenNames := map[string]bool{}
	for _, name := range names {
		if seenNames[name] || len(name) > 48 || !namePattern.MatchString(name) || name != norm.NFC.String(strings.ToLower(name)) {
			t.Errorf("invalid or duplicate name %q", name)
		}
		seenNames[name] = true
	}
}

func TestSceneNamesAreUniqueAndPortable(t *testing.T) {
	longHeading := "INT. " + strings.Repeat("VERY ", 20) + "- DAY"
	got := listSceneNames(BuildFiles(buildDraft(t,
		"INT. ANA’S CAFÉ - DAY #7#", "INT. ANA'S CAFÉ - NIGHT", "EXT. ANA'S CAFÉ - NIGHT",
		"INT. CON - DAY", "INT. COM1", "INT. ../?", ".रसोई", "."+strings.Repeat("森", 20), longHeading, longHeading,
	), nil))
	expected := []string{
		"anas-café", "anas-café-night", "anas-café-night-2", "con-day", "com1-2", "scene", "रसोई",
		strings.Repeat("森", 16), strings.Repeat("very-", 8) + "very", strings.Repeat("very-", 9) + "day",
	}
	if !slices.Equal(got, expected) {
		t.Errorf("got %q\nexpected %q", got, expected)
	}
}

func TestSceneNamesPersistAcrossDrafts(t *testing.T) {
	const (
		hall   = "INT. HALL - DAY\n\nAna hangs her wet coat on the last free hook."
		hall2  = "INT. HALL - DAY\n\nBo counts umbrellas, loses count, starts over."
		roof   = "EXT. ROOF - NIGHT\n\nPigeons shuffle along a gutter full of leaves."
		cellar = "INT. CELLAR - DAY\n\nOne bulb swings above some jars."
		clock  = "INT. CLOCK\n\nTick."
	)
	edit := strings.NewReplacer("wet", "dry", "loses", "keeps").Replace
	for _, c := range []struct {
		name                 string
		oldScenes, newScenes []string
		expected             string
	}{
		{"insert with the same heading", []string{hall, roof}, []string{hall2, hall, roof}, "hall-day hall roof"},
		{"move and delete", []string{hall, roof, cellar}, []string{cellar, hall}, "cellar hall"},
		{"swap and edit", []string{hall, hall2}, []string{edit(hall2), edit(hall)}, "hall-day hall"},
		{"rename, edit and move", []string{hall, roof}, []string{roof, strings.Replace(edit(hall), "HALL", "LOBBY", 1)}, "roof hall"},
		{"rewrite in place", []string{roof, hall, cellar}, []string{roof, hall2, cellar}, "roof hall cellar"},
		{"replace in place", []string{hall, roof}, []string{hall, cellar}, "hall cellar"},
		{"removed name is not reused", []string{hall, roof, cellar}, []string{roof, cellar, hall2}, "roof cellar hall-day"},
		{"first duplicate deleted", []string{hall, clock, roof, clock, cellar}, []string{hall, roof, clock, cellar}, "hall roof clock-2 cellar"},
		{"duplicate inserted earlier", []string{hall, roof, clock}, []string{clock, hall, roof, clock}, "clock-2 hall roof clock"},
		{"first duplicate edited", []string{clock, hall, clock, hall2}, []string{clock + " Tock.", edit(hall), clock, edit(hall2)}, "clock hall clock-2 hall-day"},
		{"duplicates renumbered", []string{"INT. A #1#", "INT. A #2#"}, []string{roof, "INT. A #2#", "INT. A #3#"}, "roof a a-2"},
		{"no spaces", []string{".台所\n\n花子は窓の外をじっと見ている", roof}, []string{roof, ".居間\n\n花子は窓の外を静かに見ている"}, "roof 台所"},
	} {
		files := BuildFiles(buildDraft(t, c.newScenes...), BuildFiles(buildDraft(t, c.oldScenes...), nil))
		if got := strings.Join(listSceneNames(files), " "); got != c.expected || len(files) != len(c.newScenes)+1 {
			t.Errorf("%s: got %q in %d files, expected %q", c.name, got, len(files), c.expected)
		}
	}
}

func TestBuildFilesKeepsManuallyWrittenFiles(t *testing.T) {
	existingFiles := []events.File{
		{Path: OrderPath, Text: "gone\r\n"},
		{Path: FrontPath, Text: "Title: Old\n"},
		{Path: "script/ideas.md", Text: "More rain."},
		{Path: "script/Hall.fountain", Text: "EXT. YARD\r\n\r\nRain."},
	}
	expected := []events.File{{Path: OrderPath, Text: "Hall\nhall-2\n"}, existingFiles[2], existingFiles[3], {Path: "script/hall-2.fountain", Text: "INT. HALL\n"}}
	if got := BuildFiles(buildDraft(t, "EXT. YARD\n\nRain.", "INT. HALL"), existingFiles); !slices.Equal(got, expected) {
		t.Errorf("got %q\nexpected %q", got, expected)
	}
}
