package reinit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"spiral/events"
	"spiral/gateway"
	"spiral/store"
)

// builtGenesisRef points to the genesis of a new log that this clone built. It exists from before the push until the log's assets and
// branches are also on the remote.
const builtGenesisRef = "refs/spiral-reinit/built"

// MarkLogBuilt records that this clone built the new log that starts at genesis.
func MarkLogBuilt(repo *store.Repo, genesis events.Hash) error {
	return repo.Refs.Set(builtGenesisRef, genesis)
}

// WasLogBuiltLocally reports whether this clone built the log that starts at genesis, and has yet to finish publishing it.
func WasLogBuiltLocally(repo *store.Repo, genesis events.Hash) (bool, error) {
	builtGenesis, err := repo.Refs.Read(builtGenesisRef)
	return builtGenesis == genesis, err
}

// MarkLogPublished records that the log that this clone built is completely on the remote.
func MarkLogPublished(ctx context.Context, repo *store.Repo) error {
	_, err := repo.Git().Run(ctx, "update-ref", "-d", builtGenesisRef)
	return err
}

// pendingWork holds the events that FinishMove appends to the new log. Their IDs are assigned in advance, so that none is
// appended twice.
type pendingWork struct {
	// Genesis is the first commit of the new log.
	Genesis    events.Hash             `json:"genesis"`
	Actions    []pendingAction         `json:"actions"`
	Spending   *events.CarriedSpending `json:"spending"`
	SpendingID events.ID               `json:"spending_id"`
}

// journal is stored on disk from before the clone's refs are updated until FinishMove completes.
type journal struct {
	Result      *MoveResult  `json:"moved"`
	PendingWork *pendingWork `json:"pending"`
}

// journalPath returns the journal's path. It is outside .git/spiral, which may be deleted at any time.
func journalPath(repo *store.Repo) string { return filepath.Join(repo.CommonDir, "spiral-reinit.json") }

func (m *MoveResult) saveJournal(repo *store.Repo) error {
	data, err := json.Marshal(journal{m, &m.pendingWork})
	if err != nil {
		return err
	}
	return repo.Refs.Disk.Replace(journalPath(repo), data, 0o600)
}

// ReadUnfinishedMove returns the move to the log of g for which FinishMove has not completed, or nil.
func ReadUnfinishedMove(g *gateway.Gateway) (*MoveResult, error) {
	data, err := os.ReadFile(journalPath(g.Repo))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	moveResult := new(MoveResult)
	if err := json.Unmarshal(data, &journal{moveResult, &moveResult.pendingWork}); err != nil {
		return nil, fmt.Errorf("%s: %w", journalPath(g.Repo), err)
	}
	// Return nil if the move was interrupted before the refs were updated, so that it restarts from the beginning.
	if moveResult.pendingWork.Genesis != g.State().Head().Genesis {
		return nil, nil
	}
	return moveResult, nil
}
