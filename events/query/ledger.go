package query

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
)

// Dimension is the attribute that ledger lines are grouped by.
type Dimension string

// The dimensions.
const (
	ByDepartment Dimension = "department"
	ByRole       Dimension = "role"
	ByModel      Dimension = "model"
	ByGate       Dimension = "gate"
	ByRound      Dimension = "round"
	ByArtifact   Dimension = "artifact"
)

// ListDimensions returns the names of all dimensions.
func ListDimensions() []string {
	return []string{string(ByDepartment), string(ByRole), string(ByModel), string(ByGate), string(ByRound), string(ByArtifact)}
}

// LedgerLine aggregates the calls of one group, such as a department or a gate.
type LedgerLine struct {
	Name  string `json:"name"`
	Calls int64  `json:"calls"`
	// Cost is the total that counts against the caps: Reported, Estimated, Unknown and Allocated.
	Cost events.Cost `json:"cost"`
	// Reported is the amount that providers reported or an owner corrected.
	Reported  events.USD      `json:"reported_usd"`
	Estimated events.Subtotal `json:"estimated"`
	// Unknown totals the calls that are charged their reserved amount, including unsettled calls.
	Unknown        events.Subtotal `json:"unknown"`
	UnsettledCount int64           `json:"unsettled"`
	// Allocated is the amount that main has allocated to forks.
	Allocated events.USD `json:"allocated_usd,omitempty"`
	// Unpriced is the number of calls to models without a price. Cost includes only the charges that their provider reported.
	Unpriced int64 `json:"unpriced"`
	// Savings is what caching and discounted tiers saved against list prices.
	Savings events.Savings `json:"saved"`
}

// IsReported reports whether no part of the line is estimated or unknown.
func (l LedgerLine) IsReported() bool {
	return l.Estimated == events.Subtotal{} && l.Unknown == events.Subtotal{}
}

func newLedgerLine(name string, totals state.Totals) LedgerLine {
	return LedgerLine{
		Name: name, Calls: totals.Calls, Cost: totals.Spent.Add(totals.ReservedCost), Reported: totals.Spent.USD - totals.Estimated.USD - totals.Unknown.USD,
		Estimated: totals.Estimated, Unknown: totals.SumUnknown(), UnsettledCount: totals.UnsettledCount, Allocated: totals.Allocated, Unpriced: totals.Unpriced,
		Savings: totals.Savings,
	}
}

// SumLedger returns the totals of all calls on the timeline.
func (t Timeline) SumLedger() LedgerLine { return newLedgerLine("total", t.State.SumAccounts()) }

// ListLedgerLines groups the calls by dimension, most expensive first.
func (t Timeline) ListLedgerLines(dimension Dimension) (lines []LedgerLine, err error) {
	if !slices.Contains(ListDimensions(), string(dimension)) {
		return nil, fault.New(fault.Usage, "invalid ledger dimension %q", dimension).WithHint("Use one of: %s.", strings.Join(ListDimensions(), ", "))
	}
	for name, totals := range t.sumByDimension(dimension) {
		lines = append(lines, newLedgerLine(name, totals))
	}
	slices.SortFunc(lines, func(a, b LedgerLine) int {
		return cmp.Or(cmp.Compare(b.Cost.USD, a.Cost.USD), cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Name, b.Name))
	})
	return lines, t.State.Err()
}

func (t Timeline) sumByDimension(dimension Dimension) map[string]state.Totals {
	if dimension == ByArtifact {
		return maps.Collect(t.State.ListTargetCosts())
	}
	totalsByName := map[string]state.Totals{}
	for account, totals := range t.State.ListAccounts() {
		name := map[Dimension]string{
			ByDepartment: account.Department, ByRole: string(account.Role), ByModel: account.Model, ByGate: account.Gate, ByRound: strconv.Itoa(account.Round),
		}[dimension]
		totalsByName[name] = totalsByName[name].Add(totals)
	}
	return totalsByName
}

// RenderLine aggregates the renders of one artifact.
type RenderLine struct {
	Name    string     `json:"name"`
	Renders int64      `json:"renders"`
	USD     events.USD `json:"usd"`
	// RegenerationCount is the number of renders that replaced an asset or followed a failed attempt.
	RegenerationCount int64 `json:"regenerations"`
	// Stale is the number of renders caused by a changed lock, and StaleUSD is their cost.
	Stale    int64      `json:"after_lock_change"`
	StaleUSD events.USD `json:"after_lock_change_usd"`
}

