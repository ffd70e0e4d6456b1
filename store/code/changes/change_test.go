package changes

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spiral/store/keys"
	"spiral/store/objects"
)

func TestCreateChangeWritesOneSignedCommit(t *testing.T) {
	repo := newTestRepo(t, files{"run.sh": "#!/bin/sh\nold\n", "dos.txt": "a\r\nb\r\nc\r\n", "whole.bat": "a\r\n", "mixed": "a\nb\nc\nd\r\ne\r\n", "gone/file": "x", "swap": "x"})
	edits := []Edit{
		{Path: "run.sh", Old: "old", New: "new"}, {Path: "run.sh", Old: "new", New: "newer"},
		{Path: "dos.txt", Old: "a\nb\n", New: "a\nx\ny\n"}, {Path: "whole.bat", New: "p\nq\n"}, {Path: "mixed", Old: "d\ne", New: "D\nE"},
		{Path: "gone/file", Delete: true}, {Path: "swap", Delete: true}, {Path: "swap/é x.go", New: "no newline"}, {Path: "empty"},
	}
	firstChange := repo.createChange(edits...)
	expected := files{"run.sh": "#!/bin/sh\nnewer\n", "dos.txt": "a\r\nx\r\ny\r\nc\r\n", "whole.bat": "p\r\nq\r\n", "mixed": "a\nb\nc\nD\r\nE\r\n", "swap/é x.go": "no newline", "empty": ""}
	assertEqual(t, "files", repo.readCommitFiles(firstChange.Head), expected)
	assertEqual(t, "mode", repo.runGit("ls-tree", firstChange.Head.String(), "run.sh")[:6], "100755")
	assertEqual(t, "paths", firstChange.Paths, []string{"dos.txt", "empty", "gone/file", "mixed", "run.sh", "swap", "swap/é x.go", "whole.bat"})
	assertEqual(t, "made again", repo.createChange(edits...), firstChange)
	assertEqual(t, "signer", must(keys.NewVerifier().Verify(must(objects.ParseCommit(firstChange.Object)).SplitSignature())), testKey.Public())

	fixDraft := repo.newDraft(Edit{Path: "run.sh", Old: "newer", New: "newest"})
	fixDraft.From = firstChange.Head
	secondChange := must(repo.CreateChange(t.Context(), fixDraft))
	expected["run.sh"] = "#!/bin/sh\nnewest\n"
	repo.runGit("gc", "--prune=now")
	panicOnError(errors.Join(repo.RestoreChange(t.Context(), firstChange), repo.RestoreChange(t.Context(), secondChange)))
	repo.runGit("fsck", "--strict")
	assertEqual(t, "files after a fix and a gc", repo.readCommitFiles(secondChange.Head), expected)
	assertEqual(t, "its parent", repo.resolveRevision(secondChange.Head.String()+"^"), firstChange.Base)
	assertEqual(t, "status and branches", repo.runGit("status", "--short", "--branch")+repo.runGit("branch"), "## main* main")

	fixDraft.Base = repo.commitFiles("Move on", nil)
	_, err := repo.CreateChange(t.Context(), fixDraft)
	assertErrorContains(t, err, "must be rebased")

	for _, options := range [][]string{nil, {"--bare"}, {"--depth=2"}, {"--filter=blob:none", "--no-checkout"}} {
		otherClone := repo.cloneRepo(options...)
		for name, corrupt := range map[string]func(*Change){
			"different tree":      func(c *Change) { c.Patch = bytes.Replace(c.Patch, []byte("+newest"), []byte("+harmless"), 1) },
			"not apply":           func(c *Change) { c.Patch = bytes.Replace(c.Patch, []byte("-old"), []byte("-odd"), 1) },
			"hash does not match": func(c *Change) { c.Object = firstChange.Object },
			"parent is not":       func(c *Change) { c.Base = fixDraft.Base },
		} {
			corruptedChange := *secondChange
			corrupt(&corruptedChange)
			assertErrorContains(t, otherClone.RestoreChange(t.Context(), &corruptedChange), name)
			assertErrorContains(t, repo.RestoreChange(t.Context(), &corruptedChange), name)
		}
		panicOnError(errors.Join(otherClone.RestoreChange(t.Context(), secondChange), otherClone.RestoreChange(t.Context(), secondChange)))
		otherClone.runGit("gc")
		assertEqual(t, "restored files", otherClone.readCommitFiles(secondChange.Head), expected)
	}
}

