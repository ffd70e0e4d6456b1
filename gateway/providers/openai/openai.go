// Package openai is a client of OpenAI's Chat Completions API, and of the compatible servers' dialects.
package openai

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"

	sdk "github.com/openai/openai-go/v4"
	"github.com/openai/openai-go/v4/option"

	"spiral/events/lazy"
	"spiral/gateway/providers/provider"
)

// Dialect identifies a server's variant of the API.
type Dialect int

// The values of Dialect.
const (
	// Official is OpenAI itself.
	Official Dialect = iota
	// OpenRouter reports each call's cost.
	OpenRouter
	// Ollama uses its native API, the only one that can disable input truncation.
	Ollama
	// Compatible is llama.cpp, vLLM and any other server.
	Compatible
)

// defaultURLByDialect maps each dialect except Compatible to its default base URL.
var defaultURLByDialect = map[Dialect]string{
	Official: "https://api.openai.com/v1", OpenRouter: "https://openrouter.ai/api/v1", Ollama: "http://127.0.0.1:11434",
}

// SupportsTools reports whether an OpenAI model accepts tools together with a schema. Newer models reject tools in this API
// unless reasoning is off. The other dialects never support tools: local servers enforce the schema on every token, and
// OpenRouter's upstream hosts differ.
func SupportsTools(model string) bool {
	if version := parseGPTVersion(model); version > 0 {
		return version < 505
	}
	return strings.HasPrefix(model, "o3") || strings.HasPrefix(model, "o4")
}

var gptName = lazy.Regexp(`^gpt-(\d)(?:\.(\d\d?))?`)

// parseGPTVersion returns 506 for gpt-5.6-sol, and zero for a name of another form.
func parseGPTVersion(model string) int {
	version := 0
	for i, digits := range gptName().FindStringSubmatch(model) {
		if number, err := strconv.Atoi("0" + digits); err == nil && i > 0 {
			version = version*100 + number
		}
	}
	return version
}

type client struct {
	dialect     Dialect
	hasBaseURL  bool
	completions sdk.ChatCompletionService
}

// New returns a client for endpoint.
func New(endpoint provider.Endpoint, dialect Dialect) provider.Provider {
	endpoint.BaseURL = cmp.Or(endpoint.BaseURL, defaultURLByDialect[dialect])
	if dialect == Ollama {
		return ollama{endpoint}
	}
	options := []option.RequestOption{
		option.WithBaseURL(endpoint.BaseURL),
		option.WithHTTPClient(bearerClient(endpoint.Key)),
		option.WithMaxRetries(0),
	}
	// Use a standalone ChatCompletionService: unlike the SDK's client, it reads nothing from the environment.
	return &client{dialect, endpoint.BaseURL != "", sdk.NewChatCompletionService(options...)}
}

// bearerClient adds an API key to requests. The SDK sends a key only over HTTPS or by bypassing Spiral's transport, and
// self-hosted servers often lack HTTPS. The model catalog has already checked the user's consent for the URL.
type bearerClient string

func (key bearerClient) Do(request *http.Request) (*http.Response, error) {
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+string(key))
	}
	return provider.NewHTTPClient().Do(request)
}

func (c *client) SendPrompt(ctx context.Context, prompt *provider.Prompt) (provider.Reply, error) {
	return provider.RunExchange(ctx, prompt, func(ctx context.Context, call *provider.Call) error {
		if !c.hasBaseURL {
			return errors.New("an OpenAI-compatible server needs a base URL, such as http://127.0.0.1:8080/v1")
		}
		// Use events mode. Otherwise the SDK drops the usage sent with an error, and treats "error": null as an error.
		stream := c.completions.NewStreaming(ctx, buildRequest(c.dialect, prompt)).WithEventsMode()
		reader := reader{call: call, dialect: c.dialect, isFlex: prompt.IsFlex}
		return errors.Join(reader.readStream(stream), reader.checkInputNotTruncated(prompt), stream.Close())
	})
}
