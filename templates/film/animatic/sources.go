package animatic

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"spiral/events"
	"spiral/store/disk"
)

const (
	bytesPerSample = 2
	// sourcesPerProcess is the number of sources that one ffmpeg process decodes. Starting it takes longer than decoding one.
	sourcesPerProcess = 24
)

// source is the audio of an asset at one playback rate.
type source struct {
	asset events.Asset
	speed float64
}

func (s source) cacheKey() string {
	return events.NewKey(audioVersion, s.asset.SHA256.String(), fmt.Sprint(s.speed)).String()
}

// samplesName returns the name of the decoded samples. It is not a cache key, so pruneCache removes the file after the export.
func (s source) samplesName() string { return s.cacheKey() + "-samples.pcm" }

func (s source) profileName() string { return s.cacheKey() + ".power" }

// runInParallel calls run for each item, on all processors.
func runInParallel[T any](ctx context.Context, items []T, run func(context.Context, T) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, item := range items {
		group.Go(func() error { return run(groupCtx, item) })
	}
	return group.Wait()
}

// decodeSources writes the samples of each source that this export has not yet decoded.
func (e *audioEncoder) decodeSources(ctx context.Context, sources []source) error {
	var pendingSources []source
	for _, s := range sources {
		if !e.decodedKeys[s.cacheKey()] {
			e.decodedKeys[s.cacheKey()], pendingSources = true, append(pendingSources, s)
		}
	}
	return runInParallel(ctx, slices.Collect(slices.Chunk(pendingSources, sourcesPerProcess)), func(ctx context.Context, batch []source) error {
		var inputArgs, outputArgs []string
		for i, s := range batch {
			if err := e.verifyAsset(s.asset); err != nil {
				return err
			}
			inputArgs, outputArgs = append(inputArgs, e.inputArgs(s.asset)...), append(outputArgs, "-map", fmt.Sprintf("%d:a:0", i))
			if s.speed > 1 {
				outputArgs = append(outputArgs, "-af", fmt.Sprintf("atempo=%.4f", min(s.speed, 100)))
			}
			outputArgs = append(outputArgs, "-ac", fmt.Sprint(channelCount), "-ar", fmt.Sprint(sampleRate), "-f", "s16le", s.samplesName())
		}
		return e.runFFmpeg(ctx, append(inputArgs, outputArgs...)...)
	})
}

// readSamples returns at most sampleCount interleaved samples of each channel from position of a decoded source.
func readSamples(file *os.File, position, sampleCount int64) ([]float32, error) {
	data := make([]byte, sampleCount*channelCount*bytesPerSample)
	byteCount, err := file.ReadAt(data, position*channelCount*bytesPerSample)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	samples := make([]float32, byteCount/bytesPerSample)
	for i := range samples {
		samples[i] = float32(int16(binary.LittleEndian.Uint16(data[i*bytesPerSample:]))) / -math.MinInt16
	}
	return samples, nil
}

// loadProfiles returns the power in each hop of each source. It measures and caches those that are not cached.
func (e *audioEncoder) loadProfiles(ctx context.Context, sources []source) (map[source][]float32, error) {
	unmeasuredSources := slices.DeleteFunc(slices.Clone(sources), func(s source) bool { return disk.Exists(e.cachePath(s.profileName())) })
	if err := e.decodeSources(ctx, unmeasuredSources); err != nil {
		return nil, err
	}
	if err := runInParallel(ctx, unmeasuredSources, func(_ context.Context, s source) error { return e.writeProfile(s) }); err != nil {
		return nil, err
	}
	hopPowersBySource := make(map[source][]float32, len(sources))
	for _, s := range sources {
		data, err := os.ReadFile(e.cachePath(s.profileName()))
		if err != nil {
			return nil, err
		}
		hopPowersBySource[s] = make([]float32, len(data)/4)
		if _, err := binary.Decode(data, binary.LittleEndian, hopPowersBySource[s]); err != nil {
			return nil, err
		}
	}
	return hopPowersBySource, nil
}

func (e *audioEncoder) writeProfile(s source) error {
	file, err := os.Open(e.cachePath(s.samplesName()))
	if err != nil {
		return err
	}
	defer file.Close()
	var profile []byte
	for meter, position := newPowerMeter(), int64(0); ; position += samplesPerHop {
		samples, err := readSamples(file, position, samplesPerHop)
		if err != nil {
			return err
		}
		if len(samples) == 0 {
			break
		}
		profile = binary.LittleEndian.AppendUint32(profile, math.Float32bits(meter.measureHop(samples)))
	}
	tempPath := e.cachePath(s.cacheKey() + "-new.power")
	if err := os.WriteFile(tempPath, profile, 0o644); err != nil {
		return err
	}
	return os.Rename(tempPath, e.cachePath(s.profileName()))
}
