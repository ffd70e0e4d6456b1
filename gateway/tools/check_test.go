package tools

import (
	"slices"
	"strings"
	"testing"

	"spiral/events"
)

func isTestFile(path string) bool { return path == "docs/a b.md" }

func TestFindingLines(t *testing.T) {
	output := "docs/a b.md:3: one\r\n  ./docs/a b.md:4:17 two: x\ndocs/a b.md: 5 words\ndocs/a b.md:6\ndocs/other.md:1: no\nerror: no\n"
	expectedFindings := []events.Finding{
		{Path: "docs/a b.md", Problem: "line 3: one"}, {Path: "docs/a b.md", Problem: "line 4: two: x"},
		{Path: "docs/a b.md", Problem: "5 words"}, {Path: "docs/a b.md", Problem: "line 6: the check rejects it"},
	}
	if findings := parseFindingLines(output, isTestFile); !slices.Equal(findings, expectedFindings) {
		t.Errorf("got %q", findings)
	}
}

func TestBrokenCheckIsDistinguishedFromFailingFiles(t *testing.T) {
	for _, test := range []struct {
		exitCode int
		output   string
		isBroken bool
	}{
		{1, "too long", false},
		{1, "departments/a/scripts/x.sh: too long", false},
		{2, "docs/a b.md:1: too long", false},
		{2, "usage: x FILE", true},
		{137, "docs/a b.md:1: too long", true},
		{1, `File "departments/a/scripts/x.py", line 3`, true},
		{1, "file://departments/a/scripts/x.ts:3", true},
	} {
		if isCheckBroken(test.exitCode, test.output, isTestFile) != test.isBroken {
			t.Errorf("expected %+v", test)
		}
	}
}

func FuzzFindingLines(f *testing.F) {
	f.Add("docs/a b.md:3:1: one\n")
	f.Fuzz(func(t *testing.T, output string) {
		for _, finding := range parseFindingLines(output, isTestFile) {
			if !isTestFile(finding.Path) || finding.Problem == "" || strings.ContainsFunc(finding.Problem, events.IsControlRune) {
				t.Errorf("%q has the finding %q", output, finding)
			}
		}
	})
}
