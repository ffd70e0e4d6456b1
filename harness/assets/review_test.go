package assets_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/plan"
	"spiral/events/query"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/gateway/gatewaytest"
	"spiral/gateway/providers/provider"
	"spiral/gateway/rules"
	"spiral/harness/assets"
	. "spiral/harness/assets/assetstest"
	"spiral/store/disk"
	"spiral/store/media"
)

const (
	inUse, accepted, rejected = query.CandidateInUse, query.CandidateAccepted, query.CandidateRejected
	checkedByCritic           = "checked by test:critic"
)

func TestRetryCarriesTheReason(t *testing.T) {
	f := newReviewFixture(t, "", Grey, Blue, Red)
	f.renderAll()
	// The critic does not see the blank candidate.
	f.checkCounts(3, 2, 0)
	set, recipes := f.checkCandidates(checkedByCritic, rejected, rejected, inUse), f.generator.ListRecipes()
	if !strings.Contains(recipes[1].Prompt, "Do not repeat these defects of a rejected result: The image is blank") || strings.Contains(recipes[2].Prompt, Defect) ||
		!strings.Contains(recipes[2].Prompt, Correction) || recipes[2].Seed != 3 {
		t.Errorf("the retries had the recipes %+v", recipes[1:])
	}
	if first, second := set.Candidates[0].Review, set.Candidates[1].Review; first.Model != "" || !slices.Equal(second.Reasons, []string{Defect}) {
		t.Errorf("got the reviews %+v and %+v", first, second)
	}
	if spent := f.Gateway.State().SumAccounts().Spent.USD; spent != 3*events.Dollar+2*events.Dollar/10 {
		t.Errorf("$%s is spent, expected $3.20", spent)
	}
	f.requireVerdictAmongCauses()
	// Search for the header of a PNG file, and for the Huffman table of a JPEG file.
	f.RequireInNoObject("\x00\x00\x00\rIHDR", "456789:CDEFGHIJ")
	f.VerifyRepo()
}

func TestOneVerdictSelectsAmongCandidates(t *testing.T) {
	f := newReviewFixture(t, "candidates = 4", Grey, Red, Red, Blue)
	f.renderAll()
	f.checkCounts(4, 1, 0)
	f.checkCandidates(checkedByCritic, rejected, accepted, inUse, rejected)
}

func TestWithoutCriticOnlyCodeChecks(t *testing.T) {
	f := newReviewFixture(t, "", Grey, Blue)
	f.critic = nil
	f.renderAll()
	f.checkCandidates("checked by code only", rejected, inUse)
}

func TestIntendedBlankImagePasses(t *testing.T) {
	byOrder, bySetting := newReviewFixture(t, "", Grey), newReviewFixture(t, "skip_checks = ['blank']", Grey)
	byOrder.orders[0].Review.SkippedChecks = []events.AssetCheck{events.BlankCheck}
	for _, f := range []*reviewFixture{byOrder, bySetting} {
		f.renderAll()
		f.checkCandidates(checkedByCritic, inUse)
	}
}

func TestCriticSeesReferencesAndNeighboursWithinItsReservation(t *testing.T) {
	f := newReviewFixture(t, "", Red)
	f.addOrders(2)
	f.orders = append(f.orders[1:], f.orders[0])
	f.orders[2].References, f.orders[2].Review.NeighbourNames = []assets.ReferenceOrder{{Name: assetName + "0", Label: "The boat"}}, []string{assetName + "1"}
	f.renderAll()
	prompt, set := f.critic.ListPrompts()[2], f.checkCandidates(checkedByCritic, inUse)
	const captions = `<image number="1" shows="Reference: The boat"/>` + "\n" + `<image number="2" shows="Neighbour: pictures/harbour1"/>` + "\n" + `<image number="3" shows="Candidate 1"/>`
	if message := prompt.UserMessage(); !strings.Contains(message, captions) || !strings.Contains(message, "A red boat.") || len(prompt.ListImages()) != 3 {
		t.Errorf("the critic received %d images and the message %s", len(prompt.ListImages()), message)
	}
	if len(set.Compared) != 2 || set.Compared[0].Asset != f.Gateway.State().GetNamedAsset(assetName+"0").Asset {
		t.Errorf("the verdict compared %+v", set.Compared)
	}
	if !slices.ContainsFunc(gatewaytest.ListEvents[*events.Reservation](t, f.Gateway), func(event events.Event) bool {
		return event.Payload.(*events.Reservation).ReviewedAsset == assetName && event.Cost.In > 3*provider.DefaultMaxImageTokens+int64(len(prompt.System))
	}) {
		t.Error("no reservation covers the tokens of the three images")
	}
}

