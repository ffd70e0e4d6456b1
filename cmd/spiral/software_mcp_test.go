package main

import (
	"encoding/json"
	"fmt"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestMCPAgentImplementsAnItemAndEveryToolCallIsLogged(t *testing.T) {
	t.Parallel()
	requireProgram(t, "bwrap")
	code, s := newShell(t).initCodeAndProject("! grep broken README.md")
	work := modelProject{s, &recordedModel{t: t}, nil}
	work.appendConfig("[[models]]\ndepartment = 'implement'\nmodel = 'mcp'\n")
	work.runSpiral("work", "add", "Reword the README")
	work.assertContains(work.runWithEnv(4, "run"), "spiral mcp --as implement")

	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: s.newCommand("spiral", "mcp", "--as", "implement")}, nil)
	s.requireNoError(err)
	defer session.Close() //nolint:errcheck // the test asserts on the log
	callCount := 0
	callTool := func(tool, arguments string, expected ...string) string {
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
		s.requireNoError(err)
		text := result.Content[0].(*sdk.TextContent).Text
		callCount++
		work.assertContains(text, expected...)
		return text
	}
	const item, task = `"item":"reword-the-readme"`, `"task":"implement/implement/reword-the-readme"`
	callTool("board_list", `{}`, "reword-the-readme, implementing, short route")
	callTool("repo_read", `{`+item+`,"path":"README.md"}`, "The shop.")
	callTool("repo_read", `{`+item+`,"path":"../work/spiral.toml"}`, "no such file")
	callTool("repo_search", `{`+item+`,"text":"shop"}`, "README.md:1: The shop.")
	callTool("repo_search", `{`+item+`,"pattern":"^The sh.p","path":"*.md"}`, "README.md:1: The shop.")
	callTool("ci_run", `{`+item+`,"command":"git diff","edits":[{"path":"README.md","old":"shop","new":"store"}]}`, "+The store.", "[exit 0]")
	callTool("ci_run", `{`+item+`,"edits":[{"path":"README.md","old":"shop","new":"broken shop"}]}`, "exits with 2", "The broken shop.")
	var wake struct{ Token string }
	s.requireNoError(json.Unmarshal([]byte(callTool("take_wake", `{`+task+`}`, "Reword the README")), &wake))
	proposalFormat := `{` + task + `,"token":"` + wake.Token + `","summary":"Reworded.","edits":[{"path":"README.md","old":%q,"new":"store"}]}`
	callTool("propose", fmt.Sprintf(proposalFormat, "kiosk"), "cannot be used")
	callTool("propose", fmt.Sprintf(proposalFormat, "shop"), `"done":true`, "change.made")
	work.runWithEnv(4, "run")
	callTool("board_item", `{`+item+`}`, `"state":"submitted"`)
	callTool("evidence_read", `{`+item+`,"name":"verify@1"}`, "Passed")
	s.requireEqual("the README", code.runGit("show", "spiral/reword-the-readme:README.md"), "The store.")
	if loggedCount := s.countCommitSubjects("^implement: call "); loggedCount != callCount {
		t.Errorf("the log has %d tool calls, expected %d", loggedCount, callCount)
	}
	s.requireCleanCheckout()
	s.runSpiral("verify")
}
