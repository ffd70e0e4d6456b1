package state

import (
	"iter"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/table"
)

// unmetRequirements has a row for each pattern of a closed gate and each subject that no artifact satisfies.
var unmetRequirements = table.New[bool]('!') // key: pattern, subject

// HasUnmetRequirement reports whether a closed gate requires a missing artifact. It does not scan the artifacts.
func (s *State) HasUnmetRequirement() bool {
	for range unmetRequirements.Scan(s.view, "") {
		return true
	}
	return false
}

// ListClosedRequirements returns the patterns that the closed gates require, or nil before format 3.
func (s *State) ListClosedRequirements() (requiredPatterns []config.Pattern) {
	if s.council.Format < 3 {
		return nil
	}
	index, _ := s.FindCurrentGate()
	for _, gate := range s.council.Gates[:index] {
		requiredPatterns = append(requiredPatterns, gate.Requires...)
	}
	return requiredPatterns
}

// trackRequirements updates unmetRequirements for the files that the event added or deleted.
func (f *reducer) trackRequirements() {
	if f.Step.Council != nil {
		f.rebuildRequirements()
		return
	}
	addsOrDeletes := func(change events.Change) bool { return change.Old.IsZero() || change.New.IsZero() }
	if !slices.ContainsFunc(f.Changes, addsOrDeletes) {
		return
	}
	for _, pattern := range f.ListClosedRequirements() {
		sourceTasks := f.council.ListSourceTasks(pattern.Capture())
		for _, change := range f.Changes {
			if !addsOrDeletes(change) {
				continue
			}
			for _, subject := range f.listAffectedSubjects(pattern, sourceTasks, change) {
				f.checkRequirement(pattern, subject)
			}
		}
	}
}

// listAffectedSubjects returns the subjects for which change may alter whether the requirement pattern is met.
func (s *State) listAffectedSubjects(pattern config.Pattern, sourceTasks []*config.Subscription, change events.Change) (subjects []string) {
	if subject, isMatch := pattern.Match(change.Path); isMatch {
		subjects = append(subjects, subject, "")
	}
	for _, task := range sourceTasks {
		for _, source := range task.ListSources() {
			switch subject, isMatch := source.BindPath(change.Path, pattern.Capture(), config.AnyValue); {
			case !isMatch:
			case source.Capture() == pattern.Capture():
				subjects = append(subjects, subject)
			case !change.New.IsZero():
				subjects = append(subjects, s.ListTaskSubjects(task, subject)...)
			default:
				for unmetSubject := range scanSuffixes(s.view, unmetRequirements, joinKey(string(pattern), "")) {
					subjects = append(subjects, unmetSubject)
				}
			}
		}
	}
	return subjects
}

func (f *reducer) rebuildRequirements() {
	unmetRequirements.DeletePrefix(f.view, "")
	for _, pattern := range f.ListClosedRequirements() {
		for _, subject := range append(f.ListSourceSubjects(pattern.Capture()), "") {
			f.checkRequirement(pattern, subject)
		}
	}
}

// checkRequirement updates the unmetRequirements row for pattern and subject. An empty subject is satisfied by any match.
func (f *reducer) checkRequirement(pattern config.Pattern, subject string) {
	isUnmet := !f.HasMatch(pattern, config.AnyValue)
	if subject != "" {
		definesSubject := func(task *config.Subscription) bool { return f.hasSubject(task, subject) }
		isUnmet = pattern.AllowsSubject(subject) && !f.HasMatch(pattern, subject) && slices.ContainsFunc(f.council.ListSourceTasks(pattern.Capture()), definesSubject)
	}
	key := string(pattern) + "\x00" + subject
	if _, isListed := unmetRequirements.Get(f.view, key); isUnmet && !isListed {
		unmetRequirements.Put(f.view, key, true)
	} else if !isUnmet && isListed {
		unmetRequirements.Delete(f.view, key)
	}
}

// ListDeletedLocks yields the row of the deleted artifact at path, or of each one under path if path ends with a slash.
func (s *State) ListDeletedLocks(path string) iter.Seq[Lock] {
	return func(yield func(Lock) bool) {
		for _, lock := range locks.Scan(s.view, path) {
			if lock.Path != path && !strings.HasSuffix(path, "/") || !lock.Exists() && !yield(lock) {
				return
			}
		}
	}
}

// IsNeeded reports whether a deleted path is the output of a live task, and a gate requires it or another task reads it.
// Deleting a file that defines a subject removes the subject, so such a file is never needed.
func (s *State) IsNeeded(lock Lock) bool {
	if !s.HasActiveWriter(lock.Path) {
		return false
	}
	hasSubscriber := false
	for _, task := range s.council.ListSubscriptions() {
		if !config.MatchAny(task.Paths, lock.Path) {
			continue
		}
		if hasSubscriber = true; config.MatchAny(s.council.ListSourcePatterns(task.Capture()), lock.Path) {
			return false
		}
	}
	isRequired := slices.ContainsFunc(s.council.Gates, func(gate config.Gate) bool { return config.MatchAny(gate.Requires, lock.Path) })
	return isRequired || hasSubscriber && !lock.WasByPerson
}

// LeavesRequirementUnmet reports whether a path would satisfy a gate's requirement that no artifact satisfies now.
func (s *State) LeavesRequirementUnmet(path string) bool {
	return slices.ContainsFunc(s.council.Gates, func(gate config.Gate) bool {
		return slices.ContainsFunc(gate.Requires, func(pattern config.Pattern) bool {
			subject, isMatch := pattern.Match(path)
			return isMatch && !s.HasMatch(pattern, subject)
		})
	})
}

// canRecreate reports whether the council may rewrite a deleted path without consent because a gate requires it. A file that a
// person removed with an undo stays protected.
func (s *State) canRecreate(lock Lock) bool {
	if s.council.Format < 3 || lock.Exists() || !s.LeavesRequirementUnmet(lock.Path) || !s.IsNeeded(lock) {
		return false
	}
	task, _ := s.GetTask(s.council.FindWriterTask(lock.Path))
	return !slices.ContainsFunc(task.Undos, func(undo Undo) bool { return undo.IsActive && undo.Last == lock.LastWrite.ID })
}

// notifyWriterOfDeletion wakes the task whose needed output a person has deleted.
func (f *reducer) notifyWriterOfDeletion(lock Lock) {
	if f.council.Format < 3 || lock.Exists() || !lock.ByPerson || events.IsConfig(lock.Path) {
		return
	}
	id := f.council.FindWriterTask(lock.Path)
	if task, _ := f.GetTask(id); task.HasWorked && f.IsNeeded(lock) {
		f.addReason(id, Reason{Kind: DeletionReason, Event: lock.LastWrite})
	}
}
