package state

import (
	"slices"

	"spiral/events"
)

// maxUndos limits the number of reverted revisions stored for a task.
const maxUndos = 10

// Undo is a department's revision that a person reverted.
type Undo struct {
	// Last is the newest event in the chain of undos. IsActive is true if the revision is still reverted after that event.
	Last     events.ID
	IsActive bool
	Summary  string
	// RejectedVersions lists the versions that the revision created.
	RejectedVersions []events.Lock
}

// IsRejected reports whether a person has reverted exactly this version of the task's output.
func (t *Task) IsRejected(version events.Lock) bool {
	return slices.ContainsFunc(t.Undos, func(undo Undo) bool { return undo.IsActive && slices.Contains(undo.RejectedVersions, version) })
}

// FindVersionChange returns the versions of path before and after the event at position.
func (s *State) FindVersionChange(path string, position int64) (oldBlob, newBlob events.Hash, isChanged bool) {
	for event := range s.ListPathEvents(path) {
		switch {
		case event.Version == 0 || event.Position > position:
		case event.Position == position:
			newBlob, isChanged = event.Blob, true
		default:
			return event.Blob, newBlob, isChanged
		}
	}
	return oldBlob, newBlob, isChanged
}

// FindAskByAnswer returns the ASK whose current answer is the event answer.
func (s *State) FindAskByAnswer(answer events.ID) (Ask, bool) {
	for ask := range s.ListAsks() {
		if ask.Resolved.ID == answer {
			return ask, true
		}
	}
	return Ask{}, false
}

func (f *reducer) applyRevert(change *events.LockChange) {
	if len(f.Changes) == 0 {
		f.reopenAsk()
		return
	}
	id := f.council.FindWriterTask(f.Changes[0].Path)
	task, exists := f.GetTask(id)
	cause, _ := f.State.GetEvent(f.Cause)
	task.Undos = slices.Clone(task.Undos[max(len(task.Undos)-maxUndos+1, 0):])
	switch i := slices.IndexFunc(task.Undos, func(undo Undo) bool { return undo.Last == f.Cause }); {
	case i >= 0:
		task.Undos[i].Last, task.Undos[i].IsActive = f.ID, !task.Undos[i].IsActive
	case exists && !cause.IsByPerson():
		undo := Undo{Last: f.ID, IsActive: true, Summary: change.UndoneSummary}
		for _, file := range f.Changes {
			undo.RejectedVersions = append(undo.RejectedVersions, events.Lock{Path: file.Path, Blob: file.Old})
		}
		task.Undos = append(task.Undos, undo)
	default:
		return
	}
	tasks.Put(f.view, string(id), task)
}

// reopenAsk reverts an answer. The waiting tasks use their guess until the ASK is answered again.
func (f *reducer) reopenAsk() {
	ask, _ := f.FindAskByAnswer(f.Cause)
	ask.Resolved, ask.Answer = EventRef{}, ""
	asks.Put(f.view, encodeIDKey(ask.OpenEvent.ID), ask)
	openAsks.Put(f.view, encodeIDKey(ask.OpenEvent.ID), true)
	if ask.Body.Kind == events.Consent {
		return // the proposal is pending again, and no task needs to rerun
	}
	for task := range f.ListWaitingTasks(ask.OpenEvent.ID) {
		if _, exists := f.GetTask(task); exists {
			f.addReason(task, Reason{Kind: AnswerReason, Event: f.ref, About: ask.OpenEvent.ID})
		}
	}
}
