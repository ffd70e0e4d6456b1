package cli_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"spiral/cmd/internal/cli"
	"spiral/events"
	"spiral/events/query"
	"spiral/gateway/providers"
	"spiral/harness/project"
	"spiral/store/git"
	"spiral/templates"
	"spiral/templates/film"
	"spiral/templates/software"
	"spiral/templates/solo"
)

// TestMain isolates git from the user's configuration once for the process, so that tests can run in parallel.
func TestMain(m *testing.M) {
	gitConfig, err := filepath.Abs("testdata/gitconfig")
	if err != nil {
		log.Fatal(err)
	}
	for name, value := range map[string]string{"GIT_CONFIG_GLOBAL": gitConfig, "GIT_CONFIG_NOSYSTEM": "1"} {
		if err := os.Setenv(name, value); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}

// shell runs commands in this process, in dir. The home directory and every project are inside root.
type shell struct {
	t         *testing.T
	root, dir string
	providers providers.Registry
	variables []string
	// clock, if set, replaces time.Now.
	clock func() time.Time
}

func newShell(t *testing.T, drivers ...*providers.Driver) shell {
	root := t.TempDir()
	return shell{t: t, root: root, dir: root, providers: drivers}
}

func (s shell) cd(dir string) shell {
	s.dir = s.resolvePath(dir)
	return s
}

func (s shell) withVariables(variables ...string) shell {
	s.variables = slices.Concat(s.variables, variables)
	return s
}

func (s shell) resolvePath(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.dir, name)
}

func (s shell) findExample(name string) string {
	path, err := filepath.Abs("../../../examples/" + name)
	s.requireNoError(err)
	return path
}

func (s shell) newEnvironment() (cli.Registry, project.Environment) {
	registry := cli.Registry{Templates: templates.Set{film.NewTemplate(), solo.NewTemplate(), software.NewTemplate()}, Extensions: project.Extensions{Providers: s.providers}}
	return registry, project.Environment{Dir: s.dir, Home: filepath.Join(s.root, "home"), CacheDir: filepath.Join(s.root, "cache"), Variables: s.variables, Clock: s.clock}
}

// requireExit runs a command that must exit with expectedCode.
func (s shell) requireExit(expectedCode int, args ...string) (stdout, stderr string) {
	s.t.Helper()
	var out, errorOutput strings.Builder
	registry, env := s.newEnvironment()
	if code := registry.Execute(s.t.Context(), env, cli.Streams{In: strings.NewReader(""), Out: &out, Err: &errorOutput}, args); code != expectedCode {
		s.t.Fatalf("spiral %q exited with %d, expected %d:\n%s%s", args, code, expectedCode, &out, &errorOutput)
	}
	return out.String(), errorOutput.String()
}

// runSpiral runs a command that must succeed, and returns its stdout.
func (s shell) runSpiral(args ...string) string {
	s.t.Helper()
	stdout, _ := s.requireExit(0, args...)
	return stdout
}

// captureOutput is like requireExit, but returns stdout and stderr as one string.
func (s shell) captureOutput(expectedCode int, args ...string) string {
	s.t.Helper()
	stdout, stderr := s.requireExit(expectedCode, args...)
	return stdout + stderr
}

var errorWithHint = regexp.MustCompile(`\Aspiral: (.+|the council has \d+ errors?(\n.+)+)\n[A-Z].+\n\z`)

// requireRejected runs a command that must print one error with a hint, and change nothing under root. It returns stderr.
func (s shell) requireRejected(expectedCode int, args ...string) string {
	s.t.Helper()
	filesBefore := s.snapshotFiles()
	stdout, stderr := s.requireExit(expectedCode, args...)
	if stdout != "" || !errorWithHint.MatchString(stderr) {
		s.t.Fatalf("spiral %q: expected one error and a hint, got:\n%s%s", args, stdout, stderr)
	}
	s.requireEqual("the files after "+stderr, s.snapshotFiles(), filesBefore)
	return stderr
}

// snapshotFiles describes everything under root. Of a .git directory, it includes only the refs.
func (s shell) snapshotFiles() string {
	var snapshot strings.Builder
	s.requireNoError(filepath.WalkDir(s.root, func(path string, entry fs.DirEntry, err error) error {
		if _, gitPath, isInGitDirectory := strings.Cut(filepath.ToSlash(path), "/.git/"); err != nil || isInGitDirectory && !strings.HasPrefix(gitPath, "refs/") {
			return err
		}
		if fmt.Fprintln(&snapshot, path); entry.Type().IsRegular() {
			fmt.Fprintf(&snapshot, "%.2000q\n", s.readFile(path))
		}
		return nil
	}))
	return snapshot.String()
}

