//go:build unix

package main

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
)

const idleMessage = "Watching for commits."

func TestKilledWatchLeavesNoLock(t *testing.T) {
	t.Parallel()
	paper := newShell(t).initProject("paper", "--template", newsroomPath)
	watch := paper.startSpiral(t, "run", "--watch")
	watch.waitForOutput(idleMessage, 1)
	watch.stopWithSignal(syscall.SIGKILL)
	if status := paper.runSpiral("status", "--json"); strings.Contains(status, `"running"`) {
		t.Errorf("status reports a killed runner: %s", status)
	}
	paper.runSpiral("run", "--take-guesses")
}

func TestConcurrentNotesAreAllRecorded(t *testing.T) {
	t.Parallel()
	film := newShell(t).initFilm()
	film.runSpiral("run", "--take-guesses")
	watch := film.startSpiral(t, "run", "--watch", "--take-guesses")
	watch.waitForOutput(idleMessage, 1)
	shots := splitLines(film.runGit("ls-files", "shots/car-deck", "shots/ferry-saloon"))[:10]
	var writers []*process
	for i, shot := range shots {
		writers = append(writers, film.startSpiral(t, "note", shot, fmt.Sprintf("Light: %d candles", i)))
	}
	for _, writer := range writers {
		if code := writer.waitForExit(); code != 0 {
			t.Fatalf("a note got exit %d:\n%s", code, writer.readOutput())
		}
	}
	watch.stopWithSignal(syscall.SIGINT)
	film.runSpiral("run", "--take-guesses")
	for i, shot := range shots {
		if text := film.readFile(shot); !strings.Contains(text, fmt.Sprintf("- Light: %d candles", i)) {
			t.Errorf("%s lacks its note:\n%s", shot, text)
		}
	}
	film.requireCleanCheckout()
	film.runSpiral("verify")
}

func TestOnlyOneConcurrentAnswerIsRecorded(t *testing.T) {
	t.Parallel()
	paper := newShell(t).initProject("paper", "--template", newsroomPath)
	paper.requireExit(4, "spiral", "run")
	ask := paper.findFirstAsk()
	var answers []*process
	for i := range 6 {
		answers = append(answers, paper.startSpiral(t, "answer", ask, fmt.Sprint("style ", i)))
	}
	countByExitCode := map[int]int{}
	for _, answer := range answers {
		countByExitCode[answer.waitForExit()]++
	}
	if recordedCount := paper.countEvents("ask.answered"); countByExitCode[0] != 1 || countByExitCode[3] != 5 || recordedCount != 1 {
		t.Errorf("%d answers recorded, with exit codes %v", recordedCount, countByExitCode)
	}
	paper.requireCleanCheckout()
}
