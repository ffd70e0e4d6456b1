//go:build unix

package main

import (
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"spiral/events"
	"spiral/gateway/providers/mediagen/mediagentest"
	"spiral/gateway/providers/providertest"
)

// callInterceptor blocks selected model calls. The model's handler must call intercept.
type callInterceptor struct{ nextHandler atomic.Pointer[func()] }

func (t *callInterceptor) intercept() {
	if block := t.nextHandler.Swap(nil); block != nil {
		(*block)()
	}
}

// blockNextCall blocks the next model call. duringCall waits for that call, runs injectFault, and then releases the call.
func (t *callInterceptor) blockNextCall(test *testing.T) (duringCall func(run *process, injectFault func())) {
	blocked, released := make(chan struct{}), make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	test.Cleanup(release)
	t.nextHandler.Store(new(func() {
		close(blocked)
		<-released
	}))
	return func(run *process, injectFault func()) {
		defer release()
		run.waitForChannelClose("a call", blocked)
		injectFault()
	}
}

func TestRunOnWorkersSurvivesWorkerServerAndRemoteFailures(t *testing.T) {
	t.Parallel()
	server, model := startTemporal(t, true), loadRecordedFilm(t)
	var interceptor callInterceptor
	film := newLocalProject(model, func(request providertest.Request) providertest.Script {
		interceptor.intercept()
		return model.serveRequest(request)
	})
	const projectCap = events.Dollar * 15 / 100
	film.replaceInFile("spiral.toml", "usd = 5", "usd = 0.15\ngates = { ideation = 5, preproduction = 5, production = 5, post = 5 }\n"+
		"departments = { producer = 5, director = 5, story = 5, look = 5, characters = 5, camera = 5, sound = 5, unit = 5, editorial = 5 }")
	film.runSpiral("commit")
	pool := publishWithHook(film).startWorkers(server, 1)

	// There is only one worker, so it makes the first call.
	duringCall := interceptor.blockNextCall(t)
	run := film.startWithEnv(pool.buildRunArgs()...)
	duringCall(run, func() { pool.workers[0].stopWithSignal(syscall.SIGKILL) })
	duringCall = interceptor.blockNextCall(t)
	for range 3 {
		pool.startWorker(pool.cloneRunner())
	}
	var duringLaterCall func(*process, func())
	duringCall(run, func() {
		server.Kill()
		film.requireNoError(server.Start(t.Context()))
		duringLaterCall = interceptor.blockNextCall(t)
	})
	duringLaterCall(run, func() {
		server.Kill()
		film.requireNoError(server.DeleteState())
		film.requireNoError(server.Start(t.Context()))
		run.waitForOutput("Temporal has no record of the run", 1)
	})
	run.requireExitCode(4)
	film.answerTreatmentAsk()

	duringCall = interceptor.blockNextCall(t)
	run = film.startWithEnv(pool.buildRunArgs()...)
	duringCall(run, func() { film.requireNoError(os.Rename(pool.url, pool.url+".away")) })
	run.waitForOutput(pool.url+" cannot be reached", 1)
	run.waitUntil("a worker to report the outage", func() bool { return pool.hasWorkerOutput("waiting for the remote") })
	film.requireNoError(os.Rename(pool.url+".away", pool.url))

	film.assertContains(run.requireExitCode(4), "cap of $0.15 on the project")
	ledger := film.readLedger("department")
	if modelBill := model.computeBill(localRates); modelBill[4] > ledger[4] || events.USD(ledger[4]) > projectCap {
		t.Errorf("the model billed %v, and the ledger has %v", modelBill, ledger)
	}
	film.runSpiral("answer", film.findFirstAsk(), "$2")
	film.assertContains(film.runWithEnv(0, pool.buildRunArgs()...), "Done")
	pool.checkRemoteLog()
	// No work remains. runToCompletion is called to compare each file with the model's last version of it.
	film.runToCompletion()
}

