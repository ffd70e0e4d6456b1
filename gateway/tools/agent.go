package tools

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/events/state"
	"spiral/gateway"
)

const (
	// MaxUnpromptedEvents is the maximum number of events that a department may append outside a wake between two events by
	// people. The round cap limits the revisions that FLAGs cause, but not the rulings or the call sheet.
	MaxUnpromptedEvents = 20
	maxTextBytes        = 16 << 10
)

// Agent appends events for a department outside any wake.
//
// The cause of each event is the artifact that it concerns, never simply the newest event: an unrelated event by a person as the
// cause would reset the round count and thaw what a gate froze.
type Agent struct {
	Gateway *gateway.Gateway
	// Actor has no role, which marks an event as unprompted.
	Actor events.Actor
	// Trace is the trace ID stored in the events, or empty.
	Trace string
}

// RaiseFlag appends a FLAG and returns its ID.
func (a Agent) RaiseFlag(ctx context.Context, flag bundle.Flag) (events.ID, error) {
	return a.appendEvent(ctx, fmt.Sprint(flag), func(s *state.State) (events.Event, error) {
		event := a.newEvent(s, NewFlagPayload(flag), flag.Target)
		if SetFlagTarget(s, &event, flag); s.HasKey(event.Key) {
			return event, fault.New(fault.Refused, "%s has already raised that FLAG on this version of %s", a.Actor.Name, flag.Target).
				WithHint("Read the events of that path to see the FLAG's status.")
		}
		return event, requireFile(s, flag.Against)
	})
}

// OpenAsk opens an ASK, optionally about the file at path. If an ASK with the same question exists, it returns that ASK's ID
// instead.
func (a Agent) OpenAsk(ctx context.Context, ask bundle.Ask, path string) (events.ID, error) {
	body := NewAskPayload(ask)
	body.Next = fmt.Sprintf("The agent that plays %s can read your answer. It wakes no task.", a.Actor.Name)
	if existingAsk, found := FindExistingAsk(a.Gateway.State(), body); found {
		return existingAsk.OpenEvent.ID, nil
	}
	return a.appendEvent(ctx, fmt.Sprint(ask, path), func(s *state.State) (events.Event, error) {
		event := a.newEvent(s, body, path)
		event.Target = path
		return event, requireFile(s, path)
	})
}

// MakeOffer appends the department's OFFER at the current gate.
func (a Agent) MakeOffer(ctx context.Context, offer bundle.Offer) (events.ID, error) {
	return a.appendEvent(ctx, fmt.Sprint(offer), func(s *state.State) (events.Event, error) {
		event := a.newEvent(s, NewOfferPayload(s, offer), cmp.Or(offer.Citations...))
		event.Target = offer.Target
		return event, nil
	})
}

// newEvent returns an event whose cause is the current version of path, or else the gate's latest event, or else the
// configuration.
func (a Agent) newEvent(s *state.State, payload events.Payload, path string) events.Event {
	cause := cmp.Or(s.GetLock(path).LastWrite, s.GetGate(s.CurrentGateName()).LatestEvent, s.GetLock(events.SettingsFile).LastWrite)
	return events.Event{Cause: cause.ID, Gate: s.CurrentGateName(), Round: cause.Round, Actor: a.Actor, Trace: a.Trace, Payload: payload}
}

func requireFile(s *state.State, path string) error {
	if path == "" || s.GetLock(path).Exists() {
		return nil
	}
	return fault.New(fault.Refused, "file %q not found", path).WithHint("Specify a path relative to the project root, or omit the path.")
}

func (a Agent) appendEvent(ctx context.Context, text string, build func(*state.State) (events.Event, error)) (id events.ID, err error) {
	if err := a.checkLimits(text); err != nil {
		return id, err
	}
	err = a.Gateway.Append(ctx, func(tx *gateway.Tx) error {
		event, err := build(tx.State())
		if err == nil {
			id, err = tx.Add(gateway.Draft{Event: event})
		}
		return err
	})
	return id, err
}

// checkLimits returns an error, without recording a denial, if text is too long or contains a secret, or if the department has
// reached MaxUnpromptedEvents. It reads the history, so it cannot run inside Append.
func (a Agent) checkLimits(text string) error {
	if len(text) > maxTextBytes {
		return fault.New(fault.Refused, "the text is longer than %d bytes", maxTextBytes).WithHint("Shorten the text.")
	}
	if name := a.Gateway.Keys.Secrets.DescribeFirstSecret(text); name != "" {
		return fault.New(fault.Refused, "the text holds %s, and the log is permanent", name).WithHint("Remove the secret and try again.")
	}
	count, err := a.countUnpromptedEvents()
	if err == nil && count >= MaxUnpromptedEvents {
		return fault.New(fault.Refused, "%s has appended %d events outside a wake since a person last acted", a.Actor.Name, count).
			WithHint("Wait for a person's next answer, note or commit. The answer to a wake can still contain FLAGs and ASKs.")
	}
	return err
}

// countUnpromptedEvents counts the department's events outside a wake since a person last acted. Denials count too, so that refused
// calls cannot fill the log.
func (a Agent) countUnpromptedEvents() (count int, err error) {
	for event, err := range (query.Timeline{State: a.Gateway.State(), Log: a.Gateway}).ListEvents() {
		if err != nil || event.Actor.IsPerson || count == MaxUnpromptedEvents {
			return count, err
		}
		if event.Actor.Name == a.Actor.Name && event.Actor.Role == "" {
			count++
		}
	}
	return count, nil
}

// NewFlagPayload converts flag to an event payload.
func NewFlagPayload(flag bundle.Flag) *events.Flag {
	return &events.Flag{Severity: flag.Severity, Reason: flag.Reason, Suggested: flag.Suggested, Quote: flag.Quote, AgainstQuote: flag.AgainstQuote}
}

// SetFlagTarget sets the target, key and Against lock of event from flag. The key lets a department raise the same concern only
// once per version of the target.
func SetFlagTarget(s *state.State, event *events.Event, flag bundle.Flag) {
	event.Target = flag.Target
	event.Key = events.NewKey("flag", event.Actor.Name, s.GetLock(flag.Target).LastWrite.ID.String(), flag.Target, flag.Reason, string(flag.Severity))
	if againstLock := s.GetLock(flag.Against); againstLock.Exists() {
		event.Against = events.Lock{Path: againstLock.Path, Blob: againstLock.Blob}
	}
}

// NewAskPayload converts ask to an event payload. The topic is derived from the question, ignoring case and whitespace.
func NewAskPayload(ask bundle.Ask) *events.Ask {
	return &events.Ask{
		Kind: events.Question, Question: ask.Question, Changes: ask.Changes, Options: ask.Options, Guess: ask.Guess, Blocking: ask.Blocking,
		Topic: events.NewKey(strings.Fields(strings.ToLower(ask.Question))...),
	}
}

// FindExistingAsk returns the ASK with the topic of question, answered or not, unless it is withdrawn.
func FindExistingAsk(s *state.State, question *events.Ask) (state.Ask, bool) {
	existingAsk, found := s.FindAskByTopic(question.Topic)
	return existingAsk, found && !existingAsk.IsWithdrawn
}

// NewOfferPayload converts offer to an event payload that cites the current versions in s.
func NewOfferPayload(s *state.State, offer bundle.Offer) *events.Offer {
	body := &events.Offer{Reason: offer.Reason, Preview: offer.Preview}
	for _, path := range offer.Citations {
		body.Citations = append(body.Citations, events.Lock{Path: path, Blob: s.GetLock(path).Blob})
	}
	return body
}
