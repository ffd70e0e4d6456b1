package providertest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

type gemini struct{}

type geminiContent struct {
	Role  string
	Parts []struct {
		Text       string
		InlineData *struct{ MimeType, Data string }
	}
}

func (c geminiContent) joinText() (text string) {
	for _, part := range c.Parts {
		text += part.Text
	}
	return text
}

func (gemini) describeRoute() (string, string)      { return "", "POST /v1beta/models/{call}" }
func (gemini) readKey(request *http.Request) string { return request.Header.Get("X-Goog-Api-Key") }

func (gemini) parseRequest(request *http.Request) (Request, error) {
	var body struct {
		Contents          []geminiContent
		SystemInstruction geminiContent
		ServiceTier       string
		GenerationConfig  struct {
			MaxOutputTokens    int64
			ResponseMimeType   string
			ThinkingConfig     struct{ ThinkingLevel string }
			ResponseJSONSchema json.RawMessage
		}
		Tools []struct {
			FunctionDeclarations []struct {
				Name, Description    string
				ParametersJSONSchema json.RawMessage
			}
		}
	}
	err := decodeStrictly(request.Body, &body)
	model, isStreamed := strings.CutSuffix(request.PathValue("call"), ":streamGenerateContent")
	config := body.GenerationConfig
	parsedRequest := Request{Model: model, System: body.SystemInstruction.joinText(), Schema: config.ResponseJSONSchema, MaxOutput: config.MaxOutputTokens}
	parsedRequest.Effort, parsedRequest.Tier = strings.ToLower(config.ThinkingConfig.ThinkingLevel), body.ServiceTier
	for _, content := range body.Contents {
		parsedRequest.User, err = parsedRequest.User+content.joinText(), errors.Join(err, checkCondition(content.Role == "user", "Please use a valid role."))
		for _, part := range content.Parts {
			if image := part.InlineData; image != nil {
				err = errors.Join(err, parsedRequest.addImageURL("data:"+image.MimeType+";base64,"+image.Data))
			}
		}
	}
	for _, tool := range body.Tools {
		for _, function := range tool.FunctionDeclarations {
			err = errors.Join(err, parsedRequest.addTool(function.Name, function.ParametersJSONSchema))
		}
	}
	return parsedRequest, errors.Join(err,
		checkCondition(parsedRequest.Effort == "" || !strings.HasPrefix(model, "gemini-2"), "Thinking level is not supported for this model."),
		checkCondition(isStreamed && request.URL.RawQuery == "alt=sse", "streamGenerateContent?alt=sse is expected"),
		checkCondition(parsedRequest.Schema == nil || config.ResponseMimeType == "application/json", "A schema needs the mime type application/json."),
		checkCondition(parsedRequest.Schema == nil || parsedRequest.Tools == nil || !strings.HasPrefix(model, "gemini-2"),
			"Function calling with a response mime type: 'application/json' is unsupported"))
}

func (gemini) findError(failure Failure) apiError {
	// Use one error for a rate limit and an exhausted quota, because Gemini distinguishes them only in the details field.
	exhaustedError := apiError{429, "RESOURCE_EXHAUSTED", "You exceeded your current quota, please check your plan and billing details."}
	return map[Failure]apiError{
		BadKey:     {400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key."},
		NoQuota:    exhaustedError,
		RateLimit:  exhaustedError,
		Overloaded: {503, "UNAVAILABLE", "The model is overloaded. Please try again later."},
		NoModel:    {404, "NOT_FOUND", "The model is not found for API version v1beta."},
		TooLong:    {400, "INVALID_ARGUMENT", "The input token count exceeds the maximum number of tokens allowed (1048576)."},
		Invalid:    {400, "INVALID_ARGUMENT", "Request contains an invalid argument."},
	}[failure]
}

func (gemini) formatErrorBody(apiErr apiError, script Script) string {
	var details []string
	if period, ok := map[Failure]string{NoQuota: "Day", RateLimit: "Minute"}[script.Fail]; ok {
		details = append(details, `{"@type":"type.googleapis.com/google.rpc.QuotaFailure",`+
			`"violations":[{"quotaId":"GenerateRequestsPer`+period+`PerProjectPerModel"}]}`)
	}
	if script.RetryAfter > 0 {
		details = append(details, fmt.Sprintf(`{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"%.3fs"}`, script.RetryAfter.Seconds()))
	}
	return fmt.Sprintf(`{"error":{"code":%d,"message":%s,"status":%q,"details":[%s]}}`,
		apiErr.status, quoteJSON(apiErr.message), apiErr.name, strings.Join(details, ","))
}

func (gemini) formatParts(script Script) []string {
	parts := []string{`{"text":"Hm.","thought":true}`}
	for _, chunk := range splitInHalf(script.Text) {
		parts = append(parts, `{"text":`+quoteJSON(chunk)+`}`)
	}
	for _, call := range script.ToolCalls {
		parts = append(parts, fmt.Sprintf(`{"functionCall":{"name":%s,"args":%s}}`, quoteJSON(call.Name), call.Arguments))
	}
	return parts
}

// formatFinalChunk counts half of the output as thinking, which Gemini reports separately.
func (gemini) formatFinalChunk(script Script, parts ...string) string {
	thinkingTokens := script.Usage.Output / 2
	return fmt.Sprintf(`{"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":%q}],"usageMetadata":`+
		`{"promptTokenCount":%d,"cachedContentTokenCount":%d,"candidatesTokenCount":%d,"thoughtsTokenCount":%d}}`,
		strings.Join(parts, ","), script.selectStopReason("STOP", "STOP", "MAX_TOKENS", "SAFETY"),
		script.sumInputTokens(), script.Usage.CacheRead, script.Usage.Output-thinkingTokens, thinkingTokens)
}

func (g gemini) formatBody(script Script) string {
	return g.formatFinalChunk(script, g.formatParts(script)...)
}

func (g gemini) formatStream(script Script) (events, finalEvents []string) {
	for _, part := range g.formatParts(script) {
		events = append(events, fmt.Sprintf(`{"candidates":[{"content":{"role":"model","parts":[%s]}}],`+
			`"usageMetadata":{"promptTokenCount":%d}}`, part, script.sumInputTokens()))
	}
	return events, []string{g.formatFinalChunk(script, `{"text":""}`)}
}

func (gemini) frameEvent(event string) (string, string) {
	return "text/event-stream", "data: " + event + "\r\n\r\n"
}
