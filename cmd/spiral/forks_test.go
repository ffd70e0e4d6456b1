package main

import (
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"spiral/events"
	"spiral/events/query"
	"spiral/gateway/providers/provider"
	"spiral/gateway/providers/providertest"
	"spiral/templates/film/filmtest"
)

func TestForkSpendsOnlyItsAllowance(t *testing.T) {
	t.Parallel()
	model := loadRecordedFilm(t)
	film := newAnthropicProject(model, model.serveRequest)
	film.runIdeation()
	readUsedUSD := func() events.USD {
		return decodeLines[query.Status](film.shell, film.runSpiral("status", "--json"))[0].Ledger.Cost.USD
	}
	usedUSDBefore := readUsedUSD()
	film.assertContains(film.runWithEnv(3, "fork", "dear", "--allowance", "5"), "main has only")
	film.assertContains(film.runWithEnv(0, "fork", "lean", "--allowance", "0.01"), "main has set aside")
	if readUsedUSD() != usedUSDBefore+events.Dollar/100 {
		t.Fatalf("main's usage changed from $%s to $%s, expected an increase of $0.01", usedUSDBefore, readUsedUSD())
	}

	callCount := len(model.ListExchanges())
	film.assertContains(film.runWithEnv(4, "--timeline", "lean", "run"), "cap of $0.01")
	ask := decodeLines[callSheetEntry](film.shell, film.runSpiral("--timeline", "lean", "calls", "--json"))[0].ID
	film.assertContains(film.runWithEnv(3, "--timeline", "lean", "answer", ask, "50"), "main has only")
	if len(model.ListExchanges()) != callCount {
		t.Fatal("the fork made a call that exceeds its allowance")
	}
	film.runWithEnv(0, "--timeline", "lean", "answer", ask, "3")
	if readUsedUSD() != usedUSDBefore+3*events.Dollar {
		t.Fatalf("main has used $%s after the allowance was raised, expected an increase of $3", readUsedUSD())
	}
	film.assertContains(film.runWithEnv(0, "--timeline", "lean", "run"), "Done")

	film.runWithEnv(0, "fork", "--close", "lean")
	if billedUSD := events.USD(model.computeBill(sonnetRates)[4]); readUsedUSD() != billedUSD {
		t.Errorf("main's ledger has $%s, expected the billed $%s", readUsedUSD(), billedUSD)
	}
	film.assertContains(film.runWithEnv(3, "--timeline", "lean", "run"), "no longer funds")

	// Main reuses the fork's recorded responses, at no cost.
	film.assertContains(film.runWithEnv(0, "run"), "Done")
	film.CheckNothingServedTwice(t)
}

func TestReplayPaysOnlyForChangedRequests(t *testing.T) {
	t.Parallel()
	model := loadRecordedFilm(t)
	var isReplaying atomic.Bool
	var replayCallCount atomic.Int64
	film := newAnthropicProject(model, func(request providertest.Request) providertest.Script {
		if !isReplaying.Load() {
			return model.serveRequest(request)
		}
		if replayCallCount.Add(1); !strings.HasPrefix(filmtest.ParseTaskName(request), "camera critic") {
			t.Errorf("the replay made an unexpected call for %s", filmtest.ParseTaskName(request))
		}
		text := providertest.AnswerTasks(request.User, func(providertest.Task) string { return `{"summary":"Fine."}` })
		return providertest.Script{Text: text, Usage: &provider.Usage{Input: 1000, Output: 10}}
	})
	film.runIdeation()
	film.runToCompletion()
	isReplaying.Store(true)
	finalHead := film.readHead()

	film.assertContains(film.runWithEnv(0, "replay", "--skill", "camera=departments/camera", "--skill", "sound=departments/sound"), "no difference", "0 model calls")
	film.assertContains(film.runWithEnv(0, "replay"), "no difference", "0 model calls")
	film.requireEqual("the head", film.readHead(), finalHead)

	film.requireNoError(os.CopyFS(film.resolvePath("../camera"), os.DirFS(film.resolvePath("departments/camera"))))
	film.writeFile("../camera/rubric.md", "- Is it in focus?\n")
	artifacts := film.listArtifacts()
	for _, expectsCost := range []bool{true, false} {
		replayCallCount.Store(0)
		command := film.newCommand("env", append(film.variables, "spiral", "replay", "--skill", "camera=../camera", "--json")...)
		output, _ := command.Output() // ignore the exit code, which is nonzero if the replay's findings differ from the recorded ones
		if report := decodeLines[query.Replay](film.shell, string(output))[0]; report.Calls != replayCallCount.Load() || (report.Cost.USD > 0) != expectsCost {
			t.Errorf("%d calls were served, but the report is %+v", replayCallCount.Load(), report)
		}
	}
	film.requireEqual("the artifacts", film.listArtifacts(), artifacts)
	film.requireCleanCheckout()
	film.runSpiral("verify")
}
