package project

import (
	"spiral/events"
	"spiral/harness/models"
	"spiral/harness/runner"
)

// batchConcurrency is the number of wakes that an economy run keeps waiting for providers' batches.
const batchConcurrency = 1000

// BatchAwaited reports that a run has begun to wait for a provider's batch.
type BatchAwaited struct{ Model, BatchID string }

// StandardTierUsed reports that an economy run pays a model's standard price, because the model has no discounted tier.
type StandardTierUsed struct{ Model string }

func (BatchAwaited) isNotice()     {}
func (StandardTierUsed) isNotice() {}

// applyEconomy makes scope an economy run, and reports each model that has no discounted tier.
func (p *Project) applyEconomy(catalog *models.Catalog, scope *runner.RunScope) {
	scope.IsEconomy = true
	for _, name := range models.ListNames(p.Council()) {
		switch route, _ := catalog.FindRoute(name, p.Council()); { // ignore the error: a model without a route is free
		case route == nil:
		case route.Features.EconomyTier == "":
			p.env.notify(StandardTierUsed{name})
		case route.Features.EconomyTier == events.BatchTier:
			scope.MinConcurrency = batchConcurrency
		}
	}
}
