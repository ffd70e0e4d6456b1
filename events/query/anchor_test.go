package query

import "testing"

func TestLocateQuoteTracksEdits(t *testing.T) {
	const originalText = "EXT. STERN\n\nThe ferry drifts.\n\nMARIT\nB flat!\n\nMARRIT\nB flat!\n"
	for name, c := range map[string]struct {
		editedText, quote, remark string
		expected                  Anchor
	}{
		"unchanged":                       {originalText, "ferry drifts", "", Anchor{3, 3, false}},
		"lines added above":               {"EXT. STERN\n\nRain.\n\nThe ferry drifts.\n", "ferry drifts", "", Anchor{5, 5, false}},
		"its line edited":                 {"EXT. STERN\n\nSlowly the ferry drifts on.\n", "ferry drifts", "", Anchor{3, 3, false}},
		"rewritten":                       {"EXT. STERN\n\nGulls.\nThe ferry stops.\n\nMARIT\nB flat!\n\nMARRIT\nB flat!\n", "The ferry drifts.", "", Anchor{4, 4, true}},
		"moved":                           {"EXT. STERN\n\nMARIT\nB flat!\n\nMARRIT\nB flat!\n\nThe ferry drifts.\n", "The ferry drifts.", "", Anchor{9, 9, false}},
		"all deleted":                     {"", "ferry drifts", "", Anchor{1, 1, true}},
		"a repeated line":                 {"Fog.\n" + originalText, SelectQuote(originalText, 9, 9, "B flat!"), "", Anchor{9, 10, false}},
		"a name, unquoted":                {originalText, "", "The cue MARRIT looks like a slip.", Anchor{8, 8, false}},
		"a quote that is not in the text": {originalText, "never written", "Too slow.", Anchor{}},
	} {
		if got := locateQuote(originalText, c.editedText, c.quote, c.remark); got != c.expected {
			t.Errorf("%s: got %+v, expected %+v", name, got, c.expected)
		}
	}
}
