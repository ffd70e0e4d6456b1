package calls

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"spiral/gateway/providers/provider"
	"spiral/store/retry"
)

const (
	initialBusyDelay = time.Second
	// maxBusyDelay is the longest Retry-After delay that is honored. A longer delay is treated as an exhausted quota.
	maxBusyDelay = 5 * time.Minute
	// maxBusyRounds is the number of consecutive rounds of busy errors that opens the circuit.
	maxBusyRounds = 6
)

// circuitBreaker delays or stops all calls to one language model together. The zero value is ready for use.
type circuitBreaker struct {
	mu             sync.Mutex
	notBefore      time.Time
	busyRoundCount int
	// cause is the error that opened the circuit, or nil.
	cause *provider.Error
}

// waitUntilReady blocks until notBefore. If the circuit is open, it immediately returns the error that opened the circuit.
func (b *circuitBreaker) waitUntilReady(ctx context.Context) (*provider.Error, error) {
	for {
		b.mu.Lock()
		delay, cause := time.Until(b.notBefore), b.cause
		b.mu.Unlock()
		if cause != nil || delay <= 0 {
			return cause, ctx.Err()
		}
		if err := retry.Sleep(ctx, delay+rand.N(delay/4+1)); err != nil {
			return nil, err
		}
	}
}

// recordResult reports whether failure, which is nil for a success, opened the circuit. startTime is when the call began.
func (b *circuitBreaker) recordResult(startTime time.Time, failure *provider.Error) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case failure == nil:
		b.busyRoundCount = 0
	case failure.Kind == provider.Busy:
		// Count concurrent failures as one round, so that they double the delay only once.
		if startTime.After(b.notBefore) || b.busyRoundCount == 0 {
			b.busyRoundCount++
		}
		delay := failure.RetryAfter
		if delay <= 0 {
			delay = initialBusyDelay << (min(b.busyRoundCount, maxBusyRounds) - 1)
		}
		if retryTime := time.Now().Add(delay); retryTime.After(b.notBefore) {
			b.notBefore = retryTime
		}
		if b.busyRoundCount >= maxBusyRounds || delay > maxBusyDelay {
			b.cause = failure
		}
	case failure.Kind != provider.TooLong && failure.Kind != provider.Invalid && failure.Kind != provider.Canceled:
		b.cause = failure
	}
	return failure != nil && b.cause == failure
}
