package calls_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"testing"
	"time"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/query"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/calls"
	"spiral/gateway/gatewaytest"
	"spiral/gateway/providers/prices"
	"spiral/gateway/providers/provider"
	"spiral/store/media"
	"spiral/store/media/mediatest"
)

const (
	// callPrice is the worst-case cost of every call, and the actual cost of a successful call.
	callPrice       = events.Dollar
	maxOutputTokens = 1000
	modelName       = "fake:model"
	keyVariable     = "FAKE_KEY"
)

var must = gatewaytest.Must

// response is the fake service's reaction to one submission. The zero value is a valid result.
type response struct {
	err        error
	isUnusable bool
	// jobID makes a media job asynchronous.
	jobID string
}

// fixture is a project and a fake service, which implements both a text provider and a media model.
type fixture struct {
	t             *testing.T
	project       *gatewaytest.Project
	gateway       *gateway.Gateway
	executor      *calls.Executor
	eventTemplate events.Event
	textModel     *calls.TextModel
	// responses are consumed in order. Later submissions succeed.
	responses []response
	onSubmit  func()
	// pollErr is the error that every poll returns. If it is nil, a poll returns the asset.
	pollErr error

	mu          sync.Mutex
	submitTimes []time.Time
}

func newFixture(t *testing.T, budget string, responses ...response) *fixture {
	project := gatewaytest.New(t, map[string]string{
		"spiral.toml":                       gatewaytest.CouncilFiles()["spiral.toml"] + "[budget]\nusd = " + budget + "\ngates = { draft = 100 }\ndepartments = { writer = 100 }\n",
		"departments/writer/allowlist.toml": "writes = ['drafts/']\ntools = ['image']",
	})
	f := &fixture{t: t, project: project, gateway: project.Open(), responses: responses, onSubmit: func() {}, executor: calls.NewExecutor(calls.NoRemote, calls.Options{})}
	f.eventTemplate = events.Event{Cause: f.gateway.State().Head().ID, Gate: "draft", Actor: events.Actor{Name: "writer", Role: events.Generator, Model: modelName}}
	f.textModel = &calls.TextModel{
		Provider: f, KeyVariable: keyVariable, Redact: f.gateway.Keys.Secrets.Redact,
		Price: prices.Price{Rates: prices.Rates{Output: callPrice * 1_000_000 / maxOutputTokens}},
	}
	return f
}

func (f *fixture) dequeueResponse() (nextResponse response) {
	f.onSubmit()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.submitTimes = append(f.submitTimes, time.Now()); len(f.responses) > 0 {
		nextResponse, f.responses = f.responses[0], f.responses[1:]
	}
	return nextResponse
}

func (f *fixture) SendPrompt(context.Context, *provider.Prompt) (provider.Reply, error) {
	nextResponse := f.dequeueResponse()
	if nextResponse.err != nil {
		return provider.Reply{}, nextResponse.err
	}
	reply := provider.Reply{Text: "{}", Stop: provider.Finished, Usage: &provider.Usage{Output: maxOutputTokens}}
	if nextResponse.isUnusable {
		reply.Text = "not JSON"
	}
	return reply, nil
}

func (*fixture) Capabilities() calls.Capabilities       { return calls.Capabilities{} }
func (*fixture) AdaptRecipe(*events.Recipe)             {}
func (*fixture) ComputePrice(*events.Recipe) events.USD { return callPrice }
func (*fixture) KeyVariable() string                    { return keyVariable }

func (f *fixture) SubmitJob(_ context.Context, _ *events.Recipe, _ media.Store, out io.Writer) (jobID string, err error) {
	switch nextResponse := f.dequeueResponse(); {
	case nextResponse.err != nil || nextResponse.jobID != "":
		return nextResponse.jobID, nextResponse.err
	case nextResponse.isUnusable:
		_, err = io.WriteString(out, "not an image")
	default:
		_, err = out.Write(mediatest.SamplePNG(0))
	}
	return "", err
}

func (f *fixture) PollJob(_ context.Context, _ string, out io.Writer) error {
	if f.pollErr != nil {
		return f.pollErr
	}
	_, err := out.Write(mediatest.SamplePNG(0))
	return err
}

// callFunc makes one call of either kind.
type callFunc func(f *fixture, ctx context.Context, prompt string) error

func (f *fixture) callText(ctx context.Context, prompt string) error {
	_, err := f.executor.CallModel(ctx, f.gateway, &calls.TextCall{
		EventTemplate: f.eventTemplate, Task: "writer/draft/harbour", Model: f.textModel,
		Request:        &bundle.Request{Model: modelName, Role: events.Generator, MaxOutput: maxOutputTokens, Parts: []bundle.Part{{Kind: bundle.Instructions, Text: prompt}}},
		ValidateAnswer: func(answer string) error { return events.DecodeJSON(answer, new(struct{})) },
	})
	return err
}

func (f *fixture) newMediaCall(prompt string) *calls.MediaCall {
	return &calls.MediaCall{
		EventTemplate: f.eventTemplate, Model: f, Render: events.Render{Tool: events.Image, Name: "pictures/harbour"},
		Recipe:      events.Recipe{Tool: events.Image, Model: modelName, Prompt: prompt},
		OnHeartbeat: func(string) {}, OnSettled: func(*gateway.Tx, events.ID, error) error { return nil },
	}
}

func (f *fixture) callMedia(ctx context.Context, prompt string) error {
	return f.executor.RenderAsset(ctx, f.gateway, f.newMediaCall(prompt))
}

func runForTextAndMedia(t *testing.T, test func(t *testing.T, call callFunc)) {
	t.Run("text", func(t *testing.T) { test(t, (*fixture).callText) })
	t.Run("media", func(t *testing.T) { test(t, (*fixture).callMedia) })
}

// listEvents reads the events of one type, oldest first, from disk, as another process would.
func (f *fixture) listEvents(eventType events.Type) (entries []events.Entry) {
	g := f.project.Open()
	for event, err := range (query.Timeline{State: g.State(), Log: g}).ListEvents() {
		must(f.t, err)
		entry, _, err := g.ReadEntry(event.Commit)
		if must(f.t, err); entry.Type() == eventType {
			must(f.t, g.LoadChanges(entry))
			entries = append(entries, *entry)
		}
	}
	slices.Reverse(entries)
	return entries
}

// expectTotals checks the submissions so far, and the amount that is spent or reserved.
func (f *fixture) expectTotals(submitCount int, expectedUsage events.USD) {
	f.t.Helper()
	if actual := f.gateway.State().GetProjectUsage(); len(f.submitTimes) != submitCount || actual != (state.Usage{USD: expectedUsage}) {
		f.t.Fatalf("got %d submissions and %+v used, expected %d and $%s", len(f.submitTimes), actual, submitCount, expectedUsage)
	}
}

func expectError[E error](t *testing.T, err error) E {
	t.Helper()
	typedErr, ok := errors.AsType[E](err)
	if !ok {
		t.Fatalf("got the error %v, expected a %T", err, typedErr)
	}
	return typedErr
}
