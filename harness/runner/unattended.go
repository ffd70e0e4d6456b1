package runner

import (
	"context"
	"errors"

	"spiral/events"
	"spiral/events/state"
	"spiral/gateway/calls"
)

// maxListedFailures is the maximum number of tasks listed in a run.failed event.
const maxListedFailures = 20

// isSuspended reports whether an earlier unattended run's failure prevents this run from starting work.
func (r *runner) isSuspended() bool {
	return r.options.Unattended && !r.options.RetryFailed && !r.Gateway.State().Head().FailedRun.IsZero()
}

// recordFailure appends run.failed after a failed unattended run, and returns runErr. It records nothing if the run appended no
// event, since repeating such a run is free.
func (r *runner) recordFailure(ctx context.Context, runErr error) error {
	if !r.options.Unattended || ctx.Err() != nil {
		return runErr
	}
	failure := new(events.RunFailure)
	for _, taskErr := range r.Result().Failures {
		// Omit lease errors (an unreachable remote, or another machine's claim), because they occur before any call is made.
		if _, isLeaseError := errors.AsType[*calls.LeaseError](taskErr); !isLeaseError && len(failure.Tasks) < maxListedFailures {
			failure.Tasks = append(failure.Tasks, taskErr.Task)
		}
	}
	if runErr == nil && len(failure.Tasks) == 0 {
		return nil
	}
	_, err := r.appendAsProducer(ctx, func(s *state.State) []events.Event {
		if head := s.Head(); head.Position > r.StartPosition && head.FailedRun.IsZero() {
			return []events.Event{{Cause: head.LastByPerson, Gate: s.CurrentGateName(), Payload: failure}}
		}
		return nil
	})
	if runErr != nil {
		return runErr
	}
	return err
}
