package runner_test

import (
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/providers/provider"
)

// findMessage returns the user message of the last call whose description starts with prefix.
func (c *fixture) findMessage(prefix string) string {
	c.t.Helper()
	for _, call := range slices.Backward(c.calls) {
		if strings.HasPrefix(call.String(), prefix) {
			return call.UserMessage()
		}
	}
	c.t.Fatalf("no call starts with %q: %q", prefix, c.takeCalls(""))
	return ""
}

func requireContainsNone(t *testing.T, text string, substrings ...string) {
	t.Helper()
	for _, substring := range substrings {
		if strings.Contains(text, substring) {
			t.Errorf("%q is in:\n%s", substring, text)
		}
	}
}

func TestAllDepartmentsAndRolesShareOnePrefix(t *testing.T) {
	files := buildBatchFiles("[context]\npaths = ['brief.md', 'long.md']", "")
	// A quarter of the critic's request limit holds long.md, and a quarter of the generator's does not.
	files["brief.md"], files["long.md"], files["departments/writer/rubric.md"] = "The brief.\n", strings.Repeat("x", 25_000), "Is it short?\n"
	c := newFixture(t, files, replyThroughEveryRole)
	c.traits = bundle.Traits{WindowTokens: 48_000, MaxOutputTokens: 64_000, HasNativeTools: true}
	_, err := c.newOwner().AddProjectNote(t.Context(), "Be kind.")
	Must(t, err)
	reply := c.reply
	c.reply = func(call modelCall) (provider.Reply, error) {
		if call.department == "editor" {
			return replyWithRuling(call, bundle.Ruling{Decision: events.Uphold})
		}
		return reply(call)
	}
	c.requireDone(c.runToCompletion())
	describePrefix := func(call modelCall) string {
		sharedContext, _, _ := strings.Cut(call.UserMessage(), "<skill ")
		prefix := call.System + string(call.Schema)
		for _, tool := range call.Tools {
			prefix += tool.Name + tool.Description + string(tool.Schema)
		}
		return prefix + sharedContext
	}
	requireContainsAll(t, describePrefix(c.calls[0]), "The brief.", "Be kind.", "read_events")
	for _, call := range c.calls {
		if describePrefix(call) != describePrefix(c.calls[0]) {
			t.Errorf("the prefix of %q differs from that of %q", call, c.calls[0])
		}
	}
	c.requireCalls("", append([]string{"editor generator ."}, everyRoleCalls...)...)
}

func TestSharedContextEndsAtItsLimitAndHasOnlyEarlierStages(t *testing.T) {
	for stageKey, hasDrafts := range map[string]bool{"": false, "stage = 1": true} {
		files := buildBatchFiles("[context]\npaths = ['drafts/', 'brief.md', 'long.md', 'last.md']\ntokens = 100", "")
		files["brief.md"], files["long.md"], files["last.md"] = "The brief.\n", strings.Repeat("Long. ", 100), "The last.\n"
		files[checkerTasksPath] = "[[task]]\nname = 'check'\npaths = ['pitches/{story}.md']\ntarget = 'checks/{story}/'\n" + stageKey
		c := newFixture(t, files, replyValid)
		c.requireDone(c.runToCompletion())
		message := c.findMessage("checker generator")
		requireContainsAll(t, message, "The brief.")
		if requireContainsNone(t, message, "Long.", "The last."); strings.Contains(message, "The story of a.") != hasDrafts {
			t.Errorf("with %q, expected hasDrafts = %t in:\n%s", stageKey, hasDrafts, message)
		}
		c.requireFreeReplay()
	}
}

func TestStageOrdersTasksBeforeDepartments(t *testing.T) {
	files := buildBatchFiles("", "stage = 1")
	files[checkerTasksPath] = "[[task]]\nname = 'check'\npaths = ['pitches/{story}.md']\ntarget = 'checks/{story}/'\ncritic = false"
	c := newFixture(t, files, func(call modelCall) (provider.Reply, error) { return replyWithFile(call.target+"a.md", "Text.") })
	c.requireDone(c.runToCompletion())
	if calls, expected := c.takeCalls(""), []string{"checker generator a,b,c,harbour", "writer generator a,b,c,harbour"}; !slices.Equal(calls, expected) {
		t.Errorf("the calls are %q, expected %q", calls, expected)
	}
}

