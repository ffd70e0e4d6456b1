package work

import (
	"cmp"
	"fmt"
	"slices"

	"spiral/events"
	"spiral/events/routing"
)

const (
	// stallTakeoverCount is the number of consecutive expired leases that counts as a stall.
	stallTakeoverCount = 3
	maxHeadHistory     = 32
)

// appendCopy appends entry to a copy of list, leaving the backing array of list unmodified.
func appendCopy[T any](list []T, entry ...T) []T { return append(slices.Clip(list), entry...) }

func deleteCopy[T any](list []T, shouldDelete func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), shouldDelete)
}

// ApplyLease applies a new lease, a renewal or a release.
func (i *Item) ApplyLease(lease *events.Lease) {
	if i.releaseLease(lease.Step); !lease.ExpiresAt.IsZero() {
		i.Leases = appendCopy(i.Leases, *lease)
	}
	if !lease.ExpiredWorker.IsZero() {
		i.TakeoverCount++
	}
}

func (i *Item) releaseLease(step routing.Step) {
	i.Leases = deleteCopy(i.Leases, func(lease events.Lease) bool { return lease.Step == step })
}

// IsStepResult reports whether report completes its step, as opposed to recording an intermediate finding.
func IsStepResult(report events.Report) bool {
	evidence, isEvidence := report.(*events.Evidence)
	return report.ReportedStep().Step != "" && (!isEvidence || evidence.Kind != events.CodeCitation && (evidence.Kind != events.BaseChecks || !evidence.Passed))
}

// ApplyReport updates the item with a worker's report.
func (i *Item) ApplyReport(entry *events.Entry, report events.Report) {
	if step := report.ReportedStep().Step; IsStepResult(report) {
		i.releaseLease(step)
		i.AddSpending(step, 1, events.Cost{})
		if i.TakeoverCount >= stallTakeoverCount {
			i.recordAnomaly(Stall)
		}
		i.TakeoverCount = 0
	}
	switch body := report.(type) {
	case *events.Triage:
		i.Base, i.Routing, i.Evidence = body.Base, body.Routing, nil
	case *events.CodeChange:
		i.applyCodeChange(entry, body)
	case *events.Evidence:
		i.applyEvidence(Evidence{Evidence: *body, Event: entry.ID, Version: i.Change.Version, Record: entry.Record})
	case *events.Verdict:
		i.applyVerdict(entry, body)
	case *events.ItemEscalation:
		i.Ask = body.Ask
	case *events.Delivery:
		i.Delivery = Delivery{Branch: body.Branch, PullRequestURL: cmp.Or(body.PullRequestURL, i.Delivery.PullRequestURL), IsCurrent: true}
		i.Branch.Tip, i.Branch.Version = body.Head, i.Change.Version
	case *events.Landing:
		i.EndState, i.Delivery.Commit, i.Ask = Landed, body.Commit, events.ID{}
	}
	i.resolveRequests(entry.ID)
}

func (i *Item) applyVerdict(entry *events.Entry, body *events.Verdict) {
	if body.Verdict == events.Fail && !slices.Contains(i.FailedSteps, body.Step) {
		i.FailedSteps = appendCopy(i.FailedSteps, body.Step)
	}
	// Research is worth its calls only for a doubtful pass: the unknowns of a failure go to implement with its findings.
	isDoubtful := i.IsFormat2 || body.Verdict == events.Pass && *body.Confidence < ResearchConfidence
	i.Verdicts = appendCopy(i.Verdicts, Verdict{Verdict: *body, Event: entry.ID, Record: entry.Record, Provisional: isDoubtful && i.requestResearch(body.Step, body.Unknowns)})
}

// AddSpending adds runCount and cost to the totals of step.
func (i *Item) AddSpending(step routing.Step, runCount int, cost events.Cost) {
	if step.IsDeterministic() {
		return
	}
	i.Spent = slices.Clone(i.Spent)
	index := slices.IndexFunc(i.Spent, func(spending Spending) bool { return spending.Step == step })
	if index < 0 {
		index, i.Spent = len(i.Spent), append(i.Spent, Spending{Step: step})
	}
	i.Spent[index].RunCount, i.Spent[index].Cost = i.Spent[index].RunCount+runCount, i.Spent[index].Cost.Add(cost)
}

