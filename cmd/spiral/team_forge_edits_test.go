package main

import (
	"fmt"
	"strings"

	"spiral/store/forge/forgetest"
)

// testEditsOnTheForge has people without Spiral edit main and approved. Nobody runs `spiral absorb`.
func testEditsOnTheForge(r *forgeTeam) {
	r.publishProject()
	r.runWithoutWarnings(0, "review")
	r.host.MergePull("bob", r.requireOpenPull(1).Number, forgetest.Squash)

	r.host.CommitFile("stranger", "main", "pitches/spam.md", "Mention poison.\n")
	r.host.CommitFile("alice", "main", "pitches/ferry.md", "The last ferry. Mention gulls.\n")
	r.host.CommitFile("bob", "approved", "pitches/seals.md", "40 seals. Mention herring.\n")
	styles := []forgetest.MergeStyle{forgetest.Merge, forgetest.Squash, forgetest.Rebase}
	var lastPullNumber int64
	for _, style := range styles {
		branch := "edit-" + string(style)
		r.host.CreateBranch("alice", branch, "main")
		r.host.CommitFile("alice", branch, "notes/"+string(style)+".md", "A note.\n")
		if style == forgetest.Rebase {
			r.host.CommitFile("alice", branch, "notes/what?.md", "Windows does not allow this name.\n")
		}
		lastPullNumber = r.host.OpenPull("alice", branch, "main", "Add a note")
		r.host.MergePull("bob", lastPullNumber, style)
	}
	job := r.cloneRemote()
	checkArguments := []string{"hooks", "check", "--genesis", job.runGit("rev-list", "--first-parent", "--max-parents=0", "main"), "--old", "main~1", "main"}
	job.runWithEnv(3, checkArguments...)
	job.runWithEnv(0, append(checkArguments, "--allow-foreign")...)

	r.owner.assertContains(r.runWithoutWarnings(0, "run"), "From the forge, alice", "stranger is not on the roster", "Held notes/what?.md", "Done")
	clone := r.auditRemote()
	clone.assertContains(clone.runSpiral("log", "--why", "drafts/ferry.md"), "alice")
	clone.assertContains(clone.runSpiral("log", "--why", "drafts/seals.md"), "bob")
	for i, style := range styles {
		clone.assertContains(clone.runSpiral("log", "notes/"+string(style)+".md"), "alice (a person)", fmt.Sprintf("(pull request %d by alice", i+2))
	}
	r.requireBotComment(lastPullNumber, "Spiral held 1 file")
	if comments := r.host.ListCommitComments(); len(comments) != 1 || !strings.HasPrefix(comments[0], "@stranger ") {
		r.t.Errorf("got the comments %q, expected one for the stranger", comments)
	}
	if paths := r.host.RunGit("ls-tree", "-r", "--name-only", "main"); strings.Contains(paths, "spam") {
		r.t.Errorf("the log has the stranger's file:\n%s", paths)
	}
}
