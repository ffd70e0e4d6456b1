package forge

import (
	"context"
	"errors"
	"fmt"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/store/retry"
)

// Push is a forge's record that an account moved a branch. Before is zero for a new branch. After is zero for a deleted branch.
type Push struct {
	Login         string
	Before, After events.Hash
}

// FindPusher returns the account whose push added commit to a branch, or "". pushes must list the branch's pushes, newest first.
func FindPusher[C comparable](commit events.Hash, pushes PageFunc[Push, C], isDescendant func(tip events.Hash) (bool, error)) (string, error) {
	containsByTip := map[events.Hash]bool{commit: true, {}: false}
	containsCommit := func(tip events.Hash) (bool, error) {
		if hasCommit, ok := containsByTip[tip]; ok {
			return hasCommit, nil
		}
		hasCommit, err := isDescendant(tip)
		containsByTip[tip] = hasCommit
		return hasCommit, err
	}
	for push, err := range IterateItems(pushes) {
		if err != nil {
			return "", err
		}
		isInNewTip, err := containsCommit(push.After)
		isInOldTip := false
		if err == nil && isInNewTip {
			isInOldTip, err = containsCommit(push.Before)
		}
		switch {
		case errors.Is(err, ErrNotFound) || errors.Is(err, ErrRejected):
			// The forge lacks one of the commits, so the pusher cannot be determined.
			return "", nil
		case err != nil:
			return "", UnwrapError(err)
		case isInNewTip && !isInOldTip:
			return push.Login, nil
		}
	}
	return "", nil
}

// WaitUntil polls isVisible with exponential backoff, because a forge processes pushes and computes diffs asynchronously.
func WaitUntil(ctx context.Context, description string, isVisible func() (bool, error)) error {
	return retry.Do(ctx, retry.Policy{MaxAttempts: 10, InitialDelay: 100 * time.Millisecond, Multiplier: 2}, func() error {
		if isDone, err := isVisible(); isDone || err != nil {
			return UnwrapError(err)
		}
		return retry.MarkTransient(fault.New(fault.Failed, "timed out waiting for the forge to show %s", description).WithHint("Try again: the branch has moved, or the forge has not processed the push yet."))
	})
}

// WaitForHead waits until the forge reports the pull request at pull.Head.
func WaitForHead(ctx context.Context, pull *PullRequest, isVisible func() (bool, error)) error {
	return WaitUntil(ctx, fmt.Sprintf("pull request %d at commit %s", pull.Number, pull.Head.Short()), isVisible)
}
