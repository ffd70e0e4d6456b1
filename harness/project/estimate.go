package project

import (
	"slices"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/plan"
	"spiral/events/query"
	"spiral/gateway/actions"
	"spiral/harness/assets"
	"spiral/harness/models"
)

// CostEstimate is the expected cost of finishing a project.
type CostEstimate struct {
	query.Forecast
	// MayRenderLater means that the council has a paid media model and gates
	// left to close, so artifacts that do not exist yet may require paid renders.
	MayRenderLater bool
}

// Estimate prices the remaining calls, renders and verdicts. It calls no model and records nothing.
// If isEconomy is set, it uses the prices of RunOptions.IsEconomy.
func (p *Project) Estimate(isEconomy bool) (result CostEstimate, err error) {
	catalog := p.newCatalog()
	if err := catalog.CheckRetiredMedia(p.Council()); err != nil {
		return result, err
	}
	catalog.QuotesEconomyPrices = isEconomy
	estimator, closeCode := p.newEstimator(catalog)
	defer closeCode()
	estimate, err := estimator.Estimate()
	if err != nil {
		return result, err
	}
	if result.Forecast, err = catalog.PriceEstimate(estimate, p.Council()); err != nil {
		return result, err
	}
	gateIndex, _ := p.Gateway.State().FindCurrentGate()
	result.Caps, result.MayRenderLater = p.ViewLatestState().ListCaps(), gateIndex < len(p.Council().Gates) && catalog.HasPaidMedia(p.Council())
	renderer := p.OpenAssets()
	if result.Renders, err = estimateRenderCost(renderer); err != nil {
		return result, err
	}
	var assumption assets.Assumption
	if assumeOrders := p.template().AssumeOrders; assumeOrders != nil && len(p.Council().Media) > 0 && gateIndex < len(p.Council().Gates) {
		if assumption, err = assumeOrders(renderer.NewProject(p.Gateway.State(), true)); err != nil {
			return result, err
		}
	}
	result.Media, err = renderer.ForecastCost(p.Gateway.State(), assumption)
	return result, err
}

func estimateRenderCost(renderer *assets.Pipeline) (events.Subtotal, error) {
	renderCount, usd, err := renderer.EstimateCost(renderer.Gateway.State())
	return events.Subtotal{Calls: int64(renderCount), USD: usd}, err
}

// EstimateStale estimates the cost of rerunning staleTasks. Low counts the tasks that must wake; High adds their dependents.
func (p *Project) EstimateStale(staleTasks plan.StaleTasks) (cost query.CostEstimate, err error) {
	catalog := p.newCatalog()
	estimator, closeCode := p.newEstimator(catalog)
	defer closeCode()
	var bounds [2]query.Forecast
	for i, tasks := range [][]events.TaskID{staleTasks.Wake, slices.Concat(staleTasks.Wake, staleTasks.Downstream)} {
		estimate, err := estimator.EstimateTasks(tasks)
		if err == nil {
			bounds[i], err = catalog.PriceEstimate(estimate, p.Council())
		}
		if err != nil {
			return cost, err
		}
	}
	cost = bounds[1].Total
	cost.ExcludesRenders = catalog.HasPaidMedia(p.Council())
	cost.Calls, cost.Low = bounds[0].Total.Calls, bounds[0].Total.Low
	return cost, nil
}

// notifyFirstCost reports the estimate if the project is about to make its first paid call.
func (p *Project) notifyFirstCost(catalog *models.Catalog, isEconomy bool) error {
	if spentCost := p.ViewLatestState().SumLedger().Cost; spentCost.In > 0 || spentCost.USD > 0 || !catalog.HasPaidModels(p.Council()) {
		return nil
	}
	estimate, err := p.Estimate(isEconomy)
	if err == nil {
		p.env.notify(estimate)
	}
	return err
}

// PlanUndo finds the event that reference names, and previews the changes and the cost of undoing it.
func (p *Project) PlanUndo(person *actions.Person, reference string) (undo *actions.UndoPlan, preview query.UndoPreview, err error) {
	if preview.Event, err = p.ViewLatestState().FindEvent(reference); err != nil {
		return nil, preview, err
	}
	if undo, err = person.PlanUndo(preview.Event.Commit); err != nil {
		return nil, preview, err
	}
	preview.Changes, preview.Stale = undo.Changes, undo.StaleTasks
	preview.Cost, err = p.EstimateStale(undo.StaleTasks)
	return undo, preview, err
}

// PreviewRedo selects the work that was done with earlier skills, and estimates the cost of redoing it. Each of scopes is a
// department, a task, or a path relative to Environment.Dir. Without scopes, it selects all such work.
func (p *Project) PreviewRedo(scopes []string) (preview query.RedoPreview, err error) {
	timeline, scopes := p.ViewLatestState(), slices.Clone(scopes)
	for i, scope := range scopes {
		if timeline.IsTaskScope(scope) {
			continue
		}
		if scopes[i], err = p.ResolveLogPath(timeline, scope); err != nil {
			return preview, fault.New(fault.Usage, "%q is not a department, a task or the path of an artifact", scope).WithHint("%s", config.DescribeChoices(scope, p.Council().Order))
		}
	}
	preview = timeline.PreviewRedo(scopes)
	preview.Cost, err = p.EstimateStale(preview.Stale)
	return preview, err
}
