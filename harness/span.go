package harness

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"spiral/events"
	"spiral/gateway/calls"
)

// startTrace starts a department's root span. Without telemetry it still returns a random trace id, which groups the events.
func (h *Harness) startTrace(ctx context.Context, department, operation, name string) (_ context.Context, _ trace.Span, id string) {
	if h.Tracer == nil {
		var randomID trace.TraceID
		_, _ = rand.Read(randomID[:]) // rand.Read never fails
		return ctx, noop.Span{}, randomID.String()
	}
	ctx, span := h.Tracer.Start(ctx, operation+" "+name, trace.WithNewRoot(), trace.WithAttributes(
		attribute.String("gen_ai.operation.name", operation), attribute.String("gen_ai.agent.name", department),
	))
	return ctx, span, span.SpanContext().TraceID().String()
}

// TraceTool starts the trace of a tool that a department uses outside any wake.
func (h *Harness) TraceTool(ctx context.Context, department, tool string) (_ trace.Span, id string) {
	_, span, id := h.startTrace(ctx, department, "execute_tool", tool)
	span.SetAttributes(attribute.String("gen_ai.tool.name", tool))
	return span, id
}

func (w *WakeContext) startSpan(ctx context.Context) (_ context.Context, span trace.Span) {
	if ctx, span, w.traceID = w.startTrace(ctx, w.Department.Name, "invoke_agent", w.Department.Name); span.IsRecording() {
		provider, _, _ := strings.Cut(w.ModelName(events.Generator), ":")
		span.SetAttributes(
			attribute.String("gen_ai.provider.name", calls.SpanProviderName(provider)),
			attribute.String("spiral.task", string(w.Task)),
			attribute.String("spiral.gate", w.Gate),
			attribute.String("spiral.skill", w.RecorderActor().Skill),
		)
		if len(w.batchedWakes) > 0 {
			tasks := []string{string(w.Task)}
			for _, batchedWake := range w.batchedWakes {
				tasks = append(tasks, string(batchedWake.Task))
			}
			span.SetAttributes(attribute.StringSlice("spiral.batch.tasks", tasks))
		}
	}
	return ctx, span
}

// endSpan sets the outcome and event ID attributes, and ends span. The ID is the wake's last event, or else its cause.
func (w *WakeContext) endSpan(span trace.Span, recordedEvents []events.Event, err error) {
	if !span.IsRecording() {
		return
	}
	event, outcome := w.Cause.ID, string(w.Outcome)
	if len(recordedEvents) > 0 {
		event = recordedEvents[len(recordedEvents)-1].ID
	} else if len(w.CallIDs) > 0 {
		event = w.CallIDs[len(w.CallIDs)-1]
	}
	_, isPending := errors.AsType[*PendingTurn](err)
	_, isCapError := errors.AsType[*calls.CapError](err)
	switch {
	case isPending || isCapError:
		outcome = "waiting"
	case errors.Is(err, calls.ErrSuperseded):
		outcome = "overtaken"
	case err != nil:
		outcome = "failed"
		calls.MarkSpanFailed(span, err)
	}
	span.SetAttributes(calls.EventKey.String(event.String()), attribute.String("spiral.outcome", outcome))
	span.End()
}
