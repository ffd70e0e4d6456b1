package state

import (
	"cmp"
	"slices"

	"spiral/events"
	"spiral/events/routing"
)

// reasonKindNames are the names of the kinds of reason in a state.carried event.
var reasonKindNames = map[ReasonKind]string{
	GateReason: "gate", PathReason: "path", CommandReason: "command", EventReason: "event", DeletionReason: "deletion", AnswerReason: "answer", FlagReason: "flag",
}

// ParseReasonKind returns the kind of reason that a state.carried event names.
func ParseReasonKind(name string) (ReasonKind, bool) {
	for kind, kindName := range reasonKindNames {
		if kindName == name {
			return kind, true
		}
	}
	return 0, false
}

// applyCarried folds an event.carried or a state.carried event without waking tasks. It returns false for any other type.
func (f *reducer) applyCarried() bool {
	switch payload := f.Payload.(type) {
	case *events.CarriedEvent:
		// Take ByPerson from the original event, not from the owner who signed the carried event.
		f.ByPerson = payload.ByPerson
		f.recordEvent()
		f.restoreFiles(payload.Files)
		f.replayItemEvent(payload.DecodeOriginal())
	case *events.CarriedState:
		f.recordEvent()
		f.restoreState(payload)
	default:
		return false
	}
	return true
}

func (f *reducer) restoreFiles(files []events.CarriedFile) {
	changeByPath := make(map[string]events.Change, len(f.Changes))
	for _, change := range f.Changes {
		changeByPath[change.Path] = change
	}
	for _, file := range files {
		change := changeByPath[file.Path]
		locks.Put(f.view, file.Path, Lock{
			Path: file.Path, Blob: change.New, Mode: change.NewMode, Version: 1, LastWrite: f.ref,
			Writer: file.Writer, ByPerson: file.ByPerson, WasByPerson: file.WasByPerson, IsEventTriggered: file.IsEventTriggered, Base: file.Base,
		})
		f.recordPathEvent(file.Path, 1, change.New)
	}
	if len(files) > 0 {
		f.head.LastChangePosition = f.ref.Position
		heads.Put(f.view, "", f.head)
	}
}

// replayItemEvent rebuilds a work item from the payloads of its events.
func (f *reducer) replayItemEvent(original events.Payload) {
	if original == nil || f.council.Work == nil {
		return
	}
	entry := *f.Entry
	entry.Payload = original
	replay := *f
	replay.Entry = &entry
	if answer, ok := original.(*events.Answer); ok {
		replay.answerItems(answer.Text)
	} else if original.Type().IsItemEvent() {
		replay.applyItems()
	}
}

// findEventRef returns the EventRef for id, which is zero for the zero ID.
func (f *reducer) findEventRef(id events.ID) EventRef {
	row, _ := f.State.GetEvent(id)
	return EventRef{ID: id, Position: row.Position, Origin: row.Origin}
}

func (f *reducer) restoreState(body *events.CarriedState) {
	for _, carriedGate := range body.Gates {
		gate := Gate{OpenEvent: f.findEventRef(carriedGate.Opened), ClosedAt: f.findEventRef(carriedGate.Closed).Position, LatestEvent: f.ref}
		gate.Ledger = Totals{Calls: carriedGate.Calls, Spent: carriedGate.Cost}
		gates.Put(f.view, carriedGate.Name, gate)
	}
	for _, freeze := range body.Freezes {
		locks.Update(f.view, freeze.Path, func(lock *Lock) {
			lock.IsPinned, lock.FrozenAt, lock.ThawedAt = freeze.IsPinned, f.findEventRef(freeze.Frozen).Position, f.findEventRef(freeze.Thawed).Position
		})
	}
	for _, proposal := range body.Proposals {
		proposals.Put(f.view, encodeIDKey(proposal.ID), Proposal{Task: proposal.Task, Summary: proposal.Summary, PendingFiles: proposal.PendingFiles, Moves: proposal.Moves})
	}
	for i := range body.Asks {
		f.restoreAsk(&body.Asks[i])
		if ask := &body.Asks[i]; ask.Body.Kind == events.AssetApproval && ask.Text == events.Accept {
			f.approveAssets(&ask.Body)
		}
	}
	for i := range body.Flags {
		f.restoreFlag(&body.Flags[i])
	}
	for _, offer := range body.Offers {
		offers.Put(f.view, encodeIDKey(offer.ID), Offer{
			CreateEvent: f.findEventRef(offer.ID), By: offer.By, Gate: offer.Gate, Target: offer.Target, Body: offer.Body, Tried: offer.Tried, Dismissed: offer.Dismissed, Anchor: offer.Anchor,
		})
		offerCounts.Update(f.view, joinKey(offer.Gate, offer.By), func(count *int) { *count++ })
	}
	for i := range body.Tasks {
		f.restoreTask(&body.Tasks[i])
	}
	for _, attempts := range body.Rejections {
		// Keep Defects and Correction, which the copies of the order's verdicts have set.
		orderAttempts.Update(f.view, string(attempts.Order[:]), func(row *Attempts) {
			row.RejectedCount, row.ConsecutiveRejections, row.NextIndex = attempts.RejectedCount, attempts.ConsecutiveRejections, attempts.NextIndex
			row.Last, row.Reason, row.Remark = attempts.Last, attempts.Reason, attempts.Remark
		})
	}
	for _, itemCost := range body.ItemCosts {
		if item, found := f.GetItem(itemCost.Item); found {
			item.AddSpending(routing.Step(itemCost.Step), 0, itemCost.Cost)
			items.Put(f.view, item.Name, item)
		}
	}
	if body.Controls != nil {
		f.restoreControls(body.Controls)
		f.rebuildRequirements()
		f.head.IsCarryingOver = false
		heads.Put(f.view, "", f.head)
		f.rerouteAll()
	}
}

