package harness

import (
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"spiral/events"
	"spiral/events/routing"
	"spiral/events/state"
)

// maxDiffedGrowth is the change in a file's size, in bytes, above which no diff is computed.
const maxDiffedGrowth = 1000

// routeProposal selects the route of the wake's proposal, if the council routes revisions. Rulings are not routed.
func (w *artifactWake) routeProposal() error {
	council := w.Snapshot.Council()
	if !council.RoutesRevisions() || w.issuesRulings() {
		return nil
	}
	revision, err := w.measureRevision()
	w.decision = new(council.Routing.RouteRevision(revision))
	if w.routeTaken = (&events.RouteTaken{Name: w.decision.RouteName, Risk: w.decision.Score}); council.Shadow != nil {
		w.routeTaken.Shadow = council.Shadow.RouteRevision(revision).RouteName
	}
	return err
}

func (w *artifactWake) measureRevision() (*routing.Revision, error) {
	revision := &routing.Revision{AddsOrDeletesFile: !w.TaskState.HasWorked}
	addEdit := func(oldBlob events.Hash, newText string, exists bool) error {
		if revision.AddsOrDeletesFile = revision.AddsOrDeletesFile || oldBlob.IsZero() || !exists; revision.AddsOrDeletesFile {
			return nil
		}
		text, err := w.Gateway.ReadText(oldBlob)
		revision.EditedBytes += countEditedBytes(text, newText)
		return err
	}
	for _, reason := range w.Reasons {
		if reason.Kind != state.PathReason {
			revision.IsRequested = revision.IsRequested || reason.Kind != state.GateReason && !reason.IsContained && w.isStillRelevant(reason)
		} else if input := w.Snapshot.GetLock(reason.Path); !revision.AddsOrDeletesFile {
			text, err := w.Gateway.ReadText(input.Blob)
			if err == nil {
				err = addEdit(w.Snapshot.GetEvaluatedVersion(w.Task, reason.Path), text, input.Exists())
			}
			if err != nil {
				return revision, err
			}
		}
	}
	for _, change := range listChanges(w.Snapshot, w.writes) {
		if err := addEdit(change.Old, change.write.Text, !change.write.Delete); err != nil {
			return revision, err
		}
		revision.Paths = append(revision.Paths, change.Path)
	}
	revision.FrozenPath, revision.PaidAsset = w.FindProtectedDependents(w.Snapshot, revision.Paths)
	return revision, nil
}

// countEditedBytes counts the bytes that an edit replaces or adds.
func countEditedBytes(oldText, newText string) (byteCount int) {
	if growth := max(len(newText)-len(oldText), len(oldText)-len(newText)); growth > maxDiffedGrowth {
		return growth
	}
	for _, edit := range udiff.Strings(oldText, newText) {
		byteCount += max(edit.End-edit.Start, len(edit.New))
	}
	return byteCount
}

// skipsCritic reports whether the route has no review step. The builtin model costs nothing, and is never skipped.
func (w *artifactWake) skipsCritic() bool {
	return w.decision != nil && !slices.Contains(w.decision.Route, routing.Review) && w.ModelName(events.Critic) != Builtin
}

// findEscalationReason returns the main risk factor if the route requires a person's consent, or "".
func (w *artifactWake) findEscalationReason() string {
	if w.decision == nil || !slices.Contains(w.decision.Route, routing.Escalate) {
		return ""
	}
	return w.decision.Factors[0].Reason
}
