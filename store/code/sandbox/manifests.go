package sandbox

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"spiral/events/lazy"
)

// manifestNamePattern matches the files that are copied for a fetch. It excludes files that can name a program to run: .npmrc,
// .yarnrc, .pnpmfile.cjs, .cargo/config.toml, rust-toolchain and setup.py.
var manifestNamePattern = lazy.Regexp(`^(go\.(mod|sum|work|work\.sum)|package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|` +
	`yarn\.lock|.*\.patch|Cargo\.(toml|lock)|pyproject\.toml|.*requirements.*\.txt)$`)

// manifests holds the repository files that are copied for a fetch.
type manifests struct {
	contentByPath map[string][]byte
	// rustSources lists the Rust source files, which Cargo requires to exist. They are created empty for a fetch.
	rustSources []string
	// registry is set by runWithNetwork if the commands may use npm's registry.
	registry npmRegistry
}

func (r Runner) readManifests(dir string, fetchCommands []string) (*manifests, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	m, files := &manifests{contentByPath: map[string][]byte{}}, r.hideUntracked(root.FS())
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && (entry.Name() == "node_modules" || name == sitePackages):
			return fs.SkipDir
		case entry.Type().IsRegular() && path.Ext(name) == ".rs":
			m.rustSources = append(m.rustSources, name)
		case entry.Type().IsRegular() && manifestNamePattern().MatchString(entry.Name()):
			var data []byte
			data, err = root.ReadFile(name)
			m.contentByPath[name] = sanitizeManifest(entry.Name(), data)
		}
		return err
	})
	if index := slices.IndexFunc(fetchCommands, func(line string) bool { return strings.Contains(line, gatheredRequirementsFile) }); err == nil && index >= 0 {
		if m.contentByPath[gatheredRequirementsFile], err = gatherRequirements(files); err != nil {
			return nil, newFetchError(Result{Command: fetchCommands[index], Exit: 1, Output: err.Error()})
		}
	}
	return m, err
}

func sanitizeManifest(name string, data []byte) []byte {
	switch name {
	case "pnpm-workspace.yaml":
		// Remove "${", because pnpm would expand environment variables, including a proxy password, into a URL.
		return bytes.ReplaceAll(data, []byte("${"), []byte("{"))
	case "package.json":
		// Disable "scripts", because some versions of npm run a linked directory's scripts even with --ignore-scripts.
		return renameScripts(bytes.TrimPrefix(data, []byte("\uFEFF")))
	}
	return data
}

const (
	disabledScriptsKey     = `"scripts disabled by Spiral"`
	invalidPackageManifest = "This package.json is not valid JSON.\n"
)

// renameScripts renames the "scripts" member of a package.json. It keeps the formatting, which package managers preserve.
func renameScripts(data []byte) (renamed []byte) {
	decoder := jsontext.NewDecoder(bytes.NewReader(data), jsontext.AllowDuplicateNames(true))
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' || !json.Valid(data) {
		return []byte(invalidPackageManifest)
	}
	copiedBytes := 0
	for decoder.PeekKind() == '"' {
		quotedKey, err := decoder.ReadValue()
		keyEnd, key := int(decoder.InputOffset()), ""
		if err == nil && json.Unmarshal(quotedKey, &key) == nil && key == "scripts" {
			renamed, copiedBytes = slices.Concat(renamed, data[copiedBytes:keyEnd-len(quotedKey)], []byte(disabledScriptsKey)), keyEnd
		}
		if err != nil || decoder.SkipValue() != nil {
			return []byte(invalidPackageManifest)
		}
	}
	if decoder.PeekKind() != '}' {
		return []byte(invalidPackageManifest)
	}
	return append(renamed, data[copiedBytes:]...)
}

// restoreManifest reverses sanitizeManifest for a file that a resolution may update.
func restoreManifest(name string, data []byte) []byte {
	if name == "package.json" {
		return bytes.ReplaceAll(data, []byte(disabledScriptsKey), []byte(`"scripts"`))
	}
	return data
}

func (m *manifests) hasFile(name string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(m.contentByPath)), func(file string) bool { return path.Base(file) == name })
}

// computeCacheKey returns a hash of commands and the manifests' content.
func (m *manifests) computeCacheKey(commands []string) string {
	sum := sha256.New()
	_, _ = fmt.Fprintf(sum, "%q", commands) // writing to a hash cannot fail
	for _, name := range slices.Sorted(maps.Keys(m.contentByPath)) {
		_, _ = fmt.Fprintf(sum, "%q%x", name, sha256.Sum256(m.contentByPath[name]))
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:16])
}

// writeCopy creates the directory dir that the commands with network access see.
func (m *manifests) writeCopy(dir string) error {
	files := &manifests{contentByPath: maps.Clone(m.contentByPath)}
	for _, name := range m.rustSources {
		files.contentByPath[name] = nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return files.writeFiles(dir)
}

// writeFiles writes the manifests into dir. It replaces a symbolic link instead of following it.
func (m *manifests) writeFiles(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, data := range m.contentByPath {
		if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
			return err
		}
		if info, err := root.Lstat(name); err == nil && !info.Mode().IsRegular() {
			if err := root.RemoveAll(name); err != nil {
				return err
			}
		}
		if err := root.WriteFile(name, data, 0o644); err != nil {
			return err
		}
	}
	return nil
}
