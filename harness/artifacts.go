package harness

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/plan"
	"spiral/events/routing"
	"spiral/events/state"
	"spiral/gateway"
)

// artifactHandler handles the tasks that write or review artifacts.
type artifactHandler struct{}

func (artifactHandler) Kind() config.TaskKind { return config.ArtifactKind }

// AdmitTask defers the Director's task while a running wake could still add a FLAG to its batch.
func (artifactHandler) AdmitTask(_ *gateway.Gateway, s *state.State, task plan.Task, runningTasks iter.Seq[events.TaskID]) Admission {
	if !task.IsRuling {
		return Admitted
	}
	for runningTask := range runningTasks {
		if department, subscription := s.Council().FindSubscription(runningTask); subscription != nil && !subscription.IsRulingTask(department) {
			return Deferred
		}
	}
	return Admitted
}

func (artifactHandler) RunWake(ctx context.Context, wake *WakeContext) ([]events.Event, error) {
	b := newWakeBatch(append([]*WakeContext{wake}, wake.batchedWakes...))
	if err := errors.Join(b.computeResults(ctx), wake.Snapshot.Err()); err != nil {
		return nil, err
	}
	return b.recordResults(ctx)
}

// artifactWake is a running wake of an artifact task, with the results of its roles so far.
type artifactWake struct {
	*WakeContext
	cache *contextCache
	// request is the request for the next role, or nil if the wake runs no role.
	request *bundle.Request
	// isByCode is set if codeAnswer replaces the generator's answer. previousInputs are the bundle.Previous parts for that code.
	isByCode       bool
	codeAnswer     bundle.Answer
	previousInputs []bundle.Part
	// isRecheck is set if only the task's command checks run, and isResolverReplayed if a replay reused the resolver's last answer.
	isRecheck, isResolverReplayed bool
	// hasHeldProposal is set if a recheck starts from a proposal that a check holds, instead of the committed files.
	hasHeldProposal bool
	// commandCallIDs lists the settlements of the task's command and checks.
	commandCallIDs []events.ID
	// proposalFailure is set if the proposal fails a command check, and filesFailure if the files after the wake do.
	proposalFailure, filesFailure *checkFailure
	// isAbandoned is set if the wake must not be recorded.
	isAbandoned bool
	// disputes are the FLAGs in the bundle, ordered by Dispute.Number.
	disputes []state.Flag
	// passages is nil if the task has no note, OFFER or protected file to track.
	passages *passageTracker

	// proposal is the generator's response, replaced by the resolver's response if the resolver runs.
	proposal RoleResponse
	writes   []gateway.Write
	// moves lists the protected files that the wake relocates, and writesAfterMoves the proposed changes to those files.
	moves            []events.Move
	writesAfterMoves []gateway.Write
	// lostNoteQuestion is the question to ask if the proposal moved a passage without its note, or empty.
	lostNoteQuestion string
	// criticizedResponse is the generator's response if the critic reported findings.
	criticizedResponse RoleResponse
	findings           []events.Finding
	// responses lists the responses of all roles and checks.
	responses []RoleResponse
	// consentAskID is the accepted ASK that the wake applies, or zero.
	consentAskID events.ID
	// decision is the routing decision, and routeTaken its recorded form. Both are nil if the proposal was not routed.
	decision   *routing.Decision
	routeTaken *events.RouteTaken
}

// prepareWake sets the wake's outcome, and either its writes or, in the default case, the request for its roles.
func (w *artifactWake) prepareWake() (err error) {
	if w.Outcome = events.Worked; !w.IsEarly {
		w.passages = w.startTracking()
	}
	switch consentIndex := slices.IndexFunc(w.Reasons, w.isConsent); {
	case w.IsEarly:
		w.Outcome = events.Early
	case consentIndex >= 0:
		w.applyConsent(w.Reasons[consentIndex])
	case w.Subscription.IsObserver() || !slices.ContainsFunc(w.Reasons, w.isStillRelevant):
		w.Outcome = events.Idle
	case w.Snapshot.IsRetired(w.Task):
		w.deleteArtifacts()
	case w.ExceedsRoundCap(w.Snapshot.Council()):
		w.Outcome = events.Stalled
	case w.isRestoreOnly():
		return w.restoreDeletions()
	default:
		if w.request, err = w.assembleRequest(); err != nil {
			return err
		}
		if isRecheck, err := w.selectRecheck(); isRecheck || err != nil {
			return err
		}
		return w.selectPerformer()
	}
	return nil
}

// reconcileProposal reconciles the roles' proposal with the deletions, notes and edits that people made.
func (w *artifactWake) reconcileProposal() error {
	if err := w.restoreDeletions(); err != nil || w.passages == nil {
		return err
	}
	w.lostNoteQuestion = w.passages.describeLostNote()
	w.passages.moveProtectedFiles()
	return w.passages.err
}

func (w *artifactWake) isConsent(reason state.Reason) bool {
	if reason.Kind != state.AnswerReason {
		return false
	}
	ask, _ := w.Snapshot.GetAsk(reason.About)
	return ask.IsAccepted()
}

func (w *artifactWake) isStillRelevant(reason state.Reason) bool {
	if reason.Kind == state.DeletionReason {
		return len(w.listDeletions()) > 0
	}
	if reason.Kind == state.GateReason {
		return !w.TaskState.HasWorked // a change of configuration during the first wake repeats this reason
	}
	if reason.Kind == state.AnswerReason {
		ask, _ := w.Snapshot.GetAsk(reason.About)
		return !w.TaskState.ConfirmsGuess(&ask)
	}
	if reason.Kind != state.FlagReason {
		return true
	}
	flag, _ := w.Snapshot.GetFlag(reason.About)
	return flag.Open
}

