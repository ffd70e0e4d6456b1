package project_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/gateway/actions"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/review"
	"spiral/harness/project"
	"spiral/store"
	"spiral/store/forge"
	"spiral/store/forge/forgetest"
	"spiral/store/media/mediatest"
)

const (
	libraryPitchPath = "pitches/library.md"
	writerSkillPath  = "departments/writer/SKILL.md"
)

// forgeTeam is a team on an in-memory forge. The owner has a forge account, and so does the member alice, who has no key.
type forgeTeam struct {
	*paidTeam
	forge *Forge
}

func newForgeTeam(t *testing.T) *forgeTeam {
	team := &forgeTeam{paidTeam: newPublishedTeam(t)}
	team.forge = NewForge(team.server)
	owner := team.connectForge(team.owner)
	owner.addSigner(config.Signer{Name: "alice", Login: "alice-login", Role: config.Member})
	owner.addSigner(config.Signer{Name: Owner, Login: "owner-login"})
	owner.mustCommitFile(events.SettingsFile, owner.ReadFile(events.SettingsFile)+"[forge]\nkind = 'memory'\nauto_review = false\n")
	owner.mustSync()
	return team
}

// connectForge gives clone a token for the team's forge.
func (team *forgeTeam) connectForge(clone *teamClone) *teamClone {
	clone.env.ReviewFormatter = PlainFormatter{}
	clone.env.Variables = append(clone.env.Variables, "FORGE_TOKEN=forge-token-0123456789", "SPIRAL_FORGE_API=https://forge.invalid")
	clone.env.Forges = forge.Drivers{{
		Kind: "memory", TokenVariables: []string{"FORGE_TOKEN"},
		New: func(forge.Address, *http.Client) (forge.Forge, error) { return team.forge, nil },
	}}
	return clone
}

func (team *forgeTeam) pushFile(login, branch, path, text string) events.Hash {
	return team.forge.PushFiles(login, branch, nil, events.File{Path: path, Text: text})
}

// requireLastWriter fails the test unless actor appended the last event that wrote path.
func (c *teamClone) requireLastWriter(path string, expected events.Actor) {
	c.t.Helper()
	Must(c.t, c.withProject(func(p *project.Project) error {
		row, _ := p.Gateway.State().GetEvent(p.Gateway.State().GetLock(path).LastWrite.ID)
		entry, _, err := p.Gateway.ReadEntry(row.Commit)
		if err == nil && entry.Actor != expected {
			c.t.Errorf("%+v wrote %s, expected %+v", entry.Actor, path, expected)
		}
		return err
	}))
}

func (c *teamClone) mustAbsorb(options project.AbsorbOptions) {
	c.t.Helper()
	c.mustAct(func(p *project.Project, person *actions.Person) error {
		_, err := p.AbsorbForeignCommits(c.t.Context(), person, options)
		return err
	})
}

func (c *teamClone) requireBlockedRun(kind fault.Kind, step fault.Action) {
	c.t.Helper()
	outcome, err := c.tryRun(project.RunOptions{})
	if RequireFault(c.t, err, kind, step); outcome != project.Blocked {
		c.t.Errorf("the run returned %q, expected %q", outcome, project.Blocked)
	}
}

func newRelayedActor(name string) events.Actor { return events.Actor{Name: name, Via: "editor"} }

func TestForgeEditsAreRecordedFileByFile(t *testing.T) {
	team := newForgeTeam(t)
	owner, skill := team.owner, team.owner.ReadFile(writerSkillPath)
	strangerCommit := team.pushFile("stranger", store.Main, "pitches/spam.md", "Spam.\n")
	team.forge.PushFiles("alice-login", store.Main, nil,
		events.File{Path: libraryPitchPath, Text: "Mention gulls.\n"},
		events.File{Path: "pitches/horn.wav", Text: string(mediatest.SampleWAV())},
		events.File{Path: "pitches/harbour.md", Text: "A conflicting text.\n"},
		events.File{Path: "pitches/LIBRARY.md", Text: "A name that differs only by case.\n"},
		events.File{Path: "notes/what?.md", Text: "An invalid name.\n"},
		events.File{Path: events.RosterFile, Text: "# empty\n"},
		events.File{Path: writerSkillPath, Text: skill + "Write briefly.\n"})
	owner.mustCommitFile("pitches/harbour.md", "The owner's text.\n")

	owner.requireBlockedRun(fault.Waiting, fault.AcceptForeignCommit)
	owner.requireSubstrings(libraryStoryPath, "gulls")
	owner.RequireFile("pitches/harbour.md", "The owner's text.\n")
	owner.RequireFile(writerSkillPath, skill)
	owner.requireLastWriter(libraryPitchPath, newRelayedActor("alice"))
	owner.requireLastWriter(events.MediaDir+"files/pitches/horn.wav.wav", newRelayedActor("alice"))
	if comments := team.forge.CommitComments; len(comments) != 2 || !strings.HasPrefix(comments[0], "@stranger ") || !strings.HasPrefix(comments[1], "@alice-login ") {
		t.Fatalf("got the comments %q, expected one for each author", comments)
	}
	for _, path := range []string{"pitches/harbour.md", "pitches/LIBRARY.md", "notes/what?.md", events.RosterFile, writerSkillPath} {
		if !strings.Contains(team.forge.CommitComments[1], "- "+path+":") {
			t.Errorf("the reply %q gives no reason for %s", team.forge.CommitComments[1], path)
		}
	}

	originalPitch := "The library opens on Sundays.\n"
	owner.mustCommitFile(libraryPitchPath, originalPitch)
	owner.mustAbsorb(project.AbsorbOptions{})
	owner.RequireFile(libraryPitchPath, originalPitch)
	owner.requireSubstrings(writerSkillPath, "Write briefly.")
	if paths := team.server.RunGit("ls-tree", "--name-only", store.Main, "pitches/"); paths != "pitches/harbour.md\n"+libraryPitchPath {
		t.Errorf("the remote has the pitches %q, expected no new one", paths)
	}
	owner.runUntilDone()
	owner.mustAbsorb(project.AbsorbOptions{Commit: strangerCommit.Short()})
	owner.RequireFile("pitches/spam.md", "Spam.\n")
	owner.requireLastWriter("pitches/spam.md", events.Actor{Name: Owner})
	team.cloneWithoutKeys().VerifyRepo()
}

