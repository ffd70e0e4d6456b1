// Package query implements read-only queries on a timeline. Each result is a plain value that every interface formats itself,
// and its JSON encoding is the output of `--json`.
package query

import (
	"slices"
	"strings"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
)

// Log reads the commits that a state refers to.
type Log interface {
	// ReadEntry returns the event in commit, without its changes, and the parent commit.
	ReadEntry(commit events.Hash) (entry *events.Entry, parent events.Hash, err error)
	// LoadChanges sets the Changes and Record of entry.
	LoadChanges(entry *events.Entry) error
	ReadText(blob events.Hash) (string, error)
	ReadRecordText(record events.Hash, name string) (string, error)
	// ExpandHashPrefix lists the objects whose hashes start with prefix.
	ExpandHashPrefix(prefix string) ([]events.Hash, error)
	// LoadPromotedState returns the state of a fork at the head that the commit promotion merged.
	LoadPromotedState(promotion events.Hash) (*state.State, error)
}

// Timeline combines a state with its log.
type Timeline struct {
	State *state.State
	Log   Log
}

// Event is the external representation of an event.
type Event struct {
	ID           events.ID    `json:"id"`
	Commit       events.Hash  `json:"commit"`
	Type         events.Type  `json:"type"`
	Time         time.Time    `json:"time"`
	CausedBy     *events.ID   `json:"caused_by"`
	Actor        Actor        `json:"actor"`
	Gate         string       `json:"gate"`
	Round        int          `json:"round"`
	Target       string       `json:"target"`
	Against      events.Lock  `json:"against,omitzero"`
	Key          events.Key   `json:"key,omitzero"`
	Trace        string       `json:"trace,omitempty"`
	Cost         events.Cost  `json:"cost"`
	ReservedCost *events.Cost `json:"reserved,omitempty"`
	Headline     string       `json:"headline"`
	// Question is the text of the ASK that an answer or a guess resolves.
	Question string `json:"question,omitempty"`
	// WithdrawnNote is the text of the note that the event withdraws, or whose withdrawal it rules on.
	WithdrawnNote string         `json:"withdrawn_note,omitempty"`
	Payload       events.Payload `json:"payload"`
	// Depth is the causal distance from the event whose effects are listed.
	Depth int `json:"depth,omitempty"`
	// Version is set in a path's history: it is the version of that path that the event created.
	Version int `json:"version,omitempty"`
}

// Actor identifies the author of an event.
type Actor struct {
	events.Actor
	IsPerson bool `json:"person"`
}

// ListQuotes returns both passages of a FLAG that reports a contradiction, or nil.
func (e Event) ListQuotes() []events.File {
	if flag, isFlag := e.Payload.(*events.Flag); isFlag {
		return flag.ListConflictingQuotes(e.Target, e.Against.Path)
	}
	return nil
}

func (t Timeline) newEventView(entry *events.Entry) Event {
	event := Event{
		ID: entry.ID, Commit: entry.Commit, Type: entry.Type(), Time: entry.Time, Gate: entry.Gate, Round: entry.Round,
		Target: entry.Target, Against: entry.Against, Key: entry.Key, Trace: entry.Trace, Headline: entry.FormatHeadline(), Payload: entry.Payload,
		Actor: Actor{Actor: entry.Actor, IsPerson: t.isPerson(entry)},
	}
	if !entry.Cause.IsZero() {
		event.CausedBy = &entry.Cause
	}
	if carried, ok := entry.Payload.(*events.CarriedEvent); ok {
		// Show the original actor. The owner only signed the carried event.
		event.Actor.Name, event.Actor.Via, event.Headline = carried.By, entry.Actor.Name, carried.Headline+" (carried over)"
	}
	switch event.Type {
	case events.BudgetReserved:
		event.ReservedCost = entry.Cost
	case events.BudgetSpent:
		event.Cost = *entry.Cost
	case events.EventSuperseded:
		if entry.Payload.(*events.Superseded).OriginalType == events.BudgetSpent {
			event.Cost = *entry.Cost
		} else {
			event.ReservedCost = entry.Cost
		}
	case events.AskAnswered, events.GuessTaken:
		ask, _ := t.State.GetAsk(entry.Cause)
		event.Question = ask.Body.Question
	case events.FlagResolved, events.RulingIssued:
		t.describeNoteEvent(&event)
	}
	return event
}

