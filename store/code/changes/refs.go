package changes

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/store/disk"
	"spiral/store/objects"
)

const (
	branchRefPrefix = "refs/heads/"
	remoteTimeout   = 10 * time.Minute
)

// ResolveBranch returns the commit of branch. It fetches the branch from remote, or reads the local branch if remote is empty.
func (r *Repository) ResolveBranch(ctx context.Context, remote, branch string) (tip events.Hash, err error) {
	if err := r.validateBranchName(ctx, branch); err != nil {
		return tip, err
	}
	location := "this repository"
	if remote != "" {
		location = "the remote " + remote
	}
	if tip, err = r.FetchRef(ctx, remote, FormatBranchRef(branch)); err == nil && tip.IsZero() {
		err = fault.New(fault.Failed, "%s has no branch %s", location, branch).WithHint("Create the branch, or set another base branch in spiral.toml.")
	}
	return tip, err
}

// FormatBranchRef returns the full ref name of branch.
func FormatBranchRef(branch string) string { return branchRefPrefix + branch }

// FetchRef fetches source, which is a full ref name or a hash, without changing FETCH_HEAD, tags or remote-tracking branches. It
// reads the local ref if remote is empty. It returns zero if the ref does not exist.
func (r *Repository) FetchRef(ctx context.Context, remote, source string) (tip events.Hash, err error) {
	if remote == "" {
		return r.readRef(ctx, source)
	}
	ref := "refs/spiral/fetched/" + objects.BlobHash(remote+" "+strings.TrimPrefix(source, branchRefPrefix)).String()
	err = disk.WithLock(ctx, r.privatePath("fetch.lock"), func() error {
		err := r.writeOwnRef(ref, func() error {
			_, err := r.runRemoteCommand(ctx, "fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules",
				"--refmap=", "--end-of-options", remote, "+"+source+":"+ref)
			return err
		})
		if stderr, _ := parseExitError(err); strings.Contains(stderr, "couldn't find remote ref") {
			return nil
		} else if err != nil {
			return wrapRemoteError(remote, err)
		}
		tip, err = r.readRef(ctx, ref)
		return err
	})
	return tip, err
}

// runRemoteCommand runs a git command that contacts a remote, with remoteTimeout as its timeout.
func (r *Repository) runRemoteCommand(ctx context.Context, args ...string) (string, error) {
	timeoutCtx, cancel := context.WithTimeout(ctx, remoteTimeout)
	defer cancel()
	out, err := r.teamGit.Run(timeoutCtx, args...)
	if err != nil && timeoutCtx.Err() != nil {
		err = cmp.Or(context.Cause(ctx), error(fault.New(fault.Failed, "git %s timed out after %s", args[0], remoteTimeout).WithHint("Check the network, and try again.")))
	}
	return out, err
}

func wrapRemoteError(remote string, err error) error {
	if strings.ContainsAny(remote, ":@") {
		remote = "REMOTE" // remote is a push URL, which may contain a password
	}
	if stderr, _ := parseExitError(err); stderr != "" {
		return fault.New(fault.Failed, "cannot read the remote %s: %s", remote, stderr).
			WithHint("Check that `git fetch %s` works in the code repository without asking for a password.", remote)
	}
	return err
}

