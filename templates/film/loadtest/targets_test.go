package loadtest_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "spiral/gateway/gatewaytest"
	"spiral/harness/project"
	"spiral/templates"
	"spiral/templates/film"
	"spiral/templates/film/loadtest"
	"spiral/templates/solo"
)

const exampleScreenplay = "../../../examples/the-night-ferry.fountain"

// overlapLatency makes the calls that start together overlap, so that Usage.SerialCallCount counts only those in a row.
var overlapLatency = loadtest.Latency{PerCall: time.Second}

func openProject(t *testing.T, options loadtest.Options) *loadtest.Project {
	t.Helper()
	CleanEnvironment(t)
	options.Dir, options.Template = t.TempDir(), cmp.Or(options.Template, "film")
	options.Templates = templates.Set{film.NewTemplate(), solo.NewTemplate()}.ForEngine()
	p, err := loadtest.Open(t.Context(), t, options)
	Must(t, err)
	return p
}

func requireAtMost[T int | int64](t *testing.T, quantity string, value, limit T) {
	t.Helper()
	if t.Logf("%s: %d", quantity, value); value > limit {
		t.Errorf("%s: %d, expected at most %d", quantity, value, limit)
	}
}

func TestShortFilmStaysWithinItsCallAndTokenTargets(t *testing.T) {
	p, ctx := openProject(t, loadtest.Options{Brief: loadtest.ShortBrief}), t.Context()
	firstRun := checkEstimate(t, p, "three scenes from a brief", project.RunOptions{}, overlapLatency)
	requireAtMost(t, "calls", len(firstRun.Calls), 12)
	requireAtMost(t, "calls in a row", firstRun.SerialCallCount, 8)
	requireAtMost(t, "input tokens", firstRun.In, 60_000)
	requireAtMost(t, "storyboard calls", len(firstRun.StoryboardCalls), 2)

	askCount, err := p.ConfirmGuesses(ctx)
	if Must(t, err); askCount == 0 {
		t.Fatal("the run took no guess")
	}
	requireAtMost(t, "calls after confirming the guesses", len(checkEstimate(t, p, "confirmed guess", project.RunOptions{}, loadtest.Latency{}).Calls), 0)
	repeatedRun, err := p.ForkAndReplay(ctx)
	Must(t, err)
	requireAtMost(t, "calls of a fork and a replay", len(repeatedRun.Calls), 0)

	Must(t, p.AddNote(ctx, "", loadtest.ProjectNote))
	noteRun := checkEstimate(t, p, "note on the whole film", project.RunOptions{}, overlapLatency)
	requireAtMost(t, "calls for the note", len(noteRun.Calls), 6)
	requireAtMost(t, "calls in a row for the note", noteRun.SerialCallCount, 4)
	if calls := noteRun.StoryboardCalls; len(calls) == 0 || len(calls[0].Tasks) != 1 || calls[0].Tasks[0].Subject != "prop-mitten" {
		t.Errorf("the note caused %d storyboard calls, expected the first to draw only the mitten", len(calls))
	}
	for _, path := range []string{"look/props/mitten.md", "script/010-bakery.fountain", "script/030-bus-stop.fountain"} {
		text, err := p.ReadText(path)
		if Must(t, err); !strings.Contains(text, "blue mitten") || strings.Contains(text, "red mitten") {
			t.Errorf("%s does not follow the note:\n%s", path, text)
		}
	}
}

func TestFeatureFilmStaysWithinItsCallAndTokenLimits(t *testing.T) {
	if os.Getenv("SPIRAL_CORPUS") == "" {
		t.Skip("set SPIRAL_CORPUS to a directory with screenplays/big-fish.fountain")
	}
	p, ctx := openProject(t, loadtest.Options{ScriptFile: filepath.Join(os.Getenv("SPIRAL_CORPUS"), "screenplays", "big-fish.fountain")}), t.Context()
	firstRun := checkEstimate(t, p, "feature", project.RunOptions{}, loadtest.Latency{})
	requireAtMost(t, "calls", len(firstRun.Calls), 125)
	requireAtMost(t, "storyboard calls", len(firstRun.StoryboardCalls), 60)
	t.Logf("storyboard: %+v", firstRun.StoryboardCost)
	// The targets of 1,000,000 tokens and half of them cached are not met. These limits only detect a regression.
	requireAtMost(t, "input tokens", firstRun.In, 1_200_000)
	requireAtMost(t, "uncached input tokens", firstRun.In-firstRun.Cached, 750_000)
	commitCount, bookkeepingCount, err := p.CountCommits()
	Must(t, err)
	requireAtMost(t, "commits", commitCount, 2_499)
	requireAtMost(t, "bookkeeping commits", bookkeepingCount, 699)

	Must(t, p.AppendToScene(ctx, 95, loadtest.ActionEdit))
	editRun := checkEstimate(t, p, "edited scene of a feature", project.RunOptions{}, loadtest.Latency{})
	requireAtMost(t, "calls after an edit", len(editRun.Calls), 8)
	requireAtMost(t, "storyboard calls after an edit", len(editRun.StoryboardCalls), 2)
	requireAtMost(t, "input tokens after an edit", editRun.In, 60_000)

	const costumeSceneIndex = 39
	Must(t, p.AppendToScene(ctx, costumeSceneIndex, fmt.Sprintf(loadtest.CostumeEdit, "Edward")))
	changedShots, err := p.ListChangedShots(func() error {
		requireAtMost(t, "calls after a costume change", len(checkEstimate(t, p, "costume change", project.RunOptions{}, loadtest.Latency{}).Calls), 8)
		return nil
	})
	Must(t, err)
	scenes, err := p.ListScenes()
	if Must(t, err); len(changedShots) < 100 {
		t.Errorf("%d shots changed, expected the lead's later shots", len(changedShots))
	}
	for _, path := range changedShots {
		text, err := p.ReadText(path)
		sceneIndex := slices.Index(scenes, strings.Split(path, "/")[1])
		if Must(t, err); sceneIndex < costumeSceneIndex || sceneIndex > costumeSceneIndex && !strings.Contains(text, "State: EDWARD overcoat: tweed") {
			t.Errorf("%s of scene %d changed, but does not show the costume", path, sceneIndex+1)
		}
	}
}

func TestEconomyRunOfAFilmCostsAtMostHalfTheListPrice(t *testing.T) {
	p := openProject(t, loadtest.Options{Brief: loadtest.ShortBrief})
	usage := checkEstimate(t, p, "economy", project.RunOptions{IsEconomy: true, Unattended: true}, loadtest.Latency{})
	if usage.USD == 0 || 2*usage.USD > usage.ListPrice {
		t.Errorf("the run cost $%s, and its list price is $%s", usage.USD, usage.ListPrice)
	}
}
