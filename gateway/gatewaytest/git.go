package gatewaytest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spiral/store"
	"spiral/store/keys"
)

// NewBareRepo creates an empty bare repository without hooks, for use as a remote.
func NewBareRepo(t testing.TB) *Project {
	server := &Project{Dir: t.TempDir(), t: t}
	server.RunGit("init", "--quiet", "--bare", "--template=", "--initial-branch="+store.Main)
	return server
}

// CloneBranch clones the repository to a machine without keys. The clone has only the objects that the branches reach.
func (p *Project) CloneBranch(branch string) *Project {
	p.t.Helper()
	clone := &Project{Dir: p.t.TempDir(), Keys: keys.NewKeyring(p.t.TempDir()), t: p.t}
	clone.RunGit("clone", "--quiet", "--no-local", "--template=", "--config=user.name=Test", "--config=user.email=test@example.com", "--branch="+branch, p.Dir, ".")
	return clone
}

// WriteFile writes a file in the work tree, and creates its directory.
func (p *Project) WriteFile(path, text string) {
	p.t.Helper()
	name := filepath.Join(p.Dir, path)
	Must(p.t, os.MkdirAll(filepath.Dir(name), 0o755))
	Must(p.t, os.WriteFile(name, []byte(text), 0o644))
}

// ReadFile returns the text of a file in the work tree.
func (p *Project) ReadFile(path string) string {
	p.t.Helper()
	data, err := os.ReadFile(filepath.Join(p.Dir, path))
	Must(p.t, err)
	return string(data)
}

// CommitWithGit commits one file with stock git, in a clone that CloneBranch made. The commit is not an event.
func (p *Project) CommitWithGit(path, text string) {
	p.t.Helper()
	p.WriteFile(path, text)
	p.RunGit("add", "--force", path)
	p.RunGit("commit", "--quiet", "--message=Edit "+path)
}

// RequireFile fails the test unless the file at path in the work tree has the expected text.
func (p *Project) RequireFile(path, expected string) {
	p.t.Helper()
	if text := p.ReadFile(path); text != expected {
		p.t.Fatalf("%s has %q, expected %q", path, text, expected)
	}
}

// RequireCleanCheckout fails the test unless the branch, git's index and the work tree are all at the head of main's log.
func (p *Project) RequireCleanCheckout() {
	p.t.Helper()
	if status := p.RunGit("status", "--porcelain"); status != "" {
		p.t.Fatalf("the work tree has changes:\n%s", status)
	}
	if branch, head, _ := strings.Cut(p.RunGit("rev-parse", "HEAD", store.LogRef(store.Main)), "\n"); branch != head {
		p.t.Fatalf("the branch is at %s, expected the log's head %s", branch, head)
	}
}

// RequireInNoObject fails the test if any git object, reachable or not, contains one of texts. The search ignores case.
func (p *Project) RequireInNoObject(texts ...string) {
	p.t.Helper()
	objects := strings.ToLower(p.RunGit("cat-file", "--batch-all-objects", "--batch"))
	for _, text := range texts {
		if index := strings.Index(objects, strings.ToLower(text)); index >= 0 {
			p.t.Fatalf("an object contains %q, after:\n%s", text, objects[max(index-300, 0):index])
		}
	}
}
