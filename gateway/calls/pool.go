package calls

import (
	"cmp"
	"context"
	"time"

	"spiral/events"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/store/retry"
)

const (
	// duplicateTimeout is the maximum wait for another worker's call for the same request to settle. A live worker whose task
	// was reassigned is notified well within this timeout.
	duplicateTimeout      = 8 * time.Second
	duplicatePollInterval = 500 * time.Millisecond
)

// Pool is the remote that several workers share. A reservation takes effect once it is pushed: the remote's single chain of
// events is checked against the caps, so the caps are enforced for any number of workers.
type Pool interface {
	// PushEvents returns once the remote has every local event.
	PushEvents(ctx context.Context) error
	// SchedulePush schedules a push, after a short delay that batches further events.
	SchedulePush()
	// PullEvents pulls the events that other workers have published.
	PullEvents(ctx context.Context) error
}

// AppendResult appends the result of a wake. In a pool, build runs again if another worker's events invalidate its events, so
// that the log matches a single machine's log for the same answers. If the rerun fails, it returns ErrSuperseded.
func (e *Executor) AppendResult(ctx context.Context, g *gateway.Gateway, build func(*gateway.Tx) error) error {
	if e.Pool == nil {
		return g.Append(ctx, build)
	}
	tentativeAppend := &gateway.TentativeAppend{Gateway: g, ShouldRedraft: true}
	err := tentativeAppend.Append(ctx, build)
	if err == nil {
		err = e.Pool.PushEvents(ctx)
	}
	if tentativeAppend.Close(); err == nil && tentativeAppend.IsDropped {
		return ErrSuperseded
	}
	return err
}

// reserveInPool succeeds only if the remote has the reservation, and no other worker has obtained an answer.
func (c *call) reserveInPool(ctx context.Context, draft *reservationDraft) (events.ID, error) {
	if err := c.waitForDuplicate(ctx); err != nil {
		return events.ID{}, err
	}
	tentativeAppend := &gateway.TentativeAppend{Gateway: c.gateway}
	id, err := c.reserveLocally(ctx, tentativeAppend, draft)
	if err != nil {
		tentativeAppend.Close()
		return id, err
	}
	err = c.Pool.PushEvents(ctx)
	// Close first: the reservation can then no longer be dropped, so it remains a valid cause for its settlement.
	if tentativeAppend.Close(); err == nil && !c.isStillValid(id) {
		err = ErrSuperseded
	}
	if err != nil {
		defer c.inFlight.removeCall()
		return events.ID{}, cmp.Or(c.cancelReservation(context.WithoutCancel(ctx), id), err)
	}
	return id, nil
}

// isStillValid checks a published reservation against the remote's timeline, where other workers' events may precede it.
func (c *call) isStillValid(reservation events.ID) bool {
	s := c.gateway.State()
	row, _ := s.GetEvent(reservation)
	entry, _, err := c.gateway.ReadEntry(row.Commit)
	return err == nil && entry.Type() == events.BudgetReserved && !c.hasNewAnswer(s) && c.lease.CoversCall(s, state.Usage{})
}

// hasNewAnswer reports whether a response to the request was recorded after runAttempt's lookup.
func (c *call) hasNewAnswer(s *state.State) bool {
	recordedResponse, _ := s.GetRecordedResponse(c.requestHash)
	return recordedResponse.Event != c.rejectedSettlement
}

// waitForDuplicate waits up to duplicateTimeout while another worker has a reservation for the same request.
func (c *call) waitForDuplicate(ctx context.Context) error {
	for start := time.Now(); c.gateway.State().HasOpenReservation(c.requestHash) && time.Since(start) < duplicateTimeout; {
		if err := retry.Sleep(ctx, duplicatePollInterval); err != nil {
			return err
		}
		if err := c.Pool.PullEvents(ctx); err != nil {
			return err
		}
	}
	if c.hasNewAnswer(c.gateway.State()) {
		return ErrSuperseded
	}
	return nil
}

// cancelReservation settles an unused reservation at no cost, if the reservation is open on the timeline.
func (c *call) cancelReservation(ctx context.Context, reservation events.ID) error {
	return c.gateway.Append(ctx, func(tx *gateway.Tx) (err error) {
		if _, isOpen := tx.State().GetReservation(reservation); isOpen {
			_, err = tx.Add(newSettlementDraft(c.eventTemplate, reservation, events.Cost{}, &events.Settlement{Problem: "The call was not made."}))
		}
		return err
	})
}
