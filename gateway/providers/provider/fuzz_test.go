package provider

import (
	"testing"
	"unicode/utf8"

	"spiral/store/retry"
)

// For any error body, the message is short UTF-8 text and the delay is bounded.
func FuzzParseError(f *testing.F) {
	f.Add([]byte(`[{"error":{"code":429,"message":"Slow down.","details":[{"retryDelay":"1.5s"}]}}]`))
	f.Add([]byte(`{"error":"no such model"}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		failure := ParseError(body)
		if !utf8.ValidString(failure.Message) || len(failure.Message) > maxMessageBytes+len("…") || failure.RetryAfter < 0 || failure.RetryAfter > retry.MaxRequestedDelay {
			t.Errorf("got %+v", failure)
		}
	})
}
