package edit

import (
	"hash/crc32"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/harness/assets"
	"spiral/templates/film/artifact"
	"spiral/templates/film/continuity"
	"spiral/templates/film/rules"
	"spiral/templates/film/sheet"
	"spiral/templates/film/staging"
	"spiral/templates/film/storyboard"
)

const stillPrompt = "One frame of a film, as described below. It has no lettering but what Text gives.\n\n"

// storyboardCache holds what the storyboard's orders share.
type storyboardCache struct {
	sectionsByScene map[string][]staging.Section
	// markedPropByNoun is nil until listMarkedProps has run.
	markedPropByNoun map[string]string
}

// buildStoryboardOrder returns the order of the builtin image model for shot. Its recipe describes only the visible content, so
// other edits do not make the asset stale.
func (r *reader) buildStoryboardOrder(shot sceneShot, longSide int) assets.Order {
	lightPath := artifact.LightPath.Expand(shot.scene)
	order := assets.Order{Target: shot.path, LockPaths: []string{shot.path, lightPath, artifact.BiblePath}}
	if len(shot.Props) == 0 {
		shot.Props = r.listMarkedProps(&shot.Shot)
	}
	visibleSheet := shot.ToSheet()
	visibleSheet.Title, visibleSheet.Fields = "", omitFields(visibleSheet, "Duration", "Line", "Out", "Ruling")
	for _, line := range shot.Lines {
		if slices.Contains(shot.Cast, line.Speaker) && !slices.Contains(visibleSheet.GetAll("Speaking"), line.Speaker) {
			visibleSheet.Add("Speaking", line.Speaker)
		}
	}
	sceneSheet := r.readSheet(lightPath)
	if weather := continuity.FindState(shot.States, continuity.World, continuity.Weather); weather != "" {
		sceneSheet = sheet.Sheet{Fields: append(omitFields(sceneSheet, "Weather"), sheet.Field{Key: "Weather", Value: weather})}
	}
	visibleSheet.Fields = append(visibleSheet.Fields, omitFields(sceneSheet, "Light", storyboard.DrawingField, storyboard.StagingField, storyboard.MomentField)...)
	for i, name := range append([]string{shot.Location}, shot.Props...) {
		design := r.designs.Find(name)
		if i == 0 {
			design = r.designs.FindLocation(name)
		}
		if design != nil && design.Get("Description") != "" {
			order.LockPaths = append(order.LockPaths, design.Path)
			visibleSheet.Add(storyboard.DesignField, name+": "+design.Get("Description"))
		}
	}
	var styleIndexes []int
	for _, name := range shot.Cast {
		styleIndexes = append(styleIndexes, r.styleIndexByName[strings.ToUpper(name)])
		order.LockPaths = append(order.LockPaths, r.castSheetPath(name))
		visibleSheet.Add(storyboard.CharacterField, name+": "+r.describeAppearance(name))
	}
	for _, field := range omitFields(r.readSheet(artifact.BiblePath), "Chosen", "Framing") {
		visibleSheet.Add("Look", field.Key+": "+field.Value)
	}
	order.Recipe = events.Recipe{Tool: events.Image, Prompt: stillPrompt + visibleSheet.String(), Parameters: events.Parameters{CharacterIndexes: styleIndexes}}
	order.Recipe.Seed = int64(crc32.ChecksumIEEE([]byte(shot.Location))>>2) + 1
	order.Recipe.Parameters.Width, order.Recipe.Parameters.Height = r.frameSize(longSide)
	return order
}

// isMaintained reports whether the file at path exists, and a task keeps it current. The storyboard's tasks exist only with some models.
func (r *reader) isMaintained(path string) bool {
	return r.Council().FindWriterTask(path) != "" && r.GetLock(path).Exists()
}

// findStaging returns the lines of the staging of shot, or nil.
func (r *reader) findStaging(shot sceneShot) []string {
	if r.sectionsByScene == nil {
		r.sectionsByScene = map[string][]staging.Section{}
	}
	sections, isCached := r.sectionsByScene[shot.scene]
	if path := artifact.StagingPath.Expand(shot.scene); !isCached && r.isMaintained(path) {
		sections = staging.SplitSections(r.readText(path))
	}
	r.sectionsByScene[shot.scene] = sections
	return staging.FindLines(sections, shot.Number)
}

