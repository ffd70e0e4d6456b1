package runner_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"spiral/events"
	"spiral/events/bundle"
	. "spiral/gateway/gatewaytest"
	"spiral/harness/models"
	"spiral/harness/runner"
)

// recordingExecutor lists the batches that a scheduler starts, and runs none of them.
type recordingExecutor struct{ batches [][]events.TaskID }

func (e *recordingExecutor) Start(_ context.Context, tasks []events.TaskID, _ bool) {
	e.batches = append(e.batches, tasks)
}

func (*recordingExecutor) Stop(events.TaskID) {}

// planBatches steps a new scheduler, as a worker does, and returns the batches that it starts. It passes state through JSON.
func (c *fixture) planBatches(state *runner.SchedulerState, updateState func(*runner.Scheduler)) [][]events.TaskID {
	executor := new(recordingExecutor)
	scheduler := runner.Scheduler{Gateway: c.gateway, Executor: executor, OnProgress: func(runner.Update) {}}
	stateJSON, err := json.Marshal(state)
	Must(c.t, err)
	Must(c.t, json.Unmarshal(stateJSON, &scheduler.SchedulerState))
	updateState(&scheduler)
	for hasProgressed := true; hasProgressed; Must(c.t, err) {
		hasProgressed, err = scheduler.Step(c.t.Context())
	}
	*state = scheduler.SchedulerState
	return executor.batches
}

func TestStoredSchedulerStateKeepsTheTasksOfEachRunningBatch(t *testing.T) {
	c, state := newFixture(t, buildBatchFiles("", ""), replyValid), new(runner.SchedulerState)
	for _, step := range []struct {
		updateState func(*runner.Scheduler)
		expected    string
	}{
		{func(*runner.Scheduler) {}, "[[writer/draft/a writer/draft/b writer/draft/c writer/draft/harbour]]"},
		{func(*runner.Scheduler) {}, "[]"},
		{func(s *runner.Scheduler) {
			s.CompleteTask("writer/draft/a", &runner.TaskBlocker{Message: "failed", OnlyTask: "writer/draft/b"})
		}, "[[writer/draft/a writer/draft/c writer/draft/harbour]]"},
		{func(s *runner.Scheduler) { s.CompleteTask("writer/draft/a", &runner.TaskBlocker{Message: "failed"}) }, "[]"},
	} {
		if batches := fmt.Sprint(c.planBatches(state, step.updateState)); batches != step.expected {
			t.Fatalf("the scheduler started %s, expected %s", batches, step.expected)
		}
	}
}

func TestLimitOnPlannedBatchesDoesNotChangeTheirTasks(t *testing.T) {
	files := buildBatchFiles("", "")
	files["spiral.toml"] = "concurrency = 1\n" + files["spiral.toml"]
	for i := range 100 {
		files[fmt.Sprintf("pitches/p%02d.md", i)] = "A pitch.\n"
	}
	c := newFixture(t, files, replyValid)
	c.requireDone(c.runToCompletion())
	var taskCounts []int
	for _, call := range c.takeCalls("writer") {
		taskCounts = append(taskCounts, strings.Count(call, ",")+1)
	}
	if expected := []int{48, 48, 8}; !slices.Equal(taskCounts, expected) {
		t.Errorf("the batches have %v tasks, expected %v", taskCounts, expected)
	}
}

func TestExternalAgentAnswersEachTaskAlone(t *testing.T) {
	c := newFixture(t, buildBatchFiles("[[models]]\ndepartment = 'writer'\nmodel = 'mcp'", ""), replyValid)
	if batches := c.planBatches(new(runner.SchedulerState), func(*runner.Scheduler) {}); len(batches) != 4 {
		t.Errorf("the batches are %v, expected one for each task", batches)
	}
	turn, _, err := c.newHarness().AdvanceExternalWake(t.Context(), "writer/draft/b", events.Hash{}, "")
	Must(t, err)
	_, _, err = c.newHarness().AdvanceExternalWake(t.Context(), "writer/draft/b", turn.Token, `{"summary":"s","files":[{"path":"drafts/b/story.md","text":"B"}]}`)
	Must(t, err)
	c.requireText("drafts/b/story.md", "B")
	if result := c.runToCompletion(); !slices.Equal(result.ExternalTasks, []events.TaskID{"writer/draft/a", "writer/draft/c", "writer/draft/harbour"}) {
		t.Errorf("the external tasks are %v", result.ExternalTasks)
	}
}

func TestRulesReceiveEachTasksOwnOrderOfInputs(t *testing.T) {
	files := buildBatchFiles("", "")
	files[writerTasksPath] = "[[task]]\nname = 'one'\npaths = ['pitches/b.md']\ntarget = 'drafts/one.md'\n[[task]]\nname = 'all'\npaths = ['pitches/']\ntarget = 'drafts/all.md'"
	c := newFixture(t, files, nil)
	h := c.newHarness()
	h.ResolveModel = func(string) (bundle.Model, error) {
		return models.Rules(func(request *bundle.Request) (bundle.Answer, error) {
			return bundle.Answer{Files: []events.File{{Path: request.Target, Text: request.ListFiles(bundle.Input)[0].Path}}}, nil
		}), nil
	}
	_, err := h.RunBatch(t.Context(), []events.TaskID{events.NewTaskID("writer", "one", ""), events.NewTaskID("writer", "all", "")}, true)
	Must(t, err)
	c.requireText("drafts/all.md", "pitches/a.md")
}

func TestBatchHasOneSpanThatListsItsTasks(t *testing.T) {
	c, spans := newFixture(t, buildBatchFiles("", ""), replyValid), tracetest.NewSpanRecorder()
	h := c.newHarness()
	h.Tracer = sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)).Tracer("test")
	recordedEvents, err := h.RunBatch(t.Context(), []events.TaskID{"writer/draft/a", "writer/draft/b"}, true)
	Must(t, err)
	rootSpans := slices.DeleteFunc(spans.Ended(), func(span sdktrace.ReadOnlySpan) bool { return span.Parent().IsValid() })
	if len(rootSpans) != 1 || !slices.Contains(rootSpans[0].Attributes(), attribute.StringSlice("spiral.batch.tasks", []string{"writer/draft/a", "writer/draft/b"})) {
		t.Fatalf("the root spans are %+v", rootSpans)
	}
	for _, event := range recordedEvents {
		if expected := rootSpans[0].SpanContext().TraceID().String(); event.Trace != expected {
			t.Errorf("%s has the trace %q, expected %q", event.Type(), event.Trace, expected)
		}
	}
}
