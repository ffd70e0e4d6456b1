package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway/rules"
	"spiral/store/checkout"
	"spiral/store/objects"
)

// reappender appends a clone's unpushed events again, revalidating each.
type reappender struct {
	*Tx
	// supersededIDs is the set of events that are no longer valid. invalidTraces is the set of their wakes' trace IDs.
	supersededIDs map[events.ID]bool
	invalidTraces map[string]bool
	// forkByPromotionTrace maps the trace ID of each unpushed promotion to the name of the promoted fork.
	forkByPromotionTrace map[string]string
	// remotePosition is the position of the remote's head. remoteChangedArtifacts is true if the received events changed
	// artifacts.
	remotePosition         int64
	remoteChangedArtifacts bool
	// causeByDroppedID maps each dropped event to its cause.
	causeByDroppedID map[events.ID]events.ID
	// conflicts are the person's unmergeable edits, which are written back to the work tree.
	conflicts []checkout.Conflict
}

func newReappender(tx *Tx) *reappender {
	return &reappender{Tx: tx, causeByDroppedID: map[events.ID]events.ID{}, supersededIDs: map[events.ID]bool{}, invalidTraces: map[string]bool{}, forkByPromotionTrace: map[string]string{}}
}

func (tx *Tx) reappendAll(ctx context.Context, unpushedCommits []events.Hash, commonState *state.State, result *ReceiveResult) error {
	r := newReappender(tx)
	head := tx.state.Head()
	r.remotePosition, r.remoteChangedArtifacts = head.Position, head.LastChangePosition > head.Position-result.ReceivedCount
	if err := r.scanForkEvents(unpushedCommits); err != nil {
		return err
	}
	if err := r.markDuplicateWakes(unpushedCommits, commonState); err != nil {
		return err
	}
	for i := 0; i < len(unpushedCommits); i++ {
		entry, draft, err := tx.gateway.readDraft(unpushedCommits[i])
		if err != nil {
			return err
		}
		if _, exists := tx.state.GetEvent(entry.ID); exists || r.dropDuplicateIntake(entry) {
			continue
		}
		if tentativeCount, err := r.retryTentative(ctx, entry.ID, unpushedCommits[i:]); err != nil {
			return err
		} else if tentativeCount > 0 {
			i, result.ReappendedCount = i+tentativeCount-1, result.ReappendedCount+tentativeCount
			continue
		}
		if err := r.reappendEvent(ctx, entry, draft, result); err != nil {
			return fault.New(fault.Refused, "local event %s, by %s, cannot be reappended after the remote's events: %w", entry.ID.Short(), entry.Actor.Name, err).
				WithStep(fault.AddSigningKey)
		}
	}
	return r.saveConflicts()
}

// reappendEvent appends entry again, or a superseded event instead. For a person's edit, the files that merge are appended under
// the original ID, and only the conflicting files are superseded.
func (r *reappender) reappendEvent(ctx context.Context, entry *events.Entry, draft Draft, result *ReceiveResult) error {
	if original := unwrapSuperseded(entry.Payload); !original.Type().IsValidInFormat(r.state.Council().Format) {
		return r.replaceUnknownType(original, draft, result)
	}
	mergeableChanges, conflictingChanges, err := r.splitEdit(ctx, entry)
	if err != nil {
		return err
	}
	var reason string
	if len(conflictingChanges) > 0 {
		reason = describeConcurrentChange(r.state.GetLock(conflictingChanges[0].Path))
	}
	if len(conflictingChanges) == 0 || len(mergeableChanges) > 0 {
		mergeableEntry := *entry
		mergeableEntry.Changes = mergeableChanges
		refusal, err := r.tryReappend(ctx, &mergeableEntry, draft)
		if err != nil {
			return err
		}
		if refusal != "" {
			reason = cmp.Or(reason, refusal)
		} else if result.ReappendedCount++; reason == "" {
			return nil
		} else {
			entry.Changes, draft.ID, draft.Target = conflictingChanges, events.NewID(), conflictingChanges[0].Path
		}
	}
	if err := r.collectConflicts(entry, entry.Changes); err != nil {
		return err
	}
	draft, err = r.addSuperseded(entry, draft, reason)
	// Keep the fields that identify an upgrade in the reported event.
	draft.Cause, draft.Key = entry.Cause, entry.Key
	result.SupersededEvents = append(result.SupersededEvents, draft.Event)
	return err
}

func describeConcurrentChange(currentLock state.Lock) string {
	return fmt.Sprintf("%s changed %s first", currentLock.Writer, currentLock.Path)
}

// scanForkEvents collects the unpushed promotions. It returns an error if the local and remote forks are distinct forks with one
// name.
func (r *reappender) scanForkEvents(unpushedCommits []events.Hash) error {
	for _, hash := range unpushedCommits {
		entry, _, err := r.gateway.ReadEntry(hash)
		if err != nil {
			return err
		}
		switch body := entry.Payload.(type) {
		case *events.Promotion:
			r.forkByPromotionTrace[entry.Trace] = body.Timeline
		case *events.Fork:
			return fault.New(fault.Refused, "the remote has another fork named %s", r.gateway.Timeline).
				WithStep(fault.RenameFork, r.gateway.Timeline)
		}
	}
	return nil
}

