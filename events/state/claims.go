package state

import "spiral/events"

// LostRunnerModel is the ledger's model name for the possible spending of a runner that stopped reporting.
const LostRunnerModel = "lost runner"

// Claim is the active runner claim.
type Claim struct {
	events.Claim
	Event events.ID
	// Ceiling is the project usage, in dollars and unpriced tokens, that the machine must not exceed.
	Ceiling Usage
}

// Usage is an amount of dollars and unpriced tokens.
type Usage struct {
	USD    events.USD
	Tokens int64
}

// AmountInScope returns u.Tokens for events.UnpricedScope and u.USD for any other scope.
func (u Usage) AmountInScope(scope events.Scope) int64 {
	if scope == events.UnpricedScope {
		return u.Tokens
	}
	return int64(u.USD)
}

// WithAmount returns u with the amount for scope replaced, and reports whether scope is the project or unpriced scope.
func (u Usage) WithAmount(scope events.Scope, amount int64) (Usage, bool) {
	if scope == events.UnpricedScope {
		return Usage{u.USD, amount}, true
	}
	return Usage{events.USD(amount), u.Tokens}, scope == events.ProjectScope
}

// GetActiveClaim returns the claim that no release or other claim has ended.
func (s *State) GetActiveClaim() (Claim, bool) { return claims.Get(s.view, "") }

// HasForfeited reports whether another claim replaced the claim of machine, and machine has not reported its spending since.
func (s *State) HasForfeited(machine events.Key) bool {
	return forfeits.Has(s.view, string(machine[:]))
}

// GetProjectUsage returns the usage that counts against the project's caps.
func (s *State) GetProjectUsage() Usage {
	return Usage{events.USD(s.GetAllowance(events.ProjectScope).UsedAmount), s.GetAllowance(events.UnpricedScope).UsedAmount}
}

// RequiredUsage returns the amounts that r reserves from the project's caps.
func (r *Reservation) RequiredUsage() Usage {
	return Usage{r.Limit.USD, r.countUnpricedTokens(r.Limit)}
}

// applyClaim counts the unused allowance of a replaced claim as spent, because its machine may have used it without pushing.
func (f *reducer) applyClaim(body *events.Claim) {
	if replacedClaim, exists := f.GetActiveClaim(); exists && replacedClaim.Machine != body.Machine {
		usage := f.GetProjectUsage()
		forfeit := events.Cost{USD: max(replacedClaim.Ceiling.USD-usage.USD, 0), In: max(replacedClaim.Ceiling.Tokens-usage.Tokens, 0)}
		booking := newOpenBooking(f.ID, &Reservation{Account: Account{Department: f.Actor.Name, Model: LostRunnerModel}, Limit: forfeit, Unpriced: true, IsForfeit: true})
		forfeits.Put(f.view, string(replacedClaim.Machine[:]), booking)
		f.addBooking(booking)
	}
	f.releaseClaim(body.Machine)
	usage := f.GetProjectUsage()
	claims.Put(f.view, "", Claim{Claim: *body, Event: f.ID, Ceiling: Usage{usage.USD + body.USD, usage.Tokens + body.Tokens}})
}

// releaseClaim ends machine's claim and refunds its forfeit, because a machine logs its actual spending before a claim or
// release.
func (f *reducer) releaseClaim(machine events.Key) {
	if forfeit, found := forfeits.Get(f.view, string(machine[:])); found {
		forfeits.Delete(f.view, string(machine[:]))
		f.removeBooking(forfeit)
	}
	if claim, _ := f.GetActiveClaim(); claim.Machine == machine {
		claims.Delete(f.view, "")
	}
}

// trackFailedRun updates Head.FailedRun. It ignores a failure whose run predates the newest event by a person, which may have
// fixed the cause.
func (f *reducer) trackFailedRun() {
	switch t := f.Type(); {
	case f.ByPerson:
		f.head.LastByPerson, f.head.FailedRun = f.ID, events.ID{}
	case t == events.BudgetReserved || t == events.WakeRecorded:
		f.head.FailedRun = events.ID{}
	case t == events.RunFailed && f.Cause == f.head.LastByPerson:
		f.head.FailedRun = f.ID
	}
}
