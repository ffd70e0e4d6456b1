package plan

import (
	"maps"
	"slices"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/state"
)

// StaleTasks lists the completed tasks that a change would invalidate.
type StaleTasks struct {
	// Wake lists the tasks that must run again.
	Wake []events.TaskID `json:"wake"`
	// Downstream lists the tasks that run again only if those in Wake change their inputs.
	Downstream []events.TaskID `json:"follow"`
}

// ListStaleTasks propagates a person's changes, and the directly woken tasks, through the subscriptions.
func ListStaleTasks(s *state.State, changes []events.PendingFile, wokenTasks []events.TaskID) StaleTasks {
	visitedTasks := map[events.TaskID]bool{}
	var queue []events.TaskID
	enqueue := func(id events.TaskID) {
		if task, _ := s.GetTask(id); task.HasWorked && !visitedTasks[id] {
			visitedTasks[id], queue = true, append(queue, id)
		}
	}
	for _, id := range wokenTasks {
		enqueue(id)
	}
	for _, change := range changes {
		s.ForEachSubscriber(change.Path, func(id events.TaskID, _ *config.Subscription) {
			if s.GetEvaluatedVersion(id, change.Path) != change.New {
				enqueue(id)
			}
		})
	}
	stale := StaleTasks{Wake: append([]events.TaskID{}, slices.Sorted(maps.Keys(visitedTasks))...)}
	for i := 0; i < len(queue); i++ {
		_, subscription := s.Council().FindSubscription(queue[i])
		if _, _, subject := queue[i].Split(); subscription.Target != "" {
			for lock := range s.ListMatchingLocks(subscription.Target, subject) {
				s.ForEachSubscriber(lock.Path, func(id events.TaskID, _ *config.Subscription) {
					if s.Council().ShouldWake(id, queue[i].Department(), lock.Path) {
						enqueue(id)
					}
				})
			}
		}
	}
	stale.Downstream = append([]events.TaskID{}, queue[len(stale.Wake):]...)
	slices.Sort(stale.Downstream)
	return stale
}

// ListStaleAfterWithdrawal returns the tasks that the withdrawal of the standing note makes due. For a note on the whole project,
// it assumes that the Director orders the reversal in the artifacts that it had ordered revised.
func ListStaleAfterWithdrawal(s *state.State, note *state.Flag) StaleTasks {
	var wokenTasks []events.TaskID
	rulingTask := s.FindProjectRulingTask()
	for _, request := range append(s.ListOrders(note.RaiseEvent.ID), *note) {
		if !request.Open && !request.Anchor.IsDetached {
			wokenTasks = append(wokenTasks, request.AssignedTask)
		}
	}
	if note.Target != "" {
		return ListStaleTasks(s, nil, wokenTasks)
	}
	for department, task := range s.Council().ListSubscriptions() {
		if task.WakesOnNotes || rulingTask == "" && state.IsWrittenByModel(task) {
			for id := range s.ListTaskInstances(department.Name, task.Name) {
				wokenTasks = append(wokenTasks, id)
			}
		}
	}
	stale := ListStaleTasks(s, nil, wokenTasks)
	if rulingTask != "" && !note.Open {
		stale.Wake = slices.Insert(stale.Wake, 0, rulingTask)
	}
	return stale
}

// ListStaleAfterReconfiguration returns the tasks that a configuration change makes due, given the states before and after the
// change. It omits tasks that were already due.
func ListStaleAfterReconfiguration(before, after *state.State) StaleTasks {
	dueTasks := map[events.TaskID]bool{}
	for id := range after.ListDueTasks() {
		dueTasks[id] = true
	}
	for department, task := range after.Council().ListSubscriptions() {
		if _, previousDepartment := before.Council().FindSubscription(events.NewTaskID(department.Name, task.Name, "")); previousDepartment == nil && len(task.Paths) > 0 {
			addNewTask(dueTasks, after, department.Name, task)
		}
	}
	maps.DeleteFunc(dueTasks, func(id events.TaskID, _ bool) bool { return before.IsDue(id) })
	wokenTasks := append([]events.TaskID{}, slices.Sorted(maps.Keys(dueTasks))...)
	return StaleTasks{Wake: wokenTasks, Downstream: ListStaleTasks(after, nil, wokenTasks).Downstream}
}

// addNewTask marks as due each instance of a new task, and each finished task that subscribes to an output of it that does not exist yet.
func addNewTask(dueTasks map[events.TaskID]bool, s *state.State, department string, task *config.Subscription) {
	subjects := []string{""}
	if task.Capture() != "" {
		subjects = slices.DeleteFunc(ListSubjects(s, task.Capture()), func(subject string) bool { return !task.Target.AllowsSubject(subject) })
	}
	for _, subject := range subjects {
		dueTasks[events.NewTaskID(department, task.Name, subject)] = true
		if task.Target == "" || s.HasMatch(task.Target, subject) {
			continue
		}
		visitReaders(s, task, subject, func(id events.TaskID) {
			if reader, _ := s.GetTask(id); reader.HasWorked {
				dueTasks[id] = true
			}
		})
	}
}

// visitReaders visits the tasks with a path that the target of writer may match. File names inside a target directory are unknown.
func visitReaders(s *state.State, writer *config.Subscription, subject string, visit func(events.TaskID)) {
	target := config.Pattern(writer.Target.Expand(subject))
	for department, reader := range s.Council().ListSubscriptions() {
		switch i := slices.IndexFunc(reader.Paths, target.Overlaps); {
		case i < 0:
		case subject != "" && reader.Paths[i].Capture() == writer.Capture() && reader.Capture() == writer.Capture():
			visit(events.NewTaskID(department.Name, reader.Name, subject))
		default:
			for id := range s.ListTaskInstances(department.Name, reader.Name) {
				visit(id)
			}
		}
	}
}
