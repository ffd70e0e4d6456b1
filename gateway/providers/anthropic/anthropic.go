// Package anthropic is a client of Anthropic's Messages API.
package anthropic

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"spiral/gateway/providers"
	"spiral/gateway/providers/provider"
)

// BaseURL is Anthropic's default address.
const BaseURL = "https://api.anthropic.com"

// Driver registers Anthropic. Every model that accepts a schema also accepts tools.
var Driver = &providers.Driver{
	Name: "anthropic", KeyVariables: []string{"ANTHROPIC_API_KEY"}, URLVariable: "ANTHROPIC_BASE_URL",
	Text: &providers.TextDriver{
		NewClient:     func(settings providers.Settings) (provider.Provider, error) { return New(settings.Endpoint), nil },
		SupportsTools: func(string) bool { return true }, DescribeModel: DescribeModel, DefaultContextTokens: 200_000,
	},
}

type client struct{ messages sdk.MessageService }

// New returns a client for endpoint.
func New(endpoint provider.Endpoint) provider.Provider {
	options := []option.RequestOption{
		option.WithBaseURL(cmp.Or(endpoint.BaseURL, BaseURL)),
		option.WithHTTPClient(provider.NewHTTPClient()),
		option.WithMaxRetries(0),
		// Disable the SDK's tracing, because the gateway writes the call's span and decides whether it includes content.
		option.WithoutOpenTelemetry(),
	}
	if endpoint.Key != "" {
		options = append(options, option.WithAPIKey(endpoint.Key))
	}
	// Use a standalone MessageService: unlike the SDK's client, it reads neither the environment nor a profile.
	return &client{sdk.NewMessageService(options...)}
}

func (c *client) SendPrompt(ctx context.Context, prompt *provider.Prompt) (provider.Reply, error) {
	return provider.RunExchange(ctx, prompt, func(ctx context.Context, call *provider.Call) error {
		stream := c.messages.NewStreaming(ctx, buildRequest(prompt), listBetaOptions(prompt)...)
		return errors.Join(readStream(stream, call), stream.Close())
	})
}

func buildRequest(prompt *provider.Prompt) sdk.MessageNewParams {
	var content []sdk.ContentBlockParamUnion
	for _, part := range prompt.UserParts() {
		content = append(content, sdk.ContentBlockParamUnion{OfText: new(newTextBlock(part))})
		if part.Image != nil {
			content = append(content, sdk.NewImageBlockBase64(provider.ImageMIME, part.EncodeImage()))
		}
	}
	params := sdk.MessageNewParams{
		Model:     prompt.Model,
		MaxTokens: prompt.MaxOutputTokens,
		Messages:  []sdk.MessageParam{sdk.NewUserMessage(content...)},
	}
	if strings.TrimSpace(prompt.System) != "" {
		params.System = []sdk.TextBlockParam{newTextBlock(provider.Part{Text: prompt.System, IsCacheBreakpoint: prompt.IsSystemCacheBreakpoint})}
	}
	if len(prompt.Schema) > 0 {
		// Pass the schema as raw JSON. The SDK's field is a map, which would lose the order in which the model writes
		// properties.
		params.OutputConfig.Format = param.Override[sdk.JSONOutputFormatParam](outputFormat{"json_schema", prompt.Schema})
	}
	if usesMessageEffort(prompt) {
		// Pass the message as raw JSON, because only the SDK's beta types have its output_config field.
		message := fmt.Appendf(nil, `{"role":"system","content":[],"output_config":{"effort":%q}}`, prompt.Effort)
		params.Messages = append(params.Messages, param.Override[sdk.MessageParam](json.RawMessage(message)))
	} else {
		params.OutputConfig.Effort = sdk.OutputConfigEffort(prompt.Effort)
	}
	for _, tool := range prompt.Tools {
		params.Tools = append(params.Tools, sdk.ToolUnionParam{OfTool: &sdk.ToolParam{
			Name:        tool.Name,
			Description: sdk.String(tool.Description),
			InputSchema: param.Override[sdk.ToolInputSchemaParam](tool.Schema),
		}})
	}
	return params
}

func usesMessageEffort(prompt *provider.Prompt) bool {
	return prompt.Effort != "" && supportsMessageEffort(prompt.Model)
}

// listBetaOptions returns the headers that enable the beta features of prompts.
func listBetaOptions(prompts ...*provider.Prompt) []option.RequestOption {
	if !slices.ContainsFunc(prompts, usesMessageEffort) {
		return nil
	}
	return []option.RequestOption{option.WithHeader("anthropic-beta", sdk.AnthropicBetaMidConversationOutputConfig2026_07_01)}
}

type outputFormat struct {
	Type   string          `json:"type"`
	Schema json.RawMessage `json:"schema"`
}

func newTextBlock(part provider.Part) sdk.TextBlockParam {
	text := sdk.TextBlockParam{Text: part.Text}
	if part.IsCacheBreakpoint {
		text.CacheControl = sdk.NewCacheControlEphemeralParam()
	}
	return text
}