// buildDrawnOrder returns Unit's storyboard order for shot, with the staging and the drawings that exist.
func (r *reader) buildDrawnOrder(shot sceneShot) assets.Order {
	var fields sheet.Sheet
	order, stagingLines := r.buildStoryboardOrder(shot, takeSize), r.findStaging(shot)
	stagedShot, _ := staging.ParseShot(stagingLines) // ListStoryboardProblems reports the problems
	names := slices.Concat([]string{shot.Location}, shot.Cast, shot.Props)
	for _, placement := range slices.Concat(stagedShot.Start.Placements, stagedShot.End.Placements) {
		names = append(names, placement.Name)
		for _, topic := range placement.ListTopics() {
			name, _ := staging.SplitTopic(topic)
			names = append(names, name)
		}
	}
	for i, name := range sheet.RemoveDuplicates(names) {
		entity := r.designs.Find(name)
		if i == 0 {
			entity = r.designs.FindLocation(name)
		} else if castPath, isCast := r.castPathByName[strings.ToUpper(name)]; isCast {
			entity = &artifact.Entity{Kind: artifact.CastEntity, Path: castPath}
		}
		if entity == nil || i > 0 && entity.Kind == artifact.SetEntity {
			continue
		}
		if path := artifact.DrawingPath.Expand(entity.DrawingSubject()); r.isMaintained(path) {
			order.LockPaths = append(order.LockPaths, path)
			fields.Add(storyboard.DrawingField, name+": "+path+" "+r.GetLock(path).Blob.String())
		}
	}
	if fields.Add(storyboard.StagingField, stagingLines...); len(stagingLines) > 0 {
		order.LockPaths = append(order.LockPaths, artifact.StagingPath.Expand(shot.scene))
	}
	order.Department, order.LockPaths, order.Recipe.Prompt = "unit", sheet.RemoveDuplicates(order.LockPaths), order.Recipe.Prompt+fields.String()
	return order
}

func lastFrameName(shot sceneShot) string { return shot.takeName() + "-last" }

// listLastFrameOrders returns the order for the storyboard's last frame of shot, if that differs from the first frame and no other
// picture replaces the storyboard.
func (r *reader) listLastFrameOrders(shot sceneShot) []assets.Order {
	stagingLines := r.findStaging(shot)
	stagedShot, _ := staging.ParseShot(stagingLines) // ListStoryboardProblems reports the problems
	changesWeather := len(stagingLines) > 0 && continuity.FindState(shot.Changes, continuity.World, continuity.Weather) != ""
	if still := r.GetNamedAsset(shot.takeName()); !stagedShot.HasEnd && !changesWeather || still.ByPerson && still.IsUsable() || r.hasVideoModel() {
		return nil
	}
	order := r.buildDrawnOrder(shot)
	order.Name, order.Gate, order.IsDeferred = lastFrameName(shot), production, true
	order.Recipe.Prompt += "- " + storyboard.MomentField + ": " + storyboard.LastMoment + "\n"
	return []assets.Order{order}
}

// listMarkedProps returns the props that the action of shot names, in a film without prop sheets. A screenplay marks a prop at
// one mention, and elsewhere calls it by its last word.
func (r *reader) listMarkedProps(shot *artifact.Shot) (props []string) {
	if r.markedPropByNoun == nil {
		r.markedPropByNoun = map[string]string{}
		if !slices.ContainsFunc(r.designs.All, func(e *artifact.Entity) bool { return e.Kind == artifact.PropEntity }) {
			r.collectMarkedProps()
		}
	}
	const maxPropCount = 3
	for _, word := range sheet.SplitWords(shot.Action) {
		if prop := r.markedPropByNoun[word]; prop != "" && len(props) < maxPropCount && !slices.Contains(props, prop) {
			props = append(props, prop)
		}
	}
	return props
}

func (r *reader) collectMarkedProps() {
	scenes, numbersByScene := r.listShotNumbers()
	for _, scene := range scenes {
		for _, number := range numbersByScene[scene] {
			for _, prop := range rules.FindMarkedProps(r.readShot(scene, number).Action) {
				words := sheet.SplitWords(prop)
				noun := words[len(words)-1]
				isPartOrSet := r.castPathByName[prop] != "" || r.castPathByName[strings.ToUpper(noun)] != "" || r.designs.Find(prop) != nil
				if !isPartOrSet && r.markedPropByNoun[noun] == "" {
					r.markedPropByNoun[noun] = prop
				}
			}
		}
	}
}

// ListStoryboardProblems returns an error for each drawing that is invalid or missing, and for each shot whose staging has an
// invalid clause. The frames use a stock drawing, or ignore the clause.
func ListStoryboardProblems(project assets.Project) (problems []error, _ error) {
	r := &reader{Project: project}
	for lock := range r.ListMatchingLocks("storyboard/entities/*.md", "") {
		subject, _ := artifact.DrawingOrderPath.Match(lock.Path)
		path := artifact.DrawingPath.Expand(subject)
		if task := r.Council().FindWriterTask(path); task == "" || r.IsDue(task) {
			continue
		}
		if _, err := storyboard.ParseDrawing(artifact.ReadDrawingKind(path), r.readText(path)); err != nil {
			problems = append(problems, fault.New(fault.Failed, "%s is not used: %w", path, err).WithHint("Its frames show a stock drawing. Correct the file, or leave a note on %s.", lock.Path))
		}
	}
	for lock := range r.ListMatchingLocks("storyboard/staging/*.md", "") {
		for _, section := range staging.SplitSections(r.readText(lock.Path)) {
			if _, clauseProblems := staging.ParseShot(section.Lines); len(clauseProblems) > 0 && r.isMaintained(lock.Path) {
				problems = append(problems, fault.New(fault.Failed, "%s, shot %.20q: %s", lock.Path, section.Number, clauseProblems[0]).WithHint("The frame ignores that clause. Correct the file, or leave a note on it."))
			}
		}
	}
	return problems, r.err
}
