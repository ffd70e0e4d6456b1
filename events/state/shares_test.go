package state_test

import (
	"maps"
	"testing"

	"spiral/events"
	"spiral/events/state"
	. "spiral/events/state/statetest"
)

func TestBatchedCallIsDividedExactlyAmongItsTargets(t *testing.T) {
	log, reservation := New(t), NewReservation(1000)
	reservation.Payload.(*events.Reservation).Shares = []events.CallShare{
		{Task: "writer/draft/a", Target: "a.md", Weight: 1}, {Task: "writer/draft/b", Target: "b.md", Weight: 1},
		{Task: "writer/draft/c", Target: "c.md", Weight: 3}, {Task: "writer/title/c", Target: "c.md", Weight: 2},
	}
	expectTotals := func(expected map[string]state.Totals) {
		t.Helper()
		if actual := maps.Collect(log.ListTargetCosts()); !maps.Equal(actual, expected) {
			t.Errorf("got %+v, expected %+v", actual, expected)
		}
	}
	newTotals := func(usd events.USD, cacheSavings events.SignedUSD) state.Totals {
		return state.Totals{Calls: 1, Spent: events.Cost{USD: usd}, Savings: events.Savings{Cache: cacheSavings}}
	}
	id := log.Append(reservation)
	log.Append(NewSettlement(id, 100, events.Settlement{Savings: events.Savings{Cache: -10}}))
	expectTotals(map[string]state.Totals{"a.md": newTotals(14, -1), "b.md": newTotals(14, -1), "c.md": newTotals(72, -8)})
	log.Append(NewDraft("owner", &events.Correction{Cost: events.Cost{USD: 7}}).WithCause(id))
	expectTotals(map[string]state.Totals{"a.md": newTotals(1, 0), "b.md": newTotals(1, 0), "c.md": newTotals(5, 0)})
}
