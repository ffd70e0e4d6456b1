package calls

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"spiral/events"
	"spiral/gateway/providers/provider"
	"spiral/store/retry"
)

// flexRetryPolicy retries a flex request that the provider has no capacity for, for about an hour.
var flexRetryPolicy = retry.Policy{MaxAttempts: 20, InitialDelay: time.Second, Multiplier: 2, MaxDelay: 5 * time.Minute, Jitter: 0.25}

// errTierRefused means that the provider does not offer the reserved tier for the model. The call is repeated at the standard
// tier, with a new reservation.
var errTierRefused = errors.New("the provider refused the discounted tier")

type economyKey struct{}

// WithEconomy returns a context whose text calls use each model's discounted tier, if it has one.
func WithEconomy(ctx context.Context) context.Context {
	return context.WithValue(ctx, economyKey{}, true)
}

func isEconomy(ctx context.Context) bool { return ctx.Value(economyKey{}) != nil }

// selectEconomyTier returns the model's discounted tier, or the standard tier if it has none or the provider refused it.
func (m *TextModel) selectEconomyTier() events.ServiceTier {
	if m.isTierRefused.Load() {
		return ""
	}
	return m.Features.EconomyTier
}

// sendAtFlexTier calls send until the provider has capacity. The refusals are free, so they share one reservation.
func (m *TextModel) sendAtFlexTier(ctx context.Context, send func() exchange) (result exchange) {
	err := retry.Do(ctx, flexRetryPolicy, func() error {
		result = send()
		if failure, ok := errors.AsType[*provider.Error](result.err); ok && failure.Kind == provider.Busy && failure.Unbilled && !result.reply.Progress.Unsent {
			if failure.RetryAfter > 0 {
				return retry.MarkTransientAfter(min(failure.RetryAfter, flexRetryPolicy.MaxDelay), failure)
			}
			return retry.MarkTransient(failure)
		}
		return nil
	})
	if err != nil && ctx.Err() != nil {
		return newUnsentExchange(ctx.Err())
	}
	if result.refusesTier() {
		m.isTierRefused.Store(true)
		return newUnsentExchange(errTierRefused)
	}
	// Stop requesting a tier that the provider ignores, because its reservations would be too low.
	if result.reply.IsStandardTier {
		m.isTierRefused.Store(true)
	}
	return result
}

// refusesTier reports whether the provider refused the request's tier field.
func (e *exchange) refusesTier() bool {
	failure, ok := errors.AsType[*provider.Error](e.err)
	if !ok || failure.Kind != provider.Invalid || !failure.Unbilled {
		return false
	}
	message := strings.ToLower(failure.Message)
	return strings.Contains(message, "tier") || strings.Contains(message, "flex")
}

// callLimiter limits the synchronous calls of an economy run, whose scheduler starts more wakes than the council's concurrency.
// The zero value is ready for use.
type callLimiter struct {
	mu          sync.Mutex
	activeCount int
	callEnded   chan struct{}
}

// acquireSlot waits until fewer than limit calls are active. The caller must then call releaseSlot.
func (l *callLimiter) acquireSlot(ctx context.Context, limit int) error {
	for {
		l.mu.Lock()
		if l.activeCount < limit {
			l.activeCount++
			l.mu.Unlock()
			return nil
		}
		if l.callEnded == nil {
			l.callEnded = make(chan struct{})
		}
		callEnded := l.callEnded
		l.mu.Unlock()
		select {
		case <-callEnded:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (l *callLimiter) releaseSlot() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.activeCount--; l.callEnded != nil {
		close(l.callEnded)
		l.callEnded = nil
	}
}

// callWithEconomy executes c at the model's discounted tier, and at the standard tier if there is none.
func (t *TextCall) callWithEconomy(ctx context.Context, c *call, model *TextModel) (settlement events.ID, err error) {
	defer func() {
		if model.isTierRefused.Load() && !model.isRefusalReported.Swap(true) && c.OnTierRefused != nil {
			c.OnTierRefused(t.Request.Model)
		}
	}()
	if t.tier = model.selectEconomyTier(); t.tier == events.BatchTier {
		if settlement, err = c.executeCall(ctx); !errors.Is(err, errTierRefused) {
			return settlement, err
		}
	}
	if err := c.limiter.acquireSlot(ctx, c.gateway.State().Council().Concurrency); err != nil {
		return events.ID{}, err
	}
	defer c.limiter.releaseSlot()
	for {
		t.tier = model.selectEconomyTier()
		if settlement, err = c.executeCall(ctx); t.tier == "" || !errors.Is(err, errTierRefused) {
			return settlement, err
		}
	}
}
