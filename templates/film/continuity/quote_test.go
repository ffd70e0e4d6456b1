package continuity

import "testing"

func TestUpdateQuotation(t *testing.T) {
	const script = "INT. BAKERY - NIGHT\n\nNoor lifts a red mitten\nfrom the mixer. Rain starts.\n"
	for name, test := range map[string]struct{ quotation, newScript, expected string }{
		"an inner word changes":     {"a red mitten from", "INT. BAKERY - NIGHT\n\nNoor lifts a blue mitten\nfrom the mixer. Rain starts.\n", "a blue mitten from"},
		"the first word changes":    {"red mitten", "INT. BAKERY - NIGHT\n\nNoor lifts a blue mitten from the mixer. Rain starts.\n", "blue mitten"},
		"the last word changes":     {"Noor lifts a red", "INT. BAKERY - NIGHT\n\nNoor lifts a green mitten from the mixer. Rain starts.\n", "Noor lifts a green"},
		"earlier text also changes": {"red mitten from", "EXT. OLD CAFÉ - DAY\n\nZoë lifts a blue mitten from the mixer.\n", "blue mitten from"},
		"other text changes":        {"red mitten", "INT. BAKERY - DAY\n\nNoor drops a RED mitten.\n", "red mitten"},
		"the passage is deleted":    {"Rain starts", "INT. BAKERY - NIGHT\n\nNoor lifts a red mitten from the mixer.\n", "Rain starts"},
		"the passage never existed": {"a red glove", "INT. BAKERY - NIGHT\n\nNoor lifts a blue mitten.\n", "a red glove"},
		"the quotation is empty":    {"", "HINT. BAKERY - NIGHT\n\nNoor lifts a red mitten from the mixer. Rain starts.\n", ""},
	} {
		if actual := UpdateQuotation(test.quotation, script, test.newScript); actual != test.expected {
			t.Errorf("%s: the quotation is %q, expected %q", name, actual, test.expected)
		}
	}
}
