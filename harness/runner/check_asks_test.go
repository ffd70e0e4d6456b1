package runner_test

import (
	"fmt"
	"slices"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/state"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/providers/provider"
	"spiral/harness/runner"
)

// runUntilAsks runs without guesses, and returns the open ASKs, oldest first. It requires that they have expectedKinds, and that the
// project is unfinished.
func (c *fixture) runUntilAsks(expectedKinds ...events.AskKind) []state.Ask {
	c.t.Helper()
	result, err := c.runWithOptions(c.t.Context(), runner.Options{})
	Must(c.t, err)
	asks := slices.SortedFunc(c.gateway.State().ListOpenAsks(), func(a, b state.Ask) int { return int(a.OpenEvent.Position - b.OpenEvent.Position) })
	hasKinds := slices.EqualFunc(asks, expectedKinds, func(ask state.Ask, kind events.AskKind) bool { return ask.Body.Kind == kind })
	if !hasKinds || len(result.Failures) > 0 || c.readStatus().Done {
		c.t.Fatalf("expected open ASKs of the kinds %v, got %+v and the failures %v", expectedKinds, asks, result.Failures)
	}
	return asks
}

func (c *fixture) addStoryNote() events.ID {
	c.t.Helper()
	note, err := c.newOwner().AddNote(c.t.Context(), harbourStory, "", "Say more.")
	Must(c.t, err)
	return note.ID
}

func (c *fixture) requireOpenNote(id events.ID) {
	c.t.Helper()
	if note, _ := c.gateway.State().GetFlag(id); !note.Open {
		c.t.Fatalf("the note was closed with the resolution %q", note.Resolution)
	}
}

func TestChecksThatBlameEachOthersFileHoldTheGate(t *testing.T) {
	files := buildFiles("[[check]]\nname = 'words'\ncommand = 'sh "+checkScriptPath+"'\ninputs = ['drafts/']\n", "ferry")
	const script = `for file in drafts/*/story.md; do test $file = "${SPIRAL_TARGET}story.md" || { echo "$file: same title"; exit 1; }; done`
	newCheckFixture(t, script, files, replyWithStories("Title\n")).runUntilAsks(events.Stalemate, events.Stalemate)
}

func TestCycleThroughACheckInputEndsInAnAsk(t *testing.T) {
	files, callCount := buildFiles("[[check]]\nname = 'words'\ncommand = 'true'\ninputs = ['checks/terms.md']\n"), 0
	files[writerTasksPath] = "[[task]]\nname = 'build'\npaths = ['pitches/{story}.md']\nreads = ['checks/terms.md']\ntarget = 'drafts/{story}/'\nchecks = ['words']\ncommand = 'sh " + checkScriptPath + "'\n"
	files[checkerTasksPath] = "[[task]]\nname = 'terms'\npaths = ['drafts/']\ntarget = 'checks/terms.md'\ncritic = false\n"
	const maxCallCount = 10
	c := newCheckFixture(t, `{ echo Terms; cat checks/terms.md || true; } > "${SPIRAL_TARGET}story.md"`, files, func(call modelCall) (provider.Reply, error) {
		callCount++
		return encodeReply(bundle.Answer{Files: []events.File{{Path: call.target, Text: fmt.Sprintln(min(callCount, maxCallCount))}}})
	})
	requireContainsAll(t, c.runUntilAsks(events.Stalemate)[0].Body.Question, "has not settled drafts/harbour/")
	if roundCap := c.gateway.State().Council().RoundCap; callCount > roundCap+1 {
		t.Errorf("got %d calls with a round cap of %d", callCount, roundCap)
	}
}

