package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"go.opentelemetry.io/otel/trace"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/gateway/calls"
	"spiral/gateway/codebase"
	"spiral/harness"
	"spiral/harness/items"
	"spiral/harness/models"
	"spiral/store/code/sandbox"
)

// session holds a configured harness and the components that depend on it. Runs, replays, workers and the MCP server obtain a
// session from withSession, and must not modify it.
type session struct {
	*Project
	harness *harness.Harness
	// renderAssets performs one render pass. Its paid calls use harness.Executor.
	renderAssets func(context.Context) ([]events.Event, error)
	// itemHandler handles work items. Code repositories that it opens are closed when the session ends.
	itemHandler *items.Handler
}

// withSession builds a session and passes it to callback. lease authorizes every paid call. pool is nil unless this process is a
// distributed worker.
func (p *Project) withSession(ctx context.Context, catalog *models.Catalog, lease calls.Lease, pool calls.Pool, callback func(*session) error) error {
	g := p.Gateway
	if err := p.requireCurrentFormat(ctx, false); err != nil {
		return err
	}
	tracer, captureContent, stopTelemetry := p.env.startTelemetry(ctx)
	defer stopTelemetry()
	codebases := &codeCache{project: p, isWorker: pool != nil}
	defer codebases.Close()
	siblingTimelines := &calls.SiblingTimelines{Gateway: g}
	executor := calls.NewExecutor(lease, calls.Options{
		CaptureContent: captureContent, Pool: pool, FindAnswer: siblingTimelines.FindAnswer,
		OnBatchWait:   func(model, batchID string) { p.env.notify(BatchAwaited{model, batchID}) },
		OnTierRefused: func(model string) { p.env.notify(StandardTierUsed{model}) },
	})
	itemHandler := &items.Handler{OnCommand: func(progress items.CommandProgress) { p.env.notify(CommandProgress{progress}) }, OpenCode: codebases.openCode, DescribeRemedy: p.env.describeRemedy}
	err := callback(&session{
		Project: p,
		harness: &harness.Harness{
			Gateway:      g,
			ResolveModel: func(name string) (bundle.Model, error) { return catalog.OpenModel(g, name) },
			Checks:       p.env.ListChecks(),
			Tracker:      p.template().Tracker,
			Assistant:    p.template().Assistant,
			Host:         p.newHost(),
			Tracer:       tracer,
			Executor:     executor,
			Handlers:     harness.Handlers{itemHandler},
		},
		renderAssets: p.newRenderPass(p.newRenderer(catalog, executor)),
		itemHandler:  itemHandler,
	})
	closeErr := siblingTimelines.Close()
	return cmp.Or(err, closeErr)
}

// WithHarness calls callback with the harness that Run builds, except that every model name resolves to model. It is for
// programs that run their own scheduler, such as benchmarks. It acquires no lease, so paid calls fail in a project with a
// remote.
func (p *Project) WithHarness(ctx context.Context, model bundle.Model, callback func(*harness.Harness) error) error {
	var lease calls.Lease = calls.NoRemote
	if p.HasRemote() {
		lease = calls.NoSpending
	}
	return p.withSession(ctx, p.env.NewOfflineCatalog(), lease, nil, func(s *session) error {
		h := *s.harness
		h.ResolveModel = func(string) (bundle.Model, error) { return model, nil }
		return callback(&h)
	})
}

// newEstimator returns a harness that supports only Estimate and EstimateTasks. The caller must call closeCode afterwards.
func (p *Project) newEstimator(catalog *models.Catalog) (estimator *harness.Harness, closeCode func()) {
	council := p.Council()
	var code *codebase.Codebase
	itemHandler := &items.Handler{OpenCode: func(ctx context.Context) (_ *codebase.Codebase, err error) {
		if code == nil {
			code, err = p.OpenCode(ctx)
		}
		return code, err
	}}
	estimator = &harness.Harness{
		Gateway: p.Gateway, Checks: p.env.ListChecks(), Tracker: p.template().Tracker, Assistant: p.template().Assistant, Handlers: harness.Handlers{itemHandler},
		ResolveModel: func(name string) (bundle.Model, error) { return catalog.DescribeModel(name, council) },
	}
	return estimator, func() {
		if code != nil {
			code.Close()
		}
	}
}

// startTelemetry starts tracing. Errors are only warnings, since the OTEL_ variables may be intended for another program.
func (e *Environment) startTelemetry(ctx context.Context) (tracer trace.Tracer, captureContent bool, stop func()) {
	if e.StartTelemetry == nil {
		return nil, false, func() {}
	}
	warn := func(err error) {
		if err != nil {
			e.warn(fmt.Errorf("telemetry: %w", err))
		}
	}
	tracer, captureContent, shutDown, err := e.StartTelemetry(ctx, e.Getenv)
	warn(err)
	return tracer, captureContent, func() { warn(shutDown(context.WithoutCancel(ctx))) }
}

// requireCurrentFormat returns an error if the log has an older format. Unless isOffline is set, it first pulls, since another
// clone may have upgraded the log.
func (p *Project) requireCurrentFormat(ctx context.Context, isOffline bool) error {
	if p.Council().Format < config.Format && !isOffline {
		p.env.warn(p.Pull(ctx))
	}
	if format := p.Council().Format; format < config.Format {
		return fault.New(fault.Failed, "%s has log format %d, and running departments needs format %d", p.Gateway.Timeline, format, config.Format).
			WithStep(fault.PreviewUpgrade)
	}
	return nil
}

// ServeMCP lets an external agent act as department, over MCP on in and out, until in reaches EOF. It makes no paid call.
func (p *Project) ServeMCP(ctx context.Context, department string, in io.Reader, out io.Writer) error {
	return p.withSession(ctx, p.newCatalog(), calls.NoSpending, nil, func(s *session) error {
		return p.env.ServeMCP(ctx, s.harness, p.OpenAssets(), department, in, out, p.env.describeRemedy)
	})
}

// newItemPoller returns a poller, or nil without work items. It opens the code repository, to fail before any paid call.
func (s *session) newItemPoller(ctx context.Context) (*items.Poller, error) {
	if s.Council().Work == nil {
		return nil, nil
	}
	_, err := s.itemHandler.OpenCode(ctx)
	if errors.Is(err, sandbox.ErrNoConfinement) && s.env.selectReporter().IsInteractive() {
		s.env.warn(errors.New(err.Error())) // strip the remedy, because the prompt below replaces it
		var addedGrants GrantsAdded
		if addedGrants, err = s.GrantConsents(ctx, true); err == nil {
			s.env.notify(addedGrants)
			_, err = s.itemHandler.OpenCode(ctx)
		}
	}
	poller := &items.Poller{Handler: s.itemHandler, Items: codebase.Poller{Gateway: s.Gateway, OnEvent: s.notifyReviewEvent}, OnError: s.env.warn}
	if s.env.ReviewFormatter != nil {
		poller.Items.Reviews = s.newReviewManager(nil)
	}
	return poller, err
}

// startItemPolling polls the work items once, and if isWatch is set, periodically until stop is called. Otherwise
// stop posts the replies that have become due.
func (s *session) startItemPolling(ctx context.Context, isWatch bool) (stop func(), err error) {
	poller, err := s.newItemPoller(ctx)
	if err != nil || poller == nil {
		return func() {}, err
	}
	if poller.Poll(ctx); !isWatch {
		return func() { poller.PostReplies(ctx) }, nil
	}
	return poller.PollInBackground(ctx), nil
}
