package gateway_test

import (
	"errors"
	"testing"

	"spiral/events"
	"spiral/gateway"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/rules"
)

func TestRulesValidateControlEvents(t *testing.T) {
	g := New(t, nil).Open()
	const path = "drafts/harbour/story.md"
	_, err := WriteArtifact(t, g, "writer", path, "First.\n")
	Must(t, err)
	secondEventID, err := WriteArtifact(t, g, "writer", path, "Second.\n")
	Must(t, err)
	revert := &events.LockChange{Action: events.Revert}
	buildWrites := func(text string) []gateway.Write { return []gateway.Write{{Path: path, Text: text}} }
	newOffer := func(citedPath string) *events.Offer {
		return &events.Offer{Task: "writer/draft/harbour", Reason: "Why not.", Preview: "A map.", Citations: []events.Lock{{Path: citedPath, Blob: g.State().GetLock(citedPath).Blob}}}
	}
	for _, c := range []struct {
		name, actor string
		payload     events.Payload
		writes      []gateway.Write
		expected    rules.Name
	}{
		{"a revert to a text that was never recorded", Owner, revert, buildWrites("Third.\n"), rules.Replaces},
		{"a revert of nothing", Owner, revert, nil, rules.Work},
		{"a freeze that writes", Owner, &events.LockChange{Action: events.Freeze}, buildWrites("First.\n"), rules.OwnedPaths},
		{"a department's revert", "writer", revert, buildWrites("First.\n"), rules.Emits},
		{"a department's stop", "editor", &events.Stop{Department: "writer"}, nil, rules.Emits},
		{"a department's own autonomy", "writer", &events.AutonomyChange{Department: "writer", Level: events.Guessing}, nil, rules.Emits},
		{"a department trying an OFFER", "writer", new(events.OfferTrial), nil, rules.Emits},
		{"trying an event that is not an OFFER", Owner, new(events.OfferTrial), nil, rules.Debate},
		{"an OFFER that cites nothing its task reads", "writer", newOffer(events.SettingsFile), nil, rules.Debate},
		{"an OFFER", "writer", newOffer("pitches/harbour.md"), nil, ""},
		{"an OFFER past the budget", "writer", newOffer("pitches/harbour.md"), nil, rules.Debate},
		{"supervision", Owner, &events.AutonomyChange{Department: "writer", Level: events.Supervised}, nil, ""},
		{"supervised work", "writer", &events.Revision{}, []gateway.Write{{Path: "drafts/harbour/new.md", Text: "New.\n"}}, rules.Protected},
		{"a valid revert", Owner, revert, buildWrites("First.\n"), ""},
	} {
		err := g.Append(t.Context(), func(tx *gateway.Tx) error {
			_, err := tx.Add(gateway.Draft{Writes: c.writes,
				Cause: secondEventID, Gate: "draft", Target: path, Actor: events.Actor{Name: c.actor}, Payload: c.payload})
			return err
		})
		if violation, _ := errors.AsType[*rules.Violation](err); (err == nil) != (c.expected == "") || err != nil && (violation == nil || violation.Rule != c.expected) {
			t.Errorf("%s: got %v, expected rule %q", c.name, err, c.expected)
		}
	}
}
