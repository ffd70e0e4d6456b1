//go:build !race

package proc

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

// setKernelLimits applies the limits of f to this process. The race detector's shadow memory and slowdown would exceed them.
func (f *LimitedFunction) setKernelLimits() error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGXCPU)
	go func() {
		<-signals
		os.Exit(exitTimeLimit)
	}()
	for resource, value := range map[int]uint64{syscall.RLIMIT_DATA: uint64(f.MaxMemoryBytes), syscall.RLIMIT_CPU: uint64(f.MaxCPUTime.Seconds())} {
		var limit syscall.Rlimit
		if err := syscall.Getrlimit(resource, &limit); err != nil {
			return fmt.Errorf("reading resource limit %d: %w", resource, err)
		}
		limit.Cur = min(limit.Cur, value)
		if err := syscall.Setrlimit(resource, &limit); err != nil {
			return fmt.Errorf("setting resource limit %d to %d: %w", resource, limit.Cur, err)
		}
	}
	return nil
}
