package remote

import (
	"context"
	"strings"

	"spiral/gateway"
	"spiral/store"
)

// followRename detects that the remote's branch of main was renamed, and makes this clone use the new name. That is the case if
// the branch is absent after a fetch, and the remote's default branch contains events of this log.
func (r *Remote) followRename(ctx context.Context) error {
	g := r.Gateway
	if tip, err := r.ReadTip(store.Main); err != nil || !tip.IsZero() {
		return err
	}
	if pushedCommit, err := g.Repo.Refs.Read(store.PushedRef(store.Main)); err != nil || pushedCommit.IsZero() {
		return err
	}
	listing, err := r.runGit(ctx, "ls-remote", "--symref", store.RemoteName, "HEAD")
	if err != nil {
		return r.wrapUnreachable(ctx, err)
	}
	branch := parseDefaultBranch(listing)
	if branch == "" {
		return nil
	}
	tip, err := g.Repo.Refs.Read(gateway.TrackingRef(branch))
	if err != nil {
		return err
	}
	if sharedEvent, err := g.FindSharedEvent(ctx, tip); err != nil || sharedEvent.IsZero() {
		return err
	}
	if err := g.Repo.SetRemoteMain(ctx, branch); err != nil {
		return err
	}
	if r.OnRename != nil {
		r.OnRename(branch)
	}
	return nil
}

// parseDefaultBranch returns the branch that the output of `git ls-remote --symref` gives for HEAD. It returns "" if there is
// none, or if it is a fork.
func parseDefaultBranch(listing string) string {
	firstField, _, _ := strings.Cut(listing, "\t")
	if branch, isBranch := strings.CutPrefix(firstField, "ref: "+store.BranchRef("")); isBranch && !strings.HasPrefix(branch, store.ForkPrefix) {
		return branch
	}
	return ""
}
