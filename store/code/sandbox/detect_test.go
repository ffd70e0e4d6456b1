package sandbox

import (
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

type files map[string]string

func (f files) detectCommands() Commands {
	return DetectCommands(slices.Collect(maps.Keys(f)), func(path string) ([]byte, error) { return []byte(f[path]), nil })
}

func (f files) toFS() fs.FS {
	system := fstest.MapFS{}
	for name, text := range f {
		system[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return system
}

func TestDetectCommands(t *testing.T) {
	const scripts = `{"scripts": {"test": "vitest"}}`
	for expected, repository := range map[string]files{
		"go mod download|go build -o /dev/null ./...|go test ./...":                                                              {"go.mod": "", "Makefile": "test:\n", "package.json": `{"scripts": {"test": "echo no test specified"}}`},
		"|go build -o /dev/null ./...|go test ./...":                                                                             {"go.mod": "", "vendor/modules.txt": ""},
		"npm ci --ignore-scripts|npm run build|npm run test":                                                                     {"package.json": `{"scripts": {"build": "tsc", "test": "jest"}}`, "package-lock.json": ""},
		"yarn install --frozen-lockfile --ignore-scripts||yarn run test":                                                         {"package.json": scripts, "yarn.lock": ""},
		"yarn install --immutable --mode=skip-build||yarn run test":                                                              {"package.json": scripts, "yarn.lock": "\n__metadata:\n"},
		"pnpm install --frozen-lockfile --ignore-scripts --ignore-pnpmfile||pnpm run test":                                       {"package.json": scripts, "pnpm-lock.yaml": ""},
		"cargo fetch --locked|cargo build --workspace --locked|cargo test --workspace --no-fail-fast --locked":                   {"Cargo.toml": "", "Cargo.lock": ""},
		"python3 -m pip install --only-binary=:all: --target site-packages -r spiral-requirements.txt pytest||python3 -m pytest": {"pyproject.toml": "", "tests/test_a.py": ""},
		"||make test": {"Makefile": "all:\n\ncheck test: all\n"},
		"||":          {"Makefile": "test := 1\n.PHONY: test\nlatest:\n", "requirements.txt": "", "sub/go.mod": "", "package.json": "{"},
	} {
		c := repository.detectCommands()
		assertEqual(t, "commands", strings.Join(c.Fetch, ";")+"|"+strings.Join(c.Build, ";")+"|"+strings.Join(c.Test, ";"), expected)
	}
}

func TestPipGetsOnlyNames(t *testing.T) {
	assertEqual(t, "requirements", string(must(gatherRequirements(files{
		"pyproject.toml": "[project]\nname = 'mine'\ndependencies = ['a>=1,<2']\noptional-dependencies = {test = ['mine[all]', 'b[x]'], docs = ['no']}\n" +
			"[dependency-groups]\ndev = ['zope.c', {include-group = 'lint'}]\n",
		"requirements.txt": "# pinned\n-e .\n--index-url https://example.com\n-r more/base.txt\nd==1.0 \\\n    --hash=sha256:00 # why\n",
		"more/base.txt":    "-r ../requirements.txt\ne; python_version < '3.9'\n",
	}.toFS()))), "a>=1,<2\nb[x]\nzope.c\nd==1.0\ne; python_version < '3.9'\n")
	for _, line := range []string{"--no-binary :all:", "a==1 --no-binary=a", "./sub", "-e sub", "git+https://example.com/a", "a @ https://example.com/a", "a.tar.gz", "a==${HTTPS_PROXY}"} {
		_, err := gatherRequirements(files{"requirements.txt": line}.toFS())
		assertErrorContains(t, err, "could run its code")
	}
}

func must[T any](value T, err error) T {
	panicOnError(err)
	return value
}

func panicOnError(err error) {
	if err != nil {
		panic(err)
	}
}

func assertEqual[T any](t *testing.T, description string, got, expected T) {
	t.Helper()
	if diff := cmp.Diff(expected, got); diff != "" {
		t.Errorf("%s (-expected +got):\n%s", description, diff)
	}
}

func assertErrorContains(t *testing.T, err error, substring string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), substring) {
		t.Errorf("got %v, expected an error that contains %q", err, substring)
	}
}
