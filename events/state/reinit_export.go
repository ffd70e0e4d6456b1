package state

import (
	"cmp"
	"slices"
	"strings"

	"spiral/events"
)

// ExportCarriedState returns the state that a new log needs, besides files and assets, to continue from s. findID must return
// the ID of the event at a position, or the zero ID for position 0. The caller sets the Answers of each task.
func (s *State) ExportCarriedState(findID func(position int64) events.ID) *events.CarriedState {
	carriedState := &events.CarriedState{Controls: s.exportControls()}
	for _, gateConfig := range s.council.Gates {
		if gate := s.GetGate(gateConfig.Name); gate.IsOpened() {
			carriedState.Gates = append(carriedState.Gates, events.CarriedGate{
				Name: gateConfig.Name, Opened: gate.OpenEvent.ID, Closed: findID(gate.ClosedAt), Calls: gate.Ledger.Calls, Cost: gate.Ledger.Spent,
			})
		}
	}
	for lock := range s.ListAllLocks() {
		if lock.IsPinned || lock.FrozenAt > 0 || lock.ThawedAt > 0 {
			carriedState.Freezes = append(carriedState.Freezes, events.CarriedFreeze{Path: lock.Path, IsPinned: lock.IsPinned, Frozen: findID(lock.FrozenAt), Thawed: findID(lock.ThawedAt)})
		}
	}
	s.exportDecisions(carriedState, findID)
	// The new log has the current format, so apply the same repairs as an upgrade.
	if s.council.Format < 3 {
		s = s.Snapshot()
		upgradedCouncil := *s.council
		upgradedCouncil.Format, s.council = 3, &upgradedCouncil
		upgrade := &reducer{State: s, ref: EventRef{ID: s.head.ID, Position: s.head.Position}}
		upgrade.applyFormat3Repairs()
	}
	for id, task := range s.ListTasks() {
		carriedState.Tasks = append(carriedState.Tasks, s.exportTask(id, &task, findID))
	}
	for order, attempts := range orderAttempts.Scan(s.view, "") {
		if attempts.RejectedCount == 0 {
			continue // the copies of the order's candidates restore the row
		}
		carriedState.Rejections = append(carriedState.Rejections, events.CarriedAttempts{
			Order: events.Key([]byte(order)), RejectedCount: attempts.RejectedCount, ConsecutiveRejections: attempts.ConsecutiveRejections, Last: attempts.Last, Reason: attempts.Reason, Remark: attempts.Remark,
			NextIndex: attempts.NextIndex,
		})
	}
	for item := range s.ListItems() {
		for _, spending := range item.Spent {
			carriedState.ItemCosts = append(carriedState.ItemCosts, events.CarriedItemCost{Item: item.Name, Step: string(spending.Step), Cost: spending.Cost})
		}
	}
	return carriedState
}

func (s *State) exportDecisions(carriedState *events.CarriedState, findID func(int64) events.ID) {
	// Export the ASKs oldest first, so that the latest ASK on a topic is restored last.
	for _, ask := range slices.SortedFunc(s.ListAsks(), func(a, b Ask) int { return cmp.Compare(a.OpenEvent.Position, b.OpenEvent.Position) }) {
		// An open UnapprovedReview ASK is omitted, because its review ends with the log.
		if ask.IsWithdrawn || ask.IsOpen() && ask.Body.Kind == events.UnapprovedReview {
			continue
		}
		ask.Body.Call = events.ID{}
		carriedState.Asks = append(carriedState.Asks, events.CarriedAsk{
			Ask: ask.OpenEvent.ID, Text: ask.Answer, IsGuessed: ask.IsGuessed, By: ask.By, Gate: ask.Gate, Target: ask.Target, Body: ask.Body, SettleEvent: ask.Resolved.ID,
		})
		if proposal, isPending := s.GetProposal(ask.Body.Proposal); isPending {
			carriedState.Proposals = append(carriedState.Proposals, events.CarriedProposal{ID: ask.Body.Proposal, Task: proposal.Task, Summary: proposal.Summary, PendingFiles: slices.Clone(proposal.PendingFiles), Moves: proposal.Moves})
		}
	}
	for flag := range s.ListFlags() {
		flag.Body.Call = events.ID{}
		carriedState.Flags = append(carriedState.Flags, events.CarriedFlag{
			AdoptedDispute: flag.ToAdopted(), Event: findID(flag.RaiseEvent.Position), ByPerson: flag.ByPerson, Open: flag.Open, Ruled: flag.Ruled, Resolution: flag.Resolution,
		})
	}
	for offer := range s.ListOffers() {
		offer.Body.Call = events.ID{}
		carriedState.Offers = append(carriedState.Offers, events.CarriedOffer{
			ID: offer.CreateEvent.ID, By: offer.By, Gate: offer.Gate, Target: offer.Target, Body: offer.Body, Tried: offer.Tried, Dismissed: offer.Dismissed, Anchor: offer.Anchor,
		})
	}
}

