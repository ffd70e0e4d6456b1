package project

import (
	"context"
	"errors"

	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/plan"
	"spiral/gateway/live"
	"spiral/harness/models"
	"spiral/harness/runner"
)

// RunOptions configures Run. The zero value runs in this process until the work is done or needs a person.
type RunOptions struct {
	// Watch keeps the run alive, waiting for new commits, until its context is canceled.
	Watch bool
	// TakeGuesses answers each ASK with the council's guess. It never raises a cap.
	TakeGuesses bool
	// IsEconomy uses each language model's flex tier or batch API, which halves its price and can delay a call by a day.
	IsEconomy bool
	// Until names the last gate to open.
	Until string
	// OnlyPaths limits the run to the subjects of these paths.
	OnlyPaths []string
	// Offline ignores the remote, so paid calls are made without a lease.
	Offline bool
	// TakeOver ends another machine's claim on the timeline.
	TakeOver bool
	// Unattended records a failure in the log, and starts no work while one is recorded, unless RetryFailed is set.
	Unattended, RetryFailed bool
	// IsShared lets this run process work items concurrently with other runs in this clone that also set it.
	IsShared bool
	// ReportCost sends the Reporter a CostEstimate before the project's first paid call.
	ReportCost bool
	// Workers, if not nil, delegates the work to workers instead of doing it in this process.
	Workers *WorkerRunOptions
	// OnStart, if not nil, is called once the preconditions have been checked. An error cancels the run.
	OnStart func() error

	// share is this project's share of a semaphore, set by ShareConcurrency, or nil.
	share *runner.Share
}

// ShareConcurrency returns the options for each project in group, which are to run concurrently within the group's limit.
func (o RunOptions) ShareConcurrency(group *config.Projects) []RunOptions {
	semaphore := runner.NewFairSemaphore(group.Concurrency)
	projectOptions := make([]RunOptions, len(group.Projects))
	for i, member := range group.Projects {
		projectOptions[i] = o
		projectOptions[i].share, projectOptions[i].TakeGuesses = semaphore.AddShare(*member.Share), o.TakeGuesses || member.TakeGuesses
	}
	return projectOptions
}

// Run executes wakes until the work is done or requires a person. If the run ends with blocked work, it returns both a result
// and an error.
func (p *Project) Run(ctx context.Context, options RunOptions) (*RunResult, error) {
	catalog := p.newCatalog()
	if err := p.requireCurrentFormat(ctx, options.Offline); err != nil {
		return nil, err
	}
	if options.IsShared && (p.Council().Work == nil || p.HasRemote()) {
		return nil, fault.New(fault.Usage, "shared runs need a project that has work items and no remote").WithHint("Raise `concurrency` in spiral.toml for more workers in one run.")
	}
	if options.Workers != nil {
		return p.runOnWorkers(ctx, catalog, &options)
	}
	return p.runLocally(ctx, catalog, &options)
}

func (p *Project) runLocally(ctx context.Context, catalog *models.Catalog, options *RunOptions) (*RunResult, error) {
	remoteSession, err := p.openRemoteSession(ctx, options)
	if err != nil {
		return nil, err
	}
	if err := p.RecordCommits(ctx); err != nil {
		return nil, err
	}
	scope, err := p.prepareRun(ctx, catalog, options, remoteSession != nil)
	if err != nil {
		return nil, err
	}
	var result *RunResult
	err = p.withSession(ctx, catalog, selectLease(remoteSession), nil, func(s *session) error {
		stopPolling, err := s.startItemPolling(ctx, options.Watch)
		if err != nil {
			return err
		}
		runnerOptions := runner.Options{
			RunScope: scope, Watch: options.Watch,
			Unattended: options.Unattended, RetryFailed: options.RetryFailed, IsShared: options.IsShared, Share: options.share,
			ResetProviders: catalog.ResetProviders, Render: s.renderAssets, OnProgress: func(update runner.Update) { p.reportUpdate(scope, update) }, RecordCommits: p.RecordCommits,
		}
		if scope.MinConcurrency > 0 {
			runnerOptions.Share = nil // a wake that waits for a batch must not hold one of the group's slots
		}
		if remoteSession != nil {
			runnerOptions.Sync, runnerOptions.SyncInterval = remoteSession.Sync, remoteSession.Remote.SyncInterval()
		}
		runnerResult, err := runner.Run(ctx, s.harness, runnerOptions)
		stopPolling()
		p.env.notify(WorkStopped{})
		if errors.Is(err, runner.ErrAlreadyRunning) {
			return err
		}
		if err == nil {
			p.env.warn(s.harness.Executor.SettleEndedBatches(ctx, p.Gateway, s.harness.ResolveModel))
		}
		if err = p.finishRun(ctx, remoteSession, err); err == nil {
			result, err = p.summarizeRun(scope, runnerResult)
		}
		return err
	})
	return result, err
}

