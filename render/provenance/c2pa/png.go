package c2pa

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
)

const (
	pngSignature = "\x89PNG\r\n\x1a\n"
	pngChunkName = "caBX"
	// pngChunkOverhead is the size of a chunk's length, type and CRC fields.
	pngChunkOverhead = 12
)

type png struct {
	file *io.SectionReader
	// chunk is the range of the manifest store. If its size is zero, it is the insertion point after the header chunk.
	chunk byteRange
}

type dataHash struct {
	Exclusions []exclusion `cbor:"exclusions"`
	Algorithm  string      `cbor:"alg"`
	Hash       []byte      `cbor:"hash"`
	Pad        []byte      `cbor:"pad"`
}

type exclusion struct {
	Start  int64 `cbor:"start"`
	Length int64 `cbor:"length"`
}

func readPNG(file *io.SectionReader) (*png, error) {
	p := &png{file: file}
	for offset, name := int64(len(pngSignature)), ""; name != "IEND"; {
		header, err := byteRange{offset, headerSize}.readBytes(file)
		if err != nil {
			return nil, errors.New("invalid PNG: truncated or corrupt")
		}
		chunk := byteRange{offset, pngChunkOverhead + int64(binary.BigEndian.Uint32(header))}
		if name, offset = string(header[4:]), chunk.end(); name == pngChunkName {
			p.chunk = chunk
		} else if p.chunk.start == 0 {
			p.chunk.start = offset
		}
	}
	return p, nil
}

func (p *png) readStore() ([]byte, error) {
	if p.chunk.size == 0 {
		return nil, ErrNoCredentials
	}
	return byteRange{p.chunk.start + headerSize, p.chunk.size - pngChunkOverhead}.readBytes(p.file)
}

func (p *png) splitAtChunk() (before, after io.Reader) {
	return byteRange{0, p.chunk.start}.sectionReader(p.file), byteRange{p.chunk.end(), p.file.Size() - p.chunk.end()}.sectionReader(p.file)
}

func (p *png) computeBindingForSize(chunkSize int64) (box, error) {
	sum := sha256.New()
	_, err := io.Copy(sum, io.MultiReader(p.splitAtChunk()))
	return newCBORBox(cborContent, "c2pa.hash.data", dataHash{[]exclusion{{p.chunk.start, chunkSize}}, algorithm, sum.Sum(nil), []byte{}}), err
}

func (p *png) computeBinding() (box, error) { return p.computeBindingForSize(p.chunk.size) }

func (p *png) embedStore(output *os.File, encodeStore func(box) ([]byte, error)) error {
	// Iterate until chunkSize is stable, because the store encodes its own length and a larger length needs more bytes.
	var store []byte
	for chunkSize := int64(0); chunkSize != int64(pngChunkOverhead+len(store)); {
		chunkSize = int64(pngChunkOverhead + len(store))
		binding, err := p.computeBindingForSize(chunkSize)
		if err == nil {
			store, err = encodeStore(binding)
		}
		if err != nil {
			return err
		}
	}
	chunk := append(append(binary.BigEndian.AppendUint32(nil, uint32(len(store))), pngChunkName...), store...)
	chunk = binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:]))
	before, after := p.splitAtChunk()
	_, err := io.Copy(output, io.MultiReader(before, bytes.NewReader(chunk), after))
	return err
}
