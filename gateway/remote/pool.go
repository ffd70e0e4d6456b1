package remote

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/store/retry"
)

const (
	// pushDelay is how long a scheduled push waits, so that a paid response shares a push with the wake's next event.
	pushDelay = 100 * time.Millisecond
	// maxRetryDelay is the longest delay between retries during an outage.
	maxRetryDelay = 10 * time.Second
)

// Pool is one worker's connection to a remote that several workers write to concurrently. Requests made during a push or a fetch
// are coalesced into the next push or fetch, and operations are retried during an outage.
type Pool struct {
	Remote *Remote
	// Lease is the claim that all workers share.
	Lease *Lease
	// OnRetry is called with each outage error before the retry.
	OnRetry func(error)

	lifetimeCtx                    context.Context
	semaphore                      chan struct{}
	pushCounter, pullCounter       attemptCounter
	isPushScheduled, isUnreachable atomic.Bool
}

// attemptCounter numbers attempts, so that a caller can tell whether an attempt that started after its request has succeeded.
type attemptCounter struct {
	startedCount         atomic.Int64
	lastSucceededAttempt int64
}

// NewPool returns a Pool whose background pushes stop when lifetimeCtx is done.
func NewPool(lifetimeCtx context.Context, r *Remote) *Pool {
	return &Pool{Remote: r, Lease: &Lease{Remote: r, machineKey: workersMachineKey}, lifetimeCtx: lifetimeCtx, semaphore: make(chan struct{}, 1)}
}

// PushEvents returns once the remote has every event appended locally.
func (p *Pool) PushEvents(ctx context.Context) error {
	return p.runCoalesced(ctx, &p.pushCounter, func() error { return p.Remote.pushOptimistically(ctx) })
}

// SchedulePush calls PushEvents in the background after pushDelay.
func (p *Pool) SchedulePush() {
	if !p.isPushScheduled.Swap(true) {
		time.AfterFunc(pushDelay, func() {
			p.isPushScheduled.Store(false)
			_ = p.PushEvents(p.lifetimeCtx) // ignore the error: a caller that needs these events pushed calls PushEvents and receives it
		})
	}
}

// PullEvents receives every event that the remote has at the time of the call.
func (p *Pool) PullEvents(ctx context.Context) error {
	return p.runCoalesced(ctx, &p.pullCounter, func() error { return p.Remote.pullAndCheckPushable(ctx) })
}

// EnsureEvents pulls only if the timeline lacks one of ids.
func (p *Pool) EnsureEvents(ctx context.Context, ids ...events.ID) error {
	isMissing := func(id events.ID) bool {
		_, exists := p.Remote.Gateway.State().GetEvent(id)
		return !exists && !id.IsZero()
	}
	if !slices.ContainsFunc(ids, isMissing) {
		return nil
	}
	return p.runCoalesced(ctx, new(attemptCounter), func() error {
		if !slices.ContainsFunc(ids, isMissing) {
			return nil
		}
		return p.Remote.pullAndCheckPushable(ctx)
	})
}

// Close waits for a push in progress. lifetimeCtx must be done.
func (p *Pool) Close() { p.semaphore <- struct{}{} }

// IsUnreachable reports whether the last attempt to reach the remote failed.
func (p *Pool) IsUnreachable() bool { return p.isUnreachable.Load() }

func (p *Pool) runCoalesced(ctx context.Context, counter *attemptCounter, operation func() error) error {
	initialStartedCount := counter.startedCount.Load()
	select {
	case p.semaphore <- struct{}{}:
		defer func() { <-p.semaphore }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if counter.lastSucceededAttempt > initialStartedCount {
		return nil
	}
	attemptCount := 0
	return retry.Do(ctx, retry.Policy{InitialDelay: 100 * time.Millisecond, Multiplier: 2, MaxDelay: maxRetryDelay}, func() error {
		attemptCount++
		if err := ctx.Err(); err != nil {
			return err
		}
		attempt := counter.startedCount.Add(1)
		err := operation()
		_, isOutage := errors.AsType[*UnreachableError](err)
		p.isUnreachable.Store(isOutage)
		// Retry a refusal up to maxAttempts times, because a push that loses a race is also reported as a refusal.
		switch kind := fault.FindKind(err); {
		case err == nil:
			counter.lastSucceededAttempt = attempt
			return nil
		case isOutage:
			p.OnRetry(err)
		case kind != fault.Refused || attemptCount >= maxAttempts:
			return err
		}
		return retry.MarkTransient(err)
	})
}

// workersMachineKey is the machine key under which all workers claim a timeline. Their claim excludes embedded runners and has
// no allowance, because each reservation is pushed before its call and so cannot be lost.
var workersMachineKey = events.NewKey("workers")

// ErrUnclaimed means that a call cannot start, because the worker pool holds no claim on the timeline.
var ErrUnclaimed = errors.New("the workers have no claim on the timeline")

// CoversCall reports whether the workers' claim has enough time left for a call.
func (p *Pool) CoversCall(s *state.State, _ state.Usage) bool { return hasWorkersClaim(s, claimMargin) }

func hasWorkersClaim(s *state.State, minRemainingTime time.Duration) bool {
	claim, hasClaim := s.GetActiveClaim()
	return hasClaim && claim.Machine == workersMachineKey && time.Until(claim.ExpiresAt) > minRemainingTime
}

// ExtendClaim only pulls and checks for the workers' claim, because only the scheduler creates that claim.
func (p *Pool) ExtendClaim(ctx context.Context, requiredUsage state.Usage) (hasNewEvents bool, err error) {
	if err = p.PullEvents(ctx); err == nil && !p.CoversCall(p.Remote.Gateway.State(), requiredUsage) {
		err = ErrUnclaimed
	}
	return true, err
}

// RenewClaim appends the workers' claim, unless the active claim has more than half of claimDuration left. The claim takes
// effect once it is pushed.
func (p *Pool) RenewClaim(ctx context.Context) error {
	l, g := p.Lease, p.Remote.Gateway
	if hasWorkersClaim(g.State(), claimDuration/2) {
		return nil
	}
	if l.CheckFunding != nil {
		if err := l.CheckFunding(ctx); err != nil {
			return err
		}
	}
	return g.Append(ctx, func(tx *gateway.Tx) (err error) {
		if err = l.checkCompetingClaimIn(tx.State()); err == nil {
			_, err = tx.Add(l.draftClaim(tx.State(), state.Usage{}))
		}
		return err
	})
}

// IsClaimForfeited reports whether another machine has ended the workers' claim.
func (p *Pool) IsClaimForfeited() bool {
	return p.Remote.Gateway.State().HasForfeited(workersMachineKey)
}

// TransferToWorkers prepares the timeline for workers: it releases this machine's claim and pushes all local events.
func (l *Lease) TransferToWorkers(ctx context.Context, shouldTakeOver bool) error {
	if err := l.Remote.pullAndCheckPushable(ctx); err != nil {
		return err
	}
	if claim, _ := l.Remote.Gateway.State().GetActiveClaim(); claim.Machine != workersMachineKey && l.CheckCompetingClaim() != nil {
		if !shouldTakeOver {
			return l.CheckCompetingClaim()
		}
		if err := l.TakeOverClaim(ctx); err != nil {
			return err
		}
	}
	if err := l.ReleaseClaim(ctx); err != nil {
		return err
	}
	return l.Remote.SyncIfUnpushed(ctx)
}
