package telemetry

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	sdk "go.opentelemetry.io/otel/sdk/trace"

	"spiral/events/fault"
)

const (
	// shutdownIdleTimeout is how long Shutdown waits for a collector that accepts no spans.
	shutdownIdleTimeout = 3 * time.Second
	// maxRequestBytes limits an export request to below gRPC's 4 MiB limit, which a batch of spans with prompts could exceed.
	maxRequestBytes = 2 << 20
)

// countingProcessor wraps the SDK's batch processor and counts ended spans, so that Shutdown can report dropped spans.
type countingProcessor struct {
	sdk.SpanProcessor
	exporter   *trackingExporter
	endedCount atomic.Int64
}

func newCountingProcessor(exporter sdk.SpanExporter, options ...sdk.BatchSpanProcessorOption) *countingProcessor {
	c := &trackingExporter{SpanExporter: exporter}
	return &countingProcessor{SpanProcessor: sdk.NewBatchSpanProcessor(c, options...), exporter: c}
}

func (p *countingProcessor) OnEnd(span sdk.ReadOnlySpan) {
	p.endedCount.Add(1)
	p.SpanProcessor.OnEnd(span)
}

// Shutdown flushes the remaining spans, and waits as long as the collector keeps accepting them.
func (p *countingProcessor) Shutdown(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	shutdownTimer := time.AfterFunc(shutdownIdleTimeout, cancel)
	defer shutdownTimer.Stop()
	p.exporter.shutdownTimer.Store(shutdownTimer)
	err := p.SpanProcessor.Shutdown(ctx)
	if err != nil {
		err = errors.New("the export timed out")
	}
	sentCount, firstErr := p.exporter.readTotals()
	if endedCount := p.endedCount.Load(); sentCount < endedCount {
		return fault.New(fault.Failed, "%d of %d spans did not reach the collector: %w", endedCount-sentCount, endedCount, cmp.Or(firstErr, err, errors.New("the queue was full"))).
			WithHint("The log is complete. Check the collector and %s, or set OTEL_TRACES_EXPORTER=none.", sharedEndpointVariable)
	}
	return nil
}

// trackingExporter keeps the first export error for a single report, instead of letting the SDK print every error.
type trackingExporter struct {
	sdk.SpanExporter
	// shutdownTimer cancels a shutdown. Each successful export resets it.
	shutdownTimer atomic.Pointer[time.Timer]

	mu        sync.Mutex
	sentCount int64
	firstErr  error
}

func (e *trackingExporter) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	for len(spans) > 0 {
		spanCount := countSpansPerRequest(spans)
		e.recordExport(spanCount, e.SpanExporter.ExportSpans(ctx, spans[:spanCount]))
		spans = spans[spanCount:]
	}
	return nil
}

func (e *trackingExporter) recordExport(spanCount int, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err != nil {
		e.firstErr = cmp.Or(e.firstErr, err)
		return
	}
	e.sentCount += int64(spanCount)
	if shutdownTimer := e.shutdownTimer.Load(); shutdownTimer != nil {
		shutdownTimer.Reset(shutdownIdleTimeout)
	}
}

func (e *trackingExporter) readTotals() (sentCount int64, firstErr error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.sentCount, e.firstErr
}

// countSpansPerRequest returns how many leading spans fit in one request, which is at least one.
func countSpansPerRequest(spans []sdk.ReadOnlySpan) int {
	requestBytes := 0
	for i, span := range spans {
		for _, attribute := range span.Attributes() {
			requestBytes += len(attribute.Key) + len(attribute.Value.AsString())
		}
		if requestBytes > maxRequestBytes && i > 0 {
			return i
		}
	}
	return len(spans)
}
