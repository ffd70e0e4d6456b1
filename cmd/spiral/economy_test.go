//go:build unix

package main

import (
	"fmt"
	"maps"
	"strings"
	"sync"
	"syscall"
	"testing"

	"spiral/events/query"
	"spiral/gateway/providers/providertest"
)

// economyNewsroom is a newsroom whose provider has a batch API, and holds each batch until the test releases it.
type economyNewsroom struct {
	modelProject
	batches providertest.Batches

	mu sync.Mutex
	// tiersByPrompt lists the tier of each request with the same user message.
	tiersByPrompt map[string][]string
	// expiringSubject is the subject whose next request expires, or empty.
	expiringSubject string
}

func newEconomyNewsroom(t *testing.T) *economyNewsroom {
	paper := &economyNewsroom{tiersByPrompt: map[string][]string{}}
	paper.batches.SetPaused(true)
	url := providertest.StartServer(t, providertest.Anthropic, modelKey, paper.serveRequest, providertest.WithBatches(&paper.batches), providertest.WithCache(512))
	paper.modelProject = hostedProviders[0].initNewsroom(t, url)
	return paper
}

func (p *economyNewsroom) serveRequest(request providertest.Request) providertest.Script {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.expiringSubject != "" && providertest.ParseTasks(request.User)[0].Subject == p.expiringSubject {
		p.expiringSubject = ""
		return providertest.Script{Fail: providertest.Expired}
	}
	p.tiersByPrompt[request.User] = append(p.tiersByPrompt[request.User], request.Tier)
	return providertest.Script{Text: providertest.AnswerTasks(request.User, func(task providertest.Task) string {
		if task.Role != "generator" || task.Target == "" {
			return `{"summary":"Checked."}`
		}
		return fmt.Sprintf(`{"summary":"Written.","files":[{"path":%q,"text":"# News\n"}]}`, task.Target)
	})}
}

// disableSharedCalls gives each story its own calls.
func (p *economyNewsroom) disableSharedCalls() {
	for _, department := range []string{"writer", "checker"} {
		p.replaceInFile("departments/"+department+"/subscriptions.toml", `gate = "copy"`, "gate = \"copy\"\nbatch_tokens = 0")
	}
	p.runSpiral("commit")
}

func (p *economyNewsroom) startEconomyRun(t *testing.T) *process {
	command := p.newCommand("spiral", "run", "--economy")
	command.Env = append(command.Env, p.variables...)
	return p.startCommand(t, command)
}

// countRequests returns the number of requests at each tier, and requires that no prompt was sent twice.
func (p *economyNewsroom) countRequests() map[string]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	countByTier := map[string]int{}
	for _, tiers := range p.tiersByPrompt {
		if countByTier[tiers[0]]++; len(tiers) > 1 {
			p.t.Errorf("one prompt was sent at the tiers %q", tiers)
		}
	}
	return countByTier
}

func TestEconomyRunResumesItsBatch(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		signal syscall.Signal
		// isIDLost kills the run after the provider creates the batch, and before the run receives its ID.
		isIDLost bool
	}{"kill": {syscall.SIGKILL, false}, "Ctrl-C": {syscall.SIGINT, false}, "kill before the ID is recorded": {syscall.SIGKILL, true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			paper, hasExited := newEconomyNewsroom(t), make(chan struct{})
			paper.batches.OnCreate = func(string) bool {
				if test.isIDLost {
					<-hasExited
				}
				return true
			}
			run := paper.startEconomyRun(t)
			run.waitUntil("the batch", func() bool { return len(paper.batches.ListSizes()) == 1 })
			if !test.isIDLost {
				run.waitForOutput("Waiting for batch msgbatch_1 of "+sonnet, 1)
			}
			run.stopWithSignal(test.signal)
			close(hasExited)
			paper.assertContains(paper.runSpiral("ledger", "calls"), "pending")
			paper.batches.SetPaused(false)
			paper.runWithEnv(0, "run")

			total, countByTier := paper.readLedgerTotal(), paper.countRequests()
			if countByTier["batch"] != 1 || !total.IsReported() || total.Calls != int64(1+countByTier[""]) || total.Savings.Tier == 0 {
				t.Errorf("the ledger has %+v after the requests %v", total, countByTier)
			}
			paper.runSpiral("verify")
		})
	}
}

