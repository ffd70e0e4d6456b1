// Package mediatest generates a small valid file of each format.
package mediatest

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/png"
)

// SamplePNG returns an image whose pixels depend on seed.
func SamplePNG(seed int) []byte {
	img := image.NewGray(image.Rect(0, 0, 32, 18))
	binary.BigEndian.PutUint32(img.Pix, uint32(seed))
	var out bytes.Buffer
	_ = png.Encode(&out, img) // writing to a buffer cannot fail
	return out.Bytes()
}

// SampleWAV returns half a second of silence.
func SampleWAV() []byte {
	header, _ := binary.Append([]byte("RIFF\x64\x1f\x00\x00WAVEfmt "), binary.LittleEndian, []uint32{16, 1 | 1<<16, 8000, 16000, 2 | 16<<16})
	return append(binary.LittleEndian.AppendUint32(append(header, "data"...), 8000), make([]byte, 8000)...)
}

// SampleMP3 returns twenty silent frames at 44.1 kHz and 128 kbit/s.
func SampleMP3() []byte {
	return bytes.Repeat(append([]byte{0xff, 0xfb, 0x90, 0}, make([]byte, 413)...), 20)
}

// SampleMP4 returns one second of video with a tone.
func SampleMP4() []byte { return GenerateMP4(image.Pt(64, 36), 1) }
