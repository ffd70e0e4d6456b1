package items

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/plan"
	"spiral/events/routing"
	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/gateway/calls"
	"spiral/gateway/codebase"
	"spiral/gateway/gatewaytest"
	"spiral/harness"
	"spiral/harness/runner"
)

const triageTask events.TaskID = "editor/triage/fix"

// openProject returns a project with fast-forward landing and one item, whose triage is due.
func openProject(t *testing.T) *gateway.Gateway { return openProjectWithSettings(t, "") }

// openProjectWithSettings is like openProject, and adds workSettings to the [work] table.
func openProjectWithSettings(t *testing.T, workSettings string) *gateway.Gateway {
	files := gatewaytest.CouncilFiles()
	files["spiral.toml"] += "[work]\nlanding = 'fast-forward'\n" + workSettings + "[[routing.route]]\nname = 'only'\nfrom = 0.0\nsteps = ['implement', 'review', 'merge']\n"
	files["departments/writer/subscriptions.toml"] = "" // the writer has no artifact task
	for _, name := range append(routing.ListImplicitSteps(), routing.Escalate, routing.Implement, routing.Review, routing.Merge) {
		department := "writer"
		if name.IsDeterministic() {
			department = "editor"
		}
		files["departments/"+department+"/subscriptions.toml"] += fmt.Sprintf("\n[[task]]\nname = %q\nrouted = true", name)
	}
	g := gatewaytest.New(t, files).Open()
	_, err := (&actions.Person{Gateway: g, Name: gatewaytest.Owner}).AddItem(t.Context(), events.Item{Title: "Fix"})
	gatewaytest.Must(t, err)
	return g
}

func admitTask(g *gateway.Gateway, task events.TaskID, runningTasks ...events.TaskID) harness.Admission {
	return new(Handler).AdmitTask(g, g.State(), plan.Task{ID: task}, slices.Values(runningTasks))
}

func TestLeaseExcludesOtherWorkersUntilReleased(t *testing.T) {
	g := openProject(t)
	baseEvent := events.Event{Cause: g.State().Head().ID, Actor: gateway.ProducerActor(g.State().Council()), Target: "items/fix"}
	claimTriage := func(w *worker) error {
		return g.Append(t.Context(), func(tx *gateway.Tx) error { return w.claimStep(tx, routing.Triage) })
	}
	gatewaytest.Must(t, withWorker(t.Context(), g, baseEvent, func(leaseHolder *worker) error {
		gatewaytest.Must(t, claimTriage(leaseHolder))
		if err := withWorker(t.Context(), g, baseEvent, claimTriage); !errors.Is(err, errLeased) || admitTask(g, triageTask) != harness.Leased {
			t.Errorf("a second claim returned %v, and the admission is %d", err, admitTask(g, triageTask))
		}
		return nil
	}))
	if err := withWorker(t.Context(), g, baseEvent, claimTriage); err != nil || admitTask(g, triageTask) != harness.Admitted {
		t.Errorf("after the release, a claim returned %v, and the admission is %d", err, admitTask(g, triageTask))
	}
}

func TestFastForwardMergesAreSerialized(t *testing.T) {
	g := openProject(t)
	for runningTask, expected := range map[events.TaskID]harness.Admission{"editor/merge/other": harness.Deferred, "editor/verify/other": harness.Admitted} {
		if actual := admitTask(g, "editor/merge/fix", runningTask); actual != expected {
			t.Errorf("while %s runs, the admission of a merge is %d, expected %d", runningTask, actual, expected)
		}
	}
}

func TestStepsRequireTheRegisteredHandler(t *testing.T) {
	h := &harness.Harness{Gateway: openProject(t), Executor: calls.NewExecutor(calls.NoRemote, calls.Options{})}
	_, estimateErr := h.EstimateTasks([]events.TaskID{triageTask})
	_, wakeErr := h.RunTask(t.Context(), triageTask, false)
	for _, err := range []error{estimateErr, wakeErr} {
		if err == nil || !strings.Contains(err.Error(), "no handler is registered for step tasks") {
			t.Errorf("without a handler, got %v", err)
		}
	}

	errNoClone := errors.New("the clone is missing")
	h.Handlers = harness.Handlers{&Handler{OpenCode: func(context.Context) (*codebase.Codebase, error) { return nil, errNoClone }}}
	options := runner.Options{OnProgress: func(runner.Update) {}}
	result, err := runner.Run(t.Context(), h, options)
	if err != nil || len(result.Failures) != 1 || result.Failures[0].Task != triageTask || !errors.Is(result.Failures[0], errNoClone) {
		t.Errorf("the run returned %v and %v, expected only %s to fail", result.Failures, err, triageTask)
	}
}
