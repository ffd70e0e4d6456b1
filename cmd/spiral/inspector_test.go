//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

type inspectorResult struct {
	Tools             []struct{ Name string }
	Content           []struct{ Text string }
	StructuredContent struct {
		Tasks         []struct{ Task string }
		Token, Bundle string
		Done          bool
	}
}

// runInspector makes one request through the MCP Inspector, which starts a server for the writer.
func (s shell) runInspector(expectedCode int, args ...string) inspectorResult {
	config := filepath.Join(s.root, "inspector.json")
	s.writeFile(config, fmt.Sprintf(`{"mcpServers":{"writer":{"command":"spiral","args":["-C",%q,"mcp","--as","writer"],"env":{"SPIRAL_HOME":%q,"GIT_CONFIG_NOSYSTEM":"1"}}}}`,
		s.dir, filepath.Join(s.root, "home", "spiral")))
	// Set MCP_INSPECTOR_SECRET_STORE, or the Inspector opens the machine's keychain.
	stdout, _ := s.requireExit(expectedCode, "env", slices.Concat(
		[]string{"MCP_INSPECTOR_SECRET_STORE=memory", "mcp-inspector", "--cli", "--config", config, "--server", "writer", "--format", "json"}, args)...)
	var output struct{ Result inspectorResult }
	s.requireNoError(json.Unmarshal([]byte(stdout), &output))
	return output.Result
}

func TestMCPInspectorCallsEachTool(t *testing.T) {
	t.Parallel()
	requireProgram(t, "mcp-inspector")
	const toolErrorExitCode = 5
	s := newShell(t).initProject("paper", "--template", newsroomPath, "--model", "mcp")
	s.requireExit(4, "spiral", "run")
	head := s.readHead()
	// Alternate the calls between the legacy protocol, which has a handshake, and the modern protocol, which has none.
	protocolEras := []string{"legacy", "modern"}
	callTool := func(expectedCode int, tool, arguments string) inspectorResult {
		slices.Reverse(protocolEras)
		return s.runInspector(expectedCode, "--protocol-era", protocolEras[0], "--method", "tools/call", "--tool-name", tool, "--tool-args-json", arguments)
	}

	if tools := s.runInspector(0, "--method", "tools/list", "--strict").Tools; len(tools) != 10 {
		t.Errorf("the tools are %v", tools)
	}
	s.requireEqual("the pitch", callTool(0, "read_file", `{"path":"pitches/ferry.md"}`).Content[0].Text, s.readFile("pitches/ferry.md"))
	task := callTool(0, "list_tasks", `{}`).StructuredContent.Tasks[0].Task
	wake := callTool(0, "take_wake", fmt.Sprintf(`{"task":%q}`, task)).StructuredContent
	if !strings.Contains(wake.Bundle, s.readFile("pitches/ferry.md")) {
		t.Errorf("the bundle lacks the pitch:\n%s", wake.Bundle)
	}
	proposal := `{"task":%q,"token":%q,"summary":"Drafted.","files":[{"path":%q,"text":"# Last ferry"}]}`
	callTool(toolErrorExitCode, "propose", fmt.Sprintf(proposal, task, wake.Token, "spiral.toml"))
	if !callTool(0, "propose", fmt.Sprintf(proposal, task, wake.Token, "drafts/ferry.md")).StructuredContent.Done {
		t.Error("the wake did not end")
	}
	callTool(0, "flag", `{"target":"drafts/ferry.md","severity":"note","reason":"It is short."}`)
	callTool(0, "ask", `{"question":"Bylines?","changes":"Each story.","options":["yes","no"],"guess":"no"}`)
	callTool(0, "offer", `{"target":"drafts/ferry.md","reason":"Readers like maps.","preview":"A map.","cites":["pitches/ferry.md"]}`)

	var logLines []string
	for _, line := range splitLines(s.formatCausalLog(head)) {
		if description, _, _ := strings.Cut(line, " <- "); !strings.Contains(description, " budget.") {
			logLines = append(logLines, description)
		}
	}
	s.requireEqual("the log", strings.Join(logLines, "\n"), `writer tool.denied drafts/ferry.md
writer artifact.committed drafts/ferry.md
writer wake.recorded writer/draft/ferry worked
writer flag.raised drafts/ferry.md
writer ask.opened
writer offer.made drafts/ferry.md`)
	s.requireEqual("the draft", s.readFile("drafts/ferry.md"), "# Last ferry")
	s.requireCleanCheckout()
	s.runSpiral("verify")
}
