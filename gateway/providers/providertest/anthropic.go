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

type anthropic struct{}

func (anthropic) describeRoute() (string, string) { return "", "POST /v1/messages" }

func (anthropic) readKey(request *http.Request) string {
	return request.Header.Get("X-Api-Key") + readBearerToken(request)
}

var (
	// effortModels matches the models that accept an effort, and messageEffortModels those that also accept it in a message.
	effortModels        = regexp.MustCompile(`^claude-(opus-4-[5-9]|sonnet-4-6|[a-z]+-[5-9])`)
	messageEffortModels = regexp.MustCompile(`^claude-(opus-5|[a-z]+-(5-[1-9]|[6-9]))`)
)

type anthropicRequest struct {
	Model     string
	MaxTokens int64 `json:"max_tokens"`
	Stream    bool
	System    content
	Messages  []struct {
		message
		Output struct{ Effort string } `json:"output_config"`
	}
	Output struct {
		Effort string
		Format *struct {
			Type   string
			Schema json.RawMessage
		}
	} `json:"output_config"`
	Tools []struct {
		Name, Description string
		Schema            json.RawMessage `json:"input_schema"`
	}
}

func (anthropic) parseRequest(request *http.Request) (Request, error) {
	var body anthropicRequest
	if err := decodeStrictly(request.Body, &body); err != nil {
		return Request{}, err
	}
	parsedRequest, err := body.convertRequest(request.Header)
	return parsedRequest, errors.Join(err, checkCondition(body.Stream, "streaming is required for long requests"))
}

func (body *anthropicRequest) convertRequest(header http.Header) (Request, error) {
	parsedRequest := Request{Model: body.Model, MaxOutput: body.MaxTokens, Effort: body.Output.Effort, details: requestDetails{prefixSettings: body.Output.Effort}}
	messages := body.Messages
	if len(messages) == 2 && messages[1].Role == "system" && len(messages[1].Content) == 0 {
		if header.Get("Anthropic-Beta") != "mid-conversation-output-config-2026-07-01" || !messageEffortModels.MatchString(body.Model) {
			return parsedRequest, errors.New("messages.1.output_config: Extra inputs are not permitted")
		}
		parsedRequest.Effort, messages = messages[1].Output.Effort, messages[:1]
	}
	if len(messages) != 1 || messages[0].Role != "user" {
		return parsedRequest, errors.New("messages: one user's message is expected")
	}
	err := errors.Join(parsedRequest.addMessages(message{"system", body.System}, messages[0].message),
		checkCondition(header.Get("Anthropic-Version") == "2026-10-21", "anthropic-version: this server speaks 2026-10-21"),
		checkCondition(parsedRequest.Effort == "" || effortModels.MatchString(body.Model), "This model does not support the effort parameter."))
	if format := body.Output.Format; format != nil {
		parsedRequest.Schema, err = format.Schema, errors.Join(err, checkCondition(format.Type == "json_schema", "format.type must be json_schema"))
	}
	for _, tool := range body.Tools {
		err = errors.Join(err, parsedRequest.addTool(tool.Name, tool.Schema))
	}
	return parsedRequest, err
}

func (anthropic) findError(failure Failure) apiError {
	return map[Failure]apiError{
		BadKey:     {401, "authentication_error", "invalid x-api-key"},
		NoQuota:    {400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."},
		RateLimit:  {429, "rate_limit_error", "This request would exceed the rate limit for your organization."},
		Overloaded: {529, "overloaded_error", "Overloaded"},
		NoModel:    {404, "not_found_error", "model: unknown"},
		TooLong:    {400, "invalid_request_error", "prompt is too long: 210000 tokens > 200000 maximum"},
		Invalid:    {400, "invalid_request_error", "The request is not valid."},
	}[failure]
}

func (anthropic) formatErrorBody(apiErr apiError, _ Script) string {
	return fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%s}}`, cmp.Or(apiErr.name, "api_error"), quoteJSON(apiErr.message))
}

func (anthropic) formatMessage(script Script, blocks []string, reason string, outputTokens int64) string {
	return fmt.Sprintf(`{"type":"message","id":"msg_1","role":"assistant","content":[%s],"stop_reason":%s,"usage":`+
		`{"input_tokens":%d,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d,"output_tokens":%d}}`,
		strings.Join(blocks, ","), reason, script.Usage.Input, script.Usage.CacheRead, script.Usage.CacheWrite, outputTokens)
}

func (anthropic) formatStopReason(script Script) string {
	return quoteJSON(script.selectStopReason("end_turn", "tool_use", "max_tokens", "refusal"))
}

func (anthropic) formatToolUse(name, input string) string {
	return fmt.Sprintf(`{"type":"tool_use","id":"toolu_1","name":%s,"input":%s}`, quoteJSON(name), input)
}

func (a anthropic) formatBody(script Script) string {
	blocks := []string{`{"type":"thinking","thinking":"Hm.","signature":"c2ln"}`, `{"type":"text","text":` + quoteJSON(script.Text) + `}`}
	for _, call := range script.ToolCalls {
		blocks = append(blocks, a.formatToolUse(call.Name, call.Arguments))
	}
	return a.formatMessage(script, blocks, a.formatStopReason(script), script.Usage.Output)
}

func (a anthropic) formatStream(script Script) (events, finalEvents []string) {
	events = []string{`{"type":"message_start","message":` + a.formatMessage(script, nil, "null", 1) + `}`, `{"type":"ping"}`}
	index := 0
	addBlock := func(blockJSON, kind, field, text string) {
		events = append(events, fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":%s}`, index, blockJSON))
		for _, chunk := range splitInHalf(text) {
			events = append(events,
				fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":{"type":%q,%q:%s}}`, index, kind, field, quoteJSON(chunk)))
		}
		events = append(events, fmt.Sprintf(`{"type":"content_block_stop","index":%d}`, index))
		index++
	}
	addBlock(`{"type":"thinking","thinking":""}`, "thinking_delta", "thinking", "Hm.")
	addBlock(`{"type":"text","text":""}`, "text_delta", "text", script.Text)
	for _, call := range script.ToolCalls {
		addBlock(a.formatToolUse(call.Name, "{}"), "input_json_delta", "partial_json", call.Arguments)
	}
	return events, []string{
		fmt.Sprintf(`{"type":"message_delta","delta":{"stop_reason":%s},"usage":{"output_tokens":%d}}`, a.formatStopReason(script), script.Usage.Output),
		`{"type":"message_stop"}`,
	}
}

// frameEvent formats event as a server-sent event named after its "type" field, which must be the first field.
func (anthropic) frameEvent(event string) (string, string) {
	name, _, _ := strings.Cut(strings.TrimPrefix(event, `{"type":"`), `"`)
	return "text/event-stream; charset=utf-8", "event: " + name + "\ndata: " + event + "\n\n"
}
