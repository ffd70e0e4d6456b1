package plan_test

import (
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/plan"
	"spiral/events/state"
)

func newTreatmentAsk(shownDirections, answer string) state.Ask {
	ask := state.Ask{Answer: answer, Resolved: state.EventRef{ID: events.NewID()}, Body: events.Ask{Options: strings.Split(shownDirections, "")}}
	for _, name := range ask.Body.Options {
		ask.Body.Treatments = append(ask.Body.Treatments, events.Treatment{Direction: name})
	}
	return ask
}

func TestRankDirectionsUsesPreviousAnswers(t *testing.T) {
	guessedAsk := newTreatmentAsk("abc", "b")
	guessedAsk.IsGuessed = true
	for _, c := range []struct {
		name, expected string
		treatmentAsks  []state.Ask
	}{
		{"no history keeps the input order", "abc", nil},
		{"a guess is ignored", "abc", []state.Ask{guessedAsk}},
		{"the chosen direction is kept with two new ones", "bde", []state.Ask{newTreatmentAsk("abc", "b")}},
		{"declining all yields new directions", "def", []state.Ask{newTreatmentAsk("abc", events.OtherTreatments)}},
		{"two chosen directions are both kept", "efb", []state.Ask{newTreatmentAsk("abc", "b"), newTreatmentAsk("bde", "e")}},
		{"declining all excludes a previously chosen direction", "fac", []state.Ask{newTreatmentAsk("abc", "b"), newTreatmentAsk("bde", events.OtherTreatments)}},
	} {
		if got := strings.Join(plan.RankDirections(strings.Split("abcdef", ""), c.treatmentAsks), ""); got != c.expected {
			t.Errorf("%s: got %s, expected %s", c.name, got, c.expected)
		}
	}
}
