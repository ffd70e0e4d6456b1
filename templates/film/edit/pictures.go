package edit

import (
	"cmp"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/lazy"
	"spiral/harness/assets"
	"spiral/templates/film/artifact"
	"spiral/templates/film/sheet"
)

// picturePlanner builds the orders for the references, stills and clips of a film.
type picturePlanner struct {
	*reader
	// referenceDepartment generates the reference images. It is empty if there are none.
	referenceDepartment string
	// hasDerivedViews is true if that department's model can generate one view from another.
	hasDerivedViews bool
	// shots lists the shots in film order, and indexByPath has their indexes. Both are empty if every picture is builtin.
	shots       []sceneShot
	indexByPath map[string]int
	// earlierFrameByPath has, for each shot, an earlier still of the same set, if there is one.
	earlierFrameByPath map[string]assets.ReferenceOrder
}

func (r *reader) newPicturePlanner(scenes []string, numbersByScene map[string][]string) *picturePlanner {
	p := &picturePlanner{reader: r, indexByPath: map[string]int{}}
	if !r.hasImageModel("camera") && !r.hasImageModel("unit") && !r.hasVideoModel() {
		return p
	}
	p.referenceDepartment, p.hasDerivedViews = r.selectReferenceDepartment()
	for _, scene := range r.sortInFilmOrder(scenes) {
		for _, number := range slices.SortedFunc(slices.Values(numbersByScene[scene]), artifact.CompareNumbers) {
			shot := r.readShot(scene, number)
			p.indexByPath[shot.path], p.shots = len(p.shots), append(p.shots, shot)
		}
	}
	p.selectEarlierFrames()
	return p
}

// selectReferenceDepartment returns the department that generates the reference images, or "" if no model uses them.
func (r *reader) selectReferenceDepartment() (selectedDepartment string, hasDerivedViews bool) {
	for _, department := range []string{"camera", "unit"} {
		takesReferences := r.Capabilities(department, events.Image).MaxReferences > 0
		// Approval requires log format 3.
		if r.Council().Format >= 3 && r.hasImageModel(department) && (takesReferences || department == "unit" && r.countClipReferences(true) > 0) {
			selectedDepartment, hasDerivedViews = department, takesReferences
		}
	}
	return selectedDepartment, hasDerivedViews
}

func (r *reader) hasImageModel(department string) bool {
	return r.Council().SelectMedia(department, events.Image).Model != config.BuiltinMedia
}

func (r *reader) hasVideoModel() bool {
	return r.Council().SelectMedia("unit", events.Video).Model != ""
}

// selectEarlierFrames assigns to each shot the widest earlier still of the same set and time of day, preferably from the same
// scene. The first shot of a scene receives only the first shot of another, so that its keyframe and its take are one request.
func (p *picturePlanner) selectEarlierFrames() {
	type anchorKey struct {
		location, time string
		// scene is empty for an anchor that any scene may use.
		scene     string
		isOpening bool
	}
	anchorByKey := map[anchorKey]*sceneShot{}
	p.earlierFrameByPath = map[string]assets.ReferenceOrder{}
	for i := range p.shots {
		shot := &p.shots[i]
		if shot.Text != "" || shot.Location == "" {
			continue
		}
		location, time := p.designs.ResolveName(shot.Location), string(shot.Setting)+" "+strings.ToUpper(shot.Time)
		keys := []anchorKey{{location, time, shot.scene, false}, {location, time, "", false}}
		anchor := cmp.Or(anchorByKey[keys[0]], anchorByKey[keys[1]])
		if i == 0 || p.shots[i-1].scene != shot.scene {
			keys = append(keys, anchorKey{location, time, "", true})
			anchor = anchorByKey[keys[2]]
		}
		if anchor != nil {
			label := "EARLIER FRAME of " + location + ": match its set and light, not its people or framing"
			p.earlierFrameByPath[shot.path] = assets.ReferenceOrder{Name: anchor.takeName(), Label: label, IsAdvisory: true}
		}
		for _, key := range keys {
			if rank := rankWidth(&shot.Shot); rank > 0 && (anchorByKey[key] == nil || rank > rankWidth(&anchorByKey[key].Shot)) {
				anchorByKey[key] = shot
			}
		}
	}
}

