package query

import (
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/plan"
	"spiral/events/state"
)

// OutdatedDepartment is the work that a department did with an earlier version of its skill.
type OutdatedDepartment struct {
	Name string `json:"department"`
	state.OutdatedWork
}

// Describe returns a sentence that states the work, without a final period.
func (d OutdatedDepartment) Describe() string {
	verb := " were"
	if d.ArtifactCount+d.ReviewCount == 1 {
		verb = " was"
	}
	return d.OutdatedWork.String() + " of " + d.Name + verb + " made with an earlier version of its skill"
}

// ListOutdatedDepartments returns the departments that have outdated work. It reads one row for each department.
func (t Timeline) ListOutdatedDepartments() (departments []OutdatedDepartment) {
	for _, name := range t.State.Council().Order {
		if work := t.State.GetOutdatedWork(name); !work.IsZero() {
			departments = append(departments, OutdatedDepartment{name, work})
		}
	}
	return departments
}

// RedoPreview describes the effect of redoing outdated work.
type RedoPreview struct {
	state.OutdatedWork
	// ProtectedCount counts the selected files that a person wrote or froze. They change only with consent.
	ProtectedCount int             `json:"protected"`
	Stale          plan.StaleTasks `json:"stale"`
	Cost           CostEstimate    `json:"cost"`
}

// PreviewRedo selects the outdated tasks that match one of scopes, or all if there is none. A scope is a department, a task, or
// the path of a file or directory. It omits a task whose files are all protected, and does not set Cost.
func (t Timeline) PreviewRedo(scopes []string) (preview RedoPreview) {
	var tasks []events.TaskID
	for id, task := range t.State.ListOutdatedTasks() {
		if len(scopes) > 0 && !slices.ContainsFunc(scopes, func(scope string) bool { return t.isTaskInScope(id, scope) }) {
			continue
		}
		preview.Add(task.Work, 1)
		if preview.ProtectedCount += task.ProtectedCount; !task.Work.IsZero() {
			tasks = append(tasks, id)
		}
	}
	preview.Stale = plan.ListStaleTasks(t.State, nil, tasks)
	return preview
}

// IsTaskScope reports whether scope names a department or a task. With a final slash, it names a directory instead.
func (t Timeline) IsTaskScope(scope string) bool {
	_, subscription := t.State.Council().FindSubscription(events.TaskID(scope))
	return subscription != nil && !strings.HasSuffix(scope, "/") || t.State.Council().FindDepartment(scope) != nil
}

func (t Timeline) isTaskInScope(id events.TaskID, scope string) bool {
	_, subscription := t.State.Council().FindSubscription(id)
	_, _, subject := id.Split()
	if t.IsTaskScope(scope) {
		return strings.HasPrefix(string(id)+"/", scope+"/")
	}
	scope = strings.TrimSuffix(scope, "/") + "/"
	for _, pattern := range subscription.ListCheckedPatterns() {
		for lock := range t.State.ListMatchingLocks(pattern, subject) {
			if strings.HasPrefix(lock.Path+"/", scope) {
				return true
			}
		}
	}
	return false
}
