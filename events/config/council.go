// Package config loads a project's configuration: spiral.toml, the department directories and the roster. A [Council] returned
// by [Load] is validated and immutable.
package config

import (
	"iter"
	"slices"

	"spiral/events"
)

// Council is the complete project configuration. Only an owner may change it.
type Council struct {
	Settings
	// Departments are in the order of spiral.toml.
	Departments []Department
	Roster      Roster
}

// DepartmentIndex returns the index of name in the department order, or -1 if name is not a department.
func (c *Council) DepartmentIndex(name string) int { return slices.Index(c.Order, name) }

// FindDepartment returns the department of that name, or nil.
func (c *Council) FindDepartment(name string) *Department {
	if index := c.DepartmentIndex(name); index >= 0 {
		return &c.Departments[index]
	}
	return nil
}

// FindDepartmentWithPower returns the department whose allowlist grants power, or nil.
func (c *Council) FindDepartmentWithPower(power Power) *Department {
	return findFirst(c.Departments, func(d *Department) bool { return d.HasPower(power) })
}

// FindOwner returns the department that may write path, or nil.
func (c *Council) FindOwner(path string) *Department {
	return findFirst(c.Departments, func(d *Department) bool { return d.CanWrite(path) })
}

// ListSubscriptions yields every subscription with its department, in the order of the configuration.
func (c *Council) ListSubscriptions() iter.Seq2[*Department, *Subscription] {
	return func(yield func(*Department, *Subscription) bool) {
		for i := range c.Departments {
			department := &c.Departments[i]
			for j := range department.Tasks {
				if !yield(department, &department.Tasks[j]) {
					return
				}
			}
		}
	}
}

// FindSubscription returns the department and subscription that define task, or nils if the council does not define it.
func (c *Council) FindSubscription(task events.TaskID) (*Department, *Subscription) {
	departmentName, name, _ := task.Split()
	if department := c.FindDepartment(departmentName); department != nil {
		if subscription := department.FindTask(name); subscription != nil {
			return department, subscription
		}
	}
	return nil, nil
}

// FindWriterTask returns the task whose target matches path, or an empty ID.
func (c *Council) FindWriterTask(path string) events.TaskID {
	for department, task := range c.ListSubscriptions() {
		if subject, ok := task.Target.Match(path); ok && !task.IsRulingTask(department) {
			return events.NewTaskID(department.Name, task.Name, subject)
		}
	}
	return ""
}

// ShouldWake reports whether a change to path by writer wakes task, which subscribes to path. A task's own output never wakes
// it. Before format 3, other output of its department wakes it only if [Subscription.Own] is set.
func (c *Council) ShouldWake(task events.TaskID, writer, path string) bool {
	if writer != task.Department() {
		return true
	}
	if c.Format >= 3 {
		return c.FindWriterTask(path) != task
	}
	department, reader := c.FindSubscription(task)
	for i := 0; reader.Own && &department.Tasks[i] != reader; i++ {
		if _, matches := department.Tasks[i].Target.Match(path); matches {
			return true
		}
	}
	return false
}

// IsBackEdge reports whether writer's task for path comes after task in the order of stages, departments and tasks. Every
// dependency cycle contains a back edge, so counting each wake over a back edge as a round bounds every loop.
func (c *Council) IsBackEdge(task events.TaskID, writer, path string) bool {
	department, reader := c.FindSubscription(task)
	if writerDepartment := c.FindDepartment(writer); writerDepartment != nil {
		writerTask := findFirst(writerDepartment.Tasks, func(s *Subscription) bool { _, matches := s.Target.Match(path); return matches })
		if writerTask != nil && writerTask.Stage != reader.Stage {
			return writerTask.Stage > reader.Stage
		}
	}
	if writer != task.Department() || c.Format < 3 {
		return c.DepartmentIndex(writer) > c.DepartmentIndex(task.Department())
	}
	for i := 0; &department.Tasks[i] != reader; i++ {
		if _, matches := department.Tasks[i].Target.Match(path); matches {
			return false
		}
	}
	return true
}

func (c *Council) checkRoster() error {
	if c.Roster.FindFirstOwner() == "" {
		return newFileError(events.RosterFile, "the roster must list at least one owner")
	}
	for _, name := range c.Order {
		if signer := c.Roster.FindByName(name); signer == nil || signer.IsPerson() {
			return newFileError(events.RosterFile, "department %s needs a department key, and no person may use its name", name)
		}
	}
	return nil
}

// DefinesTask reports whether the council defines the task id, and id has a subject exactly if the subscription requires one.
func (c *Council) DefinesTask(id events.TaskID) bool {
	department, subscription := c.FindSubscription(id)
	_, _, subject := id.Split()
	if subscription != nil && subscription.Capture() != "" {
		return subscription.hasSubjectForm(subject)
	}
	return subscription != nil && (subject != "") == (subscription.Routed || subscription.IsRulingTask(department))
}

// findFirst returns a pointer to the first element of list that matches, or nil.
func findFirst[T any](list []T, matches func(*T) bool) *T {
	for i := range list {
		if matches(&list[i]) {
			return &list[i]
		}
	}
	return nil
}

// ListCodeTargets returns the targets of the tasks that code performs.
func (c *Council) ListCodeTargets() (targets []Pattern) {
	for _, task := range c.ListSubscriptions() {
		if task.IsByCode() {
			targets = append(targets, task.Target)
		}
	}
	return targets
}

// IsManagedReadme reports whether path is the README that Spiral keeps current. A README that a task reads or writes is an
// ordinary artifact.
func (c *Council) IsManagedReadme(path string) bool {
	if path != events.ReadmeFile || c.Format < 3 || MatchAny(c.Context.Paths, path) {
		return false
	}
	for _, task := range c.ListSubscriptions() {
		if MatchAny(task.Paths, path) || MatchAny([]Pattern{task.Target}, path) {
			return false
		}
	}
	return true
}
