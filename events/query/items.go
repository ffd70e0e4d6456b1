package query

import (
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/fault"
	"spiral/events/routing"
	"spiral/events/state"
	"spiral/events/work"
)

// RequireItems returns an error unless the council has a [work] table.
func RequireItems(s *state.State) error {
	if s.Council().Work == nil {
		return fault.New(fault.Failed, "the project has no work items").WithStep(fault.CreateSoftwareProject)
	}
	return nil
}

// WorkItem is the summary of a work item.
type WorkItem struct {
	Name  string     `json:"name"`
	ID    events.ID  `json:"id"`
	Title string     `json:"title"`
	State work.State `json:"state"`
	// Next lists the due steps. Reason explains why they are due, unless they follow from the route.
	Next   []routing.Step `json:"next"`
	Reason string         `json:"reason,omitempty"`
	// Decision is zero until triage, and is an estimate while Version is zero.
	routing.Decision
	Shadow    *routing.Decision `json:"shadow,omitempty"`
	Version   int               `json:"version"`
	FixCycles int               `json:"fix_cycles"`
	Base      events.Hash       `json:"base,omitzero"`
	Head      events.Hash       `json:"head,omitzero"`
	// Evidence and Verdicts belong to the current version. Evidence also includes the design, research and advice notes.
	Evidence       []ItemEvidence `json:"evidence"`
	Verdicts       []ItemVerdict  `json:"verdicts"`
	Ask            events.ID      `json:"ask,omitzero"`
	Branch         string         `json:"branch,omitempty"`
	PullRequestURL string         `json:"pull,omitempty"`
	Landed         events.Hash    `json:"landed,omitzero"`
	Cost           events.Cost    `json:"cost"`
}

// ItemEvidence is an evidence event of a work item.
type ItemEvidence struct {
	ID   events.ID `json:"id"`
	Name string    `json:"name"`
	events.Evidence
	// Text is the evidence's output or note. It is set only in an ItemDetail.
	Text string `json:"text,omitempty"`
}

// ItemVerdict is a verdict event of a work item.
type ItemVerdict struct {
	ID events.ID `json:"id"`
	events.Verdict
}

// ItemDetail is a work item with its description, comments and patch.
type ItemDetail struct {
	WorkItem
	Body     string            `json:"body"`
	Criteria []string          `json:"criteria"`
	Source   string            `json:"source,omitempty"`
	Comments []events.Steering `json:"comments"`
	// Replies lists people's answers to questions, and their requests to revise the design.
	Replies []work.Reply `json:"replies,omitempty"`
	// IsReviewOnly is true for a person's pull request. IsShared is true if the branch has a person's commit.
	IsReviewOnly bool   `json:"review_only,omitempty"`
	IsShared     bool   `json:"shared,omitempty"`
	Summary      string `json:"summary"`
	Patch        string `json:"patch"`
	// Commands lists the latest commands that models ran for the item, oldest first.
	Commands []ItemCommand `json:"commands"`
	// Change is the event that created the head commit.
	Change events.ID `json:"change,omitzero"`
}

// MapEvidenceNames returns a display name for each event that a verdict may cite.
func (d *ItemDetail) MapEvidenceNames() map[events.ID]string {
	nameByID := map[events.ID]string{}
	for _, verdict := range d.Verdicts {
		// Evidence from before a rebase is no longer listed in the item, so default to its ID.
		for _, id := range verdict.Evidence {
			nameByID[id] = "event " + id.Short()
		}
	}
	for _, evidence := range d.Evidence {
		if nameByID[evidence.ID] = evidence.Name; evidence.Kind == events.CodeCitation {
			nameByID[evidence.ID] = evidence.Summary
		}
	}
	nameByID[d.Change] = "the change"
	return nameByID
}

func newWorkItem(item *work.Item) WorkItem {
	view := WorkItem{
		Name: item.Name, ID: item.OpenEvent, Title: item.Title, State: item.Next.State, Next: append([]routing.Step{}, item.Next.Steps...), Reason: item.Next.Reason,
		Decision: item.Routing.Decision, Shadow: item.Routing.Shadow, Version: item.Change.Version, FixCycles: item.FixCycles,
		Base: item.Base, Head: item.Change.Head, Evidence: []ItemEvidence{}, Verdicts: []ItemVerdict{},
		Ask: item.Ask, Branch: item.Delivery.Branch, PullRequestURL: item.Delivery.PullRequestURL, Landed: item.Delivery.Commit, Cost: item.SumCosts(),
	}
	for _, evidence := range slices.Concat(item.Notes, item.Evidence) {
		view.Evidence = append(view.Evidence, ItemEvidence{ID: evidence.Event, Name: evidence.Name(), Evidence: evidence.Evidence})
	}
	for _, verdict := range item.Verdicts {
		view.Verdicts = append(view.Verdicts, ItemVerdict{ID: verdict.Event, Verdict: verdict.Verdict})
	}
	return view
}

// ListItems returns the work items in states, or in all states if none is given. Items are grouped by state, oldest first. A
// negative limit means no limit.
func (t Timeline) ListItems(limit int, states ...work.State) (workItems []WorkItem, err error) {
	if err := RequireItems(t.State); err != nil {
		return nil, err
	}
	if len(states) == 0 {
		states = work.ListStates()
	}
	for _, state := range states {
		for item := range t.State.ListItemsInState(state) {
			if len(workItems) == limit {
				break
			}
			workItems = append(workItems, newWorkItem(&item))
		}
	}
	return workItems, t.State.Err()
}

