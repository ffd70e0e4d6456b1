package code

import (
	"context"
	"path"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/lazy"
	"spiral/events/routing"
)

// Classification holds the settings from which file kinds are inferred, besides the repository itself.
type Classification struct {
	Overrides    routing.FileClasses
	TestCommands []string
}

// SetClassification sets the settings for all later measurements.
func (r *Repo) SetClassification(classes Classification) {
	r.graph = newGraph(r.db)
	r.graph.classes = classes
}

// ClassifyFiles returns the kind that each of paths has in commit. A path need not exist there.
func (r *Repo) ClassifyFiles(ctx context.Context, commit events.Hash, paths []string) (map[string]routing.FileKind, error) {
	parsedCommit, err := r.ReadCommit(commit)
	if err != nil {
		return nil, err
	}
	diffs, err := r.diffTrees(ctx, []treePair{{r.graph.tree, parsedCommit.tree}}, "--no-renames")
	if err != nil {
		return nil, err
	}
	r.graph.moveToTree(parsedCommit.tree, diffs[0])
	kindByPath := map[string]routing.FileKind{}
	for _, file := range paths {
		kindByPath[file] = r.graph.classifyFile(file)
	}
	return kindByPath, nil
}

// classifyFile infers the kind of file. In order of precedence, it uses the team's overrides, the imports of file, the test
// commands and the path.
func (g *importGraph) classifyFile(file string) routing.FileKind {
	if kind := g.classes.Overrides.FindKind(file); kind != "" {
		return kind
	}
	kind := routing.ClassifyPath(file)
	if kind == routing.SourceFile || kind == routing.DocFile {
		if commandKind := g.classifyByCommands(file); commandKind != "" {
			kind = commandKind
		}
	}
	if m := g.moduleByPath[file]; m != nil && kind != routing.SourceFile && g.isUsedAsSource(m, kind, map[*module]bool{}) {
		return routing.SourceFile
	}
	return kind
}

// isUsedAsSource reports whether m, whose path or command suggests kind, is a package's main file or is imported by source code,
// directly or transitively. Documentation is also source code if a test imports it.
func (g *importGraph) isUsedAsSource(m *module, kind routing.FileKind, isVisited map[*module]bool) bool {
	if isVisited[m] || strings.HasSuffix(m.path, "_test.go") {
		return false
	}
	isVisited[m] = true
	if manifest, directory := g.findNearestManifest(m.path, "package.json"); directory == "." && m.language == javascript && manifest.Name != "" &&
		trimScriptPath(m.path) == trimScriptPath(path.Clean(manifest.Main)) {
		return true
	}
	for _, name := range g.resolveNames(m) {
		for _, importer := range name.importers {
			isSource := importer.kind == routing.SourceFile && g.classifyByCommands(importer.path) == ""
			if isSource || kind == routing.DocFile && importer.kind == routing.TestFile || g.isUsedAsSource(importer, importer.kind, isVisited) {
				return true
			}
		}
	}
	return false
}

// classifyByCommands returns the kind of file if the test commands, or the package.json scripts that they run, pass it to an
// interpreter or a test runner. Otherwise it returns "".
func (g *importGraph) classifyByCommands(file string) routing.FileKind {
	manifest, directory := g.findNearestManifest(file, "package.json")
	matchesFile := func(directory string) func(string) bool {
		return func(pattern string) bool { return routing.MatchPattern(path.Join(directory, pattern), file) }
	}
	ownPatterns, scriptNames := parseCommandLines(g.classes.TestCommands)
	scriptNames = append(scriptNames, "test")
	var scriptPatterns []string
	for i := 0; i < len(scriptNames); i++ {
		if name := scriptNames[i]; slices.Index(scriptNames, name) == i && manifest.Scripts[name] != "" {
			patterns, calledScripts := parseCommandLines([]string{manifest.Scripts[name]})
			scriptPatterns, scriptNames = append(scriptPatterns, patterns...), append(scriptNames, calledScripts...)
		}
	}
	switch {
	case !slices.ContainsFunc(ownPatterns, matchesFile(".")) && !slices.ContainsFunc(scriptPatterns, matchesFile(directory)):
		return ""
	case languages[path.Ext(file)] == nil:
		return routing.CommandFile
	}
	return routing.TestFile
}

var (
	commandSeparatorPattern = lazy.Regexp(`[;&|()\n]+`)
	testRunners             = strings.Fields("node tsx ts-node mocha _mocha jest vitest ava tap tape jasmine pytest python python3 sh bash bats")
	packageManagers         = strings.Fields("npm pnpm yarn")
	// valueOptions are the options of test runners whose value is not a test.
	valueOptions = strings.Fields("-r --require --import --loader --include --exclude --ignore --collectCoverageFrom --coverage.include --cov")
)

// parseCommandLines returns the patterns of the files that lines execute, and the package.json scripts that they call. It omits
// directories, which often contain source files too.
func parseCommandLines(lines []string) (patterns, scriptNames []string) {
	for _, command := range commandSeparatorPattern().Split(strings.Join(lines, "\n"), -1) {
		isAfterRunner, isAfterManager, previousWord := false, false, ""
		for i, word := range strings.Fields(command) {
			switch word = strings.Trim(word, `"'`); {
			case word == "" || word[0] == '-' || slices.Contains(valueOptions, previousWord):
			case slices.Contains(testRunners, path.Base(word)):
				isAfterRunner = true
			case slices.Contains(packageManagers, word):
				isAfterManager = true
			case isAfterRunner && path.Ext(word) != "" || i == 0 && strings.Contains(word, "/"):
				patterns = append(patterns, word)
			case isAfterManager:
				scriptNames = append(scriptNames, word)
			}
			previousWord = word
		}
	}
	return patterns, scriptNames
}
