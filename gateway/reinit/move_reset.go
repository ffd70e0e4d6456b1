package reinit

import (
	"context"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway"
	"spiral/store"
)

// refuseReset prevents events that `git reset` removed from the branch from being carried over. If the branch was reset to the
// new log, which starts at genesis, its previous tip is checked instead.
func refuseReset(ctx context.Context, g *gateway.Gateway, genesis events.Hash) error {
	reset, err := g.FindReset(ctx)
	if reset == nil {
		return err
	}
	branch, err := g.Repo.Refs.Read(store.BranchRef(store.Main))
	if err != nil {
		return err
	}
	root, err := gateway.FindRoot(ctx, g.Repo, branch)
	if err != nil {
		return err
	}
	if root != genesis {
		return reset.BuildError(g.Timeline)
	}
	previousTip, err := findLastOldTip(ctx, g)
	if err != nil || previousTip.IsZero() {
		return err
	}
	newestCommit := reset.Events[0].Commit
	if commonAncestor, err := g.Repo.FindMergeBase(ctx, newestCommit, previousTip); err != nil || commonAncestor == newestCommit {
		return err
	}
	return fault.New(fault.Refused, "git removed unpushed events from branch %s before it was reset to the new log, and the old log still has them", store.Main).
		WithStep(fault.ResetAndDrop, previousTip.Short())
}

// findLastOldTip returns the newest commit in the branch's reflog that descends from the log of g, or zero.
func findLastOldTip(ctx context.Context, g *gateway.Gateway) (tip events.Hash, _ error) {
	reflog, err := g.Repo.Git().Run(ctx, "rev-list", "--walk-reflogs", store.BranchRef(store.Main), "--")
	if err != nil {
		return tip, err
	}
	for name := range strings.FieldsSeq(reflog) {
		if err := tip.UnmarshalText([]byte(name)); err != nil {
			return tip, err
		}
		if commonAncestor, err := g.FindSharedEvent(ctx, tip); err != nil || !commonAncestor.IsZero() {
			return tip, err
		}
	}
	return events.Hash{}, nil
}
