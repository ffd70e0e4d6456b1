//go:build linux

package crash_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "spiral/gateway/gatewaytest"
)

// mountNamespaceVariable is set in the child test process, which has a private mount namespace.
const mountNamespaceVariable = "CRASH_TEST_HAS_OWN_MOUNTS"

func rerunInMountNamespace(t *testing.T) {
	command := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$", fmt.Sprint("-seed=", *seed))
	command.Env = append(os.Environ(), mountNamespaceVariable+"=1")
	command.SysProcAttr = &syscall.SysProcAttr{
		Unshareflags: syscall.CLONE_NEWNS, Cloneflags: syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := command.CombinedOutput()
	if t.Logf("%s", output); errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	} else if err != nil || strings.Contains(string(output), "--- SKIP") {
		skipOutsideCI(t, fmt.Sprint("cannot mount a file system in a user namespace: ", err))
	}
}

// The project is on a small tmpfs whose free space is increased after each failure, so that ENOSPC occurs at many points.
func TestRunRecoversFromFullDisk(t *testing.T) {
	t.Parallel()
	if os.Getenv(mountNamespaceVariable) == "" {
		rerunInMountNamespace(t)
		return
	}
	mountPoint := t.TempDir()
	if err := syscall.Mount("tmpfs", mountPoint, "tmpfs", 0, "size=8m"); err != nil {
		skipOutsideCI(t, err.Error())
	}
	defer func() { Must(t, syscall.Unmount(mountPoint, syscall.MNT_DETACH)) }()
	setFreeSpace := func(freeBytes int) {
		var stats syscall.Statfs_t
		Must(t, syscall.Statfs(mountPoint, &stats))
		Must(t, syscall.Mount("", mountPoint, "", syscall.MS_REMOUNT, fmt.Sprint("size=", int(stats.Blocks-stats.Bfree)*int(stats.Bsize)+freeBytes)))
	}
	recordReferenceRun(t)
	p, random := newFilm(t, filepath.Join(mountPoint, "film")), newRandom(200)
	var acknowledgedEvents []event
	failureCount := 0
	for freeBytes := 0; ; freeBytes += random.IntN(400 << 10) {
		setFreeSpace(freeBytes)
		var stderr strings.Builder
		run := p.newCommand("spiral", fullRunArgs...)
		run.Stderr = &stderr
		stdout, err := run.Output()
		if acknowledgedEvents = append(acknowledgedEvents, parseEvents(string(stdout))...); err == nil {
			break
		}
		t.Logf("with %d bytes free: %s", freeBytes, &stderr)
		if failureCount++; run.ProcessState.ExitCode() != 1 || !strings.Contains(stderr.String(), "free space") || failureCount > 50 {
			t.Fatalf("expected exit 1 and a message about free space, got %v", err)
		}
		setFreeSpace(8 << 20)
		p.checkIntegrity(acknowledgedEvents)
	}
	if setFreeSpace(8 << 20); failureCount < 2 {
		t.Errorf("the disk filled %d times, expected at least 2", failureCount)
	}
	p.checkMatchesReference(acknowledgedEvents)
}
