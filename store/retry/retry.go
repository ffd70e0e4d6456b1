// Package retry repeats an operation that fails transiently, and parses the delay that a server asks for.
package retry

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v7"
)

// Policy limits the attempts of an operation, and sets the delays between them.
type Policy struct {
	// MaxAttempts includes the first attempt. Zero means no limit.
	MaxAttempts uint
	// InitialDelay is the delay after the first failure. Zero disables all delays.
	InitialDelay time.Duration
	// Multiplier is the factor by which the delay grows after each failure. Zero keeps the delay constant.
	Multiplier float64
	// MaxDelay is the maximum delay between attempts. Zero means no limit.
	MaxDelay time.Duration
	// Jitter is the fraction, from 0 to 1, by which a delay varies at random.
	Jitter float64
}

type transientError struct{ error }

// MarkTransient marks err for a retry after the policy's next delay. MarkTransient(nil) is nil.
func MarkTransient(err error) error {
	if err == nil {
		return nil
	}
	return transientError{err}
}

// MarkTransientAfter marks err for a retry after delay, instead of the policy's next delay.
func MarkTransientAfter(delay time.Duration, err error) error {
	return transientError{backoff.RetryAfter(delay, err)}
}

// Do calls operation at least once, and again while it returns the result of [MarkTransient] or [MarkTransientAfter].
// It returns the last error without that mark, or ctx.Err() if ctx ends before a retry.
func Do(ctx context.Context, policy Policy, operation func() error) error {
	var delays backoff.BackOff = new(backoff.ZeroBackOff)
	if policy.InitialDelay > 0 {
		delays = &backoff.ExponentialBackOff{
			InitialInterval: policy.InitialDelay, Multiplier: policy.Multiplier, MaxInterval: policy.MaxDelay, RandomizationFactor: policy.Jitter,
		}
	}
	_, err := backoff.Retry(ctx, func() (_ struct{}, err error) {
		err = operation()
		if transientErr, ok := errors.AsType[transientError](err); ok {
			return struct{}{}, transientErr.error
		}
		return struct{}{}, backoff.Permanent(err)
	}, backoff.WithBackOff(delays), backoff.WithMaxTries(policy.MaxAttempts), backoff.WithMaxElapsedTime(0))
	switch retryErr := backoff.AsRetryError(err); {
	case retryErr == nil:
		return nil
	case errors.Is(retryErr.Cause, backoff.ErrPermanent) || errors.Is(retryErr.Cause, backoff.ErrExhausted):
		return retryErr.LastErr
	default:
		return ctx.Err()
	}
}

// Sleep returns nil after delay, or ctx.Err() if ctx ends first.
func Sleep(ctx context.Context, delay time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(delay):
		return nil
	}
}
