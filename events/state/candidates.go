package state

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/table"
)

var (
	orderCandidates = table.NewGrowing[[]Candidate]('<') // key: order
	latestOrders    = table.NewGrowing[AssetOrder]('>')  // key: asset name
)

// AssetOrder is the order of an asset's latest candidate, or of its latest manifest if that names a candidate.
type AssetOrder struct {
	Name, Target string
	Order        events.Key
}

// Candidate is one result of an order.
type Candidate struct {
	Asset events.Asset
	// Render is the settlement of the call that generated the asset.
	Render events.ID
	// By is the department that generated the asset.
	By string
	// Event is the asset.proposed event, and Commit is that event's commit.
	Event  EventRef
	Commit events.Hash
	Review AssetReview
	// IsSelected is true for the one candidate, if any, that is the order's result.
	IsSelected bool
	// PersonReason is the reason for which a person last rejected the candidate, or empty.
	PersonReason string
}

// AssetReview is the verdict on one asset.
type AssetReview struct {
	// Verdict is the asset.reviewed event, or zero if there is none. Commit is that event's commit.
	Verdict events.ID   `json:"verdict,omitzero"`
	Commit  events.Hash `json:"-" cbor:"Commit"`
	// Model is empty if only code checked the asset.
	Model       string   `json:"model,omitempty"`
	IsAccepted  bool     `json:"accepted"`
	Reasons     []string `json:"reasons,omitempty"`
	Observation string   `json:"observation,omitempty"`
	// SelectedBy is the person who selected the asset, or empty.
	SelectedBy string `json:"selected_by,omitempty"`
}

// Describe returns a phrase that states what checked the asset and who selected it. It is empty if r is nil, or has no verdict
// and no selection.
func (r *AssetReview) Describe() string {
	if r == nil {
		return ""
	}
	var phrases []string
	switch {
	case r.IsAccepted:
		phrases = append(phrases, events.DescribeReviewer(r.Model))
	case !r.Verdict.IsZero():
		phrases = append(phrases, "rejected by "+cmp.Or(events.TruncateLine(r.Model, events.MaxModelNameLength), "a code check"))
	}
	if r.SelectedBy != "" {
		phrases = append(phrases, "selected by "+r.SelectedBy)
	}
	return strings.Join(phrases, ", ")
}

// IsPending reports whether the candidate awaits a verdict.
func (c Candidate) IsPending() bool {
	return c.Review.Verdict.IsZero() && !c.IsSelected && c.PersonReason == ""
}

// ListCandidates returns the candidates of order, oldest first.
func (s *State) ListCandidates(order events.Key) []Candidate {
	return slices.Clone(orderCandidates.GetOrZero(s.view, string(order[:])))
}

// FindCandidate returns the candidate of order that the settlement render generated.
func (s *State) FindCandidate(order events.Key, render events.ID) (Candidate, bool) {
	return s.findCandidate(order, func(candidate Candidate) bool { return candidate.Render == render })
}

// FindSelectedCandidate returns the candidate that is the result of order.
func (s *State) FindSelectedCandidate(order events.Key) (Candidate, bool) {
	return s.findCandidate(order, func(candidate Candidate) bool { return candidate.IsSelected })
}

func (s *State) findCandidate(order events.Key, matches func(Candidate) bool) (Candidate, bool) {
	candidates := s.ListCandidates(order)
	if index := slices.IndexFunc(candidates, matches); index >= 0 {
		return candidates[index], true
	}
	return Candidate{}, false
}

// GetLatestOrder returns the order of the asset name, or the zero value if the asset has no candidates.
func (s *State) GetLatestOrder(name string) AssetOrder { return latestOrders.GetOrZero(s.view, name) }

// ListLatestOrders yields the order of each asset that has candidates.
func (s *State) ListLatestOrders() iter.Seq[AssetOrder] { return latestOrders.ScanValues(s.view, "") }

// DeriveFailureTopic returns the topic of the ASK about the rejected attempts of order.
func DeriveFailureTopic(order events.Key, attempts Attempts) events.Key {
	return events.NewKey("failures", order.String(), strconv.Itoa(attempts.RejectedCount))
}

// FindCriticAsk returns the last ASK about a critic's failure to judge candidate, and the number of such ASKs.
func (s *State) FindCriticAsk(candidate Candidate) (lastAsk Ask, askCount int) {
	for {
		ask, exists := s.FindAskByTopic(DeriveCriticTopic(candidate, askCount+1))
		if !exists {
			return lastAsk, askCount
		}
		lastAsk, askCount = ask, askCount+1
	}
}

