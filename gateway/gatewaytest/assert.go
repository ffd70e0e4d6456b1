package gatewaytest

import (
	"errors"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway"
	"spiral/store/keys"
)

// RequireFault fails the test unless err is an error of the given kind whose remedy has each of steps.
func RequireFault(t testing.TB, err error, kind fault.Kind, steps ...fault.Action) {
	t.Helper()
	if err == nil || fault.FindKind(err) != kind {
		t.Fatalf("got error %v of kind %d, expected one of kind %d", err, fault.FindKind(err), kind)
	}
	for _, step := range steps {
		if remedy := fault.FindRemedy(err); !remedy.Has(step) {
			t.Fatalf("error %q has the remedy %+v, expected the step %s", err, remedy, step)
		}
	}
}

// RequireSecretError fails the test unless err is a refusal of secret that does not quote it. It returns the cause.
func RequireSecretError(t testing.TB, err error, secret string) *keys.SecretError {
	t.Helper()
	RequireFault(t, err, fault.Refused)
	cause, found := errors.AsType[*keys.SecretError](err)
	if !found || strings.Contains(err.Error(), secret) {
		t.Fatalf("got error %q, expected a SecretError without the secret", err)
	}
	return cause
}

// ListEvents returns the events of the timeline whose payload has type P, newest first.
func ListEvents[P events.Payload](t testing.TB, g *gateway.Gateway) (matchingEvents []events.Event) {
	t.Helper()
	for commit := g.State().Head().Commit; !commit.IsZero(); {
		entry, parent, err := g.ReadEntry(commit)
		Must(t, err)
		if _, isMatch := entry.Payload.(P); isMatch {
			matchingEvents = append(matchingEvents, entry.Event)
		}
		commit = parent
	}
	return matchingEvents
}
