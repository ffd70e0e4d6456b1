package runner_test

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/query"
	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/gateway/calls"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/mcpclient"
	"spiral/gateway/providers/prices"
	"spiral/gateway/providers/provider"
	"spiral/gateway/providers/providertest"
	"spiral/gateway/tools"
	"spiral/harness"
	"spiral/harness/runner"
	"spiral/store/consent"
)

// modelCall is a prompt, and one of its tasks.
type modelCall struct {
	*provider.Prompt
	department, role, subject, target string
	task                              providertest.Task
}

func newModelCall(prompt *provider.Prompt, task providertest.Task) modelCall {
	return modelCall{prompt, task.Department, task.Role, task.Subject, task.Target, task}
}

// String returns the call's department, role and subjects, such as "writer generator a,b".
func (c modelCall) String() string {
	var subjects []string
	for _, task := range providertest.ParseTasks(c.UserMessage()) {
		subjects = append(subjects, task.Subject)
	}
	return strings.TrimSpace(c.department + " " + c.role + " " + strings.Join(subjects, ","))
}

// fixture is a project in which the function reply implements every model.
type fixture struct {
	*Project
	t        *testing.T
	gateway  *gateway.Gateway
	reply    func(modelCall) (provider.Reply, error)
	traits   bundle.Traits
	price    prices.Price
	consents consent.List
	// variables is the environment from which servers receive their credentials.
	variables map[string]string
	// editReply, if set, replaces the reply to a whole prompt.
	editReply func(modelCall, *provider.Reply)
	checks    map[string]bundle.Check
	assistant bundle.Assistant
	options   calls.Options

	mu sync.Mutex
	// calls has one element for each prompt, with that prompt's first task.
	calls []modelCall
}

func newFixture(t *testing.T, files map[string]string, reply func(modelCall) (provider.Reply, error)) *fixture {
	p := New(t, files)
	return &fixture{
		Project: p, t: t, gateway: p.Open(), reply: reply, consents: consent.NewList(t.TempDir()),
		traits: bundle.Traits{WindowTokens: 100_000, MaxOutputTokens: 1000},
		// With these rates, a call reserves just over $0.10.
		price: prices.Price{Rates: prices.Rates{Input: events.Dollar / 10, Output: 100 * events.Dollar}},
	}
}

// SendPrompt joins the replies for the prompt's tasks. An error, a tool call or an unfinished reply applies to the whole prompt.
func (c *fixture) SendPrompt(_ context.Context, prompt *provider.Prompt) (reply provider.Reply, err error) {
	firstCall := newModelCall(prompt, providertest.ParseTasks(prompt.UserMessage())[0])
	c.mu.Lock()
	c.calls = append(c.calls, firstCall)
	c.mu.Unlock()
	isFinal := false
	text := providertest.AnswerTasks(prompt.UserMessage(), func(task providertest.Task) string {
		if !isFinal {
			reply, err = c.reply(newModelCall(prompt, task))
			isFinal = err != nil || reply.Stop != provider.Finished || len(reply.ToolCalls) > 0
		}
		return reply.Text
	})
	if !isFinal {
		reply.Text = text
	}
	if c.editReply != nil {
		c.editReply(firstCall, &reply)
	}
	return reply, err
}

func (c *fixture) newHarness() *harness.Harness {
	model := &calls.TextModel{Provider: c, Price: c.price, Capabilities: c.traits, Redact: c.Keys.Secrets.Redact}
	return &harness.Harness{
		Gateway: c.gateway, Executor: calls.NewExecutor(calls.NoRemote, c.options), Checks: c.checks, Assistant: c.assistant,
		Host: &tools.Host{
			Consents: c.consents, ServerClient: mcpclient.Client{}, Getenv: func(name string) string { return c.variables[name] },
			ListReservedVariables: func(*config.Council) []string { return []string{"PROVIDER_KEY"} },
		},
		ResolveModel: func(string) (bundle.Model, error) { return model, nil },
	}
}

// runWithOptions runs the project with a new harness, as a new process would.
func (c *fixture) runWithOptions(ctx context.Context, options runner.Options) (runner.Result, error) {
	options.OnProgress = func(runner.Update) {}
	return runner.Run(ctx, c.newHarness(), options)
}

func (c *fixture) runToCompletion() runner.Result {
	c.t.Helper()
	result, err := c.runWithOptions(c.t.Context(), runner.Options{TakeGuesses: true})
	Must(c.t, err)
	return result
}

func (c *fixture) newTimeline() query.Timeline {
	return query.Timeline{State: c.gateway.State(), Log: c.gateway}
}

func (c *fixture) readStatus() query.Status {
	status, err := c.newTimeline().GetStatus()
	Must(c.t, err)
	return status
}

func (c *fixture) requireDone(result runner.Result) {
	c.t.Helper()
	if status := c.readStatus(); !status.Done || len(result.Failures) > 0 {
		c.t.Fatalf("the run ended with %v, and %s", result.Failures, status.Convergence)
	}
}

// listEvents lists the events of one type, oldest first.
func (c *fixture) listEvents(t events.Type) (matchingEvents []query.Event) {
	for event, err := range c.newTimeline().ListEvents() {
		if Must(c.t, err); event.Type == t {
			matchingEvents = append(matchingEvents, event)
		}
	}
	slices.Reverse(matchingEvents)
	return matchingEvents
}

func (c *fixture) newOwner() *actions.Person {
	return &actions.Person{Gateway: c.gateway, Name: Owner, CheckCouncil: AcceptAnyCouncil}
}

func encodeReply(answer bundle.Answer) (provider.Reply, error) {
	answer.Summary = "Done."
	text, err := json.Marshal(answer)
	return provider.Reply{Text: string(text), Stop: provider.Finished, Usage: &provider.Usage{Input: 900, Output: 100}}, err
}

// replyValid drafts each story, and reports no findings.
func replyValid(call modelCall) (provider.Reply, error) {
	if call.department == "writer" {
		return encodeReply(bundle.Answer{Files: []events.File{{Path: call.target + "story.md", Text: "The story of " + call.subject + ".\n"}}})
	}
	return encodeReply(bundle.Answer{})
}

// buildFiles returns the test council's spiral.toml with tables appended, and a file for each of pitches.
func buildFiles(tables string, pitches ...string) map[string]string {
	files := map[string]string{"spiral.toml": CouncilFiles()["spiral.toml"] + tables}
	for _, name := range pitches {
		files["pitches/"+name+".md"] = "About the " + name + ".\n"
	}
	return files
}

// disableBatches gives each task of the writer and the checker in files its own calls.
func disableBatches(files map[string]string) map[string]string {
	for _, path := range []string{writerTasksPath, checkerTasksPath} {
		files[path] = cmp.Or(files[path], CouncilFiles()[path]) + "\nbatch_tokens = 0"
	}
	return files
}

const writerTasksPath, checkerTasksPath = "departments/writer/subscriptions.toml", "departments/checker/subscriptions.toml"

var eightPitches = []string{"a", "b", "c", "d", "e", "f", "g", "h"}
