package actions

import (
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/store"
)

// requireSameUpgrade refuses a fork that lacks an upgrade of main. The fork's work was done under the old council, so promoting
// it would mark the tasks that the upgrade made due as done.
func requireSameUpgrade(base, main, fork *state.State) error {
	isSameVersion := func(a, b *state.State) bool {
		for mainLock := range state.DiffLocks(a, b) {
			if path, isInSnapshot := strings.CutPrefix(mainLock.Path, snapshotDirectory); isInSnapshot && isCouncilFile(path) {
				return false
			}
		}
		return a.Council().Format == b.Council().Format
	}
	if isSameVersion(main, base) || isSameVersion(main, fork) {
		return nil
	}
	return fault.New(fault.Refused, "main and %s have different upgrades", fork.Head().Fork).
		WithStep(fault.UpgradeFork,
			strings.TrimPrefix(fork.Head().Fork, store.ForkPrefix))
}

// applySharedUpgradeToBase returns the merge base for a promotion's files. If both timelines were upgraded, a file that one
// timeline changed only by its upgrade counts as unchanged there, so that the other timeline's edit does not conflict.
func applySharedUpgradeToBase(base *state.State, main, fork *gateway.Gateway) (*state.State, error) {
	var upgradedLocks []events.Lock
	for mainLock, forkLock := range state.DiffLocks(main.State(), fork.State()) {
		if !events.IsConfig(mainLock.Path) || strings.HasPrefix(mainLock.Path, events.SpiralDir+"/") {
			continue
		}
		mainChanges, err := countChanges(main, base, mainLock.Path)
		if err != nil {
			return nil, err
		}
		forkChanges, err := countChanges(fork, base, mainLock.Path)
		if err != nil {
			return nil, err
		}
		switch {
		case mainChanges.upgradeCount == 0 || forkChanges.upgradeCount == 0:
		case forkChanges.editCount == 0:
			upgradedLocks = append(upgradedLocks, events.Lock{Path: forkLock.Path, Blob: forkLock.Blob})
		case mainChanges.editCount == 0:
			upgradedLocks = append(upgradedLocks, events.Lock{Path: mainLock.Path, Blob: mainLock.Blob})
		}
	}
	if len(upgradedLocks) == 0 {
		return base, nil
	}
	return base.WithOverrides(base.Council(), upgradedLocks), nil
}

type changeCounts struct{ upgradeCount, editCount int }

// countChanges counts the upgrades and edits of path on g's timeline that are newer than base.
func countChanges(g *gateway.Gateway, base *state.State, path string) (counts changeCounts, _ error) {
	for pathEvent := range g.State().ListPathEvents(path) {
		entry, _, err := g.ReadEntry(pathEvent.Commit)
		switch {
		case err != nil:
			return counts, err
		case hasEvent(base, entry.ID):
			return counts, nil
		case entry.IsUpgrade():
			counts.upgradeCount++
		case pathEvent.Version > 0:
			counts.editCount++
		}
	}
	return counts, g.State().Err()
}
