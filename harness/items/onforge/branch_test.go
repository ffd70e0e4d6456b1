//go:build unix

package onforge

import (
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/work"
	"spiral/store/forge"
	"spiral/store/forge/forgetest"
	"spiral/store/forge/github"
	"spiral/store/forge/gitlab"
)

func TestPeoplesCommitsAreAdoptedAndStayInTheHistory(t *testing.T) {
	f := newFixture(t, github.Driver, "")
	pull := f.submitItem()

	pushedCommit := f.pushFile("alice", "spiral/fix", "alice.txt", "by alice")
	f.requireRun("review")
	if item := f.requireItem("fix", work.Submitted); item.Change.Head.String() != pushedCommit || item.FixCycles != 0 || !slices.Equal(item.Branch.Adoption.People, []string{"alice"}) {
		t.Fatalf("change = %+v, branch = %+v; expected the commit that alice pushed, whose author is bob", item.Change, item.Branch)
	}

	// A commit arrives during a fix cycle, while the base moves too. The project has a new clone of the code.
	var lateCommit string
	f.cloneCode()
	f.host.AddComment("alice", pull.Number, "status.txt", 1, "/note Say more.")
	f.queueEdit("status.txt", "fixed well")
	f.duringCall = func() {
		lateCommit = f.pushFile("bob", "spiral/fix", "bob.txt", "by bob")
		f.pushFile("bob", "main", "main.txt", "on main")
	}
	f.requireRun("implement review")
	textByPath := map[string]string{"status.txt": "fixed well", "alice.txt": "by alice", "bob.txt": "by bob", "main.txt": "on main"}
	f.requireBranch(textByPath, pushedCommit, lateCommit)
	f.requireReplies(pull, "by alice", "status.txt:1 Taken as a request", "Commit: "+f.host.RunGit("rev-parse", "spiral/fix"), "by bob")

	// The forge's merge of the base is verified, and needs no review.
	f.pushFile("bob", "main", "main.txt", "moved")
	f.host.UpdateBranch("alice", pull.Number)
	f.requireRun("")
	if item := f.requireItem("fix", work.Submitted); item.Change.Head.String() != f.host.RunGit("rev-parse", "spiral/fix") || item.Base.String() != f.host.RunGit("rev-parse", "main") {
		t.Fatalf("change = %+v, expected the forge's merge commit", item.Change)
	}

	// The base conflicts with a person's file. Only that file is left to the model.
	f.pushFile("bob", "main", "alice.txt", "by main")
	f.requireRun("")
	f.requireEscalation("the fix cycles are used up") // the adoptions since the request have not reset them
	if _, err := f.Person.SteerItem(t.Context(), "fix", &events.Steering{Action: events.RetryItem}); err != nil {
		t.Fatal(err)
	}
	f.queueEdit("alice.txt", "by alice and main")
	f.requireRun("implement review")
	f.requireInRequests("<<<<<<<")
	textByPath["alice.txt"], textByPath["main.txt"] = "by alice and main", "moved"
	f.requireBranch(textByPath, pushedCommit, lateCommit, "main")
	f.requireIdleRun(pull)

	f.host.MergePull("alice", pull.Number, forgetest.Squash)
	f.requireRun("")
	f.requireItem("fix", work.Landed)
	f.VerifyRepo()
}

func TestAStrangersCommitNeedsAPersonsAcceptance(t *testing.T) {
	f := newFixture(t, gitlab.Driver, "")
	pull := f.submitItem()
	strangerCommit := f.pushFile("stranger", "spiral/fix", "extra.txt", "by a stranger")
	f.requireRun("")
	f.pushFile("alice", "spiral/fix", "alice.txt", "by alice")
	f.requireRun("")
	item := f.requireItem("fix", work.Escalated)
	if !strings.Contains(item.Next.Reason, strangerCommit[:7]) || !strings.Contains(item.Next.Reason, "stranger") {
		t.Fatalf("decision = %+v, expected an escalation that names the stranger's commit", item.Next)
	}
	f.host.AddComment("alice", pull.Number, "", 0, "/answer "+item.Ask.Short()+" accept")
	f.requireRun("review")

	// A force push replaces the history, and Spiral does not restore what it removed.
	f.checkOut("main")
	forcedCommit := f.commitAndPush("bob", "spiral/fix", "status.txt", "broken")
	f.queueEdit("status.txt", "repaired")
	f.requireRun("implement review")
	if f.requireBranch(map[string]string{"status.txt": "repaired"}, forcedCommit); f.host.RunGit("ls-tree", "--name-only", "spiral/fix") != "status.txt" {
		t.Fatal("the branch has files that the force push removed")
	}
	f.host.MergePull("alice", pull.Number, forgetest.Rebase)
	f.requireRun("")
	f.requireItem("fix", work.Landed)
}

