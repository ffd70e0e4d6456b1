package animatic

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"sort"
	"time"

	"spiral/events"
	"spiral/store/disk"
	"spiral/templates/film/edit"
)

// The audio is encoded in chunks, whose AAC frames are concatenated. Each scene starts on the AAC frame that is nearest to its
// picture, so a scene's chunks do not depend on its position. A sound that crosses the edge of a chunk is mixed into both chunks
// at the same samples, and each is encoded with overlapFrameCount extra frames, so the joint is inaudible.
const (
	// audioVersion is part of the cache keys. Change it when the mix or the encoding changes.
	audioVersion = "1"
	// samplesPerFrame is the number of samples in one AAC frame.
	samplesPerFrame   = 1024
	overlapFrameCount = 4
	// maxChunkFrameCount limits a chunk to 30 seconds.
	maxChunkFrameCount = 30 * sampleRate / samplesPerFrame
)

func countSamples(length time.Duration) int64 {
	return int64(math.Round(length.Seconds() * sampleRate))
}

// chunk holds every input that determines a part of the audio.
type chunk struct {
	// sampleCount includes the overlap at both ends, and the starts of clips are relative to the start of the overlap.
	sampleCount int64
	clips       []clip
}

func (c *chunk) cacheKey() string {
	return events.NewKey(audioVersion, fmt.Sprintf("%#v", *c)).String()
}

// chunkSlot is the range of the film's AAC frames that a chunk provides.
type chunkSlot struct {
	startFrame, endFrame int64
	// encodedFrameCount is at least endFrame-startFrame, and does not depend on the position.
	encodedFrameCount int64
	cacheKey          string
}

// audioEncoder encodes the audio of one cut.
type audioEncoder struct {
	Encoder
	// sceneStarts has the start of each scene, and then the end of the film.
	sceneStarts []time.Duration
	clips       []clip
	slots       []chunkSlot
	decodedKeys map[string]bool
}

func (e Encoder) newAudioEncoder(cut *edit.Cut) *audioEncoder {
	encoder := &audioEncoder{Encoder: e, decodedKeys: map[string]bool{}}
	for i := range cut.Shots {
		if i == 0 || cut.Shots[i].Scene != cut.Shots[i-1].Scene {
			encoder.sceneStarts = append(encoder.sceneStarts, cut.Shots[i].Start)
		}
	}
	encoder.sceneStarts = append(encoder.sceneStarts, cut.Length())
	for i, sceneEnd := range encoder.sceneStarts[1:] {
		sceneStart := encoder.sceneStarts[i]
		startFrame, endFrame := encoder.findPosition(sceneStart)/samplesPerFrame, encoder.findPosition(sceneEnd)/samplesPerFrame
		sceneFrameCount := countSamples(sceneEnd-sceneStart)/samplesPerFrame + 1
		for ; sceneFrameCount > maxChunkFrameCount+overlapFrameCount; sceneFrameCount -= maxChunkFrameCount {
			encoder.slots = append(encoder.slots, chunkSlot{startFrame: startFrame, endFrame: startFrame + maxChunkFrameCount, encodedFrameCount: maxChunkFrameCount})
			startFrame += maxChunkFrameCount
		}
		encoder.slots = append(encoder.slots, chunkSlot{startFrame: startFrame, endFrame: endFrame, encodedFrameCount: sceneFrameCount})
	}
	for i := range cut.Sounds {
		encoder.clips = append(encoder.clips, encoder.newClip(&cut.Sounds[i]))
	}
	return encoder
}

// findPosition returns the sample at which the audio for a time of the film plays.
func (e *audioEncoder) findPosition(offset time.Duration) int64 {
	sceneIndex := sort.Search(len(e.sceneStarts), func(i int) bool { return e.sceneStarts[i] > offset }) - 1
	sceneStart := e.sceneStarts[max(sceneIndex, 0)]
	return (countSamples(sceneStart)+samplesPerFrame/2)/samplesPerFrame*samplesPerFrame + countSamples(offset-sceneStart)
}

func (e *audioEncoder) newClip(sound *edit.Sound) clip {
	// Identify the asset by its content alone, so that each cache key has one source.
	asset := events.Asset{SHA256: sound.Asset.SHA256, Size: sound.Asset.Size, Format: sound.Asset.Format}
	c := clip{
		source: source{asset, sound.Speed}, kind: sound.Kind, start: e.findPosition(sound.Start), length: countSamples(sound.Length),
		in: countSamples(sound.In), fadeIn: countSamples(sound.FadeIn), fadeOut: countSamples(sound.FadeOut),
	}
	for _, d := range sound.Dips {
		c.dips = append(c.dips, dip{countSamples(d.Start - sound.Start), countSamples(d.End - sound.Start), d.Decibels})
	}
	return c
}

