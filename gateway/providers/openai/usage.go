package openai

import (
	"encoding/json"
	"math/big"

	"spiral/events"
	"spiral/gateway/providers/provider"
)

type usage struct {
	PromptTokens     int64 `json:"prompt_tokens"`
	CompletionTokens int64 `json:"completion_tokens"`
	TotalTokens      int64 `json:"total_tokens"`
	Cache            struct {
		ReadTokens    int64 `json:"cached_tokens"`
		WrittenTokens int64 `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`

	// Only OpenRouter sends the remaining fields. If UsesOwnKey is set, Cost is only OpenRouter's fee.
	Cost       json.RawMessage
	UsesOwnKey bool `json:"is_byok"`
	Details    struct {
		UpstreamCost json.RawMessage `json:"upstream_inference_cost"`
	} `json:"cost_details"`
}

func (u *usage) convertUsage(dialect Dialect) *provider.Usage {
	if u == nil || u.PromptTokens <= 0 {
		return nil
	}
	// Derive the output count from TotalTokens too, because some servers count thinking only in the total.
	counts := provider.NewUsage(u.PromptTokens, u.Cache.ReadTokens, u.Cache.WrittenTokens, max(u.CompletionTokens, u.TotalTokens-u.PromptTokens))
	if dialect != OpenRouter {
		return counts
	}
	cost, isReported := parseDollars(u.Cost)
	if upstreamCost, ok := parseDollars(u.Details.UpstreamCost); u.UsesOwnKey {
		cost, isReported = cost+upstreamCost, isReported && ok
	}
	if isReported {
		counts.Billed = &cost
	}
	return counts
}

// parseDollars reads a JSON number such as 1.25e-7 exactly, and rounds it up.
func parseDollars(number json.RawMessage) (events.USD, bool) {
	amount, ok := new(big.Rat).SetString(string(number))
	if !ok || amount.Sign() < 0 || amount.Cmp(big.NewRat(100_000, 1)) > 0 {
		return 0, false
	}
	amount.Mul(amount, big.NewRat(int64(events.Dollar), 1))
	roundedAmount := events.USD(new(big.Int).Quo(amount.Num(), amount.Denom()).Int64())
	if !amount.IsInt() {
		roundedAmount++
	}
	return roundedAmount, true
}

// timings is llama.cpp's token count, which it sends even if it omits usage.
type timings struct {
	CachedTokens    int64 `json:"cache_n"`
	PromptTokens    int64 `json:"prompt_n"`
	PredictedTokens int64 `json:"predicted_n"`
}

func (t *timings) convertUsage() *provider.Usage {
	if t == nil {
		return nil
	}
	return provider.NewUsage(t.PromptTokens+t.CachedTokens, t.CachedTokens, 0, t.PredictedTokens)
}
