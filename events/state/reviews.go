package state

import (
	"slices"

	"spiral/events"
)

// maxSubmissions limits the number of previous submissions that a merge can be matched against.
const maxSubmissions = 32

// Review is the state of the latest review and the latest approval.
type Review struct {
	Number int
	Open   bool
	// Base is the tree hash of the approved artifacts when the review started.
	Base        events.Hash
	Submissions []Submission
	// ApprovedEvent is the newest event whose artifacts were approved, and ApprovedAt is its position.
	ApprovedEvent events.ID
	ApprovedAt    int64
	// Ledger is the total spending at the time of the approval.
	Ledger Totals
}

// Submission is a snapshot of the artifacts at one event.
type Submission struct {
	Event, Through events.ID
	Position       int64
	Tree           events.Hash
}

// LatestSubmission returns the newest submission, or zero.
func (r Review) LatestSubmission() Submission {
	if len(r.Submissions) == 0 {
		return Submission{}
	}
	return r.Submissions[len(r.Submissions)-1]
}

// FindSubmissionByTree returns the newest submission with the given tree, or the zero value.
func (r Review) FindSubmissionByTree(tree events.Hash) Submission {
	for _, submission := range slices.Backward(r.Submissions) {
		if submission.Tree == tree {
			return submission
		}
	}
	return Submission{}
}

// GetReview returns the latest review, which is zero before the first.
func (s *State) GetReview() Review { return reviews.GetOrZero(s.view, "") }

// IsApproved reports whether no artifact has changed since an approval.
func (s *State) IsApproved() bool { return s.GetReview().ApprovedAt >= s.head.LastChangePosition }

func (f *reducer) applySubmission(body *events.Submission) {
	review := f.GetReview()
	if review.Number != body.Review {
		review.Submissions, review.Base = nil, body.Base
		f.withdrawAsks(events.UnapprovedReview)
	}
	review.Number, review.Open = body.Review, true
	review.Submissions = appendCopy(review.Submissions[max(len(review.Submissions)-maxSubmissions, 0):],
		Submission{Event: f.ID, Through: f.Cause, Position: f.ref.Position, Tree: body.Tree})
	reviews.Put(f.view, "", review)
}

func (f *reducer) applyApproval(lastIncludedEvent events.ID, mergedReview int) {
	review := f.GetReview()
	if row, _ := f.State.GetEvent(lastIncludedEvent); row.Position > review.ApprovedAt {
		review.ApprovedEvent, review.ApprovedAt = lastIncludedEvent, row.Position
		review.Ledger = f.SumAccounts()
	}
	review.Open = review.Open && mergedReview == 0
	reviews.Put(f.view, "", review)
	f.withdrawAsks(events.UnapprovedReview)
}
