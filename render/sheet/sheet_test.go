package sheet_test

import (
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/query"
	"spiral/render/sheet"
)

func TestLedgerEndsWithSignedSavings(t *testing.T) {
	var output strings.Builder
	line := query.LedgerLine{Name: "writer", Savings: events.Savings{Cache: events.SignedUSD(-events.Dollar / 4), Tier: events.Dollar / 2}}
	if err := sheet.WriteLedger(&output, query.ByDepartment, []query.LedgerLine{line}); err != nil {
		t.Fatal(err)
	}
	if text := output.String(); !strings.Contains(text, ",cache_saved_usd,tier_saved_usd\n") || !strings.HasSuffix(text, ",-0.25,0.5\n") {
		t.Errorf("the CSV is:\n%s", text)
	}
}
