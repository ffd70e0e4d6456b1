package query

import (
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/work"
)

func (t Timeline) explainItem(name string) (*Explanation, error) {
	item, err := t.FindItem(name)
	if err != nil {
		return nil, err
	}
	explanation := new(Explanation)
	for event, err := range t.ListItemCauses(&item) {
		if err != nil {
			return nil, err
		}
		explanation.Chain = append(explanation.Chain, event)
	}
	explanation.Origin = Origin{Timeline: t, Event: explanation.Chain[0]}
	return explanation, t.addItemGrounds(explanation, &item)
}

// addItemGrounds sets the summary and the grounds of item: its request, then people's later decisions on it, newest first, and
// then the notes on the whole project that its change had to follow.
func (t Timeline) addItemGrounds(explanation *Explanation, item *work.Item) error {
	ids := []events.ID{item.OpenEvent}
	for event, err := range t.ListPathHistory(item.Target()) {
		if err != nil {
			return err
		}
		if escalation, isEscalation := event.Payload.(*events.ItemEscalation); isEscalation {
			ask, _ := t.State.GetAsk(escalation.Ask)
			ids = append(ids, ask.Resolved.ID)
		} else if event.Actor.IsPerson {
			ids = append(ids, event.ID)
		}
	}
	change, _ := t.State.GetEvent(item.Change.Event)
	for _, note := range slices.Backward(t.State.ListNotes()) {
		if note.Target == "" && note.RaiseEvent.Position < change.Position {
			ids = append(ids, note.RaiseEvent.ID)
		}
	}
	for i, id := range ids {
		if slices.Index(ids, id) < i || !t.hasEvent(id) {
			continue
		}
		event, err := t.ReadEventByID(id)
		if err != nil {
			return err
		}
		event.Payload = events.UnwrapCarried(event.Payload)
		explanation.Grounds = append(explanation.Grounds, t.describeDecision(&event))
	}
	explanation.Summary = formatItemSummary(item, explanation.Grounds[0].By.Name)
	return t.State.Err()
}

func formatItemSummary(item *work.Item, requester string) string {
	sentences := []string{formatSentence(requester + " asked for " + quoteText(item.Title))}
	if item.Change.Version > 0 {
		sentences = append(sentences, formatSentence("the change took "+events.FormatCount(item.Change.Version, "version")+": "+quoteText(item.Change.Summary)))
	}
	var results []string
	for _, evidence := range item.Evidence {
		if evidence.Kind == events.Checks {
			results = []string{map[bool]string{true: "the repository's checks passed", false: "the repository's checks failed"}[evidence.Passed]}
		}
	}
	for _, verdict := range item.Verdicts {
		results = append(results, string(verdict.Step)+map[bool]string{true: " passed it", false: " failed it"}[verdict.Verdict.Verdict == events.Pass])
	}
	if item.Next.State == work.Landed {
		results = append(results, "it landed as "+item.Delivery.Commit.Short())
	} else {
		results = append(results, "it is now "+string(item.Next.State))
	}
	if last := len(results) - 1; last > 0 {
		results[last] = "and " + results[last]
	}
	return strings.Join(append(sentences, formatSentence(strings.Join(results, ", "))), " ")
}
