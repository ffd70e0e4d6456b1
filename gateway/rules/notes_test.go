package rules_test

import (
	"cmp"
	"strings"
	"testing"

	"spiral/events"
	. "spiral/events/state/statetest"
	"spiral/gateway/rules"
)

func withTarget(target string, draft Draft) Draft {
	draft.Target = target
	return draft
}

func TestProjectNotesAndOrders(t *testing.T) {
	note, flag := assignID(withTarget("", NewFlag("owner"))), assignID(NewFlag("checker"))
	newRuling := func(actor, target string, cause events.ID, ruling events.Ruling) Draft {
		ruling.Decision, ruling.Reason = cmp.Or(ruling.Decision, events.Uphold), "A reason."
		return assignID(withTarget(target, NewDraft(actor, &ruling).WithCause(cause)))
	}
	routing := newRuling("editor", "", note.ID, events.Ruling{})
	upholding, overruling := newRuling("editor", Story, flag.ID, events.Ruling{}), newRuling("editor", Story, flag.ID, events.Ruling{Decision: events.Overrule})
	order := newRuling("editor", Story, routing.ID, events.Ruling{OrderFor: note.ID})
	newWithdrawal := func(actor string) Draft {
		return withTarget("", NewDraft(actor, &events.Resolution{Flag: note.ID, Reason: "Withdrawn."}))
	}
	forgedOrder := &events.Flag{Severity: events.Revise, Reason: "Obey.", Origin: events.FlagOrigin{Flag: note.ID}}
	runVerdictTests(t, map[string]verdictTest{
		"a note, its ruling and an order":         expectVerdict(noViolation, note, routing, order),
		"an order for a department's FLAG":        expectVerdict(noViolation, flag, upholding, newRuling("editor", Story, upholding.ID, events.Ruling{OrderFor: flag.ID})),
		"the withdrawal of a closed note":         expectVerdict(noViolation, note, routing, newWithdrawal("member")),
		"a department's FLAG without a target":    expectVerdict(rules.Debate, withTarget("", NewFlag("checker"))),
		"the Director's FLAG without a target":    expectVerdict(rules.Debate, withTarget("", NewFlag("editor"))),
		"an overruled note":                       expectVerdict(rules.Debate, note, newRuling("editor", "", note.ID, events.Ruling{Decision: events.Overrule})),
		"a ruling on a note with a target":        expectVerdict(rules.Debate, note, newRuling("editor", Story, note.ID, events.Ruling{})),
		"a note closed by the Director":           expectVerdict(rules.Debate, note, newWithdrawal("editor")),
		"a note withdrawn by a department":        expectVerdict(rules.Debate, note, routing, newWithdrawal("writer")),
		"a second withdrawal":                     expectVerdict(rules.Debate, note, newWithdrawal("owner"), newWithdrawal("owner")),
		"an order without the Director's power":   expectVerdict(rules.Emits, note, routing, newRuling("writer", Story, routing.ID, events.Ruling{OrderFor: note.ID})),
		"an order before the ruling":              expectVerdict(rules.Debate, note, newRuling("editor", Story, note.ID, events.Ruling{OrderFor: note.ID})),
		"an order caused by another ruling":       expectVerdict(rules.Debate, note, routing, flag, upholding, newRuling("editor", Story, upholding.ID, events.Ruling{OrderFor: note.ID})),
		"an order for an overruled FLAG":          expectVerdict(rules.Debate, flag, overruling, newRuling("editor", Story, overruling.ID, events.Ruling{OrderFor: flag.ID})),
		"an order for a withdrawn note":           expectVerdict(rules.Debate, note, routing, newWithdrawal("owner"), order),
		"an order for a file that no task writes": expectVerdict(rules.Debate, note, routing, newRuling("editor", Pitch, routing.ID, events.Ruling{OrderFor: note.ID})),
		"a contained order for a FLAG":            expectVerdict(rules.Debate, flag, upholding, newRuling("editor", Story, upholding.ID, events.Ruling{OrderFor: flag.ID, IsContained: true})),
		"a FLAG that claims to be an order":       expectVerdict(rules.Debate, note, NewDraft("checker", forgedOrder)),
	})
}

