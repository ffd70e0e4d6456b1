package providertest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/gateway/calls"
	"spiral/gateway/providers/anthropic"
	"spiral/gateway/providers/gemini"
	"spiral/gateway/providers/openai"
	"spiral/gateway/providers/provider"
	"spiral/gateway/providers/providertest"
)

// sectionTokens is the size of each section of newRequest's requests, without its tags.
const sectionTokens = 2000

// cachingProviders are the providers with explicit cache breakpoints.
var cachingProviders = []testProvider{testProviders[0], testProviders[2], testProviders[4]}

func (p testProvider) describeModel() provider.Features {
	switch p.name {
	case "anthropic":
		return anthropic.DescribeModel(p.model)
	case "gemini":
		return gemini.DescribeModel(p.model)
	case "openrouter":
		return openai.OpenRouterDriver.Text.DescribeModel(p.model)
	case "openai", "older openai":
		return openai.DescribeModel(p.model)
	}
	return provider.Features{}
}

// recordingModel is a model whose server records each request.
type recordingModel struct {
	*calls.TextModel
	mu       sync.Mutex
	requests []providertest.Request
}

func (p testProvider) startModel(t *testing.T, selectScript func(providertest.Request) providertest.Script) *recordingModel {
	model := new(recordingModel)
	url := providertest.StartServer(t, p.protocol, key, func(request providertest.Request) providertest.Script {
		model.mu.Lock()
		model.requests = append(model.requests, request)
		model.mu.Unlock()
		return selectScript(request)
	}, providertest.WithCache(1024))
	model.TextModel = &calls.TextModel{Provider: p.newClient(provider.Endpoint{BaseURL: url, Key: key}), Name: p.model, Features: p.describeModel(), Redact: strings.Clone}
	return model
}

func sendAnswer(providertest.Request) providertest.Script { return providertest.Script{Text: answer} }

// expectSections sends request, and checks the number of sections that it read from and wrote to the cache.
func (m *recordingModel) expectSections(t *testing.T, request *bundle.Request, readCount, writtenCount int64) {
	t.Helper()
	_, charge, err := m.Call(t.Context(), request)
	must(t, err)
	usage := m.requests[len(m.requests)-1].Usage
	expectEqual(t, []int64{usage.CacheRead / sectionTokens, usage.CacheWrite / sectionTokens}, []int64{readCount, writtenCount})
	expectEqual(t, charge.Cached, usage.CacheRead)
}

func newSection(kind bundle.Kind, name string) bundle.Part {
	return bundle.Part{Kind: kind, Path: name, Text: strings.Repeat("text", sectionTokens)}
}

// newRequest returns a request with three sections: the shared context, the department's skill and the subject's input.
func newRequest(department, subject string) *bundle.Request {
	common := newSection(bundle.Input, "brief.md")
	common.IsCommon = true
	return &bundle.Request{Department: department, Subject: subject, MaxOutput: 900, Parts: []bundle.Part{
		{Kind: bundle.Instructions, Text: "Answer."}, common, newSection(bundle.Skill, department), newSection(bundle.Input, subject),
		{Kind: bundle.Duty, Text: "Write."}, {Kind: bundle.Schema, Text: schema},
	}}
}

func runForCachingProviders(t *testing.T, test func(*testing.T, testProvider)) {
	for _, p := range cachingProviders {
		t.Run(p.name, func(t *testing.T) { test(t, p) })
	}
}

func TestDepartmentsShareOneCacheEntry(t *testing.T) {
	runForCachingProviders(t, func(t *testing.T, p testProvider) {
		model := p.startModel(t, sendAnswer)
		model.expectSections(t, newRequest("writer", "a"), 0, 2)
		model.expectSections(t, newRequest("writer", "b"), 2, 0)
		model.expectSections(t, newRequest("editor", "a"), 1, 1)
	})
}

func TestFollowUpReadsTheInputs(t *testing.T) {
	runForCachingProviders(t, func(t *testing.T, p testProvider) {
		model, request := p.startModel(t, sendAnswer), newRequest("writer", "a")
		request.HasFollowUp = true
		model.expectSections(t, request, 0, 3)
		request.HasFollowUp, request.Parts = false, append(request.Parts, newSection(bundle.Proposed, "draft.md"))
		model.expectSections(t, request, 3, 0)
	})
}

func TestEachReadTurnReadsThePreviousOne(t *testing.T) {
	runForCachingProviders(t, func(t *testing.T, p testProvider) {
		model, request := p.startModel(t, sendAnswer), newRequest("writer", "a")
		model.expectSections(t, request, 0, 2)
		// The second turn adds more blocks than Anthropic's lookback. The last turn writes nothing, since no turn follows it.
		for turn, expected := range []struct{ newReads, read, written int64 }{{1, 2, 2}, {25, 4, 25}, {1, 29, 1}, {1, 30, 0}} {
			for i := range expected.newReads {
				request.Parts = append(request.Parts, newSection(bundle.Read, fmt.Sprint(turn, i)))
			}
			request.RemainingReads = new(3 - turn)
			model.expectSections(t, request, expected.read, expected.written)
		}
	})
}

