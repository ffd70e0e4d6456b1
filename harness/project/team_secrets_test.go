package project_test

import (
	"strings"
	"testing"

	"spiral/events/fault"
	"spiral/gateway/actions"
	. "spiral/gateway/gatewaytest"
	"spiral/harness/project"
	"spiral/harness/project/projecttest"
	"spiral/store"
	"spiral/store/credentials"
	"spiral/store/credentials/credentialstest"
)

func TestMatchAllowedByAnOwnerAppliesToEveryClone(t *testing.T) {
	team, apiKey := newPublishedTeam(t), credentialstest.AnthropicKey(1)
	member, text, fingerprint := team.addMember(), "The prop shows "+apiKey+".\n", string(credentials.NewFingerprint(apiKey))
	err := member.tryCommitFile(projecttest.PitchPath, text)
	RequireFault(t, err, fault.Refused, fault.AllowMatch)
	if cause := RequireSecretError(t, err, apiKey); cause.Source != projecttest.PitchPath || string(cause.Findings[0].Fingerprint) != fingerprint {
		t.Errorf("got %+v, expected the fingerprint %s in the pitch", *cause, fingerprint)
	}
	allowMatch := func(p *project.Project, person *actions.Person) error {
		_, _, err := p.AllowMatches(t.Context(), person, []string{fingerprint})
		return err
	}
	RequireFault(t, member.tryAct(allowMatch), fault.Refused)
	team.owner.mustAct(allowMatch)
	team.owner.mustSync()
	member.mustSync()
	member.mustCommitFile(projecttest.PitchPath, text)
	member.mustSync()
}

func TestCredentialInAModelAnswerIsRedacted(t *testing.T) {
	team, apiKey := newUnpublishedTeam(t), credentialstest.AnthropicKey(1)
	team.model.suffix = " " + apiKey + "\n"
	team.owner.runUntilDone()
	team.owner.RequireFile(Story, "A story.\n (withheld: anthropic-api-key)\n")
	team.owner.RequireInNoObject(apiKey[13:33])
}

func TestForeignCommitsWithACredentialCanOnlyBeDiscarded(t *testing.T) {
	const password = "correct-horse-battery"
	team := newPublishedTeam(t)
	owner, member, plainClone := team.owner, team.addMember(), team.server.CloneBranch(store.Main)
	plainClone.CommitWithGit(".env", "DATABASE_PASSWORD="+password+"\n")
	plainClone.RunGit("revert", "--no-edit", "HEAD")
	plainClone.RunGit("push", "--quiet")
	member.RunGit("pull", "--quiet")
	for _, shouldReject := range []bool{false, true} {
		err := owner.tryAct(func(p *project.Project, person *actions.Person) error {
			_, err := p.AbsorbForeignCommits(t.Context(), person, project.AbsorbOptions{Reject: shouldReject})
			return err
		})
		RequireFault(t, err, fault.Refused, fault.DiscardForeignCommits)
		if source := RequireSecretError(t, err, password).Source; !strings.HasPrefix(source, ".env ") {
			t.Errorf("the credential is in %q, expected .env", source)
		}
	}
	var discardResult *project.DiscardResult
	discardCommits := func(p *project.Project, person *actions.Person) (err error) {
		discardResult, err = p.DiscardForeignCommits(t.Context(), person)
		return err
	}
	RequireFault(t, member.tryAct(discardCommits), fault.Refused)

	team.server.RunGit("config", "receive.denyNonFastForwards", "true")
	RequireFault(t, owner.tryAct(discardCommits), fault.Refused, fault.AllowForcePush)
	team.server.RunGit("config", "receive.denyNonFastForwards", "false")
	if owner.mustAct(discardCommits); len(discardResult.Commits) != 2 || len(discardResult.Leaks) == 0 {
		t.Errorf("got %+v, expected two commits and their credential", discardResult)
	}
	member.mustSync()
	member.RequireCleanCheckout()
	freshClone := team.server.CloneBranch(store.Main)
	freshClone.RequireInNoObject(password)
	freshClone.VerifyRepo()
}
