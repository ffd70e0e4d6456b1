package query

import (
	"cmp"
	"slices"
	"time"

	"spiral/events"
	"spiral/events/bundle"
)

// maxWakeEventCount is the maximum number of events searched for the end of a wake, which may have been interrupted.
const maxWakeEventCount = 2048

// Wake contains the calls and events of one wake.
type Wake struct {
	// EndEvent is the wake.recorded event. It is nil if the wake is in progress or was interrupted, or if the event is not part
	// of a wake.
	EndEvent *Event
	// Record is the selected task's wake, and OtherTasks lists the other tasks whose wakes EndEvent ends. Record is nil if
	// EndEvent is.
	Record     *events.BatchedWake
	OtherTasks []events.TaskID
	// Events lists the events that the wake recorded, oldest first.
	Events []Event
	Spans  []Span
	// Triggers lists the notes, rulings and answers that woke the task.
	Triggers []Ground
}

// Span is one call of a wake.
type Span struct {
	Call
	// ID is the call's settlement, or its reservation while it has not settled.
	ID    events.ID
	Actor events.Actor
	// EndTime is zero while the call has not settled.
	StartTime, EndTime time.Time
	// DecodedAnswer is the decoded response, or zero if it cannot be decoded.
	DecodedAnswer bundle.Answer
}

// ReadWake returns the wake that event is part of. For any other event, the result contains only the calls that produced it.
// task selects one wake of a batch. It defaults to the task that produced event, and then to the batch's first task.
func (t Timeline) ReadWake(event Event, task events.TaskID) (wake Wake, err error) {
	entry := &events.Entry{ID: event.ID, Payload: event.Payload}
	calls := listCallIDs(entry)
	if manifest, ok := event.Payload.(*events.Manifest); ok && manifest.Creator == "" {
		calls = []events.ID{manifest.Call}
	}
	if wake.EndEvent, err = t.findWakeEnd(event); err != nil {
		return wake, err
	}
	if wake.EndEvent != nil {
		if wake.Events, err = t.listWakeEvents(wake.EndEvent); err != nil {
			return wake, err
		}
		t.selectWake(&wake, &event, task)
		if wake.Triggers, err = t.listTriggers(wake.Record); err != nil {
			return wake, err
		}
		calls, task = slices.Concat(wake.Record.Calls, wake.Record.Commands), wake.Record.Task
	}
	task = cmp.Or(task, getPayloadTask(event.Payload))
	for _, id := range calls {
		// Skip calls that are not on this timeline, which a replayed wake may refer to.
		if _, found := t.State.GetEvent(id); found {
			span, err := t.readSpan(id, task)
			if err != nil {
				return wake, err
			}
			wake.Spans = append(wake.Spans, span)
		}
	}
	return wake, t.State.Err()
}

// listTriggers returns the decisions among the triggers and the cause of wake. An order is preceded by the FLAG that it carries out.
func (t Timeline) listTriggers(wake *events.BatchedWake) (triggers []Ground, _ error) {
	var ids []events.ID
	for _, id := range append(slices.Clip(wake.Triggers), wake.Cause) {
		if flag, _ := t.State.GetFlag(id); flag.IsOrder() {
			ids = append(ids, flag.Body.Origin.Flag)
		}
		ids = append(ids, id)
	}
	for i, id := range ids {
		if slices.Index(ids, id) < i || !t.hasEvent(id) {
			continue
		}
		event, err := t.ReadEventByID(id)
		if err != nil {
			return nil, err
		}
		if event.isDecision() || event.Type == events.FlagRaised {
			triggers = append(triggers, t.describeDecision(&event))
		}
	}
	return triggers, nil
}

// selectWake sets wake.Record and wake.OtherTasks, and removes the events of the other tasks from wake.Events.
func (t Timeline) selectWake(wake *Wake, event *Event, task events.TaskID) {
	wakes := wake.EndEvent.ListWakes()
	task = cmp.Or(task, t.findEventTask(event, wakes))
	wake.Record = &wakes[max(slices.IndexFunc(wakes, func(w events.BatchedWake) bool { return w.Task == task }), 0)]
	for i := range wakes {
		if wakes[i].Task != wake.Record.Task {
			wake.OtherTasks = append(wake.OtherTasks, wakes[i].Task)
		}
	}
	wake.Events = slices.DeleteFunc(wake.Events, func(e Event) bool { return slices.Contains(wake.OtherTasks, t.findEventTask(&e, wakes)) })
}

// findEventTask returns the task among wakes that produced event, or "" if it is unknown.
func (t Timeline) findEventTask(event *Event, wakes []events.BatchedWake) events.TaskID {
	if resolution, isResolution := event.Payload.(*events.Resolution); isResolution {
		flag, _ := t.State.GetFlag(resolution.Flag)
		return flag.AssignedTask
	}
	if i := slices.IndexFunc(wakes, func(wake events.BatchedWake) bool { return slices.Contains(wake.AwaitedAsks, event.ID) }); i >= 0 {
		return wakes[i].Task
	}
	return getPayloadTask(event.Payload)
}

func (t Timeline) findWakeEnd(event Event) (*Event, error) {
	if event.Trace == "" {
		return nil, nil
	}
	row, _ := t.State.GetEvent(event.ID)
	readCount := 0
	for laterEvent, err := range t.ListEventsFrom(row.Position) {
		if readCount++; err != nil || readCount > maxWakeEventCount {
			return nil, err
		}
		if laterEvent.Type == events.WakeRecorded && laterEvent.Trace == event.Trace {
			return &laterEvent, nil
		}
	}
	return nil, nil
}

// listWakeEvents returns the events recorded with end. It relies on a wake's outcome being appended atomically with its record.
func (t Timeline) listWakeEvents(end *Event) (wakeEvents []Event, _ error) {
	for event, err := range t.listEventsBackward(end.Commit) {
		if err != nil {
			return nil, err
		}
		if event.Trace != end.Trace {
			break
		}
		if !event.Type.IsBookkeeping() || event.Type == events.ToolDenied {
			wakeEvents = append(wakeEvents, event)
		}
	}
	slices.Reverse(wakeEvents)
	return wakeEvents, nil
}

func (t Timeline) readSpan(id events.ID, task events.TaskID) (span Span, err error) {
	event, err := t.ReadEventByID(id)
	if err != nil {
		return span, err
	}
	if span.Call, err = t.ReadCall(id); err != nil {
		return span, err
	}
	if span.ID, span.Actor, span.StartTime = id, event.Actor.Actor, span.Reservation.Time(); id != span.Reservation {
		span.EndTime = id.Time()
	}
	span.selectTask(task)
	_ = span.decodeAnswer(&span.DecodedAnswer) // ignore the error: scripts and media tools respond in other formats
	return span, nil
}
