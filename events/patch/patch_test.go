package patch

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const samplePatch = `diff --git a/a b.go b/a b.go
index 1..2 100644
--- a/a b.go	
+++ b/a b.go	
@@ -1,6 +1,6 @@
 one
-two
+-- two
+diff --git a/x b/x
 three
 four
--- five
 six
\ No newline at end of file
diff --git "a/tab\there" "b/tab\there"
old mode 100644
new mode 100755
diff --git a/gone b/gone
deleted file mode 100644
index 3..0
--- a/gone
+++ /dev/null
@@ -1 +0,0 @@
-last
diff --git a/logo.png b/logo.png
new file mode 100644
index 0..4
GIT binary patch
literal 2
JcmZQz1ONa700IC2

diff --git a/module b/module
index 5..6 160000
--- a/module
+++ b/module
@@ -1 +1 @@
-Subproject commit 5
+Subproject commit 6
`

func TestFindChangedLine(t *testing.T) {
	files := Parse(samplePatch)
	if actual, expected := files.ListChangedLines(9), []string{"a b.go:2-3", "tab\there", "gone", "logo.png", "module", "a b.go:5-6"}; !slices.Equal(actual, expected) {
		t.Errorf("changed lines = %q, expected %q", actual, expected)
	}
	for _, test := range []struct {
		path                      string
		first, last, expectedLine int
		isExpected                bool
	}{
		{"a b.go", 1, 1, 0, false}, {"a b.go", 1, 9, 2, true}, {"a b.go", 3, 3, 3, true}, {"a b.go", 4, 4, 0, false}, {"a b.go", 6, 6, 6, true},
		{"a b.go", 0, 0, 0, false}, {"gone", 1, 1, 0, true}, {"logo.png", 0, 0, 0, true}, {"x", 1, 1, 0, false},
	} {
		if line, found := files.FindChangedLine(test.path, test.first, test.last); line != test.expectedLine || found != test.isExpected {
			t.Errorf("%+v: line = %d, found = %t", test, line, found)
		}
	}
}

func formatDifference(oldText, newText string) string {
	hunks := Hunks{OldLines: SplitLines(oldText), NewLines: SplitLines(newText)}
	hunks.Edits = DiffLines(hunks.OldLines, hunks.NewLines)
	return hunks.Format(len(hunks.Edits))
}

func TestHunksShowASmallFunctionAndTheSignatureOfALargeOne(t *testing.T) {
	buildSource := func(statementCount int, value string) string {
		return strings.Repeat("// before\n", 9) + "func f() {\n" + strings.Repeat("\tstep()\n", statementCount) + "\treturn " + value + "\n}\n" + strings.Repeat("// after\n", 9)
	}
	for statementCount, expected := range map[int]string{
		4:  "10  func f() {\n11  \tstep()\n12  \tstep()\n13  \tstep()\n14  \tstep()\n-\treturn 1\n15 +\treturn 2\n16  }\n17  // after\n18  // after\n…\n",
		90: "10  func f() {\n…\n98  \tstep()\n99  \tstep()\n100  \tstep()\n-\treturn 1\n101 +\treturn 2\n102  }\n103  // after\n104  // after\n…\n",
	} {
		if actual := formatDifference(buildSource(statementCount, "1"), buildSource(statementCount, "2")); actual != expected {
			t.Errorf("with %d statements:\n%s\nexpected:\n%s", statementCount, actual, expected)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(samplePatch, "one\ntwo\n")
	f.Fuzz(func(t *testing.T, text, oldText string) {
		files := Parse(text)
		for _, file := range files {
			hunks := Hunks{Edits: file.Edits, OldLines: SplitLines(oldText), NewLines: file.ApplyEdits(SplitLines(oldText))}
			hunks.Format(len(file.Edits))
		}
		if locations := files.ListChangedLines(3); len(locations) > 3 || len(locations) == 0 && len(files) > 0 {
			t.Errorf("%d files have the changed lines %q", len(files), locations)
		}
	})
}

func FuzzDiffLines(f *testing.F) {
	f.Add("a\nb\nc\n\nd", "b\nx\ny\n\nd\ne\n")
	f.Fuzz(func(t *testing.T, oldText, newText string) {
		oldLines, newLines := SplitLines(oldText), SplitLines(newText)
		file := File{Edits: DiffLines(oldLines, newLines)}
		if actual := file.ApplyEdits(oldLines); !slices.Equal(actual, newLines) {
			t.Fatalf("the edits yield %q, expected %q", actual, newLines)
		}
		hunks := "\n" + formatDifference(oldText, newText)
		for _, edit := range file.Edits {
			for offset, line := range edit.Added {
				if number := edit.NewStart + offset; newLines[number-1] != line || !strings.Contains(hunks, fmt.Sprintf("\n%d +", number)) {
					t.Errorf("added line %d is missing from:%s", number, hunks)
				}
			}
		}
	})
}
