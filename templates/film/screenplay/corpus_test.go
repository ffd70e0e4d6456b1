package screenplay

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"spiral/templates/film/sheet"
)

func readCorpusFile(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("SPIRAL_CORPUS")
	if dir == "" {
		t.Skip("set SPIRAL_CORPUS to the directory of external test data")
	}
	data, err := os.ReadFile(filepath.Join(dir, "screenplays", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestCorpusScreenplays(t *testing.T) {
	for name, expected := range map[string]int{"brick-and-steel.fountain": 8, "brick-and-steel.fdx": 8, "big-fish.fountain": 192} {
		text := readCorpusFile(t, name)
		draft := mustRead(t, text)
		if len(draft.Scenes) != expected {
			t.Errorf("%s: got %d scenes, expected %d", name, len(draft.Scenes), expected)
		}
		if !isXML(text) && sheet.CollapseSpaces(joinDraft(draft)) != sheet.CollapseSpaces(strings.ReplaceAll(text, "\nEXT/INT", "\n.EXT/INT")) {
			t.Errorf("%s: words changed", name)
		}
		files := BuildFiles(draft, nil)
		checkNames(t, listSceneNames(files))
		if !slices.Equal(BuildFiles(draft, files), files) {
			t.Errorf("%s: importing it again changes files", name)
		}
	}
}

func TestCorpusFormatsAgree(t *testing.T) {
	fountain := mustRead(t, readCorpusFile(t, "brick-and-steel.fountain"))
	for i, scene := range mustRead(t, readCorpusFile(t, "brick-and-steel.fdx")).Scenes {
		if got, expected := formatElements(ParseScene(scene)), formatElements(ParseScene(fountain.Scenes[i])); got != expected {
			t.Errorf("scene %d: got %q, expected %q", i+1, got, expected)
		}
	}
}

func TestCorpusSyntax(t *testing.T) {
	for _, c := range []struct {
		name     string
		kind     Kind
		expected int
	}{
		{"Boneyard", Action, 2}, {"CenteredText", Centred, 3}, {"Dialogue", Character, 12},
		{"DualDialogue", Dialogue, 2}, {"ForcedElements", Lyric, 2}, {"Indenting", Character, 2},
		{"MultilineAction", Action, 3}, {"Notes", Action, 2}, {"PageBreaks", PageBreak, 2},
		{"SceneHeaders", SceneHeading, 17}, {"SceneNumbers", SceneHeading, 6}, {"SectionHeaders", Section, 7},
		{"Sections-Complex", Section, 3}, {"Simple", SceneHeading, 2}, {"Synopses", Synopsis, 3},
		{"Transitions", Transition, 7},
	} {
		elements := ParseScene(readCorpusFile(t, "syntax/"+c.name+".fountain")).Elements
		if got := len(slices.DeleteFunc(elements, func(e Element) bool { return e.Kind != c.kind })); got != c.expected {
			t.Errorf("%s: got %d of %s, expected %d", c.name, got, c.kind, c.expected)
		}
	}
}

func TestCorpusRevision(t *testing.T) {
	draft := mustRead(t, readCorpusFile(t, "big-fish.fountain"))
	for seed := range uint64(20) {
		checkRevision(t, seed, draft)
	}
}

func BenchmarkReimportFeature(b *testing.B) {
	text := readCorpusFile(b, "big-fish.fountain")
	existingFiles := BuildFiles(mustRead(b, text), nil)
	for b.Loop() {
		BuildFiles(mustRead(b, text), existingFiles)
	}
}

// listDifferences returns the lines that differ between expected and got, prefixed with - and +.
func listDifferences(expected, got []string) []string {
	diff := udiff.Unified("", "", strings.Join(expected, "\n")+"\n", strings.Join(got, "\n")+"\n")
	return slices.DeleteFunc(strings.Split(diff, "\n"), func(l string) bool { return len(l) < 5 || l[0] != '-' && l[0] != '+' })
}

func TestCorpusPDFsMatchTheirSources(t *testing.T) {
	normalize := func(texts []string) []string {
		for i, text := range texts {
			speaker, words, _ := strings.Cut(text, ":")
			texts[i] = strings.ToUpper(strings.Join(splitWords(speaker), " ")) + ": " + strings.Join(splitWords(words), " ")
		}
		return texts
	}
	for _, name := range []string{"brick-and-steel", "big-fish"} {
		source := mustRead(t, readCorpusFile(t, name+".fountain"))
		draft, report, err := Read(name, []byte(readCorpusFile(t, name+".pdf")))
		if err != nil || report.MissingWordCount > 0 {
			t.Fatal(err, report.Doubts)
		}
		t.Log(name, report)
		if differences := listDifferences(normalize(listLocations(source)), normalize(listLocations(draft))); len(differences) > 0 {
			t.Errorf("%s: the scenes differ: %q", name, differences)
		}
		speeches := normalize(listSpeeches(source))
		differences := listDifferences(speeches, normalize(listSpeeches(draft)))
		t.Logf("%s: %d speeches, with these differences:\n%s", name, len(speeches), strings.Join(differences, "\n"))
		if missedCount := countMatches(differences, func(l string) bool { return l[0] == '-' }); 100*missedCount > len(speeches) {
			t.Errorf("%s: %d of %d speeches differ", name, missedCount, len(speeches))
		}
	}
}
