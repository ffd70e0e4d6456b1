package providertest_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"spiral/events"
	"spiral/gateway/providers/gemini"
	"spiral/gateway/providers/openai"
	"spiral/gateway/providers/provider"
	"spiral/gateway/providers/providertest"
)

// newUsage returns every count that the provider's protocol reports.
func (p testProvider) newUsage() *provider.Usage {
	usage := &provider.Usage{Input: 11, CacheRead: 200, CacheWrite: 30, Output: 47}
	switch p.name {
	case "gemini":
		usage.CacheWrite = 0
	case "ollama":
		usage.CacheRead, usage.CacheWrite = 0, 0
	case "openrouter":
		usage.Billed = new(events.USD(1_234_567))
	}
	return usage
}

func TestAnswer(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, p testProvider) {
		for _, isUnstreamed := range []bool{false, true} {
			model, requests := p.startScriptedServer(t, providertest.Script{Text: answer, Usage: p.newUsage(), Unstreamed: isUnstreamed})
			prompt, streamedText := p.newPrompt(), ""
			prompt.OnText = func(chunk string) { streamedText += chunk }
			reply, err := model.SendPrompt(t.Context(), prompt)
			must(t, err)
			expectEqual(t, reply, provider.Reply{Text: answer, Stop: provider.Finished, Usage: p.newUsage()})
			expectEqual(t, streamedText, answer)

			expected := providertest.Request{Model: p.model, System: prompt.System, User: prompt.UserMessage(), Schema: prompt.Schema, MaxOutput: 900}
			if p.setsCacheBreakpoints {
				expected.Cached = []string{prompt.System, prompt.Parts[0].Text}
			}
			if p.protocol == providertest.Ollama {
				expected.Window = prompt.ContextTokens
			}
			expectEqual(t, <-requests, expected)
		}
	})
}

func TestImagesAreSentInOrder(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, p testProvider) {
		model, requests := p.startScriptedServer(t, providertest.Script{Text: answer})
		prompt, images := p.newPrompt(), [][]byte{[]byte("\xff\xd8\xff first"), []byte("\xff\xd8\xff second")}
		prompt.Parts = append(prompt.Parts, provider.Part{Text: "Image 1.", Image: images[0]}, provider.Part{Text: "Image 2.", Image: images[1]}, provider.Part{Text: "Compare."})
		_, err := model.SendPrompt(t.Context(), prompt)
		must(t, err)
		request := <-requests
		expectEqual(t, request.Images, images)
		expectEqual(t, request.User, prompt.UserMessage())
	})
}

func TestBarePrompt(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, p testProvider) {
		model, _ := p.startScriptedServer(t, providertest.Script{Text: "Hello."})
		reply, err := model.SendPrompt(t.Context(), &provider.Prompt{Model: p.model, Parts: []provider.Part{{Text: "\n", IsCacheBreakpoint: true}, {Text: "Hi."}}, MaxOutputTokens: 9})
		must(t, err)
		expectEqual(t, reply.Text, "Hello.")
	})
}

func TestToolCalls(t *testing.T) {
	calls := []provider.ToolCall{{Name: "read", Arguments: `{"fruit":true,"why":"a"}`}, {Name: "read", Arguments: `{}`}}
	runForEachProvider(t, func(t *testing.T, p testProvider) {
		if !p.supportsTools {
			return
		}
		for _, isUnstreamed := range []bool{false, true} {
			model, requests := p.startScriptedServer(t, providertest.Script{ToolCalls: calls, Unstreamed: isUnstreamed, Usage: p.newUsage()})
			prompt := p.newPrompt()
			prompt.Tools = []provider.Tool{{Name: "read", Description: "Reads.", Schema: prompt.Schema}}
			reply, err := model.SendPrompt(t.Context(), prompt)
			must(t, err)
			expectEqual(t, reply, provider.Reply{ToolCalls: calls, Stop: provider.Finished, Usage: p.newUsage()})
			expectEqual(t, (<-requests).Tools, []string{"read"})
		}
	})
}

func TestSupportsTools(t *testing.T) {
	for model, expected := range map[string]bool{"gpt-4o": true, "gpt-5-mini": true, "gpt-5.4": true, "o3": true, "gpt-5.6-sol": false, "gpt-6-luna": false, "new": false} {
		expectEqual(t, openai.SupportsTools(model), expected)
	}
	for model, expected := range map[string]bool{"gemini-2.5-pro": false, "models/gemini-3.8-flash": true, "gemini-4-argon": true, "gemini-pro-latest": false} {
		expectEqual(t, gemini.SupportsTools(model), expected)
	}
}

