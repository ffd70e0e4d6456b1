package state

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
)

// Lock is a file at its current version. A deleted file keeps its row, with a zero Blob.
type Lock struct {
	_       struct{} `cbor:",toarray"`
	Path    string
	Blob    events.Hash
	Mode    events.Mode
	Version int
	// LastWrite is the event that wrote this version.
	LastWrite EventRef
	Writer    string
	ByPerson  bool
	// WasByPerson is true if a person wrote the previous version.
	WasByPerson bool
	// Base is the council's version that a person edited or deleted, or zero if there is none.
	Base events.Hash
	// IsEventTriggered is true for a version written in response to events. Such a version can form a cycle from any position in
	// the task order.
	IsEventTriggered bool
	// IsContained is [events.Revision.IsContained] of the event that wrote this version.
	IsContained bool
	// IsPinned is true if a person froze the file. FrozenAt is the position of a freeze by a guess, and ThawedAt the position of
	// a thaw by a person.
	IsPinned           bool
	FrozenAt, ThawedAt int64
}

// Exists reports whether the file exists at this version.
func (l Lock) Exists() bool { return !l.Blob.IsZero() }

// Protection is the reason that a change to an artifact requires consent.
type Protection string

// The protections.
const (
	Unprotected   Protection = ""
	PersonWritten Protection = "a person wrote it"
	Frozen        Protection = "it is frozen"
	Supervised    Protection = "you approve all its work at this gate"
)

// Proposal is a change that waits for a person's consent.
type Proposal struct {
	Task         events.TaskID
	Summary      string
	PendingFiles []events.PendingFile
	Moves        []events.Move
}

// GetLock returns a file's row, which is zero if the path was never written.
func (s *State) GetLock(path string) Lock {
	lock := locks.GetOrZero(s.view, path)
	lock.Path = path
	return lock
}

// ListLocks yields the files whose paths start with prefix, configuration included.
func (s *State) ListLocks(prefix string) iter.Seq[Lock] {
	return func(yield func(Lock) bool) {
		for _, lock := range locks.Scan(s.view, prefix) {
			if lock.Exists() && !yield(lock) {
				return
			}
		}
	}
}

// ListAllLocks yields the row of every file, including deleted files.
func (s *State) ListAllLocks() iter.Seq[Lock] { return locks.ScanValues(s.view, "") }

// DiffLocks yields, in path order, the locks of each file whose version differs between a and b.
func DiffLocks(a, b *State) iter.Seq2[Lock, Lock] {
	return func(yield func(Lock, Lock) bool) {
		leftLocks, rightLocks := maps.Collect(locks.Scan(a.view, "")), maps.Collect(locks.Scan(b.view, ""))
		paths := slices.AppendSeq(slices.Collect(maps.Keys(leftLocks)), maps.Keys(rightLocks))
		slices.Sort(paths)
		for _, path := range slices.Compact(paths) {
			left, right := leftLocks[path], rightLocks[path]
			if left.Path, right.Path = path, path; left.Blob != right.Blob && !yield(left, right) {
				return
			}
		}
	}
}

// WithOverrides returns a copy of the state with council and files replaced, without applying an event. A zero blob deletes a
// file.
func (s *State) WithOverrides(council *config.Council, files []events.Lock) *State {
	overriddenState := s.Snapshot()
	overriddenState.council = council
	for _, file := range files {
		locks.Put(overriddenState.view, file.Path, Lock{Path: file.Path, Blob: file.Blob, Mode: events.RegularFile, Version: 1})
	}
	return overriddenState
}

// ListMatchingLocks yields the artifacts that match a pattern for a subject.
func (s *State) ListMatchingLocks(pattern config.Pattern, subject string) iter.Seq[Lock] {
	return func(yield func(Lock) bool) {
		if path := pattern.Expand(subject); !strings.Contains(path, "*") && !strings.HasSuffix(path, "/") {
			if lock := s.GetLock(path); lock.Exists() && !events.IsConfig(path) && pattern.AllowsSubject(subject) {
				yield(lock)
			}
			return
		}
		for lock := range s.ListLocks(pattern.Prefix(subject)) {
			if pattern.MatchesSubject(lock.Path, subject) && !events.IsConfig(lock.Path) && !yield(lock) {
				return
			}
		}
	}
}

// HasMatch reports whether any artifact matches a pattern for a subject.
func (s *State) HasMatch(pattern config.Pattern, subject string) bool {
	for range s.ListMatchingLocks(pattern, subject) {
		return true
	}
	return false
}

// ListLocksUnder yields the artifact at path, or each one under path if path ends with a slash.
func (s *State) ListLocksUnder(path string) iter.Seq[Lock] {
	return func(yield func(Lock) bool) {
		for lock := range s.ListLocks(path) {
			if lock.Path != path && !strings.HasSuffix(path, "/") {
				return
			}
			if !events.IsConfig(lock.Path) && !yield(lock) {
				return
			}
		}
	}
}

