package distributed

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/harness/runner"
)

const (
	// claimRenewalInterval is how often a run that is only waiting for tasks renews its claim.
	claimRenewalInterval = 5 * time.Minute
	// blockedRetryInterval is how often a watch checks whether another machine's claim has expired.
	blockedRetryInterval = time.Minute
	// pollerIntervalFactor multiplies Worker.PollInterval for Project.Poller, whose polls each make several requests to a forge.
	pollerIntervalFactor = 3
)

// planner builds one Plan. As the scheduler's TaskExecutor, it records the tasks to start and to stop.
type planner struct {
	*Project
	input     *PlanInput
	plan      Plan
	scheduler runner.Scheduler
}

func (p *planner) Start(_ context.Context, tasks []events.TaskID, _ bool) {
	p.plan.Start = append(p.plan.Start, tasks[0])
}

func (p *planner) Stop(task events.TaskID) {
	if !slices.Contains(p.plan.Stop, task) {
		p.plan.Stop = append(p.plan.Stop, task)
	}
}

// PlanTasks performs the Producer's bookkeeping and selects the tasks to start. Every event that it appends is on the remote
// when it returns. After an error, it can be retried with the same input on any worker.
func (project *Project) PlanTasks(ctx context.Context, input *PlanInput) (Plan, error) {
	g := project.Harness.Gateway
	if producer, hasKey := g.FindProducer(); !hasKey {
		return Plan{}, project.newMissingKeyError(producer.Name)
	}
	p := &planner{Project: project, input: input, plan: Plan{State: input.State, Renders: project.Render != nil}}
	p.scheduler = runner.Scheduler{
		RunScope: input.Request.RunScope, SchedulerState: input.State.Scheduler, Gateway: g, Handlers: project.Harness.Handlers, Executor: p, HasAssets: p.plan.Renders,
		OnProgress: func(update runner.Update) { p.plan.Due = update.DueCount },
	}
	err := p.pullRequiredEvents(ctx)
	if err == nil {
		p.pollExternalChanges(ctx)
	}
	p.applyInput()
	if err == nil {
		err = p.scheduleTasks(ctx)
	}
	if kind := fault.FindKind(err); err != nil && kind != fault.Refused {
		return Plan{}, err
	}
	if err != nil || input.Stop {
		p.stopTasks(ctx, err)
	}
	p.finishPlan()
	return p.plan, cmp.Or(ctx.Err(), g.State().Err())
}

func (p *planner) pullRequiredEvents(ctx context.Context) error {
	// Also pull on a stop, because a worker that was not part of the run may not have the claim event that it must release.
	if p.input.IsNew || p.input.ShouldPull || p.input.Stop {
		return p.Pool.PullEvents(ctx)
	}
	heads := slices.Clone(p.input.Commits)
	for _, report := range p.input.CompletedTasks {
		heads = append(heads, report.Head)
	}
	return p.Pool.EnsureEvents(ctx, heads...)
}

func (p *planner) pollExternalChanges(ctx context.Context) {
	if p.Poller == nil || p.input.Stop || p.checkClaim() != nil {
		return
	}
	p.reviewMu.Lock()
	defer p.reviewMu.Unlock()
	if p.input.IsNew || p.input.ShouldPull {
		p.Poller.Poll(ctx)
	} else {
		p.Poller.PostReplies(ctx)
	}
}

func (p *planner) applyInput() {
	state, schedulerState := &p.plan.State, &p.scheduler.SchedulerState
	for _, report := range p.input.CompletedTasks {
		if _, isRunning := schedulerState.Running[report.Task]; isRunning {
			p.scheduler.CompleteTask(report.Task, report.Blocker)
		}
	}
	switch position := p.Harness.Gateway.State().Head().Position; {
	case p.input.IsNew:
		*schedulerState, state.Epoch = runner.SchedulerState{StartPosition: p.input.Request.StartPosition, Running: schedulerState.Running, Followers: schedulerState.Followers}, events.NewID()
	case state.IdlePosition != 0 && state.IdlePosition != position:
		schedulerState.Blocked.RetryUnavailable()
		state.Epoch = events.NewID()
	}
}

var errTakenOver = fault.New(fault.Refused, "another machine has taken over the run").
	WithStep(fault.ReturnToWorkers)

// scheduleTasks loops until a task is running, or until neither the scheduler nor the remote produces new events.
func (p *planner) scheduleTasks(ctx context.Context) error {
	for !p.input.Stop {
		previousHead, receivedCount := p.Harness.Gateway.State().Head(), p.Pool.Remote.ReceivedCount()
		if err := p.stepScheduler(ctx); err != nil {
			return err
		}
		if len(p.scheduler.Running) > 0 {
			if err := p.updateReview(ctx, false); err != nil {
				return err
			}
			if err := p.publishEvents(ctx); err != nil {
				return err
			}
			return p.checkClaim()
		}
		if err := p.releaseClaim(ctx); err != nil {
			return err
		}
		if err := p.Pool.PullEvents(ctx); err != nil {
			return err
		}
		if err := p.updateReview(ctx, p.Pool.Remote.ReceivedCount() == receivedCount); err != nil {
			return err
		}
		if err := p.publishEvents(ctx); err != nil {
			return err
		}
		if p.Harness.Gateway.State().Head() == previousHead {
			break
		}
	}
	return nil
}

