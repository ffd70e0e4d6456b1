package changes

import (
	"strings"
	"testing"
)

func TestAChangeIsFoundAfterEveryKindOfMerge(t *testing.T) {
	t.Parallel()
	squash := func(message string) func(*testRepo, string) {
		return func(repo *testRepo, head string) {
			repo.runGit("merge", "--squash", head)
			repo.runGit("commit", "-m", message)
		}
	}
	for name, c := range map[string]struct {
		merge        func(repo *testRepo, head string)
		landedCommit string
		items        []string
	}{
		"merge":      {func(repo *testRepo, head string) { repo.runGit("merge", "--no-ff", "--no-edit", head) }, "HEAD^2", []string{"W-1"}},
		"rebase":     {func(repo *testRepo, head string) { repo.runGit("cherry-pick", head) }, "HEAD", []string{"W-1"}},
		"indented":   {squash("Squashed\n\n    Change it\n\n    Spiral-Item: W-1\n\nSigned-off-by: A"), "HEAD", []string{"W-1"}},
		"bulleted":   {squash("Both (#3)\n\n* Spiral-Item: W-2\r\n- Spiral-Item: W-1"), "HEAD", []string{"W-2", "W-1"}},
		"no message": {squash("Change it (#3)"), "HEAD", nil},
	} {
		t.Run(name, func(t *testing.T) {
			upstream, ctx := newTestRepo(t, files{"a": twentyLines}), t.Context()
			change := upstream.createChange(Edit{Path: "a", Old: "ten", New: "TEN"})
			commitBeforeMerge := upstream.commitFiles("Another item\n\n"+FormatTrailer("W-10"), files{"a": "0\n" + twentyLines})
			c.merge(upstream, change.Head.String())
			landedCommit := upstream.resolveRevision(c.landedCommit)
			tip := upstream.commitFiles("Later", files{"b": "b"})

			// A fresh clone lacks the change's own commit, unless that commit was merged.
			repo := upstream.cloneRepo("--filter=blob:none", "--no-checkout")
			_, isLandedEarly, err := repo.FindLandedCommit(ctx, commitBeforeMerge, change, "W-1")
			panicOnError(err)
			assertEqual(t, "landed before the merge", isLandedEarly, false)
			got, isLanded, err := repo.FindLandedCommit(ctx, tip, change, "W-1")
			panicOnError(err)
			assertEqual(t, "landed", isLanded, true)
			assertEqual(t, "landed commit", got, landedCommit)
			assertEqual(t, "origin", must(repo.BlameLine(ctx, "main", "a", 11)), Origin{
				Commit: landedCommit, Subject: upstream.runGit("log", "-1", "--format=%s", landedCommit.String()), Items: c.items, PatchID: must(repo.ComputePatchID(ctx, change)),
			})
		})
	}
}

func TestPatchIDsAndBlameErrors(t *testing.T) {
	repo, ctx := newTestRepo(t, files{"a": twentyLines}), t.Context()
	firstID, secondID := must(repo.ComputePatchID(ctx, repo.createChange(Edit{Path: "b", New: "1"}))), must(repo.ComputePatchID(ctx, repo.createChange(Edit{Path: "b", New: "2"})))
	if firstID == secondID || len(firstID) != 40 {
		t.Errorf("two changes have the ids %q and %q", firstID, secondID)
	}
	assertEqual(t, "a first commit", must(repo.BlameLine(ctx, "HEAD", "a", 1)), Origin{Commit: repo.resolveRevision("HEAD"), Subject: "Start"})
	tip := repo.commitFiles("Second", files{"a": strings.ToUpper(twentyLines)})
	assertEqual(t, "the edge of a shallow clone", must(repo.cloneRepo("--depth=1").BlameLine(ctx, "HEAD", "a", 1)), Origin{Commit: tip, Subject: "Second"})
	_, err := repo.BlameLine(ctx, "HEAD", "a", 21)
	assertErrorContains(t, err, "only 20 lines")
	_, err = repo.BlameLine(ctx, "HEAD", "b", 1)
	assertErrorContains(t, err, "no such path")
	_, err = repo.BlameLine(ctx, "--all", "a", 1)
	assertErrorContains(t, err, "not found in the code repository")
}
