package items

import (
	"context"
	"errors"

	"spiral/gateway/calls"
	"spiral/gateway/codebase"
	"spiral/store"
)

// errBranchAdopted ends a step that has recorded people's commits instead of its own result.
var errBranchAdopted = errors.New("the item's branch has new commits")

// hasMovableBranch reports whether people can have pushed to the item's branch. A fork ignores a published branch, because the
// item on main moves it.
func (s *step) hasMovableBranch() bool {
	if s.item.IsReviewOnly() {
		return !s.item.Base.IsZero()
	}
	return s.item.Delivery.Branch != "" && s.Gateway.Timeline == store.Main
}

// adoptBranchCommits records the commits that people have pushed to the item's branch. If there are any, it returns
// errBranchAdopted or ErrSuperseded, because the router must then select the step again.
func (s *step) adoptBranchCommits(ctx context.Context) error {
	observation, err := s.code.InspectBranch(ctx, s.Gateway, &s.item)
	if err != nil || observation.Report == nil {
		return err
	}
	event, err := codebase.AppendObservation(ctx, s.Gateway, &s.item, observation)
	if err != nil {
		return err
	}
	if event == nil {
		return calls.ErrSuperseded
	}
	s.recordedEvents = append(s.recordedEvents, *event)
	return errBranchAdopted
}
