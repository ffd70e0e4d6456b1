package rules

import (
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/templates/film/checks"
)

func TestDirectorVerifiesFlagsBeforeRuling(t *testing.T) {
	const scenePath, shotPath = "script/pier.fountain", "shots/pier/01.md"
	parts := []bundle.Part{
		{Kind: bundle.Input, Path: scenePath, Text: "EXT. PIER - NIGHT\n\nJOHN\nHello.\n\nJOAN\nHello, John.\n", ByPerson: true},
		{Kind: bundle.Input, Path: shotPath, Text: "Setting: INT\nTime: NIGHT\n"},
	}
	for name, test := range map[string]struct {
		flag               bundle.Flag
		expectedRevisePath string
	}{
		"a true fault":        {bundle.Flag{Target: shotPath, Against: scenePath, Reason: "Wrong setting: it is inside."}, shotPath},
		"a false fault":       {bundle.Flag{Target: shotPath, Against: scenePath, Reason: "Wrong time of day: it is noon."}, ""},
		"two people who talk": {bundle.Flag{Target: scenePath, Reason: checks.Misspelling{Cue: "JOAN", Name: "JOHN"}.Reason()}, ""},
		"an invented quote":   {bundle.Flag{Target: shotPath, Reason: "Too busy.", Quote: "crane"}, ""},
		"a passing remark":    {bundle.Flag{Target: shotPath, Reason: "Pretty.", Severity: events.Note}, ""},
		"a person's scene":    {bundle.Flag{Target: scenePath, Against: shotPath, Reason: "It moved outside.", Quote: "EXT. PIER"}, shotPath},
		"a deleted shot":      {bundle.Flag{Target: "shots/pier/02.md", Reason: "Dull."}, ""},
	} {
		got := ruleOnDisputes(wake{&bundle.Request{Parts: parts, Disputes: []bundle.Dispute{{Number: 1, Flag: test.flag}}}}).Rulings[0]
		if got.Dispute != 1 || got.Revise != test.expectedRevisePath || (got.Decision == events.Uphold) != (test.expectedRevisePath != "") {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
