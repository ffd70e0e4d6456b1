package calls

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/live"
	"spiral/gateway/providers/provider"
	"spiral/gateway/rules"
	"spiral/store/retry"
)

const maxAnswerBytes = 16 << 20

// textRetryPolicy has no delays, because each attempt first waits for the model's circuit breaker.
var textRetryPolicy = retry.Policy{MaxAttempts: maxBusyRounds}

// TextCall is one request to a language model, or to a script, for a task.
type TextCall struct {
	// EventTemplate supplies the cause, gate, round, actor, target and trace of the call's events.
	EventTemplate events.Event
	Task          events.TaskID
	// ReviewedAsset replaces Task in a critic's call about the candidates of that asset.
	ReviewedAsset string
	Model         bundle.Model
	Request       *bundle.Request
	// ValidateAnswer returns an error if an answer cannot be used. A *ForbiddenError is also recorded as a denial.
	ValidateAnswer func(answer string) error
	// StartSession, if set, makes each attempt a session in which Model, an agent program, calls the request's tools.
	StartSession func() ToolHandler
	// Authorize, if set, is called before Model is, and before any reservation. An error cancels the call.
	Authorize func(context.Context) error
	// Shares lists the tasks of a batched call.
	Shares []events.CallShare
	// ListDenials, if set, returns the refused entries of a batch's answer. They are recorded with the settlement.
	ListDenials func() []Denial

	// tier is the tier of the next reservation. It is empty unless Model is a *TextModel.
	tier events.ServiceTier
}

// Denial is an event that a model attempted, and the rule that refuses it.
type Denial struct {
	Event     events.Event
	Violation *rules.Violation
}

// CallModel returns the settlement that records a valid answer, and calls the model only if the log has no such answer. If err
// is set, a non-zero settlement means that the model failed, and a zero one that the call was not made or not recorded.
func (e *Executor) CallModel(ctx context.Context, g *gateway.Gateway, textCall *TextCall) (settlement events.ID, err error) {
	if e.replaySession != nil && textCall.Model.EstimateMaxCost(textCall.Request) == (events.Cost{}) {
		if textCall.Request.Role == events.Script {
			return settlement, e.replayInvocation(ctx, g, textCall)
		}
		return settlement, e.replaySession.callUnrecorded(ctx, textCall)
	}
	c := &call{Executor: e, strategy: textCall, gateway: g, eventTemplate: textCall.EventTemplate, request: textCall.Request, retryPolicy: textRetryPolicy}
	if model, ok := textCall.Model.(*TextModel); ok && isEconomy(ctx) {
		return textCall.callWithEconomy(ctx, c, model)
	}
	return c.executeCall(ctx)
}

func (t *TextCall) useRecordedResponse(_ context.Context, c *call, recordedResponse state.RecordedResponse) (bool, error) {
	answer, err := c.gateway.ReadRecordText(recordedResponse.Record, bundle.AnswerFile)
	return err == nil && t.ValidateAnswer(answer) == nil, err
}

func (t *TextCall) checkAnswer(answer string) error {
	if t.StartSession != nil {
		return errors.New("a session's answer is incomplete without the tool calls on its timeline")
	}
	return t.ValidateAnswer(answer)
}

func (t *TextCall) estimateCallCost(isReused bool) (events.Cost, events.Reservation) {
	reservation := events.Reservation{Task: t.Task, Shares: t.Shares, ReviewedAsset: t.ReviewedAsset}
	if isReused {
		return events.Cost{}, reservation
	}
	if languageModel, ok := t.Model.(bundle.LanguageModel); ok {
		traits := languageModel.Traits()
		reservation.Unpriced, reservation.IsHosted = traits.Unpriced, traits.Unpriced && traits.IsHosted
	}
	if model, ok := t.Model.(*TextModel); ok {
		if t.StartSession != nil {
			return model.computeSessionLimit(), reservation
		}
		reservation.Tier = t.tier
		return model.estimateMaxCostAtTier(t.Request, t.tier), reservation
	}
	return t.Model.EstimateMaxCost(t.Request), reservation
}

func (t *TextCall) waitUntilReady(ctx context.Context) error {
	if t.Authorize != nil {
		return t.Authorize(ctx)
	}
	if languageModel, ok := t.Model.(bundle.LanguageModel); ok {
		return languageModel.WaitUntilReady(ctx, t.Request)
	}
	return nil
}

func (t *TextCall) submitCall(ctx context.Context, c *call, job state.Job) outcome {
	ctx, endOutput := live.NewStream(c.gateway).StartCall(ctx, job.Reservation)
	ctx, span := c.startModelSpan(ctx)
	result := outcome{answer: c.reusedAnswer}
	if !c.isReused {
		result = t.callModel(ctx, c, job)
		c.replaySession.countCall(result.charge.Clamp())
	}
	t.checkOutcome(c, &result)
	result.endTrace = func(settlement events.ID) {
		c.endModelSpan(span, &result, settlement)
		endOutput()
	}
	if result.status == outcomeSuspended {
		result.endTrace(events.ID{})
	}
	return result
}

