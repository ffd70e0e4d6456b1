//go:build unix

package main

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// engineTeam is a team, and the function that builds the arguments of a `spiral run` on one engine.
type engineTeam struct {
	*team
	buildRunArgs func(args ...string) []string
}

func (e engineTeam) runCouncil(expectedCode int, args ...string) string {
	return e.owner.runWithEnv(expectedCode, e.buildRunArgs(args...)...)
}

func (e engineTeam) commitReplacement(path, oldText, replacement string) {
	e.owner.replaceInFile(path, oldText, replacement)
	e.owner.runSpiral("commit")
}

var engineScenarios = map[string]func(*testing.T, engineTeam){
	"a dispute is ruled, and a note is applied": func(_ *testing.T, e engineTeam) {
		e.owner.assertContains(e.runCouncil(0, "--until", "copy"), "checker: flag drafts/seals.md", "Gate copy has closed")
		e.owner.runSpiral("note", "drafts/ferry.md", "Mention gulls.")
		e.owner.assertContains(e.runCouncil(0), "Done")
		e.owner.assertContains(e.owner.readFile("drafts/seals.md")+e.owner.readFile("drafts/ferry.md"), "We counted 40.", "gulls")
		e.owner.requireCleanCheckout()
		finalHead := e.owner.readHead()
		e.runCouncil(0)
		e.owner.requireEqual("the log after an idle run", e.owner.readHead(), finalHead)
		e.auditRemote()
	},
	"a question waits for its answer": func(_ *testing.T, e engineTeam) {
		e.commitReplacement("pitches/ferry.md", "\n", " Ask about bylines.\n")
		e.owner.assertContains(e.runCouncil(4), "Do we print bylines?", "Waiting for you")
		e.owner.runSpiral("answer", e.owner.findFirstAsk(), "yes")
		e.owner.assertContains(e.runCouncil(0), "Done")
		e.auditRemote()
	},
	"a cap that allows one call at a time blocks until it is raised": func(t *testing.T, e engineTeam) {
		var inFlightCount atomic.Int32
		e.onCall.Store(new(func(name string) {
			if inFlightCount.Add(1) > 1 {
				t.Errorf("the call for %s ran concurrently with another, but the cap allows only one", name)
			}
			time.Sleep(50 * time.Millisecond)
			inFlightCount.Add(-1)
		}))
		e.commitReplacement("spiral.toml", "[[gate]]", "[budget]\nusd = 0.04\ngates = { copy = 5, press = 0.01 }\ndepartments = { editor = 5, writer = 5, checker = 5 }\n[[gate]]")
		e.owner.assertContains(e.runCouncil(4, "--take-guesses"), "copy closed", "cap of $0.01 on gate press")
		if askCount := e.owner.countEvents("ask.opened"); askCount != 1 {
			t.Fatalf("got %d ASKs, expected 1", askCount)
		}
		e.owner.runSpiral("answer", e.owner.findFirstAsk(), "$1")
		e.owner.assertContains(e.runCouncil(0), "Done")
		e.auditRemote()
	},
	"a stopped department stays stopped until the next run": func(_ *testing.T, e engineTeam) {
		var hasStarted atomic.Bool
		released := make(chan struct{})
		release := sync.OnceFunc(func() { close(released) })
		defer release()
		e.onCall.Store(new(func(name string) {
			if strings.HasPrefix(name, "writer generator") && !hasStarted.Swap(true) {
				<-released
			}
		}))
		run := e.owner.startWithEnv(e.buildRunArgs()...)
		run.waitUntil("the writer's call", hasStarted.Load)
		e.owner.runSpiral("stop", "writer")
		e.owner.assertContains(run.requireExitCode(4), "need writer, which a person stopped")
		release()
		e.owner.assertContains(e.runCouncil(0), "Done")
		e.checkRemoteLog()
	},
	"a failed task does not block other tasks": func(t *testing.T, e engineTeam) {
		e.commitReplacement("spiral.toml", "[[gate]]", "[[models]]\ndepartment = \"checker\"\nmodel = \"scripted\"\n[[gate]]")
		e.owner.writeFile("departments/checker/replies.toml", "[[reply]]\nrole = \"critic\"\nsubject = \"ferry\"\nfiles = [{ path = \"drafts/ferry.md\", text = \"Mine.\" }]\n")
		e.owner.runSpiral("commit")
		e.owner.assertContains(e.runCouncil(1), "checker/check/ferry", "spiral log --all")
		if !slices.ContainsFunc(e.owner.listEvents(), func(e event) bool { return strings.Contains(e.Target, "drafts/library.md") }) {
			t.Error("the other stories were not written")
		}
		e.checkRemoteLog()
	},
}

func TestScenariosOnBothEngines(t *testing.T) {
	t.Parallel()
	t.Run("local", func(t *testing.T) {
		t.Parallel()
		runScenarios(t, func(team *team) engineTeam {
			return engineTeam{team, func(args ...string) []string { return append([]string{"run"}, args...) }}
		})
	})
	t.Run("temporal", func(t *testing.T) {
		t.Parallel()
		server := startTemporal(t, false)
		runScenarios(t, func(team *team) engineTeam { return engineTeam{team, team.startWorkers(server, 3).buildRunArgs} })
	})
}

func runScenarios(t *testing.T, newEngineTeam func(*team) engineTeam) {
	for name, scenario := range engineScenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(t, newEngineTeam(newTeamWithHook(t)))
		})
	}
}
