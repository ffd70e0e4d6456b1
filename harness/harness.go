// Package harness executes the wakes of tasks. A [Handler] implements each kind of task; the artifact handler runs the five
// roles: assembler, generator, critic, resolver and recorder.
//
// A wake is stateless. Its requests are deterministic, and each answer is appended to the log before it is used, so a restarted
// wake reuses its recorded answers at no cost.
//
// An invalid answer's error text is sent to the model in the next request. Changing that text changes the request's hash, so
// recorded answers are no longer reused.
package harness

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"go.opentelemetry.io/otel/trace"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/plan"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/calls"
	"spiral/gateway/rules"
	"spiral/gateway/tools"
)

// Builtin is the name of the rule-based model. Deterministic checks also record it as their Actor.Model.
const Builtin = config.BuiltinModel

// Harness executes the wakes of one timeline.
type Harness struct {
	Gateway *gateway.Gateway
	// ResolveModel returns the model with the given name.
	ResolveModel func(name string) (bundle.Model, error)
	Checks       map[string]bundle.Check
	// Tracker is nil if the template does not map artifacts to passages.
	Tracker bundle.Tracker
	// Assistant is nil if the template has no code for its tasks.
	Assistant bundle.Assistant
	// Host runs commands and calls outside tools. It may be nil if the council has neither.
	Host *tools.Host
	// Tracer is nil if telemetry is off.
	Tracer   trace.Tracer
	Executor *calls.Executor
	Handlers Handlers
}

// TaskError is a failure of one task that does not end the run.
type TaskError struct {
	Task  events.TaskID
	Cause error
	// IsIsolated is true if the failure does not concern the other tasks of the batch.
	IsIsolated bool
}

func (e *TaskError) Error() string { return fmt.Sprintf("%s: %v", e.Task, e.Cause) }
func (e *TaskError) Unwrap() error { return e.Cause }

// RunTask executes the next wake of task alone. See [Harness.RunBatch].
func (h *Harness) RunTask(ctx context.Context, task events.TaskID, ignoreGate bool) ([]events.Event, error) {
	return h.RunBatch(ctx, []events.TaskID{task}, ignoreGate)
}

// RunBatch executes the next wakes of tasks, which a [Batcher] grouped, and returns the events recorded at their end. If ignoreGate
// is set, they run even if their gate has not opened. A single task that is not due publishes an OFFER if [NextOffer] selects one
// of its candidates.
func (h *Harness) RunBatch(ctx context.Context, tasks []events.TaskID, ignoreGate bool) ([]events.Event, error) {
	if ignoreGate || len(tasks) > 1 || h.Gateway.State().IsDue(tasks[0]) {
		return h.runWakes(ctx, tasks, ignoreGate, nil)
	}
	return h.publishOffer(ctx, tasks[0])
}

func (h *Harness) runWakes(ctx context.Context, tasks []events.TaskID, ignoreGate bool, agent *externalAgent) ([]events.Event, error) {
	var wakes []*WakeContext
	snapshot := h.Gateway.State()
	for _, task := range tasks {
		if wake := plan.NewWake(snapshot, task, ignoreGate); wake != nil {
			wakes = append(wakes, &WakeContext{Harness: h, Wake: wake, Snapshot: snapshot, agent: agent})
		}
	}
	if len(wakes) == 0 {
		return nil, snapshot.Err()
	}
	w := wakes[0]
	w.batchedWakes = wakes[1:]
	handler, err := h.Handlers.Find(w.Subscription.Kind())
	if err != nil {
		return nil, err
	}
	ctx, span := w.startSpan(ctx)
	for _, batchedWake := range w.batchedWakes {
		batchedWake.traceID = w.traceID
	}
	recordedEvents, err := handler.RunWake(ctx, w)
	w.endSpan(span, recordedEvents, err)
	if _, isViolation := errors.AsType[*rules.Violation](err); isViolation && !IsTaskError(err) {
		err = &TaskError{Task: w.Task, Cause: err}
	}
	if errors.Is(err, calls.ErrSuperseded) {
		return nil, nil
	}
	return recordedEvents, err
}

// IsTaskError reports whether err wraps a *TaskError.
func IsTaskError(err error) bool {
	_, ok := errors.AsType[*TaskError](err)
	return ok
}

// IsUnavailable reports whether err means that the provider or the lease is unavailable, regardless of the request.
func IsUnavailable(err error) bool {
	_, isUnavailable := errors.AsType[*calls.UnavailableError](err)
	_, isLeaseError := errors.AsType[*calls.LeaseError](err)
	return isUnavailable || isLeaseError
}

// Handler implements one kind of task. The [config.ArtifactKind] handler is built in; [Harness.Handlers] lists the others.
type Handler interface {
	Kind() config.TaskKind
	// AdmitTask decides whether task may run concurrently with runningTasks.
	AdmitTask(g *gateway.Gateway, s *state.State, task plan.Task, runningTasks iter.Seq[events.TaskID]) Admission
	// RunWake executes a wake, and returns the events that it recorded at its end.
	RunWake(ctx context.Context, wake *WakeContext) ([]events.Event, error)
	// EstimateCalls predicts the remaining model calls of the tasks of this kind in s for which isIncluded returns true.
	EstimateCalls(h *Harness, s *state.State, isIncluded func(events.TaskID) bool) (Estimate, error)
}

// Admission is the result of [Handler.AdmitTask].
type Admission int

const (
	// Admitted means that the task may start.
	Admitted Admission = iota
	// Deferred means that the task conflicts with a running task.
	Deferred
	// Leased means that another worker holds the task's lease.
	Leased
)

// Handlers lists the handlers of the kinds other than [config.ArtifactKind].
type Handlers []Handler

// Find returns the handler of kind.
func (handlers Handlers) Find(kind config.TaskKind) (Handler, error) {
	if kind == config.ArtifactKind {
		return artifactHandler{}, nil
	}
	for _, handler := range handlers {
		if handler.Kind() == kind {
			return handler, nil
		}
	}
	return nil, fmt.Errorf("no handler is registered for %s tasks", kind)
}

// Poller records the changes outside the log that a Handler's tasks wait for, such as a merge on a forge.
type Poller interface {
	// Poll checks for external changes and records them. It must not be called concurrently.
	Poll(ctx context.Context)
	// PostReplies tells people outside the log about the work since the last Poll. It records nothing.
	PostReplies(ctx context.Context)
	// IsWaiting reports whether any task in s is waiting for an external change.
	IsWaiting(s *state.State) bool
}
