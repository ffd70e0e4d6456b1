package harness

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/calls"
	"spiral/store/objects"
)

// recorder appends a wake's results in one transaction, validated against the current state instead of the snapshot.
type recorder struct {
	*artifactWake
	*Appender

	record      events.Wake
	hasChanges  bool
	awaitedAsks []events.ID
	wordings    []events.AskWording
	offers      []events.OfferCandidate
	relocations []events.Relocation
	guesses     []events.AssumedAnswer
	// awaitsPerson is set if the task's FLAGs must stay open until an ASK is answered.
	awaitsPerson bool
	// revisionSummary is the summary of the wake's committed revision, or empty.
	revisionSummary string
}

// change is a write with its old and new blob.
type change struct {
	write gateway.Write
	events.PendingFile
}

// recordWakes appends the results of wakes, and one wake.recorded event for all of them. It omits each wake that was superseded.
func recordWakes(ctx context.Context, wakes []*artifactWake) ([]events.Event, error) {
	changesByIndex, records := make([][]change, len(wakes)), make([]events.Wake, len(wakes))
	for i, w := range wakes {
		changesByIndex[i] = listChanges(w.Snapshot, w.writes)
		records[i] = events.Wake{Task: w.Task, Outcome: w.Outcome, Seen: w.ListChangedInputs(w.Snapshot), Triggers: w.ListTriggers(), Calls: w.CallIDs, Commands: w.commandCallIDs, UsesRound: w.UsesRound, Route: w.routeTaken}
	}
	var appender *Appender
	err := wakes[0].Executor.AppendResult(ctx, wakes[0].Gateway, func(tx *gateway.Tx) error {
		appender = &Appender{Tx: tx, CurrentState: tx.State()}
		var recorders []*recorder
		for i, w := range wakes {
			if r := (&recorder{artifactWake: w, Appender: appender, record: records[i]}); !r.isSuperseded(changesByIndex[i]) {
				r.recordOutcome(changesByIndex[i])
				recorders = append(recorders, r)
			}
		}
		if len(recorders) == 0 {
			return calls.ErrSuperseded
		}
		wake := new(recorders[0].completeRecord())
		for _, r := range recorders[1:] {
			event := r.NewEvent(r.RecorderActor(), nil)
			wake.Batch = append(wake.Batch, events.BatchedWake{Cause: event.Cause, Round: event.Round, Target: event.Target, Wake: r.completeRecord()})
		}
		appender.Add(gateway.Draft{Event: recorders[0].NewEvent(recorders[0].RecorderActor(), wake)})
		return appender.Err
	})
	if err != nil {
		return nil, err
	}
	return appender.Events, nil
}

func (r *recorder) recordOutcome(changes []change) {
	switch r.Outcome {
	case events.Worked:
		r.recordWork(changes)
	case events.Stalled:
		r.openStalemate()
	case events.Idle, events.Early:
		r.renewOpenAsks()
	}
	if r.filesFailure != nil {
		r.askAboutFailedFiles()
	}
}

// completeRecord returns the wake's payload. It must follow the revisions of the whole batch, which OFFERs may cite.
func (r *recorder) completeRecord() events.Wake {
	for _, answer := range r.responses {
		for _, offer := range answer.Offers {
			r.proposeOffer(&answer, offer)
		}
	}
	record := r.record
	record.AwaitedAsks, record.Asks, record.Offers, record.Relocations, record.Guesses = r.awaitedAsks, r.wordings, r.offers, r.relocations, r.guesses
	return record
}

// listChanges returns the writes that differ from s.
func listChanges(s *state.State, writes []gateway.Write) (changes []change) {
	for _, write := range writes {
		newBlob := write.Blob
		if newBlob.IsZero() && !write.Delete {
			newBlob = objects.BlobHash(write.Text)
		}
		if oldBlob := s.GetLock(write.Path).Blob; oldBlob != newBlob {
			changes = append(changes, change{write, events.PendingFile{Path: write.Path, Old: oldBlob, New: newBlob}})
		}
	}
	return changes
}

func (r *recorder) isSuperseded(changes []change) bool {
	for _, change := range changes {
		if r.CurrentState.GetLock(change.Path).Blob != change.Old {
			return true
		}
	}
	task, exists := r.CurrentState.GetTask(r.Task)
	return !exists || task.WakeCount != r.TaskState.WakeCount || r.followsWithdrawnNote()
}

