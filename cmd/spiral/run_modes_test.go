//go:build unix

package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"spiral/gateway/providers/provider"
	"spiral/gateway/providers/providertest"
)

// addItemsWithLocalModel adds itemCount work items, which a loopback model implements. The server calls beforeReply for each request.
func (s shell) addItemsWithLocalModel(t *testing.T, itemCount int, beforeReply func()) {
	var noteCount atomic.Int32
	server := providertest.StartServer(t, providertest.Compatible, "", func(providertest.Request) providertest.Script {
		beforeReply()
		return providertest.Script{Text: fmt.Sprintf(`{"summary":"A note.","files":[{"path":"%d.md","text":"Noted."}]}`, noteCount.Add(1)), Usage: &provider.Usage{Input: 10, Output: 10}}
	})
	s.writeFile("spiral.toml", s.readFile("spiral.toml")+"[[models]]\ndepartment = 'implement'\nmodel = 'local:writer'\n"+formatLocalProvider(server))
	s.runSpiral("commit")
	for i := range itemCount {
		s.runSpiral("work", "add", fmt.Sprint("Note ", i), "--path", "README.md")
	}
}

func TestTmuxHasAPaneForEachLiveWorker(t *testing.T) {
	t.Parallel()
	requireProgram(t, "bwrap")
	requireProgram(t, "tmux")
	_, work := newShell(t).initCodeAndProject("true")
	release := make(chan struct{})
	releaseCalls := sync.OnceFunc(func() { close(release) })
	defer releaseCalls()
	work.addItemsWithLocalModel(t, 3, func() { <-release })
	// Use os.MkdirTemp, because a t.TempDir path can exceed the length limit of a Unix socket path.
	socketDirectory, err := os.MkdirTemp("", "tmux")
	work.requireNoError(err)
	defer os.RemoveAll(socketDirectory)
	tmux := func(args ...string) string {
		command := work.newCommand("tmux", args...)
		command.Env = append(command.Env, "TMUX_TMPDIR="+socketDirectory)
		stdout, _ := command.Output() // fails before and after the run, when no tmux server exists
		return string(stdout)
	}
	defer tmux("kill-server")
	command := work.newCommand("spiral", "run", "--tmux")
	command.Env = append(command.Env, "TMUX_TMPDIR="+socketDirectory)
	run := work.startCommand(t, command)
	run.waitUntil("the status, and a pane for each item", func() bool {
		time.Sleep(100 * time.Millisecond)
		panes, paneText := splitLines(tmux("list-panes", "-a", "-F", "#{pane_id}")), ""
		for _, pane := range panes {
			paneText += tmux("capture-pane", "-p", "-t", pane)
		}
		return len(panes) == 4 && strings.Count(paneText, "implement/implement/note-") == 3 && strings.Contains(paneText, "3 implementing")
	})
	if releaseCalls(); run.waitForExit() != 4 || !strings.Contains(run.readOutput(), "tmux attach -t spiral-") || tmux("list-panes", "-a") != "" {
		t.Errorf("the run left the panes %q:\n%s", tmux("list-panes", "-a"), run.readOutput())
	}
}

func TestOneRunServesSeveralProjects(t *testing.T) {
	t.Parallel()
	requireProgram(t, "bwrap")
	s := newShell(t)
	_, work := s.initCodeAndProject("true")
	var activeCallCount, overlapCount atomic.Int32
	work.addItemsWithLocalModel(t, 3, func() {
		if activeCallCount.Add(1) > 1 {
			overlapCount.Add(1)
		}
		time.Sleep(100 * time.Millisecond)
		activeCallCount.Add(-1)
	})
	film := s.initShortFilm(oneShotScript, "")
	s.initProject("broken", "--brief", briefPath, "--model", sonnet)
	twoProjectsConfig := "concurrency = 1\n[[project]]\npath = '../work'\nshare = 2\n[[project]]\npath = '../film'\ntake_guesses = true\n"
	for text, expected := range map[string]string{
		twoProjectsConfig + "[[project]]\npath = '../film/script'\n": "listed twice", twoProjectsConfig + "[[project]]\npath = 'gone'\n": "project gone",
		twoProjectsConfig + "share = 0\n": "a share from 1", twoProjectsConfig + "weight = 2\n": "unknown setting", "": "at least one [[project]]",
	} {
		if s.writeFile("etc/projects.toml", text); !strings.Contains(s.requireRejected(1, "run", "--projects", "etc/projects.toml"), expected) {
			t.Errorf("%q is not refused with %q", text, expected)
		}
	}
	s.writeFile("etc/projects.toml", twoProjectsConfig+"[[project]]\npath = '../broken'\n")
	stdout, stderr := s.requireExit(1, "spiral", "run", "--projects", "etc/projects.toml")
	for _, expected := range []string{"../film | Done: every gate", "../work | note-2 waits for you", "../broken | spiral: ", "1 of 3 projects failed"} {
		if !strings.Contains(stdout+stderr, expected) || overlapCount.Load() > 0 {
			t.Fatalf("expected %q, and one call at a time, of which %d overlapped:\n%s%s", expected, overlapCount.Load(), stdout, stderr)
		}
	}
	s.writeFile("etc/projects.toml", twoProjectsConfig)
	daemon := s.startSpiral(t, "run", "--watch", "--projects", "etc/projects.toml")
	daemon.waitForOutput("Watching for commits", 2)
	film.runSpiral("note", "shots/pier/01.md", "Lens: 85mm")
	work.runSpiral("work", "add", "One more", "--path", "README.md")
	daemon.waitForOutput("one-more waits for you", 1)
	daemon.waitUntil("the note", func() bool { return strings.Contains(film.runGit("show", "refs/spiral/main:shots/pier/01.md"), "85mm") })
	if daemon.stopWithSignal(syscall.SIGINT) != 130 {
		t.Error(daemon.readOutput())
	}
}
