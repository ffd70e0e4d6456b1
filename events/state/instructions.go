package state

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/table"
)

// A task is outdated if its last model call had other instructions than the current ones. Its instructions are its sections of
// the skill and the rubric, and its department's references. Only changes to the configuration add rows, so that the fold of
// ordinary work costs almost nothing.
var (
	instructionVersions = table.New[instructionVersion]('[') // key: department/task
	outdatedTasks       = table.New[OutdatedTask](']')       // key: task
	outdatedTotals      = table.New[OutdatedWork]('`')       // key: department
)

type instructionVersion struct {
	Key events.Key
	// SkillVersion and Change are the department's version and the event at which Key last changed.
	SkillVersion int
	Change       events.ID
	// IsFollowed is false if code, which reads no instructions, performs the task.
	IsFollowed bool
}

// OutdatedWork counts work that was done with earlier instructions.
type OutdatedWork struct {
	// ArtifactCount omits the files that a person wrote or froze. ReviewCount counts the tasks without a target.
	ArtifactCount int `json:"artifacts"`
	ReviewCount   int `json:"reviews"`
}

// IsZero reports whether there is nothing to redo.
func (w OutdatedWork) IsZero() bool { return w == OutdatedWork{} }

// Add adds other, multiplied by factor, to w.
func (w *OutdatedWork) Add(other OutdatedWork, factor int) {
	w.ArtifactCount, w.ReviewCount = w.ArtifactCount+factor*other.ArtifactCount, w.ReviewCount+factor*other.ReviewCount
}

func (w OutdatedWork) String() string {
	switch artifacts, reviews := events.FormatCount(w.ArtifactCount, "artifact"), events.FormatCount(w.ReviewCount, "review"); {
	case w.ReviewCount == 0:
		return artifacts
	case w.ArtifactCount == 0:
		return reviews
	default:
		return artifacts + " and " + reviews
	}
}

// OutdatedTask is the row of an outdated task.
type OutdatedTask struct {
	Work OutdatedWork
	// ProtectedCount counts the task's files that a person wrote or froze.
	ProtectedCount int
	// Key identifies the instructions that the task last had, or is zero if they are unknown.
	Key events.Key
}

// GetOutdatedWork returns the total of the outdated tasks of department. It reads one row.
func (s *State) GetOutdatedWork(department string) OutdatedWork {
	return outdatedTotals.GetOrZero(s.view, department)
}

// ListOutdatedTasks yields the outdated tasks.
func (s *State) ListOutdatedTasks() iter.Seq2[events.TaskID, OutdatedTask] {
	return keyByTaskID(outdatedTasks.Scan(s.view, ""))
}

// FindInstructionChange returns the event that last changed the instructions of the task id.
func (s *State) FindInstructionChange(id events.TaskID) events.ID {
	return s.getInstructionVersion(id).Change
}

func (s *State) getInstructionVersion(id events.TaskID) instructionVersion {
	department, name, _ := id.Split()
	return instructionVersions.GetOrZero(s.view, department+"/"+name)
}

// trackInstructions updates the outdated tasks after a change to the configuration.
func (f *reducer) trackInstructions() {
	if f.council.Format < 3 {
		return
	}
	for department, subscription := range f.council.ListSubscriptions() {
		keyParts := []string{subscription.InstructionsKey.String()}
		for lock := range f.ListLocks(department.FilePath(config.ReferencesDir)) {
			keyParts = append(keyParts, lock.Path, lock.Blob.String())
		}
		rowKey := department.Name + "/" + subscription.Name
		previous := instructionVersions.GetOrZero(f.view, rowKey)
		current := previous
		if key := events.NewKey(keyParts...); key != previous.Key {
			current = instructionVersion{Key: key, SkillVersion: f.SkillVersion(department.Name), Change: f.ID}
		}
		current.IsFollowed = !subscription.Routed && !subscription.IsObserver() && !subscription.IsRulingTask(department) && !subscription.IsByCode() &&
			f.council.SelectModel(department.Name, events.Generator) != config.BuiltinModel
		if current != previous {
			instructionVersions.Put(f.view, rowKey, current)
			f.markOutdatedTasks(department.Name, subscription.Name, previous, current)
		}
	}
}

