package forgetest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"spiral/events"
	"spiral/store/forge"
)

const (
	branch   = "review/1"
	base     = "approved"
	filePath = "script/roof top.txt"
)

// project is a clone with a base branch, and a branch that changes line 10 of filePath.
type project struct {
	*Host
	t     *testing.T
	dir   string
	forge forge.Forge
}

func newProject(t *testing.T, driver *forge.Driver) *project {
	p := &project{Host: StartHost(t, driver), t: t, dir: t.TempDir()}
	p.forge = must(p.Address.Connect(p.Token))(t)
	p.runGitInClone("init", "--initial-branch=main")
	p.commitFile(filePath, numberedLines(30))
	p.runGitInClone("branch", base)
	p.runGitInClone("checkout", "-b", branch)
	p.commitFile(filePath, strings.Replace(numberedLines(30), "line 10\n", "changed\n", 1))
	p.runGitInClone("push", p.GitURL, "main", base, branch)
	return p
}

func numberedLines(lineCount int) (text string) {
	for n := range lineCount {
		text += fmt.Sprintln("line", n+1)
	}
	return text
}

// runGitInClone runs git in the clone with alice as the commit author, which FindPusher must ignore.
func (p *project) runGitInClone(args ...string) string {
	p.t.Helper()
	return must(runGit(p.t, p.dir, "alice", args...))(p.t)
}

func (p *project) resolveHead() events.Hash {
	return forge.ParseHash(p.runGitInClone("rev-parse", "HEAD"))
}

func (p *project) commitFile(path, text string) events.Hash {
	requireNoError(p.t, os.MkdirAll(filepath.Dir(filepath.Join(p.dir, path)), 0o755))
	requireNoError(p.t, os.WriteFile(filepath.Join(p.dir, path), []byte(text), 0o644))
	p.runGitInClone("add", "--all")
	p.runGitInClone("commit", "-m", "Write "+path)
	return p.resolveHead()
}

func (p *project) createPull() *forge.PullRequest {
	p.t.Helper()
	return must(p.forge.CreatePull(p.t.Context(), branch, base, "Review", "What changed"))(p.t)
}

func (p *project) findPull() *forge.PullRequest {
	p.t.Helper()
	return must(p.forge.FindPull(p.t.Context(), branch, base))(p.t)
}

// formatComments returns a pull request's comments as "author path:line body".
func (p *project) formatComments(pull *forge.PullRequest) (lines []string) {
	for _, c := range p.ListComments(pull.Number) {
		lines = append(lines, fmt.Sprintf("%s %s:%d %s", c.Author, c.Path, c.Line, c.Body))
	}
	return lines
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		requireNoError(t, err)
		return value
	}
}

func assertEqual[T any](t *testing.T, description string, got, expected T) {
	t.Helper()
	if diff := cmp.Diff(expected, got); diff != "" {
		t.Errorf("%s (-expected +got):\n%s", description, diff)
	}
}

// findEndedPull returns the pull request with the HeadRef of expected, after checking that git can fetch the head by its own HeadRef.
func (p *project) findEndedPull(expected *forge.PullRequest) *forge.PullRequest {
	pull, emptyClone := p.findPull(), p.t.TempDir()
	p.runGitInClone("init", "--bare", emptyClone)
	p.runGitInClone("-C", emptyClone, "fetch", p.GitURL, pull.HeadRef)
	if head := p.runGitInClone("-C", emptyClone, "rev-parse", "FETCH_HEAD"); head != expected.Head.String() {
		p.t.Errorf("fetching %s returned commit %s, expected %s", pull.HeadRef, head, expected.Head)
	}
	pull.HeadRef = expected.HeadRef
	return pull
}
