// Package runnertest runs a project with its wakes finishing in a seeded order, to test that results are order-independent.
package runnertest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/query"
	"spiral/gateway"
	"spiral/gateway/gatewaytest"
	"spiral/harness"
	"spiral/harness/runner"
)

// executor runs one wake at a time. Each wake reads its snapshot when the scheduler starts it, and is then suspended before its
// first model call or check until RunInOrder resumes it.
type executor struct {
	harness *harness.Harness
	// startingWake is the wake that has not been suspended yet, or nil.
	startingWake *wake
	runningWakes []*wake
}

type wake struct {
	task                                    events.TaskID
	suspendSignal, resumeSignal, doneSignal chan struct{}
	err                                     error
}

func (e *executor) Start(ctx context.Context, tasks []events.TaskID, ignoreGate bool) {
	w := &wake{task: tasks[0], suspendSignal: make(chan struct{}), resumeSignal: make(chan struct{}), doneSignal: make(chan struct{})}
	e.startingWake, e.runningWakes = w, append(e.runningWakes, w)
	go func() {
		defer close(w.doneSignal)
		_, w.err = e.harness.RunBatch(ctx, tasks, ignoreGate)
	}()
	select {
	case <-w.suspendSignal:
	case <-w.doneSignal:
		e.startingWake = nil
	}
}

// Stop does nothing, because RunInOrder never stops a department.
func (*executor) Stop(events.TaskID) {}

func (e *executor) suspendWake() {
	if w := e.startingWake; w != nil {
		e.startingWake = nil
		close(w.suspendSignal)
		<-w.resumeSignal
	}
}

// RunInOrder runs a project, accepting guesses, until no task is runnable. seed determines the order in which wakes finish.
func RunInOrder(t *testing.T, baseHarness *harness.Harness, seed uint64) {
	t.Helper()
	h := &harness.Harness{Gateway: baseHarness.Gateway, Executor: baseHarness.Executor, Tracker: baseHarness.Tracker, Assistant: baseHarness.Assistant, Checks: map[string]bundle.Check{}}
	e := &executor{harness: h}
	h.ResolveModel = func(name string) (bundle.Model, error) { e.suspendWake(); return baseHarness.ResolveModel(name) }
	for name, check := range baseHarness.Checks {
		h.Checks[name] = func(request *bundle.Request) bundle.Answer { e.suspendWake(); return check(request) }
	}
	scheduler := runner.Scheduler{RunScope: runner.RunScope{TakeGuesses: true}, Gateway: h.Gateway, Executor: e, OnProgress: func(runner.Update) {}}
	random := rand.New(rand.NewPCG(seed, seed))
	for {
		hasProgressed, err := scheduler.Step(t.Context())
		if gatewaytest.Must(t, err); hasProgressed {
			continue
		}
		if len(e.runningWakes) == 0 {
			return
		}
		index := random.IntN(len(e.runningWakes))
		nextWake := e.runningWakes[index]
		e.runningWakes = slices.Delete(e.runningWakes, index, index+1)
		close(nextWake.resumeSignal)
		<-nextWake.doneSignal
		gatewaytest.Must(t, nextWake.err)
		scheduler.CompleteTask(nextWake.task, nil)
	}
}

// DescribeResult returns a run's artifacts, call sheet items and disputes, one per line.
func DescribeResult(t *testing.T, g *gateway.Gateway) string {
	t.Helper()
	timeline := query.Timeline{State: g.State(), Log: g}
	var lines []string
	for lock := range timeline.State.ListLocks("") {
		if !events.IsConfig(lock.Path) {
			lines = append(lines, fmt.Sprintln(lock.Path, lock.Blob))
		}
	}
	sheet, err := timeline.BuildCallSheet()
	gatewaytest.Must(t, err)
	for _, item := range sheet {
		lines = append(lines, fmt.Sprintln(item.Kind, item.From, item.Target, item.Question, item.Options, item.Guess, item.Tasks))
	}
	var disputes []string
	for flag := range timeline.State.ListFlags() {
		disputes = append(disputes, fmt.Sprintln("flag", flag.By, flag.Target, flag.Body.Reason, flag.Decision, flag.Open))
	}
	slices.Sort(disputes)
	return strings.Join(slices.Concat(lines, disputes), "")
}
