package runner_test

import (
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	. "spiral/gateway/gatewaytest"
	"spiral/gateway/providers/provider"
	"spiral/harness/runner"
)

func TestTreatmentsMustDifferAndBlockTheGate(t *testing.T) {
	const subscriptionsPath = "departments/writer/subscriptions.toml"
	buildTreatments := func(pitches ...string) (treatments []events.Treatment) {
		for i, text := range pitches {
			treatments = append(treatments, events.Treatment{Direction: []string{"dry", "warm", "angry"}[i], Pitch: text})
		}
		return treatments
	}
	c := newFixture(t, map[string]string{subscriptionsPath: CouncilFiles()[subscriptionsPath] + "\ndirections = ['dry', 'warm', 'angry', 'sly']"}, func(call modelCall) (provider.Reply, error) {
		answer := bundle.Answer{Files: []events.File{{Path: call.target + "story.md", Text: "A story.\n"}}}
		switch {
		case call.department != "writer":
			return encodeReply(bundle.Answer{})
		case !strings.Contains(call.UserMessage(), "exactly one treatment"):
			answer.Treatments = buildTreatments("Only the figures.")
		case !strings.Contains(call.UserMessage(), "too like another"):
			answer.Treatments = buildTreatments("We tell the story of the last boat in dry words.", "We tell the story of the last boat in warm words.", "Blame.")
		default:
			answer.Treatments = buildTreatments("Only the figures.", "One family's last morning.", "Who signed the order?")
		}
		return encodeReply(answer)
	})
	result, err := c.runWithOptions(t.Context(), runner.Options{})
	Must(t, err)
	sheet, err := c.newTimeline().BuildCallSheet()
	Must(t, err)
	if len(result.Failures) > 0 || len(sheet) != 1 || !sheet[0].Blocking || sheet[0].Treatments[2].Pitch != "Who signed the order?" {
		t.Errorf("the run ended with %v, and the call sheet %+v", result.Failures, sheet)
	}
}
