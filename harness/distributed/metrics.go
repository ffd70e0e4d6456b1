package distributed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway/remote"
)

const healthCheckTimeout = 3 * time.Second

type metrics struct {
	isServing                                                  atomic.Bool
	activeTaskCount, planCount                                 atomic.Int64
	pushedEventCount, receivedEventCount, supersededEventCount atomic.Int64

	mu                 sync.Mutex
	taskCountByOutcome map[string]int64
	totalTaskDuration  time.Duration
}

func (m *metrics) recordTask(outcome string, duration time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.taskCountByOutcome == nil {
		m.taskCountByOutcome = map[string]int64{}
	}
	m.taskCountByOutcome[outcome]++
	m.totalTaskDuration += duration
}

// RecordSync adds the event counts in report to the worker's metrics.
func (w *Worker) RecordSync(report remote.Report) {
	w.metrics.pushedEventCount.Add(report.PushedCount)
	w.metrics.receivedEventCount.Add(report.ReceivedCount)
	w.metrics.supersededEventCount.Add(int64(len(report.SupersededEvents)))
}

// startHTTPServer serves newHandler at w.ListenAddress, if that is set, until stop is called.
func (w *Worker) startHTTPServer(ctx context.Context, engine Engine) (stop func() error, err error) {
	if w.ListenAddress == "" {
		return func() error { return nil }, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", w.ListenAddress)
	if err != nil {
		return nil, fault.New(fault.Failed, "cannot serve health and metrics: %w", err).WithStep(fault.ChooseListenAddress)
	}
	server := &http.Server{Handler: w.newHandler(engine), ReadHeaderTimeout: 10 * time.Second}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			w.Log.Error("health and metrics are no longer served", NewErrorAttr(err))
		}
	}()
	w.Log.Info("listening", "url", "http://"+listener.Addr().String())
	return server.Close, nil
}

// newHandler serves /healthz and, in Prometheus's text format, /metrics.
func (w *Worker) newHandler(engine Engine) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(out http.ResponseWriter, request *http.Request) {
		if err := w.checkHealth(request.Context(), engine); err != nil {
			http.Error(out, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(out, "ok\n") // ignore the error: the client may have disconnected
	})
	mux.HandleFunc("GET /metrics", func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = out.Write(w.formatMetrics()) // ignore the error: the client may have disconnected
	})
	return mux
}

func (w *Worker) checkHealth(ctx context.Context, engine Engine) error {
	if !w.metrics.isServing.Load() {
		return errors.New("the worker is not serving")
	}
	for id, p := range w.projects {
		if p.Pool.IsUnreachable() {
			return fmt.Errorf("the remote of %s cannot be reached", id)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, healthCheckTimeout)
	defer cancel()
	return engine.CheckHealth(ctx)
}

func (w *Worker) formatMetrics() (text []byte) {
	m := &w.metrics
	writeHeader := func(name, kind, help string) {
		text = fmt.Appendf(text, "# HELP spiral_%[1]s %[3]s\n# TYPE spiral_%[1]s %[2]s\n", name, kind, help)
	}
	writeMetric := func(name, kind, help string, value float64) {
		writeHeader(name, kind, help)
		text = fmt.Appendf(text, "spiral_%s %g\n", name, value)
	}
	writeMetric("work_in_progress", "gauge", "Wakes and render passes in progress.", float64(m.activeTaskCount.Load()))
	writeMetric("work_slots", "gauge", "The worker's concurrency limit.", float64(w.Concurrency))
	writeMetric("plans_total", "counter", "Scheduling steps.", float64(m.planCount.Load()))
	writeMetric("events_pushed_total", "counter", "Events pushed to the remotes.", float64(m.pushedEventCount.Load()))
	writeMetric("events_received_total", "counter", "Events pulled from the remotes.", float64(m.receivedEventCount.Load()))
	writeMetric("events_superseded_total", "counter", "Events invalidated by another clone's events.", float64(m.supersededEventCount.Load()))
	writeHeader("project_used_usd", "gauge", "What is spent or reserved of a project's cap.")
	for _, id := range slices.Sorted(maps.Keys(w.projects)) {
		usedUSD := w.projects[id].Harness.Gateway.State().GetProjectUsage().USD
		text = fmt.Appendf(text, "spiral_project_used_usd{project=%q} %g\n", id, float64(usedUSD)/float64(events.Dollar))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	writeMetric("work_seconds_total", "counter", "Time in wakes and render passes.", m.totalTaskDuration.Seconds())
	writeHeader("work_total", "counter", "Wakes and render passes, by outcome.")
	for _, outcome := range slices.Sorted(maps.Keys(m.taskCountByOutcome)) {
		text = fmt.Appendf(text, "spiral_work_total{outcome=%q} %d\n", outcome, m.taskCountByOutcome[outcome])
	}
	return text
}
