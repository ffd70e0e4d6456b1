package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"spiral/events"
	"spiral/events/config"
	"spiral/harness/distributed"
	"spiral/harness/project"
	"spiral/harness/temporal"
)

const providerTemplate = `
[[provider]]
name = "local"
base_url = %q
[[price]]
model = "local:writer"
input = 0.01
output = 0.01
`

// temporalWorkload describes one measurement. Each round rewrites sceneCount scenes of every project.
type temporalWorkload struct {
	sceneCount, roundCount int
	modelLatency           time.Duration
}

// cluster is a set of worker processes, with the projects and the servers that they share.
type cluster struct {
	*bench
	model       *httpModel
	engine      distributed.Engine
	address     string
	projectDirs []string
	// departmentCount is the number of departments that a scene wakes. concurrency limits each worker's concurrent wakes.
	departmentCount, concurrency int
	workers                      []*exec.Cmd
}

func (b *bench) withCluster(ctx context.Context, projectCount, departmentCount, concurrency int, callback func(*cluster) error) error {
	c := &cluster{bench: b, model: &httpModel{text: b.text.cloneAt(0)}, departmentCount: departmentCount, concurrency: concurrency}
	server := httptest.NewServer(c.model)
	defer server.Close()
	for range projectCount {
		if err := c.addProject(ctx, server.URL); err != nil {
			return err
		}
	}
	return b.withTemporal(ctx, func(address string) (err error) {
		c.address = address
		if c.engine, err = temporal.Dial(ctx, distributed.ServerOptions{Address: address}, slog.New(slog.DiscardHandler)); err != nil {
			return err
		}
		defer c.engine.Close()
		defer c.killWorkers()
		if err := c.startWorker(ctx); err != nil {
			return err
		}
		// The first run opens the gate, and is not timed.
		if _, err := c.runRound(ctx, 0); err != nil {
			return err
		}
		return callback(c)
	})
}

// measureWakeRate returns wakes per second, counting only the time from the start of each round's runs to their end.
func (c *cluster) measureWakeRate(ctx context.Context, workerCount int, workload temporalWorkload) (rate measurement, err error) {
	for len(c.workers) < workerCount && err == nil {
		err = c.startWorker(ctx)
	}
	c.model.latencyNanoseconds.Store(int64(workload.modelLatency))
	c.model.callCount.Store(0)
	var totalTime, roundTime time.Duration
	for i := 0; i < workload.roundCount && err == nil; i++ {
		roundTime, err = c.runRound(ctx, workload.sceneCount)
		totalTime += roundTime
	}
	wakeCount := int64(len(c.projectDirs) * workload.roundCount * workload.sceneCount * c.departmentCount)
	if callCount := c.model.callCount.Load(); err == nil && callCount != 2*wakeCount {
		err = fmt.Errorf("%d wakes made %d calls, expected two per wake", wakeCount, callCount)
	}
	return newRate(wakeCount, totalTime), err
}

// addProject creates a project, and publishes it to a sibling bare repository that has the hook.
func (c *cluster) addProject(ctx context.Context, modelURL string) error {
	council := newFanOutCouncil(c.model.text)
	for _, name := range departments[c.departmentCount:] {
		council[departmentPath(name, "subscriptions.toml")] = ""
	}
	dir, err := c.createProject(ctx, c.tempDir, council)
	if err != nil {
		return err
	}
	c.projectDirs = append(c.projectDirs, dir)
	// Commit the model setting with the spiral command, because this program does not link the provider that validates it.
	settings := config.WithSetting(council[events.SettingsFile], "", "model", "local:writer") + fmt.Sprintf(providerTemplate, modelURL)
	if err := (fileSet{events.SettingsFile: settings}).writeTo(dir); err != nil {
		return err
	}
	return runCommands(ctx, c.spiralCommand(dir, "commit"), command{"git", "init", "-q", "--bare", dir + ".git"},
		command{c.spiralPath, "hooks", "install", dir + ".git"}, c.spiralCommand(dir, "publish", dir+".git"))
}

// startWorker starts a worker with its own clone of every project, and waits until it is ready.
func (c *cluster) startWorker(ctx context.Context) error {
	workerCommand := command{c.spiralPath, "worker", "--address", c.address, "--concurrency", strconv.Itoa(c.concurrency)}
	for _, dir := range c.projectDirs {
		cloneDir := fmt.Sprintf("%s-worker-%d", dir, len(c.workers))
		if err := runCommands(ctx, command{"git", "clone", "-q", dir + ".git", cloneDir}); err != nil {
			return err
		}
		workerCommand = append(workerCommand, cloneDir)
	}
	logFile, err := os.Create(c.tempPath(fmt.Sprintf("worker-%d.log", len(c.workers))))
	if err != nil {
		return err
	}
	process := workerCommand.newProcess(ctx)
	process.Stderr = logFile
	if err := errors.Join(process.Start(), logFile.Close()); err != nil {
		return err
	}
	c.workers = append(c.workers, process)
	var output []byte
	for start := time.Now(); ctx.Err() == nil && time.Since(start) < time.Minute; time.Sleep(50 * time.Millisecond) {
		if output, err = os.ReadFile(logFile.Name()); err != nil || bytes.Contains(output, []byte(`"msg":"Started Worker"`)) {
			return err
		}
	}
	return fmt.Errorf("timed out waiting for a worker to start:\n%s", output)
}

func (c *cluster) killWorkers() {
	for _, process := range c.workers {
		_, _ = process.Process.Kill(), process.Wait() // ignore the errors: Wait always fails for a killed process
	}
}

// runRound pushes rewrites of sceneCount scenes of every project, and times the runs that process them.
func (c *cluster) runRound(ctx context.Context, sceneCount int) (time.Duration, error) {
	var requests []distributed.RunRequest
	for _, dir := range c.projectDirs {
		if err := runCommands(ctx, c.spiralCommand(dir, "sync")); err != nil {
			return 0, err
		}
		err := c.withProject(ctx, dir, func(p *project.Project) (err error) {
			for scene := 0; scene < sceneCount && err == nil; scene++ {
				err = rewriteScene(ctx, p, scene, c.model.text)
			}
			requests = append(requests, distributed.RunRequest{Project: distributed.NewProjectID(p.Gateway), Queue: distributed.DefaultQueue})
			return err
		})
		if err != nil {
			return 0, err
		}
		if err := runCommands(ctx, c.spiralCommand(dir, "sync")); err != nil {
			return 0, err
		}
	}
	return timeFunc(func() error {
		var group errgroup.Group
		for _, request := range requests {
			group.Go(func() error { return c.executeRun(ctx, request) })
		}
		return group.Wait()
	})
}

func (c *cluster) executeRun(ctx context.Context, request distributed.RunRequest) error {
	if err := c.engine.StartRun(ctx, request); err != nil {
		return err
	}
	status, err := c.engine.AwaitEnd(ctx, request.Project)
	if blockedCount := len(status.State.Scheduler.Blocked.Blockers); blockedCount > 0 {
		return fmt.Errorf("the run ended with %d blocked tasks", blockedCount)
	}
	return errors.Join(err, status.Problem.Err())
}
