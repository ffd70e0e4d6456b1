package calls

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/providers/provider"
	"spiral/store/media"
	"spiral/store/retry"
)

const (
	// recipePart is the kind of a media request's only part, which contains the recipe as JSON.
	recipePart bundle.Kind = "recipe"
	// maxMediaRetryAfter is the longest Retry-After that a media call waits for.
	maxMediaRetryAfter = time.Minute
	// maxMediaRetries limits [MediaCall.RetryCount].
	maxMediaRetries = 4
)

// MediaModel is the model of a media tool. It can also implement [JobPoller], [AvailabilityChecker]
// and KeyVariable() string, which names the environment variable of its API key.
type MediaModel interface {
	Capabilities() Capabilities
	// AdaptRecipe changes a recipe to what the model supports, such as its nearest size.
	AdaptRecipe(recipe *events.Recipe)
	ComputePrice(recipe *events.Recipe) events.USD
	// SubmitJob either writes the asset to out, or returns a job id for PollJob. An unbilled *provider.Error means that no
	// job started, and a *RejectedError that the job produced no asset. After any other error the outcome is unknown.
	SubmitJob(ctx context.Context, recipe *events.Recipe, assets media.Store, out io.Writer) (jobID string, err error)
}

// AvailabilityChecker is a MediaModel that can detect, before a reservation, that it cannot run on this machine.
type AvailabilityChecker interface{ CheckAvailable() error }

// MediaCall is one request for an asset.
type MediaCall struct {
	// EventTemplate supplies the cause, gate, actor and target of the call's events.
	EventTemplate events.Event
	Render        events.Render
	Recipe        events.Recipe
	Model         MediaModel
	// Validate, if set, returns an error if a generated file cannot be used.
	Validate func(path string, asset events.Asset) error
	// OnHeartbeat is called each time that the service reports the job as pending.
	OnHeartbeat func(jobID string)
	// PollTimeout is how long polling may fail before the job is left for a later run.
	PollTimeout time.Duration
	// OnSettled appends the events that are atomic with a settlement. rejection is nil or wraps a *RejectedError.
	OnSettled func(tx *gateway.Tx, settlement events.ID, rejection error) error
	// RetryCount is the number of retries after busy errors. RenderAsset increments it, and the caller copies it to the next
	// MediaCall for the same order.
	RetryCount int
	// CheckRetry, if set, is called before each retry after a busy error. If it returns an error, the call ends with that error.
	CheckRetry func() error

	isRetry bool
}

// RenderAsset reuses a recorded asset, reattaches to an open job, or submits a job. It submits
// again only after an error that was certainly not billed.
func (e *Executor) RenderAsset(ctx context.Context, g *gateway.Gateway, m *MediaCall) error {
	// Omit the asset's name from the request, so that a renamed asset is not generated and billed again.
	recipe, err := json.MarshalIndent(m.Recipe, "", "  ")
	if err != nil {
		return err
	}
	c := &call{Executor: e, strategy: m, gateway: g, eventTemplate: m.EventTemplate, request: &bundle.Request{
		Model: m.Recipe.Model, Role: events.Renderer, Task: string(m.Recipe.Tool), Parts: []bundle.Part{{Kind: recipePart, Text: string(recipe) + "\n"}},
	}}
	_, err = c.executeCall(ctx)
	failure, ok := errors.AsType[*provider.Error](err)
	if !ok || !failure.Unbilled || isRejected(err) {
		return err
	}
	failure.Message = g.Keys.Secrets.Redact(failure.Message)
	unavailableErr := &UnavailableError{Model: m.Recipe.Model, Cause: failure}
	if keyedModel, ok := m.Model.(interface{ KeyVariable() string }); ok {
		unavailableErr.KeyVariable = keyedModel.KeyVariable()
	}
	return unavailableErr
}

func (m *MediaCall) useRecordedResponse(ctx context.Context, c *call, recordedResponse state.RecordedResponse) (bool, error) {
	return true, c.gateway.Append(ctx, func(tx *gateway.Tx) error { return m.OnSettled(tx, recordedResponse.Event, nil) })
}

func (*MediaCall) checkAnswer(answer string) error {
	return events.DecodeJSON(answer, new(events.Asset))
}

func (m *MediaCall) estimateCallCost(isReused bool) (limit events.Cost, _ events.Reservation) {
	if !isReused {
		limit.USD = m.Model.ComputePrice(&m.Recipe)
	}
	return limit, events.Reservation{Render: &m.Render}
}

func (m *MediaCall) waitUntilReady(context.Context) error {
	if m.isRetry && m.CheckRetry != nil {
		return m.CheckRetry()
	}
	return nil
}

func (m *MediaCall) submitCall(ctx context.Context, c *call, job state.Job) outcome {
	if c.isResumed && job.ID == "" {
		return outcome{status: outcomeUnknown, err: errors.New("the run stopped after the reservation and before the service's response was recorded")}
	}
	reservation, _ := c.gateway.State().GetReservation(job.Reservation)
	var asset events.Asset
	var err error
	if c.isReused {
		err = events.DecodeJSON(c.reusedAnswer, &asset)
	} else if asset, err = m.runJob(ctx, c, &job); err == nil {
		asset.Content = c.gateway.MeasureVideo(ctx, asset)
	}
	if errors.Is(err, media.ErrUnusable) {
		err = &RejectedError{Reason: err}
	}
	result := outcome{charge: events.Charge{Cost: reservation.Limit}, err: err, jobID: job.ID}
	switch failure, _ := errors.AsType[*provider.Error](err); {
	case err == nil:
		answer, _ := json.Marshal(asset) // cannot fail: an Asset contains only strings and numbers
		result.asset, result.answer = asset, string(answer)+"\n"
	case job.ID == "" && failure != nil && failure.Unbilled:
		result.charge = events.Charge{}
	case reservation.Limit.USD == 0 && errors.Is(err, ErrJobNotFound):
		// The server has lost a free job, for example in a restart. Count that as a failed attempt, so that it is submitted again.
		result.err = &RejectedError{Reason: err}
	case reservation.Limit.USD == 0 && (job.ID == "" || isRejected(err)):
		// The call is free and cannot be resumed, so settle it.
	case isRejected(err):
		// Mark the charge as estimated, because services do not report whether they bill a failed result.
		result.charge.Basis = events.Estimated
	case job.ID == "" && !errors.Is(err, context.Canceled) || errors.Is(err, ErrJobNotFound):
		result.status = outcomeUnknown
	default:
		result.status = outcomeSuspended
	}
	return result
}

func (m *MediaCall) appendEffects(tx *gateway.Tx, settlement events.ID, callErr error) error {
	if callErr != nil && !isRejected(callErr) {
		return nil
	}
	return m.OnSettled(tx, settlement, callErr)
}

func (m *MediaCall) markRetryable(callErr error, busyErr *provider.Error) error {
	if !busyErr.Unbilled || isRejected(callErr) || busyErr.RetryAfter > maxMediaRetryAfter || m.RetryCount >= maxMediaRetries {
		return callErr
	}
	delay := cmp.Or(busyErr.RetryAfter, initialBusyDelay<<m.RetryCount)
	m.RetryCount++
	m.isRetry = true
	return retry.MarkTransientAfter(delay, callErr)
}
