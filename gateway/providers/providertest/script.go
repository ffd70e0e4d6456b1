// Package providertest runs loopback servers that implement the providers' protocols, for tests.
//
// It imports no SDK, so that it cannot share an SDK's bugs. A server rejects the requests that the real API rejects, and also
// the fields that Spiral must never send, such as a temperature or a forced tool.
package providertest

import (
	"cmp"
	"encoding/json"
	"time"

	"spiral/gateway/providers/provider"
)

// Protocol is the API that a server implements.
type Protocol string

// The values of Protocol.
const (
	Anthropic Protocol = "anthropic"
	Gemini    Protocol = "gemini"
	// OpenAI is Chat Completions as OpenAI itself serves it.
	OpenAI Protocol = "openai"
	// Compatible is Chat Completions as OpenRouter, llama.cpp and vLLM serve it.
	Compatible Protocol = "compatible"
	// Ollama is Ollama's native /api/chat endpoint.
	Ollama Protocol = "ollama"
)

// Request is a request that the server accepted.
type Request struct {
	Model, System string
	// User is the user message, without any appended copy of the schema.
	User string
	// Images are the JPEG images of the user message.
	Images [][]byte
	Schema json.RawMessage
	Tools  []string
	// Cached lists each text block that is marked as a cache breakpoint.
	Cached []string
	// Window is the context window size in tokens, which only Ollama requests include.
	MaxOutput, Window int64
	// Effort is the requested effort in lower case, from whichever field the protocol has for it.
	Effort string
	// Tier is "flex" or "batch" for a discounted request, and otherwise empty.
	Tier string
	// Usage is the input usage that a server with WithCache reports unless the script overrides it. It is otherwise nil.
	Usage *provider.Usage

	// details is cleared before selectScript is called.
	details requestDetails
}

// requestDetails holds the parts of a request that only the cache simulation needs.
type requestDetails struct {
	blocks   []block
	toolText string
	// prefixSettings holds the request-level settings that are part of every cached prefix.
	prefixSettings string
}

// Script specifies the server's response. The zero value is an empty, finished answer.
type Script struct {
	Text      string
	ToolCalls []provider.ToolCall
	Stop      provider.StopReason
	// Usage defaults to one token per four bytes, with the output limited to the request's MaxOutputTokens.
	Usage *provider.Usage
	// Tier is the tier that OpenAI reports for the response. It defaults to the request's.
	Tier string
	// Unstreamed makes the server send one JSON body instead of a stream.
	Unstreamed bool
	// StreamDuration delays the events that terminate the stream.
	StreamDuration time.Duration

	Fail Failure
	// Status, if set, is the HTTP error status to return. Message replaces a failure's message.
	Status     int
	Message    string
	RetryAfter time.Duration
}

// Failure is a failure mode, which the server reproduces in the real API's format.
type Failure string

// The values of Failure. The last four occur after the text, and replace the stream's final events.
const (
	BadKey     Failure = "bad key"
	NoQuota    Failure = "no quota"
	RateLimit  Failure = "rate limit"
	Overloaded Failure = "overloaded"
	NoModel    Failure = "no model"
	TooLong    Failure = "too long"
	Invalid    Failure = "invalid"

	MidStream Failure = "error mid-stream"
	Dropped   Failure = "dropped connection"
	EndsEarly Failure = "ends early"
	// Stalls blocks until the client disconnects.
	Stalls Failure = "stalls"
)

func (s Script) withDefaults(request Request) Script {
	s.Stop = cmp.Or(s.Stop, provider.Finished)
	s.Tier = cmp.Or(s.Tier, request.Tier, "default")
	if s.Usage == nil {
		s.Usage = new(*cmp.Or(request.Usage, &provider.Usage{Input: int64(len(request.System)+len(request.User))/bytesPerToken + 1}))
		s.Usage.Output = min(int64(len(s.Text))/bytesPerToken+1, request.MaxOutput)
	}
	return s
}

// selectStopReason selects among a protocol's stop reasons.
func (s Script) selectStopReason(finishedReason, toolCallReason, truncatedReason, refusedReason string) string {
	switch {
	case s.Stop == provider.Truncated:
		return truncatedReason
	case s.Stop == provider.Refused:
		return refusedReason
	case len(s.ToolCalls) > 0:
		return toolCallReason
	}
	return finishedReason
}

func (s Script) sumInputTokens() int64 { return s.Usage.Input + s.Usage.CacheRead + s.Usage.CacheWrite }

// splitInHalf splits a text, so that a client must join pieces.
func splitInHalf(text string) []string {
	runes := []rune(text)
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}
