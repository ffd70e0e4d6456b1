// Package checkout updates a branch and its work tree to match a timeline. The branch and the work tree are updated together or
// not at all, and no edited, untracked or ignored file is overwritten.
package checkout

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"spiral/events"
	"spiral/events/fault"
	"spiral/store"
	"spiral/store/disk"
	"spiral/store/objects"
)

// Checkout is a timeline's branch and work tree.
type Checkout struct {
	Repo     *store.Repo
	Timeline string
}

// Move describes an update of the branch from one commit to another.
type Move struct {
	// From is zero for a branch that does not exist yet.
	From, To events.Hash
	// FromTree is the expected current content of the work tree, and ToTree is its content after the update.
	FromTree, ToTree events.Hash
}

// ApplyMove updates the branch and the work tree, or returns a description of what blocks the update.
func (c Checkout) ApplyMove(ctx context.Context, move Move) (blocker, err error) {
	// Ignore cancellation, because a partial checkout is indistinguishable from a person's edits.
	ctx = context.WithoutCancel(ctx)
	changes, blocker, err := c.inspectMove(ctx, move)
	if blocker != nil || err != nil {
		return blocker, err
	}
	var commands []gitCommand
	if len(changes) > 0 {
		commands = []gitCommand{
			{args: []string{"update-index", "-q", "--unmerged", "--refresh"}},
			{args: []string{"read-tree", "-m", "-u", objects.OrEmptyTree(move.FromTree).String(), move.ToTree.String()}},
		}
	}
	if err := c.runWithMarker(ctx, move, append(commands, c.newUpdateRefCommand(move, "spiral: follow the log"))...); err != nil {
		// Truncate the error, because git prints one line for each file that it could not write.
		return nil, fault.New(fault.Failed, "cannot update the checkout: %s", events.TruncateLine(err.Error(), 300)).WithHint(disk.WriteFailureHint)
	}
	return nil, nil
}

// FindBlocker returns a description of what would block move, or nil.
func (c Checkout) FindBlocker(ctx context.Context, move Move) (blocker, err error) {
	_, blocker, err = c.inspectMove(ctx, move)
	return blocker, err
}

func (c Checkout) inspectMove(ctx context.Context, move Move) (changes []events.Change, blocker, err error) {
	if c.Repo.WorkTree == "" || c.IsBranchOnly() {
		return nil, nil, nil
	}
	if busyReason := c.DescribeBusyState(); busyReason != "" {
		return nil, fault.New(fault.Refused, "%s", busyReason), nil
	}
	if changes, err = objects.DiffTrees(c.Repo.Objects, move.FromTree, move.ToTree); err != nil || len(changes) == 0 {
		return nil, nil, err
	}
	if c.existsInGitDir("index.lock") {
		return nil, fault.New(fault.Refused, "another git command holds .git/index.lock").WithHint("Wait for that command to finish, or delete .git/index.lock."), nil
	}
	edits, err := c.readStatus(ctx, "--untracked-files=no")
	if err != nil {
		return nil, nil, err
	}
	editedPaths := map[string]bool{}
	for _, edit := range edits {
		if edit.IsUnmerged {
			return changes, fault.New(fault.Refused, "%s is unmerged in git's index", edit.Path).WithStep(fault.StageAndCommit, edit.Path), nil
		}
		editedPaths[edit.Path] = true
	}
	for _, change := range changes {
		if editedPaths[change.Path] {
			return changes, c.describeEdit(ctx, move.FromTree, change.Path), nil
		}
	}
	return changes, c.findUntrackedCollision(changes), nil
}

// DescribeBusyState describes a git operation in progress or a different checked-out branch. It returns "" if there is neither.
func (c Checkout) DescribeBusyState() string {
	for _, operation := range [][2]string{
		{"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"},
	} {
		if c.existsInGitDir(operation[0]) {
			return fmt.Sprintf("a git %s is in progress; finish it, or run `git %[1]s --abort`", operation[1])
		}
	}
	if c.Repo.ReadCheckedOutTimeline() != c.Timeline {
		return fmt.Sprintf("branch %s is not checked out here; run `git switch %[1]s`", c.Timeline)
	}
	return ""
}

// IsBranchOnly reports whether the work tree has another timeline checked out, and no other work tree has this one. In that case
// only the branch is updated.
func (c Checkout) IsBranchOnly() bool {
	if checkedOut := c.Repo.ReadCheckedOutTimeline(); checkedOut == "" || checkedOut == c.Timeline {
		return false
	}
	headPaths, _ := filepath.Glob(filepath.Join(c.Repo.CommonDir, "worktrees", "*", "HEAD")) // a malformed pattern matches nothing
	return !slices.ContainsFunc(append(headPaths, filepath.Join(c.Repo.CommonDir, "HEAD")), func(head string) bool { return store.ReadHeadTimeline(head) == c.Timeline })
}

func (c Checkout) existsInGitDir(name string) bool {
	_, err := os.Lstat(filepath.Join(c.Repo.GitDir, name))
	return err == nil
}

// AbsolutePath returns the file system path of a work tree path.
func (c Checkout) AbsolutePath(path string) string {
	return filepath.Join(c.Repo.WorkTree, filepath.FromSlash(path))
}

// describeEdit describes the edit of name. It distinguishes an edit that is only staged, which `spiral commit` would not find.
func (c Checkout) describeEdit(ctx context.Context, tree events.Hash, name string) error {
	if _, err := c.Repo.Git().Run(ctx, "diff", "--quiet", "--no-ext-diff", objects.OrEmptyTree(tree).String(), "--", name); err == nil {
		return fault.New(fault.Refused, "%s has a staged edit that is not in the work tree file", name).WithStep(fault.RestoreStagedEdit, name)
	}
	return fault.New(fault.Refused, "%s has local edits and a newer version in the log", name).WithStep(fault.CommitEdits)
}

func (c Checkout) findUntrackedCollision(changes []events.Change) error {
	removedPaths := map[string]bool{}
	for _, change := range changes {
		for name := change.Path; change.New.IsZero() && name != "."; name = path.Dir(name) {
			removedPaths[objects.FoldName(name)] = true
		}
	}
	// Check each added path for an existing file, because git would silently overwrite an ignored file.
	for _, change := range changes {
		for name := change.Path; change.Old.IsZero() && name != "."; name = path.Dir(name) {
			info, err := os.Lstat(c.AbsolutePath(name))
			if err == nil && (name == change.Path || !info.IsDir()) && !removedPaths[objects.FoldName(name)] {
				return fault.New(fault.Refused, "untracked file %s would be overwritten by a file in the log", name).WithStep(fault.CommitOrMove, name)
			}
			if err == nil {
				break
			}
		}
	}
	return nil
}
