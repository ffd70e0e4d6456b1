package runner_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/state"
	"spiral/gateway"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/providers/provider"
	"spiral/harness"
	"spiral/store/code/sandbox"
)

const (
	checkScriptPath = "departments/editor/scripts/check.sh"
	// bannedWordScript rejects each line of the task's story that has a word of banned.txt.
	bannedWordScript = `! grep -Hnf banned.txt "${SPIRAL_TARGET}story.md"`
	harbourStory     = "drafts/harbour/story.md"
)

func requireSandbox(t *testing.T) {
	t.Helper()
	if err := (sandbox.Runner{Toolchains: &testToolchains}).CheckAvailable(t.Context()); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
}

var testToolchains sandbox.ToolchainCache

// newCheckFixture returns a project whose writer has the check script, and whose checker has no task that calls a model.
func newCheckFixture(t *testing.T, script string, files map[string]string, reply func(modelCall) (provider.Reply, error)) *fixture {
	requireSandbox(t)
	allFiles := buildFiles("[[check]]\nname = 'words'\ncommand = 'sh " + checkScriptPath + "'\ninputs = ['banned.txt']\ntimeout = '5s'\n")
	allFiles[checkScriptPath], allFiles["banned.txt"], allFiles[checkerTasksPath] = script, "rumour\n", ""
	allFiles[writerTasksPath] = "[[task]]\nname = 'draft'\npaths = ['pitches/{story}.md']\ntarget = 'drafts/{story}/'\nchecks = ['words']\n"
	maps.Copy(allFiles, files)
	c := newFixture(t, allFiles, reply)
	c.grantConsents()
	return c
}

// replyWithStories drafts the given texts in turn, and then repeats the last.
func replyWithStories(texts ...string) func(modelCall) (provider.Reply, error) {
	return func(call modelCall) (provider.Reply, error) {
		text := texts[0]
		if len(texts) > 1 {
			texts = texts[1:]
		}
		return encodeReply(bundle.Answer{Files: []events.File{{Path: call.target + "story.md", Text: text}}})
	}
}

func (c *fixture) readArtifact(path string) string {
	text, err := c.gateway.ReadText(c.gateway.State().GetLock(path).Blob)
	Must(c.t, err)
	return text
}

// commitFiles records the owner's change to files, which must all be artifacts or all be configuration. An empty text deletes a file.
func (c *fixture) commitFiles(files map[string]string) {
	c.t.Helper()
	Must(c.t, c.gateway.Append(c.t.Context(), func(tx *gateway.Tx) error {
		revision := &events.Revision{Summary: "Edited."}
		draft := gateway.Draft{Event: events.Event{Cause: tx.State().Head().ID, Actor: events.Actor{Name: Owner}, Payload: revision}}
		for path, text := range files {
			draft.Writes = append(draft.Writes, gateway.Write{Path: path, Text: text, Delete: text == ""})
			if lock := tx.State().GetLock(path); events.IsConfig(path) {
				draft.Payload = &events.Reconfiguration{Summary: "Edited."}
			} else if lock.Exists() {
				revision.ReplacedVersions = append(revision.ReplacedVersions, events.Lock{Path: path, Blob: lock.Blob})
			}
		}
		_, err := tx.Add(draft)
		return err
	}))
}

// countInvocations returns how often a command or an outside tool has run.
func (c *fixture) countInvocations() int {
	return len(slices.DeleteFunc(ListEvents[*events.Reservation](c.t, c.gateway), func(event events.Event) bool { return event.Actor.Role != events.Script }))
}

// runUntilCheckAsk runs with guesses, and requires that exactly one ASK, of kind and about a check, keeps the project unfinished.
func (c *fixture) runUntilCheckAsk(kind events.AskKind) state.Ask {
	c.t.Helper()
	result := c.runToCompletion()
	asks := slices.Collect(c.gateway.State().ListOpenAsks())
	if len(result.Failures) > 0 || len(asks) != 1 || asks[0].Body.Kind != kind || len(asks[0].Body.FailedChecks) == 0 || c.readStatus().Done {
		c.t.Fatalf("expected one open %s ASK about a check, got %+v and the failures %v", kind, asks, result.Failures)
	}
	return asks[0]
}

