//go:build unix

package main

import (
	"errors"
	"os"
	"os/user"
	"runtime"
	"strconv"
	"syscall"
)

// readPeakMemory returns the maximum RSS, in bytes, of a process and the descendants that it waited for.
func readPeakMemory(state *os.ProcessState) int64 {
	resourceUsage, ok := state.SysUsage().(*syscall.Rusage)
	if !ok {
		return 0
	}
	maxRSS := int64(resourceUsage.Maxrss) //nolint:unconvert // Maxrss has 32 bits on some systems
	if runtime.GOOS == "darwin" {
		return maxRSS
	}
	return maxRSS << 10
}

// prepareUnprivilegedUser returns the attributes for a child process that must not run as root.
// If this process is root, they select the user "nobody", who becomes the owner of dir.
func prepareUnprivilegedUser(dir string) (*syscall.SysProcAttr, error) {
	if os.Geteuid() != 0 {
		return new(syscall.SysProcAttr), nil
	}
	account, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, uidErr := strconv.ParseInt(account.Uid, 10, 32)
	gid, gidErr := strconv.ParseInt(account.Gid, 10, 32)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return nil, err
	}
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, os.Chown(dir, int(uid), int(gid))
}