// buildKeyframeOrder returns Camera's order for the opening frame of a scene.
func (p *picturePlanner) buildKeyframeOrder(shot sceneShot) assets.Order {
	earlierFrame := p.earlierFrameByPath[shot.path]
	if earlierFrame.Name != "" {
		earlierFrame.Name = KeyframeName(strings.Split(earlierFrame.Name, "/")[1])
	}
	order := p.buildStillOrder(shot, "camera", earlierFrame)
	order.Name, order.Gate = KeyframeName(shot.scene), preproduction
	return order
}

// listPictureOrders returns the orders for a shot's still, for the clip that starts from it, and for that clip's end frame. A
// person's own footage replaces them all.
func (p *picturePlanner) listPictureOrders(shot sceneShot) []assets.Order {
	still := p.buildStillOrder(shot, "unit", p.earlierFrameByPath[shot.path])
	still.Name, still.Gate, still.IsDeferred = shot.takeName(), production, true
	still.Review.NeighbourNames = p.listNeighbourNames(shot)
	if existingAsset := p.GetNamedAsset(still.Name); existingAsset.ByPerson && existingAsset.IsUsable() && existingAsset.Asset.Format.IsVideo() || shot.Text != "" || !p.hasVideoModel() {
		return []assets.Order{still}
	}
	clip := p.buildClipOrder(shot)
	clip.Review.NeighbourNames = still.Review.NeighbourNames
	if clip.SourceName == "" || !p.needsEndFrame(&shot.Shot) {
		return []assets.Order{still, clip}
	}
	endFrame := p.buildEndFrameOrder(shot)
	clip.EndFrameName = endFrame.Name
	return []assets.Order{still, endFrame, clip}
}

func clipName(shot sceneShot) string { return shot.takeName() + "-video" }

// listNeighbourNames returns the stills of the shots before and after shot in its scene.
func (p *picturePlanner) listNeighbourNames(shot sceneShot) (names []string) {
	index, isListed := p.indexByPath[shot.path]
	for _, i := range []int{index - 1, index + 1} {
		if isListed && i >= 0 && i < len(p.shots) && p.shots[i].scene == shot.scene {
			names = append(names, p.shots[i].takeName())
		}
	}
	return names
}

// buildStillOrder returns the order of department for the first frame of shot, without a name or a gate.
func (p *picturePlanner) buildStillOrder(shot sceneShot, department string, earlierFrame assets.ReferenceOrder) assets.Order {
	if !p.hasImageModel(department) {
		if department == "unit" {
			return p.buildDrawnOrder(shot)
		}
		order := p.buildStoryboardOrder(shot, keyframeSize)
		order.Department = department
		return order
	}
	selected := p.selectReferences(shot, earlierFrame, p.Capabilities(department, events.Image).MaxReferences)
	order := p.newPictureOrder(shot, events.Image, p.composeStillPrompt(shot, selected.labelledNames))
	order.Department, order.References, order.Review.Expectation = department, selected.references, p.composeStillPrompt(shot, nil)
	return order
}

// newPictureOrder returns an order of the production gate, whose lock paths are all the files that describe shot.
func (p *picturePlanner) newPictureOrder(shot sceneShot, tool events.MediaTool, prompt string) assets.Order {
	order := assets.Order{
		Department: "unit", Gate: production, Target: shot.path, Recipe: newPictureRecipe(tool, prompt, shot.Location),
		LockPaths: []string{shot.path, artifact.LightPath.Expand(shot.scene), artifact.BiblePath},
	}
	for _, subject := range p.listEntities(&shot.Shot) {
		order.LockPaths = append(order.LockPaths, subject.path)
	}
	order.Recipe.Parameters.Width, order.Recipe.Parameters.Height = p.frameSize(takeSize)
	order.Review.SkippedChecks = listIntendedDefects(&shot.Shot)
	return order
}

