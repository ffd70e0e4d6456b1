// Package mcpclient calls the MCP servers that departments' allowlists name. It offers a server no capability: no sampling,
// elicitation or roots.
package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"spiral/gateway/tools"
	"spiral/store/proc"
)

// maxSessionBytes limits the total size of a server's messages in one session.
const maxSessionBytes = 4 << 20

var errTooLarge = fmt.Errorf("it sent more than %d MiB", maxSessionBytes>>20)

// Client implements [tools.ServerClient].
type Client struct{}

// ListTools returns every tool of the server at endpoint.
func (Client) ListTools(ctx context.Context, endpoint *tools.Endpoint) (descriptions []tools.ToolDescription, err error) {
	err = withSession(ctx, endpoint, func(ctx context.Context, session *mcp.ClientSession) error {
		for tool, err := range session.Tools(ctx, nil) {
			if err != nil {
				return err
			}
			schema, err := json.Marshal(tool.InputSchema)
			if err != nil {
				return err
			}
			descriptions = append(descriptions, tools.ToolDescription{Name: tool.Name, Description: tool.Description, InputSchema: string(schema)})
		}
		return nil
	})
	return descriptions, err
}

// CallTool returns the text of the result of tool.
func (Client) CallTool(ctx context.Context, endpoint *tools.Endpoint, tool string, arguments json.RawMessage) (text string, err error) {
	err = withSession(ctx, endpoint, func(ctx context.Context, session *mcp.ClientSession) error {
		result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
		if rpcErr, ok := errors.AsType[*jsonrpc.Error](err); ok && rpcErr.Code == jsonrpc.CodeInvalidParams {
			text = "The server rejected the arguments: " + rpcErr.Message
			return nil
		} else if err != nil {
			return err
		}
		text, err = formatResult(result)
		return err
	})
	return text, err
}

func formatResult(result *mcp.CallToolResult) (string, error) {
	var lines []string
	if result.IsError {
		lines = append(lines, "The tool reported an error.")
	}
	for _, content := range result.Content {
		if text, isText := content.(*mcp.TextContent); isText {
			lines = append(lines, text.Text)
		} else if embedded, isResource := content.(*mcp.EmbeddedResource); isResource && embedded.Resource != nil && embedded.Resource.Text != "" {
			lines = append(lines, embedded.Resource.Text)
		} else if link, isLink := content.(*mcp.ResourceLink); isLink {
			lines = append(lines, link.Name+": "+link.URI)
		} else {
			lines = append(lines, "(content that is not text)")
		}
	}
	if len(result.Content) == 0 && result.StructuredContent != nil {
		data, err := json.Marshal(result.StructuredContent)
		return strings.Join(append(lines, string(data)), "\n"), err
	}
	return strings.Join(lines, "\n"), nil
}

// withSession passes a session with endpoint to callback. The session, and a stdio server's processes, end when it returns.
func withSession(ctx context.Context, endpoint *tools.Endpoint, callback func(context.Context, *mcp.ClientSession) error) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limiter := &sizeLimiter{cancel: cancel}
	useTransport := func(transport mcp.Transport) error {
		session, err := mcp.NewClient(&mcp.Implementation{Name: "spiral", Version: "1"}, &mcp.ClientOptions{Capabilities: new(mcp.ClientCapabilities)}).Connect(ctx, transport, nil)
		if err != nil {
			return err
		}
		defer func() { _ = session.Close() }() // the result is complete, or an error is already returned
		return callback(ctx, session)
	}
	if endpoint.Process != nil {
		err = proc.RunInteractive(ctx, *endpoint.Process, func(stdin io.WriteCloser, stdout io.ReadCloser) error {
			return useTransport(&mcp.IOTransport{Reader: limiter.wrapReader(stdout), Writer: stdin})
		})
	} else {
		client := &http.Client{
			Transport: &httpTransport{token: endpoint.Token, limiter: limiter},
			// A redirect would send the token and the arguments to an address that the user did not permit.
			CheckRedirect: func(*http.Request, []*http.Request) error { return errors.New("redirects are not followed") },
		}
		err = useTransport(&mcp.StreamableClientTransport{Endpoint: endpoint.URL, HTTPClient: client, MaxRetries: -1, DisableStandaloneSSE: true})
	}
	if errors.Is(context.Cause(ctx), errTooLarge) {
		return errTooLarge
	}
	return err
}

// sizeLimiter cancels a session whose readers have together returned more than maxSessionBytes.
type sizeLimiter struct {
	byteCount atomic.Int64
	cancel    context.CancelCauseFunc
}

func (l *sizeLimiter) wrapReader(reader io.ReadCloser) io.ReadCloser {
	return &limitedReader{reader, l}
}

type limitedReader struct {
	io.ReadCloser
	limiter *sizeLimiter
}

func (r *limitedReader) Read(buffer []byte) (int, error) {
	count, err := r.ReadCloser.Read(buffer)
	if r.limiter.byteCount.Add(int64(count)) > maxSessionBytes {
		r.limiter.cancel(errTooLarge)
		return 0, errTooLarge
	}
	return count, err
}

// httpTransport adds the bearer token to each request, and limits the responses.
type httpTransport struct {
	token   string
	limiter *sizeLimiter
}

func (t *httpTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.token != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+t.token)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		response.Body = t.limiter.wrapReader(response.Body)
	}
	return response, err
}
