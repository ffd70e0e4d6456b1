// Package work defines work items and their router. An [Item] is the fold of its events, and [RouteItem] computes its next steps
// from the item alone. Neither calls a model, reads a clock or performs I/O.
package work

import (
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/routing"
)

// State is the lifecycle state of an item.
type State string

// The states, in the order that an item passes through them.
const (
	Queued       State = "queued"
	Starting     State = "starting"
	Designing    State = "designing"
	Implementing State = "implementing"
	Verifying    State = "verifying"
	Reviewing    State = "reviewing"
	Researching  State = "researching"
	Supervising  State = "supervising"
	Escalated    State = "escalated"
	Landing      State = "landing"
	Submitted    State = "submitted"
	Landed       State = "landed"
	Cancelled    State = "cancelled"
)

// ListStates lists every state.
func ListStates() []State {
	return []State{Queued, Starting, Designing, Implementing, Verifying, Reviewing, Researching, Supervising, Escalated, Landing, Submitted, Landed, Cancelled}
}

// IsTerminal reports whether an item in state s has landed or been cancelled.
func (s State) IsTerminal() bool { return s == Landed || s == Cancelled }

// MaxTitleLength is the maximum length of a title in characters. The title is also used as a commit subject.
const MaxTitleLength = 200

// Item is the state of a work item that the router and bundles need. Long texts are stored only in the log.
type Item struct {
	// IsFormat2 is true while the log has format 2. Readers recompute the fold and the router's decisions to verify a log, so
	// each change to either must keep the earlier behavior if IsFormat2 is true, unless only a payload of format 3 can reach it.
	IsFormat2 bool

	Name, Title, Source string
	OpenEvent           events.ID
	Position            int64
	// LatestEvent is the last event that rerouted the item.
	LatestEvent events.ID
	// IsAdmitted is true once the item has been assigned a concurrency slot.
	IsAdmitted bool
	// EndState is Landed or Cancelled, or empty while the item is open.
	EndState State
	// Next is the router's latest decision.
	Next   Decision
	Leases []events.Lease

	// Base is the commit that a new change starts from. It is zero until triage.
	Base events.Hash
	// AllowBrokenBase is true if a person allowed the item to start from a base that fails its checks.
	AllowBrokenBase bool
	// BaseTests names the tests that failed on the base at triage.
	BaseTests events.TestResults
	Routing   events.Routing
	Change    Change
	// Heads lists the item's latest commits. Its branch may point to any of them.
	Heads  []events.Hash
	Branch Branch
	// Pull is set if the item is a person's pull request.
	Pull *events.PullRef
	// Evidence and Verdicts belong to the current version. Objections lists the failing verdicts of the previous version.
	Evidence             []Evidence
	Verdicts, Objections []Verdict
	// EarlierVerdicts has each review step's latest verdict on an earlier version.
	EarlierVerdicts []Verdict
	// Notes contains the design, research findings and supervisor's advice, which persist across versions.
	Notes []Evidence
	// Comments lists people's comments on the item. The change addresses the first AddressedCommentCount comments.
	Comments              []events.Steering
	AddressedCommentCount int
	// Requests lists the comments that were made as steering events.
	Requests []Request
	// SteeringCount is the number of times that people have steered the item.
	SteeringCount int
	// Unknowns lists the questions awaiting research. ResearchedSteps lists the steps that have requested research for this
	// version.
	Unknowns        []string
	ResearchedSteps []routing.Step

	Dialogue
	RetryState
	Delivery Delivery
	// AttemptCount is the number of implementation attempts. FixCycles counts the attempts that fixed an earlier attempt.
	AttemptCount, FixCycles int
	// FailedSteps lists the review steps that returned a failing verdict for any version.
	FailedSteps []routing.Step
	PatchIDs    []string
	Spent       []Spending
}

// RetryState contains the fields that a person's steering event resets.
type RetryState struct {
	// SteeringPosition is the position of the last steering event.
	SteeringPosition int64
	// TakeoverCount is the number of expired leases since the last step result.
	FixCyclesSinceSteering, TakeoverCount int
	// Anomalies lists the detected anomalies. SupervisedAnomalies lists the anomalies that the supervisor has examined.
	Anomalies, SupervisedAnomalies []Anomaly
	Blocker                        string
	// IsBaseBroken is true if Blocker describes a base commit that fails its checks.
	IsBaseBroken bool
	// Ask is the ID of the ASK that blocks the item, or zero.
	Ask events.ID
}

// Change is the current commit of an item.
type Change struct {
	// Version is the 1-based version number of the change. A rebase without conflicts does not increment it.
	Version    int
	Event      events.ID
	Base, Head events.Hash
	Record     events.Hash
	Summary    string
	// Unknowns lists what the author of this version could not determine.
	Unknowns []string
	// Conflicts lists the files that have conflict markers.
	Conflicts []string
	// IsFromTestStep is true if the test step created this version.
	IsFromTestStep bool
	// IsRefactor is true if the implementer declares that this version preserves behavior.
	IsRefactor bool
	// WaivedRequirements lists the requirements that a person waived for this version.
	WaivedRequirements []Requirement
}

// Name returns the name that a model uses in citations.
func (c *Change) Name() string { return fmt.Sprintf("change@%d", c.Version) }

