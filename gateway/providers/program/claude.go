package program

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spiral/events"
	"spiral/gateway/providers/provider"
	"spiral/store/proc"
)

// claudeVariables disable the features that have no flag. With attachments enabled, "@path" in a prompt reads that file.
var claudeVariables = []string{
	"CLAUDE_CODE_DISABLE_CLAUDE_MDS=1", "CLAUDE_CODE_DISABLE_AUTO_MEMORY=1", "CLAUDE_CODE_DISABLE_ATTACHMENTS=1",
	"ENABLE_CLAUDEAI_MCP_SERVERS=false", "DISABLE_AUTOUPDATER=1",
}

// claudeTokenVariable holds a subscription's token from `claude setup-token`, for a machine without a login.
const claudeTokenVariable = "CLAUDE_CODE_OAUTH_TOKEN"

// NewClaude returns a provider that runs `claude -p`. It reports no cost, because a subscription has none per call. If token is
// empty, the program uses its own login.
func NewClaude(path string, env []string, token string) provider.Provider {
	if env = slices.Concat(env, claudeVariables); token != "" {
		env = append(env, claudeTokenVariable+"="+token)
	}
	return program{path: path, env: env, buildInvocation: buildClaudeInvocation, parseOutput: parseClaudeOutput, connectServer: connectClaude, parseUsage: parseClaudeUsage, timeout: timeout}
}

// buildClaudeInvocation omits --bare, which would also disable the subscription's login.
func buildClaudeInvocation(prompt *provider.Prompt, tempDir string) ([]string, string, error) {
	systemPromptPath := filepath.Join(tempDir, "system.txt")
	args := []string{
		"-p", "--output-format", "stream-json", "--verbose",
		"--tools", "", "--strict-mcp-config", "--disable-slash-commands", "--no-session-persistence",
		"--setting-sources=", "--settings", `{"disableAllHooks":true}`, "--system-prompt-file", systemPromptPath,
	}
	if prompt.Effort != "" {
		args = append(args, "--effort", string(prompt.Effort))
	}
	if len(prompt.Schema) > 0 {
		args = append(args, "--json-schema", string(prompt.Schema))
	}
	input := prompt.UserMessage()
	if len(prompt.ListImages()) > 0 {
		message, err := encodeClaudeMessage(prompt)
		if err != nil {
			return nil, "", err
		}
		args, input = append(args, "--input-format", "stream-json"), string(message)+"\n"
	}
	return appendModelFlag(args, prompt.Model), input, os.WriteFile(systemPromptPath, []byte(prompt.System), 0o600)
}

// connectClaude allows the server's tools, and denies every other tool without asking.
func connectClaude(command *proc.Command, server *toolServer, session *provider.ToolSession, tempDir string) error {
	configPath := filepath.Join(tempDir, "mcp.json")
	command.Args = append(command.Args, "--mcp-config="+configPath, "--allowedTools=mcp__"+serverName, "--permission-mode=dontAsk", fmt.Sprint("--max-turns=", maxToolCalls+maxRefusedCalls))
	if session.MaxCost > 0 {
		command.Args = append(command.Args, fmt.Sprintf("--max-budget-usd=%f", float64(session.MaxCost)/float64(events.Dollar)))
	}
	// By default, a slow tool call is aborted or moved to the background.
	for _, name := range []string{"MCP_TOOL_TIMEOUT", "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT", "CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS"} {
		command.Env = append(command.Env, fmt.Sprint(name, "=", sessionTimeout.Milliseconds()))
	}
	// Set alwaysLoad, because the tools would otherwise be deferred behind the disabled search tool.
	const config = `{"mcpServers": {%q: {"type": "http", "url": %q, "headers": {"Authorization": "Bearer %s"}, "alwaysLoad": true}}}`
	return os.WriteFile(configPath, fmt.Appendf(nil, config, serverName, server.url, server.token), 0o600)
}

