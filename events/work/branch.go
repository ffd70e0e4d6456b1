package work

import (
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/routing"
)

// BranchPrefix is the prefix of each item's branch name.
const BranchPrefix = "spiral/"

// BranchName returns the branch that the item's change is pushed to.
func (i *Item) BranchName() string { return BranchPrefix + i.Name }

// The requirements of an item's branch.
const (
	// Trusted means that people on the roster have pushed or accepted all commits of the branch.
	Trusted Requirement = "commits"
	// PassingCI means that no CI check on the forge fails, unless it also fails on the base.
	PassingCI Requirement = "ci"
)

// Branch is the last recorded state of an item's branch.
type Branch struct {
	// Tip is zero until the branch is published. Version is the latest version of the change that Tip contains.
	Tip     events.Hash
	Version int
	// IsShared is true once a person's commit has been adopted. From then on, each new commit descends from Tip.
	IsShared bool
	// Adoption is the latest adoption, and AdoptedCommit is the branch's tip at that time.
	Adoption      events.Adoption
	AdoptedCommit events.Hash
}

// Request links one of an item's comments to its events.
type Request struct {
	Event events.ID
	// CommentIndex is the index in Item.Comments.
	CommentIndex int
	// Outcome is the report that addressed the comment, or zero.
	Outcome events.ID
}

// IsReviewOnly reports whether the item is a person's pull request, which Spiral never changes or merges.
func (i *Item) IsReviewOnly() bool { return i.Pull != nil }

// ListExpectedTips returns the commits that the branch can point to if nobody else has moved it, oldest first: its recorded tip,
// and the later commits that a worker may have pushed without recording it.
func (i *Item) ListExpectedTips() []events.Hash {
	for index, head := range slices.Backward(i.Heads) {
		if head == i.Branch.Tip {
			return i.Heads[index:]
		}
	}
	if i.Branch.Tip.IsZero() {
		return i.Heads
	}
	return append([]events.Hash{i.Branch.Tip}, i.Heads...)
}

// applyBranchTip records the state of the branch that body reports. It must run before body's head is added to i.Heads.
func (i *Item) applyBranchTip(body *events.CodeChange) {
	if i.Change.Conflicts = body.Conflicts; body.BranchTip.IsZero() {
		return
	}
	i.Branch.Tip = body.BranchTip
	if body.BranchTip != body.Head {
		i.Heads = appendCopy(i.Heads, body.BranchTip)
	}
	if body.Adoption == nil || body.BranchTip == body.Head {
		if i.Branch.Version = i.Change.Version; body.Routing != nil {
			i.Branch.Version++
		}
	}
	if body.Adoption != nil {
		i.Branch.IsShared, i.Branch.Adoption, i.Branch.AdoptedCommit = true, *body.Adoption, body.BranchTip
	}
}

// ResetAfterAdoption treats a person's commit as steering, because no running step has seen it and it may resolve an escalation.
// An open question stays open. The used fix cycles stay used, because a job with a person's token can push after each of them.
func (i *Item) ResetAfterAdoption(position int64) {
	question, fixCycleCount := i.Question, i.FixCyclesSinceSteering
	i.Question = ""
	i.ApplySteering(new(events.Steering), position)
	i.Question, i.FixCyclesSinceSteering = question, fixCycleCount
}

// TrackRequest records event as the source of the item's latest comment.
func (i *Item) TrackRequest(event events.ID) {
	i.Requests = appendCopy(i.Requests, Request{Event: event, CommentIndex: len(i.Comments) - 1})
}

// resolveRequests makes report the outcome of each request that has become addressed.
func (i *Item) resolveRequests(report events.ID) {
	i.Requests = slices.Clone(i.Requests)
	for index := range i.Requests {
		if request := &i.Requests[index]; request.Outcome.IsZero() && request.CommentIndex < i.AddressedCommentCount {
			request.Outcome = report
		}
	}
}

// FindCIFailure returns the evidence that a CI check fails on the exact commit that would be merged, or nil.
func (i *Item) FindCIFailure() *Evidence {
	if failure := i.FindLatestEvidence(events.CIFailure); failure != nil && failure.Commit == i.Change.Head {
		return failure
	}
	return nil
}

// decideBranch returns the decision that the state of the item's branch requires before any other step, if there is one.
func (r router) decideBranch() (decision Decision, isNeeded bool) {
	adoption, failure := &r.Branch.Adoption, r.FindCIFailure()
	switch {
	case !adoption.UntrustedCommit.IsZero():
		pushers := (&events.Adoption{UntrustedAccount: adoption.UntrustedAccount}).FormatPushers()
		decision = newEscalation(Trusted, "commit %s on its branch was pushed by %s, which is not on the roster", adoption.UntrustedCommit.Short(), pushers)
		if laterCount := len(adoption.LaterUntrusted); laterCount > 0 {
			decision.Reason += ", and the branch has " + events.FormatCount(laterCount, "later untrusted commit")
		}
		return decision, true
	case r.IsReviewOnly():
		return r.decidePullReview(), true
	case len(r.Unknowns) > 0 || r.AddressedCommentCount < len(r.Comments) && len(r.Change.Conflicts) == 0:
		return decision, false
	case len(r.Change.Conflicts) > 0:
		paths := events.TruncateLine(strings.Join(r.Change.Conflicts, ", "), maxReasonLength)
		return r.decideFix(routing.Implement, noWaiver, "a merge left markers (<<<<<<<) to resolve, keeping the work of both sides, in "+paths), true
	case failure == nil || r.isWaived(PassingCI):
		return decision, false
	case r.hasUnchangedAttemptAfter(failure):
		return newEscalation(PassingCI, "implement found nothing to change, and %s", failure.Summary), true
	}
	return r.decideFix(routing.Implement, PassingCI, failure.Summary), true
}

func (r router) hasUnchangedAttemptAfter(evidence *Evidence) bool {
	index := slices.IndexFunc(r.Evidence, func(other Evidence) bool { return other.Event == evidence.Event })
	return slices.ContainsFunc(r.Evidence[index:], func(later Evidence) bool { return later.Kind == events.Unchanged && len(later.Unknowns) == 0 })
}

// decidePullReview routes a person's pull request. It selects no step that edits or merges, so a failure only ends the review.
func (r router) decidePullReview() Decision {
	switch checks := r.FindHeadChecks(); {
	case checks == nil:
		// The step first adopts the head of the pull request, if the item has no change yet.
		return newDecision(Verifying, routing.Verify)
	case !checks.Passed && !checks.IsHeld():
		return Decision{State: Submitted}
	case len(r.Unknowns) > 0 && len(r.listPendingReviews()) == 0:
		return newDecision(Researching, routing.Research)
	}
	if decision, _ := r.decideTesting(); decision.HasStep(routing.Prove) {
		return decision
	}
	if decision, _ := r.decideReview(); decision.State == Reviewing {
		return decision
	}
	return Decision{State: Submitted}
}