func TestVerdictRespectsTheCap(t *testing.T) {
	f := newReviewFixture(t, "", Red)
	f.CommitFile("spiral.toml", strings.Replace(f.ReadFile("spiral.toml"), "usd = 1000", "usd = 2.8", 1))
	f.renderAll()
	f.checkCounts(1, 0, 1)
	f.checkCandidates("", query.CandidatePending)
	f.answerAsk("10")
	f.renderAll()
	f.checkCounts(1, 1, 0)
}

func TestVideoIsBoughtOnlyFromAnAcceptedStill(t *testing.T) {
	if !media.CanDecode(events.MP4) {
		t.Skip("ffmpeg is not installed")
	}
	f := newReviewFixture(t, "", Blue, Blue, Blue, Red)
	f.AppendDraft(gateway.Draft{Actor: events.Actor{Name: gatewaytest.Owner}, Target: pitchPath, Payload: &events.LockChange{Action: events.Freeze}})
	clip := newImageOrder("clip")
	clip.SourceName, clip.Recipe.Tool, clip.Recipe.Parameters = assetName, events.Video, events.Parameters{Seconds: 2}
	f.orders = append(f.orders, clip)
	f.renderAll()
	f.checkCounts(3, 3, 1)
	f.answerAsk(events.Retry)
	f.renderAll()
	f.checkCounts(5, 5, 0)
	if source := f.generator.ListRecipes()[4].Source; source != f.checkCandidates(checkedByCritic, rejected, rejected, rejected, inUse).Candidates[3].Asset {
		t.Errorf("the video starts from %+v", source)
	}
	if images := f.critic.ListPrompts()[4].ListImages(); len(images) != 5 || slices.Equal(images[1], images[4]) {
		t.Errorf("the critic saw %d images, expected the first frame and four different frames", len(images))
	}
}

func TestRenderFromAPickedInputHasThePickAmongItsCauses(t *testing.T) {
	f := newReviewFixture(t, "", Blue, Red)
	dependent := newImageOrder("dependent")
	dependent.SourceName = assetName
	f.orders = append(f.orders, dependent)
	f.renderAll()
	pick, err := f.Person.SelectCandidate(t.Context(), assetName, 1)
	must(t, err)
	f.renderAll()
	for event, err := range f.queryTimeline().ListCauses(f.Gateway.State().GetNamedAsset(dependent.Name).Commit) {
		if must(t, err); event.ID == pick.ID {
			return
		}
	}
	t.Errorf("the causes of %s lack the pick %s", dependent.Name, pick.ID)
}

func TestGeneratorThatNeverPassesEndsInOneAsk(t *testing.T) {
	f := newReviewFixture(t, "", Grey)
	f.addOrders(30)
	f.renderAll()
	renderCount := len(f.generator.ListRecipes())
	if maxCount := 3 * f.Gateway.State().Council().Concurrency; renderCount > maxCount {
		t.Errorf("got %d renders, expected at most %d", renderCount, maxCount)
	}
	f.renderAll()
	f.checkCounts(renderCount, 0, 1)
}

func TestUnusableVerdictsEndInOneAsk(t *testing.T) {
	f := newReviewFixture(t, "", Red)
	f.critic.Answer = `{"candidates":[{"number":1,"observation":"A boat.","defects":["It is blue."]}],"best":1,"correction":""}`
	f.renderAll()
	f.addOrders(3)
	f.renderAll()
	f.checkCounts(1, 2, 1)
	f.orders = f.orders[:1]
	f.answerAsk(events.Retry)
	f.renderAll()
	f.checkCounts(1, 4, 1)
	f.answerAsk(events.Skip)
	f.renderAll()
	f.checkCounts(1, 4, 0)
	f.checkCandidates("checked by code only", inUse)
}

