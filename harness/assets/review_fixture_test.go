package assets_test

import (
	"image/color"
	"slices"
	"strconv"
	"testing"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/query"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/calls"
	"spiral/gateway/gatewaytest"
	"spiral/gateway/reinit"
	"spiral/harness/assets"
	"spiral/harness/assets/assetstest"
	"spiral/store/disk"
)

// reviewFixture is a project whose writer orders images from an in-process generator, for an in-process critic.
type reviewFixture struct {
	*gatewaytest.Clone
	t         *testing.T
	generator *assetstest.Generator
	// critic is nil if only code checks the results.
	critic *assetstest.Critic
	orders []assets.Order
}

// newReviewFixture returns a project with one order. settings are appended to the [[media]] entry of the image tool.
func newReviewFixture(t *testing.T, settings string, colors ...color.RGBA) *reviewFixture {
	clone := gatewaytest.NewClone(t, map[string]string{
		"spiral.toml": gatewaytest.CouncilFiles()["spiral.toml"] +
			"[budget]\nusd = 1000\n[[media]]\ntool = 'video'\nmodel = 'test:video'\n[[media]]\ntool = 'image'\nmodel = 'test:image'\n" + settings,
		"departments/writer/allowlist.toml": "writes = ['drafts/']\ntools = ['image', 'video']",
		// Subscribe to no existing file, so that no task is due.
		"departments/writer/subscriptions.toml":  "[[task]]\nname = 'draft'\npaths = ['ideas/{story}.md']\ntarget = 'drafts/{story}/'",
		"departments/checker/subscriptions.toml": "[[task]]\nname = 'check'\npaths = ['ideas/{story}.md']\ntarget = 'checks/{story}/'",
	})
	return &reviewFixture{Clone: clone, t: t, generator: &assetstest.Generator{Colors: colors}, critic: new(assetstest.Critic), orders: []assets.Order{newImageOrder(assetName)}}
}

func newImageOrder(name string) assets.Order {
	return assets.Order{
		Name: name, Department: "writer", Gate: "draft", Target: pitchPath, LockPaths: []string{pitchPath}, Review: assets.Review{Expectation: "A red boat."},
		Recipe: events.Recipe{Tool: events.Image, Prompt: "Draw " + name + ".", Seed: 1, Parameters: events.Parameters{Width: 320, Height: 180}},
	}
}

func (f *reviewFixture) addOrders(count int) {
	for i := range count {
		f.orders = append(f.orders, newImageOrder(assetName+strconv.Itoa(i)))
	}
}

// renderOn runs render passes on g as a new process would, until a pass appends no event.
func (f *reviewFixture) renderOn(g *gateway.Gateway) {
	f.t.Helper()
	pipeline := &assets.Pipeline{
		Gateway: g, Executor: calls.NewExecutor(calls.NoRemote, calls.Options{}),
		Plan: func(project assets.Project) ([]assets.Order, error) {
			text, err := project.ReadText(project.GetLock(pitchPath).Blob)
			orders := slices.Clone(f.orders)
			orders[0].Recipe.Prompt += text
			return orders, err
		},
		NewGenerator: func(config.MediaChoice) (calls.MediaModel, error) { return f.generator, nil },
	}
	if f.critic != nil {
		model := f.critic.NewModel(g.Assets())
		pipeline.OpenCritic = func(string, config.MediaChoice) (*assets.Critic, error) { return model, nil }
	}
	for head := (events.ID{}); head != g.State().Head().ID; {
		head = g.State().Head().ID
		_, err := pipeline.RenderAssets(f.t.Context(), func(*assets.Item) bool { return true })
		must(f.t, err)
	}
}

func (f *reviewFixture) renderAll() { f.t.Helper(); f.renderOn(f.Gateway) }

func (f *reviewFixture) listOpenAsks() []state.Ask {
	return slices.Collect(f.Gateway.State().ListOpenAsks())
}

func (f *reviewFixture) answerAsk(text string) {
	_, err := f.Person.AnswerAsk(f.t.Context(), f.listOpenAsks()[0].OpenEvent.ID, text)
	must(f.t, err)
}

// checkCounts checks the number of renders, of critic's calls and of open ASKs.
func (f *reviewFixture) checkCounts(renderCount, criticCallCount, askCount int) {
	f.t.Helper()
	actual := []int{len(f.generator.ListRecipes()), 0, len(f.listOpenAsks())}
	if f.critic != nil {
		actual[1] = len(f.critic.ListPrompts())
	}
	if expected := []int{renderCount, criticCallCount, askCount}; !slices.Equal(actual, expected) {
		f.t.Fatalf("got %v renders, calls and ASKs, expected %v", actual, expected)
	}
}

func (f *reviewFixture) queryTimeline() query.Timeline {
	return query.Timeline{State: f.Gateway.State(), Log: f.Gateway}
}

// checkCandidates checks the description of the asset's review, and the status of each candidate.
func (f *reviewFixture) checkCandidates(expectedReview string, expectedStatuses ...query.CandidateStatus) query.CandidateSet {
	f.t.Helper()
	set, err := f.queryTimeline().ReadCandidateSet(assetName)
	must(f.t, err)
	var statuses []query.CandidateStatus
	for _, candidate := range set.Candidates {
		statuses = append(statuses, candidate.Status)
	}
	if review := f.Gateway.State().GetNamedAsset(assetName).Review.Describe(); review != expectedReview || !slices.Equal(statuses, expectedStatuses) {
		f.t.Fatalf("got the review %q and the candidates %q, expected %q and %q", review, statuses, expectedReview, expectedStatuses)
	}
	return set
}

// requireVerdictAmongCauses fails unless the causal chain of the asset's manifest contains a verdict.
func (f *reviewFixture) requireVerdictAmongCauses() {
	f.t.Helper()
	for event, err := range f.queryTimeline().ListCauses(f.Gateway.State().GetNamedAsset(assetName).Commit) {
		if must(f.t, err); event.Type == events.AssetReviewed {
			return
		}
	}
	f.t.Error("the causes of the manifest contain no verdict")
}

// replaceLog moves the project to a new log, as `spiral reinit` does.
func (f *reviewFixture) replaceLog() {
	f.UpdateCheckout()
	plan, err := reinit.NewPlan(f.t.Context(), f.Gateway, reinit.Removal{})
	must(f.t, err)
	head, err := plan.BuildLog(f.t.Context(), gatewaytest.Owner, nil)
	must(f.t, err)
	result, err := reinit.MoveToNewLog(f.t.Context(), f.Gateway, plan.Previous.Head, head, reinit.Removal{})
	must(f.t, err)
	f.Close()
	must(f.t, result.DiscardCaches(f.OpenRepo(disk.Disk{})))
	f.Reopen()
	must(f.t, result.FinishMove(f.t.Context(), f.Gateway))
}