// readDraft returns the event at hash and a draft that reproduces it.
func (g *Gateway) readDraft(hash events.Hash) (*events.Entry, Draft, error) {
	entry, err := g.ReadFullEntry(hash)
	if err != nil {
		return nil, Draft{}, err
	}
	commit, err := objects.ReadCommit(g.Repo.Objects, hash)
	if err != nil {
		return nil, Draft{}, err
	}
	draft := Draft{Event: entry.Event, SecondParent: commit.SecondParent()}
	files, err := objects.ReadTree(g.Repo.Objects, entry.Record)
	for _, file := range files {
		draft.Record = append(draft.Record, bundle.RecordFile{Name: file.Name, Blob: file.Hash})
	}
	return entry, draft, err
}

// tryReappend appends entry, or returns the reason why entry is no longer valid.
func (r *reappender) tryReappend(ctx context.Context, entry *events.Entry, draft Draft) (reason string, err error) {
	r.replaceDroppedCauses(&draft)
	// Supersede a promotion: it marks every task's inputs as seen, so reappending it would hide later changes by others.
	if fork, isPromotion := r.forkByPromotionTrace[entry.Trace]; isPromotion && entry.Trace != "" {
		return fmt.Sprintf("others changed main first, so promote %s again", fork), nil
	}
	isByPerson := r.state.Council().FindDepartment(entry.Actor.Name) == nil
	if isWork := !entry.Type().IsBookkeeping() || entry.Type() == events.WakeRecorded; !isByPerson && isWork && entry.Type() != events.EventSuperseded &&
		r.followsSuperseded(entry) {
		return "it followed from an event that was superseded", nil
	}
	// Supersede a revision for a withdrawn note, because the withdrawal of an open note requests no reversal.
	if !isByPerson && r.revisesForWithdrawnNote(entry) {
		return "its note was withdrawn first", nil
	}
	// Supersede a review whose cause was reappended after remote artifact changes, because nobody reviewed those changes.
	if cause, _ := r.state.GetEvent(entry.Cause); r.remoteChangedArtifacts && cause.Position > r.remotePosition && (entry.Type() == events.ReviewApproved || entry.Type() == events.ReviewSubmitted) {
		return "others changed artifacts first, which it did not cover", nil
	}
	var replacedLocks []events.Lock
	for _, change := range entry.Changes {
		currentLock := r.state.GetLock(change.Path)
		write, isClean, err := r.rebaseChange(ctx, change, currentLock, isByPerson)
		if err != nil || !isClean {
			return describeConcurrentChange(currentLock), err
		}
		draft.Writes, replacedLocks = append(draft.Writes, write), append(replacedLocks, events.Lock{Path: change.Path, Blob: currentLock.Blob})
	}
	if revision, ok := draft.Payload.(*events.Revision); ok {
		updatedRevision := *revision
		updatedRevision.IsDeletion = HasOnlyDeletes(draft.Writes)
		if r.state.Council().Format < 3 { // the upgrade was superseded
			updatedRevision.Rationale = ""
		}
		updatedRevision.ReplacedVersions, draft.Payload = slices.DeleteFunc(replacedLocks, func(lock events.Lock) bool { return lock.Blob.IsZero() }), &updatedRevision
	}
	err = r.runAtomically(func(tx *Tx) error { return tx.checkAndFold(&draft) })
	if violation, isViolation := errors.AsType[*rules.Violation](err); isViolation {
		return violation.Error(), nil
	}
	return "", err
}

// replaceDroppedCauses replaces each cause in draft that was dropped with that event's own cause.
func (r *reappender) replaceDroppedCauses(draft *Draft) {
	draft.Cause = cmp.Or(r.causeByDroppedID[draft.Cause], draft.Cause)
	if wake, isWake := draft.Payload.(*events.Wake); isWake {
		updatedWake := *wake
		updatedWake.Batch, draft.Payload = slices.Clone(wake.Batch), &updatedWake
		for i, batchedWake := range wake.Batch {
			updatedWake.Batch[i].Cause = cmp.Or(r.causeByDroppedID[batchedWake.Cause], batchedWake.Cause)
		}
	}
}

// followsSuperseded reports whether an event of entry's trace, entry's cause, or the cause of one of its wakes was superseded.
func (r *reappender) followsSuperseded(entry *events.Entry) bool {
	return r.supersededIDs[entry.Cause] || r.invalidTraces[entry.Trace] ||
		slices.ContainsFunc(entry.ListWakes(), func(wake events.BatchedWake) bool { return r.supersededIDs[wake.Cause] })
}

