package runner_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/providers/provider"
	"spiral/harness"
)

const editorTasksPath = "departments/editor/subscriptions.toml"

// replyWithRuling gives ruling on each dispute of the call's task.
func replyWithRuling(call modelCall, ruling bundle.Ruling) (provider.Reply, error) {
	var answer bundle.Answer
	for _, dispute := range call.task.Case.Disputes {
		ruling.Dispute, ruling.Reason = dispute.Number, "The Director's reason."
		answer.Rulings = append(answer.Rulings, ruling)
	}
	return encodeReply(answer)
}

// obeyOrders returns a model whose Director gives ruling, and whose writer writes the orders that it owes.
func obeyOrders(ruling bundle.Ruling) func(modelCall) (provider.Reply, error) {
	return func(call modelCall) (provider.Reply, error) {
		if call.department == "editor" {
			return replyWithRuling(call, ruling)
		}
		for _, dispute := range call.task.Case.Disputes {
			if dispute.Due && call.department == "writer" {
				return replyWithFile(call.target+"story.md", fmt.Sprintf("%s withdrawn=%t", dispute.Ruling, dispute.IsWithdrawal))
			}
		}
		return replyValid(call)
	}
}

func newOrders(isContained bool) bundle.Ruling {
	return bundle.Ruling{Decision: events.Uphold, IsContained: isContained, Orders: []bundle.Order{{Path: "drafts/a/story.md", Change: "Blue."}, {Path: "drafts/c/story.md", Change: "Navy."}}}
}

// newFinishedFixture runs a council to completion, and then replaces its model with reply.
func newFinishedFixture(t *testing.T, files map[string]string, checks map[string]bundle.Check, reply func(modelCall) (provider.Reply, error)) *fixture {
	c := newFixture(t, files, replyValid)
	c.checks = checks
	c.requireDone(c.runToCompletion())
	c.reply, c.calls = reply, nil
	return c
}

func (c *fixture) addProjectNote() events.ID {
	event, err := c.newOwner().AddProjectNote(c.t.Context(), "Make it blue.")
	Must(c.t, err)
	return event.ID
}

// flagOnce makes the checker's generator raise flag for subject a, the first time that it is called.
func flagOnce(flag bundle.Flag, reply func(modelCall) (provider.Reply, error)) func(modelCall) (provider.Reply, error) {
	isRaised := false
	return func(call modelCall) (provider.Reply, error) {
		if call.department == "checker" && call.subject == "a" && !isRaised {
			isRaised = true
			return encodeReply(bundle.Answer{Flags: []bundle.Flag{flag}})
		}
		return reply(call)
	}
}

var colorFlag = bundle.Flag{Target: "drafts/a/story.md", Against: "drafts/c/story.md", Severity: events.Revise, Reason: "The colors differ.", Suggested: "Use green."}

func TestOneRulingRevisesSeveralArtifactsAndIsRemembered(t *testing.T) {
	c := newFixture(t, buildBatchFiles("", ""), flagOnce(colorFlag, obeyOrders(newOrders(false))))
	c.requireDone(c.runToCompletion())
	requireContainsNone(t, c.findMessage("editor"), "<rulings path")
	c.requireCalls("writer", "writer generator a,b,c,harbour", "writer generator a,c")
	c.requireText("drafts/a/story.md", "The Director's reason. Blue. withdrawn=false")
	c.requireText("drafts/c/story.md", "Navy. withdrawn=false")

	for target, hasEarlierRuling := range map[string]bool{"drafts/c/story.md": true, "drafts/b/story.md": false} {
		c.reply = flagOnce(bundle.Flag{Target: target, Severity: events.Revise, Reason: "It is dull."}, obeyOrders(bundle.Ruling{Decision: events.Overrule}))
		c.writeAsOwner("drafts/a/extra.md", target)
		c.requireDone(c.runToCompletion())
		if message := c.findMessage("editor"); strings.Contains(message, "Your ruling (uphold drafts/c/story.md): Navy.") != hasEarlierRuling {
			t.Errorf("expected hasEarlierRuling = %t in:\n%s", hasEarlierRuling, message)
		}
	}
	c.requireFreeReplay()
}

func TestDirectorCannotOverruleAProjectNote(t *testing.T) {
	c := newFinishedFixture(t, buildBatchFiles("", ""), nil, obeyOrders(bundle.Ruling{Decision: events.Overrule}))
	noteID := c.addProjectNote()
	result := c.runToCompletion()
	if note, _ := c.gateway.State().GetFlag(noteID); !note.AwaitsRuling() || !strings.Contains(fmt.Sprint(result.Failures), "cannot be overruled") {
		t.Errorf("the note is %+v after the failures %v", note, result.Failures)
	}
}

func TestProjectNoteIsRoutedStandsAndCanBeWithdrawn(t *testing.T) {
	c := newFinishedFixture(t, buildBatchFiles("", ""), nil, obeyOrders(newOrders(false)))
	noteID := c.addProjectNote()
	c.requireDone(c.runToCompletion())
	requireContainsAll(t, c.findMessage("checker critic"), "Make it blue.")
	c.requireCalls("", "editor generator .", "writer generator a,c", "checker generator a,c", "checker critic a,c")
	c.requireText("drafts/c/story.md", "Navy. withdrawn=false")
	c.requireFreeReplay()

	_, err := c.newOwner().WithdrawNote(t.Context(), noteID)
	Must(t, err)
	c.requireDone(c.runToCompletion())
	requireContainsAll(t, c.findMessage("editor"), `"withdrawn":true`, "Your ruling (uphold drafts/c/story.md): Navy.")
	requireContainsNone(t, c.findMessage("checker critic"), "Make it blue.")
	c.requireText("drafts/c/story.md", "Navy. withdrawn=true")
	c.VerifyRepo()
}

