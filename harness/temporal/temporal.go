// Package temporal is the engine that distributes a run over workers. A project has one workflow for its gates and one for each
// department. The workflows only pass messages: every decision and every call is an activity of package distributed, which
// starts from the git remote. Losing Temporal's state therefore loses no work.
package temporal

import (
	"time"

	enums "go.temporal.io/api/enums/v1"
	sdk "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"spiral/events"
	"spiral/harness/distributed"
)

// The names of the workflows, activities, signals and queries in Temporal.
const (
	gatesName, departmentName = "spiral.gates", "spiral.department"
	planName, workName        = "spiral.plan", "spiral.work"

	requestSignal, commitSignal = "orders", "commit"
	workSignal, reportsSignal   = "work", "reports"
	planQuery                   = "plan"
	// watchMemo is the memo key under which a watch's RunRequest is stored.
	watchMemo = "watch"
)

const (
	// A workflow continues as new at continueAsNewThreshold history events. A department workflow first waits until it is idle,
	// and starts no new activity after drainThreshold history events.
	continueAsNewThreshold, drainThreshold = 500, 5000
	// An activity without a heartbeat for heartbeatTimeout is retried on another worker.
	heartbeatInterval, heartbeatTimeout = 2 * time.Second, 10 * time.Second
	// activityTimeout is the maximum duration of an activity. It can be long, because heartbeats detect failed workers.
	activityTimeout = 7 * 24 * time.Hour

	abandonPolicy = enums.PARENT_CLOSE_POLICY_ABANDON
)

func formatGatesID(project distributed.ProjectID) string { return "spiral/" + string(project) }

func formatDepartmentID(project distributed.ProjectID, department string) string {
	return formatGatesID(project) + "/" + department
}

// formatGatesQueue returns the task queue for workflows and planning, which must not wait behind long renders.
func formatGatesQueue(queue string) string { return queue + ".gates" }

func isHistoryTooLong(ctx workflow.Context, threshold int) bool {
	info := workflow.GetInfo(ctx)
	return info.GetCurrentHistoryLength() >= threshold || info.GetContinueAsNewSuggested()
}

// withActivityOptions configures unlimited retries. An activity fails only on an infrastructure error; a task's own failure is
// returned as its result. Where the server supports fairness keys, projects are scheduled in turn, so that none starves and
// fewer workers race for one remote.
func withActivityOptions(ctx workflow.Context, project distributed.ProjectID, queue string) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Priority:  sdk.Priority{FairnessKey: events.NewKey(string(project)).String()},
		TaskQueue: queue, StartToCloseTimeout: activityTimeout, HeartbeatTimeout: heartbeatTimeout, WaitForCancellation: true,
		RetryPolicy: &sdk.RetryPolicy{InitialInterval: 100 * time.Millisecond, BackoffCoefficient: 1.5, MaximumInterval: 30 * time.Second},
	})
}
