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

// Submission is a person's own work in the branch's plain git commits: the difference between BaseTree and the tree of Tip.
type Submission struct {
	Tip events.Hash
	// BaseTree includes every change that came from the log or a remote, so that those changes are not signed as the person's.
	BaseTree events.Hash
	// Messages are the commit messages of the person's commits, oldest first.
	Messages []string
	// Resolved lists the paths whose conflicts the person resolved in a rebase or a merge.
	Resolved []string
}

// ReadSubmission separates the person's work from the rest of the branch's unrecorded commits, after any sequence of commit,
// amend, rebase and merge. If person amended the log's last event, and that event is their own unpushed edit, it is dropped so
// that the submission replaces it. The caller must hold the checkout lock.
func (g *Gateway) ReadSubmission(ctx context.Context, person string) (submission Submission, err error) {
	rewrite, err := g.readRewrite(ctx)
	if err != nil {
		return submission, err
	}
	if reset, err := g.findReset(ctx, &rewrite); err != nil {
		return submission, err
	} else if reset != nil {
		return submission, reset.BuildError(g.Timeline)
	}
	unrecorded := g.UnrecordedCommits()
	if unrecorded == nil {
		tree, err := g.ReadTreeHash(rewrite.tip)
		return Submission{Tip: rewrite.tip, BaseTree: tree}, err
	}
	if !unrecorded.IsPlain() {
		return submission, unrecorded.BuildError(g.Timeline)
	}
	if err := g.dropAmendedEvent(ctx, &rewrite, person); err != nil {
		return submission, err
	}
	base, localCommits := rewrite.tip, rewrite.localCommits
	for i, commit := range rewrite.localCommits {
		// Skip a recorded commit: a crash may have happened between recording it and moving the branch.
		if commit.hash == base && g.isRecorded(commit) {
			localCommits = localCommits[:i]
			break
		} else if commit.hash == base {
			base = commit.Parent()
		}
	}
	if base != unrecorded.Base && len(localCommits) == len(rewrite.localCommits) {
		if err := g.checkOrigin(ctx, base); err != nil {
			return submission, err
		}
	}
	builder := baseBuilder{Gateway: g, batch: objects.NewBatch(g.Repo.Objects), Submission: Submission{Tip: rewrite.tip}}
	if builder.BaseTree, err = g.ReadTreeHash(base); err != nil {
		return submission, err
	}
	if err := builder.applyMergedChanges(ctx, base, rewrite.boundaryCommits); err != nil {
		return submission, err
	}
	builder.mergedTree = builder.BaseTree
	for _, commit := range slices.Backward(localCommits) {
		if err := builder.addCommit(ctx, commit, person); err != nil {
			return submission, err
		}
	}
	return builder.Submission, g.Repo.WriteObjects(builder.batch)
}

func (g *Gateway) isRecorded(commit *branchCommit) bool {
	keys := DeriveSubmissionKeys(commit.hash)
	return slices.ContainsFunc(keys[:], g.State().HasKey)
}

// dropAmendedEvent drops the person's amended event, so that text removed by the amend is not pushed.
func (g *Gateway) dropAmendedEvent(ctx context.Context, rewrite *branchRewrite, person string) error {
	head := g.State().Head()
	if len(rewrite.displacedCommits) != 1 || rewrite.displacedCommits[0].hash != head.Commit {
		return nil
	}
	original := rewrite.displacedCommits[0]
	isAmend := func(commit *branchCommit) bool {
		return commit.original == original && commit.Parent() == original.Parent()
	}
	if original.event.Type() != events.ArtifactCommitted || original.event.Actor != (events.Actor{Name: person}) || !slices.ContainsFunc(rewrite.localCommits, isAmend) {
		return nil
	}
	pushedPosition, err := g.findLastPosition(ctx, g.TrackingRef(g.Timeline), store.PushedRef(g.Timeline))
	if err != nil || pushedPosition == head.Position {
		return err
	}
	return g.rewriteLog(ctx, func() error {
		if g.workingProjection.state.Head() != head {
			return nil
		}
		return g.writer.Commit(objects.NewBatch(g.Repo.Objects), head.Commit, original.Parent())
	})
}

// checkOrigin refuses a commit that Spiral has not handled, unless it is on the timeline's own branch of the remote.
func (g *Gateway) checkOrigin(ctx context.Context, commit events.Hash) error {
	containingRefs, err := g.Repo.Git().Run(ctx, "for-each-ref", "--count=1", "--contains", commit.String(),
		store.LogRef(g.Timeline), g.TrackingRef(g.Timeline), store.FormerTipRef(g.Timeline), store.CheckoutRef(g.Timeline))
	if err == nil && containingRefs == "" {
		return g.refuseCommit(commit, "is from a remote branch other than "+store.RemoteName+"/"+g.Timeline)
	}
	return err
}

