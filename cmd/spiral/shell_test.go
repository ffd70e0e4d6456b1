package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

// failureReporter is implemented by testing.T and testscript.TestScript.
type failureReporter interface {
	Fatalf(format string, args ...any)
}

// shell runs commands in dir, inside the sandbox directory root.
type shell struct {
	failureReporter
	root, dir string
}

func newShell(t *testing.T) shell {
	root := t.TempDir()
	return shell{t, root, root}
}

func (s shell) resolvePath(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.dir, name)
}

func (s shell) cd(dir string) shell { return shell{s.failureReporter, s.root, s.resolvePath(dir)} }

func (s shell) requireNoError(err error) {
	if err != nil {
		s.Fatalf("%v", err)
	}
}

func (s shell) readFile(name string) string {
	data, err := os.ReadFile(s.resolvePath(name))
	s.requireNoError(err)
	return string(data)
}

func (s shell) writeFile(name, text string) {
	s.requireNoError(os.MkdirAll(filepath.Dir(s.resolvePath(name)), 0o755))
	s.requireNoError(os.WriteFile(s.resolvePath(name), []byte(text), 0o644))
}

func (s shell) replaceInFile(name, oldText, replacement string) {
	text := s.readFile(name)
	if !strings.Contains(text, oldText) {
		s.Fatalf("%s does not contain %q:\n%s", name, oldText, text)
	}
	s.writeFile(name, strings.Replace(text, oldText, replacement, 1))
}

var conflictMarker = regexp.MustCompile(`(?m)^(<<<<<<< .*|=======|>>>>>>> .*)\n`)

func (s shell) removeConflictMarkers(name string) {
	s.writeFile(name, conflictMarker.ReplaceAllString(s.readFile(name), ""))
}

func (s shell) newCommand(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir, command.Env = s.dir, isolatedEnv(s.root)
	return command
}

// requireExit runs program and requires that it exits with expectedCode.
func (s shell) requireExit(expectedCode int, program string, args ...string) (stdout, stderr string) {
	var out, errorOutput strings.Builder
	command := s.newCommand(program, args...)
	command.Stdout, command.Stderr = &out, &errorOutput
	if err := command.Run(); exitCode(err) != expectedCode {
		s.Fatalf("%s %q: got %v, expected exit %d\n%s%s", program, args, err, expectedCode, &out, &errorOutput)
	}
	return out.String(), errorOutput.String()
}

// exitCode returns the exit code in err, or -1 if the process was killed or never started.
func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

func (s shell) runSpiral(args ...string) string {
	stdout, _ := s.requireExit(0, "spiral", args...)
	return stdout
}

func (s shell) runGit(args ...string) string {
	stdout, _ := s.requireExit(0, "git", args...)
	return strings.TrimSpace(stdout)
}

// initProject creates a project, and returns a shell in its directory.
func (s shell) initProject(name string, flags ...string) shell {
	s.runSpiral(append([]string{"init", name}, flags...)...)
	return s.cd(name)
}

func (s shell) initFilm() shell {
	return s.initProject("film", "--script", ferryPath, "--brief", briefPath)
}

func (s shell) setGitIdentity() {
	s.writeFile(filepath.Join(s.root, "home", ".gitconfig"), "[user]\nname = Ann Lee\nemail = ann@example.com\n")
}

func (s shell) readHead() string { return s.runGit("rev-parse", "refs/spiral/main") }

func (s shell) requireEqual(subject, got, expected string) {
	if got != expected {
		s.Fatalf("%s differs:\n%s", subject, udiff.Unified("expected", "got", expected+"\n", got+"\n"))
	}
}

// requireCleanCheckout requires that the branch, git's index and the files are all at the log's head.
func (s shell) requireCleanCheckout() {
	s.requireEqual("git status", s.runGit("status", "--porcelain"), "")
	s.requireEqual("the branch", s.runGit("rev-parse", "HEAD"), s.readHead())
}

// listArtifacts lists the files at the log's head with their hashes. It omits .spiral/, whose keys differ between projects,
// and the README, which only a published project has.
func (s shell) listArtifacts() string {
	return regexp.MustCompile(`(?m)^.*\t(\.spiral/.*|README\.md)\n`).ReplaceAllString(s.runGit("ls-tree", "-r", "refs/spiral/main"), "")
}

var messageWithHint = regexp.MustCompile(`\Aspiral: .+\n[A-Z].+\n\z`)

// requireRejected runs spiral, which must print one error with a hint, and leave the sandbox unchanged.
func (s shell) requireRejected(expectedCode int, args ...string) string {
	snapshotBefore := s.snapshotSandbox()
	stdout, stderr := s.requireExit(expectedCode, "spiral", args...)
	if stdout != "" || !messageWithHint.MatchString(stderr) {
		s.Fatalf("spiral %q: expected one error and a hint, got:\n%s%s", args, stdout, stderr)
	}
	s.requireEqual("the sandbox after "+stderr, s.snapshotSandbox(), snapshotBefore)
	return stderr
}

// snapshotSandbox describes every directory, file, key and ref, but not git's objects or any cache.
func (s shell) snapshotSandbox() string {
	var out strings.Builder
	s.requireNoError(filepath.WalkDir(s.root, func(path string, entry fs.DirEntry, err error) error {
		_, gitPath, _ := strings.Cut(filepath.ToSlash(path), "/.git/")
		switch {
		case err != nil || gitPath != "" && !strings.HasPrefix(gitPath, "refs/"):
		case entry.Type().IsRegular():
			fmt.Fprintf(&out, "%s %.2000q\n", path, s.readFile(path))
		default:
			fmt.Fprintln(&out, path)
		}
		return err
	}))
	return out.String()
}

func (s shell) requireContains(text string, substrings ...string) {
	for _, expected := range substrings {
		if !strings.Contains(text, expected) {
			s.Fatalf("expected %q in:\n%.3000s", expected, text)
		}
	}
}
