// Package artifact defines the typed form of each film artifact that another department reads.
//
// The Read functions accept free-form text from a model or a person, and leave unparseable fields at zero. The departments'
// skills describe the same formats.
package artifact

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/lazy"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// Paths of the artifacts that apply to the whole film.
const (
	BriefPath        = "brief/brief.md"
	TermsPath        = "brief/terms.md"
	RequirementsPath = "brief/requirements.md"
	RosterPath       = "brief/roster.md"
	VerdictsPath     = "brief/verdicts.md"
	TreatmentPath    = "treatment/treatment.md"
	OutlinePath      = "spine/outline.md"
	BiblePath        = "look/bible.md"
	LocationsPath    = "look/locations.md"
	CastDirectory    = "characters/cast/"
	CutPath          = "cut/cut.md"
)

// Path patterns of the per-scene artifacts.
const (
	ScriptPath      config.Pattern = "script/{scene}.fountain"
	BreakdownPath   config.Pattern = "brief/breakdown/{scene}/sheet.md"
	OneLinerPath    config.Pattern = "brief/breakdown/{scene}/line.md"
	SetPath         config.Pattern = "brief/breakdown/{scene}/set.md"
	CastSheetPath   config.Pattern = "brief/breakdown/{scene}/cast.md"
	LightPath       config.Pattern = "look/scenes/{scene}.md"
	PerformancePath config.Pattern = "characters/scenes/{scene}.md"
	SpellingsPath   config.Pattern = "characters/cast/spellings/{scene}.md"
	RecordPath      config.Pattern = "continuity/scenes/{scene}.md"
	StatePath       config.Pattern = "continuity/state/{scene}.md"
	ReportPath      config.Pattern = "continuity/reports/{scene}.md"
	ShotPaths       config.Pattern = "shots/{scene}/*.md"
	// OmittedPath stands in for the shots of an omitted scene, so that the gate that requires them can close.
	OmittedPath config.Pattern = "shots/{scene}/omitted.txt"
	CuesPath    config.Pattern = "sound/{scene}.md"
	TakePaths   config.Pattern = "takes/{scene}/*.md"
	TakeLogPath config.Pattern = "takes/{scene}/log.md"
)

// SceneNumberKey is the field that has a shooting script's scene number, in each artifact of a numbered scene.
const SceneNumberKey = "Scene number"

// SceneSheet is one scene's artifact.
type SceneSheet struct {
	Scene string
	sheet.Sheet
}

// ListInFilmOrder returns the scenes of the files that match pattern, in film order. Scenes missing from the order file come last,
// sorted by name.
func ListInFilmOrder(files []events.File, pattern config.Pattern) (scenes []string) {
	var sceneOrder []string
	for _, file := range files {
		if scene, ok := pattern.Match(file.Path); ok {
			scenes = append(scenes, scene)
		} else if file.Path == screenplay.OrderPath {
			sceneOrder = sheet.RemoveDuplicates(screenplay.ParseOrder(file.Text))
		}
	}
	// Assign negative ranks to the scenes in sceneOrder, so that unlisted scenes, whose rank is zero, sort last.
	rankByScene := map[string]int{}
	for i, scene := range sceneOrder {
		rankByScene[scene] = i - len(sceneOrder)
	}
	slices.SortFunc(scenes, func(a, b string) int { return cmp.Or(cmp.Compare(rankByScene[a], rankByScene[b]), cmp.Compare(a, b)) })
	return scenes
}

// ParseInFilmOrder parses the files that match pattern, in the order of ListInFilmOrder.
func ParseInFilmOrder(files []events.File, pattern config.Pattern) (sheets []SceneSheet) {
	textByPath := make(map[string]string, len(files))
	for _, file := range files {
		textByPath[file.Path] = file.Text
	}
	for _, scene := range ListInFilmOrder(files, pattern) {
		sheets = append(sheets, SceneSheet{scene, sheet.Parse(textByPath[pattern.Expand(scene)])})
	}
	return sheets
}

// HasEveryReport reports whether files has a scene, and the report of the shots of each scene.
func HasEveryReport(files []events.File) bool {
	scenes, reportedScenes := ListInFilmOrder(files, ScriptPath), ListInFilmOrder(files, ReportPath)
	return len(scenes) > 0 && len(sheet.RemoveDuplicates(slices.Concat(reportedScenes, scenes))) == len(reportedScenes)
}

const maxStemLength = 40

// reservedNamePattern matches Windows device names, and the instruction files of coding agents.
var reservedNamePattern = lazy.Regexp(`^(con|prn|aux|nul|com\d|lpt\d|agents|claude|gemini)$`)

// FileStem converts a character's name to a safe file name stem. Different names may have the same stem.
func FileStem(name string) string {
	hyphenatedName := strings.Join(sheet.SplitWords(strings.ReplaceAll(norm.NFKC.String(name), "'", "")), "-")
	letters := slices.DeleteFunc([]rune(hyphenatedName), func(r rune) bool { return r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	stem := norm.NFC.String(strings.Trim(string(letters[:min(len(letters), maxStemLength)]), "-"))
	if stem == "" || reservedNamePattern().MatchString(stem) {
		return strings.TrimPrefix(stem+"-part", "-")
	}
	return stem
}
