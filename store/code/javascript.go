package code

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
)

func readPackageJSON(text []byte) (m manifest) {
	_ = json.Unmarshal(text, &m) // an invalid manifest yields no name
	return m
}

// parseScriptImports returns each quoted name after from, import or require. It does not parse the syntax, so names in comments
// are included.
func parseScriptImports(file, text string) (names []string) {
	for _, keyword := range []string{"from", "import", "require"} {
		for _, rest, found := strings.Cut(text, keyword); found; _, rest, found = strings.Cut(rest, keyword) {
			quotedText := strings.TrimLeft(rest, " \t\r\n(")
			if quotedText == "" || quotedText[0] != '"' && quotedText[0] != '\'' {
				continue
			}
			if end := strings.IndexAny(quotedText[1:], "\"'\r\n"); end > 0 {
				names = append(names, normalizeScriptImport(file, quotedText[1:1+end]))
			}
		}
	}
	return names
}

func normalizeScriptImport(file, name string) string {
	switch {
	case strings.HasPrefix(name, "."):
		return "js:" + trimScriptPath(path.Join(path.Dir(file), name))
	case strings.HasPrefix(name, "@/") || strings.HasPrefix(name, "~/"):
		name = name[2:]
	}
	return "js-bare:" + trimScriptPath(name)
}

// trimScriptPath removes the parts that an import may omit or spell differently: the extension and a trailing index.
func trimScriptPath(file string) string {
	if extension := path.Ext(file); slices.Contains(scriptExtensions, extension) {
		file = strings.TrimSuffix(strings.TrimSuffix(file, extension), ".d")
	}
	if path.Base(file) == "index" {
		return path.Dir(file)
	}
	return file
}

var scriptExtensions = strings.Fields(".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte")

// listScriptNames returns the names that file can be imported by: its path, its path under its package's name, and the common
// aliases relative to src.
func listScriptNames(g *importGraph, file string) []string {
	stem := trimScriptPath(file)
	m, directory := g.findNearestManifest(file, "package.json")
	relativePath := trimScriptPath(strings.TrimPrefix(file, directory+"/"))
	names := []string{"js:" + stem, "js-bare:" + path.Join(m.Name, relativePath)}
	if aliasPath, ok := strings.CutPrefix(relativePath, "src/"); ok {
		names = append(names, "js-bare:"+relativePath, "js-bare:"+aliasPath, "js-bare:"+path.Join(m.Name, aliasPath))
	}
	if relativePath == "src" || relativePath == trimScriptPath(path.Clean(m.Main)) {
		names = append(names, "js:"+directory, "js-bare:"+m.Name)
	}
	return names
}
