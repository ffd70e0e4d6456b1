package assets_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/gateway/calls"
	"spiral/gateway/gatewaytest"
	"spiral/gateway/providers"
	"spiral/gateway/providers/mediagen"
	"spiral/gateway/providers/mediagen/mediagentest"
	"spiral/gateway/providers/provider"
	"spiral/harness/assets"
)

const (
	pitchPath = "pitches/harbour.md"
	assetName = "pictures/harbour"
	// workflowModel is free, and runs mediagentest.VideoWorkflow.
	workflowModel = "comfyui:clip"
)

var mediaDrivers = map[string]*providers.MediaDriver{
	"openai": mediagen.OpenAI, "gemini": mediagen.Gemini, "elevenlabs": mediagen.ElevenLabsDriver.Media, "fal": mediagen.FalDriver.Media,
	"comfyui": mediagen.ComfyUIDriver.Media,
}

var must = gatewaytest.Must

// fixture is a project whose writer orders one asset for a frozen pitch, at one dollar per unit.
type fixture struct {
	*assets.Pipeline
	t       *testing.T
	project *gatewaytest.Project
	server  *mediagentest.Server
	owner   *actions.Person
	apiKey  string
}

func newFixture(t *testing.T, tool events.MediaTool, model, budget string) *fixture {
	settings := "usd = 1\nvoices = ['ash']\n"
	if model == workflowModel {
		settings = "usd = 0\ninput = '''" + mediagentest.VideoWorkflow + "'''\n"
	}
	project := gatewaytest.New(t, map[string]string{
		"spiral.toml": gatewaytest.CouncilFiles()["spiral.toml"] + "[budget]\nusd = " + budget +
			"\n[[media]]\ntool = '" + string(tool) + "'\nmodel = '" + model + "'\n" + settings,
		"departments/writer/allowlist.toml": "writes = ['drafts/']\ntools = ['" + string(tool) + "']",
	})
	g := project.Open()
	f := &fixture{t: t, project: project, server: mediagentest.StartServer(t), owner: &actions.Person{Gateway: g, Name: gatewaytest.Owner}, apiKey: mediagentest.Key}
	g.Keys.Secrets.Add("the media key", mediagentest.Key)
	f.Pipeline = &assets.Pipeline{Gateway: g, Executor: calls.NewExecutor(calls.NoRemote, calls.Options{}), PollTimeout: time.Millisecond}
	f.Plan = func(p assets.Project) ([]assets.Order, error) {
		text, err := p.ReadText(p.GetLock(pitchPath).Blob)
		parameters := events.Parameters{Width: 1280, Height: 720, Seconds: 3, CharacterIndexes: []int{0}}
		if tool == events.Speech {
			parameters = events.Parameters{CharacterIndexes: []int{0}}
		}
		return []assets.Order{{Name: assetName, Department: "writer", Gate: "draft", Target: pitchPath, LockPaths: []string{pitchPath}, Recipe: events.Recipe{Tool: tool, Prompt: text, Parameters: parameters}}}, err
	}
	f.NewGenerator = func(choice config.MediaChoice) (calls.MediaModel, error) {
		prefix, model, _ := strings.Cut(choice.Model, ":")
		settings := providers.Settings{Endpoint: provider.Endpoint{BaseURL: f.server.URL, Key: f.apiKey}, Model: model}
		return mediaDrivers[prefix].NewModel(providers.MediaSettings{Settings: settings, Choice: choice, UnitPrice: *choice.USD})
	}
	must(t, f.appendDraft(gateway.Draft{Gate: "draft", Actor: events.Actor{Name: "editor"}, Payload: new(events.GateOpening)}))
	f.setLock(events.Freeze)
	return f
}

func (f *fixture) appendDraft(draft gateway.Draft) error {
	return f.Gateway.Append(f.t.Context(), func(tx *gateway.Tx) error {
		draft.Cause = tx.State().Head().ID
		_, err := tx.Add(draft)
		return err
	})
}

func (f *fixture) setLock(action events.LockAction) {
	must(f.t, f.appendDraft(gateway.Draft{Actor: events.Actor{Name: gatewaytest.Owner}, Target: pitchPath, Payload: &events.LockChange{Action: action}}))
}

func (f *fixture) renderAll() error {
	_, err := f.RenderAssets(f.t.Context(), func(*assets.Item) bool { return true })
	return err
}

func (f *fixture) listOpenAsks() (openAsks []state.Ask) {
	for ask := range f.Gateway.State().ListOpenAsks() {
		openAsks = append(openAsks, ask)
	}
	return openAsks
}

func (f *fixture) answerFirstAsk(text string) {
	_, err := f.owner.AnswerAsk(f.t.Context(), f.listOpenAsks()[0].OpenEvent.ID, text)
	must(f.t, err)
}

// checkState checks the number of charges, whether the asset exists, and the number of open ASKs.
func (f *fixture) checkState(expectedChargeCount int, hasAsset bool, expectedAskCount int) {
	f.t.Helper()
	actualChargeCount, isAssetUsable, actualAskCount := len(f.server.ListChargedJobs()), f.Gateway.State().GetNamedAsset(assetName).IsUsable(), len(f.listOpenAsks())
	if actualChargeCount != expectedChargeCount || isAssetUsable != hasAsset || actualAskCount != expectedAskCount {
		f.t.Fatalf("got %d charges, an asset: %t, %d ASKs; expected %d, %t, %d", actualChargeCount, isAssetUsable, actualAskCount, expectedChargeCount, hasAsset, expectedAskCount)
	}
}

func (f *fixture) sumSpending() events.USD {
	total := f.Gateway.State().SumAccounts()
	return total.Spent.USD + total.ReservedCost.USD
}

// failOnce returns a hook that responds with status the first time that phase is reached.
func failOnce(phase mediagentest.Phase, status int) func(mediagentest.Phase) int {
	return func(currentPhase mediagentest.Phase) (responseStatus int) {
		if currentPhase == phase {
			responseStatus, status = status, 0
		}
		return responseStatus
	}
}

type noLease struct{}

func (noLease) CoversCall(*state.State, state.Usage) bool { return false }

func (noLease) ExtendClaim(context.Context, state.Usage) (bool, error) {
	return false, errors.New("another machine holds the lease")
}
