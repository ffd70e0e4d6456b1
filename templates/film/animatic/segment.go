package animatic

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"spiral/events"
	"spiral/templates/film/edit"
	"spiral/templates/film/storyboard"
)

// segmentVersion is part of the cache key. Change it when the encoding changes.
const segmentVersion = "2"

// segment holds every input that determines a shot's video. It excludes the shot's position in the cut.
type segment struct {
	width, height int
	length        time.Duration
	picture       events.Asset
	lastFrame     events.Asset
	// in and out delimit the part of a clip that is shown.
	in, out   time.Duration
	subtitles []edit.Subtitle
	// subtitleMargin is the distance in pixels from the frame's bottom to the subtitles, which clears a storyboard's caption.
	subtitleMargin int
}

func (e Encoder) newSegment(cut *edit.Cut, shot *edit.Shot) *segment {
	s := &segment{width: cut.Width, height: cut.Height, length: shot.Length, picture: shot.Picture.Asset, lastFrame: shot.LastFrame.Asset, in: shot.In, out: shot.Out, subtitleMargin: cut.Height / 30}
	for _, subtitle := range shot.Subtitles {
		if !storyboard.CanDrawText(subtitle.Speaker) {
			subtitle.Speaker = ""
		}
		if !e.NoBurnedSubtitles && storyboard.CanDrawText(subtitle.Text) {
			s.subtitles = append(s.subtitles, subtitle)
		}
	}
	if shot.Spec.Action != "" {
		s.subtitleMargin = storyboard.CaptionHeight(cut.Width, cut.Height)
	}
	return s
}

func (s *segment) cacheKey() string {
	return events.NewKey(segmentVersion, fmt.Sprintf("%#v", *s)).String()
}

// ffmpegCommand accumulates ffmpeg's input arguments and filter graph.
type ffmpegCommand struct {
	inputArgs, filters []string
	inputCount         int
}

func (c *ffmpegCommand) addInput(args ...string) int {
	c.inputArgs, c.inputCount = append(c.inputArgs, args...), c.inputCount+1
	return c.inputCount - 1
}

func (c *ffmpegCommand) addFilter(format string, args ...any) {
	c.filters = append(c.filters, fmt.Sprintf(format, args...))
}

// demuxerByFormat names each format's demuxer explicitly, so that ffmpeg never interprets an asset as a playlist or a script.
var demuxerByFormat = map[events.Format]string{events.PNG: "png_pipe", events.JPEG: "jpeg_pipe", events.WebP: "webp_pipe", events.WAV: "wav", events.MP3: "mp3", events.MP4: "mp4"}

func (e Encoder) inputArgs(asset events.Asset) []string {
	return []string{"-f", demuxerByFormat[asset.Format], "-i", e.Assets.Path(asset)}
}

func (e Encoder) encodeSegment(ctx context.Context, s *segment) error {
	var c ffmpegCommand
	cacheKey := s.cacheKey()
	if err := errors.Join(e.verifyAsset(s.picture), e.verifyAsset(s.lastFrame)); err != nil {
		return err
	}
	if err := e.addVideoFilters(&c, s, cacheKey); err != nil {
		return err
	}
	err := e.runFFmpeg(ctx, slices.Concat(c.inputArgs, []string{
		"-filter_complex_threads", "1", "-filter_complex", strings.Join(c.filters, ";"),
		"-map", "[picture]", "-frames:v", strconv.FormatInt(edit.CountFrames(s.length), 10), "-r", strconv.Itoa(edit.FrameRate),
		"-c:v", "libx264", "-preset", "ultrafast", "-threads", "1", "-crf", "22", "-x264-params", "stitchable=1", "-map_metadata", "-1",
		"-colorspace", "bt709", "-color_primaries", "bt709", "-color_trc", "bt709", "-color_range", "tv", "-f", "mp4", cacheKey + "-new.mp4",
	})...)
	if err != nil {
		return err
	}
	return os.Rename(e.cachePath(cacheKey+"-new.mp4"), e.cachePath(cacheKey+".mp4"))
}

// verifyAsset returns an error if asset is not zero and its file does not match its hash.
func (e Encoder) verifyAsset(asset events.Asset) error {
	if asset.IsZero() {
		return nil
	}
	return e.Assets.CopyAsset(io.Discard, asset)
}

// addVideoFilters trims a clip, scales the picture to the frame, and repeats its last frame until the shot ends. A still
// dissolves into s.lastFrame halfway.
func (e Encoder) addVideoFilters(c *ffmpegCommand, s *segment, cacheKey string) error {
	sourceArgs := []string{"-f", "lavfi", "-i", "color=black:s=16x16:d=0.1"}
	if !s.picture.IsZero() {
		sourceArgs = e.inputArgs(s.picture)
	}
	trimFilter, holdFilter := "", fmt.Sprintf("settb=1/%d,loop=-1:1,setpts=N", edit.FrameRate)
	if s.picture.Format.IsVideo() {
		// Pad before trimming too, because the video track of an unmeasured clip can end before the in point.
		trimFilter = fmt.Sprintf("setpts=PTS-STARTPTS,fps=%d,tpad=stop=%d:stop_mode=clone,trim=start_frame=%d:end_frame=%[2]d,", edit.FrameRate, edit.CountFrames(s.out), edit.CountFrames(s.in))
		holdFilter = fmt.Sprintf("tpad=stop=%d:stop_mode=clone,settb=1/%d,setpts=N", edit.CountFrames(s.length), edit.FrameRate)
	}
	fitFilter := fmt.Sprintf("%sscale=%d:%d:force_original_aspect_ratio=increase:out_color_matrix=bt709:out_range=tv,format=yuv420p,crop=%[2]d:%[3]d,setsar=1,%s",
		trimFilter, s.width, s.height, holdFilter)
	if pictureIndex := c.addInput(sourceArgs...); s.lastFrame.IsZero() {
		c.addFilter("[%d:v:0]%s[v0]", pictureIndex, fitFilter)
	} else {
		const dissolveSeconds = .25
		c.addFilter("[%d:v:0]%s,fps=%d[first];[%d:v:0]%[2]s,fps=%[3]d[last]", pictureIndex, fitFilter, edit.FrameRate, c.addInput(e.inputArgs(s.lastFrame)...))
		c.addFilter("[first][last]xfade=duration=%g:offset=%.3f,format=yuv420p[v0]", dissolveSeconds, (s.length.Seconds()-dissolveSeconds)/2)
	}
	for i, subtitle := range s.subtitles {
		subtitleFile := fmt.Sprintf("%s-%d.png", cacheKey, i)
		file, err := os.Create(e.cachePath(subtitleFile))
		if err != nil {
			return err
		}
		if err := errors.Join(storyboard.EncodePNG(file, storyboard.DrawSubtitle(s.width, s.height, subtitle.Speaker, subtitle.Text)), file.Close()); err != nil {
			return err
		}
		c.addFilter("[v%d][%d:v]overlay=0:H-h-%d:enable='gte(t,%.3f)*lt(t,%.3f)'[v%d]", i, c.addInput("-f", "png_pipe", "-i", subtitleFile), s.subtitleMargin, subtitle.Start.Seconds(), subtitle.End.Seconds(), i+1)
	}
	c.addFilter("[v%d]trim=end_frame=%d[picture]", len(s.subtitles), edit.CountFrames(s.length))
	return nil
}
