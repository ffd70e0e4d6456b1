// Package gemini is a client of the Gemini Developer API.
package gemini

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/genai"

	"spiral/events"
	"spiral/gateway/providers"
	"spiral/gateway/providers/mediagen"
	"spiral/gateway/providers/provider"
)

// BaseURL is Google's default address.
const BaseURL = "https://generativelanguage.googleapis.com"

// Driver registers Gemini.
var Driver = &providers.Driver{
	Name: "gemini", KeyVariables: []string{"GOOGLE_API_KEY", "GEMINI_API_KEY"}, URLVariable: "GOOGLE_GEMINI_BASE_URL", Media: mediagen.Gemini,
	Text: &providers.TextDriver{
		NewClient:     func(settings providers.Settings) (provider.Provider, error) { return New(settings.Endpoint), nil },
		SupportsTools: SupportsTools, DescribeModel: DescribeModel, DefaultContextTokens: 128_000,
	},
}

// SupportsTools reports whether a model accepts tools together with a schema, as Gemini 3 and later do.
func SupportsTools(model string) bool { return parseGeneration(model) >= 3 }

// parseGeneration returns 3 for gemini-3.8-flash, and zero for a name of another form.
func parseGeneration(model string) (generation int) {
	if _, err := fmt.Sscanf(strings.TrimPrefix(model, "models/"), "gemini-%d", &generation); err != nil {
		return 0
	}
	return generation
}

// DescribeModel returns the features of a model. Gemini 2 has a thinking budget instead of a thinking level.
func DescribeModel(model string) provider.Features {
	features := provider.Features{MinCachedTokens: 2048, CacheTTL: 5 * time.Minute, AcceptsEffort: parseGeneration(model) >= 3, AcceptsImages: strings.Contains(model, "gemini-")}
	if features.AcceptsEffort || strings.Contains(model, "gemini-2.5-") {
		// Assume the standard rate for cache reads, because Google discounts them for only some models.
		features.EconomyTier, features.HasFullPriceCacheReads = events.FlexTier, true
	}
	return features
}

type client struct{ getSDKClient func() (*genai.Client, error) }

// New returns a client for endpoint.
func New(endpoint provider.Endpoint) provider.Provider {
	return &client{sync.OnceValues(func() (*genai.Client, error) {
		// Set the fields explicitly, because the SDK fills empty fields from the environment.
		config := &genai.ClientConfig{
			APIKey:     endpoint.Key,
			Backend:    genai.BackendGeminiAPI,
			HTTPClient: provider.NewHTTPClient(),
			// Use v1beta, because the SDK's default, v1, lacks the preview models and the -latest aliases.
			HTTPOptions: genai.HTTPOptions{BaseURL: cmp.Or(endpoint.BaseURL, BaseURL), APIVersion: "v1beta"},
		}
		if endpoint.Key == "" {
			config.APIKey, config.HTTPClient.Transport = "none", keylessTransport{config.HTTPClient.Transport}
		}
		return genai.NewClient(context.Background(), config)
	})}
}

// keylessTransport removes the placeholder key that the SDK requires.
type keylessTransport struct{ next http.RoundTripper }

func (k keylessTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Del("X-Goog-Api-Key")
	return k.next.RoundTrip(request)
}

func (c *client) SendPrompt(ctx context.Context, prompt *provider.Prompt) (provider.Reply, error) {
	return provider.RunExchange(ctx, prompt, func(ctx context.Context, call *provider.Call) error {
		sdk, err := c.getSDKClient()
		if err != nil {
			return err
		}
		return readStream(sdk.Models.GenerateContentStream(ctx, prompt.Model, buildContents(prompt), buildConfig(prompt)), &reader{call: call, isFlex: prompt.IsFlex})
	})
}

func buildContents(prompt *provider.Prompt) []*genai.Content {
	if len(prompt.ListImages()) == 0 {
		return genai.Text(prompt.UserMessage())
	}
	var parts []*genai.Part
	for _, part := range prompt.UserParts() {
		parts = append(parts, genai.NewPartFromText(part.Text))
		if part.Image != nil {
			parts = append(parts, genai.NewPartFromBytes(part.Image, provider.ImageMIME))
		}
	}
	return []*genai.Content{genai.NewContentFromParts(parts, genai.RoleUser)}
}

// buildConfig requests no caching, because Gemini caches a repeated prefix automatically.
func buildConfig(prompt *provider.Prompt) *genai.GenerateContentConfig {
	config := &genai.GenerateContentConfig{
		MaxOutputTokens: int32(min(prompt.MaxOutputTokens, math.MaxInt32)),
		// Disable continuations, because each would be another paid request without a reservation.
		AutomaticContinuation: new(false),
		HTTPOptions:           &genai.HTTPOptions{},
	}
	if prompt.IsFlex {
		config.ServiceTier = genai.ServiceTierFlex
		config.HTTPOptions.Headers = http.Header{"X-Server-Timeout": {strconv.Itoa(int(provider.FlexQueueTimeout.Seconds()))}}
	}
	if strings.TrimSpace(prompt.System) != "" {
		config.SystemInstruction = &genai.Content{Parts: []*genai.Part{{Text: prompt.System}}}
	}
	if prompt.Effort != "" {
		config.ThinkingConfig = &genai.ThinkingConfig{ThinkingLevel: genai.ThinkingLevel(strings.ToUpper(string(prompt.Effort)))}
	}
	if len(prompt.Schema) > 0 {
		config.ResponseMIMEType = "application/json"
		// Pass the schema in ExtraBody. The SDK's field is converted to a map, which would lose the order of the properties.
		config.HTTPOptions.ExtraBody = map[string]any{
			"generationConfig": map[string]any{"responseJsonSchema": prompt.Schema},
		}
	}
	var functions []*genai.FunctionDeclaration
	for _, tool := range prompt.Tools {
		functions = append(functions, &genai.FunctionDeclaration{
			Name: tool.Name, Description: tool.Description, ParametersJsonSchema: tool.Schema,
		})
	}
	if functions != nil {
		config.Tools = []*genai.Tool{{FunctionDeclarations: functions}}
	}
	return config
}
