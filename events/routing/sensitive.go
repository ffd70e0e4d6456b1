package routing

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"spiral/events/lazy"
)

// SensitiveClass is a class of paths where defects are more costly.
type SensitiveClass struct {
	Name string `toml:"name"`
	// Words match whole words of a path, and Paths match its prefix. Both ignore case.
	Words  []string `toml:"words"`
	Paths  []string `toml:"paths"`
	Points float64  `toml:"points"`
	// Floor is the minimum risk of a change in this class. The score is rescaled to the range from Floor to 1.
	Floor float64 `toml:"floor"`
	// isMember, if set, identifies more files of a default class.
	isMember func(path string, kind FileKind) bool
}

// gateFloor is the default floor of the classes that decide what verification runs. It is the threshold of the standard route.
const gateFloor = 0.2

func listDefaultClasses() []SensitiveClass {
	return []SensitiveClass{
		{Name: "access and secrets", Floor: 0.6, Words: strings.Fields(`auth authn authz oauth basicauth authenticate authentication
				authenticator authorize authorization login password passwords credential credentials secret secrets crypto jwt csrf
				permission permissions acl rbac sandbox security`)},
		{Name: "stored data and money", Floor: 0.6, Words: strings.Fields("migration migrations payment payments billing")},
		{Name: "schemas and state", Points: 0.5, Words: strings.Fields("schema schemas proto sql state session sessions")},
		{Name: "build and release", Points: 1, Words: strings.Fields("workflows ci dockerfile jenkinsfile deploy tf codeowners")},
		{Name: "test commands", Floor: gateFloor, isMember: func(_ string, kind FileKind) bool { return kind == CommandFile }},
		{Name: "dependencies", Floor: gateFloor, isMember: isDependencyFile},
		{Name: "CI", Floor: gateFloor, isMember: func(file string, kind FileKind) bool { return kind != DocFile && HasPathPrefix(ListCIPaths(), file) }},
	}
}

// ListCIPaths returns the path prefixes of common CI files. They are also the default of `hold`, which log format 2 depends on.
func ListCIPaths() []string {
	return []string{".github/", ".gitea/", ".forgejo/", ".gitlab", ".circleci/", ".buildkite/", ".woodpecker", ".drone", ".travis", "Jenkinsfile", "azure-pipelines", "bitbucket-pipelines"}
}

var dependencyNamePattern = lazy.Regexp(`^(go\.(mod|sum|work|work\.sum)|package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|` +
	`(yarn|bun|uv|poetry|cargo|pipfile|gemfile)\.lock|(cargo|pyproject)\.toml|setup\.(py|cfg)|pipfile|gemfile|(.*requirements.*|constraints)\.txt|\.gitmodules)$`)

// isDependencyFile reports whether file declares, pins or vendors a dependency. The manifests of test fixtures do not count.
func isDependencyFile(file string, kind FileKind) bool {
	return kind != TestFile && dependencyNamePattern().MatchString(strings.ToLower(path.Base(file))) ||
		MatchPattern("**/vendor", path.Dir(file)) || MatchPattern("**/node_modules", file)
}

// findMatchingPath returns the first path in files that belongs to the class. Documentation and tests do not match by word.
func (s *SensitiveClass) findMatchingPath(files []ChangedFile) (string, bool) {
	for _, file := range files {
		if s.matchesPath(file.Path, file.ClassifyKind()) {
			return file.Path, true
		}
		if file.Before != "" && file.Before != file.Path && s.matchesPath(file.Before, ClassifyPath(file.Before)) {
			return file.Before, true
		}
	}
	return "", false
}

func (s *SensitiveClass) matchesPath(file string, kind FileKind) bool {
	return HasPathPrefix(s.Paths, file) || s.isMember != nil && s.isMember(file, kind) ||
		kind != DocFile && kind != TestFile && slices.ContainsFunc(splitPathWords(file), func(word string) bool { return slices.Contains(s.Words, word) })
}

// splitPathWords splits a path into lower-case words at non-letters and camelCase boundaries.
func splitPathWords(file string) []string {
	var separatedWords strings.Builder
	previous := ' '
	for _, r := range file {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			separatedWords.WriteByte(' ')
		}
		separatedWords.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(separatedWords.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}
