package runner_test

import (
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/gateway/providers/provider"
	"spiral/gateway/rules"
)

// replyWithOffer makes the writer add an OFFER, changed by modify, to every draft.
func replyWithOffer(modify func(*bundle.Offer)) func(modelCall) (provider.Reply, error) {
	return func(call modelCall) (provider.Reply, error) {
		if call.department != "writer" || call.role != "generator" {
			return encodeReply(bundle.Answer{})
		}
		storyPath := call.target + "story.md"
		offer := bundle.Offer{Target: storyPath, Citations: []string{"pitches/" + call.subject + ".md"}, Reason: "It has a place.", Preview: "A map."}
		modify(&offer)
		return encodeReply(bundle.Answer{Files: []events.File{{Path: storyPath, Text: "A story.\n"}}, Offers: []bundle.Offer{offer}})
	}
}

func TestOffersAreLimitedByTheBudget(t *testing.T) {
	for table, expected := range map[string]int{"": 1, "\n[budget]\noffers = 3\n": 3, "\n[budget]\noffers = 0\n": 0} {
		c := newFixture(t, buildFiles(table, "a", "b", "c", "d"), replyWithOffer(func(*bundle.Offer) {}))
		c.requireDone(c.runToCompletion())
		if offerCount, denialCount := len(c.listEvents(events.OfferMade)), len(c.listEvents(events.ToolDenied)); offerCount != expected || denialCount > 0 {
			t.Errorf("with %q: %d OFFERs and %d denials, expected %d and none", table, offerCount, denialCount, expected)
		}
		for _, call := range c.calls {
			if isOfferRequested := strings.Contains(call.UserMessage(), "You may make an offer"); isOfferRequested != (expected > 0 && call.role == "generator") {
				t.Errorf("with %q: the %s of %s was asked for an offer: %v", table, call.role, call.department, isOfferRequested)
			}
		}
	}
}

func TestInvalidOfferIsDeniedWithoutAnotherCall(t *testing.T) {
	baseline := newFixture(t, nil, replyWithOffer(func(*bundle.Offer) {}))
	baseline.requireDone(baseline.runToCompletion())
	for expected, invalidate := range map[string]func(*bundle.Offer){
		"must cite artifacts":                    func(o *bundle.Offer) { o.Citations = nil },
		"not in the bundle":                      func(o *bundle.Offer) { o.Citations = append(o.Citations, "spiral.toml") },
		"a preview of at most":                   func(o *bundle.Offer) { o.Preview = strings.Repeat("x", rules.MaxPreviewBytes+1) },
		"needs a reason":                         func(o *bundle.Offer) { o.Preview = " " },
		"drafts/none/story.md, so no department": func(o *bundle.Offer) { o.Target = "drafts/none/story.md" },
		"no department's task":                   func(o *bundle.Offer) { o.Target = o.Citations[0] },
	} {
		c := newFixture(t, nil, replyWithOffer(invalidate))
		c.requireDone(c.runToCompletion())
		denials := c.listEvents(events.ToolDenied)
		if len(denials) == 0 || !strings.Contains(denials[0].Payload.FormatDescription(), expected) || len(c.listEvents(events.OfferMade)) > 0 || len(c.calls) != len(baseline.calls) {
			t.Errorf("expected a denial for %q and %d calls, got %v and %d", expected, len(baseline.calls), denials, len(c.calls))
		}
	}
}
