package assets

import (
	"bytes"
	"context"

	"spiral/events"
	"spiral/events/state"
	"spiral/store/media"
)

// thumbnailSize is the length in pixels of the longer side of a thumbnail.
const thumbnailSize = 480

// ListThumbnails returns, by path, a thumbnail of each artifact of currentState that an image order depicts. It is made from the
// order's current asset, or else drawn by a builtin model. No event is recorded, and nothing is spent.
func (p *Pipeline) ListThumbnails(currentState *state.State) (map[string]media.Thumbnail, error) {
	_, items, err := p.planItems(currentState, true)
	if err != nil {
		return nil, err
	}
	thumbnailByPath, rankByPath := map[string]media.Thumbnail{}, map[string]int{}
	for i := range items {
		if item := &items[i]; item.rankAsThumbnail() > rankByPath[item.Target] {
			thumbnailByPath[item.Target], rankByPath[item.Target] = p.newThumbnail(item), item.rankAsThumbnail()
		}
	}
	return thumbnailByPath, nil
}

// rankAsThumbnail returns zero if the item cannot depict its target. Otherwise a higher rank is a better image.
func (i *Item) rankAsThumbnail() int {
	switch {
	case i.Recipe.Tool != events.Image || i.IsFree:
		return 0
	case i.Status == Imported && i.ExistingAsset.Asset.Format.IsImage():
		return 4
	case !i.IsBuiltin() && i.Status == Current:
		return 3
	case !i.IsBuiltin():
		return 0
	case i.IsDeferred:
		return 2
	}
	return 1
}

func (p *Pipeline) newThumbnail(item *Item) media.Thumbnail {
	store := p.Gateway.Assets()
	if asset := item.ExistingAsset.Asset; item.rankAsThumbnail() > 2 {
		return media.Thumbnail{Key: events.NewKey(asset.SHA256.String()), Encode: func(ctx context.Context) ([]byte, error) {
			if err := p.EnsureLocal(ctx, []events.Asset{asset}); err != nil {
				return nil, err
			}
			return store.EncodeThumbnail(ctx, asset, 0, thumbnailSize)
		}}
	}
	recipe, generator := item.Recipe, item.generator
	if size := &recipe.Parameters; max(size.Width, size.Height) > thumbnailSize {
		longSide := max(size.Width, size.Height)
		size.Width, size.Height = size.Width*thumbnailSize/longSide, size.Height*thumbnailSize/longSide
	}
	return media.Thumbnail{Key: item.Key, Encode: func(ctx context.Context) ([]byte, error) {
		var picture bytes.Buffer
		if _, err := generator.SubmitJob(ctx, &recipe, store, &picture); err != nil {
			return nil, err
		}
		return media.ConvertToThumbnail(&picture, thumbnailSize)
	}}
}
