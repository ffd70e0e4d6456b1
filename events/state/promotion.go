package state

import (
	"iter"
	"slices"

	"spiral/events"
)

// ListPromotions yields the events that promoted a fork, oldest first.
func (s *State) ListPromotions() iter.Seq[EventRow] {
	return promotions.ScanValues(s.view, "")
}

// findWriter returns the actor that the new version of path is attributed to. A promotion attributes council work to the owning
// department.
func (f *reducer) findWriter(path string) (writer string, byPerson bool) {
	if promotion, ok := f.Payload.(*events.Promotion); ok && !slices.Contains(promotion.PersonWrittenPaths, path) {
		for _, department := range f.council.Departments {
			if department.CanWrite(path) {
				return department.Name, false
			}
		}
	}
	// Files from the template do not count as written by a person.
	return f.Actor.Name, f.ByPerson && f.Type() != events.ProjectCreated
}

func (f *reducer) applyPromotion(body *events.Promotion) {
	promotions.Put(f.view, encodeAscending(f.ref.Position), EventRow{Position: f.ref.Position, Commit: f.Commit, Origin: f.ref.Origin})
	f.adoptPersonActions(body)
	for _, answer := range body.Answers {
		ask, _ := f.GetAsk(answer.Ask)
		ask.Resolved, ask.Answer, ask.IsGuessed, ask.IsWithdrawn = f.ref, answer.Text, answer.IsGuessed, false
		f.putResolvedAsk(answer.Ask, ask)
	}
	for _, relocation := range body.Relocations {
		f.applyRelocation(relocation)
	}
	forkPoint, _ := f.State.GetEvent(body.ForkPoint)
	adoptedTasks := map[events.TaskID]bool{}
	for _, task := range body.Tasks {
		adoptedTasks[task.Task] = !task.IsRemoved
		previousTask, _ := f.GetTask(task.Task)
		f.resetTask(task.Task, forkPoint.Position, task.Asks)
		if !task.IsRemoved {
			f.adoptTask(&task, previousTask.Undos)
		}
	}
	for i := range body.Disputes {
		f.adoptDispute(&body.Disputes[i], encodeDescending(int64(i)), adoptedTasks, forkPoint.Position)
	}
	for _, id := range body.WokenTasks {
		f.wakeIfWorked(id)
	}
}

// adoptDispute imports a FLAG of the fork. sortKey orders it among the promotion's FLAGs for the same task.
func (f *reducer) adoptDispute(dispute *events.AdoptedDispute, sortKey string, adoptedTasks map[events.TaskID]bool, forkPoint int64) {
	flag := f.newAdoptedFlag(dispute)
	flag.RaiseEvent.Position, flag.RaiseEvent.Origin, flag.ByPerson, flag.PromotionEvent = f.ref.Position, f.ref.Origin, f.council.DepartmentIndex(dispute.By) < 0 && !dispute.Flag.Origin.IsWithdrawal, f.ID
	if dispute.Decision != "" {
		flag.Ruled = f.ID
	}
	for _, task := range []events.TaskID{dispute.Flag.Task, dispute.AssignedTask} {
		if adoptedTasks[task] {
			taskFlags.Put(f.view, joinKey(string(task), encodeDescending(f.ref.Position)+sortKey), dispute.ID)
		}
	}
	// A task that keeps main's state also receives the fork's notes. They sort before main's notes, which therefore take
	// precedence.
	knownFlag, isKnownFlag := f.GetFlag(dispute.ID)
	if _, isTaskListed := adoptedTasks[dispute.AssignedTask]; f.council.Format >= 3 && flag.ByPerson && flag.Target != "" && !isTaskListed && !isKnownFlag {
		flag.RaiseEvent.Origin = forkPoint
		taskFlags.Put(f.view, joinKey(string(dispute.AssignedTask), encodeDescending(forkPoint)+sortKey), dispute.ID)
		f.wakeIfWorked(dispute.AssignedTask)
	}
	// A later note takes precedence, so a note on the whole project that this timeline already has keeps its position.
	if isKnownFlag && flag.Target == "" {
		flag.RaiseEvent, flag.PromotionEvent = knownFlag.RaiseEvent, knownFlag.PromotionEvent
	}
	f.putFlag(flag)
	openFlags.Delete(f.view, encodeIDKey(dispute.ID))
}