func (f *reducer) restoreAsk(carriedAsk *events.CarriedAsk) {
	ask := Ask{
		OpenEvent: f.findEventRef(carriedAsk.Ask), By: carriedAsk.By, Gate: carriedAsk.Gate, Target: carriedAsk.Target, Body: carriedAsk.Body,
		Resolved: f.findEventRef(carriedAsk.SettleEvent), Answer: carriedAsk.Text, IsGuessed: carriedAsk.IsGuessed,
	}
	f.putResolvedAsk(carriedAsk.Ask, ask)
	topics.Put(f.view, string(ask.Body.Topic[:]), carriedAsk.Ask)
	if ask.IsOpen() {
		openAsks.Put(f.view, encodeIDKey(carriedAsk.Ask), true)
	}
}

func (f *reducer) restoreFlag(carriedFlag *events.CarriedFlag) {
	flag := f.newAdoptedFlag(&carriedFlag.AdoptedDispute)
	flag.RaiseEvent, flag.ByPerson, flag.Open, flag.Ruled, flag.Resolution = f.findEventRef(carriedFlag.Event), carriedFlag.ByPerson, carriedFlag.Open, carriedFlag.Ruled, carriedFlag.Resolution
	if flag.RaiseEvent.ID = carriedFlag.ID; carriedFlag.ID != carriedFlag.Event {
		flag.PromotionEvent = carriedFlag.Event
	}
	f.putFlag(flag)
}

func (f *reducer) restoreTask(carriedTask *events.CarriedTask) {
	id := carriedTask.Task
	var undos []Undo
	for _, undo := range carriedTask.Undos {
		undos = append(undos, Undo(undo))
	}
	// Do not reset a work item's task, so that it keeps the reasons that the router added during the replay.
	if _, subscription := f.council.FindSubscription(id); !subscription.Routed {
		f.adoptTask(&carriedTask.AdoptedTask, undos)
		f.removeReasons(id)
	}
	for _, reason := range carriedTask.Reasons {
		kind, _ := ParseReasonKind(reason.Kind) // the gateway's rules have already validated this value
		f.addReason(id, Reason{Kind: kind, Path: reason.Path, Event: f.findEventRef(reason.Event), About: reason.About, UsesRound: reason.UsesRound, IsBackEdge: reason.IsBackEdge, IsRemoved: reason.IsRemoved, IsContained: reason.IsContained})
	}
	for i, flag := range carriedTask.FlagIDs {
		taskFlags.Put(f.view, joinKey(string(id), encodeDescending(f.ref.Position)+encodeDescending(int64(i))), flag)
	}
	for _, candidate := range carriedTask.Candidates {
		candidates.Update(f.view, string(id), func(list *[]OfferCandidate) { *list = appendCopy(*list, OfferCandidate(candidate)) })
	}
	for _, answer := range carriedTask.Answers {
		responses.Put(f.view, string(answer.Request[:]), RecordedResponse{Event: answer.Settlement, Record: answer.Record})
	}
}

func (f *reducer) restoreControls(controls *events.CarriedControls) {
	autonomies.Put(f.view, "", slices.Clone(controls.Autonomy))
	for _, activity := range controls.Activity {
		gateActivities.Put(f.view, joinKey(activity.Department, activity.Gate), GateActivity{HasWorked: activity.HasWorked, HasAsked: activity.HasAsked, WasChanged: activity.WasChanged})
	}
	for _, department := range controls.Stopped {
		stops.Put(f.view, department, f.ref.Position)
	}
	for _, raisedCap := range controls.Caps {
		raisedCaps.Put(f.view, string(raisedCap.Scope), raisedCap.Amount)
	}
	if approvedEvent := f.findEventRef(controls.ApprovedEvent); cmp.Or(int64(controls.Review), approvedEvent.Position) != 0 {
		reviews.Put(f.view, "", Review{Number: controls.Review, ApprovedEvent: approvedEvent.ID, ApprovedAt: approvedEvent.Position})
	}
}
