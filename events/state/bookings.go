package state

import (
	"iter"

	"spiral/events"
)

// Booking is the ledger entry for one call, one lost runner's allowance, or one budget.carried event.
type Booking struct {
	// Event is the call's reservation, the claim that forfeited the allowance, or the budget.carried event.
	Event       events.ID
	Reservation Reservation
	Charge      events.Charge
	// Open is true if neither a settlement nor a correction has replaced the reservation.
	Open        bool
	IsCorrected bool
	// CarriedLines are the lines of a budget.carried event as it was signed. Such a booking has no Reservation.
	CarriedLines []events.CarriedLine
}

func newOpenBooking(id events.ID, reservation *Reservation) Booking {
	return Booking{Event: id, Reservation: *reservation, Charge: events.Charge{Cost: reservation.Limit, Basis: events.Unknown}, Open: true}
}

// GetBooking returns the booking for a reservation or a forfeiting claim of this timeline. Calls with a zero limit have no
// booking.
func (s *State) GetBooking(id events.ID) (Booking, bool) {
	if booking, found := bookings.Get(s.view, s.makeTimelineKey(encodeIDKey(id))); found {
		return booking, true
	}
	if reservation, isOpen := s.GetReservation(id); isOpen {
		return newOpenBooking(id, &reservation), !s.isInherited(id) && reservation.Limit != events.Cost{}
	}
	for _, forfeit := range forfeits.Scan(s.view, "") {
		if forfeit.Event == id {
			return forfeit, true
		}
	}
	return Booking{}, false
}

// isInherited reports whether this timeline is a fork and the event id belongs to its parent.
func (s *State) isInherited(id events.ID) bool {
	if s.head.Fork == "" {
		return false
	}
	row, _ := s.GetEvent(id)
	return row.Position < s.GetFork().Position
}

// ListBookings yields every booking of this timeline.
func (s *State) ListBookings() iter.Seq[Booking] {
	return func(yield func(Booking) bool) {
		for key := range reservations.Scan(s.view, "") {
			if booking, found := s.GetBooking(decodeIDKey(key)); found && booking.Open && !yield(booking) {
				return
			}
		}
		for _, rows := range []iter.Seq2[string, Booking]{forfeits.Scan(s.view, ""), bookings.Scan(s.view, s.makeTimelineKey(""))} {
			for _, booking := range rows {
				if !yield(booking) {
					return
				}
			}
		}
	}
}

// computeTotals returns the amounts that b adds to its account, excluding call counts.
func (b Booking) computeTotals() Totals {
	cost := b.Charge.Cost
	totals := Totals{UnpricedTokens: b.Reservation.countUnpricedTokens(cost), Savings: b.Charge.Savings}
	if b.Open {
		totals.UnsettledCount, totals.ReservedCost = 1, cost
		return totals
	}
	switch totals.Spent = cost; b.Charge.Basis {
	case events.Estimated:
		totals.Estimated = events.Subtotal{Calls: 1, USD: cost.USD}
	case events.Unknown:
		totals.Unknown = events.Subtotal{Calls: 1, USD: cost.USD}
	}
	return totals
}

func (f *reducer) addBooking(booking Booking) {
	f.postToLedger(&booking.Reservation, booking.Charge.Cost, booking.computeTotals())
}

func (f *reducer) removeBooking(booking Booking) {
	f.postToLedger(&booking.Reservation, events.Cost{}.Sub(booking.Charge.Cost), Totals{}.Sub(booking.computeTotals()))
}

// replaceBooking posts the difference between oldBooking and newBooking, and stores newBooking for later corrections.
func (f *reducer) replaceBooking(oldBooking, newBooking Booking) {
	// Reverse oldBooking separately, because the rounded shares of a difference would not cancel its shares.
	f.chargeAccount(&newBooking.Reservation, Totals{}.Sub(oldBooking.computeTotals()))
	f.postToLedger(&newBooking.Reservation, newBooking.Charge.Sub(oldBooking.Charge.Cost), newBooking.computeTotals())
	if newBooking.Reservation.IsForfeit {
		for machine, forfeit := range forfeits.Scan(f.view, "") {
			if forfeit.Event == newBooking.Event {
				forfeits.Put(f.view, machine, newBooking)
			}
		}
	} else if newBooking.Reservation.Limit != (events.Cost{}) {
		bookings.Put(f.view, f.makeTimelineKey(encodeIDKey(newBooking.Event)), newBooking)
	}
}

// postToLedger adds a change of one call's cost to its accounts, its caps and its render's costs.
func (f *reducer) postToLedger(reservation *Reservation, change events.Cost, totals Totals) {
	f.chargeAccount(reservation, totals)
	f.applyDebits(reservation.listDebits(change))
	if reservation.Name != "" && change.USD != 0 {
		f.chargeRender(reservation, RenderCost{}, change.USD)
	}
}

// correctCost applies an owner's correction. An open reservation stays open, since its call may be in flight and must still
// settle.
func (f *reducer) correctCost(body *events.Correction) {
	oldBooking, _ := f.GetBooking(f.Cause)
	newBooking := Booking{Event: f.Cause, Reservation: oldBooking.Reservation, Charge: events.Charge{Cost: body.Cost}, IsCorrected: true, CarriedLines: oldBooking.CarriedLines}
	if oldBooking.IsCarried() {
		f.replaceCarriedBooking(oldBooking, newBooking)
	} else {
		f.replaceBooking(oldBooking, newBooking)
	}
	f.withdrawBudgetAsks()
}
