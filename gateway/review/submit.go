package review

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/plan"
	"spiral/events/query"
	"spiral/store/forge"
	"spiral/store/retry"
)

// maxNotes is the maximum number of line comments per review, which keeps it readable and within the forge's write limits.
const maxNotes = 30

// maxRejectedNotes is the number of rejected line comments after which a submission posts no more.
const maxRejectedNotes = 3

const maxSubmitAttempts = 3

var errConcurrentChange = fault.New(fault.Failed, "the artifacts changed while they were being submitted for review").WithStep(fault.ReviewAgain)

// SubmitResult describes a review after a submission.
type SubmitResult struct {
	// Number is zero if the approved branch already has all the artifacts.
	Number int    `json:"number"`
	Branch string `json:"branch"`
	// URL is empty if the remote has no forge API.
	URL   string `json:"url,omitempty"`
	Title string `json:"title"`
	Body  string `json:"body"`
	// IsChanged is true if the branch or the pull request was modified.
	IsChanged bool `json:"changed"`
}

// SubmitReview opens a review of all unapproved work, or updates the open review. Each step is idempotent, so it is safe to
// retry after a crash. PollReview must be called first.
func (m *Manager) SubmitReview(ctx context.Context) (result SubmitResult, err error) {
	err = m.withReviewLock(func() error {
		return retry.Do(ctx, retry.Policy{MaxAttempts: maxSubmitAttempts}, func() (err error) {
			t := m.queryTimeline()
			if result, err = m.submitOnce(ctx, t); err == nil {
				m.lastSubmittedCommits = [2]events.Hash{t.State.Head().Commit, m.polledTip}
			}
			if errors.Is(err, errConcurrentChange) {
				return retry.MarkTransient(err)
			}
			return err
		})
	})
	return result, err
}

func (m *Manager) submitOnce(ctx context.Context, t query.Timeline) (result SubmitResult, err error) {
	approvedTip, err := m.PrepareApprovedBranch(ctx)
	if err != nil {
		return result, err
	}
	changes, err := m.diffArtifacts(approvedTip, t.State.Head().Commit)
	review := t.State.GetReview()
	// Open a review without changes if a gate needs one: the log's only unapproved work may be an edit made on the approved branch.
	needsReview := len(changes) > 0 || review.Open || m.Forge != nil && plan.ComputeConvergence(t.State).NeedsApproval
	if err != nil || !needsReview {
		return result, err
	}
	if !review.Open {
		if approvedTip, err = m.refreshAttributes(ctx, approvedTip); err != nil {
			return result, err
		}
	}
	if result.Number = review.Number; !review.Open {
		result.Number++
	}
	result.Branch = BranchName(result.Number)
	head, isBranchMoved, err := m.pushReviewBranch(ctx, t, approvedTip, result.Number)
	if err != nil {
		return result, err
	}
	summary, err := m.describeReview(ctx, t, changes)
	if err != nil {
		return result, err
	}
	summary.Number = result.Number
	result.Title, result.Body, result.IsChanged = m.Formatter.FormatTitle(&summary), m.Formatter.FormatBody(&summary, m.newLinks()), isBranchMoved
	if m.Forge == nil {
		return result, nil
	}
	pullRequest, err := m.upsertPullRequest(ctx, &result)
	if err != nil || pullRequest.State != forge.Open {
		return result, err
	}
	pullRequest.Head = head
	thread, err := m.readConversation(ctx, pullRequest)
	if err != nil {
		return result, err
	}
	return result, errors.Join(thread.annotateDisputes(ctx, summary.Disputes, changes), thread.replyToRelayedComments(ctx, t))
}

// pushReviewBranch pushes the submission event before the review's branch, so that the forge's check finds the event in the log.
func (m *Manager) pushReviewBranch(ctx context.Context, t query.Timeline, approvedTip events.Hash, number int) (head events.Hash, isBranchMoved bool, err error) {
	tip, tipErr := m.Remote.ReadTip(BranchName(number))
	if t.State.GetReview().Open && !tip.IsZero() {
		tip = cmp.Or(m.polledTip, tip)
	}
	base, baseErr := m.readArtifactTree(approvedTip)
	tree, treeErr := m.readArtifactTree(t.State.Head().Commit)
	b, buildErr := m.newBranchBuilder(cmp.Or(tip, approvedTip))
	if err := cmp.Or(tipErr, baseErr, treeErr, buildErr); err != nil {
		return head, false, err
	}
	if err := b.mergeApproved(ctx, approvedTip); err != nil {
		return head, false, err
	}
	if err := b.syncArtifacts(ctx, t, approvedTip); err != nil {
		return head, false, err
	}
	if review := t.State.GetReview(); !review.Open || review.LatestSubmission().Tree != tree {
		submission := []events.Event{{Cause: t.State.Head().ID, Payload: &events.Submission{Review: number, Base: base, Tree: tree}}}
		if err = m.appendEvents(ctx, submission...); err == nil && b.tip == cmp.Or(tip, approvedTip) {
			// The branch is empty or ends in a person's suggestion. Add an empty commit, because a pull request needs a commit, and
			// only a push makes the forge run its check again.
			err = b.addEvent(m.queryTimeline(), submission[0].ID, nil)
		}
	}
	if err != nil {
		return head, false, err
	}
	if err := m.Remote.SyncIfUnpushed(ctx); err != nil {
		return head, false, err
	}
	if review := m.Gateway.State().GetReview(); !review.Open || review.LatestSubmission().Tree != tree {
		return head, false, errConcurrentChange
	}
	if err = b.pushBranch(ctx, BranchName(number)); err == nil {
		m.polledTip = b.tip
	}
	return b.tip, b.tip != tip, err
}

