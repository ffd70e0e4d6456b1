package assets

import (
	"maps"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/query"
	"spiral/events/state"
)

// retryPercent is the share of the renders and verdicts that a forecast's high bound assumes to be repeated after a rejection.
const retryPercent = 30

// The kinds of a forecast that are not named after a tool.
const (
	referencesKind = "references"
	// candidatesKind is each order's results after the first.
	candidatesKind = "candidates"
	verdictsKind   = "verdicts"
	retriesKind    = "retries"
)

var forecastKinds = []string{
	referencesKind, string(events.Image), string(events.Video), string(events.Speech), string(events.Sound), string(events.Music), candidatesKind, verdictsKind,
}

// Assumption describes, as a range, the orders of artifacts that are not written yet.
type Assumption struct {
	Low, High []RepeatedOrder
	// MinSeconds and MaxSeconds are the range of the output's duration that the orders cover.
	MinSeconds, MaxSeconds int
}

// RepeatedOrder is a typical order that stands for Count orders. Its Name is unique in its list.
type RepeatedOrder struct {
	Order
	Count int
}

// costByKind sums the paid calls of each kind.
type costByKind map[string]events.Subtotal

func (c costByKind) addCalls(kind string, callCount int, unitPrice events.USD) {
	c[kind] = events.Subtotal{Calls: c[kind].Calls + int64(callCount), USD: c[kind].USD + unitPrice*events.USD(callCount)}
}

// EstimateCost returns the number and total price of the paid renders that the current artifacts require, at any gate. It
// excludes verdicts.
func (p *Pipeline) EstimateCost(currentState *state.State) (renderCount int, usd events.USD, err error) {
	items, err := p.listDueItems(currentState)
	for _, item := range items {
		if price := item.estimatePrice(); price > 0 {
			renderCount, usd = renderCount+item.CandidateCount(), usd+price*events.USD(item.CandidateCount())
		}
	}
	return renderCount, usd, err
}

// listDueItems returns the items that must be rendered, at any gate. Items with the same key share one result, so it omits
// an item whose key has an asset or an earlier item.
func (p *Pipeline) listDueItems(currentState *state.State) (dueItems []*Item, _ error) {
	if len(currentState.Council().Media) == 0 {
		return nil, nil
	}
	_, items, err := p.planItems(currentState, true)
	listedKeys := map[events.Key]bool{}
	for i := range items {
		if existingAsset := &items[i].ExistingAsset; existingAsset.IsUsable() {
			listedKeys[existingAsset.Order] = true
		}
	}
	for i := range items {
		if item := &items[i]; item.NeedsRender() && !item.isSkipped && !listedKeys[item.Key] {
			dueItems, listedKeys[item.Key] = append(dueItems, item), true
		}
	}
	return dueItems, err
}

// estimatePrice returns the price of one render once all of the item's references exist.
func (i *Item) estimatePrice() events.USD {
	recipe := i.plannedRecipe
	recipe.References = slices.Clone(recipe.References)
	for _, input := range i.inputs {
		if input.role != sourceRole && input.role != endFrameRole {
			recipe.References = append(recipe.References, events.Reference{})
		}
	}
	i.generator.AdaptRecipe(&recipe)
	return i.generator.ComputePrice(&recipe)
}

// ForecastCost prices, by kind, the renders and verdicts of the current artifacts and of assumption.
func (p *Pipeline) ForecastCost(currentState *state.State, assumption Assumption) (forecast query.MediaForecast, _ error) {
	dueItems, err := p.listDueItems(currentState)
	if err != nil {
		return forecast, err
	}
	low := costByKind{}
	for _, item := range dueItems {
		if err := p.addItemCost(low, item, 1); err != nil {
			return forecast, err
		}
	}
	high := maps.Clone(low)
	if err := p.addAssumedCost(low, currentState, assumption.Low); err != nil {
		return forecast, err
	}
	if err := p.addAssumedCost(high, currentState, assumption.High); err != nil {
		return forecast, err
	}
	for _, kind := range forecastKinds {
		// Order the bounds, because fewer and longer results can cost more than many short ones.
		forecast.AddKind(query.MediaCost{
			Name: kind, Calls: min(low[kind].Calls, high[kind].Calls), MaxCalls: max(low[kind].Calls, high[kind].Calls),
			LowUSD: min(low[kind].USD, high[kind].USD), HighUSD: max(low[kind].USD, high[kind].USD),
		})
	}
	forecast.AddKind(query.MediaCost{Name: retriesKind, MaxCalls: (forecast.Total.MaxCalls*retryPercent + 99) / 100, HighUSD: forecast.Total.HighUSD * retryPercent / 100})
	if len(forecast.Kinds) > 0 {
		forecast.AssumedSeconds, forecast.MaxAssumedSeconds = assumption.MinSeconds, assumption.MaxSeconds
	}
	return forecast, nil
}

func (p *Pipeline) addAssumedCost(costs costByKind, currentState *state.State, repeatedOrders []RepeatedOrder) error {
	var orders []Order
	countByName := map[string]int{}
	for _, order := range repeatedOrders {
		orders, countByName[order.Name] = append(orders, order.Order), order.Count
	}
	planner := &Pipeline{Gateway: p.Gateway, NewGenerator: p.NewGenerator, Plan: func(Project) ([]Order, error) { return orders, nil }}
	_, items, err := planner.planProject(planner.NewProject(currentState, true))
	for i := 0; i < len(items) && err == nil; i++ {
		err = p.addItemCost(costs, &items[i], countByName[items[i].Name])
	}
	return err
}

// addItemCost adds the cost of orderCount orders like item. A free result costs only its verdict.
func (p *Pipeline) addItemCost(costs costByKind, item *Item, orderCount int) error {
	kind := string(item.Recipe.Tool)
	if strings.HasPrefix(item.Name, ReferencePrefix) {
		kind = referencesKind
	}
	if price := item.estimatePrice(); price > 0 {
		costs.addCalls(kind, orderCount, price)
		costs.addCalls(candidatesKind, orderCount*(item.CandidateCount()-1), price)
	}
	verdictPrice, hasCritic, err := p.EstimateReviewCost(item)
	if hasCritic {
		costs.addCalls(verdictsKind, orderCount, verdictPrice)
	}
	return err
}
