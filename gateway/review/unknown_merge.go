package review

import (
	"cmp"
	"context"
	"fmt"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/store/objects"
)

// rejectUnknownMerge ends review, which an account that is not on the roster has merged, and reverts the merge. If the approved
// branch refuses the revert, it opens an ASK, which stops automatic reviews until a person has decided.
func (c *conversation) rejectUnknownMerge(ctx context.Context, review state.Review) error {
	revertErr := c.revertMerge(ctx, review, c.pullRequest.Head)
	if revertErr != nil && fault.FindKind(revertErr) != fault.Refused {
		return revertErr
	}
	outcome := c.describeUnknownAccount(notApproved, c.pullRequest.EndedBy)
	reason := "The pull request was merged by an account that is not on the roster."
	if revertErr == nil {
		outcome.text += " The merge was reverted, and the next review has this work again."
		outcome.instruction += " `spiral review` opens that review."
	} else {
		outcome.text += " The branch " + ApprovedBranch + " refused a revert, so it has this work until a person reverts the merge."
		reason += " The branch " + ApprovedBranch + " refused a revert. Unless you approve the work, revert the merge on the forge: a new review omits what that branch has."
	}
	c.postReviewEnd(ctx, outcome)
	c.OnSkipped(SkippedAction{Login: c.pullRequest.EndedBy, URL: c.url})
	if revertErr == nil {
		return c.rejectReview(ctx, review, nil, reason)
	}
	return c.recordRejection(ctx, review, nil, reason, fmt.Sprintf("Review %d was merged without an approval. What should happen?", review.Number))
}

// revertMerge restores each artifact on the approved branch that has the version of mergedHead to its version at the start of
// review. Otherwise the next pull request would omit that work, and merging it would approve the work unseen.
func (m *Manager) revertMerge(ctx context.Context, review state.Review, mergedHead events.Hash) error {
	tip, err := m.Remote.ReadTip(ApprovedBranch)
	if err != nil {
		return err
	}
	base, err := m.findCommitWithArtifacts(tip, review.Base)
	if err != nil || base.IsZero() {
		return err
	}
	mergedChanges, err := m.diffArtifacts(base, mergedHead)
	if err != nil {
		return err
	}
	return m.revertChanges(ctx, tip, mergedChanges, fmt.Sprintf("Revert the merge of review %d\n\nThe account that merged it is not on the roster.\n", review.Number))
}

// revertDeclinedCommits removes from the approved branch the changes of the merged pull request's commits whose pushers are not on
// the roster.
func (c *conversation) revertDeclinedCommits(ctx context.Context) error {
	if len(c.declinedCommits) == 0 {
		return nil
	}
	var changes []events.Change
	indexByPath := map[string]int{}
	for _, hash := range c.declinedCommits {
		commit, err := objects.ReadCommit(c.Gateway.Repo.Objects, hash)
		if err != nil {
			return err
		}
		commitChanges, err := c.diffArtifacts(commit.Parent(), hash)
		if err != nil {
			return err
		}
		for _, change := range commitChanges {
			if i, isListed := indexByPath[change.Path]; isListed && changes[i].New == change.Old {
				changes[i].New, changes[i].NewMode = change.New, change.NewMode
			} else if isListed {
				changes[i] = change
			} else {
				indexByPath[change.Path], changes = len(changes), append(changes, change)
			}
		}
	}
	tip, err := c.Remote.ReadTip(ApprovedBranch)
	if err != nil {
		return err
	}
	return c.revertChanges(ctx, tip, changes, "Revert edits that the log declined\n\nThe account that pushed them is not on the roster.\n")
}

// revertChanges pushes a commit onto tip, the approved branch, that reverses each of changes whose result the branch still has.
func (m *Manager) revertChanges(ctx context.Context, tip events.Hash, changes []events.Change, message string) error {
	b, err := m.newBranchBuilder(tip)
	if err != nil {
		return err
	}
	var edits []objects.Edit
	for _, change := range changes {
		entry, err := objects.LookupPath(b.batch, b.tree, change.Path)
		if err != nil {
			return err
		}
		if entry.Hash == change.New {
			edits = append(edits, objects.Edit{Path: change.Path, Mode: cmp.Or(change.OldMode, change.NewMode), Hash: change.Old})
		}
	}
	if len(edits) == 0 {
		return nil
	}
	if err := b.addCommit(nil, message, edits); err != nil {
		return err
	}
	return b.pushBranch(ctx, ApprovedBranch)
}

// findCommitWithArtifacts returns the newest first-parent ancestor of tip whose artifact tree is artifactTree, or zero.
func (m *Manager) findCommitWithArtifacts(tip, artifactTree events.Hash) (events.Hash, error) {
	for !tip.IsZero() {
		if tree, err := m.readArtifactTree(tip); err != nil || tree == artifactTree {
			return tip, err
		}
		commit, err := objects.ReadCommit(m.Gateway.Repo.Objects, tip)
		if err != nil {
			return tip, err
		}
		tip = commit.Parent()
	}
	return tip, nil
}