func TestMergedPullRequestIsCreditedByItsAuthorAndMerger(t *testing.T) {
	team := newForgeTeam(t)
	owner, skill := team.owner, team.owner.ReadFile(writerSkillPath)
	mergePull := func(author, merger string, files ...events.File) *Pull {
		pull := &Pull{Number: int64(len(team.forge.Pulls) + 1)}
		team.forge.Pulls = append(team.forge.Pulls, pull)
		team.forge.PushFiles(merger, store.Main, &forge.Merge{Number: pull.Number, Author: author, Title: "A change"}, files...)
		owner.mustSync()
		return pull
	}
	pull := mergePull("alice-login", "owner-login", events.File{Path: writerSkillPath, Text: skill + "Write briefly.\n"}, events.File{Path: libraryPitchPath, Text: "First.\n"})
	owner.requireLastWriter(writerSkillPath, newRelayedActor("alice"))
	if owner.requireLastWriter(libraryPitchPath, newRelayedActor("alice")); len(pull.Comments) > 0 {
		t.Errorf("got the comments %v on a pull request without held files", pull.Comments)
	}

	mergePull("stranger", "owner-login", events.File{Path: libraryPitchPath, Text: "Second.\n"})
	owner.requireLastWriter(libraryPitchPath, newRelayedActor(Owner))

	pull = mergePull("alice-login", "stranger", events.File{Path: libraryPitchPath, Text: "Third.\n"})
	if owner.RequireFile(libraryPitchPath, "Second.\n"); len(pull.Comments) != 1 {
		t.Errorf("got the comments %v on a stranger's merge, expected one", pull.Comments)
	}

	settings := owner.ReadFile(events.SettingsFile)
	mergePull("owner-login", "owner-login", events.File{Path: events.SettingsFile, Text: "concurrency = 1\n" + settings}, events.File{Path: writerSkillPath, Text: "---\nname: [\n"})
	owner.RequireFile(writerSkillPath, skill+"Write briefly.\n")
	owner.mustAbsorb(project.AbsorbOptions{Reject: true})
	owner.RequireFile(events.SettingsFile, settings)
	owner.runUntilDone()
}

func TestForgeEditBlocksNoCloneAndIsRecordedOnce(t *testing.T) {
	team := newForgeTeam(t)
	owner, member, runner := team.owner, team.connectForge(team.addMember()), team.connectForge(team.cloneRunner())
	team.pushFile("alice-login", store.Main, libraryPitchPath, "Mention gulls.\n")
	member.mustCommitFile("pitches/quay.md", "The quay reopens.\n")
	if result := member.mustSync(); result.PushedCount != 2 || !member.hasWarning(fault.ConfirmForeignCommits) {
		t.Errorf("pushed %d events with the warnings %v, expected the edit, the merge and a pending edit", result.PushedCount, member.reporter.ListWarnings())
	}

	team.forge.PushListError = fault.New(fault.Failed, "the forge is unavailable")
	owner.requireBlockedRun(fault.Waiting, fault.ConfirmForeignCommits)
	team.forge.PushListError = nil

	// Record both edits in two clones before either pushes.
	team.pushFile("alice-login", store.Main, "pitches/harbour.md", "Mention seals.\n")
	Must(t, runner.withProject(func(p *project.Project) error { return p.Pull(t.Context()) }))
	owner.mustSync()
	if result := runner.mustSync(); result.SupersededCount+result.ReappendedCount > 0 {
		t.Errorf("got %+v, expected the duplicate events to be dropped", result)
	}
	runner.runUntilDone()
	runner.requireSubstrings(libraryStoryPath, "gulls")
	runner.requireSubstrings(Story, "seals")
	team.auditRemote()
}

