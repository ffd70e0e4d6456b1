package calls

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"time"

	"spiral/events/config"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/providers/provider"
)

// batchCall is one attempt of a text call whose reservation has the batch tier. The entry's ID is the reservation's ID.
type batchCall struct {
	*call
	model *TextModel
	job   state.Job
}

// runEntry submits the entry unless the reservation is from an earlier run, and waits for its result.
func (b *batchCall) runEntry(ctx context.Context) outcome {
	effort, startTime := b.model.selectEffort(b.request), time.Now()
	if !b.isResumed {
		// Settle only a certain failure. After any other error the batch may exist, so it is looked up below.
		if isSent, err := b.submitEntry(ctx, effort); !isSent {
			return b.finishAttempt(ctx, effort, b.classifyRefusal(effort, err), startTime)
		}
	}
	result, err := b.waitForResult(ctx)
	switch {
	case errors.Is(err, errNotSubmitted) && b.job.ID == "":
		return outcome{err: &provider.Error{Kind: provider.Busy, Message: err.Error(), Unbilled: true}}
	case err != nil:
		return b.suspendAttempt(ctx, err)
	}
	return b.finishAttempt(ctx, effort, convertResult(result), time.Now())
}

// submitEntry sets b.job.ID if the provider returns a batch ID. isSent is false if the entry is certainly in no batch.
func (b *batchCall) submitEntry(ctx context.Context, effort config.Effort) (isSent bool, err error) {
	prompt, prefixes, err := b.model.buildPrompt(ctx, b.request, effort)
	if err != nil {
		return false, err
	}
	entry := &queuedEntry{BatchEntry: provider.BatchEntry{ID: b.job.Reservation.String(), Prompt: prompt}, prefixes: prefixes, byteCount: b.request.Size()}
	for _, image := range prompt.ListImages() {
		entry.byteCount += base64.StdEncoding.EncodedLen(len(image))
	}
	b.job.ID, err = b.model.queue.submitEntry(ctx, b.model.Batches, entry)
	failure, _ := errors.AsType[*provider.Error](err)
	return !errors.Is(err, context.Canceled) && (failure == nil || !failure.Unbilled), err
}

// classifyRefusal converts the error of a submission that created no batch. A proxy without a batch API refuses every one.
func (b *batchCall) classifyRefusal(effort config.Effort, err error) exchange {
	if hasKind(err, provider.NoModel) || hasKind(err, provider.Invalid) && effort == "" {
		b.model.isTierRefused.Store(true)
		err = errTierRefused
	}
	return newUnsentExchange(err)
}

// waitForResult records the batch's ID, which it first looks up if it is unknown, and returns the entry's result.
func (b *batchCall) waitForResult(ctx context.Context) (result provider.BatchResult, err error) {
	onWait := func(batchID string) {
		if b.OnBatchWait != nil {
			b.OnBatchWait(b.request.Model, batchID)
		}
	}
	if b.job.ID == "" {
		batchID, result, err := b.model.findEntry(ctx, b.job.Reservation, onWait)
		if err != nil {
			return result, err
		}
		b.job.ID = batchID
		return result, b.publishJobID(ctx, b.job)
	}
	if !b.isResumed {
		if err := b.publishJobID(ctx, b.job); err != nil {
			return result, err
		}
	}
	_, result, err = b.model.waitForEntry(ctx, []string{b.job.ID}, b.job.Reservation.String(), onWait)
	return result, err
}

func convertResult(result provider.BatchResult) exchange {
	if result.Err != nil {
		return newUnsentExchange(result.Err)
	}
	return exchange{reply: result.Reply, startTime: time.Now()}
}

// finishAttempt prices result. An entry that may have been refused for its effort is retried without one.
func (b *batchCall) finishAttempt(ctx context.Context, effort config.Effort, result exchange, startTime time.Time) (finished outcome) {
	if effort != "" && result.mayRefuseEffort() {
		b.model.refusedEfforts.Store(effort, true)
		return outcome{err: &provider.Error{Kind: provider.Busy, Message: "the request is repeated without an effort: " + result.err.Error(), Unbilled: true}}
	}
	result.startTime = startTime
	finished.answer, finished.charge, finished.err = b.model.finishCall(ctx, b.request, events.BatchTier, result)
	return finished
}

