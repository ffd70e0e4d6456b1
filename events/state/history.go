package state

import (
	"iter"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/table"
)

// EventRow locates an event in the log.
type EventRow struct {
	_        struct{} `cbor:",toarray"`
	Position int64
	Commit   events.Hash
	Origin   int64
}

// IsByPerson reports whether a person signed the event.
func (r EventRow) IsByPerson() bool { return r.Origin == r.Position }

// PathEvent is an event that changed a path or targeted it.
type PathEvent struct {
	_        struct{} `cbor:",toarray"`
	Position int64
	Commit   events.Hash
	// Version is the version that the event made, or zero if it did not change the path.
	Version int
	Blob    events.Hash
}

// makeEventKey reverses suffix, so that a short ID can be found with a prefix scan.
func makeEventKey(suffix string) string {
	key := []byte(suffix)
	slices.Reverse(key)
	return string(key)
}

func makeFullEventKey(id events.ID) string {
	return makeEventKey(strings.TrimPrefix(id.String(), "evt_"))
}

// GetEvent finds an event by its id.
func (s *State) GetEvent(id events.ID) (EventRow, bool) {
	if id.After(s.head.MaxID) {
		return EventRow{}, false
	}
	return eventRows.Get(s.view, makeFullEventKey(id))
}

// ListEventsBySuffix yields the events whose ID ends with suffix, which must be upper case.
func (s *State) ListEventsBySuffix(suffix string) iter.Seq[EventRow] {
	return eventRows.ScanValues(s.view, makeEventKey(suffix))
}

// HasKey reports whether an event with the idempotency key already exists.
func (s *State) HasKey(key events.Key) bool { return usedKeys.GetOrZero(s.view, string(key[:])) }

// GetRelayedEvent returns the ID of the event with the given key that was relayed on behalf of a person.
func (s *State) GetRelayedEvent(key events.Key) (events.ID, bool) {
	return relayedEvents.Get(s.view, string(key[:]))
}

// ListEffects yields the commits of the events that cause triggered, oldest first, excluding bookkeeping events.
func (s *State) ListEffects(cause events.ID) iter.Seq[events.Hash] {
	return effects.ScanValues(s.view, encodeIDKey(cause))
}

// ListPathEvents yields the history of one path, newest first.
func (s *State) ListPathEvents(path string) iter.Seq[PathEvent] {
	return pathEvents.ScanValues(s.view, joinKey(path, ""))
}

// ListDirectoryEvents yields the histories of all paths in directory, grouped by path.
func (s *State) ListDirectoryEvents(directory string) iter.Seq[PathEvent] {
	return pathEvents.ScanValues(s.view, directory)
}

func (f *reducer) recordEvent() {
	f.ref.Origin = f.ref.Position
	if !f.ByPerson {
		cause, _ := f.State.GetEvent(f.Cause)
		f.ref.Origin = cause.Origin
	}
	eventRows.Put(f.view, makeFullEventKey(f.ID), EventRow{Position: f.ref.Position, Commit: f.Commit, Origin: f.ref.Origin})
	if f.ref.Position%checkpointInterval == 0 {
		checkpoints.Put(f.view, encodeAscending(f.ref.Position), f.Commit)
	}
	if !f.Key.IsZero() {
		usedKeys.Put(f.view, string(f.Key[:]), true)
	}
	if f.Actor.Via != "" {
		relayedEvents.Put(f.view, string(f.Key[:]), f.ID)
	}
	if f.Type().IsBookkeeping() && f.Type() != events.ToolDenied && f.Type() != events.CommandRan {
		return
	}
	if !f.Cause.IsZero() {
		effects.Put(f.view, encodeIDKey(f.Cause)+encodeAscending(f.ref.Position), f.Commit)
	}
	for _, path := range []string{f.Target, f.Against.Path} {
		if path != "" && !slices.ContainsFunc(f.Changes, func(c events.Change) bool { return c.Path == path }) {
			f.recordPathEvent(path, 0, events.Hash{})
		}
	}
}

func (f *reducer) recordPathEvent(path string, version int, blob events.Hash) {
	pathEvents.Put(f.view, joinKey(path, encodeDescending(f.ref.Position)),
		PathEvent{Position: f.ref.Position, Commit: f.Commit, Version: version, Blob: blob})
}

// checkpointInterval is the number of events between checkpoints. It bounds the commits read to find an event by position.
const checkpointInterval = 64

var checkpoints = table.NewGrowing[events.Hash]('|') // key: position

// FindCheckpoint returns the nearest event at or after minPosition whose commit is known without reading the log.
func (s *State) FindCheckpoint(minPosition int64) (position int64, commit events.Hash) {
	position = (max(minPosition, 1) + checkpointInterval - 1) / checkpointInterval * checkpointInterval
	if position >= s.head.Position {
		return s.head.Position, s.head.Commit
	}
	commit, _ = checkpoints.Get(s.view, encodeAscending(position))
	return position, commit
}
