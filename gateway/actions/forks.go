package actions

import (
	"context"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/rules"
	"spiral/store"
)

// maxForkTitleLength is the maximum number of characters recorded of a fork's title.
const maxForkTitleLength = 100

// CreateFork creates timeline at baseEvent. The allowance is first debited on main. title may be empty, and is omitted if the
// log's format at baseEvent does not support it.
func (p *Person) CreateFork(ctx context.Context, timeline, title string, baseEvent state.EventRow, allowance state.Usage) (event *events.Event, err error) {
	if timeline == store.Main || timeline == store.ForkPrefix+store.Main {
		return nil, fault.New(fault.Usage, "a fork cannot be named %q, which is the name of the main timeline", store.Main).WithHint("Choose another name.")
	}
	if !rules.IsForkName(timeline) {
		return nil, fault.New(fault.Usage, "invalid fork name %q", strings.TrimPrefix(timeline, store.ForkPrefix)).WithHint("Use lower-case letters, digits, - and _.")
	}
	draftForkEvent := func(tx *gateway.Tx) (err error) {
		body := &events.Fork{Timeline: timeline, USD: allowance.USD, Tokens: allowance.Tokens, Title: events.TruncateLine(title, maxForkTitleLength)}
		if events.MinFormat(body) > tx.State().Council().Format {
			body.Title = ""
		}
		event, err = p.addDraft(tx, gateway.Draft{Cause: tx.State().Head().ID, Payload: body})
		return err
	}
	var debitAllowance func() error
	if allowance != (state.Usage{}) {
		debitAllowance = func() error { return p.fundFork(ctx, timeline, allowance) }
	}
	err = p.Gateway.CreateFork(ctx, timeline, baseEvent, draftForkEvent, debitAllowance)
	return event, err
}

// fundFork sets the total allowance of timeline on main, unless it already has that value.
func (p *Person) fundFork(ctx context.Context, timeline string, allowance state.Usage) error {
	return p.Gateway.WithTimeline(ctx, store.Main, func(main *gateway.Gateway) error {
		_, err := (&Person{Gateway: main, Name: p.Name}).appendEvent(ctx, func(s *state.State) (gateway.Draft, error) { return draftFunding(s, timeline, allowance), nil })
		return err
	})
}

// draftFunding drafts the event that sets allowance. The payload is nil if the allowance already has that value.
func draftFunding(main *state.State, timeline string, allowance state.Usage) (draft gateway.Draft) {
	if main.GetForkFunding(timeline) != allowance || main.GetForkSpendingLimit(timeline) != allowance {
		draft.Cause, draft.Payload = main.GetLock(events.SettingsFile).LastWrite.ID, &events.Funding{Timeline: timeline, USD: allowance.USD, Tokens: allowance.Tokens}
	}
	return draft
}

// fundRaisedAllowance debits main in advance if the answer text raises a fork's allowance.
func (p *Person) fundRaisedAllowance(ctx context.Context, id events.ID, text string) error {
	s := p.Gateway.State()
	ask, _ := s.GetAsk(id)
	scope := ask.Body.Scope
	amount, err := scope.ParseAmount(normalizeAnswer(&ask.Body, text))
	raisedAllowance, isAllowance := s.GetFork().Allowance.WithAmount(scope, amount)
	if s.Head().Fork == "" || !ask.IsOpen() || !isAllowance || err != nil || amount <= s.GetAllowance(scope).Cap {
		return nil //nolint:nilerr // the rules report an invalid answer
	}
	if signer := s.Council().Roster.FindByName(p.Name); signer != nil {
		if violation := rules.RequireOwner(s.Council(), signer, "raise a cap"); violation != nil {
			return fault.New(fault.Refused, "%w", violation).WithRemedy(violation.FindRemedy())
		}
	}
	return p.fundFork(ctx, p.Gateway.Timeline, raisedAllowance)
}

// CloseFork stops fork from spending, and reports whether its unspent allowance was refunded to main. From format 3 on, the
// refund happens only when an owner closes the fork.
func (p *Person) CloseFork(ctx context.Context, fork *gateway.Gateway) (isRefunded bool, err error) {
	if err := p.fundFork(ctx, fork.Timeline, ComputeCommittedUsage(fork.State())); err != nil {
		return false, err
	}
	err = p.Gateway.WithTimeline(ctx, store.Main, func(main *gateway.Gateway) error {
		isRefunded = main.State().GetForkFunding(fork.Timeline) == main.State().GetForkSpendingLimit(fork.Timeline)
		return nil
	})
	return isRefunded, err
}

// ComputeCommittedUsage returns what fork has spent, or may spend under a runner's open claim if that is more.
func ComputeCommittedUsage(fork *state.State) state.Usage {
	claim, _ := fork.GetActiveClaim()
	usage := fork.GetProjectUsage()
	return state.Usage{USD: max(usage.USD, claim.Ceiling.USD), Tokens: max(usage.Tokens, claim.Ceiling.Tokens)}
}

// RequireFunding returns an error unless main's spending limit for fork is at least the fork's allowance.
func RequireFunding(main, fork *state.State) error {
	timeline, allowance := fork.Head().Fork, fork.GetFork().Allowance
	if spendingLimit := main.GetForkSpendingLimit(timeline); spendingLimit.USD < allowance.USD || spendingLimit.Tokens < allowance.Tokens {
		return fault.New(fault.Refused, "main no longer funds the allowance of %s: the fork was closed or promoted, or the local main is out of date", timeline).
			WithStep(fault.ForkTimeline, timeline)
	}
	return nil
}
