package board

import (
	"context"
	"sync"

	"spiral/events"
	"spiral/events/fault"
)

// jobKind identifies background work that outlives a request. A timeline runs at most one job of each kind.
type jobKind int

const (
	runJob jobKind = iota
	// mediaJob renders images or the preview video.
	mediaJob
	exportJob
	jobKindCount
)

type jobState struct {
	Busy    bool
	Failure pageError
	// FailedAt is the timeline's head when the job failed.
	FailedAt events.Hash
}

type jobStates [jobKindCount]jobState

// Runner returns the state of the runner that this Board started.
func (s jobStates) Runner() jobState { return s[runJob] }

// Media returns the state of the job that renders images or the video.
func (s jobStates) Media() jobState { return s[mediaJob] }

// Export returns the state of the job that writes the signed export.
func (s jobStates) Export() jobState { return s[exportJob] }

type jobSet struct {
	mu          sync.Mutex
	stateByKind jobStates
	stopFuncs   [jobKindCount]func()
}

func (j *jobSet) copyStates() jobStates {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.stateByKind
}

// startJob calls run in a goroutine, unless a job of the same kind is running.
func (r *timelineSession) startJob(kind jobKind, run func(context.Context) error) {
	j := &r.jobs
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.stateByKind[kind].Busy {
		return
	}
	ctx, cancel := context.WithCancel(r.board.ctx)
	done := make(chan struct{})
	j.stateByKind[kind], j.stopFuncs[kind] = jobState{Busy: true}, func() { cancel(); <-done }
	r.board.goroutines.Go(func() {
		defer close(done)
		defer cancel()
		var finalState jobState
		if err := run(ctx); err != nil && ctx.Err() == nil {
			finalState.Failure, finalState.FailedAt = newPageError(err), r.State().Head().Commit
			r.board.stopIfIndexDamaged(r, err)
		}
		j.mu.Lock()
		defer j.mu.Unlock()
		j.stateByKind[kind] = finalState
	})
}

// cancelRunner cancels the runner's job and waits until it exits.
func (j *jobSet) cancelRunner() {
	j.mu.Lock()
	stop := j.stopFuncs[runJob]
	j.mu.Unlock()
	if stop != nil {
		stop()
	}
}

// hostActions are the actions that run on this machine, outside [Project.Act].
var hostActions = map[string]actionHandler{
	"run": (*action).startRunner, "halt": (*action).stopRunner, "draw": (*action).renderImages, "cut": (*action).makeVideo, "sync": (*action).syncRemote,
	"retry": (*action).restartRunner, "commit": (*action).commitEdits, "export": (*action).exportSigned, "upload": (*action).uploadDraft, "discard": (*action).discardDraft,
}

func (a *action) startRunner(context.Context) (actionResult, error) {
	if !a.project().IsRunning() {
		a.takesGuesses.Store(a.form.Has("guess"))
		a.startWatch(a.form.Has("take-over"))
	}
	return actionResult{Message: "The council is starting."}, nil
}

func (r *timelineSession) startWatch(takeOver bool) {
	r.startJob(runJob, func(ctx context.Context) error { return r.project().Watch(ctx, r.takesGuesses.Load(), takeOver) })
}

// restartRunner retries the tasks that the session's runner has given up on. It never starts a runner that was not running.
func (a *action) restartRunner(context.Context) (actionResult, error) {
	if !a.jobs.copyStates().Runner().Busy {
		return actionResult{}, fault.New(fault.Refused, "the Board has no runner on this timeline").WithHint("Start the council.")
	}
	a.jobs.cancelRunner()
	a.startWatch(false)
	return actionResult{Message: "The council is trying again."}, nil
}

func (a *action) commitEdits(ctx context.Context) (actionResult, error) {
	eventCount, err := a.project().CommitEdits(ctx)
	return actionResult{Message: chooseString(eventCount == 0, "No file has an unrecorded edit.", "Your edits are recorded.")}, err
}

func (a *action) stopRunner(context.Context) (actionResult, error) {
	a.jobs.cancelRunner()
	return actionResult{Message: "Paused. Nothing that was recorded is lost."}, nil
}

func (a *action) renderImages(context.Context) (actionResult, error) {
	a.startJob(mediaJob, func(ctx context.Context) error {
		_, err := a.project().RenderBuiltinAssets(ctx)
		return err
	})
	return actionResult{Message: "The pictures appear as they are drawn."}, nil
}

func (a *action) makeVideo(context.Context) (actionResult, error) {
	a.startJob(mediaJob, func(ctx context.Context) error {
		if _, err := a.project().RenderBuiltinAssets(ctx); err != nil {
			return err
		}
		return a.renderVideo(ctx)
	})
	return actionResult{Message: "The cut is being made."}, nil
}

func (a *action) syncRemote(ctx context.Context) (actionResult, error) {
	return actionResult{Message: "You and the team have each other’s work."}, a.project().Sync(ctx)
}
