package edit

import (
	"cmp"
	"time"

	"spiral/events"
)

// FrameRate is the cut's frame rate, in frames per second.
const FrameRate = 24

// CountFrames returns the number of frames that is nearest to length.
func CountFrames(length time.Duration) int64 {
	return int64((length*FrameRate + time.Second/2) / time.Second)
}

func countFramesUp(length time.Duration) int64 {
	return int64((length*FrameRate + time.Second - 1) / time.Second)
}

func convertFrames(frameCount int64) time.Duration {
	return time.Duration(frameCount) * time.Second / FrameRate
}

// setStartTimes sets the start of each shot to the end of the previous one. It sums frames, so that no rounding error accumulates.
func setStartTimes(shots []Shot) {
	var frameCount int64
	for i := range shots {
		shots[i].Start = convertFrames(frameCount)
		frameCount += CountFrames(shots[i].Length)
	}
}

// convertSpan returns span as an interval within an asset that lasts assetLength.
func convertSpan(span events.Span, assetLength time.Duration) interval {
	convert := func(millis int64) time.Duration {
		return time.Duration(min(max(millis, 0), assetLength.Milliseconds())) * time.Millisecond
	}
	return interval{convert(span.StartMillis), convert(max(span.EndMillis, span.StartMillis))}
}

// findPictureInterval returns the part of a clip between its black or frozen ends, or all of it if it was not measured.
func findPictureInterval(clip events.Asset) interval {
	if picture := convertSpan(clip.Content.Picture, clip.Length()); picture.length() > 0 {
		return picture
	}
	return interval{0, clip.Length()}
}

// trim has the constraints on the length of one shot. All counts are in frames.
type trim struct {
	// plannedCount is the length that cut.md gives.
	plannedCount int64
	// requiredCount is the length below which a line would be cut off or sped up by more than maxSpeedup. naturalCount is the
	// length at which no line is sped up.
	requiredCount, naturalCount int64
	// inFrame is the clip's first frame in the cut, and availableCount is the number of usable frames from there.
	inFrame, availableCount int64
	// skippedCount is the number of usable frames before inFrame, which a shot that is lengthened may use.
	skippedCount int64
	// isMoving is false for a still and for a clip without motion, either of which can last any time.
	isMoving bool
}

// clipSpeechPadding is kept before and after the speech of a clip.
const clipSpeechPadding = 200 * time.Millisecond

// selectInPoint sets the in point for clip, and the lengths that depend on it. speech is the interval of the clip in which it
// speaks the shot's lines, and may be empty. A negative inPoint selects the in point automatically.
func (t *trim) selectInPoint(clip events.Asset, speech interval, inPoint time.Duration) {
	picture := findPictureInterval(clip)
	endFrame, speechEndFrame := max(CountFrames(picture.end), 1), int64(0)
	t.inFrame, t.isMoving = CountFrames(picture.start), !clip.Content.IsStatic
	if speech.length() > 0 {
		speechEndFrame = CountFrames(min(speech.end+clipSpeechPadding, clip.Length()))
		// Start later if the line would otherwise end after the planned length, but never after the line has begun.
		t.inFrame = max(t.inFrame, min(speechEndFrame, endFrame)-t.plannedCount)
		t.inFrame = min(t.inFrame, CountFrames(max(speech.start-clipSpeechPadding, min(speech.start, picture.start))))
	}
	if t.skippedCount = max(t.inFrame-CountFrames(picture.start), 0); inPoint >= 0 {
		t.inFrame, t.skippedCount = CountFrames(inPoint), 0
	}
	t.availableCount = max(endFrame-t.inFrame, 1)
	t.requiredCount = max(t.requiredCount, speechEndFrame-t.inFrame)
	t.naturalCount = max(t.naturalCount, t.requiredCount)
}

// selectRange returns the part of the clip that a shot of frameCount frames shows.
func (t *trim) selectRange(frameCount int64) (in, out time.Duration) {
	inFrame := t.inFrame - min(max(frameCount-max(t.availableCount, t.requiredCount), 0), t.skippedCount)
	return convertFrames(inFrame), convertFrames(min(inFrame+frameCount, t.inFrame+t.availableCount))
}

// fitLengths returns the length in frames of each shot of a scene. Each shot fits its clip and its lines. The other shots then
// compensate for the difference from the scene's planned length, as far as they can: a clip may run up to twice as long, and any
// shot may lose up to half.
func fitLengths(trims []trim) []int64 {
	frameCounts, slackCounts := make([]int64, len(trims)), make([]int64, len(trims))
	var missingCount, totalSlack int64
	for i, t := range trims {
		if frameCounts[i] = t.plannedCount; t.isMoving {
			frameCounts[i] = min(t.plannedCount, t.availableCount)
		}
		frameCounts[i] = max(frameCounts[i], t.requiredCount)
		missingCount += t.plannedCount - frameCounts[i]
	}
	for i, t := range trims {
		if missingCount < 0 {
			slackCounts[i] = max(frameCounts[i]-max(t.naturalCount, t.plannedCount/2), 0)
		} else if t.isMoving {
			slackCounts[i] = max(min(t.skippedCount+t.availableCount, 2*t.plannedCount)-frameCounts[i], 0)
		}
		totalSlack += slackCounts[i]
	}
	// Distribute in proportion to the slack, with cumulative totals so that the rounded shares add up.
	adjustment := int64(cmp.Compare(missingCount, 0)) * min(max(missingCount, -missingCount), totalSlack)
	var cumulativeSlack, distributedCount int64
	for i := range trims {
		cumulativeSlack += slackCounts[i]
		share := adjustment*cumulativeSlack/max(totalSlack, 1) - distributedCount
		frameCounts[i], distributedCount = frameCounts[i]+share, distributedCount+share
	}
	return frameCounts
}
