package items

import (
	"context"
	"slices"

	"spiral/events"
	"spiral/events/routing"
	"spiral/events/state"
	"spiral/events/work"
	"spiral/gateway/codebase"
	"spiral/harness"
	"spiral/store/code/changes"
)

const (
	// maxSampledItems is the number of untriaged items whose requests are built. The others are assumed to be alike.
	maxSampledItems = 24
	// assumedRequestTokens is the size of a step's first request if the code is not on this machine.
	assumedRequestTokens = 2000
	// maxPastItems is the number of finished items that adjust an estimate.
	maxPastItems = 50
)

// estimator predicts the calls of open items. It reads only the local clone of the code, and records nothing.
type estimator struct {
	*harness.Harness
	snapshot *state.State
	// code is nil if the repository cannot be opened.
	code      *codebase.Codebase
	pastItems []work.Item
}

// EstimateCalls predicts the remaining steps of each open item that has an included task, from the size of each step's first
// request, the assumptions of selectProfile, and the project's finished items.
func (handler *Handler) EstimateCalls(h *harness.Harness, s *state.State, isIncluded func(events.TaskID) bool) (estimate harness.Estimate, _ error) {
	ctx := context.Background() // only short local reads follow
	e := &estimator{Harness: h, snapshot: s, pastItems: listPastItems(s)}
	openItems := slices.DeleteFunc(s.ListOpenItems(), func(item work.Item) bool {
		isStepIncluded := func(name routing.Step) bool { return isIncluded(s.Council().FindStepTask(name, item.Name)) }
		return item.Next.State == work.Submitted || !slices.ContainsFunc(append(slices.Clip(item.Next.Steps), routing.Merge), isStepIncluded)
	})
	if len(openItems) > 0 && handler.OpenCode != nil {
		e.code, _ = handler.OpenCode(ctx) // an estimate works without the code, and a run reports why it is missing
	}
	var samples [][]harness.Workload
	for index, item := range openItems {
		if item.Base.IsZero() && len(samples) >= maxSampledItems {
			estimate.Workloads = append(estimate.Workloads, samples[index%len(samples)]...)
			continue
		}
		workloads, err := e.estimateItem(ctx, item)
		if err != nil {
			return estimate, err
		}
		if estimate.Workloads = append(estimate.Workloads, workloads...); item.Base.IsZero() {
			samples = append(samples, workloads)
		}
	}
	return estimate, nil
}

// listPastItems returns the newest items whose work was completed.
func listPastItems(s *state.State) (pastItems []work.Item) {
	for item := range s.ListItems() {
		if !item.IsReviewOnly() && (item.Next.State == work.Landed || item.Next.State == work.Submitted) {
			if pastItems = append(pastItems, item); len(pastItems) == maxPastItems {
				break
			}
		}
	}
	return pastItems
}

func (e *estimator) estimateItem(ctx context.Context, item work.Item) (workloads []harness.Workload, _ error) {
	council, sample := e.snapshot.Council(), &step{item: item, code: e.code}
	routes := council.Routing.ListRoutes()
	if item.Base.IsZero() {
		sample.item.Routing.Score = routes[len(routes)/2].From
	}
	hasCode := e.code != nil && e.prepareSample(ctx, sample) == nil
	route := routes.SelectByRisk(sample.item.Routing.Score)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(route.Steps, item.Next.Steps)))) {
		if name.IsDeterministic() || item.IsReviewOnly() && !name.IsReview() && !item.Next.HasStep(name) {
			continue
		}
		sample.WakeContext, sample.name = e.PlanWake(e.snapshot, council.FindStepTask(name, item.Name)), name
		requestTokens := int64(assumedRequestTokens)
		if hasCode {
			var err error
			if requestTokens, err = sample.measureRequest(ctx); err != nil {
				return nil, err
			}
		}
		// The actual diff may select the first route, so a step that it lacks is certain only once there is a change.
		isCertain := item.Change.Version > 0 || name == routing.Design || routes[0].HasStep(name)
		for bound, usage := range predictUsage(&item, name, requestTokens, isCertain, e.pastItems) {
			if usage.callCount > 0 {
				workloads = append(workloads, harness.Workload{
					Department: sample.Department.Name, Model: sample.ModelName(selectRole(name)), Bound: scenarioBounds[bound], IsComplete: true, CallCount: usage.callCount,
					InputTokens: usage.In / usage.callCount, CachedTokens: usage.Cached / usage.callCount, OutputTokens: usage.Out / usage.callCount,
				})
			}
		}
	}
	return workloads, nil
}

// prepareSample gives s the base, the route and the change that its item has, or would have after triage. It fails if the local
// clone lacks them.
func (e *estimator) prepareSample(ctx context.Context, s *step) (err error) {
	s.WakeContext = e.PlanWake(e.snapshot, e.snapshot.Council().FindStepTask(routing.Triage, s.item.Name))
	switch {
	case s.item.Change.Version > 0:
		if s.change, err = codebase.ReadRecordedChange(e.Gateway, &s.item); err != nil {
			return err
		}
		return s.code.RestoreChange(ctx, s.change)
	case !s.item.Base.IsZero():
		_, err = s.code.ListFiles(ctx, s.item.Base)
		return err
	}
	if s.item.Base, err = s.code.ResolveBranch(ctx, "", s.code.Settings.Base); err != nil {
		return err
	}
	estimatedRouting, err := s.estimateRouting(ctx, s.item.Base)
	if err == nil {
		s.item.Routing = estimatedRouting
	}
	return err
}

// measureRequest returns the tokens of the step's first request. A review of a version that does not exist yet has an empty diff.
func (s step) measureRequest(ctx context.Context) (int64, error) {
	if s.name.IsReview() && awaitsVersion(&s.item) {
		s.change = &changes.Change{Base: s.item.Base, Head: s.item.Base}
	}
	s.session = s.openSession(ctx)
	request, err := s.assembleRequest(ctx)
	if err != nil {
		return 0, err
	}
	return s.MeasureRequest(s.buildRoleRequest(request))
}
