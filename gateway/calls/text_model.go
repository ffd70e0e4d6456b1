package calls

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/gateway/providers/prices"
	"spiral/gateway/providers/provider"
	"spiral/store/media"
)

const (
	// promptOverheadTokens is the allowance for the input tokens that providers add around tools and schemas.
	promptOverheadTokens = 1000
	// BytesPerToken is a low estimate for prose, so that token counts derived from it do not underestimate the input.
	BytesPerToken = 3
)

// ErrTruncated means that an answer reached its output limit.
var ErrTruncated = errors.New("the answer was cut off at its limit of output tokens; make it shorter")

// TextModel is a language model behind a provider.
type TextModel struct {
	Provider provider.Provider
	// Batches is nil unless the provider has a batch API.
	Batches provider.BatchProvider
	// LookupDelay is the time that the provider may need to list a batch whose submission was interrupted.
	LookupDelay time.Duration
	// Name is the provider's own name for the model.
	Name string
	// KeyVariable is the environment variable that holds the API key, or empty.
	KeyVariable  string
	Price        prices.Price
	Capabilities bundle.Traits
	Features     provider.Features
	// Redact removes secrets from the provider's error messages.
	Redact func(string) string
	// Assets contains the images that requests refer to.
	Assets media.Store

	breaker circuitBreaker
	cache   promptCache
	// refusedEfforts has a key for each config.Effort that the provider refused.
	refusedEfforts sync.Map
	// isTierRefused is true once the provider has refused or ignored Features.EconomyTier.
	isTierRefused, isRefusalReported atomic.Bool
	queue                            batchQueue
	watches                          batchWatches
}

// SupportsRole returns true, because a language model supports every role.
func (*TextModel) SupportsRole(events.Role) bool { return true }

// Traits describes the model.
func (m *TextModel) Traits() bundle.Traits { return m.Capabilities }

// WaitUntilReady waits for the model's circuit breaker.
func (m *TextModel) WaitUntilReady(ctx context.Context, request *bundle.Request) error {
	cause, err := m.breaker.waitUntilReady(ctx)
	if cause != nil {
		return &UnavailableError{Model: request.Model, KeyVariable: m.KeyVariable, Cause: cause}
	}
	return err
}

// EstimateMaxCost returns an upper bound on the cost: no tokenizer produces more tokens than bytes.
func (m *TextModel) EstimateMaxCost(request *bundle.Request) events.Cost {
	return m.estimateMaxCostAtTier(request, "")
}

func (m *TextModel) selectPrice(tier events.ServiceTier) prices.Price {
	if tier == "" {
		return m.Price
	}
	return m.Price.ApplyEconomyTier(m.Features)
}

func (m *TextModel) estimateMaxCostAtTier(request *bundle.Request, tier events.ServiceTier) events.Cost {
	inputTokens := int64(request.Size()) + m.countImageTokens(request) + promptOverheadTokens
	return events.Cost{In: inputTokens, Out: request.MaxOutput, USD: m.selectPrice(tier).ComputeMaxCost(inputTokens, request.MaxOutput)}
}

// countImageTokens returns an upper bound on the input tokens of the request's images.
func (m *TextModel) countImageTokens(request *bundle.Request) int64 {
	return int64(len(request.ListImages())) * cmp.Or(m.Features.MaxImageTokens, provider.DefaultMaxImageTokens)
}

// Call sends the request at the standard tier.
func (m *TextModel) Call(ctx context.Context, request *bundle.Request) (string, events.Charge, error) {
	return m.callAtTier(ctx, request, "")
}

// callAtTier makes a synchronous call at the standard or the flex tier.
func (m *TextModel) callAtTier(ctx context.Context, request *bundle.Request, tier events.ServiceTier) (string, events.Charge, error) {
	return m.finishCall(ctx, request, tier, m.sendRequest(ctx, request, tier))
}

// finishCall prices result, records it in the circuit breaker, and returns its answer.
func (m *TextModel) finishCall(ctx context.Context, request *bundle.Request, tier events.ServiceTier, result exchange) (string, events.Charge, error) {
	if result.reply.IsStandardTier {
		tier = ""
	}
	reply, err, startTime := result.reply, result.err, result.startTime
	failure, _ := errors.AsType[*provider.Error](err)
	charge := m.computeCharge(request, tier, &reply, failure, time.Since(startTime))
	if failure != nil && failure.Kind == provider.Invalid && reply.Stop == provider.Truncated {
		failure, err = nil, nil // clear the error: some servers report reaching the output limit as an invalid request
	}
	if failure != nil {
		failure.Message = events.TruncateLine(m.Redact(failure.Message), 600)
	}
	if ctx.Err() == nil && m.breaker.recordResult(startTime, failure) {
		err = &UnavailableError{Model: request.Model, KeyVariable: m.KeyVariable, Cause: failure}
	}
	if err != nil {
		return reply.Text, charge, err
	}
	answer, err := encodeAnswer(&reply)
	return answer, charge, err
}

