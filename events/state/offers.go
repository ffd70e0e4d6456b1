package state

import (
	"iter"

	"spiral/events"
)

// Offer is the current state of an OFFER.
type Offer struct {
	CreateEvent      EventRef
	By               string
	Gate             string
	Target           string
	Body             events.Offer
	Tried, Dismissed bool
	// Anchor is the referenced passage of Target. Target is updated when the passage moves.
	Anchor events.Anchor
}

// OfferCandidate is a proposed OFFER, with the fields of the proposing wake that its event needs.
type OfferCandidate struct {
	Target events.Lock
	Body   events.Offer
	Actor  events.Actor
	Cause  events.ID
	Gate   string
	Round  int
}

// ListOfferCandidates yields the candidates of one subscription's tasks, in order of task id.
func (s *State) ListOfferCandidates(department, name string) iter.Seq[OfferCandidate] {
	return func(yield func(OfferCandidate) bool) {
		for id, taskCandidates := range keyByTaskID(candidates.Scan(s.view, string(events.NewTaskID(department, name, "")))) {
			if _, taskName, _ := id.Split(); taskName != name {
				continue
			}
			for _, candidate := range taskCandidates {
				if !yield(candidate) {
					return
				}
			}
		}
	}
}

func (f *reducer) storeOfferCandidates(wake *events.Wake) {
	if len(wake.Offers) == 0 {
		return
	}
	taskCandidates := make([]OfferCandidate, len(wake.Offers))
	for i, offer := range wake.Offers {
		actor := events.Actor{Name: f.Actor.Name, Role: events.Generator, Model: offer.Model, Skill: f.Actor.Skill}
		taskCandidates[i] = OfferCandidate{Target: offer.Target, Body: offer.Body, Actor: actor, Cause: f.Cause, Gate: f.Step.Gate, Round: f.Round}
	}
	candidates.Put(f.view, string(wake.Task), taskCandidates)
}

// IsPending reports whether the OFFER is on the call sheet.
func (o *Offer) IsPending() bool { return !o.Tried && !o.Dismissed && !o.Anchor.IsDetached }

// GetOffer returns an OFFER by its event's id.
func (s *State) GetOffer(id events.ID) (Offer, bool) { return offers.Get(s.view, encodeIDKey(id)) }

// ListOffers yields every OFFER.
func (s *State) ListOffers() iter.Seq[Offer] { return offers.ScanValues(s.view, "") }

// CountRemainingOffers returns the number of OFFERs that department may still make at gate.
func (s *State) CountRemainingOffers(department, gate string) int {
	return max(s.council.Budget.Offers-offerCounts.GetOrZero(s.view, joinKey(gate, department)), 0)
}

// HasActiveWriter reports whether path is written by a task whose subject still exists.
func (s *State) HasActiveWriter(path string) bool {
	writer := s.council.FindWriterTask(path)
	_, exists := s.GetTask(writer)
	return exists && !events.IsConfig(path) && !s.IsRetired(writer)
}

func (f *reducer) applyOffer(body *events.Offer) {
	anchor := events.Anchor{Source: f.State.GetLock(f.Target).Blob}
	offers.Put(f.view, encodeIDKey(f.ID), Offer{CreateEvent: f.ref, By: f.Actor.Name, Gate: f.Step.Gate, Target: f.Target, Body: *body, Anchor: anchor})
	offerCounts.Update(f.view, joinKey(f.Step.Gate, f.Actor.Name), func(count *int) { *count++ })
}

// tryOffer converts the OFFER's preview to a note by the person, so that it is applied and closed like any note.
func (f *reducer) tryOffer() {
	offer, _ := f.GetOffer(f.Cause)
	offer.Tried = true
	offers.Put(f.view, encodeIDKey(f.Cause), offer)
	f.raiseFlag(&events.Flag{Severity: events.Revise, Reason: offer.Body.Preview})
	flags.Update(f.view, encodeIDKey(f.ID), func(flag *Flag) { flag.OfferReason, flag.Anchor = offer.Body.Reason, offer.Anchor })
}
