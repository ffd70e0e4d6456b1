package project

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway/rules"
	"spiral/store"
)

// maxSlugLength leaves room for a hash suffix within the limit of a fork's name.
const maxSlugLength = 48

// ParseTimeline returns the full name of a timeline. name is "main", a full name, a name without "fork/", or a fork's title,
// such as "What if 2.39:1?" for fork/what-if-2-39-1.
func ParseTimeline(name string) (string, error) {
	if name == store.Main {
		return name, nil
	}
	timeline := store.ForkPrefix + strings.TrimPrefix(name, store.ForkPrefix)
	if !rules.IsForkName(timeline) && timeline != name {
		if timeline = store.ForkPrefix + MakeSlug(name); timeline == store.ForkPrefix+store.Main {
			return "", fault.New(fault.Usage, "invalid timeline name %q", name).WithHint("The main timeline is named %s, and no fork can have that name.", store.Main)
		}
	}
	if !rules.IsForkName(timeline) {
		return "", fault.New(fault.Usage, "invalid timeline name %q", name).
			WithHint("A timeline is %s, or a fork whose name has a letter or a digit and is not reserved by Windows.", store.Main)
	}
	return timeline, nil
}

// ParseForkName is ParseTimeline for a name that must not be main.
func ParseForkName(name string) (string, error) {
	if name == store.Main {
		return "", fault.New(fault.Usage, "%s is not a fork", name).WithStep(fault.ListTimelines)
	}
	return ParseTimeline(name)
}

// MakeSlug converts title to lower-case ASCII words joined by hyphens. If that drops a letter or a digit, it appends a hash, so that
// such titles stay distinct. The result is empty if title has no letter or digit.
func MakeSlug(title string) string {
	isLossy := false
	normalizedTitle := strings.Join(strings.Fields(norm.NFKD.String(strings.ToLower(title))), " ")
	words := strings.Fields(strings.Map(func(r rune) rune {
		switch {
		case 'a' <= r && r <= 'z' || '0' <= r && r <= '9':
			return r
		case unicode.Is(unicode.Mn, r) || r == '\'' || r == '’':
			return -1
		}
		isLossy = isLossy || unicode.IsLetter(r) || unicode.IsDigit(r)
		return ' '
	}, normalizedTitle))
	slug := strings.Join(words, "-")
	if isLossy || len(slug) > maxSlugLength {
		slug = strings.TrimRight(slug[:min(len(slug), maxSlugLength)], "-") + "-" + events.NewKey(normalizedTitle).String()[:8]
	}
	return strings.TrimPrefix(slug, "-")
}
