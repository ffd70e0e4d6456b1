package media_test

import (
	"bytes"
	"image/jpeg"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"spiral/events"
	"spiral/store/media"
	"spiral/store/proc"
)

// storeFilterOutput stores the output of an ffmpeg filter graph in the given format.
func storeFilterOutput(t *testing.T, store media.Store, format events.Format, graph string) events.Asset {
	t.Helper()
	if !media.CanDecode(events.MP4) && os.Getenv("CI") == "" {
		t.Skip("ffmpeg is not installed")
	}
	path, args := filepath.Join(t.TempDir(), "out."+string(format)), []string{"-v", "error", "-f", "lavfi", "-i", graph}
	if format.IsImage() {
		args = append(args, "-frames:v", "1")
	} else if format.IsVideo() {
		args = append(args, "-pix_fmt", "yuv420p", "-preset", "veryfast", "-g", "10")
	}
	if _, err := proc.Run(t.Context(), proc.Command{Path: "ffmpeg", Args: append(args, path)}); err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	asset, err := store.Put(func(out io.Writer) error { _, err := out.Write(data); return err }, nil)
	if err != nil {
		t.Fatal(err)
	}
	return asset
}

func TestCheckAssetRejectsOnlyDefects(t *testing.T) {
	const heldFrame = "testsrc2=s=640x360:r=10:d=0.1,loop=19:1"
	picture := media.Expectation{AspectRatio: 16.0 / 9, MinLongSide: 320}
	clip := media.Expectation{AspectRatio: 16.0 / 9, MinLength: 1500 * time.Millisecond, MaxLength: 3 * time.Second}
	audio, store := media.Expectation{MinPeakDecibels: -80}, media.NewStore(t.TempDir())
	for _, test := range []struct {
		name           string
		format         events.Format
		graph          string
		expectation    media.Expectation
		expectedDefect string
	}{
		{"grey card", events.PNG, "color=gray:s=640x360", picture, "blank"},
		{"noisy card", events.JPEG, "color=red:s=1280x720,noise=alls=6", picture, "blank"},
		{"intended black frame", events.PNG, "color=black:s=640x360", media.Expectation{SkippedChecks: []events.AssetCheck{events.BlankCheck}}, ""},
		{"night with one dim light", events.PNG, "color=black:s=1280x720,drawbox=900:200:16:16:0x403820:fill", picture, ""},
		{"rounded size", events.PNG, "testsrc2=s=1344x768", picture, ""},
		{"square", events.PNG, "testsrc2=s=512x512", picture, "aspect ratio of 1.00"},
		{"thumbnail", events.PNG, "testsrc2=s=160x90", picture, "at least 320"},
		{"blank clip", events.MP4, "color=gray:s=320x180:r=10:d=2", clip, "blank"},
		{"frozen clip", events.MP4, heldFrame, clip, "frozen"},
		{"static shot with a blink", events.MP4, heldFrame + ",drawbox=20:200:10:6:black:fill:enable='between(t,1,1.2)'", clip, ""},
		{"fade from black", events.MP4, heldFrame + ",fade=in:10:5", clip, ""},
		{"square clip", events.MP4, "testsrc2=s=64x64:r=5:d=2", clip, "aspect ratio"},
		{"square clip from a square frame", events.MP4, "testsrc2=s=64x64:r=5:d=2", media.Expectation{AspectRatio: 2, FirstFrame: storeFilterOutput(t, store, events.PNG, "testsrc2=s=32x32")}, ""},
		{"short clip", events.MP4, "testsrc2=s=320x180:r=10:d=0.5", clip, "minimum is 1.5 s"},
		{"long clip", events.MP4, "testsrc2=s=320x180:r=5:d=4", clip, "maximum is 3.0 s"},
		{"silence", events.MP3, "anullsrc=d=1", audio, "silent"},
		{"quiet room tone", events.WAV, "anoisesrc=d=1:a=0.001:c=pink", audio, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			inspection, err := store.CheckAsset(t.Context(), storeFilterOutput(t, store, test.format, test.graph), test.expectation)
			if err != nil {
				t.Fatal(err)
			}
			if defects := strings.Join(inspection.Defects, "\n"); !strings.Contains(defects, test.expectedDefect) || len(inspection.Defects) != min(len(test.expectedDefect), 1) {
				t.Errorf("got the defects %q, expected %q", defects, test.expectedDefect)
			}
		})
	}
}

func TestThumbnailIsADownscaledFrameAtTheOffset(t *testing.T) {
	store := media.NewStore(t.TempDir())
	asset := storeFilterOutput(t, store, events.MP4, "color=red:s=180x320:r=10:d=2,drawbox=c=blue:t=fill:enable='gte(t,1)'")
	for offset, expectsBlue := range map[time.Duration]bool{0: false, 1500 * time.Millisecond: true, 3 * time.Second: true} {
		data, err := store.EncodeThumbnail(t.Context(), asset, offset, 64)
		if err != nil {
			t.Fatal(err)
		}
		thumbnail, err := jpeg.Decode(bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		if red, _, blue, _ := thumbnail.At(10, 10).RGBA(); thumbnail.Bounds().Dx() != 36 || thumbnail.Bounds().Dy() != 64 || blue > red != expectsBlue {
			t.Errorf("at %s: got the size %v and the color %v", offset, thumbnail.Bounds().Size(), thumbnail.At(10, 10))
		}
	}
}
