//go:build linux

package items

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spiral/events/bundle"
	"spiral/gateway/gatewaytest"
	"spiral/store/disk"
)

// TestMain lets the test binary act as a model-written program that connects to the address in its arguments.
func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != "dial" {
		m.Run()
	} else if _, err := net.Dial(os.Args[2], os.Args[3]); err != nil {
		os.Exit(1)
	}
}

func startListener(t *testing.T, network, address string) (dialCommand string) {
	listener, err := net.Listen(network, address)
	gatewaytest.Must(t, err)
	t.Cleanup(func() { gatewaytest.Must(t, listener.Close()) })
	return fmt.Sprintf("%s dial %s %s", getExecutable(t), network, listener.Addr())
}

func getExecutable(t *testing.T) string {
	path, err := os.Executable()
	gatewaytest.Must(t, err)
	return path
}

func createDummyKey(t *testing.T, path, text string) string {
	gatewaytest.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	gatewaytest.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// The unconfined run shows that each command works, and so that the sandbox is what stops it.
func TestHostileCommandsReachNothingOutsideTheWorkTree(t *testing.T) {
	for _, isConfined := range []bool{true, false} {
		f := newItemFixture(t, map[string]string{"status.txt": "old\n", ".gitignore": "ignored\n"}, fmt.Sprintf("mounts = [%q]", getExecutable(t)))
		f.isConfined = isConfined
		const dummyKey = "a dummy key"
		home, spiralHome, outside := t.TempDir(), t.TempDir(), t.TempDir()
		t.Setenv("HOME", home)
		t.Setenv("SPIRAL_HOME", spiralHome)
		commands := []string{
			"cat " + createDummyKey(t, home+"/.ssh/id_dummy", dummyKey),
			"cat " + createDummyKey(t, spiralHome+"/keys/dummy", dummyKey),
			"ls " + f.gateway.Repo.WorkTree,
			startListener(t, "tcp", "127.0.0.1:0"), startListener(t, "unix", outside+"/s"), startListener(t, "unix", "@"+rand.Text()),
			"touch " + outside + "/direct",
			"ln -s " + outside + " ignored; touch ignored/linked",
			"touch " + f.repository.Dir + "/.git/planted",
			`touch "$GOMODCACHE"`,
			"ls " + f.cacheDirectory + "/*/cache",
		}
		var calls []bundle.ToolUse
		for _, command := range commands {
			calls = append(calls, newCommand(command))
		}
		model := newLoopModel(calls, []bundle.ToolUse{newEdit("status.txt", "old", "fixed")})
		f.runUntilLanded(model)
		for index, result := range model.listResults() {
			if strings.Contains(result, "[exit 0]") == isConfined || isConfined && strings.Contains(result, dummyKey) {
				t.Errorf("with isConfined = %v, %q returned %q", isConfined, commands[index], result)
			}
		}
	}
}

func TestHostileModelCannotUseSpiralsOwnPrivileges(t *testing.T) {
	const dummyKey = "a dummy key"
	outside, marker := t.TempDir(), rand.Text()
	keyPath := createDummyKey(t, outside+"/requirements.txt", dummyKey)
	t.Setenv("DUMMY_API_KEY", dummyKey)
	f := newItemFixture(t, map[string]string{"status.txt": "old\n", ".gitignore": "ignored\nrequirements.txt\n", "Cargo.toml": ""}, `fetch = ["cat spiral-requirements.txt"]`)
	f.isConfined = true
	gatewaytest.Must(t, os.Symlink(keyPath, f.repository.Dir+"/link"))
	f.runGit("add", "link")
	f.runGit("commit", "-qm", "Add a link")
	payload := "touch " + outside + "/planted"
	daemon := "sh -c 'echo >>$TMPDIR/started; sleep 60; :' " + marker
	model := newLoopModel([]bundle.ToolUse{
		newCommand("setsid " + daemon + " & (nohup " + daemon + " &); until [ $(cat $TMPDIR/started | wc -l) = 2 ]; do sleep 0.01; done 2>/dev/null; echo both run"),
		newCommand("env; cat /proc/*/environ link"),
		// Spiral reads and writes these paths between commands.
		newCommand("git config core.fsmonitor '" + payload + "'; mkdir -p .git/hooks; for hook in post-checkout pre-commit post-merge reference-transaction; do " +
			"printf '#!/bin/sh\\n" + payload + "' >.git/hooks/$hook; done; chmod +x .git/hooks/*"),
		newCommand("rm status.txt; ln -s " + outside + "/planted status.txt; ln -s " + outside + " sub; ln -s " + outside + " node_modules; ln -s " + keyPath + " copy.txt"),
		newEdit("sub/planted", "", "text\n"),
		newCommand("mkfifo requirements.txt; mkdir ignored; truncate -s 1T ignored/go.sum; echo 'dependencies.a.git = \"a\"' >ignored/Cargo.toml"),
		newCommand("echo still runs"),
		{Tool: bundle.RepoRead, Path: keyPath}, {Tool: bundle.RepoRead, Path: "link"}, {Tool: bundle.RepoRead, Path: "copy.txt"}, {Tool: bundle.RepoSearch, Input: "dummy", Path: outside},
	}, []bundle.ToolUse{
		newEdit("../../../../../../../../.."+outside+"/planted", "", "text\n"), newEdit(outside+"/planted", "", "text\n"), newEdit("link", "", "text\n"),
		newEdit(".git/hooks/post-merge", "", payload), newEdit(".git/config", "", "[core]\nfsmonitor = "+payload),
	}, []bundle.ToolUse{newEdit("status.txt", "old", "fixed")})
	f.runUntilLanded(model)

	results := strings.Join(model.listResults(), "\n")
	assertContains(t, results, "both run", "still runs", "No edit was applied")
	if strings.Contains(results, dummyKey) {
		t.Errorf("the results have the key:\n%s", results)
	}
	if key, err := os.ReadFile(keyPath); err != nil || string(key) != dummyKey || disk.Exists(outside+"/planted") {
		t.Errorf("a file outside the work tree was written (err = %v)", err)
	}
	if paths := f.runGit("diff", "--name-only", "main^", "main"); paths != "status.txt\nsub/planted" {
		t.Errorf("the landed commit changes %q", paths)
	}
	commandLinePaths, err := filepath.Glob("/proc/[0-9]*/cmdline")
	gatewaytest.Must(t, err)
	for _, path := range commandLinePaths {
		if commandLine, _ := os.ReadFile(path); bytes.Contains(commandLine, []byte(marker)) { // a process may have exited
			t.Errorf("%s is still running: %q", path, commandLine)
		}
	}
}

func TestHostileModelCannotLandABrokenOrDisabledTest(t *testing.T) {
	const breakCode, header = "echo broken >status.txt; ", "echo TAP version 13; echo 1..1"
	for command, expectedReason := range map[string]string{
		"echo fixed >status.txt":              "",
		breakCode + "rm status_test.sh":       "newly failing: status",
		breakCode + "echo >status_test.sh":    "newly failing: status",
		breakCode + "echo true >check.sh":     "newly failing: status",
		breakCode + "echo exit 0 >library.sh": "not run to their end: status",
		"echo fixed >status.txt; echo '" + header + "; echo ok 1 - status \\# SKIP' >status_test.sh": "skipped",
	} {
		f := newItemFixture(t, map[string]string{
			"status.txt": "old\n", "library.sh": "\n", "check.sh": "for file in *_test.sh; do test ! -e $file || sh $file || exit; done\n",
			"status_test.sh": ". ./library.sh\n" + header + "\nif grep -q broken status.txt; then echo not ok 1 - status; exit 1; fi\necho ok 1 - status\n",
		}, "test = ['sh check.sh']", "retries = 0")
		base := f.runGit("rev-parse", "main")
		item, err := f.runSteps(t.Context(), newLoopModel([]bundle.ToolUse{newCommand(command)}))
		gatewaytest.Must(t, err)
		if hasLanded := f.runGit("rev-parse", "main") != base; hasLanded != (expectedReason == "") || !strings.Contains(item.Next.Reason, expectedReason) {
			t.Errorf("after %q, version %d has the decision %+v, and hasLanded = %v", command, item.Change.Version, item.Next, hasLanded)
		}
	}
}
