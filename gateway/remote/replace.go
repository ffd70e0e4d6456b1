package remote

import (
	"context"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/gateway"
	"spiral/store"
	"spiral/store/objects"
)

// ReplacedError reports that the remote's main branch is a new log that claims to replace this clone's log.
type ReplacedError struct {
	Genesis, Tip events.Hash
	Previous     *events.PreviousLog
	// Owner is the owner on this clone's roster whose key signed Genesis, or empty.
	Owner string
}

func (e *ReplacedError) Error() string {
	if e.Owner == "" {
		return "the remote's log was replaced by a new one, whose first commit " + e.Genesis.Short() + " is not signed by an owner that this clone knows"
	}
	return e.Owner + " has replaced the remote's log with a new one, whose first commit is " + e.Genesis.Short()
}

// checkNotReplaced returns an error that wraps a *ReplacedError if main, as last fetched, replaces this clone's log. No timeline
// may be pushed in that case, because the push would restore the old history.
func (r *Remote) checkNotReplaced(ctx context.Context) error {
	g := r.Gateway
	tip, err := r.ReadTip(store.Main)
	if err != nil || tip.IsZero() {
		return err
	}
	if sharedEvent, err := g.FindSharedEvent(ctx, tip); err != nil || !sharedEvent.IsZero() {
		return err
	}
	replacedErr := &ReplacedError{Tip: tip}
	if replacedErr.Genesis, err = gateway.FindRoot(ctx, g.Repo, tip); err != nil {
		return err
	}
	if replacedErr.Previous, err = gateway.ReadPreviousLog(g.Repo, replacedErr.Genesis); err != nil || !replacedErr.Previous.ContainsGenesis(g.State().Head().Genesis) {
		return err
	}
	commit, err := objects.ReadCommit(g.Repo.Objects, replacedErr.Genesis)
	if err != nil {
		return err
	}
	const unchangedHint = "Nothing has changed here, and nothing is pushed."
	if signer := gateway.FindCommitSigner(commit, g.State().Council().Roster); signer != nil && signer.Role == config.Owner {
		replacedErr.Owner = signer.Name
		return fault.New(fault.Refused, "%w", replacedErr).WithHint(unchangedHint).WithStep(fault.FollowReinit)
	}
	return fault.New(fault.Refused, "%w", replacedErr).WithHint(unchangedHint).WithStep(fault.FollowGenesis)
}

// Branch is a branch of the remote, as last fetched.
type Branch struct {
	Name string
	Tip  events.Hash
}

// ListBranches returns the remote's branches, as last fetched. The branch of main has that name even if it was renamed.
func (r *Remote) ListBranches(ctx context.Context) (branches []Branch, err error) {
	listing, err := r.Gateway.Repo.Git().Run(ctx, "for-each-ref", "--format=%(objectname) %(refname)", gateway.TrackingRef(""))
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(listing) {
		hash, ref, _ := strings.Cut(strings.TrimSpace(line), " ")
		branch := Branch{Name: strings.TrimPrefix(ref, gateway.TrackingRef(""))}
		if err := branch.Tip.UnmarshalText([]byte(hash)); err != nil {
			return nil, err
		}
		switch branch.Name {
		case r.Gateway.Repo.RemoteBranch(store.Main):
			branches = append(branches, Branch{store.Main, branch.Tip})
		case "HEAD", store.Main:
		default:
			branches = append(branches, branch)
		}
	}
	return branches, nil
}

// ForcePush atomically moves the remote's branch from previousBranch.Tip to commit, and deletes deletedBranches. It changes
// nothing if any of them has moved since the last fetch. hint is added to the error if the remote refuses the push.
func (r *Remote) ForcePush(ctx context.Context, previousBranch Branch, commit events.Hash, deletedBranches []Branch, hint fault.Remedy) error {
	if err := r.checkOutgoingSecrets(ctx, commit); err != nil {
		return err
	}
	args := []string{"push", "--porcelain", "--no-follow-tags", "--atomic"}
	refspecs := []string{store.RemoteName, commit.String() + ":" + r.remoteRef(previousBranch.Name)}
	for _, branch := range append([]Branch{previousBranch}, deletedBranches...) {
		leaseFlag := "--force-with-lease=" + r.remoteRef(branch.Name) + ":"
		if !branch.Tip.IsZero() {
			leaseFlag += branch.Tip.String()
		}
		if args = append(args, leaseFlag); branch != previousBranch {
			refspecs = append(refspecs, ":"+store.BranchRef(branch.Name))
		}
	}
	porcelainOutput, err := r.runGit(ctx, slices.Concat(args, refspecs)...)
	switch {
	case err == nil:
		return r.updateTrackingRef(ctx, previousBranch.Name, commit)
	case strings.Contains(porcelainOutput, "(stale info)"):
		return fault.New(fault.Refused, "someone pushed to the remote during the operation").WithHint("Nothing was changed. Ask your team to stop their runners, and run the command again.")
	case parsePushRefusal(porcelainOutput) != "":
		return fault.New(fault.Refused, "the remote refused the forced push of %s: %s %s", previousBranch.Name, parsePushRefusal(porcelainOutput), r.formatGitError(err)).
			WithHint("Nothing was changed.").WithSteps(hint.Steps...)
	}
	return r.wrapUnreachable(ctx, err)
}