func TestInvalidEditErrors(t *testing.T) {
	repo := newTestRepo(t, files{"a.txt": "one\naaa\none\n", "Dir/é.txt": "x", "link": "-> Dir", "image": "\x00\x01"})
	repo.runGit("update-index", "--add", "--cacheinfo", "160000,"+repo.resolveRevision("HEAD").String()+",sub")
	repo.runGit("commit", "-m", "Add a submodule")
	cases := map[string][]Edit{
		"not in the file":       {{Path: "a.txt", Old: "two"}},
		"line 1 and last at":    {{Path: "a.txt", Old: "one"}},
		"more than once":        {{Path: "a.txt", Old: "aa"}},
		"does not exist":        {{Path: "b.txt", Old: "x"}, {Path: "b.txt", Delete: true}},
		"change nothing":        {{Path: "a.txt", Old: "aaa", New: "aaa"}},
		"do one of them":        {{Path: "a.txt", New: "x", Delete: true}},
		"NUL":                   {{Path: "a.txt", New: "\x00"}},
		"binary":                {{Path: "image", New: "x"}},
		"plain path":            {{}, {Path: ".."}, {Path: "../x"}, {Path: "/x"}, {Path: "Dir/../../x"}, {Path: "./x"}, {Path: "x/"}},
		"inside .git":           {{Path: ".git/config"}, {Path: "x/.GIT/hooks/a"}, {Path: "GIT~1/a"}, {Path: ".g\u200cit/a"}, {Path: ".git. /a"}, {Path: ".git::$INDEX_ALLOCATION/a"}, {Path: `x\.git\a`}},
		"symbolic link":         {{Path: "link", New: "x"}, {Path: "link/x"}, {Path: "link", Delete: true}},
		"submodule":             {{Path: "sub"}, {Path: "sub/x"}},
		"names a folder":        {{Path: "Dir"}, {Path: "Dir", Delete: true}},
		"a.txt as a folder":     {{Path: "a.txt/x"}},
		"take for the existing": {{Path: "A.TXT"}, {Path: "dir/x"}, {Path: "Dir/e\u0301.txt"}},
		"not every system":      {{Path: `..\x`}, {Path: "a\nb"}, {Path: "nul.txt"}, {Path: "\xff"}, {Path: strings.Repeat("x", 256)}},
	}
	draft := repo.newDraft()
	for expectedMessage, edits := range cases {
		for _, edit := range edits {
			draft.Edits = []Edit{edit}
			_, err := repo.CreateChange(t.Context(), draft)
			if _, isInvalidEdit := errors.AsType[*InvalidEditError](err); !isInvalidEdit || !strings.Contains(err.Error(), expectedMessage) {
				t.Errorf("%+v returned %v, expected %q", edit, err, expectedMessage)
			}
		}
	}
	assertEqual(t, "refs under refs/spiral", repo.runGit("for-each-ref", "refs/spiral"), "")

	draft.From, draft.Edits = repo.createChange(Edit{Path: "new"}).Head, []Edit{{Path: "new", Delete: true}}
	_, err := repo.CreateChange(t.Context(), draft)
	assertErrorContains(t, err, "undo the whole change")
}

func TestRebase(t *testing.T) {
	repo := newTestRepo(t, files{"a": twentyLines, "b": "b\n"})
	change := repo.createChange(Edit{Path: "a", Old: "ten", New: "TEN"})
	rebase := func() (*Change, []string, error) {
		return repo.RebaseChange(t.Context(), change, repo.resolveRevision("HEAD"), repo.newDraft())
	}

	// The new base shares no history with the old.
	repo.runGit("mv", "a", "renamed")
	repo.runGit("checkout", "--orphan", "rewritten")
	newBase := repo.commitFiles("Rename", files{"renamed": "0\n" + twentyLines})
	rebasedChange, conflicts, err := rebase()
	panicOnError(err)
	assertEqual(t, "conflicts", conflicts, nil)
	assertEqual(t, "parent", repo.resolveRevision(rebasedChange.Head.String()+"^"), newBase)
	mergedText := "0\n" + strings.Replace(twentyLines, "ten", "TEN", 1)
	assertEqual(t, "files", repo.readCommitFiles(rebasedChange.Head), files{"renamed": mergedText, "b": "b\n"})

	repo.commitFiles("Clash", files{"renamed": strings.Replace(twentyLines, "ten", "zehn", 1)})
	rebasedChange, conflicts, err = rebase()
	panicOnError(err)
	assertEqual(t, "a change in conflict", rebasedChange, nil)
	assertEqual(t, "conflicts", conflicts, []string{"renamed"})

	repo.commitFiles("Do the same", files{"renamed": mergedText})
	_, _, err = rebase()
	assertEqual(t, "nothing left", errors.Is(err, ErrAlreadyApplied), true)
}

func TestFilterChange(t *testing.T) {
	repo := newTestRepo(t, files{"a.go": "old", "old_test.go": "x", "tests": "a file", "dir_test/a.go": "x"})
	change := repo.createChange(Edit{Path: "a.go", New: "new"}, Edit{Path: "a_test.go", New: "test"}, Edit{Path: "old_test.go", Delete: true},
		Edit{Path: "tests", Delete: true}, Edit{Path: "tests/b_test.go", New: "test"}, Edit{Path: "dir_test/a.go", Delete: true}, Edit{Path: "dir_test", New: "test"})
	filteredCommit := must(repo.FilterChange(t.Context(), change, func(path string) bool { return strings.Contains(filepath.Base(path), "_test") }))
	assertEqual(t, "files", repo.readCommitFiles(filteredCommit), files{"a.go": "old", "a_test.go": "test", "tests/b_test.go": "test", "dir_test": "test"})
	assertEqual(t, "parent", repo.resolveRevision(filteredCommit.String()+"^"), change.Base)
	repo.runGit("fsck", "--strict")
}

func TestStaleRefLockIsRemoved(t *testing.T) {
	repo := newTestRepo(t, files{"a": "a"})
	head := must(repo.ResolveBranch(t.Context(), repo.dir, "main"))
	ref := filepath.Join(repo.CommonDir, "refs/spiral/fetched", objects.BlobHash(repo.dir+" main").String())
	panicOnError(os.Rename(ref, ref+".lock"))
	assertEqual(t, "the fetched tip", must(repo.ResolveBranch(t.Context(), repo.dir, "main")), head)
}
