package board

import (
	"cmp"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/query"
	"spiral/events/state"
)

const maxVersions = 12

type marginsView struct {
	query.AnnotatedArtifact
	RelatedArtifacts
	Title string
	Lock  state.Lock
	// Frozen is true if the council needs consent to change the artifact. Writer is the department that writes it.
	Frozen bool
	Writer string
	Style  string
	// General lists the remarks that apply to the whole artifact.
	General       []remarkView
	Passages      []passage
	Diff          []diffRow
	AssetVersions []assetVersionView
	CandidateSets []query.CandidateSet
	// Older is the number of the newest version that is too old to be listed in Versions, or zero.
	Older int
}

func (m *marginsView) templateAndTitle() (string, string) { return "margins", m.Title }

// IsNewest reports whether the displayed version is the current one.
func (m *marginsView) IsNewest() bool { return m.Version == m.Lock.Version }

// IsEditable reports whether the displayed version is the current text of an artifact. Configuration files are changed with
// `spiral commit` instead.
func (m *marginsView) IsEditable() bool {
	return m.IsNewest() && m.Lock.Exists() && !events.IsConfig(m.Path) && isDisplayableText(m.Text)
}

// passage is a block and the remarks that start in it.
type passage struct {
	Block
	Last int
	// HasAnchor is true for the first passage that starts at its line.
	HasAnchor bool
	// Mark is the CSS class of the remark whose line range includes the block, or empty.
	Mark    string
	Remarks []remarkView
}

type remarkView struct {
	query.Remark
	Preview events.Asset
}

// Kind returns the remark's CSS class.
func (r remarkView) Kind() string {
	switch {
	case r.Pending:
		return "offer"
	case r.Dispute != nil && r.Dispute.Open:
		return "flag"
	}
	return "inactive"
}

// Quote returns the FLAG's quoted passage without a leading list marker.
func (r remarkView) Quote() string { return strings.TrimPrefix(r.Dispute.Flag.Quote, "- ") }

// readNoteStatus returns the status of the note or the order id, or "" if id is another kind of FLAG.
func (v *pageContext) readNoteStatus(id events.ID) (query.NoteStatus, error) {
	flag, _ := v.State.GetFlag(id)
	if !flag.ByPerson && !flag.IsOrder() {
		return "", nil
	}
	note, err := v.ReadNote(&flag)
	return note.Status, err
}

type assetVersionView struct {
	Event query.Event
	*events.Manifest
	// Status is "replaced" or "rejected", or empty for the version in use.
	Status string
	// Review is the verdict on the version in use, or nil.
	Review *state.AssetReview
}

type directoryView struct {
	Title     string
	MainGroup TileGroup
	Groups    []TileGroup
	Items     []itemGroup
}

func (f *directoryView) templateAndTitle() (string, string) { return "directory", f.Title }

func (v *pageContext) buildMargins() (_ pageView, err error) {
	path := v.address.Path
	if name, isItem := v.parseItemTarget(path); isItem {
		return v.buildItemView(name)
	} else if v.address.State != "" {
		return v.buildItemList(v.address.State)
	}
	if path == "" || strings.HasSuffix(path, "/") {
		return v.buildDirectoryView(path)
	}
	page := &marginsView{Title: v.targetLabel(path), Lock: v.State.GetLock(path), Writer: v.State.Council().FindWriterTask(path).Department()}
	if page.Lock.Version == 0 {
		return &errorView{Heading: page.Title + " has not been written", Message: "There is no version of it at this point."}, nil
	}
	var relatedErr error
	page.AnnotatedArtifact, err = v.ReadAnnotatedArtifact(path, v.address.Version)
	if page.RelatedArtifacts, relatedErr = v.viewer.FindRelated(v.Timeline, path); cmp.Or(err, relatedErr) != nil {
		return nil, cmp.Or(err, relatedErr)
	}
	v.buildStatusIndex().applyToTiles(v.State, page.Parts.Tiles)
	page.Frozen, page.AssetVersions = v.State.IsFrozen(page.Lock, 0), v.listAssetVersions(page.AnnotatedArtifact.Manifests)
	if page.CandidateSets, err = v.ListCandidateSets(path); err != nil {
		return nil, err
	}
	page.trimVersions()
	switch v.address.Mode {
	case showChanges:
		page.Diff = diffSideBySide(page.Before, page.Text)
	case editText:
		if !v.isLive() || !page.IsEditable() {
			return nil, fault.New(fault.Usage, "only the newest version of an artifact can be edited")
		}
	default:
		v.attachRemarks(page)
	}
	return page, nil
}

