//go:build unix

package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"spiral/events"
	"spiral/events/query"
	"spiral/gateway/providers/providertest"
)

// hostedProvider is a priced model, and the names of the variables that hold its key and URL.
type hostedProvider struct {
	model, keyVariable, urlVariable string
	protocol                        providertest.Protocol
}

var hostedProviders = []hostedProvider{
	{sonnet, "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", providertest.Anthropic},
	{"openai:gpt-5.4", "OPENAI_API_KEY", "OPENAI_BASE_URL", providertest.OpenAI},
	{"gemini:gemini-3.5-flash", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", providertest.Gemini},
}

// initNewsroom creates a newsroom that uses the provider at baseURL and runs one wake at a time.
func (h hostedProvider) initNewsroom(t *testing.T, baseURL string) modelProject {
	paper := modelProject{
		newShell(t).initProject("paper", "--template", newsroomPath, "--model", h.model), &recordedModel{t: t},
		[]string{h.keyVariable + "=" + modelKey, h.urlVariable + "=" + baseURL},
	}
	paper.disableConcurrency()
	return paper
}

func (p modelProject) readLedgerTotal() query.LedgerLine {
	return decodeLines[struct{ Ledger query.LedgerLine }](p.shell, p.runSpiral("status", "--json"))[0].Ledger
}

func (p modelProject) listUnreportedCalls() []query.LedgerCall {
	return decodeLines[query.LedgerCall](p.shell, p.runSpiral("ledger", "calls", "--json"))
}

// checkOneEstimate requires exactly one call with an estimated cost, whose output is far below the reserved tokens.
func (p modelProject) checkOneEstimate() {
	p.t.Helper()
	calls, total := p.listUnreportedCalls(), p.readLedgerTotal()
	if len(calls) != 1 || total.Estimated != (events.Subtotal{Calls: 1, USD: calls[0].Cost.USD}) || total.Unknown != (events.Subtotal{}) {
		p.t.Fatalf("the ledger has %+v, with the unreported calls %+v", total, calls)
	}
	if cost := calls[0].Cost; cost.In == 0 || cost.USD == 0 || cost.Out > 6000 {
		p.t.Errorf("the call is booked at %v", cost)
	}
}

const partialAnswer = `{"summary":"Half of an`

func TestCaptivePortalCostsNothingAndBlocksTheRun(t *testing.T) {
	t.Parallel()
	for _, modelProvider := range hostedProviders {
		var requestCount atomic.Int32
		portal := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			requestCount.Add(1)
			_, _ = io.WriteString(w, "<!DOCTYPE html><title>Guest Wi-Fi</title>")
		}))
		defer portal.Close()
		paper := modelProvider.initNewsroom(t, portal.URL)
		paper.assertContains(paper.runWithEnv(1, "run"), "a web page", "Sign in to the network")
		if total := paper.readLedgerTotal(); total.Cost != (events.Cost{}) || !total.IsReported() || requestCount.Load() != 1 {
			t.Errorf("%s: %d requests cost %+v", modelProvider.model, requestCount.Load(), total)
		}
	}
}

// startStalledRun returns once the run's first call has reached a server that never completes its response.
func startStalledRun(t *testing.T, modelProvider hostedProvider) (modelProject, *process) {
	var hasStalled atomic.Bool
	paper := modelProvider.initNewsroom(t, providertest.StartServer(t, modelProvider.protocol, modelKey, func(providertest.Request) providertest.Script {
		hasStalled.Store(true)
		return providertest.Script{Text: partialAnswer, Fail: providertest.Stalls}
	}))
	command := paper.newCommand("spiral", "run")
	command.Env = append(command.Env, paper.variables...)
	run := paper.startCommand(t, command)
	run.waitUntil("the first call", hasStalled.Load)
	return paper, run
}

func TestAnInterruptedCallIsEstimated(t *testing.T) {
	t.Parallel()
	for _, modelProvider := range hostedProviders {
		for name, interrupt := range map[string]func(modelProject, *process){
			"Ctrl-C": func(_ modelProject, run *process) { run.stopWithSignal(syscall.SIGINT) },
			"stop":   func(paper modelProject, run *process) { paper.runSpiral("stop", "writer"); run.waitForExit() },
		} {
			t.Run(modelProvider.model+" "+name, func(t *testing.T) {
				t.Parallel()
				paper, run := startStalledRun(t, modelProvider)
				interrupt(paper, run)
				paper.checkOneEstimate()
				paper.assertContains(paper.runSpiral("ledger"), "Estimated: 1 call without final usage")
			})
		}
	}
}

func TestAnOwnerCorrectsACallOfUnknownCost(t *testing.T) {
	t.Parallel()
	paper, run := startStalledRun(t, hostedProviders[0])
	run.stopWithSignal(syscall.SIGKILL)
	call := paper.listUnreportedCalls()[0]
	if total := paper.readLedgerTotal(); call.Basis != "unknown" || call.Cost.Out < 8000 || total.Unknown.USD != call.Cost.USD || total.Reported != 0 {
		t.Fatalf("a killed call is %+v, in a ledger of %+v", call, total)
	}
	paper.assertContains(paper.runSpiral("ledger"), "reported  estimated  unknown", "Unknown: 1 call", "spiral ledger correct")
	paper.assertContains(paper.runSpiral("ledger", "--csv"), "unknown_calls,unknown_usd", ",0,0,0,1,"+call.Cost.USD.String()+",0,0,0\n")
	paper.assertContains(extractText(paper.startBoard(t).getPage("/ledger")), "$0.00 reported", "unknown, for 1 call at the amount reserved")

	paper.assertContains(paper.requireRejected(2, "ledger", "correct", call.ID.Short(), "1,5"), "invalid dollar amount")
	paper.assertContains(paper.requireRejected(1, "ledger", "correct", paper.runGit("rev-list", "--max-parents=0", "HEAD"), "1"), "not a call")
	paper.assertContains(paper.runSpiral("ledger", "correct", call.ID.Short(), "0.5"), "to $0.50")
	paper.runSpiral("ledger", "correct", call.ID.Short(), "0.02", "--output-tokens", "40", "--reason", "January's invoice")
	if total := paper.readLedgerTotal(); !total.IsReported() || total.Reported != events.Dollar/50 || total.Cost.Out != 40 || total.Calls != 1 {
		t.Errorf("after the correction, the ledger has %+v", total)
	}
	paper.assertContains(paper.runSpiral("ledger"), "used $0.02 of its cap")
	paper.assertContains(paper.runSpiral("log"), "correct the cost of a call to $0.02", "January's invoice")
	if outputWords := strings.Fields(paper.runSpiral("ledger", "calls", "--all")); !slices.Contains(outputWords, "corrected") {
		t.Errorf("the list of calls is %q", outputWords)
	}
	paper.runSpiral("verify")
}
