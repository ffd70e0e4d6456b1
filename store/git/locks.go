package git

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"spiral/events/lazy"
)

const (
	// lockTimeout is how long to wait for a git process that outlived its parent Spiral process.
	lockTimeout = 3 * time.Second
	// A lock older than lockExpiry is removed without waiting.
	lockExpiry = time.Minute
)

// refLockPattern matches errors about locks that git holds only briefly. It excludes the index lock, which git may hold while an
// editor is open.
var refLockPattern = lazy.Regexp(`[/']((?:refs/[^\s']+|HEAD|packed-refs)\.lock|packed-refs\.new)'?: File exists`)

// clearRefLocks waits for or removes the local locks that stderr reports, and reports whether it cleared any.
func (g Git) clearRefLocks(stderr string) (hasCleared bool) {
	for line := range strings.Lines(stderr) {
		if match := refLockPattern().FindStringSubmatch(line); match != nil && !strings.HasPrefix(line, "remote:") {
			hasCleared = WaitForLockRelease(filepath.Join(g.ProjectGitDir, filepath.FromSlash(match[1]))) == nil || hasCleared
		}
	}
	return hasCleared
}

// WaitForLockRelease waits until the git lock file at lockPath is released, and removes it if it is stale.
func WaitForLockRelease(lockPath string) error {
	observedInfo, _ := os.Lstat(lockPath) // a missing file means that the lock is released
	for start := time.Now(); observedInfo != nil; time.Sleep(5 * time.Millisecond) {
		if currentInfo, _ := os.Lstat(lockPath); currentInfo == nil || !currentInfo.ModTime().Equal(observedInfo.ModTime()) {
			observedInfo, start = currentInfo, time.Now()
		} else if time.Since(start) > lockTimeout || time.Since(currentInfo.ModTime()) > lockExpiry {
			return os.RemoveAll(lockPath)
		}
	}
	return nil
}
