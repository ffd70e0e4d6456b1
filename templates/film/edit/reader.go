// Package edit derives the required picture and sound assets from the film's artifacts, and assembles those assets into the cut.
package edit

import (
	"cmp"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"spiral/events"
	"spiral/events/config"
	"spiral/harness/assets"
	"spiral/templates/film/artifact"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// reader reads and caches artifacts, and records its first error.
type reader struct {
	assets.Project
	storyboardCache
	err         error
	sheetByPath map[string]sheet.Sheet
	// castPathByName maps each part's name to the path of its sheet.
	castPathByName   map[string]string
	styleIndexByName map[string]int
	// importedNamesByPath lists the reference files that people attached to each artifact.
	importedNamesByPath map[string][]string
	// designs has the sheets of the sets and props.
	designs *artifact.Entities
	// introductionByName and appearanceByName cache the results of findIntroduction and describeAppearance.
	introductionByName, appearanceByName map[string]string
	// speechesByScene caches the results of listDirectedSpeeches.
	speechesByScene map[string][]artifact.Line
}

func newReader(project assets.Project) *reader {
	r := &reader{Project: project, sheetByPath: map[string]sheet.Sheet{}, castPathByName: map[string]string{}, introductionByName: map[string]string{}, appearanceByName: map[string]string{}}
	for lock := range r.ListLocksUnder(artifact.CastDirectory) {
		if !strings.Contains(strings.TrimPrefix(lock.Path, artifact.CastDirectory), "/") {
			r.castPathByName[strings.ToUpper(r.readSheet(lock.Path).Title)] = lock.Path
		}
	}
	var designFiles []events.File
	for _, kind := range []artifact.EntityKind{artifact.PropEntity, artifact.SetEntity} {
		for lock := range r.ListLocksUnder(string(kind)) {
			designFiles = append(designFiles, events.File{Path: lock.Path, Text: r.readText(lock.Path)})
		}
	}
	r.designs = artifact.ReadEntities(designFiles)
	r.assignStyleIndexes()
	r.speechesByScene = map[string][]artifact.Line{}
	r.importedNamesByPath = map[string][]string{}
	for namedAsset := range r.ListAssets(assets.ReferencePrefix) {
		if namedAsset.IsReference && namedAsset.IsUsable() && namedAsset.Asset.Format.IsImage() {
			r.importedNamesByPath[namedAsset.Target] = append(r.importedNamesByPath[namedAsset.Target], namedAsset.Name)
		}
	}
	return r
}

// styleCount is the number of distinct character styles in the builtin tools.
const styleCount = 11

// assignStyleIndexes assigns each part a unique style index. The index is a hash of the name, so it changes only when a part
// with higher billing collides with it.
func (r *reader) assignStyleIndexes() {
	getBillingRank := func(name string) int {
		return -slices.Index([]string{"supporting", "lead"}, strings.ToLower(r.readSheet(r.castPathByName[name]).Get("Part")))
	}
	r.styleIndexByName = map[string]int{}
	usedIndexes := map[int]bool{}
	for i, name := range slices.SortedFunc(maps.Keys(r.castPathByName), func(a, b string) int { return cmp.Or(getBillingRank(a)-getBillingRank(b), cmp.Compare(a, b)) }) {
		base, slot := i/styleCount*styleCount, int(crc32.ChecksumIEEE([]byte(name))%styleCount)
		for usedIndexes[base+slot] {
			slot = (slot + 4) % styleCount
		}
		r.styleIndexByName[name], usedIndexes[base+slot] = base+slot, true
	}
}

func (r *reader) readText(path string) string {
	text, err := r.ReadText(r.GetLock(path).Blob)
	r.err = cmp.Or(r.err, err)
	return config.DecodeText([]byte(text))
}

func (r *reader) readSheet(path string) sheet.Sheet {
	if _, isCached := r.sheetByPath[path]; !isCached {
		r.sheetByPath[path] = sheet.Parse(r.readText(path))
	}
	return r.sheetByPath[path]
}

func (r *reader) castSheetPath(name string) string {
	return cmp.Or(r.castPathByName[strings.ToUpper(name)], artifact.CastDirectory+artifact.FileStem(name)+".md")
}

// frameSize returns the dimensions of a picture whose longer side is at most longSide.
func (r *reader) frameSize(longSide int) (width, height int) {
	return cmp.Or(artifact.ReadAspect(r.readSheet(artifact.BiblePath).Get("Aspect ratio", "Aspect")), artifact.Flat).ComputeFrameSize(longSide)
}

// sceneShot is a shot with its scene and path.
type sceneShot struct {
	artifact.Shot
	scene, path string
}

func (r *reader) readShot(scene, number string) sceneShot {
	path := "shots/" + scene + "/" + number + ".md"
	return sceneShot{artifact.ReadShot(events.File{Path: path, Text: r.readText(path)}), scene, path}
}

// listShotNumbers returns the scene names and the shot numbers of each scene.
func (r *reader) listShotNumbers() (sceneNames []string, numbersByScene map[string][]string) {
	numbersByScene = map[string][]string{}
	for lock := range r.ListMatchingLocks("shots/*/*.md", "") {
		scene, file, _ := strings.Cut(strings.TrimPrefix(lock.Path, "shots/"), "/")
		sceneNames, numbersByScene[scene] = append(sceneNames, scene), append(numbersByScene[scene], strings.TrimSuffix(file, ".md"))
	}
	return slices.Compact(sceneNames), numbersByScene
}

// sortInFilmOrder returns scenes in the order of the film.
func (r *reader) sortInFilmOrder(scenes []string) []string {
	files := []events.File{{Path: screenplay.OrderPath, Text: r.readText(screenplay.OrderPath)}}
	for _, scene := range scenes {
		files = append(files, events.File{Path: artifact.ScriptPath.Expand(scene)})
	}
	return artifact.ListInFilmOrder(files, artifact.ScriptPath)
}

// TakeName returns the asset name of a shot's still.
func TakeName(scene, number string) string { return "takes/" + scene + "/" + number }

// KeyframeName returns the asset name of a scene's opening frame.
func KeyframeName(scene string) string { return "previs/" + scene }

func (s *sceneShot) takeName() string { return TakeName(s.scene, s.Number) }

// describeAppearance returns the text of a part's sheet, without the counts and lists that change with every script edit.
func (r *reader) describeAppearance(name string) string {
	if appearance, found := r.appearanceByName[name]; found {
		return appearance
	}
	excludedKeys := []string{"part", "speeches", "speaks in", "silent in", "only heard in", "also cued as", "also called", "ruling", "voice", "voice id"}
	var descriptionLines []string
	for line := range strings.Lines(r.readText(r.castSheetPath(name))) {
		line = strings.TrimSpace(line)
		if field, _ := sheet.ParseField(line); strings.EqualFold(field.Key, "Introduced") {
			descriptionLines = append(descriptionLines, r.findIntroduction(name))
		} else if line != "" && line[0] != '#' && !slices.Contains(excludedKeys, strings.ToLower(field.Key)) {
			descriptionLines = append(descriptionLines, strings.TrimPrefix(line, "- "))
		}
	}
	r.appearanceByName[name] = strings.Join(descriptionLines, "; ")
	return r.appearanceByName[name]
}

// findIntroduction returns the script's first description of a part. If one sentence introduces several parts, it returns only
// this part's portion.
func (r *reader) findIntroduction(name string) string {
	if introduction, found := r.introductionByName[name]; found {
		return introduction
	}
	sentence := r.readSheet(r.castSheetPath(name)).Get("Introduced")
	index, start, end := indexOfName(sentence, name), 0, len(sentence)
	for otherName := range r.castPathByName {
		switch otherIndex := indexOfName(sentence, otherName); {
		case index < 0 || otherIndex < 0 || strings.Contains(name, otherName) || strings.Contains(otherName, name):
		case otherIndex < index:
			start = index
		default:
			end = min(end, otherIndex)
		}
	}
	r.introductionByName[name] = strings.TrimSpace(sentence[start:end])
	return r.introductionByName[name]
}

// indexOfName returns the index of name in sentence where no letter follows it, or -1.
func indexOfName(sentence, name string) int {
	for index := range sentence {
		after, found := strings.CutPrefix(sentence[index:], name)
		if nextRune, _ := utf8.DecodeRuneInString(after); found && name != "" && !unicode.IsLetter(nextRune) {
			return index
		}
	}
	return -1
}
