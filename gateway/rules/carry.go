package rules

import (
	"slices"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/state"
)

// copiedTypes lists the types of the events that a new log copies from the previous log without wrapping them.
var copiedTypes = []events.Type{events.AssetRendered, events.AssetProposed, events.AssetReviewed, events.BudgetCarried}

// checkCarryPhase allows carry events only at the start of a log that names a previous log, and allows only carry-over events
// during that phase.
func (c *checker) checkCarryPhase() *Violation {
	t, isCarrying := c.Type(), c.parentState.Head().IsCarryingOver
	isCarried := t == events.EventCarried || t == events.StateCarried
	switch {
	case isCarried && !isCarrying:
		return NewViolation(Carry, "%s is valid only after a genesis event that names a previous log, and before that log's state is fully carried over", t)
	case isCarrying && (c.signer.Role != config.Owner || !isCarried && !slices.Contains(copiedTypes, t)):
		return NewViolation(Carry, "%s may not append %s: until the previous log's state is fully carried over, only an owner may append, and only carried events", c.signer.Name, t)
	}
	switch payload := c.Payload.(type) {
	case *events.CarriedEvent:
		return c.checkCarriedEvent(payload)
	case *events.CarriedState:
		return c.checkCarriedState(payload)
	}
	return nil
}

func (c *checker) checkCarriedEvent(carriedEvent *events.CarriedEvent) *Violation {
	listedPaths := make(map[string]bool, len(carriedEvent.Files))
	for _, file := range carriedEvent.Files {
		if listedPaths[file.Path] = true; file.Path == "" || events.IsConfig(file.Path) || c.parentState.GetLock(file.Path).Version > 0 {
			return NewViolation(Carry, "%q is not an artifact, or is already carried over", file.Path)
		}
	}
	for _, change := range c.Changes {
		if !listedPaths[change.Path] {
			return NewViolation(Carry, "the event changes %s without listing it", change.Path)
		}
	}
	original := carriedEvent.DecodeOriginal()
	if !carriedEvent.OriginalType.IsValid() || original == nil && len(carriedEvent.Payload) > 0 {
		return NewViolation(Carry, "invalid payload for a %q event", carriedEvent.OriginalType)
	}
	if original != nil && carriedEvent.OriginalType.IsItemEvent() {
		name, _ := events.ParseItemName(c.Target)
		if _, exists := c.parentState.GetItem(name); name == "" || exists == (carriedEvent.OriginalType == events.ItemOpened) {
			return NewViolation(Carry, "work item %q must be opened exactly once, before its other events", name)
		}
	}
	return nil
}

func (c *checker) checkCarriedState(carriedState *events.CarriedState) *Violation {
	for _, id := range carriedState.ListEvents() {
		if _, found := c.parentState.GetEvent(id); !found && !id.IsZero() {
			return NewViolation(Carry, "the state names the event %s, which has not been carried over", id)
		}
	}
	for _, freeze := range carriedState.Freezes {
		if !c.wasEverWritten(freeze.Path) {
			return NewViolation(Carry, "cannot freeze %s: artifact not found", freeze.Path)
		}
	}
	askIDs := make(map[events.ID]bool, len(carriedState.Asks))
	for i := range carriedState.Asks {
		askIDs[carriedState.Asks[i].Ask] = true
	}
	isUnknownAsk := func(id events.ID) bool { _, found := c.parentState.GetAsk(id); return !found && !askIDs[id] }
	isUnwritten := func(input events.Lock) bool { return !c.wasEverWritten(input.Path) }
	isInvalid := func(reason events.CarriedReason) bool {
		_, isKnownKind := state.ParseReasonKind(reason.Kind)
		return !isKnownKind || reason.Event.IsZero()
	}
	for i := range carriedState.Tasks {
		task := &carriedState.Tasks[i]
		if !c.council.DefinesTask(task.Task) || slices.ContainsFunc(task.Asks, isUnknownAsk) || slices.ContainsFunc(task.Stale, isUnwritten) || slices.ContainsFunc(task.Reasons, isInvalid) {
			return NewViolation(Carry, "the council has no task %q, or the task names an ASK, an input or a reason that does not exist", task.Task)
		}
	}
	return nil
}
