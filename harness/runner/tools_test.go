package runner_test

import (
	"fmt"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/gateway/calls"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/providers/provider"
	"spiral/gateway/tools"
)

func (c *fixture) grantConsents() {
	for _, grant := range tools.ListGrants(c.gateway.State()) {
		Must(c.t, c.consents.Add(grant))
	}
}

func replyWithReads(toolUses ...bundle.ToolUse) func(modelCall) (provider.Reply, error) {
	return func(modelCall) (provider.Reply, error) { return encodeReply(bundle.Answer{Reads: toolUses}) }
}

func requireContainsAll(t *testing.T, text string, substrings ...string) {
	t.Helper()
	for _, expected := range substrings {
		if !strings.Contains(text, expected) {
			t.Errorf("%q is not in:\n%s", expected, text)
		}
	}
}

func TestToolResultsAreAddedToTheRecordedBundle(t *testing.T) {
	files := map[string]string{"departments/writer/references/style.md": "# House style\nShort sentences.\n", "archive/1999.md": "The flood.\n"}
	c := newFixture(t, files, replyFirstWith(1, func(modelCall) (provider.Reply, error) {
		return provider.Reply{Stop: provider.Finished, Usage: new(provider.Usage), ToolCalls: []provider.ToolCall{
			{Name: "read_file", Arguments: `{"path":"references/style.md"}`}, {Name: "read_file", Arguments: `{"path":"archive"}`},
			{Name: "read_file", Arguments: `{"path":"../../.git/config"}`}, {Name: "read_events", Arguments: `{"path":"pitches/harbour.md"}`},
		}}, nil
	}))
	c.traits.HasNativeTools = true
	c.requireDone(c.runToCompletion())
	firstCall, secondCall := c.calls[0], c.calls[1]
	if requireContainsAll(t, firstCall.UserMessage(), "references/style.md (House style)"); strings.Contains(firstCall.System+firstCall.UserMessage(), "Short sentences") || len(firstCall.Tools) != 2 {
		t.Error("a reference was loaded before it was asked for, or the tools are wrong")
	}
	requireContainsAll(t, secondCall.UserMessage(), "Short sentences.", "archive/1999.md", "There is no such file", "project.created, owner (a person)")

	detail, err := c.newTimeline().ReadEventDetail(c.listEvents(events.ArtifactCommitted)[0].Commit)
	Must(t, err)
	if recordedCall := detail.Calls[0]; recordedCall.Bundle != secondCall.System+secondCall.UserMessage() || recordedCall.Request.FindPartText(bundle.Schema) != string(secondCall.Schema) {
		t.Errorf("show gives another request than was sent:\n%s", recordedCall.Bundle)
	}
}

func TestAModelThatOnlyReadsIsStopped(t *testing.T) {
	c := newFixture(t, nil, replyWithReads(bundle.ToolUse{Tool: bundle.ReadFile, Path: "pitches/"}))
	if result := c.runToCompletion(); len(result.Failures) != 1 || len(c.calls) != 6 {
		t.Errorf("%d calls ended in %v", len(c.calls), result.Failures)
	}
}

func TestScriptsRunOnlyIfAllowlistedAndAllowed(t *testing.T) {
	requireSandbox(t)
	t.Setenv("PRIVATE_SETTING", "not for scripts")
	files := map[string]string{
		"departments/writer/allowlist.toml": "writes = ['drafts/']\nscripts = ['count']",
		"departments/writer/scripts/count":  "#!/bin/sh\necho words: $(wc -w); env; ls; wc -w < $SPIRAL_PROJECT/pitches/harbour.md\n",
		"departments/writer/scripts/other":  "#!/bin/sh\necho other ran\n",
	}
	c := newFixture(t, files, replyFirstWith(1, replyWithReads(bundle.ToolUse{Tool: bundle.RunScript, Path: "other"})))
	c.grantConsents()
	c.requireDone(c.runToCompletion())
	if denials := c.listEvents(events.ToolDenied); len(denials) != 1 || strings.Contains(c.calls[1].UserMessage(), "other ran") {
		t.Errorf("a script outside the allowlist gave %+v", denials)
	}

	c = newFixture(t, files, replyFirstWith(1, replyWithReads(bundle.ToolUse{Tool: bundle.RunScript, Path: "scripts/count", Input: "one two three"})))
	if result := c.runToCompletion(); len(result.Failures) != 1 || !strings.Contains(result.Failures[0].Error(), "needs your permission") {
		t.Fatalf("without consent: %v", result.Failures)
	}
	c.grantConsents()
	c.requireDone(c.runToCompletion())
	if requireContainsAll(t, c.calls[1].UserMessage(), "words: 3", "PATH=", "count\nother\n4\n"); strings.Contains(c.calls[1].UserMessage(), "PRIVATE_SETTING") {
		t.Error("the script saw this process's environment")
	}
}

func TestBundleIsTrimmedToTheContextWindowAndListsOmissions(t *testing.T) {
	files := map[string]string{"departments/writer/subscriptions.toml": CouncilFiles()["departments/writer/subscriptions.toml"] + "\nreads = ['archive/']"}
	files["archive/huge.md"], files["archive/small.md"] = strings.Repeat("One very long page. ", 20_000), "A short page.\n"
	c := newFixture(t, files, replyValid)
	c.traits.WindowTokens = 8000
	c.requireDone(c.runToCompletion())
	call := c.calls[0]
	if requireContainsAll(t, call.UserMessage(), `"left_out":["input archive/huge.md"]`, "A short page.", "The harbour is closing."); len(call.System+call.UserMessage()) > 8000*calls.BytesPerToken {
		t.Error("the request is larger than the window")
	}

	c = newFixture(t, map[string]string{"pitches/harbour.md": files["archive/huge.md"]}, replyValid)
	c.traits.WindowTokens = 8000
	if result := c.runToCompletion(); len(c.calls) > 0 || !strings.Contains(fmt.Sprint(result.Failures), "larger window") {
		t.Errorf("a subject that cannot fit gave %v", result.Failures)
	}
}
