package runner_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/plan"
	"spiral/events/query"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/calls"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/providers/provider"
	"spiral/gateway/rules"
	"spiral/harness"
	"spiral/harness/runner"
	"spiral/harness/runner/runnertest"
	"spiral/store"
)

// buildBatchFiles returns a council with a high budget and the subjects a, b, c and harbour. writerKeys extend the writer's task.
func buildBatchFiles(tables, writerKeys string) map[string]string {
	files := buildFiles("[budget]\nusd = 1000\n"+tables, "a", "b", "c")
	files[writerTasksPath] = CouncilFiles()[writerTasksPath] + "\n" + writerKeys
	return files
}

// takeCalls returns the calls since its last use that start with prefix, as described by modelCall.String.
func (c *fixture) takeCalls(prefix string) (descriptions []string) {
	for _, call := range c.calls {
		if strings.HasPrefix(call.String(), prefix) {
			descriptions = append(descriptions, call.String())
		}
	}
	c.calls = nil
	return descriptions
}

// requireCalls checks the result of takeCalls, in any order.
func (c *fixture) requireCalls(prefix string, expected ...string) {
	c.t.Helper()
	if actual := c.takeCalls(prefix); !slices.Equal(slices.Sorted(slices.Values(actual)), slices.Sorted(slices.Values(expected))) {
		c.t.Fatalf("the calls are %q, expected %q", actual, expected)
	}
}

func (c *fixture) requireText(path, expected string) {
	c.t.Helper()
	if text, err := c.gateway.ReadFile(path); err != nil || string(text) != expected {
		c.t.Errorf("%s is %q with error %v, expected %q", path, text, err, expected)
	}
}

func (c *fixture) writeAsOwner(path, text string) events.ID {
	c.t.Helper()
	id, err := WriteArtifact(c.t, c.gateway, Owner, path, text)
	Must(c.t, err)
	return id
}

// replayAll replays every wake with the original files and models.
func (c *fixture) replayAll() query.Replay {
	c.t.Helper()
	h := c.newHarness()
	report, err := h.Replay(c.t.Context(), harness.ReplayOptions{
		SubstituteByDepartment: map[string]harness.Substitute{"editor": {}, "writer": {}, "checker": {}}, MaxWakes: -1,
		ResolveModel: func(name string, _ config.Source) (bundle.Model, error) { return h.ResolveModel(name) },
	})
	Must(c.t, err)
	return report
}

func (c *fixture) requireFreeReplay() {
	c.t.Helper()
	c.calls = nil
	if report := c.replayAll(); report.Wakes == 0 || len(c.calls) > 0 || len(report.Differences) > 0 {
		c.t.Errorf("the replay made the calls %q, and reported %+v", c.takeCalls(""), report)
	}
}

func replyWithFile(path, text string) (provider.Reply, error) {
	return encodeReply(bundle.Answer{Files: []events.File{{Path: path, Text: text}}})
}

func TestTasksShareACallUpToTheBatchLimitInSubjectOrder(t *testing.T) {
	files := buildBatchFiles("[context]\nsubject_order = 'order.txt'", "batch_tokens = 100")
	files["order.txt"] = "c\nharbour\na\n"
	for _, subject := range []string{"a", "b", "c", "harbour"} {
		files["pitches/"+subject+".md"] = strings.Repeat("x", 200)
	}
	c := newFixture(t, files, replyValid)
	c.requireDone(c.runToCompletion())
	c.requireCalls("", "writer generator c,harbour", "writer generator a,b", "checker generator c,harbour,a,b", "checker critic c,harbour,a,b")
	if wakeCount, revisionCount := len(c.listEvents(events.WakeRecorded)), len(c.listEvents(events.ArtifactCommitted)); wakeCount != 3 || revisionCount != 4 {
		t.Errorf("%d wake.recorded and %d artifact.committed events, expected 3 and 4", wakeCount, revisionCount)
	}
	c.VerifyRepo()
}

