package loadtest_test

import (
	"slices"
	"strings"
	"testing"

	"spiral/events/plan"
	. "spiral/gateway/gatewaytest"
	"spiral/harness/project"
	"spiral/templates/film/loadtest"
)

func TestLanguageModelIsNotCalledForAnOmittedScene(t *testing.T) {
	p, ctx := openProject(t, loadtest.Options{ScriptFile: "../testdata/cases/06-omitted.fdx"}), t.Context()
	usage, err := p.MeasureRun(ctx, project.RunOptions{}, loadtest.Latency{})
	Must(t, err)
	state := p.Gateway.State()
	if convergence := plan.ComputeConvergence(state); !plan.IsDone(state, convergence) {
		t.Fatalf("the gates did not close: %s", convergence)
	}
	var targets string
	for _, call := range slices.Concat(usage.Calls, usage.StoryboardCalls) {
		for _, task := range call.Tasks {
			targets += task.Target + "\n"
		}
	}
	if !strings.Contains(targets, "shots/shed/") || strings.Contains(targets, "omitted") {
		t.Errorf("the model was called for:\n%s", targets)
	}
	for lock := range state.ListLocks("shots/omitted/") {
		if lock.Path != "shots/omitted/omitted.txt" {
			t.Errorf("the omitted scene has %s", lock.Path)
		}
	}
	for _, pattern := range []string{"shots/SCENE/01.md", "look/scenes/SCENE.md", "characters/scenes/SCENE.md", "continuity/scenes/SCENE.md", "sound/SCENE.md"} {
		text, err := p.ReadText(strings.Replace(pattern, "SCENE", "shed", 1))
		if Must(t, err); !strings.Contains(text, "- Scene number: 8A\n") {
			t.Errorf("%s of scene 8A lacks its number:\n%s", pattern, text)
		}
	}
}
