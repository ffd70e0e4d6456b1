package query

import (
	"cmp"
	"slices"

	"spiral/events"
)

// maxFeedEvents is the maximum number of events read for one page of the feed.
const maxFeedEvents = 500

// Activity is one row of the feed: a wake, a sequence of renders, or a single event.
type Activity struct {
	// Last is the newest event of the row.
	Last Event
	// Task is empty unless the row is a wake.
	Task events.TaskID
	// TaskCount is the number of tasks in the wake's batch that are not idle.
	TaskCount int
	// Events lists the row's events, newest first, excluding bookkeeping.
	Events []Event
	// InFlight lists the row's unsettled reservations.
	InFlight []Event
	Cost     events.Cost
	// HasEnded is false for a wake whose wake.recorded event has not been appended.
	HasEnded bool
}

// Feed is a page of recent activity, newest first.
type Feed struct {
	Rows []*Activity
	// Earlier is the event that the next page starts from, or zero.
	Earlier events.ID
}

type feedBuilder struct {
	Feed
	timeline   Timeline
	rowByTrace map[string]*Activity
	// retirementRow is the row that all of the page's retirements share, or nil.
	retirementRow *Activity
}

// ReadFeed returns about rowLimit rows, from startCommit backward. It omits idle wakes. The reservations in streamingCalls are
// included regardless of their age.
func (t Timeline) ReadFeed(startCommit events.Hash, rowLimit int, streamingCalls []events.ID) (Feed, error) {
	f := feedBuilder{timeline: t, rowByTrace: map[string]*Activity{}}
	readCount := 0
	for event, err := range t.listEventsBackward(startCommit) {
		if err != nil {
			return Feed{}, err
		}
		if readCount++; readCount > maxFeedEvents || len(f.Rows) >= rowLimit && f.findRow(&event) == nil {
			f.Earlier = event.ID
			break
		}
		f.addEvent(&event)
		streamingCalls = slices.DeleteFunc(streamingCalls, func(id events.ID) bool { return id == event.ID })
	}
	for _, id := range streamingCalls {
		if event, err := t.ReadEventByID(id); err == nil {
			f.addEvent(&event)
		}
	}
	return f.Feed, t.State.Err()
}

// IsAssetWork reports whether the event is a step of rendering or reviewing an asset, other than a verdict that rejects it.
// Consecutive steps share one row.
func (e *Event) IsAssetWork() bool {
	if verdict, isVerdict := e.Payload.(*events.AssetVerdict); isVerdict {
		return !verdict.Selected.IsZero() && !e.Actor.IsPerson
	}
	return e.Actor.Role == events.Renderer || e.Actor.Role == events.Critic && e.Trace == "" && e.Type.HasCost()
}

// IsRetirement reports whether the event removes an asset that no artifact requires any more.
func (e *Event) IsRetirement() bool {
	discard, isDiscard := e.Payload.(*events.Discard)
	return isDiscard && discard.IsRetired
}

func (f *feedBuilder) findRow(event *Event) *Activity {
	if event.IsRetirement() {
		return f.retirementRow
	}
	if !event.IsAssetWork() {
		return f.rowByTrace[event.Trace]
	}
	if len(f.Rows) > 0 {
		if lastRow := f.Rows[len(f.Rows)-1]; lastRow.Last.IsAssetWork() {
			return lastRow
		}
	}
	return nil
}

func (f *feedBuilder) addEvent(event *Event) {
	isWake := event.Type == events.WakeRecorded
	activeWakes := slices.DeleteFunc(event.ListWakes(), func(wake events.BatchedWake) bool { return wake.Outcome == events.Idle || wake.Outcome == events.Early })
	isClaim := event.Type == events.RunnerClaimed || event.Type == events.RunnerReleased || event.Type == events.ItemClaimed
	if isClaim || isWake && len(activeWakes) == 0 {
		return
	}
	row := f.findRow(event)
	if row == nil {
		row = &Activity{Last: *event, HasEnded: isWake || !event.Type.IsBookkeeping() || event.IsAssetWork()}
		if f.Rows = append(f.Rows, row); event.IsRetirement() {
			f.retirementRow = row
		} else if event.Trace != "" {
			f.rowByTrace[event.Trace] = row
		}
	}
	switch payload := event.Payload.(type) {
	case *events.Wake:
		row.Task, row.TaskCount = activeWakes[0].Task, len(activeWakes)
	case *events.Settlement:
		row.Cost = row.Cost.Add(event.Cost)
	case *events.Reservation:
		row.Task, row.TaskCount = cmp.Or(row.Task, payload.Task), max(row.TaskCount, len(payload.Shares))
		if _, isOpen := f.timeline.State.GetReservation(event.ID); isOpen {
			row.InFlight = append(row.InFlight, *event)
		}
	case *events.Job, *events.Candidate:
	case *events.AssetVerdict:
		if !event.IsAssetWork() {
			row.Events = append(row.Events, *event)
		}
	default:
		row.Events = append(row.Events, *event)
	}
}
