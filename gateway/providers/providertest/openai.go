package providertest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

type openai struct{ isOfficial bool }

// newerGPT matches the models that accept cache breakpoints, and reject tools while reasoning is enabled.
var newerGPT = regexp.MustCompile(`^gpt-(5\.[6-9]|[6-9])`)

type chatRequest struct {
	Model         string
	Messages      []message
	Stream        bool
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	Format *struct {
		Type   string
		Schema struct {
			Name   string
			Strict bool
			Schema json.RawMessage
		} `json:"json_schema"`
	} `json:"response_format"`
	Tools []struct {
		Type     string
		Function struct {
			Name, Description string
			Strict            bool
			Parameters        json.RawMessage
		}
	}
	// Only OpenAI accepts these fields.
	MaxCompletionTokens int64                  `json:"max_completion_tokens"`
	CacheKey            string                 `json:"prompt_cache_key"`
	CacheOptions        *struct{ Mode string } `json:"prompt_cache_options"`
	Effort              string                 `json:"reasoning_effort"`
	Tier                string                 `json:"service_tier"`
	// Only the compatible servers accept these fields.
	Reasoning         struct{ Effort string }
	MaxTokens         int64 `json:"max_tokens"`
	Provider, Plugins json.RawMessage
}

func (openai) describeRoute() (string, string)      { return "/v1", "POST /v1/chat/completions" }
func (openai) readKey(request *http.Request) string { return readBearerToken(request) }

func (o openai) parseRequest(request *http.Request) (Request, error) {
	var body chatRequest
	err := decodeStrictly(request.Body, &body)
	parsedRequest := Request{Model: body.Model, MaxOutput: body.MaxTokens + body.MaxCompletionTokens, Effort: body.Effort + body.Reasoning.Effort, Tier: body.Tier}
	parsedRequest.details.prefixSettings = parsedRequest.Effort + body.CacheKey
	err = errors.Join(err, parsedRequest.addMessages(body.Messages...),
		checkCondition(body.Stream && body.StreamOptions.IncludeUsage, "a stream has usage only with include_usage"))
	if format := body.Format; format != nil {
		parsedRequest.Schema = format.Schema.Schema
		err = errors.Join(err, checkCondition(format.Type == "json_schema" && format.Schema.Name != "" && format.Schema.Strict,
			"response_format must be a named, strict json_schema"))
	}
	for _, tool := range body.Tools {
		err = errors.Join(err, checkCondition(tool.Type == "function", "a tool must be a function"), parsedRequest.addTool(tool.Function.Name, tool.Function.Parameters))
	}
	return parsedRequest, errors.Join(err, o.checkDialect(body, parsedRequest))
}