func (c *fixture) requireCounts(expectedCalls, expectedInvocations int) {
	c.t.Helper()
	if len(c.calls) != expectedCalls || c.countInvocations() != expectedInvocations {
		c.t.Fatalf("got the calls %v and %d invocations, expected %d and %d", c.calls, c.countInvocations(), expectedCalls, expectedInvocations)
	}
}

// requireIdenticalReplay replays every wake of department without any consent, and requires that nothing runs or differs.
func (c *fixture) requireIdenticalReplay(department string) {
	c.t.Helper()
	Must(c.t, os.Remove(c.consents.File))
	h := c.newHarness()
	report, err := h.Replay(c.t.Context(), harness.ReplayOptions{
		SubstituteByDepartment: map[string]harness.Substitute{department: {}}, MaxWakes: -1,
		ResolveModel: func(name string, _ config.Source) (bundle.Model, error) { return h.ResolveModel(name) },
	})
	if Must(c.t, err); report.Wakes == 0 || report.Calls > 0 || len(report.Differences) > 0 {
		c.t.Errorf("the replay gave %+v", report)
	}
}

func TestCheckFindingsAreRepairedAndUnchangedFilesAreNotCheckedAgain(t *testing.T) {
	c := newCheckFixture(t, bannedWordScript, nil, replyWithStories("News.\nA rumour.\n", "Another rumour.\n", "Facts.\n"))
	c.requireDone(c.runToCompletion())
	c.requireCounts(3, 3)
	requireContainsAll(t, c.calls[1].UserMessage(), `{"path":"drafts/harbour/story.md","problem":"check words: line 2: A rumour."}`)
	if message := c.calls[2].UserMessage(); !strings.Contains(message, "line 1: Another rumour.") || strings.Contains(message, "News.") || c.readArtifact(harbourStory) != "Facts.\n" {
		t.Errorf("the story is %q after the second repair's request\n%s", c.readArtifact(harbourStory), message)
	}

	c.commitFiles(map[string]string{"pitches/harbour.md": "The harbour stays open.\n", "pitches/ferry.md": "A ferry.\n"})
	c.requireDone(c.runToCompletion())
	c.requireCounts(4, 4)

	// A change to the check's input rechecks both stories, and has only the failing ones repaired.
	c.commitFiles(map[string]string{"departments/writer/SKILL.md": CouncilFiles()["departments/writer/SKILL.md"] + "Be brief.\n"})
	c.commitFiles(map[string]string{"banned.txt": "gossip\n"})
	c.requireDone(c.runToCompletion())
	if c.requireCounts(4, 6); c.gateway.State().GetOutdatedWork("writer").ArtifactCount != 2 {
		t.Error("a recheck counted as work with the new skill")
	}
	c.reply = replyWithStories("Truth.\n")
	c.commitFiles(map[string]string{"banned.txt": "Facts\n"})
	if c.requireDone(c.runToCompletion()); c.calls[4].role != "resolver" || c.readArtifact(harbourStory) != "Truth.\n" {
		t.Errorf("got the calls %v and the story %q", c.calls, c.readArtifact(harbourStory))
	}
	c.requireIdenticalReplay("writer")
	c.VerifyRepo()
}

func TestFailingProposalIsHeldUntilAPersonDecides(t *testing.T) {
	for name, resolve := range map[string]func(*fixture, state.Ask){
		"accept":    func(c *fixture, ask state.Ask) { c.answerAsk(ask.OpenEvent.ID, events.Accept) },
		"new input": func(c *fixture, _ state.Ask) { c.commitFiles(map[string]string{"banned.txt": "gossip\n"}) },
		"new script": func(c *fixture, _ state.Ask) {
			c.commitFiles(map[string]string{checkScriptPath: "true"})
			if result := c.runToCompletion(); len(result.Failures) != 1 || !strings.Contains(result.Failures[0].Error(), "needs your permission") {
				c.t.Fatalf("a changed script gave %v", result.Failures)
			}
			c.grantConsents()
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCheckFixture(t, bannedWordScript, nil, replyWithStories("A rumour.\n", "More rumour.\n", "Still a rumour.\n"))
			ask := c.runUntilCheckAsk(events.Consent)
			c.runUntilCheckAsk(events.Consent)
			if c.requireCounts(3, 3); c.readArtifact(harbourStory) != "" || !strings.Contains(ask.Body.Done, "line 1: Still a rumour.") {
				t.Fatalf("the story is %q, and the ASK is %+v", c.readArtifact(harbourStory), ask.Body)
			}
			resolve(c, ask)
			if c.requireDone(c.runToCompletion()); len(c.calls) != 3 || c.readArtifact(harbourStory) != "Still a rumour.\n" {
				t.Errorf("got the calls %v and the story %q", c.calls, c.readArtifact(harbourStory))
			}
		})
	}
}

