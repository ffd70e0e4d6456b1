package state

import (
	"cmp"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/table"
)

var upgrades = table.NewGrowing[bool]('~') // key: position

// IsUpgradePosition reports whether `spiral upgrade` made the event at position.
func (s *State) IsUpgradePosition(position int64) bool {
	return upgrades.Has(s.view, encodeAscending(position))
}

// selectReasonEvent returns the event that a task's wake reason for lock is attributed to: the upgrade that made lock an input of
// the task, or else the last write of lock.
func (f *reducer) selectReasonEvent(id events.TaskID, lock Lock) EventRef {
	if f.Step.Council == nil {
		return lock.LastWrite
	}
	switch reason, exists := reasons.Get(f.view, pathReasonKey(id, lock.Path)); {
	case exists && f.IsUpgradePosition(reason.Event.Position):
		return reason.Event
	case !exists && f.IsUpgrade():
		return f.ref
	}
	return lock.LastWrite
}

// wakeIfTargetChanged wakes the task id if it writes another target than it did in previousCouncil.
func (f *reducer) wakeIfTargetChanged(id events.TaskID, previousCouncil *config.Council) {
	_, previous := previousCouncil.FindSubscription(id)
	_, _, subject := id.Split()
	if _, current := f.council.FindSubscription(id); previous != nil && current.Target != "" && current.ExpandTarget(subject) != previous.ExpandTarget(subject) {
		f.wakeIfWorked(id)
	}
}

// applyFormat3Repairs wakes the tasks whose output may be incorrect under formats 1 and 2. It runs once, when a log is upgraded
// to format 3.
func (f *reducer) applyFormat3Repairs() {
	for lock := range f.ListAllLocks() {
		f.notifyWriterOfDeletion(lock)
	}
	oldestPositionByTask := f.findOldestChangesByPeople()
	f.wakeUntrackedTasks(oldestPositionByTask)
	f.wakeReadersOfSharedInputs(oldestPositionByTask)
}

// findOldestChangesByPeople returns, for each task, the position of the oldest active note on its output or edit of its output.
func (s *State) findOldestChangesByPeople() map[events.TaskID]int64 {
	oldestPositionByTask := map[events.TaskID]int64{}
	recordPosition := func(id events.TaskID, position int64) {
		oldestPositionByTask[id] = min(cmp.Or(oldestPositionByTask[id], position), position)
	}
	for flag := range s.ListFlags() {
		if flag.ByPerson && !flag.Anchor.IsDropped {
			recordPosition(flag.AssignedTask, flag.RaiseEvent.Position)
		}
	}
	for lock := range s.ListLocks("") {
		if lock.ByPerson && !lock.Base.IsZero() {
			recordPosition(s.council.FindWriterTask(lock.Path), lock.LastWrite.Position)
		}
	}
	return oldestPositionByTask
}

// wakeUntrackedTasks wakes each per-subject task that writes a directory and whose inputs changed after a person annotated or
// edited one of its files. Formats 1 and 2 did not move such a note or edit with its passage.
func (f *reducer) wakeUntrackedTasks(oldestPositionByTask map[events.TaskID]int64) {
	for id, position := range oldestPositionByTask {
		_, subscription := f.council.FindSubscription(id)
		if subscription == nil || subscription.Capture() == "" || !strings.HasSuffix(string(subscription.Target), "/") {
			continue
		}
		for path := range f.ListEvaluatedInputs(id) {
			if f.State.GetLock(path).LastWrite.Position > position {
				f.wakeIfWorked(id)
				break
			}
		}
	}
}

// wakeReadersOfSharedInputs wakes each per-subject task that reads a file shared by all subjects, if a person annotated or
// edited that file. Releases before format 3 marked such an input as evaluated even if they did not apply the change.
func (f *reducer) wakeReadersOfSharedInputs(oldestPositionByTask map[events.TaskID]int64) {
	for lock := range f.ListLocks("") {
		writer := f.council.FindWriterTask(lock.Path)
		if _, _, subject := writer.Split(); writer == "" || subject != "" || oldestPositionByTask[writer] == 0 {
			continue
		}
		f.ForEachSubscriber(lock.Path, func(id events.TaskID, subscription *config.Subscription) {
			if subscription.Capture() != "" && subscription.Target != "" && isSharedInput(subscription, lock.Path) {
				f.wakeIfWorked(id)
			}
		})
	}
}

// isSharedInput reports whether path is an input of every task of subscription.
func isSharedInput(subscription *config.Subscription, path string) bool {
	return slices.ContainsFunc(subscription.Paths, func(pattern config.Pattern) bool {
		subject, isMatch := pattern.Match(path)
		return isMatch && subject == ""
	})
}
