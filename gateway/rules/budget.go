package rules

import (
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
)

// maxUsage limits a timeline's total cost and total tokens, so that no sum can overflow and bypass a cap.
const maxUsage = 1 << 60

// RequireOwner refuses an action that changes what a project may spend, unless signer is an owner.
// Logs of formats 1 and 2 have no such rule.
func RequireOwner(council *config.Council, signer *config.Signer, action string) *Violation {
	if council.Format < 3 || signer.Role == config.Owner {
		return nil
	}
	var owners []string
	for _, other := range council.Roster {
		if other.Role == config.Owner && !slices.Contains(owners, other.Name) {
			owners = append(owners, other.Name)
		}
	}
	return &Violation{
		Rule: Budget, Detail: fmt.Sprintf("only an owner may %s, and %s is not one", action, signer.Name),
		Remedy: fault.Remedy{Hint: "Ask " + strings.Join(owners, " or ") + " to do it."},
	}
}

func (c *checker) checkCorrection(correction *events.Correction) *Violation {
	if _, found := c.parentState.GetBooking(c.Cause); !found {
		return NewViolation(Budget, "the cause of a correction must be the reservation of a call that this timeline paid for, or its carried spending")
	}
	if cost := correction.Cost; cost != cost.Clamp() || cost.Cached > cost.In {
		return NewViolation(Budget, "the corrected token counts are out of range: in %d, cached %d, out %d", cost.In, cost.Cached, cost.Out)
	}
	return nil
}

// checkCarriedSpending validates carried spending. It checks no cap: the money is already spent, so the event must stay valid wherever a
// sync reappends it.
func (c *checker) checkCarriedSpending(spending *events.CarriedSpending) *Violation {
	if c.department != nil || isBlank(spending.Reason) {
		return NewViolation(Budget, "carried spending must be signed by a person and have a reason")
	}
	if err := spending.Validate(); err != nil {
		return NewViolation(Budget, "%v", err)
	}
	if usage := c.parentState.GetProjectUsage(); usage.USD > maxUsage || usage.Tokens > maxUsage {
		return NewViolation(Budget, "the ledger total (%s, %d tokens) exceeds the maximum", usage.USD, usage.Tokens)
	}
	return nil
}

func (c *checker) hasCap(scope events.Scope) bool {
	_, isModelScope := scope.ParseModel()
	return slices.Contains(c.parentState.ListScopes(), scope) || isModelScope && c.council.Format >= 3
}
