package code

import (
	"os"
	"path/filepath"
	"testing"

	"spiral/events/routing"
)

func newSingleHunk(codeLineCount int) *routing.PatchMetrics {
	return &routing.PatchMetrics{CodeLineCount: codeLineCount, HunkCount: 1}
}

func TestPatchMetricsOfEachKindOfChange(t *testing.T) {
	s := newTestRepo(t)
	s.commitFiles("Start", files{"a.js": "a\nb\nc\nd", "link.js": "a\nb\n", "mode.js": "m\n", "old.js": "renamed\n", "z.js": "y\nz\n"})
	if err := os.Remove(filepath.Join(s.dir, "link.js")); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("a.js", filepath.Join(s.dir, "link.js")); err != nil {
		t.Skip(err)
	}
	if err := os.Chmod(filepath.Join(s.dir, "mode.js"), 0o755); err != nil {
		t.Fatal(err)
	}
	s.commitFiles("Edit", files{
		"a.js":   "// if\r\n\r\nif (a) b\r\n/* c */ x = y && z\nb\nc\ndiff --git a/x b/x\n@@ -1 +1 @@\n++ verify_if\n#include <a>",
		"old.js": deletionMarker, "new.js": "renamed\n", "z.js": deletionMarker, "z.md": "if\n",
	})
	type result struct {
		Path           string
		Added, Removed int
		Patch          *routing.PatchMetrics
	}
	var got []result
	for _, file := range s.measureRevisions("HEAD", "HEAD^")[0].Files {
		got = append(got, result{file.Path, file.AddedLines, file.RemovedLines, file.Patch})
	}
	assertEqual(t, []result{
		{"a.js", 8, 2, &routing.PatchMetrics{CodeLineCount: 6, BranchLineCount: 2, HunkCount: 2}}, {"link.js", 1, 2, &routing.PatchMetrics{CodeLineCount: 1, HunkCount: 2}},
		{"mode.js", 0, 0, &routing.PatchMetrics{}}, {"new.js", 0, 0, &routing.PatchMetrics{}}, {"z.js", 0, 2, newSingleHunk(0)}, {"z.md", 1, 0, nil},
	}, got)
}

func FuzzPatchMetricsAreBoundedByLineCounts(f *testing.F) {
	f.Add("a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1,2 @@\n-a\n\\ No newline at end of file\n+if b\n+// c\n")
	f.Fuzz(func(t *testing.T, text string) {
		reader, files := diffReader{"\x00diff --git " + text}, make([]fileDiff, 1)
		if err := reader.readPatches(files, "next\n"); err != nil {
			t.Fatal(err)
		}
		file, metrics := files[0], measurePatch(files[0].patch)
		if metrics.BranchLineCount > metrics.CodeLineCount || metrics.CodeLineCount > file.addedLineCount || metrics.HunkCount > file.addedLineCount+file.removedLineCount {
			t.Errorf("metrics %+v exceed the line counts +%d -%d", metrics, file.addedLineCount, file.removedLineCount)
		}
	})
}
