//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"spiral/store/media/mediatest"
)

const (
	publishedSecret = "swordfish-blue"
	secretDraft     = "drafts/ferry.md"
	secretDraftText = "The ferry.\n\nIt sails at night.\n\nThe password is " + publishedSecret + ".\n"
)

// startTeamWithSecret returns two clones of a remote that has publishedSecret in secretDraft.
func startTeamWithSecret(t *testing.T) (_ *team, owner, member modelProject) {
	t.Parallel()
	team := newTeamWithoutHook(t)
	team.owner.writeFile(secretDraft, secretDraftText)
	team.owner.runSpiral("commit", secretDraft)
	member = team.addBob()
	member.setGitIdentity()
	return team, team.owner, member
}

// publishEdits records and pushes the work tree's edits.
func (s shell) publishEdits() {
	s.runSpiral("commit")
	s.runSpiral("sync")
}

func TestReinitFollowTakesItsFlagsAndReportsWhatItChanged(t *testing.T) {
	team, owner, member := startTeamWithSecret(t)
	member.runSpiral("fork", "wide", "--allowance", "0")
	member.runSpiral("note", secretDraft, "Cut marlin-green please")
	member.writeFile("pitches/copy.md", "Untracked, with "+publishedSecret+".\n")
	member.writeFile("pitches/library.md", "An edit of a removed file.\n")
	member.writeFile("pitches/seals.md", "The member's line.\n")
	owner.writeFile("pitches/seals.md", "The owner's line.\n")
	owner.runSpiral("commit")
	owner.requireNoError(os.RemoveAll(filepath.Join(owner.root, "home", "spiral", "keys")))
	owner.requireRefusal([]string{"reinit", "--yes"}, "--new-owner NAME")
	owner.runSpiral("reinit", "--yes", "--new-owner", "ann-lee", "--text", publishedSecret, "--path", "pitches/library.md")

	member.requireRefusal([]string{"reinit", "--follow"}, "not signed by an owner that this clone knows", "--genesis HASH")
	member.requireRefusal([]string{"reinit", "--follow", "--genesis", owner.readGenesis(), "--text", "marlin-green", "--yes"},
		"redacted, since", "pitches/copy.md", "removed them: pitches/library.md", "fork/wide is left behind, with its edits",
		"refs/spiral-replaced/"+member.readHead()[:7], "conflicts to resolve: pitches/seals.md")
	member.writeFile("pitches/seals.md", "Both lines.\n")
	member.publishEdits()
	cloneReachable(t, team.url).requireInNoObject(publishedSecret, "marlin-green")
}

// killAfterGit runs spiral with a git wrapper that kills it after the first git command whose arguments contain pattern.
func (s shell) killAfterGit(pattern string, args ...string) {
	const wrapper = "../wrapper/git"
	realGit, err := exec.LookPath("git")
	s.requireNoError(err)
	s.writeFile(wrapper, fmt.Sprintf("#!/bin/sh\n'%s' \"$@\" || exit\ncase \"$*\" in *'%s'*) kill -9 $PPID;; esac\n", realGit, pattern))
	s.requireNoError(os.Chmod(s.resolvePath(wrapper), 0o755))
	s.requireExit(137, "sh", append([]string{"-c", `PATH="$0:$PATH" spiral "$@"; exit $?`, s.resolvePath("../wrapper")}, args...)...)
}

func TestReinitFollowFinishesAnInterruptedReinit(t *testing.T) {
	t.Parallel()
	for name, pattern := range map[string]string{"before the checkout": "stash create", "after the checkout": "read-tree --reset", "after the refs moved": "move to the new log"} {
		t.Run(name, func(t *testing.T) {
			team, owner, member := startTeamWithSecret(t)
			owner.writeFile("pitches/look/ref.png", string(mediatest.SamplePNG(1)))
			owner.runSpiral("commit")
			member.runSpiral("note", secretDraft, "Cut "+publishedSecret+" please")
			for _, clone := range []modelProject{owner, member} {
				clone.writeFile("pitches/seals.md", "An unrecorded edit.\n")
			}
			owner.killAfterGit(pattern, "reinit", "--yes", "--text", publishedSecret)
			owner.requireRefusal([]string{"reinit", "--yes"}, "spiral reinit --follow")
			owner.runSpiral("reinit", "--follow")
			owner.requireEqual("the edit", owner.readFile("pitches/seals.md"), "An unrecorded edit.\n")
			owner.requireEqual("the work tree's changes", owner.runGit("diff", "--name-only", "HEAD"), "pitches/seals.md")
			owner.requireText(owner.runGit("ls-remote", "origin"), "refs/heads/approved")
			owner.requireExit(1, "spiral", "reinit", "--follow")

			member.killAfterGit(pattern, "reinit", "--follow")
			member.requireText(member.runSpiral("reinit", "--follow"), "1 unpushed action")
			member.publishEdits()
			member.runSpiral("media", "save", "files/pitches/look/ref.png", "--out", "../saved.png")
			member.requireEqual("the asset", member.readFile("../saved.png"), string(mediatest.SamplePNG(1)))
			member.requireCleanCheckout()
			cloneReachable(t, team.url).requireInNoObject(publishedSecret)
		})
	}
}
