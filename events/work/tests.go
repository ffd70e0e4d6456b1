package work

import (
	"slices"

	"spiral/events"
	"spiral/events/routing"
)

// IsPureRefactor reports whether the change is declared a refactor and leaves the existing tests untouched. No test can fail
// without such a change and pass with it.
func (i *Item) IsPureRefactor() bool {
	return i.Change.IsRefactor && !slices.ContainsFunc(i.Routing.Measure.Files, func(file routing.ChangedFile) bool {
		return file.Before != "" && (file.ClassifyKind() == routing.TestFile || routing.ClassifyPath(file.Before) == routing.TestFile && file.Before != file.Path)
	})
}

func (i *Item) isHoldAccepted(checks *Evidence) bool {
	return checks.IsHeld() && slices.Contains(i.Change.WaivedRequirements, TestsKept)
}

// needsHoldAcceptance reports whether the verification of the head commit is held, and no person has accepted that.
func (i *Item) needsHoldAcceptance() bool {
	checks := i.FindHeadChecks()
	return checks.IsHeld() && !i.isHoldAccepted(checks)
}

// revokeOutdatedWaiver revokes a person's acceptance if newHolds, which were found after a rebase, include one that they have not
// seen.
func (i *Item) revokeOutdatedWaiver(newHolds []string) {
	previousChecks := i.FindLatestEvidence(events.Checks)
	if slices.ContainsFunc(newHolds, func(hold string) bool { return previousChecks == nil || !slices.Contains(previousChecks.Holds, hold) }) {
		i.Change.WaivedRequirements = deleteCopy(i.Change.WaivedRequirements, func(waived Requirement) bool { return waived == TestsKept })
	}
}
