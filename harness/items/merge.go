package items

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/routing"
	"spiral/events/work"
	"spiral/gateway"
	"spiral/gateway/calls"
	"spiral/gateway/codebase"
	"spiral/harness"
	"spiral/store/code/changes"
)

// maxRebases is the maximum number of attempts in one wake to land a change while its base keeps changing.
const maxRebases = 5

func (s *step) runMerge(ctx context.Context) error {
	if s.change.HasConflictMarkers() {
		return s.reportFailure(ctx, errors.New("the change still has the conflict markers of a merge"))
	}
	if s.code.Settings.Landing == config.PullRequest {
		err := s.landChange(ctx)
		if !errors.Is(err, changes.ErrBranchMoved) {
			return err
		}
		if adoptionErr := s.adoptBranchCommits(ctx); adoptionErr != nil {
			return adoptionErr
		}
		return err
	}
	// Serialize fast-forwards, because each changes the base of all other items. Each item is then reverified at most once.
	return s.Gateway.Repo.NewLock("landing").WaitWithLock(ctx, func() error { return s.landChange(ctx) })
}

func (s *step) landChange(ctx context.Context) error {
	for range maxRebases {
		tip, err := s.code.FetchBaseTip(ctx)
		if err != nil {
			return err
		}
		mergeReport, err := s.code.DetectMerge(ctx, tip, s.change, &s.item)
		switch landing, isLanded := mergeReport.(*events.Landing); {
		case err != nil:
			return err
		case isLanded:
			return s.recordLanding(ctx, landing.Commit)
		case mergeReport != nil:
			return s.finishWithReport(ctx, mergeReport)
		}
		if tip != s.change.Base {
			if err := s.rebaseChange(ctx, tip); err != nil || !s.item.Next.HasStep(routing.Merge) {
				return err
			}
		}
		if err := s.Gateway.Refresh(ctx); err != nil || s.hasLostLease(s.Gateway.State()) {
			return cmp.Or(err, calls.ErrSuperseded)
		}
		if err := s.deliverChange(ctx); !errors.Is(err, changes.ErrBaseMoved) {
			return err
		}
	}
	return s.reportFailure(ctx, fmt.Errorf("base branch %s moved %d times during repeated verification of the change", s.code.Settings.Base, maxRebases))
}

// deliverChange fast-forwards the base to the verified commit, or submits it as a pull request.
func (s *step) deliverChange(ctx context.Context) error {
	settings := s.code.Settings
	if settings.Landing == config.FastForward {
		if err := s.code.FastForward(ctx, settings.Remote, settings.Base, s.change); err != nil {
			return err
		}
		return s.recordLanding(ctx, s.change.Head)
	}
	delivery, err := s.code.DeliverChange(ctx, &s.item)
	if err != nil {
		return err
	}
	ctx, cancel := harness.WithGracePeriod(ctx)
	defer cancel()
	return s.finishWithReport(ctx, delivery)
}

// recordLanding records that commit has landed, even if the worker no longer holds its lease.
func (s *step) recordLanding(ctx context.Context, commit events.Hash) error {
	ctx, cancel := harness.WithGracePeriod(ctx)
	defer cancel()
	err := s.finishWithReport(ctx, &events.Landing{Commit: commit})
	if !errors.Is(err, calls.ErrSuperseded) {
		return err
	}
	return s.Gateway.Append(ctx, func(tx *gateway.Tx) (err error) {
		if item, _ := tx.State().GetItem(s.item.Name); item.EndState != work.Landed {
			_, err = tx.Add(gateway.Draft{Event: s.NewEvent(s.RecorderActor(), &events.Landing{Commit: commit})})
		}
		return err
	})
}

// rebaseChange rebases the change onto tip, or merges tip into a shared branch, and verifies the result. It appends both results in one transaction, so that no other worker
// can claim the merge step.
func (s *step) rebaseChange(ctx context.Context, tip events.Hash) error {
	draft, err := codebase.DraftCommit(s.Gateway, &s.item, s.Department.Name, s.item.Change.Summary, s.causeTime)
	if err != nil {
		return err
	}
	if s.item.Branch.IsShared {
		// Publish the head first, so that the merge commit has no changes of its own, which a rebase merge would drop.
		if err := s.code.PublishHead(ctx, &s.item); err != nil {
			return err
		}
		draft = s.code.DraftBaseMerge(draft, &s.item)
	}
	rebasedChange, conflicts, err := s.code.RebaseChange(ctx, s.change, tip, draft)
	switch {
	case errors.Is(err, changes.ErrAlreadyApplied):
		return s.reportFailure(ctx, err)
	case errors.Is(err, changes.ErrUnmarkedConflict):
		return s.reportFailure(ctx, fmt.Errorf("merge %s into %s yourself, and push the result: %w", s.code.Settings.Base, s.item.BranchName(), err))
	case err != nil:
		return err
	case rebasedChange == nil:
		summary := fmt.Sprintf("%s has changed %s since.", s.code.Settings.Base, strings.Join(conflicts, ", "))
		return s.finishWithReport(ctx, &events.Evidence{Kind: events.Conflict, Commit: tip, Summary: events.TruncateLine(summary, maxSummaryLength)})
	}
	codeChange := &events.CodeChange{Base: tip, Head: rebasedChange.Head, BranchTip: draft.Parent, Conflicts: conflicts}
	if codeChange.PatchID, err = s.code.ComputePatchID(ctx, rebasedChange); err != nil {
		return err
	}
	if len(conflicts) > 0 {
		return s.finishWithReport(ctx, codeChange, codebase.EncodeChange(rebasedChange)...)
	}
	evidence, output, err := s.verifyChange(ctx, rebasedChange)
	if s.change = rebasedChange; err != nil {
		return err
	}
	return s.appendReports(ctx, func(r *reporter) {
		r.addReport(s.name, s.RecorderActor(), codeChange, codebase.EncodeChange(rebasedChange)...)
		if r.claimIfDue(routing.Verify) {
			r.addReport(routing.Verify, s.RecorderActor(), evidence, output)
		}
		if !r.claimIfDue(routing.Merge) {
			r.endWake()
		}
	})
}

// claimIfDue claims the named step if it is due in the transaction's state, and reports whether it is due.
func (r *reporter) claimIfDue(name routing.Step) bool {
	item, _ := r.CurrentState.GetItem(r.item.Name)
	if r.Err != nil || !item.Next.HasStep(name) {
		return false
	}
	r.Err = r.worker.claimStep(r.Tx, name)
	return true
}
