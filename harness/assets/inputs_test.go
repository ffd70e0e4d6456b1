package assets_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/gateway/providers/mediagen/mediagentest"
	"spiral/harness/assets"
)

// newImageFixture returns a fixture that orders one image for each key of referencesByName, with that key as the prompt.
func newImageFixture(t *testing.T, referencesByName map[string][]assets.ReferenceOrder) *fixture {
	f := newFixture(t, events.Image, "gemini:gemini-3-pro-image", "100")
	f.Plan = func(assets.Project) (orders []assets.Order, _ error) {
		for _, name := range slices.Sorted(maps.Keys(referencesByName)) {
			orders = append(orders, assets.Order{
				Name: name, Department: "writer", Gate: "draft", Target: pitchPath, LockPaths: []string{pitchPath}, References: referencesByName[name],
				Recipe: events.Recipe{Tool: events.Image, Prompt: name, Parameters: events.Parameters{Width: 1280, Height: 720}},
			})
		}
		return orders, nil
	}
	return f
}

func (f *fixture) listPendingNames() (names []string) {
	items, err := f.ListItems(f.Gateway.State())
	must(f.t, err)
	for i := range items {
		if items[i].NeedsRender() {
			names = append(names, items[i].Name)
		}
	}
	return names
}

func TestRejectionReachesDependentsExceptThroughAnAdvisoryReference(t *testing.T) {
	f := newImageFixture(t, map[string][]assets.ReferenceOrder{
		"a": {{Name: "c", Label: "C", IsAdvisory: true}}, "b": {{Name: "c", Label: "C"}}, "c": {{Name: "d", Label: "D"}}, "d": nil,
	})
	must(t, f.renderAll())
	for _, job := range f.server.ListChargedJobs() {
		if job.Prompt != "d" && (len(job.References) != 1 || job.References[0].SHA256 != f.Gateway.State().GetNamedAsset(strings.ToLower(job.References[0].Label)).Asset.SHA256) {
			t.Errorf("the job %+v lacks its reference", job)
		}
	}
	_, err := f.owner.RejectAsset(t.Context(), "d", "Again.")
	must(t, err)
	if names := f.listPendingNames(); !slices.Equal(names, []string{"d", "c", "b"}) {
		t.Errorf("the pending assets are %q", names)
	}
	if must(t, f.renderAll()); len(f.server.ListChargedJobs()) != 7 || len(f.listPendingNames()) > 0 {
		t.Errorf("%d charges, and %q are pending", len(f.server.ListChargedJobs()), f.listPendingNames())
	}
}

func TestOrderWaitsForAFailedReferenceUntilItIsSkipped(t *testing.T) {
	f := newImageFixture(t, map[string][]assets.ReferenceOrder{assetName: {{Name: "reference", Label: "R"}}, "reference": nil})
	f.server.Outcome = func(job int) mediagentest.Outcome {
		if job <= 3 {
			return mediagentest.Failed
		}
		return mediagentest.Succeeded
	}
	must(t, f.renderAll())
	f.checkState(3, false, 1)
	f.answerFirstAsk(events.Skip)
	must(t, f.renderAll())
	f.checkState(4, true, 0)
	if job := f.server.ListChargedJobs()[3]; len(job.References) > 0 {
		t.Errorf("the job has the references %+v", job.References)
	}
}

func TestCycleOfReferencesIsAnError(t *testing.T) {
	f := newImageFixture(t, map[string][]assets.ReferenceOrder{"a": {{Name: "b"}}, "b": {{Name: "a"}}})
	if err := f.renderAll(); err == nil || !strings.Contains(err.Error(), "one of its own inputs") || len(f.server.ListChargedJobs()) > 0 {
		t.Errorf("got the error %v and %d charges", err, len(f.server.ListChargedJobs()))
	}
}
