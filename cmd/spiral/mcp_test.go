//go:build unix

package main

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
)

func TestAnAgentWorksBesideAWatchingRunner(t *testing.T) {
	t.Parallel()
	s, c := newShell(t).initProject("paper", "--template", newsroomPath), new(collector)
	s.writeFile("spiral.toml", s.readFile("spiral.toml")+"[[models]]\ndepartment = 'writer'\nmodel = 'mcp'\n")
	s.runSpiral("commit")
	runner := s.startSpiral(t, "run", "--watch")
	runner.waitForOutput("3 tasks wait for an external agent", 1)

	server := s.newCommand("spiral", "mcp", "--as", "writer")
	server.Env = append(server.Env, c.serveHTTP(t)...)
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: server}, nil)
	s.requireNoError(err)
	defer session.Close() //nolint:errcheck // for a test that fails before it closes
	callTool := func(tool, arguments string) (toolOutput struct{ ID, Token string }) {
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
		s.requireNoError(err)
		if text := result.Content[0].(*sdk.TextContent).Text; result.IsError || json.Unmarshal([]byte(text), &toolOutput) != nil {
			t.Fatalf("%s: %s", tool, text)
		}
		return toolOutput
	}
	offer := callTool("offer", `{"target":"drafts/ferry.md","reason":"Readers like maps.","preview":"A map.","cites":["pitches/ferry.md"]}`)
	for _, story := range []string{"ferry", "library", "seals"} {
		wake := callTool("take_wake", fmt.Sprintf(`{"task":"writer/draft/%s"}`, story))
		callTool("propose", fmt.Sprintf(`{"task":"writer/draft/%s","token":%q,"summary":"Drafted.","files":[{"path":"drafts/%[1]s.md","text":"News."}]}`, story, wake.Token))
	}
	runner.waitForOutput("Done: every gate has closed", 1)
	s.requireNoError(session.Close())
	runner.stopWithSignal(syscall.SIGINT)
	s.requireCleanCheckout()
	s.runSpiral("verify")

	log := s.listTracedEvents()
	offerEvent := log[slices.IndexFunc(log, func(e tracedEvent) bool { return e.ID == offer.ID })]
	spans, requestText := c.readReceived()
	isOffer := func(span *tracepb.Span) bool {
		return span.Name == "execute_tool offer" && findSpanAttribute(span, "spiral.event.id") == offerEvent.ID && hex.EncodeToString(span.TraceId) == offerEvent.Trace
	}
	isFailed := func(span *tracepb.Span) bool { return span.Status.GetCode() == tracepb.Status_STATUS_CODE_ERROR }
	if !slices.ContainsFunc(spans, isOffer) || slices.ContainsFunc(spans, isFailed) {
		t.Errorf("expected a span for %+v, and no failure for a wake that waited:\n%s", offerEvent, requestText)
	}
}
