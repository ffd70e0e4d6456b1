package distributed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway/remote"
)

// gcInterval is how often git may pack the loose objects that fetches create.
const gcInterval = time.Hour

// WorkerSettings are the user-configurable settings of a Worker.
type WorkerSettings struct {
	// Concurrency is the maximum number of concurrent assignments, over all projects.
	Concurrency int
	// PollInterval is how often each remote is checked for new commits.
	PollInterval time.Duration
	// GracePeriod is how long tasks may continue after the worker is told to stop.
	GracePeriod time.Duration
	// ListenAddress, if not empty, is where /healthz and /metrics are served.
	ListenAddress string
	// Log receives the worker's progress and warnings. The value of an attribute named "next" is a fault.Remedy.
	Log *slog.Logger
}

// Worker is one process that serves projects.
type Worker struct {
	WorkerSettings
	Name, Queue string

	projects map[ProjectID]*Project
	metrics  metrics
}

// AddProject registers p. It must be called before Run.
func (w *Worker) AddProject(p *Project) error {
	id := NewProjectID(p.Harness.Gateway)
	if w.projects[id] != nil {
		return fault.New(fault.Usage, "project %s is listed twice", remote.RedactURL(p.Harness.Gateway.Repo.Origin)).WithHint("List each project once.")
	}
	if w.projects == nil {
		w.projects = map[ProjectID]*Project{}
	}
	w.projects[id], p.worker, p.log, p.doneChannelByTask = p, w, w.Log.With("project", id), map[events.TaskID]chan struct{}{}
	return nil
}

// FindProject returns the registered project with the given ID.
func (w *Worker) FindProject(id ProjectID) (*Project, error) {
	if p := w.projects[id]; p != nil {
		return p, nil
	}
	w.Log.Warn("work for a project that this worker lacks", "project", id, "next", "Give the workers of one task queue the same projects.")
	return nil, fmt.Errorf("worker %s %w: it has no clone of the project", w.Name, ErrUnserved)
}

// CanPlan reports whether the worker holds a Producer's key, which planning requires.
func (w *Worker) CanPlan() bool {
	for _, p := range w.projects {
		if _, hasKey := p.Harness.Gateway.FindProducer(); hasKey {
			return true
		}
	}
	return false
}

// Run executes tasks until ctx is canceled, and then pushes the remaining events.
func (w *Worker) Run(ctx context.Context, engine Engine) error {
	stopHTTP, err := w.startHTTPServer(ctx, engine)
	if err != nil {
		return err
	}
	pollCtx, stop := context.WithCancel(ctx)
	var group sync.WaitGroup
	for id, p := range w.projects {
		group.Go(func() {
			(&remotePoller{Project: p, id: id, engine: engine, lastGC: time.Now()}).pollUntilCanceled(pollCtx)
		})
	}
	w.metrics.isServing.Store(true)
	defer context.AfterFunc(ctx, func() { w.metrics.isServing.Store(false) })()
	w.Log.Info("serving", "queue", w.Queue, "projects", len(w.projects), "concurrency", w.Concurrency, "plans", w.CanPlan())
	err = engine.Serve(ctx, w)
	stop()
	group.Wait()
	for _, p := range w.projects {
		group.Go(func() {
			if _, err := p.publishWithGracePeriod(pollCtx); err != nil {
				p.log.Warn("events stay in this clone until the worker starts again", NewErrorAttr(err))
			}
		})
	}
	group.Wait()
	w.Log.Info("stopped")
	stopErr := stopHTTP()
	return cmp.Or(err, stopErr)
}

// remotePoller converts new commits on a project's remote to signals for the engine.
type remotePoller struct {
	*Project
	id     ProjectID
	engine Engine
	// watch is the request of the watch that was running at the last poll, or nil.
	watch             *RunRequest
	lastAnnouncedHead events.ID
	lastGC            time.Time
	// isAwaiting is set while awaitEnd is running. hasEnded is set when awaitEnd observes the end of the watch.
	isAwaiting, hasEnded atomic.Bool
}

func (p *remotePoller) pollUntilCanceled(ctx context.Context) {
	for ctx.Err() == nil {
		if err := p.pollOnce(ctx); err != nil && ctx.Err() == nil && !errors.Is(err, ErrRunNotFound) {
			p.Session.ReportError(err)
		}
		select {
		case <-time.After(p.worker.PollInterval/2 + rand.N(p.worker.PollInterval/2+1)):
		case <-ctx.Done():
		}
	}
}

// pollOnce pulls, pushes any events that an earlier process left in the clone, and announces a new head to the engine.
func (p *remotePoller) pollOnce(ctx context.Context) error {
	if err := p.Pool.PullEvents(ctx); err != nil {
		return err
	}
	head, err := p.publishHead(ctx)
	if err != nil {
		return err
	}
	if err := p.collectGarbage(ctx); err != nil {
		return err
	}
	if err := p.restoreLostWatch(ctx); err != nil || head == p.lastAnnouncedHead {
		return err
	}
	if err = p.engine.AnnounceCommit(ctx, p.id, head); err == nil {
		p.lastAnnouncedHead = head
	}
	return err
}

func (p *remotePoller) restoreLostWatch(ctx context.Context) error {
	watch, err := p.engine.FindWatch(ctx, p.id)
	if p.hasEnded.Swap(false) {
		p.watch = nil
	}
	if errors.Is(err, ErrRunNotFound) && p.watch != nil {
		p.log.Warn("the watch was lost, and starts again from the log")
		return p.engine.ResumeRun(ctx, *p.watch)
	}
	if err == nil {
		p.watch = watch
	}
	if p.watch != nil && !p.isAwaiting.Swap(true) {
		go p.awaitEnd(ctx)
	}
	return err
}

// awaitEnd sets hasEnded as soon as the watch ends. Temporal may delete the record before the next poll, and the watch would
// then be restarted as lost.
func (p *remotePoller) awaitEnd(ctx context.Context) {
	defer p.isAwaiting.Store(false)
	if _, err := p.engine.AwaitEnd(ctx, p.id); err == nil {
		p.hasEnded.Store(true)
	}
}

func (p *remotePoller) collectGarbage(ctx context.Context) (err error) {
	if time.Since(p.lastGC) > gcInterval {
		p.lastGC = time.Now()
		_, err = p.Harness.Gateway.Repo.Git().Run(ctx, "-c", "gc.auto=6700", "-c", "gc.autoDetach=false", "gc", "--auto", "--quiet")
	}
	return err
}
