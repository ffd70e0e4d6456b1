package remote_test

import (
	"testing"

	"spiral/events"
	"spiral/gateway"
	. "spiral/gateway/gatewaytest"
)

func addProjectNote(t *testing.T, c *Clone, text string) events.ID {
	t.Helper()
	note, err := c.Person.AddProjectNote(t.Context(), text)
	Must(t, err)
	return note.ID
}

// routeNote appends the Director's ruling on note, with an order for Story.
func routeNote(t *testing.T, c *Clone, note events.ID) {
	t.Helper()
	Must(t, c.Gateway.Append(t.Context(), func(tx *gateway.Tx) error {
		director := events.Actor{Name: "editor"}
		ruling, err := tx.Add(gateway.Draft{Cause: note, Actor: director, Payload: &events.Ruling{Decision: events.Uphold, Reason: "One story."}})
		if err != nil {
			return err
		}
		_, err = tx.Add(gateway.Draft{Cause: ruling, Actor: director, Target: Story, Payload: &events.Ruling{Decision: events.Uphold, Reason: "Paint it.", OrderFor: note}})
		return err
	}))
}

func TestSyncKeepsProjectNotesAndTheirOrders(t *testing.T) {
	_, first := NewTeam(t)
	second := first.CloneWithKeys()
	remoteNote, localNote := addProjectNote(t, first, "Shorter."), addProjectNote(t, second, "Blue.")
	routeNote(t, second, localNote)
	first.MustSync()
	if report := second.MustSync(); report.ReappendedCount != 3 {
		t.Errorf("got %+v, expected three reappended events", report)
	}
	s := second.Gateway.State()
	if notes := s.ListNotes(); len(notes) != 2 || notes[0].RaiseEvent.ID != remoteNote || !notes[0].AwaitsRuling() || notes[1].RaiseEvent.ID != localNote {
		t.Errorf("got the notes %+v, expected %s and then %s", notes, remoteNote, localNote)
	}
	if orders := s.ListOrders(localNote); len(orders) != 1 || !orders[0].Open {
		t.Errorf("got the orders %+v, expected one that is open", orders)
	}
	second.VerifyRepo()
}

func TestSyncSupersedesWorkForANoteThatWasWithdrawnFirst(t *testing.T) {
	_, first := NewTeam(t)
	projectNote, fileNote := addProjectNote(t, first, "Blue."), first.AddNote(Story, "Shorter.")
	first.MustSync()
	second := first.CloneWithKeys()
	second.WriteAsDepartment(Story, "Short.\n") // its cause is the newest event, fileNote
	routeNote(t, second, projectNote)
	for _, note := range []events.ID{projectNote, fileNote} {
		_, err := first.Person.WithdrawNote(t.Context(), note)
		Must(t, err)
	}
	first.MustSync()
	if superseded := second.MustSync().SupersededEvents; len(superseded) != 3 {
		t.Errorf("got the superseded events %+v, expected the revision, the ruling and the order", superseded)
	}
	second.RequireFile(Story, StoryText)
	if s := second.Gateway.State(); len(s.ListNotes())+len(s.ListOrders(projectNote)) > 0 {
		t.Errorf("got the notes %+v and the orders %+v, expected none", s.ListNotes(), s.ListOrders(projectNote))
	}
	second.VerifyRepo()
}

func TestSyncSupersedesABatchWithATaskThatAnotherCloneWoke(t *testing.T) {
	const harbourTask, ferryTask = "writer/draft/harbour", "writer/draft/ferry"
	_, first := NewTeam(t)
	first.CommitFile("pitches/ferry.md", "The ferry.\n")
	first.MustSync()
	second := first.CloneWithKeys()
	recordWake := func(c *Clone, wake *events.Wake) events.ID {
		return c.AppendDraft(gateway.Draft{Actor: events.Actor{Name: "writer"}, Gate: "draft", Trace: events.NewKey(events.NewID().String()).String(), Payload: wake})
	}
	recordWake(first, &events.Wake{Task: ferryTask, Outcome: events.Worked})
	batch := recordWake(second, &events.Wake{Task: harbourTask, Outcome: events.Worked, Batch: []events.BatchedWake{
		{Cause: second.Gateway.State().Head().ID, Task: ferryTask, Outcome: events.Worked},
	}})
	first.MustSync()
	if superseded := second.MustSync().SupersededEvents; len(superseded) != 1 || superseded[0].ID != batch {
		t.Errorf("got the superseded events %+v, expected %s", superseded, batch)
	}
}
