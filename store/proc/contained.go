package proc

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"time"
)

const (
	maxStderrBytes = 16 << 10
	// drainTimeout is how long to wait for output from a process that has left its process group.
	drainTimeout = 5 * time.Second
)

// ErrTooMuchOutput means that a program was killed for exceeding its output limit.
var ErrTooMuchOutput = errors.New("the program exceeded its output limit")

// RunContained is like Run for an untrusted program. The program receives only the variables in command.Env, and may write at
// most maxOutputBytes to stdout. Its child processes are killed when it exits or when Spiral exits.
func RunContained(ctx context.Context, command Command, maxOutputBytes int64) ([]byte, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stdout, err := newPipeCapture(func(pipe io.Reader, buffer *bytes.Buffer) error {
		_, err := io.CopyN(buffer, io.TeeReader(pipe, callbackWriter(command.OnOutput)), maxOutputBytes+1)
		if err == nil {
			buffer.Truncate(buffer.Len() - 1)
			cancel(ErrTooMuchOutput)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	stderr, err := newPipeCapture(captureTail)
	if err != nil {
		return nil, errors.Join(err, stdout.waitAndClose())
	}
	cmd := exec.CommandContext(ctx, command.Path, command.Args...)
	cmd.Dir, cmd.Env = command.Dir, append([]string{}, command.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(command.Stdin), stdout.writer, stderr.writer
	run := runInGroup
	if command.KeepStdinOpen {
		run = runWithOpenStdin
	}
	err = errors.Join(run(cmd), stdout.waitAndClose(), stderr.waitAndClose())
	if err != nil && ctx.Err() != nil || errors.Is(context.Cause(ctx), ErrTooMuchOutput) {
		return stdout.buffer.Bytes(), context.Cause(ctx)
	}
	return stdout.buffer.Bytes(), wrapExitError(command, err, &stderr.buffer)
}

func runWithOpenStdin(cmd *exec.Cmd) error {
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reader.Close()
	defer writer.Close()
	go func(input io.Reader) { _, _ = io.Copy(writer, input) }(cmd.Stdin) // the program reports missing input itself
	cmd.Stdin = reader
	return runInGroup(cmd)
}

type callbackWriter func(chunk string)

func (callback callbackWriter) Write(chunk []byte) (int, error) {
	if callback != nil {
		callback(string(chunk))
	}
	return len(chunk), nil
}

func runInGroup(cmd *exec.Cmd) error {
	// WaitDelay applies only if a child process keeps unread standard input open.
	cmd.WaitDelay = time.Second
	kill, err := startInGroup(cmd)
	if err != nil {
		return err
	}
	if err = cmd.Wait(); errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	return errors.Join(err, kill())
}

// pipeCapture reads a pipe in the background. With the pipes of os/exec, Wait would also wait for every child process that
// inherited the output.
type pipeCapture struct {
	reader, writer *os.File
	buffer         bytes.Buffer
	done           chan error
}

func newPipeCapture(read func(pipe io.Reader, buffer *bytes.Buffer) error) (*pipeCapture, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	d := &pipeCapture{reader: reader, writer: writer, done: make(chan error, 1)}
	go func() { d.done <- read(reader, &d.buffer) }()
	return d, nil
}

func (d *pipeCapture) waitAndClose() error {
	defer d.reader.Close()
	defer time.AfterFunc(drainTimeout, func() { d.reader.Close() }).Stop()
	closeErr := d.writer.Close()
	if err := <-d.done; !errors.Is(err, io.EOF) && !errors.Is(err, os.ErrClosed) {
		return errors.Join(closeErr, err)
	}
	return closeErr
}

// captureTail keeps the last maxStderrBytes bytes of pipe, where a program usually reports its failure.
func captureTail(pipe io.Reader, buffer *bytes.Buffer) error {
	for {
		_, err := io.CopyN(buffer, pipe, maxStderrBytes)
		buffer.Next(max(buffer.Len()-maxStderrBytes, 0))
		if err != nil {
			return err
		}
	}
}
