package gateway

import (
	"context"
	"errors"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway/rules"
	"spiral/store/disk"
	"spiral/store/objects"
)

const (
	// maxGroupSize is the maximum number of appends that share one fsync.
	maxGroupSize = 256
	// indexSaveDelay is how long the index may lag behind the log. Other processes fold the missing events themselves.
	indexSaveDelay = 150 * time.Millisecond
)

// ErrWriteFailed reports a disk failure. The events themselves may be valid.
var ErrWriteFailed = errors.New("cannot write the log")

type appendRequest struct {
	build func(*Tx) error
	err   error
	done  chan struct{}
}

// Append atomically adds the events that build drafts, and returns once they are durable. build sees the latest state and blocks
// all other appends, so it must be fast. If a department's draft violates a rule, a tool.denied event is appended instead.
func (g *Gateway) Append(ctx context.Context, build func(*Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	r := &appendRequest{build: build, done: make(chan struct{})}
	g.queue <- r
	<-r.done
	return r.err
}

// serveAppends commits queued requests in groups, and saves the index in the background.
func (g *Gateway) serveAppends() {
	defer close(g.stopped)
	var saveDue <-chan time.Time
	for {
		select {
		case first, isOpen := <-g.queue:
			if !isOpen {
				return
			}
			g.commitGroup(g.collectGroup(first))
		case <-saveDue:
			saveDue = nil
			if g.saveIndex() {
				continue
			}
		}
		if saveDue == nil {
			saveDue = time.After(indexSaveDelay)
		}
	}
}

func (g *Gateway) collectGroup(first *appendRequest) []*appendRequest {
	group := []*appendRequest{first}
	for len(g.queue) > 0 && len(group) < maxGroupSize {
		group = append(group, <-g.queue)
	}
	return group
}

// saveIndex starts or completes a background save, and reports whether the index is up to date.
func (g *Gateway) saveIndex() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.workingProjection.isIdle() {
		return false
	}
	// If startSave fails, the rows stay in memory. Close deletes an index that cannot be saved.
	hasFailed := g.workingProjection.startSave() != nil
	g.publishedState.Store(g.workingProjection.state.Snapshot())
	return hasFailed || g.workingProjection.pendingSave == nil
}

func (g *Gateway) commitGroup(group []*appendRequest) {
	g.mu.Lock()
	defer g.mu.Unlock()
	err := g.timelineLock().WithLock(func() error {
		if err := g.foldNewEvents(context.Background()); err != nil {
			return err
		}
		tx := &Tx{gateway: g, state: g.workingProjection.state, batch: objects.NewBatch(g.Repo.Objects)}
		previousState := tx.state.Snapshot()
		for _, r := range group {
			r.err = tx.runRequest(r.build)
		}
		if tx.state.Head() == previousState.Head() {
			return nil
		}
		if err := g.writer.Commit(tx.batch, previousState.Head().Commit, tx.state.Head().Commit); err != nil {
			// Restore the state. If the ref was updated despite the error, the next foldNewEvents folds these events again.
			g.workingProjection.state = previousState
			return fault.New(fault.Failed, "%w: %w", ErrWriteFailed, err).WithHint(disk.WriteFailureHint)
		}
		g.publishState()
		return nil
	})
	if g.workingProjection.countUnsaved() > 2*checkpointInterval {
		_ = g.workingProjection.startSave() // blocks on the previous save, which bounds memory; the error is ignored as in saveIndex
	}
	for _, r := range group {
		if err != nil {
			r.err = err
		}
		close(r.done)
	}
}

// runRequest applies build atomically. If a department's draft violates a rule, only the denial is added.
func (tx *Tx) runRequest(build func(*Tx) error) error {
	err := tx.runAtomically(build)
	denialErr, ok := errors.AsType[*deniedError](err)
	if !ok {
		return err
	}
	if tx.state.Council() != nil && denialErr.event.Actor.Via == "" && tx.state.Council().FindDepartment(denialErr.event.Actor.Name) != nil {
		err = tx.runAtomically(func(tx *Tx) error { return tx.RecordDenial(denialErr.event, denialErr.Violation) })
		if err != nil {
			return err
		}
	}
	return &fault.Error{Kind: fault.Refused, Cause: denialErr.Violation, Remedy: denialErr.Remedy}
}

func (tx *Tx) runAtomically(build func(*Tx) error) error {
	previousObjectCount := tx.batch.Len()
	err := tx.state.RunAtomically(func() error { return errors.Join(build(tx), tx.state.Err()) })
	if err != nil {
		tx.batch.Truncate(previousObjectCount)
	}
	return err
}

// deniedError reports a draft that violates a rule.
type deniedError struct {
	*rules.Violation
	event *events.Event
}

// RecordDenial adds a tool.denied event for the refused event.
func (tx *Tx) RecordDenial(refusedEvent *events.Event, violation *rules.Violation) error {
	cause := refusedEvent.Cause
	if _, exists := tx.state.GetEvent(cause); !exists {
		cause = tx.state.Head().ID
	}
	redact := tx.gateway.Keys.Secrets.Redact
	_, err := tx.Add(Draft{
		Cause: cause, Gate: tx.state.CurrentGateName(), Round: refusedEvent.Round, Actor: refusedEvent.Actor, Trace: refusedEvent.Trace,
		Target:  events.TruncateLine(redact(refusedEvent.Target), 1024),
		Payload: &events.Denial{Rule: string(violation.Rule), AttemptedType: refusedEvent.Type(), Detail: events.TruncateLine(redact(violation.Detail), 2048)}})
	return err
}

// SimulateAppend checks the events that build drafts, and returns a read-only Gateway whose State, ReadText and ReadFile show
// the timeline after those events. Nothing is written. The result must not be appended to or closed.
func (g *Gateway) SimulateAppend(ctx context.Context, build func(*Tx) error) (*Gateway, error) {
	head, _ := g.State().GetEvent(g.State().Head().ID)
	scratchState, err := g.StateAt(ctx, head)
	if err != nil {
		return nil, err
	}
	tx := &Tx{gateway: g, state: scratchState, batch: objects.NewBatch(g.Repo.Objects)}
	if err := tx.runAtomically(build); err != nil {
		return nil, wrapDenial(err)
	}
	simulatedGateway := &Gateway{Repo: g.Repo, Keys: g.Keys, Timeline: g.Timeline, simulatedObjects: tx.batch}
	simulatedGateway.publishedState.Store(tx.state)
	return simulatedGateway, nil
}

// objectReader returns a reader of the repository's objects, including simulatedObjects if it is set.
func (g *Gateway) objectReader() objects.Reader {
	if g.simulatedObjects != nil {
		return g.simulatedObjects
	}
	return g.Repo.Objects
}
