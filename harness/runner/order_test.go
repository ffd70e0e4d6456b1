package runner_test

import (
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/gateway/calls"
	. "spiral/gateway/gatewaytest"
	"spiral/harness"
	"spiral/harness/models"
	"spiral/harness/runner/runnertest"
)

// askAndOffer is a model in which each writer task makes an OFFER, and opens the same ASK with a different guess.
func askAndOffer(request *bundle.Request) (bundle.Answer, error) {
	if request.Department != "writer" {
		return bundle.Answer{}, nil
	}
	storyPath, style := request.Target+"story.md", "undecided"
	if len(request.Questions) > 0 {
		style = request.Questions[0].Answer
	}
	return bundle.Answer{
		Files:  []events.File{{Path: storyPath, Text: style + "\n"}},
		Asks:   []bundle.Ask{{Question: "Which style?", Changes: "All.", Options: []string{request.Subject}, Guess: request.Subject, Blocking: request.Subject == "c"}},
		Offers: []bundle.Offer{{Target: storyPath, Citations: []string{"pitches/" + request.Subject + ".md"}, Reason: "It has a place.", Preview: "A map."}},
	}, nil
}

func TestSharedAskAndOfferAreTheSameInEveryCompletionOrder(t *testing.T) {
	var expected string
	for seed := range uint64(6) {
		files := buildFiles("", "a", "b", "c", "d")
		if seed > 0 {
			disableBatches(files)
		}
		g := New(t, files).Open()
		runnertest.RunInOrder(t, &harness.Harness{Gateway: g, Executor: calls.NewExecutor(calls.NoRemote, calls.Options{}), ResolveModel: func(string) (bundle.Model, error) { return models.Rules(askAndOffer), nil }}, seed)
		result := runnertest.DescribeResult(t, g)
		if seed == 0 {
			expected = result
		}
		if result != expected || !strings.Contains(result, "guess [writer] drafts/a/ Which style? [a] a 5") || !strings.Contains(result, "offer [writer] drafts/a/story.md") {
			t.Fatalf("seed %d gives\n%s\nand seed 0\n%s", seed, result, expected)
		}
		for ask := range g.State().ListAsks() {
			if !ask.Body.Blocking {
				t.Errorf("seed %d: the ASK does not block, although one task said so", seed)
			}
		}
	}
}
