package state

import (
	"slices"

	"spiral/events"
	"spiral/events/routing"
	"spiral/events/work"
)

// rerouteItem computes the next steps of item and makes their tasks due. A step that was already due keeps its cause, unless it
// is in renewedSteps.
func (f *reducer) rerouteItem(item work.Item, renewedSteps []routing.Step) {
	previousItem, itemExists := f.GetItem(item.Name)
	// An upgrade reroutes every open item, so the flag is current in each later fold.
	item.IsFormat2 = f.council.Format < 3
	limits := f.council.Work.Limits
	isSupervised := func(step routing.Step) bool {
		return f.GetAutonomy(f.council.FindStepTask(step, "").Department(), f.CurrentGateName()) == events.Supervised
	}
	limits.Approve, limits.ApproveDesign = isSupervised(routing.Implement), isSupervised(routing.Design)
	item.LatestEvent, item.Next = f.ID, work.RouteItem(&item, f.council.Routing.ListRoutes(), &limits)
	// Remove the merge step on a fork, because a fork shares the team's repository with main.
	if f.head.Fork != "" && item.Next.HasStep(routing.Merge) {
		item.Next.Steps, item.Next.Reason = nil, "a fork lands nothing"
	}
	item.Leases = slices.DeleteFunc(slices.Clone(item.Leases), func(lease events.Lease) bool { return !item.Next.HasStep(lease.Step) })
	for _, step := range previousItem.Next.Steps {
		if !item.Next.HasStep(step) || slices.Contains(renewedSteps, step) {
			f.removeReasons(f.council.FindStepTask(step, item.Name))
		}
	}
	for _, step := range item.Next.Steps {
		if task := f.council.FindStepTask(step, item.Name); !f.IsDue(task) {
			f.addReason(task, Reason{Kind: EventReason, Event: f.findItemCause(&item)})
		}
	}
	if itemExists {
		f.countItem(&previousItem, -1)
	}
	f.countItem(&item, +1)
	items.Put(f.view, item.Name, item)
	if !previousItem.Ask.IsZero() && item.Ask.IsZero() {
		f.withdrawEscalation(previousItem.Ask)
	}
}

// findItemCause returns the cause for the tasks of item. A first triage is attributed to the item's opening event, because the
// event that admits it often belongs to another item.
func (f *reducer) findItemCause(item *work.Item) EventRef {
	if item.Next.HasStep(routing.Triage) && item.SteeringPosition == 0 {
		return EventRef{ID: item.OpenEvent, Position: item.Position, Origin: item.Position}
	}
	return f.ref
}

func (f *reducer) countItem(item *work.Item, delta int) {
	state := string(item.Next.State)
	itemCounts.Update(f.view, state, func(count *int) { *count += delta })
	if key := joinKey(state, encodeAscending(item.Position)); delta > 0 {
		itemStates.Put(f.view, key, item.Name)
	} else {
		itemStates.Delete(f.view, key)
	}
	if len(item.Next.Steps) > 0 {
		activeItems.Update(f.view, "", func(count *int) { *count += delta })
	}
}

// admitQueuedItems admits the oldest queued items up to the concurrency limit, so that the budget completes some items rather
// than starting all of them.
func (f *reducer) admitQueuedItems() {
	for f.CountItems(work.Queued) > 0 {
		if activeCount := activeItems.GetOrZero(f.view, ""); activeCount >= f.council.Concurrency || f.Err() != nil {
			return
		}
		for item := range f.ListItemsInState(work.Queued) {
			item.IsAdmitted = true
			f.rerouteItem(item, nil)
			break
		}
	}
}

// rerouteAll reroutes every open item after a change of policy or timeline.
func (f *reducer) rerouteAll() {
	for _, item := range f.ListOpenItems() {
		f.rerouteItem(item, nil)
	}
	f.admitQueuedItems()
}

func (f *reducer) withdrawEscalation(id events.ID) {
	ask, found := f.GetAsk(id)
	if !found || !ask.IsOpen() {
		return
	}
	for item := range f.ListItemsInState(work.Escalated) {
		if item.Ask == id {
			return
		}
	}
	f.withdrawAsk(ask)
}