func TestBatchedTasksKeepTheirOwnCauseAndRound(t *testing.T) {
	c := newFixture(t, buildBatchFiles("", ""), replyValid)
	c.requireDone(c.runToCompletion())
	c.reply, c.calls = func(call modelCall) (provider.Reply, error) {
		if call.department == "writer" {
			return replyWithFile(call.target+"second.md", "Second.")
		}
		return replyValid(call)
	}, nil
	editID := c.writeAsOwner("pitches/a.md", "Changed.")
	feedbackID, err := WriteArtifact(t, c.gateway, "checker", "checks/b/verdict.md", "Revise.")
	Must(t, err)
	_, err = c.newHarness().RunBatch(t.Context(), []events.TaskID{"writer/draft/a", "writer/draft/b"}, false)
	Must(t, err)
	c.requireCalls("", "writer generator a,b")
	revisions, wakeEvents := ListEvents[*events.Revision](t, c.gateway), ListEvents[*events.Wake](t, c.gateway)
	for task, expected := range map[events.TaskID]events.BatchedWake{"writer/draft/a": {Cause: editID}, "writer/draft/b": {Cause: feedbackID, Round: 1}} {
		hasRevision := slices.ContainsFunc(revisions, func(event events.Event) bool {
			return event.Payload.(*events.Revision).Task == task && event.Cause == expected.Cause && event.Round == expected.Round
		})
		hasWake := slices.ContainsFunc(wakeEvents, func(event events.Event) bool {
			return len(event.ListWakes()) == 2 && slices.ContainsFunc(event.ListWakes(), func(wake events.BatchedWake) bool {
				return wake.Task == task && wake.Cause == expected.Cause && wake.Round == expected.Round
			})
		})
		if taskState, _ := c.gateway.State().GetTask(task); !hasRevision || !hasWake || taskState.RoundCount != expected.Round {
			t.Errorf("%s: hasRevision is %t, hasWake is %t and RoundCount is %d", task, hasRevision, hasWake, taskState.RoundCount)
		}
	}
}

// replyThroughEveryRole makes the writer read a file, give an invalid entry for b, and have a finding on c.
func replyThroughEveryRole(call modelCall) (provider.Reply, error) {
	switch isWriter := call.department == "writer"; {
	case !isWriter:
		return replyValid(call)
	case call.role == "critic" && call.subject == "c":
		return encodeReply(bundle.Answer{Findings: []events.Finding{{Path: "drafts/c/story.md", Problem: "Too long."}}})
	case call.role == "critic":
		return encodeReply(bundle.Answer{})
	case call.task.Count > 1 && !strings.Contains(call.UserMessage(), "read_file spiral.toml"):
		return encodeReply(bundle.Answer{Reads: []bundle.ToolUse{{Tool: bundle.ReadFile, Path: "spiral.toml"}}})
	case call.task.Count > 1 && call.subject == "b":
		return replyWithFile("drafts/b/story.md", "\x00")
	}
	return replyValid(call)
}

var everyRoleCalls = []string{
	"writer generator a,b,c,harbour", "writer generator a,b,c,harbour", "writer generator b", "writer critic a,b,c,harbour", "writer resolver c",
	"checker generator a,b,c,harbour", "checker critic a,b,c,harbour",
}

func newEveryRoleFixture(t *testing.T) *fixture {
	files := buildBatchFiles("", "")
	files["departments/writer/rubric.md"] = "Is it short?\n"
	return newFixture(t, files, replyThroughEveryRole)
}

// runWithInterruptions cancels a run during each call, and restarts it until the project is done.
func (c *fixture) runWithInterruptions(isInterrupted func(*provider.Reply) bool) (runCount int) {
	editReply := c.editReply
	for ; !c.readStatus().Done && runCount < 30; runCount++ {
		ctx, cancel := context.WithCancel(c.t.Context())
		c.editReply = func(call modelCall, reply *provider.Reply) {
			if editReply != nil {
				editReply(call, reply)
			}
			if isInterrupted(reply) {
				cancel()
			}
		}
		if _, err := c.runWithOptions(ctx, runner.Options{}); !errors.Is(err, context.Canceled) {
			Must(c.t, err)
		}
		cancel()
	}
	return runCount
}

