package project

import (
	"context"
	"log/slog"
	"slices"
	"strings"

	"spiral/events/fault"
	"spiral/gateway/remote"
	"spiral/harness/distributed"
	"spiral/harness/models"
	"spiral/harness/runner"
)

// TemporalOptions are the settings on which a run and its workers must agree.
type TemporalOptions struct {
	distributed.ServerOptions
	// Queue is the name of the task queue.
	Queue string
}

// WorkerRunOptions configures a run that workers execute.
type WorkerRunOptions struct {
	TemporalOptions
	// Routes maps a department name, or "media" for render passes, to a task queue other than Queue.
	Routes map[string]string
	// Detach starts a watch on the workers and returns without waiting.
	Detach bool
}

// listRoutableNames returns the valid keys of WorkerRunOptions.Routes.
func (p *Project) listRoutableNames() []string {
	return append(slices.Clone(p.Council().Order), runner.RenderTask.Department())
}

func (p *Project) checkRoutes(routes map[string]string) error {
	names := p.listRoutableNames()
	for name, queue := range routes {
		if !slices.Contains(names, name) || strings.TrimSpace(queue) == "" {
			return fault.New(fault.Usage, "invalid route %s=%s: expected a department and a task queue", name, queue).WithHint("Choose from: %s.", strings.Join(names, ", "))
		}
	}
	return nil
}

// runOnWorkers starts the run on Temporal, and holds this clone's runner lock while it follows the progress.
func (p *Project) runOnWorkers(ctx context.Context, catalog *models.Catalog, options *RunOptions) (result *RunResult, err error) {
	g, workerOptions := p.Gateway, options.Workers
	origin := p.findRemote()
	if origin == nil {
		return nil, fault.New(fault.Failed, "workers share a project through its remote, and this project has no remote").WithStep(fault.Publish)
	}
	lease, err := remote.NewLease(origin)
	if err != nil {
		return nil, err
	}
	if err = p.checkRoutes(workerOptions.Routes); err != nil {
		return nil, err
	}
	engine, err := p.env.DialTemporal(ctx, workerOptions.ServerOptions, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	remoteSession := p.newRemoteSession(lease, nil, p.env.warn)
	err = runner.WithExclusiveLock(ctx, g, func() error {
		if err := p.RecordCommits(ctx); err != nil {
			return err
		}
		if err := lease.TransferToWorkers(ctx, options.TakeOver); err != nil {
			return err
		}
		scope, err := p.prepareRun(ctx, catalog, options, true)
		if err != nil {
			return err
		}
		origin.IsInteractive = false
		request := distributed.RunRequest{
			Project: distributed.NewProjectID(g), RunScope: scope, Watch: options.Watch || workerOptions.Detach,
			Queue: workerOptions.Queue, Routes: workerOptions.Routes, Departments: p.listRoutableNames(), StartPosition: g.State().Head().Position,
		}
		if workerOptions.Detach {
			result, err = p.startDetached(ctx, engine, request)
		} else {
			result, err = p.monitorWorkers(ctx, &distributed.Monitor{Engine: engine, Request: request, Session: remoteSession, OnProgress: func(update runner.Update) { p.reportUpdate(scope, update) }, RecordCommits: p.RecordCommits})
		}
		return err
	})
	return result, err
}

func (p *Project) startDetached(ctx context.Context, engine distributed.Engine, request distributed.RunRequest) (*RunResult, error) {
	if err := engine.StartRun(ctx, request); err != nil {
		return nil, err
	}
	p.env.warn(engine.DiagnoseStall(ctx, request, nil))
	return &RunResult{Outcome: Detached, WatchID: request.Project}, nil
}

func (p *Project) monitorWorkers(ctx context.Context, monitor *distributed.Monitor) (*RunResult, error) {
	runnerResult, err := monitor.Run(ctx)
	p.env.notify(WorkStopped{})
	if err = p.finishRun(ctx, nil, err); err != nil {
		return nil, err
	}
	monitor.Session.ReportError(monitor.Session.Remote.FetchCurrentAssets(ctx))
	return p.summarizeRun(monitor.Request.RunScope, runnerResult)
}
