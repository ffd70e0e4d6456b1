package state

import (
	"slices"
	"strings"

	"spiral/events"
)

// The default caps, as percentages of the project cap. They keep one gate or department from using the whole budget.
const (
	gateSharePercent       = 80
	departmentSharePercent = 50
)

// Allowance is one cap and its usage, in the unit of its scope.
type Allowance struct {
	Scope events.Scope
	Cap   int64
	// UsedAmount is the spent amount plus the reserved amount.
	UsedAmount int64
}

// IsExceededBy reports whether adding amount would exceed the cap. It is also true for a zero amount if the cap is exhausted.
func (a Allowance) IsExceededBy(amount int64) bool {
	return a.UsedAmount+amount > a.Cap || a.UsedAmount > 0 && a.UsedAmount == a.Cap
}

// GetAllowance returns the cap and usage of scope. A cap that a person raised applies until the configured caps change.
func (s *State) GetAllowance(scope events.Scope) Allowance {
	limit := max(raisedCaps.GetOrZero(s.view, string(scope)), s.getConfiguredCap(scope))
	return Allowance{Scope: scope, Cap: limit, UsedAmount: scopeUsage.GetOrZero(s.view, s.makeTimelineKey(string(scope)))}
}

func (s *State) getConfiguredCap(scope events.Scope) int64 {
	budget := &s.council.Budget
	kind, name, _ := strings.Cut(string(scope), " ")
	explicitCaps, sharePercent, scopeCount := budget.Departments, int64(departmentSharePercent), len(s.council.Order)
	switch {
	case s.head.Fork != "" && (scope == events.ProjectScope || scope == events.UnpricedScope):
		return s.GetFork().Allowance.AmountInScope(scope)
	case scope == events.ProjectScope:
		return int64(budget.USD)
	case scope == events.UnpricedScope:
		return budget.UnpricedTokens
	case scope.CountsTokens():
		return 0
	case kind == "gate":
		explicitCaps, sharePercent, scopeCount = budget.Gates, gateSharePercent, len(s.council.Gates)
	}
	if amount, isSet := explicitCaps[name]; isSet {
		return int64(amount)
	}
	if scopeCount == 1 || s.head.Fork != "" {
		sharePercent = 100
	}
	return s.GetAllowance(events.ProjectScope).Cap * sharePercent / 100
}

// ListScopes lists every scope of the council.
func (s *State) ListScopes() []events.Scope {
	scopes := []events.Scope{events.ProjectScope, events.UnpricedScope}
	for _, gate := range s.council.Gates {
		scopes = append(scopes, events.GateScope(gate.Name))
	}
	for _, name := range s.council.Order {
		scopes = append(scopes, events.DepartmentScope(name))
	}
	return scopes
}

// scopeDebit is the amount that a cost charges to one scope.
type scopeDebit struct {
	scope  events.Scope
	amount int64
}

func (r *Reservation) listDebits(cost events.Cost) []scopeDebit {
	if cost.USD == 0 && !r.Unpriced {
		return nil
	}
	debits := r.Account.listDollarDebits(cost.USD)
	if r.IsForfeit {
		debits = []scopeDebit{{events.ProjectScope, int64(cost.USD)}}
	}
	if r.Unpriced && r.IsHosted {
		// Put the model scope first, so that FindShortfall reports it and the budget ASK names the model.
		debits = slices.Insert(debits, 0, scopeDebit{events.ModelScope(r.Account.Model), r.countUnpricedTokens(cost)})
	}
	if r.Unpriced {
		debits = append(debits, scopeDebit{events.UnpricedScope, r.countUnpricedTokens(cost)})
	}
	return debits
}

// listDollarDebits lists the dollar caps that an account's cost counts against.
func (a *Account) listDollarDebits(amount events.USD) []scopeDebit {
	return []scopeDebit{
		{events.ProjectScope, int64(amount)},
		{events.GateScope(a.Gate), int64(amount)},
		{events.DepartmentScope(a.Department), int64(amount)},
	}
}

// FindShortfall returns the first cap that reservation would exceed and the amount needed in that scope. An unpriced call
// reserves no money, but is still blocked once reported costs reach a cap.
func (s *State) FindShortfall(reservation *Reservation) (allowance Allowance, requiredAmount int64, found bool) {
	for _, debit := range reservation.listDebits(reservation.Limit) {
		allowance = s.GetAllowance(debit.scope)
		if allowance.IsExceededBy(debit.amount) {
			return allowance, debit.amount, true
		}
	}
	return Allowance{}, 0, false
}

func (f *reducer) applyDebits(debits []scopeDebit) {
	for _, debit := range debits {
		scopeUsage.Update(f.view, f.makeTimelineKey(string(debit.scope)), func(usedAmount *int64) { *usedAmount += debit.amount })
	}
}

func (f *reducer) raiseCap(scope events.Scope, text string) {
	amount, _ := scope.ParseAmount(text) // the gateway's rules have already validated this value
	if !f.raiseAllowance(scope, amount) {
		raisedCaps.Put(f.view, string(scope), amount)
	}
	f.withdrawBudgetAsks()
}

// withdrawBudgetAsks withdraws the open budget ASKs after a change to caps, prices or models. An insufficient cap opens a new
// ASK.
func (f *reducer) withdrawBudgetAsks() { f.withdrawAsks(events.OverBudget) }
