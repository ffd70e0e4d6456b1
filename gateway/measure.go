package gateway

import (
	"context"

	"spiral/events"
)

// MeasureVideo returns the content of a stored asset, or the zero value if the log's format has no field for it.
func (g *Gateway) MeasureVideo(ctx context.Context, asset events.Asset) (content events.VideoContent) {
	if asset.Format.IsVideo() && g.State().Council().Format >= 3 {
		// Ignore the error: an unmeasured video is still usable, and a paid result must be recorded.
		content, _ = g.Assets().MeasureVideo(ctx, asset)
	}
	return content
}