func (p *planner) checkClaim() error {
	if p.plan.State.Claimed && p.Pool.IsClaimForfeited() && !p.input.IsNew {
		return errTakenOver
	}
	return p.Pool.Lease.CheckCompetingClaim()
}

// stepScheduler steps the scheduler. It claims the timeline for wakes, but for a render pass only if that needs a paid call.
func (p *planner) stepScheduler(ctx context.Context) (err error) {
	if err = p.checkClaim(); err != nil {
		return err
	}
	if slices.ContainsFunc(p.input.CompletedTasks, func(report TaskReport) bool { return report.Unclaimed }) {
		p.input.CompletedTasks, p.scheduler.Rendering.CheckedPosition, err = nil, 0, p.acquireClaim(ctx)
	}
	for hasMoreWork := true; hasMoreWork && err == nil; {
		hasMoreWork, err = p.scheduler.Step(ctx)
	}
	runningTasks := p.scheduler.Running
	if _, isRendering := runningTasks[runner.RenderTask]; err == nil && len(runningTasks) > 0 && (p.plan.State.Claimed || len(runningTasks) > 1 || !isRendering) {
		err = p.acquireClaim(ctx)
	}
	return err
}

func (p *planner) acquireClaim(ctx context.Context) error {
	err := p.Pool.RenewClaim(ctx)
	p.plan.State.Claimed = p.plan.State.Claimed || err == nil
	return err
}

// releaseClaim releases the claim, and advances CheckedPosition so that the release event triggers no render pass.
func (p *planner) releaseClaim(ctx context.Context) error {
	g := p.Harness.Gateway
	positionBefore := g.State().Head().Position
	err := p.Pool.Lease.ReleaseClaim(ctx)
	if positionAfter := g.State().Head().Position; p.scheduler.Rendering.CheckedPosition == positionBefore && positionAfter == positionBefore+1 {
		p.scheduler.Rendering.CheckedPosition = positionAfter
	}
	p.plan.State.Claimed = false
	return err
}

// updateReview updates the review if isIdle or ShouldPull is set, or a submission is due. Forge errors are only reported.
func (p *planner) updateReview(ctx context.Context, isIdle bool) error {
	if p.Session.Reviews == nil {
		return nil
	}
	p.reviewMu.Lock()
	defer p.reviewMu.Unlock()
	if isIdle || p.input.ShouldPull || p.Session.Reviews.IsReviewDue(false) {
		p.Session.ReportError(p.Session.UpdateReview(ctx, isIdle, p.Harness.Gateway.State().Head()))
	}
	return ctx.Err()
}

func (p *planner) publishEvents(ctx context.Context) (err error) {
	head, err := p.publishHead(ctx)
	if err == nil {
		p.plan.Head = head
	}
	return err
}

// stopTasks cancels pending starts, stops the running tasks, and releases the claim once no task is running.
func (p *planner) stopTasks(ctx context.Context, cause error) {
	for _, task := range p.plan.Start {
		delete(p.scheduler.Running, task)
		delete(p.scheduler.Followers, task)
		p.scheduler.Rendering.CheckedPosition = 0
	}
	p.plan.Start, p.plan.Stop = nil, slices.Sorted(maps.Keys(p.scheduler.Running))
	if len(p.plan.Stop) == 0 {
		releaseErr := p.releaseClaim(ctx)
		// Push the paid results even if releaseClaim failed.
		publishErr := p.publishEvents(ctx)
		cause = cmp.Or(cause, releaseErr, publishErr)
	}
	if cause != nil {
		p.plan.Problem = newRunError(cause)
		p.plan.IsFinished = errors.Is(cause, errTakenOver)
	}
}

func (p *planner) finishPlan() {
	plan, s := &p.plan, p.Harness.Gateway.State()
	plan.State.Scheduler, plan.State.IdlePosition = p.scheduler.SchedulerState, 0
	if plan.IsFinished = plan.IsIdle() && (plan.IsFinished || p.input.Stop || !p.input.Request.Watch); plan.IsIdle() {
		if plan.State.IdlePosition = s.Head().Position; plan.State.IdlePosition != p.input.State.IdlePosition {
			p.log.Info("idle", "gate", s.CurrentGateName(), "due", plan.Due, "over", plan.IsFinished, NewErrorAttr(plan.Problem.Err()))
		}
	}
	switch {
	case plan.Problem != nil:
		plan.ReplanAfter = blockedRetryInterval
	case s.GetReview().Open && p.Session.Reviews != nil:
		plan.ReplanAfter = p.worker.PollInterval
	case p.Poller != nil && p.input.Request.Watch && p.Poller.IsWaiting(s):
		plan.ReplanAfter = pollerIntervalFactor * p.worker.PollInterval
	case !plan.IsIdle():
		plan.ReplanAfter = claimRenewalInterval
	}
	p.worker.metrics.planCount.Add(1)
}
