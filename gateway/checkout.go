package gateway

import (
	"context"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/store"
	"spiral/store/checkout"
	"spiral/store/objects"
)

// Checkout returns the timeline's branch and work tree.
func (g *Gateway) Checkout() checkout.Checkout {
	return checkout.Checkout{Repo: g.Repo, Timeline: g.Timeline}
}

// FindPendingMove returns the move from the branch to the timeline's head. From equals To if the branch is up to date.
func (g *Gateway) FindPendingMove() (move checkout.Move, err error) {
	head := g.State().Head()
	move.To, move.ToTree = head.Commit, head.Tree
	if move.From, err = g.Repo.Refs.Read(store.BranchRef(g.Timeline)); err == nil {
		move.FromTree, err = readTreeHash(g.Repo.Objects, move.From)
	}
	return move, err
}

// UpdateCheckout moves the branch and the work tree to the timeline's head, or returns a description of what blocks the move.
func (g *Gateway) UpdateCheckout(ctx context.Context) (blocker, err error) {
	ctx = context.WithoutCancel(ctx)
	err = g.Checkout().RunExclusively(ctx, func() error {
		blocker, err = g.updateCheckoutLocked(ctx)
		return err
	})
	return blocker, err
}

// UpdateCheckoutAfterRecord moves the branch to move.To, a plain commit whose changes are all recorded or saved as conflicts,
// and then to the log's head if nothing blocks that move. The caller must hold the checkout lock.
func (g *Gateway) UpdateCheckoutAfterRecord(ctx context.Context, move checkout.Move) error {
	ctx = context.WithoutCancel(ctx)
	if g.Checkout().DescribeBusyState() != "" {
		move.To = move.From // skip the move, because git's index belongs to another branch or operation
	}
	if err := g.moveBranchToRecordedCommit(ctx, move); err != nil {
		return err
	}
	_, err := g.updateCheckoutLocked(ctx)
	return err
}

// moveBranchToRecordedCommit moves only the branch to move.To, and sets the refs that allow a later move to the log's head.
func (g *Gateway) moveBranchToRecordedCommit(ctx context.Context, move checkout.Move) error {
	if move.From != move.To {
		if err := g.Checkout().MoveBranch(ctx, move); err != nil {
			return err
		}
	}
	if err := g.Repo.Refs.Set(store.FormerTipRef(g.Timeline), move.To); err != nil {
		return err
	}
	return g.Repo.Refs.Set(store.CheckoutRef(g.Timeline), move.To)
}

func (g *Gateway) updateCheckoutLocked(ctx context.Context) (blocker, err error) {
	move, err := g.FindPendingMove()
	if err != nil {
		return nil, err
	}
	if move.From != move.To {
		// The branch may only move away from a commit that is on the timeline. If the branch changes after this check, git
		// refuses the update.
		if err := g.Refresh(ctx); err != nil {
			return nil, err
		}
		if blocker, err = g.FindBranchBlocker(ctx); blocker != nil || err != nil {
			return blocker, err
		}
		if blocker, err = g.preserveOwnForeignCommits(ctx, &move); blocker != nil || err != nil {
			return blocker, err
		}
		head := g.State().Head()
		move.To, move.ToTree = head.Commit, head.Tree
		if blocker, err = g.Checkout().ApplyMove(ctx, move); blocker != nil || err != nil {
			return blocker, err
		}
	}
	checkedOutCommit, err := g.Repo.Refs.Read(store.CheckoutRef(g.Timeline))
	if err == nil && checkedOutCommit != move.To {
		err = g.Repo.Refs.Set(store.CheckoutRef(g.Timeline), move.To)
	}
	if err != nil {
		return nil, err
	}
	if err := g.deleteFormerRef(ctx); err != nil {
		return nil, err
	}
	return nil, g.Checkout().WriteConflicts(ctx, move.ToTree)
}

// FindBranchBlocker returns the reason why the branch must not be moved from its current commit, or nil.
func (g *Gateway) FindBranchBlocker(ctx context.Context) (blocker, err error) {
	reset, err := g.FindReset(ctx)
	if reset != nil {
		return reset.BuildError(g.Timeline), nil
	}
	if unrecorded := g.UnrecordedCommits(); unrecorded != nil && err == nil {
		return fault.New(fault.Refused, "the branch has commits that are not in the log").WithRemedy(fault.FindRemedy(unrecorded.BuildError(g.Timeline))), nil
	}
	return nil, err
}

// DisownRemoteCommits allows the branch to move away from the unrecorded commits that are ancestors of the remote's tip. They
// count as foreign even if the remote drops them later, so they are never recorded as the person's edits.
func (g *Gateway) DisownRemoteCommits(ctx context.Context, tip events.Hash) error {
	unrecorded := g.UnrecordedCommits()
	if unrecorded == nil || tip.IsZero() {
		return nil
	}
	mergeBase, err := g.Repo.FindMergeBase(ctx, unrecorded.Tip(), tip)
	index := slices.Index(unrecorded.Commits, mergeBase)
	if err != nil || index < 0 {
		return err
	}
	if err := g.markOwnForeignCommit(ctx, unrecorded.Commits[:index+1]); err != nil {
		return err
	}
	if err := g.Repo.Refs.Set(store.FormerTipRef(g.Timeline), mergeBase); err != nil {
		return err
	}
	return g.Refresh(ctx)
}

