package providertest_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/gateway/calls"
	"spiral/gateway/gatewaytest"
	"spiral/gateway/providers/prices"
	"spiral/gateway/providers/provider"
	"spiral/gateway/providers/providertest"
)

// standardCost is the cost of a successful call at the standard tier.
const standardCost = events.Dollar / 100

// economyFixture is a project whose model is served on loopback. Each restart simulates a new process.
type economyFixture struct {
	t        *testing.T
	provider testProvider
	gateway  *gateway.Gateway
	url      string
	batches  providertest.Batches
	executor *calls.Executor
	model    *calls.TextModel
	// onWait is called when a call begins to wait for a batch.
	onWait       func()
	refusalCount atomic.Int64

	mu sync.Mutex
	// scripts are consumed in order. Later requests succeed.
	scripts  []providertest.Script
	requests []providertest.Request
}

func newEconomyFixture(t *testing.T, p testProvider, scripts ...providertest.Script) *economyFixture {
	f := &economyFixture{t: t, provider: p, gateway: gatewaytest.New(t, nil).Open(), scripts: scripts, onWait: func() {}}
	f.url = providertest.StartServer(t, p.protocol, key, f.selectScript, providertest.WithBatches(&f.batches))
	f.restartProcess()
	return f
}

func (f *economyFixture) selectScript(request providertest.Request) (script providertest.Script) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.requests = append(f.requests, request); len(f.scripts) > 0 {
		script, f.scripts = f.scripts[0], f.scripts[1:]
	}
	script.Text, script.Usage = answer, &provider.Usage{Input: 1, Output: 100}
	return script
}

func (f *economyFixture) restartProcess() {
	client := f.provider.newClient(provider.Endpoint{BaseURL: f.url, Key: key})
	batches, _ := client.(provider.BatchProvider)
	f.model = &calls.TextModel{
		Provider: client, Batches: batches, LookupDelay: time.Millisecond, Name: f.provider.model, Features: f.provider.describeModel(), Redact: strings.Clone,
		Price: prices.Price{Rates: prices.Rates{Output: standardCost * 10_000}},
	}
	f.executor = calls.NewExecutor(calls.NoRemote, calls.Options{
		OnBatchWait: func(string, string) { f.onWait() }, OnTierRefused: func(string) { f.refusalCount.Add(1) },
	})
}

func (f *economyFixture) callModel(ctx context.Context, subject string) error {
	request := newRequest("writer", subject)
	request.Model, request.Effort = "test:model", config.LowEffort
	_, err := f.executor.CallModel(ctx, f.gateway, &calls.TextCall{
		EventTemplate: events.Event{Cause: f.gateway.State().Head().ID, Gate: "draft", Actor: events.Actor{Name: "writer", Role: events.Generator, Model: request.Model}},
		Task:          "writer/draft/harbour", Model: f.model, Request: request,
		ValidateAnswer: func(text string) error {
			if text != answer {
				return fmt.Errorf("got the answer %q", text)
			}
			return nil
		},
	})
	return err
}

func (f *economyFixture) callWithEconomy(subject string) error {
	return f.callModel(calls.WithEconomy(f.t.Context()), subject)
}

// interruptCall makes an economy call, cancels it while its batch is in progress, and restarts the process.
func (f *economyFixture) interruptCall() {
	f.t.Helper()
	ctx, cancel := context.WithCancel(calls.WithEconomy(f.t.Context()))
	defer cancel()
	f.onWait = cancel
	f.batches.SetPaused(true)
	if err := f.callModel(ctx, "a"); !errors.Is(err, context.Canceled) {
		f.t.Fatalf("the interrupted call returned %v", err)
	}
	totals := f.gateway.State().SumAccounts()
	expectEqual(f.t, totals.ReservedCost.USD, 9*standardCost/2)
	f.batches.SetPaused(false)
	f.restartProcess()
}

