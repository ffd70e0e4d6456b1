package query

import (
	"cmp"
	"slices"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
)

// maxAlternatives is the maximum number of rejected alternatives in a digest.
const maxAlternatives = 3

// Alternative is a rejected option, with the ruling or answer that rejected it.
type Alternative struct {
	events.Alternative
	Event events.ID `json:"event"`
}

// Dailies is the summary of one gate.
type Dailies struct {
	Digest
	// Closed is the event that closed the gate, or zero while the gate is open.
	Closed events.ID `json:"closed,omitzero"`
}

// SelectGates returns the gates to summarize: names if given, every opened gate if includeAll is set, and otherwise the last
// closed gate.
func (t Timeline) SelectGates(names []string, includeAll bool) (openedGates []string, _ error) {
	for _, gate := range t.State.Council().Gates {
		if t.State.GetGate(gate.Name).IsOpened() {
			openedGates = append(openedGates, gate.Name)
		}
	}
	switch currentGateIndex, _ := t.State.FindCurrentGate(); {
	case len(names) > 0 && !slices.Contains(openedGates, names[0]):
		return nil, fault.New(fault.Failed, "gate %q does not exist or has not opened", names[0]).WithStep(fault.ListGates)
	case len(names) > 0:
		return names, nil
	case includeAll || currentGateIndex == 0:
		return openedGates, nil
	default:
		return openedGates[currentGateIndex-1 : currentGateIndex], nil
	}
}

// BuildDailiesForGate summarizes the gate name since the previous gate closed. The work, disputes and spending of a closed gate
// are as of its closing event, and the outcomes of its ASKs and OFFERs are as of t. loadState must return the state just after
// the given event.
func (t Timeline) BuildDailiesForGate(name string, loadState func(state.EventRow) (*state.State, error)) (_ Dailies, err error) {
	latestState := t.State
	if gate := t.State.GetGate(name); gate.ClosedAt > 0 {
		closingEvent, _ := t.State.GetEvent(gate.LatestEvent.ID)
		if t.State, err = loadState(closingEvent); err != nil {
			return Dailies{}, err
		}
	}
	return t.buildDailies(name, latestState)
}

// buildDailies summarizes gate. If gate has closed, the timeline must be at its closing event.
func (t Timeline) buildDailies(gate string, latestState *state.State) (dailies Dailies, err error) {
	var previousGate state.Gate
	if index := t.State.Council().GateIndex(gate); index > 0 {
		previousGate = t.State.GetGate(t.State.Council().Gates[index-1].Name)
	}
	// End the range at ClosedAt, which precedes the head in a reinitialized log: such a log restores closed gates after all
	// their work.
	endPosition, ledger := t.State.Head().Position, previousGate.Ledger
	if gateState := t.State.GetGate(gate); gateState.ClosedAt > 0 && gateState.ClosedAt < endPosition {
		endPosition, ledger = gateState.ClosedAt, ledger.Add(t.State.SumAccounts().Sub(gateState.Ledger))
	}
	var changedPaths []string
	for lock := range t.State.ListLocks("") {
		if lock.LastWrite.Position > max(previousGate.ClosedAt, 1) && lock.LastWrite.Position <= endPosition && !events.IsConfig(lock.Path) && !t.State.Council().IsManagedReadme(lock.Path) {
			changedPaths = append(changedPaths, lock.Path)
		}
	}
	dailies.Digest, err = t.BuildDigest(changedPaths, previousGate.ClosedAt, ledger)
	if err != nil {
		return dailies, err
	}
	dailies.Alternatives = t.selectAlternatives(dailies.Disputes, previousGate.ClosedAt, latestState)
	dailies.Sheet = slices.DeleteFunc(dailies.Sheet, func(item Item) bool { return item.Kind == OfferItem })
	for _, offer := range t.listOffersByPosition() {
		dailies.Sheet = append(dailies.Sheet, t.newOfferItem(&offer))
	}
	if dailies.Gate = gate; t.State.GetGate(gate).ClosedAt > 0 {
		dailies.Closed = t.State.GetGate(gate).LatestEvent.ID
	}
	dailies.Sheet = slices.DeleteFunc(dailies.Sheet, func(item Item) bool {
		ask, _ := t.State.GetAsk(item.ID)
		row, _ := t.State.GetEvent(item.ID)
		return max(row.Position, ask.Resolved.Position) <= previousGate.ClosedAt
	})
	for i := range dailies.Sheet {
		dailies.Sheet[i].Outcome = describeOutcome(latestState, &dailies.Sheet[i])
	}
	return dailies, cmp.Or(t.State.Err(), latestState.Err())
}

