// Package fault gives each error that a user may see a kind and a remedy.
//
// A remedy is a value, which each interface formats for its own users. Code below cmd never names a command or a flag:
//
//	fault.New(fault.Refused, "item %s is cancelled", name).WithStep(fault.RetryItem, name)
//
// A new step needs an Action in actions.go and its wording in render/terminal/remedies.go. A hint is prose that
// holds in every interface. No code may match or edit the text of an error: use errors.Is, FindKind or Remedy.Has.
package fault

import (
	"errors"
	"fmt"
	"slices"
)

// Kind classifies an error. Its value is the exit code of the command.
type Kind int

// The kinds of error.
const (
	Failed      Kind = 1
	Usage       Kind = 2
	Refused     Kind = 3
	Waiting     Kind = 4
	Interrupted Kind = 130
)

// Step is an action with its arguments.
type Step struct {
	Action    Action   `json:"action"`
	Arguments []string `json:"arguments,omitempty"`
}

// Remedy describes how a user can resolve an error. Hint is displayed before Steps.
type Remedy struct {
	Hint  string `json:"next,omitempty"`
	Steps []Step `json:"steps,omitempty"`
}

// NewRemedy returns a remedy of one step.
func NewRemedy(action Action, arguments ...string) Remedy {
	return Remedy{Steps: []Step{{action, arguments}}}
}

// IsZero reports whether the remedy has neither a hint nor a step.
func (r Remedy) IsZero() bool { return r.Hint == "" && len(r.Steps) == 0 }

// Has reports whether one of the steps is the given action.
func (r Remedy) Has(action Action) bool {
	return slices.ContainsFunc(r.Steps, func(step Step) bool { return step.Action == action })
}

// Error is a cause with its kind and remedy.
type Error struct {
	Kind   Kind
	Cause  error
	Remedy Remedy
}

// New returns an error of the given kind, whose cause is formatted as by fmt.Errorf.
func New(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Cause: fmt.Errorf(format, args...)}
}

// WithHint sets the remedy's hint, formatted as by fmt.Sprintf.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Remedy.Hint = fmt.Sprintf(format, args...)
	return e
}

// WithStep appends a step to the remedy.
func (e *Error) WithStep(action Action, arguments ...string) *Error {
	return e.WithSteps(Step{action, arguments})
}

// WithSteps appends steps to the remedy.
func (e *Error) WithSteps(steps ...Step) *Error {
	e.Remedy.Steps = slices.Concat(e.Remedy.Steps, steps)
	return e
}

// WithRemedy replaces the remedy.
func (e *Error) WithRemedy(remedy Remedy) *Error {
	e.Remedy = remedy
	return e
}

func (e *Error) Error() string { return e.Cause.Error() }
func (e *Error) Unwrap() error { return e.Cause }

// FindKind returns the kind of the outermost Error in the tree of err, or Failed if there is none.
func FindKind(err error) Kind {
	if faultErr, ok := errors.AsType[*Error](err); ok {
		return faultErr.Kind
	}
	return Failed
}

// FindRemedy returns the remedy of the outermost Error in the tree of err, or the zero Remedy if there is none.
func FindRemedy(err error) Remedy {
	if faultErr, ok := errors.AsType[*Error](err); ok {
		return faultErr.Remedy
	}
	return Remedy{}
}
