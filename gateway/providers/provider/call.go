package provider

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"
)

const (
	// defaultIdleTimeout limits the time without received data. A reasoning or local model can send nothing for minutes.
	defaultIdleTimeout = 10 * time.Minute
	// FlexQueueTimeout is how long a provider may queue a flex request. It is added to the idle timeout.
	FlexQueueTimeout = 15 * time.Minute
	// callTimeout limits a whole call, because a server can keep a stalled stream open indefinitely with comment lines.
	callTimeout = 2 * time.Hour
)

var (
	errStalled     = errors.New("idle timeout: the server stopped sending")
	errCallTimeout = errors.New("the call timed out before the answer ended")
)

type (
	callKey struct{}
	idleKey struct{}
)

// WithIdleTimeout returns a context whose calls fail if the server sends nothing for timeout.
func WithIdleTimeout(ctx context.Context, timeout time.Duration) context.Context {
	return context.WithValue(ctx, idleKey{}, timeout)
}

// Call is one HTTP exchange in progress, in which a provider accumulates its reply.
type Call struct {
	// Reply.Stop stays empty until the server sends a stop reason. AppendText accumulates Reply.Text.
	Reply Reply
	// JSONBody is the body of a server that answered with plain JSON. The SDK then sees an empty stream.
	JSONBody []byte

	// passesJSON is true if a plain JSON body is left for the SDK to read.
	passesJSON bool
	// status is the HTTP status of the last response.
	status         int
	text           strings.Builder
	onStart        func()
	onText         func(string)
	resetIdleTimer func()
	// firstTextAt is the time at which the first text chunk was received.
	firstTextAt time.Time
	// hasDialed is set once the transport requests a connection, and hasConnected once the request may have reached the server.
	hasDialed, hasConnected atomic.Bool
	responseErr             *Error
	readErr                 error
}

// RunExchange calls sendRequest, which must make one request through NewHTTPClient with the given context. It converts the
// outcome to the results of Provider.SendPrompt.
func RunExchange(ctx context.Context, prompt *Prompt, sendRequest func(context.Context, *Call) error) (Reply, error) {
	timeout, ok := ctx.Value(idleKey{}).(time.Duration)
	if !ok {
		timeout = defaultIdleTimeout
	}
	if prompt.IsFlex {
		timeout += FlexQueueTimeout
	}
	exchangeCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	idleTimer := time.AfterFunc(timeout, func() { cancel(errStalled) })
	defer idleTimer.Stop()
	defer time.AfterFunc(callTimeout, func() { cancel(errCallTimeout) }).Stop()

	call := &Call{onStart: prompt.OnStart, onText: prompt.OnText, resetIdleTimer: func() { idleTimer.Reset(timeout) }}
	err := sendRequest(context.WithValue(exchangeCtx, callKey{}, call), call)
	call.Reply.Text, call.Reply.Progress.Unsent = call.Text(), !call.hasConnected.Load()
	if call.Reply.Usage != nil {
		call.Reply.Progress = Progress{}
	}
	if failure, ok := errors.AsType[*Error](err); ok {
		return call.Reply, failure
	}
	switch {
	case call.responseErr != nil:
		return call.Reply, call.responseErr
	case call.Reply.Stop != "":
		// Return a complete answer even if the connection then failed, because the answer is billed.
		return call.Reply, nil
	case ctx.Err() != nil:
		return call.Reply, ctx.Err()
	case call.JSONBody != nil && call.readErr == nil && call.Reply.Usage == nil && call.Reply.Progress == Progress{}:
		return call.Reply, NewNotAPIError("JSON that holds no answer")
	}
	return call.Reply, call.newIncompleteError(context.Cause(exchangeCtx), call.readErr, err)
}

// MarkStarted reports that the model's response has begun. Calls after the first have no effect.
func (c *Call) MarkStarted() {
	if c.onStart != nil {
		c.onStart()
		c.onStart = nil
	}
}

// AppendText adds a chunk to the answer.
func (c *Call) AppendText(chunk string) {
	if chunk == "" {
		return
	}
	now := time.Now()
	if c.firstTextAt.IsZero() {
		c.firstTextAt = now
	}
	c.Reply.Progress.StreamingTime = now.Sub(c.firstTextAt)
	c.CountOutput(chunk)
	c.text.WriteString(chunk)
	if c.onText != nil {
		c.onText(chunk)
	}
}

// CountOutput records billed output that is not part of the answer's text, such as thinking.
func (c *Call) CountOutput(chunk string) { c.Reply.Progress.OutputBytes += int64(len(chunk)) }

// Text returns the answer's accumulated text.
func (c *Call) Text() string { return c.text.String() }

// DiscardText clears the answer's accumulated text. The discarded text still counts in Progress.OutputBytes.
func (c *Call) DiscardText() { c.text.Reset() }

// newIncompleteError returns the error of a call without a stop reason, from the first non-nil cause.
func (c *Call) newIncompleteError(causes ...error) *Error {
	failure := &Error{Kind: Busy, Message: "the stream ended before the answer did", Unbilled: !c.hasConnected.Load()}
	for _, cause := range causes {
		if cause != nil {
			failure.Message = TruncateMessage(cause.Error())
			if !c.hasDialed.Load() {
				failure.Kind = Invalid
			} else if isTLSError(cause) {
				failure.Kind = WrongServer
			}
			break
		}
	}
	return failure
}