// GetProtection returns the protection of lock against work with the given origin position.
func (s *State) GetProtection(lock Lock, origin int64) Protection {
	switch {
	case lock.ByPerson && !s.canRecreate(lock):
		return PersonWritten
	case lock.Exists() && s.IsFrozen(lock, origin):
		return Frozen
	case s.isSupervised(lock.Path):
		return Supervised
	}
	return Unprotected
}

// IsFrozen reports whether lock is frozen for work with the given origin position. A later event by a person overrides a freeze
// by a gate or a guess, but not a freeze by a person.
func (s *State) IsFrozen(lock Lock, origin int64) bool {
	frozenAt := lock.FrozenAt
	for _, gate := range s.council.Gates {
		if config.MatchAny(gate.Requires, lock.Path) || config.MatchAny(gate.Freezes, lock.Path) {
			frozenAt = max(frozenAt, s.GetGate(gate.Name).ClosedAt)
		}
	}
	return lock.IsPinned || frozenAt > max(origin, lock.ThawedAt)
}

// GetProposal returns the pending proposal with the given ID.
func (s *State) GetProposal(id events.ID) (Proposal, bool) {
	return proposals.Get(s.view, encodeIDKey(id))
}

func (f *reducer) updateLocks() {
	isEventTriggered, isContained := f.Type() == events.RulingIssued, false
	var moves []events.Move
	var sourceLocks []Lock
	if revision, ok := f.Payload.(*events.Revision); ok {
		moves, isContained = revision.Moves, revision.IsContained
		for _, move := range moves {
			sourceLocks = append(sourceLocks, f.State.GetLock(move.From))
		}
		_, subscription := f.council.FindSubscription(revision.Task)
		isEventTriggered = subscription != nil && len(subscription.Events) > 0
	}
	updatedLocks := make([]Lock, len(f.Changes))
	for i, change := range f.Changes {
		lock := f.State.GetLock(change.Path)
		writer, byPerson := f.findWriter(change.Path)
		// If a person reverts the file's latest edit, restore the value that ByPerson had before that edit.
		if f.Type() == events.LockChanged && lock.ByPerson && lock.LastWrite.ID == f.Cause {
			byPerson = lock.WasByPerson
		}
		// An update of the README keeps a person's text in the file, so the file stays theirs.
		if f.Type() == events.ReadmeUpdated && lock.ByPerson {
			writer, byPerson = lock.Writer, true
		}
		lock.Base = f.findBase(lock, byPerson)
		lock.Writer, lock.ByPerson, lock.WasByPerson = writer, byPerson, lock.ByPerson
		lock.Blob, lock.Mode, lock.LastWrite, lock.IsEventTriggered = change.New, change.NewMode, f.ref, isEventTriggered
		lock.Version, lock.IsContained = lock.Version+1, isContained
		locks.Put(f.view, lock.Path, lock)
		f.recordPathEvent(lock.Path, lock.Version, lock.Blob)
		updatedLocks[i] = lock
	}
	f.moveProtections(moves, sourceLocks)
	for _, lock := range updatedLocks {
		f.notifySubscribers(lock)
		f.notifyWriterOfDeletion(lock)
		f.notifyCommandChecks(lock)
	}
}

func (f *reducer) applyRevision(revision *events.Revision) {
	if task, ok := f.GetTask(revision.Task); ok {
		task.Rationale = revision.AuthorSummary()
		tasks.Put(f.view, string(revision.Task), task)
	}
}

func (f *reducer) applyProposal(proposal *events.Proposal) {
	if len(proposal.PendingFiles) > 0 {
		proposals.Put(f.view, encodeIDKey(f.ID), Proposal{Task: proposal.Task, Summary: proposal.Summary, PendingFiles: proposal.PendingFiles, Moves: proposal.Moves})
	}
}

func (f *reducer) changeLocks(change *events.LockChange) {
	if change.Action == events.Revert {
		f.applyRevert(change)
		return
	}
	for lock := range f.ListLocksUnder(f.Target) {
		if lock.IsPinned = change.Action == events.Freeze; !lock.IsPinned {
			lock.ThawedAt = f.ref.Position
		}
		locks.Put(f.view, lock.Path, lock)
	}
}

func (f *reducer) freezeTarget(id events.TaskID) {
	_, subscription := f.council.FindSubscription(id)
	if subscription == nil || subscription.Target == "" {
		return
	}
	_, _, subject := id.Split()
	for lock := range f.ListMatchingLocks(subscription.Target, subject) {
		lock.FrozenAt = f.ref.Position
		locks.Put(f.view, lock.Path, lock)
	}
}
