// Package view shows a film on the Board: scenes in the order of the script, and shots with their pictures.
package view

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/query"
	"spiral/render/board"
	"spiral/templates/film/artifact"
	"spiral/templates/film/edit"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// Film is the [board.Viewer] of the film template.
type Film struct{}

// artifactKind is a kind of per-scene artifact.
type artifactKind struct {
	pattern config.Pattern
	name    string
	// hasTab is true if the artifact is listed among its scene's tabs.
	hasTab bool
}

// artifactKinds lists more specific patterns first. The file's base name is appended to a name that ends in a space.
var artifactKinds = []artifactKind{
	{artifact.ScriptPath, "Script", true}, {artifact.BreakdownPath, "Breakdown", true}, {artifact.LightPath, "Light", true},
	{artifact.PerformancePath, "Performance", true}, {artifact.CuesPath, "Sound", true}, {artifact.TakeLogPath, "Take log", true},
	{artifact.RecordPath, "Changes", true}, {artifact.StatePath, "State", true}, {artifact.ReportPath, "Shot list", true},
	{artifact.OneLinerPath, "One-liner", false}, {artifact.SetPath, "Set", false}, {artifact.CastSheetPath, "Cast list", false},
	{artifact.SpellingsPath, "Spellings", false}, {artifact.ShotPaths, "Shot ", false}, {artifact.TakePaths, "Card ", false},
}

// classifyPath returns the scene that a file or directory belongs to, and its display name within that scene.
func classifyPath(file string) (scene, name string) {
	for _, kind := range artifactKinds {
		if scene, ok := kind.pattern.Match(file); ok && strings.HasSuffix(kind.name, " ") {
			return scene, kind.name + artifact.ShotNumber(file)
		} else if ok {
			return scene, kind.name
		}
	}
	parent, scene := path.Split(strings.TrimSuffix(file, "/"))
	if name := map[string]string{"shots/": "Shots", "takes/": "Takes", "brief/breakdown/": "Breakdown"}[parent]; name != "" && strings.HasSuffix(file, "/") {
		return scene, name
	}
	return "", ""
}

// RenderUnit returns "shot".
func (Film) RenderUnit() string { return "shot" }

// SubjectForPath returns the scene that file belongs to, or "".
func (Film) SubjectForPath(file string) string {
	scene, _ := classifyPath(file)
	return scene
}

// Title returns the title in the terms or, if there is none, on the title page.
func (Film) Title(t query.Timeline) string {
	r := artifactReader{Timeline: t}
	if title := sheet.Parse(r.readText(artifact.TermsPath)).Get("Title"); title != "" {
		return events.TruncateLine(title, 80)
	}
	for _, field := range screenplay.ParseScene(r.readText(screenplay.FrontPath)).Title {
		if strings.EqualFold(field.Key, "Title") {
			return events.TruncateLine(field.Value, 80)
		}
	}
	return ""
}

// IsPlayable reports whether Editorial has written the cut.
func (Film) IsPlayable(t query.Timeline) bool { return t.State.GetLock(artifact.CutPath).Exists() }

// artifactReader reads artifacts, and records its first error.
type artifactReader struct {
	query.Timeline
	err error
}

func (r *artifactReader) readText(path string) string {
	text, err := r.Log.ReadText(r.State.GetLock(path).Blob)
	r.err = cmp.Or(r.err, err)
	return text
}

// listScenes returns the scene names in film order.
func (r *artifactReader) listScenes() []string {
	files := []events.File{{Path: screenplay.OrderPath, Text: r.readText(screenplay.OrderPath)}}
	for lock := range r.State.ListLocks("script/") {
		files = append(files, events.File{Path: lock.Path})
	}
	scenes, _ := screenplay.ListScenes(files)
	return scenes
}

// findPicture returns the first of the named assets that is a usable image.
func (r *artifactReader) findPicture(names ...string) events.Asset {
	for _, name := range names {
		if namedAsset := r.State.GetNamedAsset(name); namedAsset.IsUsable() && namedAsset.Asset.Format.IsImage() {
			return namedAsset.Asset
		}
	}
	return events.Asset{}
}

