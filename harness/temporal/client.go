package temporal

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	enums "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/converter"
	sdklog "go.temporal.io/sdk/log"
	sdk "go.temporal.io/sdk/temporal"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"spiral/events"
	"spiral/events/fault"
	"spiral/harness/distributed"
)

const requestTimeout = 5 * time.Second

type engine struct {
	client             client.Client
	address, namespace string
}

// Dial connects to Temporal. Like Temporal's own tools it reads temporal.toml and then the TEMPORAL_ variables; the fields of
// server override both.
func Dial(ctx context.Context, server distributed.ServerOptions, log *slog.Logger) (distributed.Engine, error) {
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, fault.New(fault.Failed, "invalid Temporal settings: %w", err).WithHint("Check the TEMPORAL_ variables and %s.", envconfig.DefaultConfigFilePath())
	}
	e := &engine{address: cmp.Or(server.Address, options.HostPort, client.DefaultHostPort), namespace: cmp.Or(server.Namespace, options.Namespace, client.DefaultNamespace)}
	options.HostPort, options.Namespace, options.Logger = e.address, e.namespace, sdklog.NewStructuredLogger(log)
	// Disable compression, because the messages contain only a few IDs.
	options.ConnectionOptions.GrpcCompression = new(client.GrpcCompressionNone)
	dialCtx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if e.client, err = client.DialContext(dialCtx, options); err != nil {
		err = e.translateError(err)
		return nil, cmp.Or(ctx.Err(), err)
	}
	if err := e.CheckHealth(dialCtx); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

func (e *engine) Close() { e.client.Close() }

// CheckHealth describes a nonexistent workflow, because that request needs only the permissions that a worker has.
func (e *engine) CheckHealth(ctx context.Context) error {
	if _, err := e.describeWorkflow(ctx, "spiral"); !errors.Is(err, distributed.ErrRunNotFound) {
		return err
	}
	return nil
}

func (e *engine) describeWorkflow(ctx context.Context, id string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	description, err := e.client.DescribeWorkflow(ctx, id, "")
	if err != nil {
		return nil, e.translateError(err)
	}
	return description.RawResponse, nil
}

func (e *engine) StartRun(ctx context.Context, request distributed.RunRequest) error {
	if err := e.terminateOnOtherQueue(ctx, request); err != nil {
		return err
	}
	options := client.StartWorkflowOptions{TaskQueue: formatGatesQueue(request.Queue)}
	_, err := e.client.SignalWithStartWorkflow(ctx, formatGatesID(request.Project), requestSignal, request, options, gatesName, gatesState{})
	return e.translateError(err)
}

// terminateOnOtherQueue terminates the project's workflows if they run on another task queue, which may have no workers.
func (e *engine) terminateOnOtherQueue(ctx context.Context, request distributed.RunRequest) error {
	description, err := e.describeWorkflow(ctx, formatGatesID(request.Project))
	if errors.Is(err, distributed.ErrRunNotFound) || err == nil && description.GetWorkflowExecutionInfo().GetTaskQueue() == formatGatesQueue(request.Queue) {
		return nil
	}
	ids := []string{formatGatesID(request.Project)}
	for _, department := range request.Departments {
		ids = append(ids, formatDepartmentID(request.Project, department))
	}
	for i := 0; i < len(ids) && err == nil; i++ {
		if err = e.translateError(e.client.TerminateWorkflow(ctx, ids[i], "", "the run has moved to the task queue "+request.Queue)); errors.Is(err, distributed.ErrRunNotFound) {
			err = nil
		}
	}
	return err
}

func (e *engine) ResumeRun(ctx context.Context, request distributed.RunRequest) error {
	options := client.StartWorkflowOptions{
		ID: formatGatesID(request.Project), TaskQueue: formatGatesQueue(request.Queue), WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
	}
	_, err := e.client.ExecuteWorkflow(ctx, options, gatesName, gatesState{Input: distributed.PlanInput{Request: request, IsNew: true}})
	return e.translateError(err)
}

// FindWatch reads the watch request from the workflow's memo, which is available without a worker.
func (e *engine) FindWatch(ctx context.Context, project distributed.ProjectID) (watch *distributed.RunRequest, err error) {
	description, err := e.describeWorkflow(ctx, formatGatesID(project))
	info := description.GetWorkflowExecutionInfo()
	if memo := info.GetMemo().GetFields()[watchMemo]; memo != nil && info.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
		err = converter.GetDefaultDataConverter().FromPayload(memo, &watch)
	}
	return watch, err
}

