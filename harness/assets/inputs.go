package assets

import (
	"slices"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
)

// inputRole is the field of a recipe that an input is assigned to.
type inputRole int

const (
	referenceRole inputRole = iota
	sourceRole
	endFrameRole
)

// input is an asset that an order names.
type input struct {
	ReferenceOrder
	role inputRole
	// item renders the asset. It is nil if the asset is a person's file that no order describes.
	item *Item
}

func (o *Order) listInputs() (inputs []input) {
	for _, reference := range o.References {
		inputs = append(inputs, input{ReferenceOrder: reference})
	}
	if o.SourceName != "" {
		inputs = append(inputs, input{ReferenceOrder: ReferenceOrder{Name: o.SourceName}, role: sourceRole})
	}
	if o.EndFrameName != "" {
		inputs = append(inputs, input{ReferenceOrder: ReferenceOrder{Name: o.EndFrameName}, role: endFrameRole})
	}
	return inputs
}

// sortByDependency returns orders with each order after its inputs, and otherwise in the same sequence. It returns an error if the
// inputs form a cycle, or if two orders have the same name.
func sortByDependency(orders []Order) ([]Order, error) {
	indexByName := make(map[string]int, len(orders))
	for i := range orders {
		if index, isDuplicate := indexByName[orders[i].Name]; isDuplicate {
			return nil, fault.New(fault.Failed, "%s and %s both require an asset named %s", orders[index].Target, orders[i].Target, orders[i].Name).
				WithHint("Rename one of the files, or change `name` in the task's [[task.asset]].")
		}
		indexByName[orders[i].Name] = i
	}
	sortedOrders, isVisited, isSorted := make([]Order, 0, len(orders)), make([]bool, len(orders)), make([]bool, len(orders))
	var visitOrder func(index int) error
	visitOrder = func(index int) error {
		if isSorted[index] {
			return nil
		}
		if isVisited[index] {
			return fault.New(fault.Failed, "asset %s is one of its own inputs", orders[index].Name).WithHint("Change `references` or `source` in the task's [[task.asset]].")
		}
		isVisited[index] = true
		for _, input := range orders[index].listInputs() {
			if inputIndex, isOrdered := indexByName[input.Name]; isOrdered {
				if err := visitOrder(inputIndex); err != nil {
					return err
				}
			}
		}
		sortedOrders, isSorted[index] = append(sortedOrders, orders[index]), true
		return nil
	}
	for i := range orders {
		if err := visitOrder(i); err != nil {
			return nil, err
		}
	}
	return sortedOrders, nil
}

// linkItems sets the inputs and dependents of items, which must be in dependency order. It omits the inputs that each
// model does not take, and adds the lock paths of each input that is not advisory.
func linkItems(items []Item) {
	itemByName := make(map[string]*Item, len(items))
	for i := range items {
		item := &items[i]
		item.removeUnsupportedInputs()
		item.inputs, item.dependents, itemByName[item.Name] = item.listInputs(), nil, item
		for j := range item.inputs {
			input := &item.inputs[j]
			if input.item = itemByName[input.Name]; input.item == nil {
				continue
			}
			input.item.dependents = append(input.item.dependents, item)
			for _, path := range input.item.LockPaths {
				if !input.IsAdvisory && !slices.Contains(item.LockPaths, path) {
					item.LockPaths = append(slices.Clip(item.LockPaths), path)
				}
			}
		}
	}
	linkNeighbours(items, itemByName)
}

func linkNeighbours(items []Item, itemByName map[string]*Item) {
	for i := range items {
		items[i].neighbours = nil
		for _, name := range items[i].Review.NeighbourNames {
			if neighbour := itemByName[name]; neighbour != nil {
				items[i].neighbours = append(items[i].neighbours, neighbour)
			}
		}
	}
}

// removeUnsupportedInputs removes the references and the end frame that the model would discard, so that the item neither waits
// for them nor causes their purchase.
func (i *Item) removeUnsupportedInputs() {
	if len(i.References) == 0 && i.EndFrameName == "" {
		return
	}
	recipe, placeholder := i.plannedRecipe, newPlaceholder(events.NewKey(i.Name))
	recipe.References = slices.Repeat([]events.Reference{{Asset: placeholder}}, min(len(i.References), i.generator.Capabilities().MaxReferences))
	if i.SourceName != "" {
		recipe.Source = placeholder
	}
	if i.EndFrameName != "" {
		recipe.EndFrame = placeholder
	}
	i.generator.AdaptRecipe(&recipe)
	if i.References = i.References[:len(recipe.References)]; recipe.EndFrame.IsZero() {
		i.EndFrameName = ""
	}
}