// expectLedger checks the tier of each request so far, and that all calls have settled at the given cost and savings.
func (f *economyFixture) expectLedger(cost, tierSavings events.USD, tiers ...string) {
	f.t.Helper()
	var actualTiers []string
	for _, request := range f.requests {
		actualTiers = append(actualTiers, request.Tier)
	}
	expectEqual(f.t, actualTiers, tiers)
	totals := f.gateway.State().SumAccounts()
	expectEqual(f.t, []events.USD{totals.Spent.USD, totals.Savings.Tier, totals.ReservedCost.USD}, []events.USD{cost, tierSavings, 0})
}

func TestEconomyHalvesThePriceAndSharesAnswersBetweenTiers(t *testing.T) {
	for i, tier := range []string{"batch", "flex", "flex"} {
		f := newEconomyFixture(t, testProviders[i])
		must(t, f.callWithEconomy("a"))
		must(t, f.callModel(t.Context(), "a"))
		must(t, f.callModel(t.Context(), "b"))
		must(t, f.callWithEconomy("b"))
		f.expectLedger(3*standardCost/2, standardCost/2, tier, "")
	}
}

func TestFlexRetriesWithinOneReservation(t *testing.T) {
	busyScript := providertest.Script{Fail: providertest.RateLimit, RetryAfter: time.Millisecond}
	f := newEconomyFixture(t, testProviders[2], slices.Repeat([]providertest.Script{busyScript}, 8)...)
	must(t, f.callWithEconomy("a"))
	f.expectLedger(standardCost/2, standardCost/2, slices.Repeat([]string{"flex"}, 9)...)
	expectEqual(t, f.gateway.State().SumAccounts().Calls, 1)
}

func TestRefusedOrIgnoredTierIsBilledInFull(t *testing.T) {
	refusing := newEconomyFixture(t, testProviders[2], providertest.Script{Fail: providertest.Invalid, Message: "Invalid service_tier argument"})
	ignoring := newEconomyFixture(t, testProviders[2], providertest.Script{Tier: "default"})
	withoutBatches := newEconomyFixture(t, testProviders[0])
	withoutBatches.url = providertest.StartServer(t, providertest.Anthropic, key, withoutBatches.selectScript)
	withoutBatches.restartProcess()
	for f, tiers := range map[*economyFixture][]string{refusing: {"flex", "", ""}, ignoring: {"flex", ""}, withoutBatches: {"", ""}} {
		must(t, f.callWithEconomy("a"))
		must(t, f.callWithEconomy("b"))
		f.expectLedger(2*standardCost, 0, tiers...)
		expectEqual(t, f.refusalCount.Load(), 1)
	}
}

func TestConcurrentCallsShareOneBatch(t *testing.T) {
	f := newEconomyFixture(t, testProviders[0])
	errs := make([]error, 20)
	var group sync.WaitGroup
	for i := range errs {
		group.Go(func() { errs[i] = f.callWithEconomy(fmt.Sprint(i)) })
	}
	group.Wait()
	must(t, errors.Join(errs...))
	expectEqual(t, f.batches.ListSizes(), []int{20})
	expectEqual(t, len(f.requests[0].Cached), 3)
	must(t, f.callWithEconomy("alone"))
	expectEqual(t, f.requests[20].Cached, nil)
}

func TestFailedBatchEntriesAreFree(t *testing.T) {
	for _, failure := range []providertest.Failure{providertest.Expired, providertest.Overloaded, providertest.Invalid} {
		f := newEconomyFixture(t, testProviders[0], providertest.Script{Fail: failure})
		must(t, f.callWithEconomy("a"))
		f.expectLedger(standardCost/2, standardCost/2, "batch", "batch")
		expectEqual(t, f.requests[1].Effort == "", failure == providertest.Invalid)
	}
	f := newEconomyFixture(t, testProviders[0], providertest.Script{Fail: providertest.Canceled})
	expectError(t, f.callWithEconomy("a"), provider.Canceled, true)
	f.expectLedger(0, 0, "batch")
}

func TestInterruptedBatchIsResumedWithoutEconomy(t *testing.T) {
	f := newEconomyFixture(t, testProviders[0])
	f.interruptCall()
	must(t, f.callModel(t.Context(), "a"))
	f.expectLedger(standardCost/2, standardCost/2, "batch")
}

