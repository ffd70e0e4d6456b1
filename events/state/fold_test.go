package state_test

import (
	"errors"
	"slices"
	"testing"

	"spiral/events"
	"spiral/events/state"
	. "spiral/events/state/statetest"
)

// newDraftedLog returns a log in which the story is written and reviewed, so that no task is due.
func newDraftedLog(t *testing.T) *Log {
	log := New(t)
	log.Append(log.NewRevision("writer", Story, "First."))
	log.Append(log.NewWake(WriteTask))
	log.Append(log.NewWake(CheckTask))
	return log
}

func checkDueTasks(t *testing.T, log *Log, expected ...events.TaskID) {
	t.Helper()
	var dueTasks []events.TaskID
	for task := range log.ListDueTasks() {
		dueTasks = append(dueTasks, task)
	}
	if !slices.Equal(dueTasks, expected) {
		t.Errorf("due tasks = %v, expected %v", dueTasks, expected)
	}
}

func TestLockTracksVersionAndWriter(t *testing.T) {
	log := New(t)
	for i, test := range []struct {
		writer, text, base string
		byPerson           bool
	}{
		{writer: "writer", text: "First."},
		{writer: "owner", text: "Edited.", base: "First.", byPerson: true},
		{writer: "member", text: "", base: "First.", byPerson: true},
		{writer: "writer", text: "Restored."},
	} {
		id := log.Append(log.NewRevision(test.writer, Story, test.text))
		lock := log.GetLock(Story)
		if lock.Version != i+1 || lock.Blob != HashText(test.text) || lock.Writer != test.writer || lock.ByPerson != test.byPerson || lock.Base != HashText(test.base) || lock.LastWrite.ID != id {
			t.Errorf("after %+v, the lock is %+v", test, lock)
		}
		if isListed := len(slices.Collect(log.ListLocks("drafts/"))) == 1; isListed != (test.text != "") {
			t.Errorf("after %+v, the story is listed: %t", test, isListed)
		}
	}
}

func TestProtectionDependsOnWriterFreezeAndOrigin(t *testing.T) {
	closeGate, freeze := NewDraft("editor", &events.GateClosing{}), NewDraft("owner", &events.LockChange{Action: events.Freeze})
	thaw, note := NewDraft("owner", &events.LockChange{Action: events.Thaw}), NewFlag("owner")
	for name, test := range map[string]struct {
		drafts   []Draft
		expected state.Protection
	}{
		"open gate":                    {nil, state.Unprotected},
		"person's edit":                {[]Draft{New(t).NewRevision("owner", Story, "Edited.")}, state.PersonWritten},
		"closed gate":                  {[]Draft{closeGate}, state.Frozen},
		"person's note after the gate": {[]Draft{closeGate, note}, state.Unprotected},
		"person's note after a freeze": {[]Draft{freeze, note}, state.Frozen},
		"thaw after a freeze":          {[]Draft{freeze, thaw}, state.Unprotected},
	} {
		log := newDraftedLog(t)
		for _, draft := range test.drafts {
			log.Append(draft)
		}
		head, _ := log.GetEvent(log.Head().ID)
		if got := log.GetProtection(log.GetLock(Story), head.Origin); got != test.expected {
			t.Errorf("%s: protection = %q, expected %q", name, got, test.expected)
		}
	}
}

func TestTaskIsDueWhileAnInputDiffersFromTheEvaluatedVersion(t *testing.T) {
	log := New(t)
	checkDueTasks(t, log, WriteTask)
	log.Append(log.NewRevision("writer", Story, "First."))
	log.Append(log.NewWake(WriteTask))
	checkDueTasks(t, log, CheckTask)

	staleWake := log.NewWake(CheckTask)
	log.Append(log.NewRevision("owner", Story, "Second."))
	log.Append(staleWake)
	checkDueTasks(t, log, CheckTask)

	log.Append(log.NewRevision("owner", Story, "First."))
	checkDueTasks(t, log)
}

func TestTaskIsDroppedAfterTheWakeForItsDeletedSubject(t *testing.T) {
	log := newDraftedLog(t)
	log.Append(log.NewRevision("owner", Pitch, ""))
	checkDueTasks(t, log, WriteTask)
	log.Append(log.NewWake(WriteTask))
	if _, exists := log.GetTask(WriteTask); exists || log.CountTasks("writer") != 0 {
		t.Errorf("task exists = %t, task count = %d, expected no task", exists, log.CountTasks("writer"))
	}
}

