package query

import (
	"slices"

	"spiral/events"
	"spiral/events/routing"
	"spiral/events/work"
)

// Rerouting is the result of applying a candidate policy to past work.
type Rerouting struct {
	// ReplayedCount is the number of items or commits. Changes lists the ones whose route differs.
	ReplayedCount int           `json:"replayed"`
	Changes       []RouteChange `json:"changes"`
	// ActualTotals sums the work that was done or, for commits, the work that the current policy requires.
	ActualTotals    PolicyTotals `json:"taken"`
	CandidateTotals PolicyTotals `json:"candidate"`
}

// RouteChange is one item or commit whose route would differ.
type RouteChange struct {
	Name           string  `json:"name"`
	Title          string  `json:"title"`
	Risk           float64 `json:"risk"`
	Route          string  `json:"route_name"`
	CandidateRisk  float64 `json:"candidate_risk"`
	CandidateRoute string  `json:"candidate_route_name"`
	// AddedSteps and DroppedSteps are the steps that differ between the routes.
	AddedSteps   []routing.Step `json:"adds"`
	DroppedSteps []routing.Step `json:"drops"`
	// DroppedStepFailed is true if one of DroppedSteps had rejected a version of the change.
	DroppedStepFailed bool `json:"dropped_step_caught_a_fault"`
}

// PolicyTotals sums the items, steps and cost under one policy, in total and by route.
type PolicyTotals struct {
	RouteTotals
	Routes []RouteTotals `json:"routes"`
}

// RouteTotals sums the items, steps and cost of one route.
type RouteTotals struct {
	Name  string `json:"route_name,omitempty"`
	Items int    `json:"items"`
	// ModelStepCount is the number of steps that call a model. FixCycles is the items' actual number of fix cycles.
	ModelStepCount int         `json:"model_steps"`
	FixCycles      int         `json:"fix_cycles"`
	Cost           events.Cost `json:"cost"`
}

func (r *RouteTotals) add(other RouteTotals) {
	r.Items, r.ModelStepCount, r.FixCycles, r.Cost = r.Items+other.Items, r.ModelStepCount+other.ModelStepCount, r.FixCycles+other.FixCycles, r.Cost.Add(other.Cost)
}

func newPolicyTotals(policy *routing.Policy) (totals PolicyTotals) {
	for _, route := range policy.ListRoutes() {
		totals.Routes = append(totals.Routes, RouteTotals{Name: route.Name})
	}
	return totals
}

func (p *PolicyTotals) addRouteTotals(totals RouteTotals) {
	index := slices.IndexFunc(p.Routes, func(route RouteTotals) bool { return route.Name == totals.Name })
	if index < 0 {
		index, p.Routes = len(p.Routes), append(p.Routes, RouteTotals{Name: totals.Name})
	}
	p.Routes[index].add(totals)
	p.add(totals)
}

// Prices maps each step to its total cost over a set of items. A step that an item did not run is priced at the average.
type Prices map[routing.Step]work.Spending

const anyStep routing.Step = ""

// ComputeStepPrices sums the costs of items by step.
func ComputeStepPrices(items []work.Item) Prices {
	prices := Prices{}
	for i := range items {
		for _, spending := range items[i].Spent {
			for _, step := range []routing.Step{spending.Step, anyStep} {
				prices[step] = work.Spending{RunCount: prices[step].RunCount + spending.RunCount, Cost: prices[step].Cost.Add(spending.Cost)}
			}
		}
	}
	return prices
}

func (p Prices) computeAverageCost(step routing.Step) events.Cost {
	if p[step].RunCount == 0 {
		step = anyStep
	}
	sum, runCount := p[step].Cost, int64(max(p[step].RunCount, 1))
	return events.Cost{In: sum.In / runCount, Out: sum.Out / runCount, Cached: sum.Cached / runCount, USD: sum.USD / events.USD(runCount)}
}

// estimateRouteTotals returns the cost of item on the route of decision: the actual cost of retained steps plus the average cost
// of each new step.
func (p Prices) estimateRouteTotals(item *work.Item, decision *routing.Decision) RouteTotals {
	totals := RouteTotals{Name: decision.RouteName, Items: 1, FixCycles: item.FixCycles}
	for _, spending := range item.Spent {
		if slices.Contains(decision.Route, spending.Step) || !slices.Contains(item.Routing.Route, spending.Step) {
			totals.add(RouteTotals{ModelStepCount: spending.RunCount, Cost: spending.Cost})
		}
	}
	for _, step := range listMissingSteps(item.Routing.Route, decision.Route) {
		if !step.IsDeterministic() && item.GetStepSpending(step).RunCount == 0 {
			totals.add(RouteTotals{ModelStepCount: 1, Cost: p.computeAverageCost(step)})
		}
	}
	return totals
}

func listMissingSteps(route, steps []routing.Step) []routing.Step {
	return slices.DeleteFunc(append([]routing.Step{}, steps...), func(step routing.Step) bool { return slices.Contains(route, step) })
}

// ListRoutedItems lists the last items that were routed, newest first.
func (t Timeline) ListRoutedItems(limit int) (items []work.Item, err error) {
	if err := RequireItems(t.State); err != nil {
		return nil, err
	}
	items = t.listNewestItems(limit, func(item *work.Item) bool { return !item.Base.IsZero() })
	return items, t.State.Err()
}

// SimulateItem returns the item that change would produce under policy if each step of its route ran once.
func (p Prices) SimulateItem(name, title string, change routing.Change, policy *routing.Policy) work.Item {
	item := work.Item{Name: name, Title: title, Routing: events.Routing{Decision: policy.RouteChange(&change), Measure: change}}
	for _, step := range item.Routing.Route {
		item.AddSpending(step, 1, p.computeAverageCost(step))
	}
	return item
}

// SimulatePolicy runs a candidate policy over items. It calls no model, and reads no code.
func (p Prices) SimulatePolicy(items []work.Item, currentPolicy, candidatePolicy *routing.Policy) *Rerouting {
	result := &Rerouting{ReplayedCount: len(items), Changes: []RouteChange{}, ActualTotals: newPolicyTotals(currentPolicy), CandidateTotals: newPolicyTotals(candidatePolicy)}
	for i := range items {
		item := &items[i]
		actualDecision, candidateDecision := &item.Routing.Decision, candidatePolicy.RouteChange(&item.Routing.Measure)
		result.ActualTotals.addRouteTotals(p.estimateRouteTotals(item, actualDecision))
		result.CandidateTotals.addRouteTotals(p.estimateRouteTotals(item, &candidateDecision))
		change := RouteChange{
			Name: item.Name, Title: item.Title, Risk: actualDecision.Score, Route: actualDecision.RouteName, CandidateRisk: candidateDecision.Score, CandidateRoute: candidateDecision.RouteName,
			AddedSteps: listMissingSteps(actualDecision.Route, candidateDecision.Route), DroppedSteps: listMissingSteps(candidateDecision.Route, actualDecision.Route),
		}
		change.DroppedStepFailed = slices.ContainsFunc(change.DroppedSteps, func(step routing.Step) bool { return slices.Contains(item.FailedSteps, step) })
		if len(change.AddedSteps)+len(change.DroppedSteps) > 0 {
			result.Changes = append(result.Changes, change)
		}
	}
	return result
}

// ScoredCommit is a commit of a code repository, with its risk score and the resulting route.
type ScoredCommit struct {
	Commit  events.Hash `json:"commit"`
	Subject string      `json:"subject"`
	routing.Decision
}