func TestReplayWithAnotherSkillAcceptsOrdersForAProjectNote(t *testing.T) {
	c := newFinishedFixture(t, buildBatchFiles("", ""), nil, obeyOrders(newOrders(false)))
	c.addProjectNote()
	c.requireDone(c.runToCompletion())
	h := c.newHarness()
	report, err := h.Replay(t.Context(), harness.ReplayOptions{
		SubstituteByDepartment: map[string]harness.Substitute{"editor": {Files: map[string]string{"departments/editor/SKILL.md": "---\nname: editor\ndescription: Rules.\n---\nBe strict.\n"}}},
		MaxWakes:               -1, ResolveModel: func(name string, _ config.Source) (bundle.Model, error) { return h.ResolveModel(name) },
	})
	if Must(t, err); report.Calls != 1 || len(report.Differences) > 0 {
		t.Errorf("the report is %+v, expected one call and no differences", report)
	}
}

func TestNoteOnAFileReachesItsReadersAndTheDirector(t *testing.T) {
	files := buildBatchFiles("", "")
	files[checkerTasksPath] = CouncilFiles()[checkerTasksPath] + "\nbatch_tokens = 0"
	c := newFinishedFixture(t, files, nil, obeyOrders(bundle.Ruling{Decision: events.Overrule}))
	_, err := c.newOwner().AddNote(t.Context(), "drafts/b/story.md", "", "Keep it short.")
	Must(t, err)
	c.reply = flagOnce(colorFlag, c.reply)
	c.writeAsOwner("drafts/a/extra.md", "More.")
	c.requireDone(c.runToCompletion())
	const noteElement = "<note path=\"drafts/b/story.md\" by=\"a person\">\nKeep it short."
	requireContainsAll(t, c.findMessage("checker generator b"), noteElement)
	requireContainsAll(t, c.findMessage("editor"), noteElement)
	requireContainsNone(t, c.findMessage("checker generator a"), "Keep it short.")
}

func TestProjectNoteWakesATaskWithTheNotesKey(t *testing.T) {
	files := buildBatchFiles("", "")
	files[checkerTasksPath] = CouncilFiles()[checkerTasksPath] + "\nnotes = true\ncritic = false"
	c := newFinishedFixture(t, files, nil, obeyOrders(bundle.Ruling{Decision: events.Uphold}))
	c.addProjectNote()
	c.requireDone(c.runToCompletion())
	c.requireCalls("", "editor generator .", "checker generator a,b,c,harbour")
}

func TestContainedRulingSparesOnlyWorkThatTheDirectorRead(t *testing.T) {
	rejectNavy := func(request *bundle.Request) (answer bundle.Answer) {
		if story, _ := request.FindPart(bundle.Input, "drafts/c/story.md"); strings.Contains(story.Text, "Navy") {
			answer.Findings = []events.Finding{{Problem: "The verdict is stale."}}
		}
		return answer
	}
	for name, test := range map[string]struct {
		tables, editorKeys, checkerKeys string
		isContained                     bool
		expected                        []string
	}{
		"contained":              {"", "reads = ['checks/']", "", true, nil},
		"in the shared context":  {"[context]\npaths = ['checks/']", "", "", true, nil},
		"not contained":          {"", "reads = ['checks/']", "", false, []string{"a,c"}},
		"not read":               {"", "", "", true, []string{"a,c"}},
		"a check fails":          {"", "reads = ['checks/']", "checks = ['color']", true, []string{"c"}},
		"an input is omitted":    {"", "reads = ['checks/', 'long.md']", "", true, []string{"a,c"}},
		"the context is omitted": {"[context]\npaths = ['long.md', 'checks/']", "", "", true, []string{"a,c"}},
	} {
		t.Run(name, func(t *testing.T) {
			files := buildBatchFiles(test.tables, "")
			files["long.md"], files[editorTasksPath] = strings.Repeat("x", 400_000), CouncilFiles()[editorTasksPath]+"\n"+test.editorKeys
			files[checkerTasksPath] = CouncilFiles()[checkerTasksPath] + "\n" + test.checkerKeys
			c := newFinishedFixture(t, files, map[string]bundle.Check{"color": rejectNavy}, obeyOrders(newOrders(test.isContained)))
			c.addProjectNote()
			c.requireDone(c.runToCompletion())
			c.requireCalls("checker generator", prefixAll("checker generator ", test.expected)...)
		})
	}
}

func TestEachOptionOfAStalemateEndsIt(t *testing.T) {
	options := []string{events.Keep, "The Director's reason.", "Use green.", "Use red.", "Start again from the inputs, with a different approach."}
	upholdFlag := obeyOrders(bundle.Ruling{Decision: events.Uphold, Alternatives: []events.Alternative{{Option: "Use red.", Reason: "It is loud."}}})
	for _, option := range options {
		c := newFixture(t, buildBatchFiles("", ""), flagOnce(colorFlag, func(call modelCall) (provider.Reply, error) {
			switch questions := call.task.Case.Questions; {
			case call.department != "writer":
				return upholdFlag(call)
			case len(questions) > 0:
				return replyWithFile(call.target+"story.md", questions[0].Answer)
			}
			return replyValid(call)
		}))
		ask := c.runUntilAsk()
		if ask.Body.Kind != events.Stalemate || !slices.Equal(ask.Body.Options, options) {
			t.Fatalf("the ASK is %+v, expected a stalemate with the options %q", ask.Body, options)
		}
		c.answerAsk(ask.OpenEvent.ID, option)
		c.requireDone(c.runToCompletion())
		c.requireText("drafts/a/story.md", strings.Replace(option, events.Keep, "The story of a.\n", 1))
	}
}
