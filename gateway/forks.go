package gateway

import (
	"cmp"
	"context"
	"errors"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/events/state"
	"spiral/gateway/rules"
	"spiral/store"
	"spiral/store/index"
	"spiral/store/objects"
)

var errForkOnMain = &rules.Violation{
	Rule: rules.Forks, Detail: "the commit starts a fork and cannot be on main", Remedy: fault.NewRemedy(fault.PromoteFork),
}

var errNotForked = &rules.Violation{
	Rule: rules.Forks, Detail: "the branch does not start with a fork event, so it is not a timeline", Remedy: fault.NewRemedy(fault.RecreateFork),
}

// TrackingRef returns the remote-tracking ref of branch.
func TrackingRef(branch string) string { return "refs/remotes/" + store.RemoteName + "/" + branch }

// TrackingRef returns the remote-tracking ref of branch, which may have another name on the remote.
func (g *Gateway) TrackingRef(branch string) string { return TrackingRef(g.Repo.RemoteBranch(branch)) }

// ReadTimelineTip returns the timeline's trusted head, or its branch tip if this clone has not verified the timeline yet.
func ReadTimelineTip(repo *store.Repo, timeline string) (events.Hash, error) {
	trustedTip, trustedTipErr := repo.Refs.Read(store.LogRef(timeline))
	branch, branchErr := repo.Refs.Read(store.BranchRef(timeline))
	return cmp.Or(trustedTip, branch), cmp.Or(trustedTipErr, branchErr)
}

// trackTimeline creates a local branch for a timeline that exists only on the remote, as `git switch` does.
func trackTimeline(ctx context.Context, repo *store.Repo, timeline string) error {
	if tip, err := ReadTimelineTip(repo, timeline); err != nil || !tip.IsZero() {
		return err
	}
	fetchedTip, err := repo.Refs.Read(TrackingRef(timeline))
	if err == nil && !fetchedTip.IsZero() && timeline != store.Main {
		_, err = repo.Git().Run(ctx, "branch", "--track", timeline, store.RemoteName+"/"+timeline)
	}
	return err
}

// ListTimelines returns main, followed by every local or fetched fork.
func ListTimelines(repo *store.Repo) ([]string, error) {
	names, err := repo.Refs.ListNames(store.LogRef(store.ForkPrefix), store.BranchRef(store.ForkPrefix), TrackingRef(store.ForkPrefix))
	timelines := []string{store.Main}
	for _, name := range names {
		if rules.IsForkName(store.ForkPrefix + name) {
			timelines = append(timelines, store.ForkPrefix+name)
		}
	}
	return timelines, err
}

// WithTimeline calls action with a Gateway for timeline, which may be g itself.
func (g *Gateway) WithTimeline(ctx context.Context, timeline string, action func(*Gateway) error) error {
	if timeline == g.Timeline {
		return action(g)
	}
	other, err := Open(ctx, g.Repo, g.Keys, timeline)
	if err != nil {
		return err
	}
	if other.State().Head().Genesis != g.State().Head().Genesis {
		err = fault.New(fault.Refused, "%s and %s have different first commits and belong to different projects", timeline, g.Timeline).WithHint("Delete the branch that belongs to the other project.")
	} else {
		err = action(other)
	}
	return cmp.Or(err, other.Close())
}

// CreateFork creates timeline with the event that draftForkEvent adds after baseEvent. debitAllowance runs after that event is
// validated and before the timeline is created; it is nil for a fork without an allowance.
func (g *Gateway) CreateFork(ctx context.Context, timeline string, baseEvent state.EventRow, draftForkEvent func(*Tx) error, debitAllowance func() error) error {
	return g.Repo.NewLock(stagedForkName).WithLock(func() error {
		if err := g.resolveStagedFork(ctx); err != nil {
			return err
		}
		tip, tipErr := ReadTimelineTip(g.Repo, timeline)
		fetchedTip, fetchedErr := g.Repo.Refs.Read(TrackingRef(timeline))
		if err := cmp.Or(tipErr, fetchedErr); err != nil {
			return err
		}
		if !tip.IsZero() || !fetchedTip.IsZero() {
			return fault.New(fault.Failed, "timeline %s already exists", timeline).WithStep(fault.UseTimeline, timeline)
		}
		baseState, err := g.StateAt(ctx, baseEvent)
		if err != nil {
			return err
		}
		tx := &Tx{gateway: g, state: baseState, batch: objects.NewBatch(g.Repo.Objects)}
		if err := tx.runAtomically(draftForkEvent); err != nil {
			return wrapDenial(err)
		}
		if err := g.WithTimeline(ctx, store.Main, func(main *Gateway) error { return checkUnfunded(main.State(), timeline) }); err != nil {
			return err
		}
		if debitAllowance == nil {
			return g.startTimeline(timeline, tx.batch, baseState.Head().Commit)
		}
		return g.startFundedFork(ctx, tx.batch, baseState.Head().Commit, debitAllowance)
	})
}

// checkUnfunded prevents a new fork from inheriting the allowance of a fork of the same name that is on another machine or was
// deleted.
func checkUnfunded(main *state.State, timeline string) error {
	if main.GetForkFunding(timeline) != (state.Usage{}) {
		return fault.New(fault.Failed, "main already has an allowance for fork %s, whose branch is not in this clone", timeline).WithHint("Choose another fork name.")
	}
	return nil
}

func wrapDenial(err error) error {
	if denialErr, ok := errors.AsType[*deniedError](err); ok {
		return &fault.Error{Kind: fault.Refused, Cause: denialErr.Violation, Remedy: denialErr.FindRemedy()}
	}
	return err
}

