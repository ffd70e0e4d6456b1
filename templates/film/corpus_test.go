package film_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spiral/templates/film/checks"
	"spiral/templates/film/screenplay"
)

func readCorpusFile(t *testing.T, name string) string {
	t.Helper()
	directory := os.Getenv("SPIRAL_CORPUS")
	if directory == "" {
		t.Skip("SPIRAL_CORPUS is not set")
	}
	return readTextFile(t, filepath.Join(directory, "screenplays", name))
}

func TestShortScreenplayFlagsAreUpheld(t *testing.T) {
	for _, name := range []string{"brick-and-steel.fountain", "brick-and-steel.fdx"} {
		for _, aspect := range []string{"2.39:1", "1.85:1", "4:3"} {
			newProject(t, readCorpusFile(t, name), "", aspect).runUntilIdle().assertUpheldFlags(checks.DualInSingle, checks.OnlyHeard)
		}
	}
}

func TestFeatureHasNoFalsePositivesAndEditsAreIncremental(t *testing.T) {
	p := newProject(t, readCorpusFile(t, "big-fish.fountain"), "", "2.39:1").runUntilIdle()
	p.assertUpheldFlags()
	fullCallCount, fullRequestBytes := p.callCount, p.requestBytes
	sceneOrder := screenplay.ParseOrder(p.textByPath[screenplay.OrderPath])
	path := screenplay.ScenePath(sceneOrder[len(sceneOrder)/2])
	for _, edit := range []struct {
		name  string
		apply func(heading, body string) string
	}{
		{"a new speaker", func(heading, body string) string { return heading + "\n" + body + "\nSTRANGER\nIs this seat taken?\n" }},
		{"a new heading", func(_, body string) string { return "EXT. ROOF - NIGHT\n" + body }},
		{"a new opening", func(heading, body string) string { return heading + "\n\nA tray of forty glasses falls.\n" + body }},
	} {
		heading, body, _ := strings.Cut(p.textByPath[path], "\n")
		p.textByPath[path] = edit.apply(heading, body)
		p.runUntilIdle()
		t.Logf("%s: %d of %d calls, %d of %d bytes", edit.name, p.callCount, fullCallCount, p.requestBytes, fullRequestBytes)
		if p.callCount*100 > fullCallCount*3 || p.requestBytes*100 > fullRequestBytes*3 {
			t.Errorf("%s costs more than 3%% of a full run", edit.name)
		}
	}
}
