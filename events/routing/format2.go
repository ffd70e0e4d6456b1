package routing

import (
	"path"
	"slices"
	"strings"
)

// listFormat2Routes returns the routes of a preset in log format 2. They must not change, because the rules verify recorded
// decisions against them.
func listFormat2Routes(preset string) Routes {
	if preset == Uniform {
		return Routes{{Uniform, 0, []Step{Implement, Review, Security, Adversary, Accept, Merge}}}
	}
	return Routes{
		{"short", 0, []Step{Implement, Review, Merge}},
		{"standard", 0.2, []Step{Implement, Review, Test, Merge}},
		{"long", 0.6, []Step{Design, Implement, Review, Security, Adversary, Accept, Merge}},
	}
}

var (
	testDirectories      = strings.Fields("test tests testdata __tests__ __mocks__ __snapshots__ fixtures e2e playground benchmarks")
	testInfixes          = strings.Fields("_test. .test. .spec. _spec. .test-d. .bench.")
	docDirectories       = strings.Fields("doc docs example examples changelog .changeset")
	docExtensions        = strings.Fields(".md .mdx .rst .adoc .txt .png .jpg .jpeg .gif .svg .ico .webp .pdf .po .pot .mo")
	docNames             = strings.Fields("readme license licence copying notice authors contributors changes changelog news version")
	settingsExtensions   = strings.Fields(".json .json5 .yml .yaml .toml .ini .cfg .conf .mod .in .xml")
	settingsNames        = strings.Fields("makefile dockerfile codeowners cmakelists.txt constraints.txt")
	generatedDirectories = strings.Fields("vendor node_modules dist")
	generatedSuffixes    = strings.Fields(".lock -lock.json -lock.yaml .sum .min.js .map .pb.go _pb2.py .snap")
)

// classifyFormat2Path returns the kind of file in log format 2, based on its directories, name and extension. It must not change,
// because the router of that format reads it. [ClassifyPath] refines it.
func classifyFormat2Path(file string) FileKind {
	directory, name := path.Split(strings.ToLower(file))
	directories, extension := strings.Split(directory, "/"), path.Ext(name)
	isInDirectory := func(names []string) bool {
		return slices.ContainsFunc(directories, func(f string) bool { return slices.Contains(names, f) })
	}
	switch {
	case isInDirectory(generatedDirectories) || slices.ContainsFunc(generatedSuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) }):
		return GeneratedFile
	case isInDirectory(testDirectories) || name == "conftest.py" || name == "tests.py" || strings.HasPrefix(name, "test_") ||
		slices.ContainsFunc(testInfixes, func(infix string) bool { return strings.Contains(name, infix) }):
		return TestFile
	case slices.Contains(settingsNames, name) || extension == ".txt" && strings.Contains(directory+name, "requirements"):
		return SettingsFile
	case slices.Contains(docDirectories, directories[0]) || slices.Contains(docExtensions, extension) || slices.Contains(docNames, name):
		return DocFile
	case slices.Contains(settingsExtensions, extension) || name == extension:
		return SettingsFile
	}
	return SourceFile
}
