package changes

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"spiral/events"
)

// runLocalAndRemote runs test on local branches and on a remote's branches. upstream is the repository that has the branches.
func runLocalAndRemote(t *testing.T, test func(t *testing.T, repo, upstream *testRepo, remote string)) {
	t.Parallel()
	t.Run("local", func(t *testing.T) {
		repo := newTestRepo(t, files{"a": twentyLines})
		test(t, repo, repo, "")
	})
	t.Run("remote", func(t *testing.T) {
		upstream := newTestRepo(t, files{"a": twentyLines})
		upstream.runGit("config", "receive.denyCurrentBranch", "updateInstead")
		repo := upstream.cloneRepo()
		repo.runGit("remote", "set-url", "origin", must(filepath.Rel(repo.dir, upstream.dir)))
		branchesBefore := repo.runGit("branch", "-v")
		test(t, repo, upstream, "origin")
		assertEqual(t, "the clone's own branches", repo.runGit("for-each-ref", "--format=%(objectname:short)", "refs/heads"), strings.Fields(branchesBefore)[2])
	})
}

func TestPublishNeverLosesAPersonsCommit(t *testing.T) {
	runLocalAndRemote(t, func(t *testing.T, repo, upstream *testRepo, remote string) {
		firstHead, secondHead := repo.createChange(Edit{Path: "b"}).Head, repo.createChange(Edit{Path: "c"}).Head
		publish := func(head events.Hash, expected ...events.Hash) error {
			return repo.PublishBranch(t.Context(), remote, "spiral/W-1", head, expected)
		}
		panicOnError(errors.Join(publish(firstHead), publish(firstHead)))
		assertEqual(t, "an unexpected commit", errors.Is(publish(secondHead), ErrBranchMoved), true)
		panicOnError(publish(secondHead, firstHead))
		assertEqual(t, "the branch", upstream.resolveRevision("spiral/W-1"), secondHead)
		assertErrorContains(t, publish(events.Hash{}, secondHead), "lacks commit")

		upstream.runGit("switch", "spiral/W-1")
		if remote == "" {
			assertErrorContains(t, publish(firstHead, secondHead), "is checked out")
		}
		personCommit := upstream.commitFiles("A person's touch", files{"d": "d"})
		assertEqual(t, "a person's commit", errors.Is(publish(firstHead, firstHead, secondHead), ErrBranchMoved), true)
		assertEqual(t, "the branch", must(repo.ResolveBranch(t.Context(), remote, "spiral/W-1")), personCommit)

		for branch, expectedMessage := range map[string]string{"spiral": "has no branch", "a:b": "invalid branch name", "--all": "invalid branch name", "*": "invalid branch name"} {
			_, err := repo.ResolveBranch(t.Context(), remote, branch)
			assertErrorContains(t, err, expectedMessage)
		}
	})
}

func TestOneOfManyFastForwardsWins(t *testing.T) {
	runLocalAndRemote(t, func(t *testing.T, repo, upstream *testRepo, remote string) {
		var group sync.WaitGroup
		changes, outcomes, draft := make([]*Change, 16), make([]error, 16), repo.newDraft()
		for i := range changes {
			group.Go(func() {
				repository, ownDraft := must(Open(t.Context(), repo.dir)), draft
				defer repository.Close()
				ownDraft.Edits = []Edit{{Path: "winner", New: fmt.Sprint(i)}}
				changes[i] = must(repository.CreateChange(t.Context(), ownDraft))
				outcomes[i] = repository.FastForward(t.Context(), remote, "main", changes[i])
			})
		}
		group.Wait()
		for i, outcome := range outcomes {
			if isWinner := upstream.resolveRevision("main") == changes[i].Head; !isWinner {
				assertEqual(t, "a loser's outcome", errors.Is(outcome, ErrBaseMoved), true)
				continue
			}
			panicOnError(outcome)
			assertEqual(t, "the files", readDiskFiles(upstream.dir), files{"a": twentyLines, "winner": fmt.Sprint(i)})
			defer func() {
				upstream.commitFiles("Later", nil)
				panicOnError(repo.FastForward(t.Context(), remote, "main", changes[i]))
			}()
		}
	})
}

func TestRemoteRejectionIsReported(t *testing.T) {
	upstream := newTestRepo(t, files{"a": "a"})
	repo := upstream.cloneRepo()
	writeFiles(upstream.dir, files{".git/hooks/pre-receive": "#!/bin/sh\necho main is protected\nexit 1\n"})
	assertErrorContains(t, repo.FastForward(t.Context(), "origin", "main", repo.createChange(Edit{Path: "b"})), "main is protected")
	panicOnError(os.RemoveAll(upstream.dir))
	_, err := repo.ResolveBranch(t.Context(), "origin", "main")
	assertErrorContains(t, err, "cannot read the remote origin")
}

func TestFastForwardOverwritesNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		writtenFiles  files
		gitArgs       []string
		expectedError string
	}{
		"another file's edit": {writtenFiles: files{"b": "mine", "untracked": "mine"}, gitArgs: []string{"add", "b"}},
		"an edit":             {writtenFiles: files{"a": twentyLines + "mine"}, gitArgs: []string{"config", "merge.autoStash", "true"}, expectedError: "overwritten"},
		"a staged edit":       {writtenFiles: files{"a": "mine"}, gitArgs: []string{"add", "a"}, expectedError: "overwritten"},
		"a hidden edit":       {writtenFiles: files{"a": "mine"}, gitArgs: []string{"update-index", "--assume-unchanged", "a"}, expectedError: "overwritten"},
		"an untracked file":   {writtenFiles: files{"dir/new": "mine"}, expectedError: "overwritten"},
		"an ignored file":     {writtenFiles: files{"dir/new": "mine", ".git/info/exclude": "dir"}, expectedError: "overwritten"},
		"an ignored file in place of a directory": {writtenFiles: files{"dir": "mine", ".git/info/exclude": "dir"}, expectedError: "overwritten"},
		"an ignored directory":                    {writtenFiles: files{"dir/new/x": "mine", ".git/info/exclude": "dir"}, expectedError: "cannot be updated"},
		"a rebase":                                {gitArgs: []string{"-c", "sequence.editor=echo break >>", "rebase", "-i", "HEAD"}, expectedError: "rebase of main"},
		"a filter":                                {writtenFiles: files{".gitattributes": "a filter=x"}, gitArgs: []string{"config", "filter.x.smudge", "rev"}, expectedError: "filter x"},
		"settings for merges":                     {gitArgs: []string{"config", "branch.main.mergeOptions", "--squash"}},
	} {
		t.Run(name, func(t *testing.T) {
			repo := newTestRepo(t, files{"a": twentyLines, "b": "b"})
			change := repo.createChange(Edit{Path: "a", Old: "ten", New: "TEN"}, Edit{Path: "dir/new", New: "new"})
			if writeFiles(repo.dir, c.writtenFiles); c.gitArgs != nil {
				repo.runGit(c.gitArgs...)
			}
			expected, tip := readDiskFiles(repo.dir), change.Base
			if err := repo.FastForward(t.Context(), "", "main", change); c.expectedError != "" {
				assertErrorContains(t, err, c.expectedError)
			} else {
				panicOnError(err)
				expected["a"], expected["dir/new"], tip = strings.Replace(twentyLines, "ten", "TEN", 1), "new", change.Head
			}
			assertEqual(t, "files", readDiskFiles(repo.dir), expected)
			assertEqual(t, "the branch", repo.resolveRevision("main"), tip)
		})
	}
}

func TestFastForwardUpdatesLinkedWorkTree(t *testing.T) {
	repo, linkedDir := newTestRepo(t, files{"a": "a"}), t.TempDir()
	repo.runGit("worktree", "add", "-b", "trunk", linkedDir)
	repo.runGit("branch", "idle")
	change := repo.createChange(Edit{Path: "a", New: "new"})
	panicOnError(errors.Join(repo.FastForward(t.Context(), "", "trunk", change), repo.FastForward(t.Context(), "", "idle", change)))
	assertEqual(t, "there", string(must(os.ReadFile(filepath.Join(linkedDir, "a")))), "new")
	assertEqual(t, "here", readDiskFiles(repo.dir), files{"a": "a"})
	assertEqual(t, "a branch that is not checked out", repo.resolveRevision("idle"), change.Head)
}

func TestRepositoryHooksAndDriversNeverRun(t *testing.T) {
	upstream := newTestRepo(t, files{".gitattributes": "* diff=x merge=x\nfiltered filter=x\n", "a": twentyLines, "filtered": "f"})
	repo, markerDirectory, ctx := upstream.cloneRepo(), t.TempDir(), t.Context()
	change := repo.createChange(Edit{Path: "a", Old: "ten", New: "TEN"})
	repo.commitFiles("Move on", files{"a": twentyLines + "21\n"})
	draft, markerScript := repo.newDraft(), "#!/bin/sh\ntouch "+markerDirectory+"/$(basename $0)\n"
	for _, hook := range []string{"reference-transaction", "pre-push", "post-merge", "post-index-change", "post-checkout"} {
		writeFiles(repo.dir, files{".git/hooks/" + hook: markerScript})
	}
	for _, setting := range []string{"filter.x.clean", "filter.x.smudge", "diff.x.textconv", "diff.x.command", "diff.external", "merge.x.driver", "core.fsmonitor"} {
		writeFiles(repo.dir, files{".git/" + setting: markerScript})
		repo.runGit("config", setting, filepath.Join(repo.dir, ".git", setting))
	}
	repo.runGit("config", "blame.ignoreRevsFile", "missing")
	repo.runGit("config", "diff.noprefix", "true")
	writeFiles(repo.dir, files{"filtered": "g"})

	assertEqual(t, "the change", repo.createChange(Edit{Path: "b"}).Paths, []string{"b"})
	rebasedChange, _, err := repo.RebaseChange(ctx, change, draft.Base, draft)
	panicOnError(errors.Join(err, repo.RestoreChange(ctx, rebasedChange), repo.CheckoutCommit(ctx, rebasedChange.Head, filepath.Join(t.TempDir(), "work")),
		repo.PublishBranch(ctx, "origin", "topic", rebasedChange.Head, nil), repo.FastForward(ctx, "", "main", rebasedChange)))
	assertEqual(t, "the remote's branch", must(repo.ResolveBranch(ctx, "origin", "topic")), rebasedChange.Head)
	assertEqual(t, "the line's commit", must(repo.BlameLine(ctx, "main", "a", 10)).Commit, rebasedChange.Head)
	assertEqual(t, "programs that ran", readDiskFiles(markerDirectory), files{})

	repo.runGit("diff")
	assertEqual(t, "stock git runs them", len(readDiskFiles(markerDirectory)) > 0, true)
}
