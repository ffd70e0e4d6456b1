package rules

import (
	"slices"

	"spiral/events"
	"spiral/events/plan"
	"spiral/events/state"
)

func (c *checker) checkRevision(revision *events.Revision) *Violation {
	if len(c.Changes) == 0 {
		return NewViolation(Replaces, "the event changes no artifact")
	}
	listedPaths := make(map[string]bool, len(revision.ReplacedVersions))
	for _, replacedLock := range revision.ReplacedVersions {
		if listedPaths[replacedLock.Path] = true; c.parentState.GetLock(replacedLock.Path).Blob != replacedLock.Blob {
			return NewViolation(Replaces, "%s has changed since the version that this event replaces", replacedLock.Path)
		}
	}
	for _, change := range c.Changes {
		if !change.Old.IsZero() && !listedPaths[change.Path] {
			return NewViolation(Replaces, "the event changes %s without naming the version that it replaces", change.Path)
		}
	}
	if violation := c.checkOptionalTask(revision.Task); violation != nil {
		return violation
	}
	if violation := c.checkMoves(revision.Moves); violation != nil {
		return violation
	}
	return c.checkProtection(revision.Consent, revision.Moves)
}

// checkProtection allows a department to change a protected artifact only to the exact text that a person accepted.
func (c *checker) checkProtection(consent events.ID, moves []events.Move) *Violation {
	if c.department == nil {
		return nil
	}
	var acceptedProposal state.Proposal
	if !consent.IsZero() {
		if ask, _ := c.parentState.GetAsk(consent); ask.IsAccepted() {
			acceptedProposal, _ = c.parentState.GetProposal(ask.Body.Proposal)
		}
	}
	for _, change := range c.Changes {
		protection := c.parentState.GetProtectionAfterMoves(moves, change.Path, c.cause.Origin)
		if protection != state.Unprotected && !slices.Contains(acceptedProposal.PendingFiles, events.PendingFile{Path: change.Path, Old: change.Old, New: change.New}) {
			return NewViolation(Protected, "%s may not change %s without consent: %s", c.department.Name, change.Path, protection)
		}
	}
	return nil
}

func (c *checker) checkOwnTask(id events.TaskID) *Violation {
	if _, exists := c.parentState.GetTask(id); !exists || c.department == nil || id.Department() != c.department.Name {
		return NewViolation(Work, "%s has no task %q", c.signer.Name, id)
	}
	return nil
}

func (c *checker) checkOptionalTask(id events.TaskID) *Violation {
	if id == "" {
		return nil
	}
	return c.checkOwnTask(id)
}

func (c *checker) checkLockChange(change *events.LockChange) *Violation {
	if c.isRevert() {
		return c.checkRevert()
	}
	if change.Action != events.Freeze && change.Action != events.Thaw {
		return NewViolation(Work, "a lock action must be %s, %s or %s", events.Freeze, events.Thaw, events.Revert)
	}
	for range c.parentState.ListLocksUnder(c.Target) {
		return nil
	}
	return NewViolation(Work, "no artifact found at %q", c.Target)
}

// checkWakes validates each wake of a wake.recorded event against the state before the event.
func (c *checker) checkWakes() *Violation {
	seenTasks := map[events.TaskID]bool{}
	for _, wake := range c.ListWakes() {
		if _, hasCause := c.parentState.GetEvent(wake.Cause); !hasCause || wake.Round < 0 || len(wake.Batch) > 0 || seenTasks[wake.Task] {
			return NewViolation(Work, "the wake of %s must be listed once, with a cause on this timeline, a round of 0 or more, and no batch of its own", wake.Task)
		}
		seenTasks[wake.Task] = true
		if violation := c.checkWake(&wake.Wake); violation != nil {
			return violation
		}
	}
	return nil
}

func (c *checker) checkWake(wake *events.Wake) *Violation {
	if violation := c.checkOwnTask(wake.Task); violation != nil {
		return violation
	}
	if !slices.Contains([]events.Outcome{events.Worked, events.Idle, events.Early, events.Stalled}, wake.Outcome) {
		return NewViolation(Work, "invalid wake outcome %q", wake.Outcome)
	}
	if wake.Route != nil && c.council.Routing == nil {
		return NewViolation(Work, "a wake may have a route only if %s has [routing]", events.SettingsFile)
	}
	for _, input := range wake.Seen {
		if c.parentState.GetLock(input.Path).Version == 0 {
			return NewViolation(Work, "task %s lists the input %q, which has no recorded version", wake.Task, input.Path)
		}
	}
	for _, id := range wake.AwaitedAsks {
		if ask, found := c.parentState.GetAsk(id); !found || ask.IsWithdrawn {
			return NewViolation(Work, "awaited ASK %s does not exist or is withdrawn", id)
		}
	}
	if violation := c.checkOfferCandidates(wake); violation != nil {
		return violation
	}
	if violation := c.checkRelocations(wake.Relocations); violation != nil {
		return violation
	}
	return c.checkAskWordings(wake)
}

