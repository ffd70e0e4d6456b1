package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// command is a program and its arguments.
type command []string

func gitCommand(dir string, args ...string) command {
	return append(command{"git", "-C", dir}, args...)
}

func (b *bench) spiralCommand(dir string, args ...string) command {
	return append(command{b.spiralPath, "-C", dir}, args...)
}

func (c command) newProcess(ctx context.Context) *exec.Cmd {
	return exec.CommandContext(ctx, c[0], c[1:]...)
}

func runCommands(ctx context.Context, commands ...command) error {
	for _, c := range commands {
		if err := runProcess(c.newProcess(ctx)); err != nil {
			return err
		}
	}
	return nil
}

// runProcess runs process to completion. A returned error includes its standard error.
func runProcess(process *exec.Cmd) error {
	var stderr bytes.Buffer
	process.Stderr = &stderr
	if err := process.Run(); err != nil {
		return fmt.Errorf("%s: %w\n%s", process, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return nil
}

// readOutput runs process to completion, and returns its standard output without surrounding white space.
func readOutput(process *exec.Cmd) (string, error) {
	var stdout strings.Builder
	process.Stdout = &stdout
	err := runProcess(process)
	return strings.TrimSpace(stdout.String()), err
}

// withProcess starts c, calls callback with its standard output, and kills the process. It returns the total CPU time.
func withProcess(ctx context.Context, c command, callback func(stdout *bufio.Scanner) error) (cpuTime time.Duration, err error) {
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	process := c.newProcess(ctx)
	var stderr strings.Builder
	process.Stderr = &stderr
	stdout, err := process.StdoutPipe()
	if err != nil {
		return 0, err
	}
	if err := process.Start(); err != nil {
		return 0, err
	}
	err = callback(bufio.NewScanner(stdout))
	kill()
	// Wait always fails for a killed process, so its error matters only if there is no exit status.
	if waitErr := process.Wait(); process.ProcessState == nil {
		return 0, errors.Join(err, waitErr)
	}
	if err != nil {
		return 0, fmt.Errorf("%w\n%s", err, &stderr)
	}
	return process.ProcessState.UserTime() + process.ProcessState.SystemTime(), nil
}

func isInstalled(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}
