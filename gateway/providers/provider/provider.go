// Package provider defines the client interface of a language model provider, and the HTTP handling that clients share.
//
// A client implements only its protocol. It never retries, reads no environment variable, and keeps no conversation state: the
// gateway handles budgets, backoff, keys and tool calls.
package provider

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"spiral/events"
	"spiral/events/config"
)

// Provider sends one prompt. It is called concurrently.
type Provider interface {
	// SendPrompt returns the partial reply even on failure. The error is an *Error or ctx.Err().
	SendPrompt(ctx context.Context, prompt *Prompt) (Reply, error)
}

// Endpoint is a provider's address and API key.
type Endpoint struct {
	// BaseURL is empty for the provider's default address.
	BaseURL string
	// Key is the API key. If it is empty, no credential of any kind is sent.
	Key string
}

// Prompt is one single-turn request.
type Prompt struct {
	// Model is the provider's own name for the model.
	Model  string
	System string
	// Parts are the user's message. At most MaxCacheBreakpoints of them are cache breakpoints.
	Parts []Part
	// IsSystemCacheBreakpoint is true if a cache breakpoint follows System. It counts against MaxCacheBreakpoints.
	IsSystemCacheBreakpoint bool
	// Schema is the JSON Schema of the answer. Every object in it requires all its properties and
	// allows no others, and it uses only type, properties, items, enum and description.
	Schema json.RawMessage
	// Tools are the functions that the model may call instead of answering. Their schemas have the same restrictions as Schema.
	Tools []Tool
	// Session is nil unless the model has Features.IsAgent and calls Tools itself.
	Session *ToolSession
	// MaxOutputTokens limits all output, including thinking.
	MaxOutputTokens int64
	// ContextTokens is the model's context window size, for a server that requires it in the request.
	ContextTokens int64
	// Effort is empty unless the model has Features.AcceptsEffort.
	Effort config.Effort
	// IsFlex requests the flex tier. It is false unless that is the model's Features.EconomyTier.
	IsFlex bool
	// OnStart, if set, is called when the model's response begins, from which time the prompt's cache entries are readable.
	OnStart func()
	// OnText, if set, receives each chunk of the answer as it arrives.
	OnText func(chunk string)
}

// Tool is a function that a model may call.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
}

// ToolCall is a model's call of a tool, with its arguments as JSON.
type ToolCall struct{ Name, Arguments string }

// StopReason is why a reply ended.
type StopReason string

// The values of StopReason.
const (
	// Finished means that the model completed an answer or tool calls.
	Finished StopReason = "finished"
	// Truncated means that the reply reached the output or context limit, or was paused.
	Truncated StopReason = "cut off"
	// Malformed means that the reply did not match the schema. It is billed, and a retry with the same output limit can succeed.
	Malformed StopReason = "malformed"
	// OverLimit means that a ToolSession reached its limit of turns, time or budget before the answer.
	OverLimit StopReason = "over limit"
	// Refused means that the model or a content filter declined the request.
	Refused StopReason = "refused"
)

// Reply is a model's response.
type Reply struct {
	// Text excludes thinking.
	Text      string
	ToolCalls []ToolCall
	Stop      StopReason
	// IsStandardTier is true if a flex request was served at another tier, and so is billed in full.
	IsStandardTier bool
	// Usage is nil unless the provider reported the final counts.
	Usage *Usage
	// Progress is zero if Usage is set.
	Progress Progress
}

// Progress describes a partial reply. The call's cost is estimated from it if the final usage is missing.
type Progress struct {
	// Unsent is true if no connection was made.
	Unsent bool
	// Usage is the most recently reported partial token count, or nil.
	Usage *Usage
	// OutputBytes is the size of all the output that arrived: text, thinking and tool arguments.
	OutputBytes int64
	// StreamingTime is the time from the first chunk of the answer's text to the last. It contains no hidden output.
	StreamingTime time.Duration
	// NoOutput is true if the provider ended the call before the model produced any output.
	NoOutput bool
}

// Usage holds a call's token counts. The three input counts do not overlap.
type Usage struct {
	Input, CacheRead, CacheWrite int64
	// Output is the number of output tokens, including thinking.
	Output int64
	// Billed is the cost that the provider reported, or nil.
	Billed *events.USD
}

