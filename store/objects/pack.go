package objects

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/edsrzf/mmap-go"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/klauspost/compress/flate"

	"spiral/events"
)

const (
	packHeaderSize = 12
	// maxDeltaChain is the maximum length of a delta chain, as in git. A longer chain is treated as a cycle.
	maxDeltaChain = 4095
)

// pack is one open pack. It stays readable after git deletes its files.
type pack struct {
	// stem is the pack's path without the .pack or .idx extension.
	stem        string
	mappedIndex mmap.MMap
	index       packIndex
	file        *os.File
	blocks      *blockCache
	// serialNumber distributes the blocks of different packs across the slots of blockCache.
	serialNumber int64
}

// packLocation is the pack and offset at which an object starts.
type packLocation struct {
	pack   *pack
	offset int64
}

func openPack(stem string, blocks *blockCache) (*pack, error) {
	indexFile, err := os.Open(stem + ".idx")
	if err != nil {
		return nil, err
	}
	defer indexFile.Close()
	p := &pack{stem: stem, blocks: blocks, serialNumber: blocks.packCount.Add(1)}
	if p.mappedIndex, err = mmap.Map(indexFile, mmap.RDONLY, 0); err != nil {
		return nil, fmt.Errorf("%s.idx: %w", stem, err)
	}
	p.index = packIndex(p.mappedIndex)
	if err = p.index.validate(); err == nil {
		p.file, err = os.Open(stem + ".pack")
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s.idx: %w", stem, err), p.mappedIndex.Unmap())
	}
	return p, nil
}

func (p *pack) close() {
	// Ignore the errors, because the index mapping and the pack file are read-only.
	_, _ = p.mappedIndex.Unmap(), p.file.Close()
}

// readObject reads the object at an offset, applying its chain of deltas.
func (p *pack) readObject(offset int64, deltaBases *cache[packLocation, Object], depth int) (Object, error) {
	if object, ok := deltaBases.get(packLocation{p, offset}); ok {
		return object, nil
	}
	if offset < packHeaderSize || depth > maxDeltaChain {
		return Object{}, fmt.Errorf("invalid delta base at offset %d, depth %d", offset, depth)
	}
	object, baseOffset, err := p.readEntry(offset)
	if err != nil {
		return object, err
	}
	if object.Type.IsDelta() {
		base, err := p.readObject(baseOffset, deltaBases, depth+1)
		if err != nil {
			return base, err
		}
		if object, err = applyDelta(base, object.Data); err != nil {
			return object, err
		}
	}
	if depth > 0 || object.Type == TreeType {
		deltaBases.put(packLocation{p, offset}, object)
	}
	return object, nil
}

func applyDelta(base Object, delta []byte) (Object, error) {
	_, baseSizeLength := binary.Uvarint(delta)
	if size, _ := binary.Uvarint(delta[max(baseSizeLength, 0):]); size > MaxObjectSize {
		return Object{}, errTooLarge
	}
	data, err := packfile.PatchDelta(base.Data, delta)
	return Object{Type: base.Type, Data: data}, err
}

var errTooLarge = fmt.Errorf("object size exceeds %d bytes", MaxObjectSize)

// inflater holds the buffers for reading one entry.
type inflater struct {
	source *bufio.Reader
	flate  io.ReadCloser
}

var inflaters = sync.Pool{New: func() any {
	source := bufio.NewReaderSize(nil, 2048)
	return &inflater{source: source, flate: flate.NewReader(source)}
}}

// readEntry reads the entry at offset without applying deltas. For a delta it also returns the offset of its base.
func (p *pack) readEntry(offset int64) (object Object, baseOffset int64, err error) {
	buffers := inflaters.Get().(*inflater)
	defer inflaters.Put(buffers)
	buffers.source.Reset(&packReader{p, offset})
	// Peek at the longest possible header. A valid pack has at least a minimal entry and the pack's trailer after offset.
	header, _ := buffers.source.Peek(48)
	if len(header) < hashSize+8 {
		return object, 0, io.ErrUnexpectedEOF
	}
	object.Type = Type(header[0] >> 4 & 7)
	size, headerLength := uint64(header[0]&0x0f), 1
	if header[0]&0x80 != 0 {
		highBits, n := binary.Uvarint(header[1:6])
		if n <= 0 {
			return object, 0, errTooLarge
		}
		size, headerLength = size|highBits<<4, 1+n
	}
	switch object.Type {
	case plumbing.OFSDeltaObject:
		distance, n := readDistance(header[headerLength:])
		baseOffset, headerLength = offset-distance, headerLength+n
	case plumbing.REFDeltaObject:
		baseOffset, _ = p.index.findOffset(events.Hash(header[headerLength:]))
		headerLength += hashSize
	}
	if size > MaxObjectSize {
		return object, 0, errTooLarge
	}
	// Skip zlib's header and checksum, because the object's hash is verified later.
	if _, err := buffers.source.Discard(headerLength + 2); err != nil {
		return object, 0, err
	}
	if err := buffers.flate.(flate.Resetter).Reset(buffers.source, nil); err != nil {
		return object, 0, err
	}
	object.Data = make([]byte, size)
	_, err = io.ReadFull(buffers.flate, object.Data)
	return object, baseOffset, err
}

// readDistance decodes the backward offset of a delta's base from git's variable-length encoding.
func readDistance(data []byte) (distance int64, headerLength int) {
	distance = int64(data[0] & 0x7f)
	for headerLength = 1; headerLength < 8 && data[headerLength-1]&0x80 != 0; headerLength++ {
		distance = (distance+1)<<7 | int64(data[headerLength]&0x7f)
	}
	return distance, headerLength
}
