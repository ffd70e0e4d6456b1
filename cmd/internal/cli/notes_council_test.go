package cli_test

import (
	"slices"
	"strings"

	"spiral/events/query"
)

const (
	blueNote = "Make the mitten blue."
	// ferryDraft and sealsDraft mention the mitten, and libraryDraft does not.
	ferryDraft, sealsDraft, libraryDraft = "drafts/ferry.md", "drafts/seals.md", "drafts/library.md"
)

const mittenWriterReplies = `[[reply]]
subject = "library"
summary = "Drafted without a mitten."
files = [{ path = "drafts/library.md", text = "The library opens.\n" }]

[[reply]]
when = ["Make the mitten blue."]
unless = ["Paint it red again."]
summary = "Made it blue."
files = [{ path = "drafts/{subject}.md", text = "The {subject} story has a blue mitten.\n" }]

[[reply]]
when = ["Rewrite this pitch."]
summary = "Rewrote it."
files = [{ path = "drafts/{subject}.md", text = "The new {subject} story has a red mitten.\n" }]

[[reply]]
summary = "Made it red."
files = [{ path = "drafts/{subject}.md", text = "The {subject} story has a red mitten.\n" }]
`

const mittenEditorReplies = `[[reply]]
task = "rule"
when = ['"withdrawn":true']
rulings = [{ dispute = 1, decision = "uphold", reason = "Both stories go back.", orders = [
  { path = "drafts/ferry.md", change = "Paint it red again." }, { path = "drafts/seals.md", change = "Paint it red again." }] }]

[[reply]]
task = "rule"
when = ["Be kind."]
rulings = [{ dispute = 1, decision = "uphold", reason = "Every story is kind already." }]

[[reply]]
task = "rule"
subject = "."
rulings = [{ dispute = 1, decision = "uphold", reason = "Two stories show the mitten.", orders = [
  { path = "drafts/ferry.md", change = "Paint it blue." }, { path = "drafts/seals.md", change = "Paint it blue." }] }]

[[reply]]
task = "rule"
rulings = [{ dispute = 1, decision = "uphold", reason = "The pitch is right.", orders = [
  { path = "drafts/seals.md", change = "Rewrite this pitch." }, { path = "drafts/ferry.md", change = "Rewrite this pitch." }] }]

[[reply]]
task = "front-page"
summary = "Led with the ferry."
files = [{ path = "edition/front-page.md", text = "The Island Post\n" }]
`

// contradictionReplies makes the checker flag the first version of sealsDraft, with both passages.
const contradictionReplies = `[[reply]]
role = "critic"
subject = "seals"
unless = ["The new seals story"]
flags = [{ target = "drafts/seals.md", against = "pitches/seals.md", severity = "revise", reason = "The count is missing.", quote = "a red mitten", against_quote = "40 seals" }]
`

// runMittenCouncil runs the newsroom with the replies above. checkerReplies may be empty.
func (s shell) runMittenCouncil(checkerReplies string, runFlags ...string) shell {
	paper := s.initNewsroom()
	paper.writeFile("departments/writer/replies.toml", mittenWriterReplies)
	paper.writeFile("departments/editor/replies.toml", mittenEditorReplies)
	paper.writeFile("departments/checker/replies.toml", checkerReplies+"\n")
	paper.runSpiral("commit")
	paper.runSpiral(append([]string{"run"}, runFlags...)...)
	return paper
}

// addProjectNote leaves a note on the whole project, and returns its short ID.
func (s shell) addProjectNote(text string, flags ...string) string {
	return queryJSON[query.Note](s, append([]string{"note", text}, flags...)...)[0].ID.Short()
}

func (s shell) requireMittenColour(expectedColour string, paths ...string) {
	s.t.Helper()
	for _, path := range paths {
		s.requireContains(s.readFile(path), expectedColour+" mitten")
	}
}

// requireNotes requires that the standing notes are expectedNotes, each formatted as "STATUS: TEXT".
func (s shell) requireNotes(expectedNotes ...string) []query.Note {
	s.t.Helper()
	notes := queryJSON[query.Note](s, "notes")
	var actualNotes []string
	for _, note := range notes {
		actualNotes = append(actualNotes, string(note.Status)+": "+note.Text)
	}
	if !slices.Equal(actualNotes, expectedNotes) {
		s.t.Fatalf("the standing notes are %q, expected %q", actualNotes, expectedNotes)
	}
	return notes
}

// requireLacks fails the test if text contains any of substrings.
func (s shell) requireLacks(text string, substrings ...string) {
	s.t.Helper()
	for _, substring := range substrings {
		if strings.Contains(text, substring) {
			s.t.Errorf("unexpected %q in:\n%s", substring, text)
		}
	}
}
