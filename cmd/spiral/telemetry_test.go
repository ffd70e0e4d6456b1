//go:build unix

package main

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	otlp "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"spiral/gateway/providers/provider"
	"spiral/gateway/providers/providertest"
)

const (
	tracedKey   = "sk-ant-traced-0123456789"
	tracedModel = "claude-sonnet-4-5"
	tracedStory = "A story in few words."
	// draftTree is the expected span tree of a batch that reads one directory and then writes its drafts.
	draftTree = "invoke_agent writer: chat " + tracedModel + ", execute_tool read_file, chat " + tracedModel
)

func serveReadThenWrite(modelRequest providertest.Request) providertest.Script {
	script := providertest.Script{Usage: &provider.Usage{Input: 100, CacheRead: 20, Output: 7}}
	if providertest.ParseTasks(modelRequest.User)[0].Department == "writer" && !strings.Contains(modelRequest.User, "<read ") {
		script.ToolCalls = []provider.ToolCall{{Name: "read_file", Arguments: `{"path":"pitches"}`}}
		return script
	}
	script.Text = providertest.AnswerTasks(modelRequest.User, func(task providertest.Task) string {
		if task.Role != "generator" {
			return `{"summary":"Sound."}`
		}
		return fmt.Sprintf(`{"summary":"Wrote it.","files":[{"path":%q,"text":%q}]}`, task.Target, tracedStory+" "+tracedKey)
	})
	return script
}

// runTracedNewsroom runs a newsroom to completion on a loopback provider, with variables added to the environment.
func runTracedNewsroom(t *testing.T, variables ...string) (_ shell, stderr string) {
	s := newShell(t).initProject("paper", "--template", newsroomPath, "--model", "anthropic:"+tracedModel)
	url := providertest.StartServer(t, providertest.Anthropic, tracedKey, serveReadThenWrite)
	_, stderr = s.requireExit(0, "env", slices.Concat(variables, []string{"ANTHROPIC_API_KEY=" + tracedKey, "ANTHROPIC_BASE_URL=" + url, "spiral", "run"})...)
	return s, stderr
}

type tracedEvent struct {
	event
	Trace string `json:"trace"`
}

func (s shell) listTracedEvents() []tracedEvent {
	return decodeLines[tracedEvent](s, s.runSpiral("log", "--json"))
}

// collector receives spans over OTLP.
type collector struct {
	otlp.UnimplementedTraceServiceServer
	mu    sync.Mutex
	spans []*tracepb.Span
	// requestText is the text form of every request.
	requestText string
}

func (c *collector) Export(_ context.Context, request *otlp.ExportTraceServiceRequest) (*otlp.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.requestText += request.String()
	for _, resource := range request.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			c.spans = append(c.spans, scope.Spans...)
		}
	}
	return new(otlp.ExportTraceServiceResponse), nil
}

func (c *collector) serveHTTP(t *testing.T) (variables []string) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var request otlp.ExportTraceServiceRequest
		body, err := io.ReadAll(r.Body)
		if err != nil || proto.Unmarshal(body, &request) != nil || r.URL.Path != "/v1/traces" || r.Header.Get("X-Team") != "news" {
			t.Errorf("%s with %v is not the OTLP request that was configured", r.URL, r.Header)
		}
		_, _ = c.Export(r.Context(), &request) // Export always returns a nil error
	}))
	t.Cleanup(server.Close)
	return []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + server.URL, "OTEL_EXPORTER_OTLP_HEADERS=x-team=news"}
}

func (c *collector) serveGRPC(t *testing.T) (variables []string) {
	server, listener := grpc.NewServer(), listenOnLoopback(t)
	otlp.RegisterTraceServiceServer(server, c)
	go server.Serve(listener) //nolint:errcheck // a server that fails gets no spans
	t.Cleanup(server.Stop)
	return []string{"OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://" + listener.Addr().String()}
}

func (c *collector) readReceived() (spans []*tracepb.Span, requestText string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.spans, c.requestText
}

func listenOnLoopback(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() }) // the server may have closed the listener already
	return listener
}

func findSpanAttribute(span *tracepb.Span, key string) string {
	for _, attribute := range span.Attributes {
		if attribute.Key == key && attribute.Value.GetStringValue() != "" {
			return attribute.Value.GetStringValue()
		} else if attribute.Key == key {
			return fmt.Sprint(attribute.Value.GetIntValue())
		}
	}
	return ""
}

