package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

// RunInteractive starts an untrusted program like [RunContained], and passes its standard input and output to converse. It kills the
// program and its children when converse returns or ctx ends. An error from converse is returned with the program's last message.
func RunInteractive(ctx context.Context, command Command, converse func(stdin io.WriteCloser, stdout io.ReadCloser) error) error {
	stdout, stdoutWriter, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdout.Close()
	defer stdoutWriter.Close()
	stderr, err := newPipeCapture(captureTail)
	if err != nil {
		return err
	}
	cmd := exec.Command(command.Path, command.Args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = command.Dir, append([]string{}, command.Env...), stdoutWriter, stderr.writer
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return errors.Join(err, stderr.waitAndClose())
	}
	kill, err := startInGroup(cmd)
	if err != nil {
		return errors.Join(err, stderr.waitAndClose())
	}
	stdoutWriter.Close()
	// Close the pipes when ctx ends, because converse may be blocked on a program that neither reads nor writes.
	defer context.AfterFunc(ctx, func() { _, _ = stdin.Close(), stdout.Close() })()
	converseErr := converse(stdin, stdout)
	killErr := kill()
	_, _ = cmd.Process.Kill(), cmd.Wait() // the program may have left its process group, and its exit status is that of the kill
	if err := errors.Join(killErr, stderr.waitAndClose()); converseErr == nil {
		return err
	}
	message := stderr.buffer.String()
	if len(message) == maxStderrBytes {
		_, message, _ = strings.Cut(message, "\n") // a partial line could contain part of a secret, which cannot be redacted
	}
	if message = strings.TrimSpace(message); message != "" {
		return fmt.Errorf("%w; its standard error: %s", converseErr, message)
	}
	return converseErr
}