// TestRestartRepeatsNoRecordedCall resets the timeline to each event after which a killed run can leave it.
func TestRestartRepeatsNoRecordedCall(t *testing.T) {
	for name, test := range map[string]struct {
		lostEventCount, expectedCallCount int
	}{"after the verdict": {0, 1}, "after the answer": {2, 1}, "during the call": {3, 2}, "before the call": {4, 2}} {
		t.Run(name, func(t *testing.T) {
			f := newReviewFixture(t, "", Red)
			f.renderAll()
			f.Close()
			f.RunGit("update-ref", "refs/spiral/main", "refs/spiral/main"+strings.Repeat("^", test.lostEventCount))
			f.Reopen()
			f.renderAll()
			f.checkCounts(1, test.expectedCallCount, 0)
			f.checkCandidates(checkedByCritic, inUse)
			if spent := f.Gateway.State().SumAccounts().Spent.USD; spent != events.Dollar+events.Dollar/10 {
				t.Errorf("$%s is settled, expected one render and one verdict", spent)
			}
		})
	}
}

func TestPersonsPickStands(t *testing.T) {
	f := newReviewFixture(t, "", Blue)
	f.renderAll()
	f.checkCounts(3, 3, 1)
	_, err := f.Person.SelectCandidate(t.Context(), assetName, 2)
	must(t, err)
	const pickedReview = "rejected by test:critic, selected by " + gatewaytest.Owner
	f.renderAll()
	f.checkCounts(3, 3, 0)
	f.checkCandidates(pickedReview, rejected, inUse, rejected)
	f.requireVerdictAmongCauses()

	// Change the order and then revert it, which restores the pick at no cost.
	f.generator.Colors[0] = Red
	originalText := f.ReadFile(pitchPath)
	f.CommitFile(pitchPath, "Gulls.\n")
	f.renderAll()
	f.checkCandidates(checkedByCritic, inUse)
	f.CommitFile(pitchPath, originalText)
	f.renderAll()
	f.checkCounts(4, 4, 0)
	f.checkCandidates(pickedReview, rejected, inUse, rejected)

	_, err = f.Person.RejectAsset(t.Context(), assetName, "Too dark.")
	must(t, err)
	f.renderAll()
	f.checkCandidates(checkedByCritic, rejected, rejected, rejected, inUse)
	if message := f.critic.ListPrompts()[4].UserMessage(); !strings.Contains(message, "Too dark.") {
		t.Errorf("the critic's message lacks the person's reason: %s", message)
	}
	_, err = f.Person.RejectAsset(t.Context(), assetName, "Add a sail.")
	must(t, err)
	f.renderAll()
	if prompt := f.generator.ListRecipes()[5].Prompt; !strings.Contains(prompt, "must be absent") || !strings.Contains(prompt, "Add a sail. / Too dark.") {
		t.Errorf("the prompt after two rejections is %q, expected both reasons", prompt)
	}

	// Change the order's key between the rejection and the next render.
	_, err = f.Person.RejectAsset(t.Context(), assetName, "No flag.")
	must(t, err)
	f.CommitFile(pitchPath, "Terns.\n")
	f.renderAll()
	if prompt, message := f.generator.ListRecipes()[6].Prompt, f.critic.ListPrompts()[6].UserMessage(); !strings.Contains(prompt, "No flag.") || !strings.Contains(message, "No flag.") {
		t.Errorf("the new order has the prompt %q and the critic's message %q, expected the reason in both", prompt, message)
	}
	f.VerifyRepo()
}

func TestVerdictsSurvivePromotionAndReinit(t *testing.T) {
	f := newReviewFixture(t, "", Blue, Red)
	base, _ := f.Gateway.State().GetEvent(f.Gateway.State().Head().ID)
	_, err := f.Person.CreateFork(t.Context(), "fork/boat", "", base, state.Usage{USD: 10 * events.Dollar})
	must(t, err)
	fork, err := gateway.Open(t.Context(), f.OpenRepo(disk.Disk{}), f.Keys, "fork/boat")
	must(t, err)
	f.renderOn(fork)
	_, err = (&actions.Person{Gateway: fork, Name: gatewaytest.Owner}).SelectCandidate(t.Context(), assetName, 1)
	must(t, err)
	_, err = f.Person.PromoteFork(t.Context(), fork, plan.Preference{})
	must(t, errors.Join(err, fork.Close()))
	checkHistory := func() {
		t.Helper()
		f.renderAll()
		f.checkCounts(2, 2, 0)
		if set := f.checkCandidates("rejected by test:critic, selected by "+gatewaytest.Owner, inUse, accepted); !slices.Equal(set.Candidates[0].Review.Reasons, []string{Defect}) {
			t.Errorf("got the review %+v", set.Candidates[0].Review)
		}
		f.requireVerdictAmongCauses()
		f.VerifyRepo()
	}
	checkHistory()

	f.replaceLog()
	checkHistory()
	_, err = f.Person.SelectCandidate(t.Context(), assetName, 2)
	must(t, err)
	f.checkCandidates(checkedByCritic+", selected by "+gatewaytest.Owner, rejected, inUse)
}

