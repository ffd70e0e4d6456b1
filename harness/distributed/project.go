package distributed

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway/calls"
	"spiral/gateway/remote"
	"spiral/harness"
	"spiral/harness/runner"
	"spiral/store/keys"
)

// maxAttempts is the maximum number of attempts at an assignment that fails with an error unrelated to its task.
const maxAttempts = 3

// ErrUnserved means that a task needs a project or a key that only another worker has.
var ErrUnserved = errors.New("does not serve the task")

// Project is a worker's clone of one timeline.
type Project struct {
	// Harness executes the wakes, with Pool as its lease.
	Harness *harness.Harness
	Pool    *remote.Pool
	// Session updates the review, and receives the errors that do not end the run.
	Session *runner.RemoteSession
	// Render and ResetProviders have the same meaning as the fields of runner.Options.
	Render         func(context.Context) ([]events.Event, error)
	ResetProviders func()
	// Poller is nil if no task depends on changes outside the log.
	Poller harness.Poller

	worker   *Worker
	log      *slog.Logger
	reviewMu sync.Mutex

	mu    sync.Mutex
	epoch events.ID
	// doneChannelByTask has a channel for each task in progress on this worker, which is closed when the task ends.
	doneChannelByTask map[events.TaskID]chan struct{}
}

// ExecuteTask executes an assignment, and returns once every event that it appended is on the remote. After an error it can be
// retried on any worker, and reuses the recorded answers at no cost.
func (p *Project) ExecuteTask(ctx context.Context, assignment Assignment, attempt int) (TaskReport, error) {
	release, err := p.acquireTask(ctx, assignment)
	if err != nil {
		return TaskReport{}, err
	}
	defer release()
	if assignment.IsEconomy {
		ctx = calls.WithEconomy(ctx)
	}
	startTime := time.Now()
	recordedEvents, taskErr := p.runAssignment(ctx, assignment, attempt)
	head, err := p.publishWithGracePeriod(ctx)
	report := TaskReport{Task: assignment.Task, Head: head, Blocker: runner.FindBlocker(assignment.Task, taskErr)}
	outcome, level := "done", slog.LevelInfo
	switch {
	case ctx.Err() != nil && (taskErr != nil || err != nil):
		outcome, err = "interrupted", ctx.Err()
	case errors.Is(taskErr, keys.ErrKeyNotFound):
		outcome, level, err = "unserved", slog.LevelWarn, fmt.Errorf("worker %s %w: %w", p.worker.Name, ErrUnserved, taskErr)
	case errors.Is(taskErr, remote.ErrUnclaimed):
		outcome, report.Blocker, report.Unclaimed = "waiting", nil, true
	case report.Blocker != nil && report.Blocker.Cause == nil:
		outcome = "waiting"
	case report.Blocker != nil:
		outcome, level = "failed", slog.LevelError
		p.redactBlocker(report.Blocker)
	case taskErr != nil && !errors.Is(taskErr, calls.ErrSuperseded):
		err = taskErr
	}
	if outcome == "done" && err != nil {
		if outcome, level, taskErr = "retried", slog.LevelWarn, err; attempt >= maxAttempts {
			outcome, level, report.Blocker, err = "failed", slog.LevelError, &runner.TaskBlocker{Message: fmt.Sprintf("on worker %s, %v", p.worker.Name, err)}, nil
		}
	}
	p.worker.metrics.recordTask(outcome, time.Since(startTime))
	p.log.LogAttrs(ctx, level, "work "+outcome, slog.String("task", string(assignment.Task)), slog.Any("tasks", assignment.listTasks()),
		slog.Int("attempt", attempt), slog.Int("events", len(recordedEvents)), slog.Float64("seconds", time.Since(startTime).Seconds()), NewErrorAttr(taskErr))
	return report, err
}

// listTasks returns all tasks of the assignment's batch.
func (a *Assignment) listTasks() []events.TaskID {
	return append([]events.TaskID{a.Task}, a.Followers...)
}

