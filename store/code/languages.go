package code

import (
	"go/parser"
	"go/token"
	"path"
	"strconv"
	"strings"
)

// language defines the dependencies between files: a file depends on another if it imports a name that the other provides. Each
// name has a prefix, such as "go:", so that names of different languages never match.
type language struct {
	parseImports func(file, text string) []string
	listNames    func(g *importGraph, file string) []string
}

var (
	golang     = &language{parseGoImports, listGoNames}
	javascript = &language{parseScriptImports, listScriptNames}
	python     = &language{parsePythonImports, listPythonNames}

	languages = map[string]*language{
		".go": golang, ".py": python, ".pyi": python,
		".js": javascript, ".jsx": javascript, ".mjs": javascript, ".cjs": javascript, ".vue": javascript, ".svelte": javascript,
		".ts": javascript, ".tsx": javascript, ".mts": javascript, ".cts": javascript,
	}
	manifestReaders = map[string]func([]byte) manifest{"go.mod": readGoMod, "package.json": readPackageJSON}
)

// manifest holds the import name of a directory and, for JavaScript, its main file and its scripts.
type manifest struct {
	Name, Main string
	Scripts    scriptByName
}

type scriptByName map[string]string

// findNearestManifest returns the closest manifest called name above file, and its directory.
func (g *importGraph) findNearestManifest(file, name string) (manifest, string) {
	for directory := path.Dir(file); ; directory = path.Dir(directory) {
		if m, ok := g.manifestByPath[path.Join(directory, name)]; ok || directory == path.Dir(directory) {
			return m, directory
		}
	}
}

func readGoMod(text []byte) manifest {
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == "module" {
			return manifest{Name: strings.Trim(words[1], `"`)}
		}
	}
	return manifest{}
}

// parseGoImports returns the imports of file. It includes the file's own directory, because the files of a package use each
// other without imports.
func parseGoImports(file, text string) []string {
	names := []string{"go-directory:" + path.Dir(file)}
	// A file with syntax errors still yields the imports before the first error.
	if syntaxTree, _ := parser.ParseFile(token.NewFileSet(), "", text, parser.ImportsOnly|parser.SkipObjectResolution); syntaxTree != nil {
		for _, spec := range syntaxTree.Imports {
			if importPath, err := strconv.Unquote(spec.Path.Value); err == nil {
				names = append(names, "go:"+importPath)
			}
		}
	}
	return names
}

func listGoNames(g *importGraph, file string) []string {
	return []string{"go-directory:" + path.Dir(file), "go:" + resolveGoPackage(g, file)}
}

// resolveGoPackage returns the import path of file, or "" outside a module.
func resolveGoPackage(g *importGraph, file string) string {
	m, directory := g.findNearestManifest(file, "go.mod")
	if m.Name == "" {
		return ""
	}
	return path.Join(m.Name, path.Dir(strings.TrimPrefix(file, directory+"/")))
}
