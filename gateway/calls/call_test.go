package calls_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/gateway/calls"
	"spiral/gateway/providers/provider"
)

func newBusyResponse(retryAfter time.Duration) response {
	return response{err: &provider.Error{Kind: provider.Busy, RetryAfter: retryAfter, Unbilled: true}}
}

func TestTheReservationIsDurableBeforeTheSubmission(t *testing.T) {
	runForTextAndMedia(t, func(t *testing.T, call callFunc) {
		f := newFixture(t, "10")
		var reservations []events.Entry
		f.onSubmit = func() { reservations = f.listEvents(events.BudgetReserved) }
		must(t, call(f, t.Context(), "boats"))
		if len(reservations) != 1 || reservations[0].Cost.USD != callPrice {
			t.Fatalf("at the submission, the log had the reservations %+v", reservations)
		}
		if settlements := f.listEvents(events.BudgetSpent); len(settlements) != 1 || settlements[0].Cause != reservations[0].ID {
			t.Errorf("the log has the settlements %+v", settlements)
		}
		f.expectTotals(1, callPrice)
		f.project.VerifyRepo()
	})
}

func TestACapStopsTheCallAndOpensOneAsk(t *testing.T) {
	runForTextAndMedia(t, func(t *testing.T, call callFunc) {
		f := newFixture(t, "1.5")
		must(t, call(f, t.Context(), "boats"))
		for _, prompt := range []string{"gulls", "nets"} {
			if capErr := expectError[*calls.CapError](t, call(f, t.Context(), prompt)); capErr.Scope != events.ProjectScope || !capErr.StillApplies(f.gateway.State()) {
				t.Errorf("got %+v", capErr)
			}
		}
		f.expectTotals(1, callPrice)
		if asks := slices.Collect(f.gateway.State().ListOpenAsks()); len(asks) != 1 {
			t.Errorf("got %d ASKs, expected 1", len(asks))
		}
	})
}

func TestACallWaitsForAReservationThatMayBeFreed(t *testing.T) {
	runForTextAndMedia(t, func(t *testing.T, call callFunc) {
		f := newFixture(t, "1.5", response{err: &calls.RejectedError{Reason: &provider.Error{Kind: provider.Invalid, Unbilled: true}}})
		secondResult := make(chan error, 1)
		f.onSubmit = func() {
			f.onSubmit = func() {}
			go func() { secondResult <- call(f, t.Context(), "gulls") }()
			select {
			case err := <-secondResult:
				t.Fatalf("the second call returned %v while the first held the cap", err)
			case <-time.After(100 * time.Millisecond):
			}
		}
		_ = expectError[*calls.RejectedError](t, call(f, t.Context(), "boats"))
		must(t, <-secondResult)
		f.expectTotals(2, callPrice)
	})
}

func TestNothingIsSpentWithoutTheLease(t *testing.T) {
	runForTextAndMedia(t, func(t *testing.T, call callFunc) {
		f := newFixture(t, "10")
		f.executor = calls.NewExecutor(calls.NoSpending, calls.Options{})
		_ = expectError[*calls.LeaseError](t, call(f, t.Context(), "boats"))
		f.expectTotals(0, 0)
	})
}

func TestAnExecutorRequiresALease(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("NewExecutor accepted a nil lease")
		}
	}()
	calls.NewExecutor(nil, calls.Options{})
}

// unreachablePool is a remote that accepts no push.
type unreachablePool struct{ calls.Pool }

var errUnreachable = errors.New("the remote is unreachable")

func (unreachablePool) PushEvents(context.Context) error { return errUnreachable }

func TestAWorkerSpendsNothingUntilTheRemoteHasTheReservation(t *testing.T) {
	runForTextAndMedia(t, func(t *testing.T, call callFunc) {
		f := newFixture(t, "10")
		f.executor = calls.NewExecutor(calls.NoRemote, calls.Options{Pool: unreachablePool{}})
		if err := call(f, t.Context(), "boats"); !errors.Is(err, errUnreachable) {
			t.Fatalf("got the error %v", err)
		}
		f.expectTotals(0, 0)
	})
}

