package board

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"spiral/events"
	"spiral/events/state"
)

// PreviewVideo describes a rendered preview of the project. It is cached next to the index.
type PreviewVideo struct {
	// Position is the log position from which the video was rendered.
	Position int64
	Length   time.Duration
	Poster   events.Asset
	Chapters []Chapter
}

// Chapter is a start offset in the video, with the title and path of the artifact that starts at that offset.
type Chapter struct {
	Start       time.Duration
	Title, Path string
}

func (s *PreviewVideo) isOutdated(currentState *state.State) bool {
	for range currentState.ListAssetsAfter(s.Position) {
		return true
	}
	return currentState.Head().LastChangePosition > s.Position
}

func (r *timelineSession) videoPath(extension string) string {
	return filepath.Join(r.Repo.PrivatePath("screenings"), url.PathEscape(r.Timeline)+extension)
}

func (r *timelineSession) loadVideo() (video *PreviewVideo) {
	data, err := os.ReadFile(r.videoPath(".json"))
	if _, statErr := os.Stat(r.videoPath(".mp4")); err != nil || statErr != nil || json.Unmarshal(data, &video) != nil {
		return nil
	}
	return video
}

func (r *timelineSession) renderVideo(ctx context.Context) error {
	file := r.videoPath(".mp4")
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	video, err := r.board.host.RenderVideo(ctx, r.Gateway, file)
	if err != nil {
		return err
	}
	data, _ := json.Marshal(video) // marshaling this type cannot fail
	return os.WriteFile(r.videoPath(".json"), data, 0o644)
}

func (b *Board) serveVideo(w http.ResponseWriter, request *http.Request) {
	r, err := b.openSession(parseAddress("", request.URL.Query()).Timeline)
	if err != nil {
		http.NotFound(w, request)
		return
	}
	serveFile(w, request, r.videoPath(".mp4"), events.MP4)
}

func (b *Board) serveMedia(w http.ResponseWriter, request *http.Request) {
	asset, ok := parseMediaFileName(request.PathValue("name"))
	if !ok || !b.ensureAsset(request.Context(), asset) {
		http.NotFound(w, request)
		return
	}
	w.Header().Set("Cache-Control", immutableCacheControl)
	serveFile(w, request, b.defaultGateway.Assets().Path(asset), asset.Format)
}

// ensureAsset reports whether asset is in the local store, fetching it first if needed.
func (b *Board) ensureAsset(ctx context.Context, asset events.Asset) bool {
	return b.defaultGateway.Assets().Has(asset) || b.host.AttachGateway(b.defaultGateway).FetchAssets(ctx, []events.Asset{asset}) == nil
}

// serveFile serves file with the MIME type of format, regardless of its content.
func serveFile(w http.ResponseWriter, request *http.Request, file string, format events.Format) {
	w.Header().Set("Content-Type", format.MIME())
	w.Header().Set("Content-Security-Policy", "default-src 'none'; img-src 'self'; media-src 'self'; sandbox allow-same-origin")
	http.ServeFile(w, request, file)
}