func TestEffortKeepsTheCacheOfCurrentAnthropicModels(t *testing.T) {
	for name, readCount := range map[string]int64{"claude-sonnet-5-6": 2, "claude-opus-4-8": 0} {
		p, request := testProviders[0], newRequest("writer", "a")
		p.model, request.Effort = name, config.HighEffort
		model := p.startModel(t, sendAnswer)
		model.expectSections(t, request, 0, 2)
		request.Effort = config.LowEffort
		model.expectSections(t, request, readCount, 2-readCount)
		expectEqual(t, []string{model.requests[0].Effort, model.requests[1].Effort}, []string{"high", "low"})
	}
}

func callConcurrently(t *testing.T, model *recordingModel, requests ...*bundle.Request) (failureCount int64) {
	var group sync.WaitGroup
	var failures atomic.Int64
	for _, request := range requests {
		group.Go(func() {
			if _, _, err := model.Call(t.Context(), request); err != nil {
				failures.Add(1)
			}
		})
	}
	group.Wait()
	return failures.Load()
}

func TestOneLeadingCallWritesEachPrefix(t *testing.T) {
	runForCachingProviders(t, func(t *testing.T, p testProvider) {
		var requestCount atomic.Int64
		model := p.startModel(t, func(providertest.Request) providertest.Script {
			time.Sleep(50 * time.Millisecond)
			if requestCount.Add(1) == 1 {
				return providertest.Script{Fail: providertest.Invalid}
			}
			return providertest.Script{Text: answer}
		})
		var requests []*bundle.Request
		for i := range 8 {
			requests = append(requests, newRequest([]string{"writer", "editor"}[i%2], fmt.Sprint(i)))
		}
		expectEqual(t, callConcurrently(t, model, requests...), 1)
		var writtenTokens int64
		for _, request := range model.requests[1:] {
			writtenTokens += request.Usage.CacheWrite
		}
		expectEqual(t, writtenTokens/sectionTokens, 3)
	})
}

func TestFollowerStartsBeforeTheLeaderEnds(t *testing.T) {
	hasLeaderArrived := make(chan struct{})
	model := testProviders[0].startModel(t, func(request providertest.Request) providertest.Script {
		if strings.Contains(request.User, "leader") {
			close(hasLeaderArrived)
			return providertest.Script{Fail: providertest.Stalls}
		}
		return providertest.Script{Text: answer}
	})
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	leaderErr := make(chan error)
	go func() { _, _, err := model.Call(ctx, newRequest("writer", "leader")); leaderErr <- err }()
	<-hasLeaderArrived
	model.expectSections(t, newRequest("writer", "follower"), 2, 0)
	cancel()
	if err := <-leaderErr; !errors.Is(err, context.Canceled) {
		t.Errorf("the leading call ended with %v before the follower did", err)
	}
}

func TestCallsWithoutAColdPrefixDoNotWait(t *testing.T) {
	shortRequest := &bundle.Request{MaxOutput: 900, Parts: []bundle.Part{{Kind: bundle.Instructions, Text: "Answer."}}}
	for name, test := range map[string]struct {
		provider testProvider
		request  *bundle.Request
		isWarm   bool
	}{
		"short prefix": {testProviders[0], shortRequest, false},
		"warm prefix":  {testProviders[0], newRequest("writer", "a"), true},
		"no cache":     {testProviders[5], newRequest("writer", "a"), false},
	} {
		t.Run(name, func(t *testing.T) {
			var isCounting atomic.Bool
			var arrivals sync.WaitGroup
			model := test.provider.startModel(t, func(providertest.Request) providertest.Script {
				if isCounting.Load() {
					arrivals.Done()
					arrivals.Wait()
				}
				return providertest.Script{Text: answer}
			})
			if test.isWarm {
				model.expectSections(t, test.request, 0, 2)
			}
			arrivals.Add(3)
			isCounting.Store(true)
			startTime := time.Now()
			expectEqual(t, callConcurrently(t, model, test.request, test.request, test.request), 0)
			if elapsed := time.Since(startTime); elapsed > 30*time.Second {
				t.Errorf("the calls waited %s for a leading call", elapsed)
			}
		})
	}
}

func TestEffortIsSentOnlyToModelsThatAcceptIt(t *testing.T) {
	haiku, olderGemini := testProviders[0], testProviders[1]
	haiku.model, olderGemini.model = "claude-haiku-4-5", "gemini-2.5-flash"
	for i, p := range append(slices.Clone(testProviders), haiku, olderGemini) {
		model, request := p.startModel(t, sendAnswer), newRequest("writer", "a")
		request.Effort = config.MediumEffort
		_, _, err := model.Call(t.Context(), request)
		must(t, err)
		if expected := []string{"medium", "medium", "medium", "", "medium", "", "", "", ""}[i]; len(model.requests) != 1 || model.requests[0].Effort != expected {
			t.Errorf("%s got the effort %q, expected %q", p.model, model.requests[0].Effort, expected)
		}
	}
}

func TestRefusedEffortIsDropped(t *testing.T) {
	model := testProviders[1].startModel(t, func(request providertest.Request) providertest.Script {
		if request.Effort == "medium" {
			return providertest.Script{Fail: providertest.Invalid}
		}
		return providertest.Script{Text: answer}
	})
	for _, effort := range []config.Effort{config.MediumEffort, config.MediumEffort, config.LowEffort} {
		request := newRequest("writer", "a")
		request.Effort = effort
		_, _, err := model.Call(t.Context(), request)
		must(t, err)
	}
	var efforts []string
	for _, request := range model.requests {
		efforts = append(efforts, request.Effort)
	}
	expectEqual(t, efforts, []string{"medium", "", "", "low"})
}
