package telemetry

import (
	"cmp"
	"context"
	"net/url"
	"strings"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdk "go.opentelemetry.io/otel/sdk/trace"

	"spiral/events/fault"
)

const (
	sharedEndpointVariable = "OTEL_EXPORTER_OTLP_ENDPOINT"
	tracesEndpointVariable = "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"
)

// retryConfig retries transient failures for one second. The SDK's default is one minute.
var retryConfig = otlptracehttp.RetryConfig{Enabled: true, InitialInterval: 100 * time.Millisecond, MaxInterval: 400 * time.Millisecond, MaxElapsedTime: time.Second}

// newExporter returns the exporter for the configured OTLP protocol. It does not connect until the first batch.
func newExporter(ctx context.Context, getenv func(string) string) (sdk.SpanExporter, error) {
	switch protocol := cmp.Or(getKeyword(getenv, "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"), getKeyword(getenv, "OTEL_EXPORTER_OTLP_PROTOCOL")); protocol {
	case "", "http/protobuf", "http/json":
		return newHTTPExporter(ctx, getenv)
	case "grpc":
		return newGRPCExporter(ctx, getenv)
	default:
		return nil, fault.New(fault.Usage, "unknown OTLP protocol %q", protocol).WithHint("Set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf or grpc.")
	}
}

func newHTTPExporter(ctx context.Context, getenv func(string) string) (sdk.SpanExporter, error) {
	address := getenv(tracesEndpointVariable)
	if address == "" {
		address = strings.TrimSuffix(cmp.Or(getenv(sharedEndpointVariable), "http://localhost:4318"), "/") + "/v1/traces"
	}
	endpointURL, err := parseEndpoint(address)
	if err != nil {
		return nil, err
	}
	endpointURL.Path = cmp.Or(endpointURL.Path, "/")
	return otlptracehttp.New(ctx, otlptracehttp.WithRetry(retryConfig), otlptracehttp.WithEndpointURL(endpointURL.String()))
}

func newGRPCExporter(ctx context.Context, getenv func(string) string) (sdk.SpanExporter, error) {
	address := cmp.Or(getenv(tracesEndpointVariable), getenv(sharedEndpointVariable), "http://localhost:4317")
	// If address has no scheme, the SDK enables TLS according to OTEL_EXPORTER_OTLP_INSECURE.
	endpoint := otlptracegrpc.WithEndpoint(address)
	if strings.Contains(address, "://") {
		if _, err := parseEndpoint(address); err != nil {
			return nil, err
		}
		endpoint = otlptracegrpc.WithEndpointURL(address)
	}
	return otlptracegrpc.New(ctx, otlptracegrpc.WithRetry(otlptracegrpc.RetryConfig(retryConfig)), endpoint)
}

// parseEndpoint rejects an invalid address, which the SDK would silently replace with its default. The error omits address,
// which may contain a password.
func parseEndpoint(address string) (*url.URL, error) {
	endpointURL, err := url.Parse(address)
	if err != nil || endpointURL.Host == "" || endpointURL.Scheme != "http" && endpointURL.Scheme != "https" {
		return nil, fault.New(fault.Usage, "the OTLP endpoint is not an http or https URL").WithHint("Set %s to a URL such as http://localhost:4318.", sharedEndpointVariable)
	}
	return endpointURL, nil
}