func (t Timeline) isPerson(entry *events.Entry) bool {
	if entry.Type().IsBookkeeping() {
		return false
	}
	row, _ := t.State.GetEvent(entry.ID)
	return row.IsByPerson()
}

// ReadEvent reads the event in a commit.
func (t Timeline) ReadEvent(commit events.Hash) (Event, error) {
	entry, _, err := t.Log.ReadEntry(commit)
	if err != nil {
		return Event{}, err
	}
	return t.newEventView(entry), t.State.Err()
}

// ReadEventByID reads the event with a given id.
func (t Timeline) ReadEventByID(id events.ID) (Event, error) {
	row, err := t.getEventRow(id)
	if err != nil {
		return Event{}, err
	}
	return t.ReadEvent(row.Commit)
}

func (t Timeline) getEventRow(id events.ID) (state.EventRow, error) {
	row, found := t.State.GetEvent(id)
	if err := t.State.Err(); err != nil || found {
		return row, err
	}
	return row, newUnknownEventError(id.String())
}

func newUnknownEventError(name string) error {
	return fault.New(fault.Failed, "event %q not found on this timeline", name).WithStep(fault.ListEvents)
}

const minSuffixLength = 4

// ResolveEventName finds an event by its ID, a unique suffix of its ID, or its commit hash.
func (t Timeline) ResolveEventName(name string) (state.EventRow, error) {
	var matchingRows []state.EventRow
	if suffix := strings.TrimPrefix(strings.ToUpper(name), "EVT_"); len(suffix) >= minSuffixLength {
		for row := range t.State.ListEventsBySuffix(suffix) {
			if matchingRows = append(matchingRows, row); len(matchingRows) > 1 {
				break
			}
		}
		commits, err := t.findCommitsByPrefix(strings.ToLower(name))
		if matchingRows = append(matchingRows, commits...); err != nil {
			return state.EventRow{}, err
		}
	}
	switch matchingRows = slices.Compact(matchingRows); {
	case t.State.Err() != nil:
		return state.EventRow{}, t.State.Err()
	case len(matchingRows) == 0:
		return state.EventRow{}, newUnknownEventError(name)
	case len(matchingRows) > 1:
		return state.EventRow{}, fault.New(fault.Failed, "ambiguous event name %q: matches more than one event", name).WithHint("Specify more characters of the id.")
	}
	return matchingRows[0], nil
}

// FindEvent reads the event that ResolveEventName finds for name.
func (t Timeline) FindEvent(name string) (Event, error) {
	row, err := t.ResolveEventName(name)
	if err != nil {
		return Event{}, err
	}
	return t.ReadEvent(row.Commit)
}

func (t Timeline) findCommitsByPrefix(prefix string) (matchingRows []state.EventRow, err error) {
	hashes, err := t.Log.ExpandHashPrefix(prefix)
	for _, hash := range hashes {
		// Skip objects that are not events of this timeline.
		if entry, _, err := t.Log.ReadEntry(hash); err == nil {
			if row, _ := t.State.GetEvent(entry.ID); row.Commit == hash {
				matchingRows = append(matchingRows, row)
			}
		}
	}
	return matchingRows, err
}

// ResolvePath returns the file, work item or directory that name refers to in the log. A directory has a trailing slash.
func (t Timeline) ResolvePath(name string) (string, bool) {
	if name = strings.TrimSuffix(name, "/"); t.State.GetLock(name).Version > 0 {
		return name, true
	}
	if itemName, isItem := t.State.Council().ItemName(name); isItem {
		if workItem, err := t.FindItem(itemName); err == nil {
			return workItem.Target(), true
		}
	}
	for range t.State.ListDirectoryEvents(name + "/") {
		return name + "/", true
	}
	return "", false
}

// compareBools orders false before true.
func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