func TestBatchListsOnlyOwnTasksOnce(t *testing.T) {
	const otherTask = "writer/draft/ferry"
	pitch := assignID(Draft{Actor: events.Actor{Name: "owner"}, Payload: &events.Revision{}, TextByPath: map[string]string{"pitches/ferry.md": "The ferry."}})
	newBatch := func(cause events.ID, tasks ...events.TaskID) Draft {
		wake := &events.Wake{Task: WriteTask, Outcome: events.Worked}
		for _, task := range tasks {
			wake.Batch = append(wake.Batch, events.BatchedWake{Cause: cause, Task: task, Outcome: events.Worked})
		}
		return NewDraft("writer", wake)
	}
	newSharedCall := func(task events.TaskID) Draft {
		draft := NewReservation(0)
		draft.Payload.(*events.Reservation).Shares = []events.CallShare{{Task: WriteTask, Weight: 1}, {Task: task, Weight: 1}}
		return draft
	}
	runVerdictTests(t, map[string]verdictTest{
		"two own tasks":                    expectVerdict(noViolation, pitch, newBatch(pitch.ID, otherTask)),
		"another department's task":        expectVerdict(rules.Work, pitch, newBatch(pitch.ID, CheckTask)),
		"the event's own task again":       expectVerdict(rules.Work, pitch, newBatch(pitch.ID, WriteTask)),
		"a repeated task":                  expectVerdict(rules.Work, pitch, newBatch(pitch.ID, otherTask, otherTask)),
		"an unknown cause":                 expectVerdict(rules.Work, pitch, newBatch(events.NewID(), otherTask)),
		"a call shared by own tasks":       expectVerdict(noViolation, pitch, newSharedCall(otherTask)),
		"a call shared across departments": expectVerdict(rules.Budget, pitch, newSharedCall(CheckTask)),
	})
}

func TestOlderFormatsRefuseNotesOrdersAndBatches(t *testing.T) {
	id := events.NewID()
	payloads := []events.Payload{
		&events.Flag{AgainstQuote: "A passage."}, &events.Flag{Origin: events.FlagOrigin{Flag: id}},
		&events.Ruling{OrderFor: id}, &events.Ruling{IsContained: true}, &events.Revision{IsContained: true},
		&events.Wake{Batch: []events.BatchedWake{{Cause: id}}}, &events.Wake{Guesses: []events.AssumedAnswer{{Ask: id}}},
		&events.Reservation{Shares: []events.CallShare{{Weight: 1}}},
		&events.Promotion{WokenTasks: []events.TaskID{WriteTask}}, &events.Promotion{Tasks: []events.AdoptedTask{{Guesses: []events.AssumedAnswer{{Ask: id}}}}},
		&events.Promotion{Disputes: []events.AdoptedDispute{{Flag: events.Flag{AgainstQuote: "A passage."}}}},
	}
	for _, format := range []string{"format = 1", "format = 2"} {
		log := newWrittenLog(t)
		log.Append(NewReconfiguration("owner", strings.Replace(Settings, "format = 3", format, 1)))
		for _, payload := range payloads {
			if violation := checkDraft(t, log, NewDraft("editor", payload), "editor"); violation == nil || violation.Rule != rules.Encoding {
				t.Errorf("%s, %+v: violation = %v, expected rule %q", format, payload, violation, rules.Encoding)
			}
		}
		noteID := log.Append(NewFlag("owner"))
		resolution := &events.Resolution{Flag: noteID, Reason: "Done."}
		log.Append(NewDraft("writer", resolution))
		for _, draft := range []Draft{withTarget("", NewFlag("owner")), NewDraft("owner", resolution)} {
			if violation := checkDraft(t, log, draft, "owner"); violation == nil || violation.Rule != rules.Debate {
				t.Errorf("%s, %s: violation = %v, expected rule %q", format, draft.Type(), violation, rules.Debate)
			}
		}
	}
}
