package edit

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"path"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/lazy"
	"spiral/harness/assets"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
)

// view is the angle from which a reference image shows an entity.
type view string

const (
	frontView view = "front"
	sideView  view = "side"
	backView  view = "back"
	// soleView is the only view of a prop or a set.
	soleView view = ""
)

// entity is a person, a prop or a set that has a sheet.
type entity struct {
	name, path string
	kind       artifact.EntityKind
}

func (e *entity) primaryView() view {
	if e.kind == artifact.CastEntity {
		return frontView
	}
	return soleView
}

// formatAssetName returns the asset name of a generated view, such as references/cast/noor/front or references/props/mitten.
func (e *entity) formatAssetName(selectedView view) string {
	return path.Join(assets.ReferencePrefix, path.Base(string(e.kind)), strings.TrimSuffix(path.Base(e.path), ".md"), string(selectedView))
}

func (e *entity) buildReference(selectedView view) assets.ReferenceOrder {
	role := map[artifact.EntityKind]string{artifact.CastEntity: string(selectedView) + " view", artifact.PropEntity: "the prop", artifact.SetEntity: "the set, empty"}[e.kind]
	return assets.ReferenceOrder{Name: e.formatAssetName(selectedView), Label: e.name + ", " + role}
}

// listEntities returns the entities that shot shows and that have a sheet, most important first: the cast, the props and the set,
// except that a detail starts with its props and a wide shot ranks its set above its props.
func (r *reader) listEntities(shot *artifact.Shot) (entities []entity) {
	if shot.Text != "" {
		return nil
	}
	var cast []entity
	for _, name := range shot.Cast {
		if sheetPath, hasSheet := r.castPathByName[strings.ToUpper(name)]; hasSheet {
			cast = append(cast, entity{strings.ToUpper(name), sheetPath, artifact.CastEntity})
		}
	}
	findDesigns := func(find func(string) *artifact.Entity, names ...string) (designs []entity) {
		for _, name := range names {
			if design := find(name); design != nil {
				designs = append(designs, entity{design.Name, design.Path, design.Kind})
			}
		}
		return designs
	}
	props, set := findDesigns(r.designs.Find, shot.Props...), findDesigns(r.designs.FindLocation, shot.Location)
	rankedEntities := slices.Concat(cast, props, set)
	if isDetail(shot) {
		rankedEntities = slices.Concat(props, cast, set)
	} else if rankWidth(shot) >= wideRank {
		rankedEntities = slices.Concat(cast, set, props)
	}
	for _, candidate := range rankedEntities {
		if !slices.Contains(entities, candidate) {
			entities = append(entities, candidate)
		}
	}
	return entities
}

const wideRank = 2

// rankWidth ranks how much of its set shot shows. The rank is zero if the shot shows too little to be a reference for the set.
func rankWidth(shot *artifact.Shot) int {
	switch {
	case shot.Text != "" || isDetail(shot) || isCloseUp(shot) || shot.Framing == "cutaway":
		return 0
	case strings.Contains(shot.Framing, "wide") || shot.Framing == "group shot":
		return wideRank
	}
	return 1
}

var (
	backViewPattern  = lazy.Regexp(`(?i)\bback (half )?(turned|to )|\bfrom behind\b|\b(past|over) .*\bshoulder\b|\b(facing|turned|walking) away\b`)
	clauseEndPattern = lazy.Regexp(`[;,]`)
)

// selectSecondView returns backView if shot shows the named person from behind, and otherwise sideView.
func selectSecondView(shot *artifact.Shot, name string) view {
	if shot.Framing == "over-the-shoulder" && slices.IndexFunc(shot.Cast, func(castName string) bool { return strings.EqualFold(castName, name) }) == 1 {
		return backView
	}
	// A clause is about the last person that the composition has named.
	isAboutPerson := false
	for _, clause := range clauseEndPattern().Split(shot.Composition, -1) {
		if upperCaseClause := strings.ToUpper(clause); slices.ContainsFunc(shot.Cast, func(castName string) bool { return breakdown.MentionsName(upperCaseClause, strings.ToUpper(castName)) }) {
			isAboutPerson = breakdown.MentionsName(upperCaseClause, name)
		}
		if isAboutPerson && backViewPattern().MatchString(clause) {
			return backView
		}
	}
	return sideView
}

// selection is the reference images of one frame or clip.
type selection struct {
	references []assets.ReferenceOrder
	// labelledNames lists the entities whose first reference was generated from their sheet.
	labelledNames []string
}

// selectReferences returns at most limit references for shot, in this order: the files attached to the shot, one image of each
// entity, the files attached to the scene or the bible, earlierFrame unless it is zero, and further images of the entities.
func (p *picturePlanner) selectReferences(shot sceneShot, earlierFrame assets.ReferenceOrder, limit int) (result selection) {
	references, entities := p.listImportedReferences("THIS SHOT", shot.path), p.listEntities(&shot.Shot)
	var secondaryReferences []assets.ReferenceOrder
	for i := range entities {
		subject := &entities[i]
		if importedReferences := p.listImportedReferences(subject.name, subject.path); len(importedReferences) > 0 {
			references, secondaryReferences = append(references, importedReferences[0]), append(secondaryReferences, importedReferences[1:]...)
			continue
		}
		if p.referenceDepartment == "" {
			continue
		}
		primaryReference := subject.buildReference(subject.primaryView())
		// A person's replacement may show less than the sheet describes, so the prompt keeps the full description.
		if namedAsset := p.GetNamedAsset(primaryReference.Name); len(references) < limit && (!namedAsset.ByPerson || !namedAsset.IsUsable()) {
			result.labelledNames = append(result.labelledNames, subject.name)
		}
		references = append(references, primaryReference)
		if subject.kind == artifact.CastEntity && p.hasDerivedViews && !isDetail(&shot.Shot) {
			secondaryReferences = append(secondaryReferences, subject.buildReference(selectSecondView(&shot.Shot, subject.name)))
		}
	}
	references = slices.Concat(references,
		p.listImportedReferences("THIS SCENE", artifact.LightPath.Expand(shot.scene), artifact.ScriptPath.Expand(shot.scene)),
		p.listImportedReferences("STYLE of the film", artifact.BiblePath))
	if earlierFrame.Name != "" {
		references = append(references, earlierFrame)
	}
	references = append(references, secondaryReferences...)
	result.references = references[:max(min(len(references), limit), 0)]
	return result
}

