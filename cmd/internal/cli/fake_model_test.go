package cli_test

import (
	"context"
	"encoding/json"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/gateway/providers"
	"spiral/gateway/providers/provider"
	"spiral/gateway/providers/providertest"
	"spiral/templates/film/filmtest"
)

const (
	sonnet     = "anthropic:claude-sonnet-4-6"
	localModel = "local:writer"
	localPrice = "\n[[price]]\nmodel = 'local:writer'\ninput = 1\ncache_read = 0.5\noutput = 2\n"
)

// rates holds token prices, in billionths of a dollar per token.
type rates struct{ input, cachedInput, output int64 }

var sonnetRates, localRates = rates{3000, 300, 15000}, rates{1000, 500, 2000}

// fakeModel implements the providers "anthropic" and "local" in this process, and records the calls that it answers.
type fakeModel struct {
	// serve returns the scripted response to a request. Every Script.Fail value except providertest.Stalls is an unknown model.
	serve func(providertest.Request) providertest.Script
	// err, if set, is the result of every call.
	err *provider.Error
	filmtest.ExchangeLog
}

func (m *fakeModel) listDrivers() providers.Registry {
	newClient := func(providers.Settings) (provider.Provider, error) { return m, nil }
	return providers.Registry{
		{Name: "anthropic", Text: &providers.TextDriver{NewClient: newClient, DefaultContextTokens: 200_000, SupportsTools: func(string) bool { return true }}},
		{Name: "local", Text: &providers.TextDriver{NewClient: newClient, DefaultContextTokens: 200_000, IsHosted: func(_, _ string) bool { return false }}},
	}
}

func (m *fakeModel) SendPrompt(ctx context.Context, prompt *provider.Prompt) (provider.Reply, error) {
	if m.err != nil {
		return provider.Reply{}, new(*m.err)
	}
	request := providertest.Request{Model: prompt.Model, System: prompt.System, User: prompt.UserMessage(), Schema: prompt.Schema}
	for _, tool := range prompt.Tools {
		request.Tools = append(request.Tools, tool.Name)
	}
	script := m.serve(request)
	if script.Fail == providertest.Stalls {
		<-ctx.Done()
		return provider.Reply{}, ctx.Err()
	}
	if script.Fail != "" {
		return provider.Reply{}, &provider.Error{Kind: provider.NoModel, Unbilled: true}
	}
	if script.Stop == "" {
		script.Stop = provider.Finished
	}
	if script.Usage == nil {
		script.Usage = &provider.Usage{Input: int64(len(request.User)) / 4, Output: int64(len(script.Text)) / 4}
	}
	m.AddExchange(request, *script.Usage)
	return provider.Reply{Text: script.Text, ToolCalls: script.ToolCalls, Stop: script.Stop, Usage: script.Usage}, nil
}

// bill is the total usage and cost of a set of calls. Input includes CachedInput.
type bill struct {
	Calls, Input, CachedInput, Output int64
	USD                               events.USD
}

func (m *fakeModel) computeBill(price rates) (total bill) {
	for _, servedCall := range m.ListExchanges() {
		usage := servedCall.Usage
		total.Calls++
		total.Input += usage.Input + usage.CacheRead
		total.CachedInput += usage.CacheRead
		total.Output += usage.Output
		total.USD += events.USD(usage.Input*price.input + usage.CacheRead*price.cachedInput + usage.Output*price.output)
	}
	return total
}

// serveNewsroom answers each generator task with its target file, and every other task with no findings.
func serveNewsroom(request providertest.Request) providertest.Script {
	return providertest.Script{Text: providertest.AnswerTasks(request.User, func(task providertest.Task) string {
		answer := bundle.Answer{Summary: "Done."}
		if task.Role == string(events.Generator) {
			answer.Files = []events.File{{Path: task.Target, Text: "A story.\n"}}
		}
		text, _ := json.Marshal(answer) // an Answer always encodes
		return string(text)
	})}
}

// recordedFilm is a film project whose model replays a recording.
type recordedFilm struct {
	shell
	*fakeModel
	recording *filmtest.Recording
}

func initRecordedFilm(t *testing.T, modelName string) recordedFilm {
	recording := filmtest.LoadRecording(t)
	model := &fakeModel{serve: recording.ServeRequest}
	s := newShell(t, model.listDrivers()...)
	s.writeFile("brief.md", recording.Brief)
	s = s.initProject("film", "--brief", "brief.md", "--model", modelName)
	if modelName == localModel {
		s.appendConfig(localPrice)
	}
	return recordedFilm{s, model, recording}
}

// runIdeation runs until the film's ASK is open, and answers it.
func (f recordedFilm) runIdeation() {
	f.t.Helper()
	f.requireContains(f.captureOutput(4, "run"), "Which treatment", "observational: A handheld camera")
	f.answerTreatmentAsk()
}

func (f recordedFilm) answerTreatmentAsk() { f.runSpiral("answer", f.findFirstAsk(), "classical") }

// runToCompletion requires that a run uses the rest of the recording, and leaves each file with its last recorded text.
func (f recordedFilm) runToCompletion() {
	f.t.Helper()
	f.requireContains(f.runSpiral("run"), "Done")
	f.recording.CheckComplete(f.dir)
	f.requireCleanCheckout()
	f.runSpiral("verify")
}