func TestStopReasons(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, p testProvider) {
		for _, stop := range []provider.StopReason{provider.Truncated, provider.Refused} {
			if stop == provider.Refused && p.protocol == providertest.Ollama {
				continue
			}
			reply, err := p.sendToScriptedServer(t, providertest.Script{Text: `{"wh`, Stop: stop, Usage: p.newUsage()})
			must(t, err)
			expectEqual(t, reply, provider.Reply{Text: `{"wh`, Stop: stop, Usage: p.newUsage()})
		}
	})
}

func TestSchemasOutsideTheSubsetAreRefused(t *testing.T) {
	runForEachProvider(t, func(t *testing.T, p testProvider) {
		for oldText, newText := range map[string]string{`"why","fruit"]`: `"why"]`, `:false`: `:true`, `"string"`: `"string","minLength":1`} {
			model, _ := p.startScriptedServer(t, providertest.Script{})
			prompt := p.newPrompt()
			prompt.Schema = json.RawMessage(strings.Replace(schema, oldText, newText, 1))
			_, err := model.SendPrompt(t.Context(), prompt)
			expectError(t, err, provider.Invalid, true)
		}
	})
}

func TestUnusualStreams(t *testing.T) {
	const usage = `"usage":{"prompt_tokens":5,"completion_tokens":2`
	for name, test := range map[string]struct {
		newClient func(provider.Endpoint) provider.Provider
		events    []string
		expected  provider.Reply
	}{
		"a refusal's own field": {
			newDialectConstructor(openai.Official), []string{`{"choices":[{"delta":{"refusal":"No."}}]}`, `{"choices":[{"finish_reason":"stop"}]}`},
			provider.Reply{Text: "No.", Stop: provider.Refused, Progress: provider.Progress{OutputBytes: 3}},
		},
		"a null error, and thinking only in the total": {
			newDialectConstructor(openai.Compatible), []string{`{"error":null,"choices":[{"finish_reason":"stop"}],` + usage + `,"total_tokens":9}}`},
			provider.Reply{Stop: provider.Finished, Usage: &provider.Usage{Input: 5, Output: 4}},
		},
		"a fee beside the user's own key": {
			newDialectConstructor(openai.OpenRouter),
			[]string{`{"choices":[{"finish_reason":"stop"}],` + usage + `,"cost":1.25e-8,"is_byok":true,"cost_details":{"upstream_inference_cost":0.001}}}`},
			provider.Reply{Stop: provider.Finished, Usage: &provider.Usage{Input: 5, Output: 2, Billed: new(events.USD(1_000_013))}},
		},
		"a blocked prompt": {
			gemini.New, []string{`{"promptFeedback":{"blockReason":"PROHIBITED_CONTENT"},"usageMetadata":{"promptTokenCount":5}}`},
			provider.Reply{Stop: provider.Refused, Usage: &provider.Usage{Input: 5}},
		},
		"an offer to continue": {
			gemini.New, []string{`{"candidates":[{"content":{"parts":[{"text":"a"}]},"finishReason":"CONTINUATION","continuationToken":"YQ=="}]}`},
			provider.Reply{Text: "a", Stop: provider.Truncated, Progress: provider.Progress{OutputBytes: 1}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			body := "data: " + strings.Join(test.events, "\n\ndata: ") + "\n\n"
			reply, err := test.newClient(startFixedServer(t, http.StatusOK, nil, body)).SendPrompt(t.Context(), testProviders[1].newPrompt())
			must(t, err)
			expectEqual(t, reply, test.expected)
		})
	}
}

func TestOllamaTruncatingTheInputIsTooLong(t *testing.T) {
	prompt := testProviders[0].newPrompt()
	prompt.Parts[0].Text = strings.Repeat("A long scene. ", 3000)
	for d, body := range map[openai.Dialect]string{
		openai.Ollama:     `{"done":true,"done_reason":"stop","prompt_eval_count":8192,"eval_count":3}`,
		openai.Compatible: `{"system_fingerprint":"fp_ollama","choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":2050}}`,
	} {
		_, err := openai.New(startFixedServer(t, http.StatusOK, nil, body), d).SendPrompt(t.Context(), prompt)
		expectError(t, err, provider.TooLong, false)
	}
}
