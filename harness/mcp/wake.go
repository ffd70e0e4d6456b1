package mcp

import (
	"context"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/fault"
	"spiral/events/plan"
)

// maxListedTasks is the maximum number of tasks listed. Further tasks are listed as earlier tasks finish.
const maxListedTasks = 100

type dueTask struct {
	Task       events.TaskID `json:"task"`
	Target     string        `json:"target,omitempty" jsonschema:"the file or directory that it writes; a review has none"`
	IsReady    bool          `json:"ready"`
	WaitReason string        `json:"waits,omitempty" jsonschema:"what it waits for, if it is not ready"`
}

type taskList struct {
	DueCount int       `json:"due" jsonschema:"how many tasks are due, listed or not"`
	Tasks    []dueTask `json:"tasks"`
}

type taskName struct {
	Task events.TaskID `json:"task" jsonschema:"as list_tasks gives it"`
}

type proposal struct {
	taskName
	Token   string          `json:"token" jsonschema:"the token that came with the bundle"`
	Summary string          `json:"summary" jsonschema:"what you did and why, in a sentence or two, for the history"`
	Files   []events.File   `json:"files,omitempty" jsonschema:"whole texts, at or inside the task's target; a file left out stays as it is"`
	Delete  []string        `json:"delete,omitempty" jsonschema:"paths inside the target to remove"`
	Flags   []bundle.Flag   `json:"flags,omitempty" jsonschema:"concerns about other departments' artifacts, as for the flag tool"`
	Asks    []bundle.Ask    `json:"asks,omitempty" jsonschema:"questions for the person, as for the ask tool; an answer wakes this task again"`
	Rulings []bundle.Ruling `json:"rulings,omitempty" jsonschema:"the Director's only: one for each dispute of the bundle, by its number"`
}

// wakeStep is either a bundle for the agent to answer, or the end of the wake.
type wakeStep struct {
	IsDone         bool            `json:"done" jsonschema:"whether the wake is over; if not, answer the bundle with propose"`
	Role           events.Role     `json:"role,omitempty"`
	Token          string          `json:"token,omitempty"`
	Bundle         string          `json:"bundle,omitempty" jsonschema:"your instructions, skill, inputs and case"`
	RecordedEvents []recordedEvent `json:"recorded,omitempty" jsonschema:"the events that ended the wake"`
}

type recordedEvent struct {
	ID       events.ID   `json:"id"`
	Type     events.Type `json:"type"`
	Headline string      `json:"headline"`
}

func (s *server) listWakeTools() []registrableTool {
	return []registrableTool{
		tool[struct{}, taskList]{
			name: "list_tasks", title: "List your due tasks", handler: s.handleListTasks,
			description: "List your department's due tasks, the ready ones first. Work on one that is not ready will probably have to be done again.",
		},
		tool[taskName, wakeStep]{
			name: "take_wake", title: "Take a wake", effect: effectAppend, handler: s.handleTakeWake,
			description: "Get the bundle of a due task, and a token. Answer it with propose. This claims nothing, so you can take it again. " +
				"A wake that needs no answer is recorded at once, and comes back done.",
		},
	}
}

func (s *server) listArtifactTools() []registrableTool {
	return []registrableTool{
		tool[proposal, wakeStep]{
			name: "propose", title: "Answer a wake", effect: effectReplace, handler: s.handlePropose,
			description: "Answer the bundle that take_wake gave: these arguments are the JSON object that it asks for. The work is checked and committed, all or nothing. " +
				"If the task's checks find faults, you get a new bundle and token as the resolver: propose again, in full. " +
				"A change to a file that a person wrote, or that is frozen, waits for their consent.",
		},
	}
}

func (s *server) handleListTasks(context.Context, struct{}) (taskList, error) {
	currentState := s.gateway.State()
	readyTasks, waitingTasks := []dueTask{}, []dueTask{}
	for _, task := range plan.NewPlanner(currentState.Council()).ListDueTasks(currentState, nil, func(events.TaskID) plan.TaskStatus { return plan.Runnable }) {
		if task.ID.Department() != s.department {
			continue
		}
		switch wake := plan.NewWake(currentState, task.ID, false); {
		case wake == nil:
		case wake.IsEarly:
			waitingTasks = append(waitingTasks, dueTask{Task: task.ID, Target: wake.Target, WaitReason: "gate " + wake.Gate + " to open"})
		case !task.IsReady:
			waitingTasks = append(waitingTasks, dueTask{Task: task.ID, Target: wake.Target, WaitReason: "other work that is due"})
		default:
			readyTasks = append(readyTasks, dueTask{Task: task.ID, Target: wake.Target, IsReady: true})
		}
	}
	allTasks := append(readyTasks, waitingTasks...)
	return taskList{DueCount: len(allTasks), Tasks: allTasks[:min(len(allTasks), maxListedTasks)]}, nil
}

func (s *server) handleTakeWake(ctx context.Context, in taskName) (wakeStep, error) {
	return s.advanceWake(ctx, in.Task, events.Hash{}, "")
}

func (s *server) handlePropose(ctx context.Context, in proposal) (wakeStep, error) {
	return s.submitAnswer(ctx, in.Task, in.Token, &bundle.Answer{Summary: in.Summary, Files: in.Files, Delete: in.Delete, Flags: in.Flags, Asks: in.Asks, Rulings: in.Rulings})
}

func (s *server) submitAnswer(ctx context.Context, task events.TaskID, tokenText string, agentAnswer *bundle.Answer) (wakeStep, error) {
	var token events.Hash
	if err := token.UnmarshalText([]byte(tokenText)); err != nil {
		return wakeStep{}, fault.New(fault.Refused, "invalid wake token").WithHint("Specify the token that take_wake returned.")
	}
	answer, err := encodeJSON(agentAnswer)
	if err != nil {
		return wakeStep{}, err
	}
	return s.advanceWake(ctx, task, token, answer)
}

func (s *server) advanceWake(ctx context.Context, task events.TaskID, token events.Hash, answer string) (wakeStep, error) {
	// Reject other departments' tasks: the harness signs as the task's department, and this machine may have every key.
	if task.Department() != s.department {
		return wakeStep{}, fault.New(fault.Refused, "%q is not a task of %s", task, s.department).WithHint("Specify a task that list_tasks returns.")
	}
	turn, recordedEvents, err := s.harness.AdvanceExternalWake(ctx, task, token, answer)
	if err != nil {
		return wakeStep{}, err
	}
	if turn != nil {
		return wakeStep{Role: turn.Request.Role, Token: turn.Token.String(), Bundle: turn.Request.FormatText()}, nil //nolint:nilerr // a pending turn is the result here
	}
	return wakeStep{IsDone: true, RecordedEvents: summarizeEvents(recordedEvents)}, nil
}

func summarizeEvents(appendedEvents []events.Event) (summaries []recordedEvent) {
	for _, event := range appendedEvents {
		summaries = append(summaries, recordedEvent{ID: event.ID, Type: event.Type(), Headline: event.FormatHeadline()})
	}
	return summaries
}