func TestPersonsFailingEditHoldsTheGateAndIsNotChanged(t *testing.T) {
	c := newCheckFixture(t, bannedWordScript, nil, replyWithStories("Facts.\n", "New facts.\n"))
	c.requireDone(c.runToCompletion())
	c.commitFiles(map[string]string{harbourStory: "My rumour.\n"})
	c.runUntilCheckAsk(events.Stalemate)
	c.requireCounts(1, 2)

	// The guess declines the model's passing proposal, so the failing edit still holds the gate.
	c.commitFiles(map[string]string{"pitches/harbour.md": "The harbour stays open.\n"})
	if c.runUntilCheckAsk(events.Stalemate); c.readArtifact(harbourStory) != "My rumour.\n" {
		t.Fatalf("the edit became %q", c.readArtifact(harbourStory))
	}
	c.commitFiles(map[string]string{harbourStory: "My facts.\n"})
	c.requireDone(c.runToCompletion())
	c.commitFiles(map[string]string{harbourStory: "My last rumour.\n"})
	c.answerAsk(c.runUntilCheckAsk(events.Stalemate).OpenEvent.ID, events.Keep)
	c.requireDone(c.runToCompletion())
	c.requireCounts(2, 5)
}

func TestOverruledFindingOfAReviewTaskStillHoldsTheGate(t *testing.T) {
	c := newCheckFixture(t, "! grep -rnf banned.txt drafts", map[string]string{
		writerTasksPath:  CouncilFiles()[writerTasksPath],
		checkerTasksPath: "[[task]]\nname = 'all'\npaths = ['drafts/']\nchecks = ['words']\ncritic = false\n",
	}, func(call modelCall) (provider.Reply, error) {
		if call.department == "editor" {
			return encodeReply(bundle.Answer{Rulings: []bundle.Ruling{{Dispute: 1, Decision: events.Overrule, Reason: "It is fine."}}})
		}
		return replyWithStories("A rumour.\n")(call)
	})
	c.runUntilCheckAsk(events.Stalemate)
	if flags := c.listEvents(events.FlagRaised); len(flags) != 1 || flags[0].Target != harbourStory || len(c.listEvents(events.GateClosed)) > 0 {
		t.Errorf("got the FLAGs %+v, or a gate closed", flags)
	}
}

func TestBrokenCheckFailsWithoutARepairOrARemainingProcess(t *testing.T) {
	sleepCommand := fmt.Sprintf("sleep 600.%d", os.Getpid())
	settings := buildFiles("[[check]]\nname = 'words'\ncommand = 'sh " + checkScriptPath + "'\ntimeout = '1s'\n")
	for _, test := range []struct{ script, expectedError string }{
		{"trap '' TERM; setsid " + sleepCommand + " & wait", "exceeded its timeout of 1s"},
		{"yes " + harbourStory + ":1: too long", "printed more than 1 MiB"},
		{"setsid " + sleepCommand + " &", "left a process running"},
		{"for i in $(seq 140); do " + sleepCommand + " & done; wait", "started more than 128 processes"},
		{"missing-program", "exited with 127"},
		{"echo '" + checkScriptPath + ":3: TypeError'; exit 1", "exited with 1 and printed"},
	} {
		t.Run(test.expectedError, func(t *testing.T) {
			files := map[string]string{}
			if strings.Contains(test.expectedError, "timeout") {
				files = settings
			}
			c := newCheckFixture(t, test.script, files, replyValid)
			result := c.runToCompletion()
			if len(result.Failures) != 1 || len(c.listEvents(events.GateClosed))+len(c.listEvents(events.AskOpened)) > 0 || c.readArtifact(harbourStory) != "" {
				t.Fatalf("got the failures %v, or the work was judged", result.Failures)
			}
			requireContainsAll(t, result.Failures[0].Error(), `the check "words" itself failed`, test.expectedError)
			commandLinePaths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
			for _, path := range commandLinePaths {
				if commandLine, _ := os.ReadFile(path); strings.HasPrefix(strings.ReplaceAll(string(commandLine), "\x00", " "), sleepCommand) {
					t.Fatalf("%s remains", path)
				}
			}
			c.commitFiles(map[string]string{checkScriptPath: "true"})
			c.grantConsents()
			c.requireDone(c.runToCompletion())
			c.requireCounts(1, 2)
		})
	}
}

