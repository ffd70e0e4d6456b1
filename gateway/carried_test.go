package gateway_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/state"
	"spiral/gateway"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/rules"
)

const cent = events.Dollar / 100

// appendEvent appends draft at the gate "draft". A zero cause defaults to the head.
func appendEvent(t *testing.T, g *gateway.Gateway, draft gateway.Draft) (id events.ID, err error) {
	t.Helper()
	err = g.Append(t.Context(), func(tx *gateway.Tx) (err error) {
		if draft.Gate = "draft"; draft.Cause.IsZero() {
			draft.Cause = tx.State().Head().ID
		}
		id, err = tx.Add(draft)
		return err
	})
	return id, err
}

func appendAs(t *testing.T, g *gateway.Gateway, actor string, payload events.Payload) error {
	t.Helper()
	_, err := appendEvent(t, g, gateway.Draft{Actor: events.Actor{Name: actor}, Payload: payload})
	return err
}

var writerActor = events.Actor{Name: "writer", Role: events.Generator, Model: "test"}

func reserveCall(t *testing.T, g *gateway.Gateway, limit events.Cost, isUnpriced bool) events.ID {
	t.Helper()
	request := events.NewID().String()
	record := []bundle.RecordFile{{Name: bundle.FormatRecordFileName(0), Text: request}}
	hash, err := g.HashRecord(record)
	Must(t, err)
	id, err := appendEvent(t, g, gateway.Draft{
		Actor: writerActor, Key: events.NewKey(request), Cost: &limit, Record: record,
		Payload: &events.Reservation{Task: "writer/draft/harbour", Request: hash, Unpriced: isUnpriced},
	})
	Must(t, err)
	return id
}

func settleCall(t *testing.T, g *gateway.Gateway, reservation events.ID, cost events.Cost, basis events.CostBasis) error {
	t.Helper()
	_, err := appendEvent(t, g, gateway.Draft{Actor: writerActor, Cause: reservation, Cost: &cost, Payload: &events.Settlement{Problem: "failed", Basis: basis}})
	return err
}

func wrapSuperseded(t *testing.T, payload events.Payload) *events.Superseded {
	t.Helper()
	text, err := json.Marshal(payload)
	Must(t, err)
	return &events.Superseded{OriginalType: payload.Type(), Payload: text, Reason: "its gate was removed"}
}

func TestCarriedSpendingIsTheDifferenceOfTwoLedgers(t *testing.T) {
	source := New(t, nil).Open()
	limit := events.Cost{In: 100, Out: 50, USD: 40 * cent}
	Must(t, settleCall(t, source, reserveCall(t, source, limit, false), events.Cost{In: 10, USD: 3 * cent}, events.Reported))
	earlierState := source.State()
	if carriedSpending := state.ComputeSpendingSince(earlierState, earlierState, "reset"); carriedSpending != nil {
		t.Errorf("equal ledgers differ by %+v", carriedSpending)
	}
	Must(t, settleCall(t, source, reserveCall(t, source, limit, false), events.Cost{In: 20, Out: 5, USD: 7 * cent}, events.Estimated))
	Must(t, settleCall(t, source, reserveCall(t, source, events.Cost{In: 900}, true), events.Cost{In: 300}, events.Reported))
	reserveCall(t, source, limit, false)
	laterState := source.State()

	expected := []events.CarriedLine{{
		Department: "writer", Role: events.Generator, Model: "test", Gate: "draft", Calls: 3, Cost: events.Cost{In: 420, Out: 55, USD: 47 * cent},
		UnpricedCallCount: 1, UnpricedTokens: 300, Estimated: events.Subtotal{Calls: 1, USD: 7 * cent}, Unknown: events.Subtotal{Calls: 1, USD: 40 * cent},
	}}
	if actual := state.ComputeSpendingSince(earlierState, laterState, "reset").Lines; !reflect.DeepEqual(actual, expected) {
		t.Errorf("got %+v, expected %+v", actual, expected)
	}

	total := state.ComputeSpendingSince(nil, laterState, "reinit")
	for _, payload := range []events.Payload{total, wrapSuperseded(t, total)} {
		project := New(t, nil)
		target := project.Open()
		Must(t, appendAs(t, target, Owner, payload))
		for _, scope := range laterState.ListScopes() {
			if actual, expected := target.State().GetAllowance(scope), laterState.GetAllowance(scope); actual != expected {
				t.Errorf("%s: got %+v, expected %+v", payload.Type(), actual, expected)
			}
		}
		if recarriedSpending := state.ComputeSpendingSince(nil, target.State(), "reinit"); !reflect.DeepEqual(recarriedSpending, total) {
			t.Errorf("%s carried again is %+v, expected %+v", payload.Type(), recarriedSpending, total)
		}
		project.VerifyRepo()
	}
}

