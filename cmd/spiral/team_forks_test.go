//go:build unix

package main

import (
	"strings"
	"testing"
)

func TestWatchStopsPayingAfterAnotherCloneClosesItsFork(t *testing.T) {
	t.Parallel()
	team := newTeamWithHook(t)
	owner, bob := team.owner, team.addBob()
	owner.runSpiral("fork", "gulls", "--allowance", "1")
	watch := owner.startSpiral(t, "--timeline", "gulls", "run", "--watch")
	watch.waitForOutput("Done", 1)
	callCount := len(owner.ListExchanges())
	watch.waitUntil("the claim's release", func() bool {
		return strings.Contains(owner.runGit("-C", team.url, "log", "-1", "fork/gulls"), "runner.released")
	})

	bob.runSpiral("sync")
	bob.runSpiral("fork", "--close", "gulls")
	bob.runSpiral("sync")
	bob.runSpiral("--timeline", "gulls", "note", "drafts/ferry.md", "Mention gulls.")
	bob.runSpiral("--timeline", "gulls", "sync")
	watch.waitUntil("the refusal", func() bool {
		return strings.Contains(watch.readOutput(), "no longer funds") || len(owner.ListExchanges()) > callCount
	})
	if len(owner.ListExchanges()) > callCount {
		t.Error("the fork made a paid call after it was closed")
	}
}
