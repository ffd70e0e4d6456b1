package export

import (
	"context"
	"fmt"

	"spiral/events/fault"
	"spiral/events/query"
	"spiral/render/board"
	"spiral/templates"
	"spiral/templates/film/animatic"
	"spiral/templates/film/view"
)

// Player is the templates.Player of the cut.
type Player struct{}

// EncodePreview encodes the cut as an unsigned MP4.
func (Player) EncodePreview(ctx context.Context, source *templates.Source, file string) (board.PreviewVideo, error) {
	if err := animatic.CheckFFmpeg(); err != nil {
		return board.PreviewVideo{}, fault.New(fault.Failed, "%w", err).WithHint("Install ffmpeg, and try again. Without ffmpeg, each scene shows still pictures.")
	}
	cut, err := prepareCut(ctx, source)
	if err != nil {
		return board.PreviewVideo{}, err
	}
	video, g := view.DescribeVideo(cut), source.Project.Gateway
	video.Position = source.State.Head().Position
	return video, g.Repo.NewLock(encoderLock).WithLock(func() error {
		_, err := newEncoder(g, false).Encode(ctx, cut, file)
		return err
	})
}

// Seek returns the manifest of the picture at timecode, or the shot's last revision if it has no picture.
func (Player) Seek(source *templates.Source, timecode string) (*templates.Frame, error) {
	offset, isTimecode := ParseTimecode(timecode)
	if !isTimecode {
		return nil, nil
	}
	cut, _, err := readCut(source)
	if err != nil {
		return nil, err
	}
	shot := FindShotAt(cut, offset)
	if shot == nil {
		return nil, fault.New(fault.Failed, "the cut ends at %s", FormatTimecode(cut.Length())).WithHint("Specify an earlier time.").WithStep(fault.ReadEarlierEvent)
	}
	frame := &templates.Frame{Description: fmt.Sprintf("At %s: %s, from %s to %s.", FormatTimecode(offset), shot.Path, FormatTimecode(shot.Start), FormatTimecode(shot.End()))}
	if shot.Picture.Name == "" {
		var origin query.Origin
		origin, err = source.FindOrigin(query.Subject{Path: shot.Path})
		frame.Commit = origin.Event.Commit
	} else {
		frame.Commit = source.State.GetNamedAsset(shot.Picture.Name).Commit
	}
	return frame, err
}
