package calls

import (
	"context"
	"errors"
	"strconv"

	"spiral/events"
	"spiral/events/state"
	"spiral/gateway"
)

var (
	errLeaseTooSmall = errors.New("the lease's allowance is less than the call's reservation")
	// errCapReserved means that the cap may allow the call once the calls in flight settle below their reserved cost.
	errCapReserved = errors.New("calls in flight have reserved the rest of the cap")
	// errLimitReduced means that the cap may allow the smaller session that the draft now has.
	errLimitReduced = errors.New("the session's reservation was reduced")
)

// appender is a gateway, or a tentative append to one.
type appender interface {
	Append(ctx context.Context, build func(*gateway.Tx) error) error
}

// reservationDraft is a reservation that is not yet in the log.
type reservationDraft struct {
	gateway.Draft
	task events.TaskID
	// ledgerEntry is the reservation in the form that the ledger stores.
	ledgerEntry *state.Reservation
}

// reserveCost records the call's worst-case cost. On success, the call is added to c.inFlight.
func (c *call) reserveCost(ctx context.Context) (events.ID, error) {
	limit, payload := c.estimateCallCost(c.isReused)
	payload.Request, payload.IsReused = c.requestHash, c.isReused
	draft := &reservationDraft{Draft: gateway.Draft{Event: c.eventTemplate, Record: c.record}, task: payload.Task}
	draft.Cost, draft.Payload = new(limit.Clamp()), &payload
	draft.ledgerEntry = state.NewReservation(&draft.Event, &payload)
	if c.Pool != nil && draft.ledgerEntry.RequiredUsage() != (state.Usage{}) {
		return c.reserveInPool(ctx, draft)
	}
	return c.reserveLocally(ctx, c.gateway, draft)
}

// reserveLocally waits until the provider is ready, the lease covers the call and the caps allow it.
func (c *call) reserveLocally(ctx context.Context, log appender, draft *reservationDraft) (events.ID, error) {
	for {
		if !c.isReused {
			if err := c.waitUntilReady(ctx); err != nil {
				return events.ID{}, err
			}
		}
		switch id, callEnded, err := c.tryReserve(ctx, log, draft); {
		case errors.Is(err, errLeaseTooSmall):
			if err := c.extendLease(ctx, draft.ledgerEntry.RequiredUsage()); err != nil {
				return id, err
			}
		case errors.Is(err, errLimitReduced):
		case errors.Is(err, errCapReserved):
			select {
			case <-callEnded:
			case <-ctx.Done():
				return id, ctx.Err()
			}
		default:
			return id, err
		}
	}
}

// tryReserve attempts the reservation once. If err is errCapReserved, callEnded is closed when the next call in flight ends.
func (c *call) tryReserve(ctx context.Context, log appender, draft *reservationDraft) (id events.ID, callEnded <-chan struct{}, err error) {
	var capErr *CapError
	isInFlight := false
	err = log.Append(ctx, func(tx *gateway.Tx) (err error) {
		s := tx.State()
		if allowance, requiredAmount, exceedsCap := s.FindShortfall(draft.ledgerEntry); exceedsCap {
			if callEnded = c.inFlight.watchNextEnd(); callEnded != nil {
				return errCapReserved
			}
			if c.reduceLimit(draft) {
				return errLimitReduced
			}
			// In a pool, defer the ASK to the scheduler, which alone knows whether other workers' calls may free part of the
			// cap.
			capErr = &CapError{
				Scope: allowance.Scope, Needed: requiredAmount, Unasked: c.Pool != nil, Department: draft.Actor.Name, Cause: draft.Cause, Gate: draft.Gate, Trace: draft.Trace,
			}
			if ask := capErr.BuildAsk(s); ask != nil && c.replaySession == nil && !capErr.Unasked {
				_, err = tx.Add(gateway.Draft{Event: *ask})
			}
			return err
		}
		if requiredUsage := draft.ledgerEntry.RequiredUsage(); requiredUsage != (state.Usage{}) && !c.lease.CoversCall(s, requiredUsage) {
			return errLeaseTooSmall
		}
		for attempt := 1; attempt == 1 || s.HasKey(draft.Key); attempt++ {
			draft.Key = events.NewKey("call", string(draft.task), c.requestHash.String(), strconv.Itoa(attempt))
		}
		if id, err = tx.Add(draft.Draft); err == nil {
			isInFlight = true
			c.inFlight.addCall()
		}
		return err
	})
	if err != nil && isInFlight {
		c.inFlight.removeCall()
	}
	if err == nil && capErr != nil {
		err = capErr
	}
	return id, callEnded, err
}

// reduceLimit lowers the cost that draft reserves, if the call is a session that can run with less.
func (c *call) reduceLimit(draft *reservationDraft) bool {
	textCall, isTextCall := c.strategy.(*TextCall)
	if !isTextCall {
		return false
	}
	limit, isReduced := textCall.reduceSessionLimit(*draft.Cost)
	if isReduced {
		draft.Cost, draft.ledgerEntry.Limit = &limit, limit
	}
	return isReduced
}

// Lease authorizes one of a project's machines to spend.
type Lease interface {
	CoversCall(s *state.State, requiredUsage state.Usage) bool
	// ExtendClaim extends the lease to permit requiredUsage, and reports whether other machines' events were received meanwhile.
	ExtendClaim(ctx context.Context, requiredUsage state.Usage) (hasNewEvents bool, err error)
}

const (
	// NoRemote is the lease of a project without a remote. No other machine can spend, so it permits every call.
	NoRemote = fixedLease(true)
	// NoSpending is the lease of a command that must not spend. It permits only free calls.
	NoSpending = fixedLease(false)
)

// fixedLease is a Lease that cannot be extended. Its value is whether it allows spending.
type fixedLease bool

func (l fixedLease) CoversCall(_ *state.State, requiredUsage state.Usage) bool {
	return bool(l) || requiredUsage == state.Usage{}
}

func (fixedLease) ExtendClaim(context.Context, state.Usage) (bool, error) {
	return false, errors.New("paid calls are disabled for this command")
}

// LeaseError means that this machine cannot obtain the lease for a call.
type LeaseError struct{ Cause error }

func (e *LeaseError) Error() string { return "no call is paid for, because " + e.Cause.Error() }
func (e *LeaseError) Unwrap() error { return e.Cause }

func (e *Executor) extendLease(ctx context.Context, requiredUsage state.Usage) error {
	switch hasNewEvents, err := e.lease.ExtendClaim(ctx, requiredUsage); {
	case err != nil && ctx.Err() == nil:
		return &LeaseError{Cause: err}
	case err == nil && hasNewEvents:
		return ErrSuperseded
	default:
		return err
	}
}
