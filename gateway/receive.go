package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"spiral/events"
	"spiral/events/config"
	"spiral/store/objects"
)

// ReceiveResult is the result of receiving another clone's head.
type ReceiveResult struct {
	// ReceivedCount is the number of events that were new to this clone.
	ReceivedCount int64
	// ReappendedCount is the number of unpushed events appended after the received events. SupersededEvents lists the unpushed
	// events that were no longer valid.
	ReappendedCount  int
	SupersededEvents []events.Event
	// ForeignCommits is the other clone's commits after the last event shared with this timeline, or nil.
	ForeignCommits *UnrecordedCommits
	// LostCount is the number of previously pushed events that are missing from the other clone.
	LostCount int64
}

// ReceiveRemote folds the valid events that lead to the remote's tip, and reappends the local events that the remote lacks.
// Events up to pushedCommit, the last event known to have reached the remote, are never reappended.
func (g *Gateway) ReceiveRemote(ctx context.Context, tip, pushedCommit events.Hash) (result ReceiveResult, err error) {
	err = g.Checkout().RunExclusively(ctx, func() error {
		return g.rewriteLog(ctx, func() error { return g.receiveLocked(ctx, tip, pushedCommit, &result) })
	})
	if err != nil {
		return result, err
	}
	return result, g.Refresh(ctx)
}

// rewriteLog runs rewrite as the only writer of the timeline. The state matches the log ref afterwards, even if rewrite fails.
func (g *Gateway) rewriteLog(ctx context.Context, rewrite func() error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.timelineLock().WithLock(func() error {
		if err := g.foldNewEvents(ctx); err != nil {
			return err
		}
		return errors.Join(rewrite(), g.foldNewEvents(context.WithoutCancel(ctx)))
	})
}

func (g *Gateway) receiveLocked(ctx context.Context, tip, pushedCommit events.Hash, result *ReceiveResult) (err error) {
	p, reader := g.workingProjection, g.Repo.Objects
	localState := p.state.Snapshot()
	base, chain, err := listNewCommits(ctx, p.state, reader, tip)
	if err != nil {
		return err
	}
	lostCount, err := g.countLostEvents(base, pushedCommit)
	if err != nil || len(chain) == 0 {
		result.LostCount = lostCount
		return err
	}
	refusedResult := ReceiveResult{LostCount: lostCount, ForeignCommits: &UnrecordedCommits{Base: base, Commits: chain, Refusal: newDivergenceRefusal(reader, chain[0]), IsFetched: true}}
	if base.IsZero() || lostCount > 0 && !g.isAbsorbedByOwner(ctx, chain, pushedCommit) {
		*result = refusedResult
		return nil
	}
	_, unpushedCommits, err := walkFirstParents(ctx, reader, localState.Head().Commit, func(hash events.Hash, _ *objects.Commit) bool { return hash == base })
	if err == nil && len(unpushedCommits) > 0 {
		err = p.rewindTo(ctx, reader, base)
	}
	commonState := p.state.Snapshot()
	if err == nil {
		err = g.foldRemote(ctx, chain, result)
	}
	if err != nil {
		return err
	}
	if lostCount > 0 && result.ForeignCommits != nil {
		*result = refusedResult
		return nil
	}
	if result.ReceivedCount == 0 {
		return nil
	}
	tx := &Tx{gateway: g, state: p.state, batch: objects.NewBatch(reader)}
	if err := tx.reappendAll(ctx, unpushedCommits, commonState, result); err != nil {
		return err
	}
	if err := g.setFormerRef(ctx, localState, unpushedCommits); err != nil {
		return err
	}
	return g.writer.Commit(tx.batch, localState.Head().Commit, p.state.Head().Commit)
}

func (g *Gateway) foldRemote(ctx context.Context, chain []events.Hash, result *ReceiveResult) (err error) {
	p := g.workingProjection
	startPosition := p.state.Head().Position
	if result.ForeignCommits, err = p.foldValidPrefix(ctx, g.Repo.Objects, chain); result.ForeignCommits != nil && err == nil {
		result.ForeignCommits.IsFetched = true
		err = p.foldMergedParents(ctx, g.Repo.Objects, result.ForeignCommits)
	}
	result.ReceivedCount = p.state.Head().Position - startPosition
	return err
}

// foldMergedParents folds the valid events that a merging `git pull` left in the second parent of a foreign commit.
func (p *projection) foldMergedParents(ctx context.Context, reader objects.Reader, foreign *UnrecordedCommits) error {
	for _, hash := range foreign.Commits {
		commit, err := objects.ReadCommit(reader, hash)
		if err == nil {
			_, err = p.foldValidEvents(ctx, reader, commit.SecondParent(), events.Hash{})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// countLostEvents returns the number of events after base, up to pushedCommit.
func (g *Gateway) countLostEvents(base, pushedCommit events.Hash) (int64, error) {
	basePosition, baseErr := g.FindPosition(base)
	pushedPosition, pushedErr := g.FindPosition(pushedCommit)
	return max(pushedPosition-basePosition, 0), cmp.Or(baseErr, pushedErr)
}

// isAbsorbedByOwner reports whether chain has an event in which an owner absorbs commit as foreign, and so selects chain as the
// valid history. The signer must also be an owner on the local timeline; otherwise a revoked owner could branch off before the
// revocation and absorb it.
func (g *Gateway) isAbsorbedByOwner(ctx context.Context, chain []events.Hash, commit events.Hash) bool {
	return slices.ContainsFunc(chain, func(hash events.Hash) bool {
		if entry, _, err := g.ReadEntry(hash); err != nil || entry.Type() != events.ForeignAbsorbed {
			return false
		}
		signedCommit, err := objects.ReadCommit(g.Repo.Objects, hash)
		if err != nil {
			return false
		}
		if signer := FindCommitSigner(signedCommit, g.State().Council().Roster); signer == nil || signer.Role != config.Owner {
			return false
		}
		mergeBase, err := g.Repo.FindMergeBase(ctx, commit, hash)
		return err == nil && mergeBase == commit
	})
}
