//go:build unix

package main

import (
	"cmp"
	"encoding/json"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

type jaegerSpan struct {
	SpanID, OperationName string
	StartTime             int64
	References            []struct{ SpanID string }
	Tags                  []struct {
		Key   string
		Value json.RawMessage
	}
}

func startJaeger(t *testing.T) (queryURL, otlpURL string) {
	s, queryListener, otlpListener := newShell(t), listenOnLoopback(t), listenOnLoopback(t)
	queryURL, otlpURL = "http://"+queryListener.Addr().String(), "http://"+otlpListener.Addr().String()
	jaeger := s.newCommand("jaeger-all-in-one", "--query.http-server.host-port="+queryListener.Addr().String(), "--collector.otlp.http.host-port="+otlpListener.Addr().String())
	// Bind Jaeger's other servers to ephemeral loopback ports. By default they use fixed ports on every interface.
	for _, server := range []string{"admin.http", "collector.grpc-server", "collector.http-server", "collector.otlp.grpc", "query.grpc-server"} {
		jaeger.Args = append(jaeger.Args, "--"+server+".host-port=127.0.0.1:0")
	}
	log, err := os.Create(s.resolvePath("log"))
	s.requireNoError(err)
	defer log.Close()
	// Disable sampling, or Jaeger traces its own queries and exports them to the default OTLP address.
	jaeger.Stdout, jaeger.Stderr, jaeger.Env = log, log, append(jaeger.Env, "OTEL_TRACES_SAMPLER=always_off", "OTEL_EXPORTER_OTLP_ENDPOINT="+otlpURL)
	s.requireNoError(cmp.Or(queryListener.Close(), otlpListener.Close(), jaeger.Start()))
	t.Cleanup(func() { _, _ = jaeger.Process.Kill(), jaeger.Wait() }) // Jaeger does not exit by itself
	for start := time.Now(); !strings.Contains(s.readFile("log"), `"status":"ready"`); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > waitTimeout || strings.Contains(s.readFile("log"), `"level":"fatal"`) {
			t.Fatalf("Jaeger did not start:\n%s", s.readFile("log"))
		}
	}
	return queryURL, otlpURL
}

func (s shell) fetchJaegerTrace(queryURL, id string) []jaegerSpan {
	response, err := http.Get(queryURL + "/api/traces/" + id)
	s.requireNoError(err)
	defer response.Body.Close() //nolint:errcheck // it was only read
	var result struct {
		Data []struct{ Spans []jaegerSpan }
	}
	if s.requireNoError(json.NewDecoder(response.Body).Decode(&result)); len(result.Data) == 0 {
		return nil
	}
	return result.Data[0].Spans
}

func TestJaegerShowsAWakesSpanTree(t *testing.T) {
	t.Parallel()
	requireProgram(t, "jaeger-all-in-one")
	queryURL, otlpURL := startJaeger(t)
	s, warnings := runTracedNewsroom(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+otlpURL)
	s.requireEqual("the warnings", warnings, "")
	log := s.listTracedEvents()
	wakeIndex := slices.IndexFunc(log, func(e tracedEvent) bool { return e.String() == "writer wake.recorded writer/draft/ferry worked" })
	if wakeIndex < 0 {
		t.Fatalf("the log lacks the writer's batch: %v", log)
	}
	wake := log[wakeIndex]

	// Poll until all four spans are stored, since Jaeger processes received spans asynchronously.
	var spans []jaegerSpan
	for start := time.Now(); len(spans) < 4; time.Sleep(20 * time.Millisecond) {
		if spans = s.fetchJaegerTrace(queryURL, wake.Trace); time.Since(start) > waitTimeout {
			t.Fatalf("Jaeger has only %v for the trace of %s", spans, wake)
		}
	}
	slices.SortFunc(spans, func(a, b jaegerSpan) int { return cmp.Compare(a.StartTime, b.StartTime) })
	root := spans[0]
	var children []string
	for _, span := range spans[1:] {
		if len(span.References) == 1 && span.References[0].SpanID == root.SpanID {
			children = append(children, span.OperationName)
		}
	}
	s.requireEqual("the tree", root.OperationName+": "+strings.Join(children, ", "), draftTree)
	var event string
	for _, tag := range root.Tags {
		if tag.Key == "spiral.event.id" {
			s.requireNoError(json.Unmarshal(tag.Value, &event))
		}
	}
	s.requireEqual("the root's event", event, wake.ID)
}
