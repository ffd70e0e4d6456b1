package loadtest

import (
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/templates/film/artifact"
)

func isStoryboardPath(path string) bool { return strings.HasPrefix(path, "storyboard/") }

// shapeCountByKind gives each drawing about the size of one that a language model writes.
var shapeCountByKind = map[artifact.EntityKind]int{artifact.CastEntity: 34, artifact.PropEntity: 15, artifact.SetEntity: 85}

// writeDrawing returns an SVG that is valid for any kind of entity. It depends on the entity's description.
func (j *job) writeDrawing() bundle.Answer {
	shape := fmt.Sprintf("<path d='M0 0H800V600H400Q200 580 120 540Q40 420 0 300Z' fill='#%.6s'/>\n", events.NewKey(j.readText(artifact.DrawingOrderPath.Expand(j.Subject))).String())
	text := "<svg xmlns='http://www.w3.org/2000/svg' data-height='170' data-skin='tan' data-sleeves='grey' data-legs='black'>\n" +
		"<g id='head'>" + shape + "</g><g id='torso'>" + strings.Repeat(shape, shapeCountByKind[artifact.ReadDrawingKind(j.Target)]) + "</g></svg>\n"
	return bundle.Answer{Files: []events.File{{Path: j.Target, Text: text}}}
}

func (j *job) writeStaging() bundle.Answer {
	var text strings.Builder
	sceneFiles := slices.DeleteFunc(j.listFiles(), func(file events.File) bool { return !artifact.ShotPaths.MatchesSubject(file.Path, j.Subject) })
	for _, shot := range artifact.ReadShots(sceneFiles) {
		fmt.Fprintf(&text, "## %s\n", shot.Number)
		for i, name := range shot.Cast {
			fmt.Fprintf(&text, "- %s: x %d; faces right; pose stand; mood worried; looks down; left pocket; right chest fist\n", name, 360+70*i)
		}
		for _, name := range shot.Props {
			fmt.Fprintf(&text, "- %s: x 320; height 90\n", name)
		}
		fmt.Fprintf(&text, "- Frame: %s\n", strings.Join(slices.Concat(shot.Cast, shot.Props), ", "))
		for _, name := range shot.Cast[:min(len(shot.Cast), 1)] {
			fmt.Fprintf(&text, "- End %s: mood smile; looks ahead; right offer open\n", name)
		}
	}
	return bundle.Answer{Files: []events.File{{Path: j.Target, Text: text.String()}}}
}
