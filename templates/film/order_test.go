package film_test

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"spiral/events/bundle"
	"spiral/gateway/actions"
	"spiral/gateway/calls"
	"spiral/gateway/gatewaytest"
	"spiral/harness"
	"spiral/harness/models"
	"spiral/harness/runner/runnertest"
	"spiral/templates/film"
	"spiral/templates/film/artifact"
	"spiral/templates/film/rules"
)

// createFilm creates a project of the film council, and returns a harness that uses model for every department.
func createFilm(t *testing.T, script, brief string, model bundle.Model) *harness.Harness {
	t.Helper()
	files := map[string]string{"brief/brief.md": brief}
	gatewaytest.Must(t, fs.WalkDir(film.CouncilFS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := readCouncilFile(path)
		files[path] = string(data)
		return err
	}))
	scenes, _, err := film.ImportScreenplay("test.fountain", []byte(script), nil)
	gatewaytest.Must(t, err)
	for _, file := range scenes {
		files[file.Path] = file.Text
	}
	return &harness.Harness{
		Executor: calls.NewExecutor(calls.NoRemote, calls.Options{}),
		Gateway:  gatewaytest.New(t, files).Open(), Checks: film.NewTemplate().Checks, Tracker: artifact.Tracker{}, Assistant: film.NewTemplate().Assistant,
		ResolveModel: func(string) (bundle.Model, error) { return model, nil },
	}
}

func getOwner(h *harness.Harness) *actions.Person {
	return &actions.Person{Gateway: h.Gateway, Name: gatewaytest.Owner, CheckCouncil: gatewaytest.AcceptAnyCouncil}
}

func TestResultIsTheSameInEveryCompletionOrder(t *testing.T) {
	// Build a script in which scenes compete for each department's OFFER, and one scene has more FLAGs than the round limit.
	const speech = "ANITA\nI walked the whole length of that road twice, in the dark, and there was not one lamp lit in any house along it.\n\n"
	script := readTextFile(t, "../../examples/the-night-ferry.fountain") + "\n" + depotScript +
		"\nINT. ATTIC - NIGHT\n\nA candle. ANITA and BORIS sit.\n\n" + speech + "BORIS\nNo.\n\nANITA\nYes.\n\nThey wait.\n" +
		"\nINT. CELLAR - NIGHT\n\nA lantern. ANITA, BORIS, CARL, DORA and EMIL stand.\n\n" + speech +
		"BORIS\nUp.\n\nCARL ^\nDown.\n\nDORA\nLeft.\n\nEMIL ^\nRight.\n\nCARL\nIn.\n\nDORA ^\nOut.\n\nEMIL\nOn.\n\nBORIS ^\nOff.\n\nThey leave.\n"
	var expected string
	for seed := range uint64(5) {
		h := createFilm(t, script, readTextFile(t, "../../examples/brief.md"), models.Rules(rules.AnswerRequest))
		runnertest.RunInOrder(t, h, seed)
		result := runnertest.DescribeResult(t, h.Gateway)
		// Add a note after the last gate has closed, so that the tasks of all gates run concurrently.
		_, err := getOwner(h).AddNote(t.Context(), "look/bible.md", "", "4:3")
		gatewaytest.Must(t, err)
		runnertest.RunInOrder(t, h, seed)
		if result += runnertest.DescribeResult(t, h.Gateway); seed == 0 {
			expected = result
		}
		if result != expected || !strings.Contains(result, "offer [camera]") || !strings.Contains(result, "cut/cut.md") {
			t.Fatalf("the result of seed %d differs from that of seed 0, or lacks the OFFER or the cut:\n%s", seed, udiff.Unified("seed 0", "this seed", expected, result))
		}
	}
}
