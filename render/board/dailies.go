package board

import (
	"slices"
	"time"

	"spiral/events"
	"spiral/events/query"
	"spiral/events/work"
	"spiral/render/terminal"
)

// maxDailiesEntries limits each list of the Dailies page.
const maxDailiesEntries = 6

type dailiesView struct {
	query.Dailies
	// Gates lists the gates that have opened.
	Gates []string
	// Calls has the gate's ASKs and guesses. The More fields count the omitted entries of each list.
	Calls, Offers                       []callView
	MoreDisputes, MoreCalls, MoreOffers int
	// ClosedAt is the time of Dailies.Closed.
	ClosedAt time.Time
	// Export is nil if this Board has written no signed export.
	Export *SignedExport
	// Delivered lists the recent landed or submitted work items. Reworked lists those with a fix cycle or a failed check.
	Delivered, Reworked []itemRow
	HasItems            bool
	Playable            bool
	// Video is nil if no preview video has been rendered. Outdated is true if artifacts or assets changed after the render.
	Video    *PreviewVideo
	Outdated bool
	// Thumbnails are displayed while Video is nil.
	Thumbnails []events.Asset
}

func (*dailiesView) templateAndTitle() (string, string) { return "dailies", "Dailies" }

func (v *pageContext) buildDailies() (_ pageView, err error) {
	page := &dailiesView{Playable: v.viewer.IsPlayable(v.Timeline), Export: v.snapshot.local.signedExport}
	if page.Video = v.session.loadVideo(); page.Video != nil && page.Video.Position > v.State.Head().Position {
		page.Video = nil
	}
	page.Outdated = page.Video != nil && page.Video.isOutdated(v.State)
	if page.Playable && page.Video == nil {
		page.Thumbnails = v.sampleThumbnails()
	}
	if page.HasItems = v.status.Work != nil; page.HasItems {
		if err := v.groupItems(page); err != nil {
			return nil, err
		}
	}
	page.Gates, _ = v.SelectGates(nil, true) // SelectGates fails only for an unknown gate name, and none is passed.
	selectedGates, err := v.SelectGates(slices.DeleteFunc([]string{v.address.Gate}, func(name string) bool { return name == "" }), false)
	if err != nil || len(selectedGates) == 0 {
		return page, err
	}
	if page.Dailies, err = v.BuildDailiesForGate(selectedGates[0], v.session.stateAfter); err != nil {
		return nil, err
	}
	page.Disputes, page.MoreDisputes = limitList(v, page.Disputes, maxDailiesEntries)
	if page.Calls, page.MoreCalls, err = v.listCallViews(page.Sheet, query.AskItem, query.GuessItem); err != nil {
		return nil, err
	}
	if page.Offers, page.MoreOffers, err = v.listCallViews(page.Sheet, query.OfferItem); err != nil || page.Closed.IsZero() {
		return page, err
	}
	closingEvent, err := v.ReadEventByID(page.Closed)
	page.ClosedAt = closingEvent.Time
	return page, err
}

// listCallViews returns the views of the items in sheet that have one of kinds, limited by limitList.
func (v *pageContext) listCallViews(sheet []query.Item, kinds ...query.ItemKind) (calls []callView, omittedCount int, _ error) {
	sheet, omittedCount = limitList(v, slices.DeleteFunc(slices.Clone(sheet), func(item query.Item) bool { return !slices.Contains(kinds, item.Kind) }), maxDailiesEntries)
	for _, item := range sheet {
		call, err := v.buildCallView(item)
		if err != nil {
			return nil, 0, err
		}
		calls = append(calls, call)
	}
	return calls, omittedCount, nil
}

// sampleThumbnails returns images sampled at even intervals from the main tile group.
func (v *pageContext) sampleThumbnails() (images []events.Asset) {
	const thumbnailCount = 12
	group, _ := v.viewer.MainGroup(v.Timeline) // Ignore the error, because the thumbnails are optional.
	tiles := slices.DeleteFunc(group.Tiles, func(tile Tile) bool { return tile.Image.IsZero() })
	for i := 0; i < thumbnailCount && len(tiles) > 0; i++ {
		images = append(images, tiles[i*max(len(tiles)/thumbnailCount, 1)%len(tiles)].Image)
	}
	return images
}

func (v *pageContext) groupItems(page *dailiesView) error {
	groups, err := v.listItemGroups()
	for _, group := range groups {
		for _, row := range group.Rows {
			if row.State == work.Landed || row.State == work.Submitted {
				page.Delivered = append(page.Delivered, row)
			}
			if row.FixCycles > 0 || slices.ContainsFunc(row.Checks(), func(c terminal.Check) bool { return !c.Passed }) {
				page.Reworked = append(page.Reworked, row)
			}
		}
	}
	return err
}
