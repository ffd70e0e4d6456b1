package state

import (
	"iter"
	"slices"

	"spiral/events"
)

// Task is the state of a task that persists between wakes.
type Task struct {
	// HasWorked is true if the task has had a wake since its gate opened.
	HasWorked bool
	// WakeCount is the number of recorded wakes. A wake uses it to detect that another machine ran the task first.
	WakeCount int
	// RoundCount is the number of rounds since the person's event at position Origin.
	RoundCount int
	Origin     int64
	Rationale  string
	// Asks lists the ASKs that the task depends on, oldest first.
	Asks []events.ID
	// Undos lists the task's revisions that people reverted.
	Undos []Undo
	// Guesses lists the answers that the task's current work assumes for its questions.
	Guesses []events.AssumedAnswer
}

// DueCounts counts a task's wake reasons.
type DueCounts struct {
	_           struct{} `cbor:",toarray"`
	ReasonCount int
	// BackEdgeCount is the number of reasons that are artifacts of later tasks.
	BackEdgeCount int
	// RemovedInputCount is the number of reasons that are deletions of the task's first input.
	RemovedInputCount int
}

// ReasonKind classifies a wake reason.
type ReasonKind int

// The kinds of reason, in ascending priority for selection as a wake's cause.
const (
	GateReason ReasonKind = iota
	PathReason
	// CommandReason means that the task's command, one of its command checks, or a file that such a check receives has changed,
	// or that a person discarded a proposal that a check held.
	CommandReason
	EventReason
	// DeletionReason means that a person deleted an output of the task that a gate or another task needs.
	DeletionReason
	AnswerReason
	FlagReason
)

// Reason is a change or an event that a task has not yet evaluated.
type Reason struct {
	_    struct{} `cbor:",toarray"`
	Kind ReasonKind
	// Path is set for a PathReason.
	Path  string
	Event EventRef
	// About is the ID of the FLAG or the ASK that Event concerns.
	About events.ID
	// UsesRound is true if the council revisits the task without a person's action.
	UsesRound  bool
	IsBackEdge bool
	IsRemoved  bool
	// IsContained is true if the reason results only from a ruling with [events.Ruling.IsContained].
	IsContained bool
	// IsRedo is true if Event is a request to redo the task with its current instructions.
	IsRedo bool
}

func (r *Reason) encodeKey(task events.TaskID) string {
	if r.Kind == PathReason {
		return pathReasonKey(task, r.Path)
	}
	return eventReasonKey(task, r.Event.ID)
}

func pathReasonKey(task events.TaskID, path string) string { return joinKey(string(task), "p"+path) }

func eventReasonKey(task events.TaskID, id events.ID) string {
	return joinKey(string(task), "e"+encodeIDKey(id))
}

// GetTask returns a task's row.
func (s *State) GetTask(id events.TaskID) (Task, bool) { return tasks.Get(s.view, string(id)) }

// ListTasks yields every task.
func (s *State) ListTasks() iter.Seq2[events.TaskID, Task] {
	return keyByTaskID(tasks.Scan(s.view, ""))
}

func keyByTaskID[Row any](rows iter.Seq2[string, Row]) iter.Seq2[events.TaskID, Row] {
	return func(yield func(events.TaskID, Row) bool) {
		for id, row := range rows {
			if !yield(events.TaskID(id), row) {
				return
			}
		}
	}
}

// ListTaskInstances yields the tasks of one subscription.
func (s *State) ListTaskInstances(department, name string) iter.Seq2[events.TaskID, Task] {
	return func(yield func(events.TaskID, Task) bool) {
		singletonID := events.NewTaskID(department, name, "")
		if task, ok := s.GetTask(singletonID); ok {
			yield(singletonID, task)
			return
		}
		keyByTaskID(tasks.Scan(s.view, string(singletonID)+"/"))(yield)
	}
}

// CountTasks returns the number of tasks of department.
func (s *State) CountTasks(department string) int { return taskCounts.GetOrZero(s.view, department) }

// ListDueTasks yields every task that has a reason to wake.
func (s *State) ListDueTasks() iter.Seq2[events.TaskID, DueCounts] {
	return keyByTaskID(dueTasks.Scan(s.view, ""))
}

// IsDue reports whether a task has a reason to wake.
func (s *State) IsDue(id events.TaskID) bool { return dueTasks.Has(s.view, string(id)) }

// ListReasons returns the pending wake reasons of the task id.
func (s *State) ListReasons(id events.TaskID) []Reason {
	return slices.Collect(reasons.ScanValues(s.view, joinKey(string(id), "")))
}

// GetEvaluatedVersion returns the version of path that the task id last evaluated, or zero.
func (s *State) GetEvaluatedVersion(id events.TaskID, path string) events.Hash {
	return evaluatedInputs.GetOrZero(s.view, joinKey(string(id), path))
}

// ListEvaluatedInputs yields the version of each input that a task last evaluated.
func (s *State) ListEvaluatedInputs(id events.TaskID) iter.Seq2[string, events.Hash] {
	return scanSuffixes(s.view, evaluatedInputs, joinKey(string(id), ""))
}

func (f *reducer) ensureTask(id events.TaskID) {
	if _, ok := f.GetTask(id); !ok {
		tasks.Put(f.view, string(id), Task{})
		for _, key := range listValueKeys(id) {
			tasksByValue.Put(f.view, key, id)
		}
		taskCounts.Put(f.view, id.Department(), f.CountTasks(id.Department())+1)
	}
}

func (f *reducer) dropTask(id events.TaskID) {
	task, _ := f.GetTask(id)
	f.closeTaskFlags(id)
	f.unsubscribeFromAsks(id, task.Asks, nil)
	f.removeReasons(id)
	f.clearOutdated(id)
	evaluatedInputs.DeletePrefix(f.view, joinKey(string(id), ""))
	tasks.Delete(f.view, string(id))
	for _, key := range listValueKeys(id) {
		tasksByValue.Delete(f.view, key)
	}
	candidates.Delete(f.view, string(id))
	taskCounts.Put(f.view, id.Department(), f.CountTasks(id.Department())-1)
}

func (f *reducer) addReason(id events.TaskID, reason Reason) {
	key := reason.encodeKey(id)
	f.ensureTask(id)
	f.removeReason(id, key)
	reasons.Put(f.view, key, reason)
	f.countReason(id, reason, +1)
}

func (f *reducer) removeReason(id events.TaskID, key string) {
	if reason, ok := reasons.Get(f.view, key); ok {
		reasons.Delete(f.view, key)
		f.countReason(id, reason, -1)
	}
}

func (f *reducer) removeReasons(id events.TaskID) {
	for key := range reasons.Scan(f.view, joinKey(string(id), "")) {
		f.removeReason(id, key)
	}
}

func (f *reducer) countReason(id events.TaskID, reason Reason, delta int) {
	count := dueTasks.GetOrZero(f.view, string(id))
	if count.ReasonCount += delta; reason.IsBackEdge {
		count.BackEdgeCount += delta
	}
	if reason.IsRemoved {
		count.RemovedInputCount += delta
	}
	if count.ReasonCount == 0 {
		dueTasks.Delete(f.view, string(id))
	} else {
		dueTasks.Put(f.view, string(id), count)
	}
}
