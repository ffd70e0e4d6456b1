package sandbox

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"go.yaml.in/yaml/v4"

	"spiral/events"
	"spiral/events/lazy"
	"spiral/store/disk"
)

// externalSource is an entry of a manifest that is not a registry package's name or version, such as a URL, a git repository, a
// path or a package manager's setting. It could make a fetch contact another host, write outside its directory or run code.
type externalSource struct{ file, text string }

func (s externalSource) computeHash() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(path.Base(s.file)+"\x00"+s.text)))
}

// trustedSourcesFile lists the hashes of the external sources that trusted manifests have had.
const trustedSourcesFile = "trusted-sources"

// checkSources records sources if isTrusted. Otherwise it returns a [*FetchError] unless all of them have been recorded.
func (r Runner) checkSources(sources []externalSource, isTrusted bool) error {
	listPath := filepath.Join(r.CacheDir, trustedSourcesFile)
	list, err := os.ReadFile(listPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	isRecorded := map[string]bool{}
	for hash := range strings.FieldsSeq(string(list)) {
		isRecorded[hash] = true
	}
	var hashes strings.Builder
	for _, source := range sources {
		switch hash := source.computeHash(); {
		case isRecorded[hash]:
		case isTrusted:
			hashes.WriteString("\n" + hash + "\n")
		default:
			return newRefusal("%s has %q, which the base branch does not have. A change can add only packages of the registry, by name and version. "+
				"A person must add a URL, a git repository, a path or a package manager's setting.", source.file, events.TruncateLine(source.text, 200))
		}
	}
	if hashes.Len() == 0 {
		return nil
	}
	return disk.AppendText(listPath, hashes.String())
}

// listExternalSources returns the external sources in the manifests that commands may read. Go's manifests have none, because
// applyGoSettings limits the hosts, and Python's are refused by gatherRequirements.
func (m *manifests) listExternalSources(commands []string) (sources []externalSource) {
	usesNode, usesCargo := m.registry.address != "", m.usesEcosystem(cargoEcosystem, commands)
	for _, file := range slices.Sorted(maps.Keys(m.contentByPath)) {
		var texts []string
		switch name, data := path.Base(file), m.contentByPath[file]; {
		case usesCargo && (name == "Cargo.toml" || name == "Cargo.lock"):
			texts = selectLeaves(data, toml.Unmarshal, isExternalCargoEntry)
		case !usesNode:
		case name == "package.json" && string(data) != invalidPackageManifest:
			texts = selectLeaves(data, json.Unmarshal, isExternalPackageEntry)
		case name == "pnpm-workspace.yaml":
			texts = selectLeaves(data, yaml.Unmarshal, isExternalWorkspaceEntry)
		case name == "package-lock.json" || name == "npm-shrinkwrap.json":
			texts = listExternalLockEntries(data, m.registry.address)
		case name == "pnpm-lock.yaml":
			texts = listExternalPNPMEntries(data, m.registry.address)
		case name == "yarn.lock":
			texts = slices.DeleteFunc(strings.Fields(yarnHeaderPattern().ReplaceAllString(string(data), "")), func(token string) bool { return isRegistryToken(token, m.registry.address) })
		}
		for _, text := range texts {
			sources = append(sources, externalSource{file, text})
		}
	}
	return sources
}

// document is a decoded JSON, YAML or TOML value.
type document = any

// walkLeaves calls visit with each scalar of value, and the keys that lead to it. An empty table is visited as "".
func walkLeaves(value document, keys []string, visit func(keys []string, text string)) {
	switch value := value.(type) {
	case map[string]document:
		if len(value) == 0 && len(keys) > 0 {
			visit(keys, "")
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			walkLeaves(value[key], append(slices.Clip(keys), key), visit)
		}
	case map[document]document:
		for key, member := range value {
			walkLeaves(member, append(slices.Clip(keys), fmt.Sprint(key)), visit)
		}
	case []document:
		for _, member := range value {
			walkLeaves(member, keys, visit)
		}
	case []map[string]document:
		for _, member := range value {
			walkLeaves(member, keys, visit)
		}
	default:
		if len(keys) > 0 {
			visit(keys, fmt.Sprint(value))
		}
	}
}

// selectLeaves returns the scalars of data that satisfy isExternal, with their keys. A file that cannot be decoded is external
// as a whole, because a package manager's parser may accept it.
func selectLeaves(data []byte, unmarshal func([]byte, document) error, isExternal func(keys []string, text string) bool) (texts []string) {
	var root document
	if err := unmarshal(data, &root); err != nil {
		return []string{fmt.Sprintf("a syntax error (%v) in content %x", err, sha256.Sum256(data))}
	}
	walkLeaves(root, nil, func(keys []string, text string) {
		if isExternal(keys, text) {
			texts = append(texts, strings.Join(keys, ".")+": "+text)
		}
	})
	return texts
}

// cratesRegistry is the source of a crates.io package in Cargo.lock.
const cratesRegistry = "registry+https://github.com/rust-lang/crates.io-index"

func isExternalCargoEntry(keys []string, text string) bool {
	if text == cratesRegistry || strings.HasSuffix(text, " ("+cratesRegistry+")") && strings.Count(text, ":") == 1 {
		text = ""
	}
	if keys[0] == "cargo-features" || keys[len(keys)-1] == "source" && strings.Contains(text, ":") {
		return true
	}
	isDependency := slices.ContainsFunc(keys, func(key string) bool {
		return strings.HasSuffix(key, "dependencies") || key == "patch" || key == "replace"
	})
	isSourceKey := slices.Contains([]string{"git", "registry", "registry-index", "registry_index"}, keys[len(keys)-1])
	return isDependency && (isSourceKey || strings.Contains(strings.Join(keys, " ")+" "+text, "://"))
}

const npmNameExpression = `(@\w[\w.-]*/)?\w[\w.-]*`

var (
	// registrySpecPattern matches a version range or a tag, which may follow an alias or refer to a workspace or an override.
	registrySpecPattern = lazy.Regexp(`^(\$` + npmNameExpression + `|(npm:(` + npmNameExpression + `@?)?|workspace:|catalog:)?([\w^~<>=*-][\w^~<>=*|+. -]*)?)$`)
	tarballPattern      = lazy.Regexp(`(?i)\.(tgz|tar|tar\.gz)\s*$`)
	// unsafeKeyPattern matches a package name or a directory that has a protocol or leaves its parent directory.
	unsafeKeyPattern = lazy.Regexp(`[:\\]|\.\.|^[!\s]*[/~]`)
	// yarnHeaderPattern matches the comments at the top of a generated yarn.lock.
	yarnHeaderPattern = lazy.Regexp(`\A(#[ -~]*\r?\n)*`)
	// registryTokenPattern matches the parts of a lock file's token that contain punctuation and name no host: a checksum, a
	// scope, a registry or workspace protocol, and Yarn's built-in patches.
	registryTokenPattern = lazy.Regexp(`^sha\d+-[\w+/]{27,}=*$|^"?\d+c\d+/[0-9a-f]{64,}"?$|(^"?|npm:|patch:|[(>])@\w[\w.-]*/|\bnpm(:|%3A)|catalog:|patch:|workspace:(\w[\w-]*/)*|` +
		`#(optional!|~)?builtin<compat/\w+>(::version=[\w.-]+&hash=\w+)?|:$`)
	registryPathPattern = lazy.Regexp(`^(@\w[\w.-]*(/|%2[fF]))?\w[\w.-]*/-/(@\w[\w.-]*/)?\w[\w.+-]*\.tgz(#\w+)?$`)
)

func isRegistrySpec(spec string) bool {
	return registrySpecPattern().MatchString(spec) && !tarballPattern().MatchString(spec)
}

func isDependencyField(name string) bool {
	return name == "requires" || name == "overrides" || name == "resolutions" || strings.HasSuffix(strings.ToLower(name), "dependencies")
}

func isExternalDependency(names []string, spec string) bool {
	return !isRegistrySpec(spec) || slices.ContainsFunc(names, unsafeKeyPattern().MatchString)
}

func isExternalPackageEntry(keys []string, text string) bool {
	switch field := keys[0]; field {
	case "pnpm":
		return len(keys) > 1 && isExternalWorkspaceEntry(keys[1:], text)
	case "workspaces", "name":
		return unsafeKeyPattern().MatchString(text)
	case "bundleDependencies", "bundledDependencies":
		return false
	case "packageManager", "devEngines", "dependenciesMeta", "installConfig", "patchedDependencies":
		return true
	default:
		return isDependencyField(field) && isExternalDependency(keys[1:], text)
	}
}

func isExternalWorkspaceEntry(keys []string, text string) bool {
	switch keys[0] {
	case "packages":
		return unsafeKeyPattern().MatchString(text)
	case "catalog", "catalogs", "overrides":
		return isExternalDependency(keys[1:], text)
	}
	return true
}

// isRegistryTarball reports whether address is a package's tarball in the user's registry or in the public one.
func isRegistryTarball(address, registry string) bool {
	return slices.ContainsFunc([]string{registry, publicNPMRegistry, publicYarnRegistry}, func(prefix string) bool {
		tarballPath, hasPrefix := strings.CutPrefix(address, prefix)
		return hasPrefix && registryPathPattern().MatchString(tarballPath)
	})
}

// listExternalLockEntries returns the external sources of a package-lock.json.
func listExternalLockEntries(data []byte, registry string) []string {
	isLink := map[string]bool{}
	return selectLeaves(data, json.Unmarshal, func(keys []string, text string) bool {
		entry, field := fmt.Sprintf("%q", keys[:len(keys)-1]), keys[len(keys)-1]
		switch {
		case slices.ContainsFunc(keys[:min(2, len(keys))], unsafeKeyPattern().MatchString):
			return true
		case keys[0] == "packages" && len(keys) > 3:
			return isDependencyField(keys[2]) && isExternalDependency(keys[3:], text)
		case field == "link":
			// Keys are visited in sorted order, so "link" precedes "resolved".
			isLink[entry] = text == "true"
		case field == "name" || field == "resolved" && isLink[entry] && keys[0] == "packages":
			return unsafeKeyPattern().MatchString(text)
		case field == "resolved":
			return !isRegistryTarball(text, registry)
		case field == "version" || field == "from" || len(keys) > 3 && keys[len(keys)-2] == "requires":
			return isExternalDependency(keys, text)
		}
		return false
	})
}

// isRegistryToken reports whether a token of a Yarn or pnpm lock file cannot name a host or a path.
func isRegistryToken(token, registry string) bool {
	remainder := registryTokenPattern().ReplaceAllString(token, " ")
	return isRegistryTarball(strings.Trim(token, `"`), registry) || !strings.ContainsAny(remainder, `/\:%!`) && !strings.Contains(remainder, "..")
}

func listExternalPNPMEntries(data []byte, registry string) (texts []string) {
	// Check each document, because the first may lock the package manager's own dependencies.
	for part := range strings.SplitSeq(string(data), "\n---") {
		texts = append(texts, selectLeaves([]byte(part), yaml.Unmarshal, func(keys []string, text string) bool {
			field := keys[len(keys)-1]
			if keys[0] == "importers" && len(keys) > 1 {
				if unsafeKeyPattern().MatchString(keys[1]) {
					return true
				}
				keys = keys[2:]
			}
			isInert := field == "deprecated" || field == "integrity" || strings.HasPrefix(text, "link:")
			return slices.ContainsFunc(keys, func(key string) bool { return !isRegistryToken(key, registry) }) || !isInert && !isRegistryToken(text, registry)
		})...)
	}
	return texts
}
