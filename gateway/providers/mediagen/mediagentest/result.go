package mediagentest

import (
	"bytes"
	"cmp"
	"fmt"
	"image"
	"sync"
	"time"

	"spiral/events"
	"spiral/store/media/mediatest"
)

// rawPCM is the format of 16-bit samples at 24 kHz without a header.
const rawPCM events.Format = "pcm"

// sizeByDigest maps the digest of each image that a server has received to its size.
var sizeByDigest sync.Map

// generateFile returns a result with the job's aspect ratio and duration, which passes the code checks.
func (j *job) generateFile(format events.Format) []byte {
	const charactersPerSecond = 40
	seconds := cmp.Or(j.Seconds, 1+len(j.Prompt)/charactersPerSecond)
	switch format {
	case events.PNG:
		return mediatest.GeneratePNG(j.selectSize(), j.number)
	case events.MP4:
		return mediatest.GenerateMP4(j.selectSize(), seconds)
	case events.MP3:
		return mediatest.GenerateMP3(seconds)
	case rawPCM:
		return bytes.Repeat([]byte{0, 0x20, 0, 0x20, 0, 0xe0, 0, 0xe0}, 6000*seconds)
	}
	return mediatest.GenerateWAV(time.Duration(seconds) * time.Second)
}

// selectSize returns a small size with the aspect ratio of the job's shape, or else of its first frame.
func (j *job) selectSize() (size image.Point) {
	if _, err := fmt.Sscanf(j.Shape, "%d:%d", &size.X, &size.Y); err == nil {
		return size.Mul(128 / max(size.X, size.Y))
	}
	if _, err := fmt.Sscanf(j.Shape, "%dx%d", &size.X, &size.Y); err == nil {
		return size.Div(3)
	}
	if frameSize, isKnown := sizeByDigest.Load(j.FirstFrame); isKnown {
		return frameSize.(image.Point)
	}
	return image.Pt(128, 72)
}
