package cli_test

import (
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/query"
)

func TestProjectNoteIsRoutedListedAndWithdrawn(t *testing.T) {
	t.Parallel()
	paper := newShell(t).runMittenCouncil("")
	paper.requireContains(paper.runSpiral("notes"), "No note stands")
	noteID := paper.addProjectNote(blueNote)
	paper.requireNotes("pending: " + blueNote)
	paper.requireContains(paper.runSpiral("__complete", "notes", "withdraw", ""), noteID+"\t"+blueNote)

	output := paper.runSpiral("run")
	paper.requireContains(output, "editor: route a note on the whole project", "editor: order a revision of "+ferryDraft)
	paper.requireLacks(output, "routed to no artifact")
	paper.requireMittenColour("blue", ferryDraft, sealsDraft)
	note := paper.requireNotes("applied: " + blueNote)[0]
	paper.requireEqual("the revised files", strings.Join(note.RevisedPaths, " "), ferryDraft+" "+sealsDraft)
	paper.requireContains(paper.runSpiral("notes"), "NOTE "+noteID, "on the whole project · applied", "revised  "+ferryDraft+", "+sealsDraft)
	paper.requireContains(paper.runSpiral("calls"), "1 standing note")
	paper.requireContains(paper.runSpiral("show", noteID), "order    "+sealsDraft+": Paint it blue.")
	paper.requireCauses(sealsDraft, "write "+sealsDraft, "order a revision of "+sealsDraft, "route a note on the whole project", "leave a note on the whole project")
	paper.requireContains(paper.runSpiral("report", "--all"), "None has been found.")

	paper.requireContains(paper.runSpiral("undo", noteID, "--dry-run"), "3 tasks: editor/rule/., writer/draft/ferry, writer/draft/seals")
	paper.requireContains(paper.runSpiral("notes", "withdraw", noteID), "Withdrew note "+noteID)
	paper.requireNotes()
	paper.requireContains(paper.requireRejected(3, "notes", "withdraw", noteID), "has been withdrawn", "spiral notes")
	paper.requireContains(paper.requireRejected(3, "undo", noteID, "--yes"), "has been withdrawn")
	paper.requireContains(paper.runSpiral("run"), "editor: route the withdrawal of a note")
	paper.requireMittenColour("red", ferryDraft, sealsDraft)
	paper.requireCauses(sealsDraft, "write "+sealsDraft, "order a revision of "+sealsDraft, "route the withdrawal of a note", "withdraw a note on the whole project", "leave a note on the whole project")
	paper.requireContains(paper.runSpiral("report", "--all"), "None has been found.")
	paper.runSpiral("verify")
}

func (s shell) requireCauses(path string, expectedHeadlines ...string) {
	s.t.Helper()
	var headlines []string
	for _, event := range queryJSON[struct{ Headline string }](s, "log", "--why", path) {
		headlines = append(headlines, event.Headline)
	}
	s.requireEqual("the causes of "+path, strings.Join(headlines, "\n"), strings.Join(expectedHeadlines, "\n"))
}

func TestDailiesAndReviewListNotesWithTheirOrders(t *testing.T) {
	t.Parallel()
	paper := newShell(t).runMittenCouncil("", "--until", "copy")
	paper.runSpiral("notes", "withdraw", paper.addProjectNote("Make it green."))
	noteID := paper.addProjectNote(blueNote)
	paper.runSpiral("run")
	dailies := paper.runSpiral("dailies", "press")
	paper.requireContains(dailies, "The whole project: ", "left the note: "+blueNote, "Routed: Two stories", "Order for `drafts/seals.md`: Paint it blue.", "Make it green. Withdrawn by")
	paper.requireLacks(dailies, "flagged")
	review := paper.runSpiral("review")
	paper.requireContains(review, "Standing notes", "(2 files revised): "+blueNote, "spiral notes withdraw "+noteID)
	paper.requireLacks(review, "): Make it green.")
}

func TestUndoOfAnAppliedNoteWithdrawsIt(t *testing.T) {
	t.Parallel()
	paper := newShell(t).runMittenCouncil("")
	noteID := queryJSON[query.Note](paper, "note", ferryDraft, "Rewrite this pitch.")[0].ID.Short()
	paper.runSpiral("run")
	paper.requireEqual("the revised files", strings.Join(paper.requireNotes("applied: Rewrite this pitch.")[0].RevisedPaths, " "), ferryDraft)
	paper.requireContains(paper.runSpiral("undo", noteID, "--yes"), "1 task: writer/draft/ferry")
	paper.requireNotes()
	paper.requireContains(paper.runSpiral("log", "-n", "1"), "withdraw a note on "+ferryDraft, "“Rewrite this pitch.”")
	paper.requireContains(paper.runSpiral("status"), "revising")
}

