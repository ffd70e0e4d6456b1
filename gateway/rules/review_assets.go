package rules

import (
	"slices"

	"spiral/events"
	"spiral/events/config"
)

// checkCopiedBy requires that a person's event is an owner's copy, and that a department's event is not a copy.
func (c *checker) checkCopiedBy(creator string) *Violation {
	if isCopy := creator != ""; isCopy != (c.department == nil) || isCopy && c.signer.Role != config.Owner {
		return NewViolation(Media, "a person may append %s only as an owner who copies it from another timeline", c.Type())
	}
	return nil
}

func (c *checker) checkAssetCandidate(candidate *events.Candidate) *Violation {
	if violation := c.checkManifestFields((*events.Manifest)(candidate)); violation != nil {
		return violation
	}
	if violation := c.checkCopiedBy(candidate.Creator); violation != nil {
		return violation
	}
	_, exists := c.parentState.FindCandidate(candidate.Order, candidate.Call)
	switch {
	case exists || candidate.Order.IsZero() || candidate.Call.IsZero() || candidate.IsReference || candidate.SelectedBy != "":
		return NewViolation(Media, "a candidate for %s must name an order, and a call that no other candidate of the order names", candidate.Name)
	case c.department == nil:
		return nil
	case c.parentState.GetSettlementAsset(candidate.Call) != candidate.Asset || !candidate.Recipe.Tool.CanProduce(candidate.Asset.Format):
		return NewViolation(Media, "a candidate for %s must be the result of a call that was reserved and settled", candidate.Name)
	}
	return c.checkTool(candidate.Recipe.Tool)
}

func (c *checker) checkAssetVerdict(verdict *events.AssetVerdict) *Violation {
	if violation := c.checkCopiedBy(verdict.Creator); violation != nil {
		return violation
	}
	for _, entry := range verdict.Candidates {
		switch candidate, exists := c.parentState.FindCandidate(verdict.Order, entry.Render); {
		case !exists || candidate.Asset.SHA256 != entry.SHA256:
			return NewViolation(Media, "the verdict on %s names %s, which is not a candidate of its order", verdict.Name, entry.Render)
		case c.department != nil && !candidate.Review.Verdict.IsZero():
			return NewViolation(Media, "candidate %s of %s already has a verdict", entry.Render, verdict.Name)
		case entry.IsAccepted != (len(entry.Reasons) == 0) || slices.ContainsFunc(entry.Reasons, isBlank):
			return NewViolation(Media, "the verdict on %s must give reasons for exactly the candidates that it rejects", verdict.Name)
		}
	}
	hasAccepted := slices.ContainsFunc(verdict.Candidates, func(entry events.CandidateVerdict) bool { return entry.IsAccepted })
	selectsAccepted := slices.ContainsFunc(verdict.Candidates, func(entry events.CandidateVerdict) bool { return entry.IsAccepted && entry.Render == verdict.Selected })
	if len(verdict.Candidates) == 0 || hasAccepted != selectsAccepted || !hasAccepted && !verdict.Selected.IsZero() {
		return NewViolation(Media, "the verdict on %s must have candidates, and select one if and only if it accepts any", verdict.Name)
	}
	if _, isRecorded := c.parentState.GetEvent(verdict.Call); (verdict.Model == "") != verdict.Call.IsZero() || c.department != nil && verdict.Model != "" && !isRecorded {
		return NewViolation(Media, "the verdict on %s must name both a model and its recorded call, or neither", verdict.Name)
	}
	return CheckAssetName(verdict.Name)
}

// checkReviewReservation validates the reservation of a critic's call about the asset name.
func (c *checker) checkReviewReservation(name string) *Violation {
	if !c.department.CanEmit(events.AssetReviewed) {
		return NewEmitsViolation(c.signer.Name, events.AssetReviewed)
	}
	return CheckAssetName(name)
}

// checkSelection validates a manifest that names a candidate or a person's selection, and is not an owner's copy.
func (c *checker) checkSelection(manifest *events.Manifest) *Violation {
	candidate, exists := c.parentState.FindCandidate(manifest.Order, manifest.Call)
	switch {
	case !exists || candidate.Asset != manifest.Asset || manifest.IsReference:
		return NewViolation(Media, "the selected asset of %s is not a candidate of its order", manifest.Name)
	case c.department == nil && manifest.SelectedBy != c.signer.Name:
		return NewViolation(Media, "the selection of a candidate for %s must name its signer, %s", manifest.Name, c.signer.Name)
	case c.department != nil && (!candidate.IsSelected || manifest.SelectedBy != candidate.Review.SelectedBy):
		return NewViolation(Protected, "%s may use for %s only the candidate that a verdict or a person selected", c.department.Name, manifest.Name)
	}
	return nil
}