// buildChunk returns the chunk for slot. It includes the sounds of the overlap only at an edge that a sound crosses.
func (e *audioEncoder) buildChunk(slot chunkSlot) *chunk {
	const overlap = overlapFrameCount * samplesPerFrame
	isAudible := func(start, end int64) func(clip) bool {
		return func(c clip) bool { return c.start < end && c.end() > start }
	}
	// Two chunks share the frame before their joint, because consecutive AAC frames overlap by half.
	start, end := slot.startFrame*samplesPerFrame, slot.endFrame*samplesPerFrame
	origin := start - overlap
	if slices.ContainsFunc(e.clips, isAudible(start-samplesPerFrame, start)) {
		start -= overlap
	}
	if slices.ContainsFunc(e.clips, isAudible(end-samplesPerFrame, end)) {
		end += overlap
	}
	result := &chunk{sampleCount: slot.encodedFrameCount*samplesPerFrame + 2*overlap}
	for _, c := range e.clips {
		if isAudible(start, end)(c) {
			c.dips = slices.DeleteFunc(slices.Clone(c.dips), func(d dip) bool {
				return c.start+d.start-dipAttackSamples >= end || c.start+d.end+dipReleaseSamples <= start
			})
			c.start -= origin
			result.clips = append(result.clips, c)
		}
	}
	return result
}

// listSources returns the distinct sources of clips.
func listSources(clips []clip) (sources []source) {
	isListed := map[source]bool{}
	for i := range clips {
		if s := clips[i].source; !isListed[s] {
			isListed[s], sources = true, append(sources, s)
		}
	}
	return sources
}

// encodeChunks sets the levels, and encodes each chunk that is not cached.
func (e *audioEncoder) encodeChunks(ctx context.Context) error {
	hopPowersBySource, err := e.loadProfiles(ctx, listSources(e.clips))
	if err != nil {
		return err
	}
	setLevels(e.clips, hopPowersBySource, e.slots[len(e.slots)-1].endFrame*samplesPerFrame)
	var missingChunks []*chunk
	var missingClips []clip
	isListed := map[string]bool{}
	for i := range e.slots {
		c := e.buildChunk(e.slots[i])
		key := c.cacheKey()
		if e.slots[i].cacheKey = key; !isListed[key] && !disk.Exists(e.cachePath(key+".aac")) {
			isListed[key], missingChunks, missingClips = true, append(missingChunks, c), append(missingClips, c.clips...)
		}
	}
	if err := e.decodeSources(ctx, listSources(missingClips)); err != nil {
		return err
	}
	return runInParallel(ctx, missingChunks, e.encodeChunk)
}

// listCacheKeys returns the keys of the cache entries that encodeChunks used.
func (e *audioEncoder) listCacheKeys() (keys []string) {
	for _, slot := range e.slots {
		keys = append(keys, slot.cacheKey)
	}
	for _, s := range listSources(e.clips) {
		keys = append(keys, s.cacheKey())
	}
	return keys
}

func (e *audioEncoder) encodeChunk(ctx context.Context, c *chunk) error {
	mix := make([]float32, c.sampleCount*channelCount)
	for i := range c.clips {
		if err := e.mixClip(mix, &c.clips[i]); err != nil {
			return err
		}
	}
	limitPeaks(mix)
	data, err := binary.Append(nil, binary.LittleEndian, mix)
	if err != nil {
		return err
	}
	key := c.cacheKey()
	err = e.pipeToFFmpeg(ctx, data, "-f", "f32le", "-ar", fmt.Sprint(sampleRate), "-ac", fmt.Sprint(channelCount), "-i", "pipe:0",
		"-c:a", "aac", "-aac_coder", "fast", "-b:a", "128k", "-f", "adts", key+"-new.aac")
	if err != nil {
		return err
	}
	return os.Rename(e.cachePath(key+"-new.aac"), e.cachePath(key+".aac"))
}

func (e *audioEncoder) mixClip(mix []float32, c *clip) error {
	file, err := os.Open(e.cachePath(c.source.samplesName()))
	if err != nil {
		return err
	}
	defer file.Close()
	start, end := max(c.start, 0), min(c.end(), int64(len(mix)/channelCount))
	samples, err := readSamples(file, c.in+start-c.start, max(end-start, 0))
	if err != nil {
		return err
	}
	addClip(mix, c, start, samples)
	return nil
}

// concatChunks writes the AAC frames of all chunks, without their overlaps, to the cache file outputName.
func (e *audioEncoder) concatChunks(outputName string) error {
	file, err := os.Create(e.cachePath(outputName))
	if err != nil {
		return err
	}
	defer file.Close()
	out := bufio.NewWriter(file)
	for i, slot := range e.slots {
		path := e.cachePath(slot.cacheKey + ".aac")
		stream, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		// The encoder delays the audio by one frame. Compensate by dropping the film's first frame and adding one at its end.
		startIndex, endIndex := int64(overlapFrameCount), overlapFrameCount+slot.endFrame-slot.startFrame
		if i == 0 {
			startIndex++
		}
		if i+1 == len(e.slots) {
			endIndex++
		}
		for index := range endIndex {
			size := parseFrameSize(stream)
			if size == 0 {
				return errors.Join(fmt.Errorf("cached audio %s is corrupt; export again", path), os.Remove(path))
			}
			if index >= startIndex {
				_, _ = out.Write(stream[:size]) // Flush returns any error
			}
			stream = stream[size:]
		}
	}
	return errors.Join(out.Flush(), file.Close())
}

// parseFrameSize returns the size of the ADTS frame at the start of stream, or zero if it is invalid.
func parseFrameSize(stream []byte) int {
	if len(stream) < 7 || stream[0] != 0xff {
		return 0
	}
	if size := int(stream[3]&3)<<11 | int(stream[4])<<3 | int(stream[5]>>5); size <= len(stream) {
		return size
	}
	return 0
}
