package assets

import (
	"context"
	"fmt"
	"slices"

	"spiral/events"
	"spiral/gateway"
)

// IsAwaitingApproval reports whether the item has a generated asset that needs approval and has none. A person's file needs none.
func (i *Item) IsAwaitingApproval() bool {
	return i.NeedsApproval && i.Status == Current && !i.ExistingAsset.IsApproved
}

// askForApproval opens one ASK for all items that await approval and that filter accepts. It opens none while such an item is
// still to be rendered, or if the approval would affect neither a gate nor a render.
func (p *renderPass) askForApproval(ctx context.Context, items []Item, filter func(*Item) bool) error {
	var pendingItems []*Item
	isRequired := false
	for i := range items {
		item := &items[i]
		if !item.NeedsApproval || item.isSkipped || !filter(item) {
			continue
		}
		if !item.IsUsableAsInput() && item.hasReadyInputs() {
			return nil
		}
		if item.IsAwaitingApproval() {
			pendingItems = append(pendingItems, item)
			isRequired = isRequired || p.Gateway.State().GetGate(item.Gate).ClosedAt == 0 || slices.ContainsFunc(item.dependents, (*Item).NeedsRender)
		}
	}
	if !isRequired {
		return nil
	}
	ask := buildApprovalAsk(pendingItems)
	if earlierAsk, found := p.Gateway.State().FindAskByTopic(ask.Topic); found && !earlierAsk.IsWithdrawn {
		return nil
	}
	renderCount, usd, err := p.EstimateCost(p.Gateway.State())
	if err != nil {
		return err
	}
	if renderCount > 0 {
		ask.Changes += fmt.Sprintf(" Paid renders still to come: %d, for about $%s.", renderCount, usd)
	}
	event := events.Event{Cause: pendingItems[len(pendingItems)-1].ExistingAsset.Manifest.ID, Payload: ask}
	return p.Gateway.Append(ctx, func(tx *gateway.Tx) (err error) {
		if earlierAsk, found := tx.State().FindAskByTopic(ask.Topic); found && !earlierAsk.IsWithdrawn {
			return nil
		}
		event.Actor, event.Gate = gateway.ProducerActor(tx.State().Council()), tx.State().CurrentGateName()
		if event.ID, err = tx.Add(gateway.Draft{Event: event}); err == nil {
			p.recordEvents(event)
		}
		return err
	})
}

func buildApprovalAsk(pendingItems []*Item) *events.Ask {
	ask := &events.Ask{
		Kind: events.AssetApproval, Blocking: true, Options: []string{events.Accept}, Guess: events.Accept,
		Question: fmt.Sprintf("Approve these %d reference images?", len(pendingItems)),
		Changes:  "Nothing is generated from a reference until it is approved.",
		Next:     "Before you accept, you can reject an image with a reason, or replace it with your own file.",
	}
	if len(pendingItems) == 1 {
		ask.Question = "Approve this reference image?"
	}
	var manifestIDs []string
	for _, item := range pendingItems {
		ask.Assets = append(ask.Assets, events.AssetVersion{Name: item.Name, SHA256: item.ExistingAsset.Asset.SHA256})
		manifestIDs = append(manifestIDs, item.ExistingAsset.Manifest.ID.String())
	}
	ask.Topic = events.NewKey(append(manifestIDs, string(events.AssetApproval))...)
	return ask
}
