package sheet

import (
	"slices"
	"testing"
)

func TestParseAcceptsNoBreakSpaces(t *testing.T) {
	if value := Parse("-\u00a0Also\u00a0called:\u00a0the\u00a0book\n").Get("Also called"); value != "the book" {
		t.Errorf("the value is %q, expected %q", value, "the book")
	}
}

func TestSetFields(t *testing.T) {
	for name, test := range map[string]struct {
		text     string
		values   []string
		expected string
	}{
		"replaces at the first position": {"- A: 1\n* **state:** x\n- B: 2\n- State: y\n", []string{"p", "", "q"}, "- A: 1\n- State: p\n- State: q\n- B: 2\n"},
		"follows the last field":         {"# T\n\n- A: 1\n\nProse.\n", []string{"p"}, "# T\n\n- A: 1\n- State: p\n\nProse.\n"},
		"appends without any field":      {"# T", []string{"p"}, "# T\n- State: p\n"},
		"removes":                        {"- A: 1\n- State: x\n", nil, "- A: 1\n"},
		"keeps an equal field's format":  {"**STATE:** p\r\n", []string{"p"}, "**STATE:** p\r\n"},
		"keeps a value on one line":      {"- A: 1\n", []string{"p\n- A: 2"}, "- A: 1\n- State: p - A: 2\n"},
		"ignores a byte-order mark":      {"\ufeffState: x\n", []string{"p"}, "- State: p\n"},
	} {
		if actual := SetFields(test.text, "State", test.values...); actual != test.expected {
			t.Errorf("%s: the text is %q, expected %q", name, actual, test.expected)
		}
	}
}

// FuzzSetFields checks that SetFields sets one field, and preserves the title, the table and all other fields.
func FuzzSetFields(f *testing.F) {
	f.Add("# T\n- A: 1\n- state: x\n\n| a |\n| b |\n", "p")
	f.Add("State:\nState: y", "")
	f.Fuzz(func(t *testing.T, text, value string) {
		var newFields Sheet
		newFields.Add("State", value)
		before, after := Parse(text), Parse(SetFields(text, "State", value))
		if expected := Parse(newFields.String()).GetAll("State"); !slices.Equal(after.GetAll("State"), expected) && !slices.Equal(after.GetAll("State"), newFields.GetAll("State")) {
			t.Fatalf("State is %q, expected %q", after.GetAll("State"), expected)
		}
		isState := func(field Field) bool { return indexIgnoringCase([]string{"State"}, field.Key) == 0 }
		before.Fields, after.Fields = slices.DeleteFunc(before.Fields, isState), slices.DeleteFunc(after.Fields, isState)
		if before.String() != after.String() {
			t.Fatalf("the other content changed from %q to %q", before, after)
		}
	})
}