// followsWithdrawnNote reports whether a note or an order that the wake addresses was withdrawn after the snapshot. The withdrawal
// of an open note requests no reversal, so the wake's changes would be permanent.
func (r *recorder) followsWithdrawnNote() bool {
	return !r.issuesRulings() && slices.ContainsFunc(r.disputes, func(snapshotFlag state.Flag) bool {
		flag, _ := r.CurrentState.GetFlag(snapshotFlag.RaiseEvent.ID)
		return r.mustAddress(&snapshotFlag) && flag.IsWithdrawn()
	})
}

func (r *recorder) recordWork(changes []change) {
	if len(r.findings) > 0 && r.Target != "" && r.Subscription.Command == "" {
		r.Add(gateway.Draft{Event: r.NewEvent(r.criticizedResponse.Actor, &events.Proposal{Task: r.Task, Summary: r.criticizedResponse.Summary, Findings: r.findings, Call: r.criticizedResponse.Call})})
	}
	if r.isProposalHeld() {
		r.holdProposal(changes)
	} else {
		r.commitOrProposeChanges(changes)
	}
	r.renewUnrelatedAsks()
	r.relocateAnchors()
	if r.lostNoteQuestion != "" {
		r.openStalemate()
	}
	for _, ruling := range r.proposal.Rulings {
		r.issueRuling(ruling)
	}
	r.closeFlags()
	r.presentTreatments()
	for _, answer := range r.responses {
		for _, flag := range answer.Flags {
			r.raiseFlag(&answer, flag)
		}
		for _, ask := range answer.Asks {
			r.openQuestion(&answer, ask)
		}
	}
}

// commitOrProposeChanges commits the changes that need no consent, and records the other changes as one proposal.
func (r *recorder) commitOrProposeChanges(changes []change) {
	if len(r.moves) == 0 && r.HasOnlyInputsFromUpgrade(r.Snapshot) {
		changes = slices.DeleteFunc(slices.Clone(changes), r.isProtectedFromUpgrade)
	}
	var unprotectedChanges, heldChanges []change
	for _, change := range changes {
		switch {
		case !r.needsConsent(r.CurrentState, change.Path):
			unprotectedChanges = append(unprotectedChanges, change)
		case r.repeatsUndoneChange(change):
			r.hasChanges = true // a person already undid this change, so its FLAGs count as addressed
		default:
			heldChanges = append(heldChanges, change)
		}
	}
	// Moves are atomic: if any moved file requires consent, propose all changes instead of committing some.
	isInMove := func(c change) bool {
		return slices.ContainsFunc(r.moves, func(move events.Move) bool { return move.From == c.Path || move.To == c.Path })
	}
	if slices.ContainsFunc(changes, func(c change) bool { return isInMove(c) && !slices.Contains(unprotectedChanges, c) }) {
		r.proposeChanges(changes, r.moves)
		return
	}
	if r.commitChanges(unprotectedChanges); len(unprotectedChanges) > 0 {
		heldChanges = append(heldChanges, listChanges(r.CurrentState, r.writesAfterMoves)...)
	}
	r.proposeChanges(heldChanges, nil)
}

// needsConsent reports whether the wake's change to path requires a consent that a person has not given.
func (w *artifactWake) needsConsent(s *state.State, path string) bool {
	return w.consentAskID.IsZero() && cmp.Or(string(s.GetProtectionAfterMoves(w.moves, path, w.Cause.Origin)), w.findEscalationReason()) != ""
}

// isProtectedFromUpgrade reports whether change replaces a person's version of a file, a frozen file, or a file whose route
// requires consent. An upgrade alone neither changes such a file nor asks about it.
func (r *recorder) isProtectedFromUpgrade(change change) bool {
	lock := r.CurrentState.GetLock(change.Path)
	return lock.ByPerson || lock.Exists() && (r.CurrentState.IsFrozen(lock, 0) || r.findEscalationReason() != "")
}

// findConsentReason returns the reason why a change to path requires a person's consent, or "".
func (r *recorder) findConsentReason(path string) string {
	return cmp.Or(string(r.CurrentState.GetProtection(r.CurrentState.GetLock(path), r.Cause.Origin)), r.findEscalationReason())
}