func TestEndedBatchIsSettledWithoutItsTask(t *testing.T) {
	f := newEconomyFixture(t, testProviders[0])
	f.interruptCall()
	must(t, f.executor.SettleEndedBatches(t.Context(), f.gateway, func(string) (bundle.Model, error) { return f.model, nil }))
	f.expectLedger(standardCost/2, standardCost/2, "batch")
	must(t, f.callModel(t.Context(), "a"))
	f.expectLedger(standardCost/2, standardCost/2, "batch")
}

func TestBatchWithALostResponseIsLookedUp(t *testing.T) {
	f := newEconomyFixture(t, testProviders[0])
	f.batches.OnCreate = func(string) bool { return false }
	f.interruptCall()
	must(t, f.callModel(t.Context(), "a"))
	f.expectLedger(standardCost/2, standardCost/2, "batch")
}

func TestBatchThatWasNeverCreatedIsSubmittedAgain(t *testing.T) {
	f := newEconomyFixture(t, testProviders[0])
	f.batches.OnCreate = func(batchID string) bool {
		if batchID == "msgbatch_1" {
			f.batches.DeleteAll()
		}
		return batchID != "msgbatch_1"
	}
	must(t, f.callWithEconomy("a"))
	f.expectLedger(standardCost/2, standardCost/2, "batch", "batch")
}

func TestLostBatchIsBoughtAgainOnlyAfterACorrection(t *testing.T) {
	f := newEconomyFixture(t, testProviders[0])
	f.interruptCall()
	f.batches.DeleteAll()
	for range 2 {
		if err := f.callWithEconomy("a"); err == nil || !strings.Contains(err.Error(), "not bought again") || len(f.requests) != 1 {
			t.Fatalf("got %v after %d requests", err, len(f.requests))
		}
	}
	job := slices.Collect(f.gateway.State().ListOpenJobs())[0]
	owner := &actions.Person{Gateway: f.gateway, Name: gatewaytest.Owner}
	_, err := owner.CorrectCost(t.Context(), job.Reservation, events.Correction{Cost: events.Cost{USD: standardCost}})
	must(t, err)
	must(t, f.callWithEconomy("a"))
	f.expectLedger(3*standardCost/2, standardCost/2, "batch", "batch")
}

func TestCacheSavingsAreNetOfTheWriteSurcharge(t *testing.T) {
	const tokenPrice = events.Dollar / 1_000_000
	model := testProviders[0].startModel(t, sendAnswer)
	model.Price.Rates = prices.Rates{Input: events.Dollar, CacheRead: events.Dollar / 10, CacheWrite: events.Dollar * 5 / 4}
	_, firstCharge, err := model.Call(t.Context(), newRequest("writer", "a"))
	must(t, err)
	_, secondCharge, err := model.Call(t.Context(), newRequest("writer", "b"))
	must(t, err)
	prefixCost := events.SignedUSD(events.USD(secondCharge.Cached) * tokenPrice)
	expectEqual(t, []events.Savings{firstCharge.Savings, secondCharge.Savings}, []events.Savings{{Cache: -prefixCost / 4}, {Cache: prefixCost * 9 / 10}})
	expectEqual(t, firstCharge.USD+events.USD(firstCharge.Savings.Cache), events.USD(firstCharge.In)*tokenPrice)
}

func TestBatchSubmissionHasAnUnknownOutcomeAfterAGatewayError(t *testing.T) {
	for status, isUnbilled := range map[int]bool{http.StatusTooManyRequests: true, http.StatusGatewayTimeout: false} {
		client := testProviders[0].newClient(startFixedServer(t, status, nil, "")).(provider.BatchProvider)
		_, err := client.SubmitBatch(t.Context(), []provider.BatchEntry{{ID: "a", Prompt: testProviders[0].newPrompt()}})
		expectError(t, err, provider.Busy, isUnbilled)
	}
}