func TestKeepOnACheckAskClosesNoNote(t *testing.T) {
	c := newCheckFixture(t, bannedWordScript, nil, replyWithStories("Facts.\n", "More rumour.\n"))
	c.requireDone(c.runToCompletion())
	c.commitFiles(map[string]string{harbourStory: "My rumour.\n"})
	filesAsk := c.runUntilAsks(events.Stalemate)[0]
	note := c.addStoryNote()
	c.answerAsk(filesAsk.OpenEvent.ID, events.Keep)
	c.requireOpenNote(note)

	proposalAsk := c.runUntilAsks(events.Consent)[0]
	requireContainsAll(t, proposalAsk.Body.Question, "fails the check words", "change "+harbourStory+", because a person wrote it")
	c.answerAsk(proposalAsk.OpenEvent.ID, events.Keep)
	callCount := len(c.calls)
	noteAsk := c.runUntilAsks(events.Stalemate)[0]
	if c.requireOpenNote(note); len(c.calls) != callCount || len(noteAsk.Body.FailedChecks) > 0 {
		t.Fatalf("got the calls %v and the ASK %+v, expected no further call and an ASK about the note", c.calls, noteAsk.Body)
	}
	c.answerAsk(noteAsk.OpenEvent.ID, events.Keep)
	c.requireDone(c.runToCompletion())
}

func TestDiscardedProposalDoesNotWaiveTheCommittedFile(t *testing.T) {
	c := newCheckFixture(t, bannedWordScript, nil, replyWithStories("Facts.\n", "More Facts.\n"))
	c.requireDone(c.runToCompletion())
	_, err := c.newOwner().SetLock(t.Context(), harbourStory, events.Freeze)
	Must(t, err)
	c.commitFiles(map[string]string{"banned.txt": "Facts\n"})
	proposalAsk := c.runUntilAsks(events.Consent, events.Stalemate)[0]
	requireContainsAll(t, proposalAsk.Body.Question, "change "+harbourStory+", because it is frozen")
	c.answerAsk(proposalAsk.OpenEvent.ID, events.Keep)
	c.answerAsk(c.runUntilAsks(events.Stalemate)[0].OpenEvent.ID, events.Keep)
	c.requireDone(c.runToCompletion())
}

func TestRepairKeepsAnUnrelatedConsentAskAndItsNote(t *testing.T) {
	const captionPath = "drafts/harbour/caption.md"
	replyWithFiles := func(files ...events.File) func(modelCall) (provider.Reply, error) {
		return func(modelCall) (provider.Reply, error) { return encodeReply(bundle.Answer{Files: files}) }
	}
	c := newCheckFixture(t, "! grep -rnf banned.txt drafts", nil, replyWithFiles(events.File{Path: harbourStory, Text: "Facts.\n"}, events.File{Path: captionPath, Text: "Boats.\n"}))
	c.requireDone(c.runToCompletion())
	c.commitFiles(map[string]string{harbourStory: "My facts.\n"})
	note := c.addStoryNote()
	c.reply = replyWithFiles(events.File{Path: harbourStory, Text: "My facts.\nMore.\n"})
	consentID := c.runUntilAsks(events.Consent)[0].OpenEvent.ID

	c.reply = replyWithFiles(events.File{Path: captionPath, Text: "Ships.\n"})
	c.commitFiles(map[string]string{"banned.txt": "Boats\n"})
	if c.runUntilAsks(events.Consent)[0].OpenEvent.ID != consentID || c.readArtifact(captionPath) != "Ships.\n" {
		t.Fatalf("the ASK was replaced, or the caption %q was not repaired", c.readArtifact(captionPath))
	}
	c.requireOpenNote(note)

	// The acceptance of a held repair also leaves the earlier ASK open.
	c.reply = replyWithFiles(events.File{Path: captionPath, Text: "More Ships.\n"})
	c.commitFiles(map[string]string{"banned.txt": "Ships\n"})
	c.answerAsk(c.runUntilAsks(events.Consent, events.Consent, events.Stalemate)[1].OpenEvent.ID, events.Accept)
	if c.runUntilAsks(events.Consent)[0].OpenEvent.ID != consentID {
		t.Fatal("the ASK was replaced")
	}
	c.requireOpenNote(note)
}
