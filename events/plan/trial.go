package plan

import (
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/state"
)

// Trial is an end-to-end run on a few subjects, which checks the result before the remaining subjects incur any cost.
type Trial struct{ Subjects []string }

// FindSubjectsForPath returns the subjects that the file at path, or the files in that directory, belong to.
func FindSubjectsForPath(s *state.State, path string) (subjects []string) {
	for lock := range s.ListLocksUnder(path) {
		for _, task := range s.Council().ListSubscriptions() {
			for _, pattern := range append([]config.Pattern{task.Target}, task.Paths...) {
				if subject, ok := pattern.Match(lock.Path); ok && subject != "" && !slices.Contains(subjects, subject) {
					subjects = append(subjects, subject)
				}
			}
		}
	}
	return subjects
}

// IncludesTask reports whether the subject of the task id is in the trial.
func (t Trial) IncludesTask(id events.TaskID) bool {
	_, _, subject := id.Split()
	return slices.ContainsFunc(t.Subjects, func(trialSubject string) bool { return config.AreSubjectsRelated(trialSubject, subject) })
}

// ExcludesTask reports whether the task id has a subject outside the trial. Project-wide tasks and rulings are never excluded.
func (t Trial) ExcludesTask(council *config.Council, id events.TaskID) bool {
	_, subscription := council.FindSubscription(id)
	return len(t.Subjects) > 0 && subscription != nil && subscription.Capture() != "" && !t.IncludesTask(id)
}

// ListEarlyTasks returns the tasks that wait only for their gate to open, among the trial's tasks and the project-wide tasks that
// write their inputs. It returns nil while a blocking ASK is open.
func (t Trial) ListEarlyTasks(s *state.State) (earlyTasks []events.TaskID) {
	if len(t.Subjects) == 0 || ComputeConvergence(s).Asks > 0 {
		return nil
	}
	for department, task := range s.Council().ListSubscriptions() {
		subjects := t.Subjects
		if task.Capture() == "" && isInputOfSubjectTask(s.Council(), task.Target) {
			subjects = []string{""}
		}
		if strings.Contains(task.Capture(), "/") {
			subjects = slices.DeleteFunc(s.ListTaskSubjects(task, config.AnyValue), func(subject string) bool {
				return !t.IncludesTask(events.NewTaskID(department.Name, task.Name, subject))
			})
		}
		for _, subject := range subjects {
			id := events.NewTaskID(department.Name, task.Name, subject)
			if row, exists := s.GetTask(id); exists && !row.HasWorked && !task.Routed && !s.IsDue(id) {
				earlyTasks = append(earlyTasks, id)
			}
		}
	}
	return earlyTasks
}

// isInputOfSubjectTask reports whether a task that has subjects subscribes to a path in target.
func isInputOfSubjectTask(council *config.Council, target config.Pattern) bool {
	for _, reader := range council.ListSubscriptions() {
		if target != "" && reader.Capture() != "" && slices.ContainsFunc(reader.Paths, target.Overlaps) {
			return true
		}
	}
	return false
}

func (t Trial) String() string { return strings.Join(t.Subjects, ", ") }
