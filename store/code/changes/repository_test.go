package changes

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"spiral/events"
	"spiral/store/git"
	"spiral/store/keys"
)

var (
	testKey     = must(keys.GenerateKey())
	twentyLines = "1\n2\n3\n4\n5\n6\n7\n8\n9\nten\n11\n12\n13\n14\n15\n16\n17\n18\n19\n20\n"
)

func TestMain(m *testing.M) {
	panicOnError(os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull))
	panicOnError(os.Setenv("GIT_CONFIG_NOSYSTEM", "1"))
	if dir := os.Getenv(workerDirVariable); dir != "" {
		landAllItems(dir)
		return
	}
	m.Run()
}

// files maps paths to texts. A text may start with "#!" for a program, or "-> " for a symbolic link.
type files map[string]string

// testRepo is a git clone with a work tree, and the Repository opened on it.
type testRepo struct {
	*Repository
	t   *testing.T
	dir string
}

func newTestRepo(t *testing.T, initialFiles files) *testRepo {
	t.Parallel()
	repo := openTestRepo(t, "init", "-b", "main")
	repo.commitFiles("Start", initialFiles)
	return repo
}

func openTestRepo(t *testing.T, gitArgs ...string) *testRepo {
	repo := &testRepo{t: t, dir: t.TempDir()}
	repo.runGit(append(gitArgs, ".")...)
	repo.Repository = must(Open(t.Context(), repo.dir))
	t.Cleanup(repo.Close)
	return repo
}

func (repo *testRepo) cloneRepo(options ...string) *testRepo {
	repo.runGit("config", "uploadpack.allowFilter", "true")
	return openTestRepo(repo.t, append(append([]string{"clone"}, options...), "file://"+repo.dir)...)
}

func (repo *testRepo) runGit(args ...string) string {
	return strings.TrimSpace(must(git.Git{Dir: repo.dir}.Run(repo.t.Context(), append([]string{"-c", "user.name=A", "-c", "user.email=a@example.com"}, args...)...)))
}

func (repo *testRepo) resolveRevision(revision string) events.Hash {
	return must(parseLeadingHash(repo.runGit("rev-parse", revision)))
}

func (repo *testRepo) commitFiles(message string, filesToWrite files) events.Hash {
	writeFiles(repo.dir, filesToWrite)
	repo.runGit("add", "--all")
	repo.runGit("commit", "--allow-empty", "-m", message)
	return repo.resolveRevision("HEAD")
}

func (repo *testRepo) newDraft(edits ...Edit) Draft {
	return Draft{
		Base: repo.resolveRevision("HEAD"), Edits: edits, Message: "Change it\n\n" + FormatTrailer("quoted") + "\n\n" + FormatTrailer("W-1"),
		Name: "implement", Email: "implement@example.com", CommitTime: time.Unix(1_800_000_000, 0), Signer: testKey,
	}
}

func (repo *testRepo) createChange(edits ...Edit) *Change {
	return must(repo.CreateChange(repo.t.Context(), repo.newDraft(edits...)))
}

// readCommitFiles returns the files of commit according to stock git.
func (repo *testRepo) readCommitFiles(commit events.Hash) files {
	textByPath := files{}
	for _, name := range splitNUL(repo.runGit("ls-tree", "-rz", "--name-only", commit.String())) {
		textByPath[name] = must(git.Git{Dir: repo.dir}.Run(repo.t.Context(), "cat-file", "blob", commit.String()+":"+name))
	}
	return textByPath
}

func writeFiles(dir string, filesToWrite files) {
	for name, text := range filesToWrite {
		path, mode := filepath.Join(dir, name), fs.FileMode(0o644)
		panicOnError(os.MkdirAll(filepath.Dir(path), 0o755))
		if strings.HasPrefix(text, "#!") {
			mode = 0o755
		}
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			panicOnError(os.Symlink(target, path))
		} else {
			panicOnError(os.WriteFile(path, []byte(text), mode))
		}
	}
}

// readDiskFiles is the inverse of writeFiles. It omits the .git directory.
func readDiskFiles(dir string) files {
	textByPath := files{}
	panicOnError(fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == ".git":
			return fs.SkipDir
		case entry.Type() == fs.ModeSymlink:
			textByPath[name] = "-> " + must(os.Readlink(filepath.Join(dir, name)))
		case !entry.IsDir():
			textByPath[name] = string(must(os.ReadFile(filepath.Join(dir, name))))
			if isExecutable := must(entry.Info()).Mode()&0o100 != 0; isExecutable != strings.HasPrefix(textByPath[name], "#!") {
				textByPath[name] += " (wrong mode)"
			}
		}
		return err
	}))
	return textByPath
}

func must[T any](value T, err error) T {
	panicOnError(err)
	return value
}

func panicOnError(err error) {
	if err != nil {
		panic(err)
	}
}

func assertEqual[T any](t *testing.T, description string, got, expected T) {
	t.Helper()
	if diff := cmp.Diff(expected, got); diff != "" {
		t.Errorf("%s (-expected +got):\n%s", description, diff)
	}
}

func assertErrorContains(t *testing.T, err error, substring string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), substring) {
		t.Errorf("got %v, expected an error that contains %q", err, substring)
	}
}
