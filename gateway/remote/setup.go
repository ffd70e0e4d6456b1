package remote

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/store"
	"spiral/store/disk"
	"spiral/store/git"
	"spiral/store/proc"
)

// gitHooks make plain git commands print the Spiral command to use instead. They run only for a person's own git commands.
var gitHooks = map[string]string{
	"pre-push": `#!/bin/sh
# Spiral: only events may be pushed to a timeline.
pushing= updates=
while read -r ours commit ref theirs; do
	updates="$updates$ours $commit $ref $theirs
"
	pushing=yes
	case $ref in refs/heads/main | refs/heads/fork/*) ;; *) continue ;; esac
	if ! git merge-base --is-ancestor "$commit" "refs/spiral/${ref#refs/heads/}" 2>/dev/null; then
		echo "spiral: this push is not of events that the log has. Run 'spiral sync', which records your commits and pushes them." >&2
		exit 1
	fi
	case $theirs in *[!0]*) ;; *) continue ;; esac
	if ! git merge-base --is-ancestor "$theirs" "$commit" 2>/dev/null; then
		echo "spiral: others have pushed first. Run 'spiral sync'." >&2
		exit 1
	fi
done
# Git lists no branch that it has already found to be behind the remote.
if [ -z "$pushing" ] && [ -n "$(git rev-list -n 1 origin/main..main 2>/dev/null)" ]; then
	echo "spiral: others have pushed first. Run 'spiral sync'." >&2
fi
# This hook has the place of git-lfs's own, which uploads the assets.
if [ -d "$(git rev-parse --git-common-dir)/lfs/objects" ] && command -v git-lfs >/dev/null; then
	printf %s "$updates" | git lfs pre-push "$@"
fi
`,
	"reference-transaction": `#!/bin/sh
# Spiral: git cannot join two lines of events.
[ "$1" = committed ] && grep -q ' refs/remotes/origin/main$' || exit 0
git rev-parse -q --verify origin/main >/dev/null || exit 0
git merge-base --is-ancestor origin/main main 2>/dev/null || git merge-base --is-ancestor main origin/main 2>/dev/null ||
	echo "spiral: you and the remote both have new work. Run 'spiral sync', which puts yours after theirs." >&2
`,
}

// ConfigureClone configures git so that it never merges or rebases a timeline and can verify signatures, and installs gitHooks.
func ConfigureClone(ctx context.Context, repo *store.Repo) error {
	if err := repo.SetRemoteMain(ctx, repo.RemoteBranch(store.Main)); err != nil {
		return err
	}
	for _, setting := range [][2]string{
		{"core.autocrlf", "false"}, {"pull.ff", "only"}, {"pull.rebase", "false"}, {"gpg.ssh.allowedSignersFile", events.RosterFile},
	} {
		if _, err := repo.Git().Run(ctx, "config", setting[0], setting[1]); err != nil {
			return err
		}
	}
	dir := filepath.Join(repo.CommonDir, "hooks")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name, script := range gitHooks {
		// Keep an existing hook, unless it is the three-line hook that git-lfs installs.
		if existingHook, _ := os.ReadFile(filepath.Join(dir, name)); bytes.HasSuffix(existingHook, []byte("\ngit lfs pre-push \"$@\"\n")) && bytes.Count(existingHook, []byte("\n")) == 3 {
			if err := os.Remove(filepath.Join(dir, name)); err != nil {
				return err
			}
		}
		if err := (disk.Disk{}).Create(filepath.Join(dir, name), []byte(script), 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// CloneProject clones the project at address into the new directory dir.
func CloneProject(ctx context.Context, address, dir string, isInteractive bool) error {
	gitRunner := git.Git{Interactive: isInteractive}
	cloneBranch := func(branch string) error {
		_, err := gitRunner.Run(ctx, "clone", "-q", "-c", "core.autocrlf=false", "--branch", branch, "--origin", store.RemoteName, "--", address, dir)
		return err
	}
	err := cloneBranch(store.Main)
	if err != nil {
		// Try the default branch, in case main was renamed. If that is no project either, the error about main is returned.
		listing, _ := gitRunner.Run(ctx, "ls-remote", "--symref", "--", address, "HEAD")
		if branch := parseDefaultBranch(listing); branch != "" && branch != store.Main && cloneBranch(branch) == nil {
			if disk.Exists(filepath.Join(dir, events.RosterFile)) {
				_, err = git.Git{Dir: dir}.Run(ctx, "branch", "--move", store.Main)
			} else if err := os.RemoveAll(dir); err != nil {
				return err
			}
		}
	}
	if exitErr, ok := errors.AsType[*proc.ExitError](err); ok {
		return fault.New(fault.Failed, "cannot clone %s: %s", RedactURL(address), events.TruncateLine(strings.ReplaceAll(exitErr.Stderr, address, RedactURL(address)), 500)).
			WithStep(fault.CheckPublished)
	}
	return err
}

// AddOrigin makes address the project's remote. undo removes the remote again.
func AddOrigin(ctx context.Context, repo *store.Repo, address string) (undo func() error, err error) {
	switch repo.Origin {
	case address:
		return func() error { return nil }, nil
	case "":
	default:
		return nil, fault.New(fault.Failed, "the project already has the remote %s", RedactURL(repo.Origin)).
			WithStep(fault.SyncOrRemoveRemote, store.RemoteName)
	}
	gitRunner := repo.Git()
	// Delete PushedRef, because events pushed to a previous remote are not on the new remote.
	if _, err := gitRunner.Run(ctx, "update-ref", "-d", store.PushedRef(store.Main)); err != nil {
		return nil, err
	}
	repo.Origin = address
	_, err = gitRunner.Run(ctx, "remote", "add", "--", store.RemoteName, address)
	return func() error {
		_, err := gitRunner.Run(context.WithoutCancel(ctx), "remote", "remove", store.RemoteName)
		return err
	}, err
}