// encodeAnswer converts a reply to the form that the harness reads and the log records.
func encodeAnswer(reply *provider.Reply) (string, error) {
	switch {
	case reply.Stop == provider.Truncated:
		return reply.Text, &RejectedError{Reason: ErrTruncated}
	case reply.Stop == provider.Malformed:
		return reply.Text, &RejectedError{Reason: errors.New("the provider discarded the answer, which did not match the schema")}
	case reply.Stop == provider.OverLimit:
		return "", &RejectedError{Reason: errSessionLimit}
	case reply.Stop == provider.Refused:
		return reply.Text, &RejectedError{Reason: errors.New("the model or its provider's filter declined to answer")}
	case len(reply.ToolCalls) == 0:
		return reply.Text, nil
	}
	var answer bundle.Answer
	for _, call := range reply.ToolCalls {
		var use bundle.ToolUse
		if err := events.DecodeJSON(call.Arguments, &use); err != nil {
			return call.Arguments, &RejectedError{Reason: fmt.Errorf("the arguments of %s: %w", call.Name, err)}
		}
		use.Tool = bundle.Tool(call.Name)
		answer.Reads = append(answer.Reads, use)
	}
	var text strings.Builder
	err := json.NewEncoder(&text).Encode(answer)
	return text.String(), err
}

// hiddenTokensPerSecond is the assumed maximum rate of output tokens that are not streamed, such as thinking.
const hiddenTokensPerSecond = 400

// computeCharge returns the reported cost, zero for a request that was refused or never sent, and otherwise an estimate.
func (m *TextModel) computeCharge(request *bundle.Request, tier events.ServiceTier, reply *provider.Reply, failure *provider.Error, elapsed time.Duration) events.Charge {
	switch {
	case reply.Usage != nil:
		return events.Charge{Cost: m.priceUsage(*reply.Usage, tier), Savings: m.computeSavings(*reply.Usage, tier)}
	case reply.Progress.Unsent, failure != nil && (failure.Unbilled || wasRefused(reply, failure)):
		return events.Charge{}
	}
	cost := m.priceUsage(m.estimateUsage(request, reply, elapsed), tier)
	return events.Charge{Cost: cost, Basis: events.Estimated}
}

// wasRefused reports whether a failure without an HTTP error status rejected the request before any processing.
func wasRefused(reply *provider.Reply, failure *provider.Error) bool {
	hasStarted := reply.Text != "" || reply.Progress.OutputBytes > 0 || reply.Progress.Usage != nil
	return !hasStarted && failure.Kind != provider.Busy && failure.Kind != provider.Invalid
}

// estimateUsage returns the last reported token counts, plus an upper bound on the output tokens that they omit.
func (m *TextModel) estimateUsage(request *bundle.Request, reply *provider.Reply, elapsed time.Duration) provider.Usage {
	progress := &reply.Progress
	usage := provider.Usage{Input: int64(request.Size()/BytesPerToken) + m.countImageTokens(request)}
	if progress.Usage != nil {
		usage = *progress.Usage
		usage.Billed = nil
	}
	// Use the output's byte count as the bound, because each token is at least one byte.
	maxUncountedTokens := max(progress.OutputBytes, int64(len(reply.Text)))
	switch {
	case m.Capabilities.Unpriced:
		// Ignore elapsed time, because a local model or a program can run for minutes at a few tokens a second.
		maxUncountedTokens /= BytesPerToken
	case !progress.NoOutput:
		maxUncountedTokens += int64(max(elapsed-progress.StreamingTime, 0).Seconds() * hiddenTokensPerSecond)
	}
	usage.Output = max(usage.Output, min(usage.Output+maxUncountedTokens, request.MaxOutput))
	return usage
}

func (m *TextModel) priceUsage(usage provider.Usage, tier events.ServiceTier) events.Cost {
	cost := events.Cost{In: usage.Input + usage.CacheRead + usage.CacheWrite, Cached: usage.CacheRead, Out: usage.Output, USD: m.selectPrice(tier).ComputeCost(usage)}
	if usage.Billed != nil {
		cost.USD = *usage.Billed
	}
	return cost
}

// computeSavings compares the price of usage at tier with the standard price of the same tokens without a cache.
func (m *TextModel) computeSavings(usage provider.Usage, tier events.ServiceTier) events.Savings {
	listCost := m.Price.ComputeCost(provider.Usage{Input: usage.Input + usage.CacheRead + usage.CacheWrite, Output: usage.Output})
	standardCost := m.Price.ComputeCost(usage)
	return events.Savings{Cache: events.SignedUSD(listCost - standardCost), Tier: standardCost - m.selectPrice(tier).ComputeCost(usage)}
}
