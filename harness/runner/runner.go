// Package runner schedules wakes. Every engine uses its Scheduler, and Run is the in-process engine. All durable state is in the
// log, so a run can be killed at any point and restarted.
package runner

import (
	"context"
	"errors"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway"
	"spiral/gateway/calls"
	"spiral/gateway/live"
	"spiral/harness"
	"spiral/store"
)

// checkoutInterval is the interval between updates of the work tree while tasks run.
const checkoutInterval = 3 * time.Second

// ErrAlreadyRunning means that another process runs the timeline in this clone.
var ErrAlreadyRunning = errors.New("another runner is active")

// Options configures a run.
type Options struct {
	RunScope
	// Watch keeps the run alive, waiting for commits, until its context ends.
	Watch bool
	// Unattended records a failure in the log, and starts no work while one is recorded, unless RetryFailed is set.
	Unattended, RetryFailed bool
	// IsShared acquires the runner lock in shared mode, so that several runs in this clone can hold it concurrently.
	IsShared bool
	// Share, if set, limits the run's wakes to its share of a semaphore that several projects use.
	Share *Share
	// ResetProviders, if set, is called before a watch retries the providers that were unavailable.
	ResetProviders func()
	// Render, if set, renders the assets that the artifacts require, and returns the events that it appended.
	Render func(context.Context) ([]events.Event, error)
	// OnProgress receives each progress update. It is called from one goroutine.
	OnProgress func(Update)
	// RecordCommits records plain commits that people make on the branch during a watch.
	RecordCommits func(context.Context) error
	// Sync, if set, synchronizes with the remote. It is called every SyncInterval in the background, and whenever the run is
	// idle.
	Sync         func(ctx context.Context, isIdle bool)
	SyncInterval time.Duration
}

// Update is a progress report.
type Update struct {
	// Events are the events appended since the last update, except reservations and settlements.
	Events       []events.Event
	RunningTasks []events.TaskID
	DueCount     int
	// Problem is an error that did not end the run.
	Problem error
	// IsIdle is set if a watch has no runnable task. Result then lists the reasons for any unfinished work.
	IsIdle bool
	Result Result
}

// runner is the in-process TaskExecutor.
type runner struct {
	Scheduler
	options Options
	harness *harness.Harness

	cancelByTask map[events.TaskID]context.CancelCauseFunc
	results      chan taskResult
	// rejectedCommit is the last commit on the branch that could not be recorded.
	rejectedCommit events.Hash
}

type taskResult struct {
	task   events.TaskID
	events []events.Event
	err    error
}

// IsRunning reports whether a process holds the runner lock of timeline.
func IsRunning(repo *store.Repo, timeline string) bool {
	return newRunnerLock(repo, timeline).IsInUse()
}

// WithExclusiveLock runs action while holding the timeline's runner lock, or returns ErrAlreadyRunning.
func WithExclusiveLock(ctx context.Context, g *gateway.Gateway, action func() error) error {
	return runWithLock(ctx, g, store.Lock.TryWithLock, action)
}

func runWithLock(ctx context.Context, g *gateway.Gateway, tryWithLock func(store.Lock, context.Context, func() error) (bool, error), action func() error) error {
	isAcquired, err := tryWithLock(newRunnerLock(g.Repo, g.Timeline), ctx, action)
	if !isAcquired && err == nil {
		err = fault.New(fault.Failed, "%w on timeline %s", ErrAlreadyRunning, g.Timeline).WithStep(fault.FollowStatus)
	}
	return err
}

func newRunnerLock(repo *store.Repo, timeline string) store.Lock {
	return repo.NewLock("runner-" + timeline)
}