// ReadMergedHead returns the fork head that promotion merged.
func (g *Gateway) ReadMergedHead(promotion events.Hash) (events.Hash, error) {
	commit, err := objects.ReadCommit(g.Repo.Objects, promotion)
	if err != nil {
		return events.Hash{}, err
	}
	return commit.SecondParent(), nil
}

// maxCachedForkStates limits Gateway.stateByPromotion.
const maxCachedForkStates = 16

// LoadPromotedState returns the state of a fork at the head that promotion merged. It reads only commits, not the fork's refs or
// index, and caches the result.
func (g *Gateway) LoadPromotedState(promotion events.Hash) (*state.State, error) {
	g.promotedStatesMu.Lock()
	defer g.promotedStatesMu.Unlock()
	if cachedState := g.stateByPromotion[promotion]; cachedState != nil && cachedState.Err() == nil {
		return cachedState, nil
	}
	// A query has no context. The work is bounded by the length of the fork.
	forkState, err := g.foldPromotedFork(context.Background(), promotion)
	if err != nil {
		return nil, err
	}
	if g.stateByPromotion == nil || len(g.stateByPromotion) == maxCachedForkStates {
		g.stateByPromotion = map[events.Hash]*state.State{}
	}
	g.stateByPromotion[promotion] = forkState
	return forkState, nil
}

func (g *Gateway) foldPromotedFork(ctx context.Context, promotion events.Hash) (*state.State, error) {
	head, err := g.ReadMergedHead(promotion)
	if err != nil {
		return nil, err
	}
	mergeBase, chain, err := listNewCommits(ctx, g.State(), g.Repo.Objects, head)
	if err != nil {
		return nil, err
	}
	fork, err := loadProjectionAt(ctx, g.index, g.State(), g.Repo.Objects, mergeBase)
	if err != nil {
		return nil, err
	}
	fork.isTrusted = false
	return fork.state, fork.foldChain(ctx, g.Repo.Objects, chain)
}

// stagedForkName names the ref that holds a new fork's first event. A fork and its allowance are on two timelines, which cannot be
// updated atomically. The fork is created if main has the debit for the allowance, and dropped otherwise.
const stagedForkName = "staged-fork"

func (g *Gateway) startFundedFork(ctx context.Context, batch *objects.Batch, head events.Hash, debitAllowance func() error) error {
	if err := g.Repo.NewWriter(stagedForkName).Commit(batch, events.Hash{}, head); err != nil {
		return err
	}
	return errors.Join(debitAllowance(), g.resolveStagedFork(context.WithoutCancel(ctx)))
}

// RecoverStagedFork completes or drops a fork that a crash left staged, if there is one.
func (g *Gateway) RecoverStagedFork(ctx context.Context) error {
	if head, err := g.Repo.Refs.Read(store.LogRef(stagedForkName)); err != nil || head.IsZero() {
		return err
	}
	return g.Repo.NewLock(stagedForkName).WithLock(func() error { return g.resolveStagedFork(ctx) })
}

func (g *Gateway) resolveStagedFork(ctx context.Context) error {
	head, err := g.Repo.Refs.Read(store.LogRef(stagedForkName))
	if err != nil || head.IsZero() {
		return err
	}
	entry, _, err := g.ReadEntry(head)
	if err != nil {
		return err
	}
	err = g.WithTimeline(ctx, store.Main, func(main *Gateway) error {
		if err := main.Refresh(ctx); err != nil {
			return err
		}
		fork, isFork := entry.Payload.(*events.Fork)
		if s := main.State(); !isFork || s.GetForkFunding(fork.Timeline) != (state.Usage{USD: fork.USD, Tokens: fork.Tokens}) {
			return s.Err()
		}
		if tip, err := ReadTimelineTip(g.Repo, fork.Timeline); err != nil || !tip.IsZero() {
			return err
		}
		return g.startTimeline(fork.Timeline, objects.NewBatch(g.Repo.Objects), head)
	})
	if err == nil {
		_, err = g.Repo.Git().Run(ctx, "update-ref", "-d", store.LogRef(stagedForkName))
	}
	return err
}

func (g *Gateway) startTimeline(timeline string, batch *objects.Batch, head events.Hash) error {
	return appendLock(g.Repo, timeline).WithLock(func() error {
		if err := index.Remove(indexDir(g.Repo, timeline)); err != nil {
			return err
		}
		if err := g.Repo.NewWriter(timeline).Commit(batch, events.Hash{}, head); err != nil {
			return err
		}
		return g.Repo.Refs.Set(store.BranchRef(timeline), head)
	})
}

// CompareWith compares this timeline with other, which may belong to another project.
func (g *Gateway) CompareWith(ctx context.Context, other *Gateway) (query.Comparison, error) {
	var mergeBase events.Hash
	if g.State().Head().Genesis == other.State().Head().Genesis {
		// Walk the fork, because its chain to the common event is shorter.
		longerTimeline, shorterTimeline := g, other
		if other.Timeline == store.Main {
			longerTimeline, shorterTimeline = other, g
		}
		var err error
		if mergeBase, _, err = listNewCommits(ctx, longerTimeline.State(), shorterTimeline.Repo.Objects, shorterTimeline.State().Head().Commit); err != nil {
			return query.Comparison{}, err
		}
	}
	return query.CompareTimelines(query.Timeline{State: g.State(), Log: g}, query.Timeline{State: other.State(), Log: other}, mergeBase)
}
