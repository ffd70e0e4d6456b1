package query

import (
	"slices"

	"spiral/events"
	"spiral/events/state"
)

// CandidateStatus is the state of one candidate.
type CandidateStatus string

// The values of CandidateStatus.
const (
	CandidateInUse    CandidateStatus = "in use"
	CandidateAccepted CandidateStatus = "accepted"
	CandidateRejected CandidateStatus = "rejected"
	CandidatePending  CandidateStatus = "awaiting a verdict"
)

// CandidateSet contains the results of an asset's latest order.
type CandidateSet struct {
	Name       string      `json:"name"`
	Candidates []Candidate `json:"candidates"`
	// Compared lists the other assets that a model saw for the latest verdict.
	Compared []events.Reference `json:"compared,omitempty"`
}

// Candidate is one result of an order, with its verdict.
type Candidate struct {
	// Number counts from 1.
	Number int             `json:"number"`
	Status CandidateStatus `json:"status"`
	Asset  events.Asset    `json:"asset"`
	// Event is the asset.proposed event.
	Event  events.ID          `json:"event"`
	Review *state.AssetReview `json:"review"`
	// PersonReason is the reason for which a person rejected the candidate, or empty.
	PersonReason string `json:"person_reason,omitempty"`
}

// IsInUse reports whether the candidate is the current version of its asset.
func (c Candidate) IsInUse() bool { return c.Status == CandidateInUse }

// HasResult reports whether one of the candidates is in use.
func (s CandidateSet) HasResult() bool { return slices.ContainsFunc(s.Candidates, Candidate.IsInUse) }

// ReadCandidateSet returns the candidates of the asset name. The set is empty if the asset has none.
func (t Timeline) ReadCandidateSet(name string) (CandidateSet, error) {
	set, order, namedAsset := CandidateSet{Name: name}, t.State.GetLatestOrder(name).Order, t.State.GetNamedAsset(name)
	var lastVerdictCommit events.Hash
	for index, row := range t.State.ListCandidates(order) {
		candidate := Candidate{Number: index + 1, Status: CandidateRejected, Asset: row.Asset, Event: row.Event.ID, Review: &row.Review, PersonReason: row.PersonReason}
		switch {
		case row.IsSelected && namedAsset.IsUsable() && namedAsset.Order == order && namedAsset.Asset == row.Asset:
			candidate.Status = CandidateInUse
		case row.PersonReason != "":
		case row.Review.IsAccepted:
			candidate.Status = CandidateAccepted
		case row.Review.Verdict.IsZero():
			candidate.Status = CandidatePending
		}
		if set.Candidates = append(set.Candidates, candidate); row.Review.Model != "" {
			lastVerdictCommit = row.Review.Commit
		}
	}
	if lastVerdictCommit.IsZero() {
		return set, t.State.Err()
	}
	event, err := t.ReadEvent(lastVerdictCommit)
	if verdict, isVerdict := event.Payload.(*events.AssetVerdict); isVerdict {
		set.Compared = verdict.Compared
	}
	return set, err
}

// ListCandidateSets returns the candidates of each asset that depicts target. It omits an asset whose only candidate is in use and
// was seen by no model, because there is then nothing to choose or to read.
func (t Timeline) ListCandidateSets(target string) (sets []CandidateSet, _ error) {
	for order := range t.State.ListLatestOrders() {
		if order.Target != target {
			continue
		}
		set, err := t.ReadCandidateSet(order.Name)
		if err != nil {
			return nil, err
		}
		if len(set.Candidates) > 1 || !set.HasResult() || set.Candidates[0].Review.Model != "" {
			sets = append(sets, set)
		}
	}
	return sets, t.State.Err()
}