func TestEditOnApprovedIsRecordedAndLeavesTheReviewMergeable(t *testing.T) {
	team := newForgeTeam(t)
	owner := team.owner
	submitReview := func() {
		Must(t, owner.withProject(func(p *project.Project) error { _, err := p.Review(t.Context()); return err }))
	}
	submitReview()
	team.forge.MergePull("alice-login", team.forge.RequirePull(1, forge.Open), Squash)
	owner.mustCommitFile("pitches/harbour.md", "The owner's text.\n")
	submitReview()

	originalPitch := owner.ReadFile(libraryPitchPath)
	team.pushFile("alice-login", review.ApprovedBranch, libraryPitchPath, "A mistake.\n")
	owner.mustSync()
	owner.RequireFile(libraryPitchPath, "A mistake.\n")
	team.pushFile("alice-login", review.ApprovedBranch, libraryPitchPath, originalPitch)
	owner.mustSync()
	owner.RequireFile(libraryPitchPath, originalPitch)
	owner.requireLastWriter(libraryPitchPath, newRelayedActor("alice"))

	team.pushFile("stranger", review.ApprovedBranch, "pitches/harbour.md", "Spam.\n")
	submitReview()
	team.forge.MergePull("alice-login", team.forge.RequirePull(2, forge.Open), MergeCommit)
	submitReview()
	owner.RequireFile("pitches/harbour.md", "The owner's text.\n")
	if text := team.server.RunGit("show", review.ApprovedBranch+":pitches/harbour.md"); text != "The owner's text." || len(team.forge.CommitComments) != 1 {
		t.Errorf("the approved branch has %q after the comments %q, expected the owner's text and one comment", text, team.forge.CommitComments)
	}
}

func TestGateCanBeApprovedAfterAnEditOnApproved(t *testing.T) {
	team := newForgeTeam(t)
	owner := team.owner
	owner.mustCommitFile(events.SettingsFile, strings.Replace(owner.ReadFile(events.SettingsFile), `name = "draft"`, "name = \"draft\"\nreview = true", 1))
	owner.requireOutcome(project.AwaitingApproval, project.RunOptions{})
	team.forge.MergePull("alice-login", team.forge.RequirePull(1, forge.Open), Squash)
	team.pushFile("alice-login", review.ApprovedBranch, "notes/alice.md", "No task reads this file.\n")
	owner.requireOutcome(project.AwaitingApproval, project.RunOptions{})
	team.forge.MergePull("alice-login", team.forge.RequirePull(2, forge.Open), MergeCommit)
	owner.runUntilDone()
}

func TestRenamedDefaultBranchIsFollowed(t *testing.T) {
	team := newForgeTeam(t)
	owner := team.owner
	team.server.RunGit("branch", "--move", store.Main, "trunk")
	team.server.RunGit("symbolic-ref", "HEAD", store.BranchRef("trunk"))
	team.pushFile("alice-login", "trunk", libraryPitchPath, "Mention gulls.\n")
	owner.runUntilDone()
	owner.requireSubstrings(libraryStoryPath, "gulls")
	if branches := team.server.RunGit("for-each-ref", "--format=%(refname:short)", "refs/heads"); branches != "approved\ntrunk" {
		t.Errorf("the remote has the branches %q, expected approved and trunk", branches)
	}

	joinResult, err := project.Join(t.Context(), owner.env, project.Location{}, project.JoinOptions{URL: team.server.Dir, Dir: t.TempDir() + "/clone", Name: Owner})
	Must(t, err)
	Must(t, owner.env.WithProject(t.Context(), project.Location{Dir: joinResult.Dir}, func(p *project.Project) error {
		_, err := p.Sync(t.Context(), project.SyncOptions{})
		return err
	}))

	team.server.RunGit("update-ref", store.BranchRef("trunk"), "trunk~2")
	owner.requireBlockedRun(fault.Refused, fault.RestoreRemote)
}

func TestPlainCloneChecksOutWithoutTheRemotesAssets(t *testing.T) {
	forgetest.RequireExecutable(t, "git-lfs")
	team := newPublishedTeam(t)
	team.owner.mustCommitFile("pitches/horn.wav", string(mediatest.SampleWAV()))
	team.owner.mustSync()
	Must(t, os.RemoveAll(filepath.Join(team.server.Dir, "lfs")))
	command := exec.CommandContext(t.Context(), "git", "-c", "filter.lfs.process=git-lfs filter-process", "-c", "filter.lfs.required=true", "clone", team.server.Dir, t.TempDir())
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}
	if output, err := command.CombinedOutput(); err != nil || !strings.Contains(string(output), "horn.wav") {
		t.Errorf("git clone returned %v, expected it to succeed and report the missing asset:\n%s", err, output)
	}
}
