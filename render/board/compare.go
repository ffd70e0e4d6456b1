package board

import (
	"cmp"
	"path"
	"strings"

	"spiral/events"
	"spiral/events/query"
	"spiral/events/state"
	"spiral/store"
)

// maxImagePairs limits the number of image pairs that the Compare page displays.
const maxImagePairs = 8

type compareView struct {
	query.Comparison
	Decisions []query.Difference
	Images    []imagePair
	// Files lists all differing paths. Diffs contains the diffs of the first maxDiffs paths, or of the selected path.
	Files []string
	Diffs []fileDiff
	// Promotion is nil unless exactly one side is main.
	Promotion *promotionView
}

type imagePair struct {
	Target string
	A, B   events.Asset
}

func (*compareView) templateAndTitle() (string, string) { return "compare", "Compare" }

func (v *pageContext) buildComparison() (_ pageView, err error) {
	otherSession, err := v.session.openOtherTimeline(cmp.Or(v.address.OtherTimeline, store.Main))
	if err != nil {
		return nil, err
	}
	page := new(compareView)
	if page.Comparison, err = v.session.CompareWith(v.session.board.ctx, otherSession.Gateway); err != nil {
		return nil, err
	}
	page.A.Name, page.B.Name = v.session.Timeline, otherSession.Timeline
	switch {
	case page.A.Name == page.B.Name:
	case page.A.Name == store.Main:
		page.Promotion, err = v.buildPromotionView(v.session, otherSession)
	case page.B.Name == store.Main:
		page.Promotion, err = v.buildPromotionView(otherSession, v.session)
	}
	if err != nil {
		return nil, err
	}
	page.Diffs, err = v.buildDiffs(page.groupDifferences(v.session.State(), otherSession.State(), v.address.Path))
	return page, err
}

// groupDifferences groups the differences by kind, and returns the changes whose diffs are displayed.
func (c *compareView) groupDifferences(a, b *state.State, selectedPath string) (displayedChanges []events.PendingFile) {
	const maxDiffs = 3
	for _, difference := range c.Differences {
		switch subject := difference.Subject; difference.Kind {
		case query.AnswerDiffers, query.RulingDiffers:
			c.Decisions = append(c.Decisions, difference)
		case query.AssetDiffers:
			name := strings.TrimSuffix(subject, path.Ext(subject))
			assetA, assetB := a.GetNamedAsset(name), b.GetNamedAsset(name)
			if len(c.Images) < maxImagePairs && assetA.Asset.Format.IsImage() && assetB.Asset.Format.IsImage() {
				c.Images = append(c.Images, imagePair{assetA.Target, assetA.Asset, assetB.Asset})
			}
		default:
			if c.Files = append(c.Files, subject); subject == selectedPath || selectedPath == "" && len(displayedChanges) < maxDiffs {
				displayedChanges = append(displayedChanges, events.PendingFile{Path: subject, Old: a.GetLock(subject).Blob, New: b.GetLock(subject).Blob})
			}
		}
	}
	return displayedChanges
}
