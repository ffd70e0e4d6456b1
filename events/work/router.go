package work

import (
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/routing"
)

// Limits bound what an item may do without a person. They are part of [work] in spiral.toml.
type Limits struct {
	FixCycles int `toml:"fix_cycles"`
	// MinConfidence is the minimum confidence for a passing verdict to count.
	MinConfidence float64 `toml:"min_confidence"`
	// SpikeUSD is the item cost above which a cost spike is reported. SpikeTokens applies instead if no call has a price.
	SpikeUSD    events.USD `toml:"spike_usd"`
	SpikeTokens int64      `toml:"spike_tokens"`
	// Hold lists path prefixes. A change to a matching path is not merged until a person accepts it.
	Hold []string `toml:"hold"`
	// Approve requires a person's approval for every change. It is derived from the autonomy level.
	Approve bool `toml:"-"`
	// ApproveDesign requires a person's approval for every design. It is derived from the design department's autonomy level.
	ApproveDesign bool `toml:"-"`
}

// Anomaly is an indication that an item is not progressing normally.
type Anomaly string

// The anomalies.
const (
	Stall Anomaly = "a stall: the work does not move"
	Loop  Anomaly = "a loop: the same change was made twice"
	Spike Anomaly = "a cost spike"
)

// Requirement is a condition for merging a change. A person may waive it for one version.
type Requirement string

// The waivable requirements. The repository's own checks cannot be waived.
const (
	PassingBase Requirement = "base"
	Tested      Requirement = "test"
	TestsKept   Requirement = "existing tests"
	Reviewed    Requirement = "reviews"
	NotHeld     Requirement = "hold"
	Approved    Requirement = "approval"
	// DesignApproved is met once for a design, and is not a waiver for any version.
	DesignApproved Requirement = "design"
	FollowsDesign  Requirement = "draft"
	noWaiver       Requirement = ""
)

// Decision is the next state and steps of an item.
type Decision struct {
	State State
	// Steps lists the next steps, which may run concurrently. It is empty while the item needs a person or a concurrency slot.
	Steps []routing.Step
	// Reason explains the decision, unless the decision follows from the route.
	Reason string
	// IsFix is true if the step corrects an earlier attempt, which uses a fix cycle.
	IsFix bool
	// WaivableRequirement is the requirement that a person may waive to resolve an escalation.
	WaivableRequirement Requirement
	Anomaly             Anomaly
}

// HasStep reports whether step is in d.Steps.
func (d *Decision) HasStep(step routing.Step) bool { return slices.Contains(d.Steps, step) }

const maxReasonLength = 1000

type router struct {
	*Item
	limits *Limits
	route  routing.Route
}

// RouteItem returns the next decision for item. For any route and verdicts, it selects merge only after the checks have passed
// on the exact commit.
func RouteItem(item *Item, routes routing.Routes, limits *Limits) Decision {
	r := router{item, limits, routes.SelectByRisk(item.Routing.Score)}
	switch {
	case r.EndState != "":
		return Decision{State: r.EndState}
	case !r.Ask.IsZero():
		return Decision{State: Escalated, Reason: r.Next.Reason, WaivableRequirement: r.Next.WaivableRequirement}
	case !r.IsAdmitted:
		return Decision{State: Queued}
	case r.IsBaseBroken:
		return newEscalation(PassingBase, "%s", r.Blocker)
	case r.Blocker != "":
		return newEscalation(noWaiver, "%s", r.Blocker)
	case r.Question != "":
		return newEscalation(noWaiver, "it has a question for you: %s", r.Question)
	case r.Base.IsZero():
		return newDecision(Starting, routing.Triage)
	}
	decision, isNeeded := r.decideBranch()
	if !isNeeded {
		decision = r.decideNextStep()
	}
	// Run the supervisor for an anomaly, but only after the reviews in progress finish, so that their cost is not wasted.
	if anomaly := r.findAnomaly(); anomaly != "" && len(decision.Steps) > 0 && !decision.Steps[0].IsDeterministic() && (decision.State != Reviewing || len(r.Verdicts) == 0) {
		return Decision{State: Supervising, Steps: []routing.Step{routing.Supervise}, Reason: string(anomaly), Anomaly: anomaly}
	}
	return decision
}

func newDecision(state State, steps ...routing.Step) Decision {
	return Decision{State: state, Steps: steps}
}

func newEscalation(waivableRequirement Requirement, format string, args ...any) Decision {
	return Decision{State: Escalated, Steps: []routing.Step{routing.Escalate}, Reason: fmt.Sprintf(format, args...), WaivableRequirement: waivableRequirement}
}

func (r router) findAnomaly() Anomaly {
	anomalies := slices.Clip(r.Anomalies)
	if cost := r.SumCosts(); cost.USD > r.limits.SpikeUSD || cost.USD == 0 && cost.In+cost.Out > r.limits.SpikeTokens {
		anomalies = append(anomalies, Spike)
	}
	for _, anomaly := range anomalies {
		if !slices.Contains(r.SupervisedAnomalies, anomaly) {
			return anomaly
		}
	}
	return ""
}

