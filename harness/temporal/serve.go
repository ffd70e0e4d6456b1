package temporal

import (
	"context"
	"sync"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"golang.org/x/sync/errgroup"

	"spiral/harness"
	"spiral/harness/distributed"
)

// activities implements the Temporal activities of one worker.
type activities struct {
	worker *distributed.Worker
	// activityLock is read-locked by each running activity, so that the worker can wait for cancelled activities to finish.
	activityLock sync.RWMutex
}

// Serve polls the worker's task queue for assignments, and also the gates queue if w.CanPlan is true.
func (e *engine) Serve(ctx context.Context, w *distributed.Worker) error {
	a := &activities{worker: w}
	options := worker.Options{Identity: w.Name, WorkerStopTimeout: w.GracePeriod, MaxHeartbeatThrottleInterval: heartbeatInterval}
	var pollers []worker.Worker
	if w.CanPlan() {
		planner := worker.New(e.client, formatGatesQueue(w.Queue), options)
		planner.RegisterWorkflowWithOptions(gatesWorkflow, workflow.RegisterOptions{Name: gatesName})
		planner.RegisterWorkflowWithOptions(departmentWorkflow, workflow.RegisterOptions{Name: departmentName})
		planner.RegisterActivityWithOptions(a.runPlan, activity.RegisterOptions{Name: planName})
		pollers = append(pollers, planner)
	}
	options.MaxConcurrentActivityExecutionSize, options.DisableWorkflowWorker = w.Concurrency, true
	assignmentWorker := worker.New(e.client, w.Queue, options)
	assignmentWorker.RegisterActivityWithOptions(a.runAssignment, activity.RegisterOptions{Name: workName})

	group, ctx := errgroup.WithContext(ctx)
	stop := make(chan any)
	context.AfterFunc(ctx, func() { close(stop) })
	for _, poller := range append(pollers, assignmentWorker) {
		group.Go(func() error { return poller.Run(stop) })
	}
	err := group.Wait()
	a.activityLock.Lock()
	return e.translateError(err)
}

func (a *activities) runPlan(ctx context.Context, input *distributed.PlanInput) (distributed.Plan, error) {
	defer a.startHeartbeat(ctx)()
	project, err := a.worker.FindProject(input.Request.Project)
	if err != nil {
		return distributed.Plan{}, err
	}
	input.ShouldPull = input.ShouldPull || activity.GetInfo(ctx).Attempt > 1
	return project.PlanTasks(ctx, input)
}

func (a *activities) runAssignment(ctx context.Context, assignment distributed.Assignment) (distributed.TaskReport, error) {
	defer a.startHeartbeat(ctx)()
	project, err := a.worker.FindProject(assignment.Project)
	if err != nil {
		return distributed.TaskReport{}, err
	}
	return project.ExecuteTask(ctx, assignment, int(activity.GetInfo(ctx).Attempt))
}

// startHeartbeat sends an activity's heartbeats until stopHeartbeat is called. Temporal delivers cancellation in the heartbeat
// responses.
func (a *activities) startHeartbeat(ctx context.Context) (stopHeartbeat func()) {
	a.activityLock.RLock()
	// Ignore cancellation, so that heartbeats continue while a canceled activity records its results.
	stop := harness.RepeatInBackground(context.WithoutCancel(ctx), heartbeatInterval, func(context.Context) { activity.RecordHeartbeat(ctx) })
	return func() {
		stop()
		a.activityLock.RUnlock()
	}
}
