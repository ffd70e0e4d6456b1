package film_test

import (
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/gateway/gatewaytest"
	"spiral/harness"
	"spiral/harness/models"
	"spiral/harness/runner/runnertest"
	"spiral/templates/film/rules"
)

const kitchenScript = "INT. KITCHEN - DAY\n\nANA and BO sit at a table.\n\nANA\nThe kettle has boiled.\n\nBO\nThen pour it.\n"

// newMisplacingModel returns a faulty model that renumbers the shots but applies each note to its original path. As the
// resolver, it corrects this only if fixesFindings is set.
func newMisplacingModel(fixesFindings bool) models.Rules {
	return func(request *bundle.Request) (bundle.Answer, error) {
		alteredRequest := *request
		if request.Role == events.Generator || !fixesFindings {
			alteredRequest.Disputes = slices.Clone(request.Disputes)
			for i := range alteredRequest.Disputes {
				alteredRequest.Disputes[i].Revise = "shots/kitchen/02.md"
			}
		}
		return rules.AnswerRequest(&alteredRequest)
	}
}

func readArtifact(t *testing.T, h *harness.Harness, path string) string {
	t.Helper()
	text, err := h.Gateway.ReadText(h.Gateway.State().GetLock(path).Blob)
	gatewaytest.Must(t, err)
	return text
}

// insertSpeechAboveNote adds a note to the shot of the first speech, inserts another speech above it, and runs the council.
func insertSpeechAboveNote(t *testing.T, model bundle.Model) *harness.Harness {
	t.Helper()
	h := createFilm(t, kitchenScript, "A short.", model)
	runnertest.RunInOrder(t, h, 0)
	_, err := getOwner(h).AddNote(t.Context(), "shots/kitchen/02.md", "", "a close-up on an 85mm")
	gatewaytest.Must(t, err)
	runnertest.RunInOrder(t, h, 0)
	const path = "script/kitchen.fountain"
	text := strings.Replace(kitchenScript, "ANA\nThe kettle", "BO\nIs anyone home?\n\nANA\nThe kettle", 1)
	_, err = getOwner(h).EditArtifact(t.Context(), events.Lock{Path: path, Blob: h.Gateway.State().GetLock(path).Blob}, text, "")
	gatewaytest.Must(t, err)
	runnertest.RunInOrder(t, h, 0)
	return h
}

func TestMisplacedNoteIsCorrectedByResolver(t *testing.T) {
	h := insertSpeechAboveNote(t, newMisplacingModel(true))
	if shot := readArtifact(t, h, "shots/kitchen/03.md"); !strings.Contains(shot, "The kettle") || !strings.Contains(shot, "Lens: 85mm") {
		t.Errorf("the note is not on its passage:\n%s", shot)
	}
	if shot := readArtifact(t, h, "shots/kitchen/02.md"); strings.Contains(shot, "85mm") {
		t.Errorf("the note is on another passage:\n%s", shot)
	}
}

func TestIgnoredFindingOpensAsk(t *testing.T) {
	h := insertSpeechAboveNote(t, newMisplacingModel(false))
	const expected = `camera moved the passage of your note "a close-up on an 85mm" to shots/kitchen/03.md, and did not carry the note out there`
	if result := runnertest.DescribeResult(t, h.Gateway); !strings.Contains(result, expected) {
		t.Errorf("the call sheet lacks %q:\n%s", expected, result)
	}
}
