package assets

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/calls"
)

// Pipeline generates the assets of one timeline.
type Pipeline struct {
	Gateway  *gateway.Gateway
	Executor *calls.Executor
	Plan     Planner
	// NewGenerator returns the media model for a choice. The model must not need an API key until it is called.
	NewGenerator func(config.MediaChoice) (calls.MediaModel, error)
	// IsRetired, if set, reports whether the provider has shut down a media model.
	IsRetired func(model string) bool
	// OpenCritic, if set, returns the critic of a department's results from a model, or nil if only code checks them. The critic
	// must not need an API key until it is called.
	OpenCritic func(department string, choice config.MediaChoice) (*Critic, error)
	// Fetch, if set, downloads assets that another clone generated.
	Fetch func(ctx context.Context, assets []events.Asset) error
	// PollTimeout is the maximum duration of consecutive failures to poll a job. Zero means five minutes.
	PollTimeout time.Duration

	// orderLocks holds a mutex per recipe key, so that two orders with the same recipe are not paid for concurrently.
	orderLocks sync.Map
}

// UnavailableError reports that the program of a builtin tool is not installed. The run continues without that tool.
type UnavailableError struct{ Program, Purpose string }

func (e *UnavailableError) Error() string {
	return e.Program + " is not installed, so there is no " + e.Purpose
}

// Report is the result of one RenderAssets call.
type Report struct {
	// Events lists the appended manifests, verdicts, rejections and ASKs.
	Events []events.Event
	// UnavailableErr describes a tool that was skipped because its program is not installed, or is nil.
	UnavailableErr *UnavailableError
}

// renderPass holds the state of one iteration over the orders.
type renderPass struct {
	*Pipeline
	// askMutex serializes the opening of ASKs. mu guards the other fields.
	askMutex, mu sync.Mutex
	Report
	firstErr error
	// unavailableModels is the set of models that are not called again in this pass.
	unavailableModels map[string]bool
	// openAsksByModel has the topics of the open ASKs about each model.
	openAsksByModel map[string]map[events.Key]bool
	agentErr        AwaitingAgentError
}

// RenderAssets generates the pending orders that filter accepts, and continues after a failed order. An order with an unanswered
// ASK is skipped without an error.
func (p *Pipeline) RenderAssets(ctx context.Context, filter func(*Item) bool) (Report, error) {
	currentState := p.Gateway.State()
	orders, items, err := p.planItems(currentState, false)
	if err == nil {
		err = p.retireUnorderedAssets(ctx, currentState, orders)
	}
	if err != nil {
		return Report{}, err
	}
	pass := &renderPass{Pipeline: p, unavailableModels: map[string]bool{}, openAsksByModel: map[string]map[events.Key]bool{}}
	if err := pass.registerOpenAsks(currentState, items); err != nil {
		return Report{}, err
	}
	// Each iteration renders the items whose inputs are ready, so the number of iterations is the depth of the dependency graph.
	startedNames := map[string]bool{}
	for pass.renderReadyItems(ctx, items, startedNames, filter) && ctx.Err() == nil {
		updateStatuses(p.Gateway.State(), items)
	}
	if pass.firstErr == nil && pass.agentErr.AssetCount > 0 {
		pass.firstErr = &pass.agentErr
	}
	if pass.firstErr == nil && ctx.Err() == nil {
		pass.firstErr = pass.askForApproval(ctx, items, filter)
	}
	return pass.Report, cmp.Or(ctx.Err(), pass.firstErr)
}

// renderReadyItems renders each pending item that filter accepts, that is absent from startedNames and whose inputs are ready. It
// adds those items to startedNames, and reports whether the status of any of them affects another item or an approval.
func (p *renderPass) renderReadyItems(ctx context.Context, items []Item, startedNames map[string]bool, filter func(*Item) bool) (hasEffect bool) {
	var readyItems []*Item
	for i := range items {
		if item := &items[i]; item.NeedsRender() && !startedNames[item.Name] && item.hasReadyInputs() && filter(item) {
			readyItems, startedNames[item.Name] = append(readyItems, item), true
			hasEffect = hasEffect || len(item.dependents) > 0 || item.NeedsApproval
		}
	}
	var group errgroup.Group
	group.SetLimit(p.Gateway.State().Council().Concurrency)
	for _, item := range readyItems {
		group.Go(func() error { p.recordError(item, p.renderWithRetry(ctx, item)); return nil })
	}
	_ = group.Wait() // recordError collects the errors, so Wait returns nil
	return hasEffect
}

// retireUnorderedAssets deletes from the tree each department's asset that is absent from orders. History retains them.
func (p *Pipeline) retireUnorderedAssets(ctx context.Context, currentState *state.State, orders []Order) error {
	orderedNames := make(map[string]bool, len(orders))
	for i := range orders {
		orderedNames[orders[i].Name] = true
	}
	for asset := range currentState.ListAssets("") {
		if department := currentState.Council().FindDepartment(asset.By); orderedNames[asset.Name] || asset.IsPreview() || department == nil || !department.CanEmit(events.AssetRejected) {
			continue
		}
		draft := gateway.Draft{Writes: []gateway.Write{{Path: asset.Asset.PointerPath(asset.Name), Delete: true}},
			Cause: cmp.Or(currentState.GetLock(asset.Target).LastWrite.ID, asset.Manifest.ID), Gate: currentState.CurrentGateName(), Actor: events.Actor{Name: asset.By, Role: events.Recorder},
			Payload: &events.Discard{Name: asset.Name, SHA256: asset.Asset.SHA256, Reason: "The work no longer calls for it.", IsRetired: true}}
		err := p.Gateway.Append(ctx, func(tx *gateway.Tx) (err error) {
			if tx.State().GetNamedAsset(asset.Name).Manifest == asset.Manifest {
				_, err = tx.Add(draft)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *renderPass) recordError(item *Item, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	capErr, isCapError := errors.AsType[*calls.CapError](err)
	if unavailableErr, ok := errors.AsType[*UnavailableError](err); ok {
		p.UnavailableErr = unavailableErr
	} else if errors.Is(err, errAwaitingAgent) {
		p.agentErr = AwaitingAgentError{Department: item.Department, AssetCount: p.agentErr.AssetCount + 1}
	} else if err != nil && (!isCapError || capErr.Unasked) {
		_, isUnavailable := errors.AsType[*calls.UnavailableError](err)
		p.firstErr, p.unavailableModels[item.Recipe.Model] = cmp.Or(p.firstErr, err), p.unavailableModels[item.Recipe.Model] || isUnavailable
	}
}

func (p *renderPass) recordEvents(recordedEvents ...events.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.Events = append(p.Events, recordedEvents...)
}
