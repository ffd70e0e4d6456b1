package foley

import (
	"context"
	"io"
	"math"

	"spiral/events"
	"spiral/gateway/calls"
	"spiral/store/media"
	"spiral/templates/film/sheet"
)

const (
	chordSeconds = 6
	// scoreSeconds is the length of the score, which the cut loops.
	scoreSeconds = 8 * chordSeconds
)

// The progressions list each chord as semitones above C3, from the bass up.
var (
	majorProgression = [][4]float64{{0, 7, 16, 19}, {-3, 9, 16, 19}, {-7, 9, 12, 17}, {-5, 7, 14, 19}, {0, 7, 16, 24}, {-8, 7, 14, 19}, {-7, 9, 16, 21}, {-5, 7, 12, 19}}
	minorProgression = [][4]float64{{-3, 4, 12, 16}, {-7, 5, 12, 16}, {0, 7, 12, 16}, {-5, 7, 11, 14}, {-3, 4, 12, 21}, {2, 9, 12, 17}, {-7, 5, 12, 21}, {-8, 4, 11, 19}}
	minorMoodWords   = sheet.NewWordSet("minor dark sad tense ominous mournful grief menace menacing dread somber sombre melancholy")
)

// ScoreSynthesiser generates a score of slow, soft chords without melody or percussion, so that it does not compete with the film.
type ScoreSynthesiser struct{}

// Capabilities reports that the score has one length.
func (ScoreSynthesiser) Capabilities() calls.Capabilities {
	return calls.Capabilities{Lengths: []int{scoreSeconds}}
}

// AdaptRecipe sets the length.
func (ScoreSynthesiser) AdaptRecipe(recipe *events.Recipe) { recipe.Parameters.Seconds = scoreSeconds }

// ComputePrice returns zero.
func (ScoreSynthesiser) ComputePrice(*events.Recipe) events.USD { return 0 }

// SubmitJob writes a WAV file. The key is minor if the prompt asks for it or names a dark mood.
func (ScoreSynthesiser) SubmitJob(_ context.Context, recipe *events.Recipe, _ media.Store, out io.Writer) (string, error) {
	progression := majorProgression
	if prompt := negationPattern().ReplaceAllString(recipe.Prompt, ""); minorMoodWords.OccursIn(prompt) && !sheet.NewWordSet("major").OccursIn(prompt) {
		progression = minorProgression
	}
	signal := make([]float64, scoreSeconds*sampleRate)
	for i, chord := range progression {
		for j, semitones := range chord {
			// Transpose each further attempt by a whole tone, so that it differs.
			addNote(signal, i*chordSeconds*sampleRate+j*sampleRate/2, 130.81*math.Exp2((semitones+float64(recipe.Attempt%3*2))/12))
		}
	}
	samples := make([]int16, len(signal))
	for i, value := range signal {
		samples[i] = int16(value * min(1, float64(len(signal)-i)/(sampleRate/10)) * math.MaxInt16)
	}
	return "", writeWAV(out, samples)
}

// addNote adds a note to signal at the index start. The note swells, and decays under the next chord.
func addNote(signal []float64, start int, hertz float64) {
	const noteSeconds, attackSeconds, amplitude = chordSeconds * 1.5, 0.8, 0.06
	for i := range min(int(noteSeconds*sampleRate), len(signal)-start) {
		t := float64(i) / sampleRate
		sine, cosine := math.Sincos(2 * math.Pi * hertz * t)
		// 2·sine·cosine is the second harmonic.
		signal[start+i] += amplitude * min(t/attackSeconds, 1) * (1 - t/noteSeconds) * (sine + .2*2*sine*cosine)
	}
}