func (f *reducer) markOutdatedTasks(department, name string, previous, current instructionVersion) {
	for id, task := range f.ListTaskInstances(department, name) {
		switch row, isOutdated := outdatedTasks.Get(f.view, string(id)); {
		case isOutdated && (row.Key == current.Key || !current.IsFollowed):
			f.clearOutdated(id)
		case isOutdated, !task.HasWorked, !previous.IsFollowed, !current.IsFollowed:
		case !slices.ContainsFunc(f.ListReasons(id), func(reason Reason) bool { return reason.IsRedo }):
			f.markOutdated(id, previous.Key)
		}
	}
}

// markOutdated records that the task id last had the instructions key, and counts its files.
func (f *reducer) markOutdated(id events.TaskID, key events.Key) {
	f.clearOutdated(id)
	row := OutdatedTask{Key: key}
	_, _, subject := id.Split()
	if _, subscription := f.council.FindSubscription(id); subscription.Target == "" {
		row.Work.ReviewCount = 1
	} else {
		for lock := range f.ListMatchingLocks(subscription.Target, subject) {
			if lock.ByPerson || lock.IsPinned {
				row.ProtectedCount++
			} else {
				row.Work.ArtifactCount++
			}
		}
	}
	outdatedTasks.Put(f.view, string(id), row)
	f.addOutdatedWork(id, row.Work, +1)
}

func (f *reducer) clearOutdated(id events.TaskID) {
	if row, isOutdated := outdatedTasks.Get(f.view, string(id)); isOutdated {
		outdatedTasks.Delete(f.view, string(id))
		f.addOutdatedWork(id, row.Work, -1)
	}
}

func (f *reducer) addOutdatedWork(id events.TaskID, work OutdatedWork, factor int) {
	total := f.GetOutdatedWork(id.Department())
	total.Add(work, factor)
	outdatedTotals.Put(f.view, id.Department(), total)
}

func (f *reducer) recountOutdated(id events.TaskID) {
	if row, isOutdated := outdatedTasks.Get(f.view, string(id)); isOutdated {
		f.markOutdated(id, row.Key)
	}
}

// recountAfterPersonAction recounts the files of the outdated tasks whose files a person changed, froze or thawed.
func (f *reducer) recountAfterPersonAction() {
	writers := map[events.TaskID]bool{}
	for _, change := range f.Changes {
		writers[f.council.FindWriterTask(change.Path)] = true
	}
	if f.Type() == events.LockChanged && f.Target != "" {
		for lock := range f.ListLocksUnder(f.Target) {
			writers[f.council.FindWriterTask(lock.Path)] = true
		}
	}
	for id := range writers {
		f.recountOutdated(id)
	}
}

// trackWakeInstructions updates whether the task of wake is outdated. The instructions may have changed during the wake.
func (f *reducer) trackWakeInstructions(wake *events.Wake) {
	if len(wake.Calls) == 0 {
		f.recountOutdated(wake.Task)
		return
	}
	_, versionText, _ := strings.CutLast(f.Actor.Skill, "@v")
	skillVersion, err := strconv.Atoi(versionText)
	if current := f.getInstructionVersion(wake.Task); err == nil && skillVersion < current.SkillVersion && current.IsFollowed {
		f.markOutdated(wake.Task, events.Key{})
	} else {
		f.clearOutdated(wake.Task)
	}
}

func (f *reducer) applyRedo(redo *events.Redo) {
	for _, id := range redo.Tasks {
		f.clearOutdated(id)
		f.addReason(id, Reason{Kind: EventReason, Event: f.ref, IsRedo: true})
	}
}
