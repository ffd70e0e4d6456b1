package objects

import (
	"bytes"
	"encoding/binary"
	"hash/adler32"
	"slices"
	"sync"

	"github.com/klauspost/compress/zlib"
)

// Objects below these sizes are stored uncompressed, because inflating them costs more than compression saves. Trees and commits
// consist mostly of hashes and a signature, which do not compress.
const (
	minDeflateBlobSize  = 384
	minDeflateOtherSize = 1400
)

var deflaters = sync.Pool{New: func() any {
	writer, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // NewWriterLevel fails only for an invalid level
	return writer
}}

// encodeZlib returns data as a zlib stream.
func encodeZlib(kind Type, data []byte) []byte {
	if len(data) < minDeflateBlobSize || kind != BlobType && len(data) < minDeflateOtherSize {
		out := append(make([]byte, 0, len(data)+11), 0x78, 0x01, 0x01)
		out = binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint16(out, uint16(len(data))), ^uint16(len(data)))
		return binary.BigEndian.AppendUint32(append(out, data...), adler32.Checksum(data))
	}
	out := bytes.NewBuffer(make([]byte, 0, len(data)))
	writer := deflaters.Get().(*zlib.Writer)
	defer deflaters.Put(writer)
	writer.Reset(out)
	// Ignore the errors, because writing to a bytes.Buffer cannot fail.
	_, _ = writer.Write(data)
	_ = writer.Close()
	return out.Bytes()
}

func appendEntryHeader(out []byte, kind Type, size int) []byte {
	firstByte := byte(kind)<<4 | byte(size&0x0f)
	if size < 0x10 {
		return append(out, firstByte)
	}
	return binary.AppendUvarint(append(out, firstByte|0x80), uint64(size>>4))
}

// appendDistance is the inverse of readDistance.
func appendDistance(out []byte, distance int) []byte {
	start := len(out)
	out = append(out, byte(distance&0x7f))
	for distance >>= 7; distance > 0; distance >>= 7 {
		distance--
		out = append(out, 0x80|byte(distance&0x7f))
	}
	slices.Reverse(out[start:])
	return out
}
