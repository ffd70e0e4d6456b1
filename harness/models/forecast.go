package models

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/query"
	"spiral/gateway/providers/provider"
	"spiral/harness"
)

// revisionPercent is what a forecast's high bound adds for resolvers, disputes, tool use and invalid answers.
const revisionPercent = 30

// getThinkingTokens returns the reasoning tokens of one call in a forecast's high bound.
func getThinkingTokens(effort config.Effort) int64 {
	return cmp.Or(map[config.Effort]int64{config.LowEffort: 500, config.HighEffort: 4000}[effort], 1500)
}

// PriceEstimate converts the token counts in estimate to a cost range for each department.
func (c *Catalog) PriceEstimate(estimate harness.Estimate, council *config.Council) (query.Forecast, error) {
	forecast := query.Forecast{
		AssumedSubjectCount: estimate.AssumedSubjectCount, MaxAssumedSubjectCount: estimate.MaxAssumedSubjectCount,
		Total: query.CostEstimate{Name: "total"}, Departments: []query.CostEstimate{},
	}
	hasExpected := slices.ContainsFunc(estimate.Workloads, func(workload harness.Workload) bool { return workload.IsComplete })
	for _, department := range council.Departments {
		cost, hasWork, err := c.priceDepartment(department.Name, estimate.Workloads, council)
		if err != nil {
			return forecast, err
		}
		if !hasExpected {
			cost.Expected, cost.ExpectedCalls = events.Cost{}, 0
		}
		if hasWork {
			forecast.Departments = append(forecast.Departments, cost)
			forecast.Total.Add(cost)
		}
	}
	return forecast, nil
}

// priceDepartment sums the workloads of the department called name. hasWork is false if none of them is for a language model.
func (c *Catalog) priceDepartment(name string, workloads []harness.Workload, council *config.Council) (cost query.CostEstimate, hasWork bool, _ error) {
	var completeCost query.CostEstimate
	for _, workload := range workloads {
		if workload.Department != name {
			continue
		}
		route, err := c.FindRoute(workload.Model, council)
		if err != nil {
			return cost, false, err
		}
		if route == nil {
			continue
		}
		if hasWork = true; workload.IsComplete {
			completeCost.Add(route.priceCompleteWorkload(&workload))
		} else {
			cost.Add(route.priceWorkload(&workload))
		}
	}
	addRevisions := func(amount int64) int64 { return amount + (amount*revisionPercent+99)/100 }
	cost.Name, cost.Expected, cost.ExpectedCalls, cost.MaxCalls = name, cost.Low, cost.Calls, addRevisions(cost.MaxCalls)
	cost.High = events.Cost{In: addRevisions(cost.High.In), Out: addRevisions(cost.High.Out), USD: events.USD(addRevisions(int64(cost.High.USD)))}
	cost.Add(completeCost)
	return cost, hasWork, nil
}

// priceCompleteWorkload prices a workload of one bound. The high bound assumes that all uncached input is written to the cache.
func (r *Route) priceCompleteWorkload(workload *harness.Workload) query.CostEstimate {
	cost := query.CostEstimate{Unpriced: r.Traits.Unpriced}
	usage := provider.Usage{Input: workload.InputTokens - workload.CachedTokens, CacheRead: workload.CachedTokens, Output: workload.OutputTokens}
	total := r.computeCost(workload.CallCount, usage)
	switch workload.Bound {
	case harness.LowBound:
		cost.Calls, cost.Low = workload.CallCount, total
	case harness.HighBound:
		usage.Input, usage.CacheWrite = 0, usage.Input
		total.USD = max(total.USD, events.USD(workload.CallCount)*r.Price.ComputeCost(usage))
		cost.MaxCalls, cost.High = workload.CallCount, total
	default:
		cost.ExpectedCalls, cost.Expected = workload.CallCount, total
	}
	return cost
}

// priceWorkload assumes that every shared prefix is read from the cache for the low bound, and that none is for the high bound.
func (r *Route) priceWorkload(workload *harness.Workload) query.CostEstimate {
	cost := query.CostEstimate{Unpriced: r.Traits.Unpriced}
	if workload.Bound != harness.HighBound {
		cost.Calls = workload.CallCount
		cost.Low = r.computeCost(workload.CallCount, provider.Usage{Input: workload.InputTokens - workload.CachedTokens, CacheRead: workload.CachedTokens, Output: workload.OutputTokens})
	}
	if workload.Bound != harness.LowBound {
		cost.MaxCalls = workload.CallCount
		cost.High = r.computeCost(workload.CallCount, provider.Usage{Input: workload.InputTokens, Output: workload.OutputTokens + getThinkingTokens(workload.Effort)})
	}
	return cost
}

func (r *Route) computeCost(callCount int64, usage provider.Usage) events.Cost {
	return events.Cost{
		In: callCount * (usage.Input + usage.CacheRead), Cached: callCount * usage.CacheRead, Out: callCount * usage.Output,
		USD: events.USD(callCount) * r.Price.ComputeCost(usage),
	}
}

// DescribeModel returns a model that has the traits of the named one, and that fails if it is called. It needs no key or consent.
func (c *Catalog) DescribeModel(name string, council *config.Council) (bundle.Model, error) {
	route, err := c.FindRoute(name, council)
	if err != nil || route == nil {
		return describedModel{}, err
	}
	return describedLanguageModel{traits: route.Traits}, nil
}

type describedModel struct{}

var errDescribedModel = errors.New("a model that is opened for an estimate cannot be called")

func (describedModel) SupportsRole(events.Role) bool               { return true }
func (describedModel) EstimateMaxCost(*bundle.Request) events.Cost { return events.Cost{} }

func (describedModel) Call(context.Context, *bundle.Request) (string, events.Charge, error) {
	return "", events.Charge{}, errDescribedModel
}

type describedLanguageModel struct {
	describedModel
	traits bundle.Traits
}

func (m describedLanguageModel) Traits() bundle.Traits { return m.traits }

func (describedLanguageModel) WaitUntilReady(context.Context, *bundle.Request) error {
	return errDescribedModel
}
