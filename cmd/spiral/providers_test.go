package main

import (
	"strings"
	"testing"

	"spiral/cmd/spiral/registry"
	"spiral/events/config"
	"spiral/harness/models"
)

func TestWhichModelsAreHosted(t *testing.T) {
	catalog := &models.Catalog{Providers: registry.New().Extensions.Providers}
	for _, test := range []struct {
		model, baseURL string
		expectedHosted bool
	}{
		{"anthropic:new", "", true}, {"anthropic:new", "http://127.0.0.1:4000", true}, {"openrouter:a/new", "", true}, {"gemini:new", "", true},
		{"openai:new", "", true}, {"openai:gpt-9", "http://127.0.0.1:4000", true}, {"own:qwen", "https://api.example.com/v1", true},
		{"openai:gpt-oss-new", "http://127.0.0.1:8080", false}, {"own:qwen", "http://192.168.1.5/v1", false}, {"own:qwen", "http://[::1]:8080", false},
		{"own:qwen", "http://gpu:8080", false}, {"own:qwen", "http://gpu.local", false},
		{"ollama:qwen", "", false}, {"claude", "", false}, {"codex", "", false}, {"command:llm", "", false},
	} {
		council := new(config.Council)
		if provider, _, _ := strings.Cut(test.model, ":"); test.baseURL != "" {
			council.Providers = []config.Provider{{Name: provider, BaseURL: test.baseURL}}
		}
		route, err := catalog.FindRoute(test.model, council)
		if err != nil || !route.Traits.Unpriced || route.Traits.IsHosted != test.expectedHosted {
			t.Errorf("%+v has the route %+v, %v", test, route, err)
		}
	}
}
