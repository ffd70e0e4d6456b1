// Package gateway is the only entry point to a timeline. It applies the same rules to writes and reads: an append is checked
// before it is added to the log, and a commit that this clone has not verified is checked before it is folded into the state.
package gateway

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/events/table"
	"spiral/store"
	"spiral/store/index"
	"spiral/store/keys"
	"spiral/store/objects"
)

// Gateway is an open timeline. It is safe for concurrent use by multiple goroutines and processes.
type Gateway struct {
	Repo     *store.Repo
	Keys     *keys.Keyring
	Timeline string
	// Tracker is the template's passage tracker, or nil. It must be set before the gateway is shared.
	Tracker bundle.Tracker

	index *index.Index

	// mu guards workingProjection and writer. It must be acquired before the timeline's lock.
	mu                sync.Mutex
	workingProjection *projection
	writer            *store.Writer
	publishedState    atomic.Pointer[state.State]
	unrecordedCommits atomic.Pointer[UnrecordedCommits]
	// tentativeByEventID is also guarded by mu.
	tentativeByEventID map[events.ID]*TentativeAppend

	promotedStatesMu sync.Mutex
	stateByPromotion map[events.Hash]*state.State

	// simulatedObjects is non-nil only in a Gateway that SimulateAppend returns.
	simulatedObjects *objects.Batch

	queue   chan *appendRequest
	stopped chan struct{}

	removeAllowlist func()
}

// Open opens a timeline and brings its state up to date.
func Open(ctx context.Context, repo *store.Repo, keyring *keys.Keyring, timeline string) (*Gateway, error) {
	if err := trackTimeline(ctx, repo, timeline); err != nil {
		return nil, err
	}
	if err := requireProject(repo, timeline); err != nil {
		return nil, err
	}
	g, err := OpenOrCreate(ctx, repo, keyring, timeline)
	if err == nil && timeline != store.Main && g.State().Head().Fork != timeline {
		_, err := repo.Git().Run(ctx, "update-ref", "-d", store.LogRef(timeline))
		return nil, errors.Join(fault.New(fault.Refused, "%s: %w", timeline, errNotForked).WithRemedy(errNotForked.Remedy), err, g.Close())
	}
	return g, err
}

// OpenOrCreate is like Open, but accepts a timeline that has no events yet.
func OpenOrCreate(ctx context.Context, repo *store.Repo, keyring *keys.Keyring, timeline string) (*Gateway, error) {
	g := &Gateway{Repo: repo, Keys: keyring, Timeline: timeline, writer: repo.NewWriter(timeline)}
	err := g.loadProjection(ctx, false)
	// Another process may be replacing the index. Acquiring the lock waits for that process.
	for _, shouldRebuild := range []bool{false, true} {
		if errors.Is(err, table.ErrCorrupt) {
			err = g.timelineLock().WithLock(func() error { return g.loadProjection(ctx, shouldRebuild) })
		}
	}
	if err != nil {
		return nil, err
	}
	g.removeAllowlist = keyring.Secrets.AddAllowlist(g.isAllowedMatch)
	g.queue, g.stopped = make(chan *appendRequest, maxGroupSize), make(chan struct{})
	go g.serveAppends() //nolint:contextcheck // it runs until Close
	if err := g.Refresh(ctx); err != nil {
		return nil, errors.Join(err, g.Close())
	}
	return g, nil
}

func requireProject(repo *store.Repo, timeline string) error {
	trustedTip, err := repo.Refs.Read(store.LogRef(timeline))
	if err != nil || !trustedTip.IsZero() {
		return err
	}
	tip, err := repo.Refs.Read(store.BranchRef(timeline))
	if err != nil {
		return err
	}
	if tip.IsZero() && timeline != store.Main {
		return fault.New(fault.Failed, "timeline %q not found", timeline).WithStep(fault.ListTimelines)
	}
	tree, err := readTreeHash(repo.Objects, tip)
	if err != nil {
		return err
	}
	if roster, err := objects.LookupPath(repo.Objects, tree, events.RosterFile); err != nil || roster.Mode != 0 {
		return err
	}
	return store.NewNoProjectError(repo.Git().Dir)
}

func appendLock(repo *store.Repo, timeline string) store.Lock {
	return repo.NewLock("append-" + timeline)
}

func (g *Gateway) timelineLock() store.Lock { return appendLock(g.Repo, g.Timeline) }

func (g *Gateway) loadProjection(ctx context.Context, shouldRebuild bool) (err error) {
	tip, err := ReadTimelineTip(g.Repo, g.Timeline)
	if err != nil {
		return err
	}
	if g.workingProjection, err = openProjection(ctx, g.Repo, g.Timeline, tip, shouldRebuild); err != nil {
		return err
	}
	g.index = g.workingProjection.index
	if err = g.foldNewEvents(ctx); err != nil {
		return errors.Join(err, g.workingProjection.close(false))
	}
	return nil
}

// foldNewEvents folds the events that other processes have appended to the log ref.
func (g *Gateway) foldNewEvents(ctx context.Context) error {
	tip, err := g.Repo.Refs.Read(store.LogRef(g.Timeline))
	if err == nil {
		err = g.workingProjection.advanceTo(ctx, g.Repo.Objects, tip)
	}
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return fault.New(fault.Refused, "%s was moved to a history that is not valid: %w", store.LogRef(g.Timeline), refusal).
			WithHint("Restore the ref with `git update-ref %s %s^`.", store.LogRef(g.Timeline), refusal.Commit)
	}
	if err == nil {
		g.publishState()
	}
	return err
}

func (g *Gateway) publishState() {
	if lastState := g.publishedState.Load(); lastState == nil || lastState.Head() != g.workingProjection.state.Head() {
		g.publishedState.Store(g.workingProjection.state.Snapshot())
	}
}

// State returns an immutable snapshot of the timeline at the last durable event known to this process.
func (g *Gateway) State() *state.State { return g.publishedState.Load() }

// Refresh folds the events that other processes appended, and valid events that were pulled onto the branch.
func (g *Gateway) Refresh(ctx context.Context) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	// Read the branch first: it is updated after the log ref, so a concurrent append cannot make it appear ahead of the log.
	branch, err := g.Repo.Refs.Read(store.BranchRef(g.Timeline))
	if err == nil {
		err = g.foldNewEvents(ctx)
	}
	if err != nil {
		return err
	}
	return g.adoptBranch(ctx, branch)
}

// Close completes pending appends and saves the index. The repository stays open.
func (g *Gateway) Close() error {
	close(g.queue)
	<-g.stopped
	g.removeAllowlist()
	g.writer.Close()
	if err := g.workingProjection.close(true); !errors.Is(err, table.ErrCorrupt) {
		return err
	}
	// Delete the corrupt index: every event is durable in the log, and the next Open rebuilds the index.
	return index.Remove(indexDir(g.Repo, g.Timeline))
}
