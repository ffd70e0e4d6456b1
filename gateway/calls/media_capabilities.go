package calls

import "slices"

// Capabilities lists the inputs that a media model accepts. The zero value describes a model that accepts only a prompt.
type Capabilities struct {
	// MaxReferences is the maximum length of Recipe.References.
	MaxReferences int
	// HasFirstFrame and HasLastFrame are true if a video model accepts Recipe.Source and Recipe.EndFrame.
	HasFirstFrame, HasLastFrame bool
	// HasReferencesWithFrames is true if one request can contain both references and a first frame. Otherwise AdaptRecipe removes
	// the references from a recipe that has a first frame.
	HasReferencesWithFrames bool
	HasSeed                 bool
	// HasSpeech is true if a video model generates the speech that its prompt quotes.
	HasSpeech bool
	// Lengths lists the supported durations in seconds, in ascending order. If it is empty, the model supports each duration from
	// MinSeconds to MaxSeconds. A MaxSeconds of zero means no limit.
	Lengths                []int
	MinSeconds, MaxSeconds int
	// Shapes lists the supported aspect ratios or sizes, such as 16:9 or 1536x1024. If it is empty, the model accepts any size.
	Shapes []string
}

// SelectSeconds returns the shortest supported duration that is at least seconds, or else the longest supported duration.
func (c Capabilities) SelectSeconds(seconds int) int {
	if len(c.Lengths) > 0 {
		index, _ := slices.BinarySearch(c.Lengths, seconds)
		return c.Lengths[min(index, len(c.Lengths)-1)]
	}
	if c.MaxSeconds > 0 {
		seconds = min(seconds, c.MaxSeconds)
	}
	return max(seconds, c.MinSeconds)
}
