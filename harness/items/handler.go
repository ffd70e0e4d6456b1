// Package items is the [harness.Handler] of work items: it executes the steps that the router assigns, and lands the changes.
//
// Any number of workers can share the items. A worker exists for one step, which it claims with a lease, by compare-and-swap
// on the log. The rules reject a result from any worker but the lease's holder.
package items

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/plan"
	"spiral/events/query"
	"spiral/events/routing"
	"spiral/events/state"
	"spiral/events/work"
	"spiral/gateway"
	"spiral/gateway/calls"
	"spiral/gateway/codebase"
	"spiral/harness"
	"spiral/store/code/changes"
)

// Handler handles the tasks of [config.StepKind].
type Handler struct {
	// OpenCode opens the repository that the items change. It may be nil in a Handler that only estimates.
	OpenCode func(context.Context) (*codebase.Codebase, error)
	// DescribeRemedy words the remedy that an escalation records. It may be nil if OpenCode is.
	DescribeRemedy func(fault.Remedy) string
	// OnCommand, if set, is called from any goroutine when a model's command starts, and with its event when it is recorded.
	OnCommand func(CommandProgress)
}

// FindHandler returns the Handler that is registered in h.
func FindHandler(h *harness.Harness) (*Handler, error) {
	handler, err := h.Handlers.Find(config.StepKind)
	if err != nil {
		return nil, err
	}
	return handler.(*Handler), nil
}

// Kind returns [config.StepKind].
func (*Handler) Kind() config.TaskKind { return config.StepKind }

// AdmitTask defers a fast-forward merge while another runs, since each changes the base. It returns Leased for a leased step.
func (*Handler) AdmitTask(g *gateway.Gateway, s *state.State, task plan.Task, runningTasks iter.Seq[events.TaskID]) harness.Admission {
	if s.Council().Work.Landing == config.FastForward && isMerge(task.ID) && slices.ContainsFunc(slices.Collect(runningTasks), isMerge) {
		return harness.Deferred
	}
	if isLeased(g.Repo, s, task.ID) {
		return harness.Leased
	}
	return harness.Admitted
}

func isMerge(task events.TaskID) bool {
	_, name, _ := task.Split()
	return routing.Step(name) == routing.Merge
}

// RunWake executes one step of an item under a lease.
func (h *Handler) RunWake(ctx context.Context, wake *harness.WakeContext) ([]events.Event, error) {
	s := &step{WakeContext: wake, name: routing.Step(wake.Subscription.Name), describeRemedy: h.DescribeRemedy, onCommand: h.OnCommand}
	s.item, _ = s.Snapshot.GetItem(s.Subject)
	s.Outcome, s.Round = events.Worked, s.item.FixCycles
	isExclusive := s.Executor.Pool != nil
	if !isExclusive && isLeased(s.Gateway.Repo, s.Snapshot, s.Task) {
		time.Sleep(leasedPollInterval)
		return nil, cmp.Or(s.Gateway.Refresh(ctx), calls.ErrSuperseded)
	}
	err := withWorker(ctx, s.Gateway, s.NewEvent(s.RecorderActor(), nil), func(w *worker) error {
		s.worker, w.isExclusive = w, isExclusive
		return s.runStep(ctx, h)
	})
	if s.code != nil {
		_ = codebase.PruneWorkspaces(s.code.CacheRoot, s.Gateway) // the next step retries a failed removal
	}
	return s.recordedEvents, s.classifyError(ctx, err)
}

// OpenItem finds the item called name, and opens the code repository with the item's change restored.
func (h *Handler) OpenItem(ctx context.Context, g *gateway.Gateway, name string) (*codebase.Codebase, *work.Item, error) {
	item, err := query.Timeline{State: g.State()}.FindItem(name)
	if err != nil {
		return nil, nil, err
	}
	code, err := h.OpenCode(ctx)
	if err == nil && item.Base.IsZero() {
		item.Base, err = code.FetchBaseTip(ctx)
	}
	if err == nil {
		_, err = code.RestoreItemChange(ctx, g, &item)
	}
	return code, &item, err
}

// VerifyEdits runs the repository's checks in the sandbox, on an item's change with edits applied. It records nothing.
func (h *Handler) VerifyEdits(ctx context.Context, g *gateway.Gateway, department, name string, edits *bundle.Answer) (codebase.Outcome, error) {
	code, item, err := h.OpenItem(ctx, g, name)
	if err != nil {
		return codebase.Outcome{}, err
	}
	draft, err := codebase.DraftCommit(g, item, department, "A trial.", time.Now())
	if draft.Edits = listEdits(edits); err != nil {
		return codebase.Outcome{}, err
	}
	if len(draft.Edits) == 0 && !item.HasChange() {
		return code.VerifyBase(ctx, item.Name, item.Base)
	} else if len(draft.Edits) == 0 {
		return code.VerifyChange(ctx, item.Name, &changes.Change{Base: item.Base, Head: item.Head()})
	}
	change, err := code.CreateChange(ctx, draft)
	if _, isInvalid := errors.AsType[*changes.InvalidEditError](err); isInvalid {
		return codebase.Outcome{}, fault.New(fault.Refused, "%w", err)
	} else if err != nil {
		return codebase.Outcome{}, err
	}
	return code.VerifyChange(ctx, item.Name, change)
}
