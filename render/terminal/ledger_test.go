package terminal_test

import (
	"testing"

	"spiral/events/query"
	"spiral/render/terminal"
)

func TestFreeCallsAreNotCountedAsUnpriced(t *testing.T) {
	for unpricedCount, expected := range map[int64]string{0: "20 calls and $0.00", 4: "20 calls, 4 of them unpriced", 20: "20 unpriced calls"} {
		if actual := terminal.FormatCallsAndCost(query.LedgerLine{Calls: 20, Unpriced: unpricedCount}); actual != expected {
			t.Errorf("the text is %q, expected %q", actual, expected)
		}
	}
}
