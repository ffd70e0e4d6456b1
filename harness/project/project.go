// Package project is the application layer. The command line, the Board, the MCP server and the workers all operate on a
// [Project], and so can a test or any other Go program.
//
// An [Environment] injects a Project's dependencies: extensions, environment variables, the home directory, the clock, and a
// [Reporter] for warnings, progress and confirmations. Nothing in this package prints. Methods accept typed options and return
// typed results, which each user interface formats.
package project

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"spiral/events/config"
	"spiral/events/query"
	"spiral/events/state"
	"spiral/events/table"
	"spiral/gateway"
	"spiral/gateway/remote"
	"spiral/harness/runner"
	"spiral/store"
	"spiral/store/disk"
)

// Project is one open timeline of a project. It is safe for concurrent use.
type Project struct {
	Gateway *gateway.Gateway
	env     *Environment

	// hasActed is set when AsPerson appends an event. If WithTimeline retries after index corruption, it copies hasActed to the
	// new Project's shouldSkipAction, so that the event is not appended twice.
	hasActed, shouldSkipAction atomic.Bool
	// syncRefusal is the reason why the last pull or sync could not lead to a push. It points to nil if there was none.
	syncRefusal atomic.Pointer[error]
}

// Location identifies a timeline on disk.
type Location struct {
	// Dir is any directory inside the clone.
	Dir string
	// Timeline is the timeline's name. If it is empty, the checked-out timeline is used.
	Timeline string
}

// OpenRepo opens the repository without reading its log, and returns the timeline's full name. The caller closes repo.
func (l Location) OpenRepo() (repo *store.Repo, timeline string, err error) {
	if repo, err = store.FindRepo(l.Dir, disk.Disk{}); err != nil {
		return nil, "", err
	}
	if timeline, err = ParseTimeline(cmp.Or(l.Timeline, repo.ReadCheckedOutTimeline(), store.Main)); err != nil {
		repo.Close()
		return nil, "", err
	}
	return repo, timeline, nil
}

// Open opens the timeline at location. The caller must call Close.
func Open(ctx context.Context, env *Environment, location Location) (*Project, error) {
	repo, timeline, err := location.OpenRepo()
	if err != nil {
		return nil, err
	}
	p, err := env.openTimeline(ctx, repo, timeline)
	if err != nil {
		repo.Close()
	}
	return p, err
}

// Close saves the index and closes the repository. Call it only on a Project that Open returned.
func (p *Project) Close() error {
	defer p.Gateway.Repo.Close()
	return p.Gateway.Close()
}

func (e *Environment) openTimeline(ctx context.Context, repo *store.Repo, timeline string) (*Project, error) {
	keyring, err := e.OpenKeyring()
	if err != nil {
		return nil, err
	}
	g, err := gateway.Open(ctx, repo, keyring, timeline)
	if err != nil {
		return nil, err
	}
	p := e.AttachGateway(g)
	e.RegisterSecrets(keyring, p.Council())
	remote.RegisterURLSecret(g)
	g.Tracker = p.template().Tracker
	if err := g.RecoverStagedFork(ctx); err != nil {
		return nil, p.closeGateway(err)
	}
	return p, nil
}

// closeGateway closes the gateway after an operation returned err. If the index is corrupt, it returns that error instead of
// err.
func (p *Project) closeGateway(err error) error {
	if indexErr := p.Gateway.State().Err(); err != nil && indexErr != nil {
		err = indexErr
	}
	closeErr := p.Gateway.Close()
	return cmp.Or(err, closeErr)
}

// AttachGateway returns a Project for a gateway that the caller has opened and will close, such as one from Gateway.WithTimeline.
func (e *Environment) AttachGateway(g *gateway.Gateway) *Project { return &Project{Gateway: g, env: e} }

// WithProject opens the timeline at location, calls callback and closes the timeline. If the index is corrupt, it rebuilds the
// index and calls callback again.
func (e *Environment) WithProject(ctx context.Context, location Location, callback func(*Project) error) error {
	repo, timeline, err := location.OpenRepo()
	if err != nil {
		return err
	}
	defer repo.Close()
	return e.WithTimeline(ctx, repo, timeline, callback)
}

// WithTimeline is WithProject for a repository that is already open.
func (e *Environment) WithTimeline(ctx context.Context, repo *store.Repo, timeline string, callback func(*Project) error) error {
	hasActed := false
	runAttempt := func() error {
		p, err := e.openTimeline(ctx, repo, timeline)
		if err != nil {
			return err
		}
		p.shouldSkipAction.Store(hasActed)
		err = callback(p)
		hasActed = p.hasActed.Load()
		return p.closeGateway(err)
	}
	if err := runAttempt(); !errors.Is(err, table.ErrCorrupt) {
		return err
	}
	if err := gateway.DiscardIndex(repo, timeline); err != nil {
		return err
	}
	return runAttempt()
}

// Council returns the current configuration.
func (p *Project) Council() *config.Council { return p.Gateway.State().Council() }

// HasProducerKey reports whether this machine holds the Producer's key, which running the council requires.
func (p *Project) HasProducerKey() bool {
	_, hasKey := p.Gateway.FindProducer()
	return hasKey
}

// IsRunning reports whether any process on this machine is running the timeline.
func (p *Project) IsRunning() bool { return runner.IsRunning(p.Gateway.Repo, p.Gateway.Timeline) }

// ViewLatestState returns a read-only view of the timeline at its newest event.
func (p *Project) ViewLatestState() query.Timeline {
	return query.Timeline{State: p.Gateway.State(), Log: p.Gateway}
}

// ReadDailies returns the summary of a gate of timeline, as of the event that closed it.
func (p *Project) ReadDailies(ctx context.Context, timeline query.Timeline, gate string) (query.Dailies, error) {
	return timeline.BuildDailiesForGate(gate, func(closingEvent state.EventRow) (*state.State, error) { return p.Gateway.StateAt(ctx, closingEvent) })
}

// ReadAt returns a read-only view of the timeline just after the event that reference names, or Latest if reference is empty.
func (p *Project) ReadAt(ctx context.Context, reference string) (query.Timeline, error) {
	timeline := p.ViewLatestState()
	if reference == "" {
		return timeline, nil
	}
	event, err := timeline.ResolveEventName(reference)
	if err != nil {
		return timeline, err
	}
	timeline.State, err = p.Gateway.StateAt(ctx, event)
	return timeline, err
}
