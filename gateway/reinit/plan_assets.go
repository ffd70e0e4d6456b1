package reinit

import (
	"cmp"
	"fmt"
	"slices"

	"spiral/events"
	"spiral/events/state"
	"spiral/gateway"
)

// carriedAsset is a usable asset and its manifest for the new log.
type carriedAsset struct {
	row      state.NamedAsset
	manifest *events.Manifest
	history  *gateway.ReviewHistory
}

// planAssets drops each asset that may show removed data, and each asset derived from a dropped one.
func (p *Plan) planAssets() error {
	droppedDigests := map[events.Digest]bool{}
	isDropped := func(asset events.Asset) bool { return droppedDigests[asset.SHA256] }
	// Sort by position, so that a source comes before the assets derived from it.
	for _, row := range slices.SortedFunc(p.oldState.ListAssets(""), func(a, b state.NamedAsset) int { return cmp.Compare(a.Manifest.Position, b.Manifest.Position) }) {
		entry, _, err := p.gateway.ReadEntry(row.Commit)
		if err != nil {
			return err
		}
		manifest, isManifest := entry.Payload.(*events.Manifest)
		if !isManifest {
			return fmt.Errorf("commit %s is not the manifest of %s", row.Commit.Short(), row.Name)
		}
		isRedacted, err := scrubValue(p.scrubber, manifest)
		if err != nil {
			return err
		}
		if isRedacted || p.scrubber.isNamedAsset(row.Name) || p.isRemoved(row.Asset.PointerPath(row.Name)) || p.isRemoved(row.Target) ||
			slices.ContainsFunc(manifest.Recipe.ListInputs(), isDropped) || slices.ContainsFunc(manifest.Locks, func(lock events.Lock) bool { return p.isRemoved(lock.Path) }) {
			droppedDigests[row.Asset.SHA256], p.DroppedAssets = true, append(p.DroppedAssets, manifest.Name)
			continue
		}
		if !row.IsUsable() {
			continue
		}
		manifest.Creator = row.By
		p.mapAssetLocks(manifest.Locks)
		history, err := p.planReviewHistory(row.Order, isDropped)
		if err != nil {
			return err
		}
		p.assets = append(p.assets, carriedAsset{row, manifest, history})
	}
	p.AssetCount = len(p.assets)
	return p.planUnfinishedOrders(isDropped)
}

// unfinishedOrder is an order that has candidates, none of which is in use.
type unfinishedOrder struct {
	target  string
	history *gateway.ReviewHistory
}

// planUnfinishedOrders keeps the candidates that await a verdict or a person's choice, so that they are not paid for again.
func (p *Plan) planUnfinishedOrders(isDropped func(events.Asset) bool) error {
	for order := range p.oldState.ListLatestOrders() {
		row := p.oldState.GetNamedAsset(order.Name)
		if row.IsUsable() && row.Order == order.Order || slices.Contains(p.DroppedAssets, order.Name) || p.scrubber.isNamedAsset(order.Name) || p.isRemoved(order.Target) {
			continue
		}
		history, err := p.planReviewHistory(order.Order, isDropped)
		if err != nil {
			return err
		}
		// Omit a result that a person rejected, because the copy of its verdict would select it again.
		if !slices.ContainsFunc(history.Verdicts, func(verdict *events.AssetVerdict) bool { return !verdict.Selected.IsZero() }) {
			p.unfinishedOrders = append(p.unfinishedOrders, unfinishedOrder{order.Target, history})
		}
	}
	return nil
}

// mapAssetLocks replaces each of locks with its version in the new log.
func (p *Plan) mapAssetLocks(locks []events.Lock) {
	for i, lock := range locks {
		// A change by an upgrade does not make an asset stale, and the new log does not record which changes those were.
		if currentLock := p.oldState.GetLock(lock.Path); p.oldState.IsUpgradePosition(currentLock.LastWrite.Origin) {
			lock.Blob = currentLock.Blob
		}
		locks[i] = p.mapVersion(lock)
	}
}

// planReviewHistory returns the scrubbed candidates and verdicts of order, without the candidates that may show removed data.
func (p *Plan) planReviewHistory(order events.Key, isDropped func(events.Asset) bool) (*gateway.ReviewHistory, error) {
	oldHistory, err := p.gateway.ReadReviewHistory(p.oldState, order)
	if err != nil {
		return nil, err
	}
	history, isCarried := new(gateway.ReviewHistory), map[events.ID]bool{}
	for _, candidate := range oldHistory.Candidates {
		isRedacted, err := scrubValue(p.scrubber, candidate)
		if err != nil {
			return nil, err
		}
		if isRedacted || slices.ContainsFunc(candidate.Recipe.ListInputs(), isDropped) || slices.ContainsFunc(candidate.Locks, func(lock events.Lock) bool { return p.isRemoved(lock.Path) }) {
			continue
		}
		p.mapAssetLocks(candidate.Locks)
		history.Candidates, isCarried[candidate.Call] = append(history.Candidates, candidate), true
	}
	for _, verdict := range oldHistory.Verdicts {
		if _, err := scrubValue(p.scrubber, verdict); err != nil {
			return nil, err
		}
		verdict.Compared = slices.DeleteFunc(verdict.Compared, func(reference events.Reference) bool { return isDropped(reference.Asset) })
		verdict.Candidates = slices.DeleteFunc(verdict.Candidates, func(entry events.CandidateVerdict) bool { return !isCarried[entry.Render] })
		if !isCarried[verdict.Selected] {
			verdict.Selected = events.ID{}
			if index := slices.IndexFunc(verdict.Candidates, func(entry events.CandidateVerdict) bool { return entry.IsAccepted }); index >= 0 {
				verdict.Selected = verdict.Candidates[index].Render
			}
		}
		if len(verdict.Candidates) > 0 {
			history.Verdicts = append(history.Verdicts, verdict)
		}
	}
	return history, nil
}

// ListAssets returns the assets that the new log names.
func (p *Plan) ListAssets() (assets []events.Asset) {
	for _, asset := range p.assets {
		assets = append(assets, asset.row.Asset)
		for _, candidate := range asset.history.Candidates {
			assets = append(assets, candidate.Asset)
		}
	}
	for _, order := range p.unfinishedOrders {
		for _, candidate := range order.history.Candidates {
			assets = append(assets, candidate.Asset)
		}
	}
	return assets
}
