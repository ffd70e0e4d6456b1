package sandbox

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"spiral/events/lazy"
)

// Commands are shell command lines, run in order from the repository's root. Fetch has network access, and sees only the
// manifests and lock files. Build and Test see all files, and have no network access.
type Commands struct {
	Fetch, Build, Test []string
	// Resolve updates the manifests and lock files, and is confined like Fetch. See [Runner.ResolveDependencies].
	Resolve []string
}

// DetectCommands infers a repository's commands from the files at its root, for each language that it finds. It uses a
// Makefile's test target only if it finds no other test command, because that target may need dependencies that were not
// fetched.
func DetectCommands(files []string, readFile func(path string) ([]byte, error)) (commands Commands) {
	repo := repository{files, readFile}
	for _, detected := range []Commands{repo.detectGo(), repo.detectNode(), repo.detectPython(), repo.detectCargo()} {
		commands = Commands{append(commands.Fetch, detected.Fetch...), append(commands.Build, detected.Build...), append(commands.Test, detected.Test...), append(commands.Resolve, detected.Resolve...)}
	}
	if len(commands.Test) == 0 && testTargetPattern().MatchString(repo.readFiles("GNUmakefile", "Makefile", "makefile")) {
		commands.Test = []string{"make test"}
	}
	return commands
}

var testTargetPattern = lazy.Regexp(`(?m)^([^\s#:=]+ +)*test( +[^\s#:=]+)* *::?([^:=]|$)`)

type repository struct {
	files    []string
	readFile func(path string) ([]byte, error)
}

func (r repository) hasAnyFile(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(r.files, name) })
}

// readFiles returns the concatenated contents of the files in names, skipping any that is missing or unreadable.
func (r repository) readFiles(names ...string) string {
	var content strings.Builder
	for _, name := range names {
		if r.hasAnyFile(name) {
			data, _ := r.readFile(name) // detection ignores an unreadable file
			content.WriteString(string(data) + "\n")
		}
	}
	return content.String()
}

func (r repository) detectGo() (c Commands) {
	packages := "./..."
	if r.hasAnyFile("go.work") {
		packages = "$(go list -m -f '{{.Dir}}/...')"
	} else if !r.hasAnyFile("go.mod") {
		return c
	}
	if !r.hasAnyFile("vendor/modules.txt") {
		// Tidy first, because it would remove a requested module that no file imports yet.
		c.Fetch, c.Resolve = []string{"go mod download"}, []string{"go mod tidy -e", "go get " + packagesPlaceholder}
	}
	// Pass -o, or go build writes a single program into the work directory, where it may conflict with a directory name.
	c.Build, c.Test = []string{"go build -o /dev/null " + packages}, []string{"go test " + packages}
	return c
}

func (r repository) detectNode() (c Commands) {
	var manifest struct{ Scripts struct{ Build, Test string } }
	if json.Unmarshal([]byte(r.readFiles("package.json")), &manifest) != nil {
		return c
	}
	manager, fetch := "npm", "npm install --ignore-scripts --no-package-lock"
	lock, add, options := "install", "install", " --package-lock-only --ignore-scripts"
	switch {
	case r.hasAnyFile("pnpm-lock.yaml"):
		manager, fetch = "pnpm", "pnpm install --frozen-lockfile --ignore-scripts --ignore-pnpmfile"
		lock, add, options = "install --no-frozen-lockfile", "add --ignore-workspace-root-check", " --lockfile-only --ignore-scripts --ignore-pnpmfile"
	case strings.Contains(r.readFiles("yarn.lock"), "\n__metadata:"):
		manager, fetch = "yarn", "yarn install --immutable --mode=skip-build"
		add, options = "add", " --mode=update-lockfile"
	case r.hasAnyFile("yarn.lock"):
		manager, fetch = "yarn", "yarn install --frozen-lockfile --ignore-scripts"
		add, options = "add --ignore-workspace-root-check", " --ignore-scripts"
	case r.hasAnyFile("package-lock.json", "npm-shrinkwrap.json"):
		fetch = "npm ci --ignore-scripts"
	}
	if manifest.Scripts.Build != "" {
		c.Build = []string{manager + " run build"}
	}
	// `npm init` writes a placeholder test script that always fails.
	if test := manifest.Scripts.Test; test != "" && !strings.Contains(test, "no test specified") {
		c.Test = []string{manager + " run test"}
	}
	if c.Build != nil || c.Test != nil {
		c.Fetch, c.Resolve = []string{fetch}, []string{manager + " " + lock + options, manager + " " + add + options + " " + packagesPlaceholder}
	}
	return c
}

var pythonTestPattern = lazy.Regexp(`^(test.*|.*_test)\.py$`)

func (r repository) detectPython() (c Commands) {
	configFiles := append([]string{"pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini"}, requirementFiles...)
	hasTests := slices.ContainsFunc(r.files, func(file string) bool { return pythonTestPattern().MatchString(path.Base(file)) })
	if !hasTests || !r.hasAnyFile(configFiles...) {
		return c
	}
	// Use pytest, which also runs unittest tests and, unlike unittest, fails if it finds no tests.
	return Commands{
		Fetch: []string{"python3 -m pip install --only-binary=:all: --target " + sitePackages + " -r " + gatheredRequirementsFile + " pytest"},
		Test:  []string{"python3 -m pytest"},
	}
}

func (r repository) detectCargo() (c Commands) {
	if !r.hasAnyFile("Cargo.toml") {
		return c
	}
	lockedFlag := ""
	if r.hasAnyFile("Cargo.lock") {
		lockedFlag = " --locked"
	}
	return Commands{
		Fetch: []string{"cargo fetch" + lockedFlag}, Resolve: []string{"cargo add " + packagesPlaceholder, "cargo update --workspace"},
		Build: []string{"cargo build --workspace" + lockedFlag}, Test: []string{"cargo test --workspace --no-fail-fast" + lockedFlag},
	}
}
