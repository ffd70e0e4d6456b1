// Package projecttest creates small projects that tests run in-process under the scripted model. It links no SDK.
package projecttest

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"spiral/gateway/gatewaytest"
	"spiral/harness/project"
	"spiral/store/git"
)

// These constants are the paths of default council files that tests commonly replace or read.
const (
	WriterRepliesPath = "departments/writer/replies.toml"
	PitchPath         = "pitches/harbour.md"
	DraftPath         = "drafts/harbour/story.md"
)

// Fixture is a clone of a project, with a home directory of its own.
type Fixture struct {
	Dir string
	// Env may be changed before the first call of Open.
	Env      *project.Environment
	Reporter *Recorder
	t        testing.TB
}

// New creates a project from gatewaytest.Council, in which the writer drafts each pitch and the checker approves it.
// files replaces or adds files of the council. New isolates git from the user's settings, so the test cannot be parallel.
func New(t testing.TB, files map[string]string) *Fixture {
	t.Helper()
	gatewaytest.CleanEnvironment(t)
	council := gatewaytest.CouncilFiles()
	council["spiral.toml"] = strings.Replace(council["spiral.toml"], `model = "test"`, `model = "scripted"`, 1)
	council[WriterRepliesPath] = "[[reply]]\nfiles = [{ path = 'drafts/{subject}/story.md', text = 'A story.' }]"
	council["departments/checker/replies.toml"] = "[[reply]]\nfiles = [{ path = 'checks/{subject}/verdict.md', text = 'True.' }]"
	maps.Copy(council, files)
	templateDir, reporter := t.TempDir(), new(Recorder)
	WriteFiles(t, templateDir, council)
	f := &Fixture{Dir: t.TempDir(), Env: &project.Environment{Home: t.TempDir(), CacheDir: t.TempDir(), Reporter: reporter}, Reporter: reporter, t: t}
	_, err := project.Create(t.Context(), f.Env, project.CreateOptions{Dir: f.Dir, Template: templateDir, Owner: gatewaytest.Owner})
	gatewaytest.Must(t, err)
	return f
}

// WriteFiles writes files, keyed by slash-separated path, under dir.
func WriteFiles(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for path, text := range files {
		name := filepath.Join(dir, filepath.FromSlash(path))
		gatewaytest.Must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		gatewaytest.Must(t, os.WriteFile(name, []byte(text), 0o644))
	}
}

// Open opens the checked-out timeline until the test ends.
func (f *Fixture) Open() *project.Project { return f.OpenTimeline("") }

// OpenTimeline opens the named timeline until the test ends.
func (f *Fixture) OpenTimeline(name string) *project.Project {
	f.t.Helper()
	p, err := project.Open(f.t.Context(), f.Env, project.Location{Dir: f.Dir, Timeline: name})
	gatewaytest.Must(f.t, err)
	f.t.Cleanup(func() { gatewaytest.Must(f.t, p.Close()) })
	return p
}

// ReadFile returns the text of a file in the work tree.
func (f *Fixture) ReadFile(path string) string {
	f.t.Helper()
	data, err := os.ReadFile(filepath.Join(f.Dir, filepath.FromSlash(path)))
	gatewaytest.Must(f.t, err)
	return string(data)
}

// RunGit runs git in the clone and returns its output.
func (f *Fixture) RunGit(args ...string) string {
	f.t.Helper()
	output, err := git.Git{Dir: f.Dir}.Run(f.t.Context(), append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	gatewaytest.Must(f.t, err)
	return output
}

// AddRemote creates an empty bare repository, makes it the clone's remote, and returns its path. Call it before Open.
func (f *Fixture) AddRemote() string {
	f.t.Helper()
	dir := f.t.TempDir()
	f.RunGit("init", "--quiet", "--bare", "--initial-branch=main", dir)
	f.RunGit("remote", "add", "origin", dir)
	return dir
}

// Recorder is a non-interactive project.Reporter that records warnings and notices.
type Recorder struct {
	// OnNotice, if set before the project is used, is also called with each notice.
	OnNotice func(project.Notice)

	mu       sync.Mutex
	warnings []error
	notices  []project.Notice
}

func (r *Recorder) Warn(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.warnings = append(r.warnings, err)
}

func (r *Recorder) Notify(notice project.Notice) {
	r.mu.Lock()
	r.notices = append(r.notices, notice)
	r.mu.Unlock()
	if r.OnNotice != nil {
		r.OnNotice(notice)
	}
}

func (*Recorder) IsInteractive() bool         { return false }
func (*Recorder) Confirm(project.Notice) bool { return false }

// ListWarnings returns the warnings so far, oldest first.
func (r *Recorder) ListWarnings() []error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.warnings)
}

// ListNotices returns the notices of type N that r has received, oldest first.
func ListNotices[N project.Notice](r *Recorder) (notices []N) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, notice := range r.notices {
		if typedNotice, ok := notice.(N); ok {
			notices = append(notices, typedNotice)
		}
	}
	return notices
}
