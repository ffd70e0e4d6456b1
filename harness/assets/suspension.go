package assets

import (
	"spiral/events"
	"spiral/events/state"
)

// maxOpenAsksPerModel is the number of open ASKs at which a model is suspended. It limits the cost of a model that fails many
// orders. A critic, and a model of which no result is in use, is suspended by its first ASK.
const maxOpenAsksPerModel = 3

// hasAssetFromModel reports whether a result of model is in use.
func hasAssetFromModel(currentState *state.State, model string) bool {
	for namedAsset := range currentState.ListAssets("") {
		if namedAsset.Model == model && namedAsset.IsUsable() {
			return true
		}
	}
	return false
}

func (p *renderPass) isModelSuspended(model string) bool {
	p.mu.Lock()
	isUnavailable, askCount := p.unavailableModels[model], len(p.openAsksByModel[model])
	p.mu.Unlock()
	return isUnavailable || askCount >= maxOpenAsksPerModel || askCount > 0 && !hasAssetFromModel(p.Gateway.State(), model)
}

// checkNotSuspended returns errModelSuspended if the item's model is suspended, or the critic that would have to judge its result.
func (p *renderPass) checkNotSuspended(item *Item) error {
	critic, err := p.findCritic(item)
	if err != nil {
		return err
	}
	if p.isModelSuspended(item.Recipe.Model) || critic != nil && p.isModelSuspended(critic.Name) {
		return errModelSuspended
	}
	return nil
}

func (p *renderPass) registerAsk(model string, topic events.Key) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.openAsksByModel[model] == nil {
		p.openAsksByModel[model] = map[events.Key]bool{}
	}
	p.openAsksByModel[model][topic] = true
}

// registerOpenAsks registers the open ASKs of earlier passes about items, so that a suspended model stays suspended.
func (p *renderPass) registerOpenAsks(currentState *state.State, items []Item) error {
	for i := range items {
		item := &items[i]
		if !item.NeedsRender() || item.IsBuiltin() {
			continue
		}
		if ask, exists := currentState.FindAskByTopic(state.DeriveFailureTopic(item.Key, currentState.GetAttempts(item.Key))); exists && ask.IsOpen() {
			p.registerAsk(item.Recipe.Model, ask.Body.Topic)
		}
		for _, candidate := range listPendingCandidates(currentState, item.Key) {
			ask, askCount := currentState.FindCriticAsk(candidate)
			if askCount == 0 || !ask.IsOpen() {
				continue
			}
			critic, err := p.findCritic(item)
			if err != nil {
				return err
			}
			if critic != nil {
				p.registerAsk(critic.Name, ask.Body.Topic)
			}
		}
	}
	return nil
}
