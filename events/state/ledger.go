package state

import (
	"iter"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
)

// Account is the ledger key that a call is charged to.
type Account struct {
	Gate, Department string
	Role             events.Role
	Model            string
	Round            int
}

// Totals aggregates the calls of an account or a target.
type Totals struct {
	_     struct{} `cbor:",toarray"`
	Calls int64
	// Unpriced is the number of calls without a price. UnpricedTokens counts against the token cap.
	Unpriced, UnpricedTokens int64
	Spent                    events.Cost
	// Estimated and Unknown are the parts of Spent that no provider reported.
	Estimated, Unknown events.Subtotal
	// ReservedCost is the amount reserved for the unsettled calls. It counts as spent until they settle.
	UnsettledCount int64
	ReservedCost   events.Cost
	// Allocated is the part of ReservedCost that main has allocated to forks.
	Allocated events.USD
	Savings   events.Savings
}

// Add returns the sum of two totals.
func (t Totals) Add(other Totals) Totals {
	return Totals{
		Calls: t.Calls + other.Calls, Unpriced: t.Unpriced + other.Unpriced, UnpricedTokens: t.UnpricedTokens + other.UnpricedTokens,
		Spent: t.Spent.Add(other.Spent), Estimated: t.Estimated.Add(other.Estimated), Unknown: t.Unknown.Add(other.Unknown),
		UnsettledCount: t.UnsettledCount + other.UnsettledCount, ReservedCost: t.ReservedCost.Add(other.ReservedCost), Allocated: t.Allocated + other.Allocated,
		Savings: t.Savings.Add(other.Savings),
	}
}

// Sub returns the difference t - other.
func (t Totals) Sub(other Totals) Totals {
	return Totals{
		Calls: t.Calls - other.Calls, Unpriced: t.Unpriced - other.Unpriced, UnpricedTokens: t.UnpricedTokens - other.UnpricedTokens,
		Spent: t.Spent.Sub(other.Spent), Estimated: t.Estimated.Sub(other.Estimated), Unknown: t.Unknown.Sub(other.Unknown),
		UnsettledCount: t.UnsettledCount - other.UnsettledCount, ReservedCost: t.ReservedCost.Sub(other.ReservedCost), Allocated: t.Allocated - other.Allocated,
		Savings: t.Savings.Sub(other.Savings),
	}
}

// SumUnknown returns the subtotal of the calls charged at their reservation: those settled with an unknown cost and those not
// yet settled.
func (t Totals) SumUnknown() events.Subtotal {
	return t.Unknown.Add(events.Subtotal{Calls: t.UnsettledCount, USD: t.ReservedCost.USD - t.Allocated})
}

// Reservation is a call that has not settled.
type Reservation struct {
	Account  Account
	Target   string
	Request  events.Hash
	Limit    events.Cost
	Unpriced bool
	IsHosted bool
	Tier     events.ServiceTier `cbor:",omitempty"`
	// Shares is empty unless the call has several tasks.
	Shares []events.CallShare `cbor:",omitempty"`
	// Name is the asset name of a render. Stale is true if a changed lock caused the render.
	Name  string
	Stale bool
	// IsForfeit is true for a lost runner's allowance, which counts only against the project's caps.
	IsForfeit bool
}

// NewReservation returns the reservation that a budget.reserved event creates.
func NewReservation(event *events.Event, body *events.Reservation) *Reservation {
	return &Reservation{
		Account: Account{Gate: event.Gate, Department: event.Actor.Name, Role: event.Actor.Role, Model: event.Actor.Model, Round: event.Round},
		Target:  event.Target, Request: body.Request, Limit: *event.Cost, Unpriced: body.Unpriced, IsHosted: body.IsHosted, Tier: body.Tier, Shares: body.Shares,
	}
}

func (r *Reservation) countUnpricedTokens(cost events.Cost) int64 {
	if !r.Unpriced {
		return 0
	}
	return cost.In + cost.Out
}

// RecordedResponse locates the usable response to a request.
type RecordedResponse struct {
	_      struct{} `cbor:",toarray"`
	Event  events.ID
	Record events.Hash
}

// GetReservation returns an unsettled reservation.
func (s *State) GetReservation(id events.ID) (Reservation, bool) {
	return reservations.Get(s.view, encodeIDKey(id))
}

// HasOpenReservation reports whether a request has a reservation that has not settled.
func (s *State) HasOpenReservation(request events.Hash) bool {
	for _, reservation := range reservations.Scan(s.view, "") {
		if reservation.Request == request {
			return true
		}
	}
	return false
}

// GetRecordedResponse returns the recorded response to request.
func (s *State) GetRecordedResponse(request events.Hash) (RecordedResponse, bool) {
	return responses.Get(s.view, string(request[:]))
}

