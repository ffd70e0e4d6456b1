package board

import (
	"slices"

	"spiral/events"
	"spiral/events/query"
	"spiral/gateway/actions"
)

const (
	// maxEffects limits the effects in the graph. maxListedEffects limits the nearest effects that are also listed as text.
	maxEffects       = 240
	maxListedEffects = 10
	maxCauses        = 60
)

type whyView struct {
	*query.Explanation
	Event query.Event
	// Promotion is the event that brought the result from a fork, or nil. OwnEvent is Event if this timeline has it, and
	// otherwise Promotion.
	Promotion *query.Event
	OwnEvent  query.Event
	// Causes lists events from the root cause to the direct cause. Truncated is true if earlier causes were omitted.
	Causes    []query.Event
	Truncated bool
	// Effects are the nearest effects. MoreEffects counts those that appear only in the graph.
	Effects     []query.Event
	MoreEffects int
	Graph       causeGraph
	// Image is the asset that the event rendered.
	Image events.Asset
	// CandidateSets has the candidates that a verdict judged, unless a later order has replaced them.
	CandidateSets []query.CandidateSet
	Undoable      bool
	// Project is set only on a historical page.
	Project *summaryView
	scrubber
}

func (*whyView) templateAndTitle() (string, string) { return "why", "Why" }

func (v *pageContext) buildWhyView() (_ pageView, err error) {
	page := new(whyView)
	subject, err := v.findSubject()
	if subject.IsExhaustive = v.address.Mode == showAll; err != nil {
		return nil, err
	}
	if page.Explanation, err = v.Explain(subject); err != nil {
		return nil, err
	}
	start := page.Origin.FindChainStart()
	page.Event, page.OwnEvent, page.Promotion = start.Event, start.Event, page.Origin.FindPromotion()
	if _, isOnTimeline := v.State.GetEvent(page.Event.ID); !isOnTimeline {
		page.OwnEvent = *page.Promotion
	}
	row, _ := v.State.GetEvent(page.OwnEvent.ID)
	page.scrubber = scrubber{row.Position, v.snapshot.state.Head().Position}
	for event, err := range start.Timeline.ListCauses(page.Event.Commit) {
		if page.Truncated = len(page.Causes) > maxCauses; err != nil {
			return nil, err
		} else if page.Truncated {
			break
		}
		page.Causes = append(page.Causes, event)
	}
	slices.Reverse(page.Causes)
	effects, err := start.Timeline.ListNearestEffects(page.Event.ID, maxEffects)
	if err != nil {
		return nil, err
	}
	page.Graph, page.Causes = v.buildCauseGraph(page.Causes, effects), page.Causes[:len(page.Causes)-1]
	page.Effects = effects[:min(len(effects), maxListedEffects)]
	page.MoreEffects = len(effects) - len(page.Effects)
	if manifest, ok := page.Event.Payload.(*events.Manifest); ok {
		page.Image = manifest.Asset
	}
	if verdict, ok := page.Event.Payload.(*events.AssetVerdict); ok && v.State.GetLatestOrder(verdict.Name).Order == verdict.Order {
		set, err := v.ReadCandidateSet(verdict.Name)
		if err != nil {
			return nil, err
		}
		page.CandidateSets = []query.CandidateSet{set}
	}
	return page, v.addControls(page)
}

func (v *pageContext) addControls(page *whyView) error {
	if v.isLive() {
		page.Undoable = (&actions.Person{Gateway: v.session.Gateway}).CanUndo(page.OwnEvent.Commit) && page.OwnEvent.ID == page.Event.ID
	} else if v.isServed() {
		summary, err := v.buildSummary()
		if page.Project = &summary; err != nil {
			return err
		}
	}
	return nil
}

type undoView struct {
	query.UndoPreview
	Diffs []fileDiff
	// Wakes lists the departments whose tasks will run again.
	Wakes []string
}

func (*undoView) templateAndTitle() (string, string) { return "undo", "Undo" }

func (v *pageContext) buildUndoView() (_ pageView, err error) {
	page := new(undoView)
	if page.Event, err = v.FindEvent(v.address.Event); err != nil {
		return nil, err
	}
	undoPlan, err := (&actions.Person{Gateway: v.session.Gateway}).PlanUndo(page.Event.Commit)
	if err != nil {
		return &errorView{Heading: "This cannot be undone", pageError: newPageError(err)}, nil // Return no error, because the errorView displays err.
	}
	page.Stale = undoPlan.StaleTasks
	for _, task := range page.Stale.Wake {
		if !slices.Contains(page.Wakes, task.Department()) {
			page.Wakes = append(page.Wakes, task.Department())
		}
	}
	if page.Diffs, err = v.buildDiffs(undoPlan.Changes); err == nil {
		page.Cost, err = v.session.project().EstimateStale(page.Stale)
	}
	return page, err
}
