package assets

import (
	"maps"
	"slices"

	"spiral/events"
	"spiral/events/state"
)

// A paid asset is bought again only if one of its sources changed: its model's settings, an input asset, or a file whose change
// alters the order and was made by a person or could be refused by one. A key that differs for any other reason, such as a release
// that compiles prompts differently or a file that an upgrade added, leaves the asset current.

// revertedPlan is a set of earlier file versions, and the items whose assets were generated from those versions.
type revertedPlan struct {
	blobByPath map[string]events.Hash
	items      []*Item
}

// markUnchangedSources sets hasUnchangedSources on the stale paid items. It plans the orders again from the file versions that
// their assets were generated from, and compares those orders with the current ones.
func (p *Pipeline) markUnchangedSources(currentState *state.State, items []Item) error {
	var plans []*revertedPlan
	var consentPositions map[int64]bool
	for i := range items {
		item := &items[i]
		if item.Status != Stale || !item.ExistingAsset.IsPaid && item.ComputePrice() == 0 || item.hasChangedSettings(currentState, p.IsRetired) {
			continue
		}
		if consentPositions == nil {
			consentPositions = listConsentPositions(currentState)
		}
		blobByPath, hasChanges := item.listSourceVersions(currentState, consentPositions)
		if !hasChanges {
			item.hasUnchangedSources = true
			continue
		}
		// Share one plan among all items that agree on the version of each file.
		index := slices.IndexFunc(plans, func(plan *revertedPlan) bool { return plan.isCompatible(blobByPath) })
		if index < 0 {
			index, plans = len(plans), append(plans, &revertedPlan{blobByPath: map[string]events.Hash{}})
		}
		maps.Copy(plans[index].blobByPath, blobByPath)
		plans[index].items = append(plans[index].items, item)
	}
	for _, plan := range plans {
		if err := p.compareWithRevertedPlan(currentState, plan); err != nil {
			return err
		}
	}
	return nil
}

func (r *revertedPlan) isCompatible(blobByPath map[string]events.Hash) bool {
	for path, blob := range blobByPath {
		if otherBlob, isListed := r.blobByPath[path]; isListed && otherBlob != blob {
			return false
		}
	}
	return true
}

func (p *Pipeline) compareWithRevertedPlan(currentState *state.State, plan *revertedPlan) error {
	var revertedLocks []events.Lock
	for path, blob := range plan.blobByPath {
		if currentState.GetLock(path).Blob != blob {
			revertedLocks = append(revertedLocks, events.Lock{Path: path, Blob: blob})
		}
	}
	_, revertedItems, err := p.planProject(p.NewProject(currentState.WithOverrides(currentState.Council(), revertedLocks), true))
	if err != nil {
		return err
	}
	revertedItemByName := make(map[string]*Item, len(revertedItems))
	for i := range revertedItems {
		revertedItemByName[revertedItems[i].Name] = &revertedItems[i]
	}
	for _, item := range plan.items {
		revertedItem := revertedItemByName[item.Name]
		item.hasUnchangedSources = revertedItem != nil && revertedItem.deriveDefinitionKey() == item.deriveDefinitionKey()
	}
	return nil
}

// deriveDefinitionKey returns a key of the item's recipe and, recursively, of the recipes of its inputs that are not advisory.
func (i *Item) deriveDefinitionKey() events.Key {
	var parts []string
	for _, input := range i.inputs {
		if input.IsAdvisory {
			continue
		}
		if parts = append(parts, input.Name); input.item != nil {
			parts = append(parts, input.item.deriveDefinitionKey().String())
		}
	}
	recipe := i.plannedRecipe
	i.generator.AdaptRecipe(&recipe)
	return events.NewKey(append(parts, deriveRecipeKey(&recipe).String())...)
}

// hasChangedSettings reports whether the model's settings, or a configuration file among the lock paths, changed after the item's
// asset was generated. Replacing a retired model does not count, because no run starts until it is replaced.
func (i *Item) hasChangedSettings(currentState *state.State, isRetired func(model string) bool) bool {
	isReplacementForced := isRetired != nil && isRetired(i.ExistingAsset.Model)
	return i.choice.DeriveSettingsKey() != i.ExistingAsset.Settings && !isReplacementForced || slices.ContainsFunc(i.LockPaths, func(path string) bool {
		return events.IsConfig(path) && currentState.GetLock(path).LastWrite.Position > i.ExistingAsset.Manifest.Position
	})
}

// listConsentPositions returns the positions of the answers that accepted a proposal.
func listConsentPositions(currentState *state.State) map[int64]bool {
	positions := map[int64]bool{}
	for ask := range currentState.ListAsks() {
		if ask.IsAccepted() {
			positions[ask.Resolved.Position] = true
		}
	}
	return positions
}

// listSourceVersions returns the version of each source file of the item's asset, and whether any differs from the current one. A
// change that must not cause a purchase is ignored, so its file has the current version.
func (i *Item) listSourceVersions(currentState *state.State, consentPositions map[int64]bool) (blobByPath map[string]events.Hash, hasChanges bool) {
	blobByPath = map[string]events.Hash{}
	for _, recordedLock := range i.ExistingAsset.Locks {
		lock := currentState.GetLock(recordedLock.Path)
		if blobByPath[lock.Path] = lock.Blob; !currentState.IsUpgradePosition(lock.LastWrite.Origin) {
			blobByPath[lock.Path], hasChanges = recordedLock.Blob, hasChanges || recordedLock.Blob != lock.Blob
		}
	}
	for _, path := range i.LockPaths {
		if _, isRecorded := blobByPath[path]; isRecorded {
			continue
		}
		// The manifest does not list the file, so routing did not ask for consent on account of this asset.
		lock := currentState.GetLock(path)
		isAuthorized := lock.ByPerson && !currentState.IsUpgradePosition(lock.LastWrite.Origin) || consentPositions[lock.LastWrite.Origin]
		if blobByPath[path] = lock.Blob; isAuthorized && lock.LastWrite.Position > i.ExistingAsset.Manifest.Position {
			blobByPath[path], hasChanges = events.Hash{}, true
		}
	}
	return blobByPath, hasChanges
}

// hasUnchangedInputs reports whether each asset that the item's asset was generated from is still one of its inputs, and no person
// has imported a new input since.
func (i *Item) hasUnchangedInputs(currentState *state.State) bool {
	var digests []events.Digest
	for _, input := range i.inputs {
		digest, namedAsset := input.resolveAsset(currentState).SHA256, currentState.GetNamedAsset(input.Name)
		isNewImport := namedAsset.ByPerson && namedAsset.IsUsable() && namedAsset.Manifest.Position > i.ExistingAsset.Manifest.Position
		if isNewImport && !input.IsAdvisory && !slices.Contains(i.ExistingAsset.Inputs, digest) {
			return false
		}
		digests = append(digests, digest)
	}
	otherDigests := slices.DeleteFunc(slices.Clone(i.ExistingAsset.Inputs), func(digest events.Digest) bool { return slices.Contains(digests, digest) })
	if len(otherDigests) == 0 {
		return true
	}
	// A person's reference file is unchanged as long as it is usable, even if the order no longer selects it.
	for namedAsset := range currentState.ListAssets(ReferencePrefix) {
		if namedAsset.IsReference && namedAsset.IsUsable() {
			otherDigests = slices.DeleteFunc(otherDigests, func(digest events.Digest) bool { return digest == namedAsset.Asset.SHA256 })
		}
	}
	return len(otherDigests) == 0
}
