package rules

import (
	"cmp"
	"slices"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/state"
)

// MaxPreviewBytes is the maximum size of an OFFER's preview, which must be a short sample and not the full work.
const MaxPreviewBytes = 2000

// CheckOffer returns a violation unless offer has a reason, a preview and current citations, and a department can implement it.
func CheckOffer(s *state.State, target string, offer *events.Offer) *Violation {
	isStale := func(citation events.Lock) bool {
		return citation.Blob.IsZero() || s.GetLock(citation.Path).Blob != citation.Blob
	}
	_, task := s.Council().FindSubscription(offer.Task)
	_, _, subject := offer.Task.Split()
	switch {
	case isBlank(offer.Reason) || isBlank(offer.Preview) || len(offer.Preview) > MaxPreviewBytes:
		return NewViolation(Debate, "an OFFER needs a reason, and a preview of at most %d bytes", MaxPreviewBytes)
	case len(offer.Citations) == 0 || slices.ContainsFunc(offer.Citations, isStale):
		return NewViolation(Debate, "an OFFER must cite artifacts, at their current versions")
	case task != nil && !slices.ContainsFunc(offer.Citations, func(citation events.Lock) bool {
		return task.UsesPath(citation.Path, subject) || config.MatchAny(s.Council().Context.Paths, citation.Path)
	}):
		return NewViolation(Debate, "an OFFER must cite something that task %s reads", offer.Task)
	}
	return checkOfferTarget(s, target)
}

func checkOfferTarget(s *state.State, target string) *Violation {
	if !s.HasActiveWriter(target) {
		return &Violation{Rule: Debate, Detail: "no department's task writes " + target + ", so no department can implement the OFFER", Remedy: fault.Remedy{Hint: "An OFFER's target must be a file that a department writes."}}
	}
	return nil
}

func (c *checker) checkOffer(offer *events.Offer) *Violation {
	if violation := c.checkOptionalTask(offer.Task); violation != nil {
		return violation
	}
	gate := c.parentState.CurrentGateName()
	if _, task := c.council.FindSubscription(offer.Task); task != nil {
		gate = cmp.Or(task.Gate, gate)
	}
	if c.Gate != gate || c.parentState.CountRemainingOffers(c.signer.Name, gate) == 0 {
		return NewViolation(Debate, "%s has no OFFER left at gate %s: the budget is %d", c.signer.Name, gate, c.council.Budget.Offers)
	}
	return CheckOffer(c.parentState, c.Target, offer)
}

// checkOfferDecision allows a person to dismiss a pending OFFER, or to try an OFFER once, even after dismissing it.
func (c *checker) checkOfferDecision() *Violation {
	offer, found := c.parentState.GetOffer(c.Cause)
	switch isTrial := c.Type() == events.OfferTried; {
	case !found || offer.Target != c.Target || offer.Tried || offer.Dismissed && !isTrial:
		return NewViolation(Debate, "the event's cause must be a pending OFFER for the target %q", c.Target)
	case isTrial && offer.Anchor.IsDetached:
		return &Violation{Rule: Debate, Detail: "the passage that the OFFER refers to no longer exists", Remedy: fault.NewRemedy(fault.LeaveNote)}
	case isTrial:
		return checkOfferTarget(c.parentState, c.Target)
	}
	return nil
}

func (c *checker) checkOfferCandidates(wake *events.Wake) *Violation {
	for _, candidate := range wake.Offers {
		if candidate.Body.Task != wake.Task || !c.department.CanEmit(events.OfferMade) {
			return NewViolation(Debate, "an OFFER candidate must be of task %s, and its department must emit %s", wake.Task, events.OfferMade)
		}
		if violation := CheckOffer(c.parentState, candidate.Target.Path, &candidate.Body); violation != nil {
			return violation
		}
	}
	return nil
}
