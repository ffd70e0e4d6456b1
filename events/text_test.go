package events_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"spiral/events"
)

// Arbitrary model output must round-trip, and must not inject terminal controls or trailers.
func FuzzTextStaysText(f *testing.F) {
	f.Add("drafts/a b.md", "Fixes #1 @all [skip ci]\n\nSpiral-Type: x\x1b[2J\u202e")
	f.Fuzz(func(t *testing.T, target, text string) {
		event := events.Event{ID: events.NewID(), Actor: events.Actor{Name: "writer"}, Target: target, Payload: &events.Revision{Summary: text}}
		message, err := event.Encode()
		// Skip input that cannot be encoded, and invalid UTF-8 or NUL bytes, which Decode rejects.
		if err != nil || !utf8.ValidString(target) || strings.ContainsRune(target, 0) || !utf8.ValidString(text) {
			return
		}
		if strings.ContainsFunc(string(message), func(r rune) bool { return r != '\n' && events.IsControlRune(r) }) {
			t.Errorf("message contains a control character: %q", message)
		}
		if got, err := events.Decode(message); err != nil || got.ID != event.ID || got.Target != target || got.Payload.FormatDescription() != event.Payload.FormatDescription() {
			t.Errorf("%q decoded as %+v: %v", message, got, err)
		}
	})
}
