package state

import (
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/table"
)

// tasksByValue indexes the tasks with several captures by each of their values.
var tasksByValue = table.New[events.TaskID]('*') // key: subscription, "name=value", subject

// listValueKeys returns the keys of the task id in tasksByValue.
func listValueKeys(id events.TaskID) (keys []string) {
	department, name, subject := id.Split()
	for assignment := range strings.SplitSeq(subject, "/") {
		if assignment != subject && strings.Contains(assignment, "=") {
			keys = append(keys, joinKey(joinKey(department+"/"+name, assignment), subject))
		}
	}
	return keys
}

// listExistingTasks returns the tasks of subscription that have the values of partialSubject, other than [config.AnyValue].
func (s *State) listExistingTasks(department string, subscription *config.Subscription, partialSubject string) (ids []events.TaskID) {
	assignments := slices.DeleteFunc(strings.Split(partialSubject, "/"), func(assignment string) bool { return strings.HasSuffix(assignment, config.AnyValue) })
	if len(assignments) == 0 {
		for id := range s.ListTaskInstances(department, subscription.Name) {
			ids = append(ids, id)
		}
		return ids
	}
	for id := range tasksByValue.ScanValues(s.view, joinKey(joinKey(department+"/"+subscription.Name, assignments[0]), "")) {
		if !slices.ContainsFunc(assignments[1:], func(assignment string) bool { return !strings.Contains(string(id)+"/", "/"+assignment+"/") }) {
			ids = append(ids, id)
		}
	}
	return ids
}

// ListTaskSubjects returns the sorted subjects that the current files define for subscription. Each has the values of
// partialSubject, other than [config.AnyValue].
func (s *State) ListTaskSubjects(subscription *config.Subscription, partialSubject string) []string {
	return s.joinSources(subscription, partialSubject, "")
}

// joinSources is [State.ListTaskSubjects], but assumes that matchedSource has a file for partialSubject.
func (s *State) joinSources(subscription *config.Subscription, partialSubject string, matchedSource config.Pattern) []string {
	capture, subjects := subscription.Capture(), subscription.BindListedValues(partialSubject)
	for _, source := range subscription.ListSources() {
		if source == matchedSource {
			continue
		}
		var boundSubjects []string
		for _, subject := range subjects {
			for lock := range s.ListMatchingLocks(source, subject) {
				boundSubject, _ := source.BindPath(lock.Path, capture, subject)
				boundSubjects = append(boundSubjects, boundSubject)
			}
		}
		slices.Sort(boundSubjects)
		subjects = slices.Compact(boundSubjects)
	}
	slices.Sort(subjects)
	return slices.DeleteFunc(subjects, func(subject string) bool { return !subscription.Target.AllowsSubject(subject) })
}

// ListSourceSubjects returns the sorted subjects that the source files define for capture.
func (s *State) ListSourceSubjects(capture string) (subjects []string) {
	for _, subscription := range s.council.ListSourceTasks(capture) {
		subjects = append(subjects, s.ListTaskSubjects(subscription, config.AnyValue)...)
	}
	slices.Sort(subjects)
	return slices.Compact(subjects)
}

// hasSubject reports whether the current files define subject for subscription.
func (s *State) hasSubject(subscription *config.Subscription, subject string) bool {
	return s.wouldHaveSubject(subscription, "", subject)
}

// wouldHaveSubject is [State.hasSubject], but assumes that matchedSource has a file for subject.
func (s *State) wouldHaveSubject(subscription *config.Subscription, matchedSource config.Pattern, subject string) bool {
	return subscription.Target.AllowsSubject(subject) &&
		!slices.ContainsFunc(subscription.ListSources(), func(source config.Pattern) bool { return source != matchedSource && !s.HasMatch(source, subject) })
}

// IsRetired reports whether the subject of the task id no longer exists: one of its sources has no file, or the target does not
// allow one of its values.
func (s *State) IsRetired(id events.TaskID) bool {
	_, subscription := s.council.FindSubscription(id)
	_, _, subject := id.Split()
	return subscription.Capture() != "" && !s.hasSubject(subscription, subject)
}

// reconcileExclusion keeps the task id due, so that it deletes its artifacts, while its target does not allow its subject.
func (f *reducer) reconcileExclusion(id events.TaskID, previousCouncil *config.Council) {
	_, subscription := f.council.FindSubscription(id)
	_, previous := previousCouncil.FindSubscription(id)
	_, _, subject := id.Split()
	switch isAllowed, wasAllowed := subscription.Target.AllowsSubject(subject), previous.Target.AllowsSubject(subject); {
	case wasAllowed && !isAllowed:
		f.addReason(id, Reason{Kind: EventReason, Event: f.ref, IsRemoved: true})
	case !wasAllowed && isAllowed:
		for _, reason := range f.ListReasons(id) {
			if reason.Kind == EventReason && reason.IsRemoved {
				f.removeReason(id, reason.encodeKey(id))
			}
		}
	}
}
