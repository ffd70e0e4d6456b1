package models

import (
	"strings"
	"testing"
	"time"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/gateway/calls"
	"spiral/gateway/providers"
	"spiral/gateway/providers/prices"
)

func newCouncil(model string) *config.Council {
	council := new(config.Council)
	council.Model, council.Departments = model, []config.Department{{Name: "writer"}}
	return council
}

// newCatalog returns a catalog whose drivers have the price table's provider names, and no clients.
func newCatalog() *Catalog {
	catalog := new(Catalog)
	for _, name := range []string{"anthropic", "openai", "gemini", "ollama"} {
		catalog.Providers = append(catalog.Providers, &providers.Driver{Name: name, Text: new(providers.TextDriver)})
	}
	return catalog
}

func TestAReservationHonorsTheContextTier(t *testing.T) {
	const model = "anthropic:claude-haiku-5-5"
	route, err := newCatalog().FindRoute(model, newCouncil(model))
	if err != nil {
		t.Fatal(err)
	}
	// The rates are for cache writes and output, below and above 100,000 tokens, in billionths of a dollar per token.
	for requestBytes, rates := range map[int][2]int64{1000: {125, 500}, 150_000: {625, 2500}} {
		maxCost := (&calls.TextModel{Price: route.Price}).EstimateMaxCost(&bundle.Request{MaxOutput: 100, Parts: []bundle.Part{{Kind: bundle.Instructions, Text: strings.Repeat("x", requestBytes)}}})
		if expected := events.USD(maxCost.In*rates[0] + maxCost.Out*rates[1]); maxCost.USD != expected {
			t.Errorf("a request of %d bytes reserves %v, expected $%s", requestBytes, maxCost, expected)
		}
	}
}

func TestNotices(t *testing.T) {
	listNotices := func(council *config.Council, now time.Time) (text string) {
		for _, notice := range newCatalog().ListNotices(council, now) {
			text += notice.Problem.Error() + map[bool]string{true: "!", false: "."}[notice.IsBlocking]
		}
		return text
	}
	tableDate, staleDate := prices.TableDate(), prices.TableDate().Add(maxTableAge+time.Hour)
	overriddenCouncil, mediaCouncil := newCouncil("anthropic:claude-sonnet-5-6"), newCouncil("ollama:qwen")
	overriddenCouncil.Prices = []config.ModelOverride{{Model: overriddenCouncil.Model, Input: new(events.Dollar), Output: new(events.Dollar)}}
	mediaCouncil.Media = []config.MediaChoice{{Tool: events.Image, Model: "openai:gpt-image-1.5"}}
	for _, test := range []struct {
		council  *config.Council
		now      time.Time
		expected string
	}{
		{newCouncil("anthropic:claude-sonnet-5-6"), tableDate, ""},
		{newCouncil("anthropic:claude-sonnet-5-6"), staleDate, "the price table is stale: it dates from " + tableDate.Format(time.DateOnly) + ", so costs may be wrong."},
		{overriddenCouncil, staleDate, ""},
		{newCouncil("openai:gpt-5"), tableDate, "openai:gpt-5 was retired on 2026-12-11!"},
		{newCouncil("openai:gpt-5"), time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC), "openai:gpt-5 will be retired on 2026-12-11."},
		{newCouncil("gemini:gemini-2.0-flash"), tableDate, "gemini:gemini-2.0-flash is deprecated by its provider."},
		{mediaCouncil, staleDate, "openai:gpt-image-1.5 was retired on 2026-12-01!"},
	} {
		if actual := listNotices(test.council, test.now); actual != test.expected {
			t.Errorf("%s: got %q, expected %q", test.council.Model, actual, test.expected)
		}
	}
}