func (s *State) exportTask(id events.TaskID, task *Task, findID func(int64) events.ID) events.CarriedTask {
	carriedTask := events.CarriedTask{Task: id}
	_, subscription := s.council.FindSubscription(id)
	if subscription.Routed {
		return carriedTask
	}
	carriedTask.HasWorked, carriedTask.Rationale, carriedTask.Asks = task.HasWorked, task.Rationale, slices.Clone(task.Asks)
	carriedTask.Guesses = slices.Clone(task.Guesses)
	_, _, subject := id.Split()
	for _, pattern := range subscription.Paths {
		for lock := range s.ListMatchingLocks(pattern, subject) {
			if s.GetEvaluatedVersion(id, lock.Path).IsZero() {
				carriedTask.Stale = append(carriedTask.Stale, events.Lock{Path: lock.Path})
			}
		}
	}
	for path, blob := range s.ListEvaluatedInputs(id) {
		if blob != s.GetLock(path).Blob {
			carriedTask.Stale = append(carriedTask.Stale, events.Lock{Path: path, Blob: blob})
		}
	}
	for _, reason := range s.ListReasons(id) {
		carriedTask.Reasons = append(carriedTask.Reasons, events.CarriedReason{
			Kind: reasonKindNames[reason.Kind], Path: reason.Path, Event: findID(reason.Event.Position), About: reason.About, UsesRound: reason.UsesRound, IsBackEdge: reason.IsBackEdge, IsRemoved: reason.IsRemoved,
			IsContained: reason.IsContained,
		})
	}
	for _, flag := range s.ListTaskFlags(id) {
		carriedTask.FlagIDs = append(carriedTask.FlagIDs, flag.RaiseEvent.ID)
	}
	for _, candidate := range candidates.GetOrZero(s.view, string(id)) {
		candidate.Body.Call = events.ID{}
		carriedTask.Candidates = append(carriedTask.Candidates, events.CarriedCandidate(candidate))
	}
	for _, undo := range task.Undos {
		carriedTask.Undos = append(carriedTask.Undos, events.CarriedUndo{Last: undo.Last, IsActive: undo.IsActive, Summary: undo.Summary, RejectedVersions: slices.Clone(undo.RejectedVersions)})
	}
	return carriedTask
}

func (s *State) exportControls() *events.CarriedControls {
	controls := &events.CarriedControls{Autonomy: autonomies.GetOrZero(s.view, ""), Review: s.GetReview().Number, ApprovedEvent: s.GetReview().ApprovedEvent}
	for key, activity := range gateActivities.Scan(s.view, "") {
		department, gate, _ := strings.Cut(key, "\x00")
		controls.Activity = append(controls.Activity, events.CarriedActivity{Department: department, Gate: gate, HasWorked: activity.HasWorked, HasAsked: activity.HasAsked, WasChanged: activity.WasChanged})
	}
	for department := range stops.Scan(s.view, "") {
		controls.Stopped = append(controls.Stopped, department)
	}
	for scope, amount := range raisedCaps.Scan(s.view, "") {
		controls.Caps = append(controls.Caps, events.CarriedCap{Scope: events.Scope(scope), Amount: amount})
	}
	return controls
}

// ToAdopted converts f to the form that a promotion or a new log imports.
func (f *Flag) ToAdopted() events.AdoptedDispute {
	return events.AdoptedDispute{
		ID: f.RaiseEvent.ID, By: f.By, Target: f.Target, AgainstPath: f.AgainstPath, Flag: f.Body,
		Decision: f.Decision, Ruling: f.Ruling, RevisePath: f.RevisePath, AssignedTask: f.AssignedTask, Alternatives: f.Alternatives, Offered: f.OfferReason, Anchor: new(f.Anchor),
	}
}

// newAdoptedFlag is the inverse of ToAdopted, for a FLAG that is closed.
func (s *State) newAdoptedFlag(dispute *events.AdoptedDispute) Flag {
	anchor := cmp.Or(dispute.Anchor, &events.Anchor{Source: s.GetLock(dispute.RevisePath).Blob})
	return Flag{
		RaiseEvent: EventRef{ID: dispute.ID}, By: dispute.By, Target: dispute.Target, AgainstPath: dispute.AgainstPath, Body: dispute.Flag,
		Decision: dispute.Decision, Ruling: dispute.Ruling, RevisePath: dispute.RevisePath, AssignedTask: dispute.AssignedTask, Alternatives: dispute.Alternatives, OfferReason: dispute.Offered, Anchor: *anchor,
	}
}
