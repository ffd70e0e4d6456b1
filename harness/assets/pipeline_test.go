package assets_test

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/calls"
	"spiral/gateway/gatewaytest"
	"spiral/gateway/providers/mediagen/mediagentest"
	"spiral/gateway/rules"
	"spiral/harness/assets"
)

const videoModel = "gemini:gemini-omni-1.2-flash"

func TestInvalidResultsAreRejectedForEveryService(t *testing.T) {
	outcomes := []mediagentest.Outcome{mediagentest.Failed, mediagentest.Filtered, mediagentest.Empty, mediagentest.Corrupt, mediagentest.Succeeded}
	for _, service := range []struct {
		tool  events.MediaTool
		model string
	}{
		{events.Image, "openai:image"}, {events.Speech, "openai:tts"}, {events.Image, "gemini:image"}, {events.Video, videoModel},
		{events.Speech, "openai:gpt-realtime-2.1"}, {events.Video, "fal:fal-ai/kling-video/o3/pro"},
		{events.Speech, "elevenlabs:v"}, {events.Sound, "elevenlabs:s"}, {events.Image, "fal:fal-ai/flux/dev"},
	} {
		t.Run(service.model, func(t *testing.T) {
			f := newFixture(t, service.tool, service.model, "100")
			f.server.Outcome = func(job int) mediagentest.Outcome { return outcomes[job-1] }
			must(t, errors.Join(f.renderAll(), f.renderAll()))
			f.checkState(3, false, 1)
			f.answerFirstAsk(events.Retry)
			must(t, f.renderAll())
			f.checkState(4, false, 1)
			f.answerFirstAsk(events.Retry)
			must(t, errors.Join(f.renderAll(), f.renderAll()))
			f.checkState(5, true, 0)
			// Check that every charge except the successful render's is recorded as an estimate.
			if total := f.Gateway.State().SumAccounts(); total.Estimated.USD != events.USD(total.Estimated.Calls)*(total.Spent.USD-total.Estimated.USD) || total.Estimated.Calls < 3 {
				t.Errorf("the ledger has %+v", total)
			}
			if asset := f.Gateway.State().GetNamedAsset(assetName).Asset; !f.Gateway.Assets().Has(asset) || !service.tool.CanProduce(asset.Format) {
				t.Errorf("the store lacks %+v", asset)
			}
			f.project.VerifyRepo()
		})
	}
}

func TestLostResponseOpensAsk(t *testing.T) {
	for _, c := range []struct {
		answer      string
		status      int
		chargeCount int
		hasAsset    bool
	}{{"job 1", -1, 1, true}, {events.Skip, http.StatusBadGateway, 1, false}, {events.Retry, -1, 2, true}} {
		t.Run(c.answer, func(t *testing.T) {
			f := newFixture(t, events.Video, videoModel, "100")
			f.server.OnPhase = failOnce(mediagentest.BeforeResponse, c.status)
			must(t, errors.Join(f.renderAll(), f.renderAll()))
			f.checkState(1, false, 1)
			if _, err := f.owner.AnswerAsk(t.Context(), f.listOpenAsks()[0].OpenEvent.ID, "perhaps"); err == nil {
				t.Fatal("an answer that matches no option was accepted")
			}
			f.answerFirstAsk(c.answer)
			must(t, errors.Join(f.renderAll(), f.renderAll()))
			f.checkState(c.chargeCount, c.hasAsset, 0)
			if expected := 3 * events.Dollar * events.USD(c.chargeCount); f.sumSpending() != expected {
				t.Errorf("the ledger has $%s, and the service charged $%s", f.sumSpending(), expected)
			}
			if unknownCost := f.Gateway.State().SumAccounts().SumUnknown(); (unknownCost.USD == 3*events.Dollar) == strings.HasPrefix(c.answer, events.JobPrefix) {
				t.Errorf("the ledger has %+v of unknown cost", unknownCost)
			}
			if log := f.project.RunGit("log", "refs/spiral/main"); strings.Contains(log, mediagentest.Key) {
				t.Error("the key is in the log")
			}
		})
	}
}