// claudeInput is one line of the stream-json input format, the only one that can contain images while tools are disabled.
type claudeInput struct {
	Type    string `json:"type"`
	Message struct {
		Role    string        `json:"role"`
		Content []claudeBlock `json:"content"`
	} `json:"message"`
}

type claudeBlock struct {
	Type   string             `json:"type"`
	Text   string             `json:"text,omitempty"`
	Source *claudeImageSource `json:"source,omitempty"`
}

type claudeImageSource struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

func encodeClaudeMessage(prompt *provider.Prompt) ([]byte, error) {
	input := claudeInput{Type: "user"}
	input.Message.Role = "user"
	for _, part := range prompt.UserParts() {
		input.Message.Content = append(input.Message.Content, claudeBlock{Type: "text", Text: part.Text})
		if part.Image != nil {
			input.Message.Content = append(input.Message.Content, claudeBlock{Type: "image", Source: &claudeImageSource{"base64", provider.ImageMIME, part.Image}})
		}
	}
	return json.Marshal(input)
}

type claudeEvent struct {
	Type, Subtype, Result string
	// Error is the kind of failure. It is set in the "assistant" event that precedes the "result" event.
	Error            string
	Errors           []string
	IsError          bool             `json:"is_error"`
	Status           int              `json:"api_error_status"`
	StopReason       string           `json:"stop_reason"`
	StructuredOutput *json.RawMessage `json:"structured_output"`
	Usage            *claudeUsage
}

type claudeUsage struct {
	InputTokens      int64 `json:"input_tokens"`
	CacheReadTokens  int64 `json:"cache_read_input_tokens"`
	CacheWriteTokens int64 `json:"cache_creation_input_tokens"`
	OutputTokens     int64 `json:"output_tokens"`
}

func (u *claudeUsage) convertUsage() *provider.Usage {
	if u == nil {
		return nil
	}
	return provider.NewUsage(u.InputTokens+u.CacheReadTokens+u.CacheWriteTokens, u.CacheReadTokens, u.CacheWriteTokens, u.OutputTokens)
}

// parseClaudeUsage reads an "assistant" event. A response has one for each of its content blocks, all with the same id.
func parseClaudeUsage(line []byte) (responseID string, usage *provider.Usage) {
	var event struct {
		Type    string
		Message struct {
			ID    string
			Usage *claudeUsage
		}
	}
	if json.Unmarshal(line, &event) != nil || event.Type != "assistant" {
		return "", nil
	}
	return event.Message.ID, event.Message.Usage.convertUsage()
}

func parseClaudeOutput(output []byte) (provider.Reply, *provider.Error) {
	var errorKind string
	for event := range decodeJSONLines[claudeEvent](output) {
		switch event.Type {
		case "assistant":
			errorKind = event.Error
		case "result":
			return event.buildReply(errorKind)
		}
	}
	return provider.Reply{}, nil
}

func (e claudeEvent) buildReply(errorKind string) (reply provider.Reply, failure *provider.Error) {
	reply.Usage = e.Usage.convertUsage()
	switch {
	case e.Subtype == "error_max_turns", e.Subtype == "error_max_budget_usd":
		reply.Stop = provider.OverLimit
	case e.StopReason == "refusal":
		reply.Stop = provider.Refused
	case e.StopReason == "schema_enforcement_failed":
		reply.Stop = provider.Malformed
	case e.StopReason == "max_tokens", errorKind == "max_output_tokens":
		reply.Stop = provider.Truncated
	// Treat an answer that never matched the schema as finished, because the caller validates and repairs it.
	case !e.IsError, e.Subtype == "error_max_structured_output_retries":
		reply.Stop = provider.Finished
	default:
		message := cmp.Or(e.Result, strings.Join(e.Errors, "; "), e.Subtype)
		if errorKind != "" {
			message += " (" + errorKind + ")"
		}
		return reply, classifyFailure(e.Status, message)
	}
	reply.Text = e.Result
	if e.StructuredOutput != nil {
		reply.Text = string(*e.StructuredOutput)
	}
	return reply, nil
}