func (p *Project) runAssignment(ctx context.Context, assignment Assignment, attempt int) ([]events.Event, error) {
	err := p.Pool.EnsureEvents(ctx, assignment.After)
	// On a retry, pull first, because an earlier attempt may have pushed recorded answers.
	if err == nil && attempt > 1 {
		err = p.Pool.PullEvents(ctx)
	}
	if err == nil {
		err = p.requireKeys(assignment.Task)
	}
	switch {
	case err != nil:
		return nil, err
	case assignment.Task != runner.RenderTask:
		return p.Harness.RunBatch(ctx, assignment.listTasks(), assignment.Ahead)
	case p.Render != nil:
		return p.Render(ctx)
	}
	return nil, nil
}

// requireKeys returns an error unless this worker has the key of task's department. A render pass needs the keys of all
// departments that have media tools.
func (p *Project) requireKeys(task events.TaskID) error {
	g := p.Harness.Gateway
	council := g.State().Council()
	for _, department := range council.Departments {
		needsKey := department.Name == task.Department() || task == runner.RenderTask && len(department.Tools) > 0
		if needsKey && g.Keys.FindSigner(council.Roster, department.Name) == nil {
			return fmt.Errorf("the key of %s is %w", department.Name, keys.ErrKeyNotFound)
		}
	}
	return nil
}

func (p *Project) newMissingKeyError(department string) error {
	return fmt.Errorf("worker %s %w: the key of %s is %w", p.worker.Name, ErrUnserved, department, keys.ErrKeyNotFound)
}

// redactBlocker removes model and provider messages from blocker, because the engine stores task reports.
func (p *Project) redactBlocker(blocker *runner.TaskBlocker) {
	logHint := "the event log and the log of worker " + p.worker.Name + " say why"
	if blocker.Message = "the task failed; " + logHint; blocker.UnavailableErr != nil {
		unavailableErr, cause := *blocker.UnavailableErr, *blocker.UnavailableErr.Cause
		cause.Message, unavailableErr.Cause, blocker.UnavailableErr = logHint, &cause, &unavailableErr
	}
}

// acquireTask waits for any earlier attempt at the task on this worker to end, then marks the task as running.
func (p *Project) acquireTask(ctx context.Context, assignment Assignment) (release func(), err error) {
	for {
		p.mu.Lock()
		previousAttemptDone := p.doneChannelByTask[assignment.Task]
		if previousAttemptDone == nil {
			break
		}
		p.mu.Unlock()
		select {
		case <-previousAttemptDone:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	defer p.mu.Unlock()
	if assignment.Epoch.After(p.epoch) {
		p.epoch = assignment.Epoch
		p.ResetProviders()
	}
	p.doneChannelByTask[assignment.Task] = make(chan struct{})
	p.worker.metrics.activeTaskCount.Add(1)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.worker.metrics.activeTaskCount.Add(-1)
		close(p.doneChannelByTask[assignment.Task])
		delete(p.doneChannelByTask, assignment.Task)
	}, nil
}

// publishWithGracePeriod is publishHead with a grace period after ctx is canceled.
func (p *Project) publishWithGracePeriod(ctx context.Context) (events.ID, error) {
	ctx, cancel := harness.WithGracePeriod(ctx)
	defer cancel()
	return p.publishHead(ctx)
}

// publishHead pushes the local events, and returns the ID of a remote event at or after all of them.
func (p *Project) publishHead(ctx context.Context) (events.ID, error) {
	if err := p.Pool.PushEvents(ctx); err != nil {
		return events.ID{}, err
	}
	return p.Pool.Remote.FindLastPushedID(ctx)
}

// NewErrorAttr returns the log attributes of err and its remedy. It is empty if err is nil.
func NewErrorAttr(err error) slog.Attr {
	if err == nil {
		return slog.Attr{}
	}
	if remedy := fault.FindRemedy(err); !remedy.IsZero() {
		return slog.Group("", "error", err.Error(), "next", remedy)
	}
	return slog.String("error", err.Error())
}