func TestABusyProviderIsRetriedAfterItsDelay(t *testing.T) {
	const delay = 150 * time.Millisecond
	runForTextAndMedia(t, func(t *testing.T, call callFunc) {
		f := newFixture(t, "1", newBusyResponse(time.Millisecond), newBusyResponse(delay))
		must(t, call(f, t.Context(), "boats"))
		f.expectTotals(3, callPrice)
		if elapsed := f.submitTimes[2].Sub(f.submitTimes[1]); elapsed < delay {
			t.Errorf("the retry came after %s, expected at least %s", elapsed, delay)
		}
		if count := len(f.listEvents(events.BudgetReserved)); count != 3 {
			t.Errorf("3 attempts made %d reservations", count)
		}
	})
}

func TestAProviderBecomesUnavailable(t *testing.T) {
	const secret = "a-key-that-the-provider-echoes"
	for name, test := range map[string]struct {
		failure                           provider.Error
		textSubmitCount, mediaSubmitCount int
	}{
		"always busy":      {provider.Error{Kind: provider.Busy, RetryAfter: time.Millisecond}, 6, 5},
		"long Retry-After": {provider.Error{Kind: provider.Busy, RetryAfter: time.Hour}, 1, 1},
		"bad key":          {provider.Error{Kind: provider.BadKey}, 1, 1},
	} {
		t.Run(name, func(t *testing.T) {
			runForTextAndMedia(t, func(t *testing.T, call callFunc) {
				failure := test.failure
				failure.Unbilled, failure.Message = true, "rejected "+secret
				f := newFixture(t, "10", slices.Repeat([]response{{err: &failure}}, 10)...)
				f.gateway.Keys.Secrets.Add(keyVariable, secret)
				unavailableErr := expectError[*calls.UnavailableError](t, call(f, t.Context(), "boats"))
				if unavailableErr.KeyVariable != keyVariable || unavailableErr.Cause.Kind != failure.Kind || strings.Contains(unavailableErr.Error(), secret) {
					t.Errorf("got %+v", *unavailableErr)
				}
				if strings.HasSuffix(t.Name(), "/text") {
					f.expectTotals(test.textSubmitCount, 0)
				} else {
					f.expectTotals(test.mediaSubmitCount, 0)
				}
			})
		})
	}
}

func TestCancellationEndsTheRetries(t *testing.T) {
	runForTextAndMedia(t, func(t *testing.T, call callFunc) {
		f := newFixture(t, "10", newBusyResponse(50*time.Second))
		ctx, cancel := context.WithCancel(t.Context())
		f.onSubmit = cancel
		if err := call(f, ctx, "boats"); !errors.Is(err, context.Canceled) {
			t.Errorf("got the error %v", err)
		}
		f.expectTotals(1, 0)
	})
}

func TestMediaRetriesAreLimitedAcrossTheCallsOfAnOrder(t *testing.T) {
	busyResponse := newBusyResponse(time.Millisecond)
	f := newFixture(t, "10", busyResponse, busyResponse, busyResponse, response{isUnusable: true}, busyResponse, busyResponse)
	firstCall, secondCall := f.newMediaCall("boats"), f.newMediaCall("boats")
	_ = expectError[*calls.RejectedError](t, f.executor.RenderAsset(t.Context(), f.gateway, firstCall))
	secondCall.RetryCount = firstCall.RetryCount
	_ = expectError[*calls.UnavailableError](t, f.executor.RenderAsset(t.Context(), f.gateway, secondCall))
	f.expectTotals(6, callPrice)
}

func TestCheckRetryEndsAMediaCallBeforeItsNextReservation(t *testing.T) {
	f := newFixture(t, "10", newBusyResponse(time.Millisecond))
	call, errSuspended := f.newMediaCall("boats"), errors.New("the model is suspended")
	call.CheckRetry = func() error { return errSuspended }
	if err := f.executor.RenderAsset(t.Context(), f.gateway, call); !errors.Is(err, errSuspended) {
		t.Errorf("got the error %v", err)
	}
	f.expectTotals(1, 0)
	if count := len(f.listEvents(events.BudgetReserved)); count != 1 {
		t.Errorf("got %d reservations, expected 1", count)
	}
}

func TestAnUnusableResultIsBilledAndNotReused(t *testing.T) {
	runForTextAndMedia(t, func(t *testing.T, call callFunc) {
		f := newFixture(t, "10", response{isUnusable: true})
		_ = expectError[*calls.RejectedError](t, call(f, t.Context(), "boats"))
		f.expectTotals(1, callPrice)
		must(t, call(f, t.Context(), "boats"))
		f.expectTotals(2, 2*callPrice)
	})
}