// ErrorKind classifies an Error.
type ErrorKind string

// The values of ErrorKind.
const (
	// BadKey is a key that is missing, wrong or not allowed.
	BadKey ErrorKind = "bad key"
	// NoQuota is exhausted credit or quota. A retry does not help.
	NoQuota ErrorKind = "no quota"
	// NoModel is a model or a program that does not exist.
	NoModel ErrorKind = "no model"
	// Busy is a rate limit, an overload, a server error or a connection failure. The call can be retried.
	Busy ErrorKind = "busy"
	// TooLong is input that exceeds the model's context window.
	TooLong ErrorKind = "too long"
	// WrongServer is an answer that is not the API's, such as a network's login page, a redirect or an untrusted certificate.
	WrongServer ErrorKind = "wrong server"
	// Canceled is an entry of a batch that someone canceled at the provider.
	Canceled ErrorKind = "canceled"
	// Invalid is any other request that the provider refuses.
	Invalid ErrorKind = "invalid"
)

// Error describes a failed call.
type Error struct {
	// Kind has the JSON key "Trouble" for compatibility with stored Temporal histories.
	Kind ErrorKind `json:"Trouble"`
	// Message is the provider's error message.
	Message string
	// RetryAfter is the delay that the provider requested, or zero.
	RetryAfter time.Duration
	// Unbilled means that the call certainly cost nothing: it never reached the API, or was rejected with an HTTP error status.
	Unbilled bool
}

func (e *Error) Error() string { return string(e.Kind) + ": " + e.Message }

// Part is a segment of the user's message.
type Part struct {
	Text string
	// Image, if set, is an image of the type ImageMIME that follows Text. Text must then not be blank.
	Image []byte
	// IsCacheBreakpoint is true if a cache breakpoint follows Text.
	IsCacheBreakpoint bool
}

// ImageMIME is the media type of Part.Image.
const ImageMIME = "image/jpeg"

// EncodeImage returns Image in base64.
func (p Part) EncodeImage() string { return base64.StdEncoding.EncodeToString(p.Image) }

// ListImages returns the images of Parts.
func (p *Prompt) ListImages() (images [][]byte) {
	for _, part := range p.Parts {
		if part.Image != nil {
			images = append(images, part.Image)
		}
	}
	return images
}

// MaxCacheBreakpoints is the number of cache breakpoints that Anthropic and OpenAI allow in one request.
const MaxCacheBreakpoints = 4

// UserParts returns Parts without the blank parts, which providers reject.
func (p *Prompt) UserParts() []Part {
	return slices.DeleteFunc(slices.Clone(p.Parts), func(part Part) bool { return strings.TrimSpace(part.Text) == "" })
}

// UserMessage returns the text of Parts as one string.
func (p *Prompt) UserMessage() string {
	var message strings.Builder
	for _, part := range p.Parts {
		message.WriteString(part.Text)
	}
	return message.String()
}

// SchemaPreamble comes between the user's message and the schema in the result of AppendSchema.
const SchemaPreamble = "\n\nAnswer with one JSON object and nothing else. It must match this JSON Schema:\n"

// AppendSchema returns a copy of p whose message ends with the schema, for a model that does not otherwise see it.
func (p *Prompt) AppendSchema() *Prompt {
	extendedPrompt := *p
	if len(p.Schema) > 0 {
		extendedPrompt.Parts = append(slices.Clip(p.Parts), Part{Text: SchemaPreamble + string(p.Schema)})
	}
	return &extendedPrompt
}

// NewUsage splits an input count that includes the cached tokens. It clamps negative counts to zero.
func NewUsage(totalInputTokens, cacheReadTokens, cacheWriteTokens, outputTokens int64) *Usage {
	cacheReadTokens, cacheWriteTokens = max(cacheReadTokens, 0), max(cacheWriteTokens, 0)
	return &Usage{
		Input:     max(max(max(totalInputTokens, 0)-cacheReadTokens, 0)-cacheWriteTokens, 0),
		CacheRead: cacheReadTokens, CacheWrite: cacheWriteTokens, Output: max(outputTokens, 0),
	}
}
