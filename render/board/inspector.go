package board

import (
	"encoding/json"
	"slices"
	"time"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/fault"
	"spiral/events/query"
)

type inspectorView struct {
	Event query.Event
	// Promotion is the event that brought Event's result from a fork, or nil.
	Promotion *query.Event
	query.Wake
	// Skill is the version of the department's skill. Duration is the time from the first call to the wake's record.
	Skill    string
	Duration time.Duration
	Spans    []spanView
	Cost     events.Cost
	// Checks lists the task's deterministic checks. Findings contains the findings of those checks and of the critic model.
	Checks   []string
	Findings []events.Finding
	Critics  []string
	Raw      string
}

func (*inspectorView) templateAndTitle() (string, string) { return "inspector", "Inspector" }

// IsByCode reports whether code produced the inspected event, or an event of its wake.
func (page *inspectorView) IsByCode() bool {
	return page.Event.IsByCode() || slices.ContainsFunc(page.Events, func(event query.Event) bool { return event.IsByCode() })
}

// spanView is one call in the wake's trace. Offset and Length are percentages of the wake's duration.
type spanView struct {
	query.Span
	Offset, Length float64
	Duration       time.Duration
	// Operation is the span's name in a trace.
	Operation string
	// Parts, Output and TaskCost are those of the selected task. Parts ends with the task's notes, FLAGs and questions. Output is
	// the answer as readable text.
	TaskCost events.Cost
	Parts    []bundle.Part
	Output   string
}

// HasPrompt reports whether the request was sent to a language model.
func (s spanView) HasPrompt() bool { return s.Request.FindPartText(bundle.Instructions) != "" }

// promptView is the prompt of a batched call. An export has one such page for each call, instead of a copy on each task's page.
type promptView struct {
	Call events.ID
	Text string
}

func (*promptView) templateAndTitle() (string, string) { return "prompt", "Prompt" }

func (v *pageContext) buildPromptView() (pageView, error) {
	origin, err := v.LocateEvent(v.address.Event)
	if err != nil {
		return nil, err
	}
	if origin.Event.Type != events.BudgetReserved {
		return nil, fault.New(fault.Usage, "event %s is not the reservation of a call", v.address.Event)
	}
	call, err := origin.Timeline.ReadCall(origin.Event.ID)
	return &promptView{origin.Event.ID, call.Bundle}, err
}

func (v *pageContext) buildInspector() (_ pageView, err error) {
	if v.address.Mode == showPrompt {
		return v.buildPromptView()
	}
	page := new(inspectorView)
	subject, err := v.findSubject()
	if err != nil {
		return nil, err
	}
	origin, err := v.FindOrigin(subject)
	if err != nil {
		return nil, err
	}
	page.Event, page.Promotion = origin.Event, origin.FindPromotion()
	if page.Wake, err = origin.Timeline.ReadWake(page.Event, v.address.Task); err != nil {
		return nil, err
	}
	eventJSON, err := json.MarshalIndent(page.Event, "", "  ")
	page.Raw, page.Skill = string(eventJSON), page.Event.Actor.Skill
	if page.Record != nil {
		if _, task := origin.Timeline.State.Council().FindSubscription(page.Record.Task); task != nil {
			page.Checks = task.Checks
		}
	}
	for _, event := range page.Events {
		if proposal, ok := event.Payload.(*events.Proposal); ok {
			page.Findings = append(page.Findings, proposal.Findings...)
		}
	}
	page.layOutSpans()
	for i := range page.Spans {
		if span := &page.Spans[i]; span.View != nil && !v.isServed() {
			span.Bundle = "" // the page links to a promptView instead
		}
	}
	return page, err
}

func (page *inspectorView) layOutSpans() {
	spans := page.Wake.Spans
	if len(spans) == 0 {
		return
	}
	startTime, endTime := spans[0].StartTime, spans[len(spans)-1].EndTime
	if page.EndEvent != nil {
		endTime = page.EndEvent.ID.Time()
	}
	page.Duration = max(endTime.Sub(startTime), time.Millisecond)
	percentOfTotal := func(part time.Duration) float64 { return min(max(100*float64(part)/float64(page.Duration), 0), 100) }
	for _, span := range spans {
		view := spanView{Span: span, Duration: max(span.EndTime.Sub(span.StartTime), 0), Offset: min(percentOfTotal(span.StartTime.Sub(startTime)), 99), Output: formatAnswer(span.Answer), TaskCost: span.Cost}
		request := span.GetTaskRequest()
		if view.Parts = slices.Concat(request.Parts, listHistoryParts(&request.TaskHistory)); span.View != nil {
			view.Output, view.TaskCost = formatAnswer(span.View.Answer), span.View.Cost
		}
		view.Length = max(percentOfTotal(view.Duration), 1)
		view.Operation = chooseString(span.Actor.Role == events.Script, "execute_tool "+span.Request.Target, chooseString(span.Actor.Role == events.Renderer, "render ", "chat ")+span.Actor.Model)
		page.Spans, page.Cost = append(page.Spans, view), page.Cost.Add(view.TaskCost)
		if span.Actor.Role == events.Critic && len(page.Critics) == 0 {
			page.Critics = append(page.Critics, span.Actor.Model)
		}
	}
}

// listHistoryParts returns a part for each dispute and each question of history. The prompt has them in its case element.
func listHistoryParts(history *bundle.TaskHistory) (parts []bundle.Part) {
	for _, dispute := range history.Disputes {
		part := bundle.Part{Kind: "flag", Path: dispute.By + ": " + dispute.Reason, Text: formatValue(dispute)}
		if dispute.ByPerson {
			part.Kind = bundle.Note
		}
		parts = append(parts, part)
	}
	for _, question := range history.Questions {
		parts = append(parts, bundle.Part{Kind: "question", Path: question.Question, Text: formatValue(question)})
	}
	return parts
}

func formatValue[T bundle.Dispute | bundle.Question](value T) string {
	encodedValue, _ := json.Marshal(value) // neither type has a field that can fail to encode
	return formatAnswer(string(encodedValue))
}