func (e *engine) AwaitEnd(ctx context.Context, project distributed.ProjectID) (finalPlan distributed.Plan, err error) {
	err = e.client.GetWorkflow(ctx, formatGatesID(project), "").Get(ctx, &finalPlan)
	if sdk.IsTerminatedError(err) {
		return finalPlan, fault.New(fault.Failed, "workflow %s was terminated", formatGatesID(project)).WithHint("Nothing is lost. Run the command again to continue.")
	}
	err = e.translateError(err)
	return finalPlan, cmp.Or(ctx.Err(), err)
}

func (e *engine) GetLatestPlan(ctx context.Context, project distributed.ProjectID) (latestPlan distributed.Plan, err error) {
	queryResult, err := e.client.QueryWorkflow(ctx, formatGatesID(project), "", planQuery)
	if err == nil {
		err = queryResult.Get(&latestPlan)
	}
	return latestPlan, e.translateError(err)
}

func (e *engine) AnnounceCommit(ctx context.Context, project distributed.ProjectID, commit events.ID) error {
	return e.translateError(e.client.SignalWorkflow(ctx, formatGatesID(project), "", commitSignal, commit))
}

func (e *engine) StopRun(ctx context.Context, project distributed.ProjectID) error {
	return e.translateError(e.client.SignalWorkflow(ctx, formatGatesID(project), "", requestSignal, nil))
}

func (e *engine) DiagnoseStall(ctx context.Context, request distributed.RunRequest, departments []string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := e.checkPollers(ctx, formatGatesQueue(request.Queue), request.Queue, "the Producer's key"); err != nil {
		return err
	}
	if err := e.checkActivityRetries(ctx, formatGatesID(request.Project)); err != nil {
		return err
	}
	for _, department := range departments {
		queue := request.SelectQueue(department)
		if err := e.checkPollers(ctx, queue, queue, "the keys for "+department); err != nil {
			return err
		}
		if err := e.checkActivityRetries(ctx, formatDepartmentID(request.Project, department)); err != nil {
			return err
		}
	}
	return nil
}

func (e *engine) checkPollers(ctx context.Context, queue, baseQueue, requiredKeys string) error {
	description, err := e.client.DescribeTaskQueue(ctx, queue, enums.TASK_QUEUE_TYPE_ACTIVITY)
	if err != nil || len(description.GetPollers()) > 0 {
		return e.translateError(err)
	}
	return fault.New(fault.Waiting, "no worker serves the task queue %s", queue).
		WithStep(fault.StartWorker, requiredKeys, baseQueue)
}

func (e *engine) checkActivityRetries(ctx context.Context, id string) error {
	description, _ := e.describeWorkflow(ctx, id) // ignore the error: outages are already reported, and a missing workflow has no activities
	for _, pendingActivity := range description.GetPendingActivities() {
		if failure := pendingActivity.GetLastFailure(); failure.GetApplicationFailureInfo() != nil && pendingActivity.GetState() != enums.PENDING_ACTIVITY_STATE_STARTED {
			return fault.New(fault.Waiting, "an activity is being retried after a failure: %s", failure.GetMessage()).
				WithHint("The run is waiting. Check the workers' logs; all workers of one task queue need the same projects and keys.")
		}
	}
	return nil
}

// translateError converts an SDK error into an error with a hint.
func (e *engine) translateError(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	if _, ok := errors.AsType[*serviceerror.NamespaceNotFound](err); ok {
		return fault.New(fault.Failed, "Temporal at %s has no namespace %q", e.address, e.namespace).
			WithStep(fault.ChooseNamespace)
	}
	code := status.Code(err)
	if serviceErr, ok := errors.AsType[serviceerror.ServiceError](err); ok {
		code = serviceErr.Status().Code()
	} else if _, isWorkflowError := errors.AsType[*sdk.WorkflowExecutionError](err); isWorkflowError {
		return err
	}
	switch code {
	case codes.NotFound:
		return distributed.ErrRunNotFound
	case codes.Unauthenticated, codes.PermissionDenied:
		return fault.New(fault.Refused, "Temporal at %s refuses this client: %w", e.address, err).WithHint("Check TEMPORAL_API_KEY, or the TEMPORAL_TLS_ variables.")
	}
	return fault.New(fault.Failed, "%w", &distributed.UnreachableError{Address: e.address, Message: events.TruncateLine(err.Error(), 300)}).
		WithStep(fault.StartTemporal)
}
