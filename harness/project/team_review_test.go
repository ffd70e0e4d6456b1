package project_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/state"
	"spiral/gateway/actions"
	. "spiral/gateway/gatewaytest"
	"spiral/harness/project"
	"spiral/store/forge"
)

func TestGateClosesOnlyAfterAPersonOnTheRosterMergesItsReview(t *testing.T) {
	team := newPublishedTeam(t)
	owner, fakeForge := team.owner, NewForge(team.server)
	owner.env.ReviewFormatter = PlainFormatter{}
	owner.env.Variables = append(owner.env.Variables, "FORGE_TOKEN=forge-token-0123456789", "SPIRAL_FORGE_API=https://forge.invalid")
	owner.env.Forges = forge.Drivers{{
		Kind: "memory", TokenVariables: []string{"FORGE_TOKEN"},
		New: func(forge.Address, *http.Client) (forge.Forge, error) { return fakeForge, nil },
	}}
	owner.addSigner(config.Signer{Name: "alice", Login: "alice"})
	settings := strings.Replace(owner.ReadFile(events.SettingsFile), `name = "draft"`, "name = \"draft\"\nreview = true", 1)
	owner.mustCommitFile(events.SettingsFile, settings+"[forge]\nkind = 'memory'\n")
	listOpenAsks := func() (asks []state.Ask) {
		owner.inspectState(func(s *state.State) { asks = slices.Collect(s.ListOpenAsks()) })
		return asks
	}
	requireRejectionAsk := func() events.ID {
		t.Helper()
		asks := listOpenAsks()
		if len(asks) != 1 || asks[0].Body.Kind != events.UnapprovedReview {
			t.Fatalf("got the open ASKs %+v, expected one about an unapproved review", asks)
		}
		return asks[0].OpenEvent.ID
	}
	owner.requireOutcome(project.AwaitingApproval, project.RunOptions{})

	fakeForge.RequirePull(1, forge.Open).Close("alice")
	owner.requireOutcome(project.AwaitingAnswer, project.RunOptions{})
	owner.requireOutcome(project.AwaitingAnswer, project.RunOptions{TakeGuesses: true})
	fakeForge.RequirePull(1, forge.Closed)
	askID := requireRejectionAsk()
	owner.mustAct(func(_ *project.Project, person *actions.Person) error {
		_, err := person.AnswerAsk(t.Context(), askID, events.Reopen)
		return err
	})
	owner.requireOutcome(project.AwaitingApproval, project.RunOptions{})

	fakeForge.MergePull("stranger", fakeForge.RequirePull(2, forge.Open), Squash)
	owner.requireOutcome(project.AwaitingAnswer, project.RunOptions{})
	requireRejectionAsk()
	owner.addNote(Story, "Mention gulls.")
	owner.requireOutcome(project.AwaitingAnswer, project.RunOptions{})
	Must(t, owner.withProject(func(p *project.Project) error {
		_, err := p.Review(t.Context())
		if closings := ListEvents[*events.GateClosing](t, p.Gateway); len(closings) > 0 {
			t.Fatal("the gate closed without an approval")
		}
		return err
	}))

	fakeForge.MergePull("alice", fakeForge.RequirePull(3, forge.Open), Rebase)
	owner.runUntilDone()
	if changedPaths := fakeForge.ListChangedFiles(fakeForge.RequirePull(4, forge.Open)); changedPaths != "edition/front-page.md" {
		t.Errorf("the next pull request changes %q, expected only the front page", changedPaths)
	}
	if warnings := owner.reporter.ListWarnings(); len(warnings) > 0 {
		t.Errorf("got the warnings %v, expected none", warnings)
	}
	team.auditRemote()
}