// suspendAttempt leaves the reservation open after polling failed, unless the batch is lost and an owner has corrected its cost.
func (b *batchCall) suspendAttempt(ctx context.Context, err error) outcome {
	failure, _ := errors.AsType[*provider.Error](err)
	switch booking, _ := b.gateway.State().GetBooking(b.job.Reservation); {
	case ctx.Err() != nil:
		err = ctx.Err()
	case !errors.Is(err, errNotSubmitted) && !hasKind(err, provider.NoModel):
		if failure != nil && failure.Kind != provider.Busy {
			failure.Message = b.model.Redact(failure.Message)
			err = &UnavailableError{Model: b.request.Model, KeyVariable: b.model.KeyVariable, Cause: failure}
		} else {
			err = fault.New(fault.Failed, "no result from the batch API of %s: %w", b.request.Model, err).WithStep(fault.ResumeJob)
		}
	case booking.IsCorrected:
		return outcome{
			charge: events.Charge{Cost: booking.Reservation.Limit, Basis: events.Unknown},
			err:    &provider.Error{Kind: provider.Busy, Message: "the batch is lost, and an owner has corrected the call's cost"},
		}
	default:
		err = fault.New(fault.Failed, "%s cannot find the result of call %s, which may have been billed, so it is not bought again", b.request.Model, b.job.Reservation.Short()).
			WithStep(fault.ReleaseBatchCall, b.job.Reservation.Short())
	}
	return outcome{err: err, status: outcomeSuspended}
}

// SettleEndedBatches settles each open batch entry whose batch has ended. A run calls it when no task is running: such an entry
// belongs to a request that changed while it waited, and would otherwise count at its reserved cost indefinitely.
func (e *Executor) SettleEndedBatches(ctx context.Context, g *gateway.Gateway, openModel func(name string) (bundle.Model, error)) error {
	resultsByBatchID := map[string]map[string]provider.BatchResult{}
	for _, job := range slices.Collect(g.State().ListOpenJobs()) {
		booking, isOwn := g.State().GetBooking(job.Reservation)
		if !isOwn || booking.Reservation.Tier != events.BatchTier || job.ID == "" || booking.IsCorrected {
			continue
		}
		openedModel, err := openModel(booking.Reservation.Account.Model)
		model, isTextModel := openedModel.(*TextModel)
		if err != nil || !isTextModel || model.Batches == nil {
			continue // leave the entry to a machine that can call its model
		}
		if _, isPolled := resultsByBatchID[job.ID]; !isPolled {
			if resultsByBatchID[job.ID], err = model.Batches.PollBatch(ctx, job.ID); err != nil {
				return fmt.Errorf("poll batch %s: %s", job.ID, model.Redact(err.Error()))
			}
		}
		if result, found := resultsByBatchID[job.ID][job.Reservation.String()]; found {
			if err := e.settleEntry(ctx, g, model, job, result); err != nil {
				return err
			}
		}
	}
	return nil
}

// settleEntry records result without validation, which happens if a later request reuses the answer.
func (e *Executor) settleEntry(ctx context.Context, g *gateway.Gateway, model *TextModel, job state.Job, result provider.BatchResult) error {
	// Acquire the lease, because another machine may be waiting for the same entry. If events arrive, a later run tries again.
	if !e.lease.CoversCall(g.State(), state.Usage{}) {
		if hasNewEvents, err := e.lease.ExtendClaim(ctx, state.Usage{}); hasNewEvents || err != nil {
			return err
		}
	}
	if _, isOpen := g.State().GetReservation(job.Reservation); !isOpen {
		return nil
	}
	row, _ := g.State().GetEvent(job.Reservation)
	entry, _, err := g.ReadEntry(row.Commit)
	if err != nil {
		return err
	}
	textCall := &TextCall{Request: &bundle.Request{Model: entry.Actor.Model, MaxOutput: entry.Cost.Out}, ValidateAnswer: func(string) error { return nil }}
	c := &call{Executor: e, strategy: textCall, gateway: g, eventTemplate: events.Event{Gate: entry.Gate, Round: entry.Round, Actor: entry.Actor, Target: entry.Target, Trace: entry.Trace}}
	var finished outcome
	finished.answer, finished.charge, finished.err = model.finishCall(ctx, textCall.Request, events.BatchTier, convertResult(result))
	textCall.checkOutcome(c, &finished)
	if settlement, err := c.settleAttempt(ctx, job.Reservation, &finished); settlement.IsZero() {
		return err
	}
	return nil
}
