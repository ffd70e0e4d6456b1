// Package code reads a team's code repository, which is an ordinary git repository and not a Spiral log. It measures changes for
// [routing.RiskModel], using only commits.
package code

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/store/git"
	"spiral/store/objects"
	"spiral/store/proc"
)

// Repo is an open repository. It caches what it reads, and is not safe for concurrent use.
type Repo struct {
	git     git.Git
	db      *objects.DB
	commits map[events.Hash]*Commit
	graph   *importGraph
	// isPartial is true for a partial clone, where git downloads each file on first read.
	isPartial bool
}

// Location holds the directories of a repository.
type Location struct {
	// CommonDir differs from GitDir in a linked work tree.
	GitDir, CommonDir, ObjectsDir string
	// IsPartial is true for a partial clone, where git downloads each file on first read.
	IsPartial bool
}

// LocateRepository finds the repository that contains dir. It may be bare, shallow or a linked work tree.
func LocateRepository(ctx context.Context, dir string) (Location, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return Location{}, fault.New(fault.Usage, "%s is not a directory", dir).WithStep(fault.NameRepository)
	}
	out, err := git.Git{Dir: dir}.Run(ctx, "rev-parse", "--show-object-format", "--path-format=absolute", "--git-path", "objects", "--git-dir", "--git-common-dir")
	if exit, ok := errors.AsType[*proc.ExitError](err); ok {
		return Location{}, fault.New(fault.Usage, "git cannot read %s: %s", dir, strings.TrimPrefix(exit.Stderr, "fatal: ")).WithStep(fault.NameRepository)
	} else if err != nil {
		return Location{}, err
	}
	lines := strings.Split(strings.TrimSuffix(out, "\n"), "\n")
	if len(lines) != 4 || lines[0] != "sha1" {
		return Location{}, fault.New(fault.Failed, "cannot use %q: the object format must be sha1, and the path must have no line break", dir).WithHint("Use a SHA-1 repository.")
	}
	packs, _ := os.ReadDir(filepath.Join(lines[1], "pack")) // a repository without packs may lack the directory
	isPartial := slices.ContainsFunc(packs, func(pack os.DirEntry) bool { return strings.HasSuffix(pack.Name(), ".promisor") })
	return Location{ObjectsDir: lines[1], GitDir: lines[2], CommonDir: lines[3], IsPartial: isPartial}, nil
}

// Open opens the repository that contains dir.
func Open(ctx context.Context, dir string) (*Repo, error) {
	location, err := LocateRepository(ctx, dir)
	if err != nil {
		return nil, err
	}
	db := objects.Open(location.ObjectsDir)
	// Run git in the git directory: in a subdirectory of the work tree it would show only the changes under that subdirectory.
	gitRunner := git.Git{Dir: location.GitDir, Env: []string{"GIT_DIR=" + location.GitDir}}
	return &Repo{git: gitRunner, isPartial: location.IsPartial, db: db, commits: map[events.Hash]*Commit{}, graph: newGraph(db)}, nil
}

// Close releases the repository.
func (r *Repo) Close() { r.db.Close() }

// ResolveRevisions returns the commits that revisions name, without duplicates. A range expands to its commits, newest first.
func (r *Repo) ResolveRevisions(ctx context.Context, revisions ...string) (commits []events.Hash, err error) {
	var input strings.Builder
	for _, revision := range revisions {
		if strings.ContainsAny(revision, "\r\n") {
			return nil, newRevisionError(revision)
		}
		input.WriteString(revision + "^{commit}\n")
	}
	out, err := r.git.RunWithInput(ctx, input.String(), "cat-file", "--batch-check=%(objectname)")
	lines := strings.Split(out, "\n")
	if _, isExitError := errors.AsType[*proc.ExitError](err); isExitError && len(lines) <= len(revisions) {
		return nil, newRevisionError(revisions[len(lines)-1])
	} else if err != nil {
		return nil, err
	}
	seenCommits := map[events.Hash]bool{}
	for i, revision := range revisions {
		names := lines[i : i+1]
		if isRange(revision) {
			if out, err = r.git.Run(ctx, "rev-list", "--end-of-options", revision, "--"); err != nil {
				return nil, newRevisionError(revision)
			}
			names = strings.Fields(out)
		}
		for _, name := range names {
			var hash events.Hash
			if hash.UnmarshalText([]byte(name)) != nil {
				return nil, newRevisionError(revision)
			}
			if !seenCommits[hash] {
				seenCommits[hash], commits = true, append(commits, hash)
			}
		}
	}
	return commits, nil
}

func isRange(revision string) bool {
	return slices.ContainsFunc([]string{"..", "^!", "^-"}, func(operator string) bool { return strings.Contains(revision, operator) })
}

func newRevisionError(revision string) error {
	return fault.New(fault.Usage, "revision or range %q not found in this repository", revision).
		WithHint("Specify commits such as HEAD, or ranges such as main..topic. A shallow clone may need `git fetch --unshallow`.")
}

// ListRecentCommits returns up to limit commits of HEAD's first-parent chain, newest first.
func (r *Repo) ListRecentCommits(ctx context.Context, limit int) ([]events.Hash, error) {
	out, err := r.git.Run(ctx, "rev-list", "--first-parent", "--max-count="+strconv.Itoa(limit), "HEAD", "--")
	if err != nil {
		return nil, newRevisionError("HEAD")
	}
	return r.ResolveRevisions(ctx, strings.Fields(out)...)
}
