package plan

import (
	"cmp"
	"math"
	"slices"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/state"
)

// ListTreatmentAsks lists the ASKs in which a task has presented treatments, oldest first.
func (w *Wake) ListTreatmentAsks(s *state.State) (treatmentAsks []state.Ask) {
	for _, id := range w.TaskState.Asks {
		if ask, _ := s.GetAsk(id); len(ask.Body.Treatments) > 0 {
			treatmentAsks = append(treatmentAsks, ask)
		}
	}
	return treatmentAsks
}

// SelectDirections returns the directions that this wake should present treatments for, or nil. Treatments are presented on the
// first wake, when a person requests other ones, and when the primary input has changed since their choice.
func (w *Wake) SelectDirections(treatmentAsks []state.Ask) []string {
	if len(w.Subscription.Directions) == 0 {
		return nil
	}
	if len(treatmentAsks) > 0 {
		lastAsk := &treatmentAsks[len(treatmentAsks)-1]
		inputChanged := slices.ContainsFunc(w.Reasons, func(r state.Reason) bool {
			return r.Kind == state.PathReason && r.Event.Position > lastAsk.Resolved.Position && w.Subscription.Paths[0].MatchesSubject(r.Path, w.Subject)
		})
		if !isAnsweredByPerson(lastAsk) || lastAsk.Answer != events.OtherTreatments && !inputChanged {
			return nil
		}
	}
	return RankDirections(w.Subscription.Directions, treatmentAsks)
}

// isAnsweredByPerson reports whether a person answered ask. A guess carries no information about their preference.
func isAnsweredByPerson(ask *state.Ask) bool { return !ask.IsOpen() && !ask.IsGuessed }

// RankDirections returns the top directions by upper confidence bound. A direction's score is its Laplace-smoothed selection
// rate plus a bonus that decreases each time it is shown. Ties keep the input order.
func RankDirections(directions []string, treatmentAsks []state.Ask) []string {
	shownCountByDirection, winCountByDirection, roundCount := map[string]float64{}, map[string]float64{}, 0.0
	var declinedDirections []string
	for i := range treatmentAsks {
		if ask := &treatmentAsks[i]; isAnsweredByPerson(ask) {
			for _, treatment := range ask.Body.Treatments {
				shownCountByDirection[treatment.Direction]++
			}
			if winCountByDirection[ask.Answer], roundCount, declinedDirections = winCountByDirection[ask.Answer]+1, roundCount+1, nil; ask.Answer == events.OtherTreatments {
				declinedDirections = ask.Body.Options
			}
		}
	}
	computeScore := func(name string) float64 {
		if slices.Contains(declinedDirections, name) {
			return -shownCountByDirection[name]
		}
		return (winCountByDirection[name]+1)/(shownCountByDirection[name]+2) + math.Sqrt(math.Log(roundCount+1)/(shownCountByDirection[name]+1))/3
	}
	rankedDirections := slices.Clone(directions)
	slices.SortStableFunc(rankedDirections, func(a, b string) int { return cmp.Compare(computeScore(b), computeScore(a)) })
	return rankedDirections[:config.TreatmentCount]
}
