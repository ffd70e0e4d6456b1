package state

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"spiral/events"
	"spiral/events/config"
)

// ProjectSubject is the subject of the Director's task that routes notes on the whole project.
const ProjectSubject = "."

// IsStandingNote reports whether the FLAG is a person's note that has not been withdrawn.
func (f *Flag) IsStandingNote() bool { return f.ByPerson && !f.Anchor.IsDropped }

// IsOrder reports whether an order created the FLAG. Body.Origin.Flag is then the FLAG that its ruling upheld.
func (f *Flag) IsOrder() bool {
	return !f.Body.Origin.Flag.IsZero() && f.Target != "" && f.Decision == events.Uphold
}

// IsWithdrawal reports whether the withdrawal of a note created the FLAG. Body.Origin.Flag is then that note.
func (f *Flag) IsWithdrawal() bool { return f.Body.Origin.IsWithdrawal && !f.IsOrder() }

// IsWithdrawn reports whether the FLAG is a note that a person withdrew, or an order for such a note.
func (f *Flag) IsWithdrawn() bool { return f.Anchor.IsDropped && !f.Anchor.IsDetached }

// HasProjectNotes reports whether the log's format has notes on the whole project, and can withdraw a closed note.
func (s *State) HasProjectNotes() bool { return s.council.Format >= 3 }

// IsUnroutedNote reports whether flag is a note on the whole project whose ruling has no order.
func (s *State) IsUnroutedNote(flag *Flag) bool {
	return flag.ByPerson && flag.Target == "" && flag.Decision != "" && len(s.ListOrders(flag.RaiseEvent.ID)) == 0
}

// ListOrders returns the orders of the ruling that upheld the FLAG id, sorted by path.
func (s *State) ListOrders(id events.ID) (orderFlags []Flag) {
	for orderID := range orders.ScanValues(s.view, encodeIDKey(id)) {
		order, _ := s.GetFlag(orderID)
		orderFlags = append(orderFlags, order)
	}
	slices.SortStableFunc(orderFlags, func(a, b Flag) int { return cmp.Compare(a.RevisePath, b.RevisePath) })
	return orderFlags
}

// ListNotes returns the standing notes, oldest first. A note on the whole project has no Target.
func (s *State) ListNotes() (notes []Flag) {
	for flag := range flags.ScanSet(s.view, personFlags) {
		if flag.IsStandingNote() {
			notes = append(notes, flag)
		}
	}
	slices.SortFunc(notes, func(a, b Flag) int {
		return cmp.Or(cmp.Compare(a.RaiseEvent.Position, b.RaiseEvent.Position), slices.Compare(a.RaiseEvent.ID[:], b.RaiseEvent.ID[:]))
	})
	return notes
}

// FindNoteForFlag returns the standing note that flag is, carries out as an order, or quotes as the passage that its target
// conflicts with. It returns zero if there is none.
func (s *State) FindNoteForFlag(flag *Flag) events.ID {
	switch {
	case flag.IsStandingNote():
		return flag.RaiseEvent.ID
	case flag.IsOrder():
		ruledFlag, _ := s.GetFlag(flag.Body.Origin.Flag)
		return s.FindNoteForFlag(&ruledFlag)
	}
	return s.FindProjectNote(flag.Body.AgainstQuote)
}

// FindProjectNote returns the standing note on the whole project that has the text, or zero. It ignores white space, and the
// characters that a Markdown table's cell loses.
func (s *State) FindProjectNote(text string) events.ID {
	if text == "" {
		return events.ID{}
	}
	isIgnored := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("|/*`", r) }
	for _, note := range s.ListNotes() {
		if note.Target == "" && slices.Equal(strings.FieldsFunc(note.Body.Reason, isIgnored), strings.FieldsFunc(text, isIgnored)) {
			return note.RaiseEvent.ID
		}
	}
	return events.ID{}
}

// FindProjectRulingTask returns the Director's task that routes notes on the whole project, or "" if the council has no Director.
func (s *State) FindProjectRulingTask() events.TaskID {
	if s.council.FindDepartmentWithPower(config.Director) == nil {
		return ""
	}
	return findRulingTask(s.council, ProjectSubject)
}

// routeProjectNote sends a note on the whole project, or its withdrawal, to the Director. In a council without a Director it
// closes note, and wakes every task that has written artifacts.
func (f *reducer) routeProjectNote(note *Flag) {
	rulingTask := f.FindProjectRulingTask()
	if note.Open = rulingTask != ""; note.Open {
		f.addReason(rulingTask, Reason{Kind: FlagReason, Event: f.ref, About: f.ID})
	}
	f.wakeNoteReaders(rulingTask == "")
}

// wakeNoteReaders wakes the tasks that have `notes = true` and, if includesWriters is set, those that a model writes.
func (f *reducer) wakeNoteReaders(includesWriters bool) {
	for department, task := range f.council.ListSubscriptions() {
		if task.WakesOnNotes || includesWriters && IsWrittenByModel(task) {
			for id := range f.ListTaskInstances(department.Name, task.Name) {
				f.wakeIfWorked(id)
			}
		}
	}
}

// withdrawNote drops the orders for note. If the council has acted on note, it creates a FLAG that requests the reversal.
func (f *reducer) withdrawNote(note *Flag) {
	for _, order := range f.ListOrders(note.RaiseEvent.ID) {
		flags.Update(f.view, encodeIDKey(order.RaiseEvent.ID), func(flag *Flag) { flag.Anchor.IsDropped = true })
		f.closeFlag(order.RaiseEvent.ID)
	}
	if ask, _ := f.FindAskByTopic(events.DetachedTopic(note.RaiseEvent.ID)); !ask.OpenEvent.ID.IsZero() && ask.IsOpen() {
		f.withdrawAsk(ask)
	}
	withdrawal := Flag{
		RaiseEvent: f.ref, By: f.Actor.Name, Target: note.RevisePath, Open: true,
		Body: events.Flag{Severity: events.Note, Reason: note.Body.Reason, Origin: events.FlagOrigin{Flag: note.RaiseEvent.ID, IsWithdrawal: true}},
	}
	switch _, hasTask := f.GetTask(note.AssignedTask); {
	case note.Open && note.Target == "":
		f.wakeNoteReaders(false)
		return
	case note.Target == "":
		f.routeProjectNote(&withdrawal)
	case note.Open || note.Anchor.IsDetached || !hasTask:
		return
	default:
		f.assignFlag(&withdrawal, note.RevisePath)
	}
	f.putFlag(withdrawal)
}

// IsWrittenByModel reports whether task writes artifacts and may call a model, so that a note can change its output.
func IsWrittenByModel(task *config.Subscription) bool {
	return task.Target != "" && !task.IsByCode()
}
