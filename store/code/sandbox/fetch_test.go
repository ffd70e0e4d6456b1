//go:build linux

package sandbox

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
)

func serveFiles(t *testing.T, content files) *httptest.Server {
	server := httptest.NewServer(http.FileServer(http.Dir(createDirectory(t, content))))
	t.Cleanup(server.Close)
	return server
}

func (f files) mergeFiles(overrides files) files {
	mergedFiles := maps.Clone(f)
	maps.Copy(mergedFiles, overrides)
	return mergedFiles
}

func (f files) computeGoSum() string {
	var list []byte
	for _, name := range slices.Sorted(maps.Keys(f)) {
		list = fmt.Appendf(list, "%x  %s\n", sha256.Sum256([]byte(f[name])), name)
	}
	sum := sha256.Sum256(list)
	return "h1:" + base64.StdEncoding.EncodeToString(sum[:]) + "\n"
}

func TestAGoModuleWithADependency(t *testing.T) {
	requirePrograms(t, "go")
	r := newConfinedRunner(t)
	const goMod, prefix = "module example.com/two\n", "example.com/two@v1.0.0/"
	var archive bytes.Buffer
	archiveWriter, module := zip.NewWriter(&archive), files{prefix + "go.mod": goMod, prefix + "two.go": "package two\n\nconst Two = 2\n"}
	for name, text := range module {
		must(must(archiveWriter.Create(name)).Write([]byte(text)))
	}
	panicOnError(archiveWriter.Close())
	proxy := serveFiles(t, files{
		"example.com/two/@v/list": "v1.0.0\n", "example.com/two/@v/v1.0.0.mod": goMod, "example.com/two/@v/v1.0.0.zip": archive.String(), "example.com/two/@v/v1.0.0.info": `{"Version":"v1.0.0"}`,
	})
	for name, value := range map[string]string{"GOPROXY": proxy.URL, "GOSUMDB": "off", "GOENV": "off", "GOMODCACHE": t.TempDir(), "GOPRIVATE": "", "GONOPROXY": ""} {
		t.Setenv(name, value)
	}
	baseFiles := files{
		"go.mod":       "module service\n\ngo 1.21\n\nrequire example.com/two v1.0.0\n",
		"go.sum":       "example.com/two v1.0.0 " + module.computeGoSum() + "example.com/two v1.0.0/go.mod " + files{"go.mod": goMod}.computeGoSum(),
		"four.go":      "package service\n\nimport \"example.com/two\"\n\nconst Four = two.Two * 2\n",
		"four_test.go": "package service\n\nimport \"testing\"\n\nfunc TestFour(t *testing.T) {\n\tif Four != 4 {\n\t\tt.Fatal(Four)\n\t}\n}\n",
	}
	r.Commands = baseFiles.detectCommands()
	// Disable optimization to speed up the test, which builds the standard library with an empty cache.
	r.Build[0] = strings.Replace(r.Build[0], "go build", "go build -v -gcflags='all=-N -l -dwarf=false'", 1)
	r.Test[0] = strings.Replace(r.Test[0], "go test", "go test -vet=off -gcflags='all=-N -l -dwarf=false'", 1)

	for expectedOutput, goMod := range map[string]string{"GOTOOLCHAIN=local": "module service\n\ngo 1.999\n", "404": strings.Replace(baseFiles["go.mod"], "v1.0.0", "v1.0.1", 1)} {
		err := r.FetchDependencies(t.Context(), createDirectory(t, baseFiles.mergeFiles(files{"go.mod": goMod})))
		assertFetchError(t, err, expectedOutput)
	}
	dir, outsideFile := createDirectory(t, files{"go.mod": "module service\n\ngo 1.21\n", "four.go": baseFiles["four.go"]}), t.TempDir()+"/outside"
	panicOnError(os.Symlink(outsideFile, dir+"/go.sum"))
	must(r.ResolveDependencies(t.Context(), dir, "go.mod", []string{"example.com/two@v1.0.0"}))
	for _, name := range []string{"go.mod", "go.sum"} {
		assertEqual(t, name, string(must(os.ReadFile(dir+"/"+name))), baseFiles[name])
	}
	assertEqual(t, "a symbolic link was followed", pathExists(outsideFile), false)
	panicOnError(r.FetchDependencies(t.Context(), createDirectory(t, baseFiles)))
	proxy.Close()
	coldResult, err := r.VerifyTrusted(t.Context(), createDirectory(t, baseFiles))
	assertPassed(t, coldResult, err)
	warmResult, err := r.Verify(t.Context(), createDirectory(t, baseFiles))
	assertPassed(t, warmResult, err)
	assertEqual(t, "the dependency is built once", []bool{strings.Contains(coldResult.Output, "example.com/two"), strings.Contains(warmResult.Output, "example.com/two")}, []bool{true, false})
	assertEqual(t, "a cached result", strings.Contains(warmResult.Output, "(cached)"), false)

	failingResult := must(r.Verify(t.Context(), createDirectory(t, baseFiles.mergeFiles(files{"four.go": strings.Replace(baseFiles["four.go"], "* 2", "* 3", 1)}))))
	if failingResult.Passed || failingResult.Command != r.Test[0] || !strings.Contains(failingResult.Output, "four_test.go:7: 6") {
		t.Errorf("a failing change returned %+v", failingResult)
	}
}

