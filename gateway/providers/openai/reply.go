package openai

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/openai/openai-go/v4"
	"github.com/openai/openai-go/v4/packages/ssestream"

	"spiral/gateway/providers/provider"
)

// chunk is a stream event or a complete response, with the fields that the dialects add to the SDK's types.
type chunk struct {
	Choices []struct {
		Delta, Message message
		FinishReason   string `json:"finish_reason"`
		Error          *json.RawMessage
	}
	Usage       *usage
	Timings     *timings
	Error       *json.RawMessage
	Tier        string `json:"service_tier"`
	Fingerprint string `json:"system_fingerprint"`
}

type message struct {
	Content, Refusal string
	ToolCalls        []toolCallDelta `json:"tool_calls"`
	// Servers send thinking in either Reasoning or ReasoningContent, with varying JSON types. Only its size is used.
	Reasoning        json.RawMessage
	ReasoningContent json.RawMessage `json:"reasoning_content"`
}

type toolCallDelta struct {
	Index    int
	Function struct{ Name, Arguments string }
}

type reader struct {
	call    *provider.Call
	dialect Dialect
	// toolCallIndexes holds the stream index of each element of call.Reply.ToolCalls.
	toolCallIndexes             []int
	isRefused, isOllama, isFlex bool
}

func (r *reader) readStream(stream *ssestream.Stream[sdk.ChatCompletionChunk]) error {
	if r.call.JSONBody != nil {
		return r.readChunk(r.call.JSONBody)
	}
	for stream.Next() {
		if err := r.readChunk([]byte(stream.Current().RawJSON())); err != nil {
			return err
		}
	}
	return stream.Err()
}

func (r *reader) readChunk(data []byte) error {
	var parsedChunk chunk
	if err := json.Unmarshal(data, &parsedChunk); err != nil {
		return err
	}
	r.isOllama = r.isOllama || parsedChunk.Fingerprint == "fp_ollama"
	if r.isFlex && parsedChunk.Tier != "" {
		r.call.Reply.IsStandardTier = parsedChunk.Tier != string(sdk.ChatCompletionChunkServiceTierFlex)
	}
	for _, choice := range parsedChunk.Choices {
		r.call.MarkStarted()
		r.readMessage(choice.Delta)
		r.readMessage(choice.Message)
		if choice.FinishReason == "error" {
			parsedChunk.Error = cmp.Or(parsedChunk.Error, choice.Error, new(json.RawMessage(`"the model's host failed"`)))
		} else if choice.FinishReason != "" {
			r.call.Reply.Stop = r.convertFinishReason(choice.FinishReason)
		}
	}
	// Treat the usage as final only after a stop reason or an error, because some servers also send partial counts.
	if r.call.Reply.Stop != "" || parsedChunk.Error != nil {
		r.call.Reply.Usage = cmp.Or(parsedChunk.Usage.convertUsage(r.dialect), r.call.Reply.Usage, parsedChunk.Timings.convertUsage())
	} else {
		r.call.Reply.Progress.Usage = cmp.Or(parsedChunk.Usage.convertUsage(r.dialect), r.call.Reply.Progress.Usage)
	}
	if parsedChunk.Error != nil {
		return provider.ParseError(fmt.Appendf(nil, `{"error":%s}`, *parsedChunk.Error))
	}
	return nil
}

func (r *reader) readMessage(message message) {
	r.call.AppendText(message.Content + message.Refusal)
	r.isRefused = r.isRefused || message.Refusal != ""
	for _, thinking := range []json.RawMessage{message.Reasoning, message.ReasoningContent} {
		if text := string(thinking); text != "null" {
			r.call.CountOutput(strings.Trim(text, `"`))
		}
	}
	for _, delta := range message.ToolCalls {
		r.call.CountOutput(delta.Function.Arguments)
		r.readToolCallDelta(delta)
	}
}

// readToolCallDelta starts a new call at each name, because an unstreamed response has no indexes.
func (r *reader) readToolCallDelta(delta toolCallDelta) {
	calls := &r.call.Reply.ToolCalls
	if delta.Function.Name != "" {
		*calls = append(*calls, provider.ToolCall{Name: delta.Function.Name})
		r.toolCallIndexes = append(r.toolCallIndexes, delta.Index)
	}
	for i, index := range slices.Backward(r.toolCallIndexes) {
		if index == delta.Index {
			(*calls)[i].Arguments += delta.Function.Arguments
			return
		}
	}
}

func (r *reader) convertFinishReason(reason string) provider.StopReason {
	switch {
	case r.isRefused, reason == "content_filter":
		return provider.Refused
	case reason == "length", reason == "model_length", reason == "abort":
		return provider.Truncated
	}
	return provider.Finished
}

// checkInputNotTruncated detects an Ollama server that is configured as a compatible server. Ollama then truncates input
// silently, and the only evidence is a token count that is too low for the prompt's size.
func (r *reader) checkInputNotTruncated(prompt *provider.Prompt) error {
	const maxBytesPerToken, minTruncatedTokens = 6, 1000
	usage := r.call.Reply.Usage
	if !r.isOllama || usage == nil {
		return nil
	}
	tokenCount := usage.Input + usage.CacheRead
	if tokenCount < minTruncatedTokens || int64(len(prompt.System)+len(prompt.AppendSchema().UserMessage()))/maxBytesPerToken <= tokenCount {
		return nil
	}
	return newTruncatedInputError(tokenCount)
}

func newTruncatedInputError(tokenCount int64) error {
	return &provider.Error{
		Kind:    provider.TooLong,
		Message: fmt.Sprintf("Ollama read only %d tokens of the prompt: give the model a larger context", tokenCount),
	}
}
