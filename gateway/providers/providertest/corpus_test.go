package providertest_test

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"spiral/events"
	"spiral/gateway/providers/anthropic"
	"spiral/gateway/providers/gemini"
	"spiral/gateway/providers/openai"
	"spiral/gateway/providers/provider"
)

var clientConstructorByProvider = map[string]func(provider.Endpoint) provider.Provider{
	"anthropic": anthropic.New, "gemini": gemini.New, "openai-chat": newDialectConstructor(openai.Official),
	"openrouter": newDialectConstructor(openai.OpenRouter), "llama.cpp": newDialectConstructor(openai.Compatible),
	// Use the Compatible dialect, because the recording is of Ollama's OpenAI-compatible endpoint, not of its native API.
	"ollama": newDialectConstructor(openai.Compatible),
}

type expectation struct {
	reply      provider.Reply
	kind       provider.ErrorKind
	message    string
	isUnbilled bool
}

func expectAnswer(text string, stop provider.StopReason, inputTokens, outputTokens int64) expectation {
	return expectation{reply: provider.Reply{Text: text, Stop: stop, Usage: &provider.Usage{Input: inputTokens, Output: outputTokens}}}
}

var expectationByRecording = map[string]expectation{
	"anthropic/schema.yaml":   expectAnswer(`{"is_fruit": true}`, provider.Finished, 270, 12),
	"gemini/schema.yaml":      expectAnswer(`{"is_fruit":true}`, provider.Finished, 18, 192),
	"openai-chat/schema.yaml": expectAnswer(`{"is_fruit":true}`, provider.Finished, 50, 13),
	"llama.cpp/schema.yaml":   expectAnswer(`{ "is_fruit": true }`, provider.Finished, 29, 9),
	"ollama/schema.yaml":      expectAnswer(`{ "city": "Paris", "country": "France" }`, provider.Finished, 136, 15),

	"anthropic/cut-off.yaml":   expectAnswer("# The Theory of Relativity: A Compreh", provider.Truncated, 30, 16),
	"gemini/cut-off.yaml":      expectAnswer("", provider.Truncated, 10, 12),
	"openai-chat/cut-off.yaml": expectAnswer("", provider.Truncated, 16, 16),
	"llama.cpp/cut-off.yaml": expectAnswer("# The Theory of Relativity: A Comprehensive Exploration\n\nAlbert Einstein's two greatest",
		provider.Truncated, 23, 16),

	"anthropic/bad-key.yaml":     {kind: provider.BadKey, message: "invalid x-api-key", isUnbilled: true},
	"gemini/bad-key.yaml":        {kind: provider.BadKey, message: "API key not valid", isUnbilled: true},
	"openai-chat/bad-key.yaml":   {kind: provider.BadKey, message: "Incorrect API key", isUnbilled: true},
	"openrouter/rate-limit.yaml": {kind: provider.Busy, message: "rate-limited upstream", isUnbilled: true},
	"openrouter/error-mid-stream.yaml": {
		reply: provider.Reply{Stop: provider.Truncated, Usage: &provider.Usage{Input: 43, Output: 10, Billed: new(events.USD(0))}},
		kind:  provider.Invalid, message: "Token limit reached",
	},
}

// response is a recorded response in the form of go-vcr or of VCR.py.
type response struct {
	Code         int
	Status, Body yaml.Node
	ParsedBody   map[string]any `yaml:"parsed_body"`
	Headers      http.Header
}

func (r response) startServer(t *testing.T) provider.Endpoint {
	var status struct{ Code int }
	var body struct{ String string }
	if r.Status.Kind == yaml.MappingNode {
		must(t, r.Status.Decode(&status))
	}
	if r.Body.Kind == yaml.MappingNode {
		must(t, r.Body.Decode(&body))
	} else if r.ParsedBody != nil {
		text, err := json.Marshal(r.ParsedBody)
		must(t, err)
		body.String = string(text)
	}
	header := http.Header{"Content-Type": append(r.Headers["Content-Type"], r.Headers["content-type"]...)} //nolint:staticcheck // VCR.py writes names in lower case.
	return startFixedServer(t, cmp.Or(r.Code, status.Code), header, cmp.Or(r.Body.Value, body.String))
}

func TestRecordedExchanges(t *testing.T) {
	if os.Getenv("SPIRAL_CORPUS") == "" {
		if os.Getenv("CI") != "" {
			t.Fatal("SPIRAL_CORPUS must be set in CI")
		}
		t.Skip("set SPIRAL_CORPUS to replay the recorded exchanges")
	}
	corpus := os.DirFS(filepath.Join(os.Getenv("SPIRAL_CORPUS"), "providers"))
	names, err := fs.Glob(corpus, "*/*.yaml")
	must(t, err)
	expectEqual(t, len(names), len(expectationByRecording))
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			data, err := fs.ReadFile(corpus, name)
			must(t, err)
			var recording struct{ Interactions []struct{ Response response } }
			must(t, yaml.Unmarshal(data, &recording))
			expected, found := expectationByRecording[name]
			if !found || len(recording.Interactions) == 0 {
				t.Fatal("the recording is empty or has no expectation")
			}
			for _, exchange := range recording.Interactions {
				expected.checkReply(t, clientConstructorByProvider[path.Dir(name)](exchange.Response.startServer(t)))
			}
		})
	}
}

func (e expectation) checkReply(t *testing.T, model provider.Provider) {
	reply, err := model.SendPrompt(t.Context(), testProviders[0].newPrompt())
	expectEqual(t, reply, e.reply)
	if e.kind == "" {
		must(t, err)
	} else if message := expectError(t, err, e.kind, e.isUnbilled).Message; !strings.Contains(message, e.message) || strings.Contains(message, "{") {
		t.Errorf("the message is %q", message)
	}
}
