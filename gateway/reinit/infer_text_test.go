package reinit

import (
	"slices"
	"testing"
)

func TestFindRedactedTexts(t *testing.T) {
	for _, test := range []struct {
		original, redacted, expected string
		isSameVersion                bool
	}{
		{"a the fee is\n40,000 b", "a (withheld: text) b", "the fee is\n40,000", true},
		{"first-secret second-secret", "(withheld: text) (withheld: token)", "second-secret", true},
		{"Title\nSay p@ss!word now.\n", "New title\nSay (withheld: text) now.\n", "p@ss!word", false},
		{"She types swordfish-blue.\n", "He whispers (withheld: text) twice.\n", "swordfish-blue", false},
	} {
		if texts := findRedactedTexts(test.original, test.redacted, test.isSameVersion); !slices.Contains(texts, test.expected) {
			t.Errorf("%q: got %q, expected %q among them", test.redacted, texts, test.expected)
		}
	}
}