// baseBuilder applies to a submission's base the changes that are not the person's unrecorded work.
type baseBuilder struct {
	*Gateway
	Submission
	batch *objects.Batch
	// mergedTree is the base before any copied commit was applied.
	mergedTree events.Hash
}

// applyMergedChanges applies to BaseTree the changes that git merged from the log or the project's remote.
func (b *baseBuilder) applyMergedChanges(ctx context.Context, base events.Hash, boundary []events.Hash) error {
	if !slices.ContainsFunc(boundary, func(commit events.Hash) bool { return commit != base }) {
		return nil
	}
	args := []string{"merge-base", "--independent", base.String()}
	for _, commit := range boundary {
		args = append(args, commit.String())
	}
	names, err := b.Repo.Git().Run(ctx, args...)
	if err != nil {
		return err
	}
	for _, mergedCommit := range boundary {
		if mergedCommit == base || !strings.Contains(names, mergedCommit.String()) {
			continue
		}
		if err := b.checkOrigin(ctx, mergedCommit); err != nil {
			return err
		}
		mergeBase, err := b.Repo.FindMergeBase(ctx, base, mergedCommit)
		if err != nil {
			return err
		}
		changes, err := b.DiffCommits(mergeBase, mergedCommit)
		if err != nil {
			return err
		}
		if err := b.applyChanges(ctx, changes, true); err != nil {
			return err
		}
	}
	return nil
}

// addCommit applies the changes of the recorded commit of which commit is a copy, or else collects commit's message.
func (b *baseBuilder) addCommit(ctx context.Context, commit *branchCommit, person string) error {
	original, row := commit.original, findEventRow(b.State(), commit.Commit)
	if original != nil {
		row = findEventRow(b.State(), original.Commit)
	}
	isDropped := original != nil && original.event != nil && row.Position == 0 && original.event.Actor.Signer() == person
	var changes []events.Change
	var err error
	switch {
	case original != nil && !isDropped:
		changes, err = b.DiffCommits(original.Parent(), original.hash)
	case row.Position > 0:
		changes, err = b.listEventChanges(row.Commit)
	case commit.event != nil && isDropped:
		b.Messages = append(b.Messages, commit.event.Payload.FormatDescription())
	case ClaimsEvent(commit.Commit):
		return b.refuseCommit(commit.hash, "claims to be an event that the log does not have")
	}
	if err != nil {
		return err
	}
	if commit.event == nil && len(commit.Parents) == 1 && (original == nil || string(original.Message) != string(commit.Message)) {
		b.Messages = append(b.Messages, strings.TrimSpace(string(commit.Message)))
	}
	return b.applyChanges(ctx, changes, false)
}

// listEventChanges returns what an event changed, or would have changed if it was superseded.
func (g *Gateway) listEventChanges(commit events.Hash) ([]events.Change, error) {
	entry, err := g.ReadFullEntry(commit)
	if err != nil {
		return nil, err
	}
	if superseded, isSuperseded := entry.Payload.(*events.Superseded); isSuperseded {
		for _, file := range superseded.Files {
			entry.Changes = append(entry.Changes, events.Change{Path: file.Path, Old: file.Old, New: file.New, NewMode: events.RegularFile})
		}
	}
	return entry.Changes, nil
}

// applyChanges merges changes into BaseTree. A conflict means that the person resolved the file in git, so their whole result
// counts as an edit of the remote's version. If isFromRemote is set, changes contains the remote's version.
func (b *baseBuilder) applyChanges(ctx context.Context, changes []events.Change, isFromRemote bool) (err error) {
	var edits []objects.Edit
	for _, change := range changes {
		if strings.HasPrefix(change.Path, events.RecordDir+"/") || !isFromRemote && slices.Contains(b.Resolved, change.Path) {
			continue
		}
		currentEntry, err := objects.LookupPath(b.batch, b.BaseTree, change.Path)
		if err != nil {
			return err
		}
		blob, isClean, err := b.mergeChange(ctx, b.batch, change, currentEntry.Hash)
		if err != nil {
			return err
		}
		edit := objects.Edit{Path: change.Path, Mode: change.NewMode, Hash: blob}
		if !isClean {
			edit.Hash, b.Resolved = change.New, append(b.Resolved, change.Path)
		}
		if !isClean && !isFromRemote {
			mergedEntry, err := objects.LookupPath(b.batch, b.mergedTree, change.Path)
			if err != nil {
				return err
			}
			edit.Mode, edit.Hash = mergedEntry.Mode, mergedEntry.Hash
		}
		edits = append(edits, edit)
	}
	b.BaseTree, err = b.batch.ApplyEdits(b.BaseTree, edits)
	return err
}

func (g *Gateway) refuseCommit(commit events.Hash, reason string) error {
	return fault.New(fault.Refused, "commit %s on branch %s %s, so it is not recorded as your edit", commit.Short(), g.Timeline, reason).WithHint("%s", g.UnrecordedCommits().describeRemoval())
}
