package media

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	_ "image/jpeg" // a format that Probe reads
	_ "image/png"  // likewise
	"io"

	_ "golang.org/x/image/webp" // likewise

	"spiral/events"
	"spiral/store/proc"
)

// maxPixels is the maximum pixel count of an image. It bounds the memory used for decoding.
const maxPixels = 1 << 26

// ErrUnusable is returned for a file that is empty, truncated or not media.
var ErrUnusable = errors.New("unusable media")

var errTruncated, errInvalidMP3Frame = errors.New("the file is truncated"), errors.New("invalid MP3 frame")

// Probe sets the format and duration of asset, whose Size must be set. It returns an error that wraps ErrUnusable if the file is
// invalid.
func Probe(file io.ReaderAt, asset *events.Asset) (err error) {
	reader := io.NewSectionReader(file, 0, asset.Size)
	header := make([]byte, 12)
	_, readErr := reader.ReadAt(header, 0)
	switch riff := string(header[:4]) + string(header[8:]); {
	case asset.Size == 0:
		err = errors.New("the file is empty")
	case readErr != nil:
		err = errTruncated
	case bytes.HasPrefix(header, []byte("\x89PNG")):
		asset.Format, err = events.PNG, checkImageDecodes(reader)
	case bytes.HasPrefix(header, []byte("\xff\xd8\xff")):
		asset.Format, err = events.JPEG, checkImageDecodes(reader)
	case riff == "RIFFWEBP":
		asset.Format, err = events.WebP, checkImageDecodes(reader)
	case riff == "RIFFWAVE":
		asset.Format, err = events.WAV, probeWAV(reader, asset)
	case string(header[4:8]) == "ftyp":
		asset.Format, err = events.MP4, probeMP4(reader, asset)
	case bytes.HasPrefix(header, []byte("ID3")) || header[0] == 0xff:
		asset.Format, err = events.MP3, probeMP3(reader, asset)
	default:
		err = errors.New("the format is not PNG, JPEG, WebP, WAV, MP3, MP4 or QuickTime")
	}
	if err == nil && !asset.Format.IsImage() && asset.DurationMillis <= 0 {
		err = errors.New("the duration is zero")
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnusable, err)
	}
	return nil
}

func checkImageDecodes(file *io.SectionReader) error {
	size, _, err := image.DecodeConfig(io.NewSectionReader(file, 0, file.Size()))
	if err == nil && size.Width*size.Height > maxPixels {
		return fmt.Errorf("the image exceeds %d pixels", maxPixels)
	}
	if err == nil {
		_, _, err = image.Decode(file)
	}
	return err
}

func probeWAV(file *io.SectionReader, asset *events.Asset) error {
	// A data size of at least streamingSize is a placeholder, written by a streaming encoder that does not know the size.
	const streamingSize = 0x7fff0000
	var bytesPerSecond int64
	chunk := make([]byte, 20)
	for offset := int64(12); ; {
		if _, err := file.ReadAt(chunk, offset); err != nil {
			return errors.New("the file has no audio data")
		}
		size, remainingBytes := int64(binary.LittleEndian.Uint32(chunk[4:])), file.Size()-offset-8
		switch string(chunk[:4]) {
		case "fmt ":
			bytesPerSecond = int64(binary.LittleEndian.Uint32(chunk[16:]))
		case "data":
			if bytesPerSecond == 0 || size > remainingBytes && size < streamingSize {
				return errTruncated
			}
			asset.DurationMillis = min(size, remainingBytes) * 1000 / bytesPerSecond
			return nil
		}
		offset += 8 + size + size&1
	}
}

// probeMP3 sums the durations of the MPEG audio layer III frames.
func probeMP3(file *io.SectionReader, asset *events.Asset) error {
	reader := bufio.NewReader(file)
	if tag, _ := reader.Peek(10); bytes.HasPrefix(tag, []byte("ID3")) {
		_, _ = reader.Discard(10 + int(tag[6])<<21 + int(tag[7])<<14 + int(tag[8])<<7 + int(tag[9])) // on error, no frame follows
	}
	var durationMicros int64
	for {
		header, _ := reader.Peek(4)
		if len(header) == 0 || bytes.HasPrefix(header, []byte("TAG")) || string(header) == "APET" {
			asset.DurationMillis = durationMicros / 1000
			return nil
		}
		if len(header) < 4 || header[0] != 0xff || header[1]&0xe6 != 0xe2 {
			return errInvalidMP3Frame
		}
		version := header[1] >> 3 & 3
		sampleRate := [4]int{44100, 48000, 32000}[header[2]>>2&3] >> [4]int{2, 31, 1, 0}[version]
		samplesPerFrame, bitrateKbps := 576, [16]int{0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160}[header[2]>>4]
		if version == 3 {
			samplesPerFrame, bitrateKbps = 1152, [16]int{0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320}[header[2]>>4]
		}
		if sampleRate == 0 || bitrateKbps == 0 {
			return errInvalidMP3Frame
		}
		if _, err := reader.Discard(samplesPerFrame*bitrateKbps*125/sampleRate + int(header[2]>>1&1)); err != nil {
			return errTruncated
		}
		durationMicros += int64(samplesPerFrame) * 1e6 / int64(sampleRate)
	}
}

// ValidateOutput returns an error if tool does not produce the asset's format. If ffmpeg is installed, a video must also decode.
func ValidateOutput(ctx context.Context, tool events.MediaTool, path string, asset events.Asset) error {
	if !tool.CanProduce(asset.Format) {
		return fmt.Errorf("%w: format %s is not an output of the %s tool", ErrUnusable, asset.Format, tool)
	}
	if !asset.Format.IsVideo() {
		return nil
	}
	_, err := proc.Run(ctx, proc.Command{Path: "ffmpeg", Args: []string{"-nostdin", "-v", "error", "-xerror", "-f", "mp4", "-i", path, "-f", "null", "-"}})
	if exit, isExitError := errors.AsType[*proc.ExitError](err); isExitError && exit.Code > 0 {
		return fmt.Errorf("%w: cannot decode the video: %s", ErrUnusable, events.TruncateLine(exit.Stderr, 200))
	}
	return ctx.Err()
}