// describeOutcome returns how item is settled in s, or "" if it still waits for a person.
func describeOutcome(s *state.State, item *Item) string {
	if item.Kind == OfferItem {
		switch offer, _ := s.GetOffer(item.ID); {
		case offer.Tried:
			return "Tried"
		case offer.Dismissed:
			return "Dismissed"
		case !offer.IsPending() || !s.HasActiveWriter(offer.Target):
			return "No longer applies"
		}
		return ""
	}
	switch ask, _ := s.GetAsk(item.ID); {
	case ask.IsWithdrawn:
		return "Withdrawn"
	case ask.IsAnswerable():
		return ""
	case item.Kind == GuessItem && ask.Answer == item.Guess:
		return "Confirmed"
	default:
		return "Answered “" + events.TruncateLine(ask.Answer, 80) + "”"
	}
}

// selectAlternatives picks alternatives round-robin across decisions. An alternative whose reason is already listed is used only
// if there are too few others. An ASK's options are compared with its answer in latestState.
func (t Timeline) selectAlternatives(disputes []Dispute, afterPosition int64, latestState *state.State) []Alternative {
	var decisions [][]Alternative
	for _, dispute := range disputes {
		var alternatives []Alternative
		for _, alternative := range dispute.Alternatives {
			alternatives = append(alternatives, Alternative{alternative, dispute.Ruled})
		}
		decisions = append(decisions, alternatives)
	}
	for ask := range t.State.ListAsks() {
		if ask.Resolved.Position > afterPosition && ask.Body.Kind == events.Question {
			latestAsk, _ := latestState.GetAsk(ask.OpenEvent.ID)
			decisions = append(decisions, listUnchosenOptions(&latestAsk))
		}
	}
	var distinctAlternatives, repeatedAlternatives []Alternative
	for index := range maxAlternatives {
		for _, alternatives := range decisions {
			switch {
			case index >= len(alternatives) || len(distinctAlternatives) == maxAlternatives:
			case slices.ContainsFunc(distinctAlternatives, func(alternative Alternative) bool { return alternative.Reason == alternatives[index].Reason }):
				repeatedAlternatives = append(repeatedAlternatives, alternatives[index])
			default:
				distinctAlternatives = append(distinctAlternatives, alternatives[index])
			}
		}
	}
	for _, alternative := range repeatedAlternatives {
		if len(distinctAlternatives) < maxAlternatives && !slices.ContainsFunc(distinctAlternatives, func(other Alternative) bool { return other.Alternative == alternative.Alternative }) {
			distinctAlternatives = append(distinctAlternatives, alternative)
		}
	}
	return distinctAlternatives
}

// listUnchosenOptions returns nil unless the answer is one of the options: a free-text answer, such as "scope" for 2.39:1, may
// mean any of them.
func listUnchosenOptions(ask *state.Ask) (alternatives []Alternative) {
	if ask.IsOpen() || ask.IsWithdrawn || !slices.Contains(ask.Body.Options, ask.Answer) && !ask.IsGuessed {
		return nil
	}
	reason := "You chose " + ask.Answer + "."
	if ask.IsGuessed {
		reason = "The council guessed " + ask.Answer + "."
	}
	for i, option := range ask.Body.Options {
		alternative := events.Alternative{Option: option + ", for “" + ask.Body.Question + "”", Reason: reason}
		if i < len(ask.Body.Treatments) {
			alternative.Option = "The " + option + " treatment: " + ask.Body.Treatments[i].Pitch
		}
		if option != ask.Answer && option != events.OtherTreatments {
			alternatives = append(alternatives, Alternative{alternative, ask.Resolved.ID})
		}
	}
	return alternatives
}