func TestBatchInterruptedAfterEveryCallPaysForNoAnswerAgain(t *testing.T) {
	c := newEveryRoleFixture(t)
	if runCount := c.runWithInterruptions(func(*provider.Reply) bool { return true }); runCount < len(everyRoleCalls) || !c.readStatus().Done {
		t.Errorf("%d runs ended with %s", runCount, c.readStatus().Convergence)
	}
	c.requireCalls("", everyRoleCalls...)
	c.requireFreeReplay()
}

func TestForkRepeatsABatchWithoutACall(t *testing.T) {
	c := newEveryRoleFixture(t)
	firstEvent, _ := c.gateway.State().GetEvent(c.gateway.State().Head().ID)
	c.requireDone(c.runToCompletion())
	c.requireCalls("", everyRoleCalls...)
	_, err := c.newOwner().CreateFork(t.Context(), store.ForkPrefix+"copy", "", firstEvent, state.Usage{})
	Must(t, err)
	c.gateway, err = gateway.Open(t.Context(), c.gateway.Repo, c.Keys, store.ForkPrefix+"copy")
	Must(t, err)
	siblings := &calls.SiblingTimelines{Gateway: c.gateway}
	t.Cleanup(func() { Must(t, errors.Join(siblings.Close(), c.gateway.Close())) })
	c.options.FindAnswer = siblings.FindAnswer
	c.requireDone(c.runToCompletion())
	c.requireCalls("")
	c.requireText("drafts/b/story.md", "The story of b.\n")
}

func TestTaskThatAlwaysFailsDoesNotDiscardItsBatch(t *testing.T) {
	for name, test := range map[string]struct {
		stop     provider.StopReason
		expected []string
	}{
		"invalid entry": {provider.Finished, []string{"a,b,c,harbour", "b", "b"}},
		"refused call":  {provider.Refused, []string{"a,b,c,harbour", "a,b", "a", "b", "b", "b", "c,harbour"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newFixture(t, buildBatchFiles("", ""), func(call modelCall) (provider.Reply, error) {
				if call.subject == "b" {
					return replyWithText("no", test.stop)(call)
				}
				return replyValid(call)
			})
			if result := c.runToCompletion(); len(result.Failures) != 1 || result.Failures[0].Task != "writer/draft/b" {
				t.Errorf("the failures are %v, expected only writer/draft/b", result.Failures)
			}
			c.requireCalls("writer", prefixAll("writer generator ", test.expected)...)
			for _, subject := range []string{"a", "c", "harbour"} {
				c.requireText("drafts/"+subject+"/story.md", "The story of "+subject+".\n")
			}
		})
	}
}

func prefixAll(prefix string, texts []string) (prefixedTexts []string) {
	for _, text := range texts {
		prefixedTexts = append(prefixedTexts, prefix+text)
	}
	return prefixedTexts
}

func TestFailureOfALaterRoleKeepsTheOtherProposals(t *testing.T) {
	files := buildBatchFiles("", "")
	files["departments/writer/rubric.md"] = "Is it short?\n"
	c := newFixture(t, files, func(call modelCall) (provider.Reply, error) {
		switch {
		case call.role != "critic":
			return replyValid(call)
		case call.subject == "a":
			return replyWithText("no", provider.Refused)(call)
		}
		return encodeReply(bundle.Answer{})
	})
	if result := c.runToCompletion(); len(result.Failures) != 1 || result.Failures[0].Task != "writer/draft/a" {
		t.Errorf("the failures are %v, expected only writer/draft/a", result.Failures)
	}
	c.requireCalls("writer generator", "writer generator a,b,c,harbour")
	c.requireText("drafts/harbour/story.md", "The story of harbour.\n")
}

func TestRestartReusesTheAnswerOfARetry(t *testing.T) {
	for name, stops := range map[string][]provider.StopReason{
		"invalid answer": {provider.Finished}, "truncated and then refused": {provider.Truncated, provider.Refused},
	} {
		t.Run(name, func(t *testing.T) {
			files, failureCount := buildFiles("[budget]\nusd = 1000\n"), 0
			files["departments/writer/rubric.md"] = "Is it short?\n"
			c := newFixture(t, files, func(call modelCall) (provider.Reply, error) {
				if failureCount < len(stops) {
					failureCount++
					return replyWithText("no", stops[failureCount-1])(call)
				}
				return replyThroughEveryRole(call)
			})
			c.traits.MaxOutputTokens = 30_000
			c.runWithInterruptions(func(reply *provider.Reply) bool { return reply.Text != "no" })
			c.requireCalls("writer generator", slices.Repeat([]string{"writer generator harbour"}, len(stops)+1)...)
			c.requireFreeReplay()
		})
	}
}

