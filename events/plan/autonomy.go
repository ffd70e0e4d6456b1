package plan

import (
	"fmt"
	"slices"

	"spiral/events"
	"spiral/events/state"
)

// requiredAcceptedGates is the number of gates whose work must be accepted unchanged before more autonomy is proposed.
const requiredAcceptedGates = 2

// CanGuess reports whether the open ASK may be resolved with its guess. The lowest autonomy level among the asking departments
// decides. takeGuesses also allows guesses at the level events.Asking.
func CanGuess(s *state.State, ask *state.Ask, takeGuesses bool) bool {
	requiredLevel := events.Guessing
	if takeGuesses {
		requiredLevel = events.Asking
	}
	return ask.Body.IsGuessable() &&
		!slices.ContainsFunc(s.ListAskingDepartments(ask), func(name string) bool { return s.GetAutonomy(name, ask.Gate).Rank() < requiredLevel.Rank() })
}

// ProposeAutonomyIncreases returns the Producer's ASKs for higher autonomy when the current gate closes. Each level is proposed
// once.
func ProposeAutonomyIncreases(s *state.State) (asks []*events.Ask) {
	closingGateIndex, _ := s.FindCurrentGate()
	gates := s.Council().Gates
	if closingGateIndex+1 >= len(gates) {
		return nil
	}
	for _, department := range s.Council().Order {
		level, acceptedGates := s.GetAutonomy(department, gates[closingGateIndex+1].Name), listAcceptedGates(s, department, closingGateIndex)
		if level == events.Guessing || acceptedGates == nil {
			continue
		}
		nextLevel := events.ListAutonomyLevels()[level.Rank()+1]
		topic := events.NewKey(string(events.AutonomyIncrease), department, string(nextLevel))
		if _, wasProposed := s.FindAskByTopic(topic); !wasProposed {
			asks = append(asks, &events.Ask{
				Kind: events.AutonomyIncrease, Topic: topic, AutonomyChange: events.AutonomyChange{Department: department, Level: nextLevel},
				Question: fmt.Sprintf("Should the autonomy of %s go from %s to %s?", department, level, nextLevel),
				Changes:  fmt.Sprintf("Now %s. If you accept, %s.", level.Describe(), nextLevel.Describe()),
				Options:  []string{events.Accept, events.Keep}, Guess: events.Keep,
				Done: fmt.Sprintf("You accepted its work unchanged at %s and %s.", acceptedGates[1], acceptedGates[0]),
				Next: "Nothing waits for this. `spiral autonomy` changes it at any time.",
			})
		}
	}
	return asks
}

// listAcceptedGates returns the latest gates at which department worked, newest first, if people changed none of that work. It
// returns nil if the department never needed a person's answer or has an unreviewed guess.
func listAcceptedGates(s *state.State, department string, closingGateIndex int) (names []string) {
	hasAsked := false
	for _, gate := range slices.Backward(s.Council().Gates[:closingGateIndex+1]) {
		activity := s.GetGateActivity(department, gate.Name)
		if activity.WasChanged && len(names) < requiredAcceptedGates {
			return nil
		}
		if hasAsked = hasAsked || activity.HasAsked; activity.HasWorked {
			names = append(names, gate.Name)
		}
	}
	for ask := range s.ListGuessedAsks() {
		hasAsked = hasAsked && !slices.Contains(s.ListAskingDepartments(&ask), department)
	}
	if !hasAsked || len(names) < requiredAcceptedGates {
		return nil
	}
	return names
}
