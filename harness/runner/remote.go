package runner

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"spiral/events/state"
	"spiral/gateway/remote"
	"spiral/gateway/review"
)

// closeTimeout limits the time that Close spends releasing the lease and pushing.
const closeTimeout = 20 * time.Second

// RemoteSession synchronizes a run with the project's remote and its review.
type RemoteSession struct {
	Remote *remote.Remote
	Lease  *remote.Lease
	// Reviews is nil if the timeline has no reviews.
	Reviews *review.Manager
	// OnSubmitted and OnError may be called from any goroutine.
	OnSubmitted func(review.SubmitResult)
	OnError     func(error)

	mu        sync.Mutex
	lastError atomic.Pointer[string]
}

// ReportError passes err to OnError, unless err is nil, a cancellation, or a repeat of the previous error.
func (s *RemoteSession) ReportError(err error) {
	if err == nil || errors.Is(err, context.Canceled) {
		return
	}
	if previousMessage := s.lastError.Swap(new(err.Error())); previousMessage == nil || *previousMessage != err.Error() {
		s.OnError(err)
	}
}

// Open pulls before a run starts. It fails if another machine holds the lease, unless shouldTakeOver is set; other errors are
// only reported.
func (s *RemoteSession) Open(ctx context.Context, shouldTakeOver bool) error {
	report, err := s.Remote.PullEvents(ctx)
	pullErr := err
	if err == nil {
		pullErr = report.CheckPushable()
	}
	if shouldTakeOver && s.Lease.CheckCompetingClaim() != nil {
		if pullErr != nil {
			return pullErr
		}
		if err := s.Lease.TakeOverClaim(ctx); err != nil {
			return err
		}
	}
	if s.ReportError(pullErr); s.Lease.CheckCompetingClaim() != nil {
		return s.Lease.CheckCompetingClaim()
	}
	if err == nil && s.Reviews != nil {
		s.ReportError(s.Reviews.PollReview(ctx))
	}
	return ctx.Err()
}

// Sync pulls, updates the review and pushes. If isIdle is set, it first releases the lease.
func (s *RemoteSession) Sync(ctx context.Context, isIdle bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Report an error only if ctx is not canceled.
	if err := s.pullAndPush(ctx, isIdle); err == nil {
		s.lastError.Store(nil)
	} else if ctx.Err() == nil {
		s.ReportError(err)
	}
}

func (s *RemoteSession) pullAndPush(ctx context.Context, isIdle bool) error {
	if isIdle {
		if err := s.Lease.ReleaseClaim(ctx); err != nil {
			return err
		}
	}
	headBeforePull := s.Remote.Gateway.State().Head()
	report, err := s.Remote.PullEvents(ctx)
	if err != nil {
		return err
	}
	if err := report.CheckPushable(); err != nil {
		return err
	}
	reviewErr := s.UpdateReview(ctx, isIdle, headBeforePull)
	// Push the log even if UpdateReview failed, as it does when the forge's API is unavailable.
	pushErr := s.Remote.SyncIfUnpushed(ctx)
	return cmp.Or(reviewErr, pushErr)
}

// UpdateReview records new review comments, keeps the README current, and submits the work if a submission is due.
func (s *RemoteSession) UpdateReview(ctx context.Context, isIdle bool, headBeforePull state.Head) error {
	if s.Reviews == nil {
		return nil
	}
	if err := s.Reviews.PollReview(ctx); err != nil {
		return err
	}
	isReviewDue := s.Reviews.IsReviewDue(isIdle && s.Remote.Gateway.State().Head() == headBeforePull)
	// Update the README first, so that one push has both it and the submission.
	if isIdle || isReviewDue {
		s.ReportError(s.Reviews.UpdateReadme(ctx))
	}
	if !isReviewDue {
		return nil
	}
	submission, err := s.Reviews.SubmitReview(ctx)
	if submission.IsChanged {
		s.OnSubmitted(submission)
	}
	return err
}

// Close releases the lease and pushes, even if ctx is canceled. It returns the number of unpushed events.
func (s *RemoteSession) Close(ctx context.Context) (unpushedCount int64, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	if err := s.Lease.ReleaseClaim(ctx); err != nil {
		return 0, err
	}
	s.ReportError(s.Remote.SyncIfUnpushed(ctx))
	return s.Remote.CountUnpushed(context.WithoutCancel(ctx))
}
