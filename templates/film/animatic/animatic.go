// Package animatic encodes a cut as an MP4 with ffmpeg. The video of each shot and the audio of each scene are encoded once and
// cached, so a later export encodes only what changed.
package animatic

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"spiral/events"
	"spiral/harness/assets"
	"spiral/store/disk"
	"spiral/store/media"
	"spiral/store/proc"
	"spiral/templates/film/edit"
	"spiral/templates/film/language"
)

const ffmpeg = "ffmpeg"

// Encoder encodes cuts, one at a time.
type Encoder struct {
	Assets media.Store
	// CacheDir is a dedicated directory for encoded shots. It may be deleted between exports.
	CacheDir string
	// NoBurnedSubtitles omits subtitles from the picture. The subtitle track is always written.
	NoBurnedSubtitles bool
}

// CheckFFmpeg returns an error if ffmpeg is not installed.
func CheckFFmpeg() error {
	if _, err := proc.FindProgram(ffmpeg); err != nil {
		return &assets.UnavailableError{Program: ffmpeg, Purpose: "MP4"}
	}
	return nil
}

// Encode atomically writes cut to outputPath, and returns the number of shots that were not cached.
func (e Encoder) Encode(ctx context.Context, cut *edit.Cut, outputPath string) (encodedCount int, err error) {
	if err := os.MkdirAll(e.CacheDir, 0o755); err != nil {
		return 0, err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	audio := e.newAudioEncoder(cut)
	group.Go(func() error { return audio.encodeChunks(groupCtx) })
	cacheKeys, usedKeys := make([]string, len(cut.Shots)), map[string]bool{}
	for i := range cut.Shots {
		segment := e.newSegment(cut, &cut.Shots[i])
		if cacheKeys[i] = segment.cacheKey(); !usedKeys[cacheKeys[i]] && !disk.Exists(e.cachePath(cacheKeys[i]+".mp4")) {
			encodedCount++
			group.Go(func() error { return e.encodeSegment(groupCtx, segment) })
		}
		usedKeys[cacheKeys[i]] = true
	}
	if err := group.Wait(); err != nil {
		return encodedCount, err
	}
	for _, key := range audio.listCacheKeys() {
		usedKeys[key] = true
	}
	defer e.pruneCache(usedKeys)
	if err := audio.concatChunks("cut.aac"); err != nil {
		return encodedCount, err
	}
	return encodedCount, e.concatSegments(ctx, cut, cacheKeys, outputPath)
}

func (e Encoder) cachePath(name string) string { return filepath.Join(e.CacheDir, name) }

// pruneCache removes the cache entries whose keys are not in usedKeys.
func (e Encoder) pruneCache(usedKeys map[string]bool) {
	entries, _ := os.ReadDir(e.CacheDir) // Ignore errors, because stale cache entries are harmless.
	for _, entry := range entries {
		if !usedKeys[strings.TrimSuffix(entry.Name(), filepath.Ext(entry.Name()))] {
			_ = os.Remove(e.cachePath(entry.Name()))
		}
	}
}

func (e Encoder) runFFmpeg(ctx context.Context, args ...string) error {
	return e.pipeToFFmpeg(ctx, nil, args...)
}

func (e Encoder) pipeToFFmpeg(ctx context.Context, stdin []byte, args ...string) error {
	_, err := proc.Run(ctx, proc.Command{Path: ffmpeg, Stdin: stdin, Dir: e.CacheDir, Args: append([]string{"-nostdin", "-v", "error", "-y"}, args...)})
	return err
}

func (e Encoder) concatSegments(ctx context.Context, cut *edit.Cut, cacheKeys []string, outputPath string) error {
	var concatList, subtitles bytes.Buffer
	for i, name := range cacheKeys {
		fmt.Fprintf(&concatList, "file %s.mp4\nduration %.6f\n", name, cut.Shots[i].Length.Seconds())
	}
	err := errors.Join(
		edit.WriteSRT(&subtitles, cut.ListSubtitles()), os.WriteFile(e.cachePath("cut.srt"), subtitles.Bytes(), 0o644),
		os.WriteFile(e.cachePath("cut.txt"), concatList.Bytes(), 0o644),
	)
	if err != nil {
		return err
	}
	args := []string{"-f", "concat", "-auto_convert", "0", "-i", "cut.txt", "-f", "aac", "-i", "cut.aac"}
	languageTag := "language=" + language.FormatISO3(cut.Language)
	trackArgs := []string{"-map", "0:v", "-map", "1:a", "-metadata:s:a", languageTag}
	if subtitles.Len() > 0 {
		args, trackArgs = append(args, "-f", "srt", "-i", "cut.srt"), append(trackArgs, "-map", "2:s", "-c:s", "mov_text", "-metadata:s:s", languageTag)
	}
	tempPath := outputPath + ".partial"
	defer os.Remove(tempPath)
	args = append(append(args, trackArgs...), "-c:v", "copy", "-c:a", "copy", "-metadata", "title="+events.TruncateLine(cut.Title, 200), "-fflags", "+bitexact", "-movflags", "+faststart", "-f", "mp4", "file:"+tempPath)
	if err := e.runFFmpeg(ctx, args...); err != nil {
		return err
	}
	return os.Rename(tempPath, outputPath)
}
