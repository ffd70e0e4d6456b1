package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"spiral/events/state"
	"spiral/events/table"
	"spiral/gateway/live"
)

// waitForEvent waits, without polling, until the timeline has a new event.
func (r *runner) waitForEvent(ctx context.Context, refChanges <-chan struct{}) error {
	head := r.Gateway.State().Head()
	checkoutErr, err := r.Gateway.UpdateCheckout(ctx)
	if checkoutErr != nil {
		r.reportProgress(Update{Problem: fmt.Errorf("the checkout was not updated: %w", checkoutErr)})
	}
	r.reportProgress(Update{IsIdle: true, Result: r.Result()})
	for err == nil && r.Gateway.State().Head() == head {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-refChanges:
			err = r.refreshAndRecordCommits(ctx)
		}
	}
	// The new event may have removed the blocker. If it has not, the next idle update reports it again.
	live.NewStream(r.Gateway).ReportProblem(nil)
	if r.options.ResetProviders != nil {
		r.options.ResetProviders()
		r.Blocked.RetryUnavailable()
	}
	return err
}

// refreshAndRecordCommits reads new events, and records plain commits on the branch. A commit that cannot be recorded is reported
// once, and the watch continues.
func (r *runner) refreshAndRecordCommits(ctx context.Context) error {
	if err := r.Gateway.Refresh(ctx); err != nil {
		return err
	}
	unrecordedCommits := r.Gateway.UnrecordedCommits()
	if unrecordedCommits == nil || unrecordedCommits.Tip() == r.rejectedCommit {
		return nil
	}
	err := r.options.RecordCommits(ctx)
	if err == nil || errors.Is(err, table.ErrCorrupt) {
		return err
	}
	r.rejectedCommit = unrecordedCommits.Tip()
	r.reportProgress(Update{Problem: err})
	return nil
}

// runAndSync alternates between running tasks and syncing with the remote, until the head no longer changes.
func (r *runner) runAndSync(ctx context.Context, refChanges <-chan struct{}) error {
	for syncedHead := (state.Head{}); ; syncedHead = r.Gateway.State().Head() {
		if err := r.runUntilIdle(ctx, refChanges); err != nil || r.options.Sync == nil || r.Gateway.State().Head() == syncedHead {
			return err
		}
		r.options.Sync(ctx, true)
	}
}

// syncInBackground calls Options.Sync periodically. stop waits for a sync in progress.
func (r *runner) syncInBackground(ctx context.Context) (stop func()) {
	if r.options.Sync == nil {
		return func() {}
	}
	stopSignal, doneSignal := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(doneSignal)
		for {
			select {
			case <-stopSignal:
				return
			case <-time.After(r.options.SyncInterval):
				r.options.Sync(ctx, false)
			}
		}
	}()
	return func() {
		close(stopSignal)
		<-doneSignal
	}
}
