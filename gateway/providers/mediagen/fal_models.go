package mediagen

import (
	"strconv"
	"strings"

	"spiral/events"
	"spiral/gateway/calls"
	"spiral/gateway/providers"
)

const maxKlingPromptLength = 2500

// falInput is the union of the input fields that Spiral sets.
type falInput struct {
	Prompt      string   `json:"prompt"`
	Seed        int64    `json:"seed,omitempty"`
	AspectRatio string   `json:"aspect_ratio,omitempty"`
	Duration    string   `json:"duration,omitempty"`
	HasAudio    bool     `json:"generate_audio,omitempty"`
	Image       string   `json:"image_url,omitempty"`
	StartImage  string   `json:"start_image_url,omitempty"`
	EndImage    string   `json:"end_image_url,omitempty"`
	References  []string `json:"image_urls,omitempty"`
}

// falFamily is a model that fal serves at one endpoint for each combination of inputs.
type falFamily struct {
	tool         events.MediaTool
	price        events.USD
	capabilities calls.Capabilities
	// mapInput completes input, which has the recipe's prompt, seed and images, and returns the suffix of the endpoint that accepts it.
	mapInput func(recipe *events.Recipe, input *falInput) (endpointSuffix string)
}

// falFamilies maps the common prefix of a family's endpoints to the family. Video prices are for a second at the default
// resolution, with audio.
var falFamilies = map[string]falFamily{
	"bytedance/seedance-2.5":         newSeedanceFamily(473*millidollar, 30, 30),
	"bytedance/seedance-2.0":         newSeedanceFamily(304*millidollar, 9, 15),
	"bytedance/seedance-2.0/fast":    newSeedanceFamily(242*millidollar, 9, 15),
	"fal-ai/kling-video/o3/pro":      newKlingFamily(168 * millidollar),
	"fal-ai/kling-video/o3/standard": newKlingFamily(112 * millidollar),
	"google/nano-banana-2.1": {
		tool: events.Image, price: 80 * millidollar, mapInput: mapNanoBananaInput,
		capabilities: calls.Capabilities{MaxReferences: 14, HasSeed: true, Shapes: geminiImageShapes},
	},
}

func newSeedanceFamily(price events.USD, maxReferences, maxSeconds int) falFamily {
	return falFamily{events.Video, price, calls.Capabilities{
		MaxReferences: maxReferences, HasFirstFrame: true, HasLastFrame: true, HasSpeech: true,
		MinSeconds: 4, MaxSeconds: maxSeconds, Shapes: strings.Fields("16:9 21:9 4:3 1:1 3:4 9:16"),
	}, mapVideoInput}
}

func newKlingFamily(price events.USD) falFamily {
	return falFamily{events.Video, price, calls.Capabilities{
		MaxReferences: 4, HasFirstFrame: true, HasLastFrame: true, HasReferencesWithFrames: true, HasSpeech: true,
		MinSeconds: 3, MaxSeconds: 15, Shapes: []string{"16:9", "1:1", "9:16"},
	}, func(recipe *events.Recipe, input *falInput) string {
		endpointSuffix := mapVideoInput(recipe, input)
		input.Prompt = truncatePrompt(input.Prompt, maxKlingPromptLength)
		return endpointSuffix
	}}
}

func mapVideoInput(recipe *events.Recipe, input *falInput) string {
	input.Prompt, input.Duration, input.HasAudio = formatLabelledPrompt(recipe, taggedImageName), strconv.Itoa(recipe.Parameters.Seconds), true
	if len(input.References) == 0 && input.Image != "" {
		return "/image-to-video" // the first frame determines the aspect ratio
	}
	if input.AspectRatio = recipe.Parameters.Shape; len(input.References) == 0 {
		return "/text-to-video"
	}
	input.StartImage, input.Image = input.Image, ""
	return "/reference-to-video"
}

func mapNanoBananaInput(recipe *events.Recipe, input *falInput) string {
	if input.AspectRatio = recipe.Parameters.Shape; len(input.References) == 0 {
		return ""
	}
	return "/edit"
}

func listFalModels() map[string]providers.ListedModel {
	modelByName := map[string]providers.ListedModel{}
	for name, family := range falFamilies {
		modelByName[name] = providers.ListedModel{Tool: family.tool, Price: family.price}
	}
	return modelByName
}
