package calls

import (
	"fmt"

	"spiral/events"
	"spiral/events/state"
	"spiral/gateway"
)

// CapError means that a call could exceed a cap. Unless Unasked is set, an ASK to raise the cap is open.
type CapError struct {
	Scope events.Scope
	// Needed is the call's worst-case cost, in the unit of Scope.
	Needed  int64
	Unasked bool
	// The remaining fields identify the call's origin.
	Department, Gate, Trace string
	Cause                   events.ID
}

func (e *CapError) Error() string {
	if model, isUnpriced := e.Scope.ParseModel(); isUnpriced {
		return model + " has no price, and no owner has allowed it more tokens"
	}
	return "the cap on " + string(e.Scope) + " is reached"
}

func (e *CapError) askTopic() events.Key {
	return events.NewKey(string(events.OverBudget), string(e.Scope))
}

func (e *CapError) hasOpenAsk(s *state.State) bool {
	earlierAsk, found := s.FindAskByTopic(e.askTopic())
	return found && earlierAsk.IsOpen()
}

// StillApplies reports whether the cap would still block the call in state s.
func (e *CapError) StillApplies(s *state.State) bool {
	return e.hasOpenAsk(s) || e.Unasked && s.GetAllowance(e.Scope).IsExceededBy(e.Needed)
}

// formatRounded formats an amount, with money rounded up to a cent.
func formatRounded(scope events.Scope, amount int64) string {
	if scope.CountsTokens() {
		return scope.FormatAmount(amount)
	}
	const cent = int64(events.Dollar / 100)
	cents := (amount + cent - 1) / cent
	return fmt.Sprintf("$%d.%02d", cents/100, cents%100)
}

// BuildAsk returns the ASK to raise the cap, or nil if that ASK is already open. All calls that a cap blocks share one ASK.
func (e *CapError) BuildAsk(s *state.State) *events.Event {
	if e.hasOpenAsk(s) {
		return nil
	}
	scope, allowance := e.Scope, s.GetAllowance(e.Scope)
	roundingStep := int64(events.Dollar)
	if scope.CountsTokens() {
		roundingStep = 100_000
	}
	suggestedCap := (max(2*allowance.Cap, allowance.UsedAmount+e.Needed) + roundingStep - 1) / roundingStep * roundingStep
	scopeName, usageSummary := string(scope), fmt.Sprintf("%s of it is used, and a call for %s could take up to %s more.",
		formatRounded(scope, allowance.UsedAmount), e.Department, formatRounded(scope, e.Needed))
	switch projectAllowance := s.GetAllowance(events.ProjectScope); {
	case scope == events.ProjectScope:
		scopeName = "the project"
	case projectAllowance.UsedAmount > 0:
		usageSummary += fmt.Sprintf(" The project has spent %s of %s.", formatRounded(projectAllowance.Scope, projectAllowance.UsedAmount), projectAllowance.Scope.FormatAmount(projectAllowance.Cap))
	}
	ask := &events.Ask{
		Kind: events.OverBudget, Scope: scope, Topic: e.askTopic(), Blocking: true,
		Question: fmt.Sprintf("The next call could pass the cap of %s on %s. What should that cap be?", scope.FormatAmount(allowance.Cap), scopeName),
		Changes:  "An owner's answer is the new cap. Until then, no call is made that could pass it.",
		Options:  []string{scope.FormatAmount(suggestedCap), scope.FormatAmount(2 * suggestedCap)}, Guess: scope.FormatAmount(suggestedCap),
		Done: usageSummary,
		Next: "The work goes on from where it stopped. `spiral run --dry-run` estimates the rest, and [budget] in spiral.toml sets all the caps at once.",
	}
	if model, isUnpriced := scope.ParseModel(); isUnpriced {
		describeMissingPrice(ask, model, allowance)
	}
	return &events.Event{
		Cause: e.Cause, Gate: e.Gate, Trace: e.Trace, Payload: ask,
		Actor: gateway.ProducerActor(s.Council()),
	}
}

// describeMissingPrice rewrites the ASK for the token cap of a hosted model without a price.
func describeMissingPrice(ask *events.Ask, model string, allowance state.Allowance) {
	ask.Question = fmt.Sprintf("%s has no price, so the dollar caps cannot limit what it costs. How many tokens may it use?", model)
	ask.Changes = "An owner's answer is its cap in tokens, input and output together. Until then, or until it has a price, it is not called."
	ask.Done = fmt.Sprintf("It has used %s.", allowance.Scope.FormatAmount(allowance.UsedAmount))
	ask.Next = fmt.Sprintf("To count dollars, leave this unanswered: add a [[price]] with model = %q, input and output to %s, and run `spiral commit`.",
		model, events.SettingsFile)
}
