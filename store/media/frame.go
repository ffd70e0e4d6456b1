package media

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"io"
	"os"
	"strconv"
	"time"

	"golang.org/x/image/draw"

	"spiral/events"
	"spiral/store/proc"
)

// thumbnailQuality is the JPEG quality of a thumbnail.
const thumbnailQuality = 88

// CanDecode reports whether this machine can decode the content of format. Audio and video require ffmpeg.
func CanDecode(format events.Format) bool {
	if format.IsImage() {
		return true
	}
	_, err := proc.FindProgram("ffmpeg")
	return err == nil
}

// runDecoder runs ffmpeg on a stored asset from offset, and returns the output that outputArgs describe.
func (s Store) runDecoder(ctx context.Context, asset events.Asset, offset time.Duration, outputArgs ...string) ([]byte, error) {
	// Name the demuxer, so that ffmpeg cannot interpret the file as a playlist.
	args := []string{"-nostdin", "-v", "error", "-ss", strconv.FormatFloat(offset.Seconds(), 'f', 3, 64), "-f", string(asset.Format), "-i", s.Path(asset)}
	output, err := proc.Run(ctx, proc.Command{Path: "ffmpeg", Args: append(append(args, outputArgs...), "-")})
	if err != nil {
		return nil, fmt.Errorf("decode asset %s: %w", asset.SHA256, err)
	}
	return output, nil
}

// decodeFrame returns an image asset, or the frame of a video asset at offset.
func (s Store) decodeFrame(ctx context.Context, asset events.Asset, offset time.Duration) (image.Image, error) {
	var data []byte
	var err error
	if asset.Format.IsVideo() {
		data, err = s.runDecoder(ctx, asset, offset, "-frames:v", "1", "-f", "image2pipe", "-c:v", "png", "-compression_level", "0")
	} else {
		data, err = os.ReadFile(s.Path(asset))
	}
	if err != nil {
		return nil, err
	}
	// The video track can end before the audio track does, so that no frame follows offset.
	if len(data) == 0 && offset > time.Millisecond {
		return s.decodeFrame(ctx, asset, offset/2)
	}
	frame, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("decode asset %s: %w", asset.SHA256, err)
	}
	return frame, nil
}

// resizeImage scales source to size, over a white background.
func resizeImage(source image.Image, size image.Point) *image.RGBA {
	target := image.NewRGBA(image.Rectangle{Max: size})
	draw.Draw(target, target.Bounds(), image.NewUniform(color.White), image.Point{}, draw.Src)
	draw.BiLinear.Scale(target, target.Bounds(), source, source.Bounds(), draw.Over, nil)
	return target
}

// EncodeThumbnail returns an image asset, or the frame of a video asset at offset, as a JPEG file without metadata. Its width and
// height are at most maxSide pixels.
func (s Store) EncodeThumbnail(ctx context.Context, asset events.Asset, offset time.Duration, maxSide int) ([]byte, error) {
	frame, err := s.decodeFrame(ctx, asset, offset)
	if err != nil {
		return nil, err
	}
	return encodeThumbnail(frame, maxSide)
}

// ConvertToThumbnail is like EncodeThumbnail for an image file that is not stored.
func ConvertToThumbnail(file io.Reader, maxSide int) ([]byte, error) {
	frame, _, err := image.Decode(file)
	if err != nil {
		return nil, err
	}
	return encodeThumbnail(frame, maxSide)
}

// Thumbnail is a small image that is encoded on demand.
type Thumbnail struct {
	// Key identifies the image's content.
	Key events.Key
	// Encode returns a JPEG file.
	Encode func(ctx context.Context) ([]byte, error)
}

func encodeThumbnail(frame image.Image, maxSide int) ([]byte, error) {
	size := frame.Bounds().Size()
	if longSide := max(size.X, size.Y); longSide > maxSide {
		size = image.Pt(max(size.X*maxSide/longSide, 1), max(size.Y*maxSide/longSide, 1))
	}
	var output bytes.Buffer
	if size != frame.Bounds().Size() || !isOpaque(frame) {
		frame = resizeImage(frame, size)
	}
	err := jpeg.Encode(&output, frame, &jpeg.Options{Quality: thumbnailQuality})
	return output.Bytes(), err
}

func isOpaque(frame image.Image) bool {
	rgba, isRGBA := frame.(*image.RGBA)
	return isRGBA && rgba.Opaque()
}