func TestRestartKeepsASplitThatFollowedAReadTurn(t *testing.T) {
	c := newFixture(t, buildBatchFiles("", ""), func(call modelCall) (provider.Reply, error) {
		switch {
		case call.department != "writer" || call.task.Count < 4:
			return replyValid(call)
		case strings.Contains(call.UserMessage(), "read_file spiral.toml"):
			return replyWithText("no", provider.Truncated)(call)
		}
		return encodeReply(bundle.Answer{Reads: []bundle.ToolUse{{Tool: bundle.ReadFile, Path: "spiral.toml"}}})
	})
	c.runWithInterruptions(func(reply *provider.Reply) bool { return reply.Stop == provider.Finished })
	c.requireCalls("writer", prefixAll("writer generator ", []string{"a,b,c,harbour", "a,b,c,harbour", "a,b", "c,harbour"})...)
}

func TestHistoryOmitsASecretThatWasRegisteredLater(t *testing.T) {
	const secret = "canary-0123456789"
	c := newFixture(t, buildFiles(""), replyValid)
	c.editReply = func(_ modelCall, reply *provider.Reply) {
		reply.Text = strings.ReplaceAll(reply.Text, "Done.", "Used "+secret+".")
	}
	c.requireDone(c.runToCompletion())
	c.Keys.Secrets.Add("TEST_KEY", secret)
	c.editReply, c.calls = nil, nil
	c.writeAsOwner("pitches/harbour.md", "Changed.")
	c.requireDone(c.runToCompletion())
	requireContainsAll(t, c.calls[0].UserMessage(), "Used (withheld: TEST_KEY)")
}

func TestModelThatFailsEveryBatchMakesABoundedNumberOfCalls(t *testing.T) {
	for name, text := range map[string]string{"not JSON": "no", "no entries": `{"tasks":[]}`, "invalid entries": `{"tasks":[{"task":1},{"task":2}]}`} {
		t.Run(name, func(t *testing.T) {
			files := buildBatchFiles("", "")
			for i := range 20 {
				files[fmt.Sprintf("pitches/p%d.md", i)] = "A pitch.\n"
			}
			c := newFixture(t, files, replyValid)
			c.editReply = func(_ modelCall, reply *provider.Reply) { reply.Text = text }
			// Each of four attempts halves the batch at most four times, and then asks three times for one task.
			if result := c.runToCompletion(); len(result.Failures) != 4 || len(c.calls) > 4*(4+3) {
				t.Errorf("%d failures after the calls %q", len(result.Failures), c.takeCalls(""))
			}
		})
	}
}

func TestBatchEntryCannotWriteOutsideItsOwnTarget(t *testing.T) {
	formatEntry := func(number int, path string) string {
		return fmt.Sprintf(`{"task":%d,"summary":"s","files":[{"path":%q,"text":"forged"}]}`, number, path)
	}
	for name, test := range map[string]struct {
		entries       string
		rule          rules.Name
		repairedCalls []string
	}{
		"another member's target": {formatEntry(1, "drafts/b/story.md"), rules.OwnedPaths, []string{"writer generator a"}},
		"another department":      {formatEntry(1, "checks/a/verdict.md"), rules.OwnedPaths, []string{"writer generator a"}},
		"repeated number":         {formatEntry(2, "drafts/b/story.md"), rules.Work, []string{"writer generator a", "writer generator b"}},
		"unknown number":          {formatEntry(5, "drafts/a/story.md") + "," + formatEntry(-1, "drafts/a/story.md"), rules.Work, []string{"writer generator a"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newFixture(t, buildBatchFiles("", ""), replyValid)
			c.editReply = func(call modelCall, reply *provider.Reply) {
				if _, laterEntries, isBatch := strings.Cut(reply.Text, `,{"task":2`); isBatch && call.department == "writer" {
					reply.Text = `{"tasks":[` + test.entries + `,{"task":2` + laterEntries
				}
			}
			c.requireDone(c.runToCompletion())
			c.requireCalls("writer", append(test.repairedCalls, "writer generator a,b,c,harbour")...)
			if denials := c.listEvents(events.ToolDenied); len(denials) != 1 || denials[0].Payload.(*events.Denial).Rule != string(test.rule) {
				t.Errorf("the denials are %+v, expected one by the rule %s", denials, test.rule)
			}
			for lock := range c.gateway.State().ListLocks("") {
				if text, _ := c.gateway.ReadText(lock.Blob); text == "forged" {
					t.Errorf("the model wrote %s", lock.Path)
				}
			}
		})
	}
}

