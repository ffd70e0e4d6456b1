package retry

import (
	"net/http"
	"strconv"
	"time"
)

// MaxRequestedDelay is the longest delay that the parsers return.
const MaxRequestedDelay = 7 * 24 * time.Hour

// ParseRetryAfter returns the delay that a response asks for: an HTTP date in Retry-After,
// else a positive Retry-After-Ms, else seconds in Retry-After. A date in the past is a delay of zero.
func ParseRetryAfter(header http.Header) (delay time.Duration, found bool) {
	value := header.Get("Retry-After")
	if date, err := http.ParseTime(value); err == nil {
		return min(max(date.Sub(ParseServerTime(header)), 0), MaxRequestedDelay), true
	}
	if delay, _ := ParseDelay(header.Get("Retry-After-Ms"), time.Millisecond); delay > 0 {
		return delay, true
	}
	return ParseDelay(value, time.Second)
}

// ParseDelay parses a non-negative decimal count of unit.
func ParseDelay(text string, unit time.Duration) (delay time.Duration, found bool) {
	if count, err := strconv.ParseFloat(text, 64); err == nil && count >= 0 {
		return time.Duration(min(count*float64(unit), float64(MaxRequestedDelay))), true
	}
	return 0, false
}

// ParseServerTime returns a response's Date, or the local time if it has none. The server's
// deadlines are relative to its own clock, which can differ from the local one.
func ParseServerTime(header http.Header) time.Time {
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		return date
	}
	return time.Now()
}
