package production

import (
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/sheet"
)

// maxListedItems limits the items that one department's line lists for each verb.
const maxListedItems = 8

// need is one thing that a department supplies.
type need struct{ department, name string }

const locationsDepartment, voicesDepartment = "Locations", "Voices"

func (s *Scene) listNeeds() (needs []need) {
	if s.IsOmitted {
		return nil
	}
	needs = append(needs, need{locationsDepartment, sheet.CollapseSpaces(string(s.Setting) + " " + s.Location + " - " + string(s.Period))})
	for _, name := range s.Voices {
		needs = append(needs, need{voicesDepartment, name})
	}
	for _, element := range s.Elements {
		needs = append(needs, need{string(element.Category), element.Name})
	}
	return needs
}

// formatLabel returns the scene's number if the script gives it. Otherwise it returns the name, because positions differ between drafts.
func (s *Scene) formatLabel() string {
	if s.IsNumbered {
		return s.Number
	}
	return s.Name
}

// DescribeChanges returns one line for each department whose work differs between two drafts. It returns nil if oldFiles has no scene.
func DescribeChanges(oldFiles, newFiles []events.File) (lines []string) {
	oldFilm, newFilm := ReadFilm(oldFiles), ReadFilm(newFiles)
	if len(oldFilm.Scenes) == 0 {
		return nil
	}
	lines = appendLine(lines, "Schedule", describeScheduleChanges(oldFilm, newFilm)...)
	addedNeeds, droppedNeeds := subtractNeeds(newFilm, oldFilm), subtractNeeds(oldFilm, newFilm)
	departments := []string{locationsDepartment, voicesDepartment}
	for _, category := range breakdown.ListCategories() {
		departments = append(departments, string(category))
	}
	for _, department := range departments {
		lines = appendLine(lines, department, formatClause("adds", addedNeeds.listItems(department)), formatClause("drops", droppedNeeds.listItems(department)))
	}
	return lines
}

func (f *Film) indexScenesToShoot() map[string]*Scene {
	sceneByName := map[string]*Scene{}
	for _, scene := range f.ListScenesToShoot() {
		sceneByName[scene.Name] = scene
	}
	return sceneByName
}

func describeScheduleChanges(oldFilm, newFilm *Film) []string {
	oldSceneByName, newSceneByName := oldFilm.indexScenesToShoot(), newFilm.indexScenesToShoot()
	var addedScenes, droppedScenes, revisedScenes []string
	for _, scene := range newFilm.ListScenesToShoot() {
		switch oldScene := oldSceneByName[scene.Name]; {
		case oldScene == nil:
			addedScenes = append(addedScenes, fmt.Sprintf("%s (%s)", scene.formatLabel(), breakdown.FormatEighths(scene.Eighths)))
		case oldScene.Eighths != scene.Eighths:
			revisedScenes = append(revisedScenes, fmt.Sprintf("%s (%s to %s)", scene.formatLabel(), breakdown.FormatEighths(oldScene.Eighths), breakdown.FormatEighths(scene.Eighths)))
		case oldScene.script != scene.script:
			revisedScenes = append(revisedScenes, scene.formatLabel())
		}
	}
	for _, scene := range oldFilm.ListScenesToShoot() {
		if newSceneByName[scene.Name] == nil {
			droppedScenes = append(droppedScenes, fmt.Sprintf("%s (%s)", scene.formatLabel(), breakdown.FormatEighths(scene.Eighths)))
		}
	}
	clauses := []string{formatClause("adds", addedScenes), formatClause("drops", droppedScenes), formatClause("revises", revisedScenes)}
	if oldEighths, newEighths := SumEighths(oldFilm.Scenes), SumEighths(newFilm.Scenes); oldEighths != newEighths {
		clauses = append(clauses, fmt.Sprintf("%s pages become %s", breakdown.FormatEighths(oldEighths), breakdown.FormatEighths(newEighths)))
	}
	return clauses
}

// needDifference lists the needs that one draft has in some scenes and another draft lacks there.
type needDifference struct {
	needs        []need
	labelsByNeed map[need][]string
}

func subtractNeeds(film, otherFilm *Film) needDifference {
	difference, otherSceneByName := needDifference{labelsByNeed: map[need][]string{}}, otherFilm.indexScenesToShoot()
	for _, scene := range film.Scenes {
		var otherNeeds []need
		if otherScene := otherSceneByName[scene.Name]; otherScene != nil {
			otherNeeds = otherScene.listNeeds()
		}
		for _, n := range scene.listNeeds() {
			if slices.Contains(otherNeeds, n) {
				continue
			}
			if difference.labelsByNeed[n] == nil {
				difference.needs = append(difference.needs, n)
			}
			difference.labelsByNeed[n] = append(difference.labelsByNeed[n], scene.formatLabel())
		}
	}
	return difference
}

func (d needDifference) listItems(department string) (items []string) {
	for _, n := range d.needs {
		if n.department == department {
			items = append(items, n.name+" ("+joinItems(d.labelsByNeed[n])+")")
		}
	}
	return items
}

func joinItems(items []string) string {
	if len(items) > maxListedItems {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:maxListedItems], ", "), len(items)-maxListedItems)
	}
	return strings.Join(items, ", ")
}

func formatClause(verb string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return verb + " " + joinItems(items)
}

// appendLine appends the department's line to lines, unless every clause is empty.
func appendLine(lines []string, department string, clauses ...string) []string {
	if clauses = slices.DeleteFunc(clauses, func(clause string) bool { return clause == "" }); len(clauses) == 0 {
		return lines
	}
	return append(lines, department+": "+strings.Join(clauses, "; "))
}
