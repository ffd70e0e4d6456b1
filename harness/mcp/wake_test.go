package mcp

import (
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	. "spiral/gateway/gatewaytest"
)

func TestAgentsFinishAProjectThroughADispute(t *testing.T) {
	p := newProject(t, nil)
	if externalTasks := p.runCouncil().ExternalTasks; !slices.Equal(externalTasks, []events.TaskID{draftTask}) {
		t.Fatalf("the runner waits for %v", externalTasks)
	}
	writer, checker, editor := p.connectClient("writer"), p.connectClient("checker"), p.connectClient("editor")
	writer.answerReadyTask(newProposal("", storyPath, "It opens.\n"))
	checker.answerReadyTask(proposal{Flags: []bundle.Flag{{Target: storyPath, Against: pitchPath, Severity: events.Revise, Reason: "It closes."}}})
	editor.answerReadyTask(proposal{Rulings: []bundle.Ruling{{Dispute: 1, Decision: events.Uphold, Reason: "Follow the pitch."}}})
	if bundle := writer.takeWake(draftTask).Bundle; !strings.Contains(bundle, "Follow the pitch.") || !strings.Contains(bundle, "The harbour is closing.") {
		t.Errorf("the bundle lacks the ruling or the input:\n%s", bundle)
	}
	writer.answerReadyTask(newProposal("", storyPath, "It closes.\n"))
	checker.answerReadyTask(proposal{})
	p.runCouncil()

	if status := callForText(writer, "status", struct{}{}); !strings.Contains(status, `"done":true`) || p.readStory() != "It closes." {
		t.Errorf("the story is %q, and the status %s", p.readStory(), status)
	}
	revision := p.listEvents(events.ArtifactCommitted)[0]
	if actor := revision.Actor; actor.Name != "writer" || actor.Model != "mcp" || actor.IsPerson {
		t.Errorf("the revision is by %+v", actor)
	}
	p.VerifyRepo()
}

func TestTakeWakeIsStatelessAcrossProcesses(t *testing.T) {
	p := newProject(t, nil)
	headBefore, turn := p.readHead(), p.connectClient("writer").takeWake(draftTask)
	if p.readHead() != headBefore {
		t.Error("taking a wake appended an event")
	}
	if result := callForJSON[wakeStep](p.connectClient("writer"), "propose", newProposal(turn.Token, storyPath, "It closes.\n")); !result.IsDone || p.RunGit("show", "HEAD:"+storyPath) != "It closes." {
		t.Errorf("the wake ended with %+v", result)
	}
	detail, err := p.refreshTimeline().ReadEventDetail(p.listEvents(events.ArtifactCommitted)[0].Commit)
	if Must(t, err); detail.Calls[0].Bundle != turn.Bundle {
		t.Errorf("the logged bundle differs from the one that the agent received:\n%s", detail.Calls[0].Bundle)
	}
}

func TestProposalRequiresCurrentToken(t *testing.T) {
	p := newProject(t, nil)
	writer := p.connectClient("writer")
	staleStep := writer.takeWake(draftTask)
	_, err := WriteArtifact(t, p.gateway, Owner, pitchPath, "The harbour stays open.\n")
	Must(t, err)
	headBefore := p.readHead()
	checkRefusal(writer, "propose", newProposal(staleStep.Token, storyPath, "It closes.\n"), "stale")
	checkRefusal(writer, "propose", newProposal("guess", storyPath, "It closes.\n"), "invalid wake token")
	if p.readHead() != headBefore {
		t.Error("a stale answer was recorded")
	}
	freshProposal := newProposal(writer.takeWake(draftTask).Token, storyPath, "It stays.\n")
	callForJSON[wakeStep](writer, "propose", freshProposal)
	headBefore = p.readHead()
	if checkRefusal(writer, "propose", freshProposal, "stale"); p.readHead() != headBefore {
		t.Error("an answer was recorded twice")
	}
	checkRefusal(writer, "take_wake", taskName{draftTask}, "not due")
	checkRefusal(writer, "take_wake", taskName{"writer/nothing"}, "not due")
}

func TestFailedCheckReturnsResolverBundle(t *testing.T) {
	const subscriptionsPath = "departments/writer/subscriptions.toml"
	p := newProject(t, map[string]string{subscriptionsPath: CouncilFiles()[subscriptionsPath] + "\nchecks = ['calm']"})
	writer := p.connectClient("writer")
	resolverStep := writer.answerReadyTask(newProposal("", storyPath, "It closes!\n"))
	if resolverStep.IsDone || resolverStep.Role != events.Resolver || !strings.Contains(resolverStep.Bundle, "It shouts.") {
		t.Fatalf("got %+v", resolverStep)
	}
	if p.runCouncil(); writer.takeWake(draftTask).Token != resolverStep.Token {
		t.Error("the wake did not resume from the recorded answer")
	}
	if result := callForJSON[wakeStep](writer, "propose", newProposal(resolverStep.Token, storyPath, "It closes.\n")); !result.IsDone || p.readStory() != "It closes." {
		t.Errorf("got %+v", result)
	}
}

func TestChangeToPersonsFileRequiresConsent(t *testing.T) {
	p := newProject(t, nil)
	_, err := WriteArtifact(t, p.gateway, Owner, storyPath, "My own words.\n")
	Must(t, err)
	p.connectClient("writer").answerReadyTask(newProposal("", storyPath, "Better words.\n"))
	asks := p.listEvents(events.AskOpened)
	if p.readStory() != "My own words." || len(asks) != 1 || asks[0].Payload.(*events.Ask).Kind != events.Consent {
		t.Errorf("the story is %q, with the ASKs %+v", p.readStory(), asks)
	}
}
