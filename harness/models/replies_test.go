package models

import "testing"

// Keys in replies.toml without a toml tag are matched by field name, so this test fails if such a field is renamed.
func TestRepliesAcceptEveryKey(t *testing.T) {
	const text = `[[reply]]
role = "generator"
task = "draft"
subject = "a"
when = ["x"]
unless = ["y"]
summary = "s"
files = [{ path = "a.md", text = "t" }]
delete = ["b.md"]
findings = [{ path = "a.md", problem = "p" }]
flags = [{ target = "a.md", against = "b.md", severity = "revise", reason = "r", suggested = "s", quote = "q" }]
asks = [{ question = "q", changes = "c", options = ["a"], guess = "a", blocking = true }]
rulings = [{ dispute = 1, decision = "upheld", revise = "a.md", reason = "r", roads = [{ road = "other", why = "cost" }] }]
offers = [{ target = "a.md", reason = "r", preview = "p", cites = ["b.md"] }]
edits = [{ path = "a.go", old = "a", new = "b" }]
reads = [{ tool = "read_file", path = "a.md", input = "i" }]
treatments = []
note = "n"
verdict = "pass"
evidence = ["a.go:1"]
confidence = 0.5
unknowns = ["u"]
lesson = "l"
`
	replies, err := Scripted{Files: func(string) ([]byte, error) { return []byte(text), nil }}.loadReplies(RepliesFile)
	if err != nil || len(replies) != 1 {
		t.Fatalf("got %d replies and error %v, expected 1 reply", len(replies), err)
	}
	if reply := replies[0]; reply.Offers[0].Citations[0] != "b.md" || reply.Rulings[0].Alternatives[0].Reason != "cost" {
		t.Errorf("decoded %+v", reply)
	}
}
