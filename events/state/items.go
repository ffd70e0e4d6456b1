package state

import (
	"iter"
	"slices"

	"spiral/events"
	"spiral/events/routing"
	"spiral/events/table"
	"spiral/events/work"
)

// Citation identifies the item and version that an evidence event belongs to.
type Citation struct {
	_       struct{} `cbor:",toarray"`
	Item    string
	Version int
}

// Verification is the result of the last check run on a commit.
type Verification struct {
	Passed   bool
	Summary  string
	Tests    events.TestResults
	Position int64
}

var (
	items         = table.New[work.Item]('I')           // key: name
	itemOrder     = table.NewGrowing[string]('i')       // key: position
	itemStates    = table.New[string]('W')              // key: state, position
	itemCounts    = table.New[int]('#')                 // key: state
	activeItems   = table.New[int]('+')                 // single row
	citations     = table.NewGrowing[Citation]('E')     // key: event ID
	verifications = table.NewGrowing[Verification]('=') // key: commit
	codeOrigins   = table.NewGrowing[string]('@')       // key: patch ID or commit
	callSteps     = table.NewGrowing[routing.Step]('%') // key: event ID
)

// GetItem returns a work item.
func (s *State) GetItem(name string) (work.Item, bool) { return items.Get(s.view, name) }

// ListItemsByPrefix yields the items whose names start with prefix.
func (s *State) ListItemsByPrefix(prefix string) iter.Seq[work.Item] {
	return items.ScanValues(s.view, prefix)
}

// ListItems yields every item, newest first.
func (s *State) ListItems() iter.Seq[work.Item] { return s.listItemsByName(itemOrder.Scan(s.view, "")) }

// ListItemsInState yields the items in a state, oldest first.
func (s *State) ListItemsInState(state work.State) iter.Seq[work.Item] {
	return s.listItemsByName(itemStates.Scan(s.view, joinKey(string(state), "")))
}

func (s *State) listItemsByName(names iter.Seq2[string, string]) iter.Seq[work.Item] {
	return func(yield func(work.Item) bool) {
		for _, name := range names {
			if item, _ := s.GetItem(name); !yield(item) {
				return
			}
		}
	}
}

// ListOpenItems lists the items that have neither landed nor been cancelled.
func (s *State) ListOpenItems() (openItems []work.Item) {
	for _, state := range work.ListStates() {
		if !state.IsTerminal() {
			openItems = slices.AppendSeq(openItems, s.ListItemsInState(state))
		}
	}
	return openItems
}

// CountItems returns the number of items in state.
func (s *State) CountItems(state work.State) int { return itemCounts.GetOrZero(s.view, string(state)) }

// GetCitation returns the item and version that the event id is evidence for.
func (s *State) GetCitation(id events.ID) (Citation, bool) {
	return citations.Get(s.view, encodeIDKey(id))
}

// GetVerification returns the last verification of a commit of the code.
func (s *State) GetVerification(commit events.Hash) (Verification, bool) {
	return verifications.Get(s.view, string(commit[:]))
}

// FindItemByHash returns the name of the item that produced the commit or patch with the given hexadecimal hash.
func (s *State) FindItemByHash(hash string) (string, bool) { return codeOrigins.Get(s.view, hash) }

// applyItems folds an event about a work item.
func (f *reducer) applyItems() {
	name, isItem := f.council.ItemName(f.Target)
	if !isItem {
		return
	}
	item, found := f.GetItem(name)
	switch body := f.Payload.(type) {
	case *events.Item:
		itemOrder.Put(f.view, encodeDescending(f.ref.Position), name)
		if body.Source != "" {
			itemSources.Put(f.view, body.Source, name)
		}
		item = work.Item{Name: name, Title: body.Title, Source: body.Source, Pull: body.Pull, OpenEvent: f.ID, Position: f.ref.Position}
		if item.IsReviewOnly() {
			item.Delivery.PullRequestURL = item.Source
		}
		f.rerouteItem(item, nil)
	case *events.Steering:
		commentCount := len(item.Comments)
		if item.ApplySteering(body, f.ref.Position); len(item.Comments) > commentCount {
			item.TrackRequest(f.ID)
		}
		f.rerouteItem(item, item.Next.Steps)
	case *events.Lease:
		item.ApplyLease(body)
		items.Put(f.view, name, item)
	case *events.CommandRun:
		f.applyCommandRun(name, body)
	case events.Report:
		f.applyReport(item, body)
	case *events.Reservation:
		if _, step, _ := body.Task.Split(); found {
			callSteps.Put(f.view, encodeIDKey(f.ID), routing.Step(step))
		}
	case *events.Settlement:
		if step, isReserved := callSteps.Get(f.view, encodeIDKey(f.Cause)); found && isReserved {
			callSteps.Delete(f.view, encodeIDKey(f.Cause))
			item.AddSpending(step, 0, *f.Cost)
			items.Put(f.view, name, item)
		}
	}
	if !f.Type().IsBookkeeping() {
		f.admitQueuedItems()
	}
}

func (f *reducer) applyReport(item work.Item, report events.Report) {
	item.ApplyReport(f.Entry, report)
	citation := Citation{Item: item.Name, Version: item.Change.Version}
	switch body := report.(type) {
	case *events.Evidence:
		citations.Put(f.view, encodeIDKey(f.ID), citation)
		if body.Kind == events.Checks || body.Kind == events.BaseChecks {
			verifications.Put(f.view, string(body.Commit[:]), Verification{Passed: body.Passed, Summary: body.Summary, Tests: body.Tests, Position: f.ref.Position})
		}
	case *events.Triage:
		verification, _ := f.GetVerification(body.Base)
		item.BaseTests = verification.Tests
	case *events.CodeChange:
		citations.Put(f.view, encodeIDKey(f.ID), citation)
		codeOrigins.Put(f.view, body.PatchID, item.Name)
		codeOrigins.Put(f.view, body.Head.String(), item.Name)
		if body.Adoption != nil {
			item.ResetAfterAdoption(f.ref.Position)
			f.rerouteItem(item, item.Next.Steps)
			return
		}
	case *events.Landing:
		codeOrigins.Put(f.view, body.Commit.String(), item.Name)
	}
	if step := report.ReportedStep().Step; work.IsStepResult(report) || step == "" {
		f.rerouteItem(item, []routing.Step{step})
	} else {
		items.Put(f.view, item.Name, item)
	}
}

// answerItems applies the answer text to every item that awaits it.
func (f *reducer) answerItems(text string) {
	for _, item := range slices.Collect(f.ListItemsInState(work.Escalated)) {
		if item.Ask == f.Cause {
			item.ApplyAnswer(text, f.ref.Position)
			f.rerouteItem(item, nil)
		}
	}
	f.admitQueuedItems()
}