// trimVersions keeps at most maxVersions versions, centered on the displayed one.
func (m *marginsView) trimVersions() {
	startIndex := max(slices.IndexFunc(m.Versions, func(e query.Version) bool { return e.Version == m.Version })-maxVersions/2, 0)
	m.Versions = m.Versions[startIndex:min(startIndex+maxVersions, len(m.Versions))]
	if len(m.Versions) > 0 {
		m.Older = min(m.Versions[len(m.Versions)-1].Version, m.Version) - 1
	}
}

func (v *pageContext) attachRemarks(page *marginsView) {
	document := v.layOutDocument(page.Path, page.Text)
	page.Style, page.Passages = document.Style, make([]passage, len(document.Blocks))
	lastLine := strings.Count(page.Text, "\n") + 1
	for i, block := range slices.Backward(document.Blocks) {
		page.Passages[i], lastLine = passage{Block: block, Last: max(lastLine, block.Line), HasAnchor: i == 0 || document.Blocks[i-1].Line != block.Line}, block.Line-1
	}
	for _, remark := range page.Remarks {
		view := remarkView{Remark: remark}
		if remark.Offer != nil {
			view.Preview = v.State.GetNamedAsset(remark.Offer.Asset).Asset
		}
		if remark.First == 0 || len(page.Passages) == 0 {
			page.General = append(page.General, view)
			continue
		}
		firstPassageIndex := slices.IndexFunc(page.Passages, func(p passage) bool { return p.Last >= remark.First })
		if firstPassageIndex < 0 {
			firstPassageIndex = len(page.Passages) - 1
		}
		page.Passages[firstPassageIndex].Remarks = append(page.Passages[firstPassageIndex].Remarks, view)
		for i := firstPassageIndex; i < len(page.Passages) && (i == firstPassageIndex || page.Passages[i].Line <= remark.Last); i++ {
			if coveredPassage := &page.Passages[i]; coveredPassage.Mark == "" || coveredPassage.Mark == "inactive" {
				coveredPassage.Mark = view.Kind()
			}
		}
	}
}

// listAssetVersions returns the versions in manifests, sorted with images before audio and then with active versions first.
func (v *pageContext) listAssetVersions(manifests []query.Event) (versions []assetVersionView) {
	for _, event := range manifests {
		version := assetVersionView{Event: event, Manifest: event.Payload.(*events.Manifest)}
		switch namedAsset := v.State.GetNamedAsset(version.Name); {
		case namedAsset.IsPreview():
			continue
		case namedAsset.Manifest.ID != event.ID && !version.Call.IsZero() && version.Order == v.State.GetLatestOrder(version.Name).Order:
			continue // the version is listed among the candidates
		case namedAsset.Manifest.ID != event.ID:
			version.Status = "replaced"
		case namedAsset.IsRejected:
			version.Status = "rejected"
		default:
			version.Review = namedAsset.Review
		}
		versions = append(versions, version)
	}
	getSortKey := func(version assetVersionView) string {
		return chooseString(version.Asset.Format.IsAudio(), "1", "0") + version.Status
	}
	slices.SortStableFunc(versions, func(a, b assetVersionView) int { return cmp.Compare(getSortKey(a), getSortKey(b)) })
	return versions
}

func (v *pageContext) buildDirectoryView(directory string) (_ pageView, err error) {
	page := &directoryView{Title: cmp.Or(v.targetLabel(directory), "Margins")}
	if directory == "" && v.status.Work != nil {
		page.Items, err = v.listItemGroups()
	} else if directory == "" {
		page.MainGroup, err = v.buildMainGroup()
	}
	page.Groups = v.listTileGroups(directory, groupSize, func(path string) bool { return len(page.MainGroup.Tiles) > 0 && v.viewer.SubjectForPath(path) != "" })
	if len(page.Groups) == 1 && directory != "" {
		relatedArtifacts, relatedErr := v.viewer.FindRelated(v.Timeline, page.Groups[0].Tiles[0].Path)
		if parts := relatedArtifacts.Parts.Tiles; len(parts) > 0 && strings.HasPrefix(parts[0].Path, directory) {
			page.MainGroup, page.Groups, err = relatedArtifacts.Parts, nil, relatedErr
			v.buildStatusIndex().applyToTiles(v.State, parts)
		}
	}
	return page, err
}
