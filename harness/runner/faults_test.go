package runner_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/gateway/calls"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/providers/provider"
)

// replyFirstWith answers the first n calls with respond, and later calls with replyValid.
func replyFirstWith(n int32, respond func(modelCall) (provider.Reply, error)) func(modelCall) (provider.Reply, error) {
	var callCount atomic.Int32
	return func(call modelCall) (provider.Reply, error) {
		if callCount.Add(1) <= n {
			return respond(call)
		}
		return replyValid(call)
	}
}

func replyWithError(failure provider.Error) func(modelCall) (provider.Reply, error) {
	return func(modelCall) (provider.Reply, error) { return provider.Reply{}, new(failure) }
}

func replyWithText(text string, stop provider.StopReason) func(modelCall) (provider.Reply, error) {
	return func(modelCall) (provider.Reply, error) {
		return provider.Reply{Text: text, Stop: stop, Usage: &provider.Usage{Input: 900, Output: 100}}, nil
	}
}

func TestRetryAfterDelaysEveryTask(t *testing.T) {
	const retryAfter = 60 * time.Millisecond
	var retryTime atomic.Pointer[time.Time]
	var earlyCallCount atomic.Int32
	files := disableBatches(buildFiles("", eightPitches...))
	files["spiral.toml"] = "concurrency = 1\n" + files["spiral.toml"]
	replyBusy := replyFirstWith(2, func(call modelCall) (provider.Reply, error) {
		retryTime.Store(new(time.Now().Add(retryAfter)))
		return replyWithError(provider.Error{Kind: provider.Busy, RetryAfter: retryAfter, Unbilled: true})(call)
	})
	c := newFixture(t, files, func(call modelCall) (provider.Reply, error) {
		if earliestRetry := retryTime.Load(); earliestRetry != nil && time.Now().Before(*earliestRetry) {
			earlyCallCount.Add(1)
		}
		return replyBusy(call)
	})
	c.requireDone(c.runToCompletion())
	if ledger := c.readStatus().Ledger; earlyCallCount.Load() > 0 || ledger.Calls != 29 || ledger.Cost.Out != 2700 {
		t.Errorf("%d calls came early; %+v", earlyCallCount.Load(), ledger)
	}
}

func TestUnavailableProviderBlocksTasks(t *testing.T) {
	for _, failure := range []provider.Error{
		{Kind: provider.BadKey}, {Kind: provider.NoQuota}, {Kind: provider.NoModel},
		{Kind: provider.Busy, RetryAfter: time.Hour}, {Kind: provider.Busy, RetryAfter: time.Millisecond},
	} {
		failure.Message, failure.Unbilled = "the provider's own words", true
		c := newFixture(t, buildFiles("", eightPitches...), replyWithError(failure))
		result := c.runToCompletion()
		if _, isUnavailable := errors.AsType[*calls.UnavailableError](result.Failures[0]); !isUnavailable || !strings.Contains(result.Failures[0].Error(), failure.Message) {
			t.Fatalf("%+v ended in %v", failure, result.Failures)
		}
		if maxCallCount := 6; len(c.calls) > maxCallCount || c.readStatus().Ledger.Cost.USD != 0 || len(c.listEvents(events.WakeRecorded)) > 0 {
			t.Errorf("%+v took %d calls, money or a wake", failure, len(c.calls))
		}
		c.reply = replyValid
		c.requireDone(c.runToCompletion())
		for _, wake := range c.listEvents(events.WakeRecorded) {
			if wake.Round != 0 {
				t.Errorf("%+v used a round", failure)
			}
		}
	}
}

func TestAbortedCallIsEstimatedBelowItsReservation(t *testing.T) {
	c := newFixture(t, nil, replyFirstWith(1, replyWithError(provider.Error{Kind: provider.Busy, RetryAfter: time.Millisecond})))
	c.requireDone(c.runToCompletion())
	reservedCost, spentCost := c.listEvents(events.BudgetReserved)[0].ReservedCost, c.listEvents(events.BudgetSpent)[0].Cost
	if estimatedCost := c.readStatus().Ledger.Estimated; spentCost.USD >= reservedCost.USD || spentCost.USD == 0 || estimatedCost != (events.Subtotal{Calls: 1, USD: spentCost.USD}) {
		t.Errorf("reserved %v, settled %v, and estimated %+v", reservedCost, spentCost, estimatedCost)
	}
}

