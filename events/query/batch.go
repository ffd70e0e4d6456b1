package query

import (
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/state"
)

// TaskView is the part of a batched call that concerns one task.
type TaskView struct {
	Task events.TaskID `json:"task"`
	// Number is the task's number in the call's prompt and answer, from 1.
	Number int `json:"number"`
	// Bundle is the prompt without the parts of the other tasks, and Answer is the task's entry of the answer.
	Bundle string `json:"bundle"`
	Answer string `json:"answer"`
	// Cost is the task's share of the call's cost.
	Cost    events.Cost `json:"cost"`
	request *bundle.Request
}

// GetTaskRequest returns the selected task's part of the request, or the whole request if no task is selected.
func (c *Call) GetTaskRequest() *bundle.Request {
	if c.View != nil {
		return c.View.request
	}
	return c.Request
}

func listBatchTasks(request *bundle.Request) (tasks []events.TaskID) {
	for _, task := range request.Batch {
		tasks = append(tasks, events.NewTaskID(request.Department, task.Task, task.Subject))
	}
	return tasks
}

// splitAnswer returns the entry of each task in c.Tasks. If the answer is not valid JSON, every entry is the whole answer.
func (c *Call) splitAnswer() []string {
	entries, err := bundle.SplitAnswer(c.Answer, len(c.Tasks))
	if err != nil {
		return slices.Repeat([]string{c.Answer}, len(c.Tasks))
	}
	return entries
}

func (c *Call) newTaskView(index int, entry string) *TaskView {
	request := c.Request.SelectTask(index + 1)
	return &TaskView{Task: c.Tasks[index], Number: index + 1, Bundle: request.FormatText(), Answer: entry, Cost: c.splitCost()[index].Spent, request: request}
}

// splitCost returns the share of c.Cost of each task in c.Tasks. A task that the reservation does not list has the weight 1.
func (c *Call) splitCost() []state.Totals {
	shares := make([]events.CallShare, len(c.Tasks))
	for i, task := range c.Tasks {
		shares[i].Weight = 1
		if index := slices.IndexFunc(c.shares, func(share events.CallShare) bool { return share.Task == task }); index >= 0 {
			shares[i] = c.shares[index]
		}
	}
	return state.Totals{Spent: c.Cost}.SplitAmounts(shares)
}

// selectTask sets c.View if c is a batched call that includes task.
func (c *Call) selectTask(task events.TaskID) {
	if index := slices.Index(c.Tasks, task); index >= 0 {
		c.View = c.newTaskView(index, c.splitAnswer()[index])
	}
}

// decodeAnswer decodes the answer of the selected task, or the whole answer of a call that is not batched.
func (c *Call) decodeAnswer(answer *bundle.Answer) error {
	if c.View != nil {
		return bundle.DecodeEntry(c.View.Answer, answer)
	}
	return bundle.DecodeAnswer(c.Answer, answer)
}

// findTask returns the task that produced payload with the call c, or "" if it is unknown.
func (c *Call) findTask(payload events.Payload) events.TaskID {
	ask, isAsk := payload.(*events.Ask)
	if !isAsk {
		return getPayloadTask(payload)
	}
	for i, entry := range c.splitAnswer() {
		var answer bundle.Answer
		if i < len(c.Tasks) && bundle.DecodeEntry(entry, &answer) == nil && slices.ContainsFunc(answer.Asks, func(entryAsk bundle.Ask) bool {
			return strings.TrimSpace(entryAsk.Question) == strings.TrimSpace(ask.Question)
		}) {
			return c.Tasks[i]
		}
	}
	return ""
}

// getPayloadTask returns the task that payload names as its author, or "".
func getPayloadTask(payload events.Payload) events.TaskID {
	switch payload := payload.(type) {
	case *events.Revision:
		return payload.Task
	case *events.Proposal:
		return payload.Task
	case *events.Flag:
		return payload.Task
	case *events.Ruling:
		return payload.Task
	case *events.Offer:
		return payload.Task
	}
	return ""
}

// ListWakes returns each wake that the event ends. It returns nil unless the event is a wake.recorded event.
func (e *Event) ListWakes() []events.BatchedWake {
	event := events.Event{Round: e.Round, Target: e.Target, Payload: e.Payload}
	if e.CausedBy != nil {
		event.Cause = *e.CausedBy
	}
	return event.ListWakes()
}

// codeModel is the model of the events that code produces.
const codeModel = "builtin"

// IsByCode reports whether code produced the event without a call.
func (e *Event) IsByCode() bool {
	return e.Actor.Model == codeModel && slices.Equal(listCallIDs(&events.Entry{ID: e.ID, Payload: e.Payload}), []events.ID{{}})
}
