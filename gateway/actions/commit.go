package actions

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway"
	"spiral/store/checkout"
	"spiral/store/objects"
)

// CommitResult lists what CommitWorkTree recorded and what it left in the work tree.
type CommitResult struct {
	Events []events.Event
	// SkippedPaths lists the untracked files that are recorded only if named explicitly.
	SkippedPaths []string
}

// CommitWorkTree records a person's plain git commits, and then the work tree's edits under paths, or all edits if paths is
// empty. An edit that conflicts with the log stays in the work tree: see [gateway.Gateway.ListConflicts].
func (p *Person) CommitWorkTree(ctx context.Context, message string, paths []string) (result CommitResult, err error) {
	g := p.Gateway
	if g.Repo.WorkTree == "" {
		return result, fault.New(fault.Failed, "the repository has no work tree").WithHint("Clone the repository, and edit the files in the clone.")
	}
	if message = strings.TrimSpace(message); message != "" {
		if message, err = validateText(message, "a message"); err != nil {
			return result, err
		}
	}
	if busyReason := g.Checkout().DescribeBusyState(); busyReason != "" {
		return result, fault.New(fault.Failed, "cannot record edits in the work tree's current state").WithHint("%s.", busyReason)
	}
	err = g.Checkout().RunExclusively(ctx, func() error {
		// Continue if no commit could be recorded: the work tree's edits may fix those commits, and are recorded with them.
		submittedEvents, submitErr := p.submitCommits(ctx)
		if submitErr != nil && len(submittedEvents) > 0 {
			return submitErr
		}
		result, err = p.commitEdits(ctx, message, paths)
		if result.Events = append(submittedEvents, result.Events...); errors.Is(err, errNoEdits) {
			return submitErr
		}
		return err
	})
	return result, err
}

var errNoEdits = errors.New("the work tree has no edits")

func (p *Person) commitEdits(ctx context.Context, message string, paths []string) (result CommitResult, err error) {
	g := p.Gateway
	submission, err := g.ReadSubmission(ctx, p.Name)
	if err != nil {
		return result, err
	}
	branchTree, err := g.ReadTreeHash(submission.Tip)
	if err != nil {
		return result, err
	}
	selectedEdits, err := p.selectEdits(ctx, paths)
	if result.SkippedPaths = selectedEdits.skippedPaths; err != nil {
		return result, err
	}
	tree, err := g.Checkout().SnapshotPaths(ctx, branchTree, selectedEdits.files, p.checkEdit)
	if err != nil {
		return result, err
	}
	if tree == branchTree && len(selectedEdits.media) == 0 {
		return result, errNoEdits
	}
	if message != "" {
		submission.Messages = []string{message}
	}
	result.Events, err = p.recordSubmission(ctx, submission, tree, selectedEdits.media)
	return result, err
}

// checkEdit returns an error if text contains a credential or a conflict marker.
func (p *Person) checkEdit(path, text string) error {
	if line := p.findConflictMarker(path, text); line > 0 {
		return fault.New(fault.Refused, "%s:%d is a conflict marker", path, line).
			WithStep(fault.RemoveConflictMarkers)
	}
	return p.Gateway.CheckSecrets(path, text)
}

// SubmitCommits records the plain git commits on the branch as the person's events, and moves the checkout to the result.
func (p *Person) SubmitCommits(ctx context.Context) (recordedEvents []events.Event, err error) {
	err = p.Gateway.Checkout().RunExclusively(ctx, func() error {
		recordedEvents, err = p.submitCommits(ctx)
		return err
	})
	return recordedEvents, err
}

func (p *Person) submitCommits(ctx context.Context) ([]events.Event, error) {
	g := p.Gateway
	if err := g.Refresh(ctx); err != nil || g.UnrecordedCommits() == nil {
		return nil, err
	}
	submission, err := g.ReadSubmission(ctx, p.Name)
	if err != nil {
		return nil, err
	}
	tree, err := g.ReadTreeHash(submission.Tip)
	if err != nil {
		return nil, err
	}
	return p.recordSubmission(ctx, submission, tree, nil)
}

// recordSubmission records the difference between the submission's base and tree. It then moves the branch to a plain commit of
// tree, so that the same edits are not detected again if the checkout cannot be updated yet.
func (p *Person) recordSubmission(ctx context.Context, submission gateway.Submission, tree events.Hash, media []mediaFile) ([]events.Event, error) {
	g := p.Gateway
	changes, err := objects.DiffTrees(g.Repo.Objects, submission.BaseTree, tree)
	if err != nil {
		return nil, fault.New(fault.Refused, "%w", err).WithHint("Rename or remove the file.").WithStep(fault.Commit)
	}
	changes, committedMedia := p.splitMedia(changes)
	mergeResult, err := p.mergeChanges(ctx, changes, submission.Resolved)
	if err != nil {
		return nil, err
	}
	manifests, err := p.storeMedia(append(media, committedMedia...))
	if err != nil {
		return nil, err
	}
	summary := events.TruncateLine(strings.Join(slices.Compact(submission.Messages), "; "), MaxTextBytes)
	batch := objects.NewBatch(g.Repo.Objects)
	move, err := p.draftBranchCommit(batch, submission.Tip, tree, committedMedia, summary)
	if err != nil {
		return nil, err
	}
	recordedEvents, err := p.recordEdits(ctx, editSet{edits: mergeResult.edits, manifests: manifests, summary: summary, keys: gateway.DeriveSubmissionKeys(move.To)})
	if err != nil {
		return nil, err
	}
	if err := g.Checkout().SaveConflicts(mergeResult.conflicts); err != nil {
		return recordedEvents, err
	}
	if err := g.Repo.WriteObjects(batch); err != nil {
		return recordedEvents, err
	}
	return recordedEvents, g.UpdateCheckoutAfterRecord(ctx, move)
}

// draftBranchCommit returns the move from tip to a commit of tree without the media files. The destination is tip itself if tip
// has that tree.
func (p *Person) draftBranchCommit(batch *objects.Batch, tip, tree events.Hash, media []mediaFile, summary string) (move checkout.Move, err error) {
	move.From, move.To = tip, tip
	if move.FromTree, err = p.Gateway.ReadTreeHash(tip); err != nil {
		return move, err
	}
	var removals []objects.Edit
	for _, file := range media {
		removals = append(removals, objects.Edit{Path: file.path})
	}
	if move.ToTree, err = batch.ApplyEdits(tree, removals); err != nil || move.ToTree == move.FromTree {
		return move, err
	}
	subject, _, _ := strings.Cut(cmp.Or(summary, "Record edits"), "\n")
	author := p.Gateway.State().Council().Roster.FindByName(p.Name).Identity()
	commit := objects.CommitBuilder{Tree: move.ToTree, Parent: tip, Author: author, Time: time.Now(), Message: []byte(events.TruncateLine(subject, 200) + "\n")}
	move.To = batch.Add(objects.Object{Type: objects.CommitType, Data: commit.EncodeUnsigned()}, tip)
	return move, nil
}