func (r router) decideNextStep() Decision {
	designDecision, needsDesign := r.decideDesign()
	switch checks := r.FindHeadChecks(); {
	case len(r.Unknowns) > 0 && (len(r.Verdicts) == 0 || len(r.listPendingReviews()) == 0):
		return newDecision(Researching, routing.Research)
	case needsDesign:
		return designDecision
	case r.AttemptCount == 0:
		return newDecision(Implementing, routing.Implement)
	case r.Change.Version == 0:
		return r.decideFix(routing.Implement, noWaiver, "no change has been made")
	case !r.HasChange():
		return r.decideFix(routing.Implement, noWaiver, "the change conflicts with what has landed since")
	case r.AddressedCommentCount < len(r.Comments):
		return r.decideFix(routing.Implement, noWaiver, "a person has asked for something")
	case checks == nil:
		return newDecision(Verifying, routing.Verify)
	case !checks.Passed && !checks.IsHeld():
		return r.decideFix(routing.Implement, noWaiver, "the repository's checks fail: "+checks.Summary)
	}
	if decision, isNeeded := r.decideTesting(); isNeeded {
		return decision
	}
	if decision, isNeeded := r.decideReview(); isNeeded {
		return decision
	}
	return r.decideLanding()
}

func (r router) isWaived(requirement Requirement) bool {
	return slices.Contains(r.Change.WaivedRequirements, requirement)
}

func (r router) decideFix(step routing.Step, waivableRequirement Requirement, reason string) Decision {
	if r.FixCyclesSinceSteering >= r.limits.FixCycles && r.AddressedCommentCount == len(r.Comments) {
		return newEscalation(waivableRequirement, "the fix cycles are used up, and %s", reason)
	}
	return Decision{State: Implementing, Steps: []routing.Step{step}, Reason: reason, IsFix: true}
}

// decideTesting returns the test step that the change needs, if any. It precedes the reviews in every route, so that they see
// the tests.
func (r router) decideTesting() (decision Decision, isNeeded bool) {
	metrics := &r.Routing.Measure
	switch proof := r.FindLatestEvidence(events.RegressionProof); {
	case !r.route.HasStep(routing.Test) || r.isWaived(Tested) || !metrics.HasFileKind(routing.SourceFile) || proof != nil && proof.Passed:
		return decision, false
	case r.IsPureRefactor() || len(r.FindHeadChecks().Tests.Fixed) > 0:
		return decision, false
	case proof != nil:
		return r.decideFix(routing.Test, Tested, "the change's tests pass without it"), true
	case metrics.HasFileKind(routing.TestFile):
		return newDecision(Verifying, routing.Prove), true
	case r.Change.IsFromTestStep || r.FindLatestEvidence(events.Unchanged) != nil:
		return r.decideFix(routing.Test, Tested, "the change has no test"), true
	}
	return newDecision(Implementing, routing.Test), true
}

// listPendingReviews returns the independent review steps that have no verdict yet.
func (r router) listPendingReviews() []routing.Step {
	return slices.DeleteFunc(slices.Clone(r.route.Steps), func(step routing.Step) bool {
		return !step.IsReview() || step == routing.Accept || r.FindVerdict(step) != nil
	})
}

func (r router) decideReview() (decision Decision, isNeeded bool) {
	if steps := r.listPendingReviews(); len(steps) > 0 {
		return newDecision(Reviewing, steps...), true
	}
	failedVerdict := r.findFirstVerdict(Verdict.isFailure)
	switch lowConfidenceVerdict := r.findFirstVerdict(func(v Verdict) bool { return *v.Confidence < r.limits.MinConfidence }); {
	case r.isWaived(Reviewed):
	case failedVerdict != nil:
		return r.decideFix(routing.Implement, Reviewed, fmt.Sprintf("%s fails it: %s", failedVerdict.Step, failedVerdict.Summary)), true
	case r.route.HasStep(routing.Accept) && r.FindVerdict(routing.Accept) == nil:
		return newDecision(Reviewing, routing.Accept), true
	case lowConfidenceVerdict != nil:
		return newEscalation(Reviewed, "%s passes it with a confidence of only %.2f: %s", lowConfidenceVerdict.Step, *lowConfidenceVerdict.Confidence, lowConfidenceVerdict.Summary), true
	}
	return decision, false
}

func (r router) decideLanding() Decision {
	heldPaths := slices.DeleteFunc(r.ListPaths(), func(path string) bool { return !routing.HasPathPrefix(r.limits.Hold, path) })
	// Treat any waiver as an approval, because the person who granted it has already seen the change.
	switch isApproved := len(r.Change.WaivedRequirements) > 0; {
	case r.needsHoldAcceptance():
		return newEscalation(TestsKept, "%s", events.TruncateLine(strings.Join(r.FindHeadChecks().Holds, "; "), maxReasonLength))
	case len(heldPaths) > 0 && !r.isWaived(NotHeld):
		return newEscalation(NotHeld, "it changes %s, which a forge would run with the team's secrets, or which `hold` names", events.TruncateLine(strings.Join(heldPaths, ", "), maxReasonLength))
	case r.limits.Approve && !isApproved:
		return newEscalation(Approved, "you approve each change")
	case r.route.HasStep(routing.Escalate) && !isApproved:
		return newEscalation(Approved, "the %s route ends with a person", r.route.Name)
	case r.Delivery.IsCurrent:
		return Decision{State: Submitted}
	}
	return newDecision(Landing, routing.Merge)
}
