package anthropic

import (
	"encoding/json"
	"errors"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"

	"spiral/gateway/providers/provider"
)

func readStream(stream *ssestream.Stream[sdk.MessageStreamEventUnion], call *provider.Call) error {
	if call.JSONBody != nil {
		return readJSONBody(call)
	}
	var message sdk.Message
	for stream.Next() {
		event := stream.Current()
		if err := message.Accumulate(event); err != nil {
			return err
		}
		call.MarkStarted()
		appendBlockText(call, event.ContentBlock.Type, event.ContentBlock.Text+event.Delta.Text)
		call.CountOutput(event.Delta.Thinking + event.Delta.PartialJSON)
	}
	applyFinalMessage(&message, call)
	if failure, ok := errors.AsType[*sdk.Error](stream.Err()); ok {
		// No content block means no output, because even hidden thinking is sent in a content block.
		call.Reply.Progress.NoOutput = len(message.Content) == 0
		return provider.ParseError([]byte(failure.RawJSON()))
	}
	return stream.Err()
}

// appendBlockText appends text to the answer. A new text block discards the earlier text, which can be incomplete JSON.
// blockType is empty for a delta.
func appendBlockText(call *provider.Call, blockType, text string) {
	if blockType == "text" {
		call.DiscardText()
	}
	call.AppendText(text)
}

func readJSONBody(call *provider.Call) error {
	var message sdk.Message
	if err := json.Unmarshal(call.JSONBody, &message); err != nil {
		return err
	}
	readMessage(&message, call)
	return nil
}

// readMessage reads a complete message.
func readMessage(message *sdk.Message, call *provider.Call) {
	call.MarkStarted()
	for _, block := range message.Content {
		appendBlockText(call, block.Type, block.Text)
	}
	applyFinalMessage(message, call)
}

// applyFinalMessage copies message into call.Reply. Without a stop reason, the usage is from message_start and is not final.
func applyFinalMessage(message *sdk.Message, call *provider.Call) {
	var tokenUsage *provider.Usage
	if usage := message.Usage; usage.InputTokens != 0 || usage.OutputTokens != 0 {
		cacheReadTokens, cacheWriteTokens := usage.CacheReadInputTokens, usage.CacheCreationInputTokens
		tokenUsage = provider.NewUsage(usage.InputTokens+cacheReadTokens+cacheWriteTokens, cacheReadTokens, cacheWriteTokens, usage.OutputTokens)
	}
	if message.StopReason == "" {
		call.Reply.Progress.Usage = tokenUsage
		return
	}
	call.Reply.Stop, call.Reply.Usage = convertStopReason(message.StopReason), tokenUsage
	for _, block := range message.Content {
		if block.Type == "tool_use" {
			call.Reply.ToolCalls = append(call.Reply.ToolCalls, provider.ToolCall{Name: block.Name, Arguments: string(block.Input)})
		}
	}
}

func convertStopReason(reason sdk.StopReason) provider.StopReason {
	switch reason {
	case sdk.StopReasonEndTurn, sdk.StopReasonToolUse, sdk.StopReasonStopSequence:
		return provider.Finished
	case sdk.StopReasonRefusal:
		return provider.Refused
	case sdk.StopReasonSchemaEnforcementFailed:
		return provider.Malformed
	}
	return provider.Truncated
}
