package tomledit

import (
	"strings"
	"testing"
)

const sample = `# Head
"format" = 2 # why
text = """
[not a table] # not a comment
"""
list = [ # first
  "a", # after a
  # above b
  'b,]'
  # last
]
inline = {a = [1, 2], b = "}"}

[ work . "verify" ] # header
a.b = 1

[[task]]
name = "x"
# Tail
`

func FuzzParseRoundTrip(f *testing.F) {
	for _, seed := range []string{sample, "", "a=1", "a=[[1],[2,],]\n", "[a]\n[[a.b]]\n", "a='''x''''\n", "a={\n b=1, # c\n}\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		document, err := Parse(text)
		if err != nil {
			return
		}
		if actual := document.String(); strings.TrimSuffix(actual, "\n") != strings.TrimSuffix(text, "\n") {
			t.Fatalf("String() = %q, expected %q", actual, text)
		}
		for _, table := range document.Tables {
			for _, entry := range table.Entries {
				if list := ParseList(entry.Value); list != nil && NormalizeValue(list.String()) != NormalizeValue(entry.Value) {
					t.Fatalf("list %q was written back as %q", entry.Value, list)
				}
			}
		}
	})
}

func TestSetValueKeepsCommentsAndOtherEntries(t *testing.T) {
	for _, test := range []struct{ path, key, oldText, expected string }{
		{"", "format", `"format" = 2 # why`, `"format" = 3 # why`},
		{"", "list", sample[strings.Index(sample, "list"):strings.Index(sample, "\ninline")], "list = 3"},
		{"work.verify", "test", "a.b = 1\n", "a.b = 1\ntest = 3\n"},
		{"forge", "kind", "# Tail\n", "# Tail\n\n[forge]\nkind = 3\n"},
	} {
		document, err := Parse(sample)
		if err != nil {
			t.Fatal(err)
		}
		document.SetValue(test.path, test.key, "3")
		if expected := strings.Replace(sample, test.oldText, test.expected, 1); document.String() != expected {
			t.Errorf("setting %s gave:\n%s\nexpected:\n%s", test.key, document, expected)
		}
	}
}
