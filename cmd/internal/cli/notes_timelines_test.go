package cli_test

import (
	"fmt"
	"testing"
)

const regattaDraft = "drafts/regatta.md"

// newForkedMittenCouncil returns a finished council with the fork "other", which has changed nothing.
func newForkedMittenCouncil(t *testing.T) shell {
	t.Parallel()
	paper := newShell(t).runMittenCouncil("")
	paper.runSpiral("fork", "other")
	return paper
}

// commitPitch writes the pitch of story on timeline, and runs that timeline.
func (s shell) commitPitch(timeline, story, text string) {
	s.runGit("switch", "-q", timeline)
	s.writeFile("pitches/"+story+".md", text+"\n")
	s.runSpiral("commit")
	s.runSpiral("run")
	s.runGit("switch", "-q", "main")
}

func (s shell) promoteAndRun(flags ...string) {
	s.runSpiral(append([]string{"promote", "other"}, flags...)...)
	s.runSpiral("run")
	s.runSpiral("verify")
}

func TestNoteOnMainReachesWorkFromAFork(t *testing.T) {
	for _, isRoutedFirst := range []bool{true, false} {
		t.Run(fmt.Sprint("routed before the promotion: ", isRoutedFirst), func(t *testing.T) {
			paper := newForkedMittenCouncil(t)
			paper.commitPitch("fork/other", "regatta", "The regatta is on.")
			if paper.addProjectNote(blueNote); isRoutedFirst {
				paper.runSpiral("run")
			}
			paper.promoteAndRun()
			paper.requireMittenColour("blue", ferryDraft, sealsDraft, regattaDraft)
			if note := paper.requireNotes("applied: " + blueNote)[0]; len(note.Orders) != 2 {
				t.Errorf("got the orders %+v, expected 2", note.Orders)
			}
		})
	}
}

func TestPromotionConflictsWithAnOrderOnMain(t *testing.T) {
	paper := newForkedMittenCouncil(t)
	paper.commitPitch("fork/other", "ferry", "Rewrite this pitch.")
	paper.addProjectNote(blueNote)
	paper.runSpiral("run")
	paper.requireContains(paper.captureOutput(3, "promote", "other"), ferryDraft, `left the note "`+blueNote+`" on main`)
	paper.promoteAndRun("--prefer", "fork")
	paper.requireNotes("applied: " + blueNote)
	paper.requireMittenColour("blue", ferryDraft, sealsDraft)
}

func TestNoteOnAForkStandsOnMainUntilWithdrawn(t *testing.T) {
	paper := newForkedMittenCouncil(t)
	noteID := paper.addProjectNote(blueNote, "--timeline", "other")
	paper.runSpiral("run", "--timeline", "other")
	paper.commitPitch("main", "regatta", "The regatta is on.")
	paper.requireMittenColour("red", regattaDraft)
	paper.promoteAndRun()
	paper.requireNotes("applied: " + blueNote)
	paper.requireMittenColour("blue", ferryDraft, sealsDraft, regattaDraft)

	paper.runSpiral("notes", "withdraw", noteID)
	paper.runSpiral("run")
	paper.requireMittenColour("red", ferryDraft, sealsDraft)
	// A second promotion does not restore the note.
	paper.commitPitch("fork/other", "library", "The library opens on Sundays.")
	paper.promoteAndRun()
	paper.requireNotes()
	paper.requireMittenColour("red", ferryDraft, sealsDraft)
}

func TestWithdrawalOnEitherTimelineSurvivesAPromotion(t *testing.T) {
	for _, timeline := range []string{"main", "other"} {
		t.Run(timeline, func(t *testing.T) {
			t.Parallel()
			paper := newShell(t).runMittenCouncil("")
			noteID := paper.addProjectNote(blueNote)
			paper.runSpiral("run")
			paper.runSpiral("fork", "other")
			paper.runSpiral("notes", "withdraw", noteID, "--timeline", timeline)
			paper.runSpiral("run", "--timeline", timeline)
			paper.promoteAndRun()
			paper.requireNotes()
			paper.requireMittenColour("red", ferryDraft, sealsDraft)
		})
	}
}

func TestNotesSurviveReinit(t *testing.T) {
	t.Parallel()
	paper := newShell(t).runMittenCouncil("")
	reinitWithout := func(path string) {
		paper.writeFile(path, "Private.\n")
		paper.runSpiral("commit", path)
		paper.runSpiral("reinit", "--path", path, "--yes")
	}
	noteID := paper.addProjectNote(blueNote)
	reinitWithout("first.md")
	paper.requireNotes("pending: " + blueNote)
	paper.runSpiral("run")
	paper.requireMittenColour("blue", ferryDraft, sealsDraft)
	reinitWithout("second.md")
	if note := paper.requireNotes("unverified: " + blueNote)[0]; len(note.Orders) != 2 {
		t.Errorf("got the orders %+v, expected 2", note.Orders)
	}
	paper.runSpiral("undo", noteID, "--yes")
	reinitWithout("third.md")
	paper.requireNotes()
	paper.runSpiral("run")
	paper.requireMittenColour("red", ferryDraft, sealsDraft)
	paper.runSpiral("verify")
}
