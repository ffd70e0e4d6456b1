package providertest_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"spiral/gateway/providers/anthropic"
	"spiral/gateway/providers/provider"
)

// sendToAnthropicStream answers with message_start, which reports 700 input tokens, and then the given events.
func sendToAnthropicStream(t *testing.T, events ...string) (provider.Reply, error) {
	const start = `{"type":"message_start","message":{"type":"message","role":"assistant","content":[],"usage":{"input_tokens":700,"output_tokens":1}}}`
	var body strings.Builder
	for _, event := range append([]string{start}, events...) {
		var header struct{ Type string }
		must(t, json.Unmarshal([]byte(event), &header))
		fmt.Fprintf(&body, "event: %s\ndata: %s\n\n", header.Type, event)
	}
	return anthropic.New(startFixedServer(t, http.StatusOK, http.Header{"Content-Type": {"text/event-stream"}}, body.String())).SendPrompt(t.Context(), testProviders[0].newPrompt())
}

func formatTextBlock(index int, text string) string {
	return fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":{"type":"text","text":%q}}`, index, text)
}

func formatStop(reason string) string {
	return fmt.Sprintf(`{"type":"message_delta","delta":{"stop_reason":%q},"usage":{"output_tokens":40}}`, reason)
}

func TestAnthropicAnswerIsTheLastTextBlock(t *testing.T) {
	reply, err := sendToAnthropicStream(t, formatTextBlock(0, `{"why":"it`), formatTextBlock(1, answer), formatStop("end_turn"))
	must(t, err)
	expectEqual(t, reply, provider.Reply{Text: answer, Stop: provider.Finished, Usage: &provider.Usage{Input: 700, Output: 40}})
}

func TestAnthropicSchemaFailureIsNotTruncation(t *testing.T) {
	reply, err := sendToAnthropicStream(t, formatTextBlock(0, `{"why":`), formatStop("schema_enforcement_failed"))
	must(t, err)
	expectEqual(t, reply, provider.Reply{Text: `{"why":`, Stop: provider.Malformed, Usage: &provider.Usage{Input: 700, Output: 40}})
}

func TestAnthropicOverloadBeforeAnyBlockReportsItsInput(t *testing.T) {
	reply, err := sendToAnthropicStream(t, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`)
	expectError(t, err, provider.Busy, false)
	expectEqual(t, reply.Progress, provider.Progress{Usage: &provider.Usage{Input: 700, Output: 1}, NoOutput: true})
}
