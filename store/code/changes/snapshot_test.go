//go:build linux

package changes

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
)

func TestSnapshotAndRestoreFollowNoLink(t *testing.T) {
	repo := newTestRepo(t, files{"dir/a": "a\n", "file": "f\n", "link": "-> file", "\xff/b": "b\n", ".gitignore": "/out/\n*.log\n!keep.log\n", "tracked/c": "c\n"})
	base := repo.resolveRevision("HEAD")
	for script, expectedChanges := range map[string]string{
		"true": "",
		"mkdir out node_modules .git; touch out/a node_modules/a .git/config a.log keep.log": "A keep.log",
		"rm -r dir; echo >dir; rm file; mkdir file; echo >file/a":                            "A dir D dir/a D file A file/a",
		`rm -r dir; ln -s "$OUTSIDE" dir`:                                                    "D dir/a refused",
		`rm file link; ln -s "$OUTSIDE/a" file; echo >link`:                                  "refused refused",
		`ln -sf "$OUTSIDE/a" .gitignore; touch Tracked; truncate -s 2G tracked/c`:            "refused refused refused",
	} {
		dir, outside := t.TempDir(), t.TempDir()
		writeFiles(outside, files{"a": "outside\n"})
		panicOnError(repo.RestoreDirectory(t.Context(), base, dir))
		command := exec.CommandContext(t.Context(), "sh", "-ec", script)
		command.Dir, command.Env = dir, append(os.Environ(), "OUTSIDE="+outside)
		panicOnError(command.Run())

		commit, refusals, err := repo.SnapshotDirectory(t.Context(), base, base, dir, func(string) error { return nil })
		panicOnError(err)
		changes := repo.runGit("diff", "--name-status", "--no-renames", base.String(), commit.String()) + strings.Repeat(" refused", len(refusals))
		assertEqual(t, "the changes of "+script, strings.Join(strings.Fields(changes), " "), expectedChanges)

		panicOnError(repo.RestoreDirectory(t.Context(), base, dir))
		commit, refusals, err = repo.SnapshotDirectory(t.Context(), base, base, dir, nil)
		if err != nil || commit != base || len(refusals) > 0 {
			t.Errorf("after %q, the restored directory has the commit %s, refusals %v and error %v", script, commit, refusals, err)
		}
		assertEqual(t, "the file outside", string(must(os.ReadFile(filepath.Join(outside, "a")))), "outside\n")
	}
}

func FuzzUntrustedWorkTreeText(f *testing.F) {
	f.Add("a/**/b\n!**\n[\n/", "a/b")
	f.Add("one\n  two\r\nthree", "two\nthree!\n")
	f.Fuzz(func(t *testing.T, text, other string) {
		gitignore.NewMatcher(parseIgnorePatterns(text, []string{"a"})).Match(strings.Split("a/"+other, "/"), true)
		if firstLine, lastLine := findNearestLines(text, other); firstLine > lastLine || lastLine > strings.Count(text, "\n")+1 {
			t.Errorf("the nearest lines are %d to %d", firstLine, lastLine)
		}
	})
}
