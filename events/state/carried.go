package state

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"

	"spiral/events"
)

// ComputeSpendingSince returns the budget.carried payload for the spending of laterState minus that of earlierState, or nil if
// the difference is zero. A nil earlierState is an empty ledger. Unsettled reservations and fork allowances count in full as
// unknown.
func ComputeSpendingSince(earlierState, laterState *State, reason string) *events.CarriedSpending {
	totalsByAccount := map[Account]Totals{}
	for account, totals := range laterState.ListAccounts() {
		// Skip a lost runner's allowance if earlierState is set: its claim is still open in earlierState and will be forfeited
		// there.
		if account.Round = 0; earlierState == nil || account.Model != LostRunnerModel {
			totalsByAccount[account] = totalsByAccount[account].Add(totals)
		}
	}
	if earlierState != nil {
		for account, totals := range earlierState.ListAccounts() {
			account.Round = 0
			totalsByAccount[account] = totalsByAccount[account].Sub(totals)
		}
	}
	carriedSpending := &events.CarriedSpending{Reason: reason}
	for _, account := range slices.SortedFunc(maps.Keys(totalsByAccount), func(a, b Account) int { return cmp.Compare(a.encodeKey(), b.encodeKey()) }) {
		if line := newCarriedLine(account, totalsByAccount[account]); line.Calls > 0 || line.Cost.USD > 0 || line.UnpricedTokens > 0 {
			carriedSpending.Lines = append(carriedSpending.Lines, line)
		}
	}
	if len(carriedSpending.Lines) == 0 {
		return nil
	}
	return carriedSpending
}

// newCarriedLine converts addedTotals to a line. Negative amounts, from calls that settled below their reservation, become zero.
func newCarriedLine(account Account, addedTotals Totals) events.CarriedLine {
	cost := addedTotals.Spent.Add(addedTotals.ReservedCost)
	cost = events.Cost{In: max(cost.In, 0), Out: max(cost.Out, 0), Cached: max(cost.Cached, 0), USD: max(cost.USD, 0)}
	clampSubtotal := func(part events.Subtotal, limit events.USD) events.Subtotal {
		return events.Subtotal{Calls: max(part.Calls, 0), USD: min(max(part.USD, 0), limit)}
	}
	unknownSubtotal := clampSubtotal(addedTotals.SumUnknown().Add(events.Subtotal{USD: addedTotals.Allocated}), cost.USD)
	return events.CarriedLine{
		Department: account.Department, Role: account.Role, Model: account.Model, Gate: account.Gate,
		Calls: max(addedTotals.Calls, 0), Cost: cost, UnpricedCallCount: max(addedTotals.Unpriced, 0), UnpricedTokens: max(addedTotals.UnpricedTokens, 0),
		Estimated: clampSubtotal(addedTotals.Estimated, cost.USD-unknownSubtotal.USD), Unknown: unknownSubtotal,
	}
}

func (f *reducer) bookCarriedSpending(body *events.CarriedSpending) {
	booking := Booking{Event: f.ID, CarriedLines: body.Lines}
	for i := range body.Lines {
		booking.Charge.Cost = booking.Charge.Add(computeCorrectableCost(&body.Lines[i]))
	}
	f.replaceCarriedBooking(Booking{}, booking)
}

// IsCarried reports whether the booking is that of a budget.carried event.
func (b Booking) IsCarried() bool { return len(b.CarriedLines) > 0 }

// computeCorrectableCost returns the cost of line, with its input tokens increased to include UnpricedTokens. A correction of
// the token counts can then reduce everything that line counts against the token cap.
func computeCorrectableCost(line *events.CarriedLine) events.Cost {
	cost := line.Cost
	cost.In = max(cost.In, line.UnpricedTokens-cost.Out)
	return cost
}

// listBookedLines returns the lines that the ledger counts. A corrected cost is divided in proportion to the signed lines.
func (b Booking) listBookedLines() []events.CarriedLine {
	if !b.IsCorrected {
		return b.CarriedLines
	}
	lines := slices.Clone(b.CarriedLines)
	var remainingWeight events.Cost
	for i := range lines {
		remainingWeight = remainingWeight.Add(computeCorrectableCost(&lines[i]))
	}
	remainingCost := b.Charge.Cost
	for i := range lines {
		line, weight := &lines[i], computeCorrectableCost(&lines[i])
		line.Cost = events.Cost{
			In: computeShare(remainingCost.In, weight.In, remainingWeight.In), Out: computeShare(remainingCost.Out, weight.Out, remainingWeight.Out),
			Cached: computeShare(remainingCost.Cached, weight.Cached, remainingWeight.Cached), USD: computeShare(remainingCost.USD, weight.USD, remainingWeight.USD),
		}
		line.Estimated, line.Unknown = events.Subtotal{}, events.Subtotal{}
		line.UnpricedTokens = min(line.UnpricedTokens, line.Cost.In+line.Cost.Out)
		remainingCost, remainingWeight = remainingCost.Sub(line.Cost), remainingWeight.Sub(weight)
	}
	return lines
}

// computeShare returns amount * weight / totalWeight, or amount if totalWeight is 0. It requires 0 <= weight <= totalWeight.
func computeShare[Amount ~int64](amount, weight, totalWeight Amount) Amount {
	if totalWeight == 0 {
		return amount
	}
	high, low := bits.Mul64(uint64(amount), uint64(weight))
	share, _ := bits.Div64(high, low, uint64(totalWeight))
	return Amount(share)
}

func (f *reducer) replaceCarriedBooking(oldBooking, newBooking Booking) {
	for _, line := range oldBooking.listBookedLines() {
		f.postCarriedLine(&line, Totals{}.Sub(computeLineTotals(&line)))
	}
	for _, line := range newBooking.listBookedLines() {
		f.postCarriedLine(&line, computeLineTotals(&line))
	}
	bookings.Put(f.view, f.makeTimelineKey(encodeIDKey(newBooking.Event)), newBooking)
}

func computeLineTotals(line *events.CarriedLine) Totals {
	return Totals{
		Calls: line.Calls, Spent: line.Cost, Unpriced: line.UnpricedCallCount, UnpricedTokens: line.UnpricedTokens,
		Estimated: line.Estimated, Unknown: line.Unknown,
	}
}

// postCarriedLine adds change to the account of line and to its caps.
func (f *reducer) postCarriedLine(line *events.CarriedLine, change Totals) {
	account := Account{Gate: line.Gate, Department: line.Department, Role: line.Role, Model: line.Model}
	f.chargeAccount(&Reservation{Account: account}, change)
	debits := account.listDollarDebits(change.Spent.USD)
	// Allowances for a fork or a lost runner do not count against gate or department caps.
	if line.Gate == "" && (line.Model == ForkAllowanceModel || line.Model == LostRunnerModel) {
		debits = []scopeDebit{{events.ProjectScope, int64(change.Spent.USD)}}
	}
	if change.UnpricedTokens != 0 {
		debits = append(debits, scopeDebit{events.UnpricedScope, change.UnpricedTokens}, scopeDebit{events.ModelScope(line.Model), change.UnpricedTokens})
	}
	f.applyDebits(debits)
}