// DeriveCriticTopic returns the topic of the ASK that follows the failures, counted from 1, of a critic to judge candidate.
func DeriveCriticTopic(candidate Candidate, failureCount int) events.Key {
	return events.NewKey("critic", candidate.Render.String(), strconv.Itoa(failureCount))
}

func (f *reducer) updateCandidates(order events.Key, update func(*Candidate)) {
	if candidates := f.ListCandidates(order); len(candidates) > 0 {
		for i := range candidates {
			update(&candidates[i])
		}
		orderCandidates.Put(f.view, string(order[:]), candidates)
	}
}

func (f *reducer) applyCandidate(payload *events.Candidate) {
	candidate := Candidate{Asset: payload.Asset, Render: payload.Call, By: cmp.Or(payload.Creator, f.Actor.Name), Event: f.ref, Commit: f.Commit}
	orderCandidates.Put(f.view, string(payload.Order[:]), append(f.ListCandidates(payload.Order), candidate))
	latestOrders.Put(f.view, payload.Name, AssetOrder{payload.Name, f.Target, payload.Order})
	orderAttempts.Update(f.view, string(payload.Order[:]), func(attempts *Attempts) { attempts.NextIndex = max(attempts.NextIndex, payload.Recipe.Attempt+1) })
	assetLog.Put(f.view, encodeDescending(f.ref.Position), payload.Asset)
}

func (f *reducer) applyAssetVerdict(verdict *events.AssetVerdict) {
	selectedCandidate, _ := f.FindSelectedCandidate(verdict.Order)
	canSelect := !verdict.Selected.IsZero() && selectedCandidate.Review.SelectedBy == ""
	f.updateCandidates(verdict.Order, func(candidate *Candidate) {
		if canSelect {
			candidate.IsSelected = candidate.Render == verdict.Selected
		}
		index := slices.IndexFunc(verdict.Candidates, func(entry events.CandidateVerdict) bool { return entry.Render == candidate.Render })
		if index < 0 {
			return
		}
		entry, review := verdict.Candidates[index], &candidate.Review
		review.Verdict, review.Commit, review.IsAccepted, review.Reasons, review.Observation, review.Model = f.ID, f.Commit, entry.IsAccepted, entry.Reasons, entry.Observation, ""
		if entry.Observation != "" {
			review.Model = verdict.Model
		}
	})
	if verdict.Selected.IsZero() {
		orderAttempts.Update(f.view, string(verdict.Order[:]), func(attempts *Attempts) {
			attempts.recordRejection(f.ID, strings.Join(verdict.Candidates[len(verdict.Candidates)-1].Reasons, " "))
			attempts.Defects, attempts.Correction = attempts.Reason, verdict.Correction
		})
	}
}

// selectCandidate marks the candidate that manifest names as the result of its order, and returns that candidate.
func (f *reducer) selectCandidate(manifest *events.Manifest) (_ Candidate, isCandidate bool) {
	if _, isCandidate = f.FindCandidate(manifest.Order, manifest.Call); !isCandidate {
		if !manifest.Call.IsZero() && !f.GetLatestOrder(manifest.Name).Order.IsZero() {
			latestOrders.Delete(f.view, manifest.Name)
		}
		return Candidate{}, false
	}
	f.updateCandidates(manifest.Order, func(candidate *Candidate) {
		if candidate.IsSelected = candidate.Render == manifest.Call; !candidate.IsSelected {
			candidate.Review.SelectedBy = ""
		} else {
			candidate.Review.SelectedBy, candidate.PersonReason = manifest.SelectedBy, ""
		}
		if ask, askCount := f.FindCriticAsk(*candidate); askCount > 0 && ask.IsOpen() {
			f.withdrawAsk(ask)
		}
	})
	latestOrders.Put(f.view, manifest.Name, AssetOrder{manifest.Name, f.Target, manifest.Order})
	if ask, exists := f.FindAskByTopic(DeriveFailureTopic(manifest.Order, f.GetAttempts(manifest.Order))); exists && ask.IsOpen() {
		f.withdrawAsk(ask)
	}
	return f.FindSelectedCandidate(manifest.Order)
}

// deselectCandidate records that the result of an order was rejected after its review.
func (f *reducer) deselectCandidate(discard *events.Discard) {
	f.updateCandidates(discard.Order, func(candidate *Candidate) {
		if candidate.IsSelected && candidate.Asset.SHA256 == discard.SHA256 {
			candidate.IsSelected, candidate.Review.SelectedBy, candidate.PersonReason = false, "", discard.Reason
		}
	})
}