// applyConsent writes the exact blobs that a person accepted. The task's other wake reasons stay pending.
func (w *artifactWake) applyConsent(answer state.Reason) {
	ask, _ := w.Snapshot.GetAsk(answer.About)
	proposal, _ := w.Snapshot.GetProposal(ask.Body.Proposal)
	w.Reasons, w.Inputs, w.Cause, w.Round, w.UsesRound = []state.Reason{answer}, nil, answer.Event, 0, false
	w.consentAskID, w.proposal.Summary = answer.About, proposal.Summary
	for _, pendingFile := range proposal.PendingFiles {
		if w.Snapshot.GetLock(pendingFile.Path).Blob == pendingFile.Old {
			w.writes = append(w.writes, gateway.Write{Path: pendingFile.Path, Blob: pendingFile.New, Delete: pendingFile.New.IsZero()})
		}
	}
	if len(proposal.Moves) > 0 && len(w.writes) < len(proposal.PendingFiles) {
		w.writes = nil // discard all writes: a partial move would duplicate some passages and lose others
		return
	}
	w.moves = slices.DeleteFunc(slices.Clone(proposal.Moves), func(move events.Move) bool {
		source := w.Snapshot.GetLock(move.From)
		return !source.ByPerson && !source.IsPinned
	})
}

func (w *artifactWake) deleteArtifacts() {
	w.proposal.Summary = "Removed, because the task's target no longer includes it."
	for _, source := range w.Subscription.ListSources() {
		if !w.Snapshot.HasMatch(source, w.Subject) {
			w.proposal.Summary = fmt.Sprintf("Removed, because %s is gone.", source.Expand(w.Subject))
		}
	}
	for _, lock := range w.listOwnArtifacts() {
		// If the target no longer includes the subject, keep the files that another department owns now, or that a person protects.
		isKept := !w.Department.CanWrite(lock.Path) && (w.Snapshot.Council().FindOwner(lock.Path) != nil || lock.ByPerson || lock.IsPinned)
		if !isKept {
			w.writes = append(w.writes, gateway.Write{Path: lock.Path, Delete: true})
		}
	}
	if w.passages != nil {
		w.passages.transferProtectedFiles()
	}
}

func (w *artifactWake) issuesRulings() bool { return w.Subscription.IsRulingTask(w.Department) }

// listOwnArtifacts lists the artifacts under the task's target. It omits the Director's rulings, which are never revised.
func (w *artifactWake) listOwnArtifacts() []state.Lock {
	if w.Target == "" || w.issuesRulings() {
		return nil
	}
	return slices.Collect(w.Snapshot.ListLocksUnder(w.Target))
}

// listDeletions lists the required files that a person deleted in the events that woke the task, and that are still absent.
func (w *artifactWake) listDeletions() (deletedLocks []state.Lock) {
	if !slices.ContainsFunc(w.Reasons, func(r state.Reason) bool { return r.Kind == state.DeletionReason }) {
		return nil
	}
	for lock := range w.Snapshot.ListDeletedLocks(w.Target) {
		isCause := func(r state.Reason) bool { return r.Kind == state.DeletionReason && r.Event.ID == lock.LastWrite.ID }
		if slices.ContainsFunc(w.Reasons, isCause) && w.Snapshot.IsNeeded(lock) {
			deletedLocks = append(deletedLocks, lock)
		}
	}
	return deletedLocks
}

// isRestoreOnly reports whether all wake reasons are deletions whose restoration requires consent, so that no model is called.
func (w *artifactWake) isRestoreOnly() bool {
	return !slices.ContainsFunc(w.Reasons, func(r state.Reason) bool { return r.Kind != state.DeletionReason }) &&
		!slices.ContainsFunc(w.listDeletions(), func(lock state.Lock) bool {
			return w.Snapshot.GetProtection(lock, w.Cause.Origin) != state.PersonWritten
		})
}

// restoreDeletions adds a write of the last version of each deleted file that w.writes does not replace. It restores nothing if
// the whole target was deleted and the wake writes new files.
func (w *artifactWake) restoreDeletions() error {
	if len(w.listOwnArtifacts()) == 0 && slices.ContainsFunc(w.writes, func(write gateway.Write) bool { return !write.Delete }) {
		return nil
	}
	for _, lock := range w.listDeletions() {
		if slices.ContainsFunc(w.writes, func(write gateway.Write) bool { return write.Path == lock.Path && !write.Delete }) {
			continue
		}
		text, err := w.Gateway.ReadText(w.findLastVersion(lock))
		if err != nil {
			return err
		}
		w.writes = slices.DeleteFunc(w.writes, func(write gateway.Write) bool { return write.Path == lock.Path })
		if w.writes = append(w.writes, gateway.Write{Path: lock.Path, Text: text}); w.proposal.Summary == "" {
			w.proposal.Summary = "Restores the last version of what was deleted."
		}
	}
	return nil
}

// findLastVersion returns the blob that a deleted file had before its deletion.
func (w *artifactWake) findLastVersion(deletedLock state.Lock) events.Hash {
	for pathEvent := range w.Snapshot.ListPathEvents(deletedLock.Path) {
		if !pathEvent.Blob.IsZero() {
			return pathEvent.Blob
		}
	}
	return events.Hash{}
}
