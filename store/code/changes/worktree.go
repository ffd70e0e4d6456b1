package changes

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spiral/events/fault"
	"spiral/store/git"
)

// findWorkTree returns the directory in which branch is checked out, or "".
func (r *Repository) findWorkTree(ctx context.Context, branch string) (dir string, err error) {
	if r.isBeingRebased(branch) {
		return "", fault.New(fault.Refused, "a git rebase of %s is in progress", branch).WithHint("Finish the rebase, or run `git rebase --abort`.")
	}
	out, err := r.teamGit.Run(ctx, "worktree", "list", "--porcelain")
	for record := range strings.SplitSeq(out, "\n\n") {
		lines := strings.Split(record, "\n")
		if slices.Contains(lines, "branch "+branchRefPrefix+branch) && !strings.Contains(record, "\nprunable") {
			dir = strings.TrimPrefix(lines[0], "worktree ")
		}
	}
	if dir == r.CommonDir && r.GitDir == r.CommonDir {
		// Git reports the wrong directory for a submodule, or for a repository with a separate git directory.
		dir = r.teamGit.Dir
	}
	return dir, err
}

// isBeingRebased reports whether branch is being rebased. It reads git's rebase state, because HEAD is detached during a rebase.
func (r *Repository) isBeingRebased(branch string) bool {
	gitDirs := []string{r.CommonDir}
	linkedWorkTrees, _ := os.ReadDir(filepath.Join(r.CommonDir, "worktrees")) // the directory exists only if there are linked work trees
	for _, entry := range linkedWorkTrees {
		gitDirs = append(gitDirs, filepath.Join(r.CommonDir, "worktrees", entry.Name()))
	}
	for _, gitDir := range gitDirs {
		for _, state := range []string{"rebase-merge", "rebase-apply"} {
			if name, _ := os.ReadFile(filepath.Join(gitDir, state, "head-name")); strings.TrimSpace(string(name)) == branchRefPrefix+branch {
				return true
			}
		}
	}
	return false
}

// fastForwardWorkTree moves branch and its work tree in one git process, which finishes even if Spiral is killed.
func (r *Repository) fastForwardWorkTree(ctx context.Context, dir, branch string, change *Change) error {
	ctx, workTreeGit := context.WithoutCancel(ctx), git.Git{Dir: dir}
	paths, err := r.ListChangedPaths(ctx, change)
	if err != nil {
		return err
	}
	filters, err := listConfiguredFilters(ctx, workTreeGit)
	if err != nil {
		return err
	}
	attributes, err := workTreeGit.RunWithInput(ctx, strings.Join(paths, "\x00"), "check-attr", "--stdin", "-z", "filter")
	if err != nil {
		return err
	}
	for fields := range slices.Chunk(strings.Split(attributes, "\x00"), 3) {
		if len(fields) == 3 && slices.Contains(filters, fields[2]) {
			return fault.New(fault.Refused, "%s needs the git filter %s, which Spiral does not run", fields[0], fields[2]).
				WithHint("Run `git merge --ff-only %s` in %s.", change.Head, dir)
		}
	}
	// Disable every filter, because git would run filters on files outside the change to detect edits.
	overrides := append(slices.Clone(teamSettings), "branch."+branch+".mergeOptions=")
	for _, name := range filters {
		overrides = append(overrides, "filter."+name+".clean=", "filter."+name+".smudge=", "filter."+name+".process=", "filter."+name+".required=false")
	}
	workTreeGit.Env = []string{formatConfigEnv(overrides...), "GIT_REFLOG_ACTION=spiral"}
	_, err = workTreeGit.Run(ctx, "merge", "--quiet", "--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-verify-signatures", "--no-stat", change.Head.String())
	if stderr, _ := parseExitError(err); stderr != "" {
		return fault.New(fault.Refused, "%s is checked out in %s, whose files cannot be updated: %s", branch, dir, strings.Join(strings.Fields(stderr), " ")).
			WithHint("Commit, stash or move the conflicting files there, or switch to another branch.")
	}
	return err
}

func listConfiguredFilters(ctx context.Context, workTreeGit git.Git) (names []string, err error) {
	out, err := workTreeGit.Run(ctx, "config", "--list", "--name-only", "-z")
	for _, key := range splitNUL(out) {
		rest, isFilter := strings.CutPrefix(key, "filter.")
		if name, _, hasName := strings.CutLast(rest, "."); isFilter && hasName {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}