func TestARecordedResultIsNotRequestedAgain(t *testing.T) {
	runForTextAndMedia(t, func(t *testing.T, call callFunc) {
		f := newFixture(t, "10")
		must(t, call(f, t.Context(), "boats"))
		f.gateway, f.executor = f.project.Open(), calls.NewExecutor(calls.NoRemote, calls.Options{})
		must(t, call(f, t.Context(), "boats"))
		f.expectTotals(1, callPrice)
		must(t, call(f, t.Context(), "gulls"))
		f.expectTotals(2, 2*callPrice)
	})
}

func TestAResultFromAnotherTimelineIsRecordedAtNoCost(t *testing.T) {
	runForTextAndMedia(t, func(t *testing.T, call callFunc) {
		source, f := newFixture(t, "10"), newFixture(t, "0.5")
		must(t, call(source, t.Context(), "boats"))
		f.executor = calls.NewExecutor(calls.NoSpending, calls.Options{FindAnswer: func(_ context.Context, request events.Hash) (string, bool) {
			recordedResponse, found := source.gateway.State().GetRecordedResponse(request)
			answer, err := source.gateway.ReadRecordText(recordedResponse.Record, bundle.AnswerFile)
			return answer, found && err == nil
		}})
		must(t, call(f, t.Context(), "boats"))
		f.expectTotals(0, 0)
		if actual, expected := f.listEvents(events.BudgetSpent), source.listEvents(events.BudgetSpent); len(actual) != 1 || actual[0].Record.IsZero() || actual[0].Record != expected[0].Record {
			t.Errorf("got the settlements %+v, expected the record of %+v", actual, expected)
		}
	})
}

func TestABilledTextFailureIsEstimatedAndRetried(t *testing.T) {
	f := newFixture(t, "10", response{err: &provider.Error{Kind: provider.Busy, RetryAfter: time.Millisecond}})
	f.onSubmit = func() { time.Sleep(10 * time.Millisecond) } // output is estimated from the elapsed time
	must(t, f.callText(t.Context(), "boats"))
	failedSettlement := f.listEvents(events.BudgetSpent)[0]
	if basis := failedSettlement.Payload.(*events.Settlement).Basis; basis != events.Estimated || failedSettlement.Cost.USD == 0 {
		t.Errorf("the failed attempt is booked at %v (%s)", failedSettlement.Cost, basis)
	}
	f.expectTotals(2, callPrice+failedSettlement.Cost.USD)
}

func TestAMediaCallReattachesToItsJob(t *testing.T) {
	f := newFixture(t, "10", response{jobID: "job-1"})
	f.pollErr = errUnreachable
	if err := f.callMedia(t.Context(), "boats"); !errors.Is(err, errUnreachable) || len(f.listEvents(events.BudgetSpent)) > 0 {
		t.Fatalf("got the error %v, expected the job to stay open", err)
	}
	f.gateway, f.executor, f.pollErr = f.project.Open(), calls.NewExecutor(calls.NoRemote, calls.Options{}), nil
	must(t, f.callMedia(t.Context(), "boats"))
	f.expectTotals(1, callPrice)
	if settlements := f.listEvents(events.BudgetSpent); len(settlements) != 1 || settlements[0].Payload.(*events.Settlement).Asset.IsZero() {
		t.Errorf("the log has the settlements %+v", settlements)
	}
}

func TestAMediaJobOfUnknownOutcomeIsNotResubmitted(t *testing.T) {
	for name, firstResponse := range map[string]response{
		"lost response":       {err: errUnreachable},
		"busy, and not free":  {err: &provider.Error{Kind: provider.Busy}},
		"job id is not found": {jobID: "job-1"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "10", firstResponse)
			f.pollErr = calls.ErrJobNotFound
			_ = expectError[*calls.UnknownOutcomeError](t, f.callMedia(t.Context(), "boats"))
			unknownErr := expectError[*calls.UnknownOutcomeError](t, f.callMedia(t.Context(), "boats"))
			if f.expectTotals(1, callPrice); unknownErr.Job.ID != firstResponse.jobID {
				t.Errorf("got the job %+v", unknownErr.Job)
			}
			must(t, f.newMediaCall("boats").SettleUnknownJob(t.Context(), f.gateway, unknownErr.Job))
			must(t, f.callMedia(t.Context(), "boats"))
			f.expectTotals(2, 2*callPrice)
		})
	}
}
