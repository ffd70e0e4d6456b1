package gateway

import (
	"fmt"
	"slices"

	"spiral/events"
	"spiral/events/state"
)

// ReadCandidate returns the manifest that makes candidate the asset name, and the event's target.
func (g *Gateway) ReadCandidate(candidate state.Candidate, name string) (_ *events.Manifest, target string, _ error) {
	entry, _, err := g.ReadEntry(candidate.Commit)
	if err != nil {
		return nil, "", err
	}
	payload, isCandidate := entry.Payload.(*events.Candidate)
	if !isCandidate {
		return nil, "", fmt.Errorf("commit %s is not a candidate for %s", candidate.Commit.Short(), name)
	}
	payload.Name, payload.Creator, payload.SelectedBy = name, "", candidate.Review.SelectedBy
	return (*events.Manifest)(payload), entry.Target, nil
}

// ReviewHistory contains copies of the candidates of one order and of their verdicts, oldest first.
type ReviewHistory struct {
	Candidates []*events.Candidate
	Verdicts   []*events.AssetVerdict
}

// ReadReviewHistory returns the history of order in source, which is a state of any timeline in g's repository.
func (g *Gateway) ReadReviewHistory(source *state.State, order events.Key) (*ReviewHistory, error) {
	history, readCommits := new(ReviewHistory), map[events.Hash]bool{{}: true}
	for _, candidate := range source.ListCandidates(order) {
		for _, commit := range []events.Hash{candidate.Commit, candidate.Review.Commit} {
			if readCommits[commit] {
				continue
			}
			entry, _, err := g.ReadEntry(commit)
			if err != nil {
				return nil, err
			}
			switch readCommits[commit] = true; payload := entry.Payload.(type) {
			case *events.Candidate:
				payload.Creator, history.Candidates = candidate.By, append(history.Candidates, payload)
			case *events.AssetVerdict:
				payload.Creator, history.Verdicts = candidate.By, append(history.Verdicts, payload)
			}
		}
	}
	return history, nil
}

// AddReviewHistory adds the candidates and verdicts of history that the timeline lacks. template has the common fields of the
// events, and the cause of the first. It returns the ID of the last added event, or else template.Cause.
func (tx *Tx) AddReviewHistory(template events.Event, history *ReviewHistory) (lastID events.ID, err error) {
	var payloads []events.Payload
	for _, candidate := range history.Candidates {
		if _, exists := tx.state.FindCandidate(candidate.Order, candidate.Call); !exists {
			candidate.Locks = slices.DeleteFunc(candidate.Locks, func(lock events.Lock) bool { return tx.state.GetLock(lock.Path).Version == 0 })
			payloads = append(payloads, candidate)
		}
	}
	for _, verdict := range history.Verdicts {
		if slices.ContainsFunc(verdict.Candidates, func(entry events.CandidateVerdict) bool {
			candidate, _ := tx.state.FindCandidate(verdict.Order, entry.Render)
			return candidate.Review.Verdict.IsZero()
		}) {
			payloads = append(payloads, verdict)
		}
	}
	for _, template.Payload = range payloads {
		if template.Cause, err = tx.Add(Draft{Event: template}); err != nil {
			return events.ID{}, err
		}
	}
	return template.Cause, nil
}
