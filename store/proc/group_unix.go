//go:build unix

package proc

import (
	"errors"
	"fmt"
	"os/exec"
	"syscall"
)

// isolateProcess runs cmd in a new session without a terminal, so that ssh fails instead of prompting for a passphrase.
func isolateProcess(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}

// startInGroup starts cmd in a process group whose leader is a shell that kills the group when its standard input closes. The
// kernel closes that pipe however Spiral exits. A parent-death signal would reach only the program, not its children. The leader
// also prevents reuse of the group ID.
func startInGroup(cmd *exec.Cmd) (kill func() error, err error) {
	leader := exec.Command("/bin/sh", "-c", `trap "" HUP INT TERM; read line; kill -s KILL 0`)
	leader.Env, leader.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true}
	leaderStdin, err := leader.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := leader.Start(); err != nil {
		return nil, fmt.Errorf("starting the shell that leads the process group: %w", err)
	}
	kill = func() error {
		err := syscall.Kill(-leader.Process.Pid, syscall.SIGKILL)
		// Both errors mean that the group has already exited. macOS returns EPERM for a group of zombie processes.
		if errors.Is(err, syscall.ESRCH) || errors.Is(err, syscall.EPERM) {
			err = nil
		}
		err = errors.Join(err, leaderStdin.Close())
		if waitErr := leader.Wait(); leader.ProcessState == nil {
			return errors.Join(err, waitErr)
		}
		return err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: leader.Process.Pid}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, kill())
	}
	return kill, nil
}
