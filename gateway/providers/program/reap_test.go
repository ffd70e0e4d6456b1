//go:build unix

package program

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// processMonitor accepts the connections of fake programs that start a grandchild.
type processMonitor struct{ *net.TCPListener }

func newProcessMonitor(t *testing.T) processMonitor {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	t.Cleanup(func() { must(t, listener.Close()) })
	must(t, listener.SetDeadline(time.Now().Add(3*time.Minute)))
	return processMonitor{listener}
}

func (monitor processMonitor) buildEnv(role string) []string {
	return []string{"FAKE_PROGRAM=" + role, "MONITOR_ADDRESS=" + monitor.Addr().String()}
}

// waitForExit waits for a grandchild to start, calls onStarted, and waits for the grandchild and its parent to exit.
func (monitor processMonitor) waitForExit(t *testing.T, onStarted func()) {
	connection, err := monitor.Accept()
	must(t, err)
	must(t, connection.SetDeadline(time.Now().Add(time.Minute)))
	_, err = io.ReadFull(connection, make([]byte, 1))
	must(t, err)
	onStarted()
	_, err = io.ReadAll(connection)
	must(t, errors.Join(err, connection.Close()))
}

func TestHangingGrandchildrenReturnToBaseline(t *testing.T) {
	monitor := newProcessMonitor(t)
	countOpenFiles := func() int {
		entries, err := os.ReadDir("/dev/fd")
		must(t, err)
		return len(entries)
	}
	baselineCount := countOpenFiles()
	for range 200 {
		reply, err := openCommand(os.Args[0], monitor.buildEnv("orphan")).SendPrompt(t.Context(), newPrompt(""))
		if err != nil || reply.Text != "done" {
			t.Fatalf("got %q, %v", reply.Text, err)
		}
		monitor.waitForExit(t, func() {})
	}
	if openFileCount := countOpenFiles(); openFileCount > baselineCount {
		t.Errorf("%d files are open, expected at most %d", openFileCount, baselineCount)
	}
}

func TestGrandchildHoldingUnreadInput(t *testing.T) {
	monitor, longPrompt := newProcessMonitor(t), newPrompt("")
	longPrompt.Parts[1].Text = strings.Repeat("more than a pipe holds ", 1<<16)
	_, err := openCommand(os.Args[0], monitor.buildEnv("orphan")).SendPrompt(t.Context(), longPrompt)
	must(t, err)
	monitor.waitForExit(t, func() {})
}

func TestCancelKillsTheGroup(t *testing.T) {
	monitor, resultChannel := newProcessMonitor(t), make(chan error, 1)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		_, err := openCommand(os.Args[0], monitor.buildEnv("hangs")).SendPrompt(ctx, newPrompt(""))
		resultChannel <- err
	}()
	monitor.waitForExit(t, cancel)
	if err := <-resultChannel; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestKillingSpiralKillsTheGroup(t *testing.T) {
	monitor := newProcessMonitor(t)
	spiral := exec.CommandContext(t.Context(), os.Args[0])
	spiral.Env = append(monitor.buildEnv("spiral"), "TMPDIR="+t.TempDir())
	must(t, spiral.Start())
	monitor.waitForExit(t, func() { must(t, spiral.Process.Kill()) })
	if err := spiral.Wait(); err == nil {
		t.Error("the fake parent exited before it was killed")
	}
}
