package mcp

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/fault"
	"spiral/gateway/actions"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/tools"
	"spiral/store/credentials/credentialstest"
)

var (
	sampleAsk   = askInput{Question: "Bylines?", Changes: "Every story.", Options: []string{"yes", "no"}, Guess: "no"}
	sampleOffer = bundle.Offer{Target: storyPath, Reason: "It needs a map.", Preview: "A map of the quay.", Citations: []string{pitchPath}}
)

func newNoteFlag(reason string) bundle.Flag {
	return bundle.Flag{Target: pitchPath, Severity: events.Note, Reason: reason}
}

func TestServeRequiresDepartmentWithLocalKey(t *testing.T) {
	p := newProject(t, nil)
	Must(t, os.Remove(p.Keys.KeyPath(p.gateway.State().Council().Roster.FindByName("checker"))))
	for name, expected := range map[string]string{Owner: "is a person", "nobody": "unknown department", "checker": "key"} {
		err := Serve(t.Context(), newHarness(p.Open()), nil, name, strings.NewReader(""), io.Discard, describeRemedy)
		if hint := fault.FindRemedy(err); err == nil || !strings.Contains(err.Error(), expected) || hint.IsZero() {
			t.Errorf("as %s: got %v, with hint %q", name, err, hint)
		}
	}
}

func TestToolListExcludesPersonActions(t *testing.T) {
	var names []string
	for tool, err := range newProject(t, nil).connectClient("editor").Tools(t.Context(), nil) {
		Must(t, err)
		names = append(names, tool.Name)
	}
	if expected := []string{"ask", "flag", "list_tasks", "offer", "propose", "read_events", "read_file", "status", "take_wake", "why"}; !slices.Equal(names, expected) {
		t.Errorf("the tools are %v", names)
	}
}

func TestAnAgentWritesOnlyItsTasksTarget(t *testing.T) {
	p := newProject(t, nil)
	writer, checker := p.connectClient("writer"), p.connectClient("checker")
	token, headBefore := writer.takeWake(draftTask).Token, p.RunGit("rev-parse", "HEAD")
	checkRefusal(checker, "take_wake", taskName{draftTask}, "not a task of checker")
	checkRefusal(checker, "propose", newProposal(token, storyPath, "Mine.\n"), "not a task of checker")
	for _, path := range []string{
		pitchPath, "checks/harbour/ok.md", "spiral.toml", "departments/writer/allowlist.toml", events.RosterFile,
		"drafts/harbour/../../spiral.toml", "drafts/harbour/AGENTS.md", "drafts/other/story.md",
	} {
		checkRefusal(writer, "propose", newProposal(token, path, "Mine.\n"), "cannot be used")
	}
	ruling := newProposal(token, storyPath, "Mine.\n")
	ruling.Rulings = []bundle.Ruling{{Dispute: 1, Decision: events.Overrule, Reason: "I say so."}}
	checkRefusal(writer, "propose", ruling, "may not append ruling.issued")
	checkRefusal(writer, "propose", struct {
		proposal
		Actor string `json:"actor"`
	}{newProposal(token, storyPath, "Mine.\n"), Owner}, "actor")

	if changedPaths := p.RunGit("diff", "--name-only", headBefore, p.readHead(), "--", ":!"+events.RecordDir); changedPaths != "" {
		t.Errorf("refused answers changed %s", changedPaths)
	}
	if len(p.listEvents(events.ToolDenied)) == 0 {
		t.Error("no denial was recorded")
	}
	if !callForJSON[wakeStep](writer, "propose", newProposal(token, storyPath, "Mine.\n")).IsDone {
		t.Error("the token is no longer valid after the refusals")
	}
	p.VerifyRepo()
}

func TestFlagAskAndOfferFollowTheAllowlist(t *testing.T) {
	p := newProject(t, map[string]string{"departments/checker/allowlist.toml": "writes = ['checks/']\nemits = ['artifact.committed']"})
	checker, writer := p.connectClient("checker"), p.connectClient("writer")
	checkRefusal(checker, "flag", newNoteFlag("Vague."), "may not append")
	checkRefusal(checker, "ask", sampleAsk, "may not append")
	checkRefusal(checker, "offer", sampleOffer, "may not append")

	writer.answerReadyTask(newProposal("", storyPath, "It closes.\n"))
	flag := bundle.Flag{Target: storyPath, Severity: events.Revise, Reason: "Vague."}
	idByEventType := map[events.Type]events.ID{
		events.FlagRaised: callForJSON[eventResult](writer, "flag", flag).ID, events.AskOpened: callForJSON[askResult](writer, "ask", sampleAsk).ID, events.OfferMade: callForJSON[eventResult](writer, "offer", sampleOffer).ID,
	}
	for kind, id := range idByEventType {
		if matchingEvents := p.listEvents(kind); len(matchingEvents) != 1 || matchingEvents[0].ID != id || matchingEvents[0].Actor.Name != "writer" || matchingEvents[0].Trace == "" {
			t.Errorf("%s: got %+v", kind, matchingEvents)
		}
	}
	checkRefusal(writer, "flag", flag, "already raised")
	checkRefusal(writer, "offer", sampleOffer, "no OFFER left")
	p.VerifyRepo()
}

