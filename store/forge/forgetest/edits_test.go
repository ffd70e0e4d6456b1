package forgetest

import (
	"strings"
	"testing"

	"spiral/events"
	"spiral/store/forge"
)

func testEditRecords(t *testing.T, p *project) {
	readTip := func() events.Hash { return forge.ParseHash(p.RunGit("rev-parse", "main")) }
	requirePush := func(expected forge.Push) {
		t.Helper()
		requireNoError(t, forge.WaitUntil(t.Context(), "the push by "+expected.Login, func() (bool, error) {
			for push, err := range p.forge.ListPushes(t.Context(), "main") {
				if err != nil || push == expected {
					return err == nil, err
				}
			}
			return false, nil
		}))
	}
	p.CreateBranch("alice", "notes", "main")
	oldTip := readTip()
	p.CommitFile("bob", "main", "notes/web.md", "From the web editor.\n")
	requirePush(forge.Push{Login: "bob", Before: oldTip, After: readTip()})
	assertEqual(t, "the merge of a web edit", must(p.forge.FindMerge(t.Context(), readTip()))(t), nil)

	p.CommitFile("alice", "notes", "notes/first.md", "One.\n")
	p.CommitFile("alice", "notes", "notes/second.md", "Two.\n")
	number := p.OpenPull("alice", "notes", "main", "Add notes")
	oldTip = readTip()
	p.MergePull("bob", number, Rebase)
	requirePush(forge.Push{Login: "bob", Before: oldTip, After: readTip()})
	assertEqual(t, "the merge", must(p.forge.FindMerge(t.Context(), readTip()))(t), &forge.Merge{Number: number, Title: "Add notes", Author: "alice", Branch: "notes"})

	requireNoError(t, p.forge.CommentOnCommit(t.Context(), readTip(), "Held", "One file is held."))
	if comments := p.ListCommitComments(); len(comments) != 1 || !strings.HasPrefix(comments[0], "One file is held.") {
		t.Errorf("got the comments %q, expected the one that was posted", comments)
	}
}
