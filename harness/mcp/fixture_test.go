package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/gateway"
	"spiral/gateway/calls"
	. "spiral/gateway/gatewaytest"
	"spiral/harness"
	"spiral/harness/runner"
)

const (
	pitchPath = "pitches/harbour.md"
	storyPath = "drafts/harbour/story.md"
	draftTask = events.TaskID("writer/draft/harbour")
)

// project is a test project whose first gate is open, and whose departments are all run by external agents.
type project struct {
	*Project
	t       *testing.T
	gateway *gateway.Gateway
}

func newProject(t *testing.T, overrides map[string]string) *project {
	files := map[string]string{"spiral.toml": strings.Replace(CouncilFiles()["spiral.toml"], `"test"`, `"mcp"`, 1)}
	maps.Copy(files, overrides)
	p := &project{Project: New(t, files), t: t}
	p.gateway = p.Open()
	p.runCouncil()
	return p
}

// checkNoExclamation reports a finding if the proposal contains an exclamation mark.
func checkNoExclamation(request *bundle.Request) (answer bundle.Answer) {
	if strings.Contains(request.FindPartText(bundle.Proposed), "!") {
		answer.Findings = []events.Finding{{Path: storyPath, Problem: "It shouts."}}
	}
	return answer
}

func newHarness(g *gateway.Gateway) *harness.Harness {
	return &harness.Harness{Gateway: g, Executor: calls.NewExecutor(calls.NoRemote, calls.Options{}), Checks: map[string]bundle.Check{"calm": checkNoExclamation}}
}

func (p *project) runCouncil() runner.Result {
	p.t.Helper()
	Must(p.t, p.gateway.Refresh(p.t.Context()))
	result, err := runner.Run(p.t.Context(), newHarness(p.gateway), runner.Options{OnProgress: func(runner.Update) {}})
	Must(p.t, err)
	return result
}

func (p *project) refreshTimeline() query.Timeline {
	Must(p.t, p.gateway.Refresh(p.t.Context()))
	return query.Timeline{State: p.gateway.State(), Log: p.gateway}
}

// listEvents returns the events of type t, newest first.
func (p *project) listEvents(t events.Type) (matches []query.Event) {
	for event, err := range p.refreshTimeline().ListEvents() {
		if Must(p.t, err); event.Type == t {
			matches = append(matches, event)
		}
	}
	return matches
}

func (p *project) readHead() string { return p.RunGit("rev-parse", "refs/spiral/main") }

func (p *project) readStory() string { return p.RunGit("show", "refs/spiral/main:"+storyPath) }

// client is an SDK client connected to a server that has its own gateway.
type client struct {
	*sdk.ClientSession
	t *testing.T
}

func (p *project) connectClient(department string) client {
	p.t.Helper()
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	h, serveResult := newHarness(p.Open()), make(chan error, 1)
	go func() {
		serveResult <- errors.Join(Serve(p.t.Context(), h, newPipeline(h.Gateway), department, serverIn, serverOut, describeRemedy), serverIn.Close(), serverOut.Close())
	}()
	p.t.Cleanup(func() { <-serveResult }) //nolint:errcheck // only its end is awaited
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(p.t.Context(), &sdk.IOTransport{Reader: clientIn, Writer: clientOut}, nil)
	Must(p.t, err)
	p.t.Cleanup(func() { _ = session.Close() }) // the server may have ended first
	return client{session, p.t}
}

func callTool[In any](a client, tool string, in In) (text string, isRefused bool) {
	a.t.Helper()
	result, err := a.CallTool(a.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: in})
	Must(a.t, err)
	return result.Content[0].(*sdk.TextContent).Text, result.IsError
}

func callForText[In any](a client, tool string, in In) string {
	a.t.Helper()
	text, isRefused := callTool(a, tool, in)
	if isRefused {
		a.t.Fatalf("%s was refused: %s", tool, text)
	}
	return text
}

func callForJSON[Out, In any](a client, tool string, in In) (out Out) {
	a.t.Helper()
	Must(a.t, json.Unmarshal([]byte(callForText(a, tool, in)), &out))
	return out
}

func checkRefusal[In any](a client, tool string, in In, expected string) {
	a.t.Helper()
	if text, isRefused := callTool(a, tool, in); !isRefused || !strings.Contains(text, expected) {
		a.t.Errorf("%s %+v: expected a refusal with %q, got %s", tool, in, expected, text)
	}
}

func (a client) takeWake(task events.TaskID) wakeStep {
	return callForJSON[wakeStep](a, "take_wake", taskName{task})
}

// answerReadyTask proposes answer for the first ready task.
func (a client) answerReadyTask(answer proposal) wakeStep {
	a.t.Helper()
	tasks := callForJSON[taskList](a, "list_tasks", struct{}{}).Tasks
	readyIndex := slices.IndexFunc(tasks, func(task dueTask) bool { return task.IsReady })
	if readyIndex < 0 {
		a.t.Fatalf("no task is ready: %+v", tasks)
	}
	answer.Task, answer.Token, answer.Summary = tasks[readyIndex].Task, a.takeWake(tasks[readyIndex].Task).Token, "Done."
	return callForJSON[wakeStep](a, "propose", answer)
}

func newProposal(token, path, text string) proposal {
	return proposal{taskName: taskName{draftTask}, Token: token, Summary: "Drafted.", Files: []events.File{{Path: path, Text: text}}}
}

func describeRemedy(remedy fault.Remedy) string { return fmt.Sprint(remedy.Hint, remedy.Steps) }
