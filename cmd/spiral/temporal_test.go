//go:build unix

package main

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	enums "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"
	"google.golang.org/protobuf/proto"

	"spiral/harness/temporal/temporaltest"
)

func TestWorkersProduceTheSameArtifactsAsALocalRun(t *testing.T) {
	t.Parallel()
	server, localFilm := startTemporal(t, false), newShell(t).initFilm()
	localFilm.runSpiral("run", "--take-guesses")
	film := modelProject{newShell(t).initFilm(), &recordedModel{t: t}, nil}
	pool := publishWithHook(film).startWorkers(server, 3)
	film.assertContains(film.runWithEnv(0, pool.buildRunArgs("--take-guesses")...), "post closed", "Done")
	film.requireEqual("the artifacts", film.listArtifacts(), localFilm.listArtifacts())
	pool.checkRemoteLog()
	film.requireCleanCheckout()
	hasLoggedBatch := false
	for _, worker := range pool.workers {
		if len(worker.listServedDepartments()) == 0 {
			t.Error("a worker completed no task")
		}
		hasLoggedBatch = hasLoggedBatch || slices.ContainsFunc(worker.parseLogLines(), func(line logLine) bool { return len(line.Tasks) > 1 })
	}
	if !hasLoggedBatch {
		t.Error("no worker logged more than one task of a batch")
	}

	histories, maxEventCount, continuedAsNew := readHistories(t, server)
	if !continuedAsNew || maxEventCount > 1000 || !strings.Contains(histories, "camera/coverage/stern") {
		t.Errorf("the longest history has %d events; continued as new: %t", maxEventCount, continuedAsNew)
	}
	for _, path := range splitLines(film.runGit("ls-files", "*.md", "*.fountain")) {
		for _, line := range splitLines(film.readFile(path)) {
			if len(line) > 24 && strings.Count(line, " ") > 2 && strings.Contains(histories, line[:24]) {
				t.Errorf("a workflow history contains text from %s: %s", path, line)
			}
		}
	}
}

