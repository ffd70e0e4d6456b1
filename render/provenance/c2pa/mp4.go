package c2pa

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"
	"io"
	"math"
	"os"
)

const (
	mp4UUID = "\xd8\xfe\xc3\xd6\x1b\x0e\x48\x3c\x92\x97\x58\x28\x87\x7e\xc4\x81"
	// mp4Prefix follows the box header: the UUID, version and flags, purpose, and a zero Merkle tree offset.
	mp4Prefix = mp4UUID + "\x00\x00\x00\x00" + "manifest\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00"
	maxBoxes  = 1024
)

var errInvalidMP4 = errors.New("invalid MP4: truncated or corrupt")

type mp4 struct {
	file  *io.SectionReader
	boxes []topBox
}

type topBox struct {
	byteRange
	name          string
	isCredentials bool
}

// isHashed reports whether the box is included in the hash of the hard binding.
func (b topBox) isHashed() bool { return !b.isCredentials && b.name != "ftyp" && b.name != "mfra" }

type bmffHash struct {
	Exclusions []bmffExclusion `cbor:"exclusions"`
	Algorithm  string          `cbor:"alg"`
	Hash       []byte          `cbor:"hash"`
}

type bmffExclusion struct {
	Path string     `cbor:"xpath"`
	Data []bmffData `cbor:"data,omitempty"`
}

type bmffData struct {
	Offset int64  `cbor:"offset"`
	Value  []byte `cbor:"value"`
}

func newBMFFBinding(hash []byte) box {
	exclusions := []bmffExclusion{{Path: "/uuid", Data: []bmffData{{headerSize, []byte(mp4UUID)}}}, {Path: "/ftyp"}, {Path: "/mfra"}}
	return newCBORBox(cborContent, "c2pa.hash.bmff.v3", bmffHash{exclusions, algorithm, hash})
}

func readMP4(file *io.SectionReader) (*mp4, error) {
	m := &mp4{file: file}
	for position := int64(0); position < file.Size(); {
		header := make([]byte, headerSize+len(mp4UUID))
		_, _ = file.ReadAt(header, position) // Ignore a short read: the last box may be shorter than header, and its size is validated below.
		parsedBox := topBox{byteRange: byteRange{position, int64(binary.BigEndian.Uint32(header))}, name: string(header[4:headerSize])}
		switch parsedBox.size {
		case 0:
			parsedBox.size = file.Size() - position
		case 1:
			parsedBox.size = int64(binary.BigEndian.Uint64(header[headerSize:]))
		}
		if parsedBox.size < headerSize || parsedBox.size > file.Size()-position || len(m.boxes) == maxBoxes {
			return nil, errInvalidMP4
		}
		parsedBox.isCredentials = parsedBox.name == "uuid" && string(header[headerSize:]) == mp4UUID
		m.boxes, position = append(m.boxes, parsedBox), parsedBox.end()
	}
	return m, nil
}

func (m *mp4) readStore() ([]byte, error) {
	const prefixSize = int64(headerSize + len(mp4Prefix))
	for _, b := range m.boxes {
		if b.isCredentials {
			return byteRange{b.start + prefixSize, b.size - prefixSize}.readBytes(m.file)
		}
	}
	return nil, ErrNoCredentials
}

func (m *mp4) computeBinding() (box, error) {
	sum := sha256.New()
	for _, b := range m.boxes {
		if err := copyBox(io.Discard, sum, b, b.sectionReader(m.file)); err != nil {
			return box{}, err
		}
	}
	return newBMFFBinding(sum.Sum(nil)), nil
}

// copyBox copies data to output, and adds the box's file offset and bytes to sum, so that moving a box changes the hash.
func copyBox(output io.Writer, sum hash.Hash, b topBox, data io.Reader) error {
	if b.isHashed() {
		sum.Write(binary.BigEndian.AppendUint64(nil, uint64(b.start)))
		output = io.MultiWriter(output, sum)
	}
	_, err := io.CopyBuffer(output, data, make([]byte, min(b.size, 1<<20)))
	return err
}

// embedStore inserts the credentials after the first box, and shifts the remaining boxes.
func (m *mp4) embedStore(output *os.File, encodeStore func(box) ([]byte, error)) error {
	sum := sha256.New()
	encodeCredentials := func() ([]byte, error) {
		store, err := encodeStore(newBMFFBinding(sum.Sum(nil)))
		return encodeBox("uuid", append([]byte(mp4Prefix), store...)), err
	}
	placeholder, err := encodeCredentials()
	if err != nil {
		return err
	}
	if _, err := io.Copy(output, io.MultiReader(m.boxes[0].sectionReader(m.file), bytes.NewReader(placeholder))); err != nil {
		return err
	}
	for _, b := range m.boxes[1:] {
		data, err := m.readShiftedBox(b, int64(len(placeholder)))
		if b.start += int64(len(placeholder)); err == nil {
			err = copyBox(output, sum, b, data)
		}
		if err != nil {
			return err
		}
	}
	credentials, err := encodeCredentials()
	if err == nil {
		_, err = output.WriteAt(credentials, m.boxes[0].end())
	}
	return err
}

func (m *mp4) readShiftedBox(b topBox, delta int64) (io.Reader, error) {
	switch b.name {
	case "moof":
		return nil, errors.New("fragmented MP4 is not supported")
	case "moov":
		tables, err := b.readBytes(m.file)
		if err == nil {
			err = shiftChunkOffsets(tables, uint64(delta))
		}
		return bytes.NewReader(tables), err
	}
	return b.sectionReader(m.file), nil
}

// shiftChunkOffsets adds delta to every entry of the stco and co64 tables in data.
func shiftChunkOffsets(data []byte, delta uint64) (err error) {
	// entriesOffset is the size in bytes of the version, flags and entry count that precede the table's entries.
	const entriesOffset = 8
	for len(data) > 0 && err == nil {
		var name string
		var body []byte
		if name, body, data, err = splitBox(data); err != nil {
			return errInvalidMP4
		}
		switch name {
		case "moov", "trak", "mdia", "minf", "stbl":
			err = shiftChunkOffsets(body, delta)
		case "co64":
			for position := entriesOffset; position+8 <= len(body); position += 8 {
				binary.BigEndian.PutUint64(body[position:], binary.BigEndian.Uint64(body[position:])+delta)
			}
		case "stco":
			for position := entriesOffset; position+4 <= len(body); position += 4 {
				offset := uint64(binary.BigEndian.Uint32(body[position:])) + delta
				if binary.BigEndian.PutUint32(body[position:], uint32(offset)); offset > math.MaxUint32 {
					return errors.New("adding credentials overflows the MP4's 32-bit chunk offsets (4 GiB)")
				}
			}
		}
	}
	return err
}
