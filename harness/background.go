package harness

import (
	"context"
	"sync"
	"time"
)

// gracePeriod is the time allowed after cancellation for recording and pushing results.
const gracePeriod = 20 * time.Second

// RepeatInBackground calls action every interval until ctx is canceled. stop cancels action's context, and waits for a call in progress.
func RepeatInBackground(ctx context.Context, interval time.Duration, action func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var group sync.WaitGroup
	group.Go(func() {
		for ticks := time.Tick(interval); ; action(ctx) {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
		}
	})
	return func() { cancel(); group.Wait() }
}

// WithGracePeriod returns a context that is canceled gracePeriod after ctx is.
func WithGracePeriod(ctx context.Context) (context.Context, context.CancelFunc) {
	graceCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(gracePeriod, cancel) })
	return graceCtx, func() { stop(); cancel() }
}