func TestEconomyRunHalvesThePrice(t *testing.T) {
	t.Parallel()
	paper := newEconomyNewsroom(t)
	standardCost := decodeLines[query.Forecast](paper.shell, paper.runWithEnv(0, "run", "--dry-run", "--json"))[0].Total.Low.USD
	economyCost := decodeLines[query.Forecast](paper.shell, paper.runWithEnv(0, "run", "--dry-run", "--economy", "--json"))[0].Total.Low.USD
	if economyCost == 0 || 2*economyCost != standardCost {
		t.Errorf("the estimate is $%s with --economy, and $%s without", economyCost, standardCost)
	}
	paper.batches.SetPaused(false)
	paper.runWithEnv(0, "run", "--economy")
	if total, countByTier := paper.readLedgerTotal(), paper.countRequests(); countByTier[""] > 0 || total.Savings.Tier != total.Cost.USD || total.Cost.USD == 0 {
		t.Errorf("the ledger has %+v after the requests %v", total, countByTier)
	}
	paper.assertContains(paper.runSpiral("ledger"), "flex and batch tiers saved $")
	paper.assertContains(extractText(paper.startBoard(t).getPage("/ledger")), "flex and batch tiers saved $")
	paper.assertContains(paper.runSpiral("ledger", "calls", "--all"), "draft/ferry, draft/library, draft/seals")
	if paper.readLedger("artifact")[4] != paper.readLedger("department")[4] {
		t.Errorf("the artifacts cost %v, and the departments %v", paper.readLedger("artifact"), paper.readLedger("department"))
	}
}

func TestEconomyRunIsNotLimitedByConcurrency(t *testing.T) {
	t.Parallel()
	paper := newEconomyNewsroom(t)
	paper.disableSharedCalls()
	paper.appendConfig("[[models]]\nrole = \"resolver\"\nmodel = \"ollama:unused\"\n")
	paper.variables = append(paper.variables, "OLLAMA_HOST="+providertest.StartServer(t, providertest.Ollama, "", paper.serveRequest))
	run := paper.startEconomyRun(t)
	run.waitForOutput("Waiting for batch", 1)
	run.waitUntil("three entries", func() bool { return paper.countRequests()["batch"] == 3 })
	run.stopWithSignal(syscall.SIGINT)
	if output := run.readOutput(); strings.Count(output, "ollama:unused has no flex tier or batch API") != 1 {
		t.Errorf("the run printed:\n%s", output)
	}
}

func TestEconomyRunKilledAtEveryBatchBuysNothingTwice(t *testing.T) {
	t.Parallel()
	controlPaper, paper := newEconomyNewsroom(t), newEconomyNewsroom(t)
	controlPaper.disableSharedCalls()
	paper.disableSharedCalls()
	// Delay one story by a batch, so that the others are committed while it waits.
	paper.expiringSubject = "library"
	controlPaper.batches.SetPaused(false)
	controlPaper.runWithEnv(0, "run", "--economy")
	paper.batches.OnCreate = func(string) bool { paper.batches.SetPaused(true); return true }
	killCount := 0
	for ; ; killCount++ {
		paper.batches.SetPaused(false)
		run := paper.startEconomyRun(t)
		run.waitUntil("a pending batch or the end", func() bool { return run.hasExited() || strings.Contains(run.readOutput(), "Waiting for batch") })
		if run.hasExited() {
			run.requireExitCode(0)
			break
		}
		run.stopWithSignal(syscall.SIGKILL)
	}
	if total, expected := paper.readLedgerTotal(), controlPaper.readLedgerTotal(); total.Cost.Out != expected.Cost.Out || !total.IsReported() || killCount < 3 {
		t.Errorf("after %d kills the ledger has %+v, expected %+v", killCount, total, expected)
	}
	if actual, expected := paper.countRequests(), controlPaper.countRequests(); !maps.Equal(actual, expected) {
		t.Errorf("got the requests %v, expected %v", actual, expected)
	}
}

func TestWorkerResumesTheBatchOfAKilledWorker(t *testing.T) {
	t.Parallel()
	server, paper := startTemporal(t, false), newEconomyNewsroom(t)
	pool := publishWithHook(paper.modelProject).startWorkers(server, 0)
	killedWorker := pool.startWorker(pool.cloneRunner())
	run := paper.startWithEnv(pool.buildRunArgs("--economy")...)
	killedWorker.waitForOutput("waiting for a batch", 1)
	killedWorker.stopWithSignal(syscall.SIGKILL)
	paper.batches.SetPaused(false)
	pool.startWorker(pool.cloneRunner())
	run.requireExitCode(0)
	if total, countByTier := paper.readLedgerTotal(), paper.countRequests(); countByTier[""] > 0 || !total.IsReported() || total.Savings.Tier != total.Cost.USD {
		t.Errorf("the ledger has %+v after the requests %v", total, countByTier)
	}
}
