package media_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"spiral/events"
	"spiral/store/media"
	"spiral/store/media/mediatest"
)

func putBytes(store media.Store, data []byte) (events.Asset, error) {
	return store.Put(func(out io.Writer) error { _, err := out.Write(data); return err }, nil)
}

func TestPutProbesCompleteFilesAndRejectsTruncatedFiles(t *testing.T) {
	for _, c := range []struct {
		data   []byte
		format events.Format
		millis int64
	}{{mediatest.SamplePNG(1), events.PNG, 0}, {mediatest.SampleWAV(), events.WAV, 500}, {mediatest.SampleMP3(), events.MP3, 522}, {mediatest.SampleMP4(), events.MP4, 1000}} {
		dir := t.TempDir()
		for size := 0; size < len(c.data); size += 1 + size {
			if _, err := putBytes(media.NewStore(dir), c.data[:size]); !errors.Is(err, media.ErrUnusable) {
				t.Errorf("Put of the first %d bytes of the %s returned %v", size, c.format, err)
			}
		}
		if leftovers, _ := filepath.Glob(filepath.Join(dir, "lfs", "*", "*")); len(leftovers) > 0 {
			t.Errorf("leftover files: %v", leftovers)
		}
		if asset, err := putBytes(media.NewStore(dir), c.data); err != nil || asset.Format != c.format || asset.DurationMillis != c.millis {
			t.Errorf("Put of the %s returned %+v, %v", c.format, asset, err)
		}
	}
}

func TestCorruptedAssetIsRejected(t *testing.T) {
	store, data := media.NewStore(t.TempDir()), mediatest.SampleWAV()
	asset, err := putBytes(store, data)
	data[100] ^= 1
	if err := errors.Join(err, os.WriteFile(store.Path(asset), data, 0o644)); err != nil {
		t.Fatal(err)
	}
	otherStore := media.NewStore(t.TempDir())
	if store.CopyAsset(io.Discard, asset) == nil || otherStore.PutVerified(asset, bytes.NewReader(data)) == nil || otherStore.Has(asset) {
		t.Error("a flipped bit was not detected")
	}
}
