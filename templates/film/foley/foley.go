// Package foley implements the builtin sound, music and speech tools, which produce placeholder audio.
package foley

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/lazy"
	"spiral/gateway/calls"
	"spiral/store/media"
	"spiral/templates/film/sheet"
)

const sampleRate = 16000

// Synthesiser generates a sound that approximates a cue's description.
type Synthesiser struct{}

// maxLoopSeconds is the length of a sustained sound, which the cut loops.
const maxLoopSeconds = 6

// Capabilities reports that the synthesiser accepts a seed, and that a sustained sound needs at most maxLoopSeconds.
func (Synthesiser) Capabilities() calls.Capabilities {
	return calls.Capabilities{HasSeed: true, MaxSeconds: maxLoopSeconds}
}

// AdaptRecipe sets a seed, so that another attempt can produce different audio.
func (Synthesiser) AdaptRecipe(recipe *events.Recipe) {
	recipe.Seed = int64(crc32.ChecksumIEEE([]byte(recipe.Prompt))) + 1
}

// ComputePrice returns zero.
func (Synthesiser) ComputePrice(*events.Recipe) events.USD { return 0 }

// SubmitJob writes a WAV file.
func (Synthesiser) SubmitJob(_ context.Context, recipe *events.Recipe, _ media.Store, out io.Writer) (string, error) {
	n := &noise{random: rand.New(rand.NewPCG(uint64(recipe.Seed), 0))}
	cue := strings.ToLower(recipe.Prompt)
	wave, length := selectWaveform(cue), float64(recipe.Parameters.Seconds)
	if strings.Contains(cue, "to silence") {
		length *= .6
	}
	samples := make([]int16, recipe.Parameters.Seconds*sampleRate)
	for i := range samples {
		n.advance()
		t := float64(i) / sampleRate
		samples[i] = int16(math.Tanh(wave(t, n)) * max(0, min(1, t*200, (length-t)*200)) * math.MaxInt16)
	}
	return "", writeWAV(out, samples)
}

// noise is a random signal. hiss is unfiltered, and rush and rumble are low-pass filtered with decreasing cutoff frequencies.
type noise struct {
	random             *rand.Rand
	hiss, rush, rumble float64
}

func (n *noise) advance() {
	n.hiss = n.random.Float64()*2 - 1
	n.rush += (n.hiss*2.5 - n.rush) * .15
	n.rumble += (n.hiss*7 - n.rumble) * .02
}

type waveform func(t float64, n *noise) float64

func sineWave(hertz, t float64) float64 { return math.Sin(2 * math.Pi * hertz * t) }

// repeatDecay returns the value at time t of an exponential decay envelope that starts repeatCount times, interval apart.
func repeatDecay(t, interval float64, repeatCount int, decayRate float64) float64 {
	return math.Exp(-decayRate * (t - interval*min(math.Floor(t/interval), float64(repeatCount-1))))
}

type soundPreset struct {
	stems string
	wave  waveform
}

