package mediatest

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"sync"
	"time"

	"spiral/store/proc"
)

// GenerateBlankPNG returns a black image.
func GenerateBlankPNG() []byte {
	var out bytes.Buffer
	_ = png.Encode(&out, image.NewGray(image.Rect(0, 0, 64, 36))) // writing to a buffer cannot fail
	return out.Bytes()
}

// The files below pass the checks of media.Store.CheckAsset.

// GeneratePNG returns an image of the given size, with a white top half. Its first pixels depend on seed.
func GeneratePNG(size image.Point, seed int) []byte {
	canvas := image.NewGray(image.Rectangle{Max: size})
	copy(canvas.Pix, bytes.Repeat([]byte{0xff}, len(canvas.Pix)/2))
	binary.BigEndian.PutUint32(canvas.Pix, uint32(seed))
	var out bytes.Buffer
	_ = png.Encode(&out, canvas) // writing to a buffer cannot fail
	return out.Bytes()
}

// GenerateWAV returns a square wave of the given duration.
func GenerateWAV(duration time.Duration) []byte {
	const bytesPerMillisecond = 16
	samples := bytes.Repeat([]byte("\x00\x10\x00\x10\x00\x10\x00\x10\x00\xf0\x00\xf0\x00\xf0\x00\xf0"), int(duration.Milliseconds()))
	file := binary.LittleEndian.AppendUint32([]byte("RIFF"), uint32(36+len(samples)))
	file, _ = binary.Append(append(file, "WAVEfmt "...), binary.LittleEndian, []uint32{16, 1 | 1<<16, 8000, 1000 * bytesPerMillisecond, 2 | 16<<16})
	return append(binary.LittleEndian.AppendUint32(append(file, "data"...), uint32(len(samples))), samples...)
}

// GenerateMP3 returns a tone of the given duration. If ffmpeg is missing, it returns silent frames, which nothing then decodes.
func GenerateMP3(seconds int) []byte {
	if file := encodeOnce("out.mp3", "-f", "lavfi", "-i", fmt.Sprintf("sine=r=16000:d=%d", seconds), "-b:a", "16k"); file != nil {
		return file
	}
	return bytes.Repeat(SampleMP3(), 2*seconds)
}

// GenerateMP4 returns a moving test pattern with a tone. If ffmpeg is missing, it returns only the box structure, which suffices
// because nothing then decodes it.
func GenerateMP4(size image.Point, seconds int) []byte {
	pattern, tone := fmt.Sprintf("testsrc2=s=%dx%d:r=4:d=%d", size.X&^1, size.Y&^1, seconds), fmt.Sprintf("sine=r=8000:d=%d", seconds)
	if file := encodeOnce("out.mp4", "-f", "lavfi", "-i", pattern, "-f", "lavfi", "-i", tone, "-preset", "ultrafast", "-pix_fmt", "yuv420p", "-movflags", "+faststart"); file != nil {
		return file
	}
	box := func(kind, content string) string {
		return string(binary.BigEndian.AppendUint32(nil, uint32(8+len(content)))) + kind + content
	}
	zeros, durationMillis := string(make([]byte, 12)), string(binary.BigEndian.AppendUint32(nil, uint32(1000*seconds)))
	track := box("trak", box("mdia", box("hdlr", zeros[:8]+"vide")))
	return []byte(box("ftyp", "isom") + box("moov", box("mvhd", zeros+"\x00\x00\x03\xe8"+durationMillis)+track) + box("mdat", zeros))
}

// encoderByArguments maps the arguments of ffmpeg to a function that returns its cached output.
var encoderByArguments sync.Map

// encodeOnce returns the file name that ffmpeg writes for args, or nil if ffmpeg fails.
func encodeOnce(name string, args ...string) []byte {
	encode, _ := encoderByArguments.LoadOrStore(fmt.Sprint(args), sync.OnceValue(func() []byte {
		directory, err := os.MkdirTemp("", "spiral-sample-")
		if err != nil {
			return nil
		}
		defer os.RemoveAll(directory)
		_, _ = proc.Run(context.Background(), proc.Command{Path: "ffmpeg", Dir: directory, Args: append(args, name)}) // a failure leaves no file
		file, _ := os.ReadFile(filepath.Join(directory, name))
		return file
	}))
	return encode.(func() []byte)()
}