// Delivery is the published branch and pull request of an item.
type Delivery struct {
	Branch, PullRequestURL string
	// IsCurrent is true if the branch and the pull request are up to date.
	IsCurrent bool
	// Commit is the base branch commit that contains the change.
	Commit events.Hash
}

// Evidence is an evidence payload with its event ID, change version and record.
type Evidence struct {
	events.Evidence
	Event   events.ID
	Version int
	Record  events.Hash
}

// Name returns the name that a model uses in citations.
func (e *Evidence) Name() string { return fmt.Sprintf("%s@%d", e.Kind, e.Version) }

// Verdict is a verdict payload with its event ID.
type Verdict struct {
	events.Verdict
	Event events.ID
	// Record is the record of the change that was judged. It is zero in format 2, and after a reinit.
	Record events.Hash
	// Provisional is true if the step must review again after the unknowns have been researched.
	Provisional bool
}

func (v Verdict) isFailure() bool { return v.Verdict.Verdict == events.Fail }

// Spending is the run count and cost of one step of an item.
type Spending struct {
	Step routing.Step
	// RunCount is the number of completed runs of the step.
	RunCount int
	Cost     events.Cost
}

// Target returns the target of the item's events.
func (i *Item) Target() string { return events.ItemsDir + i.Name }

// SumCosts returns the total cost of the item's calls.
func (i *Item) SumCosts() (sum events.Cost) {
	for _, spending := range i.Spent {
		sum = sum.Add(spending.Cost)
	}
	return sum
}

// GetStepSpending returns the run count and cost of step.
func (i *Item) GetStepSpending(step routing.Step) Spending {
	if index := slices.IndexFunc(i.Spent, func(spending Spending) bool { return spending.Step == step }); index >= 0 {
		return i.Spent[index]
	}
	return Spending{Step: step}
}

// FindLease returns the lease on a step.
func (i *Item) FindLease(step routing.Step) (events.Lease, bool) {
	if index := slices.IndexFunc(i.Leases, func(lease events.Lease) bool { return lease.Step == step }); index >= 0 {
		return i.Leases[index], true
	}
	return events.Lease{}, false
}

// FindLatestEvidence returns the current version's newest evidence of a kind, or nil.
func (i *Item) FindLatestEvidence(kind events.EvidenceKind) *Evidence {
	for index := range slices.Backward(i.Evidence) {
		if i.Evidence[index].Kind == kind {
			return &i.Evidence[index]
		}
	}
	return nil
}

// FindHeadChecks returns the verification of the exact commit that would be merged, or nil.
func (i *Item) FindHeadChecks() *Evidence {
	if checks := i.FindLatestEvidence(events.Checks); checks != nil && checks.Commit == i.Change.Head {
		return checks
	}
	return nil
}

// FindVerdict returns a step's verdict on the current version, or nil.
func (i *Item) FindVerdict(step routing.Step) *Verdict {
	return i.findFirstVerdict(func(verdict Verdict) bool { return verdict.Step == step })
}

// FindEarlierVerdict returns a step's latest verdict on an earlier version, or nil.
func (i *Item) FindEarlierVerdict(step routing.Step) *Verdict {
	if index := slices.IndexFunc(i.EarlierVerdicts, func(verdict Verdict) bool { return verdict.Step == step }); index >= 0 {
		return &i.EarlierVerdicts[index]
	}
	return nil
}

// ListCitedEvidence returns the current version's evidence whose events are among ids.
func (i *Item) ListCitedEvidence(ids []events.ID) (citedEvidence []events.Evidence) {
	for _, evidence := range i.Evidence {
		if slices.Contains(ids, evidence.Event) {
			citedEvidence = append(citedEvidence, evidence.Evidence)
		}
	}
	return citedEvidence
}

func (i *Item) findFirstVerdict(matches func(Verdict) bool) *Verdict {
	if index := slices.IndexFunc(i.Verdicts, matches); index >= 0 {
		return &i.Verdicts[index]
	}
	return nil
}

// HasChange reports whether there is a change that applies to the base.
func (i *Item) HasChange() bool { return i.Change.Version > 0 && i.Change.Base == i.Base }

// Head returns the commit that the item's code is read from.
func (i *Item) Head() events.Hash {
	if i.HasChange() {
		return i.Change.Head
	}
	return i.Base
}

// ListPaths returns the paths of the change, or the estimated paths if no change exists yet.
func (i *Item) ListPaths() (paths []string) {
	for _, file := range i.Routing.Measure.Files {
		if paths = append(paths, file.Path); file.Before != "" && file.Before != file.Path {
			paths = append(paths, file.Before)
		}
	}
	return paths
}

// ResolveCitation returns the event of the current version's change or evidence with the given name. The version suffix of name
// is optional.
func (i *Item) ResolveCitation(name string) (events.ID, bool) {
	if !strings.Contains(name, "@") {
		name = fmt.Sprintf("%s@%d", name, i.Change.Version)
	}
	if name == i.Change.Name() {
		return i.Change.Event, true
	}
	for _, evidence := range slices.Backward(slices.Concat(i.Notes, i.Evidence)) {
		if evidence.Version == i.Change.Version && evidence.Kind != events.CodeCitation && evidence.Name() == name {
			return evidence.Event, true
		}
	}
	return events.ID{}, false
}
