package runner

import (
	"context"
	"maps"
	"slices"

	"spiral/events"
	"spiral/events/plan"
	"spiral/events/state"
	"spiral/gateway"
)

// eventSource returns the events that the Producer must append to a state, if any.
type eventSource func(*state.State) []events.Event

// appendAsProducer appends the events of source, and reports whether there were any.
func (r *Scheduler) appendAsProducer(ctx context.Context, source eventSource) (bool, error) {
	if len(source(r.Gateway.State())) == 0 {
		return false, nil
	}
	var newEvents []events.Event
	err := r.Gateway.Append(ctx, func(tx *gateway.Tx) (err error) {
		newEvents = source(tx.State())
		for i := 0; i < len(newEvents) && err == nil; i++ {
			newEvents[i].Actor = gateway.ProducerActor(tx.State().Council())
			newEvents[i].ID, err = tx.Add(gateway.Draft{Event: newEvents[i]})
		}
		return err
	})
	if err == nil {
		r.reportProgress(Update{Events: newEvents})
	}
	return true, err
}

func (r *Scheduler) buildGateOpening(s *state.State) []events.Event {
	gates := s.Council().Gates
	index, isOpen := s.FindCurrentGate()
	if isOpen || index == len(gates) || r.Until != "" && index > s.Council().GateIndex(r.Until) {
		return nil
	}
	cause := s.GetLock(events.SettingsFile).LastWrite.ID
	if index > 0 {
		cause = s.GetGate(gates[index-1].Name).LatestEvent.ID
	}
	return []events.Event{{Cause: cause, Gate: gates[index].Name, Payload: new(events.GateOpening)}}
}

func buildGateClosing(s *state.State) []events.Event {
	if _, isOpen := s.FindCurrentGate(); !isOpen || !plan.ComputeConvergence(s).IsConverged() {
		return nil
	}
	closingEvent := events.Event{ID: events.NewID(), Cause: s.GetGate(s.CurrentGateName()).OpenEvent.ID, Gate: s.CurrentGateName(), Payload: new(events.GateClosing)}
	drafts := []events.Event{closingEvent}
	for _, increase := range plan.ProposeAutonomyIncreases(s) {
		drafts = append(drafts, events.Event{Cause: closingEvent.ID, Gate: closingEvent.Gate, Payload: increase})
	}
	return drafts
}

func (r *Scheduler) buildGuesses(s *state.State) (guesses []events.Event) {
	for ask := range s.ListOpenAsks() {
		if !plan.CanGuess(s, &ask, r.TakeGuesses) {
			continue
		}
		guesses = append(guesses, events.Event{
			Cause: ask.OpenEvent.ID, Gate: ask.Gate, Round: ask.OpenEvent.Round, Target: ask.Target, Payload: &events.Guess{Text: ask.Body.Guess},
		})
	}
	return guesses
}

// buildCapAsk returns the ASK about a cap that blocked a task. No call is in flight, so no reservation can free budget.
func (r *Scheduler) buildCapAsk(s *state.State) []events.Event {
	blockers := []*TaskBlocker{r.Rendering.Blocker}
	for _, task := range slices.Sorted(maps.Keys(r.Blocked.Blockers)) {
		blockers = append(blockers, r.Blocked.Blockers[task])
	}
	for _, blocker := range blockers {
		if blocker != nil && blocker.Capped != nil && blocker.Capped.StillApplies(s) {
			if ask := blocker.Capped.BuildAsk(s); ask != nil {
				return []events.Event{*ask}
			}
		}
	}
	return nil
}
