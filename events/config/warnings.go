package config

import (
	"slices"

	"spiral/events"
)

// WarnOfMissingInputs records a warning for each task that nothing can wake, and for each gate requirement that nothing can meet,
// until a person adds a file. paths lists the existing files.
func (r *Report) WarnOfMissingInputs(council *Council, paths []string) {
	if council.Template != "" {
		return // the template's importer supplies the first inputs
	}
	hasFile := func(pattern Pattern) bool {
		return slices.ContainsFunc(paths, func(path string) bool { return pattern.MatchesSubject(path, AnyValue) && !events.IsConfig(path) })
	}
	var reachableTargets []Pattern
	isAvailable := func(pattern Pattern) bool {
		return slices.ContainsFunc(reachableTargets, pattern.Overlaps) || hasFile(pattern)
	}
	blockedTasks := council.ListOrderedTasks()
	for previousCount := 0; previousCount != len(blockedTasks); {
		previousCount = len(blockedTasks)
		blockedTasks = slices.DeleteFunc(blockedTasks, func(task OrderedTask) bool {
			canWake := len(task.listMissingInputs(isAvailable)) == 0
			if canWake && task.Target != "" {
				reachableTargets = append(reachableTargets, task.Target)
			}
			return canWake
		})
	}
	isWritten := func(pattern Pattern) bool {
		return slices.ContainsFunc(council.ListOrderedTasks(), func(task OrderedTask) bool { return task.Target != "" && task.Target.Overlaps(pattern) })
	}
	// Omit the tasks that only wait for a reported task, unless all of them wait for each other.
	lacksWriter := func(task OrderedTask) bool {
		return !slices.ContainsFunc(task.listMissingInputs(isAvailable), isWritten)
	}
	isCycle := !slices.ContainsFunc(blockedTasks, lacksWriter)
	for _, task := range blockedTasks {
		if pattern := task.listMissingInputs(isAvailable)[0]; isCycle || lacksWriter(task) {
			r.AddWarning(task.Department.LocateTask(task.Subscription).WithValue("paths", pattern), "Add such a file, or correct the pattern.",
				"nothing can wake task %q: no file matches %q, and no task that can run writes one", task.Name, pattern)
		}
	}
	for i, gate := range council.Gates {
		for _, pattern := range gate.Requires {
			isInput := func(task OrderedTask) bool { return slices.ContainsFunc(task.Paths, pattern.Overlaps) }
			if !isWritten(pattern) && !hasFile(pattern) && !slices.ContainsFunc(blockedTasks, isInput) {
				r.AddWarning(LocateGate(i).WithValue("requires", pattern), "Add such a file, or use a task's target.", "gate %s cannot close: no file matches %q, and no task writes one", gate.Name, pattern)
			}
		}
	}
}

// listMissingInputs returns the patterns for lack of which the task cannot wake.
func (s *Subscription) listMissingInputs(isAvailable func(Pattern) bool) []Pattern {
	if sources := s.ListSources(); len(sources) > 0 {
		return slices.DeleteFunc(slices.Clone(sources), isAvailable)
	}
	if len(s.Events) > 0 || slices.ContainsFunc(s.Paths, isAvailable) {
		return nil
	}
	return s.Paths
}

// LocateGate returns the location of the [[gate]] with the given index.
func LocateGate(index int) Location {
	return Location{File: events.SettingsFile, Table: "gate", Index: index}
}