func TestRepeatedAskReturnsAnswer(t *testing.T) {
	p := newProject(t, nil)
	writer := p.connectClient("writer")
	firstResult := callForJSON[askResult](writer, "ask", sampleAsk)
	Must(t, p.gateway.Refresh(t.Context()))
	_, err := (&actions.Person{Gateway: p.gateway, Name: Owner}).AnswerAsk(t.Context(), firstResult.ID, "yes")
	Must(t, err)
	headBefore := p.readHead()
	if secondResult := callForJSON[askResult](writer, "ask", sampleAsk); firstResult.Answer != "" || secondResult.ID != firstResult.ID || secondResult.Answer != "yes" || p.readHead() != headBefore {
		t.Errorf("first %+v, then %+v", firstResult, secondResult)
	}
}

func TestUnpromptedEventsAreLimitedUntilPersonActs(t *testing.T) {
	p := newProject(t, nil)
	writer := p.connectClient("writer")
	for i := range tools.MaxUnpromptedEvents {
		// Make every second FLAG target a missing artifact, so that it is denied.
		flag := newNoteFlag(fmt.Sprint("Point ", i))
		flag.Target += strings.Repeat("x", i%2)
		callTool(writer, "flag", flag)
	}
	headBefore := p.readHead()
	if checkRefusal(writer, "ask", sampleAsk, "since a person last acted"); p.readHead() != headBefore {
		t.Error("the refusal was appended")
	}
	_, err := WriteArtifact(t, p.gateway, Owner, pitchPath, "The harbour stays open.\n")
	Must(t, err)
	callForJSON[askResult](writer, "ask", sampleAsk)
}

func TestReadsAreLimitedToLogAndRedacted(t *testing.T) {
	const secret = "sk-test-0123456789abcdef"
	p := newProject(t, map[string]string{"archive/long.md": strings.Repeat("é", pageSize-5) + secret + " the end"})
	p.Keys.Secrets.Add("TEST_KEY", secret)
	Must(t, os.WriteFile(p.Dir+"/private.txt", []byte("Not recorded."), 0o600))
	writer := p.connectClient("writer")
	for _, path := range []string{"private.txt", ".git/config", "../project/spiral.toml", p.Dir + "/spiral.toml"} {
		if text := callForText(writer, "read_file", fileQuery{Path: path}); !strings.Contains(text, "no such file") {
			t.Errorf("reading %s returned %s", path, text)
		}
	}
	firstPage, secondPage := callForText(writer, "read_file", fileQuery{Path: "archive/long.md"}), callForText(writer, "read_file", fileQuery{Path: "archive/long.md", Offset: pageSize})
	if !strings.Contains(firstPage, fmt.Sprint("offset ", pageSize)) || !strings.HasSuffix(secondPage, "the end") || strings.Contains(firstPage, "sk-t") || strings.Contains(secondPage, "abcdef") {
		t.Errorf("the pages meet at %q and %q", firstPage[len(firstPage)-80:], secondPage)
	}
	checkRefusal(writer, "read_file", fileQuery{Path: pitchPath, Offset: -1}, "offset")
	if history := callForText(writer, "read_events", eventQuery{About: pitchPath}); !strings.Contains(history, "owner (a person)") {
		t.Errorf("the history is %s", history)
	}
	if why := callForText(writer, "why", whyQuery{About: pitchPath + ":1"}); !strings.Contains(why, `"summary":"Owner wrote “`) {
		t.Errorf("the explanation is %s", why)
	}
	checkRefusal(writer, "why", whyQuery{About: pitchPath + ":999"}, "has no line")
	checkRefusal(writer, "flag", newNoteFlag("The key is "+secret), "TEST_KEY")
	checkRefusal(writer, "flag", newNoteFlag("The token:\n"+credentialstest.GitHubToken(1)), "github-pat")
	callTool(writer, "propose", newProposal(writer.takeWake(draftTask).Token, storyPath, secret))
	if strings.Contains(p.RunGit("log", "-p", "refs/spiral/main", "--", ":!archive"), secret) {
		t.Error("the secret was recorded")
	}
}