// adoptPersonActions imports the OFFER decisions, freezes and thaws that people made on the fork.
func (f *reducer) adoptPersonActions(body *events.Promotion) {
	for _, id := range body.Tried {
		offers.Update(f.view, encodeIDKey(id), func(offer *Offer) { offer.Tried = true })
	}
	for _, id := range body.Dismissed {
		offers.Update(f.view, encodeIDKey(id), func(offer *Offer) { offer.Dismissed = true })
	}
	for _, path := range body.Frozen {
		locks.Update(f.view, path, func(lock *Lock) { lock.IsPinned = true })
	}
	for _, path := range body.Thawed {
		locks.Update(f.view, path, func(lock *Lock) { lock.IsPinned, lock.ThawedAt = false, f.ref.Position })
	}
}

// resetTask removes a task's wake reasons, its evaluated inputs and its FLAGs raised after afterPosition. An ASK left without
// waiting tasks is withdrawn unless it is in keptAsks.
func (f *reducer) resetTask(id events.TaskID, afterPosition int64, keptAsks []events.ID) {
	task, exists := f.GetTask(id)
	if !exists {
		return
	}
	f.closeTaskFlags(id)
	for key, flagID := range taskFlags.Scan(f.view, joinKey(string(id), "")) {
		if flag, _ := f.GetFlag(flagID); flag.RaiseEvent.Position > afterPosition {
			taskFlags.Delete(f.view, key)
		}
	}
	for _, askID := range task.Asks {
		ask, _ := f.GetAsk(askID)
		waiters.Delete(f.view, encodeIDKey(askID)+string(id))
		if ask.WaiterCount--; ask.WaiterCount == 0 && !slices.Contains(keptAsks, askID) {
			ask.IsWithdrawn = ask.IsOpen()
			openAsks.Delete(f.view, encodeIDKey(askID))
			guessedAsks.Delete(f.view, encodeIDKey(askID))
		}
		asks.Put(f.view, encodeIDKey(askID), ask)
	}
	task.Asks = nil
	tasks.Put(f.view, string(id), task)
	f.dropTask(id)
}

func (f *reducer) adoptTask(adoptedTask *events.AdoptedTask, undos []Undo) {
	id := adoptedTask.Task
	f.ensureTask(id)
	tasks.Put(f.view, string(id), Task{HasWorked: adoptedTask.HasWorked, Origin: f.ref.Origin, Rationale: adoptedTask.Rationale, Asks: adoptedTask.Asks, Undos: undos, Guesses: adoptedTask.Guesses})
	for _, askID := range adoptedTask.Asks {
		ask, _ := f.GetAsk(askID)
		ask.WaiterCount, ask.IsWithdrawn = ask.WaiterCount+1, false
		asks.Put(f.view, encodeIDKey(askID), ask)
		waiters.Put(f.view, encodeIDKey(askID)+string(id), id)
		if ask.IsOpen() {
			openAsks.Put(f.view, encodeIDKey(askID), true)
		} else if ask.IsGuessed {
			guessedAsks.Put(f.view, encodeIDKey(askID), true)
		}
	}
	_, subscription := f.council.FindSubscription(id)
	_, _, subject := id.Split()
	for _, pattern := range subscription.Paths {
		for lock := range f.ListMatchingLocks(pattern, subject) {
			evaluatedInputs.Put(f.view, joinKey(string(id), lock.Path), lock.Blob)
		}
	}
	for _, input := range adoptedTask.Stale {
		f.markEvaluated(id, subscription, input)
	}
	if gate := f.State.GetGate(subscription.Gate); gate.IsOpened() && !adoptedTask.HasWorked {
		f.addReason(id, Reason{Kind: GateReason, Event: gate.OpenEvent})
	}
}
