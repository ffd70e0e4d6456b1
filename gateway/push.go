package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/events/table"
	"spiral/gateway/rules"
	"spiral/store"
	"spiral/store/objects"
)

// Push is one update of a timeline's branch on a server. A zero Old creates the branch, and a zero New deletes it.
type Push struct {
	Timeline string
	Old, New events.Hash
	// Genesis is the project's first commit, or zero if the push may set it.
	Genesis events.Hash
}

// CheckPush validates push by the same rules as an append. It updates no ref, and stores only an index of valid events, so that
// the next check covers only new commits. report receives the last valid state, and a Refusal or nil.
func CheckPush(ctx context.Context, repo *store.Repo, push Push, report func(*state.State, *Refusal) error) error {
	runCheck := func(shouldRebuild bool) error {
		p, err := openProjection(ctx, repo, push.Timeline, cmp.Or(push.Old, push.New), shouldRebuild)
		if err != nil {
			return err
		}
		refusal, err := p.checkPush(ctx, repo.Objects, push)
		if err == nil {
			err = report(p.state, refusal)
		}
		err = cmp.Or(p.state.Err(), err)
		closeErr := p.close(true)
		return cmp.Or(err, closeErr)
	}
	return appendLock(repo, push.Timeline).WithLock(func() error {
		if err := runCheck(false); !errors.Is(err, table.ErrCorrupt) {
			return err
		}
		return runCheck(true)
	})
}

func (p *projection) checkPush(ctx context.Context, reader objects.Reader, push Push) (*Refusal, error) {
	baseCommit, err := p.findPushBase(ctx, reader, push)
	if err != nil {
		return nil, err
	}
	// Ignore a Refusal here, because history pushed before the hook was installed may end in foreign commits.
	if err := p.advanceTo(ctx, reader, baseCommit); err != nil {
		if _, isRefusal := errors.AsType[*Refusal](err); !isRefusal {
			return nil, err
		}
	}
	trustedHead := p.state.Head().Commit
	if genesis := p.state.Head().Genesis; !genesis.IsZero() && !push.Genesis.IsZero() && genesis != push.Genesis {
		return checkFastForward(reader, push, trustedHead, events.Hash{}, []events.Hash{genesis}), nil
	}
	base, chain, err := listNewCommits(ctx, p.state, reader, push.New)
	if err != nil {
		return nil, err
	}
	push.Old = baseCommit
	if refusal := checkFastForward(reader, push, trustedHead, base, chain); refusal != nil {
		return refusal, nil
	}
	unrecorded, err := p.foldValidPrefix(ctx, reader, chain)
	if unrecorded != nil {
		return unrecorded.Refusal, err
	}
	if fork := p.state.Head().Fork; err == nil && push.Timeline != store.Main && fork != push.Timeline {
		return &Refusal{Commit: push.New, Violation: errNotForked}, nil
	}
	return nil, err
}

// findPushBase returns the commit that push extends. For a new fork, that is the last event that the fork shares with the index.
func (p *projection) findPushBase(ctx context.Context, reader objects.Reader, push Push) (events.Hash, error) {
	if push.Timeline == store.Main || !push.Old.IsZero() {
		return push.Old, nil
	}
	sharedCommit, _, err := listNewCommits(ctx, p.state, reader, push.New)
	return sharedCommit, err
}

// checkFastForward returns a Refusal unless push extends the trusted head.
func checkFastForward(reader objects.Reader, push Push, trustedHead, base events.Hash, chain []events.Hash) *Refusal {
	firstCommit := push.Old
	if len(chain) > 0 {
		firstCommit = chain[0]
	}
	newRefusal := func(detail string, remedy fault.Remedy) *Refusal {
		return &Refusal{Commit: firstCommit, Violation: &rules.Violation{Rule: rules.Chain, Detail: detail, Remedy: remedy}}
	}
	isMergeOfOldTip := func(hash events.Hash) bool {
		commit, err := objects.ReadCommit(reader, hash)
		return err == nil && commit.SecondParent() == push.Old
	}
	switch {
	case push.New.IsZero():
		return newRefusal("a timeline may not be deleted", fault.Remedy{Hint: "Leave the branch where it is: the log is permanent."})
	case base.IsZero() && (!trustedHead.IsZero() || !push.Genesis.IsZero() && firstCommit != push.Genesis):
		return newRefusal("the push starts a history unrelated to this project", fault.NewRemedy(fault.PushElsewhere))
	case base != trustedHead:
		return newRefusal("the push would drop or rewrite events", fault.NewRemedy(fault.SyncBeforePush))
	case push.Old != trustedHead && !slices.ContainsFunc(chain, isMergeOfOldTip):
		return newRefusal("the branch has foreign commits, and the push would drop them", fault.NewRemedy(fault.Absorb))
	}
	return nil
}
