package actions

import (
	"cmp"
	"context"
	"slices"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/plan"
	"spiral/events/state"
	"spiral/gateway"
)

// maxUndoneTextLength is the maximum length of the undone event's text that an undo quotes.
const maxUndoneTextLength = 300

// UndoPlan is an undo that is planned but not yet recorded.
type UndoPlan struct {
	// Changes lists the files to revert.
	Changes     []events.PendingFile
	StaleTasks  plan.StaleTasks
	undoneEntry *events.Entry
}

// PlanUndo returns the effects of undoing the event at commit. It appends nothing.
func (p *Person) PlanUndo(commit events.Hash) (*UndoPlan, error) {
	entry, err := p.Gateway.ReadFullEntry(commit)
	if err != nil {
		return nil, err
	}
	s, u := p.Gateway.State(), &UndoPlan{undoneEntry: entry}
	_, ask, err := p.draftCompensation(s, entry)
	if err != nil {
		return nil, err
	}
	for _, change := range entry.Changes {
		u.Changes = append(u.Changes, events.PendingFile{Path: change.Path, Old: change.New, New: change.Old})
	}
	if note, isNote := findNote(s, entry); isNote {
		u.StaleTasks = plan.ListStaleAfterWithdrawal(s, &note)
	} else {
		u.StaleTasks = plan.ListStaleTasks(s, u.Changes, slices.Collect(s.ListWaitingTasks(ask)))
	}
	return u, s.Err()
}

// CanUndo reports whether the event at commit can be undone now.
func (p *Person) CanUndo(commit events.Hash) bool {
	entry, err := p.Gateway.ReadFullEntry(commit)
	if err == nil {
		_, _, err = p.draftCompensation(p.Gateway.State(), entry)
	}
	return err == nil
}

// ApplyUndo appends the compensating event, if u is still valid.
func (p *Person) ApplyUndo(ctx context.Context, u *UndoPlan) (*events.Event, error) {
	return p.appendEvent(ctx, func(s *state.State) (gateway.Draft, error) {
		draft, _, err := p.draftCompensation(s, u.undoneEntry)
		return draft, err
	})
}

// draftCompensation drafts the event that reverses entry, and returns the ASK whose answer it changes, if any.
func (p *Person) draftCompensation(s *state.State, entry *events.Entry) (draft gateway.Draft, ask events.ID, err error) {
	if _, isNote := findNote(s, entry); isNote {
		draft, err = p.draftWithdrawal(s, entry.ID)
		return draft, ask, err
	}
	entry = new(*entry)
	entry.Payload = events.UnwrapCarried(entry.Payload)
	revert := &events.LockChange{Action: events.Revert, UndoneSummary: events.TruncateLine(cmp.Or(entry.Payload.FormatDescription(), entry.FormatHeadline()), maxUndoneTextLength)}
	draft.Event = events.Event{Cause: entry.ID, Gate: entry.Gate, Target: entry.Target, Payload: revert}
	switch payload := entry.Payload.(type) {
	case *events.Revision, *events.Absorption:
		draft.Writes, err = buildRestoreWrites(s, entry)
	case *events.LockChange:
		if payload.Action != events.Revert {
			revert.Action = map[events.LockAction]events.LockAction{events.Freeze: events.Thaw, events.Thaw: events.Freeze}[payload.Action]
		} else if revert.UndoneSummary = "the undo " + entry.ID.Short(); len(entry.Changes) > 0 {
			draft.Writes, err = buildRestoreWrites(s, entry)
		} else {
			return p.draftRestoredAnswer(s, entry)
		}
	case *events.Answer:
		answeredAsk, isCurrent := s.FindAskByAnswer(entry.ID)
		switch {
		case !isCurrent || !s.CanReopen(&answeredAsk):
			err = newUndoError(entry, "only the current answer to a department's question, or the refusal of a proposal, can be undone", fault.NewRemedy(fault.UndoEffects, entry.ID.Short()))
		case answeredAsk.Body.Kind == events.Question:
			ask = answeredAsk.OpenEvent.ID
		case isOutdated(s, &answeredAsk):
			err = newUndoError(entry, "the files or the inputs of the refused proposal have changed since", fault.NewRemedy(fault.RequestNewVersion))
		}
	case *events.Flag:
		if flag, _ := s.GetFlag(entry.ID); !flag.Open {
			err = newUndoError(entry, "the FLAG is already closed", fault.NewRemedy(fault.UndoEffects, entry.ID.Short()))
		}
		draft.Payload = p.newWithdrawal(entry.ID)
	default:
		err = newUndoError(entry, "its type is "+string(entry.Type()), fault.NewRemedy(cmp.Or(alternativeByEventType[entry.Type()], fault.UndoAnotherEvent)))
	}
	return draft, ask, err
}

