package objects

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"slices"
	"sort"

	"spiral/events"
)

const (
	indexMagic        = "\xfftOc\x00\x00\x00\x02"
	indexHashesOffset = len(indexMagic) + 256*4
	hashSize          = len(events.Hash{})
	// indexRowSize is the number of index bytes per object: a hash, a CRC-32 checksum and an offset.
	indexRowSize    = hashSize + 4 + 4
	largeOffsetFlag = 1 << 31
)

// packIndex is the bytes of a version 2 pack index.
type packIndex []byte

func (x packIndex) validate() error {
	if len(x) < indexHashesOffset || string(x[:len(indexMagic)]) != indexMagic || len(x) < indexHashesOffset+x.objectCount()*indexRowSize+2*hashSize {
		return errors.New("invalid pack index: truncated or not version 2")
	}
	return nil
}

// fanoutCount returns the number of objects whose hash starts with a byte that is at most firstByte.
func (x packIndex) fanoutCount(firstByte byte) int {
	return int(binary.BigEndian.Uint32(x[len(indexMagic)+4*int(firstByte):]))
}

func (x packIndex) objectCount() int { return x.fanoutCount(0xff) }

func (x packIndex) hashAt(i int) []byte { return x[indexHashesOffset+i*hashSize:][:hashSize] }

// searchPrefix returns the first row whose hash is not below prefix.
func (x packIndex) searchPrefix(prefix []byte) int {
	low, high := 0, min(x.fanoutCount(prefix[0]), x.objectCount())
	if prefix[0] > 0 {
		low = min(x.fanoutCount(prefix[0]-1), high)
	}
	return low + sort.Search(high-low, func(i int) bool { return bytes.Compare(x.hashAt(low+i), prefix) >= 0 })
}

func (x packIndex) findOffset(hash events.Hash) (offset int64, ok bool) {
	i := x.searchPrefix(hash[:])
	if i == x.objectCount() || events.Hash(x.hashAt(i)) != hash {
		return 0, false
	}
	return x.offsetAt(i), true
}

// offsetAt returns the pack offset of row i. If the index is corrupt, it returns zero, which is never a valid offset.
func (x packIndex) offsetAt(i int) int64 {
	smallOffset := binary.BigEndian.Uint32(x[indexHashesOffset+x.objectCount()*(hashSize+4)+4*i:])
	if smallOffset < largeOffsetFlag {
		return int64(smallOffset)
	}
	if position := indexHashesOffset + x.objectCount()*indexRowSize + 8*int(smallOffset-largeOffsetFlag); position+8 <= len(x) {
		return int64(binary.BigEndian.Uint64(x[position:]))
	}
	return 0
}

// indexEntry is an object's row in the index of a pack that is being written.
type indexEntry struct {
	hash   events.Hash
	crc    uint32
	offset int
	// depth is the length of the object's delta chain.
	depth int
}

// encodeIndex sorts rows and writes them as the index of the pack with the given checksum.
func encodeIndex(rows []indexEntry, checksum []byte) []byte {
	slices.SortFunc(rows, func(a, b indexEntry) int { return bytes.Compare(a.hash[:], b.hash[:]) })
	out := append(make([]byte, 0, indexHashesOffset+len(rows)*indexRowSize+2*hashSize), indexMagic...)
	count := 0
	for firstByte := range 256 {
		for count < len(rows) && int(rows[count].hash[0]) == firstByte {
			count++
		}
		out = binary.BigEndian.AppendUint32(out, uint32(count))
	}
	for i := range rows {
		out = append(out, rows[i].hash[:]...)
	}
	for i := range rows {
		out = binary.BigEndian.AppendUint32(out, rows[i].crc)
	}
	for i := range rows {
		out = binary.BigEndian.AppendUint32(out, uint32(rows[i].offset))
	}
	out = append(out, checksum...)
	sum := sha1.Sum(out)
	return append(out, sum[:]...)
}
