package media

import (
	"context"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"
	"time"

	"spiral/events"
)

const (
	// gridSide is the width and height to which a frame is reduced before it is measured. The reduction removes noise.
	gridSide = 128
	// maxBlankRange is the largest range of each color channel, of 255, in a blank frame.
	maxBlankRange = 8
	// maxFrozenDifference is the largest change in luma, of 255, that compression causes in a grid cell of a frozen video, if the
	// cell is at least minCellSide pixels long.
	maxFrozenDifference, minCellSide = 8, 10
	// maxSampledFrames limits the frames of a video that are measured, and maxSampledSeconds the audio.
	maxSampledFrames, maxSampledSeconds = 48, 900
	// ratioTolerance is the largest accepted quotient of two aspect ratios. It covers sizes that are rounded to a multiple of 64.
	ratioTolerance = 1.08
)

// Expectation describes an acceptable asset. A field with the zero value sets no limit.
type Expectation struct {
	// AspectRatio is the width divided by the height.
	AspectRatio float64
	// FirstFrame is the stored image that a video starts from. Its aspect ratio is also accepted.
	FirstFrame events.Asset
	// MinLongSide is the minimum length in pixels of the longer side.
	MinLongSide          int
	MinLength, MaxLength time.Duration
	// MinPeakDecibels is the level, relative to full scale, that an audio asset must reach.
	MinPeakDecibels float64
	// SkippedChecks lists the checks that do not apply.
	SkippedChecks []events.AssetCheck
}

// Inspection is the result of CheckAsset.
type Inspection struct {
	// Checks lists the checks that ran.
	Checks []events.AssetCheck
	// Defects has one sentence for each failed check.
	Defects []string

	skippedChecks []events.AssetCheck
}

func (i *Inspection) recordCheck(check events.AssetCheck, hasFailed bool, format string, args ...any) {
	if slices.Contains(i.skippedChecks, check) {
		return
	}
	i.Checks = append(i.Checks, check)
	if hasFailed {
		i.Defects = append(i.Defects, fmt.Sprintf(format, args...))
	}
}

// CheckAsset compares a stored asset with expected. If CanDecode is false for the asset's format, it checks only the length.
func (s Store) CheckAsset(ctx context.Context, asset events.Asset, expected Expectation) (*Inspection, error) {
	inspection := &Inspection{skippedChecks: expected.SkippedChecks}
	if length := asset.Length(); expected.MaxLength > 0 && length > expected.MaxLength {
		inspection.recordCheck(events.LengthCheck, true, "It lasts %.1f s, and the maximum is %.1f s.", length.Seconds(), expected.MaxLength.Seconds())
	} else if expected.MinLength > 0 {
		inspection.recordCheck(events.LengthCheck, length < expected.MinLength, "It lasts %.1f s, and the minimum is %.1f s.", length.Seconds(), expected.MinLength.Seconds())
	}
	switch {
	case !CanDecode(asset.Format):
		return inspection, nil
	case asset.Format.IsAudio():
		return inspection, s.checkAudio(ctx, asset, expected, inspection)
	}
	frame, err := s.decodeFrame(ctx, asset, 0)
	if err != nil {
		return nil, err
	}
	if err := s.checkDimensions(ctx, frame.Bounds().Size(), expected, inspection); err != nil {
		return nil, err
	}
	if asset.Format.IsVideo() {
		longSide := max(frame.Bounds().Dx(), frame.Bounds().Dy())
		return inspection, s.checkVideoFrames(ctx, asset, min(gridSide, max(longSide/minCellSide, 4)), inspection)
	}
	inspection.recordCheck(events.BlankCheck, isBlank(resizeImage(frame, image.Pt(gridSide, gridSide)).Pix), "The image is blank: it has one flat colour.")
	return inspection, nil
}

func computeAspectRatio(size image.Point) float64 { return float64(size.X) / float64(size.Y) }