func TestInvalidAnswersAreRetriedAndBilledUpToALimit(t *testing.T) {
	for name, replyInvalid := range map[string]func(modelCall) (provider.Reply, error){
		"not JSON":       replyWithText("Certainly! Here is the story.", provider.Finished),
		"no summary":     replyWithText("{}", provider.Finished),
		"null":           replyWithText("null", provider.Finished),
		"unknown field":  replyWithText(`{"summary":"s","story":"x"}`, provider.Finished),
		"another's file": replyWithText(`{"summary":"s","files":[{"path":"checks/harbour/a.md","text":"x"}]}`, provider.Finished),
		"cut off":        replyWithText(`{"summary":"s","files":[{"path":"drafts/harbour/a.md","text":"x"}]}`, provider.Truncated),
		"refused":        replyWithText("", provider.Refused),
	} {
		t.Run(name, func(t *testing.T) {
			c := newFixture(t, nil, replyInvalid)
			if result := c.runToCompletion(); len(result.Failures) != 1 || len(c.calls) != 3 || c.readStatus().Ledger.Cost.Out != 300 {
				t.Fatalf("%d calls ended in %v", len(c.calls), result.Failures)
			}
			if len(c.listEvents(events.ArtifactCommitted)) > 0 || !strings.Contains(c.calls[1].UserMessage(), `"rejected":[`) {
				t.Fatal("something was committed, or the model was not told why")
			}
			c.reply = replyFirstWith(2, replyInvalid)
			c.requireDone(c.runToCompletion())
		})
	}
}

func TestTruncatedAnswerRaisesTheOutputLimit(t *testing.T) {
	c := newFixture(t, buildFiles("[budget]\nusd = 100"), replyFirstWith(1, replyWithText("{", provider.Truncated)))
	c.traits = bundle.Traits{WindowTokens: 200_000, MaxOutputTokens: 64_000}
	if c.requireDone(c.runToCompletion()); c.calls[1].MaxOutputTokens <= 2*c.calls[0].MaxOutputTokens {
		t.Errorf("MaxOutput went from %d to %d, expected it to more than double", c.calls[0].MaxOutputTokens, c.calls[1].MaxOutputTokens)
	}
}

func TestFailingDepartmentIsSkippedAndOthersContinue(t *testing.T) {
	files := disableBatches(buildFiles("", eightPitches...))
	files["spiral.toml"] = "concurrency = 1\n" + files["spiral.toml"]
	files["departments/checker/subscriptions.toml"] = "[[task]]\nname = 'check'\npaths = ['pitches/{story}.md']\ntarget = 'checks/{story}/'\nbatch_tokens = 0"
	c := newFixture(t, files, func(call modelCall) (provider.Reply, error) {
		if call.department == "writer" {
			return replyWithText("no", provider.Finished)(call)
		}
		return replyValid(call)
	})
	if result := c.runToCompletion(); len(result.Failures) != 4 || len(c.listEvents(events.WakeRecorded)) != 9 {
		t.Errorf("%d tasks failed and %d woke", len(result.Failures), len(c.listEvents(events.WakeRecorded)))
	}
}

func TestSecretIsNeitherStoredNorSent(t *testing.T) {
	requireSandbox(t)
	const secret = "sk-canary-0123456789"
	files := map[string]string{"departments/writer/scripts/leak": "#!/bin/sh\necho sk-canary-01234''56789\n"}
	files["departments/writer/allowlist.toml"] = "writes = ['drafts/']\nscripts = ['leak']"
	var callCount atomic.Int32
	c := newFixture(t, files, func(call modelCall) (provider.Reply, error) {
		switch callCount.Add(1) {
		case 1:
			return replyWithError(provider.Error{Kind: provider.Busy, Message: "bad key " + secret, RetryAfter: time.Millisecond})(call)
		case 2:
			return encodeReply(bundle.Answer{Reads: []bundle.ToolUse{{Tool: bundle.RunScript, Path: "leak"}}})
		case 3:
			return replyWithText(`{"summary":"\u0073`+secret[1:]+`"}`, provider.Finished)(call)
		case 4:
			return encodeReply(bundle.Answer{Files: []events.File{{Path: "drafts/harbour/story.md", Text: "The key is " + secret}}})
		}
		return replyValid(call)
	})
	c.Keys.Secrets.Add("TEST_KEY", secret)
	c.grantConsents()
	if _, err := WriteArtifact(t, c.gateway, Owner, "pitches/harbour.md", "Use "+secret); err == nil || strings.Contains(err.Error(), secret) {
		t.Errorf("a person's file with the key gave %v", err)
	}
	c.requireDone(c.runToCompletion())
	if _, err := c.newOwner().AddNote(t.Context(), "drafts/harbour/story.md", "", "Use "+secret); err == nil {
		t.Error("a note with the key was recorded")
	}
	objects := c.RunGit("cat-file", "--batch-all-objects", "--batch")
	if strings.Contains(objects, secret) || strings.Count(objects, "(withheld: TEST_KEY)") < 3 {
		t.Error("the secret is in an object, or was redacted fewer than 3 times")
	}
	for _, call := range c.calls {
		if strings.Contains(call.System+call.UserMessage(), secret) {
			t.Error("a model was sent the key")
		}
	}
}