// readHistories returns the serialized events of all workflows, the length of the longest history, and whether any workflow
// continued as new.
func readHistories(t *testing.T, server *temporaltest.Server) (histories string, maxEventCount int, continuedAsNew bool) {
	requireNoError := newShell(t).requireNoError
	c, err := client.Dial(client.Options{HostPort: server.Address, Logger: sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	requireNoError(err)
	defer c.Close()
	listing, err := c.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{})
	requireNoError(err)
	var data []byte
	for _, info := range listing.Executions {
		history := c.GetWorkflowHistory(t.Context(), info.Execution.WorkflowId, info.Execution.RunId, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
		for count := 1; history.HasNext(); count++ {
			event, err := history.Next()
			requireNoError(err)
			data, err = proto.MarshalOptions{}.MarshalAppend(data, event)
			requireNoError(err)
			maxEventCount, continuedAsNew = max(maxEventCount, count), continuedAsNew || event.EventType == enums.EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW
		}
	}
	return string(data), maxEventCount, continuedAsNew
}

func (p *process) hasOutput(text string) bool { return strings.Contains(p.readOutput(), text) }

func (p *process) fetchPath(path string) (status int, body string) {
	lines := p.parseLogLines()
	response, err := http.Get(lines[slices.IndexFunc(lines, func(line logLine) bool { return line.URL != "" })].URL + path)
	p.requireNoError(err)
	text, err := io.ReadAll(response.Body)
	p.requireNoError(errors.Join(err, response.Body.Close()))
	return response.StatusCode, string(text)
}

func TestDetachedWatchSurvivesWorkerAndServerRestarts(t *testing.T) {
	t.Parallel()
	team := newTeamWithHook(t)
	server, owner := startTemporal(t, false), team.owner
	pool := team.startWorkers(server, 0)
	owner.replaceInFile("pitches/ferry.md", "\n", " Ask about bylines.\n")
	owner.runSpiral("commit")
	owner.assertContains(owner.runWithEnv(1, pool.buildRunArgs("--namespace", "films")...), `no namespace "films"`)
	owner.assertContains(owner.runWithEnv(2, pool.buildRunArgs("--route", "grips=gpu")...), "editor, writer, checker, media")
	owner.assertContains(team.cloneRemote().runWithEnv(1, append([]string{"worker"}, pool.connectionFlags()...)...), "no department's key")
	owner.assertContains(owner.runWithEnv(0, pool.buildRunArgs("--detach", "--route", "writer=desk")...), "no worker serves the task queue", "The workers watch")

	// These machines have no clone, and each has only the keys of the given departments.
	newMachine := func(departments ...string) modelProject {
		return modelProject{newShell(t), owner.recordedModel, []string{"SPIRAL_KEYS=" + owner.runSpiral(append([]string{"key", "export"}, departments...)...)}}
	}
	editorArgs := []string{team.url, "--poll", "500ms", "--listen", "127.0.0.1:0"}
	editorMachine := newMachine("editor", "checker")
	editor, writer := pool.startWorker(editorMachine, editorArgs...), pool.startWorker(newMachine("writer"), team.url, "--task-queue", "desk")
	editor.waitUntil("the watch to become idle", func() bool { return editor.hasOutput(`"msg":"idle"`) })
	if status, body := editor.fetchPath("/healthz"); status != http.StatusOK {
		t.Errorf("/healthz returned %d: %s", status, body)
	}
	if _, metrics := editor.fetchPath("/metrics"); !regexp.MustCompile(`(?m)^spiral_work_total\{outcome="done"\} [1-9]`).MatchString(metrics) {
		t.Errorf("the metrics have no completed work:\n%s", metrics)
	}

	// Stop the worker, to check that the watch keeps waiting for the answer while no worker is running.
	editor.stopWithSignal(syscall.SIGTERM)
	owner.assertContains(editor.requireExitCode(0), `"msg":"stopped"`)
	owner.runSpiral("sync")
	owner.runSpiral("answer", owner.findFirstAsk(), "yes")
	owner.runSpiral("sync")
	editor = pool.startWorker(editorMachine, editorArgs...)
	editor.waitForOutput(`"msg":"idle"`, 1)
	owner.runSpiral("sync")
	owner.assertContains(owner.runSpiral("status", "--json"), `"done":true`)

	// A worker that has served the watch restarts it on a server that has lost its state.
	server.Kill()
	if status, body := editor.fetchPath("/healthz"); status != http.StatusServiceUnavailable || !strings.Contains(body, "cannot be reached") {
		t.Errorf("without Temporal, /healthz returned %d: %s", status, body)
	}
	owner.requireNoError(server.Start(t.Context()))
	owner.runSpiral("note", "drafts/library.md", "Mention gulls.")
	owner.runSpiral("sync")
	// The worker logs a batch under its first task, so only the note's revision is logged under this one.
	writer.waitForOutput("writer/draft/library", 1)
	owner.assertContains(owner.runWithEnv(0, pool.buildRunArgs("--route", "writer=desk")...), "Done")
	owner.assertContains(team.auditRemote().readFile("drafts/library.md"), "gulls")
	if !slices.Equal(writer.listServedDepartments(), []string{"writer"}) || slices.Contains(editor.listServedDepartments(), "writer") {
		t.Errorf("the workers served %v and %v", editor.listServedDepartments(), writer.listServedDepartments())
	}
}

func TestRunInterruptedBeforeAnyWorkerStartsMakesNoCall(t *testing.T) {
	t.Parallel()
	pool := newTeamWithHook(t).startWorkers(startTemporal(t, false), 0)
	owner := pool.owner
	owner.assertContains(owner.runWithEnv(0, pool.buildRunArgs("--detach", "--task-queue", "mistyped")...), "no worker serves the task queue mistyped")
	run := owner.startWithEnv(pool.buildRunArgs()...)
	run.waitForOutput("no worker serves the task queue "+t.Name(), 1)
	owner.assertContains(run.interrupt(), "have not confirmed that they stopped")

	// The worker receives the request to run and the request to stop together.
	pool.startWorker(pool.cloneRunner()).waitForOutput(`"over":true`, 1)
	if callCount := len(owner.ListExchanges()); callCount > 0 {
		t.Errorf("%d calls were made after the interrupt", callCount)
	}
}

func TestUnreachableServerAndInvalidFlagsAreReported(t *testing.T) {
	t.Parallel()
	stoppedServer, err := temporaltest.New(t.TempDir())
	owner := newTeamWithHook(t).owner
	owner.requireNoError(err)
	owner.assertContains(owner.requireRejected(1, "run", "--engine", "temporal", "--address", stoppedServer.Address), "Temporal at "+stoppedServer.Address+" cannot be reached", "TEMPORAL_ADDRESS")
	owner.variables = []string{"TEMPORAL_ADDRESS=" + stoppedServer.Address}
	owner.assertContains(owner.runWithEnv(1, "worker"), "Temporal at "+stoppedServer.Address+" cannot be reached")
	owner.variables = append(owner.variables, "TEMPORAL_TLS_CLIENT_CERT_PATH=absent.pem")
	owner.assertContains(owner.runWithEnv(1, "worker"), "invalid Temporal settings")

	for expected, args := range map[string][]string{
		`unknown engine "cloud"`: {"run", "--engine", "cloud"},
		"--address applies only": {"run"},
		"require the remote":     {"run", "--engine", "temporal", "--offline"},
		"must be positive":       {"worker", "--concurrency", "0"},
	} {
		owner.assertContains(owner.requireRejected(2, append(args, "--address", stoppedServer.Address)...), expected)
	}
	owner.assertContains(owner.requireRejected(2, "key", "export", "grips"), "editor, writer, checker")
	owner.assertContains(newShell(t).initFilm().requireRejected(1, "run", "--engine", "temporal", "--address", stoppedServer.Address), "spiral publish")
}
