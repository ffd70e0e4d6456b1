package artifact

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"spiral/events/lazy"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/sheet"
)

// Seconds is a length of screen time.
type Seconds int

func (s Seconds) String() string { return fmt.Sprintf("%ds", int(s)) }

// FormatClock formats s as a running time, such as 3:05 or 2:01:40.
func (s Seconds) FormatClock() string {
	if s >= 3600 {
		return fmt.Sprintf("%d:%02d:%02d", s/3600, s/60%60, s%60)
	}
	return fmt.Sprintf("%d:%02d", s/60, s%60)
}

// FormatTimecode formats s as hours, minutes, seconds and frames.
func (s Seconds) FormatTimecode() string {
	return fmt.Sprintf("%02d:%02d:%02d:00", s/3600, s/60%60, s%60)
}

const (
	quantityExpr = `(\d{1,6}(?:[.,]\d+)?)[ -]*(hours?|hrs?|heures?|horas?|stunden?|h|minut\pL*|mins?|m|second\pL*|segundos?|sekunden?|secs?|s|минут\pL*|分|秒)`
	durationExpr = quantityExpr + `(?:[^\pL]|$)`
)

var (
	clockPattern         = lazy.Regexp(`\b(\d{1,3}):(\d\d)(?::(\d\d))?`)
	firstDurationPattern = lazy.Regexp(durationExpr)
	nextDurationPattern  = lazy.Regexp(`^\s*(?:and )?` + durationExpr)
	joinedUnitPattern    = lazy.Regexp(`(\d[hm])(\d)`)
	numberWordPattern    = lazy.Regexp(`\b(half an|an|[a-z]+ty[ -](one|two|three|four|five|six|seven|eight|nine)|[a-z]+)[ -](hour|minute|second)`)
	unitWords            = strings.Fields(`zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
		fifteen sixteen seventeen eighteen nineteen`)
	tensWords = strings.Fields("zero ten twenty thirty forty fifty sixty seventy eighty ninety")
)

// ReadSeconds parses "4s", "2:30", "1h 30m", "three minutes" or a bare number of seconds. It returns zero for any other text.
func ReadSeconds(text string) Seconds {
	text = joinedUnitPattern().ReplaceAllString(normalizeNumbers(text), "$1 $2")
	if match := clockPattern().FindStringSubmatch(text); match != nil {
		totalSeconds := parseNumber(match[1])*60 + parseNumber(match[2])
		if match[3] != "" {
			totalSeconds = totalSeconds*60 + parseNumber(match[3])
		}
		return Seconds(totalSeconds)
	}
	totalSeconds, previousUnit := parseNumber(strings.TrimSpace(text)), math.Inf(1)
	for match := firstDurationPattern().FindStringSubmatchIndex(text); match != nil; match = nextDurationPattern().FindStringSubmatchIndex(text) {
		secondsPerUnit := unitSeconds(text[match[4]:match[5]])
		if secondsPerUnit >= previousUnit {
			break
		}
		totalSeconds, previousUnit, text = totalSeconds+parseNumber(text[match[2]:match[3]])*secondsPerUnit, secondsPerUnit, text[match[5]:]
	}
	return Seconds(math.Ceil(totalSeconds))
}

var numberPattern = lazy.Regexp(`^\d{1,6}([.,]\d+)?$`)

func parseNumber(text string) float64 {
	if !numberPattern().MatchString(text) {
		return 0
	}
	value, _ := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	return value
}

func unitSeconds(name string) float64 {
	switch {
	case strings.HasPrefix(name, "h") || strings.HasPrefix(name, "st"):
		return 3600
	case strings.HasPrefix(name, "s") || name == "秒":
		return 1
	}
	return 60
}

// normalizeNumbers lower-cases text, normalizes whitespace, and converts "ninety-five minutes" to "95 minutes".
func normalizeNumbers(text string) string {
	return numberWordPattern().ReplaceAllStringFunc(strings.ToLower(sheet.CollapseSpaces(text)), func(phrase string) string {
		match := numberWordPattern().FindStringSubmatch(phrase)
		quantity := map[string]float64{"half an": 0.5, "an": 1}[match[1]]
		for word := range strings.FieldsSeq(strings.ReplaceAll(match[1], "-", " ")) {
			quantity += float64(max(slices.Index(unitWords, word), slices.Index(tensWords, word)*10, 0))
		}
		if quantity == 0 {
			return phrase
		}
		return fmt.Sprint(quantity, " ", match[3])
	})
}

var (
	limitPatterns = []lazy.Pattern{
		lazy.Regexp(`\b(?:run(?:ning)? ?time|length|duration|durée|duración|dauer|länge)[*_]*\s*(?::|is|of)(.*)`),
		lazy.Regexp(`\b(?:at most|under|(?:more|longer|less) than|max(?:imum)?(?: of)?|up to|exceed|(?:cut|trim|keep|make|get) (?:it|this)(?: down)?(?: to)?) (\d.*)`),
		lazy.Regexp(`(` + quantityExpr + `)s? (?:long|max|at most|or less|(?:\S+ ){0,2}(?:short|film|movie|feature|pilot|episode|trailer))\b`),
	}
	minimumPattern    = lazy.Regexp(`at least|minimum|no (?:less|shorter)|(?:be|run|runs|is) (?:more|longer) than`)
	maximumPattern    = lazy.Regexp(`at most|max|under|not? (?:be |run )?(?:more|longer)`)
	rangeStartPattern = lazy.Regexp(`^.*(?: to | at most | no more than )(\d)`)
	// storyTimePattern matches durations within the story, which are not running times.
	storyTimePattern = lazy.Regexp(`(?:hour|minute|second)s? (?:to \pL+|before|until|left|from|after|away)\b`)
)

// ReadLimit returns the maximum running time stated in text, or zero. Story time, such as "ten minutes to live", is ignored.
func ReadLimit(text string) Seconds {
	for _, phrase := range limitPatterns {
		for line := range strings.Lines(text) {
			for _, sentence := range breakdown.SplitSentences(sheet.CollapseSpaces(line)) {
				sentence = normalizeNumbers(sentence)
				match := phrase().FindStringSubmatch(sentence)
				if match == nil || storyTimePattern().MatchString(sentence) || minimumPattern().MatchString(sentence) && !maximumPattern().MatchString(sentence) {
					continue
				}
				// Append a period so that a bare number, whose unit is ambiguous, fails to parse.
				if limit := ReadSeconds(rangeStartPattern().ReplaceAllString(match[1], "$1") + "."); limit > 0 {
					return limit
				}
			}
		}
	}
	return 0
}
