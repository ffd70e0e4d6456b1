package edit

import (
	"slices"
	"strings"

	"spiral/harness/assets"
	"spiral/templates/film/sheet"
)

const (
	preproduction, production = "preproduction", "production"
	// keyframeSize and takeSize are the lengths in pixels of the longer side of a keyframe and of a take.
	keyframeSize, takeSize = 480, 1280
)

// ListOrders returns the assets that a film requires. A run renders Camera's keyframes. Takes from the builtin tools are
// deferred until a cut is exported.
func ListOrders(project assets.Project) (orders []assets.Order, err error) {
	r := newReader(project)
	scenes, numbersByScene := r.listShotNumbers()
	pictures := r.newPicturePlanner(scenes, numbersByScene)
	orders = pictures.listReferenceOrders()
	sounds := newSoundPlanner(r)
	for _, scene := range scenes {
		orders = append(orders, pictures.buildKeyframeOrder(r.readShot(scene, numbersByScene[scene][0])))
		if !r.GetGate(production).IsOpened() && !r.IncludeUnopened {
			continue
		}
		for _, number := range numbersByScene[scene] {
			shot := r.readShot(scene, number)
			pictureOrders := pictures.listPictureOrders(shot)
			orders = append(append(orders, pictureOrders...), r.listLastFrameOrders(shot)...)
			sounds.addShot(shot, pictureOrders)
		}
	}
	orders = slices.Concat(orders, sounds.listOrders(), r.listPreviewOrders())
	return orders, r.err
}

func omitFields(input sheet.Sheet, keys ...string) []sheet.Field {
	return slices.DeleteFunc(slices.Clone(input.Fields), func(field sheet.Field) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return strings.EqualFold(key, field.Key) })
	})
}
