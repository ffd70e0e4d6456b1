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
	"spiral/gateway/rules"
	"spiral/gateway/tools"
)

// mayOffer reports whether the wake may propose an OFFER. It ignores the remaining budget, which depends on wake order.
func (w *artifactWake) mayOffer() bool {
	return w.Department.CanEmit(events.OfferMade) && w.Snapshot.Council().Budget.Offers > 0 && !w.issuesRulings()
}

// proposeOffer adds offer to the wake's candidates. An invalid OFFER is denied without rejecting the answer, since a retry would
// cost another call.
func (r *recorder) proposeOffer(answer *RoleResponse, offer bundle.Offer) {
	body := tools.NewOfferPayload(r.Snapshot, offer)
	body.Task, body.Call = r.Task, answer.Call
	hasChanged := func(citation events.Lock) bool {
		return r.CurrentState.GetLock(citation.Path).Blob != citation.Blob && !r.isInTarget(citation.Path)
	}
	if r.Err != nil || !r.mayOffer() || r.CurrentState.CountRemainingOffers(r.Department.Name, r.Gate) == 0 || slices.ContainsFunc(body.Citations, hasChanged) {
		return
	}
	body.Citations = tools.NewOfferPayload(r.CurrentState, offer).Citations
	violation := rules.CheckOffer(r.CurrentState, offer.Target, body)
	if i := slices.IndexFunc(offer.Citations, func(path string) bool { return !answer.includesFile(path) }); i >= 0 {
		violation = rules.NewViolation(rules.Debate, "an OFFER cites only what its model read, and %q was not in the bundle", offer.Citations[i])
	}
	if violation != nil {
		event := r.NewEvent(answer.Actor, body)
		event.Target = offer.Target
		r.Err = r.Tx.RecordDenial(&event, violation)
		return
	}
	// Record the target's blob only if this task writes it. The version of another task's output depends on wake order.
	target := events.Lock{Path: offer.Target}
	if r.isInTarget(offer.Target) {
		target.Blob = r.CurrentState.GetLock(offer.Target).Blob
	}
	r.offers = append(r.offers, events.OfferCandidate{Target: target, Model: answer.Actor.Model, Body: *body})
}

// NextOffer returns the first candidate that is still valid and within its department's budget, ordered by department, task and
// subject. found is false while any task is due, so that the result is independent of the order in which wakes finish.
func NextOffer(s *state.State) (_ state.OfferCandidate, found bool) {
	for range s.ListDueTasks() {
		return state.OfferCandidate{}, false
	}
	for _, department := range s.Council().Departments {
		for _, task := range department.Tasks {
			gate := cmp.Or(task.Gate, s.CurrentGateName())
			if !department.CanEmit(events.OfferMade) || s.CountRemainingOffers(department.Name, gate) == 0 {
				continue
			}
			for candidate := range s.ListOfferCandidates(department.Name, task.Name) {
				if candidate.Gate == gate && isPublishable(s, &candidate) {
					return candidate, true
				}
			}
		}
	}
	return state.OfferCandidate{}, false
}

func isPublishable(s *state.State, candidate *state.OfferCandidate) bool {
	target := candidate.Target
	return !s.HasKey(deriveOfferKey(candidate)) && (target.Blob.IsZero() || s.GetLock(target.Path).Blob == target.Blob) &&
		rules.CheckOffer(s, target.Path, &candidate.Body) == nil
}

func deriveOfferKey(candidate *state.OfferCandidate) events.Key {
	return events.NewKey("offer", candidate.Actor.Name, candidate.Target.Path, candidate.Body.Preview)
}

// publishOffer appends the next OFFER if it is a candidate of task. It calls no model.
func (h *Harness) publishOffer(ctx context.Context, task events.TaskID) (recordedEvents []events.Event, err error) {
	if nextCandidate, found := NextOffer(h.Gateway.State()); !found || nextCandidate.Body.Task != task {
		return nil, h.Gateway.State().Err()
	}
	err = h.Executor.AppendResult(ctx, h.Gateway, func(tx *gateway.Tx) (err error) {
		nextCandidate, found := NextOffer(tx.State())
		if !found || nextCandidate.Body.Task != task {
			return calls.ErrSuperseded
		}
		event := events.Event{Cause: nextCandidate.Cause, Gate: nextCandidate.Gate, Round: nextCandidate.Round, Actor: nextCandidate.Actor, Target: nextCandidate.Target.Path, Key: deriveOfferKey(&nextCandidate), Payload: &nextCandidate.Body}
		event.ID, err = tx.Add(gateway.Draft{Event: event})
		recordedEvents = []events.Event{event}
		return err
	})
	if err != nil {
		return nil, err
	}
	return recordedEvents, nil
}

// includesFile reports whether the file at path was in the request or is written by the answer.
func (r *RoleResponse) includesFile(path string) bool {
	return slices.ContainsFunc(r.Files, func(file events.File) bool { return file.Path == path }) ||
		slices.ContainsFunc(r.requestParts, func(part bundle.Part) bool { return strings.TrimPrefix(part.Path, string(bundle.ReadFile)+" ") == path })
}