// ListEndedItems returns the newest landed or cancelled work items, up to limit.
func (t Timeline) ListEndedItems(limit int) (workItems []WorkItem, _ error) {
	for _, item := range t.listNewestItems(limit, func(item *work.Item) bool { return item.Next.State.IsTerminal() }) {
		workItems = append(workItems, newWorkItem(&item))
	}
	return workItems, t.State.Err()
}

// listNewestItems returns the newest items that satisfy include, up to limit.
func (t Timeline) listNewestItems(limit int, include func(*work.Item) bool) (items []work.Item) {
	for item := range t.State.ListItems() {
		if len(items) == limit {
			break
		}
		if include(&item) {
			items = append(items, item)
		}
	}
	return items
}

// FindItem finds a work item by its name or a unique prefix.
func (t Timeline) FindItem(name string) (work.Item, error) {
	if err := RequireItems(t.State); err != nil {
		return work.Item{}, err
	}
	name = strings.TrimPrefix(strings.ToLower(name), events.ItemsDir)
	var matchingItems []work.Item
	for item := range t.State.ListItemsByPrefix(name) {
		if matchingItems = append(matchingItems, item); item.Name == name || len(matchingItems) > 1 {
			break
		}
	}
	switch {
	case t.State.Err() != nil:
		return work.Item{}, t.State.Err()
	case len(matchingItems) == 0 || name == "":
		return work.Item{}, fault.New(fault.Failed, "item %q not found", name).WithStep(fault.ListItems)
	case len(matchingItems) > 1:
		return work.Item{}, fault.New(fault.Failed, "ambiguous item name %q: matches %s and %s", name, matchingItems[0].Name, matchingItems[1].Name).WithHint("Specify more characters of the name.")
	}
	return matchingItems[0], nil
}

// ReadItemDescription returns the payload of the event that opened item.
func (t Timeline) ReadItemDescription(item *work.Item) (*events.Item, error) {
	event, err := t.ReadEventByID(item.OpenEvent)
	description, _ := events.UnwrapCarried(event.Payload).(*events.Item)
	return description, err
}

// ReadEvidenceText returns the recorded output or note of evidence, or "" if it has none.
func (t Timeline) ReadEvidenceText(evidence *work.Evidence) (string, error) {
	if evidence.Record.IsZero() {
		return "", nil
	}
	return t.Log.ReadRecordText(evidence.Record, bundle.FormatRecordFileName(0))
}

// ReadItemDetail returns the full details of the named work item.
func (t Timeline) ReadItemDetail(name string) (*ItemDetail, error) {
	item, err := t.FindItem(name)
	if err != nil {
		return nil, err
	}
	description, err := t.ReadItemDescription(&item)
	if err != nil {
		return nil, err
	}
	detail := &ItemDetail{
		WorkItem: newWorkItem(&item), Body: description.Body, Criteria: append([]string{}, description.Criteria...), Source: description.Source,
		Comments: append([]events.Steering{}, item.Comments...), Replies: item.Replies, Summary: item.Change.Summary, Change: item.Change.Event,
		IsReviewOnly: item.IsReviewOnly(), IsShared: item.Branch.IsShared,
	}
	if detail.Commands, err = t.listItemCommands(item.Name); err == nil && item.Change.Version > 0 {
		detail.Patch, err = t.Log.ReadRecordText(item.Change.Record, bundle.FormatRecordFileName(0))
	}
	for i, evidence := range slices.Concat(item.Notes, item.Evidence) {
		if err == nil {
			detail.Evidence[i].Text, err = t.ReadEvidenceText(&evidence)
		}
	}
	return detail, err
}

// ListItemCauses yields the provenance of an item's code: its landing, each verdict followed by the evidence that it cites, the
// remaining evidence, the commands that changed files or ended a step, and the change with its causes up to the item's opening event.
func (t Timeline) ListItemCauses(item *work.Item) Events {
	ids := []events.ID{item.LatestEvent}
	for _, verdict := range slices.Backward(item.Verdicts) {
		ids = append(append(ids, verdict.Event), verdict.Evidence...)
	}
	for _, evidence := range slices.Backward(item.Evidence) {
		ids = append(ids, evidence.Event)
	}
	commandIDs, commandsErr := t.listDecisiveCommands(item.Name)
	ids = append(ids, commandIDs...)
	ids = append(slices.DeleteFunc(ids, func(id events.ID) bool { return id == item.Change.Event }), item.Change.Event)
	return func(yield func(Event, error) bool) {
		if commandsErr != nil {
			yield(Event{}, commandsErr)
			return
		}
		listedIDs := map[events.ID]bool{{}: true}
		for i := 0; i < len(ids); i++ {
			event, err := Event{}, error(nil)
			if !ids[i].IsZero() {
				event, err = t.ReadEventByID(ids[i])
			}
			if !listedIDs[ids[i]] && !yield(event, err) || err != nil {
				return
			}
			if listedIDs[ids[i]] = true; i == len(ids)-1 && ids[i] != item.OpenEvent {
				if ids = append(ids, item.OpenEvent); event.Target == item.Target() {
					ids[i+1] = *event.CausedBy
				}
			}
		}
	}
}

// ParseItemStates converts the names of work item states.
func ParseItemStates(names []string) (states []work.State, _ error) {
	for _, name := range names {
		if !slices.Contains(work.ListStates(), work.State(name)) {
			return nil, fault.New(fault.Usage, "unknown item state %q", name).WithHint("Choose from %v.", work.ListStates())
		}
		states = append(states, work.State(name))
	}
	return states, nil
}
