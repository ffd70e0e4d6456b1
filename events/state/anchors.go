package state

import (
	"cmp"
	"slices"

	"spiral/events"
)

// applyRelocation updates the target and anchor of a FLAG or an OFFER.
func (f *reducer) applyRelocation(relocation events.Relocation) {
	key := encodeIDKey(relocation.ID)
	if offer, isOffer := f.GetOffer(relocation.ID); isOffer {
		offer.Target, offer.Anchor = relocation.Path, relocation.Anchor
		offers.Put(f.view, key, offer)
		f.addToHistory(relocation.Path, relocation.ID)
		return
	}
	flag, _ := f.GetFlag(relocation.ID)
	if flag.Target == flag.RevisePath {
		flag.Target = relocation.Path
	}
	flag.RevisePath, flag.Anchor = relocation.Path, relocation.Anchor
	if writer := f.council.FindWriterTask(relocation.Path); writer != flag.AssignedTask {
		f.reassignFlag(&flag, writer)
	}
	flags.Put(f.view, key, flag)
	f.addToHistory(relocation.Path, relocation.ID)
	if ask, _ := f.FindAskByTopic(events.DetachedTopic(relocation.ID)); !ask.OpenEvent.ID.IsZero() && ask.IsAnswerable() && !flag.Anchor.IsDetached {
		ask.IsGuessed = false
		guessedAsks.Delete(f.view, encodeIDKey(ask.OpenEvent.ID))
		f.withdrawAsk(ask)
	}
}

// addToHistory adds the earlier event id to the history of path, its new target.
func (f *reducer) addToHistory(path string, id events.ID) {
	event, isOnTimeline := f.State.GetEvent(id)
	key := joinKey(path, encodeDescending(event.Position))
	if isOnTimeline && !pathEvents.Has(f.view, key) {
		pathEvents.Put(f.view, key, PathEvent{Position: event.Position, Commit: event.Commit})
	}
}

// reassignFlag moves flag from the FLAG list of its assigned task to that of task.
func (f *reducer) reassignFlag(flag *Flag, task events.TaskID) {
	prefix := joinKey(string(flag.AssignedTask), "")
	for sortKey, id := range scanSuffixes(f.view, taskFlags, prefix) {
		if id == flag.RaiseEvent.ID {
			taskFlags.Delete(f.view, prefix+sortKey)
			taskFlags.Put(f.view, joinKey(string(task), sortKey), id)
		}
	}
	flag.AssignedTask = task
	if _, exists := f.GetTask(task); exists && flag.Open {
		f.addReason(task, Reason{Kind: FlagReason, Event: f.ref, About: flag.RaiseEvent.ID})
	} else {
		f.wakeIfWorked(task)
	}
}

// wakeIfWorked wakes a task whose FLAGs or files this event changed. A task that has not run yet reads them on its first run.
func (f *reducer) wakeIfWorked(id events.TaskID) {
	if task, _ := f.GetTask(id); task.HasWorked {
		f.addReason(id, Reason{Kind: EventReason, Event: f.ref})
	}
}

// resolveDetachedNote applies a person's answer to the ASK about the detached note id.
func (f *reducer) resolveDetachedNote(id events.ID, answer string) {
	note, _ := f.GetFlag(id)
	flags.Update(f.view, encodeIDKey(id), func(flag *Flag) { flag.Anchor.IsDropped = true })
	if answer == events.Drop {
		return
	}
	newFlag := Flag{
		RaiseEvent: f.ref, By: f.Actor.Name, ByPerson: true, Target: answer, Open: true, OfferReason: note.OfferReason,
		Body: events.Flag{Severity: events.Revise, Reason: note.Body.Reason},
	}
	f.assignFlag(&newFlag, answer)
	f.putFlag(newFlag)
}

// GetProtectionAfterMoves is like [State.GetProtection] for a revision that applies moves. A person's edit or freeze does not
// protect the source path of a move.
func (s *State) GetProtectionAfterMoves(moves []events.Move, path string, origin int64) Protection {
	lock := s.GetLock(path)
	if slices.ContainsFunc(moves, func(move events.Move) bool { return move.From == path }) {
		lock.ByPerson, lock.IsPinned = false, false
	}
	return s.GetProtection(lock, origin)
}

// moveProtections transfers the protection of each move to its destination. sourceLocks are the locks before the event.
func (f *reducer) moveProtections(moves []events.Move, sourceLocks []Lock) {
	for _, move := range moves {
		locks.Update(f.view, move.From, func(lock *Lock) { lock.ByPerson, lock.IsPinned, lock.Base = false, false, events.Hash{} })
	}
	for i, move := range moves {
		lock, source := f.State.GetLock(move.To), sourceLocks[i]
		lock.Writer, lock.ByPerson, lock.WasByPerson, lock.IsPinned, lock.Base = source.Writer, source.ByPerson, source.WasByPerson, source.IsPinned, source.Base
		lock.LastWrite = cmp.Or(lock.LastWrite, f.ref)
		locks.Put(f.view, move.To, lock)
		if writer := f.council.FindWriterTask(move.To); writer != f.council.FindWriterTask(move.From) {
			f.wakeIfWorked(writer)
		}
	}
}

// findBase returns [Lock.Base] for the lock version that this event creates.
func (f *reducer) findBase(previousLock Lock, byPerson bool) events.Hash {
	switch {
	case !byPerson || f.Type() == events.ForkPromoted:
		return events.Hash{}
	case previousLock.ByPerson:
		return previousLock.Base
	case f.Type() == events.LockChanged:
		return events.Hash{} // an undo restores an older version and is not an edit of the latest version
	}
	return previousLock.Blob
}

// ToRelocation returns the path and anchor of the artifact that the FLAG requires a change to.
func (f *Flag) ToRelocation() events.Relocation {
	return events.Relocation{ID: f.RaiseEvent.ID, Path: f.RevisePath, Anchor: f.Anchor}
}

// ToRelocation returns the path and anchor of the OFFER's target.
func (o *Offer) ToRelocation() events.Relocation {
	return events.Relocation{ID: o.CreateEvent.ID, Path: o.Target, Anchor: o.Anchor}
}
