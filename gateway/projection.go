package gateway

import (
	"context"
	"errors"
	"fmt"
	"math"

	"spiral/events"
	"spiral/events/state"
	"spiral/events/table"
	"spiral/store/index"
	"spiral/store/objects"
)

// checkpointInterval is the number of events between checkpoints in a replay. It bounds the memory of a long replay and the work
// of `--at`.
const checkpointInterval = 8192

// projection is a state together with its index. The index is saved in the background, never on the append path.
type projection struct {
	index *index.Index
	state *state.State
	// base is the checkpoint from which the state reads its stored rows.
	base index.Checkpoint
	// queuedPosition is the position of the last save that was started. pendingSave receives its result.
	queuedPosition int64
	pendingSave    chan saveResult
	timeline       string
	// isScratch disables saving to the index.
	isScratch bool
	// isTrusted disables signature verification, for commits that this clone has already verified.
	isTrusted bool
}

type saveResult struct {
	checkpoint index.Checkpoint
	err        error
}

// newCheckpointFilter returns a predicate that reports whether a checkpoint is on the timeline of s.
func newCheckpointFilter(s *state.State) func(index.Checkpoint) bool {
	return func(checkpoint index.Checkpoint) bool {
		row, _ := s.GetEvent(checkpoint.Event)
		return row.Commit == checkpoint.Commit
	}
}

// loadProjectionFromCheckpoint returns a projection at the last checkpoint at or before position for which accept returns true.
func loadProjectionFromCheckpoint(x *index.Index, position int64, accept func(index.Checkpoint) bool) (*projection, error) {
	checkpoint, err := x.FindCheckpoint(position, accept)
	if err != nil {
		return nil, err
	}
	p := &projection{index: x, state: state.New(x.RowsAt(checkpoint)), base: checkpoint, queuedPosition: checkpoint.Position}
	if head := p.state.Head(); head.Commit != checkpoint.Commit || checkpoint.Position > 0 && p.state.Council() == nil {
		return nil, fmt.Errorf("%w: index rows do not match the checkpoint", table.ErrCorrupt)
	}
	return p, p.state.Err()
}

// loadLatestProjection returns a projection at the last checkpoint of x, and takes ownership of x. err is the error from opening x.
func loadLatestProjection(x *index.Index, err error) (*projection, error) {
	if err != nil {
		return nil, err
	}
	p, err := loadProjectionFromCheckpoint(x, math.MaxInt64, func(index.Checkpoint) bool { return true })
	if err != nil {
		return nil, errors.Join(err, x.Close())
	}
	return p, nil
}

// advanceTo checks and folds the commits up to tip. If the state's head is not an ancestor of tip, as after a reappend, it first
// rewinds to their common event.
func (p *projection) advanceTo(ctx context.Context, reader objects.Reader, tip events.Hash) error {
	if tip == p.state.Head().Commit {
		return nil
	}
	base, chain, err := listNewCommits(ctx, p.state, reader, tip)
	if err == nil && base != p.state.Head().Commit {
		err = p.rewindTo(ctx, reader, base)
	}
	if err != nil {
		return err
	}
	return p.foldChain(ctx, reader, chain)
}

func (p *projection) rewindTo(ctx context.Context, reader objects.Reader, targetCommit events.Hash) error {
	if err := p.waitForSave(); err != nil {
		return err
	}
	pastProjection, err := loadProjectionAt(ctx, p.index, p.state, reader, targetCommit)
	if err == nil {
		pastProjection.timeline, pastProjection.isScratch, pastProjection.isTrusted = p.timeline, false, false
		*p = *pastProjection
	}
	return err
}

// loadProjectionAt returns a scratch projection of timeline at event, or before the first event if event is zero.
func loadProjectionAt(ctx context.Context, x *index.Index, timeline *state.State, reader objects.Reader, event events.Hash) (*projection, error) {
	row, err := readEventRow(timeline, reader, event)
	if err != nil {
		return nil, err
	}
	pastProjection, err := loadProjectionFromCheckpoint(x, row.Position, newCheckpointFilter(timeline))
	if err != nil {
		return nil, err
	}
	return pastProjection, pastProjection.replayTrusted(ctx, reader, event, func() error { return nil })
}

// replayTrusted marks the projection as scratch and folds up to event, which this clone must have verified before.
func (p *projection) replayTrusted(ctx context.Context, reader objects.Reader, event events.Hash, onProgress func() error) error {
	p.isScratch, p.isTrusted = true, true
	startCommit := p.state.Head().Commit
	_, chain, err := walkFirstParents(ctx, reader, event, func(hash events.Hash, _ *objects.Commit) bool { return hash == startCommit })
	if err != nil {
		return err
	}
	return p.replayChain(ctx, reader, chain, onProgress)
}

func (p *projection) foldChain(ctx context.Context, reader objects.Reader, chain []events.Hash) error {
	return p.replayChain(ctx, reader, chain, func() error {
		if p.countUnsaved() < checkpointInterval {
			return nil
		}
		return p.startSave()
	})
}

func (p *projection) countUnsaved() int64 { return p.state.Head().Position - p.queuedPosition }

// startSave waits for the previous save, and starts saving the current state in the background.
func (p *projection) startSave() error {
	if err := errors.Join(p.waitForSave(), p.state.Err()); err != nil || p.countUnsaved() <= 0 || p.isScratch {
		return err
	}
	snapshot, done := p.state.Snapshot(), make(chan saveResult, 1)
	head, x, base := snapshot.Head(), p.index, p.base
	p.queuedPosition, p.pendingSave = head.Position, done
	go func() {
		checkpoint, err := x.Save(snapshot.Rows(), base, index.Checkpoint{Position: head.Position, Event: head.ID, Commit: head.Commit}, newCheckpointFilter(snapshot))
		done <- saveResult{checkpoint, err}
	}()
	return nil
}

// isIdle reports whether waitForSave would return immediately.
func (p *projection) isIdle() bool { return p.pendingSave == nil || len(p.pendingSave) > 0 }

// waitForSave waits for a pending save, and rebases the state onto the stored checkpoint.
func (p *projection) waitForSave() error {
	if p.pendingSave == nil {
		return nil
	}
	result := <-p.pendingSave
	if p.pendingSave = nil; result.err == nil {
		p.base = result.checkpoint
		p.state.Rows().Rebase(p.index.RowsAt(result.checkpoint), result.checkpoint.Position)
	}
	return result.err
}

// close releases the index, after saving the unsaved rows if shouldSave is set.
func (p *projection) close(shouldSave bool) (err error) {
	if shouldSave {
		err = p.startSave()
	}
	return errors.Join(err, p.waitForSave(), p.index.Close())
}
