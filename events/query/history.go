package query

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/state"
)

// Events is a lazy sequence of events. An error ends the sequence.
type Events = iter.Seq2[Event, error]

// ListEvents yields the timeline's events, newest first.
func (t Timeline) ListEvents() Events { return t.listEventsBackward(t.State.Head().Commit) }

func (t Timeline) listEventsBackward(newestCommit events.Hash) Events {
	return func(yield func(Event, error) bool) {
		for commit := newestCommit; !commit.IsZero(); {
			entry, parent, err := t.Log.ReadEntry(commit)
			if err != nil {
				yield(Event{}, err)
				return
			}
			if commit = parent; !yield(t.newEventView(entry), t.State.Err()) {
				return
			}
		}
	}
}

// ListPathHistory yields the events that changed or targeted a file or directory, newest first.
func (t Timeline) ListPathHistory(path string) Events {
	return func(yield func(Event, error) bool) {
		for pathEvent := range t.listPathEvents(path) {
			event, err := t.ReadEvent(pathEvent.Commit)
			if event.Version = pathEvent.Version; !yield(event, err) || err != nil {
				return
			}
		}
		if err := t.State.Err(); err != nil {
			yield(Event{}, err)
		}
	}
}

func (t Timeline) listPathEvents(path string) iter.Seq[state.PathEvent] {
	if !strings.HasSuffix(path, "/") {
		return t.State.ListPathEvents(path)
	}
	pathEvents := slices.SortedFunc(t.State.ListDirectoryEvents(path), func(a, b state.PathEvent) int { return cmp.Compare(b.Position, a.Position) })
	pathEvents = slices.CompactFunc(pathEvents, func(a, b state.PathEvent) bool { return a.Position == b.Position })
	for i := range pathEvents {
		pathEvents[i].Version = 0
	}
	return slices.Values(pathEvents)
}

// ListCauses yields an event and its causes, up to the first event by a person or a guess. It continues past an undo, a withdrawal
// or a tried OFFER, which are meaningless without their cause.
func (t Timeline) ListCauses(commit events.Hash) Events {
	return func(yield func(Event, error) bool) {
		event, err := t.ReadEvent(commit)
		for yield(event, err) && err == nil && (!event.isOrigin() || t.followsVerdict(&event)) {
			event, err = t.ReadEventByID(*event.CausedBy)
		}
	}
}

// followsVerdict reports whether event is the manifest of a candidate, which is meaningless without the verdict that is its cause.
func (t Timeline) followsVerdict(event *Event) bool {
	manifest, isManifest := event.Payload.(*events.Manifest)
	if !isManifest {
		return false
	}
	_, isCandidate := t.State.FindCandidate(manifest.Order, manifest.Call)
	return isCandidate
}

func (e *Event) isOrigin() bool {
	return e.Type == events.GuessTaken || e.Actor.IsPerson && e.Type != events.OfferTried && !e.isUndo() && e.WithdrawnNote == ""
}

func (e *Event) isUndo() bool {
	change, ok := e.Payload.(*events.LockChange)
	return ok && change.UndoneSummary != ""
}

// ListEffects yields the transitive effects of cause in depth-first order, excluding bookkeeping. A later edit or note by a
// person is included, but its own effects are not.
func (t Timeline) ListEffects(cause events.ID) Events {
	return func(yield func(Event, error) bool) {
		if t.walkEffects(cause, 1, yield) && t.State.Err() != nil {
			yield(Event{}, t.State.Err())
		}
	}
}

func (t Timeline) walkEffects(cause events.ID, depth int, yield func(Event, error) bool) bool {
	for commit := range t.State.ListEffects(cause) {
		event, err := t.ReadEvent(commit)
		if event.Depth = depth; !yield(event, err) || err != nil {
			return false
		}
		if event.propagatesEffects() && !t.walkEffects(event.ID, depth+1, yield) {
			return false
		}
	}
	return true
}

func (e *Event) propagatesEffects() bool {
	return !e.Actor.IsPerson || e.Type == events.AskAnswered || e.Type == events.OfferTried
}

// ListNearestEffects returns at most limit effects of cause in breadth-first order.
func (t Timeline) ListNearestEffects(cause events.ID, limit int) (effects []Event, _ error) {
	for queue := []Event{{ID: cause}}; len(queue) > 0; queue = queue[1:] {
		for commit := range t.State.ListEffects(queue[0].ID) {
			event, err := t.ReadEvent(commit)
			if event.Depth = queue[0].Depth + 1; err != nil || len(effects) == limit {
				return effects, err
			}
			if effects = append(effects, event); event.propagatesEffects() {
				queue = append(queue, event)
			}
		}
	}
	return effects, t.State.Err()
}

// ListEventsFrom lists the timeline from a position on, oldest first. Positions count from 1.
func (t Timeline) ListEventsFrom(position int64) Events {
	return func(yield func(Event, error) bool) {
		for nextPosition := max(position, 1); nextPosition <= t.State.Head().Position; {
			checkpointPosition, commit := t.State.FindCheckpoint(nextPosition)
			var batch []*events.Entry
			for ; nextPosition <= checkpointPosition; nextPosition++ {
				entry, parent, err := t.Log.ReadEntry(commit)
				if err != nil {
					yield(Event{}, err)
					return
				}
				batch, commit = append(batch, entry), parent
			}
			for _, entry := range slices.Backward(batch) {
				if !yield(t.newEventView(entry), t.State.Err()) {
					return
				}
			}
		}
	}
}

// FindNearestEvent returns the first non-bookkeeping event at or after position, or else the newest event.
func (t Timeline) FindNearestEvent(position int64) (event Event, err error) {
	for event, err = range t.ListEventsFrom(min(position, t.State.Head().Position)) {
		if err != nil || !event.Type.IsBookkeeping() {
			break
		}
	}
	return event, err
}

// FindRecentEvent returns the newest event that satisfies matches among the last maxFeedEvents events.
func (t Timeline) FindRecentEvent(matches func(*Event) bool) (_ Event, found bool, _ error) {
	readCount := 0
	for event, err := range t.ListEvents() {
		if readCount++; err != nil || readCount > maxFeedEvents {
			return Event{}, false, err
		} else if matches(&event) {
			return event, true, nil
		}
	}
	return Event{}, false, nil
}
