package models_test

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/query"
	"spiral/gateway"
	"spiral/gateway/calls"
	"spiral/gateway/gatewaytest"
	"spiral/gateway/providers"
	"spiral/gateway/providers/provider"
	"spiral/harness"
	"spiral/harness/models"
	"spiral/harness/runner"
	"spiral/store/media"
	"spiral/store/media/mediatest"
)

const acmeKey = "acme-key-0123456789"

// acmeProvider is a fake text and image provider, registered only by this test.
type acmeProvider struct {
	settings  providers.Settings
	callCount atomic.Int64
}

func (a *acmeProvider) newDriver() *providers.Driver {
	return &providers.Driver{
		Name: "acme", KeyVariables: []string{"ACME_KEY"},
		Text: &providers.TextDriver{DefaultContextTokens: 100_000, NewClient: func(settings providers.Settings) (provider.Provider, error) {
			a.settings = settings
			return a, nil
		}},
		Media: &providers.MediaDriver{
			Tools: []events.MediaTool{events.Image}, Models: map[string]providers.ListedModel{"painter": {Tool: events.Image, Price: events.Dollar / 4}},
			NewModel: func(settings providers.MediaSettings) (calls.MediaModel, error) { return acmeImageModel{settings}, nil },
		},
	}
}

func (a *acmeProvider) SendPrompt(context.Context, *provider.Prompt) (provider.Reply, error) {
	a.callCount.Add(1)
	return provider.Reply{Text: `{"summary":"Answered by ` + a.settings.Model + ` with ` + a.settings.Key + `."}`, Stop: provider.Finished, Usage: &provider.Usage{Input: 1000, Output: 100}}, nil
}

type acmeImageModel struct{ providers.MediaSettings }

func (acmeImageModel) Capabilities() calls.Capabilities         { return calls.Capabilities{} }
func (acmeImageModel) AdaptRecipe(*events.Recipe)               {}
func (p acmeImageModel) ComputePrice(*events.Recipe) events.USD { return p.UnitPrice }
func (acmeImageModel) SubmitJob(_ context.Context, _ *events.Recipe, _ media.Store, out io.Writer) (string, error) {
	_, err := out.Write(mediatest.SamplePNG(0))
	return "", err
}

func openAcmeProject(t *testing.T, environ ...string) (*acmeProvider, *models.Catalog, *gateway.Gateway) {
	g := gatewaytest.New(t, map[string]string{
		"spiral.toml": strings.Replace(gatewaytest.CouncilFiles()["spiral.toml"], `"test"`, `"acme:writer"`, 1) +
			"[[price]]\nmodel = 'acme:writer'\ninput = 1\noutput = 10\n[[media]]\ntool = 'image'\nmodel = 'acme:painter'\n",
		"departments/writer/allowlist.toml": "writes = ['drafts/']\ntools = ['image']",
	}).Open()
	service := new(acmeProvider)
	return service, &models.Catalog{Providers: providers.Registry{service.newDriver()}, Environ: environ}, g
}

func TestARegisteredTextProviderIsCalledRecordedAndBooked(t *testing.T) {
	service, catalog, g := openAcmeProject(t, "ACME_KEY="+acmeKey)
	gatewaytest.Must(t, catalog.CheckAvailable(g))
	_, err := runner.Run(t.Context(), &harness.Harness{
		Gateway: g, Executor: calls.NewExecutor(calls.NoRemote, calls.Options{}),
		ResolveModel: func(name string) (bundle.Model, error) { return catalog.OpenModel(g, name) },
	}, runner.Options{OnProgress: func(runner.Update) {}})
	gatewaytest.Must(t, err)

	var settlementCount int64
	for event, err := range (query.Timeline{State: g.State(), Log: g}).ListEvents() {
		if gatewaytest.Must(t, err); event.Type != events.BudgetSpent {
			continue
		}
		settlementCount++
		entry, _, err := g.ReadEntry(event.Commit)
		gatewaytest.Must(t, err)
		gatewaytest.Must(t, g.LoadChanges(entry))
		answer, err := g.ReadRecordText(entry.Record, bundle.AnswerFile)
		if err != nil || !strings.Contains(answer, "Answered by writer") || strings.Contains(answer, acmeKey) {
			t.Errorf("the recorded answer is %q, %v", answer, err)
		}
	}
	const costPerCall = events.Dollar / 500
	if actualCallCount, usedUSD := service.callCount.Load(), g.State().GetProjectUsage().USD; actualCallCount == 0 || settlementCount != actualCallCount || usedUSD != events.USD(actualCallCount)*costPerCall || service.settings.Key != acmeKey {
		t.Errorf("%d calls with the key %q have %d settlements, for $%s", actualCallCount, service.settings.Key, settlementCount, usedUSD)
	}
}

func TestARegisteredMediaProviderIsCalledRecordedAndBooked(t *testing.T) {
	_, catalog, g := openAcmeProject(t, "ACME_KEY="+acmeKey)
	council := g.State().Council()
	model, err := catalog.OpenMediaModel(council.Media[0], council)
	gatewaytest.Must(t, err)
	var asset events.Asset
	gatewaytest.Must(t, calls.NewExecutor(calls.NoRemote, calls.Options{}).RenderAsset(t.Context(), g, &calls.MediaCall{
		EventTemplate: events.Event{Cause: g.State().Head().ID, Gate: "draft", Actor: events.Actor{Name: "writer", Role: events.Renderer, Model: "acme:painter"}},
		Render:        events.Render{Tool: events.Image, Name: "harbour"}, Recipe: events.Recipe{Tool: events.Image, Model: "acme:painter"}, Model: model,
		OnSettled: func(tx *gateway.Tx, settlement events.ID, _ error) error {
			asset = tx.State().GetSettlementAsset(settlement)
			return nil
		},
	}))
	if usedUSD := g.State().GetProjectUsage().USD; asset.Format != events.PNG || usedUSD != events.Dollar/4 || !catalog.HasPaidMedia(council) {
		t.Errorf("got the asset %+v for $%s", asset, usedUSD)
	}
}

func TestARegisteredProviderNeedsItsKey(t *testing.T) {
	_, catalog, g := openAcmeProject(t)
	council := g.State().Council()
	_, textErr := catalog.OpenModel(g, council.Model)
	for _, err := range []error{textErr, catalog.CheckMediaAvailable(council.Media[0], council)} {
		if err == nil || !strings.Contains(err.Error(), "ACME_KEY is not set") {
			t.Errorf("got the error %v", err)
		}
	}
	if variables := catalog.Providers.ListKeyVariables(council); !slices.Equal(variables, []string{"ACME_KEY"}) {
		t.Errorf("the key variables are %q", variables)
	}
	if _, err := catalog.FindRoute("other:writer", council); err == nil {
		t.Error("an unregistered provider has a route")
	}
}
