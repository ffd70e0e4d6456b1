package review_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/fault"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/review"
	"spiral/store/forge"
	"spiral/store/proc"
)

// fixture is a published project whose roster has the forge users alice and BotLogin.
type fixture struct {
	*Clone
	t      *testing.T
	server *Project
	// forge is nil for a remote without a forge API.
	forge    *Forge
	warnings []error
}

// newFixture returns a project whose first review is open.
func newFixture(t *testing.T, hasForge bool) *fixture {
	f := &fixture{t: t}
	if f.server, f.Clone = NewTeam(t); hasForge {
		f.forge = NewForge(f.server)
	}
	f.AddForgeUser("alice")
	f.AddForgeUser(BotLogin)
	f.runReview()
	return f
}

func (f *fixture) newManager() *review.Manager {
	manager := &review.Manager{Gateway: f.Gateway, Remote: f.Remote, Formatter: PlainFormatter{}, OnEvent: func(events.Event) {}}
	manager.OnSkipped, manager.OnWarning = func(review.SkippedAction) {}, func(err error) { f.warnings = append(f.warnings, err) }
	if f.forge != nil {
		manager.Forge = f.forge
	}
	return manager
}

// runReview polls and submits with a new Manager, so all state must come from the log and the remote.
func (f *fixture) runReview() review.SubmitResult {
	f.t.Helper()
	manager := f.newManager()
	f.MustSync()
	Must(f.t, manager.PollReview(f.t.Context()))
	result, err := manager.SubmitReview(f.t.Context())
	Must(f.t, err)
	Must(f.t, f.Remote.SyncIfUnpushed(f.t.Context()))
	f.UpdateCheckout()
	return result
}

// checkMergeable runs the required check on the remote's branch of the first review.
func (f *fixture) checkMergeable() error {
	Must(f.t, f.Remote.FetchRefs(f.t.Context()))
	approvedTip, err := f.Remote.ReadTip(review.ApprovedBranch)
	Must(f.t, err)
	head, err := f.Remote.ReadTip(review.BranchName(1))
	Must(f.t, err)
	return review.CheckMergeable(f.t.Context(), f.Gateway.Repo, f.Gateway.State(), approvedTip, head)
}

func (f *fixture) requireDecisionCounts(expectedApprovals, expectedRejections int) {
	f.t.Helper()
	approvals, rejections := ListEvents[*events.Approval](f.t, f.Gateway), ListEvents[*events.Rejection](f.t, f.Gateway)
	if len(approvals) != expectedApprovals || len(rejections) != expectedRejections {
		f.t.Fatalf("got %d approvals and %d rejections, expected %d and %d", len(approvals), len(rejections), expectedApprovals, expectedRejections)
	}
}

func TestSubmissionContainsOnlyArtifactsAndIsIdempotent(t *testing.T) {
	f := newFixture(t, true)
	pull := f.forge.RequirePull(1, forge.Open)
	if changedPaths := f.forge.ListChangedFiles(pull); changedPaths != Story+"\npitches/harbour.md" {
		t.Errorf("the pull request changes %q, expected the story and its pitch", changedPaths)
	}
	Must(t, f.checkMergeable())

	refs, writeCount := f.server.RunGit("for-each-ref"), f.forge.WriteCount
	if result := f.runReview(); result.IsChanged || f.server.RunGit("for-each-ref") != refs || f.forge.WriteCount != writeCount {
		t.Errorf("a submission without new work pushed or wrote to the forge: %+v", result)
	}

	f.WriteAsDepartment(Story, "The second version.\n")
	if result := f.runReview(); !result.IsChanged || result.Number != 1 || result.URL != pull.URL {
		t.Errorf("got %+v, expected an update of review 1", result)
	}
	if text := f.server.RunGit("show", pull.Branch+":"+Story); text != "The second version." {
		t.Errorf("the review's branch has %q, expected the second version", text)
	}
}

func TestMergeOfAnyStyleApprovesTheSubmission(t *testing.T) {
	f := newFixture(t, true)
	for index, style := range []MergeStyle{Squash, Rebase, MergeCommit} {
		submittedEventID := f.Gateway.State().GetReview().LatestSubmission().Through
		f.forge.MergePull("alice", f.forge.RequirePull(index+1, forge.Open), style)
		f.WriteAsDepartment(Story, "Written after a "+string(style)+".\n")
		f.runReview()

		f.requireDecisionCounts(index+1, 0)
		approval := ListEvents[*events.Approval](t, f.Gateway)[0]
		if approval.Actor != (events.Actor{Name: "alice", Via: "editor"}) || approval.Cause != submittedEventID {
			t.Errorf("%s: %+v approved event %s, expected alice via editor and %s", style, approval.Actor, approval.Cause, submittedEventID)
		}
		if changedPaths := f.forge.ListChangedFiles(f.forge.RequirePull(index+2, forge.Open)); changedPaths != Story {
			t.Errorf("%s: the next pull request changes %q, expected only %s", style, changedPaths, Story)
		}
	}
	f.VerifyRepo()
}

