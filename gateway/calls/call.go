package calls

import (
	"cmp"
	"context"
	"errors"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/providers/provider"
	"spiral/store/retry"
)

// maxErrorLength is the maximum length of the error message that a settlement records.
const maxErrorLength = 2000

// strategy defines the operations that differ between a text call and a media call.
type strategy interface {
	// useRecordedResponse reports whether a response recorded on this timeline completes the call.
	useRecordedResponse(ctx context.Context, c *call, recordedResponse state.RecordedResponse) (isUsable bool, err error)
	// checkAnswer returns an error if an answer from another timeline cannot be used.
	checkAnswer(answer string) error
	// estimateCallCost returns the worst-case cost, and the strategy's fields of the reservation.
	estimateCallCost(isReused bool) (events.Cost, events.Reservation)
	// waitUntilReady blocks until the provider may be called.
	waitUntilReady(ctx context.Context) error
	// submitCall obtains the result for a reservation. A job with an ID is already running.
	submitCall(ctx context.Context, c *call, job state.Job) outcome
	// appendEffects appends the events that are atomic with a settlement. callErr is nil if the call succeeded.
	appendEffects(tx *gateway.Tx, settlement events.ID, callErr error) error
	// markRetryable returns callErr, marked as transient if the call should be retried after busyErr, which callErr wraps.
	markRetryable(callErr error, busyErr *provider.Error) error
}

// outcome is the result of one attempt.
type outcome struct {
	answer string
	asset  events.Asset
	charge events.Charge
	err    error
	status outcomeStatus
	// jobID is the service's id for a media job, or empty.
	jobID string
	// endTrace, if set, is called after the settlement.
	endTrace func(settlement events.ID)
}

type outcomeStatus int

// The zero value means that the reservation is settled.
const (
	// outcomeSuspended means that the reservation stays open for a later run.
	outcomeSuspended outcomeStatus = iota + 1
	// outcomeUnknown means that the reservation stays open until a person resolves it.
	outcomeUnknown
)

// call is one request and the state of its execution.
type call struct {
	*Executor
	strategy
	gateway *gateway.Gateway
	// eventTemplate supplies the common fields of the call's events.
	eventTemplate events.Event
	request       *bundle.Request
	retryPolicy   retry.Policy

	record      []bundle.RecordFile
	requestHash events.Hash
	// rejectedSettlement is the settlement of a recorded answer that the caller rejected, or zero.
	rejectedSettlement events.ID
	// isReused is true if reusedAnswer, from another timeline, is recorded at no cost instead of calling the model.
	isReused     bool
	reusedAnswer string
	// isResumed is true if the current attempt uses an open reservation of an earlier run.
	isResumed bool
}

// executeCall returns the settlement of the last attempt. An error with a zero settlement means that none was recorded.
func (c *call) executeCall(ctx context.Context) (settlement events.ID, err error) {
	if err := c.encodeRequest(); err != nil {
		return settlement, err
	}
	var attemptErr error
	err = retry.Do(ctx, c.retryPolicy, func() error {
		settlement, attemptErr = c.runAttempt(ctx)
		if failure, ok := errors.AsType[*provider.Error](attemptErr); ok && failure.Kind == provider.Busy && !settlement.IsZero() {
			return c.markRetryable(attemptErr, failure)
		}
		return attemptErr
	})
	if !errors.Is(err, attemptErr) {
		return events.ID{}, err // ctx was canceled before a retry
	}
	return settlement, err
}

// encodeRequest sets record and requestHash.
func (c *call) encodeRequest() (err error) {
	if c.record, err = c.request.EncodeRecord(); err == nil {
		c.requestHash, err = c.gateway.HashRecord(c.record)
	}
	return err
}

