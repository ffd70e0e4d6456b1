package reinit

import (
	"strings"
	"testing"

	"spiral/events"
	"spiral/store/credentials/credentialstest"
	"spiral/store/keys"
)

func TestScrubRemovesEachFormOfASecret(t *testing.T) {
	key := credentialstest.AnthropicKey(1)
	s := &scrubber{secrets: new(keys.Secrets), fragments: map[string]bool{}}
	s.addText(`the fee is "40,000"`)
	s.addCredentials("", "Use "+key)
	if err := s.compilePattern(); err != nil {
		t.Fatal(err)
	}
	for text, expected := range map[string]string{
		"Use " + key + ".":                       "Use (withheld: anthropic-api-key).",
		"Clipped: " + key[:50] + "…":             "Clipped: (withheld: text)…",
		"A slug: a/" + strings.ToLower(key[30:]): "A slug: a/(withheld: text)",
		"So THE FEE\n  is \"40,000\" now":        "So (withheld: text) now",
		`{"text":"the fee\nis \"40,000\""}`:      `{"text":"(withheld: text)"}`,
		"The fee is another matter.":             "The fee is another matter.",
	} {
		if scrubbedText := s.scrubString(text); scrubbedText != expected || s.hasMatch(scrubbedText) {
			t.Errorf("%.30q: got %q, expected %q", text, scrubbedText, expected)
		}
	}
}

func TestSplitStateKeepsEveryRowAndEndsWithTheControls(t *testing.T) {
	fullState := &events.CarriedState{Controls: &events.CarriedControls{}, Asks: make([]events.CarriedAsk, 30), Tasks: make([]events.CarriedTask, 200)}
	parts, err := splitState(fullState, 1000)
	if err != nil || len(parts) < 2 {
		t.Fatalf("got %d parts: %v", len(parts), err)
	}
	askCount, taskCount := 0, 0
	for i, part := range parts {
		if (part.Controls != nil) != (i == len(parts)-1) || taskCount > 0 && len(part.Asks) > 0 {
			t.Errorf("part %d has controls before the end, or ASKs after tasks", i)
		}
		askCount, taskCount = askCount+len(part.Asks), taskCount+len(part.Tasks)
	}
	if askCount != len(fullState.Asks) || taskCount != len(fullState.Tasks) {
		t.Errorf("the parts hold %d ASKs and %d tasks", askCount, taskCount)
	}
}
