package project

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway/remote"
	"spiral/harness/distributed"
)

// WorkerOptions configures RunWorker.
type WorkerOptions struct {
	TemporalOptions
	distributed.WorkerSettings
	// Projects are directories of clones, or URLs of remotes to clone into the home directory.
	Projects []string
	// Timeline is the timeline to serve in each project. If it is empty, the checked-out timeline is served.
	Timeline string
	// PushesPerMinute limits the pushes to each remote, with 0 for no limit. If it is nil, the remote's URL determines the limit.
	PushesPerMinute *int
}

// RunWorker executes the tasks of runs that use RunOptions.Workers, until ctx is canceled.
func RunWorker(ctx context.Context, env *Environment, options WorkerOptions) error {
	host, _ := os.Hostname() // ignore the error: the process ID alone is a sufficient name
	name := fmt.Sprintf("%d@%s", os.Getpid(), host)
	options.Log = options.Log.With("worker", name)
	worker := &distributed.Worker{WorkerSettings: options.WorkerSettings, Name: name, Queue: options.Queue}
	engine, err := env.DialTemporal(ctx, options.ServerOptions, worker.Log)
	if err != nil {
		return err
	}
	defer engine.Close()
	// Open the projects recursively, so that all of them stay open while the worker runs.
	var serveProjects func(names []string) error
	serveProjects = func(names []string) error {
		if len(names) == 0 {
			return worker.Run(ctx, engine)
		}
		dir, err := env.ensureClone(ctx, names[0])
		if err != nil {
			return err
		}
		return env.withLogger(worker.Log).WithProject(ctx, Location{dir, options.Timeline}, func(p *Project) error {
			log := worker.Log.With("project", distributed.NewProjectID(p.Gateway))
			return env.withLogger(log).AttachGateway(p.Gateway).addToWorker(ctx, worker, log, options.PushesPerMinute, func() error { return serveProjects(names[1:]) })
		})
	}
	return serveProjects(options.Projects)
}

// ensureClone returns name's directory if it is inside a clone. Otherwise name is a remote, which is cloned into the home directory once.
func (e *Environment) ensureClone(ctx context.Context, name string) (string, error) {
	pathExists := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}
	localPath := e.ResolvePath(name)
	if isBare := pathExists(filepath.Join(localPath, "objects")); pathExists(localPath) && (!isBare || name == ".") {
		return localPath, nil
	}
	home, err := e.LocateHome()
	if err != nil {
		return "", err
	}
	url := e.ResolveRemoteURL(name)
	dir := filepath.Join(home, "clones", events.NewKey(remote.RedactURL(url)).String())
	if pathExists(dir) {
		return dir, nil
	}
	// Clone into partialDir and then rename it, so that an interrupted clone is never used.
	partialDir := dir + ".partial"
	if err := os.RemoveAll(partialDir); err != nil {
		return "", err
	}
	if err := remote.CloneProject(ctx, url, partialDir, false); err != nil {
		return "", err
	}
	return dir, os.Rename(partialDir, dir)
}

// addToWorker registers the project with worker, and calls serve while its session is open.
func (p *Project) addToWorker(ctx context.Context, worker *distributed.Worker, log *slog.Logger, pushesPerMinute *int, serve func() error) error {
	g, council := p.Gateway, p.Council()
	origin, err := p.OpenRemote()
	if err != nil {
		return err
	}
	origin.IsInteractive, origin.OnSync = false, worker.RecordSync
	if pushesPerMinute != nil {
		origin.LimitPushes(*pushesPerMinute)
	}
	catalog := p.newCatalog()
	departments := slices.DeleteFunc(slices.Clone(council.Order), func(name string) bool { return g.Keys.FindSigner(council.Roster, name) == nil })
	if len(departments) == 0 {
		return fault.New(fault.Failed, "no department's key for %s is on this machine", remote.RedactURL(g.Repo.Origin)).
			WithStep(fault.TransferKeys, KeysVariable)
	}
	log.Info("opened", "remote", remote.RedactURL(g.Repo.Origin), "departments", departments)
	// Only warn about an unavailable model, because its tasks may be routed to another queue.
	p.env.warn(p.checkAvailable(ctx, catalog))
	poolCtx, cancelPool := context.WithCancel(context.WithoutCancel(ctx))
	pool := remote.NewPool(poolCtx, origin)
	pool.OnRetry = func(err error) { log.Warn("waiting for the remote", distributed.NewErrorAttr(err)) }
	defer pool.Close()
	defer cancelPool()
	reviews, warning, err := p.openRunReviews(origin)
	if p.env.warn(warning); err != nil {
		return err
	}
	remoteSession := p.newRemoteSession(pool.Lease, reviews, func(err error) { log.Warn("recoverable error", distributed.NewErrorAttr(err)) })
	return p.withSession(ctx, catalog, pool, pool, func(s *session) error {
		poller, err := s.newItemPoller(ctx)
		if err != nil {
			return err
		}
		workerProject := &distributed.Project{Harness: s.harness, Pool: pool, Session: remoteSession, ResetProviders: catalog.ResetProviders}
		if poller != nil {
			workerProject.Poller = poller
		}
		if p.template().Orders != nil || p.Council().HasAssetOrders() {
			workerProject.Render = s.renderAssets
		}
		if err = worker.AddProject(workerProject); err == nil {
			err = serve()
		}
		return p.finishRun(ctx, nil, err)
	})
}

// logReporter writes a worker's warnings and notices to its structured log. Prompts go to the embedded Reporter.
type logReporter struct {
	Reporter
	log *slog.Logger
}

// withLogger returns a copy of the environment that reports to log.
func (e *Environment) withLogger(log *slog.Logger) *Environment {
	env := *e
	env.Reporter = logReporter{e.selectReporter(), log}
	return &env
}

func (r logReporter) Warn(err error) {
	if !errors.Is(err, context.Canceled) {
		r.log.Warn(RedactCredentials(err.Error()), "next", fault.FindRemedy(err))
	}
}

func (r logReporter) Notify(notice Notice) {
	switch notice := notice.(type) {
	case ReviewEventRecorded:
		r.log.Info("recorded an event from the review", "event", notice.Event.ID)
	case ReviewSubmitted:
		r.log.Info("submitted the work for review")
	case BatchAwaited:
		r.log.Info("waiting for a batch", "model", notice.Model, "batch", notice.BatchID)
	case StandardTierUsed:
		r.log.Warn("the provider refused the discounted tier", "model", notice.Model)
	case GrantsAdded:
		r.Reporter.Notify(notice)
	}
}
