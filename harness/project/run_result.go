package project

import (
	"errors"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/plan"
	"spiral/events/query"
	"spiral/events/work"
	"spiral/gateway/calls"
	"spiral/gateway/providers/provider"
	"spiral/gateway/remote"
	"spiral/harness"
	"spiral/harness/distributed"
	"spiral/harness/runner"
)

// Outcome is the reason why a run has no more work.
type Outcome string

// The outcomes of a run.
const (
	// Done means that every gate has closed.
	Done Outcome = "done"
	// ItemsDone means that no work item has a step left.
	ItemsDone Outcome = "items done"
	// SubjectsDone means that the subjects of RunOptions.OnlyPaths are finished.
	SubjectsDone Outcome = "subjects done"
	// GateClosed means that the gate in RunOptions.Until has closed.
	GateClosed Outcome = "gate closed"
	// Detached means that workers have taken over the watch.
	Detached Outcome = "detached"

	AwaitingAnswer   Outcome = "awaiting answer"
	AwaitingApproval Outcome = "awaiting approval"
	AwaitingMerge    Outcome = "awaiting merge"

	// Blocked means that work remains but cannot run. The accompanying error gives the cause.
	Blocked Outcome = "blocked"
)

// NeedsPerson reports whether the work continues once a person has answered, approved or merged.
func (o Outcome) NeedsPerson() bool {
	return o == AwaitingAnswer || o == AwaitingApproval || o == AwaitingMerge
}

// RunResult describes how a run ended. As a Notice, it describes why a watch is idle.
type RunResult struct {
	Outcome Outcome
	// Timeline is the timeline at the end of the run, and Status is its status.
	Timeline query.Timeline
	Status   query.Status
	Scope    runner.RunScope
	// Asks are the open questions. MayGuess reports whether RunOptions.TakeGuesses would answer any of them.
	Asks     []query.Item
	MayGuess bool
	// SubmittedItems await a merge. LandedCount counts landed items, and LandableCount those that a fork prevents from landing.
	SubmittedItems             []query.WorkItem
	LandedCount, LandableCount int
	// WatchID identifies the workers' watch. It is set only if Outcome is Detached, in which case the other fields are unset.
	WatchID distributed.ProjectID
}

// summarizeRun determines a run's outcome from runnerResult and the timeline's status.
func (p *Project) summarizeRun(scope runner.RunScope, runnerResult runner.Result) (*RunResult, error) {
	timeline := p.ViewLatestState()
	status, err := timeline.GetStatus()
	if err != nil {
		return nil, err
	}
	callSheet, err := timeline.BuildCallSheet()
	if err != nil {
		return nil, err
	}
	result := &RunResult{Outcome: Blocked, Timeline: timeline, Status: status, Scope: scope, Asks: callSheet[:status.Asks]}
	switch convergence := status.Convergence; {
	case len(runnerResult.Failures) > 0:
		err = newTaskFailure(runnerResult.Failures, status.Work != nil)
	case runnerResult.IsSuspended:
		err = fault.New(fault.Waiting, "the last unattended run failed (%s), and no person has acted since, so no model was called", timeline.State.Head().FailedRun.Short()).
			WithStep(fault.RetryUnattended)
	case len(runnerResult.StoppedDepartments) > 0:
		err = fault.New(fault.Waiting, "the remaining tasks need %s, which a person stopped", strings.Join(runnerResult.StoppedDepartments, " and ")).
			WithStep(fault.ResumeDepartment, runnerResult.StoppedDepartments[0])
	case runnerResult.PendingVerdicts != nil && convergence.Asks == 0:
		err = fault.New(fault.Waiting, "%w", runnerResult.PendingVerdicts).WithStep(fault.ReviewAssetsAsAgent, runnerResult.PendingVerdicts.Department)
	case status.Work != nil && convergence.DueTaskCount+convergence.Asks == 0:
		err = result.summarizeItems()
	case status.Done:
		result.Outcome = Done
	case convergence.Asks > 0:
		result.Outcome = AwaitingAnswer
		result.MayGuess = slices.ContainsFunc(result.Asks, func(item query.Item) bool {
			ask, _ := timeline.State.GetAsk(item.ID)
			return plan.CanGuess(timeline.State, &ask, true)
		})
	case convergence.NeedsApproval && convergence.IsReadyForReview():
		result.Outcome = AwaitingApproval
	case len(runnerResult.ExternalTasks) > 0:
		err = newExternalAgentError(runnerResult.ExternalTasks)
	case len(scope.Only.Subjects) > 0:
		result.Outcome = SubjectsDone
	case slices.Contains(status.Gates, query.GateStatus{Name: scope.Until, Stage: query.Closed}) && convergence.DueTaskCount == 0 && len(plan.ListMissingClosedRequirements(timeline.State)) == 0:
		result.Outcome = GateClosed
	default:
		err = newUnfinishedError(timeline, &status)
	}
	if err == nil && !result.Outcome.NeedsPerson() {
		if err = p.checkNotBlocked(); err != nil {
			result.Outcome = Blocked
		}
	}
	return result, err
}

