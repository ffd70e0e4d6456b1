package gateway

import (
	"context"
	"slices"
	"sync"

	"spiral/events"
	"spiral/events/state"
	"spiral/store/index"
)

// Cursor reads past states of the timeline. It is fastest when events are requested in log order.
type Cursor struct {
	gateway        *Gateway
	pastProjection *projection
	// startPosition is the log position at which pastProjection was created.
	startPosition int64
}

// NewCursor returns a Cursor, which is not safe for concurrent use.
func (g *Gateway) NewCursor() *Cursor { return &Cursor{gateway: g} }

// StateAfter returns the state immediately after event.
func (c *Cursor) StateAfter(ctx context.Context, event events.Hash) (_ *state.State, err error) {
	g := c.gateway
	row, err := readEventRow(g.State(), g.Repo.Objects, event)
	if err != nil {
		return nil, err
	}
	// Restart from a checkpoint to seek backward or far ahead. A restart also frees the rows accumulated in memory.
	if c.pastProjection == nil || row.Position < c.pastProjection.state.Head().Position || row.Position-c.startPosition > 2*checkpointInterval {
		c.startPosition = row.Position
		c.pastProjection, err = loadProjectionAt(ctx, g.index, g.State(), g.Repo.Objects, event)
	} else {
		err = c.pastProjection.advanceTo(ctx, g.Repo.Objects, event)
	}
	if err != nil {
		return nil, err
	}
	return c.pastProjection.state.Snapshot(), nil
}

// StateAt returns the state immediately after event.
func (g *Gateway) StateAt(ctx context.Context, event state.EventRow) (*state.State, error) {
	pastProjection, err := loadProjectionAt(ctx, g.index, g.State(), g.Repo.Objects, event.Commit)
	if err != nil {
		return nil, err
	}
	return pastProjection.state, nil
}

const (
	snapshotInterval = 256
	// maxSnapshots limits a StateCache to the number of snapshots in two checkpoint intervals.
	maxSnapshots = 2 * checkpointInterval / snapshotInterval
)

// StateCache reads past states of the timeline in any order. It caches intermediate snapshots, so that a long range without a
// checkpoint, as in a fresh clone, is folded only once.
type StateCache struct {
	gateway *Gateway

	mu        sync.Mutex
	snapshots []*state.State
}

// NewStateCache returns an empty StateCache, which is safe for concurrent use.
func (g *Gateway) NewStateCache() *StateCache { return &StateCache{gateway: g} }

// StateAfter returns the state immediately after event.
func (s *StateCache) StateAfter(ctx context.Context, event state.EventRow) (*state.State, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	g := s.gateway
	isOnThisTimeline := newCheckpointFilter(g.State())
	pastProjection, err := loadProjectionFromCheckpoint(g.index, event.Position, isOnThisTimeline)
	if err != nil {
		return nil, err
	}
	for _, snapshot := range s.snapshots {
		head := snapshot.Head()
		if head.Position <= event.Position && head.Position > pastProjection.state.Head().Position && isOnThisTimeline(index.Checkpoint{Event: head.ID, Commit: head.Commit}) {
			pastProjection.state = snapshot.Snapshot()
		}
	}
	lastSnapshotPosition := pastProjection.state.Head().Position
	err = pastProjection.replayTrusted(ctx, g.Repo.Objects, event.Commit, func() error {
		if position := pastProjection.state.Head().Position; position-lastSnapshotPosition >= snapshotInterval {
			s.snapshots, lastSnapshotPosition = append(slices.Delete(s.snapshots, 0, max(len(s.snapshots)+1-maxSnapshots, 0)), pastProjection.state.Snapshot()), position
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return pastProjection.state.Snapshot(), nil
}