func TestCarriedSpendingOnlyAdds(t *testing.T) {
	g := New(t, nil).Open()
	newCarried := func(line events.CarriedLine) *events.CarriedSpending {
		return &events.CarriedSpending{Reason: "reset", Lines: []events.CarriedLine{line}}
	}
	spendingOverCap := newCarried(events.CarriedLine{Department: "removed", Gate: "removed", Calls: 1, Cost: events.Cost{USD: 9 * events.Dollar}})
	Must(t, appendAs(t, g, Owner, spendingOverCap))
	checkViolation(t, "a department", appendAs(t, g, "writer", spendingOverCap), rules.Emits)
	checkViolation(t, "a department's superseded event", appendAs(t, g, "writer", wrapSuperseded(t, spendingOverCap)), rules.Budget)
	checkViolation(t, "no lines", appendAs(t, g, Owner, &events.CarriedSpending{Reason: "reset"}), rules.Budget)
	checkViolation(t, "negative tokens", appendAs(t, g, Owner, newCarried(events.CarriedLine{UnpricedTokens: -1})), rules.Budget)
	checkViolation(t, "a part above the cost", appendAs(t, g, Owner, newCarried(events.CarriedLine{Unknown: events.Subtotal{USD: 1}})), rules.Budget)
	if usage := g.State().GetProjectUsage(); usage != (state.Usage{USD: 9 * events.Dollar}) {
		t.Errorf("the project has used %+v, expected $9", usage)
	}
}

func TestOwnerCorrectsCarriedSpending(t *testing.T) {
	g := openWithMember(t, "3")
	carriedSpending := &events.CarriedSpending{Reason: "reset", Lines: []events.CarriedLine{
		{Department: "writer", Gate: "draft", Calls: 1, Cost: events.Cost{USD: 750_000 * events.Dollar}, Unknown: events.Subtotal{Calls: 1, USD: events.Dollar}},
		{Department: "checker", Gate: "draft", Calls: 1, Cost: events.Cost{USD: 250_000 * events.Dollar}, UnpricedTokens: 5000},
	}}
	id, err := appendEvent(t, g, gateway.Draft{Actor: events.Actor{Name: memberName}, Payload: carriedSpending})
	Must(t, err)
	appendCorrection := func(actor string, cost events.Cost) error {
		_, err := appendEvent(t, g, gateway.Draft{Actor: events.Actor{Name: actor}, Cause: id, Payload: &events.Correction{Cost: cost}})
		return err
	}
	checkViolation(t, "a member", appendCorrection(memberName, events.Cost{}), rules.Budget)
	for _, cost := range []events.Cost{{}, {In: 100, USD: 4 * cent}} {
		Must(t, appendCorrection(Owner, cost))
		total, usage := g.State().SumAccounts(), g.State().GetProjectUsage()
		if total.Spent != cost || total.Calls != 2 || total.Unknown != (events.Subtotal{}) || usage != (state.Usage{USD: cost.USD, Tokens: cost.In}) {
			t.Errorf("after a correction to %v, the total is %+v and the use %+v", cost, total, usage)
		}
	}
	for account, totals := range g.State().ListAccounts() {
		if expected := map[string]events.USD{"writer": 3 * cent, "checker": cent}[account.Department]; totals.Spent.USD != expected {
			t.Errorf("%s has spent %v, expected %v", account.Department, totals.Spent.USD, expected)
		}
	}
}

func TestFormat2RefusesFormat3Events(t *testing.T) {
	g := New(t, map[string]string{events.SettingsFile: strings.Replace(CouncilFiles()[events.SettingsFile], "format = 3", "format = 2", 1)}).Open()
	carriedSpending := &events.CarriedSpending{Reason: "reset", Lines: []events.CarriedLine{{Calls: 1}}}
	checkViolation(t, "a new type", appendAs(t, g, Owner, carriedSpending), rules.Encoding)
	checkViolation(t, "a superseded new type", appendAs(t, g, Owner, wrapSuperseded(t, carriedSpending)), rules.Encoding)
	checkViolation(t, "a superseded new field", appendAs(t, g, Owner, wrapSuperseded(t, &events.Revision{Moves: []events.Move{{}}})), rules.Encoding)
	reservation := reserveCall(t, g, events.Cost{}, false)
	checkViolation(t, "a new field", settleCall(t, g, reservation, events.Cost{}, events.Estimated), rules.Encoding)
	Must(t, settleCall(t, g, reservation, events.Cost{}, events.Reported))
}