func (r *RunResult) summarizeItems() (err error) {
	if r.SubmittedItems, err = r.Timeline.ListItems(-1, work.Submitted); err != nil {
		return err
	}
	r.LandedCount, r.LandableCount = r.Timeline.State.CountItems(work.Landed), r.Timeline.State.CountItems(work.Landing)
	if r.Outcome = ItemsDone; len(r.SubmittedItems) > 0 {
		r.Outcome = AwaitingMerge
	}
	return nil
}

func newExternalAgentError(tasks []events.TaskID) error {
	verb := "wait"
	if len(tasks) == 1 {
		verb = "waits"
	}
	return fault.New(fault.Waiting, "%s %s for an external agent, the first being %s", events.FormatCount(len(tasks), "task"), verb, tasks[0]).
		WithStep(fault.ConnectAgent, tasks[0].Department())
}

// newUnfinishedError returns the error for an unfinished run that has no due task and no open ASK.
func newUnfinishedError(timeline query.Timeline, status *query.Status) error {
	cause := "gate " + status.Gate + " cannot close"
	if status.Gates[len(status.Gates)-1].Stage == query.Closed {
		cause = "the work is not done"
	}
	return fault.New(fault.Waiting, "%s: %s", cause, status.Convergence).WithRemedy(timeline.FindRequirementRemedy())
}

var providerHints = map[provider.ErrorKind]string{
	provider.BadKey:      "Log in to the program, or give the [[provider]] a key_env",
	provider.NoQuota:     "Add credit, or wait for the quota",
	provider.WrongServer: "Sign in to the network if it has a login page, or correct the base URL",
	provider.Busy:        "Check the address and the connection, or wait a while",
}

func findProviderRemedy(unavailableErr *calls.UnavailableError) fault.Remedy {
	switch kind := unavailableErr.Cause.Kind; {
	case kind == provider.NoModel:
		return fault.NewRemedy(fault.FixModelName)
	case kind == provider.BadKey && unavailableErr.KeyVariable != "":
		return fault.NewRemedy(fault.FixProviderAndRun, "Check the key in "+unavailableErr.KeyVariable)
	default:
		return fault.NewRemedy(fault.FixProviderAndRun, providerHints[kind])
	}
}

// newTaskFailure returns the one error that represents failures. A lease or provider error takes precedence, since it affects every task.
func newTaskFailure(failures []*harness.TaskError, hasItems bool) error {
	for _, failure := range failures {
		if leaseErr, ok := errors.AsType[*calls.LeaseError](failure); ok {
			remedy := fault.FindRemedy(leaseErr)
			if _, isOutage := errors.AsType[*remote.UnreachableError](leaseErr); isOutage {
				remedy = fault.NewRemedy(fault.RunOffline)
			}
			return fault.New(fault.FindKind(leaseErr), "%w", leaseErr).WithRemedy(remedy)
		}
		if unavailableErr, ok := errors.AsType[*calls.UnavailableError](failure); ok {
			return fault.New(fault.Failed, "%w", unavailableErr).WithRemedy(findProviderRemedy(unavailableErr))
		}
	}
	remedy := fault.FindRemedy(failures[0])
	if remedy.IsZero() && hasItems {
		remedy = fault.NewRemedy(fault.FixDepartmentAndItem)
	} else if remedy.IsZero() {
		remedy = fault.NewRemedy(fault.FixDepartment)
	}
	if len(failures) == 1 {
		return fault.New(fault.Failed, "task %w", failures[0]).WithRemedy(remedy)
	}
	return fault.New(fault.Failed, "%d tasks failed, the first being %w", len(failures), failures[0]).WithRemedy(remedy)
}