// callModel calls the model at the tier of the job's reservation, which an earlier run may have made.
func (t *TextCall) callModel(ctx context.Context, c *call, job state.Job) (result outcome) {
	reservation, _ := c.gateway.State().GetReservation(job.Reservation)
	switch model, isTextModel := t.Model.(*TextModel); {
	case isTextModel && t.StartSession != nil:
		result.answer, result.charge, result.err = model.Call(model.withSession(ctx, t.StartSession(), reservation.Limit), t.Request)
	case reservation.Tier == "":
		result.answer, result.charge, result.err = t.Model.Call(ctx, t.Request)
	case isTextModel && reservation.Tier == events.FlexTier:
		result.answer, result.charge, result.err = model.callAtTier(ctx, t.Request, events.FlexTier)
	case isTextModel && model.Batches != nil:
		result = (&batchCall{call: c, model: model, job: job}).runEntry(ctx)
	default:
		result.status = outcomeSuspended
		result.err = fault.New(fault.Failed, "call %s waits for a batch, which %s cannot poll here", job.Reservation.Short(), t.Request.Model).WithStep(fault.ResumeJob)
	}
	return result
}

// checkOutcome redacts the answer, and sets result.err if the answer cannot be used.
func (t *TextCall) checkOutcome(c *call, result *outcome) {
	if len(result.answer) > maxAnswerBytes {
		result.answer, result.err = "", &RejectedError{Reason: fmt.Errorf("the answer is longer than %d bytes", maxAnswerBytes)}
	}
	result.answer, result.charge.Cost = c.gateway.Keys.Secrets.Redact(result.answer), result.charge.Clamp()
	if result.err == nil {
		if reason := t.ValidateAnswer(result.answer); reason != nil {
			result.err = &RejectedError{Reason: reason}
		}
	}
}

func (t *TextCall) appendEffects(tx *gateway.Tx, _ events.ID, callErr error) error {
	if t.ListDenials != nil && callErr == nil {
		for _, denial := range t.ListDenials() {
			if err := tx.RecordDenial(&denial.Event, denial.Violation); err != nil {
				return err
			}
		}
	}
	forbiddenErr, ok := errors.AsType[*ForbiddenError](callErr)
	if !ok {
		return nil
	}
	deniedEvent := t.EventTemplate
	deniedEvent.Payload = forbiddenErr.AttemptedPayload
	return tx.RecordDenial(&deniedEvent, forbiddenErr.Violation)
}

// markRetryable always marks callErr as transient, even for a billed attempt: each attempt is reserved and settled separately.
func (*TextCall) markRetryable(callErr error, _ *provider.Error) error {
	return retry.MarkTransient(callErr)
}

// ReplaySession counts the calls of a replay. Paid calls are reserved and recorded as usual, except
// that a cap opens no ASK. Free calls are not recorded, so a free replay leaves the log unchanged.
type ReplaySession struct {
	mu        sync.Mutex
	callCount int64
	cost      events.Cost
}

// Totals returns the number of calls so far, and their cost.
func (r *ReplaySession) Totals() (int64, events.Cost) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.callCount, r.cost
}

func (r *ReplaySession) callUnrecorded(ctx context.Context, textCall *TextCall) error {
	answer, charge, err := textCall.Model.Call(ctx, textCall.Request)
	if r.countCall(charge.Cost); err != nil {
		return err
	}
	return textCall.ValidateAnswer(answer)
}

// replayInvocation uses the recorded result of a command or an outside tool. If no timeline has one, it runs textCall unrecorded.
func (e *Executor) replayInvocation(ctx context.Context, g *gateway.Gateway, textCall *TextCall) error {
	c := &call{Executor: e, strategy: textCall, gateway: g, request: textCall.Request}
	if err := c.encodeRequest(); err != nil {
		return err
	}
	if recordedResponse, found := g.State().GetRecordedResponse(c.requestHash); found {
		_, err := textCall.useRecordedResponse(ctx, c, recordedResponse)
		return err
	}
	if c.findReusableAnswer(ctx); c.isReused {
		return nil
	}
	if err := textCall.waitUntilReady(ctx); err != nil {
		return err
	}
	return e.replaySession.callUnrecorded(ctx, textCall)
}

// countCall adds one call and its cost to the totals. It does nothing if r is nil.
func (r *ReplaySession) countCall(cost events.Cost) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.callCount, r.cost = r.callCount+1, r.cost.Add(cost)
}