// findSceneImage returns the first take of a scene that has a staging, or else Camera's keyframe, which uses no drawings.
func (r *artifactReader) findSceneImage(scene string) events.Asset {
	if r.State.GetLock(artifact.StagingPath.Expand(scene)).Exists() {
		for lock := range r.State.ListMatchingLocks(artifact.ShotPaths, scene) {
			return r.findPicture(edit.TakeName(scene, artifact.ShotNumber(lock.Path)), edit.KeyframeName(scene))
		}
	}
	return r.findPicture(edit.KeyframeName(scene))
}

// MainGroup returns a tile for each scene, with its first frame.
func (Film) MainGroup(t query.Timeline) (board.TileGroup, error) {
	r, group := artifactReader{Timeline: t}, board.TileGroup{Title: "Scenes"}
	for i, scene := range r.listScenes() {
		file, heading := screenplay.ScenePath(scene), r.readHeading(scene)
		tile := board.Tile{
			Path: file, Subject: scene, Number: cmp.Or(heading.Number, strconv.Itoa(i+1)), Image: r.findSceneImage(scene),
			Title:   cmp.Or(heading.Location, strings.ToUpper(board.PathLabel(scene))),
			Caption: formatCaption(heading),
		}
		if tile.Image.IsZero() {
			tile.Excerpt = r.readFirstAction(scene)
		}
		group.Tiles = append(group.Tiles, tile)
	}
	return group, r.err
}

// readFirstAction returns a scene's first action paragraph, for its tile.
func (r *artifactReader) readFirstAction(scene string) string {
	const maxPrefixBytes = 600
	text := r.readText(screenplay.ScenePath(scene))
	for _, element := range screenplay.ParseScene(strings.ToValidUTF8(text[:min(len(text), maxPrefixBytes)], "")).Elements {
		if element.Kind == screenplay.Action {
			return element.Text
		}
	}
	return ""
}

// FindRelated returns the other artifacts and the shots of the file's scene, and the adjacent scenes or shots.
func (Film) FindRelated(t query.Timeline, file string) (related board.RelatedArtifacts, _ error) {
	r := artifactReader{Timeline: t}
	scene, _ := classifyPath(file)
	if scene == "" {
		return related, nil
	}
	for _, kind := range artifactKinds {
		if siblingPath := kind.pattern.Expand(scene); kind.hasTab && t.State.GetLock(siblingPath).Exists() {
			related.Siblings = append(related.Siblings, board.Tile{Path: siblingPath, Title: kind.name})
		}
	}
	related.Parts = board.TileGroup{Title: "Shots", Tiles: r.buildShotTiles(scene)}
	var orderedPaths []string
	for _, shot := range related.Parts.Tiles {
		orderedPaths = append(orderedPaths, shot.Path)
		related.HasUnrendered = related.HasUnrendered || shot.Image.IsZero() && t.State.GetLock(artifact.TakeLogPath.Expand(scene)).Exists()
	}
	if !slices.Contains(orderedPaths, file) {
		orderedPaths, file = r.listScenes(), screenplay.ScenePath(scene)
		for i := range orderedPaths {
			orderedPaths[i] = screenplay.ScenePath(orderedPaths[i])
		}
	}
	if i := slices.Index(orderedPaths, file); i >= 0 {
		orderedPaths = slices.Concat([]string{""}, orderedPaths, []string{""})
		related.Previous, related.Next = orderedPaths[i], orderedPaths[i+2]
	}
	return related, r.err
}

func (r *artifactReader) readShots(scene string) []artifact.Shot {
	var files []events.File
	for lock := range r.State.ListMatchingLocks(artifact.ShotPaths, scene) {
		files = append(files, events.File{Path: lock.Path, Text: r.readText(lock.Path)})
	}
	return artifact.ReadShots(files)
}

func (r *artifactReader) buildShotTiles(scene string) (tiles []board.Tile) {
	for i, shot := range r.readShots(scene) {
		assetNames := []string{edit.TakeName(scene, shot.Number)}
		if i == 0 {
			assetNames = append(assetNames, edit.KeyframeName(scene))
		}
		tiles = append(tiles, board.Tile{
			Path: artifact.ShotPath(scene, shot.Number), Number: shot.Number, Image: r.findPicture(assetNames...),
			Title: strings.ToUpper(cmp.Or(shot.Framing, "shot")), Caption: strings.Trim(shot.Lens+" · "+shot.Duration.String(), " ·"),
		})
	}
	return tiles
}