// The first preset of a list that matches a cue is used. The last preset of each list matches any cue.
var (
	ambiencePresets = []soundPreset{
		{"rain drizzl downpour storm", func(_ float64, n *noise) float64 { return .1*n.hiss + .1*n.rumble }},
		{"water sea", func(t float64, n *noise) float64 { return n.rush * (.08 + .05*sineWave(1./3, t)) }},
		{"hum drone engine traffic", func(t float64, n *noise) float64 { return .04*sineWave(110, t) + .1*n.rumble }},
		{"crowd walla", func(t float64, n *noise) float64 { return n.rush * (.09 + .03*sineWave(3, t)*sineWave(5./6, t)) }},
		{"night insects", func(t float64, n *noise) float64 {
			return .05*n.rumble + .015*sineWave(4200, t)*max(0, sineWave(14, t))*max(0, sineWave(1, t))
		}},
		{"wind air", func(t float64, n *noise) float64 { return n.rumble*(.09+.04*sineWave(1./6, t)) + .015*n.rush }},
		{"", func(_ float64, n *noise) float64 { return .05 * n.rumble }},
	}
	effectPresets = []soundPreset{
		{"music score sing song theme", playMelody},
		{"explo boom thunder rumbl roar blast growl", func(t float64, n *noise) float64 { return (1.6*n.rumble + .4*n.rush) * math.Exp(-2*t) }},
		{"gun shot bang fire firing smack slap crack snap pop", func(t float64, n *noise) float64 { return (n.hiss + n.rumble) * math.Exp(-14*t) }},
		{"phone ring beep buzz alarm", func(t float64, _ *noise) float64 {
			return .2 * (sineWave(880, t) + sineWave(1100, t)) * max(0, sineWave(1, t)) * max(0, sineWave(18, t))
		}},
		{"bell chime clang plink", func(t float64, _ *noise) float64 {
			return (.35*sineWave(660, t) + .2*sineWave(1822, t)) * math.Exp(-2.5*t)
		}},
		{"horn honk engine hum", func(t float64, _ *noise) float64 {
			return .25 * math.Tanh(3*sineWave(116, t)+2*sineWave(147, t)) * min(1, t*8, 2*(2-t))
		}},
		{"siren scream shriek screech whistl squea howl creak", func(t float64, _ *noise) float64 { return .25 * math.Sin(5600*t+220*sineWave(1.2, t)) * math.Exp(-t) }},
		{"laugh bark cough", func(t float64, _ *noise) float64 {
			return .4 * math.Tanh(2*sineWave(230-20*t, t)) * repeatDecay(t, .19, 5, 16)
		}},
		{"applau cheer splash shatter crash smash hiss", func(t float64, n *noise) float64 { return (.5*n.hiss + .4*n.rush) * math.Exp(-2.5*t) }},
		{"rustl swish cloth cotton wool sleeve paper breath sigh brush", func(t float64, n *noise) float64 {
			return .06 * n.rush * min(t*12, 1) * math.Exp(-4*t)
		}},
		{"footstep knock tap tick click drip raindrop rattl", func(t float64, n *noise) float64 {
			return (.6*sineWave(170, t) + .5*n.rush) * repeatDecay(t, .36, 4, 35)
		}},
		{"", func(t float64, n *noise) float64 { return (.7*sineWave(85, t) + .6*n.rush) * math.Exp(-9*t) }},
	}
)

// negationPattern matches a clause that names what is not heard.
var negationPattern = lazy.Regexp(`\b(no|without) [^,;.]*`)

// effectRepeatSeconds is the period at which a continuous sound without an ambience preset repeats its effect.
const effectRepeatSeconds = 2

func selectWaveform(cue string) waveform {
	words := sheet.SplitWords(negationPattern().ReplaceAllString(cue, ""))
	findPreset := func(presets []soundPreset) soundPreset {
		return presets[slices.IndexFunc(presets, func(preset soundPreset) bool {
			return preset.stems == "" || slices.ContainsFunc(strings.Fields(preset.stems), func(stem string) bool {
				return slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, stem) })
			})
		})]
	}
	ambience, effect := findPreset(ambiencePresets), findPreset(effectPresets)
	switch isContinuous := strings.HasPrefix(cue, "continuous"); {
	case strings.HasPrefix(cue, "ambience"), isContinuous && (ambience.stems != "" || effect.stems == ""):
		return ambience.wave
	case isContinuous:
		return func(t float64, n *noise) float64 { return effect.wave(math.Mod(t, effectRepeatSeconds), n) }
	}
	return effect.wave
}

// playMelody returns the sample at time t of a four-bar loop of arpeggios over their root notes.
func playMelody(t float64, _ *noise) float64 {
	chord := [][3]float64{{0, 3, 7}, {-4, 0, 3}, {3, 7, 10}, {-2, 2, 5}}[int(t/2)%4]
	toHertz := func(semitones float64) float64 { return 220 * math.Exp2(semitones/12) }
	note, noteTime := toHertz(12+chord[[]int{0, 1, 2, 1}[int(t*4)%4]]), math.Mod(t, .25)
	return .16*(sineWave(note, noteTime)+.3*sineWave(2*note, noteTime))*(1-4*noteTime) + .12*sineWave(toHertz(chord[0]), math.Mod(t, 2))*(1-math.Mod(t, 2)/2)
}

func writeWAV(out io.Writer, samples []int16) error {
	data, _ := binary.Append(nil, binary.LittleEndian, samples) // encoding integers cannot fail
	return media.WriteWAV(out, data, sampleRate)
}