func (s shell) runGit(args ...string) string {
	s.t.Helper()
	output, err := git.Git{Dir: s.dir}.Run(s.t.Context(), args...)
	s.requireNoError(err)
	return strings.TrimSpace(output)
}

func (s shell) readFile(name string) string {
	s.t.Helper()
	data, err := os.ReadFile(s.resolvePath(name))
	s.requireNoError(err)
	return string(data)
}

func (s shell) writeFile(name, text string) {
	s.requireNoError(os.MkdirAll(filepath.Dir(s.resolvePath(name)), 0o755))
	s.requireNoError(os.WriteFile(s.resolvePath(name), []byte(text), 0o644))
}

func (s shell) replaceInFile(name, oldText, replacement string) {
	s.t.Helper()
	text := s.readFile(name)
	s.requireContains(text, oldText)
	s.writeFile(name, strings.Replace(text, oldText, replacement, 1))
}

// initProject creates a project, and returns a shell in its directory.
func (s shell) initProject(name string, flags ...string) shell {
	s.t.Helper()
	s.runSpiral(append([]string{"init", name}, flags...)...)
	return s.cd(name)
}

func (s shell) initNewsroom(flags ...string) shell {
	return s.initProject("paper", append([]string{"--template", s.findExample("newsroom")}, flags...)...)
}

func (s shell) initFilm() shell {
	return s.initProject("film", "--script", s.findExample("the-night-ferry.fountain"), "--brief", s.findExample("brief.md"))
}

// initShortFilm creates a film from script, and appends tables to its spiral.toml.
func (s shell) initShortFilm(script, tables string) shell {
	s.writeFile("short.fountain", script)
	filmShell := s.initProject("film", "--script", "short.fountain")
	if tables != "" {
		filmShell.appendConfig(tables)
	}
	return filmShell
}

func (s shell) appendConfig(tables string) {
	s.writeFile(events.SettingsFile, s.readFile(events.SettingsFile)+tables)
	s.runSpiral("commit")
}

func (s shell) disableConcurrency() {
	s.writeFile(events.SettingsFile, "concurrency = 1\n"+s.readFile(events.SettingsFile))
	s.runSpiral("commit")
}

func (s shell) readHead() string { return s.runGit("rev-parse", "refs/spiral/main") }

func splitLines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// queryJSON runs a command with --json, and decodes each line of its output.
func queryJSON[T any](s shell, args ...string) (values []T) {
	s.t.Helper()
	for _, line := range splitLines(s.runSpiral(append(args, "--json")...)) {
		var value T
		s.requireNoError(json.Unmarshal([]byte(line), &value))
		values = append(values, value)
	}
	return values
}

type loggedEvent struct {
	ID, Commit string
	Type       events.Type
	Actor      struct{ Person bool }
}

// listEvents returns the log, oldest first.
func (s shell) listEvents() []loggedEvent {
	loggedEvents := queryJSON[loggedEvent](s, "log")
	slices.Reverse(loggedEvents)
	return loggedEvents
}

func (s shell) countEvents(eventType events.Type) int {
	return len(slices.DeleteFunc(s.listEvents(), func(e loggedEvent) bool { return e.Type != eventType }))
}

func (s shell) findFirstAsk(flags ...string) string {
	s.t.Helper()
	sheet := queryJSON[struct{ ID string }](s, append([]string{"calls"}, flags...)...)
	if len(sheet) == 0 {
		s.t.Fatal("the call sheet is empty")
	}
	return sheet[0].ID
}

func (s shell) readLedgerTotal(flags ...string) query.LedgerLine {
	return queryJSON[struct{ Ledger query.LedgerLine }](s, append([]string{"status"}, flags...)...)[0].Ledger
}

func (s shell) requireNoError(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s shell) requireEqual(subject, got, expected string) {
	s.t.Helper()
	if got != expected {
		s.t.Fatalf("%s differs:\n%s", subject, udiff.Unified("expected", "got", expected+"\n", got+"\n"))
	}
}

func (s shell) requireContains(text string, substrings ...string) {
	s.t.Helper()
	for _, expected := range substrings {
		if !strings.Contains(text, expected) {
			s.t.Fatalf("expected %q in:\n%.3000s", expected, text)
		}
	}
}

// requireCleanCheckout requires that the branch, git's index and the work tree are all at the log's head.
func (s shell) requireCleanCheckout() {
	s.t.Helper()
	s.requireEqual("git status", s.runGit("status", "--porcelain"), "")
	s.requireEqual("the branch", s.runGit("rev-parse", "HEAD"), s.readHead())
}
