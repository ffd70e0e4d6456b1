package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway"
	"spiral/harness/assets"
	"spiral/harness/project"
	"spiral/render/provenance"
	"spiral/templates"
	"spiral/templates/film/animatic"
	"spiral/templates/film/edit"
	"spiral/templates/film/storyboard"
)

const (
	cleanOption = "clean"
	// encoderLock is the name of the repository lock that guards the encoder's cache.
	encoderLock = "export"
)

// cutRecord is the JSON result of exporting the cut or its stills.
type cutRecord struct {
	Path      string    `json:"path"`
	Event     events.ID `json:"event"`
	Seconds   float64   `json:"seconds"`
	ShotCount int       `json:"shots"`
	// EncodedCount is the number of shots that were not in the encoder's cache.
	EncodedCount int `json:"encoded"`
}

// signedCut is a prepared cut with its destination and its signer.
type signedCut struct {
	*edit.Cut
	gateway *gateway.Gateway
	signer  *provenance.ExportSigner
	record  cutRecord
}

func prepareSignedCut(ctx context.Context, request *templates.ExportRequest) (*signedCut, error) {
	cut, err := prepareCut(ctx, request.Source)
	if err != nil {
		return nil, err
	}
	path, err := request.PreparePath()
	if err != nil {
		return nil, err
	}
	signer, err := request.NewSigner(ctx, cut.Event)
	return &signedCut{cut, request.Project.Gateway, signer, cutRecord{Path: path, Event: cut.Event, Seconds: cut.Length().Seconds(), ShotCount: len(cut.Shots)}}, err
}

func newEncoder(g *gateway.Gateway, isClean bool) animatic.Encoder {
	return animatic.Encoder{Assets: g.Assets(), CacheDir: g.Repo.PrivatePath("segments"), NoBurnedSubtitles: isClean}
}

// exportVideo exports the cut as a signed MP4, or as stills if ffmpeg is not installed.
func exportVideo(ctx context.Context, request *templates.ExportRequest) (*templates.ExportResult, error) {
	cut, err := prepareSignedCut(ctx, request)
	if err != nil {
		return nil, err
	}
	file := cut.record.Path
	if unavailableErr, ok := errors.AsType[*assets.UnavailableError](animatic.CheckFFmpeg()); ok {
		request.Project.Warn(project.NewInstallError(unavailableErr))
		cut.record.Path = strings.TrimSuffix(file, filepath.Ext(file)) + "-stills"
		return cut.writeStills()
	}
	err = cut.gateway.Repo.NewLock(encoderLock).WithLock(func() error { return cut.writeVideo(ctx, request.Options[cleanOption]) })
	if err != nil {
		return nil, fault.New(fault.Failed, "the cut was not written: %w", err).WithHint("Check that ffmpeg is 4.4 or newer and has libx264.").WithStep(fault.CheckOutput)
	}
	if !request.Options[cleanOption] && slices.ContainsFunc(cut.ListSubtitles(), func(subtitle edit.Subtitle) bool { return !storyboard.CanDrawText(subtitle.Text) }) {
		request.Project.Warn(fault.New(fault.Failed, "some subtitles are not drawn on the picture, because the built-in font lacks their script").
			WithHint("They are in the MP4's subtitle track. Turn it on in your player."))
	}
	summary := fmt.Sprintf("Wrote %s of film: %s, %d of them newly encoded.", cut.Length().Round(time.Second), events.FormatCount(len(cut.Shots), "shot"), cut.record.EncodedCount)
	return &templates.ExportResult{Path: file, Summary: summary, IsSeekable: true, Record: cut.record}, nil
}

func (c *signedCut) writeVideo(ctx context.Context, isClean bool) (err error) {
	file, unsignedPath := c.record.Path, c.record.Path+".unsigned"
	defer os.Remove(unsignedPath)
	if c.record.EncodedCount, err = newEncoder(c.gateway, isClean).Encode(ctx, c.Cut, unsignedPath); err != nil {
		return err
	}
	var assetNames []string
	for _, take := range c.ListTakes() {
		assetNames = append(assetNames, take.Name)
	}
	if err := c.signer.SignFile(file, unsignedPath, cmp.Or(c.Title, filepath.Base(file)), assetNames); err != nil {
		return err
	}
	return c.signer.WriteAttestation(file)
}

func exportStills(ctx context.Context, request *templates.ExportRequest) (*templates.ExportResult, error) {
	cut, err := prepareSignedCut(ctx, request)
	if err != nil {
		return nil, err
	}
	return cut.writeStills()
}

func (c *signedCut) writeStills() (*templates.ExportResult, error) {
	directory, store := c.record.Path, c.gateway.Assets()
	if err := os.MkdirAll(directory, 0o755); err != nil {
		return nil, err
	}
	for i := range c.Shots {
		if shot := &c.Shots[i]; !shot.Picture.Asset.IsZero() {
			name := fmt.Sprintf("%04d-%s-%s.%s", i+1, shot.Scene, shot.Spec.Number, shot.Picture.Asset.Format)
			// Verify the asset's hash by copying it to io.Discard.
			if err := store.CopyAsset(io.Discard, shot.Picture.Asset); err != nil {
				return nil, err
			}
			if err := c.signer.SignFile(filepath.Join(directory, name), store.Path(shot.Picture.Asset), name, []string{shot.Picture.Name}); err != nil {
				return nil, err
			}
		}
	}
	if err := c.signer.RemoveStaleFiles(directory); err != nil {
		return nil, err
	}
	result := &templates.ExportResult{Path: directory, Summary: "Wrote the pictures of " + events.FormatCount(len(c.Shots), "shot") + ".", Record: c.record}
	return result, c.signer.WriteAttestation(filepath.Join(directory, provenance.DirectoryStem))
}
