package gateway

import (
	"context"
	"errors"
	"fmt"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway/rules"
	"spiral/store"
	"spiral/store/objects"
)

// UnrecordedCommits holds the commits on the branch that are not events of the timeline.
type UnrecordedCommits struct {
	// Base is the event that Commits follow. Commits are ordered oldest first.
	Base    events.Hash
	Commits []events.Hash
	// Refusal is the violation of the first commit.
	Refusal *Refusal
	// IsFetched is true if the first commit was fetched from the remote.
	IsFetched bool
	// isEventCopy is true if the first commit duplicates an event of the timeline, as after an amend or a rebase.
	isEventCopy bool
}

// Tip returns the newest commit.
func (u *UnrecordedCommits) Tip() events.Hash { return u.Commits[len(u.Commits)-1] }

// IsPlain reports whether the first commit is a local plain git commit or a copy of an event, and so may be a person's
// submission.
func (u *UnrecordedCommits) IsPlain() bool {
	return (u.Refusal.Violation == errPlainCommit || u.isEventCopy) && !u.Base.IsZero() && !u.IsFetched
}

// IsUnrelated reports whether the commits form a separate history that is not a project, such as a forge's initial README
// commit.
func (u *UnrecordedCommits) IsUnrelated() bool {
	return u.Base.IsZero() && u.Refusal.Violation == errPlainCommit
}

// BuildError returns the error for an operation that the commits block, with a hint for removing or recording them.
func (u *UnrecordedCommits) BuildError(timeline string) error {
	refusalErr := fault.New(fault.Refused, "branch %s has a commit that is not part of the log: %w", timeline, u.Refusal)
	switch {
	case u.IsFetched && !u.Base.IsZero():
		return refusalErr.WithStep(fault.SyncFetchedCommits)
	case u.IsPlain():
		return refusalErr.WithStep(fault.RecordPlainCommits)
	case !u.Refusal.Violation.Remedy.IsZero():
		return refusalErr.WithRemedy(u.Refusal.Violation.Remedy)
	case u.Base.IsZero():
		return refusalErr.WithHint("Clone the project again from a repository that passes verification.")
	}
	return refusalErr.WithHint("%s", u.describeRemoval())
}

// describeRemoval returns instructions for moving the commits to another branch.
func (u *UnrecordedCommits) describeRemoval() string {
	return fmt.Sprintf("Move the commits to another branch with `git branch -f saved-%s && git reset --keep %s`, and cherry-pick your own from there.", u.Tip().Short(), u.Base.Short())
}

// UnrecordedCommits returns the commits on the branch that the last Refresh could not fold, or nil.
func (g *Gateway) UnrecordedCommits() *UnrecordedCommits { return g.unrecordedCommits.Load() }

// isOnTimeline reports whether commit is one of the events of s.
func isOnTimeline(s *state.State, hash events.Hash, commit *objects.Commit) bool {
	if head := s.Head(); head.Position == 0 || head.Commit == hash {
		return head.Commit == hash
	}
	return findEventRow(s, commit).Commit == hash
}

// findEventRow returns the row of the event whose ID is in commit's message, or a zero row.
func findEventRow(s *state.State, commit *objects.Commit) (row state.EventRow) {
	if event, err := events.Decode(commit.Message); err == nil {
		row, _ = s.GetEvent(event.ID)
	}
	return row
}

// adoptBranch advances the timeline over the valid events by which branch is ahead, as in a fresh clone.
func (g *Gateway) adoptBranch(ctx context.Context, branch events.Hash) error {
	g.unrecordedCommits.Store(nil)
	if isBranchAhead, err := g.workingProjection.isAhead(g.Repo.Objects, branch); err != nil || !isBranchAhead {
		return err
	}
	err := g.timelineLock().WithLock(func() error {
		if err := g.foldNewEvents(ctx); err != nil {
			return err
		}
		oldHead := g.workingProjection.state.Head().Commit
		unrecorded, err := g.workingProjection.foldBranch(ctx, g.Repo, g.Timeline, branch)
		g.unrecordedCommits.Store(unrecorded)
		if newHead := g.workingProjection.state.Head().Commit; newHead != oldHead {
			err = errors.Join(err, g.writer.Commit(objects.NewBatch(g.Repo.Objects), oldHead, newHead))
		}
		return err
	})
	g.publishState()
	if unrecorded := g.UnrecordedCommits(); err == nil && unrecorded != nil && g.State().Council() == nil {
		return unrecorded.BuildError(g.Timeline)
	}
	return err
}

