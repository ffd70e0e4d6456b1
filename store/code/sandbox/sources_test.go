package sandbox

import (
	"encoding/json"
	"strings"
	"testing"
)

func listSources(name, text string) []externalSource {
	m := &manifests{contentByPath: map[string][]byte{"Cargo.toml": {}}, registry: npmRegistry{address: "https://mirror.invalid/npm/"}}
	m.contentByPath[name] = sanitizeManifest(name, []byte(text))
	return m.listExternalSources([]string{"cargo fetch"})
}

func TestExternalSources(t *testing.T) {
	for _, test := range []struct {
		file, format       string
		registry, external []string
	}{
		{
			"package.json", `{"homepage": "https://a.invalid", "devDependencies": {"@a/b": "%"}}`,
			[]string{"^1.0.0", ">=1 <2 || 3.x", "latest", "", "npm:@a/c@~1", "workspace:*", "catalog:"},
			[]string{"https://a.invalid/a", "git@a.invalid:b", "a/b", "github:a", "file:a", "..", "a.tgz", `\u002fetc`, "npm:a@http:a.invalid", "exec:a", "workspace:../a"},
		},
		{
			"package.json", `{%}`, []string{`"workspaces": ["a/*"]`, `"overrides": {"a": {"b": "$b"}}`, `"scripts": {"a": "a/b"}`},
			[]string{`"workspaces": ["../a"]`, `"overrides": {"a": {"b": "a/b"}}`, `"packageManager": "yarn@1"`, `"pnpm": {"configDependencies": {"a": "1"}}`, `"dependencies": {"../a": "1"}`},
		},
		{
			"package-lock.json", `{"packages": {"node_modules/a": {"funding": {"url": "https://a.invalid"}, %}}}`,
			[]string{`"resolved": "https://mirror.invalid/npm/@a/b/-/b-1.0.0.tgz"`, `"resolved": "https://registry.npmjs.org/a/-/a-1.tgz"`, `"resolved": "a/b", "link": true`},
			[]string{
				`"resolved": "https://mirror.invalid/npm/../admin/-/a.tgz"`, `"resolved": "https://registry.npmjs.org.a.invalid/a/-/a.tgz"`, `"resolved": "a/b"`,
				`"version": "http://a.invalid"`, `"name": "http://a.invalid"`, `"dependencies": {"b": "git://a.invalid"}`, `"a": 1}, "../downloads/go": {`, `<<<<<<<`,
			},
		},
		{
			"yarn.lock", "# yarn lockfile v1, see https://a.invalid\n\n%\n",
			[]string{
				`"@a/b@^1", "c@npm:@a/b@1":`, `resolved "https://registry.yarnpkg.com/@a/b/-/b-1.0.0.tgz#0f"`, "integrity sha1-/aaaaaaaaaaaaaaaaaaaaaaaaa+=",
				`resolution: "a@workspace:packages/a"`, `"fsevents@patch:fsevents@npm%3A2.3.2#optional!builtin<compat/fsevents>":`,
			},
			[]string{`resolved "https://a.invalid/a.tgz"`, `"a@b/c":`, `resolved "http\u003aa.invalid"`, `resolution: "a@exec:a"`, `"a@npm:1::__archiveUrl=a"`, "a: !!binary YQ=="},
		},
		{
			"pnpm-lock.yaml", "packages:\n  '@a/b@1.0.0(@a/c@1)':\n    %\n", []string{"deprecated: see https://a.invalid", "resolution: {integrity: sha512-a/b=}"},
			[]string{"resolution: {tarball: 'https://a.invalid'}", "deprecated: &a https://a.invalid\n    resolution: {tarball: *a}", "a: 1\n---\nimporters: {../a: {}}"},
		},
		{"pnpm-workspace.yaml", "packages: [a/*]\n%", []string{"catalog: {a: ^1}"}, []string{"registry: a", "ignoreScripts: false", "catalog: {a: a/b}"}},
		{
			"Cargo.toml", "[package]\nrepository = 'https://a.invalid'\n%", []string{"[dependencies]\na = {version = '1', path = '../a'}"},
			[]string{"[target.unix.dev-dependencies.a]\n\"g\\u0069t\" = 'a'", "[dependencies]\na.registry-index = 'a'", "[patch.'https://a.invalid']\na.path = 'a'"},
		},
		{"Cargo.lock", "[[package]]\nsource = '%'", []string{cratesRegistry}, []string{"sparse+https://a.invalid/", cratesRegistry + "/../a"}},
	} {
		for isExternal, entries := range map[bool][]string{false: test.registry, true: test.external} {
			for _, entry := range entries {
				assertEqual(t, test.file+" with "+entry, len(listSources(test.file, strings.Replace(test.format, "%", entry, 1))) > 0, isExternal)
			}
		}
	}
}

func TestResolveCommands(t *testing.T) {
	r := Runner{Commands: files{"go.mod": "", "Cargo.toml": ""}.detectCommands()}
	assertEqual(t, "commands", must(r.buildResolveCommands("-a/go.mod", nil)), []string{"cd './-a'; go mod tidy -e"})
	assertEqual(t, "commands", must(r.buildResolveCommands("Cargo.toml", []string{"a@^1", "b"})), []string{"cargo add 'a@^1' 'b'", "cargo update --workspace"})
	for manifest, names := range map[string][]string{
		"go.mod":       {"-toolexec=a", "toolchain@go1.99", "go@1.99", "./a", "a.invalid/...", "a.invalid/a;b"},
		"package.json": {"--registry=a", "a/b", "a@b/c", "a@file:b", "a.tgz", "a@b.tar", "https://a.invalid", "a'b", "a@.."},
	} {
		for _, name := range names {
			_, err := r.buildResolveCommands(manifest, []string{name})
			assertErrorContains(t, err, "is not a package's NAME")
		}
	}
	for manifest, expectedMessage := range map[string]string{"package.json": "has no command", "uv.lock": "edit the requirements"} {
		_, err := r.buildResolveCommands(manifest, nil)
		assertErrorContains(t, err, expectedMessage)
	}
}

func FuzzManifestsHaveNoScripts(f *testing.F) {
	f.Add(`{"scr\u0069pts": {"a": "b"}, "a": [{}], "scripts": 1}`)
	f.Add("importers:\n  1: {a: [b]}\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"package.json", "package-lock.json", "yarn.lock", "pnpm-lock.yaml", "pnpm-workspace.yaml", "Cargo.toml"} {
			listSources(name, text)
		}
		var fields map[string]json.RawMessage
		if sanitized := sanitizeManifest("package.json", []byte(text)); string(sanitized) != invalidPackageManifest && (json.Unmarshal(sanitized, &fields) != nil || fields["scripts"] != nil) {
			t.Errorf("npm would get %s", sanitized)
		}
	})
}
