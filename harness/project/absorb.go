package project

import (
	"context"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/gateway/remote"
	"spiral/store/objects"
)

// ForeignCommitsAbsorbed reports an owner's acceptance or rejection of foreign commits.
type ForeignCommitsAbsorbed struct {
	actions.AbsorbResult
}

func (ForeignCommitsAbsorbed) isNotice() {}

// AbsorbOptions configures AbsorbForeignCommits.
type AbsorbOptions struct {
	// Reject applies none of the changes.
	Reject bool
	// Commit names one foreign commit, all of whose changes are applied, including those to the configuration. If it is empty, the
	// commits that block a push and the pending commits are selected.
	Commit string
}

// DiscardResult describes the foreign commits that were removed from the remote.
type DiscardResult struct {
	Commits []events.Hash  `json:"commits"`
	Leaks   []gateway.Leak `json:"credentials"`
	Tip     events.Hash    `json:"-"`
}

// pullForeignCommits returns the remote and the commits on its branch that are not events, or nil if there are none. Unless
// recordsForgeEdits is set, the returned remote merges no commit by itself.
func (p *Project) pullForeignCommits(ctx context.Context, recordsForgeEdits bool) (*remote.Remote, *gateway.UnrecordedCommits, error) {
	origin, err := p.OpenRemote()
	if err != nil {
		return nil, nil, err
	}
	if !recordsForgeEdits {
		origin.RecordForgeEdits = nil
	}
	report, err := origin.PullEvents(ctx)
	if err != nil {
		return nil, nil, err
	}
	if foreignCommits := report.ForeignCommits; foreignCommits != nil && foreignCommits.Base.IsZero() && !foreignCommits.IsUnrelated() {
		return nil, nil, report.CheckPushable()
	}
	return origin, report.ForeignCommits, nil
}

// AbsorbForeignCommits accepts or rejects the foreign commits that options selects, and pushes the result. It reports whether it
// appended any event.
func (p *Project) AbsorbForeignCommits(ctx context.Context, person *actions.Person, options AbsorbOptions) (found bool, _ error) {
	origin, foreignCommits, err := p.pullForeignCommits(ctx, !options.Reject || options.Commit != "")
	if err != nil {
		return false, err
	}
	var results []actions.AbsorbResult
	if options.Commit == "" {
		results, err = person.DecidePendingCommits(ctx, options.Reject)
	} else {
		results, err = p.decideNamedCommit(ctx, person, options, foreignCommits)
	}
	for _, result := range results {
		p.env.notify(ForeignCommitsAbsorbed{result})
	}
	if err == nil && foreignCommits != nil {
		err = p.absorbCommits(ctx, person, foreignCommits, options.Reject)
	}
	if err != nil {
		return false, err
	}
	unpushedCount, err := origin.CountUnpushed(ctx)
	if err != nil || unpushedCount == 0 && len(results) == 0 {
		return false, err
	}
	_, err = origin.SyncEvents(ctx, false)
	return true, err
}

func (p *Project) decideNamedCommit(ctx context.Context, person *actions.Person, options AbsorbOptions, foreignCommits *gateway.UnrecordedCommits) ([]actions.AbsorbResult, error) {
	g := p.Gateway
	if foreignCommits != nil {
		return nil, (&remote.Report{ForeignCommits: foreignCommits}).CheckPushable()
	}
	notForeignErr := fault.New(fault.Usage, "%q is not a foreign commit of this project", options.Commit).WithStep(fault.ListForeignCommits)
	hash, err := g.Repo.ResolveCommit(ctx, options.Commit)
	if err != nil || hash.IsZero() {
		return nil, notForeignErr
	}
	commit, err := objects.ReadCommit(g.Repo.Objects, hash)
	if err != nil {
		return nil, err
	}
	mergeBase, err := g.Repo.FindMergeBase(ctx, g.State().Head().Commit, hash)
	if err != nil {
		return nil, err
	}
	if _, isListed := g.State().GetForeignCommit(hash); !isListed && (mergeBase != hash || gateway.ClaimsEvent(commit)) {
		return nil, notForeignErr
	}
	result, err := person.DecideCommit(ctx, hash, actions.ConfigurationScope, options.Reject)
	if err != nil {
		return nil, err
	}
	return []actions.AbsorbResult{result}, nil
}

func (p *Project) absorbCommits(ctx context.Context, person *actions.Person, foreignCommits *gateway.UnrecordedCommits, shouldReject bool) error {
	absorbResult, err := person.AbsorbCommits(ctx, foreignCommits, shouldReject)
	if err == nil {
		p.env.notify(ForeignCommitsAbsorbed{absorbResult})
	}
	return err
}

// DiscardForeignCommits force-pushes the log over the remote's foreign commits, and returns nil if there are none. No event is
// removed from the branch, so other clones detect no rollback.
func (p *Project) DiscardForeignCommits(ctx context.Context, person *actions.Person) (*DiscardResult, error) {
	g := p.Gateway
	origin, foreignCommits, err := p.pullForeignCommits(ctx, false)
	if err != nil || foreignCommits == nil {
		return nil, err
	}
	leaks, err := person.ScanForeignCommits(ctx, foreignCommits)
	if err != nil {
		return nil, err
	}
	if err := g.RefuseReset(ctx); err != nil {
		return nil, err
	}
	remedy := fault.NewRemedy(fault.AllowForcePush, g.Timeline, foreignCommits.Base.String())
	if err := origin.ForcePush(ctx, remote.Branch{Name: g.Timeline, Tip: foreignCommits.Tip()}, g.State().Head().Commit, nil, remedy); err != nil {
		return nil, err
	}
	if _, err := origin.SyncEvents(ctx, false); err != nil {
		return nil, err
	}
	return &DiscardResult{foreignCommits.Commits, leaks, foreignCommits.Tip()}, nil
}
