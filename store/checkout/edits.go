package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"spiral/events"
	"spiral/store"
	"spiral/store/objects"
)

// Edit is a path at which the work tree or git's index differs from the branch.
type Edit struct {
	Path                    string
	IsUntracked, IsUnmerged bool
}

// ListEdits returns the edited and untracked files, without the ignored ones. It does not lock git's index.
func (c Checkout) ListEdits(ctx context.Context) ([]Edit, error) {
	return c.readStatus(ctx, "--untracked-files=all")
}

func (c Checkout) readStatus(ctx context.Context, untrackedFlag string) ([]Edit, error) {
	runner := c.Repo.Git()
	runner.Env = []string{"GIT_OPTIONAL_LOCKS=0"}
	output, err := runner.Run(ctx, "status", "--porcelain", "-z", "--no-renames", untrackedFlag)
	var edits []Edit
	for line := range strings.SplitSeq(output, "\x00") {
		if len(line) > 3 {
			statusCode := line[:2]
			// Trim the trailing slash, which git adds to the path of a nested repository.
			edits = append(edits, Edit{Path: strings.TrimSuffix(line[3:], "/"), IsUntracked: statusCode == "??", IsUnmerged: strings.Contains(statusCode, "U") || statusCode == "AA" || statusCode == "DD"})
		}
	}
	return edits, err
}

// SnapshotPaths returns the tree base with the work tree's version of each of paths. Git's index is not changed. validate is
// called with each file's content first, because git stores content unconditionally.
func (c Checkout) SnapshotPaths(ctx context.Context, base events.Hash, paths []string, validate func(path, text string) error) (tree events.Hash, err error) {
	if len(paths) == 0 {
		return base, nil
	}
	for _, path := range paths {
		if err := c.validateFile(ctx, path, validate); err != nil {
			return tree, err
		}
	}
	temporaryIndex := c.Repo.PrivatePath("snapshot-index")
	if err := errors.Join(os.RemoveAll(temporaryIndex), os.RemoveAll(temporaryIndex+".lock")); err != nil {
		return tree, err
	}
	defer os.Remove(temporaryIndex)
	runner := c.Repo.Git()
	runner.Env = []string{"GIT_INDEX_FILE=" + temporaryIndex}
	if _, err := runner.Run(ctx, "read-tree", objects.OrEmptyTree(base).String()); err != nil {
		return tree, err
	}
	if _, err := runner.RunWithInput(ctx, strings.Join(paths, "\x00")+"\x00", "update-index", "--add", "--remove", "--replace", "-z", "--stdin"); err != nil {
		return tree, err
	}
	name, err := runner.Run(ctx, "write-tree")
	if err != nil {
		return tree, err
	}
	return tree, tree.UnmarshalText([]byte(strings.TrimSpace(name)))
}

func (c Checkout) validateFile(ctx context.Context, path string, validate func(path, text string) error) error {
	info, err := os.Lstat(c.AbsolutePath(path))
	if err != nil || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // A deleted file or a link has no text to validate.
	}
	if info.Size() > objects.MaxObjectSize {
		// Accept a large file that uses the lfs filter, because git stores only its pointer.
		filter, err := c.Repo.Git().Run(ctx, "check-attr", "filter", "--", path)
		if err != nil || strings.HasSuffix(filter, ": lfs\n") {
			return err
		}
		return objects.NewTooLargeError(path)
	}
	data, err := os.ReadFile(c.AbsolutePath(path))
	if err != nil {
		return err
	}
	return validate(path, string(data))
}

// MoveBranch applies move to the branch and git's index, as `git commit` does. The work tree is not changed.
func (c Checkout) MoveBranch(ctx context.Context, move Move) error {
	changes, err := objects.DiffTrees(c.Repo.Objects, move.FromTree, move.ToTree)
	if err != nil {
		return err
	}
	var entries strings.Builder
	for _, change := range changes {
		fmt.Fprintf(&entries, "%o %s\t%s\x00", change.NewMode, change.New, change.Path)
	}
	return c.runWithMarker(context.WithoutCancel(ctx), Move{},
		gitCommand{args: []string{"update-index", "-z", "--index-info"}, stdin: entries.String()}, c.newUpdateRefCommand(move, "spiral: commit"))
}

func (c Checkout) newUpdateRefCommand(move Move, reason string) gitCommand {
	return gitCommand{args: []string{"update-ref", "-m", reason, store.BranchRef(c.Timeline), move.To.String(), move.From.String()}}
}