func newRenderLine(name string, cost state.RenderCost) RenderLine {
	return RenderLine{Name: name, Renders: cost.Renders, USD: cost.USD, RegenerationCount: cost.RepeatCount, Stale: cost.Stale, StaleUSD: cost.StaleUSD}
}

// ListRenderCosts groups the media tools' costs by artifact, most expensive first.
func (t Timeline) ListRenderCosts() (lines []RenderLine, total RenderLine, err error) {
	var sum state.RenderCost
	for target, cost := range t.State.ListRenderCosts() {
		lines, sum = append(lines, newRenderLine(target, cost)), sum.Add(cost)
	}
	slices.SortStableFunc(lines, func(a, b RenderLine) int {
		return cmp.Or(cmp.Compare(b.USD, a.USD), cmp.Compare(b.RegenerationCount, a.RegenerationCount))
	})
	return lines, newRenderLine("total", sum), t.State.Err()
}

// LedgerCall is one call in the ledger.
type LedgerCall struct {
	// ID identifies the call's reservation, the claim that forfeited a lost runner's allowance, or a budget.carried event.
	ID         events.ID   `json:"id"`
	Time       time.Time   `json:"time"`
	Department string      `json:"department"`
	Model      string      `json:"model"`
	Target     string      `json:"target,omitempty"`
	Cost       events.Cost `json:"cost"`
	// Basis is reported, estimated, unknown, carried, corrected, or pending for an unsettled entry of a provider's batch.
	Basis    string `json:"basis"`
	Unpriced bool   `json:"unpriced,omitempty"`
	// Tasks lists the tasks that share the call. It is empty for a render, a forfeit and carried spending.
	Tasks   []events.TaskID    `json:"tasks,omitempty"`
	Tier    events.ServiceTier `json:"tier,omitempty"`
	Savings events.Savings     `json:"saved,omitzero"`
}

// ListLedgerCalls lists the calls whose cost is estimated, unknown or carried over, oldest first. If includeReported is set, it
// also lists all other paid calls.
func (t Timeline) ListLedgerCalls(includeReported bool) (calls []LedgerCall, err error) {
	for booking := range t.State.ListBookings() {
		if !includeReported && booking.Charge.Basis == events.Reported && (!booking.IsCarried() || booking.IsCorrected) {
			continue
		}
		event, err := t.ReadEventByID(booking.Event)
		if err != nil {
			return nil, err
		}
		reservation := &booking.Reservation
		call := LedgerCall{
			ID: booking.Event, Time: event.Time, Department: reservation.Account.Department, Model: reservation.Account.Model, Target: reservation.Target,
			Cost: booking.Charge.Cost, Basis: cmp.Or(string(booking.Charge.Basis), "reported"), Unpriced: reservation.Unpriced && !reservation.IsForfeit,
			Tasks: listCallTasks(event.Payload), Tier: reservation.Tier, Savings: booking.Charge.Savings,
		}
		if booking.Open && reservation.Tier == events.BatchTier {
			call.Basis = "pending"
		}
		if booking.IsCarried() {
			call.Basis = "carried"
		}
		if booking.IsCorrected {
			call.Basis = "corrected"
		}
		calls = append(calls, call)
	}
	slices.SortFunc(calls, func(a, b LedgerCall) int { return slices.Compare(a.ID[:], b.ID[:]) })
	return calls, t.State.Err()
}

// listCallTasks returns the tasks of a reservation, which may be superseded, and nil for any other payload.
func listCallTasks(payload events.Payload) (tasks []events.TaskID) {
	switch payload := payload.(type) {
	case *events.Superseded:
		return listCallTasks(payload.DecodeOriginal())
	case *events.Reservation:
		for _, share := range payload.Shares {
			tasks = append(tasks, share.Task)
		}
		if tasks == nil && payload.Task != "" {
			tasks = append(tasks, payload.Task)
		}
	}
	return tasks
}

// FindBooking finds the booking of a call from the id of its reservation or its settlement.
func (t Timeline) FindBooking(name string) (state.Booking, error) {
	event, err := t.FindEvent(name)
	if err != nil {
		return state.Booking{}, err
	}
	id := event.ID
	superseded, _ := event.Payload.(*events.Superseded)
	if event.Type == events.BudgetSpent || superseded != nil && superseded.OriginalType == events.BudgetSpent {
		id = *event.CausedBy
	}
	booking, found := t.State.GetBooking(id)
	if err := t.State.Err(); err != nil || found {
		return booking, err
	}
	return booking, fault.New(fault.Failed, "event %s is not a call that this timeline paid for", event.ID.Short()).WithStep(fault.ListCalls)
}
