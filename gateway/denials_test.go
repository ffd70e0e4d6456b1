package gateway

import (
	"strings"
	"testing"

	"spiral/events"
	"spiral/store/credentials/credentialstest"
	"spiral/store/keys"
)

func TestDenialIsRedactedBeforeTruncation(t *testing.T) {
	key := credentialstest.AnthropicKey(1)
	textWithKeyAtLimit := func(limit int) string { return strings.Repeat("x ", limit/2-30) + key }
	denial := spooledDenial{Rule: "tree", Detail: textWithKeyAtLimit(2048)}
	attemptedEvent := events.Event{ID: events.NewID(), Target: textWithKeyAtLimit(1024), Payload: &events.Revision{}}
	message, err := attemptedEvent.Encode()
	if err != nil {
		t.Fatal(err)
	}
	body, target := denial.describeDenial(message, new(keys.Secrets))
	for _, text := range []string{body.Detail, target} {
		if !strings.HasSuffix(text, keys.RedactedPrefix+"anthropic-api-key)") {
			t.Errorf("the denial ends in %q", text[max(len(text)-80, 0):])
		}
	}
}