func TestRoutedRenderIsChargedOnceIfItsWorkerIsKilled(t *testing.T) {
	t.Parallel()
	server, service := startTemporal(t, false), mediagentest.StartServer(t)
	film := modelProject{newShell(t).initShortFilm(oneShotScript, formatMediaChoice("video", "gemini:gemini-omni-1.2-flash")), &recordedModel{t: t}, nil}
	pool := publishWithHook(film).startWorkers(server, 1)
	startRenderer := func() *process {
		keys := "SPIRAL_KEYS=" + film.runSpiral("key", "export")
		return pool.startWorker(pool.cloneRemote(keys, "GEMINI_API_KEY="+mediagentest.Key, "GOOGLE_GEMINI_BASE_URL="+service.URL), "--task-queue", "gpu")
	}
	firstRenderer := startRenderer()
	var isKilled atomic.Bool
	service.OnPhase = func(phase mediagentest.Phase) int {
		if phase != mediagentest.Polling || isKilled.Swap(true) {
			return 0
		}
		firstRenderer.stopWithSignal(syscall.SIGKILL)
		return -1
	}
	run := film.startWithEnv(pool.buildRunArgs("--take-guesses", "--route", "media=gpu")...)
	run.waitUntil("the first renderer to exit", firstRenderer.hasExited)
	secondRenderer := startRenderer()
	film.assertContains(run.requireExitCode(0), "Done")
	if len(service.ListChargedJobs()) != 1 || !slices.Equal(secondRenderer.listServedDepartments(), []string{"media"}) || slices.Contains(pool.workers[0].listServedDepartments(), "media") {
		t.Errorf("got %d charges, and the workers served %v and %v", len(service.ListChargedJobs()), pool.workers[0].listServedDepartments(), secondRenderer.listServedDepartments())
	}
	film.runSpiral("media", "save", "takes/pier/01-video", "--out", "../clip.mp4")
	pool.checkRemoteLog()
}

func TestProjectSwitchesEngineWithinAGate(t *testing.T) {
	t.Parallel()
	team := newTeamWithHook(t)
	pool, owner := team.startWorkers(startTemporal(t, false), 3), team.owner
	var interceptor callInterceptor
	team.onCall.Store(new(func(string) { interceptor.intercept() }))
	owner.disableConcurrency()
	secondMachine := team.cloneRunner()
	// injectInSecondCall starts spiral with args, lets the first model call complete, and runs injectFault during the second.
	injectInSecondCall := func(args []string, injectFault func(*process)) {
		duringFirstCall := interceptor.blockNextCall(t)
		run := owner.startWithEnv(args...)
		var duringCall func(*process, func())
		duringFirstCall(run, func() { duringCall = interceptor.blockNextCall(t) })
		duringCall(run, func() { injectFault(run) })
	}

	injectInSecondCall([]string{"run"}, func(run *process) {
		secondMachine.assertContains(secondMachine.runWithEnv(3, pool.buildRunArgs()...), "another machine, ann-lee's, is running")
		run.stopWithSignal(syscall.SIGKILL)
	})
	injectInSecondCall(pool.buildRunArgs(), func(run *process) {
		secondMachine.assertContains(secondMachine.runWithEnv(3, "run"), "Temporal's workers are running")
		run.interrupt()
	})
	injectInSecondCall([]string{"run"}, func(run *process) { run.interrupt() })
	if closedCount := owner.countEvents("gate.closed"); closedCount != 0 {
		t.Fatalf("%d gates closed before the last change", closedCount)
	}
	injectInSecondCall(pool.buildRunArgs(), func(run *process) {
		// Block the second machine's call. Otherwise it could release its claim before the workers have stopped.
		duringCall := interceptor.blockNextCall(t)
		takeoverRun := secondMachine.startWithEnv("run", "--take-over")
		duringCall(takeoverRun, func() { owner.assertContains(run.requireExitCode(3), "another machine has taken over the run") })
		secondMachine.assertContains(takeoverRun.requireExitCode(0), "Done")
	})
	owner.assertContains(owner.runWithEnv(0, pool.buildRunArgs()...), "Done")
	owner.assertContains(team.checkRemoteLog().readFile("drafts/seals.md"), "We counted 40.")
}
