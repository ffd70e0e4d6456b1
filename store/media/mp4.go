package media

import (
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"spiral/events"
)

// probeMP4 checks that the boxes cover the whole file, and that they include a video track and media data.
func probeMP4(file *io.SectionReader, asset *events.Asset) error {
	var hasVideo, hasData bool
	var visit func(path string, box *io.SectionReader) error
	visit = func(path string, box *io.SectionReader) error {
		fields := make([]byte, 32)
		_, _ = box.ReadAt(fields, 0) // a short box reads as zeros, which count as missing values
		switch path {
		case "", "/moov", "/moov/trak", "/moov/trak/mdia":
			return forEachBox(box, func(kind string, childBox *io.SectionReader) error { return visit(path+"/"+kind, childBox) })
		case "/mdat":
			hasData = hasData || box.Size() > 0
		case "/moov/mvhd":
			timescale, durationUnits := binary.BigEndian.Uint32(fields[12:]), uint64(binary.BigEndian.Uint32(fields[16:]))
			if fields[0] == 1 {
				timescale, durationUnits = binary.BigEndian.Uint32(fields[20:]), binary.BigEndian.Uint64(fields[24:])
			}
			asset.DurationMillis = int64(durationUnits * 1000 / uint64(max(timescale, 1)))
		case "/moov/trak/mdia/hdlr":
			hasVideo, asset.HasAudio = hasVideo || string(fields[8:12]) == "vide", asset.HasAudio || string(fields[8:12]) == "soun"
		}
		return nil
	}
	if err := visit("", file); err != nil || hasVideo && hasData {
		return err
	}
	return errors.New("the file has no video track or no media data")
}

func forEachBox(parent *io.SectionReader, visit func(kind string, box *io.SectionReader) error) error {
	for offset := int64(0); offset+8 <= parent.Size(); {
		header := make([]byte, 16)
		_, _ = parent.ReadAt(header, offset) // the last box may be shorter than an extended header
		size, headerSize := int64(binary.BigEndian.Uint32(header)), int64(8)
		switch size {
		case 0:
			size = parent.Size() - offset
		case 1:
			size, headerSize = int64(binary.BigEndian.Uint64(header[8:])), 16
		}
		if size < headerSize || size > parent.Size()-offset {
			return errTruncated
		}
		if err := visit(strings.ReplaceAll(string(header[4:8]), "/", "?"), io.NewSectionReader(parent, offset+headerSize, size-headerSize)); err != nil {
			return err
		}
		offset += size
	}
	return nil
}
