// Package store locates Spiral's data in a git repository and writes it durably. It does not interpret the data.
//
// The order of writes follows from one invariant: a ref never points to an object that a crash could lose. Objects are therefore
// synced first, and then the ref is updated by compare-and-swap.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	gitconfig "github.com/go-git/go-git/v5/plumbing/format/config"

	"spiral/events"
	"spiral/events/fault"
	"spiral/store/disk"
	"spiral/store/git"
	"spiral/store/objects"
	"spiral/store/refs"
)

// Main is the timeline that every project has.
const Main = "main"

// RemoteName is the git remote that a project syncs with.
const RemoteName = "origin"

// Repo is an open repository.
type Repo struct {
	// WorkTree is empty for a bare repository.
	WorkTree string
	// GitDir contains HEAD and the index. CommonDir contains objects and refs, and differs from GitDir only for a linked work
	// tree.
	GitDir, CommonDir string
	Objects           *objects.DB
	Refs              refs.Refs
	// Origin is the remote's URL from the repository's local configuration, or empty.
	Origin string

	// remoteMain is the upstream branch of Main, or nil if git has none.
	remoteMain atomic.Pointer[string]
}

// LogRef returns the private ref that each append updates. It is also the last head that this clone verified.
func LogRef(timeline string) string { return "refs/spiral/" + timeline }

// FormerTipRef returns the ref of a branch tip that may be replaced although the timeline does not contain it: an unpushed event
// that was replayed, a plain commit that has been recorded, or a foreign commit that remains on the remote.
func FormerTipRef(timeline string) string { return "refs/spiral/former/" + timeline }

// CheckoutRef returns the ref of the commit that Spiral last set the branch to. It is used to detect a later reset, amend or
// rebase.
func CheckoutRef(timeline string) string { return "refs/spiral/shown/" + timeline }

// PushedRef returns the ref of the newest event that is known to have reached the remote.
func PushedRef(timeline string) string { return "refs/spiral/pushed/" + timeline }

// BranchRef returns the ref of the branch that tracks timeline.
func BranchRef(timeline string) string { return "refs/heads/" + timeline }

// ForkPrefix is the prefix of every timeline name except Main.
const ForkPrefix = "fork/"

// PreviewBranch holds the thumbnails that reviews and the README display. They are plain files, so a forge serves them without Git
// LFS, and under the repository's own access control. Each file's name identifies its content.
const PreviewBranch = "spiral-previews"

// ParseTimelineRef returns the timeline name in ref, and reports whether ref is the branch of a timeline.
func ParseTimelineRef(ref string) (string, bool) {
	name, isBranch := strings.CutPrefix(ref, BranchRef(""))
	return name, isBranch && (name == Main || strings.HasPrefix(name, ForkPrefix))
}

// ReadHeadTimeline returns the timeline whose branch the HEAD file at headPath points to, or "".
func ReadHeadTimeline(headPath string) string {
	text, _ := os.ReadFile(headPath) // an unreadable file points to no branch
	if timeline, isTimeline := ParseTimelineRef(strings.TrimPrefix(strings.TrimSpace(string(text)), "ref: ")); isTimeline {
		return timeline
	}
	return ""
}

// ReadCheckedOutTimeline returns the timeline that is checked out in the work tree, or "".
func (r *Repo) ReadCheckedOutTimeline() string {
	return ReadHeadTimeline(filepath.Join(r.GitDir, "HEAD"))
}

// ErrNoProject is wrapped by every error from [NewNoProjectError].
var ErrNoProject = errors.New("not a Spiral project")

// NewNoProjectError returns the error for a directory that contains no project.
func NewNoProjectError(dir string) error {
	return fault.New(fault.Failed, "%s is %w", dir, ErrNoProject).
		WithStep(fault.FindProject)
}

