package main

import (
	"os"
	"syscall"
)

// readPeakMemory returns 0, because Windows does not report the peak memory of a process that has exited.
func readPeakMemory(*os.ProcessState) int64 { return 0 }

// prepareUnprivilegedUser returns the default attributes, because pg_ctl drops administrator privileges itself.
func prepareUnprivilegedUser(string) (*syscall.SysProcAttr, error) {
	return new(syscall.SysProcAttr), nil
}
