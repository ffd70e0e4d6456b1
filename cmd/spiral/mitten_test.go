package main

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"spiral/events"
	"spiral/gateway/providers/providertest"
	"spiral/templates/film/filmtest"
)

// Each wave lists the calls that are in flight together, by the name of each call's first task.
var (
	briefWaves = [][]string{
		{"producer generator terms", "director generator treatment"},
		{"story generator write"},
		{"story critic write"},
		{"look generator bible", "characters generator cast"},
		{"look generator light 010-bakery", "sound generator cues 010-bakery", "editorial generator changes 010-bakery"},
		{"camera generator coverage 010-bakery"},
		{"camera critic coverage 010-bakery"},
		{"camera resolver coverage 010-bakery"},
		{"producer generator review"},
		{"director generator rule sound/010-bakery.md"},
		{"sound generator cues 010-bakery"},
		{"producer generator review"},
		{"unit generator draw person-cleaner"},
		{"unit generator stage 010-bakery"},
	}
	noteWaves = [][]string{
		{"director generator rule ."},
		{"story generator write"},
		{"look generator props"},
		{"producer generator review", "unit generator draw prop-mitten"},
	}
)

// waveTimeout prevents a test from hanging if the calls of a wave are not concurrent.
const waveTimeout = time.Minute

// waveBarrier holds each call until every call of its wave has arrived. A run that passes it therefore has exactly the listed
// calls, and at most one call in a row for each wave, regardless of timing.
type waveBarrier struct {
	t *testing.T

	mu           sync.Mutex
	pendingWaves [][]string
	arrivedNames []string
	released     chan struct{}
}

func (b *waveBarrier) expectWaves(waves [][]string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pendingWaves, b.released = waves, make(chan struct{})
}

// addArrival returns the channel that is closed when the wave is complete, or nil if name is not in the current wave.
func (b *waveBarrier) addArrival(name string) <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.pendingWaves) == 0 || !slices.Contains(b.pendingWaves[0], name) || slices.Contains(b.arrivedNames, name) {
		b.t.Errorf("unexpected call for %s; the pending waves are %q", name, b.pendingWaves)
		return nil
	}
	released := b.released
	if b.arrivedNames = append(b.arrivedNames, name); len(b.arrivedNames) == len(b.pendingWaves[0]) {
		close(released)
		b.pendingWaves, b.arrivedNames, b.released = b.pendingWaves[1:], nil, make(chan struct{})
	}
	return released
}

func (b *waveBarrier) waitForWave(name string) {
	if released := b.addArrival(name); released != nil {
		select {
		case <-released:
		case <-time.After(waveTimeout):
			b.t.Errorf("timed out waiting for the calls that are concurrent with %s", name)
		}
	}
}

var (
	tableRowIDPattern = regexp.MustCompile(`(?m)^\| ([RN]\d+) \|`)
	redPattern        = regexp.MustCompile(`(?i)\bred\b`)
	redMittenPattern  = regexp.MustCompile(`(?i)\bred (mitten|wool)`)
	blueMittenPattern = regexp.MustCompile(`(?i)\bblue (mitten|wool)`)
)

func TestMittenFilmMeetsItsBriefAndFollowsANote(t *testing.T) {
	t.Parallel()
	model, barrier := loadRecordedFilm(t), &waveBarrier{t: t}
	film := newLocalProject(model, func(request providertest.Request) providertest.Script {
		barrier.waitForWave(filmtest.ParseTaskName(request))
		return model.serveRequest(request)
	})
	runWaves := func(waves [][]string, expectedCallCount, expectedDepth int) {
		barrier.expectWaves(waves)
		callCountBefore := len(model.ListExchanges())
		film.assertContains(film.runWithEnv(0, "run", "--take-guesses"), "Done")
		if callCount := len(model.ListExchanges()) - callCountBefore; callCount != expectedCallCount || len(waves) != expectedDepth {
			t.Fatalf("got %d calls in %d waves, expected %d in %d", callCount, len(waves), expectedCallCount, expectedDepth)
		}
		model.recording.CheckComplete(film.dir)
		film.checkRainStartsOnce()
	}

	runWaves(briefWaves, 18, 14)
	film.checkVerdicts(14, nil)
	film.assertContains(film.readFile("look/props/mitten.md"), "poppy-red")
	if offerCount := film.countEvents("offer.made"); offerCount == 0 {
		t.Error("the council made no OFFER")
	}

	film.runSpiral("note", model.recording.Note)
	headAtNote := film.readHead()
	runWaves(noteWaves, 5, 4)
	film.checkVerdicts(15, map[string]string{"R9": "superseded"})
	film.checkMittenIsBlue()
	film.checkNoDisputeForRed(headAtNote)
	film.checkLedger(localRates)
	film.requireCleanCheckout()
	film.runSpiral("verify")
}

