package calls

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"spiral/events"
	"spiral/gateway/providers/provider"
)

// EventKey is the span attribute that names a span's event.
const EventKey = attribute.Key("spiral.event.id")

// StartSpan starts a span named by OpenTelemetry's GenAI conventions, as a child of ctx's span if that span is recording.
func StartSpan(ctx context.Context, operation, name string, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	options = append(options, trace.WithAttributes(attribute.String("gen_ai.operation.name", operation)))
	return trace.SpanFromContext(ctx).TracerProvider().Tracer("spiral").Start(ctx, operation+" "+name, options...)
}

// SpanProviderName converts the provider prefix of a model name to the provider's name in the GenAI conventions.
func SpanProviderName(prefix string) string {
	if prefix == "gemini" {
		return "gcp.gemini"
	}
	return prefix
}

// MarkSpanFailed records only the kind of err, because its message can quote content.
func MarkSpanFailed(span trace.Span, err error) {
	kind := "_OTHER"
	if failure, ok := errors.AsType[*provider.Error](err); ok {
		kind = string(failure.Kind)
	} else if isRejected(err) {
		kind = "rejected answer"
	}
	span.SetAttributes(attribute.String("error.type", kind))
	span.SetStatus(codes.Error, kind)
}

func (c *call) startModelSpan(ctx context.Context) (context.Context, trace.Span) {
	// Return a no-op span if tracing is off, or for a script, which the tool's span already records.
	if c.request.Role == events.Script || !trace.SpanFromContext(ctx).IsRecording() {
		return ctx, trace.SpanFromContext(context.Background())
	}
	prefix, model, _ := strings.Cut(c.request.Model, ":")
	model = cmp.Or(model, prefix)
	return StartSpan(ctx, "chat", model, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		attribute.String("gen_ai.provider.name", SpanProviderName(prefix)),
		attribute.String("gen_ai.request.model", model),
		attribute.Int64("gen_ai.request.max_tokens", c.request.MaxOutput),
		attribute.String("gen_ai.output.type", "json"),
		attribute.String("spiral.role", string(c.request.Role)),
		attribute.String("spiral.request", c.requestHash.String()),
	))
}

func (c *call) endModelSpan(span trace.Span, result *outcome, settlement events.ID) {
	if !span.IsRecording() {
		return
	}
	defer span.End()
	span.SetAttributes(
		EventKey.String(settlement.String()),
		attribute.Int64("gen_ai.usage.input_tokens", result.charge.In),
		attribute.Int64("gen_ai.usage.output_tokens", result.charge.Out),
		attribute.Int64("gen_ai.usage.cache_read.input_tokens", result.charge.Cached),
		attribute.String("spiral.cost.usd", result.charge.USD.String()),
	)
	finishReason := "stop"
	if result.err != nil {
		finishReason = "error"
		MarkSpanFailed(span, result.err)
	}
	if c.CaptureContent {
		prompt := c.request.BuildPrompt()
		span.SetAttributes(
			newJSONAttribute("gen_ai.system_instructions", newTextParts(prompt.System)),
			newJSONAttribute("gen_ai.input.messages", []message{{Role: "user", Parts: newTextParts(prompt.FormatMessage())}}),
			newJSONAttribute("gen_ai.output.messages", []message{{Role: "assistant", Parts: newTextParts(result.answer), FinishReason: finishReason}}),
		)
	}
}

type message struct {
	Role         string        `json:"role"`
	Parts        []messagePart `json:"parts"`
	FinishReason string        `json:"finish_reason,omitempty"`
}

type messagePart struct {
	Type    string `json:"type"`
	Content string `json:"content"`
}

func newTextParts(text string) []messagePart { return []messagePart{{Type: "text", Content: text}} }

func newJSONAttribute[T message | messagePart](key string, list []T) attribute.KeyValue {
	text, _ := json.Marshal(list) // cannot fail: list contains only strings
	return attribute.String(key, string(text))
}
