package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// A LimitedFunction runs in a child process of this executable, so that it can be stopped at a memory or time limit. It is for
// parsers of untrusted input that cannot bound their own work. Its package must call Serve from init.
type LimitedFunction struct {
	// Name is unique among the executable's functions.
	Name string
	Run  func(arguments []string, input []byte) ([]byte, error)
	// MaxMemoryBytes limits the memory that the child allocates. The Linux kernel enforces it. On other systems, the child polls
	// its usage and can exceed the limit briefly.
	MaxMemoryBytes int64
	// MaxCPUTime applies only on Linux. Timeout limits the elapsed time.
	MaxCPUTime, Timeout time.Duration
}

// The errors of a LimitedFunction that was stopped.
var (
	ErrMemoryLimit = errors.New("the memory limit was exceeded")
	ErrTimeLimit   = errors.New("the time limit was exceeded")
)

// functionVariable is the environment variable that names the function to serve.
const functionVariable = "SPIRAL_LIMITED_FUNCTION"

// The child's exit codes. The Go runtime also exits with exitMemoryLimit if an allocation fails or a stack overflows.
const (
	exitFailure     = 1
	exitMemoryLimit = 2
	exitTimeLimit   = 3
)

const memoryPollInterval = 5 * time.Millisecond

// Call returns the result of f.Run in a child process. An error or a panic of f.Run becomes an [ExitError].
func (f *LimitedFunction) Call(ctx context.Context, arguments []string, input []byte) ([]byte, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, f.Timeout, ErrTimeLimit)
	defer cancel()
	output, err := RunContained(ctx, Command{Path: executable, Args: arguments, Env: []string{functionVariable + "=" + f.Name}, Stdin: input}, f.MaxMemoryBytes)
	if exit, ok := errors.AsType[*ExitError](err); ok {
		switch exit.Code {
		case exitMemoryLimit:
			return nil, ErrMemoryLimit
		case exitTimeLimit:
			return nil, ErrTimeLimit
		}
	}
	return output, err
}

// Serve runs f and exits if Call started this process for f. Otherwise it does nothing.
func (f *LimitedFunction) Serve() {
	if os.Getenv(functionVariable) != f.Name {
		return
	}
	if err := f.runWithLimits(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(exitFailure)
	}
	os.Exit(0)
}

func (f *LimitedFunction) runWithLimits() (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v", value)
		}
	}()
	// Collect garbage well below the limit, so that only live memory reaches it.
	debug.SetGCPercent(100)
	debug.SetMemoryLimit(f.MaxMemoryBytes * 3 / 4)
	if err := f.setKernelLimits(); err != nil {
		return err
	}
	go exitAtMemoryLimit(f.MaxMemoryBytes)
	input, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	output, err := f.Run(os.Args[1:], input)
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(output)
	return err
}

func exitAtMemoryLimit(maxBytes int64) {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for range time.Tick(memoryPollInterval) {
		if metrics.Read(samples); int64(samples[0].Value.Uint64()-samples[1].Value.Uint64()) > maxBytes {
			os.Exit(exitMemoryLimit)
		}
	}
}
