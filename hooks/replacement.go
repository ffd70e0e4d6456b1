package hooks

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway"
	"spiral/store"
)

// permitFilePath returns the path of the file that contains the genesis hash of the log that one push may replace. After that
// push, the hash matches no log.
func permitFilePath(repo *store.Repo) string { return repo.PrivatePath("replaceable-genesis") }

// permitReplacement sets whether the hook accepts a new log that replaces the current log.
func permitReplacement(ctx context.Context, repo *store.Repo, isPermitted bool) error {
	if !isPermitted {
		return repo.Refs.Disk.Remove(permitFilePath(repo))
	}
	tip, err := repo.Refs.Read(store.BranchRef(store.Main))
	if err != nil {
		return err
	}
	if tip.IsZero() {
		return fault.New(fault.Failed, "the repository has no log to replace").WithStep(fault.OmitAllowReinit)
	}
	genesis, err := gateway.FindRoot(ctx, repo, tip)
	if err != nil {
		return err
	}
	// Delete DeniedRef, which references refused commits of the old log and which no push can delete.
	if _, err := repo.Git().Run(ctx, "update-ref", "-d", gateway.DeniedRef); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(permitFilePath(repo)), 0o755); err != nil {
		return err
	}
	return os.WriteFile(permitFilePath(repo), []byte(genesis.String()), 0o644)
}

// authorizeReplacement marks a permitted replacement of main, which must be first in updates. It returns updates without the
// deletions of the old log's forks.
func authorizeReplacement(ctx context.Context, repo *store.Repo, updates []Update) ([]Update, error) {
	permittedGenesis, err := os.ReadFile(permitFilePath(repo))
	if errors.Is(err, fs.ErrNotExist) || len(updates) == 0 || updates[0].Ref != store.BranchRef(store.Main) {
		return updates, nil
	} else if err != nil {
		return nil, err
	}
	mainUpdate := &updates[0]
	if oldGenesis, err := gateway.FindRoot(ctx, repo, mainUpdate.Old); err != nil || oldGenesis.String() != string(permittedGenesis) {
		return updates, errors.Join(err, removeUsedPermit(repo, mainUpdate))
	}
	newGenesis, err := gateway.FindRoot(ctx, repo, mainUpdate.New)
	if err != nil {
		return nil, err
	}
	if mainUpdate.replacesLog, err = isReplacedBy(ctx, repo, mainUpdate.Old, newGenesis); err != nil || !mainUpdate.replacesLog {
		return updates, err
	}
	// Discard the index, because it contains text from the old log.
	if err := gateway.DiscardIndex(repo, store.Main); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(updates, func(update Update) bool {
		_, isTimeline := store.ParseTimelineRef(update.Ref)
		return isTimeline && update.New.IsZero()
	}), nil
}

// removeUsedPermit deletes the permit, so that later pushes need not walk to the genesis commit. It first verifies
// mainUpdate.Old, which the client supplies.
func removeUsedPermit(repo *store.Repo, mainUpdate *Update) error {
	if err := requireCurrent(repo, *mainUpdate); err != nil {
		return err
	}
	return repo.Refs.Disk.Remove(permitFilePath(repo))
}

// isReplacedBy reports whether the commit genesis lists the log of oldTip among the logs that it replaces.
func isReplacedBy(ctx context.Context, repo *store.Repo, oldTip, genesis events.Hash) (bool, error) {
	if oldTip.IsZero() || !repo.Objects.Has(genesis) {
		return false, nil
	}
	previousLog, err := gateway.ReadPreviousLog(repo, genesis)
	if err != nil || previousLog == nil {
		return false, err
	}
	oldGenesis, err := gateway.FindRoot(ctx, repo, oldTip)
	return previousLog.ContainsGenesis(oldGenesis), err
}
