package assets

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/calls"
	"spiral/store/media"
)

// A result of a model other than builtin is first recorded as a candidate, together with its settlement. It gets its manifest
// together with the verdict that selects it. So a run that stops between the two repeats no render, and no other order or export
// uses an asset that has not passed.

// maxCriticCalls is the number of calls for one verdict before the council opens an ASK.
const maxCriticCalls = 2

// errAwaitingAgent reports that candidates wait for the verdict of an external agent.
var errAwaitingAgent = errors.New("the candidates are waiting for an agent's verdict")

// Critic is a language model that accepts images.
type Critic struct {
	// Name is the model's name in spiral.toml.
	Name  string
	Model bundle.LanguageModel
	// IsExternal is true if an agent gives the verdicts over MCP. Model then only supplies the traits.
	IsExternal bool
}

// findCritic returns the critic of the item's candidates, or nil if only code checks them.
func (p *Pipeline) findCritic(item *Item) (*Critic, error) {
	canBeShown := item.Recipe.Tool == events.Image || item.Recipe.Tool == events.Video && media.CanDecode(events.MP4)
	if p.OpenCritic == nil || item.IsBuiltin() || !canBeShown {
		return nil, nil
	}
	return p.OpenCritic(item.Department, item.choice)
}

// pendingReview is a verdict under construction.
type pendingReview struct {
	item       *Item
	candidates []state.Candidate
	verdict    *events.AssetVerdict
	// passedIndexes lists the candidates that passed the code checks.
	passedIndexes []int
	// critic and request are nil if no model must see the candidates. compared lists the other assets in request.
	critic   *Critic
	request  *bundle.Request
	compared []events.Reference
}

func listPendingCandidates(currentState *state.State, order events.Key) []state.Candidate {
	return slices.DeleteFunc(currentState.ListCandidates(order), func(candidate state.Candidate) bool { return !candidate.IsPending() })
}

// prepareReview applies the code checks to candidates, and builds the critic's request for those that pass.
func (p *Pipeline) prepareReview(ctx context.Context, item *Item, candidates []state.Candidate) (*pendingReview, error) {
	review := &pendingReview{item: item, candidates: candidates, verdict: &events.AssetVerdict{Name: item.Name, Order: item.Key}}
	var passedAssets []events.Asset
	for index, candidate := range candidates {
		if err := p.EnsureLocal(ctx, append(item.Recipe.ListInputs(), candidate.Asset)); err != nil {
			return nil, err
		}
		inspection, err := p.Gateway.Assets().CheckAsset(ctx, candidate.Asset, item.buildExpectation())
		if err != nil {
			return nil, err
		}
		entry := events.CandidateVerdict{Render: candidate.Render, SHA256: candidate.Asset.SHA256, IsAccepted: len(inspection.Defects) == 0, Reasons: inspection.Defects}
		review.verdict.Candidates, review.verdict.Checks = append(review.verdict.Candidates, entry), inspection.Checks
		if entry.IsAccepted {
			review.passedIndexes, passedAssets = append(review.passedIndexes, index), append(passedAssets, candidate.Asset)
		}
	}
	if len(passedAssets) == 0 {
		return review, nil
	}
	review.verdict.Selected = candidates[review.passedIndexes[0]].Render
	critic, err := p.findCritic(item)
	if critic == nil || err != nil {
		return review, err
	}
	// Omit the neighbours that were rendered after the candidates, so that a restarted run sends the same request.
	currentState, position := p.Gateway.State(), review.lastCandidate().Event.Position
	if critic.IsExternal {
		position = math.MaxInt64
	}
	compared := slices.DeleteFunc(item.listComparedAssets(currentState, position), func(reference events.Reference) bool { return !media.CanDecode(reference.Format) })
	review.critic = critic
	review.request, review.compared = item.buildCriticRequest(critic, passedAssets, compared, item.findRemark(currentState))
	return review, p.EnsureLocal(ctx, (&events.Recipe{References: review.compared}).ListInputs())
}

func (r *pendingReview) lastCandidate() state.Candidate { return r.candidates[len(r.candidates)-1] }

// newEventTemplate returns the common fields of the review's events.
func (r *pendingReview) newEventTemplate(model string) events.Event {
	return events.Event{Cause: r.lastCandidate().Event.ID, Gate: r.item.Gate, Target: r.item.Target, Actor: events.Actor{Name: r.item.Department, Role: events.Critic, Model: model}}
}

// reviewCandidates records a verdict on candidates, unless it must wait for a person or an agent.
func (p *renderPass) reviewCandidates(ctx context.Context, item *Item, candidates []state.Candidate) error {
	review, err := p.prepareReview(ctx, item, candidates)
	if err != nil {
		return err
	}
	if review.critic != nil {
		if review.critic.IsExternal {
			return errAwaitingAgent
		}
		if err := p.consultCritic(ctx, review); err != nil {
			return err
		}
	}
	recordedEvents, err := p.recordVerdict(ctx, review)
	p.recordEvents(recordedEvents...)
	return err
}