// hasFirstFrame reports whether the clip of shot starts from its still. A builtin storyboard frame is not used, as it has captions.
func (p *picturePlanner) hasFirstFrame(shot sceneShot) bool {
	still := p.GetNamedAsset(shot.takeName())
	return p.Capabilities("unit", events.Video).HasFirstFrame && (p.hasImageModel("unit") || still.ByPerson && still.IsUsable())
}

// countClipReferences returns the maximum number of references of a clip, which starts from a still if hasStill is set and the
// model accepts one.
func (r *reader) countClipReferences(hasStill bool) int {
	capabilities := r.Capabilities("unit", events.Video)
	if hasStill && capabilities.HasFirstFrame && !capabilities.HasReferencesWithFrames {
		return 0
	}
	return capabilities.MaxReferences
}

func (p *picturePlanner) selectClipReferences(shot sceneShot) selection {
	return p.selectReferences(shot, assets.ReferenceOrder{}, p.countClipReferences(p.hasFirstFrame(shot)))
}

func (p *picturePlanner) buildClipOrder(shot sceneShot) assets.Order {
	capabilities, selected, lines := p.Capabilities("unit", events.Video), p.selectClipReferences(shot), listSpokenLines(&shot.Shot)
	seconds := max(int(shot.Duration), 1)
	inputs := clipInputs{hasFirstFrame: p.hasFirstFrame(shot), seconds: capabilities.SelectSeconds(seconds), labelledNames: selected.labelledNames}
	// If the model's longest clip would cut the lines off, the speech tool speaks them.
	inputs.hasSpeech = capabilities.HasSpeech && len(lines) > 0 && (inputs.seconds >= seconds || int(shot.ComputeSpeechLength()) <= inputs.seconds)
	order := p.newPictureOrder(shot, events.Video, p.composeClipPrompt(shot, inputs))
	order.Name, order.References, order.Review.Expectation, order.Recipe.Parameters.Seconds = clipName(shot), selected.references, p.composePrompt(shot), seconds
	if inputs.hasFirstFrame {
		order.SourceName = shot.takeName()
	}
	if inputs.hasSpeech {
		var speakers []string
		for _, line := range lines {
			speakers, order.LockPaths = append(speakers, cmp.Or(line.Speaker, "NARRATOR")), append(order.LockPaths, p.castSheetPath(line.Speaker))
		}
		order.Recipe.Parameters.Speaker = strings.Join(sheet.RemoveDuplicates(speakers), ", ")
		order.LockPaths = sheet.RemoveDuplicates(append(order.LockPaths, artifact.PerformancePath.Expand(shot.scene)))
	}
	return order
}

var travellingMovePattern = lazy.Regexp(`(?i)\b(pan|tilt|track|doll(y|ie)|crane|whip|pull|zoom|follow|arc|orbit)(s|ning|ing)?\b`)

// isTravellingMove reports whether a camera move ends on another picture than it starts on.
func isTravellingMove(move string) bool { return travellingMovePattern().MatchString(move) }

// needsEndFrame reports whether the picture of shot changes much, and the models can generate and use an end frame.
func (p *picturePlanner) needsEndFrame(shot *artifact.Shot) bool {
	return (len(describeChanges(shot)) > 0 || isTravellingMove(shot.Move)) && p.supportsEndFrames()
}

func (r *reader) supportsEndFrames() bool {
	return r.Council().Format >= 3 && r.Capabilities("unit", events.Video).HasLastFrame && r.hasImageModel("unit") && r.Capabilities("unit", events.Image).MaxReferences > 0
}

func (p *picturePlanner) buildEndFrameOrder(shot sceneShot) assets.Order {
	// The first frame takes the position of the earlier frame, and ranks above the other references.
	selected := p.selectReferences(shot, assets.ReferenceOrder{}, p.Capabilities("unit", events.Image).MaxReferences-1)
	order := p.newPictureOrder(shot, events.Image, p.composeEndFramePrompt(shot, selected.labelledNames))
	order.Name, order.IsIntermediate = shot.takeName()+"-end", true
	order.References = append([]assets.ReferenceOrder{{Name: shot.takeName(), Label: firstFrameLabel}}, selected.references...)
	order.Review.Expectation = p.composeEndFramePrompt(shot, nil)
	return order
}