func TestMistakenNoteArgumentsRecordNothing(t *testing.T) {
	t.Parallel()
	paper := newShell(t).runMittenCouncil("")
	paper.writeFile("my scratch file", "Text.\n")
	for _, test := range []struct {
		args            []string
		exitCode        int
		expectedMessage string
	}{
		{nil, 2, "note takes [PATH] TEXT"},
		{[]string{" "}, 2, "must have 1 to"},
		{[]string{ferryDraft}, 2, "is a path, and the note has no text"},
		{[]string{"drafts"}, 2, "is a path"},
		{[]string{"my scratch file"}, 2, "is a path"},
		{[]string{"draft/fery.md"}, 2, "is a path"},
		{[]string{"draft/fery.md", "Shorter."}, 1, "the log has no file or directory"},
		{[]string{"make", "it", "blue"}, 2, "text in quotes"},
		{[]string{"drafts", "are", "too", "long"}, 2, "text in quotes"},
		{[]string{"list"}, 2, "Run `spiral notes`"},
		{[]string{"withdraw", "7K3QZ9XW"}, 2, "spiral notes withdraw"},
	} {
		paper.requireContains(paper.requireRejected(test.exitCode, append([]string{"note"}, test.args...)...), test.expectedMessage)
	}
	paper.requireContains(paper.requireRejected(1, "notes", "withdraw", "NOSUCHID"), "spiral notes")
	paper.requireContains(paper.requireRejected(1, "notes", "withdraw", paper.listEvents()[0].ID), "not a person's note")
}

func TestNoteThatIsRoutedToNoArtifactIsReported(t *testing.T) {
	t.Parallel()
	paper := newShell(t).runMittenCouncil("")
	noteID := paper.addProjectNote("Be kind.")
	expectedMessage := "Note " + noteID + " was routed to no artifact: Be kind."
	paper.requireLacks(paper.runSpiral("status"), expectedMessage)
	paper.requireContains(paper.runSpiral("run"), expectedMessage)
	paper.requireContains(paper.runSpiral("status"), expectedMessage)
	paper.requireNotes("unrouted: Be kind.")
	paper.runSpiral("notes", "withdraw", noteID)
	paper.requireLacks(paper.runSpiral("status"), expectedMessage)
}

func TestFlagShowsBothQuotesAndItsOrders(t *testing.T) {
	t.Parallel()
	paper := newShell(t).runMittenCouncil(contradictionReplies)
	flagID := paper.listEvents()[slices.IndexFunc(paper.listEvents(), func(e loggedEvent) bool { return e.Type == events.FlagRaised })].ID
	for _, args := range [][]string{{"log"}, {"log", "--why", sealsDraft}, {"show", flagID}, {"dailies", "copy"}} {
		paper.requireContains(paper.runSpiral(args...), "“a red mitten”", "“40 seals”", "pitches/seals.md")
	}
	disputes := queryJSON[struct{ Disputes []query.Dispute }](paper, "dailies", "copy")[0].Disputes
	if len(disputes) != 1 || len(disputes[0].Orders) != 1 || disputes[0].Orders[0].Path != ferryDraft {
		t.Errorf("got the disputes %+v, expected one with an order for %s", disputes, ferryDraft)
	}
	if defects := queryJSON[query.Report](paper, "report", "--all")[0].Defects; len(defects) != 1 || defects[0].Count != 1 || defects[0].Example != "The count is missing." {
		t.Errorf("got the defects %+v, expected the FLAG once", defects)
	}
	b := paper.startBoard()
	b.requirePageText("/dailies?gate=copy", "Checker raised a flag", "“a red mitten”", "“40 seals”", "Ruling: upheld", "Ferry : Rewrite this pitch.")
	b.requirePageText("/margins?path="+ferryDraft, "Editor ordered a revision", "Rewrite this pitch.", "For: The count is missing.")
	b.requirePageText("/why?path="+ferryDraft, "Checker flagged", "“40 seals”", "Editor ruled", "Editor ordered a revision of", "Writer revised")
}

