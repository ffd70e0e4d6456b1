package animatic

import "math"

// Loudness is measured as ITU-R BS.1770 specifies, in hops of 100 ms.
const (
	samplesPerHop = sampleRate / 10
	hopsPerBlock  = 4
	// absoluteGate is in LUFS, and relativeGate in LU.
	absoluteGate, relativeGate = -70, -10
)

// biquad is a second-order filter with its state.
type biquad struct{ b0, b1, b2, a1, a2, z1, z2 float64 }

func (f *biquad) filterSample(input float64) float64 {
	output := f.b0*input + f.z1
	f.z1, f.z2 = f.b1*input-f.a1*output+f.z2, f.b2*input-f.a2*output
	return output
}

// kWeighting is the standard's shelving filter and its high-pass filter, for 48 kHz.
var kWeighting = [2]biquad{
	{b0: 1.53512485958697, b1: -2.69169618940638, b2: 1.19839281085285, a1: -1.69065929318241, a2: 0.73248077421585},
	{b0: 1, b1: -2, b2: 1, a1: -1.99004745483398, a2: 0.99007225036621},
}

// powerMeter measures consecutive hops of one signal.
type powerMeter struct{ filters [channelCount][2]biquad }

func newPowerMeter() *powerMeter { return &powerMeter{[channelCount][2]biquad{kWeighting, kWeighting}} }

// measureHop returns the K-weighted mean square of one hop of interleaved samples, summed over the channels.
func (m *powerMeter) measureHop(samples []float32) float32 {
	// denormalOffset keeps the filters' state out of the denormal range, in which arithmetic is slow.
	const denormalOffset = 1e-20
	var sum float64
	for i, sample := range samples {
		filters := &m.filters[i%channelCount]
		weighted := filters[1].filterSample(filters[0].filterSample(float64(sample)+denormalOffset) + denormalOffset)
		sum += weighted * weighted
	}
	return float32(sum / samplesPerHop)
}

func convertToLUFS(power float64) float64 { return -0.691 + 10*math.Log10(power) }

func convertToGain(decibels float64) float64 { return math.Pow(10, decibels/20) }

// computeLoudness returns the integrated loudness in LUFS of a signal with the given power in each hop, or absoluteGate if the
// signal is silent.
func computeLoudness(hopPowers []float32) float64 {
	blockPowers := make([]float64, max(len(hopPowers)-hopsPerBlock+1, 1))
	for i := range blockPowers {
		for _, power := range hopPowers[i:min(i+hopsPerBlock, len(hopPowers))] {
			blockPowers[i] += float64(power) / hopsPerBlock
		}
	}
	averageAbove := func(gate float64) float64 {
		var sum, blockCount float64
		for _, power := range blockPowers {
			if convertToLUFS(power) > gate {
				sum, blockCount = sum+power, blockCount+1
			}
		}
		return max(convertToLUFS(sum/max(blockCount, 1)), absoluteGate)
	}
	return averageAbove(max(averageAbove(absoluteGate)+relativeGate, absoluteGate))
}
