package review

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/store/objects"
)

// maxApprovedCommits is the maximum number of commits of the approved branch that ListApprovedEdits reads.
const maxApprovedCommits = 20_000

// IsReviewBranch reports whether branch is named like the branch of a review.
func IsReviewBranch(branch string) bool {
	number := strings.TrimPrefix(branch, strings.TrimSuffix(BranchName(0), "0"))
	return number != branch && number != "" && strings.Trim(number, "0123456789") == ""
}

// ListApprovedEdits returns the undecided commits that have changed the artifacts of the approved branch since the latest review
// started, oldest first. It omits those that it can identify as the merge of that review; only the forge can identify the rest.
func ListApprovedEdits(g *gateway.Gateway, tip events.Hash) (commits []events.Hash, _ error) {
	s, batch := g.State(), objects.NewBatch(g.Repo.Objects)
	review := s.GetReview()
	tree, err := buildArtifactTree(batch, tip)
	if err != nil {
		return nil, err
	}
	for hash, commitCount := tip, 0; !hash.IsZero() && commitCount < maxApprovedCommits; commitCount++ {
		commit, err := objects.ReadCommit(batch, hash)
		if err != nil {
			return nil, err
		}
		if tree == review.Base && !isDecidedDuringReview(s, commit.Parent()) {
			break
		}
		parentTree, err := buildArtifactTree(batch, commit.Parent())
		if err != nil {
			return nil, err
		}
		isSubmitted := bytes.Contains(commit.Message, []byte(eventTrailer)) || !review.FindSubmissionByTree(tree).Event.IsZero()
		if _, isDecided := s.GetForeignCommit(hash); !isDecided && !isSubmitted && tree != parentTree {
			if signer := gateway.FindCommitSigner(commit, s.Council().Roster); signer == nil || signer.IsPerson() {
				commits = append(commits, hash)
			}
		}
		hash, tree = commit.Parent(), parentTree
	}
	slices.Reverse(commits)
	return commits, nil
}

// isDecidedDuringReview reports whether commit was decided after the latest review started. A child of such a commit that has the
// review's base tree reverts an edit, and is not the base itself.
func isDecidedDuringReview(s *state.State, commit events.Hash) bool {
	row, isDecided := s.GetForeignCommit(commit)
	submissions := s.GetReview().Submissions
	return isDecided && (len(submissions) == 0 || row.Event.Position > submissions[0].Position)
}

// mergeApproved merges approvedTip into the branch if the branch lacks it, and keeps the branch's artifacts. Otherwise an edit
// on the approved branch could conflict with the pull request, or survive its merge although the log declined it.
func (b *branchBuilder) mergeApproved(ctx context.Context, approvedTip events.Hash) error {
	mergeBase, err := b.Gateway.Repo.FindMergeBase(ctx, b.tip, approvedTip)
	if err != nil || mergeBase == approvedTip {
		return err
	}
	baseTree, err := b.readArtifactTree(mergeBase)
	if err != nil {
		return err
	}
	if approvedTree, err := b.readArtifactTree(approvedTip); err != nil || approvedTree == baseTree {
		return err
	}
	edits, err := b.listConfigurationEdits(approvedTip)
	if err != nil {
		return err
	}
	if b.tree, err = buildArtifactTree(b.batch, b.tip); err != nil {
		return err
	}
	if err := b.addMergeCommit(nil, "Merge "+ApprovedBranch+", and keep the log's artifacts\n", edits, approvedTip); err != nil {
		return err
	}
	// Write the commit, because syncArtifacts reads the branch's tip from the repository.
	mergeBatch := b.batch
	b.batch = objects.NewBatch(b.Gateway.Repo.Objects)
	return b.Gateway.Repo.WriteObjects(mergeBatch)
}

// listConfigurationEdits returns the edits that add the top-level entries of commit that are not artifacts.
func (b *branchBuilder) listConfigurationEdits(commit events.Hash) (edits []objects.Edit, _ error) {
	tree, err := b.Gateway.ReadTreeHash(commit)
	if err != nil {
		return nil, err
	}
	entries, err := objects.ReadTree(b.batch, tree)
	for _, entry := range entries {
		if events.IsConfig(entry.Name) {
			edits = append(edits, objects.Edit{Path: entry.Name, Mode: entry.Mode, Hash: entry.Hash})
		}
	}
	return edits, err
}

// isMergeOfApproved reports whether commit merges the approved branch into a review's branch, as a forge's update button does.
// Its changes are not the pusher's.
func (m *Manager) isMergeOfApproved(ctx context.Context, commit *objects.Commit) (bool, error) {
	approvedTip, err := m.Remote.ReadTip(ApprovedBranch)
	if err != nil || commit.SecondParent().IsZero() || approvedTip.IsZero() {
		return false, err
	}
	mergeBase, err := m.Gateway.Repo.FindMergeBase(ctx, approvedTip, commit.SecondParent())
	return mergeBase == commit.SecondParent(), err
}
