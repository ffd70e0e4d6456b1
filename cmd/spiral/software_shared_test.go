//go:build unix

package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"spiral/gateway/providers/provider"
	"spiral/gateway/providers/providertest"
)

var poolItemCount = flag.Int("pool-items", 40, "the number of items that sixteen workers share")

func TestSharedRunsLandEachItemOnceDespiteKills(t *testing.T) {
	t.Parallel()
	requireProgram(t, "bwrap")
	code, work := newShell(t).initCodeAndProject("true")
	// Detach HEAD, because this test does not cover a kill during an update of the code's checkout.
	code.runGit("checkout", "-q", "--detach")
	work.replaceInFile("spiral.toml", `"pull-request"`, `"fast-forward"`)
	work.replaceInFile("spiral.toml", "concurrency = 4", "concurrency = 16")
	work.runSpiral("commit")
	for i := range *poolItemCount {
		work.runSpiral("work", "add", fmt.Sprint("Note ", i), "--path", "README.md")
	}
	countLanded := func() int { return len(splitLines(code.runGit("rev-list", "main"))) - 1 }
	workers, random, killCount := make([]*process, 16), rand.New(rand.NewPCG(7, 16)), 0
	for i := range workers {
		workers[i] = work.startSpiral(t, "run", "--beside")
	}
	// Kill two workers for each landed item, so that the number of kills does not depend on timing.
	for completedCount := 0; completedCount < *poolItemCount*9/10; {
		index := random.IntN(len(workers))
		workers[index].waitUntil("another landing", func() bool { time.Sleep(20 * time.Millisecond); return 2*countLanded() > killCount })
		if workers[index].stopWithSignal(syscall.SIGKILL) > 0 {
			t.Fatalf("a worker failed:\n%s", workers[index].readOutput())
		}
		workers[index], killCount, completedCount = work.startSpiral(t, "run", "--beside"), killCount+1, min(countLanded(), killCount/2)
	}
	for _, worker := range workers {
		if worker.waitForExit() != 0 {
			t.Fatalf("a worker failed:\n%s", worker.readOutput())
		}
	}
	trailers := splitLines(code.runGit("log", "--format=%(trailers:key=Spiral-Item,valueonly)", "main"))
	slices.Sort(trailers)
	for description, got := range map[string]int{
		"commits": countLanded(), "items among them": len(slices.Compact(trailers)), "notes": len(splitLines(code.runGit("ls-tree", "--name-only", "main:notes"))),
		"landings": work.countCommitSubjects("^producer: land "), "changes": work.countCommitSubjects("^implement: implement "), "verdicts": work.countCommitSubjects("^review: pass "),
	} {
		if got != *poolItemCount {
			t.Errorf("got %d %s, expected %d", got, description, *poolItemCount)
		}
	}
	subjects := work.runGit("log", "--format=%s", "refs/spiral/main")
	for _, commit := range splitLines(code.runGit("rev-list", "main")) {
		if !strings.Contains(subjects, commit[:10]+": it passes") {
			t.Errorf("%s is on main, and was never verified", commit)
		}
	}
	takeoverCount := work.countCommitSubjects(": take over the ")
	if t.Logf("%d kills, %d takeovers", killCount, takeoverCount); takeoverCount == 0 {
		t.Error("no killed worker had a lease")
	}
	work.runSpiral("verify")
	code.runGit("fsck", "--strict")
}

func TestLateResultOfASuspendedWorkerIsRefused(t *testing.T) {
	t.Parallel()
	requireProgram(t, "bwrap")
	_, work := newShell(t).initCodeAndProject("true")
	// The first call blocks until releaseCall is called.
	var callCount atomic.Int32
	released := make(chan struct{})
	releaseCall := sync.OnceFunc(func() { close(released) })
	defer releaseCall()
	server := providertest.StartServer(t, providertest.Compatible, "", func(providertest.Request) providertest.Script {
		author := "second"
		if callCount.Add(1) == 1 {
			author = "first"
			<-released
		}
		return providertest.Script{Text: `{"summary":"A note.","files":[{"path":"note.md","text":"The ` + author + ` worker."}]}`, Usage: &provider.Usage{Input: 10, Output: 10}}
	})
	work.replaceInFile("spiral.toml", "fix_cycles = 3", "lease = '3s'")
	work.writeFile("spiral.toml", work.readFile("spiral.toml")+"[[models]]\ndepartment = 'implement'\nmodel = 'local:writer'\n"+formatLocalProvider(server))
	work.runSpiral("commit")
	work.runSpiral("work", "add", "Leave a note", "--path", "README.md")
	suspendedWorker := work.startSpiral(t, "run", "--beside")
	suspendedWorker.waitUntil("the first call", func() bool { return callCount.Load() == 1 })
	work.requireExclusiveRunFails()
	// Hold the append lock, so that the worker is not suspended while it holds that lock.
	appendLock := flock.New(work.resolvePath(".git/spiral/append-main.lock"))
	work.requireNoError(appendLock.Lock())
	work.requireNoError(syscall.Kill(suspendedWorker.command.Process.Pid, syscall.SIGSTOP))
	work.requireNoError(appendLock.Close())

	work.requireExit(4, "spiral", "run", "--beside")
	releaseCall()
	work.requireNoError(syscall.Kill(suspendedWorker.command.Process.Pid, syscall.SIGCONT))
	if suspendedWorker.waitForExit() != 4 {
		t.Fatalf("the late worker failed:\n%s", suspendedWorker.readOutput())
	}
	itemText := work.runSpiral("work", "show", "leave")
	if work.countCommitSubjects("^implement: take over ") != 1 || work.countCommitSubjects("^implement: denied by rule lease") != 1 || !strings.Contains(itemText, "+The second worker.") {
		t.Errorf("expected a takeover, a denial and the second worker's change:\n%s%s", work.runSpiral("log", "--all"), itemText)
	}
	work.runSpiral("verify")
}

func (s shell) requireExclusiveRunFails() {
	if _, stderr := s.requireExit(1, "spiral", "run"); !strings.Contains(stderr, "another runner") {
		s.Fatalf("unexpected error from a run without --beside: %s", stderr)
	}
}
