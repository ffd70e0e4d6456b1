package animatic

import (
	"math"
	"slices"

	"spiral/templates/film/edit"
)

const (
	sampleRate, channelCount = 48000, 2
	// targetLoudness is the integrated loudness of an export in LUFS, as EBU R 128 specifies.
	targetLoudness = -23
	// maxMasterBoost limits the gain in dB that reaches targetLoudness, so that a film with only quiet ambience stays quiet.
	maxMasterBoost = 12
	// masterGainStep is the step of the master gain, in dB. A small edit keeps the gain, and thus the cached audio.
	masterGainStep = 0.5
	// peakCeiling is the limiter's ceiling in dBFS. It leaves 1 dB for the peaks that AAC adds.
	peakCeiling = -2.5
	// samplesPerStep is the interval at which gains are computed. They are interpolated in between.
	samplesPerStep = 64
	// limiterStepCount is the length of the limiter's attack and of its release, in steps.
	limiterStepCount = 16
)

// levelByKind has the loudness in LUFS to which each asset is normalized, and the limit in dB on the gain that reaches it. The
// limit keeps a deliberately quiet sound quiet.
var levelByKind = map[edit.SoundKind]struct{ loudness, maxBoost float64 }{
	edit.Dialogue: {targetLoudness, 12}, edit.Music: {-28, 9}, edit.Effect: {-30, 0}, edit.Ambience: {-36, 3},
}

const (
	dipAttackSamples  = int64(edit.DipAttack) * sampleRate / 1e9
	dipReleaseSamples = int64(edit.DipRelease) * sampleRate / 1e9
)

// clip is an edit.Sound with its times in samples.
type clip struct {
	source                             source
	kind                               edit.SoundKind
	start, length, in, fadeIn, fadeOut int64
	// dips are relative to start.
	dips     []dip
	decibels float64
}

type dip struct {
	start, end int64
	decibels   float64
}

func (c *clip) end() int64 { return c.start + c.length }

// computeGain returns the clip's gain at offset samples from its start. The fades have equal power, so that a crossfade of two
// uncorrelated signals keeps their level.
func (c *clip) computeGain(offset int64) float64 {
	if offset < 0 || offset > c.length {
		return 0
	}
	var attenuation float64
	for _, d := range c.dips {
		depth := min(1, 1+float64(offset-d.start)/float64(dipAttackSamples), 1+float64(d.end-offset)/float64(dipReleaseSamples))
		attenuation = max(attenuation, depth*d.decibels)
	}
	gain := convertToGain(c.decibels - attenuation)
	if offset < c.fadeIn {
		gain *= math.Sin(math.Pi / 2 * float64(offset) / float64(c.fadeIn))
	}
	if remainingCount := c.length - offset; remainingCount < c.fadeOut {
		gain *= math.Sin(math.Pi / 2 * float64(remainingCount) / float64(c.fadeOut))
	}
	return gain
}

// setLevels sets the gain of each clip, so that its asset has the level of its kind and the mix has targetLoudness. It computes
// the loudness of the mix from the power of the sources, which add because they are uncorrelated.
func setLevels(clips []clip, hopPowersBySource map[source][]float32, sampleCount int64) {
	loudnessBySource := make(map[source]float64, len(hopPowersBySource))
	for clipSource, hopPowers := range hopPowersBySource {
		loudnessBySource[clipSource] = computeLoudness(hopPowers)
	}
	mixPowers := make([]float32, sampleCount/samplesPerHop+1)
	for i := range clips {
		c := &clips[i]
		level, hopPowers := levelByKind[c.kind], hopPowersBySource[c.source]
		c.decibels = min(level.loudness-loudnessBySource[c.source], level.maxBoost)
		for offset := min(samplesPerHop, c.length) / 2; offset < c.length; offset += samplesPerHop {
			if sourceHop, mixHop := int((c.in+offset)/samplesPerHop), int((c.start+offset)/samplesPerHop); sourceHop < len(hopPowers) && mixHop < len(mixPowers) {
				gain := float32(c.computeGain(offset))
				mixPowers[mixHop] += gain * gain * hopPowers[sourceHop]
			}
		}
	}
	masterGain := min(math.Round((targetLoudness-computeLoudness(mixPowers))/masterGainStep)*masterGainStep, maxMasterBoost)
	for i := range clips {
		clips[i].decibels += masterGain
	}
}

// addClip adds c to mix, which starts at sample zero. samples has the clip's interleaved samples from position start of the mix.
func addClip(mix []float32, c *clip, start int64, samples []float32) {
	end := start + int64(len(samples)/channelCount)
	for stepStart := start / samplesPerStep * samplesPerStep; stepStart < end; stepStart += samplesPerStep {
		startGain, endGain := float32(c.computeGain(stepStart-c.start)), float32(c.computeGain(stepStart+samplesPerStep-c.start))
		for position := max(stepStart, start); position < min(stepStart+samplesPerStep, end); position++ {
			gain := startGain + (endGain-startGain)*float32(position-stepStart)/samplesPerStep
			mix[position*channelCount] += gain * samples[(position-start)*channelCount]
			mix[position*channelCount+1] += gain * samples[(position-start)*channelCount+1]
		}
	}
}

// limitPeaks lowers mix, whose length is a whole number of steps, around each peak above peakCeiling. The gain depends only on the
// nearest limiterStepCount steps, so overlapping chunks agree.
func limitPeaks(mix []float32) {
	steps, ceiling := slices.Collect(slices.Chunk(mix, samplesPerStep*channelCount)), float32(convertToGain(peakCeiling))
	// gains[i] is the gain at the start of steps[i].
	gains := slices.Repeat([]float32{1}, len(steps)+1)
	for i, step := range steps {
		var peak float32
		for _, sample := range step {
			if sample > peak || -sample > peak {
				peak = max(sample, -sample)
			}
		}
		if peak <= ceiling {
			continue
		}
		for j := max(i-limiterStepCount, 0); j < min(i+1+limiterStepCount, len(gains)); j++ {
			distance := float32(max(i-j, j-i-1)) / limiterStepCount
			gains[j] = min(gains[j], ceiling/peak+(1-ceiling/peak)*distance)
		}
	}
	for i, step := range steps {
		if gains[i] == 1 && gains[i+1] == 1 {
			continue
		}
		for j := range step {
			step[j] *= gains[i] + (gains[i+1]-gains[i])*float32(j/channelCount)/samplesPerStep
		}
	}
}
