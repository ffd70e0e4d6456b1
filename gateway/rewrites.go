package gateway

import (
	"context"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/store"
	"spiral/store/objects"
)

// branchCommit is a commit that is or was on the branch.
type branchCommit struct {
	*objects.Commit
	hash events.Hash
	// event is the decoded commit message, or nil if the message is not an event.
	event *events.Event
	// original is the displaced commit from which git copied this commit, or nil.
	original *branchCommit
	// isCopied is true if the branch contains a copy of this displaced commit.
	isCopied bool
}

// branchRewrite describes how plain git commands changed the branch since Spiral last moved it.
type branchRewrite struct {
	tip events.Hash
	// localCommits lists the commits that are neither in the log nor on a remote, newest first. boundaryCommits lists their
	// parents outside that set.
	localCommits    []*branchCommit
	boundaryCommits []events.Hash
	// displacedCommits lists the commits that a reset, an amend or a rebase removed from the branch, newest first.
	displacedCommits []*branchCommit
}

func (g *Gateway) readRewrite(ctx context.Context) (rewrite branchRewrite, err error) {
	var checkedOutCommit, formerTip events.Hash
	for ref, hash := range map[string]*events.Hash{store.BranchRef(g.Timeline): &rewrite.tip, store.CheckoutRef(g.Timeline): &checkedOutCommit, store.FormerTipRef(g.Timeline): &formerTip} {
		if *hash, err = g.Repo.Refs.Read(ref); err != nil {
			return rewrite, err
		}
	}
	if rewrite.tip.IsZero() || g.UnrecordedCommits() == nil && (checkedOutCommit.IsZero() || checkedOutCommit == rewrite.tip) {
		return rewrite, nil
	}
	args := []string{"--boundary", rewrite.tip.String(), "--not", "--remotes", g.State().Head().Commit.String()}
	for _, recordedCommit := range []events.Hash{formerTip, checkedOutCommit} {
		if !recordedCommit.IsZero() {
			args = append(args, recordedCommit.String())
		}
	}
	if rewrite.localCommits, rewrite.boundaryCommits, err = g.listCommits(ctx, args...); err != nil || checkedOutCommit.IsZero() {
		return rewrite, err
	}
	if rewrite.displacedCommits, _, err = g.listCommits(ctx, "--first-parent", checkedOutCommit.String(), "^"+rewrite.tip.String()); err != nil {
		return rewrite, err
	}
	rewrite.matchCopies()
	return rewrite, nil
}

func (g *Gateway) listCommits(ctx context.Context, args ...string) (commits []*branchCommit, boundaryCommits []events.Hash, err error) {
	names, err := g.Repo.Git().Run(ctx, append([]string{"rev-list", "--topo-order"}, args...)...)
	if err != nil {
		return nil, nil, err
	}
	for name := range strings.FieldsSeq(names) {
		name, isBoundary := strings.CutPrefix(name, "-")
		commit := new(branchCommit)
		if err := commit.hash.UnmarshalText([]byte(name)); err != nil {
			return nil, nil, err
		}
		if isBoundary {
			boundaryCommits = append(boundaryCommits, commit.hash)
			continue
		}
		if commit.Commit, err = objects.ReadCommit(g.Repo.Objects, commit.hash); err != nil {
			return nil, nil, err
		}
		if event, err := events.Decode(commit.Message); err == nil {
			commit.event = &event
		}
		commits = append(commits, commit)
	}
	return commits, boundaryCommits, nil
}

// matchCopies pairs local commits with the displaced ones that they were made from. Git keeps a commit's
// message through a rebase, and its author and date even when an amend replaces the message.
func (r *branchRewrite) matchCopies() {
	commitByEventID, commitsByAuthor := map[events.ID]*branchCommit{}, map[string][]*branchCommit{}
	for _, commit := range r.displacedCommits {
		if commitsByAuthor[string(commit.Author)] = append(commitsByAuthor[string(commit.Author)], commit); commit.event != nil {
			commitByEventID[commit.event.ID] = commit
		}
	}
	for _, commit := range r.localCommits {
		if commit.event != nil {
			commit.original = commitByEventID[commit.event.ID]
		} else {
			for _, candidate := range commitsByAuthor[string(commit.Author)] {
				if !candidate.isCopied && (commit.original == nil || candidate.Parent() == commit.Parent()) {
					commit.original = candidate
				}
			}
		}
		if commit.original != nil {
			commit.original.isCopied = true
		}
	}
}

