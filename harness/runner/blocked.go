package runner

import (
	"errors"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/plan"
	"spiral/events/state"
	"spiral/gateway/calls"
	"spiral/harness"
	"spiral/harness/assets"
)

// TaskBlocker is the reason why a task cannot continue in this run. Temporal stores it as JSON, so its keys must not change.
type TaskBlocker struct {
	Capped     *calls.CapError `json:",omitempty"`
	IsExternal bool            `json:"Outside,omitempty"`
	// PendingVerdicts is set if the render pass waits for an external agent. IsExternal is then true.
	PendingVerdicts *assets.AwaitingAgentError `json:",omitempty"`
	// UnavailableErr is set if the task's provider is unavailable.
	UnavailableErr *calls.UnavailableError `json:"Down,omitempty"`
	// Message describes the failure on other machines, where Cause is nil.
	Message string `json:"Told,omitempty"`
	// Cause may quote a model's output, so it is not serialized.
	Cause error `json:"-"`
	// OnlyTask is the blocked task, if the other tasks of its batch can continue.
	OnlyTask events.TaskID `json:",omitempty"`
	// Position is the timeline's head position when the task was blocked.
	Position int64
}

// FindBlocker classifies the error that ended task. It returns nil if err is nil or is not specific to the task.
func FindBlocker(task events.TaskID, err error) *TaskBlocker {
	if capErr, ok := errors.AsType[*calls.CapError](err); ok {
		return &TaskBlocker{Capped: capErr}
	}
	if _, ok := errors.AsType[*harness.PendingTurn](err); ok {
		return &TaskBlocker{IsExternal: true}
	}
	if agentErr, ok := errors.AsType[*assets.AwaitingAgentError](err); ok {
		return &TaskBlocker{IsExternal: true, PendingVerdicts: agentErr}
	}
	unavailableErr, _ := errors.AsType[*calls.UnavailableError](err)
	if failure, ok := errors.AsType[*harness.TaskError](err); ok {
		blocker := &TaskBlocker{Cause: failure.Cause, UnavailableErr: unavailableErr}
		if failure.IsIsolated {
			blocker.OnlyTask = failure.Task
		}
		return blocker
	}
	if task == RenderTask && isRenderFailure(err) {
		return &TaskBlocker{Cause: err, UnavailableErr: unavailableErr}
	}
	return nil
}

// isWaiting reports whether the task awaits a person or an external agent, and has not failed.
func (b *TaskBlocker) isWaiting() bool { return b.Capped != nil || b.IsExternal }

func (b *TaskBlocker) toTaskError(task events.TaskID) *harness.TaskError {
	switch {
	case b.Cause != nil:
		return &harness.TaskError{Task: task, Cause: b.Cause}
	case b.UnavailableErr != nil:
		return &harness.TaskError{Task: task, Cause: b.UnavailableErr}
	}
	return &harness.TaskError{Task: task, Cause: errors.New(b.Message)}
}

// maxConsecutiveFailures is the number of failures after which a department is skipped, to limit the cost of a model that fails
// every task.
const maxConsecutiveFailures = 4

// Result lists the reasons for unfinished work that are not in the log.
type Result struct {
	Failures []*harness.TaskError
	// ExternalTasks lists the tasks that await an external agent.
	ExternalTasks []events.TaskID
	// PendingVerdicts is nil unless candidates await an external agent.
	PendingVerdicts *assets.AwaitingAgentError
	// StoppedDepartments lists the departments that a person stopped, and that have due tasks.
	StoppedDepartments []string
	// IsSuspended is set if an unattended run started no work because the previous run failed.
	IsSuspended bool
}

// blockedTasks holds the tasks that cannot continue. It is not stored in the log, so a new run retries every task.
type blockedTasks struct {
	Blockers map[events.TaskID]*TaskBlocker `json:"Parked,omitempty"`
	Failures map[string]int                 `json:",omitempty"`
}

func (b *blockedTasks) recordOutcome(tasks []events.TaskID, blocker *TaskBlocker) {
	department := tasks[0].Department()
	if blocker == nil {
		delete(b.Failures, department)
		return
	}
	if b.Blockers == nil {
		b.Blockers = map[events.TaskID]*TaskBlocker{}
	}
	if b.Failures == nil {
		b.Failures = map[string]int{}
	}
	if blocker.OnlyTask != "" {
		tasks = []events.TaskID{blocker.OnlyTask}
	}
	for _, task := range tasks {
		b.Blockers[task] = blocker
	}
	if !blocker.isWaiting() {
		b.Failures[department]++
	}
}

func (b *blockedTasks) findStatus(task events.TaskID) plan.TaskStatus {
	blocker, isBlocked := b.Blockers[task]
	switch {
	case isBlocked && blocker.isWaiting():
		return plan.Blocked
	case isBlocked || b.Failures[task.Department()] >= maxConsecutiveFailures:
		return plan.Skipped
	}
	return plan.Runnable
}

// unblockChangedTasks unblocks each task whose cap no longer applies, or that has a new reason to wake.
func (b *blockedTasks) unblockChangedTasks(s *state.State) {
	for task, blocker := range b.Blockers {
		if blocker.Capped != nil {
			if !blocker.Capped.StillApplies(s) {
				delete(b.Blockers, task)
			}
		} else if slices.ContainsFunc(s.ListReasons(task), func(reason state.Reason) bool { return reason.Event.Position > blocker.Position }) {
			delete(b.Blockers, task)
		}
	}
}

// RetryUnavailable unblocks the tasks whose provider was unavailable. A retry is free if the provider is still unavailable.
func (b *blockedTasks) RetryUnavailable() {
	for task, blocker := range b.Blockers {
		if blocker.UnavailableErr != nil {
			delete(b.Blockers, task)
			delete(b.Failures, task.Department())
		}
	}
}

func (b *blockedTasks) buildResult(s *state.State) (result Result) {
	for task, blocker := range b.Blockers {
		if !blocker.isWaiting() {
			result.Failures = append(result.Failures, blocker.toTaskError(task))
		} else if blocker.IsExternal && s.IsDue(task) {
			result.ExternalTasks = append(result.ExternalTasks, task)
		}
	}
	slices.Sort(result.ExternalTasks)
	slices.SortFunc(result.Failures, func(a, b *harness.TaskError) int { return strings.Compare(string(a.Task), string(b.Task)) })
	return result
}
