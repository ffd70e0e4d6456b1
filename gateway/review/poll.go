package review

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/plan"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/store/forge"
	"spiral/store/objects"
)

const notApproved = "This merge is not an approval:"

// PollReview records what has happened to the open review as of the last fetch: comments, committed suggestions, and its merge
// or closing.
func (m *Manager) PollReview(ctx context.Context) error {
	return m.withReviewLock(func() error {
		if err := m.Gateway.Refresh(ctx); err != nil {
			return err
		}
		return m.pollLocked(ctx, m.Gateway.State().GetReview())
	})
}

func (m *Manager) pollLocked(ctx context.Context, review state.Review) error {
	if m.polledTip = (events.Hash{}); !review.Open {
		return nil
	}
	if m.Forge == nil {
		return m.pollBranches(ctx, review)
	}
	pullRequest, err := m.Forge.FindPull(ctx, BranchName(review.Number), ApprovedBranch)
	if err != nil {
		return err
	}
	if pullRequest == nil {
		return m.pollBranches(ctx, review)
	}
	if tip, _ := m.Remote.ReadTip(BranchName(review.Number)); pullRequest.State != forge.Open || pullRequest.Head != tip { // also fetch if the ref cannot be read
		if err := m.Remote.FetchRefs(ctx, "+"+pullRequest.HeadRef+":refs/spiral/fetched/pull"); err != nil {
			return err
		}
	}
	tip, err := m.Remote.ReadTip(BranchName(review.Number))
	if err != nil {
		return err
	}
	if pullRequest.State == forge.Open {
		// Prefer the branch tip, because a forge updates the pull request's head only some time after a push.
		pullRequest.Head = cmp.Or(tip, pullRequest.Head)
	}
	thread, err := m.readConversation(ctx, pullRequest)
	if err != nil {
		return err
	}
	reviewedEvent, err := m.recordSuggestions(ctx, review, pullRequest.Head, thread)
	if err != nil {
		return err
	}
	if err := thread.relayComments(ctx); err != nil {
		return err
	}
	return thread.recordReviewEnd(ctx, review, reviewedEvent)
}

// recordReviewEnd records the merge or closing of the pull request. It comments first, because an ended review is not polled again.
func (c *conversation) recordReviewEnd(ctx context.Context, review state.Review, reviewedEvent events.ID) error {
	pullRequest := c.pullRequest
	person := NewRelayedPerson(c.Gateway, pullRequest.EndedBy, events.NewKey("ended", pullRequest.URL))
	switch {
	case pullRequest.State == forge.Open:
		return nil
	case pullRequest.State == forge.Closed:
		c.postReviewEnd(ctx, reply{heading: "The review has ended without an approval."})
		return c.rejectReview(ctx, review, person, "The pull request was closed without a merge.")
	case person == nil:
		return c.rejectUnknownMerge(ctx, review)
	case reviewedEvent.IsZero():
		c.postReviewEnd(ctx, reply{heading: notApproved, text: "what was merged is not what the log submitted."})
		return c.rejectReview(ctx, review, nil, "What was merged is not what the log submitted.")
	}
	outcome := reply{heading: "Approved by " + person.Name + "."}
	if err := c.revertDeclinedCommits(ctx); fault.FindKind(err) == fault.Refused {
		outcome.text = "The merge includes commits that were not taken, and the branch " + ApprovedBranch + " refused their revert."
		outcome.instruction = "`spiral review` opens a review that restores the approved text."
	} else if err != nil {
		return err
	}
	c.postReviewEnd(ctx, outcome)
	event, err := person.ApproveArtifacts(ctx, reviewedEvent, review.Number)
	if err == nil {
		c.OnEvent(*event)
	}
	return err
}

func (c *conversation) postReviewEnd(ctx context.Context, outcome reply) {
	outcome.instruction = strings.TrimSpace(outcome.instruction + " Comments on this pull request are no longer read.")
	c.postOnce(ctx, nil, outcome, "ended", c.url)
}