// consultCritic adds the critic's answer to the verdict. If the critic gives no usable answer, it opens an ASK. If a person has
// skipped that ASK, it leaves the verdict unchanged.
func (p *renderPass) consultCritic(ctx context.Context, review *pendingReview) error {
	lastAsk, failureCount := p.Gateway.State().FindCriticAsk(review.lastCandidate())
	switch {
	case lastAsk.Answer == events.Skip:
		return nil
	case failureCount > 0 && lastAsk.IsOpen():
		return errAwaitingAnswer
	case failureCount == 0 && p.isModelSuspended(review.critic.Name):
		return errModelSuspended
	}
	for callCount := 1; ; callCount++ {
		settlement, err := p.callCritic(ctx, review, review.critic.Model)
		if _, isUnavailable := errors.AsType[*calls.UnavailableError](err); err == nil || isUnavailable || settlement.IsZero() || ctx.Err() != nil {
			return err
		}
		if _, isRejected := errors.AsType[*calls.RejectedError](err); !isRejected || callCount == maxCriticCalls {
			return p.askAboutCritic(ctx, review, failureCount+1, err)
		}
		if errors.Is(err, calls.ErrTruncated) {
			review.request.MaxOutput = min(4*review.request.MaxOutput, review.critic.Model.Traits().MaxOutputTokens)
		}
		review.request.Rejected = append(review.request.Rejected, truncateReason(err.Error()))
	}
}

// callCritic sends the review's request to model, and adds a valid answer to the verdict.
func (p *Pipeline) callCritic(ctx context.Context, review *pendingReview, model bundle.Model) (settlement events.ID, err error) {
	var answer CriticAnswer
	settlement, err = p.Executor.CallModel(ctx, p.Gateway, &calls.TextCall{
		EventTemplate: review.newEventTemplate(review.critic.Name), ReviewedAsset: review.item.Name, Model: model, Request: review.request,
		ValidateAnswer: func(text string) (err error) {
			answer, err = parseCriticAnswer(text, len(review.passedIndexes))
			return err
		},
	})
	if err != nil {
		return settlement, err
	}
	verdict := review.verdict
	verdict.Model, verdict.Call, verdict.Compared, verdict.Selected, verdict.Correction = review.critic.Name, settlement, review.compared, events.ID{}, answer.Correction
	for i, index := range review.passedIndexes {
		entry, candidateAnswer := &verdict.Candidates[index], answer.Candidates[i]
		entry.IsAccepted, entry.Reasons, entry.Observation = len(candidateAnswer.Defects) == 0, candidateAnswer.Defects, candidateAnswer.Observation
		if candidateAnswer.Number == answer.Best {
			verdict.Selected, verdict.Correction = entry.Render, ""
		}
	}
	return settlement, nil
}

// recordVerdict appends the verdict and the manifest of the selected candidate atomically. It ignores cancellation, because the
// verdict may have been paid for.
func (p *Pipeline) recordVerdict(ctx context.Context, review *pendingReview) (recordedEvents []events.Event, _ error) {
	err := p.Gateway.Append(context.WithoutCancel(ctx), func(tx *gateway.Tx) (err error) {
		recordedEvents = nil
		if candidate, _ := tx.State().FindCandidate(review.item.Key, review.lastCandidate().Render); !candidate.Review.Verdict.IsZero() {
			return nil // another process recorded a verdict concurrently
		}
		event := review.newEventTemplate(review.verdict.Model)
		event.Payload = review.verdict
		if event.ID, err = tx.Add(gateway.Draft{Event: event}); err != nil {
			return err
		}
		manifestEvents, err := p.addSelectedManifest(tx, review.item)
		recordedEvents = append([]events.Event{event}, manifestEvents...)
		return err
	})
	if err != nil {
		return nil, err
	}
	return recordedEvents, nil
}

// addSelectedManifest makes the selected candidate of the item's order its asset. It adds no event if the order has no selected
// candidate, or if the item already has its result.
func (p *Pipeline) addSelectedManifest(tx *gateway.Tx, item *Item) ([]events.Event, error) {
	candidate, isSelected := tx.State().FindSelectedCandidate(item.Key)
	if !isSelected || item.hasResult(tx.State()) {
		return nil, nil
	}
	manifest, _, err := p.Gateway.ReadCandidate(candidate, item.Name)
	if err != nil {
		return nil, err
	}
	manifest.Locks, _ = item.resolveLocks(tx.State())
	event := item.newEventTemplate(cmp.Or(candidate.Review.Verdict, candidate.Event.ID))
	event.Payload = manifest
	if event.ID, err = tx.AddManifest(event, manifest); err != nil {
		return nil, err
	}
	return []events.Event{event}, nil
}

// typicalReviewOutputTokens is the assumed size of a verdict, including thinking.
const typicalReviewOutputTokens = 800

// EstimateReviewCost returns the cost of one verdict on the item's candidates. hasCritic is false if only code checks them.
func (p *Pipeline) EstimateReviewCost(item *Item) (usd events.USD, hasCritic bool, err error) {
	critic, err := p.findCritic(item)
	if critic == nil || err != nil {
		return 0, false, err
	}
	candidate := events.Asset{Format: events.PNG}
	if item.Recipe.Tool == events.Video {
		candidate.Format = events.MP4
	}
	request, _ := item.buildCriticRequest(critic, slices.Repeat([]events.Asset{candidate}, item.CandidateCount()), make([]events.Reference, len(item.inputs)+len(item.neighbours)), "")
	request.MaxOutput = typicalReviewOutputTokens
	return critic.Model.EstimateMaxCost(request).USD, true, nil
}