func TestBundleHasMentionedFilesAndTheTasksOwnSkillSection(t *testing.T) {
	files := buildBatchFiles("", "mentions = ['people/']\n[[task]]\nname = 'index'\npaths = ['absent.md']\ntarget = 'drafts/index.md'")
	files["departments/writer/SKILL.md"] = "---\nname: writer\ndescription: Writes.\n---\nGeneral advice.\n\n## draft\nDraft advice.\n\n## index\nIndex advice.\n"
	files[writerTasksPath] = strings.Replace(files[writerTasksPath], "drafts/index.md", "index.md", 1)
	files["departments/writer/allowlist.toml"] = "writes = ['drafts/', 'index.md']"
	files["pitches/a.md"], files["people/mara.md"] = "About MARA's boat, and Annette.\n", "# Mara\nShe knows Tom.\n"
	files["people/tom.md"], files["people/ann.md"] = "# Tom\nHe fishes.\n", "# Ann\nShe rows.\n"
	c := newFixture(t, files, replyValid)
	c.requireDone(c.runToCompletion())
	message := c.findMessage("writer generator a,")
	requireContainsAll(t, message, "She knows Tom.", "General advice.", "Draft advice.")
	requireContainsNone(t, message, "He fishes.", "She rows.", "Index advice.", "description: Writes.")
	c.requireFreeReplay()
}

func TestPartialTaskOmitsLargeUnchangedInputsAfterItsFirstWake(t *testing.T) {
	files := buildBatchFiles("", "")
	files[checkerTasksPath] = "[[task]]\nname = 'check'\npaths = ['pitches/']\ntarget = 'checks/all.md'\npartial = true\ncritic = false"
	files["pitches/b.md"] = "Start of b. " + strings.Repeat("x", 100_000)
	c := newFixture(t, files, func(call modelCall) (provider.Reply, error) {
		if call.department == "checker" {
			return replyWithFile(call.target, "Checked.")
		}
		return replyValid(call)
	})
	c.requireDone(c.runToCompletion())
	requireContainsAll(t, c.findMessage("checker"), "Start of b.", "About the c.")
	c.writeAsOwner("pitches/a.md", "A new pitch.\n")
	c.requireDone(c.runToCompletion())
	requireContainsAll(t, c.findMessage("checker"), `<input path="pitches/a.md"`, `"left_out":["pitches/"]`)
	requireContainsNone(t, c.findMessage("checker"), "Start of b.", "About the c.")
	c.requireFreeReplay()
}

func TestOnlyATaskWithTheOffersKeyIsInvitedToOffer(t *testing.T) {
	files := buildBatchFiles("", "")
	files[checkerTasksPath] = "[[task]]\nname = 'check'\npaths = ['drafts/']\ntarget = 'checks/all.md'\noffers = true"
	c := newFixture(t, files, replyValid)
	c.requireDone(c.runToCompletion())
	requireContainsAll(t, c.findMessage("checker generator"), "make one offer")
	requireContainsNone(t, c.findMessage("checker critic")+c.findMessage("writer"), "make one offer", "You may make an offer")
}

// pitchAssistant derives a story from a pitch. It needs a model for a pitch that contains "difficult".
type pitchAssistant struct{}

func (pitchAssistant) UpdateFiles(request *bundle.Request) (bundle.Answer, bool) {
	pitch, _ := request.FindPart(bundle.Input, "pitches/"+request.Subject+".md")
	previousPitch, _ := request.FindPart(bundle.Previous, pitch.Path)
	answer := bundle.Answer{Summary: "Derived.", Files: []events.File{{Path: request.Target + "story.md", Text: previousPitch.Text + "> " + pitch.Text}}}
	return answer, !strings.Contains(pitch.Text, "difficult")
}

func (pitchAssistant) OmitDerivedFields([]bundle.Part) {}

func (pitchAssistant) CompleteFiles(_ *bundle.Request, answer *bundle.Answer) {
	answer.Files[0].Text += "Completed."
}

func TestCodeReplacesTheModelWhereItIsSufficient(t *testing.T) {
	for _, codeUse := range []string{"all", "fields"} {
		t.Run(codeUse, func(t *testing.T) {
			files := buildBatchFiles("", "checks = ['length']\ncode = '"+codeUse+"'")
			files["spiral.toml"], files["pitches/b.md"] = "template = 'test'\n"+files["spiral.toml"], "A difficult one."
			c := newFixture(t, files, replyValid)
			c.assistant, c.checks = pitchAssistant{}, map[string]bundle.Check{"length": rejectText("verbose")}
			c.requireDone(c.runToCompletion())
			c.requireCalls("writer", "writer generator b")
			c.requireText("drafts/b/story.md", "The story of b.\nCompleted.")
			c.writeAsOwner("pitches/a.md", "Changed.")
			c.writeAsOwner("pitches/c.md", "A verbose one.")
			c.requireDone(c.runToCompletion())
			c.requireText("drafts/a/story.md", "About the a.\n> Changed.")
			c.requireCalls("writer", map[string][]string{"fields": {"writer generator c"}}[codeUse]...)
		})
	}
}

// rejectText returns a check that has a finding for each proposed file that contains text.
func rejectText(text string) bundle.Check {
	return func(request *bundle.Request) (answer bundle.Answer) {
		for _, file := range request.ListFiles(bundle.Proposed) {
			if strings.Contains(file.Text, text) {
				answer.Findings = append(answer.Findings, events.Finding{Path: file.Path, Problem: "It has " + text})
			}
		}
		return answer
	}
}