// pollBranches detects a merge of any style from the contents of the approved branch, without the forge's API.
func (m *Manager) pollBranches(ctx context.Context, review state.Review) error {
	tip, tipErr := m.Remote.ReadTip(BranchName(review.Number))
	approvedTip, approvedTipErr := m.Remote.ReadTip(ApprovedBranch)
	mergedTree, mergedTreeErr := m.readArtifactTree(approvedTip)
	if err := cmp.Or(tipErr, approvedTipErr, mergedTreeErr); err != nil {
		return err
	}
	if _, err := m.recordSuggestions(ctx, review, tip, nil); err != nil || mergedTree == review.Base {
		return err
	}
	reviewedEvent, err := m.findEventWithArtifacts(review, mergedTree)
	if err != nil {
		return err
	}
	if reviewedEvent.IsZero() {
		return m.rejectReview(ctx, review, nil, "The branch "+ApprovedBranch+" was changed to artifacts that the log did not submit.")
	}
	if isSigned, err := m.isSignedByPerson(approvedTip, mergedTree); err != nil {
		return err
	} else if !isSigned {
		return m.rejectReview(ctx, review, nil, "The work was merged into "+ApprovedBranch+" by a commit that no person on the roster signed.")
	}
	approval := []events.Event{{Cause: reviewedEvent, Payload: &events.Approval{Review: review.Number}}}
	if err = m.appendEvents(ctx, approval...); err == nil {
		m.OnEvent(approval[0])
	}
	return err
}

// isSignedByPerson reports whether a person on the roster signed the commit that set the branch's artifacts to artifactTree.
// Without a forge's API, a signature is the only evidence of who merged.
func (m *Manager) isSignedByPerson(tip, artifactTree events.Hash) (bool, error) {
	var signer *config.Signer
	for hash := tip; !hash.IsZero(); {
		tree, err := m.readArtifactTree(hash)
		if err != nil {
			return false, err
		}
		if tree != artifactTree {
			break
		}
		commit, err := objects.ReadCommit(m.Gateway.Repo.Objects, hash)
		if err != nil {
			return false, err
		}
		signer, hash = gateway.FindCommitSigner(commit, m.Gateway.State().Council().Roster), commit.Parent()
	}
	return signer != nil && signer.IsPerson(), nil
}

// findEventWithArtifacts returns the newest event, among the head and the submissions, whose artifact tree is tree, or zero.
func (m *Manager) findEventWithArtifacts(review state.Review, tree events.Hash) (events.ID, error) {
	head := m.Gateway.State().Head()
	if headTree, err := m.readArtifactTree(head.Commit); err != nil || headTree == tree {
		return head.ID, err
	}
	return review.FindSubmissionByTree(tree).Through, nil
}

// rejectReview ends review without approval, and opens an ASK if a gate requires the approval.
func (m *Manager) rejectReview(ctx context.Context, review state.Review, person *actions.Person, reason string) error {
	var question string
	if s := m.Gateway.State(); plan.ComputeConvergence(s).NeedsApproval {
		question = fmt.Sprintf("Gate %s waits for approval, and review %d ended without it. What should happen?", s.CurrentGateName(), review.Number)
	}
	return m.recordRejection(ctx, review, person, reason, question)
}

// recordRejection ends review without approval, and opens an ASK unless question is empty.
func (m *Manager) recordRejection(ctx context.Context, review state.Review, person *actions.Person, reason, question string) error {
	drafts := []events.Event{{Cause: review.LatestSubmission().Event, Payload: &events.Rejection{Review: review.Number, Reason: reason}}}
	if person != nil {
		drafts[0].Actor, drafts[0].Key = events.Actor{Name: person.Name, Via: person.Via}, person.Key
	}
	if question != "" {
		drafts = append(drafts, events.Event{Payload: &events.Ask{
			Kind: events.UnapprovedReview, Topic: events.NewKey(string(events.UnapprovedReview), strconv.Itoa(review.Number)), Blocking: true,
			Question: question,
			Changes:  fmt.Sprintf("%q accepts the work as it was submitted, and %q opens a new review.", events.Approve, events.Reopen),
			Options:  []string{events.Reopen, events.Approve}, Guess: events.Reopen, Done: reason,
			Next: "To have something changed first, leave a note with `spiral note PATH TEXT`.",
		}})
	}
	err := m.appendEvents(ctx, drafts...)
	for i := 0; i < len(drafts) && err == nil; i++ {
		m.OnEvent(drafts[i])
	}
	return err
}
