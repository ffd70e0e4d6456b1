// Package calls executes model calls. Text and media calls use the same steps: reuse a recorded result, or else price, reserve,
// submit, settle and retry. The reservation is durable before the call starts, and the result is durable before it is used, so a
// crash loses at most the calls in flight.
package calls

import (
	"context"
	"sync"

	"spiral/events"
)

// Options are the optional parts of an Executor.
type Options struct {
	// CaptureContent adds prompts and answers to trace spans.
	CaptureContent bool
	// Pool is nil unless the process is one of several workers that spend concurrently.
	Pool Pool
	// FindAnswer, if set, looks up the answer to a request on the project's other timelines.
	FindAnswer func(ctx context.Context, request events.Hash) (text string, found bool)
	// OnBatchWait, if set, is called when the process begins to wait for a provider's batch.
	OnBatchWait func(model, batchID string)
	// OnTierRefused, if set, is called once for a model whose provider refuses or ignores its discounted tier.
	OnTierRefused func(model string)
}

// Executor makes the calls of one process. Create it with [NewExecutor].
type Executor struct {
	Options
	lease Lease
	// replaySession is nil unless the Executor was created by ForReplay.
	replaySession *ReplaySession
	inFlight      inFlightCalls
	limiter       callLimiter
}

// NewExecutor returns an Executor that spends only what lease permits. A project without a remote passes [NoRemote], and a
// command that must not spend passes [NoSpending]. It panics if lease is nil.
func NewExecutor(lease Lease, options Options) *Executor {
	if lease == nil {
		panic("calls.NewExecutor: lease is nil")
	}
	return &Executor{Options: options, lease: lease}
}

// ForReplay returns an Executor with the same lease and options, whose calls belong to session.
func (e *Executor) ForReplay(session *ReplaySession) *Executor {
	return &Executor{Options: e.Options, lease: e.lease, replaySession: session}
}

// inFlightCalls counts the reservations that this process will settle, which can free part of a cap.
type inFlightCalls struct {
	mu        sync.Mutex
	count     int
	callEnded chan struct{}
}

func (f *inFlightCalls) addCall() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.count++
}

func (f *inFlightCalls) removeCall() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.count--; f.callEnded != nil {
		close(f.callEnded)
		f.callEnded = nil
	}
}

// watchNextEnd returns a channel that is closed when the next call ends, or nil if no call is in flight.
func (f *inFlightCalls) watchNextEnd() <-chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.count > 0 && f.callEnded == nil {
		f.callEnded = make(chan struct{})
	}
	return f.callEnded
}