func TestFailedChecksStartBoundedFixCycles(t *testing.T) {
	f := newFixture(t, github.Driver, "ignore_checks = ['license']\n")
	pull := f.submitItem()
	item := f.requireItem("fix", work.Submitted)
	for _, name := range []string{"nightly", "slow", "license/cla"} {
		f.host.SetCheck(item.Change.Head, name, forge.CheckFailed, "not caused by the change")
	}
	f.host.SetCheck(item.Base, "nightly", forge.CheckFailed, "")
	f.host.SetCheck(item.Base, "slow", forge.CheckPending, "")
	f.requireIdleRun(pull)

	f.host.SetCheck(item.Change.Head, "lint", forge.CheckFailed, "status.txt needs a period")
	f.queueEdit("status.txt", "fixed.")
	f.requireRun("implement review")
	if f.requireInRequests("status.txt needs a period"); strings.Contains(f.requestText, "not caused") {
		t.Fatal("a request contains the output of a check that also fails on the base")
	}
	f.host.SetCheck(f.requireItem("fix", work.Submitted).Change.Head, "lint", forge.CheckFailed, "again")
	f.requireRun("")
	item = f.requireItem("fix", work.Escalated)
	f.requireReplies(pull, `A fix cycle starts, because CI on the forge fails in "lint"`, "the fix cycles are used up")

	// An accepted failure starts no further cycle, and a question is answered without a change.
	_, err := f.Person.AnswerAsk(t.Context(), item.Ask, events.Accept)
	if err != nil {
		t.Fatal(err)
	}
	f.host.AddComment("bob", pull.Number, "", 0, "/note Why is there a period?")
	f.implementAnswers = []bundle.Answer{{Summary: "The linter requires it."}}
	f.requireRun("implement")
	f.requireReplies(pull, "A fix cycle starts", "used up", "Taken as a request", "No change was made: The linter requires it.")
	f.requireIdleRun(pull)
}

func TestCredentialFilesAndUnmarkedConflictsBlockTheItem(t *testing.T) {
	f := newFixture(t, github.Driver, "")
	f.submitItem()
	f.pushFile("alice", "spiral/fix", ".pgpass", "localhost:5432:shop:shop:orchard")
	f.requireRun("")
	f.requireEscalation(`the credential file ".pgpass"`)

	f.runPeopleGit("checkout", "-q", "HEAD~")
	f.commitAndPush("alice", "spiral/fix", "logo.bin", "\x00by alice")
	f.requireRun("review")
	f.pushFile("bob", "main", "logo.bin", "\x00by main")
	f.requireRun("")
	f.requireEscalation(`markers cannot show in "logo.bin"`)

	// A person's merge resolves the conflict. That person then deletes a file that a running step edits.
	f.checkOut("spiral/fix")
	f.runPeopleGit("merge", "-q", "--no-commit", "-s", "ours", f.host.RunGit("rev-parse", "main"))
	f.commitAndPush("alice", "spiral/fix", "status.txt", "broken")
	f.queueEdit("status.txt", "repaired")
	f.duringCall = func() {
		f.runPeopleGit("rm", "-q", "status.txt")
		f.commitAndPush("alice", "spiral/fix", "alice.txt", "by alice")
	}
	f.requireRun("implement")
	f.requireEscalation(`markers cannot show in "status.txt"`)
}

func TestUntrustedCommitsStayUntrustedUntilTheirPatchesAreRemoved(t *testing.T) {
	f := newFixture(t, github.Driver, "")
	f.submitItem()
	trustedCommit := f.host.RunGit("rev-parse", "spiral/fix")
	pushHistory := func(commits ...string) {
		f.runPeopleGit("checkout", "-q", trustedCommit)
		for _, commit := range commits {
			f.runPeopleGit("cherry-pick", "-x", commit)
		}
		f.commitAndPush("alice", "spiral/fix", "alice.txt", "by alice")
	}
	firstCommit := f.pushFile("stranger", "spiral/fix", "first.txt", "first")
	f.requireRun("")
	secondCommit := f.pushFile("stranger", "spiral/fix", "second.txt", "second")
	thirdCommit := f.pushFile("stranger", "spiral/fix", "third.txt", "third")
	f.requireRun("")
	f.requireEscalation("2 later untrusted commits")

	pushHistory(firstCommit, thirdCommit)
	f.requireRun("")
	f.requireEscalation(firstCommit[:7])

	// A later edit of the same line does not hide the patch, in a clone that has to fetch the removed commits.
	pushHistory(thirdCommit)
	f.pushFile("alice", "spiral/fix", "third.txt", "edited")
	f.cloneCode()
	f.requireRun("")
	f.requireEscalation(thirdCommit[:7])
	if item := f.requireItem("fix", work.Escalated); len(item.Branch.Adoption.LaterUntrusted) > 0 {
		t.Fatalf("adoption = %+v, expected it to omit %s and %s", item.Branch.Adoption, firstCommit, secondCommit)
	}

	pushHistory()
	f.requireRun("review")
	f.requireItem("fix", work.Submitted)
}
