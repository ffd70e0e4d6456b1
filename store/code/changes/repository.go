// Package changes creates changes to a team's code repository, and lands them.
//
// A change is one signed commit on a base, created without a work tree. It is stored in the log, not under a ref. Only
// [Repository.PublishBranch] and [Repository.FastForward] move a branch, and only the latter modifies the team's files. The
// repository's hooks, filters, diff drivers and merge drivers never run. Every method is safe for concurrent use by goroutines
// and processes, and can be retried after a crash with the same result.
package changes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"spiral/events"
	"spiral/events/fault"
	"spiral/store/code"
	"spiral/store/disk"
	"spiral/store/git"
	"spiral/store/objects"
	"spiral/store/proc"
)

// Repository is an open code repository.
type Repository struct {
	code.Location
	db *objects.DB
	// teamGit runs git with the team's settings, for refs, history and remotes.
	teamGit git.Git
	// isolatedGit runs git on the same objects without any settings or attributes, for diffs and merges.
	isolatedGit git.Git
	// downloadedTrees is the set of trees of a partial clone whose blobs have been downloaded.
	downloadedTrees sync.Map
}

// Open opens the repository that contains repoDir. It may be bare, shallow, partial or a linked work tree.
func Open(ctx context.Context, repoDir string) (*Repository, error) {
	location, err := code.LocateRepository(ctx, repoDir)
	if err != nil {
		return nil, err
	}
	r := &Repository{Location: location}
	// Run teamGit at the top of the work tree, because git resolves a remote's relative path from there.
	topLevelDir := location.GitDir
	if out, err := (git.Git{Dir: repoDir}).Run(ctx, "rev-parse", "--show-toplevel"); err == nil {
		topLevelDir = strings.TrimSuffix(out, "\n")
	}
	r.teamGit = git.Git{Dir: topLevelDir, Env: []string{"GIT_DIR=" + location.GitDir, formatConfigEnv(teamSettings...)}}
	r.isolatedGit = git.Git{Dir: r.privatePath(), Env: []string{
		"GIT_DIR=" + r.privatePath(), "GIT_OBJECT_DIRECTORY=" + location.ObjectsDir,
		"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_COUNT=0", "GIT_ATTR_NOSYSTEM=1",
		formatConfigEnv("core.attributesFile="+os.DevNull, "core.quotePath=false", "core.commitGraph=false"),
	}}
	if err := r.initPrivateRepository(ctx); err != nil {
		return nil, fault.New(fault.Failed, "cannot write in %s: %w", location.CommonDir, err).WithHint("Specify a clone that you can write to.")
	}
	r.db = objects.Open(location.ObjectsDir)
	return r, nil
}

// Close releases the repository.
func (r *Repository) Close() { r.db.Close() }

var teamSettings = []string{"core.filesRefLockTimeout=3000", "fetch.writeCommitGraph=false", "submodule.recurse=false"}

// formatConfigEnv returns the environment variable that is equivalent to passing each of pairs to git's -c option.
func formatConfigEnv(pairs ...string) string {
	quotedPairs := make([]string, len(pairs))
	for i, pair := range pairs {
		quotedPairs[i] = "'" + strings.ReplaceAll(pair, "'", `'\''`) + "'"
	}
	return "GIT_CONFIG_PARAMETERS=" + strings.Join(quotedPairs, " ")
}

// privatePath returns a path in this package's own directory, which is also the empty repository that isolatedGit runs in.
func (r *Repository) privatePath(name ...string) string {
	return filepath.Join(append([]string{r.CommonDir, "spiral-workshop"}, name...)...)
}

func (r *Repository) initPrivateRepository(ctx context.Context) error {
	if err := os.MkdirAll(r.privatePath("refs"), 0o777); err != nil {
		return err
	}
	return disk.WithLock(ctx, r.privatePath("setup.lock"), func() error {
		for name, text := range map[string]string{"HEAD": "ref: refs/heads/none\n", "config": "[core]\n\tbare = true\n"} {
			if currentText, _ := os.ReadFile(r.privatePath(name)); string(currentText) == text {
				continue
			}
			if err := os.WriteFile(r.privatePath(name), []byte(text), 0o666); err != nil {
				return err
			}
		}
		return nil
	})
}

// parseExitError returns the stderr and exit code of a failed git command, or zero values for any other error.
func parseExitError(err error) (stderr string, code int) {
	if exit, ok := errors.AsType[*proc.ExitError](err); ok {
		return strings.TrimPrefix(exit.Stderr, "fatal: "), exit.Code
	}
	return "", 0
}

// parseLeadingHash parses the object name at the start of out.
func parseLeadingHash(out string) (hash events.Hash, err error) {
	if err := hash.UnmarshalText([]byte(out[:min(len(out), 2*len(hash))])); err != nil {
		return hash, fmt.Errorf("invalid object name %q in git's output", events.TruncateLine(out, 60))
	}
	return hash, nil
}

func splitNUL(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}