func TestBatchIsNotBoughtAgainAfterItsCheckIsCorrected(t *testing.T) {
	c := newCheckFixture(t, `test "$SPIRAL_CAPTURE_STORY" = ferry || exit 2`, map[string]string{"pitches/ferry.md": "A ferry.\n"}, replyValid)
	if result := c.runToCompletion(); len(result.Failures) == 0 || !strings.Contains(result.Failures[0].Error(), "itself failed on drafts/harbour/") {
		t.Fatalf("got %v", result.Failures)
	}
	c.commitFiles(map[string]string{checkScriptPath: "true"})
	c.grantConsents()
	c.requireDone(c.runToCompletion())
	c.requireCounts(1, 4)
}

func TestCommandTaskWritesOnlyItsTarget(t *testing.T) {
	const buildScript = `test -z "$(ls checks)"; echo outside > outside.md; for file in pitches/*; do tr a-z A-Z < $file > checks/${file#*/}; done`
	c := newCheckFixture(t, buildScript, map[string]string{
		"spiral.toml": strings.Replace(CouncilFiles()["spiral.toml"], "drafts/{story}/", "checks/", 1), writerTasksPath: "", "pitches/ferry.md": "A ferry.\n",
		checkerTasksPath: "[[task]]\nname = 'build'\npaths = ['pitches/']\ntarget = 'checks/'\ncommand = 'sh -e " + checkScriptPath + "'\n",
	}, replyValid)
	c.requireDone(c.runToCompletion())
	if c.readArtifact("checks/ferry.md") != "A FERRY.\n" || c.readArtifact("outside.md") != "" {
		t.Fatalf("got %q, and outside the target %q", c.readArtifact("checks/ferry.md"), c.readArtifact("outside.md"))
	}
	c.commitFiles(map[string]string{"pitches/ferry.md": "", "checks/mine.md": "Mine.\n"})
	if c.requireDone(c.runToCompletion()); c.readArtifact("checks/ferry.md") != "" || c.readArtifact("checks/mine.md") == "" || len(c.listEvents(events.AskOpened)) > 0 {
		t.Fatal("the obsolete file was not deleted, or the person's file was affected")
	}
	c.requireCounts(0, 2)

	for script, expectedError := range map[string]string{
		"echo no input >&2; exit 3":           "exited with 3 and printed: no input",
		"true":                                "wrote no file in checks/",
		`printf 'a\0' > checks/a.png`:         `the binary file "checks/a.png"`,
		"seq 200000 > checks/a.md":            "an artifact may have 1048576",
		"ln -s ../pitches/harbour.md checks/": "a link or a special file",
		"rmdir checks; ln -s pitches checks":  "wrote checks as a link",
		"echo text > checks/AGENTS.md":        "configures other programs",
	} {
		c.commitFiles(map[string]string{checkScriptPath: script})
		c.grantConsents()
		if result := c.runToCompletion(); len(result.Failures) != 1 || !strings.Contains(result.Failures[0].Error(), expectedError) || c.readArtifact("checks/harbour.md") == "" {
			t.Errorf("%q gave %v, expected %q and no change", script, result.Failures, expectedError)
		}
	}
}