// DetectDefaults returns "origin" and its default branch or, if there is no such remote, "" and the current branch.
func (r *Repository) DetectDefaults(ctx context.Context) (remote, branch string, err error) {
	remotes, err := r.teamGit.Run(ctx, "remote")
	if err != nil {
		return "", "", err
	}
	if strings.Contains("\n"+remotes, "\norigin\n") {
		remote = "origin"
		if branch = r.findOriginDefaultBranch(ctx); branch != "" {
			return remote, branch, nil
		}
	}
	out, err := r.teamGit.Run(ctx, "symbolic-ref", "--quiet", "HEAD")
	if _, code := parseExitError(err); code == 1 {
		return "", "", fault.New(fault.Usage, "%s is on no branch: its HEAD is detached", r.teamGit.Dir).WithHint("Switch to the branch that changes should land on, with `git switch BRANCH`.")
	} else if err != nil {
		return "", "", err
	}
	currentRef := strings.TrimSpace(out)
	tip, err := r.readRef(ctx, currentRef)
	if err == nil && tip.IsZero() {
		err = fault.New(fault.Usage, "%s has no commit yet", r.teamGit.Dir).WithHint("Commit the code in that repository first.")
	}
	return remote, strings.TrimPrefix(currentRef, branchRefPrefix), err
}

// findOriginDefaultBranch returns the default branch of origin, or "" if neither the clone nor origin reports one.
func (r *Repository) findOriginDefaultBranch(ctx context.Context) string {
	const trackingPrefix = "refs/remotes/origin/"
	if out, err := r.teamGit.Run(ctx, "symbolic-ref", "--quiet", trackingPrefix+"HEAD"); err == nil {
		return strings.TrimPrefix(strings.TrimSpace(out), trackingPrefix)
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	out, _ := r.teamGit.Run(ctx, "ls-remote", "--symref", "origin", "HEAD") // ResolveBranch reports an unreachable remote
	if rest, ok := strings.CutPrefix(out, "ref: "+branchRefPrefix); ok {
		branch, _, _ := strings.Cut(rest, "\t")
		return branch
	}
	return ""
}

// RemoteURL returns the URL that git uses for remote. It may contain a password.
func (r *Repository) RemoteURL(ctx context.Context, remote string) (string, error) {
	out, err := r.teamGit.Run(ctx, "remote", "get-url", "--", remote)
	if stderr, _ := parseExitError(err); stderr != "" {
		return "", fault.New(fault.Usage, "%s has no remote %q", r.teamGit.Dir, remote).WithHint("Add the remote with `git remote add`, or set another remote in spiral.toml.")
	}
	return strings.TrimSpace(out), err
}

func (r *Repository) validateBranchName(ctx context.Context, branch string) error {
	_, err := r.teamGit.Run(ctx, "check-ref-format", branchRefPrefix+branch)
	if _, code := parseExitError(err); code != 0 || branch == "HEAD" || strings.HasPrefix(branch, "-") {
		return fault.New(fault.Usage, "invalid branch name %q", branch).WithHint("Use a name that `git branch` accepts.")
	}
	return err
}

// readRef returns the commit of ref, or zero if ref does not exist.
func (r *Repository) readRef(ctx context.Context, ref string) (events.Hash, error) {
	out, err := r.teamGit.Run(ctx, "for-each-ref", "--format=%(objectname) %(refname)", ref)
	if firstLine, _, _ := strings.Cut(out, "\n"); err != nil || !strings.HasSuffix(firstLine, " "+ref) {
		return events.Hash{}, err
	}
	return parseLeadingHash(out)
}

// writeOwnRef calls write. If git times out waiting for the lock file of ref, writeOwnRef removes that file and retries, because
// only a killed git process leaves a lock for that long.
func (r *Repository) writeOwnRef(ref string, write func() error) error {
	err := write()
	if stderr, _ := parseExitError(err); strings.Contains(stderr, ".lock': File exists") {
		os.Remove(filepath.Join(r.CommonDir, filepath.FromSlash(ref)+".lock"))
		return write()
	}
	return err
}

// ContainsCommit reports whether commit is in the history of tip.
func (r *Repository) ContainsCommit(ctx context.Context, tip, commit events.Hash) (bool, error) {
	if !r.db.Has(commit) {
		return false, nil
	}
	_, err := r.teamGit.Run(ctx, "merge-base", "--is-ancestor", commit.String(), tip.String())
	if _, code := parseExitError(err); code == 1 {
		return false, nil
	}
	return err == nil, err
}
