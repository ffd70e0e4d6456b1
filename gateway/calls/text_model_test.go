package calls

import (
	"strings"
	"testing"
	"time"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/gateway/providers/prices"
	"spiral/gateway/providers/provider"
)

func TestChargeOfACallWithoutFinalUsage(t *testing.T) {
	// An input token costs one billionth of a dollar, and an output token ten.
	model := &TextModel{Price: prices.Price{Rates: prices.Rates{Input: 1e6, Output: 1e7}}}
	request := &bundle.Request{MaxOutput: 12_000, Parts: []bundle.Part{{Kind: bundle.Instructions, Text: strings.Repeat("word ", 600)}}}
	partialUsage, busyErr := &provider.Usage{Input: 700, Output: 1}, &provider.Error{Kind: provider.Busy}
	newEstimatedCharge := func(inputTokens, outputTokens int64) events.Charge {
		return events.Charge{Cost: events.Cost{In: inputTokens, Out: outputTokens, USD: events.USD(inputTokens + 10*outputTokens)}, Basis: events.Estimated}
	}
	for name, test := range map[string]struct {
		progress provider.Progress
		failure  *provider.Error
		elapsed  time.Duration
		expected events.Charge
	}{
		"error before any output":   {provider.Progress{Usage: partialUsage, NoOutput: true}, busyErr, time.Minute, newEstimatedCharge(700, 1)},
		"dropped after thinking":    {provider.Progress{Usage: partialUsage, OutputBytes: 90, StreamingTime: 8 * time.Second}, busyErr, 10 * time.Second, newEstimatedCharge(700, 891)},
		"canceled without a byte":   {provider.Progress{}, nil, time.Second, newEstimatedCharge(int64(request.Size()/BytesPerToken), 400)},
		"stalled":                   {provider.Progress{Usage: partialUsage}, busyErr, 10 * time.Minute, newEstimatedCharge(700, 12_000)},
		"canceled before connected": {provider.Progress{Unsent: true}, nil, time.Second, events.Charge{}},
		"login page":                {provider.Progress{}, provider.NewNotAPIError("a web page"), time.Second, events.Charge{}},
		"quota error in a stream":   {provider.Progress{}, &provider.Error{Kind: provider.NoQuota}, time.Second, events.Charge{}},
	} {
		if actual := model.computeCharge(request, "", &provider.Reply{Progress: test.progress}, test.failure, test.elapsed); actual != test.expected {
			t.Errorf("%s: got %v (%s), expected %v (%s)", name, actual.Cost, actual.Basis, test.expected.Cost, test.expected.Basis)
		}
	}
}
