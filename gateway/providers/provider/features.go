package provider

import (
	"time"

	"spiral/events"
)

// Features describes the optional parts of a provider's API that one model supports. The zero value supports none.
type Features struct {
	// MinCachedTokens is the size of the shortest prefix that the provider caches. It is zero for a model without a cache.
	MinCachedTokens int64
	// CacheTTL is the time for which a cache entry stays readable after its last use.
	CacheTTL time.Duration
	// AcceptsEffort is true if Prompt.Effort may be set.
	AcceptsEffort bool
	// IsCachePerEffort is true if prompts that differ in Effort share no cache entry.
	IsCachePerEffort bool
	// EconomyTier is the tier at which the model costs half its standard price, or empty. events.BatchTier requires a
	// BatchProvider.
	EconomyTier events.ServiceTier
	// HasFullPriceCacheReads is true if EconomyTier does not discount cache reads.
	HasFullPriceCacheReads bool
	// IsAgent is true if Prompt.Session may be set.
	IsAgent bool
	// AcceptsImages is true if the model is known to accept Part.Image.
	AcceptsImages bool
	// MaxImageTokens is the maximum number of input tokens billed for one image. Zero means DefaultMaxImageTokens.
	MaxImageTokens int64
}

const (
	// MaxImageSide is the maximum width and height of Part.Image in pixels.
	MaxImageSide = 768
	// DefaultMaxImageTokens bounds the tokens of such an image: Anthropic counts at most 787, OpenAI 1,445 and Gemini 1,548.
	DefaultMaxImageTokens = 1600
)
