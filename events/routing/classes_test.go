package routing

import "testing"

func TestClassifyPath(t *testing.T) {
	for file, expected := range map[string]FileKind{
		"test.js": TestFile, "lib/test-parse.mjs": TestFile, "latest.js": SourceFile, "a/__snapshots__/a.snap": TestFile, "package.json": CommandFile,
		"test/fixtures/package.json": TestFile, "GNUmakefile": CommandFile, "jest.config.js": CommandFile, ".mocharc.yml": CommandFile, "go.mod": SettingsFile,
	} {
		if actual := ClassifyPath(file); actual != expected {
			t.Errorf("%s is %s, expected %s", file, actual, expected)
		}
	}
	if actual := (&ChangedFile{Path: "test.js"}).ClassifyKind(); actual != SourceFile {
		t.Errorf("test.js is %s without a recorded kind, expected the source kind of log format 2", actual)
	}
}

func TestLongestPatternSelectsTheKind(t *testing.T) {
	classes := FileClasses{Source: []string{"checks/lib/"}, Test: []string{"checks", "**/*.t.js"}}
	for file, expected := range map[string]FileKind{"checks/a.js": TestFile, "checks/lib/a.js": SourceFile, "a.t.js": TestFile, "a/b/c.t.js": TestFile, "checksum.js": "", "a/checks/b": ""} {
		if actual := classes.FindKind(file); actual != expected {
			t.Errorf("%s is %q, expected %q", file, actual, expected)
		}
	}
	for _, pattern := range []string{"", "/a", "./a", "a/[", "../a"} {
		if (&FileClasses{Docs: []string{pattern}}).Validate() == nil {
			t.Errorf("the pattern %q is accepted", pattern)
		}
	}
}

func TestCommandsDependenciesAndCINeverTakeTheFirstRoute(t *testing.T) {
	policy := Policy{Routes: Routes{{Name: "first"}, {Name: "second", From: 0.9}}}
	for file, expected := range map[string]string{
		"package.json": "second", "Makefile": "second", "go.sum": "second", "vendor/a/a.go": "second", ".gitlab-ci.yml": "second",
		"README.md": "first", ".github/CONTRIBUTING.md": "first", "testdata/go.mod": "first",
	} {
		change := Change{Files: []ChangedFile{{Path: file, Before: file, Kind: ClassifyPath(file), AddedLines: 1}}}
		if actual := policy.RouteChange(&change).RouteName; actual != expected {
			t.Errorf("%s takes the route %s, expected %s", file, actual, expected)
		}
	}
}
