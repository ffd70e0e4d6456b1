package sandbox

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"spiral/events/lazy"
)

// packagesPlaceholder is replaced with the requested packages. A resolve command that has it is skipped if there are none.
const packagesPlaceholder = "{packages}"

// ecosystem describes the package managers that share one manifest format.
type ecosystem struct {
	manifest string
	// programPattern matches a command line that runs one of the package managers.
	programPattern lazy.Pattern
	// packagePattern matches a package's name with an optional version.
	packagePattern lazy.Pattern
}

var (
	goEcosystem    = ecosystem{"go.mod", lazy.Regexp(`\bgo\s`), lazy.Regexp(`^[a-z0-9][a-z0-9-]*(\.[a-z0-9-]+)+(/\w[\w.~+-]*)*(@\w[\w.+-]*)?$`)}
	nodeEcosystem  = ecosystem{"package.json", lazy.Regexp(`\b(p?npm|npx|yarn|bun)\s`), lazy.Regexp(`^` + npmNameExpression + `(@[\w^~<>=*][\w^~<>=*.+-]*)?$`)}
	cargoEcosystem = ecosystem{"Cargo.toml", lazy.Regexp(`\bcargo\s`), lazy.Regexp(`^\w[\w-]*(@[\w^~<>=*][\w^~<>=*.+-]*)?$`)}
	ecosystems     = []ecosystem{goEcosystem, nodeEcosystem, cargoEcosystem}

	// resolvedNamePattern matches the files that a resolution may update.
	resolvedNamePattern = lazy.Regexp(`^(go\.(mod|sum|work|work\.sum)|package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|yarn\.lock|Cargo\.(toml|lock))$`)
)

func (m *manifests) usesEcosystem(e ecosystem, commands []string) bool {
	return m.contentByPath[e.manifest] != nil || m.hasFile(e.manifest) && slices.ContainsFunc(commands, e.programPattern().MatchString)
}

// ResolveDependencies adds packages to the manifest at manifestPath in the untrusted dir, or with no packages only updates its
// lock file. The commands run like a fetch, on a copy of the manifests. If a
// command fails or the request is refused, dir is unchanged and the error is a [*FetchError].
func (r Runner) ResolveDependencies(ctx context.Context, dir, manifestPath string, packages []string) (Result, error) {
	manifestPath = path.Clean(manifestPath)
	commandLines, err := r.buildResolveCommands(manifestPath, packages)
	if err != nil {
		return Result{}, err
	}
	m, err := r.readManifests(dir, nil)
	if err != nil {
		return Result{}, err
	}
	if m.contentByPath[manifestPath] == nil {
		return Result{}, newRefusal("%q is not a file of the work tree.", manifestPath)
	}
	scratch, err := r.newScratch()
	if err != nil {
		return Result{}, err
	}
	defer scratch.releaseAndPrune()
	copyDir := filepath.Join(scratch.dir, "manifests")
	if path.Base(manifestPath) == goEcosystem.manifest {
		if err := r.copyGoSources(dir, copyDir); err != nil {
			return Result{}, err
		}
	}
	result, err := r.runWithNetwork(ctx, m, copyDir, commandLines, false)
	if err != nil {
		return Result{}, err
	}
	updates, err := m.collectUpdates(copyDir)
	if err != nil {
		return Result{}, err
	}
	if err := r.checkSources(updates.listExternalSources(commandLines), false); err != nil {
		return Result{}, err
	}
	return result, updates.writeFiles(dir)
}

func (r Runner) buildResolveCommands(manifestPath string, packages []string) (commandLines []string, err error) {
	index := slices.IndexFunc(ecosystems, func(e ecosystem) bool { return e.manifest == path.Base(manifestPath) })
	if index < 0 {
		return nil, newRefusal("%q is not a go.mod, package.json or Cargo.toml. For Python, edit the requirements: the next command installs their wheels. "+
			"A Python lock file cannot be updated, because that can run a package's code.", manifestPath)
	}
	var quotedPackages []string
	for _, name := range packages {
		if !ecosystems[index].packagePattern().MatchString(name) || tarballPattern().MatchString(name) || strings.Contains(name, "..") {
			return nil, newRefusal("%q is not a package's NAME or NAME@VERSION. Flags, URLs and paths are refused.", name)
		}
		quotedPackages = append(quotedPackages, quoteShell(name))
	}
	canAddPackages := false
	for _, line := range r.Resolve {
		hasPlaceholder := strings.Contains(line, packagesPlaceholder)
		if !ecosystems[index].programPattern().MatchString(line) || hasPlaceholder && len(packages) == 0 {
			continue
		}
		if line = strings.ReplaceAll(line, packagesPlaceholder, strings.Join(quotedPackages, " ")); path.Dir(manifestPath) != "." {
			line = "cd " + quoteShell("./"+path.Dir(manifestPath)) + "; " + line
		}
		commandLines, canAddPackages = append(commandLines, line), canAddPackages || hasPlaceholder
	}
	if len(commandLines) == 0 || len(packages) > 0 && !canAddPackages {
		return nil, newRefusal("`resolve` in [work.verify] has no command that does this for %s. A person must set one, or change the dependency.", path.Base(manifestPath))
	}
	return commandLines, nil
}

// copyGoSources copies the Go files, whose imports `go mod tidy` reads.
func (r Runner) copyGoSources(sourceDir, targetDir string) error {
	return fs.WalkDir(r.hideUntracked(os.DirFS(sourceDir)), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case !entry.Type().IsRegular() || path.Ext(name) != ".go":
			return nil
		}
		if err := os.MkdirAll(filepath.Join(targetDir, path.Dir(name)), 0o700); err != nil {
			return err
		}
		return copyFile(filepath.Join(sourceDir, name), filepath.Join(targetDir, name))
	})
}

// collectUpdates returns the files in copyDir that differ from m, as the repository must store them. Of the new files, it returns
// only Go's checksums: a repository without a lock file does not get one.
func (m *manifests) collectUpdates(copyDir string) (*manifests, error) {
	root, err := os.OpenRoot(copyDir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	updates := &manifests{contentByPath: map[string][]byte{}, registry: m.registry}
	for file := range m.contentByPath {
		names := []string{file}
		if name := path.Base(file); name == "go.mod" || name == "go.work" {
			names = append(names, strings.TrimSuffix(file, ".mod")+".sum")
		} else if !resolvedNamePattern().MatchString(name) {
			continue
		}
		for _, name := range names {
			data, err := root.ReadFile(name)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
			if data = m.replaceMirror(name, data); err == nil && !bytes.Equal(data, m.contentByPath[name]) {
				updates.contentByPath[name] = restoreManifest(path.Base(name), data)
			}
		}
	}
	return updates, nil
}

// replaceMirror returns data with the public registry's address instead of the user's, unless the lock file already had the user's.
func (m *manifests) replaceMirror(file string, data []byte) []byte {
	mirror, publicAddress := []byte(m.registry.address), publicNPMRegistry
	if len(mirror) == 0 || bytes.Contains(m.contentByPath[file], mirror) || path.Base(file) == nodeEcosystem.manifest {
		return data
	}
	if bytes.Contains(m.contentByPath[file], []byte(publicYarnRegistry)) {
		publicAddress = publicYarnRegistry
	}
	return bytes.ReplaceAll(data, mirror, []byte(publicAddress))
}
