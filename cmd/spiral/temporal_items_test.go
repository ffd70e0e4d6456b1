//go:build unix

package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"spiral/gateway/providers/provider"
	"spiral/gateway/providers/providertest"
)

var itemNamePattern = regexp.MustCompile(`<task .* subject="(.*?)"`)

func TestWorkersLandEachItemOnce(t *testing.T) {
	t.Parallel()
	requireProgram(t, "bwrap")
	server, s := startTemporal(t, false), newShell(t)
	code, projectShell := s.initCodeAndProject("true")
	work := modelProject{projectShell, &recordedModel{t: t}, nil}
	var interceptor callInterceptor
	// Include a lesson in every answer, so that the workers write to the same memory file concurrently.
	model := providertest.StartServer(t, providertest.Compatible, "", func(request providertest.Request) providertest.Script {
		interceptor.intercept()
		text := fmt.Sprintf(`{"summary":"A note.","lesson":"Mind %[1]s.","files":[{"path":"notes/%[1]s.md","text":"Noted."}]}`, itemNamePattern.FindStringSubmatch(request.User)[1])
		return providertest.Script{Text: text, Usage: &provider.Usage{Input: 10, Output: 10}}
	})
	work.replaceInFile("spiral.toml", `"pull-request"`, `"fast-forward"`)
	work.replaceInFile("spiral.toml", "fix_cycles = 3", "lease = '1h'")
	work.appendConfig("[[models]]\ndepartment = 'implement'\nmodel = 'local:writer'\n" + formatLocalProvider(model))
	pool := publishWithHook(work).startWorkers(server, 0)
	work.assertContains(work.runWithEnv(1, pool.buildRunArgs()...), "`remote` is not set in [work]")

	origin := s.resolvePath("shop.git")
	s.runGit("clone", "-q", "--bare", "shop", origin)
	code.runGit("remote", "add", "origin", origin)
	work.replaceInFile("spiral.toml", `remote = ""`, `remote = "origin"`)
	work.runSpiral("commit")
	work.runSpiral("sync")
	newMachine := func() modelProject {
		clone := pool.cloneRunner()
		clone.runGit("clone", "-q", origin, "../shop")
		return clone
	}
	startWorker := func(clone modelProject) *process {
		clone.runSpiral("allow", "--yes")
		return pool.startWorker(clone, "--poll", "1s")
	}
	firstMachine := newMachine()
	work.assertContains(firstMachine.runWithEnv(3, append([]string{"worker"}, pool.connectionFlags()...)...), "spiral allow")
	killedWorker := startWorker(firstMachine)

	// The killed worker's lease lasts an hour, and the run must not wait for it to expire.
	const itemCount = 5
	for i := range itemCount {
		work.runSpiral("work", "add", fmt.Sprint("Note ", i), "--path", "README.md")
	}
	duringCall := interceptor.blockNextCall(t)
	run := work.startWithEnv(pool.buildRunArgs()...)
	duringCall(run, func() { killedWorker.stopWithSignal(syscall.SIGKILL) })
	for range 3 {
		startWorker(newMachine())
	}
	work.assertContains(run.requireExitCode(0), "Done: 5 items landed")
	landedItems := splitLines(s.runGit("--git-dir", origin, "log", "--format=%(trailers:key=Spiral-Item,valueonly)", "main"))
	slices.Sort(landedItems)
	work.requireEqual("the items on main", strings.Join(landedItems, " "), "note-0 note-1 note-2 note-3 note-4")
	subjects := work.runGit("log", "--format=%s", "refs/spiral/main")
	for _, commit := range splitLines(s.runGit("--git-dir", origin, "rev-list", "main")) {
		work.assertContains(subjects, commit[:10]+": it passes")
	}
	for description, got := range map[string]int{
		"landings": work.countCommitSubjects("^producer: land "), "changes": work.countCommitSubjects("^implement: implement "),
		"verdicts": work.countCommitSubjects("^review: pass "), "lessons": len(splitLines(work.readFile("memory/implement.md"))),
	} {
		if got != itemCount {
			t.Errorf("got %d %s, expected %d", got, description, itemCount)
		}
	}
	if work.countCommitSubjects("^implement: take over ") == 0 || work.countEvents("event.superseded") > 0 {
		t.Errorf("expected a takeover and no superseded event:\n%s", work.runSpiral("log", "--all"))
	}

	// A detached watch detects a person's merge.
	work.replaceInFile("spiral.toml", `= "fast-forward"`, `= "pull-request"`)
	work.runSpiral("commit")
	work.runSpiral("work", "add", "Last", "--path", "README.md")
	work.assertContains(work.runWithEnv(4, pool.buildRunArgs()...), "last waits for you: the branch spiral/last")
	work.runWithEnv(0, pool.buildRunArgs("--detach")...)
	worker := pool.workers[1]
	worker.waitUntil("the watch to become idle", func() bool { return pool.hasWorkerOutput(`"over":false`) })
	s.runGit("--git-dir", origin, "branch", "-f", "main", "spiral/last")
	worker.waitUntil("the merge to be recorded", func() bool { return pool.hasWorkerOutput("recorded an event from the review") })
	work.assertContains(work.runWithEnv(0, pool.buildRunArgs()...), "Done: 6 items landed")
	pool.checkRemoteLog()
}