func (p *projection) isAhead(reader objects.Reader, tip events.Hash) (bool, error) {
	if tip.IsZero() || tip == p.state.Head().Commit {
		return false, nil
	}
	commit, err := objects.ReadCommit(reader, tip)
	if err != nil {
		return false, err
	}
	return !isOnTimeline(p.state, tip, commit), p.state.Err()
}

// foldBranch calls foldValidEvents for the timeline's branch, and sets isEventCopy and IsFetched in the result.
func (p *projection) foldBranch(ctx context.Context, repo *store.Repo, timeline string, tip events.Hash) (*UnrecordedCommits, error) {
	formerTip, err := repo.Refs.Read(store.FormerTipRef(timeline))
	if err != nil {
		return nil, err
	}
	unrecorded, err := p.foldValidEvents(ctx, repo.Objects, tip, formerTip)
	if unrecorded == nil || err != nil {
		return unrecorded, err
	}
	firstCommit, err := objects.ReadCommit(repo.Objects, unrecorded.Commits[0])
	if err != nil {
		return unrecorded, err
	}
	if unrecorded.isEventCopy = findEventRow(p.state, firstCommit).Position > 0 || isAmendOfCheckout(repo, timeline, firstCommit); repo.Origin != "" {
		unrecorded.IsFetched, err = repo.IsOnRemote(ctx, unrecorded.Commits[0])
	}
	return unrecorded, err
}

// isAmendOfCheckout reports whether commit amends the last commit that Spiral checked out, whose event may have been dropped since.
func isAmendOfCheckout(repo *store.Repo, timeline string, commit *objects.Commit) bool {
	checkedOutCommit, err := repo.Refs.Read(store.CheckoutRef(timeline))
	if err != nil || checkedOutCommit.IsZero() {
		return false
	}
	original, err := objects.ReadCommit(repo.Objects, checkedOutCommit)
	return err == nil && original.Parent() == commit.Parent() && string(original.Author) == string(commit.Author)
}

// foldValidEvents folds the valid events from the state's head to tip, and returns the remaining commits. The first-parent walk
// stops at formerTip.
func (p *projection) foldValidEvents(ctx context.Context, reader objects.Reader, tip, formerTip events.Hash) (*UnrecordedCommits, error) {
	base, chain, err := walkFirstParents(ctx, reader, tip, func(hash events.Hash, commit *objects.Commit) bool {
		return hash == formerTip || isOnTimeline(p.state, hash, commit)
	})
	if err = errors.Join(err, p.state.Err()); err != nil || len(chain) == 0 {
		return nil, err
	}
	if base != p.state.Head().Commit {
		return &UnrecordedCommits{Base: base, Commits: chain, Refusal: newDivergenceRefusal(reader, chain[0])}, nil
	}
	return p.foldValidPrefix(ctx, reader, chain)
}

// foldValidPrefix folds chain, which must follow the state's head, up to its first invalid commit, and returns the remaining
// commits.
func (p *projection) foldValidPrefix(ctx context.Context, reader objects.Reader, chain []events.Hash) (*UnrecordedCommits, error) {
	oldHead := p.state.Head()
	err := p.foldChain(ctx, reader, chain)
	if refusalErr, ok := errors.AsType[*Refusal](err); ok {
		head := p.state.Head()
		return &UnrecordedCommits{Base: head.Commit, Commits: chain[head.Position-oldHead.Position:], Refusal: refusalErr}, nil
	}
	return nil, err
}

// newDivergenceRefusal returns the Refusal for a commit that branches off the timeline before its head.
func newDivergenceRefusal(reader objects.Reader, hash events.Hash) *Refusal {
	if commit, err := objects.ReadCommit(reader, hash); err == nil && !ClaimsEvent(commit) {
		return &Refusal{Commit: hash, Violation: errPlainCommit}
	}
	return &Refusal{Commit: hash, Violation: rules.NewViolation(rules.Chain, "the commit does not follow the last event that this clone trusts")}
}

// ClaimsEvent reports whether commit's message has event trailers, valid or not.
func ClaimsEvent(commit *objects.Commit) bool {
	_, err := events.Decode(commit.Message)
	return !errors.Is(err, events.ErrNoEvent)
}
