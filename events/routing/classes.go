package routing

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"spiral/events/lazy"
)

// FileKind is the category of a file in a code repository.
type FileKind string

// The file kinds. An unrecognized file counts as source, so its risk is never underestimated.
const (
	SourceFile FileKind = "source"
	TestFile   FileKind = "test"
	// CommandFile defines the build and test commands, or configures a test runner.
	CommandFile   FileKind = "commands"
	DocFile       FileKind = "docs"
	SettingsFile  FileKind = "settings"
	GeneratedFile FileKind = "generated"
)

var (
	commandNamePattern = lazy.Regexp(`^(package\.json|(gnu)?makefile|.*\.mk|\.?justfile|taskfile\.ya?ml|\.npmrc|\.yarnrc(\.yml)?|` +
		`(jest|vitest|ava|karma|nyc|playwright)\.(conf|config|setup|workspace)\..*|\.(mocha|tap|nyc|c8)rc(\..*)?|mocha\.opts|node\.config\.json|` +
		`\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|nextest\.toml)$`)
	testNamePattern = lazy.Regexp(`^((tests?|spec|test-.*|.*-(test|spec))\.[cm]?[jt]sx?|tests?\.(py|sh|rs))$`)
)

// ClassifyPath returns the kind that the path of file suggests. The kind in [ChangedFile] also reflects the import graph, the
// test commands and the team's [FileClasses].
func ClassifyPath(file string) FileKind {
	lowerCasePath := strings.ToLower(file)
	switch kind, name := classifyFormat2Path(file), path.Base(lowerCasePath); {
	case kind == GeneratedFile && path.Ext(name) == ".snap":
		return TestFile
	case kind == GeneratedFile || kind == TestFile:
		return kind
	case commandNamePattern().MatchString(name) || strings.HasSuffix("/"+lowerCasePath, "/.cargo/config.toml"):
		return CommandFile
	case testNamePattern().MatchString(name):
		return TestFile
	default:
		return kind
	}
}

// FileClasses is the [work.files] table. It lists, for each kind, the patterns of the files that have it, whatever would be
// inferred. See [MatchPattern] for the syntax.
type FileClasses struct {
	Source    []string `toml:"source"`
	Test      []string `toml:"test"`
	Commands  []string `toml:"commands"`
	Docs      []string `toml:"docs"`
	Settings  []string `toml:"settings"`
	Generated []string `toml:"generated"`
}

type kindPatterns struct {
	kind     FileKind
	patterns []string
}

func (c *FileClasses) listPatterns() []kindPatterns {
	return []kindPatterns{{SourceFile, c.Source}, {TestFile, c.Test}, {CommandFile, c.Commands}, {DocFile, c.Docs}, {SettingsFile, c.Settings}, {GeneratedFile, c.Generated}}
}

// FindKind returns the kind of the longest pattern that matches file, or "" if none does.
func (c *FileClasses) FindKind(file string) (kind FileKind) {
	longestLength := 0
	for _, class := range c.listPatterns() {
		for _, pattern := range class.patterns {
			if len(pattern) > longestLength && MatchPattern(pattern, file) {
				kind, longestLength = class.kind, len(pattern)
			}
		}
	}
	return kind
}

// Validate returns an error if a pattern is malformed.
func (c *FileClasses) Validate() error {
	for _, class := range c.listPatterns() {
		for _, pattern := range class.patterns {
			names := strings.Split(strings.TrimSuffix(pattern, "/"), "/")
			if _, err := path.Match(pattern, ""); err != nil || slices.ContainsFunc(names, func(name string) bool { return name == "" || name == "." || name == ".." }) {
				return fmt.Errorf(`has the invalid pattern %q in %s: write a path from the repository's root, such as "checks/" or "**/*.check.js"`, pattern, class.kind)
			}
		}
	}
	return nil
}

// MatchPattern reports whether pattern matches file or one of its parent directories. pattern is a path from the repository's
// root in which each name has the syntax of [path.Match], and "**" matches any number of directories.
func MatchPattern(pattern, file string) bool {
	fileNames := strings.Split(file, "/")
	// isMatched[i] is true if the pattern's names so far match the first i names of file.
	isMatched := make([]bool, len(fileNames)+1)
	isMatched[0] = true
	for namePattern := range strings.SplitSeq(strings.TrimSuffix(pattern, "/"), "/") {
		if namePattern == "**" {
			for i := range fileNames {
				isMatched[i+1] = isMatched[i+1] || isMatched[i]
			}
			continue
		}
		for i, name := range slices.Backward(fileNames) {
			matches, _ := path.Match(namePattern, name) // a malformed pattern matches nothing
			isMatched[i+1] = isMatched[i] && matches
		}
		isMatched[0] = false
	}
	return slices.Contains(isMatched, true)
}