func (m *Manager) upsertPullRequest(ctx context.Context, result *SubmitResult) (*forge.PullRequest, error) {
	body := result.Body + m.Formatter.FormatGuide()
	pullRequest, err := m.Forge.FindPull(ctx, result.Branch, ApprovedBranch)
	switch {
	case err != nil:
	case pullRequest == nil:
		pullRequest, err = m.Forge.CreatePull(ctx, result.Branch, ApprovedBranch, result.Title, body)
		result.IsChanged = true
	case pullRequest.State == forge.Open && (pullRequest.Title != result.Title || strings.TrimSpace(config.DecodeText([]byte(pullRequest.Body))) != strings.TrimSpace(body)):
		err = m.Forge.EditPull(ctx, pullRequest, result.Title, body)
		result.IsChanged = true
	}
	if err != nil {
		return nil, err
	}
	result.URL = pullRequest.URL
	return pullRequest, nil
}

// annotateDisputes posts each resolved dispute of the council once, as a comment on the line that it concerns.
func (c *conversation) annotateDisputes(ctx context.Context, disputes []query.Dispute, changes []events.Change) error {
	var notes []forge.Note
	remainingNoteCount := maxNotes
	for i := range disputes {
		dispute := &disputes[i]
		index := slices.IndexFunc(changes, func(change events.Change) bool { return change.Path == dispute.Target && !change.New.IsZero() })
		if index < 0 || dispute.ByPerson || dispute.IsWithdrawal || remainingNoteCount == 0 {
			continue
		}
		remainingNoteCount--
		marker, isPosted := c.findMarker("dispute", dispute.ID.String(), string(dispute.Decision))
		if isPosted {
			continue
		}
		line, err := c.findNearestAddedLine(changes[index], dispute.Flag.Quote)
		if err != nil {
			return err
		}
		if line > 0 {
			notes = append(notes, forge.Note{Path: dispute.Target, Line: line, Body: c.Formatter.FormatNote(dispute, c.newLinks()) + marker})
		}
	}
	if len(notes) == 0 {
		return nil
	}
	if err := c.Forge.AddNotes(ctx, c.pullRequest, notes); !errors.Is(err, forge.ErrRejected) {
		return err
	}
	return c.addNotesSeparately(ctx, notes)
}

// addNotesSeparately posts each of notes that is not yet posted, because one note that the forge rejects fails a whole batch. A
// forge rejects a note on a file that it omits from a large diff. The description still lists the dispute.
func (c *conversation) addNotesSeparately(ctx context.Context, notes []forge.Note) error {
	comments, err := c.Forge.ListComments(ctx, c.pullRequest)
	for i, rejectionCount := 0, 0; i < len(notes) && rejectionCount < maxRejectedNotes && err == nil; i++ {
		marker := notes[i].Body[strings.LastIndex(notes[i].Body, markerPrefix):]
		if slices.ContainsFunc(comments, func(comment forge.Comment) bool { return strings.Contains(comment.Body, marker) }) {
			continue
		}
		if err = c.Forge.AddNotes(ctx, c.pullRequest, notes[i:i+1]); errors.Is(err, forge.ErrRejected) {
			rejectionCount, err = rejectionCount+1, nil
		}
	}
	return err
}

// findNearestAddedLine returns the added line that is nearest to quote, or zero if change adds no line. A forge accepts comments
// only on such lines.
func (m *Manager) findNearestAddedLine(change events.Change, quote string) (nearestLine int, err error) {
	oldText, oldErr := m.Gateway.ReadText(change.Old)
	newText, newErr := m.Gateway.ReadText(change.New)
	if err := cmp.Or(oldErr, newErr); err != nil || strings.ContainsRune(newText, 0) {
		return 0, err
	}
	firstQuoteLine, _, _ := strings.Cut(strings.TrimSpace(quote), "\n")
	quoteLine := 1 + strings.Count(newText[:max(strings.Index(newText, firstQuoteLine), 0)], "\n")
	distance := func(line int) int { return max(line-quoteLine, quoteLine-line) }
	byteOffset := 0
	for _, edit := range udiff.Lines(oldText, newText) {
		line := 1 + strings.Count(newText[:edit.Start+byteOffset], "\n")
		for range strings.Lines(edit.New) {
			if nearestLine == 0 || distance(line) < distance(nearestLine) {
				nearestLine = line
			}
			line++
		}
		byteOffset += len(edit.New) - (edit.End - edit.Start)
	}
	return nearestLine, nil
}