// listImportedReferences returns the files that people attached to the artifacts at paths.
func (r *reader) listImportedReferences(subject string, paths ...string) (references []assets.ReferenceOrder) {
	for _, artifactPath := range paths {
		for _, name := range r.importedNamesByPath[artifactPath] {
			references = append(references, assets.ReferenceOrder{Name: name, Label: fmt.Sprintf("%s, supplied image %d", subject, len(references)+1)})
		}
	}
	return references
}

// CheckReferencePath returns an error unless frames receive the reference files of the artifact at artifactPath.
func CheckReferencePath(artifactPath string) error {
	kind := artifact.EntityKind(path.Dir(artifactPath) + "/")
	_, isShot := artifact.ShotPaths.Match(artifactPath)
	_, isLighting := artifact.LightPath.Match(artifactPath)
	_, isScript := artifact.ScriptPath.Match(artifactPath)
	if isShot || isLighting || isScript || artifactPath == artifact.BiblePath || kind == artifact.CastEntity || kind == artifact.PropEntity || kind == artifact.SetEntity {
		return nil
	}
	err := fault.New(fault.Failed, "no frame is generated from %s, so a reference for it would never be sent", artifactPath)
	if artifactPath == artifact.LocationsPath {
		return err.WithHint("Specify the sheet of one set, %sNAME.md.", artifact.SetEntity)
	}
	return err.WithHint("Specify a sheet in %s, %s or %s, a shot, a scene's file in look/scenes/ or script/, or %s for the style.",
		artifact.CastEntity, artifact.PropEntity, artifact.SetEntity, artifact.BiblePath)
}

// listReferenceOrders returns the orders for the primary view of each entity that a shot shows, and for each other view that a
// frame or a clip receives. An entity with a person's reference files has no orders.
func (p *picturePlanner) listReferenceOrders() (orders []assets.Order) {
	if p.referenceDepartment == "" {
		return nil
	}
	var entities []entity
	selectedNames, limit := map[string]bool{}, max(p.Capabilities("camera", events.Image).MaxReferences, p.Capabilities("unit", events.Image).MaxReferences)
	for _, shot := range p.shots {
		entities = append(entities, p.listEntities(&shot.Shot)...)
		stillSelection := p.selectReferences(shot, p.earlierFrameByPath[shot.path], limit)
		for _, reference := range slices.Concat(stillSelection.references, p.selectClipReferences(shot).references) {
			selectedNames[reference.Name] = true
		}
	}
	slices.SortFunc(entities, func(a, b entity) int { return cmp.Compare(a.path, b.path) })
	for _, subject := range slices.Compact(entities) {
		for _, selectedView := range []view{subject.primaryView(), sideView, backView} {
			if len(p.importedNamesByPath[subject.path]) == 0 && (selectedView == subject.primaryView() || selectedNames[subject.formatAssetName(selectedView)]) {
				orders = append(orders, p.buildReferenceOrder(&subject, selectedView))
			}
		}
	}
	return orders
}

// referenceSize is the length in pixels of a reference image's shorter side.
const referenceSize = 1024

func (p *picturePlanner) buildReferenceOrder(subject *entity, selectedView view) assets.Order {
	prompt := p.composeReferencePrompt(subject, selectedView)
	order := assets.Order{
		Name: subject.formatAssetName(selectedView), Department: p.referenceDepartment, Gate: preproduction, Target: subject.path,
		LockPaths: []string{subject.path, artifact.BiblePath}, IsIntermediate: true, NeedsApproval: true, Review: assets.Review{Expectation: prompt},
		Recipe: newPictureRecipe(events.Image, prompt, subject.name),
	}
	order.Recipe.Parameters.Width, order.Recipe.Parameters.Height = referenceSize, referenceSize
	switch subject.kind {
	case artifact.CastEntity:
		order.Recipe.Parameters.Height = referenceSize * 3 / 2
	case artifact.SetEntity:
		order.Recipe.Parameters.Width = referenceSize * 3 / 2
	}
	if selectedView != subject.primaryView() {
		order.References = []assets.ReferenceOrder{subject.buildReference(subject.primaryView())}
	}
	return order
}

// newPictureRecipe returns a recipe whose seed is derived from seedText. The prompt ends with a newline, since the pipeline appends
// the reason of a rejection as another line.
func newPictureRecipe(tool events.MediaTool, prompt, seedText string) events.Recipe {
	return events.Recipe{Tool: tool, Prompt: prompt + "\n", Seed: int64(crc32.ChecksumIEEE([]byte(seedText))>>2) + 1}
}