// repeatsUndoneChange reports whether change restores a version that a person undid, without a person's request.
func (r *recorder) repeatsUndoneChange(change change) bool {
	isFromPerson := func(reason state.Reason) bool {
		return reason.Kind >= state.AnswerReason && reason.Event.Origin == reason.Event.Position
	}
	// Exempt a required file that an undo removed, so that an ASK is opened. Otherwise its gate would be blocked with no ASK.
	isRequired := change.Old.IsZero() && r.CurrentState.LeavesRequirementUnmet(change.Path)
	return r.TaskState.IsRejected(events.Lock{Path: change.Path, Blob: change.New}) && !isRequired && !slices.ContainsFunc(r.Reasons, isFromPerson)
}

func (r *recorder) commitChanges(changes []change) {
	if len(changes) == 0 {
		return
	}
	revision := &events.Revision{Summary: r.summarizeChanges(changes), Task: r.Task, Call: r.proposal.Call, Consent: r.consentAskID, Moves: r.moves}
	if r.revisionSummary = revision.Summary; revision.Summary != r.proposal.Summary {
		revision.Rationale = cmp.Or(r.proposal.Summary, "Revised it.")
	}
	revision.IsContained = r.isContained() && !slices.ContainsFunc(changes, func(c change) bool { return c.Old.IsZero() || c.New.IsZero() })
	draft := gateway.Draft{Event: r.NewEvent(r.proposal.Actor, revision)}
	for _, change := range changes {
		change.write.Mode = r.CurrentState.GetLock(change.Path).Mode
		draft.Writes = append(draft.Writes, change.write)
		if !change.Old.IsZero() {
			revision.ReplacedVersions = append(revision.ReplacedVersions, events.Lock{Path: change.Path, Blob: change.Old})
		}
	}
	if revision.IsDeletion = gateway.HasOnlyDeletes(draft.Writes); len(changes) == 1 {
		draft.Target = changes[0].Path
	}
	r.Add(draft)
	r.hasChanges = true
}

// summarizeChanges returns what changes modify, followed by the proposal's summary unless that repeats the task's previous one.
func (r *recorder) summarizeChanges(changes []change) string {
	writes := make([]gateway.Write, len(changes))
	for i, change := range changes {
		writes[i] = change.write
	}
	description, err := r.Gateway.SummarizeWrites(r.CurrentState, writes)
	if r.Err = cmp.Or(r.Err, err); description != "" && r.proposal.Summary == r.TaskState.Rationale {
		return description
	}
	return strings.TrimSpace(description + " " + r.proposal.Summary)
}

// proposeChanges records changes as a proposal, and opens a consent ASK for the proposal.
func (r *recorder) proposeChanges(changes []change, moves []events.Move) {
	if len(changes) == 0 {
		return
	}
	topic := []string{string(events.Consent), string(r.Task)}
	for _, change := range changes {
		topic = append(topic, change.Path, change.Old.String(), change.New.String())
	}
	if !r.reuseConsentAsk(events.NewKey(topic...)) {
		draft := r.newProposalDraft(changes, moves)
		r.openConsent(events.NewKey(topic...), r.Add(draft), draft.Payload.(*events.Proposal), r.summarizeChanges(changes))
	}
}

// newProposalDraft returns the event that records changes as a pending proposal.
func (r *recorder) newProposalDraft(changes []change, moves []events.Move) gateway.Draft {
	proposal := &events.Proposal{Task: r.Task, Summary: r.proposal.Summary, Call: r.proposal.Call, Moves: moves}
	draft := gateway.Draft{Event: r.NewEvent(r.proposal.Actor, proposal)}
	for i, change := range changes {
		proposal.PendingFiles = append(proposal.PendingFiles, change.PendingFile)
		if !change.write.Delete {
			draft.Record = append(draft.Record, bundle.RecordFile{Name: bundle.FormatRecordFileName(i), Text: change.write.Text})
		}
	}
	return draft
}

// reuseConsentAsk reports whether the consent ASK on topic is open or was declined, so that no other is needed.
func (r *recorder) reuseConsentAsk(topic events.Key) bool {
	switch existingAsk, exists := r.CurrentState.FindAskByTopic(topic); {
	case exists && existingAsk.IsKept():
		r.hasChanges = true // a person already declined this change, so its FLAGs count as addressed
	case exists && existingAsk.IsOpen():
		r.awaitAsk(existingAsk.OpenEvent.ID)
	default:
		return false
	}
	return true
}
