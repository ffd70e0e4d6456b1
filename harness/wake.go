package harness

import (
	"fmt"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/plan"
	"spiral/events/query"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/tools"
)

// WakeContext is the state of a running wake that is common to all task kinds. The wake reads only Snapshot until it records its
// result.
type WakeContext struct {
	*Harness
	*plan.Wake
	Snapshot *state.State
	// Outcome is set by the Handler.
	Outcome events.Outcome
	// CallIDs lists the settlement event of each call that the wake has made.
	CallIDs []events.ID

	traceID string
	// batchedWakes are the wakes that share this wake's calls. Only the first wake of a batch lists them.
	batchedWakes []*WakeContext
	// agent is the external agent that answers this wake's requests, or nil.
	agent *externalAgent
	// recording is the past wake being replayed, or nil.
	recording *recording
	// resolveReplayModel replaces Harness.ResolveModel in a replay.
	resolveReplayModel func(name string) (bundle.Model, error)
}

// HasExternalAgent reports whether [Harness.AdvanceExternalWake] started the wake.
func (w *WakeContext) HasExternalAgent() bool { return w.agent != nil }

func (w *WakeContext) newActor(role events.Role, model string) events.Actor {
	name := w.Department.Name
	return events.Actor{Name: name, Role: role, Model: model, Skill: fmt.Sprintf("%s@v%d", name, w.Snapshot.SkillVersion(name))}
}

// RecorderActor returns the actor of the events that no model produced.
func (w *WakeContext) RecorderActor() events.Actor { return w.newActor(events.Recorder, "") }

// NewEvent returns an event with the wake's cause, gate, round, target and trace.
func (w *WakeContext) NewEvent(actor events.Actor, payload events.Payload) events.Event {
	target := w.Target
	if target == "" && len(w.Inputs) > 0 && w.Subject != "" {
		target = w.Inputs[0].Path
	}
	return events.Event{Cause: w.Cause.ID, Gate: w.Gate, Round: w.Round, Actor: actor, Target: target, Trace: w.traceID, Payload: payload}
}

// Timeline returns a query.Timeline that reads w.Snapshot.
func (w *WakeContext) Timeline() query.Timeline {
	return query.Timeline{State: w.Snapshot, Log: w.Gateway}
}

// Sanitize normalizes storedText for a model, and redacts secrets that were recorded before this machine registered them.
func (w *WakeContext) Sanitize(storedText string) string {
	return w.Gateway.Keys.Secrets.Redact(tools.NormalizeText(storedText))
}

func (w *WakeContext) readSanitized(blob events.Hash) (string, error) {
	storedText, err := w.Gateway.ReadText(blob)
	return w.Sanitize(storedText), err
}

// ModelName returns the name of the model that is configured for role.
func (w *WakeContext) ModelName(role events.Role) string {
	if w.agent != nil {
		return ExternalModel
	}
	return w.Snapshot.Council().SelectModel(w.Department.Name, role)
}

func (w *WakeContext) resolveModel(role events.Role) (bundle.Model, error) {
	switch name := w.ModelName(role); {
	case w.agent != nil:
		return w.agent, nil
	case w.resolveReplayModel != nil:
		return w.resolveReplayModel(name)
	case name == ExternalModel:
		return &externalAgent{harness: w.Harness}, nil
	default:
		return w.ResolveModel(name)
	}
}

// Appender adds events to a transaction, and stops at the first error.
type Appender struct {
	Tx *gateway.Tx
	// CurrentState is the transaction's state, which includes the events added so far.
	CurrentState *state.State
	Events       []events.Event
	// Err is the first error returned by Tx.
	Err error
}

// Add appends draft unless Err is set, and returns its id.
func (a *Appender) Add(draft gateway.Draft) events.ID {
	if a.Err == nil {
		draft.ID, a.Err = a.Tx.Add(draft)
		a.Events = append(a.Events, draft.Event)
	}
	return draft.ID
}
