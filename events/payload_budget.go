package events

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// CostBasis identifies the source of a settled cost.
type CostBasis string

// The bases of a cost.
const (
	// Reported is the usage or charge that the provider reported, or zero if the provider rejected the request.
	Reported CostBasis = ""
	// Estimated is the reported usage plus an upper bound on the unreported usage.
	Estimated CostBasis = "estimated"
	// Unknown means that the call has no usage data and is charged its full reservation.
	Unknown CostBasis = "unknown"
)

// UnmarshalText accepts only Estimated and Unknown. Reported is encoded by omitting the field.
func (b *CostBasis) UnmarshalText(text []byte) error {
	if *b = CostBasis(text); *b != Estimated && *b != Unknown {
		return fmt.Errorf("basis %q is not %s or %s", text, Estimated, Unknown)
	}
	return nil
}

// Charge is the cost of a call together with its basis.
type Charge struct {
	Cost
	Basis   CostBasis
	Savings Savings
}

// Subtotal is a part of a ledger line: a number of calls and their cost.
type Subtotal struct {
	Calls int64 `json:"calls"`
	USD   USD   `json:"usd"`
}

// Add returns the sum of two subtotals.
func (s Subtotal) Add(other Subtotal) Subtotal {
	return Subtotal{Calls: s.Calls + other.Calls, USD: s.USD + other.USD}
}

// Sub returns the difference s - other.
func (s Subtotal) Sub(other Subtotal) Subtotal {
	return Subtotal{Calls: s.Calls - other.Calls, USD: s.USD - other.USD}
}

// CarriedSpending records costs whose events are not in this timeline, because a person dropped them or they belong to a
// previous log. It contains no request or response text.
type CarriedSpending struct {
	Reason string        `json:"reason"`
	Lines  []CarriedLine `json:"lines"`
}

// CarriedLine aggregates the calls of one department, role, model and gate. These names need not exist in the current council.
type CarriedLine struct {
	Department string `json:"department"`
	Role       Role   `json:"role,omitempty"`
	Model      string `json:"model,omitempty"`
	Gate       string `json:"gate,omitempty"`
	Calls      int64  `json:"calls"`
	Cost       Cost   `json:"cost"`
	// UnpricedCallCount is the number of calls without a price. UnpricedTokens counts against the token cap.
	UnpricedCallCount int64 `json:"unpriced_calls,omitempty"`
	UnpricedTokens    int64 `json:"unpriced_tokens,omitempty"`
	// Estimated and Unknown are the parts of Cost that no provider reported.
	Estimated Subtotal `json:"estimated,omitzero"`
	Unknown   Subtotal `json:"unknown,omitzero"`
}

func (*CarriedSpending) Type() Type { return BudgetCarried }
func (p *CarriedSpending) formatHeadline(string) string {
	return "carry over $" + p.SumCosts().USD.String() + " of spending"
}
func (p *CarriedSpending) FormatDescription() string { return p.Reason }

// SumCosts returns the total cost of all lines.
func (p *CarriedSpending) SumCosts() (total Cost) {
	for i := range p.Lines {
		total = total.Add(p.Lines[i].Cost)
	}
	return total
}

// maxCarriedCount bounds each count of a carried line, so that the sum of one event's lines cannot overflow.
const maxCarriedCount = 1 << 40

// Validate returns an error if the lines could decrease or overflow a ledger total.
func (p *CarriedSpending) Validate() error {
	if len(p.Lines) == 0 {
		return errors.New("carried spending needs at least one line")
	}
	var total USD
	for i := range p.Lines {
		line := &p.Lines[i]
		if err := line.validate(); err != nil {
			return fmt.Errorf("carried line %d: %w", i+1, err)
		}
		if total += line.Cost.USD; total > maxDollars*Dollar {
			return fmt.Errorf("the total cost of the carried lines exceeds $%d", maxDollars)
		}
	}
	return nil
}

func (l *CarriedLine) validate() error {
	counts := []int64{l.Calls, l.Cost.In, l.Cost.Out, l.Cost.Cached, l.UnpricedCallCount, l.UnpricedTokens, l.Estimated.Calls, l.Unknown.Calls}
	for _, count := range counts {
		if count < 0 || count > maxCarriedCount {
			return fmt.Errorf("count %d is outside the range 0 to %d", count, int64(maxCarriedCount))
		}
	}
	if l.Estimated.USD < 0 || l.Unknown.USD < 0 || l.Estimated.USD+l.Unknown.USD > l.Cost.USD {
		return errors.New("estimated and unknown amounts must be non-negative and must not exceed the line's cost")
	}
	if strings.ContainsRune(l.Department+string(l.Role)+l.Model+l.Gate, 0) {
		return fmt.Errorf("the department, role, model or gate name in %q contains a NUL character", l.Department+string(l.Role)+l.Model+l.Gate)
	}
	return nil
}

// Correction is an owner's statement of the actual cost of a call. Its cause is the call's reservation, the claim that forfeited
// a lost runner's allowance, or a budget.carried event.
type Correction struct {
	Cost   Cost   `json:"cost"`
	Reason string `json:"reason,omitempty"`
}

func (*Correction) Type() Type { return BudgetCorrected }
func (p *Correction) formatHeadline(string) string {
	return "correct the cost of a call to $" + p.Cost.USD.String()
}
func (p *Correction) FormatDescription() string { return p.Reason }

// Scope identifies the spending that a cap applies to. Amounts are tokens if CountsTokens is true, and USD otherwise.
type Scope string

// The scopes that every project has.
const (
	ProjectScope  Scope = "project"
	UnpricedScope Scope = "unpriced models"
)

// GateScope returns the scope of the calls charged to the named gate.
func GateScope(name string) Scope { return Scope("gate " + name) }

// DepartmentScope returns the scope of the named department's calls.
func DepartmentScope(name string) Scope { return Scope("department " + name) }

const modelScopePrefix = "model "

// ModelScope returns the token scope of a hosted model without a price. Its cap is zero until an owner raises it.
func ModelScope(model string) Scope { return Scope(modelScopePrefix + model) }

// ParseModel returns the model of a ModelScope.
func (s Scope) ParseModel() (name string, isModelScope bool) {
	return strings.CutPrefix(string(s), modelScopePrefix)
}

// CountsTokens reports whether the scope's amounts are tokens.
func (s Scope) CountsTokens() bool {
	return s == UnpricedScope || strings.HasPrefix(string(s), modelScopePrefix)
}

// FormatAmount formats amount in the scope's unit. It is the inverse of ParseAmount.
func (s Scope) FormatAmount(amount int64) string {
	if s.CountsTokens() {
		return strconv.FormatInt(amount, 10) + " tokens"
	}
	return "$" + USD(amount).String()
}

// ParseAmount parses an answer to a budget ASK. A comma is an error, because it could be a thousands or a decimal separator.
func (s Scope) ParseAmount(text string) (int64, error) {
	if s.CountsTokens() {
		return parseTokens(strings.TrimSuffix(text, " tokens"))
	}
	amount, err := ParseUSD(strings.TrimSpace(strings.TrimPrefix(strings.TrimSuffix(text, " USD"), "$")))
	if err != nil {
		return 0, fmt.Errorf("invalid dollar amount %q: expected a number such as 12.50", text)
	}
	return int64(amount), nil
}
