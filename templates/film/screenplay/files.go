package screenplay

import (
	"maps"
	"slices"
	"strings"

	"spiral/events"
)

// The paths of the parts of a draft that are not scenes.
const (
	FrontPath = "script/front.txt"
	OrderPath = "spine/order.txt"
)

const scenePrefix, sceneSuffix = "script/", ".fountain"

// ScenePath returns the path of the named scene.
func ScenePath(name string) string { return scenePrefix + name + sceneSuffix }

// SceneName returns the name of the scene at path. ok is false if path is not a scene file.
func SceneName(path string) (name string, ok bool) {
	name, inScript := strings.CutPrefix(path, scenePrefix)
	name, isFountain := strings.CutSuffix(name, sceneSuffix)
	if !inScript || !isFountain || name == "" || strings.ContainsAny(name, "/\n") {
		return "", false
	}
	return name, true
}

// ParseOrder returns the scene names in the text of an order file.
func ParseOrder(text string) []string {
	var names []string
	for l := range strings.Lines(normalizeSpaces(text)) {
		if name := strings.TrimSpace(l); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// BuildFiles returns the project's files after importing draft. existingFiles must contain the current files under script/ and
// the order file.
//
// An existing scene keeps its name, and a new scene is assigned a name that no existing scene has. A file keeps its bytes if it
// is unchanged in all that the draft's format expresses, and a file that is not part of a draft is returned unchanged. Existing files come first, in the
// order given.
func BuildFiles(draft Draft, existingFiles []events.File) []events.File {
	names := assignSceneNames(draft.Scenes, existingFiles)
	var desiredFiles []events.File
	if draft.FrontMatter != "" {
		desiredFiles = append(desiredFiles, events.File{Path: FrontPath, Text: draft.FrontMatter})
	}
	for i, text := range draft.Scenes {
		desiredFiles = append(desiredFiles, events.File{Path: ScenePath(names[i]), Text: text})
	}
	desiredFiles = append(desiredFiles, events.File{Path: OrderPath, Text: strings.Join(names, "\n") + "\n"})
	return mergeFiles(existingFiles, desiredFiles, draft.Format)
}

func mergeFiles(existingFiles, desiredFiles []events.File, format Format) []events.File {
	pendingTextByPath := make(map[string]string, len(desiredFiles))
	for _, f := range desiredFiles {
		pendingTextByPath[f.Path] = f.Text
	}
	var files []events.File
	for _, f := range existingFiles {
		text, isDesired := pendingTextByPath[f.Path]
		delete(pendingTextByPath, f.Path)
		_, isScene := SceneName(f.Path)
		switch {
		case isDesired && f.Text != text && normalizeFile(f.Text) != text && (f.Path == OrderPath || !isEquivalent(f.Text, text, format)):
			files = append(files, events.File{Path: f.Path, Text: text})
		case isDesired || !isScene && f.Path != FrontPath:
			files = append(files, f)
		}
	}
	for _, f := range desiredFiles {
		if _, isNew := pendingTextByPath[f.Path]; isNew {
			files = append(files, f)
		}
	}
	return files
}

// normalizeFile normalizes text in the same way as Read.
func normalizeFile(text string) string {
	return joinSourceLines(classifyDocument(normalizeText(text)).lines)
}

func assignSceneNames(scenes []string, existingFiles []events.File) []string {
	oldNames, oldTexts := ListScenes(existingFiles)
	newProfiles := buildProfiles(scenes)
	allocator := newNameAllocator(oldNames)
	names := make([]string, len(scenes))
	for i, j := range matchScenes(buildProfiles(oldTexts), newProfiles) {
		if j == unmatched {
			names[i] = allocator.allocateName(newProfiles[i].heading)
		} else {
			names[i] = oldNames[j]
		}
	}
	return names
}

// ListScenes returns the names and texts of the scenes among files, in film order. Scenes missing from the order file come last,
// sorted by name.
func ListScenes(files []events.File) (names, texts []string) {
	var order []string
	textByName := map[string]string{}
	for _, f := range files {
		if name, ok := SceneName(f.Path); ok {
			textByName[name] = f.Text
		} else if f.Path == OrderPath {
			order = ParseOrder(f.Text)
		}
	}
	for _, name := range append(order, slices.Sorted(maps.Keys(textByName))...) {
		if text, ok := textByName[name]; ok {
			names, texts = append(names, name), append(texts, text)
			delete(textByName, name)
		}
	}
	return names, texts
}