// FindRepo opens the repository that contains dir.
func FindRepo(dir string, fileSystem disk.Disk) (*Repo, error) {
	startDir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if !isDir(startDir) {
		return nil, NewNoProjectError(startDir)
	}
	for dir = startDir; ; dir = filepath.Dir(dir) {
		if dotGit := resolvePointerFile(filepath.Join(dir, ".git"), "gitdir:"); isGitDir(dotGit) {
			return openRepo(dir, dotGit, fileSystem)
		}
		if isGitDir(dir) && isDir(filepath.Join(dir, "objects")) && filepath.Base(dir) != ".git" {
			return openRepo("", dir, fileSystem)
		}
		if dir == filepath.Dir(dir) {
			return nil, NewNoProjectError(startDir)
		}
	}
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isGitDir(path string) bool { return disk.Exists(filepath.Join(path, "HEAD")) }

// resolvePointerFile returns the directory that the pointer file at path names after prefix, or path itself if it is not a
// readable file.
func resolvePointerFile(path, prefix string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return path
	}
	target := strings.TrimSpace(strings.TrimPrefix(string(text), prefix))
	if filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(filepath.Dir(path), target)
}

func openRepo(workTree, gitDir string, fileSystem disk.Disk) (*Repo, error) {
	repo := &Repo{WorkTree: workTree, GitDir: gitDir, CommonDir: gitDir}
	if commonDir := resolvePointerFile(filepath.Join(gitDir, "commondir"), ""); isDir(commonDir) {
		repo.CommonDir = commonDir
	}
	repo.Objects = objects.Open(filepath.Join(repo.CommonDir, "objects"))
	repo.Refs = refs.Refs{Dir: repo.CommonDir, Disk: fileSystem}
	return repo, repo.readGitConfig()
}

func (r *Repo) readGitConfig() error {
	if disk.Exists(filepath.Join(r.CommonDir, "shallow")) {
		return fault.New(fault.Refused, "the clone is shallow, and a partial history cannot be verified").WithHint("Run `git fetch --unshallow`.")
	}
	file, err := os.Open(filepath.Join(r.CommonDir, "config"))
	if err != nil {
		return err
	}
	defer file.Close()
	settings := gitconfig.New()
	if err := gitconfig.NewDecoder(file).Decode(settings); err != nil {
		return fmt.Errorf("%s: %w", file.Name(), err)
	}
	r.Origin = settings.Section("remote").Subsection(RemoteName).Option("url")
	upstream := settings.Section("branch").Subsection(Main)
	if name, isBranch := strings.CutPrefix(upstream.Option("merge"), BranchRef("")); isBranch && upstream.Option("remote") == RemoteName {
		r.remoteMain.Store(&name)
	}
	extensions := settings.Section("extensions")
	if extensions.Option("objectformat") == "sha256" || extensions.Option("refstorage") == "reftable" {
		return fault.New(fault.Failed, "%s uses SHA-256 or reftable, which Spiral does not read", r.CommonDir).
			WithHint("Clone the project again with `git clone --ref-format=files`.")
	}
	return nil
}

// Create makes an empty repository in dir.
func Create(ctx context.Context, dir string) (*Repo, error) {
	runner := git.Git{Dir: dir, Env: []string{"GIT_DEFAULT_REF_FORMAT=files"}}
	if _, err := runner.Run(ctx, "init", "-q", "--object-format=sha1", "--initial-branch="+Main); err != nil {
		return nil, err
	}
	if err := disk.AppendText(filepath.Join(dir, ".git", "config"), projectGitConfig); err != nil {
		return nil, err
	}
	return FindRepo(dir, disk.Disk{})
}

// projectGitConfig is appended to a new repository's configuration. allowedSignersFile makes `git verify-commit` work without
// setup. Pulls are fast-forward only, because a merge or a rebase would invalidate the log.
const projectGitConfig = `[core]
	autocrlf = false
[pull]
	ff = only
	rebase = false
[gpg "ssh"]
	allowedSignersFile = ` + events.RosterFile + "\n"

// AddQuarantineDirectory makes r also read objects from dir, where git stores a push that it has not yet accepted.
func (r *Repo) AddQuarantineDirectory(dir string) {
	r.Objects.Close()
	r.Objects = objects.Open(filepath.Join(r.CommonDir, "objects"), dir)
}

// Git returns a git runner for the work tree, or for the git directory of a bare repository.
func (r *Repo) Git() git.Git {
	return git.Git{Dir: cmp.Or(r.WorkTree, r.GitDir), ProjectGitDir: r.CommonDir}
}

// PrivatePath returns the path of name in the directory of caches and locks. That directory contains no data that is not also in
// the log.
func (r *Repo) PrivatePath(name string) string { return filepath.Join(r.CommonDir, "spiral", name) }

// Close releases the repository.
func (r *Repo) Close() { r.Objects.Close() }
