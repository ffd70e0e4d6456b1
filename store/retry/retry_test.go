package retry_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"spiral/store/retry"
)

var errBusy, errDenied = errors.New("busy"), errors.New("denied")

func TestDo(t *testing.T) {
	const second = time.Second
	transientBusyErr, doublingPolicy := retry.MarkTransient(errBusy), retry.Policy{MaxAttempts: 5, InitialDelay: second, Multiplier: 2, MaxDelay: 3 * second}
	for name, test := range map[string]struct {
		policy retry.Policy
		// results holds the error that each attempt returns. The last element is repeated for any further attempts.
		results     []error
		expectedErr error
		// expectedStarts are the attempts' start times in seconds.
		expectedStarts []time.Duration
	}{
		"success":              {doublingPolicy, []error{retry.MarkTransient(nil)}, nil, []time.Duration{0}},
		"permanent error":      {doublingPolicy, []error{transientBusyErr, errDenied}, errDenied, []time.Duration{0, 1}},
		"attempts exhausted":   {doublingPolicy, []error{transientBusyErr}, errBusy, []time.Duration{0, 1, 3, 6, 9}},
		"no delay":             {retry.Policy{MaxAttempts: 3}, []error{transientBusyErr}, errBusy, []time.Duration{0, 0, 0}},
		"requested delay":      {doublingPolicy, []error{retry.MarkTransientAfter(40*second, errBusy), nil}, nil, []time.Duration{0, 40}},
		"requested, exhausted": {retry.Policy{MaxAttempts: 2}, []error{retry.MarkTransientAfter(second, errBusy)}, errBusy, []time.Duration{0, 1}},
		"context ends":         {retry.Policy{InitialDelay: 1000 * second}, []error{transientBusyErr}, context.DeadlineExceeded, []time.Duration{0, 1000, 2000, 3000}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeoutCause(t.Context(), time.Hour, errDenied)
				defer cancel()
				var startTimes []time.Duration
				start := time.Now()
				err := retry.Do(ctx, test.policy, func() error {
					startTimes = append(startTimes, time.Since(start)/second)
					return test.results[min(len(startTimes), len(test.results))-1]
				})
				if err != test.expectedErr || !slices.Equal(startTimes, test.expectedStarts) { //nolint:errorlint // the error must not be wrapped
					t.Errorf("got %v after attempts at %d, expected %v after %d", err, startTimes, test.expectedErr, test.expectedStarts)
				}
			})
		})
	}
}

func TestSleepEndsWithTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := retry.Sleep(ctx, time.Second); err != nil {
			t.Errorf("a sleep within the deadline returned %v", err)
		}
		if err := retry.Sleep(ctx, time.Hour); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a sleep beyond the deadline returned %v", err)
		}
	})
}

const serverDate = "Wed, 21 Oct 2015 07:28:00 GMT"

func parseHeaders(retryAfter, milliseconds, date string) (time.Duration, bool) {
	return retry.ParseRetryAfter(http.Header{"Retry-After": {retryAfter}, "Retry-After-Ms": {milliseconds}, "Date": {date}})
}

func TestParseRetryAfter(t *testing.T) {
	for _, test := range []struct {
		retryAfter, milliseconds string
		expected                 time.Duration
		expectedFound            bool
	}{
		{"", "", 0, false}, {"soon", "", 0, false}, {"-5", "", 0, false}, {"NaN", "", 0, false},
		{"0", "", 0, true}, {"120", "", 2 * time.Minute, true}, {"1.5", "", 1500 * time.Millisecond, true},
		{"1", "20", 20 * time.Millisecond, true}, {"1", "0", time.Second, true}, {"1e99", "", retry.MaxRequestedDelay, true},
		{"Wed, 21 Oct 2015 07:28:30 GMT", "", 30 * time.Second, true}, {"Wed, 21 Oct 2015 07:00:00 GMT", "", 0, true},
	} {
		if delay, found := parseHeaders(test.retryAfter, test.milliseconds, serverDate); delay != test.expected || found != test.expectedFound {
			t.Errorf("%+v: got %s, %t", test, delay, found)
		}
	}
}

func FuzzParseRetryAfter(f *testing.F) {
	f.Add("1e99", "Inf", "")
	f.Add("Fri, 31 Dec 9999 23:59:59 GMT", "-0", serverDate)
	f.Fuzz(func(t *testing.T, retryAfter, milliseconds, date string) {
		if delay, found := parseHeaders(retryAfter, milliseconds, date); delay < 0 || delay > retry.MaxRequestedDelay || !found && delay != 0 {
			t.Errorf("got %s, %t", delay, found)
		}
	})
}
