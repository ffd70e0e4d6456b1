package rules

import "spiral/events"

// checkCollaborationEvent validates the events that result from syncing clones, from a forge and from reviews.
func (c *checker) checkCollaborationEvent() *Violation {
	switch payload := c.Payload.(type) {
	case *events.Superseded:
		return c.checkSuperseded(payload)
	case *events.Absorption:
		if payload.IsRejected && len(c.Changes) > 0 {
			return NewViolation(OwnedPaths, "an event that rejects commits must change no file")
		}
	case *events.ForeignMerge:
		return c.checkForeignMerge(payload)
	case *events.ForeignDecision:
		return c.checkForeignDecision(payload)
	case *events.Claim:
		return c.checkClaim(payload)
	case *events.Submission:
		if review := c.parentState.GetReview(); review.Open != (payload.Review == review.Number) || !review.Open && payload.Review != review.Number+1 {
			return NewViolation(Review, "the submission names review %d, and must update the open review or start the next one", payload.Review)
		}
	case *events.Approval:
		if payload.Review != 0 || c.department != nil {
			return c.checkOpenReview(payload.Review)
		}
	case *events.Rejection:
		return c.checkOpenReview(payload.Review)
	}
	return nil
}

func (c *checker) checkOpenReview(number int) *Violation {
	if review := c.parentState.GetReview(); !review.Open || review.Number != number {
		return NewViolation(Review, "review %d is not open", number)
	}
	return nil
}

func (c *checker) checkSuperseded(superseded *events.Superseded) *Violation {
	switch original := superseded.DecodeOriginal().(type) {
	case nil:
		return NewViolation(Encoding, "a superseded event must contain its original payload")
	case *events.Reservation:
		if c.department == nil || original.Request != c.Record {
			return NewViolation(Record, "a superseded reservation must be signed by a department and contain the request that it names")
		}
	case *events.Settlement:
		return c.checkSettlement(original)
	case *events.CarriedSpending:
		return c.checkCarriedSpending(original)
	}
	return nil
}

func (c *checker) checkClaim(claim *events.Claim) *Violation {
	exceedsCap := c.council.Format >= 3 && int64(claim.USD) > c.parentState.GetAllowance(events.ProjectScope).Cap
	if exceedsCap || claim.Machine.IsZero() || claim.Tokens < 0 || claim.Tokens > c.parentState.GetAllowance(events.UnpricedScope).Cap {
		return NewViolation(Runner, "a claim must contain a machine ID and an allowance that does not exceed the caps")
	}
	if activeClaim, found := c.parentState.GetActiveClaim(); found && activeClaim.Machine != claim.Machine && claim.ExpiredClaim != activeClaim.Event {
		return NewViolation(Runner, "another machine has claimed the runner")
	}
	return nil
}
