package temporal

import (
	"maps"
	"slices"
	"time"

	sdk "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"spiral/events"
	"spiral/harness/distributed"
)

// gatesState is the state that one execution of the gates workflow passes to the next.
type gatesState struct {
	Input distributed.PlanInput `json:"News"`
	Plan  distributed.Plan
	// Departments lists the departments whose workflows have been started.
	Departments []string `json:",omitempty"`
}

// gatesExecution is one execution of a project's workflow. It collects signals, runs the planning activity, and sends the
// assignments to the departments.
type gatesExecution struct {
	gatesState
	requests, commits, reports workflow.ReceiveChannel

	timer         workflow.Future
	timerDuration time.Duration
	cancelTimer   workflow.CancelFunc
}

func gatesWorkflow(cancelableCtx workflow.Context, state gatesState) (distributed.Plan, error) {
	// Treat cancellation as a stop request, because the claim must still be released.
	ctx, _ := workflow.NewDisconnectedContext(cancelableCtx)
	g := &gatesExecution{
		gatesState: state, requests: workflow.GetSignalChannel(ctx, requestSignal), commits: workflow.GetSignalChannel(ctx, commitSignal),
		reports: workflow.GetSignalChannel(ctx, reportsSignal),
	}
	if err := workflow.SetQueryHandler(ctx, planQuery, func() (distributed.Plan, error) { return g.Plan, nil }); err != nil {
		return g.Plan, err
	}
	for {
		g.drainSignals()
		if g.Input.Stop = g.Input.Stop || cancelableCtx.Err() != nil; isHistoryTooLong(ctx, continueAsNewThreshold) {
			return g.Plan, workflow.NewContinueAsNewError(ctx, gatesName, g.gatesState)
		}
		if err := g.updateWatchMemo(ctx); err != nil {
			return g.Plan, err
		}
		if err := g.planAndDispatch(ctx); err != nil {
			return g.Plan, err
		}
		if g.Plan.IsFinished {
			if g.dismissDepartments(ctx); g.requests.Len() == 0 {
				return g.Plan, nil
			}
		}
		g.setTimer(ctx)
		if err := workflow.Await(ctx, func() bool { return g.hasPendingInput() || cancelableCtx.Err() != nil && !g.Input.Stop }); err != nil {
			return g.Plan, err
		}
	}
}

func (g *gatesExecution) hasPendingInput() bool {
	return g.requests.Len()+g.commits.Len()+g.reports.Len() > 0 || g.timer != nil && g.timer.IsReady()
}

// drainSignals receives every pending signal into g.Input.
func (g *gatesExecution) drainSignals() {
	input := &g.Input
	// Receive run requests. A nil request means stop; both use one channel, so the last signal takes precedence.
	for request := (*distributed.RunRequest)(nil); g.requests.ReceiveAsync(&request); request = nil {
		if input.Stop = request == nil; !input.Stop {
			input.Request, input.IsNew = *request, true
		}
	}
	// Receive commit signals. A zero event ID comes from a forge's webhook, and requests a pull.
	for commit := (events.ID{}); g.commits.ReceiveAsync(&commit); commit = (events.ID{}) {
		if commit.IsZero() {
			input.ShouldPull = true
		} else if !slices.Contains(input.Commits, commit) {
			input.Commits = append(input.Commits, commit)
		}
	}
	for reports := []distributed.TaskReport(nil); g.reports.ReceiveAsync(&reports); reports = nil {
		input.CompletedTasks = append(input.CompletedTasks, reports...)
	}
	if g.timer != nil && g.timer.IsReady() {
		g.timer, input.ShouldPull = nil, true
	}
}

// updateWatchMemo stores the active watch in the memo, so that workers can restart the watch on a server that has lost its
// state.
func (g *gatesExecution) updateWatchMemo(ctx workflow.Context) error {
	var watch *distributed.RunRequest
	if g.Input.Request.Watch && !g.Input.Stop {
		watch = &g.Input.Request
	}
	if hasMemo := workflow.GetInfo(ctx).Memo.GetFields()[watchMemo] != nil; watch == nil && !hasMemo || watch != nil && !g.Input.IsNew {
		return nil
	}
	return workflow.UpsertMemo(ctx, map[string]any{watchMemo: watch})
}

