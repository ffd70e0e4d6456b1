// Package telemetry exports the harness's spans to an OpenTelemetry collector. It is disabled unless the standard environment
// variables enable it. A run never waits for a collector or fails because of one.
package telemetry

import (
	"context"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"spiral/events/fault"
)

// queueSize is the capacity of the span queue. It is enough for all spans of a large project, because builtin models produce
// spans faster than some collectors accept them.
const queueSize = 1 << 15

// StartTracing returns the tracer for a harness, or nil if telemetry is disabled or misconfigured.
//
// getenv determines whether spans are exported, and the endpoint and protocol. The SDK reads the other settings (headers,
// certificates, resource, sampler, batching) directly from the process's environment.
//
// stop is never nil. It flushes the remaining spans, and returns an error if any were lost. That error is a warning for the
// user, not a failure of the run.
func StartTracing(ctx context.Context, getenv func(string) string) (tracer trace.Tracer, captureContent bool, stop func(context.Context) error, err error) {
	stop = func(context.Context) error { return nil }
	if isTracingEnabled, err := isEnabled(getenv); !isTracingEnabled {
		return nil, false, stop, err
	}
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "spiral")), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, false, stop, fault.New(fault.Usage, "OTEL_RESOURCE_ATTRIBUTES: %w", err).WithHint("Use the format key=value,key=value.")
	}
	exporter, err := newExporter(ctx, getenv)
	if err != nil {
		return nil, false, stop, err
	}
	var batchOptions []sdk.BatchSpanProcessorOption
	if getenv("OTEL_BSP_MAX_QUEUE_SIZE") == "" {
		batchOptions = append(batchOptions, sdk.WithMaxQueueSize(queueSize))
	}
	processor := newCountingProcessor(exporter, batchOptions...)
	provider := sdk.NewTracerProvider(sdk.WithResource(service), sdk.WithSpanProcessor(processor))
	return provider.Tracer("spiral"), shouldCaptureContent(getenv), provider.Shutdown, nil
}

// getKeyword returns the value of the variable name, trimmed and in lower case.
func getKeyword(getenv func(string) string, name string) string {
	return strings.ToLower(strings.TrimSpace(getenv(name)))
}

func isEnabled(getenv func(string) string) (bool, error) {
	switch exporters := getKeyword(getenv, "OTEL_TRACES_EXPORTER"); {
	case exporters == "none" || getKeyword(getenv, "OTEL_SDK_DISABLED") == "true":
		return false, nil
	case exporters == "":
		return getenv(tracesEndpointVariable) != "" || getenv(sharedEndpointVariable) != "", nil
	case slices.Contains(strings.Split(strings.ReplaceAll(exporters, " ", ""), ","), "otlp"):
		return true, nil
	default:
		return false, fault.New(fault.Usage, "OTEL_TRACES_EXPORTER is %q, and Spiral sends only OTLP", exporters).WithHint("Set OTEL_TRACES_EXPORTER to otlp or none.")
	}
}

// shouldCaptureContent reports whether message content is recorded in spans. It accepts both "true" and the mode names of newer
// instrumentations.
func shouldCaptureContent(getenv func(string) string) bool {
	return slices.Contains([]string{"true", "span_only", "span_and_event"}, getKeyword(getenv, "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"))
}