// setFormerRef allows the branch to move away from its current commit, if that commit is in rewrittenCommits.
func (g *Gateway) setFormerRef(ctx context.Context, localState *state.State, rewrittenCommits []events.Hash) error {
	branch, err := g.Repo.Refs.Read(store.BranchRef(g.Timeline))
	if err != nil || len(rewrittenCommits) == 0 {
		return err
	}
	formerTip, err := g.Repo.Refs.Read(store.FormerTipRef(g.Timeline))
	if err != nil {
		return err
	}
	base, _, err := walkFirstParents(ctx, g.Repo.Objects, branch, func(hash events.Hash, commit *objects.Commit) bool {
		return hash == formerTip || isOnTimeline(localState, hash, commit)
	})
	if err != nil || !slices.Contains(rewrittenCommits, base) {
		return err
	}
	return g.Repo.Refs.Set(store.FormerTipRef(g.Timeline), base)
}

func (g *Gateway) deleteFormerRef(ctx context.Context) error {
	formerTip, err := g.Repo.Refs.Read(store.FormerTipRef(g.Timeline))
	if err == nil && !formerTip.IsZero() {
		_, err = g.Repo.Git().Run(ctx, "update-ref", "-d", store.FormerTipRef(g.Timeline))
	}
	return err
}

// ownForeignRef returns the ref that marks the oldest plain commit that the person made in this clone and pushed without
// recording it.
func ownForeignRef(timeline string) string { return "refs/spiral/own-foreign/" + timeline }

// markOwnForeignCommit sets ownForeignRef to the first of commits that the branch's reflog shows as created in this clone.
func (g *Gateway) markOwnForeignCommit(ctx context.Context, commits []events.Hash) error {
	markedCommit, err := g.Repo.Refs.Read(ownForeignRef(g.Timeline))
	if err != nil || !markedCommit.IsZero() {
		return err
	}
	reflog, err := g.Repo.Git().Run(ctx, "log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", store.BranchRef(g.Timeline), "--")
	if err != nil {
		return err
	}
	for _, commit := range commits {
		if strings.Contains(reflog, commit.String()+" commit") {
			return g.Repo.Refs.Set(ownForeignRef(g.Timeline), commit)
		}
	}
	return nil
}

// preserveOwnForeignCommits prevents move from removing the person's pushed plain commits from the work tree. The branch is blocked
// until an owner absorbs them. If the remote discards them instead, they become uncommitted edits, and move starts before them.
func (g *Gateway) preserveOwnForeignCommits(ctx context.Context, move *checkout.Move) (blocker, err error) {
	ref, branch := ownForeignRef(g.Timeline), store.BranchRef(g.Timeline)
	commit, err := g.Repo.Refs.Read(ref)
	if err != nil || commit.IsZero() {
		return nil, err
	}
	containingRefs, err := g.Repo.Git().Run(ctx, "for-each-ref", "--format=%(refname)", "--contains", commit.String(), branch, store.LogRef(g.Timeline), g.TrackingRef(g.Timeline))
	switch row, isMerged := g.State().GetForeignCommit(commit); {
	case err != nil:
		return nil, err
	case isMerged && !row.IsDecided && strings.Contains(containingRefs, branch):
		return fault.New(fault.Refused, "your plain commit %s is on the remote and not recorded yet", commit.Short()).WithStep(fault.ConfirmForeignCommits), nil
	case strings.Contains(containingRefs, store.LogRef(g.Timeline)) || !strings.Contains(containingRefs, branch):
	case strings.Contains(containingRefs, g.TrackingRef(g.Timeline)):
		return fault.New(fault.Refused, "your plain commit %s is on the remote and not in the log", commit.Short()).WithStep(fault.Absorb), nil
	case g.Checkout().DescribeBusyState() != "":
		return fault.New(fault.Refused, "%s", g.Checkout().DescribeBusyState()), nil
	default:
		if err := g.uncommitFrom(ctx, commit, move); err != nil {
			return nil, err
		}
	}
	_, err = g.Repo.Git().Run(ctx, "update-ref", "-d", ref)
	return nil, err
}

// uncommitFrom moves the branch and git's index to the parent of commit, and leaves the work tree as it is.
func (g *Gateway) uncommitFrom(ctx context.Context, commit events.Hash, move *checkout.Move) (err error) {
	parentMove := checkout.Move{From: move.From, FromTree: move.FromTree}
	if parentMove.To, err = g.Repo.ResolveCommit(ctx, commit.String()+"^"); err != nil {
		return err
	}
	if parentMove.ToTree, err = g.ReadTreeHash(parentMove.To); err != nil {
		return err
	}
	move.From, move.FromTree = parentMove.To, parentMove.ToTree
	return g.moveBranchToRecordedCommit(ctx, parentMove)
}
