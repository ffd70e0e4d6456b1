package state

import (
	"slices"

	"spiral/events"
	"spiral/events/config"
)

// notifySubscribers adds a wake reason to each task that subscribes to lock and has not evaluated this version.
func (f *reducer) notifySubscribers(lock Lock) {
	f.ForEachSubscriber(lock.Path, func(id events.TaskID, subscription *config.Subscription) { f.reconcileInput(id, subscription, lock) })
}

// ForEachSubscriber calls visit for each task that a change to path affects, including tasks that the change would create.
func (s *State) ForEachSubscriber(path string, visit func(events.TaskID, *config.Subscription)) {
	if events.IsConfig(path) {
		return
	}
	for department, subscription := range s.council.ListSubscriptions() {
		s.visitSubscribers(department.Name, subscription, path, visit)
	}
}

func (s *State) visitSubscribers(department string, subscription *config.Subscription, path string, visit func(events.TaskID, *config.Subscription)) {
	for i, pattern := range subscription.Paths {
		if !pattern.MatchesSubject(path, config.AnyValue) {
			continue
		}
		capture := subscription.Capture()
		subject, _ := pattern.BindPath(path, capture, config.AnyValue)
		// Only a source creates a subject; the other patterns wake existing tasks. Without sources, the first pattern does.
		createsTasks := capture == "" || i == 0 || slices.Contains(subscription.ListSources(), pattern)
		if pattern.Capture() == capture {
			id := events.NewTaskID(department, subscription.Name, subject)
			if _, exists := s.GetTask(id); exists || createsTasks && s.wouldHaveSubject(subscription, pattern, subject) {
				visit(id, subscription)
			}
			continue
		}
		ids := s.listExistingTasks(department, subscription, subject)
		if createsTasks {
			for _, newSubject := range s.joinSources(subscription, subject, pattern) {
				ids = append(ids, events.NewTaskID(department, subscription.Name, newSubject))
			}
			slices.Sort(ids)
		}
		for _, id := range slices.Compact(ids) {
			visit(id, subscription)
		}
		if pattern.Capture() == "" {
			return
		}
	}
}

// reconcileInput keeps a wake reason for lock if and only if the task has not evaluated another writer's current version.
func (f *reducer) reconcileInput(id events.TaskID, subscription *config.Subscription, lock Lock) {
	if !f.council.ShouldWake(id, lock.Writer, lock.Path) || f.GetEvaluatedVersion(id, lock.Path) == lock.Blob {
		f.removeReason(id, pathReasonKey(id, lock.Path))
		return
	}
	isBackEdge := f.council.IsBackEdge(id, lock.Writer, lock.Path)
	isContained := lock.IsContained
	if isContained {
		earlierReason, hasEarlierChange := reasons.Get(f.view, pathReasonKey(id, lock.Path))
		isContained = !hasEarlierChange || earlierReason.IsContained
	}
	f.addReason(id, Reason{
		Kind: PathReason, Path: lock.Path, Event: f.selectReasonEvent(id, lock), IsBackEdge: isBackEdge, IsContained: isContained,
		IsRemoved: !lock.Exists() && config.MatchAny(subscription.ListSources(), lock.Path),
		// A review task has no target and does not use a round. The revisions that its FLAGs cause use rounds instead.
		UsesRound: (isBackEdge || lock.IsEventTriggered) && subscription.Target != "",
	})
}

// markEvaluated records the version of input that a task has evaluated. The task stays due if the current version differs.
func (f *reducer) markEvaluated(id events.TaskID, subscription *config.Subscription, input events.Lock) {
	if key := joinKey(string(id), input.Path); input.Blob.IsZero() {
		evaluatedInputs.Delete(f.view, key)
	} else {
		evaluatedInputs.Put(f.view, key, input.Blob)
	}
	f.reconcileInput(id, subscription, f.State.GetLock(input.Path))
}

// notifyEventSubscribers wakes the tasks that subscribe to the event's type. raiseFlag wakes the Director's ruling task.
func (f *reducer) notifyEventSubscribers() {
	for department, subscription := range f.council.ListSubscriptions() {
		if !subscription.SubscribesTo(f.Type()) || department.Name == f.Actor.Name || subscription.IsRulingTask(department) {
			continue
		}
		if subscription.Capture() == "" {
			f.ensureTask(events.NewTaskID(department.Name, subscription.Name, ""))
		}
		for id := range f.ListTaskInstances(department.Name, subscription.Name) {
			f.addReason(id, Reason{Kind: EventReason, Event: f.ref, UsesRound: f.canLoop() && !subscription.IsObserver()})
		}
	}
}

// canLoop reports whether the council could repeat the event without a person. Each gate opens and closes only once.
func (f *reducer) canLoop() bool {
	return !f.ByPerson && f.Type() != events.GateOpened && f.Type() != events.GateClosed
}

// recordWakes folds each wake of a wake.recorded event with that wake's own cause and round.
func (f *reducer) recordWakes() {
	for _, wake := range f.ListWakes() {
		entry, member := *f.Entry, *f
		cause, _ := f.State.GetEvent(wake.Cause)
		entry.Cause, entry.Round = wake.Cause, wake.Round
		member.Entry, member.ref.Origin, member.ref.Round = &entry, cause.Origin, wake.Round
		member.recordWake(&wake.Wake)
	}
}

func (f *reducer) recordWake(wake *events.Wake) {
	id := wake.Task
	_, subscription := f.council.FindSubscription(id)
	if subscription.Routed {
		return // the router determines which steps are due
	}
	for _, input := range wake.Seen {
		f.markEvaluated(id, subscription, input)
	}
	for _, trigger := range wake.Triggers {
		f.removeReason(id, eventReasonKey(id, trigger))
	}
	task, _ := f.GetTask(id)
	if task.WakeCount++; wake.Outcome == events.Early {
		tasks.Put(f.view, string(id), task)
		return
	}
	f.countRound(&task, wake)
	f.trackWakeInstructions(wake)
	f.updateGuesses(&task, wake)
	f.storeOfferCandidates(wake)
	for _, relocation := range wake.Relocations {
		f.applyRelocation(relocation)
	}
	for _, wording := range wake.Asks {
		f.rewordAsk(id, wording)
	}
	task.Asks = f.unsubscribeFromAsks(id, task.Asks, wake.AwaitedAsks)
	for _, ask := range wake.AwaitedAsks {
		if !slices.Contains(task.Asks, ask) {
			task.Asks = appendCopy(task.Asks, ask)
			f.subscribeToAsk(id, ask)
		}
	}
	tasks.Put(f.view, string(id), task)
	if f.IsRetired(id) && !f.IsDue(id) && len(wake.AwaitedAsks) == 0 {
		f.dropTask(id)
	}
}

func (f *reducer) countRound(task *Task, wake *events.Wake) {
	if f.ref.Origin > task.Origin {
		task.RoundCount, task.Origin = 0, f.ref.Origin
	}
	if wake.UsesRound || !task.HasWorked {
		task.RoundCount = f.Round
	}
	task.HasWorked = true
}
