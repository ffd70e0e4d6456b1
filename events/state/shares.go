package state

import "spiral/events"

// chargeTargets adds change to the target of reservation, or divides it among the targets of a batched call by weight. The amounts
// sum exactly to change, and each target counts the call once.
func (f *reducer) chargeTargets(reservation *Reservation, change Totals) {
	addChange := func(target string, change Totals) {
		targetCosts.Update(f.view, f.makeTimelineKey(target), func(totals *Totals) { *totals = totals.Add(change) })
	}
	if len(reservation.Shares) == 0 {
		addChange(reservation.Target, change)
		return
	}
	counts, isCounted := change.Sub(change.selectAmounts(1, 1)), map[string]bool{}
	for i, amounts := range change.SplitAmounts(reservation.Shares) {
		target := reservation.Shares[i].Target
		if !isCounted[target] {
			amounts, isCounted[target] = amounts.Add(counts), true
		}
		addChange(target, amounts)
	}
}

// SplitAmounts divides the money and tokens in t among shares by weight. The results sum exactly to those amounts.
func (t Totals) SplitAmounts(shares []events.CallShare) []Totals {
	var remainingWeight int64
	for _, share := range shares {
		remainingWeight += share.Weight
	}
	remainder, amounts := t.selectAmounts(1, 1), make([]Totals, len(shares))
	for i, share := range shares {
		amounts[i] = remainder.selectAmounts(share.Weight, remainingWeight)
		remainder, remainingWeight = remainder.Sub(amounts[i]), remainingWeight-share.Weight
	}
	return amounts
}

// selectAmounts returns weight/totalWeight of the money and tokens in t, without its call counts.
func (t Totals) selectAmounts(weight, totalWeight int64) Totals {
	// Round toward zero, so that the share of a negated amount cancels the share of the amount.
	scale := func(amount int64) int64 {
		if amount < 0 {
			return -computeShare(-amount, weight, totalWeight)
		}
		return computeShare(amount, weight, totalWeight)
	}
	scaleUSD := func(amount events.USD) events.USD { return events.USD(scale(int64(amount))) }
	scaleCost := func(cost events.Cost) events.Cost {
		return events.Cost{In: scale(cost.In), Out: scale(cost.Out), Cached: scale(cost.Cached), USD: scaleUSD(cost.USD)}
	}
	return Totals{
		UnpricedTokens: scale(t.UnpricedTokens), Spent: scaleCost(t.Spent), ReservedCost: scaleCost(t.ReservedCost), Allocated: scaleUSD(t.Allocated),
		Estimated: events.Subtotal{USD: scaleUSD(t.Estimated.USD)}, Unknown: events.Subtotal{USD: scaleUSD(t.Unknown.USD)},
		Savings: events.Savings{Cache: events.SignedUSD(scale(int64(t.Savings.Cache))), Tier: scaleUSD(t.Savings.Tier)},
	}
}
