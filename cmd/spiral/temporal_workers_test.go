//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"spiral/events"
	"spiral/harness/temporal/temporaltest"
)

func startTemporal(t *testing.T, isDurable bool) *temporaltest.Server {
	requireProgram(t, temporaltest.Program)
	server, err := temporaltest.New(t.TempDir())
	if err == nil {
		server.IsDurable = isDurable
		t.Cleanup(server.Kill)
		err = server.Start(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return server
}

// publishWithHook publishes the project of owner to a new bare repository with the pre-receive hook.
func publishWithHook(owner modelProject) *team {
	server := newShell(owner.t)
	server.runGit("init", "-q", "--bare", "remote.git")
	server.runSpiral("hooks", "install", "remote.git")
	owner.runSpiral("publish", server.resolvePath("remote.git"))
	return &team{owner: owner, url: server.resolvePath("remote.git")}
}

// workerPool holds a team's workers. Each has a separate clone and home directory, and their task queue is the test's name.
type workerPool struct {
	*team
	server  *temporaltest.Server
	workers []*process
}

func (team *team) startWorkers(server *temporaltest.Server, workerCount int) *workerPool {
	c := &workerPool{team: team, server: server}
	for range workerCount {
		c.startWorker(team.cloneRunner())
	}
	return c
}

func (c *workerPool) connectionFlags() []string {
	return []string{"--address", c.server.Address, "--task-queue", c.owner.t.Name()}
}

func (c *workerPool) startWorker(machine modelProject, args ...string) *process {
	worker := machine.startWithEnv(slices.Concat([]string{"worker"}, c.connectionFlags(), args)...)
	worker.waitForOutput(`"msg":"serving"`, 1)
	c.workers = append(c.workers, worker)
	c.owner.t.Cleanup(func() {
		if c.owner.t.Failed() {
			c.owner.t.Log(worker.readOutput())
		}
	})
	return worker
}

// buildRunArgs returns the arguments of a `spiral run` on the pool's workers.
func (c *workerPool) buildRunArgs(args ...string) []string {
	return slices.Concat([]string{"run", "--engine", "temporal"}, c.connectionFlags(), args)
}

func (c *workerPool) hasWorkerOutput(text string) bool {
	return slices.ContainsFunc(c.workers, func(worker *process) bool { return worker.hasOutput(text) })
}

func (p modelProject) startWithEnv(args ...string) *process {
	command := p.newCommand("spiral", args...)
	command.Env = append(command.Env, p.variables...)
	return p.startCommand(p.t, command)
}

// requireExitCode waits for the process, fails unless it exits with expectedCode, and returns its output.
func (p *process) requireExitCode(expectedCode int) string {
	if p.waitForExit() != expectedCode {
		p.Fatalf("%q exited with code %d, expected %d:\n%s", p.command.Args, p.exitCode, expectedCode, p.readOutput())
	}
	return p.readOutput()
}

func (p *process) interrupt() string {
	p.stopWithSignal(syscall.SIGINT)
	return p.requireExitCode(130)
}

// logLine is one JSON line of a worker's log.
type logLine struct {
	Msg, Task, URL string
	Tasks          []events.TaskID
}

func (p *process) parseLogLines() []logLine { return decodeLines[logLine](p.shell, p.readOutput()) }

// listServedDepartments returns the sorted departments for which the worker has completed a task.
func (p *process) listServedDepartments() (departments []string) {
	for _, line := range p.parseLogLines() {
		if line.Msg == "work done" {
			departments = append(departments, events.TaskID(line.Task).Department())
		}
	}
	slices.Sort(departments)
	return slices.Compact(departments)
}

// listRemoteEvents returns the events of main in the remote repository, oldest first.
func (team *team) listRemoteEvents() (remoteEvents []events.Event) {
	for message := range strings.SplitSeq(team.owner.runGit("--git-dir", team.url, "log", "--reverse", "-z", "--format=%B", "main"), "\x00") {
		if message != "" {
			event, err := events.Decode([]byte(message))
			team.owner.requireNoError(err)
			remoteEvents = append(remoteEvents, event)
		}
	}
	return remoteEvents
}

// checkRemoteLog returns a new clone. It fails unless the log verifies, has a reservation for every served call, has no
// duplicate event, and pays for no request that already has a response.
func (team *team) checkRemoteLog() modelProject {
	t, freshClone := team.owner.t, team.cloneRemote()
	freshClone.runSpiral("verify")
	requestByEventID, isAnswered, seenSignatures := map[events.ID]events.Hash{}, map[events.Hash]bool{}, map[string]bool{}
	for _, event := range team.listRemoteEvents() {
		switch body := event.Payload.(type) {
		case *events.Reservation:
			if requestByEventID[event.ID] = body.Request; isAnswered[body.Request] {
				t.Errorf("event %s reserves for a request that already has a response", event.ID)
			}
		case *events.Settlement:
			if request := requestByEventID[event.Cause]; body.Problem == "" && isAnswered[request] {
				t.Errorf("event %s is a second response to one request", event.ID)
			} else if body.Problem == "" {
				isAnswered[request] = true
			}
		case *events.Wake, *events.Revision, *events.Flag, *events.Ask, *events.GateOpening, *events.GateClosing:
			payload, _ := json.Marshal(body) // marshalling a payload cannot fail
			if signature := fmt.Sprint(event.Type(), event.Cause, event.Target, string(payload)); seenSignatures[signature] {
				t.Errorf("event %s is a duplicate: %s", event.ID, signature)
			} else {
				seenSignatures[signature] = true
			}
		}
	}
	if servedCount := len(freshClone.ListExchanges()); servedCount > len(requestByEventID) {
		t.Errorf("%d calls were served, and %d reserved", servedCount, len(requestByEventID))
	}
	return freshClone
}
