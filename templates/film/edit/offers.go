package edit

import (
	"cmp"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/state"
	"spiral/harness/assets"
	"spiral/templates/film/artifact"
	"spiral/templates/film/sheet"
)

const previewSeconds = 12

// listPreviewOrders returns an order for each pending OFFER: a still for a shot, or an audio sample for a scene's sound.
// Previews always use the builtin tools, since an OFFER must cost nothing until it is tried.
func (r *reader) listPreviewOrders() (orders []assets.Order) {
	for offer := range r.ListOffers() {
		order, ok := r.buildPreviewOrder(&offer)
		if ok && offer.IsPending() {
			order.Name, order.Department, order.Gate = state.PreviewName(offer.CreateEvent.ID), offer.By, offer.Gate
			order.Cause, order.IsFree, order.IsDeferred = offer.CreateEvent.ID, true, false
			orders = append(orders, order)
		}
	}
	return orders
}

func (r *reader) buildPreviewOrder(offer *state.Offer) (order assets.Order, ok bool) {
	previewText := offer.Body.Preview
	if !r.GetLock(offer.Target).Exists() {
		return order, false
	}
	if _, isSound := artifact.CuesPath.Match(offer.Target); isSound {
		cuePrefix := "music, "
		if field, _ := sheet.ParseField(previewText); strings.EqualFold(field.Key, "Ambience") {
			cuePrefix = ""
		}
		return newSoundOrder("", cuePrefix+previewText, previewSeconds, offer.Target, offer.Target), true
	}
	scene, isShot := artifact.ShotPaths.Match(offer.Target)
	if !isShot {
		return order, false
	}
	// List the fields of previewText first, so that they take precedence over the shot's own fields.
	shot := r.readShot(scene, artifact.ShotNumber(offer.Target))
	previewSheet := sheet.Sheet{Fields: slices.Concat(sheet.Parse(previewText).Fields, omitFields(shot.ToSheet(), "Action"))}
	shot.Shot = artifact.ReadShot(events.File{Path: shot.path, Text: previewSheet.String()})
	shot.Action = cmp.Or(shot.Action, sheet.CollapseSpaces(previewText))
	return r.buildStoryboardOrder(shot, keyframeSize), true
}
