package reinit

import (
	"context"
	"errors"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/remote"
	"spiral/gateway/review"
	"spiral/store"
)

// RemotePlan describes how replacing the log changes the remote's branches.
type RemotePlan struct {
	// DeletedBranches lists the branches that Spiral created from the old log. KeptBranches lists people's own branches, which
	// may contain the old history.
	DeletedBranches []string `json:"deleted_branches"`
	KeptBranches    []string `json:"kept_branches"`
	// ForeignCount is the number of commits on main that are not events. They are not carried over.
	ForeignCount int `json:"foreign_commits"`

	origin           *remote.Remote
	mainBranch       remote.Branch
	branchesToDelete []remote.Branch
}

// PlanRemote pulls, so that the new log has everyone's pushed work, and lists the remote's branches.
func PlanRemote(ctx context.Context, origin *remote.Remote) (*RemotePlan, error) {
	report, err := origin.PullEvents(ctx)
	if err != nil {
		return nil, err
	}
	plan := &RemotePlan{origin: origin, mainBranch: remote.Branch{Name: store.Main}}
	if foreignCommits := report.ForeignCommits; foreignCommits != nil {
		if foreignCommits.Base.IsZero() && !foreignCommits.IsUnrelated() {
			return nil, report.CheckPushable()
		}
		plan.ForeignCount = len(foreignCommits.Commits)
	}
	branches, err := origin.ListBranches(ctx)
	if err != nil {
		return nil, err
	}
	for _, branch := range branches {
		switch name := branch.Name; {
		case name == store.Main:
			plan.mainBranch = branch
		case name == review.ApprovedBranch || name == store.PreviewBranch || strings.HasPrefix(name, store.ForkPrefix) || strings.HasPrefix(name, strings.TrimSuffix(review.BranchName(0), "0")):
			plan.DeletedBranches, plan.branchesToDelete = append(plan.DeletedBranches, name), append(plan.branchesToDelete, branch)
		default:
			plan.KeptBranches = append(plan.KeptBranches, name)
		}
	}
	return plan, nil
}

// ReplaceLog atomically force-pushes the new log at head and deletes the old log's branches.
func (p *RemotePlan) ReplaceLog(ctx context.Context, head events.Hash) error {
	return p.origin.ForcePush(ctx, p.mainBranch, head, p.branchesToDelete, fault.NewRemedy(fault.LiftProtection))
}

// ErrNotReplaced reports that the remote still has this clone's log.
var ErrNotReplaced = errors.New("the remote's log has not been replaced")

// FindNewLog fetches and verifies the log that replaced the log of origin.Gateway. It returns the new head, and the last event
// of the old log that the new log covers. trustedGenesis must be the new genesis commit, unless a known owner signed that commit
// or this clone built it.
func FindNewLog(ctx context.Context, origin *remote.Remote, trustedGenesis events.Hash) (head state.Head, base events.Hash, _ error) {
	g := origin.Gateway
	_, pullErr := origin.PullEvents(ctx)
	replacedErr, isReplaced := errors.AsType[*remote.ReplacedError](pullErr)
	if pullErr == nil {
		return head, base, fault.New(fault.Failed, "%w", ErrNotReplaced).
			WithStep(fault.SyncOrSetRemote, store.RemoteName)
	} else if !isReplaced {
		return head, base, pullErr
	}
	isBuiltLocally, err := WasLogBuiltLocally(g.Repo, replacedErr.Genesis)
	switch {
	case err != nil:
		return head, base, err
	case trustedGenesis.IsZero() && replacedErr.Owner == "" && !isBuiltLocally:
		return head, base, pullErr
	case !trustedGenesis.IsZero() && trustedGenesis != replacedErr.Genesis:
		return head, base, fault.New(fault.Refused, "the new log on the remote does not start at %s", trustedGenesis.Short()).WithHint("Nothing was changed. Confirm the genesis hash with the new log's owner.")
	}
	head, err = gateway.VerifyLog(ctx, g.Repo, replacedErr.Tip)
	if err != nil {
		return head, base, err
	}
	// If this clone lacks the previous head, use the last event known to be pushed, which the new log includes.
	if base = replacedErr.Previous.Head; !g.Repo.Objects.Has(base) || replacedErr.Previous.Genesis != g.State().Head().Genesis {
		if base, err = g.Repo.Refs.Read(store.PushedRef(store.Main)); err != nil {
			return head, base, err
		}
	}
	if base, err = g.FindSharedEvent(ctx, base); base.IsZero() {
		base = g.State().Head().Genesis
	}
	return head, base, err
}
