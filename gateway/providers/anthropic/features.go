package anthropic

import (
	"strconv"
	"time"

	"spiral/events"
	"spiral/events/lazy"
	"spiral/gateway/providers/provider"
)

var modelName = lazy.Regexp(`^claude-([a-z]+)-(\d)(?:-(\d\d?))?($|-)`)

// parseModel returns "sonnet" and 506 for claude-sonnet-5-6, and zero values for a name of another form.
func parseModel(model string) (family string, version int) {
	match := modelName().FindStringSubmatch(model)
	if match == nil {
		return "", 0
	}
	major, _ := strconv.Atoi(match[2])       // cannot fail: the pattern matches only digits
	minor, _ := strconv.Atoi("0" + match[3]) // cannot fail either
	return match[1], major*100 + minor
}

// supportsMessageEffort reports whether a model accepts the effort in a message. The request's own field invalidates the cache of
// all messages, but a message that follows the last breakpoint invalidates nothing.
func supportsMessageEffort(model string) bool {
	family, version := parseModel(model)
	return version > 500 || family == "opus" && version == 500
}

// DescribeModel returns the features of a model.
func DescribeModel(model string) provider.Features {
	family, version := parseModel(model)
	if version == 0 {
		return provider.Features{}
	}
	features := provider.Features{
		MinCachedTokens: 1024, CacheTTL: 5 * time.Minute, EconomyTier: events.BatchTier, AcceptsImages: true,
		AcceptsEffort: version > 405 || family == "opus" && version == 405, IsCachePerEffort: !supportsMessageEffort(model),
	}
	switch {
	case version > 500 || version == 500 && family != "sonnet":
		features.MinCachedTokens = 512
	case family == "opus" && version == 407:
		features.MinCachedTokens = 2048
	case family == "haiku" || family == "opus" && (version == 405 || version == 406):
		features.MinCachedTokens = 4096
	}
	return features
}
