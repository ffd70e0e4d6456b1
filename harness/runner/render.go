package runner

import (
	"context"
	"errors"

	"spiral/events"
	"spiral/events/plan"
	"spiral/events/state"
	"spiral/gateway/calls"
)

// RenderTask is the pseudo-task that renders assets. It belongs to no department.
const RenderTask events.TaskID = "media/render"

// renderState is the result of the last render pass.
type renderState struct {
	// CheckedPosition is the head position at which no pass is needed.
	CheckedPosition int64 `json:"At"`
	// StartPosition is the head position at which the last pass started.
	StartPosition int64        `json:"Started"`
	Blocker       *TaskBlocker `json:"Setback,omitempty"`
}

// startRender starts a render pass if the artifacts have converged, and reports whether it did. Wakes may run during the pass.
func (r *Scheduler) startRender(ctx context.Context) bool {
	s := r.Gateway.State()
	if !r.HasAssets || r.Rendering.CheckedPosition == s.Head().Position || !isReadyToRender(s) {
		return false
	}
	r.Rendering.StartPosition = s.Head().Position
	r.startBatch(ctx, []events.TaskID{RenderTask}, false)
	r.reportProgress(Update{})
	return true
}

func isReadyToRender(s *state.State) bool {
	for ask := range s.ListOpenAsks() {
		if ask.Body.Blocking && ask.Body.Kind != events.FailedRender && ask.Body.Kind != events.AssetApproval {
			return false
		}
	}
	convergence := plan.ComputeConvergence(s)
	return convergence.DueTaskCount+convergence.Flags == 0
}

// isRenderFailure reports whether err is a render failure, which keeps the gate open. Cancellation and ErrSuperseded are not.
func isRenderFailure(err error) bool {
	return err != nil && !errors.Is(err, context.Canceled) && !errors.Is(err, calls.ErrSuperseded)
}

// recordOutcome records the end of a render pass. If the head changed during a successful pass, another pass runs, since a
// person may have appended an event.
func (r *renderState) recordOutcome(blocker *TaskBlocker) {
	if r.CheckedPosition, r.Blocker = r.StartPosition, blocker; blocker != nil && !blocker.isWaiting() {
		r.CheckedPosition = blocker.Position
	}
}
