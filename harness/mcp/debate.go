package mcp

import (
	"context"
	"fmt"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/gateway/calls"
	"spiral/gateway/tools"
	"spiral/harness"
)

type askInput struct {
	bundle.Ask
	About string `json:"about,omitempty" jsonschema:"the file that it concerns, if there is one"`
}

type eventResult struct {
	ID events.ID `json:"id" jsonschema:"the event"`
}

type askResult struct {
	eventResult
	Answer  string `json:"answer,omitempty" jsonschema:"absent while the ASK waits"`
	Guessed bool   `json:"guessed,omitempty" jsonschema:"the answer is only the guess, which the person may overturn"`
}

func (s *server) listDebateTools() []registrableTool {
	limitDescription := fmt.Sprintf(" You may flag, ask and offer %d times in all, until a person next acts.", tools.MaxUnpromptedEvents)
	return []registrableTool{
		tool[bundle.Flag, eventResult]{
			name: "flag", title: "Flag an artifact", effect: effectAppend, handler: s.handleFlag,
			description: `Raise a concern about an artifact, outside a wake. It changes nothing: the Director rules on it, and its writer may have to revise. ` +
				`"target" is the file's exact path, "against" the file that it conflicts with, "quote" the passage word for word, "against_quote" the passage that it contradicts, and "suggested" what would mend it. ` +
				`Severity "note" holds nothing up, "revise" needs a change before the gate closes, and "block" means that you cannot go on.` + limitDescription,
		},
		tool[askInput, askResult]{
			name: "ask", title: "Ask the person", effect: effectAppend, handler: s.handleAsk,
			description: `Put a question on the person's call sheet, outside a wake: only one that they alone can settle and that is costly to get wrong. ` +
				`"changes" says what depends on it. Give two to five "options", and your "guess". "blocking" keeps the gate open until it is settled. ` +
				`The answer wakes no task: to read it, ask again in the same words, which records nothing.` + limitDescription,
		},
		tool[bundle.Offer, eventResult]{
			name: "offer", title: "Offer an idea", effect: effectAppend, handler: s.handleOffer,
			description: `Put an idea that nobody asked for on the person's call sheet. It changes nothing, and your department has a few at each gate, by default one. ` +
				`"target" is the file that it would change, "cites" the paths of the files that prompted it (one at least), and "preview" a short taste of it in words.` + limitDescription,
		},
	}
}

func (s *server) handleFlag(ctx context.Context, in bundle.Flag) (eventResult, error) {
	return s.runTraced(ctx, "flag", func(agent tools.Agent) (events.ID, error) { return agent.RaiseFlag(ctx, in) })
}

func (s *server) handleAsk(ctx context.Context, in askInput) (askResult, error) {
	openedEvent, err := s.runTraced(ctx, "ask", func(agent tools.Agent) (events.ID, error) { return agent.OpenAsk(ctx, in.Ask, in.About) })
	ask, _ := s.gateway.State().GetAsk(openedEvent.ID)
	return askResult{eventResult: openedEvent, Answer: ask.Answer, Guessed: ask.IsGuessed}, err
}

func (s *server) handleOffer(ctx context.Context, in bundle.Offer) (eventResult, error) {
	return s.runTraced(ctx, "offer", func(agent tools.Agent) (events.ID, error) { return agent.MakeOffer(ctx, in) })
}

// runTraced calls appendEvent in a new trace, because an event outside a wake belongs to no existing trace.
func (s *server) runTraced(ctx context.Context, toolName string, appendEvent func(tools.Agent) (events.ID, error)) (eventResult, error) {
	agent := tools.Agent{Gateway: s.gateway, Actor: events.Actor{Name: s.department, Model: harness.ExternalModel}}
	span, trace := s.harness.TraceTool(ctx, s.department, toolName)
	defer span.End()
	agent.Trace = trace
	id, err := appendEvent(agent)
	if err != nil {
		calls.MarkSpanFailed(span, err)
	} else {
		span.SetAttributes(calls.EventKey.String(id.String()))
	}
	return eventResult{id}, err
}
