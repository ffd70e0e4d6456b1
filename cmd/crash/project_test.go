//go:build linux

package crash_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "spiral/gateway/gatewaytest"
)

// project holds the directory of a project, and its owner's home directory.
type project struct {
	*testing.T
	dir, home string
}

func findExample(t *testing.T, name string) string {
	path, err := filepath.Abs(filepath.Join("..", "..", "examples", name))
	Must(t, err)
	return path
}

func newProject(t *testing.T, dir string, flags ...string) project {
	Must(t, os.MkdirAll(dir, 0o755))
	p := project{t, dir, t.TempDir()}
	p.runSpiral(append([]string{"init", "."}, flags...)...)
	return p
}

func newFilm(t *testing.T, dir string) project {
	return newProject(t, dir, "--script", findExample(t, "the-night-ferry.fountain"), "--brief", findExample(t, "brief.md"))
}

// copyProject copies the project's parent directory, which also contains its remote, and returns the copy.
func (p project) copyProject(t *testing.T) project {
	root := t.TempDir()
	Must(t, os.CopyFS(root, os.DirFS(filepath.Dir(p.dir))))
	return project{t, filepath.Join(root, filepath.Base(p.dir)), p.home}
}

func (p project) newCommand(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir = p.dir
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.home, "GIT_CONFIG_NOSYSTEM=1", "GORACE=atexit_sleep_ms=0 halt_on_error=1"}
	return command
}

func (p project) runProgram(program string, args ...string) string {
	p.Helper()
	var stderr strings.Builder
	command := p.newCommand(program, args...)
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		p.Fatalf("%s %q: %v\n%s%s", program, args, err, output, &stderr)
	}
	return strings.TrimSpace(string(output))
}

func (p project) runSpiral(args ...string) string { p.Helper(); return p.runProgram("spiral", args...) }
func (p project) runGit(args ...string) string    { p.Helper(); return p.runProgram("git", args...) }

func (p project) writeFile(name, text string) {
	Must(p.T, os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o644))
}

// backdateLockFiles makes the lock files an hour old, so that Spiral treats them as stale without waiting.
func (p project) backdateLockFiles() {
	modTime := time.Now().Add(-time.Hour)
	Must(p.T, filepath.WalkDir(filepath.Join(p.dir, ".git"), func(path string, _ fs.DirEntry, err error) error {
		if err == nil && (strings.HasSuffix(path, ".lock") || strings.HasSuffix(path, ".new")) {
			err = os.Chtimes(path, modTime, modTime)
		}
		return err
	}))
}

type event struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	CausedBy string `json:"caused_by"`
	Payload  struct {
		Request string `json:"request"`
		Problem string `json:"problem"`
	} `json:"payload"`
	line string
}

// parseEvents returns the events in a command's output. It ignores a line that a kill has truncated.
func parseEvents(output string) (events []event) {
	for line := range strings.Lines(output) {
		if e := (event{line: line}); json.Unmarshal([]byte(line), &e) == nil && e.ID != "" {
			events = append(events, e)
		}
	}
	return events
}

func listIDs(events []event) (ids []string) {
	for _, e := range events {
		ids = append(ids, e.ID)
	}
	return ids
}

// checkIntegrity checks that git and Spiral accept the repository, that the index matches the commits, and that each
// acknowledged event occurs exactly once. It returns the log, newest first.
func (p project) checkIntegrity(acknowledgedEvents []event) []event {
	p.Helper()
	log := parseEvents(p.runSpiral("log", "--json"))
	p.runGit("fsck", "--strict")
	p.runSpiral("verify")
	committedIDs := strings.Fields(p.runGit("log", "--first-parent", "--format=%(trailers:key=Spiral-Event,valueonly)", "refs/spiral/main"))
	if !slices.Equal(listIDs(log), committedIDs) {
		p.Fatalf("the index's %d events differ from git's %d", len(log), len(committedIDs))
	}
	countByID := map[string]int{}
	for _, id := range committedIDs {
		countByID[id]++
	}
	for _, e := range slices.Concat(acknowledgedEvents, log) {
		if countByID[e.ID] != 1 {
			p.Fatalf("event occurs %d times in the log, expected once: %s", countByID[e.ID], e.line)
		}
	}
	return log
}

// checkCleanCheckout checks that the branch, git's index and the work tree all match the log's head.
func (p project) checkCleanCheckout() {
	p.Helper()
	heads := strings.Fields(p.runGit("rev-parse", "HEAD", "refs/spiral/main"))
	if status := p.runGit("status", "--porcelain"); status != "" || heads[0] != heads[1] {
		p.Fatalf("the checkout is not at the log's head: %s\n%s\n%s", heads, status, p.runSpiral("status"))
	}
}

// listArtifacts returns the tree entries at the log's head, except those in .spiral, whose keys differ between projects.
func (p project) listArtifacts() []string {
	return slices.DeleteFunc(strings.Split(p.runGit("ls-tree", "-r", "refs/spiral/main"), "\n"), func(line string) bool { return strings.Contains(line, "\t.spiral/") })
}

func countEventsWithText(log []event, text string) (count int) {
	for _, e := range log {
		if strings.Contains(e.line, text) {
			count++
		}
	}
	return count
}
