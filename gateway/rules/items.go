package rules

import (
	"cmp"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/routing"
	"spiral/events/work"
)

// MaxItemNameLength is the maximum length of an item's name, which is part of its branch name.
const MaxItemNameLength = 60

func isItemName(name string) bool {
	return name != "" && len(name) <= MaxItemNameLength && name[0] != '-' && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

// checkItems validates the events about work items.
func (c *checker) checkItems() *Violation {
	if !c.Type().IsItemEvent() {
		return nil
	}
	if c.council.Work == nil {
		return NewViolation(Items, "the project has no work items")
	}
	if c.Type() == events.ToolCalled {
		return nil
	}
	name, hasName := events.ParseItemName(c.Target)
	item, found := c.parentState.GetItem(name)
	if newItem, isOpening := c.Payload.(*events.Item); isOpening {
		if !hasName || !isItemName(name) || found || isBlank(newItem.Title) {
			return NewViolation(Items, "item %q must have a title and a valid, unique name", name)
		}
		return nil
	}
	if !hasName || !found || item.EndState == work.Landed {
		return NewViolation(Items, "item %q does not exist or has landed", c.Target)
	}
	switch body := c.Payload.(type) {
	case *events.Steering:
		if body.Action != events.RetryItem && body.Action != events.Cancel && (body.Action != events.Comment || isBlank(body.Text)) {
			return NewViolation(Items, "a steering event must be a retry, a cancellation or a non-empty comment")
		}
		return nil
	case *events.Lease:
		return cmp.Or(c.checkStep(&item, body.Step), checkLease(&item, body))
	case *events.CommandRun:
		return c.checkStep(&item, body.Step)
	case events.Report:
		return cmp.Or(c.checkReporter(&item, body), c.checkReport(&item, body))
	}
	return nil
}

// checkStep enforces the route: step must be due, and assigned to the signer's department.
func (c *checker) checkStep(item *work.Item, step routing.Step) *Violation {
	if !item.Next.HasStep(step) || c.council.FindStepTask(step, item.Name).Department() != c.signer.Name {
		return NewViolation(Lease, "step %s of item %s (state %s) is not due, or is not assigned to %s", step, item.Name, item.Next.State, c.signer.Name)
	}
	return nil
}

// checkLease implements the compare-and-swap: a claim must name the worker whose lease it ends.
func checkLease(item *work.Item, lease *events.Lease) *Violation {
	currentLease, _ := item.FindLease(lease.Step)
	expiredWorker := currentLease.Worker
	if expiredWorker == lease.Worker {
		expiredWorker = events.Key{}
	}
	if lease.Worker.IsZero() || lease.ExpiredWorker != expiredWorker || lease.ExpiresAt.IsZero() && currentLease.Worker != lease.Worker {
		return NewViolation(Lease, "a claim on step %s of item %s must contain its worker's ID, and the ID of any worker whose lease it ends", lease.Step, item.Name)
	}
	return nil
}

func (c *checker) checkReporter(item *work.Item, report events.Report) *Violation {
	stepRef := report.ReportedStep()
	if stepRef.Step == "" {
		if !c.department.HasPower(config.Producer) || item.Change.Version == 0 && !item.IsReviewOnly() {
			return NewViolation(Items, "a report on item %s without a step must be signed by the Producer and refer to an existing change", item.Name)
		}
		return nil
	}
	if currentLease, _ := item.FindLease(stepRef.Step); stepRef.Worker.IsZero() || currentLease.Worker != stepRef.Worker {
		return NewViolation(Lease, "the worker does not hold the lease on the %s step of %s, so its result is stale", stepRef.Step, item.Name)
	}
	return c.checkStep(item, stepRef.Step)
}

func (c *checker) checkReport(item *work.Item, report events.Report) *Violation {
	var isValid bool
	switch step := report.ReportedStep().Step; body := report.(type) {
	case *events.Triage:
		base, _ := c.parentState.GetVerification(body.Base)
		isValid = step == routing.Triage && !body.Base.IsZero() && (base.Passed || item.AllowBrokenBase) && c.followsPolicy(&body.Routing)
	case *events.CodeChange:
		isValid = c.isValidChange(item, body) && !c.Record.IsZero() && !body.Head.IsZero()
	case *events.Evidence:
		isValid = isValidEvidence(item, body) && (body.Kind != events.CIFailure || c.council.Format >= 3)
	case *events.Verdict:
		if isValid = step != "" && step.IsReview(); isValid {
			return c.checkVerdict(item, body)
		}
	case *events.ItemEscalation:
		ask, _ := c.parentState.GetAsk(body.Ask)
		isValid = step == routing.Escalate && ask.Body.Kind == events.Escalation && ask.IsOpen()
	case *events.Delivery:
		isValid = step == routing.Merge && body.Head == item.Change.Head && body.Branch != ""
	case *events.Landing:
		isValid = (step == routing.Merge || step == "") && !body.Commit.IsZero()
	}
	if !isValid {
		return NewViolation(Items, "event %s is invalid for step %q of %s", c.Type(), report.ReportedStep().Step, item.Name)
	}
	return nil
}

// isValidChange reports whether change is an adoption by the Producer, an edit or a rebase.
func (c *checker) isValidChange(item *work.Item, change *events.CodeChange) bool {
	isRouted := change.Routing != nil && c.followsPolicy(change.Routing)
	switch {
	case change.Adoption != nil:
		return change.Step == "" && item.EndState == "" && !change.BranchTip.IsZero() && (isRouted || change.Routing == nil && item.Change.Version > 0)
	case change.Step.IsEdit():
		return isRouted && change.Base == item.Base && change.BranchTip.IsZero()
	}
	return change.Step == routing.Merge && change.Routing == nil
}

// followsPolicy reports whether chosenRouting is the policy's route for its score. The score is trusted, because it comes from a
// repository that the rules cannot read.
func (c *checker) followsPolicy(chosenRouting *events.Routing) bool {
	route := c.council.Routing.ListRoutes().SelectByRisk(chosenRouting.Score)
	return chosenRouting.RouteName == route.Name && slices.Equal(chosenRouting.Route, route.Steps)
}

func isValidEvidence(item *work.Item, evidence *events.Evidence) bool {
	step, isCurrentCommit := evidence.Step, evidence.Commit == item.Head()
	switch evidence.Kind {
	case events.BaseChecks:
		return step == routing.Triage
	case events.Checks:
		return step == routing.Verify && isCurrentCommit && (!evidence.Passed || !evidence.IsHeld())
	case events.RegressionProof:
		return step == routing.Prove && isCurrentCommit
	case events.CodeCitation:
		return step != "" && step.IsReview() && isCurrentCommit
	case events.DesignNote:
		return step == routing.Design
	case events.Findings:
		return step == routing.Research
	case events.Supervision:
		return step == routing.Supervise
	case events.ReporterQuestion:
		return item.CanAsk(step) && !isBlank(evidence.Summary)
	case events.Unchanged:
		return step.IsEdit()
	case events.Conflict:
		return step == routing.Merge && !evidence.Commit.IsZero() && evidence.Commit != item.Base
	case events.CIFailure:
		return step == "" && isCurrentCommit
	case events.BaseMoved:
		return step == ""
	case events.Blocker:
		return step != routing.Escalate && !isBlank(evidence.Summary)
	}
	return false
}

// checkVerdict returns a violation unless verdict is complete and cites evidence for the version that it judges.
func (c *checker) checkVerdict(item *work.Item, verdict *events.Verdict) *Violation {
	if violation := CheckJudgement(verdict); violation != nil {
		return violation
	}
	if len(verdict.Evidence) == 0 {
		return NewViolation(Evidence, "a verdict needs evidence")
	}
	if verdict.Version != item.Change.Version {
		return NewViolation(Evidence, "the verdict is on version %d of %s, which is at version %d", verdict.Version, item.Name, item.Change.Version)
	}
	for _, id := range verdict.Evidence {
		switch citation, found := c.parentState.GetCitation(id); {
		case !found || citation.Item != item.Name:
			return NewViolation(Evidence, "%s is not evidence of item %s", id, item.Name)
		case citation.Version != verdict.Version:
			return NewViolation(Evidence, "the evidence %s belongs to an older version of the change", id)
		}
	}
	return c.checkVerdictGrounds(item, verdict)
}

// CheckJudgement returns a violation unless verdict has all required fields other than the evidence.
func CheckJudgement(verdict *events.Verdict) *Violation {
	isDecided := verdict.Verdict == events.Pass || verdict.Verdict == events.Fail
	if confidence := verdict.Confidence; !isDecided || confidence == nil || *confidence < 0 || *confidence > 1 || verdict.Unknowns == nil {
		return NewViolation(Evidence, "a verdict is %s or %s, with a confidence from 0 to 1 and a list of unknowns", events.Pass, events.Fail)
	}
	return nil
}