// startNPMRegistry serves version 1.0.0 of each package in manifestByName, to a client that has password.
func startNPMRegistry(t *testing.T, password string, manifestByName files) (address string) {
	return startServer(t, func(w http.ResponseWriter, request *http.Request) {
		name, tarball, _ := strings.Cut(strings.TrimPrefix(request.URL.Path, "/mirror/"), "/-/")
		fields := fmt.Sprintf(`"name": %q, "version": "1.0.0", %s`, name, manifestByName[name])
		switch _, receivedPassword, _ := request.BasicAuth(); {
		case receivedPassword != password || manifestByName[name] == "":
			http.Error(w, `{"error": "not found for `+receivedPassword+`"}`, http.StatusNotFound)
		case tarball == "":
			must(fmt.Fprintf(w, `{"name": %q, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {%s, "dist": {"tarball": "http://%s/mirror/%[1]s/-/%[1]s-1.0.0.tgz"}}}}`, name, fields, request.Host))
		default:
			gzipWriter := gzip.NewWriter(w)
			archiveWriter := tar.NewWriter(gzipWriter)
			panicOnError(archiveWriter.AddFS(files{"package/package.json": "{" + fields + "}", "package/index.js": "module.exports = 2"}.toFS()))
			panicOnError(errors.Join(archiveWriter.Close(), gzipWriter.Close()))
		}
	}) + "/mirror/"
}

