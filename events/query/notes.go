package query

import (
	"cmp"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
)

// Note is a person's standing note.
type Note struct {
	ID events.ID `json:"id"`
	// Event is ID, or the promotion that imported the note from a fork.
	Event events.ID `json:"event"`
	By    string    `json:"by"`
	// Target is empty for a note on the whole project.
	Target string     `json:"target"`
	Text   string     `json:"text"`
	Quote  string     `json:"quote,omitempty"`
	Status NoteStatus `json:"status"`
	// Ruling and Orders are the Director's response to a note on the whole project.
	Ruling string  `json:"ruling,omitempty"`
	Orders []Order `json:"orders,omitempty"`
	// RevisedPaths lists the files that departments changed in direct response to the note or its orders.
	RevisedPaths []string `json:"revised"`
}

// Order is the revision of one artifact that a ruling requires.
type Order struct {
	// Event is the order, or the promotion that imported it from a fork.
	Event  events.ID `json:"event"`
	Path   string    `json:"path"`
	Change string    `json:"change"`
	Open   bool      `json:"open"`
	// Resolution is the response of the department that writes Path.
	Resolution string `json:"resolution,omitempty"`
}

func newOrders(flags []state.Flag) (orders []Order) {
	for _, flag := range flags {
		orders = append(orders, Order{Event: cmp.Or(flag.PromotionEvent, flag.RaiseEvent.ID), Path: flag.RevisePath, Change: flag.Ruling, Open: flag.Open, Resolution: flag.Resolution})
	}
	return orders
}

// ListNotes returns the standing notes, oldest first.
func (t Timeline) ListNotes() (notes []Note, err error) {
	for _, flag := range t.State.ListNotes() {
		note, err := t.ReadNote(&flag)
		if err != nil {
			return nil, err
		}
		notes = append(notes, note)
	}
	return notes, t.State.Err()
}

// ReadNote returns the status and the revised files of flag, which is a person's note or an order.
func (t Timeline) ReadNote(flag *state.Flag) (Note, error) {
	orders := t.State.ListOrders(flag.RaiseEvent.ID)
	note := newNote(flag, orders, t.findOpenStatus(flag, orders))
	var statuses []NoteStatus
	for i, request := range append(orders, *flag) {
		responses, err := t.listResponses(&request)
		if err != nil {
			return note, err
		}
		for _, r := range responses {
			note.RevisedPaths = append(note.RevisedPaths, r.change.Path)
		}
		// If a note has orders, its own responses only list it as a requirement.
		if note.Status == "" && (i < len(orders) || len(orders) == 0) {
			requestStatuses, err := t.judgeResponses(&request, responses)
			if statuses = append(statuses, requestStatuses...); err != nil {
				return note, err
			}
		}
	}
	note.Status = cmp.Or(note.Status, combineStatuses(statuses))
	slices.Sort(note.RevisedPaths)
	note.RevisedPaths = slices.Compact(note.RevisedPaths)
	return note, t.State.Err()
}

func newNote(flag *state.Flag, orders []state.Flag, status NoteStatus) Note {
	return Note{
		ID: flag.RaiseEvent.ID, Event: cmp.Or(flag.PromotionEvent, flag.RaiseEvent.ID), By: flag.By, Target: flag.Target, Text: flag.Body.Reason, Quote: flag.Body.Quote,
		Status: status, Ruling: flag.Ruling, Orders: newOrders(orders), RevisedPaths: []string{},
	}
}

// listUnroutedNotes returns the standing notes for which the Director ordered no revision.
func (t Timeline) listUnroutedNotes() (notes []Note) {
	for _, flag := range t.State.ListNotes() {
		if t.State.IsUnroutedNote(&flag) {
			notes = append(notes, newNote(&flag, nil, NoteUnrouted))
		}
	}
	return notes
}

// ResolveNoteName returns the ID that name abbreviates. Unlike ResolveEventName, it also finds a standing note that was imported
// from a fork.
func (t Timeline) ResolveNoteName(name string) (events.ID, error) {
	suffix := strings.TrimPrefix(strings.ToUpper(name), "EVT_")
	matchingNotes := slices.DeleteFunc(t.State.ListNotes(), func(note state.Flag) bool { return !strings.HasSuffix(note.RaiseEvent.ID.String(), suffix) })
	if len(matchingNotes) == 1 && len(suffix) >= minSuffixLength {
		return matchingNotes[0].RaiseEvent.ID, nil
	}
	event, err := t.FindEvent(name)
	if err != nil && t.State.Err() == nil {
		return event.ID, fault.New(fault.FindKind(err), "%w", err).WithStep(fault.ListNotes)
	}
	return event.ID, err
}

// WithdrawalRulingHeadline is the headline of a ruling on the withdrawal of a note.
const WithdrawalRulingHeadline = "route the withdrawal of a note"

// describeNoteEvent sets the Headline and WithdrawnNote of an event that withdraws a note or rules on a withdrawal. Only the state
// distinguishes these from other resolutions and rulings.
func (t Timeline) describeNoteEvent(event *Event) {
	switch payload := event.Payload.(type) {
	case *events.Resolution:
		if note, _ := t.State.GetFlag(payload.Flag); event.Actor.IsPerson && note.ByPerson && t.State.HasProjectNotes() {
			event.Headline, event.WithdrawnNote = "withdraw a note on "+cmp.Or(event.Target, "the whole project"), note.Body.Reason
		}
	case *events.Ruling:
		if flag, _ := t.State.GetFlag(*event.CausedBy); flag.IsWithdrawal() {
			event.Headline, event.WithdrawnNote = WithdrawalRulingHeadline, flag.Body.Reason
		}
	}
}