func TestClosingEndsTheReviewWithoutApproval(t *testing.T) {
	f := newFixture(t, true)
	f.forge.Pulls[0].Close("alice")
	f.runReview()
	f.requireDecisionCounts(0, 1)
	requireOneComment(t, f.forge.Pulls[0], "ended without an approval")
}

func TestMergeByAnUnknownAccountIsRevertedOrOpensAnAsk(t *testing.T) {
	f := newFixture(t, true)
	submittedPaths := f.forge.ListChangedFiles(f.forge.Pulls[0])
	f.forge.MergePull("stranger", f.forge.Pulls[0], Squash)
	f.runReview()
	f.requireDecisionCounts(0, 1)
	requireOneComment(t, f.forge.Pulls[0], "--forge-user stranger")
	nextPull := f.forge.RequirePull(2, forge.Open)
	if changedPaths := f.forge.ListChangedFiles(nextPull); changedPaths != submittedPaths {
		t.Errorf("the next pull request changes %q, expected %q again", changedPaths, submittedPaths)
	}

	f.forge.MergePull("stranger", nextPull, MergeCommit)
	hooksDirectory := filepath.Join(f.server.Dir, "hooks")
	Must(t, os.MkdirAll(hooksDirectory, 0o755))
	Must(t, proc.WriteProgram(filepath.Join(hooksDirectory, "update"), "#!/bin/sh\ntest \"$1\" != refs/heads/approved\n"))
	f.runReview()
	f.requireDecisionCounts(0, 2)
	requireOneComment(t, nextPull, "refused a revert")
	if asks := slices.Collect(f.Gateway.State().ListOpenAsks()); len(asks) != 1 || asks[0].Body.Kind != events.UnapprovedReview {
		t.Errorf("got the open ASKs %+v, expected one about the unapproved review", asks)
	}
}

func TestMergeWithoutAForgeApprovesOnlyIfAPersonSignedIt(t *testing.T) {
	if _, err := exec.LookPath("ssh-keygen"); err != nil && os.Getenv("CI") == "" {
		t.Skip("to run this test, install ssh-keygen")
	}
	for signer, approvalCount := range map[string]int{Owner: 1, "editor": 0} {
		t.Run(signer, func(t *testing.T) {
			f := newFixture(t, false)
			keyFile := f.Keys.KeyPath(f.Gateway.State().Council().Roster.FindByName(signer))
			plainClone := f.server.CloneBranch(review.ApprovedBranch)
			plainClone.RunGit("-c", "gpg.format=ssh", "-c", "user.signingKey="+keyFile, "merge", "--gpg-sign", "--no-ff", "--message=Merge", "origin/review/1")
			plainClone.RunGit("commit", "--allow-empty", "--message=A later commit without a signature")
			plainClone.RunGit("push", "--quiet")
			f.runReview()
			f.requireDecisionCounts(approvalCount, 1-approvalCount)
		})
	}
}

func TestSuggestionIsRecordedOnlyForAPersonOnTheRoster(t *testing.T) {
	f := newFixture(t, true)
	pull := f.forge.Pulls[0]
	declinedCommit := f.forge.CommitSuggestion("stranger", pull, "pitches/harbour.md", "Untrusted text.\n")
	RequireFault(t, f.checkMergeable(), fault.Refused)
	f.forge.CommitSuggestion("alice", pull, Story, "Alice's text.\n")
	f.runReview()
	f.runReview()

	f.RequireFile(Story, "Alice's text.\n")
	f.RequireFile("pitches/harbour.md", CouncilFiles()["pitches/harbour.md"])
	if actor := ListEvents[*events.Revision](t, f.Gateway)[0].Actor; actor != (events.Actor{Name: "alice", Via: "editor"}) {
		t.Errorf("the newest revision is by %+v, expected alice via editor", actor)
	}
	requireOneComment(t, pull, "Commit "+declinedCommit[:7])
	Must(t, f.checkMergeable())
}

func TestDeclinedCommitIsRevertedAfterAnApprovingMerge(t *testing.T) {
	f := newFixture(t, true)
	pull := f.forge.Pulls[0]
	f.forge.CommitSuggestion("stranger", pull, "pitches/harbour.md", "Untrusted text.\n")
	f.forge.CommitSuggestion("stranger", pull, "pitches/harbour.md", "More untrusted text.\n")
	f.forge.CommitSuggestion("alice", pull, Story, "Alice's text.\n")
	f.forge.MergePull("alice", pull, Squash)
	f.runReview()

	f.requireDecisionCounts(1, 0)
	approved := f.server.CloneBranch(review.ApprovedBranch)
	for path, expected := range map[string]string{"pitches/harbour.md": CouncilFiles()["pitches/harbour.md"], Story: "Alice's text.\n"} {
		if actual := approved.RunGit("show", "HEAD:"+path); strings.TrimSpace(actual) != strings.TrimSpace(expected) {
			t.Errorf("%s on the approved branch is %q, expected %q", path, actual, expected)
		}
	}
}
