//go:build unix

package main

import (
	"sync/atomic"
	"syscall"
	"testing"

	"spiral/events"
	"spiral/gateway/providers/providertest"
	"spiral/templates/film/filmtest"
)

// The kill interrupts Camera's batch of three scenes. The batch's earlier answers are recorded, and none of its artifacts is.
func TestRunKilledWithinABatchRepeatsNoRequest(t *testing.T) {
	t.Parallel()
	for _, role := range []events.Role{events.Generator, events.Critic, events.Resolver} {
		t.Run(string(role), func(t *testing.T) {
			t.Parallel()
			film, run := startRunStalledInBatch(t, role)
			run.stopWithSignal(syscall.SIGKILL)
			film.requireEqual("the shots at the kill", film.runGit("ls-tree", "refs/spiral/main", "shots/"), "")

			film.runToCompletion()
			film.CheckNothingServedTwice(t)
			film.assertContains(film.runSpiral("ledger"), "1 call in flight or cut short")
			film.assertContains(film.runSpiral("show", "shots/030-last-bus/01.md"), "shared by 3 tasks")
		})
	}
}

// startRunStalledInBatch starts a run, and returns once Camera has made a call in role that the server never answers.
func startRunStalledInBatch(t *testing.T, role events.Role) (modelProject, *process) {
	model := loadRecordedFilm(t)
	var hasStalled atomic.Bool
	// Concurrency is disabled, so the stalled call is the only one in flight.
	film := newLocalProject(model, func(request providertest.Request) providertest.Script {
		if filmtest.ParseTaskName(request) == "camera "+string(role)+" coverage 010-bakery" && !hasStalled.Swap(true) {
			return providertest.Script{Fail: providertest.Stalls}
		}
		return model.serveRequest(request)
	})
	film.disableConcurrency()
	film.runIdeation()
	run := film.startSpiral(t, "run")
	run.waitUntil("Camera's call", hasStalled.Load)
	return film, run
}
