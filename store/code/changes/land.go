package changes

import (
	"context"
	"errors"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/store/disk"
)

var (
	// ErrBranchMoved reports that a branch has commits that Spiral did not add.
	ErrBranchMoved = errors.New("the branch has commits that are not Spiral's")
	// ErrBaseMoved reports that the base branch has moved since a change was verified.
	ErrBaseMoved = errors.New("the base branch has moved")
)

// PublishBranch sets branch to head, on remote or locally if remote is empty. The branch must be absent or at one of
// expectedCommits; otherwise it is unchanged and the error wraps [ErrBranchMoved].
func (r *Repository) PublishBranch(ctx context.Context, remote, branch string, head events.Hash, expectedCommits []events.Hash) error {
	if err := r.validateBranchName(ctx, branch); err != nil {
		return err
	}
	// Check that head is an existing commit, because git treats the zero hash as a request to delete the branch.
	if _, err := r.readTreeHash(ctx, head); err != nil {
		return err
	}
	return r.compareAndSwap(ctx, func() (currentCommit events.Hash, isDone bool, err error) {
		if currentCommit, err = r.ReadRemoteRef(ctx, r.ResolvePushAddress(ctx, remote), FormatBranchRef(branch)); err == nil && currentCommit != head && !currentCommit.IsZero() && !slices.Contains(expectedCommits, currentCommit) {
			err = fault.New(fault.Refused, "%w: %s is at %s", ErrBranchMoved, branch, currentCommit.Short()).WithHint("Merge that branch yourself, or move your commits to another branch and delete it.")
		}
		return currentCommit, currentCommit == head, err
	}, func(oldCommit events.Hash) error {
		return r.moveBranch(ctx, remote, branch, oldCommit, head, func(dir string) error {
			return fault.New(fault.Refused, "branch %s is checked out in %s, so Spiral cannot replace it", branch, dir).WithHint("Switch that work tree to another branch.")
		})
	})
}

// FastForward moves branch from change.Base to change.Head, or returns [ErrBaseMoved]. It does nothing if branch already
// contains change.Head. If remote is set, only the remote branch is updated. Otherwise it also updates a work tree that has
// branch checked out, and refuses to overwrite an edited, untracked or ignored file.
func (r *Repository) FastForward(ctx context.Context, remote, branch string, change *Change) error {
	if _, err := r.readStartingTree(ctx, Draft{Base: change.Base, From: change.Head, Parent: change.Head}); err != nil {
		return err
	}
	return r.compareAndSwap(ctx, func() (currentCommit events.Hash, isDone bool, err error) {
		if currentCommit, err = r.ResolveBranch(ctx, remote, branch); err != nil || currentCommit == change.Base {
			return currentCommit, false, err
		}
		if isDone, err = r.ContainsCommit(ctx, currentCommit, change.Head); err == nil && !isDone {
			err = fault.New(fault.Refused, "%w: %s is at %s, not %s", ErrBaseMoved, branch, currentCommit.Short(), change.Base.Short()).WithStep(fault.VerifyOnNewBase)
		}
		return currentCommit, isDone, err
	}, func(oldCommit events.Hash) error {
		return r.moveBranch(ctx, remote, branch, oldCommit, change.Head, func(dir string) error { return r.fastForwardWorkTree(ctx, dir, branch, change) })
	})
}

// compareAndSwap calls updateBranch with the commit that checkBranchState returns. After a failed update it checks the branch
// again, because the update may have lost a race or succeeded despite the error.
func (r *Repository) compareAndSwap(ctx context.Context, checkBranchState func() (currentCommit events.Hash, isDone bool, err error), updateBranch func(oldCommit events.Hash) error) error {
	return disk.WithLock(ctx, r.privatePath("land.lock"), func() error {
		currentCommit, isDone, err := checkBranchState()
		for err == nil && !isDone {
			oldCommit, moveErr := currentCommit, updateBranch(currentCommit)
			if moveErr == nil {
				return nil
			}
			if currentCommit, isDone, err = checkBranchState(); err == nil && currentCommit == oldCommit {
				err = moveErr
			}
		}
		return err
	})
}

// ResolvePushAddress returns the push URL of remote if it differs from the fetch URL, and otherwise remote.
func (r *Repository) ResolvePushAddress(ctx context.Context, remote string) string {
	if remote == "" {
		return ""
	}
	fetchURL, _ := r.RemoteURL(ctx, remote) // the command that uses the address reports an unknown remote
	if out, err := r.teamGit.Run(ctx, "remote", "get-url", "--push", "--", remote); err == nil && strings.TrimSpace(out) != fetchURL {
		return strings.TrimSpace(out)
	}
	return remote
}

// ReadRemoteRef returns the commit of ref on remote, or locally if remote is empty. It returns zero for a missing ref, and fetches
// nothing.
func (r *Repository) ReadRemoteRef(ctx context.Context, remote, ref string) (events.Hash, error) {
	if remote == "" {
		return r.readRef(ctx, ref)
	}
	out, err := r.runRemoteCommand(ctx, "ls-remote", "--end-of-options", remote, ref)
	for line := range strings.Lines(out) {
		if strings.HasSuffix(line, "\t"+ref+"\n") {
			return parseLeadingHash(line)
		}
	}
	return events.Hash{}, wrapRemoteError(remote, err)
}

func (r *Repository) pushWithLease(ctx context.Context, remote, branch string, oldCommit, newCommit events.Hash) error {
	lease := "--force-with-lease=" + branchRefPrefix + branch + ":"
	if !oldCommit.IsZero() {
		lease += oldCommit.String()
	}
	_, err := r.runRemoteCommand(ctx, "push", "--quiet", "--no-verify", "--no-signed", "--no-follow-tags", "--recurse-submodules=no", lease,
		"--end-of-options", remote, newCommit.String()+":"+branchRefPrefix+branch)
	if stderr, _ := parseExitError(err); stderr != "" {
		return fault.New(fault.Failed, "cannot push %s to %s: %s", branch, remote, stderr).WithHint("Check that you may push to that branch. A protected branch requires a pull request.")
	}
	return err
}

// moveBranch updates branch on remote, or locally if remote is empty. For a local branch that is checked out, it calls
// moveWorkTree with the work tree's directory instead.
func (r *Repository) moveBranch(ctx context.Context, remote, branch string, oldCommit, newCommit events.Hash, moveWorkTree func(dir string) error) error {
	if remote != "" {
		return r.pushWithLease(ctx, remote, branch, oldCommit, newCommit)
	}
	dir, err := r.findWorkTree(ctx, branch)
	if err != nil {
		return err
	}
	if dir != "" {
		return moveWorkTree(dir)
	}
	// Ignore cancellation, because a killed git process leaves the branch locked.
	_, err = r.teamGit.Run(context.WithoutCancel(ctx), "update-ref", "--no-deref", "-m", "spiral: land a change", branchRefPrefix+branch, newCommit.String(), oldCommit.String())
	return err
}
