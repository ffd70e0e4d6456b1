package project

import (
	"context"

	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/gateway/remote"
)

// CloneStatus is the part of a timeline's status that is specific to this clone.
type CloneStatus struct {
	IsRunning bool
	// UnpushedCount counts the events that the remote is not known to have.
	UnpushedCount int64
	// UpgradeReason is the reason why the project needs an upgrade, or empty if it needs none.
	UpgradeReason string
	// ConflictPaths are the paths of the edits that could not be recorded, and ConflictError describes them.
	ConflictPaths []string
	ConflictError error
	// PendingEditsError describes the edits on the forge that are undecided or await an owner, or is nil.
	PendingEditsError error

	// At most one of the following fields is set, to the reason why the work tree differs from the log.

	// CheckoutError is an unresolved `git reset`, or a local change that prevents updating the checkout.
	CheckoutError error
	// UnrecordedCommits are the commits on the branch that are not in the log.
	UnrecordedCommits *gateway.UnrecordedCommits
	// IsCheckoutStale is set if the checkout is behind the log, and nothing prevents updating it.
	IsCheckoutStale bool
}

// ReadCloneStatus inspects the clone without changing it.
func (p *Project) ReadCloneStatus(ctx context.Context) (*CloneStatus, error) {
	g := p.Gateway
	upgradeReason, err := actions.DescribePendingUpgrade(g, p.env.Templates)
	if err != nil {
		return nil, err
	}
	status := &CloneStatus{IsRunning: p.IsRunning(), UpgradeReason: upgradeReason, PendingEditsError: p.checkPendingEdits()}
	if origin := remote.New(g); origin != nil {
		if status.UnpushedCount, err = origin.CountUnpushed(ctx); err != nil {
			return nil, err
		}
	}
	if err := status.inspectCheckout(ctx, g); err != nil {
		return nil, err
	}
	conflicts, err := g.ListConflicts()
	if err != nil {
		return nil, err
	}
	for _, conflict := range conflicts {
		status.ConflictPaths = append(status.ConflictPaths, conflict.Path)
	}
	status.ConflictError = g.NewConflictError(conflicts)
	return status, nil
}

func (s *CloneStatus) inspectCheckout(ctx context.Context, g *gateway.Gateway) error {
	if reset, err := g.FindReset(ctx); err != nil {
		return err
	} else if reset != nil {
		s.CheckoutError = reset.BuildError(g.Timeline)
		return nil
	}
	if s.UnrecordedCommits = g.UnrecordedCommits(); s.UnrecordedCommits != nil {
		return nil
	}
	pendingMove, err := g.FindPendingMove()
	if err != nil || pendingMove.From == pendingMove.To {
		return err
	}
	s.CheckoutError, err = g.Checkout().FindBlocker(ctx, pendingMove)
	s.IsCheckoutStale = s.CheckoutError == nil
	return err
}
