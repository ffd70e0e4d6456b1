// Package prices provides models' prices, from a generated table, and their retirement dates.
package prices

import (
	"math/big"
	"slices"

	"spiral/events"
	"spiral/gateway/providers/provider"
)

// maxCost is the largest amount that an event can hold. Higher costs are clamped to it.
const maxCost = 1_000_000 * events.Dollar

// Rates are in dollars for a million tokens.
type Rates struct{ Input, CacheRead, CacheWrite, Output events.USD }

// Price is a model's rates, and its limits in tokens.
type Price struct {
	Rates
	// Tiers is sorted by ascending ThresholdTokens. It is empty for a model with one set of rates.
	Tiers                          []Tier
	ContextTokens, MaxOutputTokens int64
}

// Tier holds the rates for a whole call whose input, cached or not, exceeds ThresholdTokens.
type Tier struct {
	ThresholdTokens int64
	Rates
}

// ComputeCost prices a call's tokens, rounded up. It ignores usage.Billed.
func (p Price) ComputeCost(usage provider.Usage) events.USD {
	rates := p.selectRates(usage.Input, usage.CacheRead, usage.CacheWrite)
	return sumLineItems(
		lineItem{usage.Input, rates.Input}, lineItem{usage.CacheRead, rates.CacheRead},
		lineItem{usage.CacheWrite, rates.CacheWrite}, lineItem{usage.Output, rates.Output},
	)
}

// ComputeMaxCost returns the highest cost of a call within the given token counts, for any split between cached and uncached
// input.
func (p Price) ComputeMaxCost(inputTokens, outputTokens int64) events.USD {
	computeCost := func(rates Rates) events.USD {
		highestRate := max(rates.Input, rates.CacheRead, rates.CacheWrite)
		return sumLineItems(lineItem{inputTokens, highestRate}, lineItem{outputTokens, rates.Output})
	}
	upperBound := computeCost(p.Rates)
	for _, tier := range p.Tiers {
		if tier.appliesTo(inputTokens) {
			upperBound = max(upperBound, computeCost(tier.Rates))
		}
	}
	return upperBound
}

// ApplyEconomyTier returns the price at features.EconomyTier, which halves each rate. It returns p for a model without that tier.
func (p Price) ApplyEconomyTier(features provider.Features) Price {
	if features.EconomyTier == "" {
		return p
	}
	halveRates := func(rates *Rates) {
		rates.Input, rates.CacheWrite, rates.Output = (rates.Input+1)/2, (rates.CacheWrite+1)/2, (rates.Output+1)/2
		if !features.HasFullPriceCacheReads {
			rates.CacheRead = (rates.CacheRead + 1) / 2
		}
		rates.CacheRead = min(rates.CacheRead, rates.Input)
	}
	p.Tiers = slices.Clone(p.Tiers)
	halveRates(&p.Rates)
	for i := range p.Tiers {
		halveRates(&p.Tiers[i].Rates)
	}
	return p
}

func (p Price) selectRates(inputTokenCounts ...int64) Rates {
	for _, tier := range slices.Backward(p.Tiers) {
		if tier.appliesTo(inputTokenCounts...) {
			return tier.Rates
		}
	}
	return p.Rates
}

func (t Tier) appliesTo(inputTokenCounts ...int64) bool {
	// Subtract the counts from the threshold instead of summing them, because their sum could overflow.
	remainingTokens := t.ThresholdTokens
	for _, tokenCount := range inputTokenCounts {
		if remainingTokens -= max(tokenCount, 0); remainingTokens < 0 {
			return true
		}
	}
	return false
}

type lineItem struct {
	tokenCount int64
	rate       events.USD
}

func sumLineItems(items ...lineItem) events.USD {
	const million = 1_000_000
	sum := big.NewInt(million - 1)
	for _, item := range items {
		sum.Add(sum, new(big.Int).Mul(big.NewInt(max(item.tokenCount, 0)), big.NewInt(int64(max(item.rate, 0)))))
	}
	if sum.Quo(sum, big.NewInt(million)); !sum.IsInt64() {
		return maxCost
	}
	return min(events.USD(sum.Int64()), maxCost)
}
