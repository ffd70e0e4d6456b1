package state

import (
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
)

// Step is a validated event, with the data that the gateway computed during validation.
type Step struct {
	*events.Entry
	Tree     events.Hash
	ByPerson bool
	// Council is the new configuration, if the event changes it.
	Council *config.Council
}

// EventRef locates an event in the log and in its causal chain.
type EventRef struct {
	ID       events.ID
	Position int64
	// Origin is the position of the nearest event by a person in the causal chain, including this event.
	Origin int64
	Round  int
}

// reducer applies one Step to the state tables.
type reducer struct {
	*State
	Step
	ref EventRef
}

// Apply folds one valid event into the state.
func (s *State) Apply(step Step) {
	f := reducer{State: s, Step: step, ref: EventRef{ID: step.ID, Position: s.head.Position + 1, Round: step.Round}}
	s.view.SetPosition(f.ref.Position)
	f.advanceHead()
	if f.applyCarried() {
		return
	}
	f.recordEvent()
	if step.Council != nil {
		f.applyConfiguration()
	}
	f.trackActivity()
	f.updateLocks()
	if f.trackRequirements(); step.Council != nil {
		f.trackInstructions()
	}
	if f.applyPayload(); step.ByPerson {
		f.recountAfterPersonAction()
	}
	f.applyItems()
	if !step.Type().IsBookkeeping() && !f.head.IsCarryingOver {
		f.notifyEventSubscribers()
	}
}

func (f *reducer) applyPayload() {
	switch payload := f.Payload.(type) {
	case *events.Revision:
		f.applyRevision(payload)
	case *events.Proposal:
		f.applyProposal(payload)
	case *events.LockChange:
		f.changeLocks(payload)
	case *events.Flag:
		f.raiseFlag(payload)
	case *events.Ruling:
		f.applyRuling(payload)
	case *events.Resolution:
		f.resolveFlag(payload)
	case *events.Ask:
		f.openAsk(payload)
	case *events.Answer:
		f.resolveAsk(payload.Text)
	case *events.Guess:
		f.resolveAsk(payload.Text)
	case *events.Offer:
		f.applyOffer(payload)
	case *events.OfferTrial:
		f.tryOffer()
	case *events.Dismissal:
		offers.Update(f.view, encodeIDKey(f.Cause), func(offer *Offer) { offer.Dismissed = true })
	case *events.Stop:
		f.applyStop(payload)
	case *events.AutonomyChange:
		f.setAutonomy(*payload)
		f.rerouteAll()
	case *events.Redo:
		f.applyRedo(payload)
	case *events.Wake:
		f.recordWakes()
	case *events.GateOpening:
		f.openGate()
	case *events.GateClosing:
		f.closeGate()
	case *events.Reservation:
		f.applyReservation(payload)
	case *events.Settlement:
		f.applySettlement(payload)
	case *events.CarriedSpending:
		f.bookCarriedSpending(payload)
	case *events.Correction:
		f.correctCost(payload)
	case *events.Fork:
		f.startFork(payload)
	case *events.Funding:
		f.applyFunding(payload)
	case *events.Promotion:
		f.applyPromotion(payload)
	case *events.Superseded:
		f.applySupersededCost(payload)
	case *events.ForeignMerge:
		f.applyForeignMerge(payload)
	case *events.ForeignDecision:
		f.applyForeignDecision(payload)
	case *events.Claim:
		f.applyClaim(payload)
	case *events.Release:
		f.releaseClaim(payload.Machine)
	case *events.Submission:
		f.applySubmission(payload)
	case *events.Approval:
		f.applyApproval(f.Cause, payload.Review)
	case *events.Manifest:
		f.applyManifest(payload)
	case *events.Candidate:
		f.applyCandidate(payload)
	case *events.AssetVerdict:
		f.applyAssetVerdict(payload)
	case *events.Discard:
		f.discardAsset(payload)
	case *events.Job:
		reservation, _ := f.GetReservation(f.Cause)
		openJobs.Put(f.view, string(reservation.Request[:]), Job{Reservation: f.Cause, ID: payload.ID})
	case *events.Rejection:
		reviews.Update(f.view, "", func(review *Review) { review.Open = false })
	}
}

func (f *reducer) advanceHead() {
	f.head.Position, f.head.ID, f.head.Commit, f.head.Tree = f.ref.Position, f.ID, f.Commit, f.Tree
	if f.Type() != events.ReadmeUpdated && slices.ContainsFunc(f.Changes, func(change events.Change) bool { return !events.IsConfig(change.Path) }) {
		f.head.LastChangePosition = f.ref.Position
	}
	if f.ID.After(f.head.MaxID) {
		f.head.MaxID = f.ID
	}
	f.trackFailedRun()
	if genesis, ok := f.Payload.(*events.Genesis); ok {
		f.head.Genesis, f.head.IsCarryingOver = f.Commit, genesis.Previous != nil
	}
	heads.Put(f.view, "", f.head)
}

// applyConfiguration installs a new council. Removed tasks are dropped; new tasks become due for all their inputs.
func (f *reducer) applyConfiguration() {
	if f.council != nil && !f.council.Budget.Equal(&f.Step.Council.Budget) {
		raisedCaps.DeletePrefix(f.view, "")
	}
	if f.council == nil || !slices.Equal(f.council.Autonomy, f.Step.Council.Autonomy) {
		autonomies.Put(f.view, "", f.Step.Council.Autonomy)
	}
	if f.IsUpgrade() {
		upgrades.Put(f.view, encodeAscending(f.ref.Position), true)
	}
	f.withdrawBudgetAsks()
	reachesFormat3 := f.council != nil && f.council.Format < 3 && f.Step.Council.Format >= 3
	previousCouncil := f.council
	f.council = f.Step.Council
	councils.Put(f.view, "", f.council)
	f.applyTriggers(previousCouncil)
	changedDepartments := map[string]bool{}
	for _, change := range f.Changes {
		if relativePath, ok := strings.CutPrefix(change.Path, events.DepartmentsDir+"/"); ok {
			name, _, _ := strings.Cut(relativePath, "/")
			changedDepartments[name] = true
		}
	}
	for name := range changedDepartments {
		skills.Put(f.view, name, f.SkillVersion(name)+1)
	}
	for id := range f.ListTasks() {
		if !f.council.DefinesTask(id) {
			f.dropTask(id)
			continue
		}
		if f.reconcileExclusion(id, previousCouncil); f.IsUpgrade() {
			f.wakeIfTargetChanged(id, previousCouncil)
		}
	}
	for lock := range f.ListLocks("") {
		f.notifySubscribers(lock)
	}
	f.notifyChangedCommands(previousCouncil)
	if reachesFormat3 {
		f.applyFormat3Repairs()
	}
	for _, gate := range f.council.Gates {
		f.wakeForGate(gate.Name)
	}
	f.rerouteAll()
}
