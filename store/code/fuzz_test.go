package code

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

func FuzzImportsAreTheSameFromWindows(f *testing.F) {
	f.Add("package a\n\nimport (\n\t\"b/c\"\n\td \"e\"\n)\n")
	f.Add("import a.b as c, d\nfrom ..e import (f,\n  g)  # h\nfrom . import \\\n i\n")
	f.Add("import a from './b/index.js'\nconst c = require(\n\"@/d\")\n")
	f.Add("module a/b\n")
	f.Add(`{"name": "a", "main": "b.js"}`)
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(strings.NewReplacer("\r", "", "\ufeff", "").Replace(text), "")
		windowsText := "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
		for _, extension := range []string{".go", ".py", ".js"} {
			imports, file := languages[extension].parseImports, "src/a/b"+extension
			if unixResult, windowsResult := imports(file, text), imports(file, string(stripBOM([]byte(windowsText)))); !slices.Equal(unixResult, windowsResult) {
				t.Errorf("%s imports %q, and from Windows %q", file, unixResult, windowsResult)
			}
		}
		for name, read := range manifestReaders {
			if unixResult, windowsResult := read([]byte(text)), read(stripBOM([]byte(windowsText))); !reflect.DeepEqual(unixResult, windowsResult) {
				t.Errorf("%s parses as %q, and from Windows as %q", name, unixResult, windowsResult)
			}
		}
	})
}
