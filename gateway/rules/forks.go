package rules

import (
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/state"
)

// IsForkName reports whether timeline is a valid fork name.
func IsForkName(timeline string) bool {
	name, hasPrefix := strings.CutPrefix(timeline, "fork/")
	return hasPrefix && config.IsValidName(name) && findPortabilityProblem(name) == ""
}

func (c *checker) checkForkEvent() *Violation {
	forkName := c.parentState.Head().Fork
	switch payload := c.Payload.(type) {
	case *events.Fork:
		if !IsForkName(payload.Timeline) || payload.Timeline == forkName || payload.Tokens < 0 || c.Cause != c.parentState.Head().ID {
			return NewViolation(Forks, "fork %q must have a new valid name and a non-negative allowance, and its cause must be the previous event", payload.Timeline)
		}
	case *events.Funding:
		if forkName != "" || !IsForkName(payload.Timeline) || payload.Tokens < 0 {
			return NewViolation(Forks, "cannot fund %q: only main may fund an allowance, only for a fork, and tokens (%d) must not be negative", payload.Timeline, payload.Tokens)
		}
		return c.checkFunding(payload)
	case *events.Promotion:
		if _, isShared := c.parentState.GetEvent(payload.ForkPoint); forkName != "" || !isShared {
			return NewViolation(Forks, "a fork must be promoted into main, and its fork point %s must be an event of main", payload.ForkPoint)
		}
		if violation := c.checkRelocations(payload.Relocations); violation != nil {
			return violation
		}
		return c.checkPromotion(payload)
	}
	return nil
}

func (c *checker) checkFunding(funding *events.Funding) *Violation {
	oldFunding, newFunding := c.parentState.GetForkFunding(funding.Timeline), state.Usage{USD: funding.USD, Tokens: funding.Tokens}
	for _, scope := range []events.Scope{events.ProjectScope, events.UnpricedScope} {
		limit := c.parentState.GetAllowance(scope)
		if increase, remainingAmount := newFunding.AmountInScope(scope)-oldFunding.AmountInScope(scope), max(limit.Cap-limit.UsedAmount, 0); increase > remainingAmount {
			return &Violation{
				Rule: Budget, Detail: "main has only " + scope.FormatAmount(remainingAmount) + " left under its cap to give",
				Remedy: fault.NewRemedy(fault.RaiseBudget),
			}
		}
	}
	return nil
}

func (c *checker) checkPromotion(promotion *events.Promotion) *Violation {
	isAsk := func(id events.ID) bool { _, found := c.parentState.GetAsk(id); return found }
	for _, answer := range promotion.Answers {
		if ask, _ := c.parentState.GetAsk(answer.Ask); !isAsk(answer.Ask) || !ask.Body.Kind.IsGuessable() || isBlank(answer.Text) {
			return NewViolation(Forks, "ASK %s does not exist or cannot be answered by a promotion", answer.Ask)
		}
	}
	for _, id := range slices.Concat(promotion.Tried, promotion.Dismissed) {
		if _, found := c.parentState.GetOffer(id); !found {
			return NewViolation(Forks, "OFFER %s not found", id)
		}
	}
	for _, path := range slices.Concat(promotion.Frozen, promotion.Thawed) {
		if events.IsConfig(path) || !c.wasEverWritten(path) {
			return NewViolation(Forks, "cannot freeze or thaw %s: artifact not found", path)
		}
	}
	if i := slices.IndexFunc(promotion.WokenTasks, func(id events.TaskID) bool { return !c.council.DefinesTask(id) }); i >= 0 {
		return NewViolation(Forks, "the council has no task %q to wake", promotion.WokenTasks[i])
	}
	for _, task := range promotion.Tasks {
		isUnwritten := func(input events.Lock) bool { return !c.wasEverWritten(input.Path) }
		if !c.council.DefinesTask(task.Task) || slices.ContainsFunc(task.Stale, isUnwritten) || slices.ContainsFunc(task.Asks, func(id events.ID) bool { return !isAsk(id) }) {
			return NewViolation(Forks, "the council has no task %q, or the task names an ASK or an input that does not exist", task.Task)
		}
	}
	return nil
}

// wasEverWritten reports whether the candidate event or an earlier event writes path.
func (c *checker) wasEverWritten(path string) bool {
	return c.parentState.GetLock(path).Version > 0 || slices.ContainsFunc(c.Changes, func(change events.Change) bool { return change.Path == path })
}
