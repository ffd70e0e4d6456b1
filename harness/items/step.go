package items

import (
	"context"
	"errors"
	"slices"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/routing"
	"spiral/events/state"
	"spiral/events/table"
	"spiral/events/work"
	"spiral/gateway"
	"spiral/gateway/calls"
	"spiral/gateway/codebase"
	"spiral/gateway/rules"
	"spiral/harness"
	"spiral/store/code/changes"
)

// leasedPollInterval is the delay before retrying a step that another worker has leased.
const leasedPollInterval = 100 * time.Millisecond

// step is a running wake that executes one step of a work item under a lease.
type step struct {
	*harness.WakeContext
	name   routing.Step
	item   work.Item
	code   *codebase.Codebase
	worker *worker
	// session is nil in a step without a model.
	session *codebase.Session
	// describeRemedy is the Handler's DescribeRemedy.
	describeRemedy func(fault.Remedy) string
	// onCommand is the Handler's OnCommand.
	onCommand func(CommandProgress)
	// isClaimed is set once the worker has appended its lease. For an external agent, the lease is appended with the answer.
	isClaimed bool
	// change is the item's recorded change, or nil.
	change *changes.Change
	// causeTime is the time of the wake's cause.
	causeTime      time.Time
	recordedEvents []events.Event
	validation
}

// classifyError maps a lost lease to ErrSuperseded, and wraps an item's failure in a TaskError so that other items continue.
func (s *step) classifyError(ctx context.Context, err error) error {
	violation, isViolation := errors.AsType[*rules.Violation](err)
	_, isCapError := errors.AsType[*calls.CapError](err)
	_, isPending := errors.AsType[*harness.PendingTurn](err)
	switch {
	case errors.Is(err, errBranchAdopted):
		return nil
	case errors.Is(err, errLeased) || isViolation && violation.Rule == rules.Lease:
		return calls.ErrSuperseded
	case err == nil || isCapError || isPending || harness.IsTaskError(err) || ctx.Err() != nil:
		return err
	case errors.Is(err, calls.ErrSuperseded) || errors.Is(err, table.ErrCorrupt) || errors.Is(err, gateway.ErrWriteFailed):
		return err
	}
	return &harness.TaskError{Task: s.Task, Cause: err}
}

func (s *step) runStep(ctx context.Context, handler *Handler) (err error) {
	if s.name == routing.Escalate {
		return s.runEscalate(ctx)
	}
	if s.code, err = handler.OpenCode(ctx); err != nil {
		return err
	}
	if s.hasMovableBranch() {
		if err := s.adoptBranchCommits(ctx); err != nil {
			return err
		}
	}
	if s.name.IsDeterministic() || s.ModelName(selectRole(s.name)) != harness.ExternalModel {
		if err := s.Executor.AppendResult(ctx, s.Gateway, s.claimLease); err != nil {
			return err
		}
	}
	cause, err := s.Timeline().ReadEventByID(s.Cause.ID)
	if s.causeTime = cause.Time; err != nil {
		return err
	}
	if s.change, err = s.code.RestoreItemChange(ctx, s.Gateway, &s.item); err != nil {
		return err
	}
	switch s.name {
	case routing.Triage:
		return s.runTriage(ctx)
	case routing.Verify:
		return s.runVerify(ctx)
	case routing.Prove:
		return s.runProve(ctx)
	case routing.Merge:
		return s.runMerge(ctx)
	default:
		return s.runModelStep(ctx)
	}
}

// claimLease claims the step, unless its reasons have changed since the snapshot.
func (s *step) claimLease(tx *gateway.Tx) error {
	if !slices.Equal(tx.State().ListReasons(s.Task), s.Reasons) {
		return calls.ErrSuperseded
	}
	s.isClaimed = true
	return s.worker.claimStep(tx, s.name)
}

func (s *step) hasLostLease(currentState *state.State) bool {
	return s.isClaimed && !s.worker.holdsLease(currentState)
}
