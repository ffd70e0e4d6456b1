package view

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"spiral/events/query"
	"spiral/render/board"
	"spiral/templates/film/artifact"
	"spiral/templates/film/screenplay"
)

// Label returns the display name of file, such as "Car Deck · Shot 04".
func (Film) Label(t query.Timeline, file string) string {
	if scene, name := classifyPath(file); scene != "" {
		r := artifactReader{Timeline: t}
		return sceneDisplayName(scene, r.readHeading(scene).Text) + " · " + name
	}
	for kind, name := range map[artifact.EntityKind]string{artifact.CastEntity: "Cast", artifact.PropEntity: "Prop", artifact.SetEntity: "Set"} {
		if entity, ok := strings.CutPrefix(file, string(kind)); ok && entity != "" {
			return name + " · " + board.PathLabel(entity)
		}
	}
	return cmp.Or(map[string]string{
		artifact.BriefPath: "The brief", artifact.TermsPath: "The terms", artifact.TreatmentPath: "The treatment", artifact.OutlinePath: "The outline",
		artifact.BiblePath: "The look bible", artifact.LocationsPath: "The locations", artifact.CutPath: "The cut", artifact.CastDirectory: "The cast",
		screenplay.OrderPath: "The scene order", screenplay.FrontPath: "The title page", "script/": "The script",
		artifact.RequirementsPath: "The requirements", artifact.VerdictsPath: "The verdicts", string(artifact.PropEntity): "The props", string(artifact.SetEntity): "The sets",
		"continuity/state/": "The state of each scene",
	}[file], board.PathLabel(file))
}

// readHeading returns the heading of scene. It parses only the first line, since a scene can be long.
func (r *artifactReader) readHeading(scene string) screenplay.Heading {
	firstLine, _, _ := strings.Cut(strings.TrimSpace(r.readText(screenplay.ScenePath(scene))), "\n")
	return screenplay.ParseScene(firstLine + "\n").Heading
}

// sceneDisplayName converts a scene's unique file name to title case, restoring the apostrophes from heading.
func sceneDisplayName(scene, heading string) string {
	headingWords := strings.FieldsFunc(strings.ToLower(heading), func(r rune) bool { return !unicode.IsLetter(r) && r != '\'' && r != '’' })
	words := strings.Split(scene, "-")
	for i, word := range words {
		if j := slices.IndexFunc(headingWords, func(headingWord string) bool {
			return strings.ReplaceAll(strings.ReplaceAll(headingWord, "'", ""), "’", "") == word
		}); j >= 0 {
			word = headingWords[j]
		}
		if i == 0 || !slices.Contains([]string{"a", "and", "at", "by", "in", "of", "on", "the", "to"}, word) {
			word = board.PathLabel(word)
		}
		words[i] = word
	}
	return strings.Join(words, " ")
}

// formatCaption returns a caption such as "exterior · night".
func formatCaption(heading screenplay.Heading) string {
	setting := map[screenplay.Setting]string{screenplay.Interior: "interior", screenplay.Exterior: "exterior", screenplay.InteriorExterior: "in and out"}[heading.Setting]
	return strings.ToLower(strings.Trim(setting+" · "+heading.Time, " ·"))
}
