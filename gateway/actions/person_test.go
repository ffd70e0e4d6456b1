package actions_test

import (
	"errors"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/actions"
	. "spiral/gateway/gatewaytest"
)

const pitchPath = "pitches/harbour.md"

// requireHead fails the test if an event was appended after expected.
func requireHead(t *testing.T, c *Clone, expected events.Hash) {
	t.Helper()
	if c.Head() != expected {
		t.Fatalf("the head is %s, expected %s", c.Head(), expected)
	}
}

// planUndo plans the undo of the event with the given id.
func planUndo(c *Clone, id events.ID) (*actions.UndoPlan, error) {
	row, _ := c.Gateway.State().GetEvent(id)
	return c.Person.PlanUndo(row.Commit)
}

func undoEvent(t *testing.T, c *Clone, id events.ID) events.ID {
	t.Helper()
	plan, err := planUndo(c, id)
	Must(t, err)
	event, err := c.Person.ApplyUndo(t.Context(), plan)
	Must(t, err)
	c.UpdateCheckout()
	return event.ID
}

func TestAskAcceptsOneAnswerUntilItIsUndone(t *testing.T) {
	c := NewClone(t, nil)
	askID := c.OpenAsk()
	requireAnswer := func(expected string) {
		t.Helper()
		if ask, _ := c.Gateway.State().GetAsk(askID); ask.Answer != expected || ask.IsOpen() != (expected == "") {
			t.Fatalf("got %+v, expected the answer %q", ask, expected)
		}
	}
	answer, err := c.Person.AnswerAsk(t.Context(), askID, " Yes! ")
	Must(t, err)
	requireAnswer("yes")
	_, err = c.Person.AnswerAsk(t.Context(), askID, "no")
	RequireFault(t, err, fault.Refused, fault.UndoAnswer)

	undoID := undoEvent(t, c, answer.ID)
	requireAnswer("")
	undoEvent(t, c, undoID)
	requireAnswer("yes")
}

func TestInvalidAnswerIsNotRecorded(t *testing.T) {
	c := NewClone(t, nil)
	revision, askID := c.Gateway.State().Head().ID, c.OpenAsk()
	previousHead, errUnusable := c.Head(), errors.New("unusable answer")
	_, err := c.Person.AnswerAsk(t.Context(), revision, "yes")
	RequireFault(t, err, fault.Failed, fault.ListCallSheet)
	for _, text := range []string{" \n", strings.Repeat("x", actions.MaxTextBytes+1)} {
		_, err = c.Person.AnswerAsk(t.Context(), askID, text)
		RequireFault(t, err, fault.Usage, fault.QuoteText)
	}
	c.Person.CheckAnswer = func(*state.State, *state.Ask, string) error { return errUnusable }
	if _, err = c.Person.AnswerAsk(t.Context(), askID, "maybe"); !errors.Is(err, errUnusable) {
		t.Errorf("got error %v, expected that of CheckAnswer", err)
	}
	requireHead(t, c, previousHead)
}

func TestNoteIsAssignedToTheWriterUntilItIsUndone(t *testing.T) {
	c := NewClone(t, nil)
	for _, path := range []string{"drafts/harbour/missing.md", pitchPath} {
		_, err := c.Person.AddNote(t.Context(), path, "", "Shorter.")
		RequireFault(t, err, fault.Failed)
	}
	note := c.AddNote(Story, "Shorter.")
	if flag, _ := c.Gateway.State().GetFlag(note); !flag.Open || !flag.ByPerson || flag.AssignedTask.Department() != "writer" {
		t.Errorf("got %+v, expected a person's open FLAG for the writer", flag)
	}
	undoEvent(t, c, note)
	if flag, _ := c.Gateway.State().GetFlag(note); flag.Open {
		t.Error("the FLAG is still open after its undo")
	}
	_, err := planUndo(c, note)
	RequireFault(t, err, fault.Refused, fault.ListNotes)
}

func TestFreezeBlocksDepartmentsUntilItIsUndone(t *testing.T) {
	c := NewClone(t, nil)
	_, err := c.Person.SetLock(t.Context(), "missing/", events.Freeze)
	RequireFault(t, err, fault.Failed)
	freeze, err := c.Person.SetLock(t.Context(), "drafts/", events.Freeze)
	Must(t, err)
	if repeatedEvent, err := c.Person.SetLock(t.Context(), Story, events.Freeze); repeatedEvent != nil || err != nil {
		t.Errorf("a second freeze returned %v, %v; expected no event", repeatedEvent, err)
	}
	_, err = WriteArtifact(t, c.Gateway, "writer", Story, "Rewritten.\n")
	RequireFault(t, err, fault.Refused)

	undoEvent(t, c, freeze.ID)
	c.WriteAsDepartment(Story, "Rewritten.\n")
}

func TestUndoRestoresFilesOnlyIfTheyAreUnchangedSince(t *testing.T) {
	c := NewClone(t, nil)
	secondID, thirdID := c.WriteAsDepartment(Story, "Second.\n"), c.WriteAsDepartment(Story, "Third.\n")
	_, err := planUndo(c, secondID)
	RequireFault(t, err, fault.Refused, fault.UndoLaterEvent)

	undoID := undoEvent(t, c, thirdID)
	c.RequireFile(Story, "Second.\n")
	redoID := undoEvent(t, c, undoID)
	c.RequireFile(Story, "Third.\n")

	outdatedPlan, err := planUndo(c, redoID)
	Must(t, err)
	c.CommitFile(Story, "A person's edit.\n")
	_, err = c.Person.ApplyUndo(t.Context(), outdatedPlan)
	RequireFault(t, err, fault.Refused, fault.UndoLaterEvent)
	c.VerifyRepo()
}

func TestProjectNoteInAnOlderFormatNamesTheUpgrade(t *testing.T) {
	settings := strings.Replace(CouncilFiles()[events.SettingsFile], "format = 3", "format = 2", 1)
	c := NewClone(t, map[string]string{events.SettingsFile: settings})
	_, err := c.Person.AddProjectNote(t.Context(), "Shorter.")
	RequireFault(t, err, fault.Refused, fault.PreviewUpgrade)
	note := c.AddNote(Story, "Shorter.")
	c.AppendDraft(gateway.Draft{Actor: events.Actor{Name: "writer"}, Target: Story, Payload: &events.Resolution{Flag: note, Reason: "Shortened."}})
	_, err = c.Person.WithdrawNote(t.Context(), note)
	RequireFault(t, err, fault.Refused, fault.PreviewUpgrade)
}