func (c *checker) checkRedo(redo *events.Redo) *Violation {
	for _, id := range redo.Tasks {
		department, subscription := c.council.FindSubscription(id)
		if task, _ := c.parentState.GetTask(id); !task.HasWorked || subscription.Routed || subscription.IsRulingTask(department) {
			return NewViolation(Work, "task %q has no work to redo", id)
		}
	}
	if len(redo.Tasks) == 0 {
		return NewViolation(Work, "a request to redo must list a task")
	}
	return nil
}

func (c *checker) checkGate() *Violation {
	index, isOpen := c.parentState.FindCurrentGate()
	if isClosing := c.Type() == events.GateClosed; c.council.GateIndex(c.Gate) != index || isOpen != isClosing {
		return NewViolation(Gates, "gate %q is out of order: each gate opens and closes once, in the configured order", c.Gate)
	}
	if convergence := plan.ComputeConvergence(c.parentState); isOpen && !convergence.IsConverged() {
		return NewViolation(Gates, "gate %s has not converged: %s", c.Gate, convergence)
	}
	return nil
}

func (c *checker) checkCost() *Violation {
	t := c.Type()
	if superseded, ok := c.Payload.(*events.Superseded); ok {
		t = superseded.OriginalType
	}
	if t.HasCost() != (c.Cost != nil) {
		return NewViolation(Budget, "an event must have a cost if and only if it is a reservation or a settlement")
	}
	return nil
}

// maxShareWeight keeps the sum of a reservation's weights within an int64.
const maxShareWeight = 1 << 40

func (c *checker) checkReservation(reservation *events.Reservation) *Violation {
	if c.Record.IsZero() || reservation.Request != c.Record {
		return NewViolation(Record, "a reservation must contain the request that it names")
	}
	if c.Event.Key.IsZero() || c.Gate == "" {
		return NewViolation(Budget, "a reservation must have an idempotency key and a gate")
	}
	if allowance, _, exceedsCap := c.parentState.FindShortfall(state.NewReservation(&c.Event, reservation)); exceedsCap {
		return NewViolation(Budget, "the call could exceed the cap of %s on %s", allowance.Scope.FormatAmount(allowance.Cap), allowance.Scope)
	}
	if !slices.Contains([]events.ServiceTier{"", events.FlexTier, events.BatchTier}, reservation.Tier) {
		return NewViolation(Budget, "the tier of a reservation must be %s, %s or absent", events.FlexTier, events.BatchTier)
	}
	for _, share := range reservation.Shares {
		if share.Task.Department() != c.signer.Name || share.Weight < 1 || share.Weight > maxShareWeight {
			return NewViolation(Budget, "each share of a call must name a task of %s and have a weight from 1 to %d", c.signer.Name, maxShareWeight)
		}
	}
	if reservation.Render != nil {
		return c.checkRender(reservation.Render)
	}
	if reservation.ReviewedAsset != "" {
		return c.checkReviewReservation(reservation.ReviewedAsset)
	}
	return c.checkOwnTask(reservation.Task)
}

func (c *checker) checkSettlement(settlement *events.Settlement) *Violation {
	if reservation, isOpen := c.parentState.GetReservation(c.Cause); !isOpen || reservation.Account.Department != c.signer.Name {
		return NewViolation(Budget, "the cause of a settlement must be an open reservation of %s", c.signer.Name)
	}
	if settlement.Problem == "" && c.Record.IsZero() {
		return NewViolation(Record, "a settlement must contain the response or a failure reason")
	}
	return nil
}

func (c *checker) isRevert() bool {
	change, ok := c.Payload.(*events.LockChange)
	return ok && change.Action == events.Revert
}

// checkRevert requires that an undo restores the versions that its cause replaced, or reopens the ASK that its cause answered.
func (c *checker) checkRevert() *Violation {
	if len(c.Changes) == 0 {
		if ask, found := c.parentState.FindAskByAnswer(c.Cause); !found || !c.parentState.CanReopen(&ask) {
			return NewViolation(Work, "a revert that changes no file must undo a person's answer to a question or refusal of a proposal")
		}
	}
	for _, change := range c.Changes {
		if oldBlob, writtenBlob, isChanged := c.parentState.FindVersionChange(change.Path, c.cause.Position); !isChanged || writtenBlob != change.Old || oldBlob != change.New {
			return NewViolation(Replaces, "a revert must change %s from the version that its cause wrote back to the previous version", change.Path)
		}
	}
	return nil
}

func (c *checker) checkStop(stop *events.Stop) *Violation {
	if c.council.FindDepartment(stop.Department) == nil {
		return NewViolation(Work, "department %q not found", stop.Department)
	}
	return nil
}

func (c *checker) checkAutonomy(change events.AutonomyChange) *Violation {
	if err := c.council.CheckAutonomy(change); err != nil {
		return NewViolation(Work, "%v", err)
	}
	return nil
}
