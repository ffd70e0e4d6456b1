package prices

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"spiral/events"
	"spiral/gateway/providers/provider"
)

var testDay = time.Date(2027, 1, 8, 0, 0, 0, 0, time.UTC)

func TestTableIsComplete(t *testing.T) {
	if TableDate().IsZero() {
		t.Error("the table has no date")
	}
	for name := range loadTable() {
		provider, model, _ := strings.Cut(name, ":")
		price, found := FindPrice(provider, model, TableDate())
		isAscending := slices.IsSortedFunc(price.Tiers, func(a, b Tier) int { return cmp.Compare(a.ThresholdTokens, b.ThresholdTokens) })
		if !found || !isAscending || price.CacheWrite < price.Input || provider != "openrouter" && min(price.Input, price.Output) == 0 {
			t.Errorf("%s has %+v", name, price)
		}
	}
}

func TestCurrentClaudeModelsHavePrices(t *testing.T) {
	for model, outputRate := range map[string]events.USD{"claude-opus-5-6": 20 * events.Dollar, "claude-sonnet-5-6": 10 * events.Dollar} {
		if price, _ := FindPrice("anthropic", model, testDay); price.Output != outputRate || price.ContextTokens != 1_000_000 || price.MaxOutputTokens != 128_000 {
			t.Errorf("%s has %+v", model, price)
		}
	}
}

func TestLookup(t *testing.T) {
	for name, expected := range map[string]string{
		"anthropic:claude-haiku-4-5-20251001":    "claude-haiku-4-5",
		"openai:gpt-5.4-mini-2026-03-17":         "gpt-5.4-mini",
		"openai:gpt-5.6":                         "gpt-5.6-sol",
		"gemini:models/gemini-2.5-pro":           "gemini-2.5-pro",
		"openrouter:anthropic/claude-sonnet-5.6": "anthropic/claude-sonnet-5.6",
		"openai:gpt-5.4-unheard-of":              "",
		"openai:claude-opus-5":                   "",
		"anthropic:claude-opus-5-9":              "",
		"gemini:gemini-flash-latest":             "",
		"gemini:gemini-2.5-flash-image":          "",
		"gemini:":                                "",
	} {
		provider, model, _ := strings.Cut(name, ":")
		expectedPrice, _ := FindPrice(provider, expected, testDay)
		if price, found := FindPrice(provider, model, testDay); found != (expected != "") || !reflect.DeepEqual(price, expectedPrice) {
			t.Errorf("%s gave %+v, %t", name, price, found)
		}
	}
}

func TestAnAnnouncedPriceStartsOnItsDay(t *testing.T) {
	for name, rows := range loadTable() {
		lastRow := rows[len(rows)-1]
		if lastRow.startDate == "" || lastRow.tier.ThresholdTokens > 0 {
			continue
		}
		day, err := time.Parse(time.DateOnly, lastRow.startDate)
		if err != nil {
			t.Fatal(err)
		}
		provider, model, _ := strings.Cut(name, ":")
		priceBefore, _ := FindPrice(provider, model, TableDate())
		if priceAfter, _ := FindPrice(provider, model, day); priceBefore.Rates != rows[0].tier.Rates || priceAfter.Rates != lastRow.tier.Rates {
			t.Errorf("%s costs %+v before %s and %+v on that day", name, priceBefore, lastRow.startDate, priceAfter)
		}
	}
}

func TestCost(t *testing.T) {
	haiku, _ := FindPrice("anthropic", "claude-haiku-5-5", testDay)
	for _, test := range []struct {
		price    Price
		usage    provider.Usage
		expected string
	}{
		{haiku, provider.Usage{Input: 50_000, CacheRead: 40_000, CacheWrite: 10_000, Output: 2000}, "0.00765"},
		{haiku, provider.Usage{Input: 50_001, CacheRead: 40_000, CacheWrite: 10_000, Output: 2000}, "0.0382505"},
		{haiku, provider.Usage{Input: math.MaxInt64, CacheRead: math.MaxInt64, Output: math.MaxInt64}, "1000000"},
		{haiku, provider.Usage{Input: -5}, "0"},
		{Price{Rates: Rates{Input: 1}}, provider.Usage{Input: 1}, "0.000000001"},
	} {
		if actual := test.price.ComputeCost(test.usage).String(); actual != test.expected {
			t.Errorf("%+v costs %s, expected %s", test.usage, actual, test.expected)
		}
	}
}

func TestMaxCostIsNeverBelowCost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		drawRate := func() events.USD { return events.USD(rapid.Int64Range(0, 1e12).Draw(t, "rate")) }
		drawTokenCount := func() int64 { return rapid.Int64Range(0, 400_000).Draw(t, "tokens") }
		drawRates := func() Rates { return Rates{drawRate(), drawRate(), drawRate(), drawRate()} }
		firstThreshold := drawTokenCount()
		price := Price{Rates: drawRates(), Tiers: []Tier{{firstThreshold, drawRates()}, {firstThreshold + drawTokenCount(), drawRates()}}}
		usage := provider.Usage{Input: drawTokenCount(), CacheRead: drawTokenCount(), CacheWrite: drawTokenCount(), Output: drawTokenCount()}
		if upperBound := price.ComputeMaxCost(usage.Input+usage.CacheRead+usage.CacheWrite+drawTokenCount(), usage.Output+drawTokenCount()); upperBound < price.ComputeCost(usage) {
			t.Fatalf("the upper bound is %s, and the cost is %s", upperBound, price.ComputeCost(usage))
		}
	})
}
