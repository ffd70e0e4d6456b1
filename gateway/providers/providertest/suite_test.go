package providertest_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"testing"

	"spiral/gateway/providers/anthropic"
	"spiral/gateway/providers/gemini"
	"spiral/gateway/providers/openai"
	"spiral/gateway/providers/provider"
	"spiral/gateway/providers/providertest"
)

const (
	key = "test-key"
	// The properties are out of alphabetical order, which the request must preserve.
	schema = `{"type":"object","properties":{"why":{"type":"string"},"fruit":{"type":"boolean"}},"required":["why","fruit"],"additionalProperties":false}`
	answer = `{"why":"it has seeds — tiny ones","fruit":true}`
)

// testProvider is a provider, a model and their capabilities.
type testProvider struct {
	name, model          string
	protocol             providertest.Protocol
	newClient            func(provider.Endpoint) provider.Provider
	supportsTools        bool
	setsCacheBreakpoints bool
}

func newDialectConstructor(d openai.Dialect) func(provider.Endpoint) provider.Provider {
	return func(endpoint provider.Endpoint) provider.Provider { return openai.New(endpoint, d) }
}

var testProviders = []testProvider{
	{"anthropic", "claude-sonnet-5-5", providertest.Anthropic, anthropic.New, true, true},
	{"gemini", "gemini-3.8-flash", providertest.Gemini, gemini.New, true, false},
	{"openai", "gpt-6.2-sol", providertest.OpenAI, newDialectConstructor(openai.Official), false, true},
	{"older openai", "gpt-5.4", providertest.OpenAI, newDialectConstructor(openai.Official), true, false},
	{"openrouter", "anthropic/claude-sonnet-5.5", providertest.Compatible, newDialectConstructor(openai.OpenRouter), false, true},
	{"compatible", "local", providertest.Compatible, newDialectConstructor(openai.Compatible), false, false},
	{"ollama", "qwen3:8b", providertest.Ollama, newDialectConstructor(openai.Ollama), false, false},
}

func runForEachProvider(t *testing.T, test func(*testing.T, testProvider)) {
	for _, testedProvider := range testProviders {
		t.Run(testedProvider.name, func(t *testing.T) { test(t, testedProvider) })
	}
}

func (p testProvider) newPrompt() *provider.Prompt {
	return &provider.Prompt{
		Model: p.model, System: "Be a botanist.", IsSystemCacheBreakpoint: true, Parts: []provider.Part{{Text: "A banana. ", IsCacheBreakpoint: true}, {Text: "Is it a fruit?"}},
		Schema: json.RawMessage(schema), MaxOutputTokens: 900, ContextTokens: 8192,
	}
}

// startScriptedServer starts a server that responds with script to at most one request, and returns a client for it.
func (p testProvider) startScriptedServer(t *testing.T, script providertest.Script) (provider.Provider, <-chan providertest.Request) {
	requests := make(chan providertest.Request, 1)
	url := providertest.StartServer(t, p.protocol, key, func(request providertest.Request) providertest.Script {
		select {
		case requests <- request:
		default:
			t.Error("the request was sent again")
		}
		return script
	})
	return p.newClient(provider.Endpoint{BaseURL: url, Key: key}), requests
}

func (p testProvider) sendToScriptedServer(t *testing.T, script providertest.Script) (provider.Reply, error) {
	model, _ := p.startScriptedServer(t, script)
	return model.SendPrompt(t.Context(), p.newPrompt())
}

// startFixedServer starts a server with one fixed response.
func startFixedServer(t *testing.T, status int, header http.Header, body string) provider.Endpoint {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for name, values := range header {
			w.Header()[http.CanonicalHeaderKey(name)] = values
		}
		w.WriteHeader(status)
		if _, err := io.WriteString(w, body); err != nil {
			t.Log(err)
		}
	}))
	t.Cleanup(server.Close)
	return provider.Endpoint{BaseURL: server.URL, Key: key}
}

func expectEqual[T any](t *testing.T, actual, expected T) {
	t.Helper()
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("got      %s\nexpected %s", formatJSON(t, actual), formatJSON(t, expected))
	}
}

func formatJSON[T any](t *testing.T, value T) []byte {
	data, err := json.Marshal(value)
	must(t, err)
	return data
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectError(t *testing.T, err error, kind provider.ErrorKind, isUnbilled bool) provider.Error {
	t.Helper()
	failure, ok := errors.AsType[*provider.Error](err)
	if !ok || failure.Kind != kind || failure.Unbilled != isUnbilled || failure.Message == "" {
		t.Fatalf("got %#v, expected %s with Unbilled %t", err, kind, isUnbilled)
	}
	return *failure
}