func (o openai) checkDialect(body chatRequest, parsedRequest Request) error {
	if !o.isOfficial {
		return checkCondition(body.MaxCompletionTokens == 0 && body.CacheKey == "" && body.Effort == "" && body.Tier == "" &&
			(body.CacheOptions == nil || strings.HasPrefix(body.Model, "openai/")), "a parameter is only OpenAI's")
	}
	isNewerModel := newerGPT.MatchString(body.Model)
	return errors.Join(
		checkCondition(body.MaxTokens == 0, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."),
		checkCondition(body.Provider == nil && body.Plugins == nil && body.Reasoning.Effort == "", "Unknown parameter."),
		checkCondition(body.Effort == "" || !strings.HasPrefix(body.Model, "gpt-4"), "Unsupported parameter: 'reasoning_effort' is not supported with this model."),
		checkCondition(len(body.CacheKey) <= 64, "'prompt_cache_key' is too long."),
		checkCondition(isNewerModel || body.CacheOptions == nil && parsedRequest.Cached == nil, "Cache breakpoints are not supported with this model."),
		checkCondition(body.Tools == nil || !isNewerModel && (body.Effort == "" || !strings.HasPrefix(body.Model, "gpt-5.4")),
			"Function tools with reasoning_effort are not supported in /v1/chat/completions."))
}

func (openai) findError(failure Failure) apiError {
	return map[Failure]apiError{
		BadKey:     {401, "invalid_api_key", "Incorrect API key provided."},
		NoQuota:    {429, "insufficient_quota", "You exceeded your current quota, please check your plan and billing details."},
		RateLimit:  {429, "rate_limit_exceeded", "Rate limit reached on tokens per min (TPM)."},
		Overloaded: {503, "server_error", "The server had an error while processing your request."},
		NoModel:    {404, "model_not_found", "The model does not exist or you do not have access to it."},
		TooLong:    {400, "context_length_exceeded", "Input tokens exceed the configured limit of 272000 tokens."},
		Invalid:    {400, "invalid_request_error", "The request is not valid."},
	}[failure]
}

func (openai) formatErrorBody(apiErr apiError, _ Script) string {
	return fmt.Sprintf(`{"error":{"message":%s,"type":%q,"param":null,"code":%[2]q}}`, quoteJSON(apiErr.message), cmp.Or(apiErr.name, "error"))
}

func (o openai) formatUsage(script Script) string {
	cost := ""
	if script.Usage.Billed != nil && !o.isOfficial {
		cost = `,"cost":` + script.Usage.Billed.String()
	}
	return fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,`+
		`"prompt_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d}%s}`,
		script.sumInputTokens(), script.Usage.Output, script.sumInputTokens()+script.Usage.Output, script.Usage.CacheRead, script.Usage.CacheWrite, cost)
}

func (openai) formatStopReason(script Script) string {
	return quoteJSON(script.selectStopReason("stop", "tool_calls", "length", "content_filter"))
}

func (o openai) formatBody(script Script) string {
	var calls []string
	for _, call := range script.ToolCalls {
		calls = append(calls, fmt.Sprintf(`{"id":"call_1","type":"function","function":{"name":%s,"arguments":%s}}`, quoteJSON(call.Name), quoteJSON(call.Arguments)))
	}
	return fmt.Sprintf(`{"object":"chat.completion","choices":[{"index":0,"finish_reason":%s,`+
		`"message":{"role":"assistant","content":%s,"tool_calls":[%s]}}],"usage":%s}`,
		o.formatStopReason(script), quoteJSON(script.Text), strings.Join(calls, ","), o.formatUsage(script))
}

func (o openai) formatStream(script Script) (events, finalEvents []string) {
	formatChunk := func(delta, reason string) string {
		return fmt.Sprintf(`{"object":"chat.completion.chunk","service_tier":%q,"choices":[{"index":0,"delta":{%s},"finish_reason":%s}],"usage":null}`, script.Tier, delta, reason)
	}
	deltas := []string{`"role":"assistant","content":null,"refusal":null`}
	for _, fragment := range splitInHalf(script.Text) {
		deltas = append(deltas, `"content":`+quoteJSON(fragment))
	}
	for i, call := range script.ToolCalls {
		deltas = append(deltas, fmt.Sprintf(`"tool_calls":[{"index":%d,"id":"call_%[1]d","type":"function","function":{"name":%s,"arguments":""}}]`, i, quoteJSON(call.Name)))
		for _, fragment := range splitInHalf(call.Arguments) {
			deltas = append(deltas, fmt.Sprintf(`"tool_calls":[{"index":%d,"function":{"arguments":%s}}]`, i, quoteJSON(fragment)))
		}
	}
	for _, delta := range deltas {
		events = append(events, formatChunk(delta, "null"))
	}
	return events, []string{formatChunk("", o.formatStopReason(script)), `{"object":"chat.completion.chunk","choices":[],"usage":` + o.formatUsage(script) + `}`, "[DONE]"}
}

func (openai) frameEvent(event string) (string, string) {
	return "text/event-stream; charset=utf-8", "data: " + event + "\n\n"
}