func (i *Item) recordAnomaly(anomaly Anomaly) {
	if !slices.Contains(i.Anomalies, anomaly) {
		i.Anomalies = appendCopy(i.Anomalies, anomaly)
	}
}

// requestResearch queues the unknowns of step for research, at most once per step and version, and reports whether it did.
func (i *Item) requestResearch(step routing.Step, unknowns []string) bool {
	if len(unknowns) == 0 || slices.Contains(i.ResearchedSteps, step) {
		return false
	}
	i.ResearchedSteps, i.Unknowns = appendCopy(i.ResearchedSteps, step), appendCopy(i.Unknowns, unknowns...)
	return true
}

func (i *Item) countAttempt() {
	i.Design.IsUnapproved = false
	if i.AttemptCount++; i.Next.IsFix {
		i.FixCyclesSinceSteering, i.FixCycles = i.FixCyclesSinceSteering+1, i.FixCycles+1
	}
}

func (i *Item) applyCodeChange(entry *events.Entry, body *events.CodeChange) {
	i.applyBranchTip(body)
	i.Base, i.Delivery.IsCurrent = body.Base, false
	i.Change.Event, i.Change.Base, i.Change.Head, i.Change.Record = entry.ID, body.Base, body.Head, entry.Record
	if i.Heads = appendCopy(i.Heads[max(len(i.Heads)-maxHeadHistory, 0):], body.Head); body.Routing == nil {
		return
	}
	// A person's commit is not an attempt, and addresses no comment.
	if body.Adoption == nil {
		i.countAttempt()
		if i.AddressedCommentCount = len(i.Comments); slices.Contains(i.PatchIDs, body.PatchID) {
			i.recordAnomaly(Loop)
		}
	}
	i.PatchIDs, i.Routing = appendCopy(i.PatchIDs, body.PatchID), *body.Routing
	// Keep the change's summary after a test step, which only adds tests.
	if i.Change.Version, i.Change.WaivedRequirements, i.Change.IsFromTestStep = i.Change.Version+1, nil, body.Step == routing.Test; !i.Change.IsFromTestStep {
		i.Change.Summary, i.Change.IsRefactor = body.Summary, body.IsRefactor
	}
	if failedVerdicts := deleteCopy(i.Verdicts, func(v Verdict) bool { return !v.isFailure() }); len(failedVerdicts) > 0 {
		i.Objections = failedVerdicts
	}
	i.EarlierVerdicts = append(deleteCopy(i.EarlierVerdicts, func(v Verdict) bool { return i.FindVerdict(v.Step) != nil }), i.Verdicts...)
	i.Evidence, i.Verdicts, i.ResearchedSteps = nil, nil, nil
	// Since format 3, the unknowns of a finished change go to its reviews instead of to research.
	if i.Change.Unknowns = body.Unknowns; i.IsFormat2 {
		i.requestResearch(body.Step, body.Unknowns)
	}
}

func (i *Item) applyEvidence(evidence Evidence) {
	switch evidence.Kind {
	case events.BaseChecks:
		if !evidence.Passed {
			i.Evidence = []Evidence{evidence}
			i.Blocker, i.IsBaseBroken = fmt.Sprintf("the base commit %s fails before any change: %s", evidence.Commit.Short(), evidence.Summary), true
		}
	case events.Blocker:
		i.Blocker = evidence.Summary
	case events.ReporterQuestion:
		i.Question, i.QuestionCount = evidence.Summary, i.QuestionCount+1
	case events.BaseMoved:
		i.Delivery.IsCurrent = false
	case events.DesignNote, events.Findings, events.Supervision:
		i.applyNote(evidence)
	case events.Conflict:
		i.Base, i.Evidence = evidence.Commit, appendCopy(i.Evidence, evidence)
	case events.Unchanged:
		i.applyUnchangedAttempt(evidence)
	case events.Checks, events.CIFailure:
		i.revokeOutdatedWaiver(evidence.Holds)
		// Each rebase is verified again, so keep only the latest result.
		i.Evidence = appendCopy(deleteCopy(i.Evidence, func(oldEvidence Evidence) bool { return oldEvidence.Kind == evidence.Kind }), evidence)
	case events.RegressionProof, events.CodeCitation:
		i.Evidence = appendCopy(i.Evidence, evidence)
	}
}