func TestFlagIsRoutedBySignerAndRuling(t *testing.T) {
	for name, test := range map[string]struct {
		signer   string
		decision events.Decision
		isOpen   bool
		dueTasks []events.TaskID
	}{
		"department": {signer: "checker", isOpen: true, dueTasks: []events.TaskID{RulingTask}},
		"upheld":     {signer: "checker", decision: events.Uphold, isOpen: true, dueTasks: []events.TaskID{WriteTask}},
		"overruled":  {signer: "checker", decision: events.Overrule},
		"Director":   {signer: "editor", isOpen: true, dueTasks: []events.TaskID{WriteTask}},
		"person":     {signer: "member", isOpen: true, dueTasks: []events.TaskID{WriteTask}},
	} {
		t.Run(name, func(t *testing.T) {
			log := newDraftedLog(t)
			id := log.Append(NewFlag(test.signer))
			if test.decision != "" {
				log.Append(NewDraft("editor", &events.Ruling{Decision: test.decision}).WithCause(id))
				log.Append(log.NewWake(RulingTask))
			}
			checkDueTasks(t, log, test.dueTasks...)
			flag, _ := log.GetFlag(id)
			if flag.IsBlocking() != test.isOpen || flag.AwaitsRuling() != slices.Contains(test.dueTasks, RulingTask) || flag.Decision != test.decision {
				t.Errorf("unexpected FLAG %+v", flag)
			}
			if test.isOpen {
				log.Append(NewDraft("writer", &events.Resolution{Flag: id}))
			}
			if openFlags := slices.Collect(log.ListOpenFlags()); len(openFlags) > 0 {
				t.Errorf("open FLAGs = %+v, expected none", openFlags)
			}
		})
	}
}

func TestAnswerWakesWaitingTasksUnlessItConfirmsTheGuess(t *testing.T) {
	for name, test := range map[string]struct {
		isGuessed bool
		answer    string
		dueTasks  []events.TaskID
	}{
		"answer":           {false, "no", []events.TaskID{WriteTask}},
		"confirmed guess":  {true, "no", nil},
		"overturned guess": {true, "yes", []events.TaskID{WriteTask}},
	} {
		t.Run(name, func(t *testing.T) {
			log := newDraftedLog(t)
			id := log.Append(NewQuestion())
			log.Append(log.NewWake(WriteTask, id))
			checkDueTasks(t, log)
			if test.isGuessed {
				log.Append(NewDraft("editor", &events.Guess{Text: "no"}).WithCause(id))
				checkDueTasks(t, log, WriteTask)
				log.Append(log.NewWake(WriteTask))
			}
			if ask, _ := log.GetAsk(id); !ask.IsAnswerable() || ask.IsOpen() == test.isGuessed || ask.WaiterCount != 1 {
				t.Errorf("before the answer, the ASK is %+v", ask)
			}
			log.Append(NewDraft("owner", &events.Answer{Text: test.answer}).WithCause(id))
			checkDueTasks(t, log, test.dueTasks...)
			pendingAsks := slices.AppendSeq(slices.Collect(log.ListOpenAsks()), log.ListGuessedAsks())
			if ask, _ := log.GetAsk(id); ask.IsAnswerable() || ask.Answer != test.answer || len(pendingAsks) > 0 {
				t.Errorf("after the answer, the ASK is %+v, and %d are pending", ask, len(pendingAsks))
			}
		})
	}
}

func TestFailedTransactionIsRolledBack(t *testing.T) {
	log := newDraftedLog(t)
	snapshot, errAborted := log.Snapshot(), errors.New("aborted")
	var flag events.ID
	err := log.RunAtomically(func() error {
		log.Append(log.NewRevision("owner", Story, "Edited."))
		flag = log.Append(NewFlag("checker"))
		log.Append(NewReservation(events.Dollar))
		log.Append(NewReconfiguration("owner", "concurrency = 7\n"+Settings))
		return errAborted
	})
	if !errors.Is(err, errAborted) || log.Head() != snapshot.Head() || log.Council() != snapshot.Council() {
		t.Errorf("err = %v and head = %+v, expected %v with the earlier head and council", err, log.Head(), errAborted)
	}
	_, hasFlag := log.GetFlag(flag)
	if hasFlag || log.GetLock(Story) != snapshot.GetLock(Story) || log.SumAccounts() != snapshot.SumAccounts() {
		t.Errorf("FLAG exists = %t, lock = %+v, ledger = %+v", hasFlag, log.GetLock(Story), log.SumAccounts())
	}
	checkDueTasks(t, log)
}

func TestSnapshotIgnoresLaterEvents(t *testing.T) {
	log := newDraftedLog(t)
	snapshot := log.Snapshot()
	log.Append(log.NewRevision("owner", Story, "Edited."))
	var changedLocks []state.Lock
	for oldLock, newLock := range state.DiffLocks(snapshot, log.State) {
		changedLocks = append(changedLocks, oldLock, newLock)
	}
	if len(changedLocks) != 2 || changedLocks[0].Blob != HashText("First.") || changedLocks[1].Blob != HashText("Edited.") || snapshot.IsDue(CheckTask) {
		t.Errorf("changed locks = %+v, due in the snapshot = %t", changedLocks, snapshot.IsDue(CheckTask))
	}
}
