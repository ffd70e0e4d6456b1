package state_test

import (
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/state"
	. "spiral/events/state/statetest"
)

const dollar = events.Dollar

func checkUsage(t *testing.T, log *Log, expected events.USD) {
	t.Helper()
	for _, scope := range []events.Scope{events.ProjectScope, events.GateScope("draft"), events.DepartmentScope("writer")} {
		if used := events.USD(log.GetAllowance(scope).UsedAmount); used != expected {
			t.Errorf("usage of %s = $%s, expected $%s", scope, used, expected)
		}
	}
}

func TestSettlementReplacesTheReservation(t *testing.T) {
	for name, test := range map[string]struct {
		// correction is the amount that an owner enters before the settlement, or zero.
		correction events.USD
		settlement events.Settlement
		expected   state.Totals
	}{
		"reported":                 {expected: state.Totals{Calls: 1, Spent: events.Cost{USD: dollar}}},
		"failed and estimated":     {settlement: events.Settlement{Problem: "interrupted", Basis: events.Estimated}, expected: state.Totals{Calls: 1, Spent: events.Cost{USD: dollar}, Estimated: events.Subtotal{Calls: 1, USD: dollar}}},
		"corrected, then reported": {correction: 2 * dollar, expected: state.Totals{Calls: 1, Spent: events.Cost{USD: dollar}}},
		"corrected, then unknown":  {correction: 2 * dollar, settlement: events.Settlement{Basis: events.Unknown}, expected: state.Totals{Calls: 1, Spent: events.Cost{USD: 2 * dollar}}},
	} {
		t.Run(name, func(t *testing.T) {
			log, request := New(t), HashText("request")
			id := log.Append(NewReservation(3 * dollar))
			checkUsage(t, log, 3*dollar)
			if totals := log.SumAccounts(); !log.HasOpenReservation(request) || totals != (state.Totals{Calls: 1, UnsettledCount: 1, ReservedCost: events.Cost{USD: 3 * dollar}}) {
				t.Errorf("before the settlement, the ledger has %+v", totals)
			}
			if test.correction > 0 {
				log.Append(NewDraft("owner", &events.Correction{Cost: events.Cost{USD: test.correction}}).WithCause(id))
			}
			log.Append(NewSettlement(id, dollar, test.settlement))
			checkUsage(t, log, test.expected.Spent.USD)
			if totals := log.SumAccounts(); log.HasOpenReservation(request) || totals != test.expected {
				t.Errorf("ledger = %+v, expected %+v and no open reservation", totals, test.expected)
			}
			if _, isReusable := log.GetRecordedResponse(request); isReusable != (test.settlement.Problem == "") {
				t.Errorf("response is reusable = %t", isReusable)
			}
		})
	}
}

func TestShortfallNamesTheFirstExceededCap(t *testing.T) {
	log := New(t)
	log.Append(NewReservation(4 * dollar))
	for _, test := range []struct {
		gate, department string
		limit            events.USD
		expected         events.Scope
	}{
		{"draft", "writer", dollar, ""},
		{"draft", "writer", dollar + 1, events.DepartmentScope("writer")},
		{"draft", "checker", 4 * dollar, ""},
		{"draft", "checker", 4*dollar + 1, events.GateScope("draft")},
		{"print", "checker", 6*dollar + 1, events.ProjectScope},
	} {
		allowance, _, found := log.FindShortfall(&state.Reservation{Account: state.Account{Gate: test.gate, Department: test.department}, Limit: events.Cost{USD: test.limit}})
		if allowance.Scope != test.expected || found != (test.expected != "") {
			t.Errorf("%+v: found = %t, scope = %q", test, found, allowance.Scope)
		}
	}
}

func TestRaisedCapAppliesUntilTheConfiguredCapsChange(t *testing.T) {
	log := New(t)
	for _, test := range []struct {
		draft    Draft
		expected events.USD
	}{
		{NewBudgetAsk(), 10 * dollar},
		{NewDraft("owner", &events.Answer{Text: "30"}), 30 * dollar},
		{NewReconfiguration("owner", "concurrency = 7\n"+Settings), 30 * dollar},
		{NewReconfiguration("owner", strings.Replace(Settings, "usd = 10", "usd = 12", 1)), 12 * dollar},
	} {
		log.Append(test.draft)
		if got := events.USD(log.GetAllowance(events.ProjectScope).Cap); got != test.expected {
			t.Errorf("after %s, cap = $%s, expected $%s", test.draft.Type(), got, test.expected)
		}
	}
}