func TestReportOmitsARulingAgainstWorkThatObeysANote(t *testing.T) {
	t.Parallel()
	paper := newShell(t).runMittenCouncil(`[[reply]]
role = "critic"
subject = "seals"
when = ["+The seals story has a blue mitten"]
flags = [{ target = "drafts/seals.md", severity = "revise", reason = "The pitch has no blue." }]`)
	paper.replaceInFile("departments/writer/replies.toml", `unless = ["Paint it red again."]`, `unless = ["Rewrite this pitch."]`)
	paper.runSpiral("commit")
	paper.addProjectNote(blueNote)
	paper.requireContains(paper.runSpiral("run"), "rule that drafts/seals.md is revised")
	paper.requireContains(paper.runSpiral("report", "--all"), "None has been found.")
}

func TestReportCountsFindingsOnlyInWorkThatNoNoteRevises(t *testing.T) {
	t.Parallel()
	paper := newShell(t).runMittenCouncil("")
	paper.writeFile("departments/writer/rubric.md", "Does it match the pitch?\n")
	paper.writeFile("departments/writer/replies.toml", mittenWriterReplies+`
[[reply]]
role = "critic"
when = ["blue mitten"]
findings = [{ path = "drafts/{subject}.md", problem = "The pitch has no blue." }]

[[reply]]
role = "resolver"
summary = "Kept it blue."
files = [{ path = "drafts/{subject}.md", text = "The {subject} story has a blue mitten.\n" }]
`)
	paper.runSpiral("commit")
	paper.addProjectNote(blueNote)
	paper.runSpiral("run")
	paper.commitPitch("main", "regatta", "The regatta is on.")
	report := queryJSON[query.Report](paper, "report", "--all")[0]
	if len(report.Defects) != 1 || report.Defects[0].Count != 1 || report.Defects[0].FoundBy != query.ByCritic {
		t.Errorf("got the defects %+v, expected only the finding in %s", report.Defects, regattaDraft)
	}
	if i := slices.IndexFunc(report.Critics, func(stats query.CriticStats) bool { return stats.Department == "writer" }); i < 0 || report.Critics[i].DisagreementCount != 3 {
		t.Errorf("got the critics %+v, expected the writer's to disagree 3 times", report.Critics)
	}
}

func TestBoardLeavesListsAndWithdrawsNotes(t *testing.T) {
	t.Parallel()
	paper := newShell(t).runMittenCouncil("", "--until", "copy")
	b := paper.startBoard()
	b.requireContains(b.getPage("/"), `id="project-note-form"`)
	b.requireRefused("must have 1 to", "project-note", "text", " ")
	note := b.requireEvent(events.FlagRaised, "project-note", "text", blueNote+" <b>Now</b>")
	b.requirePageText("/calls", "Standing notes 1", "The whole project pending", blueNote+" <b>Now</b>", "Withdraw the note")
	paper.runSpiral("run")
	b.requirePageText("/calls", "The whole project applied", "Two stories show the mitten.", "2 files revised")
	b.requirePageText("/", "Editor routed a note on the project", "Also ordered a revision of")
	b.requirePageText("/dailies", "The whole project", "left a note", "Ruling: routed", "Ferry : Paint it blue.", "Seals : Paint it blue.")
	b.requirePageText("/undo?event="+note.ID, "Editor Writer will go over 3 tasks again")
	b.requireEvent(events.FlagResolved, "withdraw", "note", note.ID)
	b.requireRefused("has been withdrawn", "withdraw", "note", note.ID)
	b.requirePageText("/", "withdrew a note on the project", blueNote)
	paper.requireNotes()
	b.crawlPages()
}

func TestProjectNoteWakesTheWritersOfACouncilWithoutADirector(t *testing.T) {
	t.Parallel()
	paper := newShell(t).runMittenCouncil("")
	paper.writeFile("departments/editor/allowlist.toml", "writes = ['edition/']\npowers = ['producer']\n")
	paper.writeFile("departments/editor/subscriptions.toml", "[[task]]\nname = 'front-page'\ngate = 'press'\npaths = ['drafts/*.md']\ntarget = 'edition/front-page.md'\n")
	paper.runSpiral("commit")
	noteID := paper.addProjectNote(blueNote)
	paper.requireNotes("pending: " + blueNote)
	paper.runSpiral("run")
	paper.requireEqual("the revised files", strings.Join(paper.requireNotes("applied: " + blueNote)[0].RevisedPaths, " "), ferryDraft+" "+sealsDraft)
	paper.requireContains(paper.runSpiral("undo", noteID, "--yes"), "makes stale 4 tasks")
	paper.runSpiral("run")
	paper.requireMittenColour("red", ferryDraft, sealsDraft)
}
