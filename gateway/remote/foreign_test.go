package remote_test

import (
	"slices"
	"testing"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/gateway"
	. "spiral/gateway/gatewaytest"
	"spiral/store"
)

func TestForeignCommitsBlockPushesUntilAnOwnerAbsorbsThem(t *testing.T) {
	for name, test := range map[string]struct {
		shouldReject               bool
		appliedPaths, skippedPaths []string
		storyText                  string
	}{
		"absorb": {appliedPaths: []string{Story}, skippedPaths: []string{events.SettingsFile}, storyText: "Foreign text.\n"},
		"reject": {shouldReject: true, storyText: StoryText},
	} {
		t.Run(name, func(t *testing.T) {
			server, owner := NewTeam(t)
			member, plainClone := owner.AddPerson("bob", config.Member), server.CloneBranch(store.Main)
			settings, previousHead := plainClone.ReadFile(events.SettingsFile), member.Head()
			plainClone.CommitWithGit(Story, "Foreign text.\n")
			plainClone.CommitWithGit(events.SettingsFile, "concurrency = 1\n"+settings)
			plainClone.RunGit("push", "--quiet")

			report, err := member.Sync()
			RequireFault(t, err, fault.Refused, fault.AbsorbOrReject)
			if len(report.ForeignCommits.Commits) != 2 || member.Head() != previousHead {
				t.Fatalf("got the foreign commits %v and the head %s, expected two commits after %s", report.ForeignCommits.Commits, member.Head(), previousHead)
			}
			_, err = member.Person.AbsorbCommits(t.Context(), report.ForeignCommits, test.shouldReject)
			RequireFault(t, err, fault.Refused)

			report, err = owner.Remote.PullEvents(t.Context())
			Must(t, err)
			result, err := owner.Person.AbsorbCommits(t.Context(), report.ForeignCommits, test.shouldReject)
			Must(t, err)
			var skippedPaths []string
			for _, file := range result.HeldFiles {
				skippedPaths = append(skippedPaths, file.Path)
			}
			if !slices.Equal(result.AppliedPaths, test.appliedPaths) || !slices.Equal(skippedPaths, test.skippedPaths) {
				t.Errorf("applied %q and skipped %q, expected %q and %q", result.AppliedPaths, skippedPaths, test.appliedPaths, test.skippedPaths)
			}
			owner.MustSync()
			member.MustSync()
			member.RequireFile(Story, test.storyText)
			member.RequireFile(events.SettingsFile, settings)
			member.VerifyRepo()
		})
	}
}

func TestRolledBackRemoteIsRestoredOnlyOnRequest(t *testing.T) {
	server, owner := NewTeam(t)
	oldHead := owner.Head()
	owner.AddNote(Story, "Shorter.")
	owner.AddNote(Story, "Clearer.")
	owner.MustSync()
	newHead := owner.Head()
	server.RunGit("update-ref", store.BranchRef(store.Main), oldHead.String())

	// Sync twice, because the second sync starts with a tracking ref that already shows the rollback.
	for range 2 {
		report, err := owner.Sync()
		if RequireFault(t, err, fault.Refused, fault.RestoreRemote); report.LostCount != 2 {
			t.Errorf("Lost = %d, expected 2", report.LostCount)
		}
		requireRemoteHead(t, server, oldHead)
	}
	_, err := owner.Remote.SyncEvents(t.Context(), true)
	Must(t, err)
	requireRemoteHead(t, server, newHead)
}

func TestRemoteWithAnotherProjectIsNeverOverwritten(t *testing.T) {
	server, owner := NewTeam(t)
	otherProject, previousHead := NewClone(t, nil), owner.Head()
	otherProject.RunGit("push", "--quiet", "--force", server.Dir, store.Main)
	report, err := owner.Remote.SyncEvents(t.Context(), true)
	RequireFault(t, err, fault.Refused)
	RequireFault(t, report.CheckPushable(), fault.Refused)
	if owner.Head() != previousHead {
		t.Errorf("the head moved to %s, expected %s", owner.Head(), previousHead)
	}
	requireRemoteHead(t, server, otherProject.Head())
}

func TestRevokedOwnerCannotAbsorbTheRevocation(t *testing.T) {
	server, owner := NewTeam(t)
	revokedOwner := owner.AddPerson("bob", config.Owner)
	_, err := owner.Person.RevokeSigner(t.Context(), "bob")
	Must(t, err)
	owner.MustSync()
	revocation := owner.Head()

	revokedOwner.RunGit("fetch", "--quiet")
	_, err = revokedOwner.Person.AbsorbCommits(t.Context(), &gateway.UnrecordedCommits{Commits: []events.Hash{revocation}}, true)
	Must(t, err)
	revokedOwner.RunGit("push", "--quiet", store.RemoteName, store.LogRef(store.Main)+":"+store.BranchRef(store.Main))

	report, err := owner.Sync()
	if RequireFault(t, err, fault.Refused, fault.AbsorbOrReject); report.LostCount != 1 || owner.Head() != revocation {
		t.Fatalf("got %d lost events and the head %s, expected 1 and %s", report.LostCount, owner.Head(), revocation)
	}
	_, err = owner.Person.AbsorbCommits(t.Context(), report.ForeignCommits, true)
	Must(t, err)
	owner.MustSync()
	freshClone := server.CloneBranch(store.Main).OpenClone()
	if freshClone.VerifyRepo(); freshClone.Gateway.State().Council().Roster.FindByName("bob") != nil {
		t.Error("bob is on the remote's roster again")
	}
}
