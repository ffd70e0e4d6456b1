package main

import (
	"slices"
	"strings"
	"testing"

	"spiral/gateway/providers/providertest"
	"spiral/templates/film/filmtest"
)

// recordedModel keeps the requests that a test's model server has answered.
type recordedModel struct {
	t *testing.T
	// recording is nil if the test supplies its own answers.
	recording *filmtest.Recording
	filmtest.ExchangeLog
}

func loadRecordedFilm(t *testing.T) *recordedModel {
	return &recordedModel{t: t, recording: filmtest.LoadRecording(t)}
}

// loadRecordedFilmWithRead is like loadRecordedFilm, but Camera reads a file before it answers.
func loadRecordedFilmWithRead(t *testing.T) *recordedModel {
	model := loadRecordedFilm(t)
	model.recording.AddReadTurn("camera generator coverage 010-bakery", "brief/breakdown/010-bakery/sheet.md")
	return model
}

func (r *recordedModel) serveRequest(request providertest.Request) providertest.Script {
	script := r.recording.ServeRequest(request)
	if script.Usage != nil {
		r.AddExchange(request, *script.Usage)
	}
	return script
}

// modelProject is a project with a model server, and the environment variables that its commands need.
type modelProject struct {
	shell
	*recordedModel
	variables []string
}

func (r *recordedModel) newProject(model string, variables ...string) modelProject {
	s := newShell(r.t)
	s.writeFile("brief.md", r.recording.Brief)
	return modelProject{s.initProject("film", "--brief", "brief.md", "--model", model), r, variables}
}

// appendConfig adds tables to spiral.toml.
func (p modelProject) appendConfig(tables string) {
	p.writeFile("spiral.toml", p.readFile("spiral.toml")+tables)
	p.runSpiral("commit")
}

func (p modelProject) disableConcurrency() {
	p.writeFile("spiral.toml", "concurrency = 1\n"+p.readFile("spiral.toml"))
	p.runSpiral("commit")
}

// runWithEnv runs spiral with the project's variables, and returns its stdout and stderr.
func (p modelProject) runWithEnv(expectedCode int, args ...string) string {
	stdout, stderr := p.requireExit(expectedCode, "env", slices.Concat(p.variables, []string{"spiral"}, args)...)
	return stdout + stderr
}

func (p modelProject) assertContains(text string, substrings ...string) {
	p.t.Helper()
	for _, expected := range substrings {
		if !strings.Contains(text, expected) {
			p.t.Errorf("expected %q in:\n%s", expected, text)
		}
	}
}

// runIdeation runs until the film's ASK is open, and answers it.
func (p modelProject) runIdeation() {
	p.assertContains(p.runWithEnv(4, "run"), "Which treatment", "observational: A handheld camera")
	p.answerTreatmentAsk()
}

func (p modelProject) answerTreatmentAsk() { p.runSpiral("answer", p.findFirstAsk(), "classical") }

// runToCompletion requires that a run uses the rest of the recording, and leaves each file with its last recorded text.
func (p modelProject) runToCompletion() {
	p.assertContains(p.runWithEnv(0, "run"), "Done")
	p.recording.CheckComplete(p.dir)
	p.requireCleanCheckout()
	p.runSpiral("verify")
}
