package objects

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// encodeSpliceDelta encodes target as base with one byte range replaced, which is how an append changes a tree.
func encodeSpliceDelta(base, target []byte) []byte {
	const chunkSize = 64
	minLength, prefixLength, suffixLength := min(len(base), len(target)), 0, 0
	for prefixLength+chunkSize <= minLength && bytes.Equal(base[prefixLength:prefixLength+chunkSize], target[prefixLength:prefixLength+chunkSize]) {
		prefixLength += chunkSize
	}
	for prefixLength < minLength && base[prefixLength] == target[prefixLength] {
		prefixLength++
	}
	for prefixLength+suffixLength+chunkSize <= minLength && bytes.Equal(base[len(base)-suffixLength-chunkSize:][:chunkSize], target[len(target)-suffixLength-chunkSize:][:chunkSize]) {
		suffixLength += chunkSize
	}
	for prefixLength+suffixLength < minLength && base[len(base)-1-suffixLength] == target[len(target)-1-suffixLength] {
		suffixLength++
	}
	delta := appendCopy(newDelta(base, target), 0, prefixLength)
	return appendCopy(appendLiteral(delta, target[prefixLength:len(target)-suffixLength]), len(base)-suffixLength, suffixLength)
}

// encodeMatchDelta encodes target using every byte range that it shares with base, which suits consecutive commits.
func encodeMatchDelta(base, target []byte) []byte {
	const wordSize, slotBits = 8, 11
	hashWord := func(data []byte) uint64 {
		return binary.LittleEndian.Uint64(data) * 0x9e3779b97f4a7c15 >> (64 - slotBits)
	}
	var offsetByWordHash [1 << slotBits]int32
	for offset := len(base) - wordSize; offset >= 0; offset-- {
		offsetByWordHash[hashWord(base[offset:])] = int32(offset)
	}
	delta, encodedEnd := newDelta(base, target), 0
	for offset := 0; offset+wordSize <= len(target); {
		baseOffset, size := int(offsetByWordHash[hashWord(target[offset:])]), 0
		for baseOffset+size < len(base) && offset+size < len(target) && base[baseOffset+size] == target[offset+size] {
			size++
		}
		if size < wordSize {
			offset++
			continue
		}
		for offset > encodedEnd && baseOffset > 0 && base[baseOffset-1] == target[offset-1] {
			offset, baseOffset, size = offset-1, baseOffset-1, size+1
		}
		delta = appendCopy(appendLiteral(delta, target[encodedEnd:offset]), baseOffset, size)
		offset, encodedEnd = offset+size, offset+size
	}
	return appendLiteral(delta, target[encodedEnd:])
}

func newDelta(base, target []byte) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(make([]byte, 0, 512), uint64(len(base))), uint64(len(target)))
}

func appendLiteral(delta, text []byte) []byte {
	for part := range slices.Chunk(text, 0x7f) {
		delta = append(append(delta, byte(len(part))), part...)
	}
	return delta
}

func appendCopy(delta []byte, offset, size int) []byte {
	for size > 0 {
		partSize, commandIndex := min(size, 0xffff), len(delta)
		delta = append(delta, 0x80)
		// The command's bits indicate which of the four offset bytes and two size bytes are non-zero and follow it.
		for bit, fields := 0, uint64(partSize)<<32|uint64(offset); fields != 0; bit, fields = bit+1, fields>>8 {
			if byte(fields) != 0 {
				delta = append(delta, byte(fields))
				delta[commandIndex] |= 1 << bit
			}
		}
		offset, size = offset+partSize, size-partSize
	}
	return delta
}
