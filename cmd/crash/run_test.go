//go:build linux

package crash_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	. "spiral/gateway/gatewaytest"
)

var fullRunArgs = []string{"run", "--take-guesses", "--json"}

// referenceRun is the result of running the film without faults.
var referenceRun struct {
	sync.Once
	artifacts      []string
	operationCount int
}

func recordReferenceRun(t *testing.T) {
	referenceRun.Do(func() {
		p := newFilm(t, t.TempDir())
		if result := p.runTraced(fullRunArgs, func(operation) syscall.Errno { referenceRun.operationCount++; return 0 }); result.exitCode != 0 {
			t.Fatal(result.stderr)
		}
		referenceRun.artifacts = p.listArtifacts()
	})
	if referenceRun.artifacts == nil {
		skipOutsideCI(t, "the reference run failed")
	}
}

// checkMatchesReference checks that the artifacts equal those of referenceRun, and that no answered request was sent again.
func (p project) checkMatchesReference(acknowledgedEvents []event) {
	p.Helper()
	requestByEventID, isAnswered := map[string]string{}, map[string]bool{}
	for _, e := range slices.Backward(p.checkIntegrity(acknowledgedEvents)) {
		switch e.Type {
		case "budget.reserved":
			if requestByEventID[e.ID] = e.Payload.Request; isAnswered[e.Payload.Request] {
				p.Errorf("repeated request for an answer that is already in the log: %s", e.line)
			}
		case "budget.spent":
			isAnswered[requestByEventID[e.CausedBy]] = e.Payload.Problem == ""
		}
	}
	if p.checkCleanCheckout(); !slices.Equal(p.listArtifacts(), referenceRun.artifacts) {
		p.Error("the artifacts differ from those of the reference run")
	}
}

// Each film's run is killed repeatedly, also during recovery, until one run completes.
func TestRunRecoversFromRandomKills(t *testing.T) {
	t.Parallel()
	recordReferenceRun(t)
	random := newRandom(100)
	for filmIndex, killedCount := 0, 0; killedCount < *killCount && !t.Failed(); filmIndex++ {
		t.Run(fmt.Sprint("film ", filmIndex), func(t *testing.T) {
			p := newFilm(t, t.TempDir())
			var acknowledgedEvents []event
			for result := (exitResult{exitCode: -1}); result.exitCode != 0; {
				faultIndex, fault, seenCount := random.IntN(referenceRun.operationCount/(2<<random.IntN(4))), faults[random.IntN(2)], 0
				result = p.runTraced(fullRunArgs, func(o operation) syscall.Errno {
					if seenCount++; seenCount <= faultIndex || killedCount == *killCount {
						return 0
					} else if seenCount == faultIndex+1 {
						t.Log(fault.name, "at", o)
					}
					return fault.inject(o, seenCount == faultIndex+1)
				})
				if acknowledgedEvents = append(acknowledgedEvents, parseEvents(result.stdout)...); result.exitCode > 0 {
					t.Fatalf("exit %d: %s", result.exitCode, result.stderr)
				} else if result.exitCode < 0 {
					killedCount++
					p.backdateLockFiles()
					p.checkIntegrity(acknowledgedEvents)
				}
			}
			p.checkMatchesReference(acknowledgedEvents)
		})
	}
}

func TestRunDuringGitMaintenance(t *testing.T) {
	t.Parallel()
	recordReferenceRun(t)
	p := newFilm(t, t.TempDir())
	var stdout, stderr strings.Builder
	run := p.newCommand("spiral", fullRunArgs...)
	run.Stdout, run.Stderr = &stdout, &stderr
	Must(t, run.Start())
	done := make(chan error, 1)
	go func() { done <- run.Wait() }()
	maintenanceCommands := [][]string{
		{"gc", "-q"}, {"maintenance", "run", "--task=loose-objects", "--task=incremental-repack", "--task=commit-graph"},
		{"pack-refs", "--all"}, {"maintenance", "run", "--task=gc"},
	}
	for i := int(*seed); len(done) == 0; i++ {
		// Ignore the error: git may fail when a pack is deleted concurrently. Only spiral is required to succeed.
		_ = p.newCommand("git", maintenanceCommands[i%len(maintenanceCommands)]...).Run()
	}
	if err := <-done; err != nil {
		t.Fatalf("%v: %s", err, &stderr)
	}
	p.checkMatchesReference(parseEvents(stdout.String()))
}
