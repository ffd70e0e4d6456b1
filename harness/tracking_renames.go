package harness

import (
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/passage"
	"spiral/events/state"
	"spiral/gateway"
)

// minRetention is the fraction of a deleted source file that a new file must contain to count as a rename.
const minRetention = 0.5

// findRenamedSubject returns the subject that a deleted source file was renamed to, or "". It selects the file with the highest
// retention, among exact copies and files created with or after the deletion.
func (t *passageTracker) findRenamedSubject(pattern config.Pattern, capture, subject string) (newSubject string) {
	deletedLock := t.Snapshot.GetLock(pattern.Expand(subject))
	blob := t.findLastVersion(deletedLock)
	if deletedLock.Exists() || blob.IsZero() {
		return ""
	}
	text, bestRetention := t.readBlob(blob), minRetention
	for lock := range t.Snapshot.ListMatchingLocks(pattern, config.AnyValue) {
		if lock.Blob != blob && (lock.LastWrite.Position < deletedLock.LastWrite.Position || t.existedBefore(lock.Path, deletedLock.LastWrite.Position)) {
			continue
		}
		if retention := passage.MeasureRetention(text, t.readBlob(lock.Blob)); retention > bestRetention {
			newSubject, _ = pattern.BindPath(lock.Path, capture, subject)
			bestRetention = retention
		}
	}
	return newSubject
}

func (t *passageTracker) existedBefore(path string, position int64) bool {
	for pathEvent := range t.Snapshot.ListPathEvents(path) {
		if pathEvent.Version > 0 && pathEvent.Position < position {
			return !pathEvent.Blob.IsZero()
		}
	}
	return false
}

// transferProtectedFiles moves the protected files of a retired task to the target of its renamed subject, if there is one.
func (t *passageTracker) transferProtectedFiles() {
	for _, pattern := range t.Snapshot.Council().ListSourcePatterns(t.Subscription.Capture()) {
		if t.renamedSubject == "" {
			t.renamedSubject = t.findRenamedSubject(pattern, t.Subscription.Capture(), t.Subject)
		}
	}
	if t.renamedSubject == "" {
		return
	}
	t.proposal.Summary = "Removed, because " + t.Subject + " was renamed to " + t.renamedSubject + "."
	for _, lock := range t.protectedLocks {
		destination := t.Snapshot.GetLock(t.findRenamedPath(lock.Path, t.Snapshot))
		if destination.ByPerson || destination.IsPinned {
			continue
		}
		t.moves = append(t.moves, events.Move{From: lock.Path, To: destination.Path})
		t.writes = append(t.writes, gateway.Write{Path: destination.Path, Text: t.readBlob(lock.Blob), Delete: !lock.Exists()})
	}
}

// findRenamedPath returns the path that one of the task's files has after the rename of a subject, or "". The file is either an
// output of the old subject's task, or the renamed source itself.
func (t *passageTracker) findRenamedPath(path string, currentState *state.State) string {
	if t.renamedSubject != "" {
		return t.Subscription.ExpandTarget(t.renamedSubject) + strings.TrimPrefix(path, t.Target)
	}
	if currentState.GetLock(path).Exists() || t.Subject != "" {
		return ""
	}
	for _, department := range currentState.Council().Departments {
		for _, task := range department.Tasks {
			if task.Capture() == "" || !slices.Contains(currentState.Council().ListSourcePatterns(task.Capture()), task.Paths[0]) {
				continue
			}
			if subject, isSource := task.Paths[0].Match(path); isSource {
				if newSubject := t.findRenamedSubject(task.Paths[0], task.Paths[0].Capture(), subject); newSubject != "" {
					return task.Paths[0].Expand(newSubject)
				}
				return ""
			}
		}
	}
	return ""
}
