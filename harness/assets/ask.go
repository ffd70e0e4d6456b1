package assets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"spiral/events"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/calls"
)

// errRetryAfterAnswer reports that a person's answer has been applied, so the order can be attempted again.
var errRetryAfterAnswer = errors.New("the question was answered")

func deriveOutcomeTopic(job state.Job) events.Key {
	return events.NewKey("outcome", job.Reservation.String(), job.ID)
}

// isSkippedAfterFailures reports whether a person answered the ASK about the latest failures of order with events.Skip.
func isSkippedAfterFailures(currentState *state.State, order events.Key) bool {
	attempts := currentState.GetAttempts(order)
	if attempts.RejectedCount == 0 {
		return false
	}
	ask, _ := currentState.FindAskByTopic(state.DeriveFailureTopic(order, attempts))
	return ask.Answer == events.Skip
}

// listSkippedJobNames returns the asset name of each job with an unknown outcome whose ASK a person answered with events.Skip.
func listSkippedJobNames(currentState *state.State) (names []string) {
	for job := range currentState.ListOpenJobs() {
		if ask, _ := currentState.FindAskByTopic(deriveOutcomeTopic(job)); ask.Answer == events.Skip {
			reservation, _ := currentState.GetReservation(job.Reservation)
			names = append(names, reservation.Name)
		}
	}
	return names
}

// askAboutFailures opens an ASK about repeated render failures. It returns nil if a person answered with events.Retry.
func (p *renderPass) askAboutFailures(ctx context.Context, r *calls.MediaCall, item *Item, attempts state.Attempts) error {
	reviewCost, _, err := p.EstimateReviewCost(item)
	if err != nil {
		return err
	}
	ask := &events.Ask{
		Topic:    state.DeriveFailureTopic(item.Key, attempts),
		Question: fmt.Sprintf("%s has failed %d times to make %s. Try once more?", item.Recipe.Model, attempts.ConsecutiveRejections, item.Name),
		Changes:  fmt.Sprintf("retry costs up to $%s. skip goes on without it, until %s changes.", item.ComputePrice()+reviewCost, item.Target),
		Done:     "The last time: " + truncateReason(attempts.Reason),
	}
	currentState := p.Gateway.State()
	if !hasAssetFromModel(currentState, item.Recipe.Model) {
		ask.Done += " No result of this model has passed, so it is not called until you answer."
	}
	if len(currentState.ListCandidates(item.Key)) > 0 {
		ask.Next = "The gate stays open until you answer, or pick one of the rejected candidates. `spiral media candidates " + item.Name + "` lists them."
	}
	answer, err := p.openAsk(ctx, r.EventTemplate, ask, true)
	if err == nil && answer != events.Retry {
		return errAwaitingAnswer
	}
	return err
}

// askAboutOutcome opens an ASK about a job with an unknown outcome, so that a person decides whether to risk paying twice.
func (p *renderPass) askAboutOutcome(ctx context.Context, r *calls.MediaCall, item *Item, outcomeErr *calls.UnknownOutcomeError) error {
	job, eventTemplate := outcomeErr.Job, r.EventTemplate
	ask := &events.Ask{
		Topic:    deriveOutcomeTopic(job),
		Question: fmt.Sprintf("Nobody knows whether %s made %s, or charged for it. Buy it again?", item.Recipe.Model, item.Name),
		Changes:  fmt.Sprintf("retry counts the first $%s as spent, and pays again. skip goes on without it.", item.ComputePrice()),
		Done:     "It was not tried again, because " + outcomeErr.Error() + ".",
	}
	_, canPoll := item.generator.(calls.JobPoller)
	if canPoll {
		ask.Changes += " If the service's own records show the job, answer `job ID`, and its result is fetched for nothing."
	}
	eventTemplate.Cause = job.Reservation
	answer, err := p.openAsk(ctx, eventTemplate, ask, false)
	id, hasJobID := strings.CutPrefix(answer, events.JobPrefix)
	switch id = strings.TrimSpace(id); {
	case err != nil:
		return err
	case answer == events.Retry:
		return cmp.Or(r.SettleUnknownJob(ctx, p.Gateway, job), errRetryAfterAnswer)
	case hasJobID && id != job.ID:
		job.ID = id
		return cmp.Or(r.RecordJobID(ctx, p.Gateway, job), errRetryAfterAnswer)
	}
	return errAwaitingAnswer
}

// askAboutCritic opens an ASK about the failure, counted from 1, of the review's critic to give a usable answer.
func (p *renderPass) askAboutCritic(ctx context.Context, review *pendingReview, failureCount int, cause error) error {
	_, err := p.openAsk(ctx, review.newEventTemplate(review.critic.Name), &events.Ask{
		Topic:    state.DeriveCriticTopic(review.lastCandidate(), failureCount),
		Question: fmt.Sprintf("%s gave no usable verdict on %s. Ask it again?", review.critic.Name, review.item.Name),
		Changes:  "retry pays for another verdict, and for no render. skip uses the asset, marked as checked by code only.",
		Done:     "The last time: " + truncateReason(cause.Error()),
		Next:     "The gate stays open until you answer. If the model cannot see images, set `critic` in [[media]] to another model or to \"none\".",
	}, true)
	return cmp.Or(err, errRetryAfterAnswer)
}

// openAsk opens ask unless an ASK with the same topic exists. It returns the answer, or errAwaitingAnswer if there is none. If
// isDeferrable is set, it returns errModelSuspended instead of opening another ASK about a suspended model.
func (p *renderPass) openAsk(ctx context.Context, eventTemplate events.Event, ask *events.Ask, isDeferrable bool) (answer string, err error) {
	ask.Kind, ask.Blocking, ask.Options, ask.Guess = events.FailedRender, true, []string{events.Retry, events.Skip}, events.Skip
	ask.Next = cmp.Or(ask.Next, "The gate stays open until you answer. To use a file of your own, skip it and run `spiral media add`.")
	model := eventTemplate.Actor.Model
	// Hold the lock until the ASK is registered, so that concurrent orders cannot exceed the model's limit.
	p.askMutex.Lock()
	defer p.askMutex.Unlock()
	if _, exists := p.Gateway.State().FindAskByTopic(ask.Topic); !exists && isDeferrable && p.isModelSuspended(model) {
		return "", errModelSuspended
	}
	err = p.Gateway.Append(ctx, func(tx *gateway.Tx) (err error) {
		if existingAsk, found := tx.State().FindAskByTopic(ask.Topic); found {
			answer = existingAsk.Answer
			return nil
		}
		eventTemplate.Actor, eventTemplate.Payload = gateway.ProducerActor(tx.State().Council()), ask
		if eventTemplate.ID, err = tx.Add(gateway.Draft{Event: eventTemplate}); err == nil {
			p.recordEvents(eventTemplate)
		}
		return err
	})
	if err == nil && answer == "" {
		p.registerAsk(model, ask.Topic)
		err = errAwaitingAnswer
	}
	return answer, err
}
