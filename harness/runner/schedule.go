package runner

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"spiral/events"
	"spiral/events/plan"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/harness"
)

// RunScope limits a run.
type RunScope struct {
	TakeGuesses bool
	// Until, if set, is the last gate to open.
	Until string
	// Only limits the run to some subjects.
	Only plan.Trial
	// IsEconomy makes calls at each model's discounted tier.
	IsEconomy bool `json:",omitempty"`
	// MinConcurrency raises the council's limit on running wakes, for a run whose wakes wait for providers' batches.
	MinConcurrency int `json:",omitempty"`
}

// SchedulerState is the part of a run's state that is not in the log. Temporal stores it as JSON, so its keys must not change.
// If it is lost, the run only retries its blocked tasks.
type SchedulerState struct {
	// StartPosition is the head position when the run began. Stop events at or before this position are ignored.
	StartPosition int64 `json:"Began"`
	// CouncilKey identifies the configuration under which the tasks were blocked.
	CouncilKey events.Key `json:"Council"`
	// Running maps the first task of each running batch to whether it runs ahead of its gate.
	Running map[events.TaskID]bool
	// Followers maps the first task of a running batch to its other tasks.
	Followers map[events.TaskID][]events.TaskID `json:",omitempty"`
	Blocked   blockedTasks                      `json:"Parking"`
	Rendering renderState
}

// TaskExecutor starts and stops tasks for a Scheduler. Neither method blocks.
type TaskExecutor interface {
	// Start begins the wakes of a batch of tasks, or a render pass for RenderTask. The first task identifies the batch.
	Start(ctx context.Context, tasks []events.TaskID, ignoreGate bool)
	// Stop cancels the batch of task. The task does not fail: its recorded answers remain in the log, and it remains due.
	Stop(task events.TaskID)
}

// Scheduler selects the tasks to start, and appends the Producer's events, for any engine.
type Scheduler struct {
	RunScope
	SchedulerState
	Gateway  *gateway.Gateway
	Handlers harness.Handlers
	Executor TaskExecutor
	// HasAssets is set if the project has assets to render.
	HasAssets  bool
	OnProgress func(Update)

	planner    *plan.Planner
	dueCount   int
	batcher    harness.Batcher
	readyCache []readyBatch
}

// Step starts the ready tasks, and reports whether it should be called again without waiting.
func (r *Scheduler) Step(ctx context.Context) (bool, error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	initialHead := r.Gateway.State().Head()
	if isOpened, err := r.appendAsProducer(ctx, r.buildGateOpening); isOpened || err != nil {
		return isOpened, err
	}
	if err := r.startReadyTasks(ctx); err != nil || len(r.Running) > 0 {
		return false, err
	}
	for _, source := range []eventSource{r.buildCapAsk, r.buildGuesses} {
		if hasAppended, err := r.appendAsProducer(ctx, source); hasAppended || err != nil {
			return hasAppended, err
		}
	}
	if r.startOffer(ctx) {
		return false, nil
	}
	isRenderStopped := len(r.listStoppedRenderers(r.Gateway.State())) > 0
	if !isRenderStopped && r.startRender(ctx) {
		return false, nil
	}
	if !isRenderStopped && r.Rendering.Blocker == nil {
		if isClosed, err := r.appendAsProducer(ctx, buildGateClosing); isClosed || err != nil {
			return isClosed, err
		}
	}
	// Refresh, because another process may have appended an event, such as a person's answer.
	err := r.Gateway.Refresh(ctx)
	return r.Gateway.State().Head() != initialHead, err
}

func (r *Scheduler) startReadyTasks(ctx context.Context) error {
	s := r.Gateway.State()
	if r.planner == nil || r.planner.Council != s.Council() {
		r.planner, r.readyCache = plan.NewPlanner(s.Council()), nil
		if councilKey := deriveCouncilKey(s); councilKey != r.CouncilKey {
			r.CouncilKey, r.Blocked = councilKey, blockedTasks{}
		}
	}
	r.Blocked.unblockChangedTasks(s)
	stoppedDepartments := r.cancelStoppedWakes(s)
	earlyTasks := r.Only.ListEarlyTasks(s)
	tasksAwaitingConsent := plan.ListTasksAwaitingConsent(s)
	batches, err := r.listReadyBatches(s, earlyTasks, tasksAwaitingConsent, func(task events.TaskID) plan.TaskStatus {
		if r.Only.ExcludesTask(s.Council(), task) {
			return plan.Skipped
		}
		if slices.Contains(stoppedDepartments, task.Department()) || slices.Contains(tasksAwaitingConsent, task) {
			return plan.Blocked
		}
		return r.Blocked.findStatus(task)
	})
	if err != nil {
		return err
	}
	if err := r.startAdmittedBatches(ctx, s, batches); err != nil {
		return err
	}
	r.reportProgress(Update{})
	return s.Err()
}

// startOffer starts the task that publishes the next OFFER, and reports whether it did.
func (r *Scheduler) startOffer(ctx context.Context) bool {
	s := r.Gateway.State()
	offer, found := harness.NextOffer(s)
	if !found || r.Blocked.findStatus(offer.Body.Task) != plan.Runnable || slices.Contains(r.cancelStoppedWakes(s), offer.Actor.Name) {
		return false
	}
	r.startBatch(ctx, []events.TaskID{offer.Body.Task}, false)
	r.reportProgress(Update{})
	return true
}

func deriveCouncilKey(s *state.State) events.Key {
	parts := []string{s.GetLock(events.SettingsFile).LastWrite.ID.String(), s.GetLock(events.RosterFile).LastWrite.ID.String()}
	for _, name := range s.Council().Order {
		parts = append(parts, strconv.Itoa(s.SkillVersion(name)))
	}
	return events.NewKey(parts...)
}

// CompleteTask records that the batch of task has ended. blocker is nil unless one of its tasks cannot continue.
func (r *Scheduler) CompleteTask(task events.TaskID, blocker *TaskBlocker) {
	tasks := r.ListBatch(task)
	delete(r.Running, task)
	delete(r.Followers, task)
	if blocker != nil {
		blocker.Position = r.Gateway.State().Head().Position
	}
	if task == RenderTask {
		r.Rendering.recordOutcome(blocker)
	} else {
		r.Blocked.recordOutcome(tasks, blocker)
	}
}

func (r *Scheduler) reportProgress(update Update) {
	update.RunningTasks, update.DueCount = slices.Sorted(maps.Keys(r.collectRunningTasks())), r.dueCount
	r.OnProgress(update)
}
