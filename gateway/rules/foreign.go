package rules

import (
	"slices"

	"spiral/events"
	"spiral/events/config"
)

func (c *checker) checkForeignMerge(merge *events.ForeignMerge) *Violation {
	if len(merge.Commits) == 0 || merge.Commits[len(merge.Commits)-1] != c.SecondParent {
		return NewViolation(Chain, "the last commit that %s lists must be its second parent", c.Type())
	}
	return nil
}

func (c *checker) checkForeignDecision(decision *events.ForeignDecision) *Violation {
	row, _ := c.parentState.GetForeignCommit(decision.Tip())
	switch {
	case len(decision.Commits) == 0:
		return NewViolation(Relay, "%s must list a commit", c.Type())
	case c.department == nil && c.signer.Role != config.Owner:
		return NewEmitsViolation(c.signer.Name, c.Type())
	case c.department != nil && row.IsDecided:
		return NewViolation(Relay, "commit %s is already decided, and only an owner may decide it again", decision.Tip().Short())
	}
	return nil
}

// isRelayedUpload reports whether the event is one of the two that format 3 allows the Producer to relay, although their types
// are not relayable: a change to skills only, and the import of a media file.
func (c *checker) isRelayedUpload() bool {
	switch payload := c.Payload.(type) {
	case *events.Reconfiguration:
		return c.council.Format >= 3 && len(c.Changes) > 0 && !slices.ContainsFunc(c.Changes, func(change events.Change) bool { return !events.IsSkillFile(change.Path) })
	case *events.Manifest:
		return c.council.Format >= 3 && payload.Creator == "" && payload.SelectedBy == "" && payload.Call.IsZero() && payload.Order.IsZero()
	}
	return false
}

// isMergedByOwner reports whether the event is a relayed change to skills that names an owner with a forge account as its merger.
func (c *checker) isMergedByOwner() bool {
	payload, isReconfiguration := c.Payload.(*events.Reconfiguration)
	return isReconfiguration && c.Actor.Via != "" && slices.ContainsFunc(c.council.Roster, func(signer config.Signer) bool {
		return signer.Name == payload.MergedBy && signer.Role == config.Owner && signer.Login != ""
	})
}
