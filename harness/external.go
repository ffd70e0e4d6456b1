package harness

import (
	"context"
	"errors"
	"fmt"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/fault"
)

// ExternalModel is the model name of a department whose requests an external agent answers over MCP. The runner calls no model
// for such a department.
const ExternalModel = "mcp"

const (
	externalContextTokens = 200_000
	externalOutputTokens  = 32_000
)

// PendingTurn is a request that awaits an external agent's answer. As an error, it suspends the wake.
type PendingTurn struct {
	Request *bundle.Request
	// Token is the request's hash, so that an answer cannot be applied to a different request.
	Token events.Hash
}

func (t *PendingTurn) Error() string { return "the request awaits an external agent" }

// AdvanceExternalWake runs a task with an external agent as its generator and resolver, and the task's checks as its critic. It
// is stateless. With an empty answer it returns the pending turn. With that turn's token and an answer, it returns the next
// turn, or the events that ended the wake.
func (h *Harness) AdvanceExternalWake(ctx context.Context, task events.TaskID, token events.Hash, answer string) (*PendingTurn, []events.Event, error) {
	agent := &externalAgent{harness: h, token: token, answer: answer}
	recordedEvents, err := h.runWakes(ctx, []events.TaskID{task}, false, agent)
	turn, isPending := errors.AsType[*PendingTurn](err)
	switch {
	case err != nil && !isPending:
		return nil, nil, err
	case answer != "" && !agent.isAnswerUsed:
		return nil, nil, fault.New(fault.Refused, "the token is stale: its request was already answered, or the inputs have changed").
			WithHint("Your answer was not used. If the task is still due, call take_wake for a new token.")
	case !isPending && len(recordedEvents) == 0:
		return nil, nil, fault.New(fault.Refused, "task %s is not due, or its files changed during the wake", task).
			WithHint("Call list_tasks, and choose a task that is due.")
	}
	return turn, recordedEvents, nil
}

// externalAgent is a model that returns answer to the request whose hash is token.
type externalAgent struct {
	harness      *Harness
	token        events.Hash
	answer       string
	isAnswerUsed bool
}

// SupportsRole reports true for every role except the critic, since the agent would be reviewing its own output.
func (*externalAgent) SupportsRole(role events.Role) bool { return role != events.Critic }

func (*externalAgent) EstimateMaxCost(*bundle.Request) events.Cost { return events.Cost{} }

// Traits sets NativeTools, so that the instructions refer the agent to its MCP tools.
func (*externalAgent) Traits() bundle.Traits {
	return bundle.Traits{WindowTokens: externalContextTokens, MaxOutputTokens: externalOutputTokens, HasNativeTools: true}
}

func (e *externalAgent) WaitUntilReady(_ context.Context, request *bundle.Request) error {
	if lastIndex := len(request.Rejected) - 1; lastIndex >= 0 {
		return fault.New(fault.Refused, "the answer cannot be used: %s", request.Rejected[lastIndex]).WithHint("Correct the answer, and submit it with the same token.")
	}
	token, err := e.harness.hashRequest(request)
	if err != nil {
		return fmt.Errorf("hash the request: %w", err)
	}
	if e.answer == "" || token != e.token {
		return &PendingTurn{Request: request, Token: token}
	}
	return nil
}

func (e *externalAgent) Call(context.Context, *bundle.Request) (string, events.Charge, error) {
	e.isAnswerUsed = true
	return e.answer, events.Charge{}, nil
}
