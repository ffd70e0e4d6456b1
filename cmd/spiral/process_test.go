//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// waitTimeout prevents a failing test from hanging. No test asserts a duration.
const waitTimeout = 2 * time.Minute

// process is a background spiral process. It has its own process group, as it would if a shell had started it.
type process struct {
	shell
	command    *exec.Cmd
	outputPath string
	exited     chan struct{}
	exitCode   int
}

func (s shell) startSpiral(t *testing.T, args ...string) *process {
	return s.startCommand(t, s.newCommand("spiral", args...))
}

func (s shell) startCommand(t *testing.T, command *exec.Cmd) *process {
	p := &process{shell: s, command: command, outputPath: filepath.Join(t.TempDir(), "output"), exited: make(chan struct{})}
	output, err := os.Create(p.outputPath)
	s.requireNoError(err)
	defer output.Close()
	p.command.Stdout, p.command.Stderr = output, output
	p.command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	s.requireNoError(p.command.Start())
	go func() {
		p.exitCode = exitCode(p.command.Wait())
		close(p.exited)
	}()
	t.Cleanup(func() { p.stopWithSignal(syscall.SIGKILL) })
	return p
}

func (p *process) readOutput() string { return p.readFile(p.outputPath) }

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// waitUntil returns once condition is true, and fails if the process exits first.
func (p *process) waitUntil(description string, condition func() bool) {
	for start := time.Now(); ; time.Sleep(min(200*time.Microsecond+time.Since(start)/100, 20*time.Millisecond)) {
		exited := p.hasExited()
		if condition() {
			return
		}
		if exited || time.Since(start) > waitTimeout {
			p.Fatalf("timed out or exited while waiting for %s:\n%s", description, p.readOutput())
		}
	}
}

func (p *process) waitForOutput(text string, count int) {
	p.waitUntil(text, func() bool { return strings.Count(p.readOutput(), text) >= count })
}

// stopWithSignal signals the process and returns its exit code.
func (p *process) stopWithSignal(signal syscall.Signal) int {
	if !p.hasExited() {
		_ = syscall.Kill(-p.command.Process.Pid, signal) // the process may have just exited
	}
	return p.waitForExit()
}

func (p *process) waitForExit() int {
	p.waitUntil("the process to end", p.hasExited)
	return p.exitCode
}
