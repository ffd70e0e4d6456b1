package media_test

import (
	"bytes"
	"errors"
	"testing"

	"spiral/events"
	"spiral/store/media"
	"spiral/store/media/mediatest"
)

func FuzzProbe(f *testing.F) {
	box := func(kind, content string) string {
		return "\x00\x00\x00" + string(rune(8+len(content))) + kind + content
	}
	zeros := func(n int) string { return string(make([]byte, n)) }
	header := box("mvhd", zeros(12)+"\x00\x00\x00\x01\x00\x00\x00\x02")
	f.Add([]byte(box("ftyp", "isom") + box("moov", header+box("trak", box("mdia", box("hdlr", zeros(8)+"vide")))) + box("mdat", "a")))
	f.Add(mediatest.SamplePNG(1))
	f.Add(mediatest.SampleWAV()[:200])
	f.Add(append([]byte("ID3"+zeros(7)), mediatest.SampleMP3()[:417]...))
	f.Fuzz(func(t *testing.T, data []byte) {
		asset := events.Asset{Size: int64(len(data))}
		if err := media.Probe(bytes.NewReader(data), &asset); err != nil && !errors.Is(err, media.ErrUnusable) || err == nil && asset.Format.IsImage() == (asset.DurationMillis > 0) {
			t.Errorf("got %+v, %v", asset, err)
		}
	})
}