func TestEventsAndSpansReferenceEachOther(t *testing.T) {
	t.Parallel()
	for name, startCollector := range map[string]func(*collector, *testing.T) []string{"http": (*collector).serveHTTP, "grpc": (*collector).serveGRPC} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := new(collector)
			s, warnings := runTracedNewsroom(t, append(startCollector(c, t), "OTEL_SERVICE_NAME=island-post")...)
			s.requireEqual("the warnings", warnings, "")
			spans, requestText := c.readReceived()
			matchEventsAndSpans(t, s.listTracedEvents(), spans)
			if !strings.Contains(requestText, "island-post") || strings.Contains(requestText, tracedStory) || strings.Contains(requestText, "seals this winter") {
				t.Errorf("expected the service's name and no content:\n%s", requestText)
			}
		})
	}
}

func matchEventsAndSpans(t *testing.T, log []tracedEvent, spans []*tracepb.Span) {
	eventByID, hasRoot, chatCount := map[string]tracedEvent{}, map[string]bool{}, 0
	for _, e := range log {
		eventByID[e.ID] = e
	}
	for _, span := range spans {
		trace, e := hex.EncodeToString(span.TraceId), eventByID[findSpanAttribute(span, "spiral.event.id")]
		hasRoot[trace] = hasRoot[trace] || len(span.ParentSpanId) == 0
		operation := findSpanAttribute(span, "gen_ai.operation.name")
		expectedType := map[string]string{"invoke_agent": "wake.recorded", "chat": "budget.spent", "execute_tool": "budget.spent"}[operation]
		if e.Trace != trace || e.Type != expectedType || span.Status.GetCode() == tracepb.Status_STATUS_CODE_ERROR {
			t.Errorf("the span %v names the event %+v", span, e)
		}
		if operation == "chat" {
			chatCount++
			got := fmt.Sprintln(findSpanAttribute(span, "gen_ai.provider.name"), findSpanAttribute(span, "gen_ai.usage.input_tokens"), findSpanAttribute(span, "gen_ai.usage.output_tokens"))
			if got != "anthropic 120 7\n" {
				t.Errorf("a call's provider and usage are %s", got)
			}
		}
	}
	for _, e := range log {
		if e.Type == "budget.spent" {
			chatCount--
		}
		if isInWake := !e.Actor.Person && !strings.HasPrefix(e.Type, "gate."); isInWake && !hasRoot[e.Trace] {
			t.Errorf("%s has the trace %q, whose root was not sent", e, e.Trace)
		}
	}
	if chatCount != 0 {
		t.Errorf("the spans of calls outnumber the calls by %d", chatCount)
	}
}

func TestSpansCaptureContentOnlyOnRequestAndRedactKeys(t *testing.T) {
	t.Parallel()
	c := new(collector)
	runTracedNewsroom(t, append(c.serveHTTP(t), "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true")...)
	if _, requestText := c.readReceived(); !strings.Contains(requestText, "seals this winter") || !strings.Contains(requestText, tracedStory) || strings.Contains(requestText, tracedKey) {
		t.Errorf("expected prompts and answers without the key:\n%s", requestText)
	}
}

func TestDisabledOrFailingTelemetryDoesNotStopARun(t *testing.T) {
	t.Parallel()
	c := new(collector)
	unavailableServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	t.Cleanup(unavailableServer.Close)
	unresponsiveEndpoint := "OTEL_EXPORTER_OTLP_ENDPOINT=http://" + listenOnLoopback(t).Addr().String()
	for name, test := range map[string]struct {
		variables []string
		warning   string
	}{
		"unset":          {nil, ""},
		"disabled":       {append(c.serveHTTP(t), "OTEL_SDK_DISABLED=true"), ""},
		"none":           {append(c.serveHTTP(t), "OTEL_TRACES_EXPORTER=none"), ""},
		"other exporter": {append(c.serveHTTP(t), "OTEL_TRACES_EXPORTER=console"), "only OTLP"},
		"no URL":         {[]string{"OTEL_EXPORTER_OTLP_ENDPOINT=not a URL"}, "not an http or https URL"},
		"refusing":       {[]string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + unavailableServer.URL}, "did not reach the collector"},
		"silent":         {[]string{unresponsiveEndpoint}, "did not reach the collector"},
		"silent gRPC":    {[]string{unresponsiveEndpoint, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc"}, "did not reach the collector"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, warnings := runTracedNewsroom(t, test.variables...)
			if !strings.Contains(warnings, test.warning) || warnings != test.warning && !messageWithHint.MatchString(warnings) || test.warning == "" && warnings != "" {
				t.Errorf("expected the one warning %q, got %q", test.warning, warnings)
			}
			if spans, _ := c.readReceived(); len(spans) > 0 {
				t.Errorf("%d spans were sent", len(spans))
			}
		})
	}
}
