package runner_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"spiral/events"
	"spiral/events/plan"
	"spiral/events/query"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/providers/provider"
	"spiral/harness/runner"
)

// replyWithMaxUsage is replyValid with the maximum output usage.
func replyWithMaxUsage(call modelCall) (provider.Reply, error) {
	reply, err := replyValid(call)
	reply.Usage.Output = call.MaxOutputTokens
	return reply, err
}

func (c *fixture) requireOneAsk(scope events.Scope) query.Event {
	c.t.Helper()
	asks := c.listEvents(events.AskOpened)
	if len(asks) != 1 || asks[0].Payload.(*events.Ask).Scope != scope || c.readStatus().Asks != 1 {
		c.t.Fatalf("expected one open ASK on %s, got %+v", scope, asks)
	}
	return asks[0]
}

func TestCapAdmitsOneOfNineWakesAndOpensOneAsk(t *testing.T) {
	c := newFixture(t, disableBatches(buildFiles("[budget]\nusd = 0.15\ngates = {draft = 9}\ndepartments = {writer = 9, checker = 9}", eightPitches...)), replyWithMaxUsage)
	c.runToCompletion()
	ask := c.requireOneAsk(events.ProjectScope)
	if spentUSD := c.readStatus().Ledger.Cost.USD; len(c.calls) != 1 || spentUSD > 15*events.Dollar/100 || spentUSD < events.Dollar/10 {
		t.Fatalf("%d calls cost $%s", len(c.calls), spentUSD)
	}

	headBefore := c.gateway.State().Head()
	c.runToCompletion()
	for _, answer := range []string{"yes", "0.15", "1,000", "-3"} {
		if _, err := c.newOwner().AnswerAsk(t.Context(), ask.ID, answer); err == nil {
			t.Errorf("%q was accepted as a higher cap", answer)
		}
	}
	if c.gateway.State().Head() != headBefore {
		t.Fatal("a guess, a second run or a bad answer appended something")
	}

	_, err := c.newOwner().AnswerAsk(t.Context(), ask.ID, "$4")
	Must(t, err)
	c.requireDone(c.runToCompletion())
	if len(c.calls) != 27 {
		t.Errorf("nine drafts, checks and critiques took %d calls", len(c.calls))
	}
	c.VerifyRepo()
}

func TestGatesAndDepartmentsHaveDefaultCaps(t *testing.T) {
	for scope, tables := range map[events.Scope]string{
		events.DepartmentScope("writer"): "[budget]\nusd = 1\ndepartments = {checker = 9}\ngates = {draft = 9}",
		events.GateScope("draft"):        "[budget]\nusd = 1\ndepartments = {writer = 9, checker = 9}",
	} {
		c := newFixture(t, disableBatches(buildFiles(tables, eightPitches...)), func(call modelCall) (provider.Reply, error) {
			if call.department == "writer" {
				return replyWithMaxUsage(call)
			}
			reply, err := replyValid(call)
			reply.Usage.Output = 1
			return reply, err
		})
		c.runToCompletion()
		c.requireOneAsk(scope)
		if allowance := c.gateway.State().GetAllowance(scope); allowance.UsedAmount > allowance.Cap || allowance.Cap >= int64(events.Dollar) {
			t.Errorf("%+v", allowance)
		}
	}
}

func TestReservationsDoNotBlockWorkWithinTheCap(t *testing.T) {
	// The writer's cap allows two concurrent reservations, and all 27 calls together cost less than three reservations.
	c := newFixture(t, disableBatches(buildFiles("[budget]\nusd = 0.5\ngates = {draft = 9}\ndepartments = {writer = 0.21, checker = 9}", eightPitches...)), replyValid)
	c.requireDone(c.runToCompletion())
}

func TestAnUnpricedModelIsCappedByTokens(t *testing.T) {
	c := newFixture(t, disableBatches(buildFiles("[budget]\nunpriced_tokens = 12000", eightPitches...)), replyValid)
	c.price.Input, c.price.Output, c.traits.Unpriced = 0, 0, true
	c.runToCompletion()
	ask := c.requireOneAsk(events.UnpricedScope)
	if ledger := c.readStatus().Ledger; ledger.Unpriced != ledger.Calls || ledger.Calls == 0 || ledger.Cost.In+ledger.Cost.Out > 12000 {
		t.Fatalf("%+v", ledger)
	}
	_, err := c.newOwner().AnswerAsk(t.Context(), ask.ID, ask.Payload.(*events.Ask).Guess)
	Must(t, err)
	c.requireDone(c.runToCompletion())
}

func TestAnInterruptedRunNeverPaysTwiceForAnAnswer(t *testing.T) {
	var cancelRun atomic.Pointer[context.CancelFunc]
	var callCount atomic.Int32
	c := newFixture(t, disableBatches(buildFiles("", eightPitches...)), func(call modelCall) (provider.Reply, error) {
		if callCount.Add(1)%4 == 0 {
			(*cancelRun.Load())()
		}
		return replyValid(call)
	})
	runCount := 0
	for ; !c.readStatus().Done && runCount < 50; runCount++ {
		ctx, cancel := context.WithCancel(t.Context())
		cancelRun.Store(&cancel)
		if _, err := c.runWithOptions(ctx, runner.Options{}); !errors.Is(err, context.Canceled) {
			Must(t, err)
		}
		cancel()
	}
	if ledger := c.readStatus().Ledger; runCount < 2 || len(c.calls) != 27 || ledger.Calls != 27 || ledger.UnsettledCount != 0 {
		t.Errorf("%d runs made %d calls: %+v", runCount, len(c.calls), ledger)
	}
}

func TestATrialRunsOnlyItsSubjectsAndIsNotPaidForAgain(t *testing.T) {
	files := disableBatches(buildFiles("", eightPitches...))
	files[checkerTasksPath] += "\ngate = 'print'"
	c := newFixture(t, files, replyValid)
	_, err := c.runWithOptions(t.Context(), runner.Options{Only: plan.Trial{Subjects: plan.FindSubjectsForPath(c.gateway.State(), "pitches/c.md")}})
	Must(t, err)
	var calls []string
	for _, call := range c.calls {
		calls = append(calls, strings.Join([]string{call.department, call.role, call.subject}, " "))
	}
	if expected := []string{"writer generator c", "checker generator c", "checker critic c"}; !slices.Equal(calls, expected) {
		t.Fatalf("the trial called %q", calls)
	}
	if c.requireDone(c.runToCompletion()); len(c.calls) != 27 {
		t.Errorf("both runs made %d calls, expected 27", len(c.calls))
	}
}
