package distributed

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/harness/runner"
	"spiral/store/retry"
)

const (
	// stallTimeout is the duration without new events after which the Monitor calls Engine.DiagnoseStall.
	stallTimeout = 5 * time.Second
	// stopTimeout is how long an interrupted Monitor waits for the workers to release their claim.
	stopTimeout  = 30 * time.Second
	queryTimeout = 3 * time.Second
)

// ErrRunNotFound means that the engine has no record of a run.
var ErrRunNotFound = errors.New("run not found")

// Monitor is the client side of a run on workers. It executes no task, and needs no department's key.
type Monitor struct {
	Engine  Engine
	Request RunRequest
	// Session provides the remote, and receives the errors that do not end the run.
	Session    *runner.RemoteSession
	OnProgress func(runner.Update)
	// RecordCommits records the plain git commits on the branch.
	RecordCommits func(context.Context) error

	reportedHead state.Head
	lastActivity time.Time
	idlePosition int64
	latestPlan   Plan
}

// Run starts the run and reports its progress until it ends. Canceling ctx stops the run. If the engine loses the run, it is
// restarted.
func (m *Monitor) Run(ctx context.Context) (runner.Result, error) {
	g := m.Session.Remote.Gateway
	m.reportedHead, m.lastActivity = g.State().Head(), time.Now()
	if err := m.Engine.StartRun(ctx, m.Request); err != nil {
		return runner.Result{}, err
	}
	var finalPlan Plan
	endErrors := make(chan error, 1)
	go func() {
		var err error
		finalPlan, err = m.awaitEnd(ctx)
		endErrors <- err
	}()
	for {
		select {
		case <-time.After(m.Session.Remote.SyncInterval()):
			m.pollProgress(ctx)
		case err := <-endErrors:
			if ctx.Err() != nil {
				return runner.Result{}, m.stopRun(ctx)
			}
			if err == nil {
				_, err = m.Session.Remote.PullEvents(ctx)
				m.reportProgress(ctx)
			}
			return finalPlan.BuildResult(g), cmp.Or(finalPlan.Problem.Err(), err)
		}
	}
}

func (m *Monitor) awaitEnd(ctx context.Context) (finalPlan Plan, err error) {
	err = retry.Do(ctx, retry.Policy{InitialDelay: time.Second}, func() (err error) {
		finalPlan, err = m.Engine.AwaitEnd(ctx, m.Request.Project)
		if errors.Is(err, ErrRunNotFound) {
			m.Session.ReportError(fault.New(fault.Failed, "Temporal has no record of the run, so the run restarts from the log").WithHint("Nothing is lost."))
			err = m.Engine.StartRun(ctx, m.Request)
		} else if _, isUnreachable := errors.AsType[*UnreachableError](err); !isUnreachable {
			return err
		}
		m.Session.ReportError(err)
		return retry.MarkTransient(cmp.Or(err, ErrRunNotFound))
	})
	return finalPlan, err
}

// UnreachableError means that the engine's server does not respond.
type UnreachableError struct{ Address, Message string }

func (e *UnreachableError) Error() string {
	return "Temporal at " + e.Address + " cannot be reached: " + e.Message
}

// pollProgress pushes this clone's new events, and reports the workers' new events.
func (m *Monitor) pollProgress(ctx context.Context) {
	g := m.Session.Remote.Gateway
	m.Session.ReportError(m.RecordCommits(ctx))
	report, err := m.Session.Remote.SyncEvents(ctx, false)
	m.Session.ReportError(err)
	queryCtx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	currentPlan, err := m.Engine.GetLatestPlan(queryCtx, m.Request.Project)
	if err == nil {
		m.latestPlan = currentPlan
	}
	hasPersonEvent := m.reportProgress(ctx)
	head := g.State().Head()
	if hasPersonEvent || report.PushedCount > 0 {
		_ = m.Engine.AnnounceCommit(ctx, m.Request.Project, head.ID) // ignore the error: workers also poll the remote
	}
	_, checkoutErr := g.UpdateCheckout(ctx)
	m.Session.ReportError(checkoutErr)
	switch isIdle := m.latestPlan.State.IdlePosition == head.Position; {
	case isIdle && m.Request.Watch && m.idlePosition != head.Position:
		m.idlePosition = head.Position
		m.OnProgress(runner.Update{IsIdle: true, Result: m.latestPlan.BuildResult(g)})
		m.Session.ReportError(m.latestPlan.Problem.Err())
	case !isIdle && time.Since(m.lastActivity) > stallTimeout:
		m.lastActivity = time.Now()
		var departments []string
		for task := range m.latestPlan.State.Scheduler.Running {
			departments = append(departments, task.Department())
		}
		slices.Sort(departments)
		m.Session.ReportError(m.Engine.DiagnoseStall(ctx, m.Request, slices.Compact(departments)))
	}
}

// reportProgress reports the departments' new events, except call bookkeeping. It returns whether a person appended an event.
func (m *Monitor) reportProgress(ctx context.Context) (hasPersonEvent bool) {
	g := m.Session.Remote.Gateway
	s := g.State()
	update := runner.Update{RunningTasks: slices.Sorted(maps.Keys(m.latestPlan.State.Scheduler.Running)), DueCount: m.latestPlan.Due}
	reportedCommit, err := g.FindSharedEvent(ctx, m.reportedHead.Commit)
	for hash := s.Head().Commit; hash != reportedCommit && err == nil; {
		var entry *events.Entry
		if entry, hash, err = g.ReadEntry(hash); err != nil {
			break
		}
		switch m.lastActivity = time.Now(); {
		case s.Council().FindDepartment(entry.Actor.Name) == nil:
			hasPersonEvent = true
		case !entry.Type().IsBookkeeping() || entry.Type() == events.WakeRecorded:
			update.Events = append(update.Events, entry.Event)
		}
	}
	slices.Reverse(update.Events)
	m.reportedHead, update.Problem = s.Head(), err
	m.OnProgress(update)
	return hasPersonEvent
}

func (m *Monitor) stopRun(canceledCtx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(canceledCtx), stopTimeout)
	defer cancel()
	err := m.Engine.StopRun(ctx, m.Request.Project)
	if err == nil {
		err = m.Engine.DiagnoseStall(ctx, m.Request, nil)
	}
	if err == nil {
		_, err = m.Engine.AwaitEnd(ctx, m.Request.Project)
	}
	if err != nil && !errors.Is(err, ErrRunNotFound) {
		m.Session.ReportError(fault.New(fault.Failed, "the workers have not confirmed that they stopped: %v", err).
			WithStep(fault.TakeOver))
	}
	_, err = m.Session.Remote.PullEvents(ctx)
	m.Session.ReportError(err)
	m.reportProgress(ctx)
	return canceledCtx.Err()
}
