package providertest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

type ollama struct{}

func (ollama) describeRoute() (string, string)      { return "", "POST /api/chat" }
func (ollama) readKey(request *http.Request) string { return readBearerToken(request) }

func (ollama) parseRequest(request *http.Request) (Request, error) {
	var body struct {
		Model    string
		Messages []struct {
			Role, Content string
			Images        [][]byte
		}
		Format  json.RawMessage
		Options struct {
			ContextTokens   int64 `json:"num_ctx"`
			MaxOutputTokens int64 `json:"num_predict"`
		}
		Truncate, Shift *bool
	}
	err := decodeStrictly(request.Body, &body)
	parsedRequest := Request{Model: body.Model, Schema: body.Format, MaxOutput: body.Options.MaxOutputTokens, Window: body.Options.ContextTokens}
	for _, sentMessage := range body.Messages {
		parsedRequest.Images = append(parsedRequest.Images, sentMessage.Images...)
		err = errors.Join(err, parsedRequest.addMessages(message{sentMessage.Role, content{{Type: "text", Text: sentMessage.Content}}}))
	}
	disablesTruncation := parsedRequest.Window > 0 && body.Truncate != nil && !*body.Truncate && body.Shift != nil && !*body.Shift
	return parsedRequest, errors.Join(err, checkCondition(disablesTruncation, "the real server would truncate this input silently"))
}

func (ollama) findError(failure Failure) apiError {
	return map[Failure]apiError{
		BadKey:     {status: 401, message: "unauthorized"},
		NoQuota:    {status: 429, message: "you have reached your weekly usage limit"},
		RateLimit:  {status: 429, message: "too many concurrent requests"},
		Overloaded: {status: 503, message: "server busy, please try again"},
		NoModel:    {status: 404, message: "model 'unknown' not found"},
		TooLong:    {status: 400, message: "the input length exceeds the context length"},
		Invalid:    {status: 400, message: "invalid format"},
	}[failure]
}

func (ollama) formatErrorBody(apiErr apiError, _ Script) string {
	return `{"error":` + quoteJSON(apiErr.message) + `}`
}

func (ollama) formatBody(script Script) string {
	return fmt.Sprintf(`{"message":{"role":"assistant","content":%s},"done":true,"done_reason":%q,"prompt_eval_count":%d,"eval_count":%d}`,
		quoteJSON(script.Text), script.selectStopReason("stop", "stop", "length", "stop"), script.sumInputTokens(), script.Usage.Output)
}

func (o ollama) formatStream(script Script) (events, finalEvents []string) {
	events = []string{`{"message":{"role":"assistant","content":"","thinking":"Hm."},"done":false}`}
	for _, chunk := range splitInHalf(script.Text) {
		events = append(events, `{"message":{"role":"assistant","content":`+quoteJSON(chunk)+`},"done":false}`)
	}
	script.Text = ""
	return events, []string{o.formatBody(script)}
}

func (ollama) frameEvent(event string) (string, string) { return "application/x-ndjson", event + "\n" }
