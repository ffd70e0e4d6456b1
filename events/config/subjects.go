package config

import (
	"slices"
	"strings"
)

// Capture returns the captures that create one task per subject, in the form of [Pattern.Capture], or "" for a single task.
func (s *Subscription) Capture() string {
	if s.Target != "" {
		return s.Target.Capture()
	}
	capture := ""
	for _, pattern := range s.Paths {
		if patternCapture := pattern.Capture(); capture == "" {
			capture = patternCapture
		} else if patternCapture != "" && patternCapture != capture {
			capture = formatCapture(slices.Compact(Pattern(capture + "/" + patternCapture).ListCaptureNames()))
		}
	}
	return capture
}

// ListSources returns the patterns whose files define the task's subjects: for each capture whose values the target does not
// list, the first of `paths` that has it.
func (s *Subscription) ListSources() (sources []Pattern) {
	capture := s.Capture()
	if capture == "" || len(s.Paths) == 0 {
		return nil
	}
	if s.Paths[0].Capture() == capture && !strings.Contains(string(s.Target), "=") {
		return s.Paths[:1:1]
	}
	definedNames := s.listNamesWithValues()
	for _, pattern := range s.Paths {
		if names := pattern.ListCaptureNames(); slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(definedNames, name) }) {
			sources, definedNames = append(sources, pattern), append(definedNames, names...)
		}
	}
	return sources
}

// listNamesWithValues returns the names of the captures whose values the target lists.
func (s *Subscription) listNamesWithValues() (names []string) {
	for _, c := range s.Target.listCaptures() {
		if c.isList() {
			names = append(names, c.name)
		}
	}
	return names
}

// IsSource reports whether path is one of the files that define subject.
func (s *Subscription) IsSource(path, subject string) bool {
	return slices.ContainsFunc(s.ListSources(), func(source Pattern) bool { return source.MatchesSubject(path, subject) })
}

// BindListedValues returns partialSubject with each combination of the target's listed values in place of [AnyValue].
func (s *Subscription) BindListedValues(partialSubject string) []string {
	subjects := []string{partialSubject}
	for _, c := range s.Target.listCaptures() {
		if !c.isList() || GetSubjectValue(partialSubject, c.name) != AnyValue {
			continue
		}
		var boundSubjects []string
		for _, subject := range subjects {
			for _, value := range c.listValues() {
				boundSubjects = append(boundSubjects, BuildSubject(s.Capture(), func(name string) string {
					if name == c.name {
						return value
					}
					return GetSubjectValue(subject, name)
				}))
			}
		}
		subjects = boundSubjects
	}
	return subjects
}

// hasSubjectForm reports whether subject has a value for exactly the task's captures.
func (s *Subscription) hasSubjectForm(subject string) bool {
	capture := s.Capture()
	return subject != "" && strings.Contains(subject, "/") == strings.Contains(capture, "/") && ProjectSubject(subject, capture) == subject
}

// normalizeCaptures moves the task's first source to the front of `paths`, where the main input is. It also excludes from the
// target the inputs that the task must not write, such as docs/en/{page}.md from docs/{language}/{page}.md.
func (s *Subscription) normalizeCaptures() {
	if sources := s.ListSources(); len(sources) > 0 {
		firstSource := sources[0]
		index := slices.Index(s.Paths, firstSource)
		s.Paths = slices.Concat([]Pattern{firstSource}, s.Paths[:index], s.Paths[index+1:])
	}
	for _, pattern := range s.Paths {
		if s.Target != "" {
			s.Target = s.Target.ExcludeOverlap(pattern)
		}
	}
}

// ListSourceTasks returns the tasks that define the subjects of capture: those with that capture whose sources no such task
// writes or, if there is none, all of them. It omits a task that has the same subjects as an earlier one.
func (c *Council) ListSourceTasks(capture string) []*Subscription {
	var candidates []*Subscription
	var targets []Pattern
	for _, task := range c.ListSubscriptions() {
		if capture == "" || task.Capture() != capture {
			continue
		}
		if strings.Contains(string(task.Target), "=") || !slices.ContainsFunc(candidates, func(other *Subscription) bool {
			return !strings.Contains(string(other.Target), "=") && slices.Equal(other.ListSources(), task.ListSources())
		}) {
			candidates = append(candidates, task)
		}
		if task.Target != "" {
			targets = append(targets, task.Target)
		}
	}
	tasks := slices.DeleteFunc(slices.Clone(candidates), func(task *Subscription) bool {
		return slices.ContainsFunc(task.ListSources(), func(source Pattern) bool { return slices.ContainsFunc(targets, source.Overlaps) })
	})
	if len(tasks) == 0 {
		return candidates
	}
	return tasks
}

// ListSourcePatterns returns the sources of the tasks that [Council.ListSourceTasks] returns.
func (c *Council) ListSourcePatterns(capture string) (patterns []Pattern) {
	for _, task := range c.ListSourceTasks(capture) {
		patterns = append(patterns, task.ListSources()...)
	}
	return patterns
}

// ReadCaptureNames returns the names of the captures of one task, without loading the council. It returns nil if the task cannot be read.
func ReadCaptureNames(read Source, departmentName, taskName string) []string {
	department, subscriptions := Department{Name: departmentName}, subscriptionList{}
	if readTOML(read, department.SubscriptionsPath(), &subscriptions) != nil {
		return nil
	}
	if department.Tasks = subscriptions.Tasks; department.FindTask(taskName) == nil {
		return nil
	}
	return Pattern(department.FindTask(taskName).Capture()).ListCaptureNames()
}