func TestBatchThatExceedsALimitIsHalved(t *testing.T) {
	halves := []string{"writer generator a,b", "writer generator c,harbour"}
	t.Run("context window", func(t *testing.T) {
		files := buildBatchFiles("", "batch_tokens = 100000")
		for _, subject := range []string{"a", "b", "c", "harbour"} {
			files["pitches/"+subject+".md"] = strings.Repeat(subject[:1], 9000)
		}
		c := newFixture(t, files, replyValid)
		c.traits.WindowTokens = 12_000
		c.requireDone(c.runToCompletion())
		c.requireCalls("writer", halves...)
	})
	t.Run("output limit, with restarts", func(t *testing.T) {
		c := newFixture(t, buildBatchFiles("", ""), replyValid)
		c.editReply = func(call modelCall, reply *provider.Reply) {
			if call.department == "writer" && call.task.Count > 2 {
				reply.Stop = provider.Truncated
			}
		}
		c.runWithInterruptions(func(reply *provider.Reply) bool { return reply.Stop == provider.Finished })
		c.requireCalls("writer", append(halves, "writer generator a,b,c,harbour")...)
		c.requireFreeReplay()
	})
}

func TestSupersededTaskDoesNotDiscardItsBatch(t *testing.T) {
	c := newFixture(t, buildBatchFiles("", ""), replyValid)
	var hasEdited atomic.Bool
	c.editReply = func(modelCall, *provider.Reply) {
		if !hasEdited.Swap(true) {
			c.writeAsOwner("drafts/a/story.md", "The story of a.\n")
		}
	}
	c.requireDone(c.runToCompletion())
	c.requireCalls("writer", "writer generator a,b,c,harbour", "writer generator a")
	if !c.gateway.State().GetLock("drafts/a/story.md").ByPerson {
		t.Error("the batch replaced the person's version")
	}
}

func TestNoteWithdrawnDuringItsCallIsNotApplied(t *testing.T) {
	c := newFixture(t, buildFiles(""), replyValid)
	c.requireDone(c.runToCompletion())
	const path = "drafts/harbour/story.md"
	note, err := c.newOwner().AddNote(t.Context(), path, "", "Make it blue.")
	Must(t, err)
	c.calls, c.reply = nil, func(modelCall) (provider.Reply, error) {
		if _, err := c.newOwner().WithdrawNote(t.Context(), note.ID); err != nil {
			t.Error(err)
		}
		return replyWithFile(path, "Blue.\n")
	}
	c.requireDone(c.runToCompletion())
	c.requireCalls("", "writer generator harbour")
	c.requireText(path, "The story of harbour.\n")
}

func TestRepeatedAssignmentOfABatchDoesNothing(t *testing.T) {
	c := newFixture(t, buildBatchFiles("", ""), replyValid)
	for _, expectedEventCount := range []int{3, 0} {
		recordedEvents, err := c.newHarness().RunBatch(t.Context(), []events.TaskID{"writer/draft/a", "writer/draft/b"}, false)
		if Must(t, err); len(recordedEvents) != expectedEventCount {
			t.Errorf("the batch recorded %d events, expected %d", len(recordedEvents), expectedEventCount)
		}
	}
	c.requireCalls("", "writer generator a,b")
}

