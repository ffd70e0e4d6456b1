package cli_test

import (
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"spiral/events"
	"spiral/gateway/providers/providertest"
	"spiral/templates/film/filmtest"
)

const idleMessage = "Watching for commits."

func TestWatchProcessesEventsAndCommitsFromOtherCommands(t *testing.T) {
	t.Parallel()
	film := newShell(t).initFilm()
	watch := film.startSpiral("run", "--watch")
	watch.waitForOutput(idleMessage, 1)
	idleEventCount := len(film.listEvents())

	if _, message := film.requireExit(1, "run"); !strings.Contains(message, "another runner") {
		t.Errorf("a second runner got: %s", message)
	}
	if status := film.runSpiral("status", "--json"); !strings.Contains(status, `"running":true`) {
		t.Errorf("status does not report the runner: %s", status)
	}
	// Repacking and untracked files must not cause an event.
	film.runGit("gc", "-q", "--prune=now")
	film.writeFile("ideas.txt", "A dog?\n")
	film.runGit("clean", "-qf")

	if output := film.runSpiral("answer", film.findFirstAsk(), "4:3"); !strings.Contains(output, "The active runner will process it") {
		t.Errorf("unexpected output of answer: %s", output)
	}
	watch.waitForOutput(idleMessage, 2)
	if nextEvent := film.listEvents()[idleEventCount]; nextEvent.Type != events.AskAnswered || !nextEvent.Actor.Person || !strings.Contains(watch.readOutput(), "Done") {
		t.Fatalf("expected no event before the answer, and then a complete run; got %+v:\n%s", nextEvent, watch.readOutput())
	}

	film.replaceInFile("script/wheelhouse.fountain", "Bring the key.", "Bring the lamp.")
	film.runGit("commit", "-qam", "A lamp")
	watch.waitForOutput(idleMessage, 3)
	if shots := film.runGit("grep", "-l", "Bring the lamp", "--", "shots"); shots == "" {
		t.Error("no shot reflects the plain commit")
	}
	film.requireCleanCheckout()

	// A commit that cannot be recorded is reported, and the watch continues.
	film.replaceInFile("spiral.toml", "format = 3", "format = = 1")
	film.runGit("commit", "-qam", "Oops")
	watch.waitForOutput("spiral.toml", 1)
	film.runGit("reset", "-q", "--keep", "HEAD^")
	film.runSpiral("note", "shots/stern/01.md", "an 85mm")
	watch.waitForOutput(idleMessage, 4)

	finalHead := film.readHead()
	if code := watch.interruptAndWait(); code != 130 {
		t.Errorf("exit %d after an interrupt, expected 130", code)
	}
	film.requireEqual("the head of an idle project", film.readHead(), finalHead)
	film.requireCleanCheckout()
	film.runSpiral("verify")
}

func TestStopLosesOneCallAndUndoIsPriced(t *testing.T) {
	t.Parallel()
	film := initRecordedFilm(t, localModel)
	var hasStalled atomic.Bool
	film.serve = func(request providertest.Request) providertest.Script {
		if filmtest.ParseTaskName(request) == "camera resolver coverage 010-bakery" && !hasStalled.Swap(true) {
			return providertest.Script{Fail: providertest.Stalls}
		}
		return film.recording.ServeRequest(request)
	}
	// Disable concurrency, so that the stalled call is the only call in flight.
	film.disableConcurrency()
	film.runIdeation()
	run := film.startSpiral("run")
	run.waitUntil("the resolver's call", hasStalled.Load)
	film.requireContains(film.runSpiral("stop", "camera"), "Stopped camera")
	if code := run.waitForExit(); code != 4 {
		t.Fatalf("the run ended with %d:\n%s", code, run.readOutput())
	}
	film.requireContains(run.readOutput(), "need camera, which a person stopped", "sound: wrote")

	film.runToCompletion()
	film.CheckNothingServedTwice(t)

	rewrite := regexp.MustCompile(`(?m)^(\w+) +sound: write.* v2 `).FindStringSubmatch(film.runSpiral("log", "sound/010-bakery.md"))
	if preview := film.runSpiral("undo", rewrite[1], "--dry-run"); !regexp.MustCompile(`costs +\d+ calls? or more, \S+`).MatchString(preview) {
		t.Errorf("the undo has no estimate:\n%s", preview)
	}
}

func TestWatchSkipsAStoppedDepartmentUntilItIsResumed(t *testing.T) {
	t.Parallel()
	film := newShell(t).initFilm()
	watch := film.startSpiral("run", "--watch")
	watch.waitForOutput(idleMessage, 1)
	film.runSpiral("stop", "look")
	film.runSpiral("answer", film.findFirstAsk(), "4:3")
	watch.waitForOutput("need look, which a person stopped", 1)
	if bible := film.runGit("show", "refs/spiral/main:look/bible.md"); strings.Contains(bible, "4:3") {
		t.Errorf("look worked while it was stopped:\n%s", bible)
	}
	film.runSpiral("stop", "look", "--resume")
	watch.waitForOutput("ideation closed", 1)
}
