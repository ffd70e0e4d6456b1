//go:build unix

package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// requireDiagnosis requires that doctor prints each pattern, and a remedy for exactly the checks that are not ok.
func (s shell) requireDiagnosis(expectedCode int, variables []string, patterns ...string) {
	command := s.newCommand("spiral", "doctor", "--json")
	command.Env = append(command.Env, variables...)
	output, err := command.Output()
	var report strings.Builder
	for _, diagnosis := range decodeLines[struct{ Check, Health, Detail, Remedy string }](s, string(output)) {
		if fmt.Fprintf(&report, "%s %s: %s -> %s\n", diagnosis.Health, diagnosis.Check, strings.ReplaceAll(diagnosis.Detail, "\n", " "), diagnosis.Remedy); (diagnosis.Health == "ok") != (diagnosis.Remedy == "") {
			s.Fatalf("a remedy is missing or unexpected:\n%s", &report)
		}
	}
	for _, pattern := range patterns {
		if exitCode(err) != expectedCode || !regexp.MustCompile("(?m)^"+pattern).MatchString(report.String()) {
			s.Fatalf("expected exit %d and %q, got %v:\n%s", expectedCode, pattern, err, &report)
		}
	}
}

func TestDoctorChecksTheMachine(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.requireDiagnosis(0, nil, `ok git: git \d`, "ok keys: new keys will go in")
	emptyPath := []string{"PATH=" + s.resolvePath("bin")}
	s.requireDiagnosis(1, emptyPath, "problem git: git is not installed", "warning media: ffmpeg .* -> .*apt-get install ffmpeg", "warning media: espeak-ng")
	shell, err := exec.LookPath("sh")
	s.requireNoError(err)
	s.requireNoError(os.Mkdir(s.resolvePath("bin"), 0o755))
	s.requireExit(0, "sh", "-c", `printf '#!%s\necho git version 2.30.2\n' "$0" >bin/git && chmod +x bin/git`, shell)
	s.requireDiagnosis(1, emptyPath, "problem git: git 2.30 is too old")

	paper := s.initProject("paper", "--template", newsroomPath)
	paper.requireDiagnosis(0, nil, "ok log: 1 event", "ok keys: you sign as", "ok keys: .* all 3 departments", "ok models: scripted", "ok remote: no remote accepts")
	key, err := filepath.Glob(s.resolvePath("home/spiral/keys/writer-*"))
	s.requireNoError(err)
	s.requireNoError(os.Chmod(key[0], 0o644))
	paper.requireDiagnosis(0, nil, "warning keys: other users can read .*writer.* -> .*chmod")
	s.writeFile(key[0], "-----damaged")
	paper.requireDiagnosis(1, nil, "problem keys: .*writer.* -> Restore")
	s.requireNoError(os.Remove(key[0]))
	paper.requireDiagnosis(1, nil, "problem keys: cannot run writer: .* -> .*spiral key import")
}

func TestDoctorChecksModelsWithoutCallingThem(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("doctor sent a request for %s", r.URL) }))
	defer server.Close()
	s := newShell(t)
	paper := s.initProject("paper", "--template", newsroomPath, "--model", "anthropic:not-in-the-table")
	head := paper.readHead()
	paper.requireDiagnosis(1, nil, "problem models: .*ANTHROPIC_API_KEY is not set")
	paper.requireDiagnosis(0, []string{"ANTHROPIC_API_KEY=a-key-for-this-test", "ANTHROPIC_BASE_URL=" + server.URL}, "ok models: .* accepts connections", "warning models: .* has no price")
	// Use an open connection's local port as the unreachable server: it refuses connections, and no other process can bind it.
	connection, err := net.Dial("tcp", server.Listener.Addr().String())
	s.requireNoError(err)
	defer connection.Close() //nolint:errcheck // nothing was sent
	paper.requireDiagnosis(1, []string{"ANTHROPIC_BASE_URL=http://" + connection.LocalAddr().String()}, "problem models: the server .* cannot be reached")
	paper.requireEqual("the log's head", paper.readHead(), head)

	paper.replaceInFile("spiral.toml", "anthropic:not-in-the-table", "command:no-such-program")
	paper.runSpiral("commit")
	paper.requireDiagnosis(1, nil, "problem allowed: .*no-such-program.* -> .*spiral allow")
	paper.runSpiral("allow", "--yes")
	paper.requireDiagnosis(1, nil, "problem models: cannot find the program")
}

func TestDoctorChecksTheRemoteAndItsHook(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.runGit("init", "-q", "--bare", "server.git")
	paper := s.initProject("paper", "--template", newsroomPath)
	paper.runSpiral("publish", "../server.git")
	refs := s.runGit("-C", "server.git", "for-each-ref")
	paper.requireDiagnosis(0, nil, "ok remote: .* has main", "warning hook: the server accepts any push.* -> .*spiral hooks install")
	s.runSpiral("hooks", "install", "server.git")
	paper.requireDiagnosis(0, nil, "ok hook: the server checks every push")
	s.replaceInFile("server.git/hooks/pre-receive", "exec '", "exec '/moved")
	paper.requireDiagnosis(1, nil, "problem hook: .*/moved.* -> .*spiral hooks install")
	s.requireEqual("the server's refs", s.runGit("-C", "server.git", "for-each-ref"), refs)
	s.requireNoError(os.RemoveAll(s.resolvePath("server.git")))
	paper.requireDiagnosis(1, nil, "problem remote: .* cannot be reached")
}

func TestDoctorNamesARetiredModel(t *testing.T) {
	t.Parallel()
	paper := newShell(t).initProject("paper", "--template", newsroomPath, "--model", "anthropic:claude-sonnet-4-5-20250929")
	paper.requireDiagnosis(1, []string{"ANTHROPIC_API_KEY=" + modelKey}, "problem models: .* was retired on 2026-11-30 -> Choose a current model")
}
