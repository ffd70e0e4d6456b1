package runner

import (
	"context"
	"maps"
	"slices"

	"spiral/events"
	"spiral/events/plan"
	"spiral/events/state"
	"spiral/harness"
)

// readyBatch is a batch of tasks that may start.
type readyBatch struct {
	tasks      []events.TaskID
	isRuling   bool
	ignoreGate bool
}

// ListBatch returns the tasks of the running batch that starts with task.
func (s *SchedulerState) ListBatch(task events.TaskID) []events.TaskID {
	return append([]events.TaskID{task}, s.Followers[task]...)
}

func (s *SchedulerState) collectRunningTasks() map[events.TaskID]bool {
	runningTasks := map[events.TaskID]bool{}
	for firstTask := range s.Running {
		for _, task := range s.ListBatch(firstTask) {
			runningTasks[task] = true
		}
	}
	return runningTasks
}

// A list of more than cacheThreshold due tasks is recomputed only after 1/cacheDivisor as many batches have started, because
// recomputing it after each batch would take quadratic time.
const cacheThreshold, cacheDivisor = 2000, 200

// listReadyBatches lists the batches that may start. If readyCache can fill the council's concurrency, it returns that cache
// instead. trialTasks run ahead of their gate, and tasksAwaitingConsent only block their dependents.
func (r *Scheduler) listReadyBatches(s *state.State, trialTasks, tasksAwaitingConsent []events.TaskID, findStatus func(events.TaskID) plan.TaskStatus) (batches []readyBatch, err error) {
	runningTasks := r.collectRunningTasks()
	r.readyCache = slices.DeleteFunc(r.readyCache, func(batch readyBatch) bool {
		return runningTasks[batch.tasks[0]] || !s.IsDue(batch.tasks[0]) || findStatus(batch.tasks[0]) != plan.Runnable
	})
	if len(r.readyCache) >= s.Council().Concurrency {
		return r.readyCache, nil
	}
	dueTasks := r.planner.ListDueTasks(s, slices.Concat(trialTasks, tasksAwaitingConsent), findStatus)
	r.dueCount, r.readyCache = len(dueTasks), nil
	cacheSize := 2*r.getConcurrency(s) + r.dueCount/cacheDivisor
	r.batcher.Gateway, r.batcher.MaxBatchCount = r.Gateway, cacheSize
	for _, group := range r.planner.GroupReadyTasks(dueTasks) {
		for _, ignoreGate := range []bool{false, true} {
			var tasks []events.TaskID
			for _, task := range group {
				if !runningTasks[task.ID] && slices.Contains(trialTasks, task.ID) == ignoreGate {
					tasks = append(tasks, task.ID)
				}
			}
			taskLists, err := r.batcher.SplitGroup(s, tasks, func(task events.TaskID) bool { return !ignoreGate && plan.IsEarly(s, task) })
			if err != nil {
				return nil, err
			}
			for _, taskList := range taskLists {
				batches = append(batches, readyBatch{tasks: taskList, isRuling: group[0].IsRuling, ignoreGate: ignoreGate})
			}
		}
	}
	if r.dueCount > cacheThreshold {
		r.readyCache = slices.Clone(batches[:min(len(batches), cacheSize)])
	}
	return batches, nil
}

// startAdmittedBatches starts the batches that their handlers admit, up to the council's concurrency.
func (r *Scheduler) startAdmittedBatches(ctx context.Context, s *state.State, batches []readyBatch) error {
	var leasedTasks []events.TaskID
	for _, batch := range batches {
		if len(r.Running) >= r.getConcurrency(s) {
			break
		}
		handler, err := r.Handlers.Find(s.Council().TaskKind(batch.tasks[0]))
		if err != nil {
			return err
		}
		switch handler.AdmitTask(r.Gateway, s, plan.Task{ID: batch.tasks[0], IsReady: true, IsRuling: batch.isRuling}, maps.Keys(r.Running)) {
		case harness.Admitted:
			r.startBatch(ctx, batch.tasks, batch.ignoreGate)
		case harness.Leased:
			leasedTasks = batch.tasks
		}
	}
	// Start a leased task, whose wake returns after a short delay. This keeps the run alive to take over if the lease holder
	// exits.
	if leasedTasks != nil && len(r.Running) == 0 {
		r.startBatch(ctx, leasedTasks, false)
	}
	return nil
}

func (r *Scheduler) startBatch(ctx context.Context, tasks []events.TaskID, ignoreGate bool) {
	if r.Running == nil {
		r.Running = map[events.TaskID]bool{}
	}
	if r.Running[tasks[0]] = ignoreGate; len(tasks) > 1 {
		if r.Followers == nil {
			r.Followers = map[events.TaskID][]events.TaskID{}
		}
		r.Followers[tasks[0]] = tasks[1:]
	}
	r.Executor.Start(ctx, tasks, ignoreGate)
}

func (r *Scheduler) getConcurrency(s *state.State) int {
	return max(s.Council().Concurrency, r.MinConcurrency)
}
