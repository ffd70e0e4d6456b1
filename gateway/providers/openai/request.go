package openai

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"

	sdk "github.com/openai/openai-go/v4"
	"github.com/openai/openai-go/v4/shared"

	"spiral/gateway/providers/provider"
)

// cacheMarker sets a cache breakpoint after a part.
type cacheMarker func(*sdk.ChatCompletionContentPartTextParam)

func buildRequest(dialect Dialect, prompt *provider.Prompt) sdk.ChatCompletionNewParams {
	params := sdk.ChatCompletionNewParams{
		Model:          prompt.Model,
		StreamOptions:  sdk.ChatCompletionStreamOptionsParam{IncludeUsage: sdk.Bool(true)},
		ResponseFormat: buildResponseFormat(prompt),
		Tools:          buildTools(prompt),
	}
	switch dialect {
	case Official:
		applyOpenAIOptions(&params, prompt)
	case OpenRouter:
		applyOpenRouterOptions(&params, prompt)
	default:
		params.MaxTokens = sdk.Int(prompt.MaxOutputTokens)
		// Append the schema to the message: a local server compiles it to a grammar, which hides its descriptions from the
		// model.
		params.Messages = buildPlainMessages(prompt.AppendSchema())
	}
	return params
}

func applyOpenAIOptions(params *sdk.ChatCompletionNewParams, prompt *provider.Prompt) {
	params.MaxCompletionTokens = sdk.Int(prompt.MaxOutputTokens)
	key := sha256.Sum256([]byte(prompt.System))
	params.PromptCacheKey = sdk.String(hex.EncodeToString(key[:16]))
	params.ReasoningEffort = shared.ReasoningEffort(prompt.Effort)
	if prompt.IsFlex {
		params.ServiceTier = sdk.ChatCompletionNewParamsServiceTierFlex
	}
	setOpenAIMessages(params, prompt, prompt.Model)
}

// setOpenAIMessages sets the messages for model, which is OpenAI's own name for prompt.Model.
func setOpenAIMessages(params *sdk.ChatCompletionNewParams, prompt *provider.Prompt, model string) {
	if !supportsBreakpoints(model) {
		params.Messages = buildPlainMessages(prompt)
		return
	}
	// Set explicit cache breakpoints. By default these models bill a cache write for the whole prompt, including its unique
	// suffix.
	params.PromptCacheOptions.Mode = "explicit"
	params.Messages = buildCachedMessages(prompt, func(part *sdk.ChatCompletionContentPartTextParam) {
		part.PromptCacheBreakpoint = sdk.NewChatCompletionContentPartTextPromptCacheBreakpointParam()
	})
}

func applyOpenRouterOptions(params *sdk.ChatCompletionNewParams, prompt *provider.Prompt) {
	params.MaxTokens = sdk.Int(prompt.MaxOutputTokens)
	extraFields := map[string]any{
		// Prevent OpenRouter from selecting a host that ignores the schema, and from dropping the middle of a long prompt.
		"provider": json.RawMessage(`{"require_parameters":true}`),
		"plugins":  json.RawMessage(`[{"id":"context-compression","enabled":false}]`),
	}
	if prompt.Effort != "" {
		extraFields["reasoning"] = json.RawMessage(fmt.Appendf(nil, `{"effort":%q}`, prompt.Effort))
	}
	params.SetExtraFields(extraFields)
	if model, isOpenAI := strings.CutPrefix(prompt.Model, "openai/"); isOpenAI {
		setOpenAIMessages(params, prompt, model)
		return
	}
	if !strings.HasPrefix(prompt.Model, "anthropic/") {
		params.Messages = buildPlainMessages(prompt)
		return
	}
	params.Messages = buildCachedMessages(prompt, func(part *sdk.ChatCompletionContentPartTextParam) {
		part.SetExtraFields(map[string]any{"cache_control": json.RawMessage(`{"type":"ephemeral"}`)})
	})
}

// buildPlainMessages returns messages without cache breakpoints. A message without images is one string, because some compatible
// servers accept no list of parts.
func buildPlainMessages(prompt *provider.Prompt) (messages []sdk.ChatCompletionMessageParamUnion) {
	if prompt.System != "" {
		messages = append(messages, sdk.SystemMessage(prompt.System))
	}
	if len(prompt.ListImages()) == 0 {
		return append(messages, sdk.UserMessage(prompt.UserMessage()))
	}
	return append(messages, buildUserMessage(prompt, func(*sdk.ChatCompletionContentPartTextParam) {}))
}

func buildCachedMessages(prompt *provider.Prompt, markCacheBreakpoint cacheMarker) (messages []sdk.ChatCompletionMessageParamUnion) {
	if prompt.System != "" {
		system := []sdk.ChatCompletionContentPartTextParam{{Text: prompt.System}}
		if prompt.IsSystemCacheBreakpoint {
			markCacheBreakpoint(&system[0])
		}
		messages = append(messages, sdk.SystemMessage(system))
	}
	return append(messages, buildUserMessage(prompt, markCacheBreakpoint))
}

func buildUserMessage(prompt *provider.Prompt, markCacheBreakpoint cacheMarker) sdk.ChatCompletionMessageParamUnion {
	var user []sdk.ChatCompletionContentPartUnionParam
	for _, part := range prompt.UserParts() {
		content := sdk.TextContentPart(part.Text)
		if part.IsCacheBreakpoint {
			markCacheBreakpoint(content.OfText)
		}
		user = append(user, content)
		if part.Image != nil {
			user = append(user, sdk.ImageContentPart(sdk.ChatCompletionContentPartImageImageURLParam{URL: "data:" + provider.ImageMIME + ";base64," + part.EncodeImage()}))
		}
	}
	return sdk.UserMessage(user)
}

func buildResponseFormat(prompt *provider.Prompt) (format sdk.ChatCompletionNewParamsResponseFormatUnion) {
	if len(prompt.Schema) > 0 {
		format.OfJSONSchema = &shared.ResponseFormatJSONSchemaParam{
			JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{Name: "answer", Strict: sdk.Bool(true), Schema: prompt.Schema},
		}
	}
	return format
}

func buildTools(prompt *provider.Prompt) (tools []sdk.ChatCompletionToolUnionParam) {
	for _, tool := range prompt.Tools {
		function := shared.FunctionDefinitionParam{
			Name: tool.Name, Description: sdk.String(tool.Description), Strict: sdk.Bool(true),
		}
		function.SetExtraFields(map[string]any{"parameters": tool.Schema})
		tools = append(tools, sdk.ChatCompletionFunctionTool(function))
	}
	return tools
}
