//go:build linux

package crash_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
)

// faults lists the injected failures. inject returns the errno, or 0, for the first affected operation and for each later one.
var faults = []struct {
	name         string
	killsProcess bool
	inject       func(o operation, isFirst bool) syscall.Errno
}{
	// Kill only spiral. Its git child processes keep running, as they do after `kill -9`.
	{"killed", true, func(o operation, isFirst bool) syscall.Errno {
		if isFirst {
			_ = o.process.Kill() // the process may already be exiting
		}
		return 0
	}},
	{"power loss", true, func(o operation, _ bool) syscall.Errno {
		_, _ = o.process.Kill(), syscall.Kill(o.threadID, syscall.SIGKILL) // either process may have exited
		return syscall.EIO
	}},
	{"one I/O error", false, func(_ operation, isFirst bool) syscall.Errno {
		if isFirst {
			return syscall.EIO
		}
		return 0
	}},
	{"disk full", false, func(o operation, isFirst bool) syscall.Errno {
		if isFirst || o.allocatesSpace {
			return syscall.ENOSPC
		}
		return 0
	}},
}

func TestRecoveryFromFaultAtEachFileOperation(t *testing.T) {
	t.Parallel()
	for i, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			baseProject := newNewsroom(t)
			s.prepare(baseProject)
			initialEvents := parseEvents(baseProject.runSpiral("log", "--json"))
			operationCount, random := s.countOperations(baseProject.copyProject(t)), newRandom(uint64(i))
			for _, fault := range faults {
				faultIndexes := random.Perm(operationCount)
				if *faultPoints > 0 {
					faultIndexes = faultIndexes[:min(*faultPoints, operationCount)]
				}
				for _, faultIndex := range faultIndexes {
					t.Run(fmt.Sprint(fault.name, "/", faultIndex), func(t *testing.T) {
						p, seenCount := baseProject.copyProject(t), 0
						result := p.runTraced(s.command, func(o operation) syscall.Errno {
							if seenCount++; seenCount <= faultIndex {
								return 0
							} else if seenCount == faultIndex+1 {
								t.Log("injected at:", o)
							}
							return fault.inject(o, seenCount == faultIndex+1)
						})
						t.Logf("exit %d: %s", result.exitCode, result.stderr)
						if hasErrorMessage := result.exitCode == 1 && strings.HasPrefix(result.stderr, "spiral: "); result.exitCode != 0 && !hasErrorMessage && (!fault.killsProcess || result.exitCode != -1) {
							t.Error("the command failed without exit code 1 and an error message")
						}
						p.backdateLockFiles()
						s.recover(p, result.exitCode == 0)
						s.check(p, p.checkIntegrity(append(parseEvents(result.stdout), initialEvents...)), result.exitCode == 0)
						p.checkCleanCheckout()
					})
				}
			}
		})
	}
}

// countOperations runs the scenario's command without faults, and returns the number of its file operations.
func (s *scenario) countOperations(p project) int {
	var operations []string
	result := p.runTraced(s.command, func(o operation) syscall.Errno {
		operations = append(operations, o.String())
		return 0
	})
	if trace := strings.Join(operations, "\n"); result.exitCode != 0 || !strings.Contains(trace, s.expectedOperation) {
		p.Fatalf("expected exit 0 and operation %q, got exit %d: %s\n%s", s.expectedOperation, result.exitCode, result.stderr, trace)
	}
	p.Logf("%d file operations", len(operations))
	return len(operations)
}
