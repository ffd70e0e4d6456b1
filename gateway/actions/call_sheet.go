package actions

import (
	"context"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway"
)

// AnswerCheck returns an error if an answer to ask would have no effect.
type AnswerCheck func(s *state.State, ask *state.Ask, answer string) error

// AnswerAsk answers the ASK with the given id, or overturns the guess that was taken for it.
func (p *Person) AnswerAsk(ctx context.Context, id events.ID, text string) (*events.Event, error) {
	text, err := validateText(text, "an answer")
	if err == nil {
		// Check for secrets first, because the error for an unusable answer quotes the answer.
		err = p.Gateway.CheckSecrets("the answer", text)
	}
	if err == nil {
		err = p.fundRaisedAllowance(ctx, id, text)
	}
	if err != nil {
		return nil, err
	}
	return p.appendEvent(ctx, func(s *state.State) (gateway.Draft, error) {
		switch ask, found := s.GetAsk(id); {
		case !found:
			return gateway.Draft{}, fault.New(fault.Failed, "event %s is not an ASK", id.Short()).WithStep(fault.ListCallSheet)
		case ask.IsWithdrawn:
			return gateway.Draft{}, fault.New(fault.Failed, "ASK %s was withdrawn by a later wake", id.Short()).WithStep(fault.ListCallSheet)
		case !ask.IsAnswerable():
			return gateway.Draft{}, fault.New(fault.Refused, "ASK %s already has the answer %q", id.Short(), ask.Answer).
				WithStep(fault.UndoAnswer, ask.Resolved.ID.Short())
		default:
			answer := &events.Answer{Text: normalizeAnswer(&ask.Body, text)}
			if p.CheckAnswer != nil {
				if err := p.CheckAnswer(s, &ask, answer.Text); err != nil {
					return gateway.Draft{}, err
				}
			}
			return gateway.Draft{Cause: id, Gate: ask.Gate, Target: ask.Target, Payload: answer}, nil
		}
	})
}

// normalizeAnswer returns the option of ask that text matches, ignoring case, or else text. It maps yes and no to the options of
// an ASK for consent or approval.
func normalizeAnswer(ask *events.Ask, text string) string {
	normalizedText := strings.ToLower(strings.TrimRight(text, ".!"))
	isYes := slices.Contains([]string{"y", "yes", "ok"}, normalizedText)
	isYesNo := ask.Kind == events.Consent || ask.Kind == events.AutonomyIncrease
	if isYesNo && isYes {
		return events.Accept
	}
	if isYesNo && slices.Contains([]string{"n", "no"}, normalizedText) {
		return events.Keep
	}
	if ask.Kind == events.Escalation && (normalizedText == events.Accept || slices.Contains(ask.Options, events.Accept) && (isYes || normalizedText == events.Approve)) {
		return events.Accept
	}
	if ask.Kind == events.AssetApproval && (isYes || normalizedText == events.Approve) {
		return events.Accept
	}
	if ask.Kind == events.UnapprovedReview && (isYes || normalizedText == "approved") {
		return events.Approve
	}
	if i := slices.IndexFunc(ask.Options, func(option string) bool { return strings.EqualFold(option, normalizedText) }); i >= 0 {
		return ask.Options[i]
	}
	return text
}

// TryOffer asks the department that writes the OFFER's target to implement it.
func (p *Person) TryOffer(ctx context.Context, id events.ID) (*events.Event, error) {
	return p.decideOffer(ctx, id, new(events.OfferTrial))
}

// DismissOffer removes an OFFER from the call sheet. It can still be tried later.
func (p *Person) DismissOffer(ctx context.Context, id events.ID) (*events.Event, error) {
	return p.decideOffer(ctx, id, new(events.Dismissal))
}

func (p *Person) decideOffer(ctx context.Context, id events.ID, decision events.Payload) (*events.Event, error) {
	return p.appendEvent(ctx, func(s *state.State) (draft gateway.Draft, err error) {
		switch offer, found := s.GetOffer(id); {
		case !found:
			err = fault.New(fault.Failed, "event %s is not an OFFER", id.Short()).WithStep(fault.ListCallSheet)
		case offer.Tried:
			err = fault.New(fault.Refused, "OFFER %s has been tried", id.Short()).
				WithStep(fault.UndoEffects, id.Short())
		case offer.Dismissed && decision.Type() == events.OfferDismissed:
			err = fault.New(fault.Refused, "OFFER %s has been dismissed", id.Short()).WithStep(fault.ListCallSheet)
		default:
			draft.Event = events.Event{Cause: id, Gate: offer.Gate, Target: offer.Target, Payload: decision}
		}
		return draft, err
	})
}
