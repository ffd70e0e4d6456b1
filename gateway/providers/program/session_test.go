package program

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"spiral/events"
	"spiral/gateway/providers/provider"
)

// serverConfig is how a fake program reaches its MCP server.
type serverConfig struct{ url, authorization string }

func (c serverConfig) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", c.authorization)
	return new(http.Transport{DisableKeepAlives: true}).RoundTrip(request)
}

func (c serverConfig) connectClient(ctx context.Context) (*sdk.ClientSession, error) {
	transport := &sdk.StreamableClientTransport{Endpoint: c.url, HTTPClient: &http.Client{Transport: c}, MaxRetries: -1}
	return sdk.NewClient(&sdk.Implementation{Name: "fake", Version: "1"}, nil).Connect(ctx, transport, nil)
}

func readClaudeServer(path, allowedTools, permissionMode string) (serverConfig, error) {
	var file struct {
		Servers map[string]struct {
			Type, URL string
			Headers   struct{ Authorization string }
		} `json:"mcpServers"`
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return serverConfig{}, err
	}
	err = json.Unmarshal(data, &file)
	server := file.Servers[strings.TrimPrefix(allowedTools, "mcp__")]
	if len(file.Servers) != 1 || server.Type != "http" || permissionMode != "dontAsk" {
		return serverConfig{}, fmt.Errorf("--allowedTools=%s and --permission-mode=%s do not allow the one server of %s", allowedTools, permissionMode, data)
	}
	return serverConfig{server.URL, server.Headers.Authorization}, err
}

// readCodexServer applies the last of settings that sets mcp_servers.
func readCodexServer(settings []string) (serverConfig, error) {
	var config struct {
		Servers map[string]struct {
			URL           string
			TokenVariable string `toml:"bearer_token_env_var"`
			ApprovalMode  string `toml:"default_tools_approval_mode"`
		} `toml:"mcp_servers"`
	}
	settings = slices.DeleteFunc(settings, func(setting string) bool { return !strings.HasPrefix(setting, "mcp_servers") })
	_, err := toml.Decode(settings[len(settings)-1], &config)
	for _, server := range config.Servers {
		if server.ApprovalMode != "approve" {
			return serverConfig{}, errors.New("the tool call requires approval")
		}
		return serverConfig{server.URL, "Bearer " + os.Getenv(server.TokenVariable)}, err
	}
	return serverConfig{}, err
}

// sessionReport is the answer of a fake program that has an MCP server.
type sessionReport struct {
	URL, Authorization string
	Args, Results      []string
}

// runFakeSession makes the calls in FAKE_CALLS, for ever if FAKE_REPEAT is set, and calls onResponse before each. It returns
// FAKE_ANSWER, or else a sessionReport.
func runFakeSession(server serverConfig, onResponse func(index int)) (string, error) {
	ctx := context.Background()
	if _, err := (serverConfig{server.url, "Bearer wrong"}).connectClient(ctx); err == nil {
		return "", errors.New("the server accepted a wrong token")
	}
	client, err := server.connectClient(ctx)
	if err != nil {
		return "", err
	}
	var calls []sdk.CallToolParams
	if err := json.Unmarshal([]byte(os.Getenv("FAKE_CALLS")), &calls); err != nil {
		return "", err
	}
	report := sessionReport{URL: server.url, Authorization: server.authorization, Args: os.Args}
	for index := 0; index < len(calls) || os.Getenv("FAKE_REPEAT") != ""; index++ {
		onResponse(index)
		if result, err := client.CallTool(ctx, &calls[index%len(calls)]); err != nil {
			report.Results = append(report.Results, "no such tool")
		} else {
			report.Results = append(report.Results, fmt.Sprint(result.Content[0].(*sdk.TextContent).Text, " ", result.IsError))
		}
	}
	if answer := os.Getenv("FAKE_ANSWER"); answer != "" {
		return answer, nil
	}
	text, err := json.Marshal(report)
	return string(text), err
}

// newSessionPrompt returns a prompt with the tool "echo", and a reservation of maxTokens input tokens.
func newSessionPrompt(maxTokens float64, callCount *int) *provider.Prompt {
	prompt := newPrompt("")
	prompt.Tools = []provider.Tool{{Name: "echo", Schema: json.RawMessage(schema)}}
	prompt.Session = &provider.ToolSession{
		MaxCost: 3 * events.Dollar / 2,
		CallTool: func(_ context.Context, call provider.ToolCall) (string, bool) {
			*callCount++
			return call.Arguments, true
		},
		ComputeUsedShare: func(usage provider.Usage) float64 {
			return float64(usage.Input+usage.CacheRead+usage.CacheWrite) / maxTokens
		},
	}
	return prompt
}

var agentConstructors = map[string]providerConstructor{"claude": openClaude, "codex": NewCodex}

func TestAgentCallsOnlyThePromptsToolsWhileItRuns(t *testing.T) {
	for role, newProvider := range agentConstructors {
		callCount, env := 0, []string{"FAKE_PROGRAM=" + role, `FAKE_CALLS=[{"name": "echo", "arguments": {"a": 1}}, {"name": "propose"}]`}
		reply, err := newProvider(os.Args[0], env).SendPrompt(t.Context(), newSessionPrompt(1e6, &callCount))
		must(t, err)
		var report sessionReport
		must(t, json.Unmarshal([]byte(reply.Text), &report))
		if !slices.Equal(report.Results, []string{`{"a":1} true`, "no such tool"}) || callCount != 1 || *reply.Usage != (provider.Usage{Input: 3, CacheRead: 20, Output: 7}) {
			t.Errorf("%s returned %+v with %+v after %d calls", role, report, reply.Usage, callCount)
		}
		arguments := strings.Join(report.Args, " ")
		if strings.Contains(arguments, strings.TrimPrefix(report.Authorization, "Bearer ")) || role == "claude" && !strings.Contains(arguments, "--max-budget-usd=1.5") {
			t.Errorf("the arguments have the token, or lack the budget: %s", arguments)
		}
	}
}

func TestEndlessAgentIsStoppedAtItsLimits(t *testing.T) {
	for _, test := range []struct {
		role               string
		maxTokens          float64
		minCalls, maxCalls int
	}{
		{"claude", 10_000, 7, 8}, // each response reports 1,000 tokens
		{"codex", 10_000, 20, 60},
		{"codex", 1e9, maxToolCalls, maxToolCalls},
	} {
		callCount, env := 0, []string{"FAKE_PROGRAM=" + test.role, `FAKE_CALLS=[{"name": "echo", "arguments": {"text": "some thirty bytes"}}]`, "FAKE_REPEAT=1"}
		prompt := newSessionPrompt(test.maxTokens, &callCount)
		reply, err := agentConstructors[test.role](os.Args[0], env).SendPrompt(t.Context(), prompt)
		must(t, err)
		if reply.Stop != provider.OverLimit || callCount < test.minCalls || callCount > test.maxCalls || reply.Progress.Usage == nil {
			t.Errorf("%+v: got %+v after %d calls", test, reply, callCount)
		}
	}
}
