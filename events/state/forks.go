package state

import (
	"spiral/events"
	"spiral/events/config"
)

// ForkAllowanceModel is the model name under which main's ledger lists fork allowances.
const ForkAllowanceModel = "allowance"

// Fork is the initial state of a timeline other than main.
type Fork struct {
	Allowance Usage
	// InheritedTotals is main's spending at the fork point.
	InheritedTotals Totals
	// Position is the position of the fork's first event, where its ledger starts at zero.
	Position int64
}

// GetFork returns the timeline's Fork row, which is zero on main.
func (s *State) GetFork() Fork { return forks.GetOrZero(s.view, "") }

// forkFunding is the amount that main has debited for one fork, and that fork's spending limit.
type forkFunding struct{ DebitedUsage, Limit Usage }

// GetForkFunding returns the allowance that main counts as spent for timeline.
func (s *State) GetForkFunding(timeline string) Usage {
	return funding.GetOrZero(s.view, timeline).DebitedUsage
}

// GetForkSpendingLimit returns the amount that main allows timeline to spend. It is less than GetForkFunding after a member
// closes the fork.
func (s *State) GetForkSpendingLimit(timeline string) Usage {
	return funding.GetOrZero(s.view, timeline).Limit
}

// SumOwnSpending returns the totals of the timeline's own calls, excluding fork allowances.
func (s *State) SumOwnSpending() (sum Totals) {
	for account, totals := range s.ListAccounts() {
		if account.Model != ForkAllowanceModel {
			sum = sum.Add(totals)
		}
	}
	return sum
}

// makeTimelineKey prefixes a ledger key with the timeline name, so a fork starts with an empty ledger without deleting rows.
func (s *State) makeTimelineKey(key string) string { return joinKey(s.head.Fork, key) }

func (f *reducer) startFork(body *events.Fork) {
	inheritedTotals := f.GetFork().InheritedTotals
	if f.head.Fork == "" {
		inheritedTotals = f.SumOwnSpending()
	}
	forks.Put(f.view, "", Fork{Allowance: Usage{body.USD, body.Tokens}, InheritedTotals: inheritedTotals, Position: f.ref.Position})
	f.head.Fork = body.Timeline
	heads.Put(f.view, "", f.head)
	claims.Delete(f.view, "")
	if f.council.Format >= 3 {
		// Delete the forfeits, which belong to the parent's ledger. Refunding them on the fork would increase its allowance.
		forfeits.DeletePrefix(f.view, "")
	}
	raisedCaps.DeletePrefix(f.view, "")
	f.withdrawBudgetAsks()
	f.withdrawAsks(events.UnapprovedReview)
	f.rerouteAll()
}

// raiseAllowance sets a fork's allowance for scope, and reports whether scope is such an allowance. Edits to spiral.toml do not
// change it.
func (f *reducer) raiseAllowance(scope events.Scope, amount int64) bool {
	fork := f.GetFork()
	raisedAllowance, isAllowanceScope := fork.Allowance.WithAmount(scope, amount)
	if !isAllowanceScope || f.head.Fork == "" {
		return false
	}
	fork.Allowance = raisedAllowance
	forks.Put(f.view, "", fork)
	return true
}

func (f *reducer) applyFunding(body *events.Funding) {
	oldFunding, newFunding := f.GetForkFunding(body.Timeline), Usage{body.USD, body.Tokens}
	limit := newFunding
	// Only an owner may reduce the debit, because a reduction increases what main may spend and the rules cannot read the fork's
	// spending.
	if signer := f.council.Roster.FindByName(f.Actor.Name); f.council.Format >= 3 && (signer == nil || signer.Role != config.Owner) {
		newFunding = Usage{max(oldFunding.USD, newFunding.USD), max(oldFunding.Tokens, newFunding.Tokens)}
	}
	funding.Put(f.view, body.Timeline, forkFunding{DebitedUsage: newFunding, Limit: limit})
	change, tokenDelta := events.Cost{USD: newFunding.USD - oldFunding.USD}, newFunding.Tokens-oldFunding.Tokens
	f.applyDebits([]scopeDebit{{events.ProjectScope, int64(change.USD)}, {events.UnpricedScope, tokenDelta}})
	f.chargeAccount(&Reservation{Account: Account{Department: body.Timeline, Model: ForkAllowanceModel}, Target: body.Timeline}, Totals{ReservedCost: change, Allocated: change.USD, UnpricedTokens: tokenDelta})
}