func (s Store) checkDimensions(ctx context.Context, size image.Point, expected Expectation, inspection *Inspection) error {
	if expected.AspectRatio > 0 {
		ratio := computeAspectRatio(size)
		differsFrom := func(otherRatio float64) bool { return max(ratio/otherRatio, otherRatio/ratio) > ratioTolerance }
		hasFailed := differsFrom(expected.AspectRatio)
		if hasFailed && !expected.FirstFrame.IsZero() {
			firstFrame, err := s.decodeFrame(ctx, expected.FirstFrame, 0)
			if err != nil {
				return err
			}
			hasFailed = differsFrom(computeAspectRatio(firstFrame.Bounds().Size()))
		}
		inspection.recordCheck(events.RatioCheck, hasFailed,
			"It has %dx%d pixels, an aspect ratio of %.2f instead of %.2f.", size.X, size.Y, ratio, expected.AspectRatio)
	}
	if expected.MinLongSide > 0 {
		inspection.recordCheck(events.SizeCheck, max(size.X, size.Y) < expected.MinLongSide,
			"It has %dx%d pixels, and the longer side must have at least %d.", size.X, size.Y, expected.MinLongSide)
	}
	return nil
}

// checkVideoFrames fails a video only if all sampled frames are blank or equal, so that a fade or a held pose passes.
func (s Store) checkVideoFrames(ctx context.Context, asset events.Asset, side int, inspection *Inspection) error {
	filter := fmt.Sprintf("fps=%f,scale=%d:%[2]d:flags=area", maxSampledFrames/asset.Length().Seconds(), side)
	pixels, err := s.runDecoder(ctx, asset, 0, "-an", "-vf", filter, "-frames:v", fmt.Sprint(maxSampledFrames), "-pix_fmt", "rgba", "-f", "rawvideo")
	if err != nil {
		return err
	}
	areAllBlank, areAllEqual := true, true
	for frame := range slices.Chunk(pixels, 4*side*side) {
		areAllBlank = areAllBlank && isBlank(frame)
		areAllEqual = areAllEqual && hasEqualLuma(frame, pixels)
	}
	inspection.recordCheck(events.BlankCheck, areAllBlank, "The video is blank: each frame has one flat colour.")
	inspection.recordCheck(events.FrozenCheck, areAllEqual && !areAllBlank, "The video is frozen: nothing changes from the first frame to the last.")
	return nil
}

// hasEqualLuma reports whether the RGBA pixels of frame match the start of firstFrame within maxFrozenDifference.
func hasEqualLuma(frame, firstFrame []byte) bool {
	for i := 0; i+4 <= len(frame); i += 4 {
		luma, _, _ := color.RGBToYCbCr(frame[i], frame[i+1], frame[i+2])
		firstLuma, _, _ := color.RGBToYCbCr(firstFrame[i], firstFrame[i+1], firstFrame[i+2])
		if max(luma, firstLuma)-min(luma, firstLuma) > maxFrozenDifference {
			return false
		}
	}
	return true
}

// isBlank reports whether RGBA pixels have one color.
func isBlank(pixels []byte) bool {
	for channel := range 3 {
		lowest, highest := byte(math.MaxUint8), byte(0)
		for i := channel; i < len(pixels); i += 4 {
			lowest, highest = min(lowest, pixels[i]), max(highest, pixels[i])
		}
		if highest-lowest > maxBlankRange {
			return false
		}
	}
	return true
}

func (s Store) checkAudio(ctx context.Context, asset events.Asset, expected Expectation, inspection *Inspection) error {
	if expected.MinPeakDecibels == 0 {
		return nil
	}
	samples, err := s.runDecoder(ctx, asset, 0, "-t", fmt.Sprint(maxSampledSeconds), "-ac", "2", "-ar", "16000", "-f", "s16le")
	if err != nil {
		return err
	}
	peak := 0.0
	for i := 0; i+2 <= len(samples); i += 2 {
		peak = max(peak, math.Abs(float64(int16(binary.LittleEndian.Uint16(samples[i:])))/math.MaxInt16))
	}
	inspection.recordCheck(events.SilentCheck, 20*math.Log10(peak) < expected.MinPeakDecibels, "The audio is silent: its peak is below %.0f dBFS.", expected.MinPeakDecibels)
	return nil
}
