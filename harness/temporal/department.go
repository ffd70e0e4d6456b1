package temporal

import (
	"slices"

	sdk "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"spiral/events"
	"spiral/harness/distributed"
	"spiral/harness/runner"
)

// workBatch is a message from the gates workflow to one department's workflow.
type workBatch struct {
	Project distributed.ProjectID
	Queue   string                   `json:",omitempty"`
	Start   []distributed.Assignment `json:",omitempty"`
	Stop    []events.TaskID          `json:",omitempty"`
	// Dismiss ends the workflow once it is idle.
	Dismiss bool `json:",omitempty"`
}

// departmentState is the workflow state of one department of one project. Each assignment runs as an activity.
type departmentState struct {
	// pendingBatch is the input of the next execution, after this execution continues as new.
	pendingBatch workBatch
	cancelByTask map[events.TaskID]workflow.CancelFunc
	reports      []distributed.TaskReport
}

func departmentWorkflow(cancelableCtx workflow.Context, firstBatch workBatch) error {
	ctx, _ := workflow.NewDisconnectedContext(cancelableCtx)
	d := &departmentState{pendingBatch: workBatch{Project: firstBatch.Project}, cancelByTask: map[events.TaskID]workflow.CancelFunc{}}
	workChannel := workflow.GetSignalChannel(ctx, workSignal)
	d.applyBatch(ctx, &firstBatch)
	workflow.Go(ctx, func(ctx workflow.Context) {
		for {
			var batch workBatch
			workChannel.Receive(ctx, &batch)
			d.applyBatch(ctx, &batch)
		}
	})
	for {
		canFinish := func() bool {
			return len(d.cancelByTask)+workChannel.Len() == 0 && (d.pendingBatch.Dismiss || isHistoryTooLong(ctx, continueAsNewThreshold))
		}
		if err := workflow.Await(ctx, func() bool { return len(d.reports) > 0 || canFinish() }); err != nil {
			return err
		}
		if reports := d.reports; len(reports) > 0 {
			d.reports = nil
			// If the gates workflow no longer exists, discard the reports and finish, because the next run starts from the log.
			if workflow.SignalExternalWorkflow(ctx, formatGatesID(firstBatch.Project), "", reportsSignal, reports).Get(ctx, nil) != nil && workChannel.Len() == 0 {
				d.pendingBatch.Dismiss = true
			}
		} else if d.pendingBatch.Dismiss && len(d.pendingBatch.Start) == 0 {
			return nil
		} else {
			return workflow.NewContinueAsNewError(ctx, departmentName, d.pendingBatch)
		}
	}
}

func (d *departmentState) applyBatch(ctx workflow.Context, batch *workBatch) {
	d.pendingBatch.Dismiss = batch.Dismiss
	for _, task := range batch.Stop {
		d.pendingBatch.Start = slices.DeleteFunc(d.pendingBatch.Start, func(assignment distributed.Assignment) bool { return assignment.Task == task })
		if cancel := d.cancelByTask[task]; cancel != nil {
			cancel()
		} else {
			d.reports = append(d.reports, distributed.TaskReport{Task: task})
		}
	}
	for _, assignment := range batch.Start {
		switch {
		case d.cancelByTask[assignment.Task] != nil:
		case isHistoryTooLong(ctx, drainThreshold):
			d.pendingBatch.Queue, d.pendingBatch.Start = batch.Queue, append(d.pendingBatch.Start, assignment)
		default:
			d.startActivity(ctx, batch.Queue, assignment)
		}
	}
}

func (d *departmentState) startActivity(ctx workflow.Context, queue string, assignment distributed.Assignment) {
	activityCtx, cancel := workflow.WithCancel(withActivityOptions(ctx, assignment.Project, queue))
	d.cancelByTask[assignment.Task] = cancel
	result := workflow.ExecuteActivity(activityCtx, workName, assignment)
	workflow.Go(ctx, func(ctx workflow.Context) {
		report := distributed.TaskReport{Task: assignment.Task}
		if err := result.Get(ctx, &report); err != nil && activityCtx.Err() == nil && !sdk.IsCanceledError(err) {
			report.Blocker = &runner.TaskBlocker{Message: err.Error()}
		}
		delete(d.cancelByTask, assignment.Task)
		d.reports = append(d.reports, report)
	})
}