func TestReinitKeepsCandidatesThatAreNotInUse(t *testing.T) {
	f := newReviewFixture(t, "", Red)
	f.orders[0].Name = "accepted"
	f.renderAll()
	f.generator.Colors[0], f.orders = Blue, append(f.orders, newImageOrder(assetName))
	f.renderAll()
	f.replaceLog()
	f.renderAll()
	f.checkCounts(4, 4, 1)
	f.checkCandidates("", rejected, rejected, rejected)
	f.answerAsk(events.Retry)
	f.renderAll()
	if recipe := f.generator.ListRecipes()[4]; recipe.Attempt != 3 || !strings.Contains(recipe.Prompt, Correction) {
		t.Errorf("the retry has the recipe %+v", recipe)
	}
}

func TestReinitKeepsApprovals(t *testing.T) {
	f := newReviewFixture(t, "", Red)
	f.orders[0].NeedsApproval = true
	f.renderAll()
	f.answerAsk(events.Accept)
	f.replaceLog()
	f.addOrders(1)
	f.orders[1].References = []assets.ReferenceOrder{{Name: assetName}}
	f.renderAll()
	f.checkCounts(2, 2, 0)
}

func TestGatewayRefusesInvalidReviewEvents(t *testing.T) {
	f := newReviewFixture(t, "", Blue, Red)
	f.renderAll()
	_, err := f.Person.SelectCandidate(t.Context(), assetName, 2)
	must(t, err)
	namedAsset := f.Gateway.State().GetNamedAsset(assetName)
	candidate := f.Gateway.State().ListCandidates(namedAsset.Order)[0]
	manifest, _, err := f.Gateway.ReadCandidate(candidate, assetName)
	must(t, err)
	forgedSelection, unknownCandidate := *manifest, events.Candidate(*manifest)
	forgedSelection.SelectedBy, unknownCandidate.Call = "someone", candidate.Event.ID
	newVerdict := func(render events.ID, creator string, reasons ...string) *events.AssetVerdict {
		entry := events.CandidateVerdict{Render: render, SHA256: candidate.Asset.SHA256, IsAccepted: true, Reasons: reasons}
		return &events.AssetVerdict{Name: assetName, Order: namedAsset.Order, Candidates: []events.CandidateVerdict{entry}, Creator: creator}
	}
	for _, test := range []struct {
		actor          string
		payload        events.Payload
		expectedDetail string
	}{
		{"writer", manifest, "only the candidate that a verdict or a person selected"},
		{"writer", &events.Discard{Name: assetName, SHA256: namedAsset.Asset.SHA256, Order: namedAsset.Order, Reason: "No."}, "selected"},
		{gatewaytest.Owner, &forgedSelection, "must name its signer"},
		{"writer", &unknownCandidate, "reserved and settled"},
		{"writer", (*events.Candidate)(manifest), "no other candidate"},
		{"writer", newVerdict(candidate.Render, ""), "already has a verdict"},
		{"writer", newVerdict(candidate.Event.ID, ""), "not a candidate"},
		{"checker", newVerdict(candidate.Render, ""), "may not append"},
		{gatewaytest.Owner, newVerdict(candidate.Render, ""), "only as an owner who copies"},
		{gatewaytest.Owner, newVerdict(candidate.Render, "writer", "Blue."), "reasons for exactly"},
		{gatewaytest.Owner, newVerdict(candidate.Render, "writer"), "select one if and only if"},
	} {
		err := f.Gateway.Append(t.Context(), func(tx *gateway.Tx) error {
			_, err := tx.Add(gateway.Draft{Cause: tx.State().Head().ID, Gate: "draft", Actor: events.Actor{Name: test.actor}, Payload: test.payload})
			return err
		})
		if violation, _ := errors.AsType[*rules.Violation](err); violation == nil || !strings.Contains(violation.Detail, test.expectedDetail) {
			t.Errorf("expected %q, got %v", test.expectedDetail, err)
		}
	}
}