func TestPollTimeoutLeavesJobOpen(t *testing.T) {
	f := newFixture(t, events.Video, videoModel, "100")
	var headIDs []events.ID
	var lastHeartbeat time.Time
	f.server.OnPhase = func(phase mediagentest.Phase) int {
		if phase == mediagentest.Polling {
			if headIDs, lastHeartbeat = append(headIDs, f.Gateway.State().Head().ID), f.ReadLastHeartbeat(assetName); len(headIDs) == 2 {
				return http.StatusInternalServerError
			}
		}
		return 0
	}
	if err := f.renderAll(); err == nil || lastHeartbeat.IsZero() || headIDs[0] != headIDs[1] {
		t.Fatalf("got %v, a heartbeat at %v, and the heads %v", err, lastHeartbeat, headIDs)
	}
	f.Executor = calls.NewExecutor(noLease{}, calls.Options{})
	if _, isLeaseError := errors.AsType[*calls.LeaseError](f.renderAll()); !isLeaseError {
		t.Fatal("a job was resumed without the lease")
	}
	f.checkState(1, false, 0)
	f.Executor = calls.NewExecutor(calls.NoRemote, calls.Options{})
	must(t, f.renderAll())
	f.checkState(1, true, 0)
}

func TestFailingModelIsSuspended(t *testing.T) {
	f := newFixture(t, events.Image, "gemini:image", "1000")
	planSingleOrder := f.Plan
	f.Plan = func(p assets.Project) (orders []assets.Order, err error) {
		baseOrders, err := planSingleOrder(p)
		for i := range 40 {
			baseOrders[0].Name, baseOrders[0].Recipe.Prompt = assetName+strconv.Itoa(i), "picture "+strconv.Itoa(i)
			orders = append(orders, baseOrders[0])
		}
		return orders, err
	}
	f.server.Outcome = func(int) mediagentest.Outcome { return mediagentest.Empty }
	must(t, f.renderAll())
	if chargeCount := len(f.server.ListChargedJobs()); chargeCount > 3*(f.Gateway.State().Council().Concurrency+2) || len(f.listOpenAsks()) != 1 {
		t.Errorf("%d charges, and %d ASKs", chargeCount, len(f.listOpenAsks()))
	}
}

func TestUnknownJobOpensAsk(t *testing.T) {
	f := newFixture(t, events.Video, videoModel, "100")
	f.server.OnPhase = failOnce(mediagentest.Polling, http.StatusNotFound)
	must(t, f.renderAll())
	f.checkState(1, false, 1)
}

func TestRefusedRequestIsNotBilled(t *testing.T) {
	f := newFixture(t, events.Image, "openai:image", "100")
	f.apiKey = "wrong"
	if _, isUnavailable := errors.AsType[*calls.UnavailableError](f.renderAll()); !isUnavailable || f.sumSpending() != 0 {
		t.Fatalf("with an invalid key: unavailable is %t, and $%s is spent", isUnavailable, f.sumSpending())
	}
	f.apiKey, f.server.OnPhase = mediagentest.Key, failOnce(mediagentest.BeforeAccept, http.StatusTooManyRequests)
	must(t, f.renderAll())
	if f.checkState(1, true, 0); f.sumSpending() != events.Dollar {
		t.Errorf("$%s is spent", f.sumSpending())
	}
}

func TestRenderRequiresBudgetLeaseAndFrozenLocks(t *testing.T) {
	f := newFixture(t, events.Video, videoModel, "5")
	f.setLock(events.Thaw)
	if err := f.renderAll(); err == nil || !strings.Contains(err.Error(), "frozen") {
		t.Fatalf("got %v", err)
	}
	f.setLock(events.Freeze)
	must(t, f.renderAll())
	f.checkState(0, false, 1)
	f.answerFirstAsk("50")
	f.Executor = calls.NewExecutor(noLease{}, calls.Options{})
	if _, isLeaseError := errors.AsType[*calls.LeaseError](f.renderAll()); !isLeaseError {
		t.Fatal("an asset was rendered without the lease")
	}
	f.checkState(0, false, 0)
}

