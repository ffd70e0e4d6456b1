package assets

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"spiral/events"
	"spiral/events/lazy"
	"spiral/store/media"
)

// The limits below are wide, because a false rejection costs a render.
const (
	// minPeakDecibels is below the level of a quiet room tone. minSpeechPeakDecibels is below the level of a whisper.
	minPeakDecibels, minSpeechPeakDecibels = -80, -50
	// A voice speaks between minCharactersPerSecond and maxCharactersPerSecond, and pauses for at most maxSpeechPause in total.
	minCharactersPerSecond, maxCharactersPerSecond = 2, 60
	maxSpeechPause                                 = 10 * time.Second
	// maxSizeDivisor is the factor by which an image may be smaller than requested.
	maxSizeDivisor = 4
)

// sizeSetting and lengthSetting match a setting in Parameters.Input that overrides the recipe's size or duration. A placeholder,
// which starts with {{, overrides nothing.
var (
	sizeSetting   = lazy.Regexp(`"((image_|video_)?size|(aspect_)?ratio|width|height)"\s*:\s*([^"\s]|"[^{])`)
	lengthSetting = lazy.Regexp(`"(duration\w*|length|seconds\w*|(num_)?frames)"\s*:\s*([^"\s]|"[^{])`)
)

// buildExpectation returns what code checks the item's asset against. It uses the recipe as adapted to the model.
func (i *Item) buildExpectation() media.Expectation {
	parameters := i.Recipe.Parameters
	expected := media.Expectation{SkippedChecks: slices.Concat(i.Review.SkippedChecks, i.choice.SkippedChecks), MinPeakDecibels: minPeakDecibels, FirstFrame: i.Recipe.Source}
	if !sizeSetting().MatchString(parameters.Input) {
		expected.AspectRatio, expected.MinLongSide = parseSize(parameters)
	}
	if lengthSetting().MatchString(parameters.Input) {
		parameters.Seconds = 0
	}
	switch length := time.Duration(parameters.Seconds) * time.Second; {
	case i.Recipe.Tool == events.Speech:
		// Assume one second for each character, and divide by the speaking rate.
		length = time.Duration(utf8.RuneCountInString(i.Recipe.Prompt)) * time.Second
		expected.MinLength, expected.MaxLength, expected.MinPeakDecibels = length/maxCharactersPerSecond, length/minCharactersPerSecond+maxSpeechPause, minSpeechPeakDecibels
	case i.Recipe.Tool == events.Video && length > 0:
		expected.MinLength, expected.MaxLength = length*2/3, 2*length+10*time.Second
	case i.Recipe.Tool != events.Image:
		expected.MinLength = length / 4
	}
	return expected
}

// parseSize returns the aspect ratio that parameters request, and the minimum length of the longer side. Each is zero if unknown.
func parseSize(parameters events.Parameters) (aspectRatio float64, minLongSide int) {
	width, height := float64(parameters.Width), float64(parameters.Height)
	if parameters.Shape != "" {
		if _, err := fmt.Sscanf(strings.NewReplacer(":", " ", "x", " ").Replace(parameters.Shape), "%g %g", &width, &height); err != nil {
			return 0, 0
		}
	}
	if width <= 0 || height <= 0 {
		return 0, 0
	}
	if strings.Contains(parameters.Shape, ":") {
		return width / height, 0
	}
	return width / height, int(max(width, height)) / maxSizeDivisor
}
