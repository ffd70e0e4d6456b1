package view

import (
	"cmp"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/lazy"
	"spiral/events/query"
	"spiral/templates/film/artifact"
	"spiral/templates/film/screenplay"
)

// BuildOutline returns a section for each scene, in film order.
func (film Film) BuildOutline(t query.Timeline) (query.Outline, error) {
	r, outline := artifactReader{Timeline: t}, query.Outline{Title: strings.Trim(film.Title(t), "_* "), SectionNoun: "scene"}
	var shotCount int
	var totalLength artifact.Seconds
	for i, scene := range r.listScenes() {
		heading := r.readHeading(scene)
		section := query.Section{
			Subject: scene, Path: screenplay.ScenePath(scene), Title: cmp.Or(heading.Number, strconv.Itoa(i+1)) + " " + cmp.Or(heading.Text, sceneDisplayName(scene, "")),
		}
		var length artifact.Seconds
		for _, shot := range r.readShots(scene) {
			section.ImagePaths, length = append(section.ImagePaths, artifact.ShotPath(scene, shot.Number)), length+shot.Duration
		}
		if len(section.ImagePaths) > 0 {
			section.Caption = formatShotCount(len(section.ImagePaths), length)
		}
		outline.Sections, shotCount, totalLength = append(outline.Sections, section), shotCount+len(section.ImagePaths), totalLength+length
	}
	if len(outline.Sections) > 0 {
		outline.Caption = "A film in " + events.FormatCount(len(outline.Sections), "scene")
	}
	if shotCount > 0 {
		outline.Caption += " and " + formatShotCount(shotCount, totalLength)
	}
	return outline, r.err
}

func formatShotCount(count int, length artifact.Seconds) string {
	return events.FormatCount(count, "shot") + ", " + length.FormatClock()
}

// rulingPattern captures the subject in the path of a ruling, without the hash that makes the name unique.
var rulingPattern = lazy.Regexp(`^rulings/(.+)-[0-9a-f]{8}\.md$`)

// ClassifyPath returns the scene that file belongs to and its name within that scene, or else only its label.
func (film Film) ClassifyPath(t query.Timeline, file string) (scene, label string) {
	if scene, isStaging := artifact.StagingPath.Match(file); isStaging {
		return scene, "Staging"
	}
	if match := rulingPattern().FindStringSubmatch(file); match != nil {
		return "", "Ruling " + strings.NewReplacer("-", " ", "/", " ").Replace(match[1])
	}
	if scene, label = classifyPath(file); scene == "" {
		label = film.Label(t, file)
	}
	return scene, label
}
