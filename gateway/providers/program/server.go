package program

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"net"
	"net/http"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"spiral/gateway/providers/provider"
)

// serverName is the name of the MCP server in an agent program's configuration.
const serverName = "spiral"

const limitNotice = "This call did not run, because the session is at its limit. Give your final answer now, and say in it what is unfinished."

// toolServer is the MCP server of one session. It listens on the loopback interface, offers only the tools of one prompt, and
// requires a token that only the session's program receives.
type toolServer struct {
	url, token string
	httpServer *http.Server
	// mu serializes the tool calls.
	mu sync.Mutex
}

// startToolServer serves prompt.Tools. No tool runs once ctx is canceled.
func startToolServer(ctx context.Context, prompt *provider.Prompt, meter *usageMeter) (*toolServer, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &toolServer{url: "http://" + listener.Addr().String() + "/mcp", token: rand.Text()}
	mcpServer := sdk.NewServer(&sdk.Implementation{Name: serverName, Version: "1"}, nil)
	for _, tool := range prompt.Tools {
		definition := &sdk.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.Schema}
		mcpServer.AddTool(definition, func(_ context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			call, result, isFailure := provider.ToolCall{Name: tool.Name, Arguments: string(request.Params.Arguments)}, limitNotice, true
			if ctx.Err() == nil && meter.admitCall(call) {
				result, isFailure = prompt.Session.CallTool(ctx, call)
			}
			meter.addResult(result)
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: result}}, IsError: isFailure}, nil
		})
	}
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return mcpServer }, &sdk.StreamableHTTPOptions{Stateless: true})
	s.httpServer = &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if subtle.ConstantTimeCompare([]byte(request.Header.Get("Authorization")), []byte("Bearer "+s.token)) != 1 {
			http.Error(w, "the session's bearer token is required", http.StatusForbidden)
			return
		}
		handler.ServeHTTP(w, request)
	})}
	go func() { _ = s.httpServer.Serve(listener) }() // the program reports a server that it cannot reach
	return s, nil
}

// closeAndWait stops the server, and waits for the tool call in progress. The server's context must be canceled first.
func (s *toolServer) closeAndWait() {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.httpServer.Close() // the session has ended, so the error of its listener has no effect
}
