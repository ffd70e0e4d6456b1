package code

import (
	"bytes"
	"cmp"
	"path"
	"slices"

	"spiral/events"
	"spiral/events/routing"
	"spiral/store/objects"
)

// importGraph is the import graph of one tree. Files are linked through the names that they import and provide, not directly, so
// that switching to another tree updates only the files that differ.
type importGraph struct {
	db           objects.Reader
	classes      Classification
	tree         events.Hash
	moduleByPath map[string]*module
	// moduleByVersion caches the parsed module of each file version.
	moduleByVersion map[fileVersion]*module
	// manifestByPath holds each parsed go.mod and package.json.
	manifestByPath map[string]manifest
	nameByText     map[string]*importName
	// unreadablePaths is the set of files that belong in the graph but could not be read.
	unreadablePaths map[string]bool
	// layoutVersion is incremented whenever the names that a file provides may have changed.
	layoutVersion int
}

// module is one source file in a supported language.
type module struct {
	path string
	// kind is derived from the path alone. See [importGraph.classifyFile] for the inferred kind.
	kind     routing.FileKind
	language *language
	imports  []*importName
	// providedNames is valid only while layoutVersion equals the graph's layoutVersion.
	providedNames []*importName
	layoutVersion int
}

type fileVersion struct {
	path string
	blob events.Hash
}

type importName struct {
	importers []*module
}

func newGraph(db objects.Reader) *importGraph {
	return &importGraph{
		db: db, moduleByVersion: map[fileVersion]*module{}, moduleByPath: map[string]*module{}, manifestByPath: map[string]manifest{},
		nameByText: map[string]*importName{}, unreadablePaths: map[string]bool{}, layoutVersion: 1,
	}
}

// moveToTree switches the graph to tree by applying the diff in files.
func (g *importGraph) moveToTree(tree events.Hash, files []fileDiff) {
	g.tree = tree
	for _, file := range files {
		g.setFile(file.path, file.blob)
	}
}

// setFile sets the content of file, or removes file if blob is zero. An unreadable file is omitted from the graph and recorded
// in g.unreadablePaths.
func (g *importGraph) setFile(file string, blob events.Hash) {
	g.removeFile(file)
	language, readManifest, kind := languages[path.Ext(file)], manifestReaders[path.Base(file)], cmp.Or(g.classes.Overrides.FindKind(file), routing.ClassifyPath(file))
	if path.Base(file) == pythonPackageFile {
		g.layoutVersion++
	}
	if blob.IsZero() || language == nil && readManifest == nil || kind == routing.GeneratedFile && readManifest == nil {
		return
	}
	if readManifest != nil {
		if text, ok := g.readBlob(file, blob); ok {
			g.manifestByPath[file] = readManifest(text)
			g.layoutVersion++
		}
		return
	}
	m := g.moduleByVersion[fileVersion{file, blob}]
	if m == nil {
		text, ok := g.readBlob(file, blob)
		if !ok {
			return
		}
		imports := language.parseImports(file, string(text))
		slices.Sort(imports)
		m = &module{path: file, kind: kind, language: language, imports: g.internNames(slices.Compact(imports))}
		g.moduleByVersion[fileVersion{file, blob}] = m
	}
	for _, name := range m.imports {
		name.importers = append(name.importers, m)
	}
	g.moduleByPath[file] = m
}

func (g *importGraph) readBlob(file string, blob events.Hash) ([]byte, bool) {
	text, err := g.db.Read(blob, objects.BlobType)
	if err != nil {
		g.unreadablePaths[file] = true
	}
	return stripBOM(text), err == nil
}

// stripBOM removes a byte-order mark, which would hide an import on the first line.
func stripBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\ufeff")) }

func (g *importGraph) removeFile(file string) {
	delete(g.unreadablePaths, file)
	if _, ok := g.manifestByPath[file]; ok {
		delete(g.manifestByPath, file)
		g.layoutVersion++
	}
	m := g.moduleByPath[file]
	if m == nil {
		return
	}
	for _, name := range m.imports {
		name.importers = slices.DeleteFunc(name.importers, func(other *module) bool { return other == m })
	}
	delete(g.moduleByPath, file)
}

func (g *importGraph) internNames(texts []string) []*importName {
	names := make([]*importName, len(texts))
	for i, text := range texts {
		if names[i] = g.nameByText[text]; names[i] == nil {
			names[i] = new(importName)
			g.nameByText[text] = names[i]
		}
	}
	return names
}

func (g *importGraph) resolveNames(m *module) []*importName {
	if m.layoutVersion != g.layoutVersion {
		m.providedNames, m.layoutVersion = g.internNames(m.language.listNames(g, m.path)), g.layoutVersion
	}
	return m.providedNames
}

// addKinds sets the kind of each file of change. A file is source code if it is so before or after the change. The change's files
// are overlaid on the graph's tree without deleting any, so that a deleted file keeps its importers.
func (g *importGraph) addKinds(change *routing.Change, files []fileDiff) {
	wasSource := make([]bool, len(change.Files))
	for i, file := range change.Files {
		wasSource[i] = file.Before != "" && g.classifyFile(file.Before) == routing.SourceFile
	}
	defer g.overlayFiles(files)()
	for i := range change.Files {
		file := &change.Files[i]
		if file.Kind = routing.SourceFile; !wasSource[i] {
			file.Kind = g.classifyFile(file.Path)
		}
	}
	change.IsPartial = change.IsPartial || len(g.unreadablePaths) > 0
}

func (g *importGraph) overlayFiles(files []fileDiff) (undo func()) {
	for _, file := range files {
		if !file.blob.IsZero() {
			g.setFile(file.path, file.blob)
		}
	}
	return func() {
		for _, file := range files {
			switch {
			case file.blob.IsZero():
			case file.oldPath == file.path:
				g.setFile(file.path, file.oldBlob)
			default:
				g.setFile(file.path, events.Hash{})
			}
		}
	}
}