func TestOnlyChangedOrRejectedRecipeIsRenderedAgain(t *testing.T) {
	f := newFixture(t, events.Image, "gemini:image", "100")
	for _, step := range []struct {
		text        string
		chargeCount int
	}{{"Boats.", 1}, {"Gulls.", 2}, {"Boats.", 2}} {
		_, err := gatewaytest.WriteArtifact(t, f.Gateway, gatewaytest.Owner, pitchPath, step.text)
		must(t, errors.Join(err, f.renderAll()))
		f.checkState(step.chargeCount, true, 0)
	}
	_, err := f.owner.RejectAsset(t.Context(), assetName, "Too dark.")
	must(t, errors.Join(err, f.renderAll()))
	if f.checkState(3, true, 0); !strings.Contains(f.server.ListChargedJobs()[2].Prompt, "Too dark.") {
		t.Errorf("the prompt was %q", f.server.ListChargedJobs()[2].Prompt)
	}
	for _, cost := range f.Gateway.State().ListRenderCosts() {
		if expected := (state.RenderCost{Renders: 3, USD: 3 * events.Dollar, RepeatCount: 2, Stale: 1, StaleUSD: events.Dollar}); cost != expected {
			t.Errorf("got %+v, expected %+v", cost, expected)
		}
	}
}

func TestGatewayRefusesInvalidMediaEvents(t *testing.T) {
	f := newFixture(t, events.Video, videoModel, "100")
	must(t, f.renderAll())
	f.setLock(events.Thaw)
	renderedAsset := f.Gateway.State().GetNamedAsset(assetName)
	record := []bundle.RecordFile{{Name: bundle.RequestFile, Text: "{}"}}
	request, err := f.Gateway.HashRecord(record)
	must(t, err)
	newDraft := func(actor string, payload events.Payload, writes ...gateway.Write) gateway.Draft {
		return gateway.Draft{Gate: "draft", Actor: events.Actor{Name: actor}, Payload: payload, Writes: writes}
	}
	newReservationDraft := func(actor string) gateway.Draft {
		draft := newDraft(actor, &events.Reservation{Request: request, Render: &events.Render{Tool: events.Video, Name: assetName, Locks: renderedAsset.Locks}})
		draft.Key, draft.Cost, draft.Record = events.NewKey(actor), &events.Cost{USD: 1}, record
		return draft
	}
	manifest := &events.Manifest{Name: "own", Asset: renderedAsset.Asset}
	pointer := gateway.Write{Path: renderedAsset.Asset.PointerPath("own"), Text: renderedAsset.Asset.FormatLFSPointer()}
	for detail, draft := range map[string]gateway.Draft{
		"may not use the tool":     newReservationDraft("checker"),
		"locks that are frozen":    newReservationDraft("writer"),
		"reserved and settled":     newDraft("writer", manifest, pointer),
		"may not append":           newDraft("checker", manifest, pointer),
		"must contain the Git LFS": newDraft(gatewaytest.Owner, manifest, gateway.Write{Path: pointer.Path, Text: "something else"}),
		"only its own pointer":     newDraft(gatewaytest.Owner, manifest, pointer, gateway.Write{Path: "spiral.toml", Text: ""}),
		"invalid asset name":       newDraft(gatewaytest.Owner, &events.Manifest{Name: "../allowed_signers", Asset: renderedAsset.Asset}),
		"must not change any file": newDraft("writer", &events.Discard{Name: assetName, Reason: "No."}, gateway.Write{Path: pitchPath, Text: ""}),
		"may retire it":            newDraft("writer", &events.Discard{Name: assetName, Reason: "No.", IsRetired: true}, gateway.Write{Path: pitchPath, Delete: true}),
	} {
		if violation, _ := errors.AsType[*rules.Violation](f.appendDraft(draft)); violation == nil || !strings.Contains(violation.Detail, detail) {
			t.Errorf("expected %q, got %v", detail, violation)
		}
	}
	must(t, f.appendDraft(newDraft(gatewaytest.Owner, manifest, pointer)))
}
