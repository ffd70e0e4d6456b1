package openai

import (
	"strings"
	"time"

	"spiral/events"
	"spiral/events/lazy"
	"spiral/gateway/providers/provider"
)

// DescribeModel returns the features of one of OpenAI's own models. The effort is part of the hidden start of the prompt, so each
// effort has its own cache entries.
func DescribeModel(model string) provider.Features {
	version := parseGPTVersion(model)
	isReasoningModel := (version >= 500 || strings.HasPrefix(model, "o3") || strings.HasPrefix(model, "o4")) &&
		!strings.Contains(model, "-chat") && !strings.Contains(model, "-pro")
	// Send no effort to gpt-5.4, which refuses one together with tools.
	features := provider.Features{MinCachedTokens: 1024, CacheTTL: 5 * time.Minute, AcceptsEffort: isReasoningModel && version != 504, IsCachePerEffort: true}
	if isReasoningModel {
		features.EconomyTier = events.FlexTier
	}
	if supportsBreakpoints(model) {
		features.CacheTTL = 30 * time.Minute
	}
	features.AcceptsImages = visionModelName().MatchString(model) && !textOnlyModelName().MatchString(model)
	if strings.HasPrefix(model, "gpt-4o-mini") {
		features.MaxImageTokens = 2833 + 8*5667 // this model bills 2,833 tokens for an image, and 5,667 for each of its tiles
	}
	return features
}

var (
	visionModelName   = lazy.Regexp(`^(gpt-(4o|4\.1|4-turbo|[5-9])|o[134])`)
	textOnlyModelName = lazy.Regexp(`^o[13]-mini|-(preview|audio|search|realtime|transcribe|tts)`)
)

// supportsBreakpoints reports whether an OpenAI model accepts explicit cache breakpoints.
func supportsBreakpoints(model string) bool { return parseGPTVersion(model) >= 506 }

// describeOpenRouterModel returns the features that are known to pass through OpenRouter to a model's vendor.
func describeOpenRouterModel(model string) provider.Features {
	switch vendor, name, _ := strings.Cut(model, "/"); vendor {
	case "openai":
		features := DescribeModel(name)
		features.EconomyTier = ""
		return features
	case "anthropic", "google":
		return provider.Features{MinCachedTokens: 1024, CacheTTL: 5 * time.Minute, AcceptsEffort: true, IsCachePerEffort: true, AcceptsImages: !strings.HasPrefix(name, "gemma")}
	}
	return provider.Features{}
}
