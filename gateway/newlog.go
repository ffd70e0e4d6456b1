package gateway

import (
	"context"

	"spiral/events"
	"spiral/events/state"
	"spiral/store"
	"spiral/store/objects"
)

// BuildLog writes the objects of a new log whose events, starting with genesis, are drafted by build. It returns the log's state
// and updates no ref.
func (g *Gateway) BuildLog(build func(*Tx) error) (*state.State, error) {
	tx := &Tx{gateway: g, state: state.New(nil), batch: objects.NewBatch(g.Repo.Objects)}
	if err := build(tx); err != nil {
		return nil, wrapDenial(err)
	}
	return tx.state, g.Repo.WriteObjects(tx.batch)
}

// SpillObjects writes the pending objects to disk once they exceed a limit, which bounds the memory of a long BuildLog. It must
// not be called inside Append.
func (tx *Tx) SpillObjects() error {
	const maxObjects = 4000
	if tx.batch.Len() < maxObjects {
		return nil
	}
	fullBatch := tx.batch
	tx.batch = objects.NewBatch(tx.gateway.Repo.Objects)
	return tx.gateway.Repo.WriteObjects(fullBatch)
}

// ReadPreviousLog returns the previous log named in the genesis commit, or nil. It does not verify the commit.
func ReadPreviousLog(repo *store.Repo, genesis events.Hash) (*events.PreviousLog, error) {
	commit, err := objects.ReadCommit(repo.Objects, genesis)
	if err != nil {
		return nil, err
	}
	event, _ := events.Decode(commit.Message) // ignore the error: a commit that is not an event has no previous log
	if body, isGenesis := event.Payload.(*events.Genesis); isGenesis {
		return body.Previous, nil
	}
	return nil, nil
}

// FindRoot returns the first commit of tip's first-parent chain.
func FindRoot(ctx context.Context, repo *store.Repo, tip events.Hash) (events.Hash, error) {
	_, chain, err := walkFirstParents(ctx, repo.Objects, tip, func(events.Hash, *objects.Commit) bool { return false })
	if err != nil || len(chain) == 0 {
		return events.Hash{}, err
	}
	return chain[0], nil
}