// Run executes tasks until none can continue without a person.
func Run(ctx context.Context, h *harness.Harness, options Options) (Result, error) {
	r := &runner{options: options, harness: h, cancelByTask: map[events.TaskID]context.CancelCauseFunc{}, results: make(chan taskResult, 256)}
	r.Scheduler = Scheduler{RunScope: options.RunScope, Gateway: h.Gateway, Handlers: h.Handlers, Executor: r, HasAssets: options.Render != nil, OnProgress: options.OnProgress}
	r.StartPosition = h.Gateway.State().Head().Position
	tryWithLock := store.Lock.TryWithLock
	if options.IsShared {
		tryWithLock = store.Lock.TryWithSharedLock
	}
	if options.IsEconomy {
		ctx = calls.WithEconomy(ctx)
	}
	err := runWithLock(ctx, r.Gateway, tryWithLock, func() error { return r.recordFailure(ctx, r.runLoop(ctx)) })
	result := r.Result()
	result.IsSuspended = len(result.Failures) == 0 && r.isSuspended()
	return result, err
}

func (r *runner) runLoop(ctx context.Context) (err error) {
	live.NewStream(r.Gateway).StartRun(r.StartPosition)
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		cancel()
		for range len(r.Running) {
			r.OnProgress(Update{Events: (<-r.results).events})
		}
	}()
	var refChanges <-chan struct{}
	if r.options.Watch {
		if refChanges, err = r.Gateway.Repo.WatchTimeline(ctx, r.Gateway.Timeline); err != nil {
			return err
		}
	}
	defer r.syncInBackground(ctx)()
	for err = r.Gateway.Refresh(ctx); err == nil; {
		if err = r.runAndSync(ctx, refChanges); err != nil || !r.options.Watch {
			break
		}
		err = r.waitForEvent(ctx, refChanges)
	}
	return err
}

// runUntilIdle returns when no task is running or can start, and no gate can open or close.
func (r *runner) runUntilIdle(ctx context.Context, refChanges <-chan struct{}) error {
	if r.isSuspended() {
		return nil
	}
	checkoutTicker := time.NewTicker(checkoutInterval)
	defer checkoutTicker.Stop()
	refreshTicker := time.NewTicker(refreshInterval)
	defer refreshTicker.Stop()
	for {
		if hasProgressed, err := r.Step(ctx); err != nil || !hasProgressed && len(r.Running) == 0 {
			return err
		} else if hasProgressed {
			continue
		}
		var err error
		select {
		case result := <-r.results:
			err = r.handleResult(result)
			for err == nil && len(r.results) > 0 {
				err = r.handleResult(<-r.results)
			}
		case <-refChanges:
			err = r.refreshAndRecordCommits(ctx)
		case <-refreshTicker.C:
			err = r.Gateway.Refresh(ctx)
		case <-checkoutTicker.C:
			_, err = r.Gateway.UpdateCheckout(ctx)
		}
		if err != nil {
			return err
		}
	}
}

func (r *runner) handleResult(result taskResult) error {
	blocker := FindBlocker(result.task, result.err)
	delete(r.cancelByTask, result.task)
	r.CompleteTask(result.task, blocker)
	r.reportProgress(Update{Events: result.events})
	if blocker != nil || errors.Is(result.err, calls.ErrSuperseded) {
		return nil
	}
	return result.err
}

func (r *runner) Start(ctx context.Context, tasks []events.TaskID, ignoreGate bool) {
	task := tasks[0]
	ctx, cancel := context.WithCancelCause(ctx)
	r.cancelByTask[task] = cancel
	go func() {
		defer cancel(nil)
		result := taskResult{task: task}
		if task == RenderTask {
			result.events, result.err = r.options.Render(ctx)
		} else {
			result.err = r.options.Share.WithSlot(ctx, func() (err error) {
				result.events, err = r.harness.RunBatch(ctx, tasks, ignoreGate)
				return err
			})
		}
		if errors.Is(context.Cause(ctx), errStopped) {
			result.err = nil
		}
		r.results <- result
	}()
}

func (r *runner) Stop(task events.TaskID) { r.cancelByTask[task](errStopped) }
