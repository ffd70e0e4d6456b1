package changes

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"spiral/events"
)

func TestReadAndSearchInPartialClone(t *testing.T) {
	longLine := strings.Repeat("é", 500) + "a.b" + strings.Repeat("x", 500)
	upstream := newTestRepo(t, files{
		"AGENTS.md": "agents", "CLAUDE.md": "-> AGENTS.md", ".github/CONTRIBUTING.md": "help", "docs/agents.md": "agents", "docs/style.css": "",
		"pkg/AGENTS.md": "pkg", "other/AGENTS.md": "other", "pkg/deep/a.go": "axb\r\na.b a.b\r\n", "pkg/min.js": longLine, "z.bin": "a.b\x00",
	})
	repo, ctx := upstream.cloneRepo("--filter=blob:none", "--no-checkout"), t.Context()
	head := repo.resolveRevision("HEAD")
	assertEqual(t, "files", must(repo.ListFiles(ctx, head)), strings.Fields(repo.runGit("ls-tree", "-r", "--name-only", "HEAD")))
	assertEqual(t, "a file", string(must(repo.ReadFile(ctx, head, "pkg/AGENTS.md"))), "pkg")
	for _, missingPath := range []string{"", "none", "pkg", "AGENTS.md/x", "../AGENTS.md"} {
		if _, err := repo.ReadFile(ctx, head, missingPath); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("reading %q returned %v", missingPath, err)
		}
	}
	_, err := repo.ListFiles(ctx, events.Hash{1})
	assertErrorContains(t, err, "lacks commit")

	skipRedaction := func(_, text string) string { return text }
	newSearch := func(maxMatches int) Search {
		return Search{Pattern: regexp.MustCompile(`(?m)a\.b`), IncludePath: func(string) bool { return true }, MaxMatches: maxMatches, Redact: skipRedaction}
	}
	matches := must(repo.SearchFiles(ctx, head, newSearch(10)))
	if len(matches) != 2 || !strings.Contains(matches[1].Text, "éa.bx") || len(matches[1].Text) > maxMatchTextLength+8 {
		t.Errorf("found %v", matches)
	}
	assertEqual(t, "the first match", must(repo.SearchFiles(ctx, head, newSearch(1))), []Match{{"pkg/deep/a.go", 2, "a.b a.b"}})
	assertEqual(t, "guides", must(repo.ReadGuides(ctx, head, []string{"pkg/deep/new.go", "../x"})), []File{
		{"AGENTS.md", []byte("agents")}, {".github/CONTRIBUTING.md", []byte("help")}, {"pkg/AGENTS.md", []byte("pkg")},
	})
}

func TestCheckoutRevertsModifications(t *testing.T) {
	expected := files{"same": "s", "forged": "right", "run": "#!", "dir/a": "a", "deep/b": "b", "link": "-> same", ".gitattributes": "* eol=crlf ident export-ignore\n", "id": "$Id$\n"}
	repo, dir, outsideDir := newTestRepo(t, expected), filepath.Join(t.TempDir(), "work"), t.TempDir()
	panicOnError(repo.CheckoutCommit(t.Context(), repo.resolveRevision("HEAD"), dir))
	assertEqual(t, "the first checkout", readDiskFiles(dir), expected)

	oldTime := time.Unix(1e9, 0)
	forgedInfo := must(os.Stat(filepath.Join(dir, "forged")))
	panicOnError(errors.Join(os.RemoveAll(filepath.Join(dir, "dir")), os.Remove(filepath.Join(dir, "link"))))
	writeFiles(outsideDir, files{"a": "not Spiral's"})
	writeFiles(dir, files{"forged": "wrong", "dir": "-> " + outsideDir, "link": "-> run", "extra/x": "x", "deep/extra": "x", ".git/config": "x"})
	panicOnError(errors.Join(os.Chtimes(filepath.Join(dir, "forged"), oldTime, forgedInfo.ModTime()), os.Chtimes(filepath.Join(dir, "same"), oldTime, oldTime),
		os.Chmod(filepath.Join(dir, "run"), 0o644), os.Chmod(filepath.Join(dir, "extra"), 0), os.Chmod(filepath.Join(dir, "deep"), 0)))
	panicOnError(repo.CheckoutCommit(t.Context(), repo.createChange(Edit{Path: "id", Delete: true}, Edit{Path: "id/new", New: "n"}).Head, dir))
	delete(expected, "id")
	expected["id/new"] = "n"
	assertEqual(t, "the second", readDiskFiles(dir), expected)
	assertEqual(t, "outside", readDiskFiles(outsideDir), files{"a": "not Spiral's"})
	assertEqual(t, "the date of a file that was right", must(os.Stat(filepath.Join(dir, "same"))).ModTime(), oldTime)
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	assertEqual(t, ".git is gone", errors.Is(err, fs.ErrNotExist), true)

	assertErrorContains(t, repo.CheckoutCommit(t.Context(), repo.resolveRevision("HEAD"), repo.dir), "did not check out")
}

func TestDetectDefaults(t *testing.T) {
	repo := newTestRepo(t, files{"a": "a"})
	describeDefaults := func(repository *testRepo) string {
		remote, branch, err := repository.DetectDefaults(t.Context())
		if err != nil {
			return err.Error()
		}
		return remote + ":" + branch
	}
	assertEqual(t, "without a remote", describeDefaults(repo), ":main")
	_, err := repo.RemoteURL(t.Context(), "origin")
	assertErrorContains(t, err, "has no remote")

	clone := repo.cloneRepo()
	clone.runGit("switch", "-c", "topic")
	assertEqual(t, "in a clone", describeDefaults(clone), "origin:main")
	clone.runGit("remote", "set-head", "origin", "--delete")
	assertEqual(t, "from the remote itself", describeDefaults(clone), "origin:main")
	assertEqual(t, "its address", must(clone.RemoteURL(t.Context(), "origin")), "file://"+repo.dir)

	repo.runGit("switch", "--detach")
	assertErrorContains(t, errors.New(describeDefaults(repo)), "detached")
	assertErrorContains(t, errors.New(describeDefaults(openTestRepo(t, "init"))), "no commit yet")
}
