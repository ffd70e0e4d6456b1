package assets

import (
	"math"
	"strings"
	"testing"
	"time"

	"spiral/events"
)

func TestExpectationFollowsTheAdaptedRecipe(t *testing.T) {
	for _, test := range []struct {
		tool        events.MediaTool
		parameters  events.Parameters
		aspectRatio float64
		minLongSide int
		minLength   time.Duration
	}{
		{events.Image, events.Parameters{Width: 720, Height: 1280}, 0.5625, 320, 0},
		{events.Image, events.Parameters{Shape: "1536x1024"}, 1.5, 384, 0},
		{events.Image, events.Parameters{Shape: "auto"}, 0, 0, 0},
		{events.Video, events.Parameters{Shape: "21:9", Seconds: 6}, 2.3333, 0, 4 * time.Second},
		{events.Video, events.Parameters{Shape: "1:1", Seconds: 6, Input: `{"duration": "3"}`}, 1, 0, 0},
		{events.Video, events.Parameters{Shape: "1:1", Seconds: 6, Input: `{"aspect_ratio": "4:3"}`}, 0, 0, 4 * time.Second},
		{events.Video, events.Parameters{Shape: "1:1", Seconds: 6, Input: `{"width": "{{width}}", "length": "{{frames:16}}", "batch_size": 1}`}, 1, 0, 4 * time.Second},
		{events.Sound, events.Parameters{Seconds: 8}, 0, 0, 2 * time.Second},
		{events.Speech, events.Parameters{}, 0, 0, 2 * time.Second},
	} {
		item := Item{Recipe: events.Recipe{Tool: test.tool, Prompt: strings.Repeat("é", 120), Parameters: test.parameters}}
		if actual := item.buildExpectation(); math.Abs(actual.AspectRatio-test.aspectRatio) > 0.001 || actual.MinLongSide != test.minLongSide || actual.MinLength != test.minLength {
			t.Errorf("%s with %+v: got %+v", test.tool, test.parameters, actual)
		}
	}
}