func TestCappedBatchResumesWithItsRecordedAnswer(t *testing.T) {
	files := buildFiles("[budget]\nusd = 100\ngates = {draft = 99}\ndepartments = {writer = 9, checker = 0.15}", "a")
	c := newFixture(t, files, replyWithMaxUsage)
	c.runToCompletion()
	_, err := c.newOwner().AnswerAsk(t.Context(), c.requireOneAsk(events.DepartmentScope("checker")).ID, "$4")
	Must(t, err)
	c.requireDone(c.runToCompletion())
	c.requireCalls("checker", "checker generator a,harbour", "checker critic a,harbour")
}

func TestTrialBatchesOnlyItsSubjects(t *testing.T) {
	files := buildBatchFiles("", "")
	files[checkerTasksPath] = CouncilFiles()[checkerTasksPath] + "\ngate = 'print'"
	c := newFixture(t, files, replyValid)
	_, err := c.runWithOptions(t.Context(), runner.Options{Only: plan.Trial{Subjects: []string{"a", "c"}}})
	Must(t, err)
	c.requireCalls("", "writer generator a,c", "checker generator a,c", "checker critic a,c")
	c.requireDone(c.runToCompletion())
	c.requireCalls("", "writer generator b,harbour", "checker generator b,harbour", "checker critic b,harbour")
}

func TestBatchesAreTheSameInEveryCompletionOrder(t *testing.T) {
	for seed := range uint64(4) {
		// The writer's second task depends on its first, whose batches finish at different times.
		files := buildBatchFiles("", "batch_tokens = 5\n[[task]]\nname = 'title'\npaths = ['drafts/{story}/']\ntarget = 'titles/{story}/'")
		files["departments/writer/allowlist.toml"] = "writes = ['drafts/', 'titles/']"
		c := newFixture(t, files, replyValid)
		runnertest.RunInOrder(t, c.newHarness(), seed)
		c.requireCalls("", "writer generator a,b", "writer generator c,harbour", "writer generator a,b,c,harbour", "checker generator a,b,c,harbour", "checker critic a,b,c,harbour")
	}
}

func TestRejectionOfAnEntryDoesNotQuoteASecret(t *testing.T) {
	const secret = "sk-canary-0123456789"
	c := newFixture(t, buildBatchFiles("", ""), func(call modelCall) (provider.Reply, error) {
		if call.department == "writer" && call.task.Number == 2 {
			return replyWithText(`{"summary":"s","\u0073`+secret[1:]+`":1}`, provider.Finished)(call)
		}
		return replyValid(call)
	})
	c.Keys.Secrets.Add("TEST_KEY", secret)
	c.requireDone(c.runToCompletion())
	requireContainsAll(t, c.calls[1].UserMessage(), "(withheld: TEST_KEY)")
	c.RequireInNoObject(secret)
}

func TestConfigurationChangeDuringFirstWakeCausesNoSecondCall(t *testing.T) {
	files := buildFiles("")
	c := newFixture(t, files, replyValid)
	var once sync.Once
	c.editReply = func(modelCall, *provider.Reply) {
		once.Do(func() {
			if _, err := c.newOwner().UpdateConfig(t.Context(), "Raise the cap", events.File{Path: events.SettingsFile, Text: files[events.SettingsFile] + "\n[budget]\nusd = 50\n"}); err != nil {
				t.Error(err)
			}
		})
	}
	c.requireDone(c.runToCompletion())
	c.requireCalls("writer generator", "writer generator harbour")
}

func TestWakeViewsDivideTheCostOfASharedCall(t *testing.T) {
	c := newFixture(t, buildBatchFiles("", ""), replyValid)
	c.requireDone(c.runToCompletion())
	var sumOfShares, callCost events.Cost
	for _, revision := range c.listEvents(events.ArtifactCommitted) {
		wake, err := c.newTimeline().ReadWake(revision, "")
		Must(t, err)
		sumOfShares, callCost = sumOfShares.Add(wake.Spans[0].View.Cost), wake.Spans[0].Cost
	}
	if sumOfShares != callCost || callCost.USD == 0 {
		t.Errorf("the shares sum to %+v, expected %+v", sumOfShares, callCost)
	}
}