// newPlaceholder returns an image that stands for the asset of the order with the given key. It is never sent to a model.
func newPlaceholder(key events.Key) events.Asset {
	placeholder := events.Asset{Format: events.PNG}
	copy(placeholder.SHA256[:], key[:])
	return placeholder
}

// removeUnusedIntermediates removes each missing intermediate item whose dependents are all current or removed. An item that needs
// approval and has no dependents is kept until its gate closes, since a later gate may use it.
func removeUnusedIntermediates(currentState *state.State, items []Item) []Item {
	unusedNames := map[string]bool{}
	for i := range slices.Backward(items) {
		item := &items[i]
		isUsed := slices.ContainsFunc(item.dependents, func(dependent *Item) bool { return dependent.NeedsRender() && !unusedNames[dependent.Name] })
		if item.IsIntermediate && item.Status == Missing && !isUsed && (len(item.dependents) > 0 || !item.NeedsApproval || currentState.GetGate(item.Gate).ClosedAt > 0) {
			unusedNames[item.Name] = true
		}
	}
	if len(unusedNames) > 0 {
		items = slices.DeleteFunc(items, func(item Item) bool { return unusedNames[item.Name] })
		linkItems(items)
	}
	return items
}

// IsUsableAsInput reports whether other assets may be generated from the item's asset. An asset that needs a verdict is
// current only after it has passed.
func (i *Item) IsUsableAsInput() bool { return !i.NeedsRender() }

// hasReadyInputs reports whether the item may be rendered now. It waits for an advisory reference too, so that a restarted run
// sends the same request.
func (i *Item) hasReadyInputs() bool {
	return !slices.ContainsFunc(i.inputs, func(input input) bool {
		if input.item == nil || input.isOmitted() {
			return false
		}
		return !input.item.IsUsableAsInput() || input.item.IsAwaitingApproval() && !i.NeedsApproval
	})
}

// isOmitted reports whether the order is rendered without the input, because a person skipped it. A source is never omitted.
func (i *input) isOmitted() bool { return i.item != nil && i.item.isSkipped && i.role != sourceRole }

// resolveAsset returns the input's image, or the zero value. For an input that is not rendered yet, it returns a placeholder, which
// makes the dependent stale and gives it the correct price.
func (i *input) resolveAsset(currentState *state.State) (asset events.Asset) {
	if i.isOmitted() {
		return asset
	}
	if i.item != nil && i.item.NeedsRender() {
		return newPlaceholder(i.item.Key)
	}
	if namedAsset := currentState.GetNamedAsset(i.Name); namedAsset.IsUsable() && namedAsset.Asset.Format.IsImage() {
		return namedAsset.Asset
	}
	return asset
}

// resolveRecipe returns the item's recipe with its inputs, adapted to the model.
func (i *Item) resolveRecipe(currentState *state.State, includeAdvisory bool) events.Recipe {
	recipe := i.plannedRecipe
	recipe.References = slices.Clone(recipe.References)
	for _, input := range i.inputs {
		switch asset := input.resolveAsset(currentState); {
		case asset.IsZero(), input.IsAdvisory && !includeAdvisory:
		case input.role == sourceRole:
			recipe.Source = asset
		case input.role == endFrameRole:
			recipe.EndFrame = asset
		default:
			recipe.References = append(recipe.References, events.Reference{Asset: asset, Label: input.Label, IsAdvisory: input.IsAdvisory})
		}
	}
	i.generator.AdaptRecipe(&recipe)
	return recipe
}

// ListUnsentReferences returns the names of the reference files that no order of any gate sends to its model.
func (p *Pipeline) ListUnsentReferences(currentState *state.State) (names []string, err error) {
	for namedAsset := range currentState.ListAssets(ReferencePrefix) {
		if namedAsset.IsReference && namedAsset.IsUsable() {
			names = append(names, namedAsset.Name)
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	_, items, err := p.planProject(p.NewProject(currentState, true))
	for i := range items {
		for _, reference := range items[i].References {
			names = slices.DeleteFunc(names, func(name string) bool { return name == reference.Name })
		}
	}
	return names, err
}
