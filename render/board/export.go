package board

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway"
)

// markerFile stops GitHub Pages from processing the files. Its content, markerText, identifies the directory as an export.
const markerFile, markerText = ".nojekyll", "A copy of a Spiral project's Board.\n"

// ExportResult summarizes an export.
type ExportResult struct {
	Path      string `json:"path"`
	PageCount int    `json:"pages"`
	// MissingAssetCount is the number of assets found neither locally nor on the remote.
	MissingAssetCount int  `json:"missing_assets"`
	HasVideo          bool `json:"cut"`
}

// exporter is a urlBuilder that records every link, and so discovers all pages reachable from the overview.
type exporter struct {
	queue            []Address
	visitedAddresses map[Address]bool
	assetByFileName  map[string]events.Asset
}

func (e *exporter) pageURL(a Address) string {
	if !e.visitedAddresses[a] {
		e.visitedAddresses[a], e.queue = true, append(e.queue, a)
	}
	return pageFileName(a)
}

// pageFileName returns the file name for a. The query is hashed, so no untrusted text enters the name.
func pageFileName(a Address) string {
	switch query := a.encodeQuery().Encode(); {
	case query != "":
		return string(a.Surface) + "-" + events.NewKey(query).String()[:16] + ".html"
	case a.Surface == overviewSurface:
		return "index.html"
	}
	return string(a.Surface) + ".html"
}

func (e *exporter) mediaURL(asset events.Asset) string {
	e.assetByFileName[mediaFileName(asset)] = asset
	return mediaFileName(asset)
}

func (*exporter) staticURL(name string) string  { return name }
func (*exporter) videoURL(*PreviewVideo) string { return "cut.mp4" }

// ExportPages writes a timeline's pages to dir, which must be new, empty or an earlier export. It appends no events.
func ExportPages(ctx context.Context, g *gateway.Gateway, host Host, dir string) (result ExportResult, err error) {
	result.Path = dir
	if err := clearExport(dir); err != nil {
		return result, err
	}
	err = withBoard(ctx, g, host, func(b *Board) error {
		r, err := b.openSession("")
		if err != nil {
			return err
		}
		currentSnapshot := &snapshot{state: g.State()}
		if video := r.loadVideo(); video == nil || video.isOutdated(currentSnapshot.state) {
			_ = r.renderVideo(ctx) // If rendering fails, the Dailies page reports that there is no video.
		}
		e := &exporter{visitedAddresses: map[Address]bool{}, assetByFileName: map[string]events.Asset{}}
		for e.pageURL(Address{Surface: overviewSurface}); result.PageCount < len(e.queue) && ctx.Err() == nil; result.PageCount++ {
			address := e.queue[result.PageCount]
			page, err := r.renderPage(currentSnapshot, address, e)
			if err != nil {
				// Export an error page for a broken link: a linked event may exist only on a fork, or may have been re-appended.
				page, err = r.renderError(currentSnapshot, e, &errorView{pageError: newPageError(err), Heading: notFoundHeading})
			}
			if err = errors.Join(err, currentSnapshot.state.Err(), os.WriteFile(filepath.Join(dir, pageFileName(address)), page, 0o644)); err != nil {
				return err
			}
		}
		return errors.Join(ctx.Err(), e.copyFiles(ctx, r, &result))
	})
	return result, err
}

func (e *exporter) copyFiles(ctx context.Context, r *timelineSession, result *ExportResult) (err error) {
	for name := range staticFilePatterns {
		err = errors.Join(err, os.WriteFile(filepath.Join(result.Path, name), readStaticFile(name), 0o644))
	}
	for name, asset := range e.assetByFileName {
		if r.board.ensureAsset(ctx, asset) {
			err = errors.Join(err, copyFile(filepath.Join(result.Path, name), r.Assets().Path(asset)))
		} else {
			result.MissingAssetCount++
		}
	}
	if result.HasVideo = r.loadVideo() != nil; result.HasVideo {
		err = errors.Join(err, copyFile(filepath.Join(result.Path, e.videoURL(nil)), r.videoPath(".mp4")))
	}
	return err
}

func copyFile(destinationPath, sourcePath string) error {
	in, err := os.Open(sourcePath)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.Create(destinationPath)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

// clearExport removes only the pages and media of an earlier export, so files such as .git and CNAME are kept.
func clearExport(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fault.New(fault.Failed, "%w", err).WithHint("Set --export to a writable directory.")
	}
	marker, _ := os.ReadFile(filepath.Join(dir, markerFile))
	for _, entry := range entries {
		name := entry.Name()
		if string(marker) != markerText && name != ".git" {
			return fault.New(fault.Refused, "directory %s is not empty and is not an export", dir).WithHint("Set --export to a new or empty directory, or to the directory of an earlier export.")
		}
		surface, _, _ := strings.Cut(name, "-")
		if _, isMediaFile := parseMediaFileName(name); isMediaFile || Surface(surface).viewBuilder() != nil && strings.HasSuffix(name, ".html") {
			os.Remove(filepath.Join(dir, name))
		}
	}
	return errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, markerFile), []byte(markerText), 0o644))
}
