package gateway

import (
	"context"
	"errors"
	"os"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/store"
	"spiral/store/index"
)

// VerifyTimeline checks every commit of a timeline and of its branch from genesis, trusting no cache, and
// returns the head. It writes nothing to the repository.
func VerifyTimeline(ctx context.Context, repo *store.Repo, timeline string) (head state.Head, err error) {
	if err := requireProject(repo, timeline); err != nil {
		return head, err
	}
	// As in Refresh, read the branch before the log ref.
	branch, err := repo.Refs.Read(store.BranchRef(timeline))
	if err != nil {
		return head, err
	}
	trustedTip, err := repo.Refs.Read(store.LogRef(timeline))
	if err != nil {
		return head, err
	}
	err = withScratchProjection(timeline, func(p *projection) error {
		if err := p.advanceTo(ctx, repo.Objects, trustedTip); err != nil {
			if refusal, ok := errors.AsType[*Refusal](err); ok {
				err = fault.New(fault.Refused, "the log is not valid: %w", refusal).WithHint("Restore the repository from a clone that passes verification.")
			}
			return err
		}
		unrecorded, err := p.foldBranch(ctx, repo, timeline, branch)
		if head = p.state.Head(); unrecorded != nil {
			err = unrecorded.BuildError(timeline)
		}
		return err
	})
	return head, err
}

// VerifyLog checks the chain from genesis to tip, independently of any timeline. It returns the last valid event, which foreign
// commits may follow.
func VerifyLog(ctx context.Context, repo *store.Repo, tip events.Hash) (head state.Head, err error) {
	err = withScratchProjection(store.Main, func(p *projection) error {
		unrecorded, err := p.foldValidEvents(ctx, repo.Objects, tip, events.Hash{})
		if head = p.state.Head(); err != nil || head.Position > 0 && !head.IsCarryingOver {
			return err
		}
		cause := errors.New("the log ends before the previous log's state is fully carried over")
		if unrecorded != nil {
			cause = unrecorded.Refusal
		}
		return fault.New(fault.Refused, "the new log is not valid: %w", cause).WithHint("Nothing was changed. Report this error to an owner.")
	})
	return head, err
}

// withScratchProjection calls action with an empty projection whose index is in a temporary directory.
func withScratchProjection(timeline string, action func(*projection) error) error {
	scratchDirectory, err := os.MkdirTemp("", "spiral-verify-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratchDirectory)
	p, err := loadLatestProjection(index.CreateTemporary(scratchDirectory))
	if err != nil {
		return err
	}
	p.timeline = timeline
	err = action(p)
	return errors.Join(err, p.close(false))
}
