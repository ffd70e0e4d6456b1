//go:build unix

package main

import (
	"strings"
	"sync"
	"syscall"
	"testing"

	"spiral/events"
)

// blockCalls blocks every model call until release is called. firstCallStarted is closed when the first call arrives.
func (team *team) blockCalls() (firstCallStarted <-chan struct{}, release func()) {
	started, released := make(chan struct{}), make(chan struct{})
	signalStart := sync.OnceFunc(func() { close(started) })
	team.onCall.Store(new(func(string) {
		signalStart()
		<-released
	}))
	release = sync.OnceFunc(func() {
		team.onCall.Store(nil)
		close(released)
	})
	team.owner.t.Cleanup(release)
	return started, release
}

func (p *process) waitForChannelClose(description string, channel <-chan struct{}) {
	p.waitUntil(description, func() bool {
		select {
		case <-channel:
			return true
		default:
			return false
		}
	})
}

func TestAllowanceOfAKilledRunnerCountsAsSpent(t *testing.T) {
	t.Parallel()
	team := newTeamWithHook(t)
	secondRunner := team.cloneRunner()
	firstCallStarted, release := team.blockCalls()
	firstRun := team.owner.startSpiral(t, "run")
	firstRun.waitForChannelClose("a call", firstCallStarted)
	firstRun.stopWithSignal(syscall.SIGKILL)
	release()

	secondRunner.runWithEnv(3, "run")
	secondRunner.assertContains(secondRunner.runWithEnv(0, "run", "--take-over"), "Done")
	secondRunner.assertContains(secondRunner.runSpiral("ledger", "--by", "model"), "lost runner")
	if ledger := secondRunner.readLedger("model"); ledger[4] < secondRunner.computeBill(localRates)[4]+int64(events.Dollar/2) {
		t.Errorf("the ledger has %v, and the model billed %v", ledger, secondRunner.computeBill(localRates))
	}

	// The first machine's next run records its actual reservations, and releases the rest of its allowance.
	callCount := len(secondRunner.ListExchanges())
	team.owner.assertContains(team.owner.runWithEnv(0, "run"), "Done")
	freshClone := team.cloneRemote()
	ledger := freshClone.readLedger("model")
	if billedUSD := freshClone.computeBill(localRates)[4]; ledger[4] < billedUSD || ledger[4] > billedUSD+int64(events.Dollar/2) || len(secondRunner.ListExchanges()) != callCount {
		t.Errorf("the ledger has %v, and the model billed %v", ledger, freshClone.computeBill(localRates))
	}
	freshClone.runSpiral("verify")
}

func TestWatchHandlesNotesPushedDuringItsCalls(t *testing.T) {
	t.Parallel()
	team := newTeamWithHook(t)
	bob := team.addBob()
	watch := team.owner.startSpiral(t, "run", "--watch")
	watch.waitForOutput("Done", 1)
	bob.runSpiral("sync")

	// bob pushes during each of the writer's calls, so the runner must reappend its events while wakes are in flight.
	var mu sync.Mutex
	words := []string{"herring", "terns", "kelp"}
	team.onCall.Store(new(func(name string) {
		mu.Lock()
		defer mu.Unlock()
		if strings.HasPrefix(name, "writer generator") && len(words) > 0 {
			if output, err := bob.newCommand("sh", "-c", "spiral note drafts/ferry.md 'Mention "+words[0]+".' && spiral sync && sleep 1.2").CombinedOutput(); err != nil {
				t.Errorf("bob's note failed: %s", output)
			}
			words = words[1:]
		}
	}))
	bob.runSpiral("note", "drafts/library.md", "Mention gulls.")
	bob.runSpiral("sync")
	watch.waitForOutput("Done", 2)
	watch.waitUntil("the last note's revision", func() bool { return strings.Contains(watch.readFile("drafts/ferry.md"), "kelp") })
	if code := watch.stopWithSignal(syscall.SIGINT); code != 130 || strings.Contains(strings.ReplaceAll(watch.readOutput(), "spiral: interrupted", ""), "spiral: ") {
		t.Errorf("the watch exited with code %d:\n%s", code, watch.readOutput())
	}
	freshClone := team.auditRemote()
	freshClone.assertContains(freshClone.readFile("drafts/ferry.md")+freshClone.readFile("drafts/library.md"), "gulls", "herring", "terns", "kelp")
}
