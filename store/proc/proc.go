// Package proc starts every child process of Spiral.
package proc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Command describes a program to run to completion.
type Command struct {
	Path  string
	Args  []string
	Dir   string
	Env   []string
	Stdin []byte
	// KeepStdinOpen makes [RunContained] keep standard input open after writing Stdin. A program that signals cannot reach, such
	// as one in a container, can then treat EOF as a request to exit.
	KeepStdinOpen bool
	// Foreground attaches the program to the terminal, so that it also receives Ctrl-C.
	Foreground bool
	// OnOutput, if set, is called with each chunk of a contained program's standard output.
	OnOutput func(chunk string)
}

// ExitError reports that a program exited with a non-zero status.
type ExitError struct {
	Program string
	Code    int
	Stderr  string
}

func (e *ExitError) Error() string {
	return fmt.Sprintf("%s exited with %d: %s", e.Program, e.Code, e.Stderr)
}

// Run returns the program's standard output, even if it fails. The program runs in its own process group, so Ctrl-C does not
// interrupt it, and cancelling ctx also kills its children.
func Run(ctx context.Context, command Command) ([]byte, error) {
	cmd := exec.CommandContext(ctx, command.Path, command.Args...)
	var stdout, stderr bytes.Buffer
	cmd.Dir, cmd.Env = command.Dir, command.Env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(command.Stdin), &stdout, &stderr
	cmd.WaitDelay = time.Second
	if !command.Foreground {
		isolateProcess(cmd)
	}
	err := cmd.Run()
	if ctx.Err() == nil {
		err = wrapExitError(command, err, &stderr)
	}
	return stdout.Bytes(), err
}

func wrapExitError(command Command, err error, stderr *bytes.Buffer) error {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &ExitError{Program: command.Path, Code: exit.ExitCode(), Stderr: strings.TrimSpace(stderr.String())}
	}
	return err
}

// FindProgram returns the absolute path of program, so that it can be run from another directory.
func FindProgram(program string) (string, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// WriteProgram writes an executable file. It blocks forks while writing: a child process would inherit the open file, and
// executing a file that is open for writing fails with ETXTBSY.
func WriteProgram(path, text string) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, []byte(text), 0o700)
}
