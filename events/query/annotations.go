package query

import (
	"cmp"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
)

// maxAnnotationEvents is the maximum number of history events read for a file's annotations.
const maxAnnotationEvents = 120

// AnnotatedArtifact is one version of an artifact with its FLAGs and OFFERs.
type AnnotatedArtifact struct {
	Path    string
	Version int
	Blob    events.Hash
	Text    string
	// Before is the text of the previous version.
	Before string
	// WriteEvent is the event that wrote this version. For a promoted version, it is the event on the fork.
	WriteEvent Event
	// Versions and Manifests are ordered newest first. Manifests lists the assets generated from the artifact.
	Versions  []Version
	Manifests []Event
	Remarks   []Remark
}

// Version is the event that made a version of an artifact on this timeline.
type Version struct {
	Event
	// Author is the event that wrote the content on a fork if Event is a promotion, and otherwise Event.
	Author Event
}

// Remark is a FLAG with its ruling, or an OFFER, and its location in the text.
type Remark struct {
	Anchor
	// One of Dispute and Offer is set.
	Dispute *Dispute
	Offer   *Item
	// Pending and Tried are the status of an OFFER. Both are false if the OFFER was dismissed or detached.
	Pending, Tried bool
	// About is the FLAG's target if it differs from the annotated artifact.
	About    string
	position int64
}

// ReadAnnotatedArtifact reads a version of the artifact at path. Version 0 selects the newest.
func (t Timeline) ReadAnnotatedArtifact(path string, version int) (artifact AnnotatedArtifact, err error) {
	artifact = AnnotatedArtifact{Path: path, Version: cmp.Or(version, t.State.GetLock(path).Version)}
	var versions []state.PathEvent
	var history []Event
	for pathEvent := range t.State.ListPathEvents(path) {
		if pathEvent.Version > 0 {
			versions = append(versions, pathEvent)
		}
		if len(history) < maxAnnotationEvents {
			event, err := t.ReadEvent(pathEvent.Commit)
			if event.Version = pathEvent.Version; err != nil {
				return artifact, err
			}
			history = append(history, event)
		}
	}
	i := slices.IndexFunc(versions, func(pathEvent state.PathEvent) bool { return pathEvent.Version == artifact.Version })
	if i < 0 {
		return artifact, cmp.Or[error](t.State.Err(), fault.New(fault.Failed, "requested version of %q not found", path).WithHint("Check the path."))
	}
	if err := t.readVersion(&artifact, versions[i:]); err != nil {
		return artifact, err
	}
	for j := range history {
		if err := t.addAnnotation(&artifact, &history[j], versions); err != nil {
			return artifact, err
		}
	}
	if err := t.addAdoptedRemarks(&artifact); err != nil {
		return artifact, err
	}
	slices.SortFunc(artifact.Remarks, func(a, b Remark) int {
		return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(a.position, b.position))
	})
	return artifact, t.State.Err()
}

func (t Timeline) readVersion(artifact *AnnotatedArtifact, versions []state.PathEvent) (err error) {
	artifact.Blob = versions[0].Blob
	if artifact.WriteEvent, err = t.findVersionAuthor(artifact.Path, versions[0]); err != nil {
		return err
	}
	if artifact.Text, err = t.Log.ReadText(artifact.Blob); err == nil && len(versions) > 1 {
		artifact.Before, err = t.Log.ReadText(versions[1].Blob)
	}
	return err
}

// findVersionAuthor returns the event of version or, if that is a promotion, the event that wrote path on the fork.
func (t Timeline) findVersionAuthor(path string, version state.PathEvent) (Event, error) {
	event, err := t.ReadEvent(version.Commit)
	if err != nil || event.Type != events.ForkPromoted {
		return event, err
	}
	origin, err := t.traceContent(path, version.Position, nil)
	return origin.Event, err
}

// addAdoptedRemarks adds the FLAGs on the artifact that promotions imported, which are not in its history.
func (t Timeline) addAdoptedRemarks(artifact *AnnotatedArtifact) error {
	for _, flag := range t.State.ListTaskFlags(t.State.Council().FindWriterTask(artifact.Path)) {
		if flag.PromotionEvent.IsZero() || flag.RevisePath != artifact.Path || t.hasEvent(flag.RaiseEvent.ID) {
			continue
		}
		source, err := t.findAdoptedFlag(&flag)
		if err != nil {
			return err
		}
		flag.Resolution = source.flag.Resolution
		remark := t.newFlagRemark(artifact.Path, &flag)
		if remark.Dispute.ID = flag.RaiseEvent.ID; remark.About == "" {
			remark.Anchor = locateQuote(artifact.Text, artifact.Text, strings.TrimSpace(flag.Body.Quote), flag.Body.Reason)
		}
		artifact.Remarks = append(artifact.Remarks, remark)
	}
	return nil
}

func (t Timeline) addAnnotation(artifact *AnnotatedArtifact, event *Event, versions []state.PathEvent) error {
	if i := slices.IndexFunc(versions, func(version state.PathEvent) bool { return version.Version == event.Version }); i >= 0 {
		author, err := t.findVersionAuthor(artifact.Path, versions[i])
		if artifact.Versions = append(artifact.Versions, Version{*event, author}); err != nil {
			return err
		}
	}
	remark, quote, remarkText := t.buildRemark(artifact.Path, event)
	if event.Type == events.AssetRendered {
		artifact.Manifests = append(artifact.Manifests, *event)
	}
	if remark.position == 0 || slices.ContainsFunc(artifact.Remarks, func(other Remark) bool { return other.position == remark.position }) {
		return nil
	}
	i := slices.IndexFunc(versions, func(pathEvent state.PathEvent) bool { return pathEvent.Position < remark.position })
	if i >= 0 && remark.About == "" {
		originalText, err := t.Log.ReadText(versions[i].Blob)
		if err != nil {
			return err
		}
		remark.Anchor = locateQuote(originalText, artifact.Text, quote, remarkText)
	}
	artifact.Remarks = append(artifact.Remarks, remark)
	return nil
}

// buildRemark returns the remark that event makes about path, with its quote and text. The position is zero if event is not such
// a remark.
func (t Timeline) buildRemark(path string, event *Event) (remark Remark, quote, remarkText string) {
	id := event.ID
	switch event.Type {
	case events.OfferMade:
		offer, _ := t.State.GetOffer(id)
		if offer.Target != path {
			return remark, "", ""
		}
		remark = Remark{Offer: new(t.newOfferItem(&offer)), Pending: offer.IsPending(), Tried: offer.Tried, position: offer.CreateEvent.Position}
		return remark, "", offer.Body.Preview + "\n" + offer.Body.Reason
	case events.RulingIssued:
		if event.Payload.(*events.Ruling).OrderFor.IsZero() {
			id = *event.CausedBy
		}
	case events.FlagRaised, events.FlagResolved: // a resolution has a FLAG only if it withdraws a note
	default:
		return remark, "", ""
	}
	flag, _ := t.State.GetFlag(id)
	if flag.Target != path && flag.RevisePath != path {
		return remark, "", ""
	}
	return t.newFlagRemark(path, &flag), strings.TrimSpace(flag.Body.Quote), flag.Body.Reason
}

func (t Timeline) newFlagRemark(path string, flag *state.Flag) Remark {
	remark := Remark{Dispute: new(newDispute(flag, t.State.ListOrders(flag.RaiseEvent.ID))), position: flag.RaiseEvent.Position}
	if flag.Target != path {
		remark.About = flag.Target
	}
	return remark
}
