package store

import (
	"context"
	"errors"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/store/proc"
)

// IsOnRemote reports whether a commit came from a remote, or has been pushed to one.
func (r *Repo) IsOnRemote(ctx context.Context, commit events.Hash) (bool, error) {
	containingRefs, err := r.Git().Run(ctx, "for-each-ref", "--count=1", "--contains", commit.String(), "refs/remotes/")
	return containingRefs != "", err
}

// ResolveCommit resolves any git revision name to a commit. An empty or all-zero name resolves to the zero hash.
func (r *Repo) ResolveCommit(ctx context.Context, name string) (commit events.Hash, err error) {
	if strings.Trim(name, "0") == "" {
		return commit, nil
	}
	output, err := r.Git().Run(ctx, "rev-parse", "-q", "--verify", "--end-of-options", name+"^{commit}")
	if err != nil {
		return commit, fault.New(fault.Refused, "commit %q not found in this clone", name).WithHint("Fetch the commit. If the branch used to contain it, the branch's history was rewritten.")
	}
	return commit, commit.UnmarshalText([]byte(strings.TrimSpace(output)))
}

// FindMergeBase returns the newest commit that two histories share, or zero.
func (r *Repo) FindMergeBase(ctx context.Context, a, b events.Hash) (base events.Hash, err error) {
	name, err := r.Git().Run(ctx, "merge-base", a.String(), b.String())
	if exitErr, ok := errors.AsType[*proc.ExitError](err); ok && exitErr.Code == 1 {
		return base, nil
	} else if err != nil {
		return base, err
	}
	return base, base.UnmarshalText([]byte(strings.TrimSpace(name)))
}
