package assets

import (
	"context"
	"slices"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/fault"
)

// AwaitingAgentError reports that the candidates of AssetCount assets wait for an external agent. Department ordered one of them.
type AwaitingAgentError struct {
	Department string
	AssetCount int
}

func (e *AwaitingAgentError) Error() string {
	return "an agent must give a verdict on " + events.FormatCount(e.AssetCount, "asset")
}

// ExternalReview is a request that awaits the verdict of an external agent.
type ExternalReview struct {
	Request *bundle.Request
	// Token is the request's hash, so that an answer cannot be applied to a different request.
	Token events.Hash

	review *pendingReview
}

// ListExternalReviews returns the names of the department's assets whose candidates await an external agent.
func (p *Pipeline) ListExternalReviews(department string) (names []string, _ error) {
	items, err := p.listExternalItems(department)
	for _, item := range items {
		names = append(names, item.Name)
	}
	return names, err
}

func (p *Pipeline) listExternalItems(department string) (externalItems []*Item, _ error) {
	currentState := p.Gateway.State()
	items, err := p.ListItems(currentState)
	if err != nil {
		return nil, err
	}
	for i := range items {
		item := &items[i]
		if item.Department != department || !item.NeedsRender() || !item.isReadyForReview(currentState) {
			continue
		}
		critic, err := p.findCritic(item)
		if err != nil {
			return nil, err
		}
		if critic != nil && critic.IsExternal {
			externalItems = append(externalItems, item)
		}
	}
	return externalItems, nil
}

// PrepareExternalReview returns the request for the department's asset name, which ListExternalReviews must list.
func (p *Pipeline) PrepareExternalReview(ctx context.Context, department, name string) (*ExternalReview, error) {
	items, err := p.listExternalItems(department)
	if err != nil {
		return nil, err
	}

	index := slices.IndexFunc(items, func(item *Item) bool { return item.Name == name })
	if index < 0 {
		return nil, fault.New(fault.Refused, "asset %q does not await a verdict of %s", name, department).WithHint("Specify an asset that list_reviews returns.")
	}
	review, err := p.prepareReview(ctx, items[index], listPendingCandidates(p.Gateway.State(), items[index].Key))
	if err != nil {
		return nil, err
	}
	if review.request == nil {
		return nil, fault.New(fault.Refused, "each candidate for %s fails the code checks", name).WithHint("The next run rejects the candidates. Continue with another asset.")
	}
	record, err := review.request.EncodeRecord()
	if err != nil {
		return nil, err
	}
	token, err := p.Gateway.HashRecord(record)
	return &ExternalReview{Request: review.request, Token: token, review: review}, err
}

// SubmitExternalVerdict records answer, a CriticAnswer in JSON, as the answer to external, and returns the resulting events.
func (p *Pipeline) SubmitExternalVerdict(ctx context.Context, external *ExternalReview, answer string) ([]events.Event, error) {
	if _, err := parseCriticAnswer(answer, len(external.review.passedIndexes)); err != nil {
		return nil, fault.New(fault.Refused, "the verdict cannot be used: %w", err).WithHint("Correct the verdict, and submit it with the same token.")
	}
	if _, err := p.callCritic(ctx, external.review, ExternalCritic{answer: answer}); err != nil {
		return nil, err
	}
	return p.recordVerdict(ctx, external.review)
}

// ExternalCritic is the Model of a Critic whose verdicts an agent gives.
type ExternalCritic struct{ answer string }

// SupportsRole reports true only for the critic.
func (ExternalCritic) SupportsRole(role events.Role) bool { return role == events.Critic }

// EstimateMaxCost returns zero, because the agent's own account pays for its work.
func (ExternalCritic) EstimateMaxCost(*bundle.Request) events.Cost { return events.Cost{} }

// Traits returns limits that current agents meet.
func (ExternalCritic) Traits() bundle.Traits {
	return bundle.Traits{WindowTokens: 200_000, MaxOutputTokens: maxReviewOutputTokens}
}

// WaitUntilReady returns nil, because the answer already exists.
func (ExternalCritic) WaitUntilReady(context.Context, *bundle.Request) error { return nil }

// Call returns the agent's answer.
func (e ExternalCritic) Call(context.Context, *bundle.Request) (string, events.Charge, error) {
	return e.answer, events.Charge{}, nil
}
