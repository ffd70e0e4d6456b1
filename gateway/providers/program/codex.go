package program

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"spiral/gateway/providers/provider"
	"spiral/store/proc"
)

// codexSettings disable Codex's tools, hooks and instructions. They are passed with -c, because --disable fails on a feature
// that the installed version lacks.
var codexSettings = []string{
	`approval_policy="never"`, `web_search="disabled"`, `history.persistence="none"`,
	"project_doc_max_bytes=0", "mcp_servers={}", "skills.include_instructions=false",
	"features.shell_tool=false", "features.unified_exec=false", "features.view_image=false",
	"features.apps=false", "features.plugins=false", "features.multi_agent=false", "features.memories=false",
	"features.browser_use=false", "features.computer_use=false", "features.image_generation=false",
	"features.hooks=false",
	// Set both keys to disable subagents: current models ignore features.multi_agent, and multi_agent_v2 overrides
	// agents.enabled.
	"agents.enabled=false", "features.multi_agent_v2=false",
	// Limit reconnections. Otherwise Codex retries until the call's timeout, and the gateway cannot back off.
	"features.unbounded_connection_retries=false",
}

// NewCodex returns a provider that runs `codex exec`.
func NewCodex(path string, env []string) provider.Provider {
	return program{path: path, env: env, buildInvocation: buildCodexInvocation, parseOutput: parseCodexOutput, connectServer: connectCodex, timeout: timeout}
}

func buildCodexInvocation(prompt *provider.Prompt, tempDir string) (args []string, input string, err error) {
	args = []string{
		"exec", "--json", "--ephemeral", "--ignore-user-config", "--ignore-rules", "--skip-git-repo-check",
		"--sandbox", "read-only",
	}
	for _, setting := range codexSettings {
		args = append(args, "-c", setting)
	}
	if prompt.Effort != "" {
		args = append(args, "-c", fmt.Sprintf("model_reasoning_effort=%q", prompt.Effort))
	}
	for index, image := range prompt.ListImages() {
		path, err := writeImageFile(tempDir, index, image)
		if err != nil {
			return nil, "", err
		}
		// Join the flag and the path, because the flag would otherwise also consume the arguments that follow it.
		args = append(args, "--image="+path)
	}
	if len(prompt.Schema) > 0 {
		schemaPath := filepath.Join(tempDir, "schema.json")
		args, err = append(args, "--output-schema", schemaPath), os.WriteFile(schemaPath, prompt.Schema, 0o600)
	}
	return append(appendModelFlag(args, prompt.Model), "-"), prompt.System + "\n\n" + prompt.UserMessage(), err
}

// codexTokenVariable holds the server's token, because other users can read a process's arguments.
const codexTokenVariable = "SPIRAL_MCP_TOKEN"

// connectCodex approves the server's tools, and makes Codex exit if it cannot connect.
func connectCodex(command *proc.Command, server *toolServer, _ *provider.ToolSession, _ string) error {
	setting := fmt.Sprintf(`mcp_servers.%s={url=%q,bearer_token_env_var=%q,required=true,default_tools_approval_mode="approve",tool_timeout_sec=%.0f}`,
		serverName, server.url, codexTokenVariable, sessionTimeout.Seconds())
	// Insert it after the setting that removes all servers, and before the prompt's argument.
	command.Args = slices.Insert(command.Args, len(command.Args)-1, "-c", setting)
	command.Env = append(command.Env, codexTokenVariable+"="+server.token)
	return nil
}

type codexEvent struct {
	Type, Message string
	Item          struct{ Type, Text string }
	Error         struct{ Message string }
	Usage         struct {
		// InputTokens includes the cached tokens.
		InputTokens      int64 `json:"input_tokens"`
		CacheReadTokens  int64 `json:"cached_input_tokens"`
		CacheWriteTokens int64 `json:"cache_write_input_tokens"`
		OutputTokens     int64 `json:"output_tokens"`
	}
}

func parseCodexOutput(output []byte) (reply provider.Reply, failure *provider.Error) {
	for event := range decodeJSONLines[codexEvent](output) {
		switch event.Type {
		case "item.completed":
			if event.Item.Type == "agent_message" {
				reply.Text = event.Item.Text
			}
		// Keep reading after an error, because Codex reports each reconnection as an error and may then complete the turn.
		case "error", "turn.failed":
			failure = classifyFailure(0, cmp.Or(event.Error.Message, event.Message))
		case "turn.completed":
			reply.Stop, reply.Usage = provider.Finished, provider.NewUsage(event.Usage.InputTokens, event.Usage.CacheReadTokens, event.Usage.CacheWriteTokens, event.Usage.OutputTokens)
			return reply, nil
		}
	}
	return reply, failure
}
