package calls

import (
	"errors"
	"fmt"

	"spiral/events"
	"spiral/events/state"
	"spiral/gateway/providers/provider"
	"spiral/gateway/rules"
)

// ErrSuperseded means that other machines' events arrived during a wake, which must start again from the log.
var ErrSuperseded = errors.New("the wake was superseded by events from another machine")

// RejectedError reports a result that was received and may have been billed, but cannot be used.
type RejectedError struct{ Reason error }

func (e *RejectedError) Error() string { return e.Reason.Error() }
func (e *RejectedError) Unwrap() error { return e.Reason }

// ForbiddenError reports an answer that would violate a rule.
type ForbiddenError struct {
	*rules.Violation
	// AttemptedPayload is the payload of the event that the rule would deny.
	AttemptedPayload events.Payload
}

// UnavailableError reports a provider failure that would recur on every further call.
type UnavailableError struct {
	Model string
	// KeyVariable is the environment variable that holds the API key, or empty.
	KeyVariable string
	Cause       *provider.Error
}

func (e *UnavailableError) Error() string {
	return fmt.Sprintf("%s cannot be used (%v)", e.Model, e.Cause)
}

// UnknownOutcomeError is a paid media job that may or may not have been billed. Its reservation stays open.
type UnknownOutcomeError struct {
	Job   state.Job
	Cause error
}

func (e *UnknownOutcomeError) Error() string { return e.Cause.Error() }

// IsTooLong reports whether a call failed because its input exceeds the model's context window.
func IsTooLong(err error) bool { return hasKind(err, provider.TooLong) }

func hasKind(err error, kind provider.ErrorKind) bool {
	failure, ok := errors.AsType[*provider.Error](err)
	return ok && failure.Kind == kind
}

func isRejected(err error) bool {
	_, ok := errors.AsType[*RejectedError](err)
	return ok
}

// redactedError wraps cause with a redacted message, which is safe to record in the log.
type redactedError struct {
	message string
	cause   error
}

func (e *redactedError) Error() string { return e.message }
func (e *redactedError) Unwrap() error { return e.cause }
