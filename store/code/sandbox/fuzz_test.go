package sandbox

import (
	"strings"
	"testing"
	"testing/fstest"
)

// pip must receive only package names, because a URL or an option could make it run a package's build code.
func FuzzRequirementsAreOnlyNames(f *testing.F) {
	f.Add("a[b]>=1.0 ; python_version < '4'  # c\n-r requirements.txt\nd==1 \\\n --hash=sha256:00\n-e .\n", "[project]\ndependencies = ['e~=2']\n")
	f.Add("a @ file:///b\n", "")
	f.Fuzz(func(t *testing.T, requirements, project string) {
		pipInput, err := gatherRequirements(fstest.MapFS{"requirements.txt": {Data: []byte(requirements)}, "pyproject.toml": {Data: []byte(project)}})
		for line := range strings.FieldsFuncSeq(string(pipInput), func(r rune) bool { return strings.ContainsRune("\n\r\f", r) }) {
			if line = strings.TrimSpace(line); err == nil && (strings.ContainsAny(line, `/\@:`) || strings.IndexAny(line, "-.") == 0 || strings.Contains(line, " -")) {
				t.Errorf("pip would get %q", line)
			}
		}
	})
}