func (g *gatesExecution) planAndDispatch(ctx workflow.Context) error {
	var plan distributed.Plan
	if err := workflow.ExecuteActivity(withActivityOptions(ctx, g.Input.Request.Project, ""), planName, &g.Input).Get(ctx, &plan); err != nil {
		return err
	}
	tasksToStart := plan.Start
	// Resend all running assignments, which is idempotent, to recover any department workflow that was terminated.
	if g.Input.IsNew || g.Input.ShouldPull {
		tasksToStart = slices.DeleteFunc(slices.Sorted(maps.Keys(plan.State.Scheduler.Running)), func(task events.TaskID) bool { return slices.Contains(plan.Stop, task) })
	}
	g.Plan, g.Input = plan, distributed.PlanInput{Request: g.Input.Request, State: plan.State, Stop: g.Input.Stop}
	batchByDepartment := map[string]*workBatch{}
	getBatch := func(task events.TaskID) *workBatch {
		department := task.Department()
		if batchByDepartment[department] == nil {
			batchByDepartment[department] = &workBatch{Project: g.Input.Request.Project, Queue: g.Input.Request.SelectQueue(department)}
		}
		return batchByDepartment[department]
	}
	for _, task := range tasksToStart {
		batch := getBatch(task)
		batch.Start = append(batch.Start, distributed.Assignment{
			Project: batch.Project, Task: task, Followers: plan.State.Scheduler.Followers[task], Ahead: plan.State.Scheduler.Running[task], After: plan.Head, Epoch: plan.State.Epoch,
			IsEconomy: g.Input.Request.IsEconomy,
		})
	}
	for _, task := range plan.Stop {
		batch := getBatch(task)
		batch.Stop = append(batch.Stop, task)
	}
	runConcurrently(ctx, slices.Sorted(maps.Keys(batchByDepartment)), func(ctx workflow.Context, department string) {
		g.sendBatch(ctx, department, batchByDepartment[department])
	})
	return nil
}

// sendBatch sends batch to the department's workflow as a signal, or as the input of a new workflow.
func (g *gatesExecution) sendBatch(ctx workflow.Context, department string, batch *workBatch) {
	id := formatDepartmentID(batch.Project, department)
	isStarted := slices.Contains(g.Departments, department)
	if !isStarted {
		g.Departments = append(g.Departments, department)
	}
	// Use abandonPolicy, so that the child workflow keeps running when this execution continues as new.
	childCtx := workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{WorkflowID: id, ParentClosePolicy: abandonPolicy})
	for ; ; isStarted = true {
		if isStarted && workflow.SignalExternalWorkflow(ctx, id, "", workSignal, batch).Get(ctx, nil) == nil {
			return
		}
		err := workflow.ExecuteChildWorkflow(childCtx, departmentName, batch).GetChildWorkflowExecution().Get(ctx, nil)
		if err == nil {
			return
		}
		if !sdk.IsWorkflowExecutionAlreadyStartedError(err) && workflow.Sleep(ctx, time.Second) != nil {
			return
		}
	}
}

// dismissDepartments signals each department's workflow to finish.
func (g *gatesExecution) dismissDepartments(ctx workflow.Context) {
	project := g.Input.Request.Project
	runConcurrently(ctx, g.Departments, func(ctx workflow.Context, department string) {
		// Ignore the error for a workflow that no longer exists.
		_ = workflow.SignalExternalWorkflow(ctx, formatDepartmentID(project, department), "", workSignal, &workBatch{Project: project, Dismiss: true}).Get(ctx, nil)
	})
	g.Departments = nil
}

// setTimer starts the timer for the next plan. It reuses a running timer of the same duration, to avoid one timer per plan.
func (g *gatesExecution) setTimer(ctx workflow.Context) {
	if g.timer != nil && g.timerDuration != g.Plan.ReplanAfter {
		g.cancelTimer()
		g.timer = nil
	}
	if g.timer == nil && g.Plan.ReplanAfter > 0 {
		ctx, g.cancelTimer = workflow.WithCancel(ctx)
		g.timer, g.timerDuration = workflow.NewTimer(ctx, g.Plan.ReplanAfter), g.Plan.ReplanAfter
	}
}

func runConcurrently(ctx workflow.Context, departments []string, action func(workflow.Context, string)) {
	group := workflow.NewWaitGroup(ctx)
	for _, department := range departments {
		group.Go(ctx, func(ctx workflow.Context) { action(ctx, department) })
	}
	group.Wait(ctx)
}
