package media

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"

	"spiral/events"
)

const (
	// maxMeasuredLength limits the memory and the time that MeasureVideo takes.
	maxMeasuredLength = 3 * time.Minute
	// contentFrameRate is the rate at which frames are sampled, and contentGridSide their width and height.
	contentFrameRate, contentGridSide = 24, 48
	// maxBlackLuma is the highest luma, of 255, of any grid cell in a black frame.
	maxBlackLuma = 8
	// maxRepeatDifference is the largest change in luma of a grid cell between a frame and its repetition, and
	// maxKeyframeDifference the largest that a new keyframe causes.
	maxRepeatDifference, maxKeyframeDifference = 2, 12
	// minFrozenFrameCount is the length of the shortest run of equal frames that counts as frozen.
	minFrozenFrameCount = 8
	// contentSampleRate is the rate at which audio is sampled, and soundWindowMillis the length of one measurement.
	contentSampleRate, soundWindowMillis = 8000, 20
	// A window is in the foreground if it is within foregroundRangeDecibels of the loudest window, at least minProminenceDecibels
	// above the background, and above minForegroundDecibels.
	foregroundRangeDecibels, minProminenceDecibels, minForegroundDecibels = 25, 8, -60
)

// MeasureVideo locates the content of a stored asset. It returns the zero value if the asset is not a video, is longer than
// maxMeasuredLength, is entirely black, or cannot be decoded on this machine.
func (s Store) MeasureVideo(ctx context.Context, asset events.Asset) (events.VideoContent, error) {
	if !asset.Format.IsVideo() || asset.Length() > maxMeasuredLength || !CanDecode(asset.Format) {
		return events.VideoContent{}, nil
	}
	// Limit the output, because the duration in the file's header may be false.
	maxSeconds := fmt.Sprint(maxMeasuredLength.Seconds())
	filter := fmt.Sprintf("setpts=PTS-STARTPTS,fps=%d,scale=%d:%[2]d:flags=area", contentFrameRate, contentGridSide)
	pixels, err := s.runDecoder(ctx, asset, 0, "-t", maxSeconds, "-an", "-vf", filter, "-pix_fmt", "gray", "-f", "rawvideo")
	if err != nil {
		return events.VideoContent{}, err
	}
	content := findPictureSpan(slices.Collect(slices.Chunk(pixels, contentGridSide*contentGridSide)))
	if !asset.HasAudio {
		return content, nil
	}
	samples, err := s.runDecoder(ctx, asset, 0, "-t", maxSeconds, "-vn", "-af", "highpass=200", "-ac", "1", "-ar", fmt.Sprint(contentSampleRate), "-f", "s16le")
	if err != nil {
		return events.VideoContent{}, err
	}
	content.Sound = findSoundSpan(samples)
	return content, nil
}

// findPictureSpan removes the black frames at both ends of frames, and then all but one frame of a frozen run at each end.
func findPictureSpan(frames [][]byte) (content events.VideoContent) {
	start, end := 0, len(frames)
	for start < end && slices.Max(frames[start]) <= maxBlackLuma {
		start++
	}
	for start < end && slices.Max(frames[end-1]) <= maxBlackLuma {
		end--
	}
	if start == end {
		return content
	}
	reversedFrames := slices.Clone(frames[start:end])
	slices.Reverse(reversedFrames)
	headCount, tailCount := countFrozenFrames(frames[start:end]), countFrozenFrames(reversedFrames)
	// Keep both runs if they overlap or adjoin, since no motion would remain.
	if content.IsStatic = headCount == end-start; headCount+tailCount < end-start {
		start, end = start+max(headCount-1, 0), end-max(tailCount-1, 0)
	}
	content.Picture = events.Span{StartMillis: int64(start) * 1000 / contentFrameRate, EndMillis: int64(end) * 1000 / contentFrameRate}
	return content
}

// countFrozenFrames returns the number of leading frames that repeat the first, or zero if it is below minFrozenFrameCount. It
// allows the isolated change of a keyframe, but not the consecutive changes of slow motion.
func countFrozenFrames(frames [][]byte) int {
	areSimilar := func(i, j int, maxDifference byte) bool {
		return j >= len(frames) || slices.EqualFunc(frames[i], frames[j], func(a, b byte) bool { return max(a, b)-min(a, b) <= maxDifference })
	}
	frameCount := 1
	for frameCount < len(frames) && areSimilar(0, frameCount, maxKeyframeDifference) &&
		(areSimilar(frameCount-1, frameCount, maxRepeatDifference) || areSimilar(frameCount, frameCount+1, maxRepeatDifference)) {
		frameCount++
	}
	if frameCount < minFrozenFrameCount {
		return 0
	}
	return frameCount
}

// findSoundSpan returns the span of the foreground windows of 16-bit mono samples.
func findSoundSpan(samples []byte) (span events.Span) {
	var levels []float64
	for window := range slices.Chunk(samples, 2*contentSampleRate*soundWindowMillis/1000) {
		sum := 1.0
		for i := 0; i+2 <= len(window); i += 2 {
			sample := float64(int16(binary.LittleEndian.Uint16(window[i:])))
			sum += sample * sample
		}
		levels = append(levels, 10*math.Log10(sum/float64(len(window)/2+1)/(math.MaxInt16*math.MaxInt16)))
	}
	if len(levels) == 0 {
		return span
	}
	// Use the tenth percentile as the background, which the pauses of continuous speech still reach.
	sortedLevels := slices.Sorted(slices.Values(levels))
	threshold := max(slices.Max(levels)-foregroundRangeDecibels, sortedLevels[len(levels)/10]+minProminenceDecibels, minForegroundDecibels)
	for i, level := range levels {
		if level < threshold {
			continue
		}
		if span.EndMillis == 0 {
			span.StartMillis = int64(i) * soundWindowMillis
		}
		span.EndMillis = int64(i+1) * soundWindowMillis
	}
	return span
}
