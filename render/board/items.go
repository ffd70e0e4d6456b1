package board

import (
	"cmp"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/events/routing"
	"spiral/events/work"
	"spiral/render/terminal"
)

// maxListedItems limits the number of work items on the page that lists a single state.
const maxListedItems = 500

// itemGroup holds the work items in one state.
type itemGroup struct {
	State work.State
	Count int
	Rows  []itemRow
}

// More returns the number of omitted items.
func (g itemGroup) More() int { return g.Count - len(g.Rows) }

type itemRow struct{ query.WorkItem }

// Path returns the item's path as an event target.
func (r itemRow) Path() string { return events.ItemsDir + r.Name }

// Risk returns the formatted score, prefixed with "~" while it is an estimate.
func (r itemRow) Risk() string {
	return chooseString(r.Version == 0, "~", "") + routing.FormatScore(r.Score)
}

// Checks returns the steps that have passed or failed.
func (r itemRow) Checks() []terminal.Check { return terminal.ListChecks(&r.WorkItem) }

// stateClass returns the CSS class that colours state.
func stateClass(state work.State) string {
	classByState := map[work.State]string{work.Escalated: "asking", work.Submitted: "submitted", work.Landed: "landed", work.Queued: "draft", work.Cancelled: "draft"}
	return cmp.Or(classByState[state], "due")
}

// listItemGroups returns escalated items first, then open items from most to least advanced, then ended items.
func (v *pageContext) listItemGroups() (groups []itemGroup, _ error) {
	endedItems, err := v.ListEndedItems(groupSize)
	if err != nil {
		return nil, err
	}
	for _, stateCount := range v.status.Work.States {
		items := slices.DeleteFunc(slices.Clone(endedItems), func(item query.WorkItem) bool { return item.State != stateCount.State })
		if stateCount.State.IsTerminal() {
			groups = append(groups, newItemGroup(stateCount.State, stateCount.Items, items))
			continue
		}
		if items, err = v.ListItems(groupSize, stateCount.State); err != nil {
			return nil, err
		}
		index := 0
		if len(groups) > 0 && groups[0].State == work.Escalated {
			index = 1
		}
		groups = slices.Insert(groups, index, newItemGroup(stateCount.State, stateCount.Items, items))
	}
	return groups, nil
}

func newItemGroup(state work.State, count int, items []query.WorkItem) itemGroup {
	group := itemGroup{State: state, Count: count}
	for _, item := range items {
		group.Rows = append(group.Rows, itemRow{item})
	}
	return group
}

// buildItemList builds the page that lists the items in state.
func (v *pageContext) buildItemList(state work.State) (pageView, error) {
	if !slices.Contains(work.ListStates(), state) {
		return nil, fault.New(fault.Usage, "unknown work item state %q", state)
	}
	items, err := v.ListItems(maxListedItems, state)
	return &directoryView{Title: "Work items", Items: []itemGroup{newItemGroup(state, v.State.CountItems(state), items)}}, err
}

func (v *pageContext) summarizeItems() (headline, detail string) {
	countItems := v.State.CountItems
	openCount := -countItems(work.Landed) - countItems(work.Cancelled)
	for _, state := range v.status.Work.States {
		openCount += state.Items
	}
	waitingCount := countItems(work.Escalated) + countItems(work.Submitted)
	var parts []string
	for _, part := range []LabelCount{
		{"stuck on a question", countItems(work.Escalated)}, {"ready to merge", countItems(work.Submitted)},
		{"under way", openCount - waitingCount - countItems(work.Queued)}, {"queued", countItems(work.Queued)}, {"landed", countItems(work.Landed)},
	} {
		if part.Count > 0 {
			parts = append(parts, part.String())
		}
	}
	detail = strings.Join(parts, ", ") + "."
	switch {
	case len(parts) == 0:
		return "Ready for work", "Add an item, and the council takes it through as many reviews as its risk calls for."
	case waitingCount > 0:
		return events.FormatCount(waitingCount, "item") + chooseString(waitingCount == 1, " waits", " wait") + " for you", detail
	case openCount > 0:
		return events.FormatCount(openCount, "item") + " in hand", detail
	}
	return "Nothing is open", detail
}

// hasPendingStep reports whether any open work item has a next step assigned to department.
func (v *pageContext) hasPendingStep(department string) bool {
	return v.status.Work != nil && slices.ContainsFunc(v.status.Work.Open, func(item query.WorkItem) bool {
		return slices.ContainsFunc(item.Next, func(step routing.Step) bool {
			return v.State.Council().FindStepTask(step, item.Name).Department() == department
		})
	})
}