func (c *call) runAttempt(ctx context.Context) (settlement events.ID, err error) {
	if recordedResponse, found := c.gateway.State().GetRecordedResponse(c.requestHash); found {
		if isUsable, err := c.useRecordedResponse(ctx, c, recordedResponse); isUsable || err != nil {
			return recordedResponse.Event, err
		}
		c.rejectedSettlement = recordedResponse.Event
	}
	job, err := c.acquireJob(ctx)
	if err != nil {
		return settlement, err
	}
	defer c.inFlight.removeCall()
	reservation, _ := c.gateway.State().GetReservation(job.Reservation)
	result := c.submitCall(ctx, c, job)
	if result.err != nil {
		result.err = &redactedError{c.redactMessage(result.err), result.err}
	}
	if c.Pool != nil && (reservation.Limit != events.Cost{} || result.charge.Cost != events.Cost{}) {
		defer c.Pool.SchedulePush() // push the paid result, so that it survives the loss of this machine
	}
	switch job.ID = result.jobID; result.status {
	case outcomeSuspended:
		return settlement, result.err
	case outcomeUnknown:
		return settlement, &UnknownOutcomeError{Job: job, Cause: result.err}
	}
	// Ignore cancellation, so that a paid result is recorded even if the run is interrupted.
	return c.settleAttempt(context.WithoutCancel(ctx), job.Reservation, &result)
}

// acquireJob reattaches to the request's open job, or makes a reservation. On success, the call is added to c.inFlight.
func (c *call) acquireJob(ctx context.Context) (job state.Job, err error) {
	job, isOpen := c.gateway.State().GetOpenJob(c.requestHash)
	switch c.isResumed = isOpen; {
	case !isOpen:
		c.findReusableAnswer(ctx)
		job.Reservation, err = c.reserveCost(ctx)
	case !c.lease.CoversCall(c.gateway.State(), state.Usage{}):
		// Acquire the lease and restart the wake, because another machine may still be running the job.
		err = cmp.Or(c.extendLease(ctx, state.Usage{}), ErrSuperseded)
	default:
		c.inFlight.addCall()
	}
	return job, err
}

func (c *call) settleAttempt(ctx context.Context, reservation events.ID, result *outcome) (settlement events.ID, err error) {
	payload := &events.Settlement{Basis: result.charge.Basis, Savings: result.charge.Savings, Asset: result.asset}
	draft := newSettlementDraft(c.eventTemplate, reservation, result.charge.Cost, payload)
	if result.answer != "" || result.err == nil {
		draft.Record = []bundle.RecordFile{{Name: bundle.AnswerFile, Text: result.answer}}
	}
	if result.err != nil {
		payload.Problem = c.redactMessage(result.err)
	}
	err = c.gateway.Append(ctx, func(tx *gateway.Tx) (err error) {
		if settlement, err = tx.Add(draft); err != nil {
			return err
		}
		return c.appendEffects(tx, settlement, result.err)
	})
	if result.endTrace != nil {
		result.endTrace(settlement)
	}
	if err != nil {
		return events.ID{}, err
	}
	return settlement, result.err
}

func (c *call) redactMessage(err error) string {
	return events.TruncateLine(c.gateway.Keys.Secrets.Redact(err.Error()), maxErrorLength)
}

// publishJobID records the service's id for an open reservation, even if ctx is canceled. In a pool it also pushes the id, so that
// another worker can reattach to the job.
func (c *call) publishJobID(ctx context.Context, job state.Job) error {
	if err := recordJobID(context.WithoutCancel(ctx), c.gateway, c.eventTemplate, job); err != nil || c.Pool == nil {
		return err
	}
	return c.Pool.PushEvents(ctx)
}

func recordJobID(ctx context.Context, g *gateway.Gateway, eventTemplate events.Event, job state.Job) error {
	eventTemplate.Cause, eventTemplate.Payload = job.Reservation, &events.Job{ID: job.ID}
	return g.Append(ctx, func(tx *gateway.Tx) error { _, err := tx.Add(gateway.Draft{Event: eventTemplate}); return err })
}

func newSettlementDraft(eventTemplate events.Event, reservation events.ID, cost events.Cost, payload *events.Settlement) gateway.Draft {
	eventTemplate.Cause, eventTemplate.Cost, eventTemplate.Payload = reservation, &cost, payload
	return gateway.Draft{Event: eventTemplate}
}