func (i *Item) applyNote(note Evidence) {
	if isDesign(note) && !i.IsFormat2 {
		i.replaceDesign(note)
	}
	i.Notes = appendCopy(i.Notes, note)
	switch note.Kind {
	case events.Findings:
		// Discard provisional verdicts so that their reviews rerun, unless a verdict failed: the change is then fixed without a
		// second review.
		if !slices.ContainsFunc(i.Verdicts, Verdict.isFailure) {
			i.Verdicts = deleteCopy(i.Verdicts, func(v Verdict) bool { return v.Provisional })
		}
		i.Unknowns = nil
	case events.Supervision:
		if i.SupervisedAnomalies = appendCopy(i.SupervisedAnomalies, i.Next.Anomaly); !note.Passed {
			i.Blocker = fmt.Sprintf("supervise stopped it after %s. %s", i.Next.Anomaly, note.Summary)
		}
	default:
		i.requestResearch(note.Step, note.Unknowns)
	}
}

// applyUnchangedAttempt handles an attempt that made no edit. It is a research request, a reply to a comment, or otherwise a
// stall.
func (i *Item) applyUnchangedAttempt(evidence Evidence) {
	isResearchRequest := i.requestResearch(evidence.Step, evidence.Unknowns)
	if !isResearchRequest || i.IsFormat2 {
		i.countAttempt()
	}
	i.Evidence = appendCopy(i.Evidence, evidence)
	switch {
	case isResearchRequest:
	case i.AddressedCommentCount < len(i.Comments):
		i.AddressedCommentCount, i.Delivery.IsCurrent = len(i.Comments), false
	default:
		i.recordAnomaly(Stall)
	}
}

// ApplySteering applies a person's instruction. It ends every lease, because no worker's bundle contains the instruction.
func (i *Item) ApplySteering(steering *events.Steering, position int64) {
	i.RetryState, i.Leases, i.EndState = RetryState{SteeringPosition: position, SupervisedAnomalies: deleteCopy(i.SupervisedAnomalies, func(a Anomaly) bool { return a != Spike })}, nil, ""
	isReply := i.applyReply(steering)
	switch i.SteeringCount++; {
	case isReply:
	case steering.Action == events.Cancel:
		i.EndState = Cancelled
	case steering.Text != "":
		i.Comments = appendCopy(i.Comments, *steering)
	case steering.Action == events.RetryItem:
		// Discard failed checks, which may have had an environmental cause, and mark the branch to be pushed again.
		i.Evidence = deleteCopy(i.Evidence, func(oldEvidence Evidence) bool {
			return oldEvidence.Kind == events.CIFailure || oldEvidence.Kind == events.Checks && !oldEvidence.Passed && !i.isHoldAccepted(&oldEvidence)
		})
		i.Delivery.IsCurrent = false
	}
}

// ApplyAnswer applies a person's answer to the item's escalation.
func (i *Item) ApplyAnswer(text string, position int64) {
	steering := &events.Steering{Action: events.Comment, Text: text}
	switch text {
	case events.Accept:
		if steering.Action, steering.Text = events.RetryItem, ""; i.Next.WaivableRequirement == PassingBase {
			i.AllowBrokenBase = true
		} else if i.AwaitsDesignApproval() {
			i.Design.IsUnapproved = false
		} else if i.Next.WaivableRequirement == Trusted {
			i.Branch.Adoption.UntrustedCommit, i.Branch.Adoption.LaterUntrusted = events.Hash{}, nil
		} else if i.Next.WaivableRequirement != noWaiver {
			i.Change.WaivedRequirements = appendCopy(i.Change.WaivedRequirements, i.Next.WaivableRequirement)
		}
	case string(events.RetryItem), string(events.Cancel):
		steering.Action, steering.Text = events.SteeringAction(text), ""
	}
	i.ApplySteering(steering, position)
}