func startServer(t *testing.T, handler http.HandlerFunc) (address string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func assertFetchError(t *testing.T, err error, expectedOutput string) {
	t.Helper()
	if fetchErr, ok := errors.AsType[*FetchError](err); !ok || !strings.Contains(fetchErr.Result.Output, expectedOutput) {
		t.Errorf("got %v, expected a FetchError with %q", err, expectedOutput)
	}
}

func TestAnNPMPackageIsAddedWithoutItsScriptsOrTheRegistrysPassword(t *testing.T) {
	requirePrograms(t, "npm")
	r := newConfinedRunner(t)
	const password = "dummy-password"
	otherHost := startServer(t, func(_ http.ResponseWriter, request *http.Request) { t.Error("another host was asked for", request.URL) })
	registry := startNPMRegistry(t, password, files{"two": `"scripts": {"postinstall": "exit 1"}`, "remote": `"dependencies": {"x": "` + otherHost + `/x.tgz"}`})
	t.Setenv("npm_config_registry", strings.Replace(registry, "//", "//user:"+password+"@", 1))
	const manifest = "{\n\t\"workspaces\": [\n\t\t\"four\"\n\t],\n\t\"scripts\": {\n\t\t\"prepare\": \"exit 1\",\n\t\t\"test\": \"node test.js\"\n\t}"
	repository := files{
		"package.json":          manifest + "\n}\n",
		"package-lock.json":     "{}",
		".npmrc":                "registry=" + otherHost,
		"four/package.json":     `{"name": "four", "version": "1.0.0", "scripts": {"prepare": "exit 1"}}`,
		"four/index.js":         "module.exports = 2 * require('two')",
		"test.js":               "require('assert').equal(require('four'), 4); require('fs').writeFileSync('node_modules/.cache/x', '')",
		"node_modules/two/x.js": "committed by mistake",
	}
	r.Commands = repository.detectCommands()
	r.Resolve = r.Resolve[1:]
	dir := createDirectory(t, repository)
	for name, expectedOutput := range map[string]string{"absent": "not found for [redacted]", "remote": "EALLOWREMOTE"} {
		_, err := r.ResolveDependencies(t.Context(), dir, "package.json", []string{name})
		assertFetchError(t, err, expectedOutput)
	}
	must(r.ResolveDependencies(t.Context(), dir, "package.json", []string{"two@1"}))
	assertEqual(t, "package.json", string(must(os.ReadFile(dir+"/package.json"))), manifest+",\n\t\"dependencies\": {\n\t\t\"two\": \"^1.0.0\"\n\t}\n}\n")
	r.Test = []string{
		"node test.js", "! touch node_modules/two/index.js", "grep " + publicNPMRegistry + "two package-lock.json", "! grep 127.0.0.1 package-lock.json",
		"! grep -r -e " + password + " -e _auth /spiral", "test ! -e /spiral/http",
	}
	result, err := r.Verify(t.Context(), dir)
	assertPassed(t, result, err)
}

func TestAChangedGoManifestReachesOnlyTheProxy(t *testing.T) {
	requirePrograms(t, "go")
	r := newConfinedRunner(t)
	r.Fetch = []string{`echo "$GOPROXY $GONOPROXY $GOVCS $GOTOOLCHAIN $https_proxy"; exit 1`}
	t.Setenv("GOENV", "off")
	t.Setenv("https_proxy", "user:dummy%2Bpassword@proxy.invalid")
	for settings, expectedOutput := range map[[2]string]string{
		{"https://token@a.invalid,direct", "*.corp.invalid"}: "\nhttps://[redacted]@a.invalid *.corp.invalid *:off local user:[redacted]@proxy.invalid\n",
		{"direct", "none"}:         "\noff none ",
		{"https://a.invalid", "*"}: "\noff none ",
	} {
		t.Setenv("GOPROXY", settings[0])
		t.Setenv("GONOPROXY", settings[1])
		_, err := r.RunCommand(t.Context(), Workspace{Directory: createDirectory(t, files{"tree/go.mod": ""})}, "true")
		assertFetchError(t, err, expectedOutput)
	}
}

func TestAChangeKeepsOnlyTheExternalSourcesOfTheBase(t *testing.T) {
	r := newConfinedRunner(t, "true")
	r.Fetch = []string{"true"}
	const manifest = "[dependencies]\na = {git = 'https://a.invalid/a'}\n"
	verify := func(text string) error {
		_, err := r.Verify(t.Context(), createDirectory(t, files{"Cargo.toml": text}))
		return err
	}
	assertFetchError(t, verify(manifest+"b = '1'"), "which the base branch does not have")
	panicOnError(r.FetchDependencies(t.Context(), createDirectory(t, files{"Cargo.toml": manifest})))
	panicOnError(verify(manifest + "b = '1'"))
	assertFetchError(t, verify(manifest+"b = {git = 'https://a.invalid/b'}"), "dependencies.b.git: https://a.invalid/b")
}

func TestAFetchSeesManifestsAndProxiesAndRunsOnce(t *testing.T) {
	r := newConfinedRunner(t, "cat /spiral/fetched/seen /spiral/downloads/count", `test -z "$https_proxy"`)
	r.Fetch = []string{`echo $(find . -type f -size +0 | sort) $https_proxy $PROVIDER_API_KEY > "$TMPDIR/seen"; mv "$TMPDIR/seen" .; echo fetched >> /spiral/downloads/count`}
	t.Setenv("https_proxy", "the-proxy")
	t.Setenv("PROVIDER_API_KEY", "private")
	repository := files{"Cargo.toml": "a = 1", "sub/Cargo.lock": "a = 1", "build.rs": "code", ".cargo/config.toml": "code", ".npmrc": "code", "setup.py": "code"}
	var group sync.WaitGroup
	for i := range 16 {
		group.Go(func() {
			panicOnError(r.FetchDependencies(t.Context(), createDirectory(t, repository.mergeFiles(files{"main.c": strings.Repeat("x", i)}))))
		})
	}
	group.Wait()
	for _, fetches := range []string{"fetched\n", "fetched\nfetched\n"} {
		result, err := r.Verify(t.Context(), createDirectory(t, repository))
		assertPassed(t, result, err)
		assertEqual(t, "output", result.Output, "$ "+r.Test[0]+"\n./Cargo.toml ./sub/Cargo.lock the-proxy\n"+fetches+"$ "+r.Test[1]+"\n")
		repository["sub/Cargo.lock"] = "a = 2"
	}
}