// GetLastFailure returns the latest settlement of request that has a problem.
func (s *State) GetLastFailure(request events.Hash) (settlement events.ID, found bool) {
	return failedCalls.Get(s.view, string(request[:]))
}

// ListAccounts yields every account.
func (s *State) ListAccounts() iter.Seq2[Account, Totals] {
	return func(yield func(Account, Totals) bool) {
		for key, totals := range accounts.Scan(s.view, s.makeTimelineKey("")) {
			fields := strings.Split(key, "\x00")[1:]
			round, _ := strconv.Atoi(fields[4]) // Account.encodeKey always writes a valid integer
			if !yield(Account{Gate: fields[0], Department: fields[1], Role: events.Role(fields[2]), Model: fields[3], Round: round}, totals) {
				return
			}
		}
	}
}

// SumAccounts returns the totals of all accounts.
func (s *State) SumAccounts() (sum Totals) {
	for _, totals := range s.ListAccounts() {
		sum = sum.Add(totals)
	}
	return sum
}

// ListTargetCosts yields the totals of every target.
func (s *State) ListTargetCosts() iter.Seq2[string, Totals] {
	return scanSuffixes(s.view, targetCosts, s.makeTimelineKey(""))
}

func (a *Account) encodeKey() string {
	return strings.Join([]string{a.Gate, a.Department, string(a.Role), a.Model, strconv.Itoa(a.Round)}, "\x00")
}

func (f *reducer) applyReservation(body *events.Reservation) {
	reservation := NewReservation(&f.Entry.Event, body)
	totals := newOpenBooking(f.ID, reservation).computeTotals()
	if totals.Calls = 1; body.Unpriced {
		totals.Unpriced = 1
	}
	// Do not count a reused response, a free render, a check, a command task or an outside tool as a call.
	if body.IsReused || f.Actor.Role == events.Script && f.Actor.Model != bundle.ScriptModel || body.Render != nil && reservation.Limit.USD == 0 {
		totals.Calls = 0
	}
	if body.Render != nil {
		f.reserveRender(reservation, body.Render)
	}
	// Only a paid render and a batch entry outlive the process that submitted them.
	if body.Render != nil && reservation.Limit.USD > 0 || body.Tier == events.BatchTier {
		openJobs.Put(f.view, string(reservation.Request[:]), Job{Reservation: f.ID})
	}
	reservations.Put(f.view, encodeIDKey(f.ID), *reservation)
	f.postToLedger(reservation, reservation.Limit, totals)
}

func (f *reducer) applySettlement(body *events.Settlement) {
	reservation, _ := f.GetReservation(f.Cause)
	reservations.Delete(f.view, encodeIDKey(f.Cause))
	oldBooking, isCorrected := bookings.Get(f.view, f.makeTimelineKey(encodeIDKey(f.Cause)))
	if !isCorrected {
		oldBooking = newOpenBooking(f.Cause, &reservation)
	}
	// Only a reported cost overrides an owner's correction of an open reservation. A fork that settles its parent's call posts
	// nothing, because the reservation is in the parent's ledger.
	if (!isCorrected || body.Basis == events.Reported) && (f.council.Format < 3 || !f.isInherited(f.Cause)) {
		f.replaceBooking(oldBooking, Booking{Event: f.Cause, Reservation: reservation, Charge: events.Charge{Cost: *f.Cost, Basis: body.Basis, Savings: body.Savings}})
	}
	if job, _ := f.GetOpenJob(reservation.Request); job.Reservation == f.Cause {
		openJobs.Delete(f.view, string(reservation.Request[:]))
	}
	if reservation.Name != "" && !body.Asset.IsZero() {
		settlementAssets.Put(f.view, encodeIDKey(f.ID), body.Asset)
	}
	if body.Problem == "" {
		responses.Put(f.view, string(reservation.Request[:]), RecordedResponse{Event: f.ID, Record: f.Record})
	} else {
		failedCalls.Put(f.view, string(reservation.Request[:]), f.ID)
	}
}

// applySupersededCost charges a superseded call like any other, since its cost was incurred.
func (f *reducer) applySupersededCost(superseded *events.Superseded) {
	switch original := superseded.DecodeOriginal().(type) {
	case *events.Reservation:
		f.applyReservation(original)
	case *events.Settlement:
		f.applySettlement(original)
	case *events.CarriedSpending:
		f.bookCarriedSpending(original)
	}
}

func (f *reducer) chargeAccount(reservation *Reservation, change Totals) {
	accounts.Update(f.view, f.makeTimelineKey(reservation.Account.encodeKey()), func(totals *Totals) { *totals = totals.Add(change) })
	f.chargeTargets(reservation, change)
}