// prepareRun checks the preconditions that every engine shares, and returns the scope of the run.
func (p *Project) prepareRun(ctx context.Context, catalog *models.Catalog, options *RunOptions, usesRemote bool) (runner.RunScope, error) {
	scope, err := p.resolveRunScope(options)
	if err != nil {
		return scope, err
	}
	if err := p.env.CheckCouncil(p.Council(), p.Gateway.ReadFile); err != nil {
		return scope, err
	}
	if err := catalog.CheckRetiredMedia(p.Council()); err != nil {
		return scope, err
	}
	if options.Workers == nil {
		err = p.checkAvailable(ctx, catalog)
	} else {
		err = p.requireCodeRemote()
	}
	if err == nil {
		err = p.checkFunding(ctx, usesRemote)
	}
	if err == nil && options.IsEconomy {
		p.applyEconomy(catalog, &scope)
	}
	if err == nil && options.ReportCost {
		err = p.notifyFirstCost(catalog, options.IsEconomy)
	}
	if err == nil && options.OnStart != nil {
		err = options.OnStart()
	}
	return scope, err
}

// checkAvailable returns an error unless this machine can call the council's models, run its commands and call its servers.
func (p *Project) checkAvailable(ctx context.Context, catalog *models.Catalog) error {
	if err := catalog.CheckAvailable(p.Gateway); err != nil {
		return err
	}
	return p.newHost().CheckAvailable(ctx, p.Gateway.State())
}

// resolveRunScope validates options.Until, and converts options.OnlyPaths to subjects.
func (p *Project) resolveRunScope(options *RunOptions) (runner.RunScope, error) {
	scope := runner.RunScope{TakeGuesses: options.TakeGuesses, Until: options.Until}
	if options.Until != "" && p.Council().GateIndex(options.Until) < 0 {
		return scope, fault.New(fault.Usage, "unknown gate %q", options.Until).WithStep(fault.ListGates)
	}
	for _, name := range options.OnlyPaths {
		path, err := p.ResolveLogPath(p.ViewLatestState(), name)
		if err != nil {
			return scope, err
		}
		subjects := plan.FindSubjectsForPath(p.Gateway.State(), path)
		if len(subjects) == 0 {
			return scope, fault.New(fault.Usage, "%s does not belong to a single subject", path).WithHint("Specify a file that a task reads or writes for one subject.")
		}
		scope.Only.Subjects = append(scope.Only.Subjects, subjects...)
	}
	return scope, nil
}

// reportUpdate forwards a runner's update to the Reporter. When a watch becomes idle, it also publishes the cause for the Board.
func (p *Project) reportUpdate(scope runner.RunScope, update runner.Update) {
	if !update.IsIdle {
		p.env.notify(RunProgress{update.Events, update.RunningTasks, update.DueCount})
		p.env.warn(update.Problem)
		return
	}
	p.env.notify(WorkStopped{})
	result, err := p.summarizeRun(scope, update.Result)
	if result != nil {
		p.env.notify(result)
	}
	live.NewStream(p.Gateway).ReportProblem(err)
	p.env.warn(err)
	p.env.notify(WatchIdle{})
}