// findNote returns the note that entry created. It ignores an answer that moved a detached note, which is undone as an answer.
func findNote(s *state.State, entry *events.Entry) (note state.Flag, isNote bool) {
	note, _ = s.GetFlag(entry.ID)
	return note, note.ByPerson && events.UnwrapCarried(entry.Payload).Type() != events.AskAnswered
}

// isOutdated reports whether the files or the inputs of an ASK's held proposal have changed since it was opened.
func isOutdated(s *state.State, ask *state.Ask) bool {
	proposal, _ := s.GetProposal(ask.Body.Proposal)
	_, subscription := s.Council().FindSubscription(proposal.Task)
	if subscription == nil || slices.ContainsFunc(proposal.PendingFiles, func(file events.PendingFile) bool { return s.GetLock(file.Path).Blob != file.Old }) {
		return true
	}
	_, _, subject := proposal.Task.Split()
	return slices.ContainsFunc(plan.ListArtifacts(s, subscription.Paths, subject), func(input state.Lock) bool { return input.LastWrite.Position > ask.OpenEvent.Position })
}

// alternativeByEventType maps each event type that undo cannot revert to the action that is suggested instead.
var alternativeByEventType = map[events.Type]fault.Action{
	events.EventCarried:      fault.EditCarriedFile,
	events.ItemOpened:        fault.CancelItem,
	events.ItemSteered:       fault.RetryOrCancelItem,
	events.GuessTaken:        fault.OverturnGuess,
	events.RulingIssued:      fault.UndoRevision,
	events.ConfigChanged:     fault.RevertConfiguration,
	events.OfferDismissed:    fault.TryOffer,
	events.DepartmentStopped: fault.StopOrResume,
	events.AutonomyChanged:   fault.SetAutonomy,
}

func newUndoError(entry *events.Entry, reason string, remedy fault.Remedy) error {
	return fault.New(fault.Refused, "event %s cannot be undone: %s", entry.ID.Short(), reason).WithRemedy(remedy)
}

// buildRestoreWrites returns the writes that revert all files of entry. It fails if any of them has changed since, so that later
// work is never lost.
func buildRestoreWrites(s *state.State, entry *events.Entry) (writes []gateway.Write, err error) {
	if len(entry.Changes) == 0 {
		return nil, newUndoError(entry, "the event changed no file", fault.NewRemedy(fault.ListChanges))
	}
	for _, change := range entry.Changes {
		if lock := s.GetLock(change.Path); lock.Blob != change.New {
			laterEventID := lock.LastWrite.ID.Short()
			return nil, newUndoError(entry, change.Path+" has changed since, in event "+laterEventID, fault.NewRemedy(fault.UndoLaterEvent, laterEventID))
		}
		writes = append(writes, gateway.Write{Path: change.Path, Blob: change.Old, Mode: change.OldMode, Delete: change.Old.IsZero()})
	}
	return writes, nil
}

// draftRestoredAnswer drafts the answer that undo reverted.
func (p *Person) draftRestoredAnswer(s *state.State, undo *events.Entry) (draft gateway.Draft, id events.ID, err error) {
	row, _ := s.GetEvent(undo.Cause)
	answer, _, err := p.Gateway.ReadEntry(row.Commit)
	if err != nil {
		return draft, id, err
	}
	if ask, _ := s.GetAsk(answer.Cause); !ask.IsAnswerable() {
		return draft, id, newUndoError(undo, "the ASK is no longer open", fault.NewRemedy(fault.ListCallSheet))
	}
	draft.Event = events.Event{Cause: answer.Cause, Gate: answer.Gate, Target: answer.Target, Payload: events.UnwrapCarried(answer.Payload)}
	return draft, answer.Cause, nil
}
