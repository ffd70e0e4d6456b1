package cli_test

import (
	"context"
	"strings"
	"sync"
	"time"

	"spiral/cmd/internal/cli"
)

// waitTimeout prevents a failing test from hanging. No test asserts a duration.
const waitTimeout = 2 * time.Minute

// backgroundCommand is a command that runs in a goroutine until it exits or is interrupted.
type backgroundCommand struct {
	shell
	cancel   context.CancelFunc
	exited   chan struct{}
	exitCode int

	mu     sync.Mutex
	output strings.Builder
}

func (s shell) startSpiral(args ...string) *backgroundCommand {
	ctx, cancel := context.WithCancel(s.t.Context())
	c := &backgroundCommand{shell: s, cancel: cancel, exited: make(chan struct{})}
	registry, env := s.newEnvironment()
	go func() {
		defer close(c.exited)
		c.exitCode = registry.Execute(ctx, env, cli.Streams{In: strings.NewReader(""), Out: c, Err: c}, args)
	}()
	s.t.Cleanup(func() { c.interruptAndWait() })
	return c
}

// Write collects stdout and stderr.
func (c *backgroundCommand) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.output.Write(data)
}

func (c *backgroundCommand) readOutput() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.output.String()
}

// waitUntil returns once condition is true, and fails the test if the command exits first.
func (c *backgroundCommand) waitUntil(description string, condition func() bool) {
	c.t.Helper()
	timeout := time.After(waitTimeout)
	for !condition() {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-timeout:
			c.t.Fatalf("timed out waiting for %s:\n%s", description, c.readOutput())
		case <-c.exited:
			if !condition() {
				c.t.Fatalf("exit code %d while waiting for %s:\n%s", c.exitCode, description, c.readOutput())
			}
			return
		}
	}
}

func (c *backgroundCommand) waitForOutput(text string, count int) {
	c.t.Helper()
	c.waitUntil(text, func() bool { return strings.Count(c.readOutput(), text) >= count })
}

func (c *backgroundCommand) waitForExit() (exitCode int) {
	select {
	case <-c.exited:
	case <-time.After(waitTimeout):
		c.t.Fatalf("timed out waiting for the command to exit:\n%s", c.readOutput())
	}
	return c.exitCode
}

// interruptAndWait cancels the command's context, as the first SIGINT does.
func (c *backgroundCommand) interruptAndWait() (exitCode int) {
	c.cancel()
	return c.waitForExit()
}
