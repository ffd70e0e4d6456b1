// Package distributed holds the engine-independent logic of a run on several machines: [Project.PlanTasks] performs one step of
// the runner's Scheduler, and [Project.ExecuteTask] executes one wake. Both pull from the remote first and push to it last.
// Their messages contain IDs and counts, never a project's text. The engine stores these messages, so their JSON keys must not
// change.
package distributed

import (
	"context"
	"log/slog"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway"
	"spiral/harness/runner"
)

// DefaultQueue is the name of the default task queue.
const DefaultQueue = "spiral"

// ProjectID identifies one timeline of one project. It is the same in every clone.
type ProjectID string

// NewProjectID returns the ID of an open timeline.
func NewProjectID(g *gateway.Gateway) ProjectID {
	return ProjectID(g.State().Head().Genesis.String()[:20] + "/" + g.Timeline)
}

// RunRequest holds the parameters of a run.
type RunRequest struct {
	Project ProjectID
	runner.RunScope
	// Watch makes the run wait for commits when it is idle.
	Watch bool
	// Queue is the task queue of every department that has no entry in Routes.
	Queue  string
	Routes map[string]string `json:",omitempty"`
	// Departments lists every name that tasks can be routed to. Only the engine's client uses it.
	Departments []string `json:"-"`
	// StartPosition is the position of the timeline's head when the run was requested.
	StartPosition int64 `json:"Began"`
}

// SelectQueue returns the task queue of department.
func (r *RunRequest) SelectQueue(department string) string {
	if queue := r.Routes[department]; queue != "" {
		return queue
	}
	return r.Queue
}

// RunState is the state that a run carries from one plan to the next.
type RunState struct {
	Scheduler runner.SchedulerState `json:"Agenda"`
	// Epoch changes when the run starts or stops being idle. Workers then retry the providers that were unavailable.
	Epoch events.ID `json:"Shift,omitzero"`
	// IdlePosition is the log position at which the run became idle, or 0 while it is busy.
	IdlePosition int64 `json:"Rested,omitempty"`
	// Claimed is set while the run holds the workers' shared claim on the timeline.
	Claimed bool `json:",omitempty"`
}

// PlanInput is the input of a plan, in addition to the log.
type PlanInput struct {
	Request        RunRequest   `json:"Orders"`
	State          RunState     `json:"Books"`
	CompletedTasks []TaskReport `json:"Ended,omitempty"`
	// Commits are the events that were announced as being on the remote.
	Commits []events.ID `json:",omitempty"`
	// IsNew means that Request has not been planned yet.
	IsNew bool `json:"Fresh,omitempty"`
	// ShouldPull means that the remote may have commits that were not announced.
	ShouldPull bool `json:"Look,omitempty"`
	// Stop means that the run must end.
	Stop bool `json:",omitempty"`
}

// Plan is the result of one scheduling step.
type Plan struct {
	State RunState `json:"Books"`
	// Head is an event on the remote, which a worker pulls before it starts a task.
	Head  events.ID       `json:",omitzero"`
	Start []events.TaskID `json:",omitempty"`
	Stop  []events.TaskID `json:",omitempty"`
	Due   int             `json:",omitempty"`
	// Renders is set if the project's template renders assets.
	Renders bool `json:",omitempty"`
	// IsFinished means that the run has ended.
	IsFinished bool      `json:"Over,omitempty"`
	Problem    *RunError `json:",omitempty"`
	// ReplanAfter is the delay until the next plan if no signal arrives. Zero means no timer.
	ReplanAfter time.Duration `json:"Again,omitempty"`
}

// IsIdle reports whether no task is running.
func (p *Plan) IsIdle() bool { return len(p.State.Scheduler.Running) == 0 }

// BuildResult returns the run's result, which lists its unfinished work. g must contain the plan's Head.
func (p *Plan) BuildResult(g *gateway.Gateway) runner.Result {
	return (&runner.Scheduler{SchedulerState: p.State.Scheduler, Gateway: g, HasAssets: p.Renders}).Result()
}

// RunError is the serializable form of an error that blocks the whole project.
type RunError struct {
	Kind fault.Kind
	Text string
	fault.Remedy
}

func newRunError(err error) *RunError {
	return &RunError{fault.FindKind(err), err.Error(), fault.FindRemedy(err)}
}

// Err converts e to an error. It returns nil if e is nil.
func (e *RunError) Err() error {
	if e == nil {
		return nil
	}
	return fault.New(e.Kind, "%s", e.Text).WithRemedy(e.Remedy)
}

// Assignment is a request to a worker to execute one wake or one render pass.
type Assignment struct {
	Project ProjectID
	Task    events.TaskID
	// Followers are the other tasks of the batch.
	Followers []events.TaskID `json:",omitempty"`
	Ahead     bool            `json:",omitempty"`
	IsEconomy bool            `json:",omitempty"`
	After     events.ID
	Epoch     events.ID `json:"Shift"`
}

// TaskReport is the result of an Assignment.
type TaskReport struct {
	Task events.TaskID
	// Head is an event on the remote that follows every event that the task appended.
	Head    events.ID           `json:",omitzero"`
	Blocker *runner.TaskBlocker `json:"Setback,omitempty"`
	// Unclaimed means that the task needed a paid call while the workers held no claim.
	Unclaimed bool `json:",omitempty"`
}

// ServerOptions identifies an engine's server. An empty field is read from the engine's own environment variables and files.
type ServerOptions struct{ Address, Namespace string }

// Dial connects to an engine. It is injected, so that only the main program links the engine's SDK.
type Dial func(ctx context.Context, server ServerOptions, log *slog.Logger) (Engine, error)

// Engine decides where and when plans and assignments are executed. It may lose all of its state.
type Engine interface {
	// Serve delivers tasks to worker until ctx is canceled.
	Serve(ctx context.Context, worker *Worker) error
	// StartRun starts a run, or updates the request of the current one. A run on another queue is terminated.
	StartRun(ctx context.Context, request RunRequest) error
	// ResumeRun restarts a run if the engine has no record of that run, either running or completed.
	ResumeRun(ctx context.Context, request RunRequest) error
	// FindWatch returns the request of the project's running watch, or nil.
	FindWatch(ctx context.Context, project ProjectID) (*RunRequest, error)
	// AwaitEnd waits for a run to end, and returns its final plan.
	AwaitEnd(ctx context.Context, project ProjectID) (Plan, error)
	// GetLatestPlan returns the newest plan of a run.
	GetLatestPlan(ctx context.Context, project ProjectID) (Plan, error)
	// AnnounceCommit signals to the project's run, if there is one, that commit is on the remote.
	AnnounceCommit(ctx context.Context, project ProjectID, commit events.ID) error
	// StopRun makes a run cancel its calls and release its claim.
	StopRun(ctx context.Context, project ProjectID) error
	// DiagnoseStall returns the reason why the tasks of departments cannot progress, or nil.
	DiagnoseStall(ctx context.Context, request RunRequest, departments []string) error
	// CheckHealth returns an error if the engine is unreachable.
	CheckHealth(ctx context.Context) error
	Close()
}