func (r *reappender) revisesForWithdrawnNote(entry *events.Entry) bool {
	if entry.Type() != events.ArtifactCommitted || !r.state.HasProjectNotes() {
		return false
	}
	cause, _ := r.state.GetFlag(entry.Cause)
	return cause.IsWithdrawn()
}

// rebaseChange applies change to the file's current version. Only a person's text is merged.
func (r *reappender) rebaseChange(ctx context.Context, change events.Change, currentLock state.Lock, isByPerson bool) (write Write, isClean bool, err error) {
	write = Write{Path: change.Path, Blob: change.New, Mode: change.NewMode, Delete: change.New.IsZero()}
	if !isByPerson {
		return write, currentLock.Blob == change.Old, nil
	}
	write.Blob, isClean, err = r.gateway.mergeChange(ctx, r.batch, change, currentLock.Blob)
	return write, isClean, err
}

// newSuperseded wraps payload unless it is already superseded, because the ledger unwraps only one level to read a cost.
func newSuperseded(payload events.Payload, reason string) (*events.Superseded, error) {
	if earlier, isSuperseded := payload.(*events.Superseded); isSuperseded {
		return new(*earlier), nil
	}
	encoded, err := json.Marshal(payload)
	return &events.Superseded{OriginalType: payload.Type(), Payload: encoded, Reason: events.TruncateLine(reason, 2048)}, err
}

func (r *reappender) addSuperseded(entry *events.Entry, draft Draft, reason string) (Draft, error) {
	body, err := newSuperseded(entry.Payload, reason)
	if err != nil {
		return draft, err
	}
	if err := body.RestrictToFormat(r.state.Council().Format); err != nil {
		return draft, err
	}
	changes := entry.Changes
	if entry.Type() == events.ForkPromoted {
		changes = nil // omit the files, because they remain available on the fork
	}
	for i, change := range changes {
		if body.Files = append(body.Files, events.PendingFile{Path: change.Path, Old: change.Old, New: change.New}); !change.New.IsZero() {
			draft.Record = append(draft.Record, bundle.RecordFile{Name: bundle.FormatRecordFileName(i), Blob: change.New})
		}
	}
	draft.Cause = cmp.Or(r.causeByDroppedID[draft.Cause], draft.Cause)
	draft.Payload, draft.Key, draft.SecondParent = body, events.Key{}, events.Hash{}
	if person := r.state.Council().Roster.FindByName(draft.Actor.Name); draft.Actor.Via != "" && (person == nil || person.Login == "") {
		// The Producer can no longer act for this person, so the text is recorded under the Producer's name.
		draft.Actor = events.Actor{Name: draft.Actor.Via, Role: events.Recorder}
	}
	if r.state.Council().GateIndex(draft.Gate) < 0 {
		draft.Gate = r.state.CurrentGateName()
	}
	if r.supersededIDs[entry.ID] = true; entry.Trace != "" && entry.Cost == nil {
		r.invalidTraces[entry.Trace] = true
	}
	return draft, r.checkAndFold(&draft)
}

// unwrapSuperseded returns the original of a superseded payload, or else payload itself.
func unwrapSuperseded(payload events.Payload) events.Payload {
	if superseded, isSuperseded := payload.(*events.Superseded); isSuperseded {
		return cmp.Or(superseded.DecodeOriginal(), payload)
	}
	return payload
}

// replaceUnknownType handles an event whose type the log's format lacks, because the preceding upgrade was superseded. Carried
// spending stays in the ledger. Any other such event is omitted and reported in result.
func (r *reappender) replaceUnknownType(payload events.Payload, draft Draft, result *ReceiveResult) (err error) {
	reason := fmt.Sprintf("the log has format %d, which has no %s event", r.state.Council().Format, payload.Type())
	draft.Cause = cmp.Or(r.causeByDroppedID[draft.Cause], draft.Cause)
	if carriedSpending, isCarried := payload.(*events.CarriedSpending); isCarried {
		return r.reserveCarriedCost(carriedSpending, &draft.Event, reason)
	}
	r.causeByDroppedID[draft.ID] = draft.Cause
	if draft.Payload, err = newSuperseded(payload, reason); err != nil {
		return err
	}
	result.SupersededEvents = append(result.SupersededEvents, draft.Event)
	return nil
}

// reserveCarriedCost records the total of carriedSpending as one superseded Producer reservation, valid in every format.
func (r *reappender) reserveCarriedCost(carriedSpending *events.CarriedSpending, event *events.Event, reason string) error {
	record := []bundle.RecordFile{{Name: bundle.FormatRecordFileName(0), Text: carriedSpending.Reason}}
	request, err := r.gateway.HashRecord(record)
	if err != nil {
		return err
	}
	body, err := newSuperseded(&events.Reservation{Request: request}, reason)
	if err != nil {
		return err
	}
	return r.checkAndFold(&Draft{
		ID: event.ID, Cause: event.Cause, Gate: r.state.CurrentGateName(), Actor: ProducerActor(r.state.Council()),
		Cost: new(carriedSpending.SumCosts()), Payload: body, Record: record,
	})
}