// checkVerdicts requires requirementCount requirements, each with the verdict in verdictByID, or else "met".
func (p modelProject) checkVerdicts(requirementCount int, verdictByID map[string]string) {
	p.t.Helper()
	rows, verdicts := tableRowIDPattern.FindAllStringSubmatch(p.readFile("brief/requirements.md"), -1), p.readFile("brief/verdicts.md")
	if len(rows) != requirementCount {
		p.t.Errorf("got %d requirements, expected %d", len(rows), requirementCount)
	}
	for _, row := range rows {
		expected := cmp.Or(verdictByID[row[1]], "met")
		if !regexp.MustCompile(`(?m)^\| ` + row[1] + ` \|[^|]+\| ` + expected + ` \|`).MatchString(verdicts) {
			p.t.Errorf("%s lacks the verdict %q:\n%s", row[1], expected, verdicts)
		}
	}
}

// checkRainStartsOnce requires that one shot of scene 2 starts the rain, that it is dry until then, and that it rains afterwards.
func (p modelProject) checkRainStartsOnce() {
	p.t.Helper()
	const firstRainShot = "shots/020-bus-stop/04.md"
	p.requireEqual("the shots that change the weather", p.runGit("grep", "Change: WORLD weather", "--", "shots"), firstRainShot+":- Change: WORLD weather: rain")
	shots := splitLines(p.runGit("ls-files", "shots"))
	if len(shots) != 15 {
		p.t.Errorf("got %d shots, expected 15", len(shots))
	}
	for _, shot := range shots {
		if isRaining := strings.Contains(p.readFile(shot), "State: WORLD weather: rain\n"); isRaining != (shot > firstRainShot) {
			p.t.Errorf("%s has the wrong weather:\n%s", shot, p.readFile(shot))
		}
	}
}

// checkMittenIsBlue requires that no artifact, and no line of the exported plan, calls the mitten red.
func (p modelProject) checkMittenIsBlue() {
	p.t.Helper()
	// These files quote the brief or the old text. The bible's only red is in its palette.
	const bibleLine = "look/bible.md:- Palette: "
	lines := p.runGit("grep", "-iwE", "red|blue", "--", ":!.spiral*", ":!departments", ":!rulings", ":!brief/brief.md", ":!brief/requirements.md")
	for _, line := range splitLines(lines) {
		if redPattern.MatchString(line) && !strings.HasPrefix(line, "brief/verdicts.md:| R9 |") && !strings.HasPrefix(line, bibleLine) {
			p.t.Errorf("the mitten is still red in %s", line)
		}
	}
	for _, path := range []string{"look/props/mitten.md", "script/010-bakery.fountain", "script/030-last-bus.fountain", "brief/breakdown/010-bakery/sheet.md"} {
		if !blueMittenPattern.MatchString(p.readFile(path)) {
			p.t.Errorf("the mitten is not blue in %s:\n%s", path, p.readFile(path))
		}
	}
	p.runSpiral("export", "plan", "--out", "../plan.txt")
	if plan := p.readFile("../plan.txt"); len(blueMittenPattern.FindAllString(plan, -1)) < 15 || redMittenPattern.MatchString(plan) {
		p.t.Errorf("expected a blue mitten in the script and in each shot that shows it:\n%s", plan)
	}
}

// checkNoDisputeForRed requires that the council raised no FLAG after afterCommit, and upheld the note.
func (p modelProject) checkNoDisputeForRed(afterCommit string) {
	p.t.Helper()
	rulingCount := 0
	for message := range strings.SplitSeq(p.runGit("log", "-z", "--format=%B", afterCommit+"..refs/spiral/main"), "\x00") {
		if message == "" {
			continue
		}
		event, err := events.Decode([]byte(message))
		p.requireNoError(err)
		switch body := event.Payload.(type) {
		case *events.Flag:
			p.t.Errorf("a department flagged %s: %s", event.Target, body.Reason)
		case *events.Ruling:
			if rulingCount++; body.Decision != events.Uphold || !strings.Contains(strings.ToLower(body.Reason), "blue") {
				p.t.Errorf("the ruling on %s is not for blue: %+v", event.Target, body)
			}
		}
	}
	if rulingCount == 0 {
		p.t.Error("the Director did not rule on the note")
	}
}