// DeriveSubmissionKeys returns the idempotency keys of the configuration event and the artifact event that record commit.
func DeriveSubmissionKeys(commit events.Hash) [2]events.Key {
	return [2]events.Key{events.NewKey("configuration", commit.String()), events.NewKey("submission", commit.String())}
}

// Reset holds the unpushed events that a git command removed from the branch. Until the person drops or restores them, nothing
// is pushed and the branch is not moved.
type Reset struct {
	// Events are newest first.
	Events []*events.Entry
}

// BuildError returns the error for a command that cannot continue until the reset is resolved.
func (r *Reset) BuildError(timeline string) error {
	return fault.New(fault.Refused, "git removed unpushed events from branch %s (%d, back to %s), and the log still has them", timeline, len(r.Events), r.Events[len(r.Events)-1].ID.Short()).
		WithStep(fault.RestoreOrDrop)
}

// FindReset returns the unresolved reset of the branch, or nil.
func (g *Gateway) FindReset(ctx context.Context) (*Reset, error) {
	rewrite, err := g.readRewrite(ctx)
	if err != nil {
		return nil, err
	}
	return g.findReset(ctx, &rewrite)
}

// RefuseReset returns an error if the branch has an unresolved reset.
func (g *Gateway) RefuseReset(ctx context.Context) error {
	reset, err := g.FindReset(ctx)
	if reset != nil {
		return reset.BuildError(g.Timeline)
	}
	return err
}

func (g *Gateway) findReset(ctx context.Context, rewrite *branchRewrite) (*Reset, error) {
	ids, keys := map[events.ID]bool{}, map[events.Key]bool{}
	for _, commit := range rewrite.displacedCommits {
		if commit.isCopied || g.wasEmptiedByRebase(rewrite, commit) {
			continue
		}
		if commit.event != nil {
			ids[commit.event.ID] = true
			continue
		}
		for _, key := range DeriveSubmissionKeys(commit.hash) {
			keys[key] = true
		}
	}
	if len(ids)+len(keys) == 0 {
		return nil, nil
	}
	keptPosition, err := g.findLastPosition(ctx, store.BranchRef(g.Timeline), g.TrackingRef(g.Timeline), store.PushedRef(g.Timeline))
	if err != nil {
		return nil, err
	}
	s, reset := g.State(), new(Reset)
	for hash, position := s.Head().Commit, s.Head().Position; position > keptPosition; position-- {
		entry, parent, err := g.ReadEntry(hash)
		if err != nil {
			return nil, err
		}
		if hash = parent; ids[entry.ID] || keys[entry.Key] {
			reset.Events = append(reset.Events, entry)
		}
	}
	if len(reset.Events) == 0 {
		return nil, s.Err()
	}
	return reset, s.Err()
}

// findLastPosition returns the position of the newest event that is reachable from any of refs.
func (g *Gateway) findLastPosition(ctx context.Context, refs ...string) (lastPosition int64, err error) {
	for _, ref := range refs {
		tip, err := g.Repo.Refs.Read(ref)
		if err != nil {
			return 0, err
		}
		_, position, err := g.FindSharedPosition(ctx, tip)
		if err != nil {
			return 0, err
		}
		lastPosition = max(lastPosition, position)
	}
	return lastPosition, nil
}

// wasEmptiedByRebase reports whether a rebase omitted a commit because its new base already had all of its changes.
func (g *Gateway) wasEmptiedByRebase(rewrite *branchRewrite, commit *branchCommit) bool {
	if len(rewrite.boundaryCommits) != 1 || rewrite.boundaryCommits[0] == rewrite.displacedCommits[len(rewrite.displacedCommits)-1].Parent() {
		return false
	}
	changes, changesErr := g.DiffCommits(commit.Parent(), commit.hash)
	base, baseErr := g.ReadTreeHash(rewrite.boundaryCommits[0])
	return changesErr == nil && baseErr == nil && len(changes) > 0 && !slices.ContainsFunc(changes, func(change events.Change) bool {
		entry, err := objects.LookupPath(g.Repo.Objects, base, change.Path)
		return err != nil || entry.Hash != change.New
	})
}
