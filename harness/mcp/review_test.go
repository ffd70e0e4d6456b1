package mcp

import (
	"bytes"
	"errors"
	"image/color"
	"image/jpeg"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"spiral/events"
	"spiral/events/config"
	"spiral/gateway"
	"spiral/gateway/calls"
	. "spiral/gateway/gatewaytest"
	"spiral/harness/assets"
	"spiral/harness/assets/assetstest"
)

const boatAsset = "pictures/boat"

// newPipeline returns a pipeline that orders one image, whose first result is blue and whose second is red.
func newPipeline(g *gateway.Gateway) *assets.Pipeline {
	generator := &assetstest.Generator{Colors: []color.RGBA{assetstest.Blue, assetstest.Red}}
	order := assets.Order{Name: boatAsset, Department: "writer", Gate: "draft", Target: pitchPath, Recipe: events.Recipe{Tool: events.Image, Prompt: "A red boat."}}
	return &assets.Pipeline{
		Gateway: g, Executor: calls.NewExecutor(calls.NoRemote, calls.Options{}),
		Plan:         func(assets.Project) ([]assets.Order, error) { return []assets.Order{order}, nil },
		NewGenerator: func(config.MediaChoice) (calls.MediaModel, error) { return generator, nil },
		OpenCritic: func(string, config.MediaChoice) (*assets.Critic, error) {
			return &assets.Critic{Name: "mcp", Model: assets.ExternalCritic{}, IsExternal: true}, nil
		},
	}
}

func TestAgentGivesVerdictsOnImages(t *testing.T) {
	p := newProject(t, map[string]string{
		"spiral.toml":                       strings.Replace(CouncilFiles()["spiral.toml"], `"test"`, `"mcp"`, 1) + "[[media]]\ntool = 'image'\nmodel = 'test:image'\ncritic = 'mcp'\n",
		"departments/writer/allowlist.toml": "writes = ['drafts/']\ntools = ['image']",
	})
	agent := p.connectClient("writer")
	for _, expectsBlue := range []bool{true, false} {
		_, err := newPipeline(p.gateway).RenderAssets(t.Context(), func(*assets.Item) bool { return true })
		if _, isWaiting := errors.AsType[*assets.AwaitingAgentError](err); !isWaiting {
			t.Fatalf("the render pass returned %v", err)
		}
		if names := callForJSON[reviewList](agent, "list_reviews", struct{}{}).Assets; !slices.Equal(names, []string{boatAsset}) {
			t.Fatalf("list_reviews returned %q", names)
		}
		result, err := agent.CallTool(t.Context(), &sdk.CallToolParams{Name: "take_review", Arguments: assetName{boatAsset}})
		Must(t, err)
		candidate, err := jpeg.Decode(bytes.NewReader(result.Content[2].(*sdk.ImageContent).Data))
		Must(t, err)
		if red, _, blue, _ := candidate.At(80, 45).RGBA(); blue > red != expectsBlue || !strings.Contains(result.Content[0].(*sdk.TextContent).Text, "A red boat.") {
			t.Fatalf("take_review returned the color %v and the text %v", candidate.At(80, 45), result.Content[0])
		}
		verdict := assetVerdict{assetName: assetName{boatAsset}, Token: "stale", Candidates: []assets.CandidateAnswer{{Number: 1, Observation: "A boat."}}}
		checkRefusal(agent, "give_verdict", verdict, "token is stale")
		_, verdict.Token, _ = strings.CutLast(result.Content[3].(*sdk.TextContent).Text, " ")
		checkRefusal(agent, "give_verdict", verdict, "`best` is 0")
		if verdict.Best = 1; expectsBlue {
			verdict.Best, verdict.Candidates[0].Defects = 0, []string{assetstest.Defect}
		}
		callForText(agent, "give_verdict", verdict)
		checkRefusal(agent, "give_verdict", verdict, "does not await a verdict")
		Must(t, p.gateway.Refresh(t.Context()))
	}
	if review := p.gateway.State().GetNamedAsset(boatAsset).Review.Describe(); review != "checked by mcp" {
		t.Errorf("the asset's review is %q", review)
	}
}
