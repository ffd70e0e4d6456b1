//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestSignaledRunFinishesWithTheSameArtifacts(t *testing.T) {
	t.Parallel()
	referenceFilm := newShell(t).initFilm()
	referenceFilm.runSpiral("run", "--take-guesses")
	expected := referenceFilm.listArtifacts()

	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT} {
		for seed := range uint64(4) {
			t.Run(fmt.Sprintf("%s/seed=%d", signal, seed), func(t *testing.T) {
				t.Parallel()
				film := newShell(t).initFilm()
				if signalCount := signalUntilDone(t, film, signal, rand.New(rand.NewPCG(seed, 0))); signalCount == 0 {
					t.Fatal("the run was never stopped")
				}
				film.requireEqual("the list of artifacts", film.listArtifacts(), expected)
				film.requireCleanCheckout()
				film.runSpiral("verify")
				film.runGit("fsck", "--strict")
				checkNoRequestIsRepeated(t, film.listEvents())
			})
		}
	}
}

func checkNoRequestIsRepeated(t *testing.T, log []event) {
	requestByEventID, isAnswered := map[string]string{}, map[string]bool{}
	for _, e := range log {
		switch e.Type {
		case "budget.reserved":
			if requestByEventID[e.ID] = e.Payload.Request; isAnswered[e.Payload.Request] {
				t.Errorf("%s repeats a request whose answer is already recorded", e)
			}
		case "budget.spent":
			isAnswered[requestByEventID[e.CausedBy]] = true
		}
	}
}

// signalUntilDone restarts the run and sends it signal after a random number of appends, until a run completes.
func signalUntilDone(t *testing.T, film shell, signal syscall.Signal, random *rand.Rand) (signalCount int) {
	for ; ; signalCount++ {
		run := film.startSpiral(t, "run", "--take-guesses")
		for range 1 + random.IntN(12) {
			run.waitForFileChange(".git/refs/spiral/main")
		}
		time.Sleep(time.Duration(random.IntN(2000)) * time.Microsecond)
		switch code := run.stopWithSignal(signal); {
		case code == 0:
			return signalCount
		case signal == syscall.SIGINT && code == 130:
			if !strings.Contains(run.readOutput(), "interrupted") {
				t.Fatalf("unexpected output of an interrupted run:\n%s", run.readOutput())
			}
			film.requireCleanCheckout()
		case code != -1 || signal == syscall.SIGINT && !strings.Contains(run.readOutput(), "Done"):
			t.Fatalf("exit %d after %s:\n%s", code, signal, run.readOutput())
		}
	}
}

func (p *process) waitForFileChange(name string) {
	initialContent, _ := os.ReadFile(p.resolvePath(name)) // a missing file compares as empty
	p.waitUntil("a change of "+name, func() bool {
		currentContent, _ := os.ReadFile(p.resolvePath(name))
		return string(currentContent) != string(initialContent) || p.hasExited()
	})
}

// A partial checkout must not be recorded as a person's edits.
func TestKillDuringCheckoutLeavesNoEdits(t *testing.T) {
	t.Parallel()
	for _, file := range []string{".git/spiral-checkout", "brief/terms.md", "shots/stern/01.md", "takes/wheelhouse/log.md", ".git/refs/heads/main"} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			film := newShell(t).initFilm()
			run := film.startSpiral(t, "run", "--take-guesses")
			run.waitForFileChange(file)
			run.stopWithSignal(syscall.SIGKILL)
			film.requireEqual("spiral commit", film.runSpiral("commit"), "There are no edits to record.\n")
			film.runSpiral("run", "--take-guesses")
			film.requireCleanCheckout()
		})
	}
}
