package media

import (
	"encoding/binary"
	"io"
)

// WriteWAV writes a WAV file of one channel. samples contains 16-bit little-endian values.
func WriteWAV(out io.Writer, samples []byte, sampleRate uint32) error {
	dataSize := uint32(len(samples))
	header := binary.LittleEndian.AppendUint32([]byte("RIFF"), 36+dataSize)
	// Append the 16-byte fmt chunk: PCM, one channel, sample rate, byte rate, block size 2, and 16 bits per sample.
	header, _ = binary.Append(append(header, "WAVEfmt "...), binary.LittleEndian, []uint32{16, 1 | 1<<16, sampleRate, 2 * sampleRate, 2 | 16<<16})
	_, err := out.Write(append(binary.LittleEndian.AppendUint32(append(header, "data"...), dataSize), samples...))
	return err
}
