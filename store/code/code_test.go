package code

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"spiral/events/fault"
	"spiral/events/routing"
	"spiral/store/git"
)

type files map[string]string

const deletionMarker = "(deleted)"

// testRepo is a temporary git repository.
type testRepo struct {
	*testing.T
	dir string
}

func newTestRepo(t *testing.T) testRepo {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	s := testRepo{t, t.TempDir()}
	s.runGit("init", "-b", "main")
	return s
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s testRepo) runGit(args ...string) {
	must(git.Git{Dir: s.dir}.Run(s.Context(), append([]string{"-c", "user.name=A", "-c", "user.email=a@example.com"}, args...)...))
}

func (s testRepo) commitFiles(message string, edits files) {
	for name, text := range edits {
		path := filepath.Join(s.dir, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if text == deletionMarker {
			err = os.Remove(path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(text), 0o644)
		}
		if err != nil {
			s.Fatal(err)
		}
	}
	s.runGit("add", "-A")
	s.runGit("commit", "--allow-empty", "-m", message)
}

func (s testRepo) measureRevisions(revisions ...string) []routing.Change {
	repo := must(Open(s.Context(), s.dir))
	defer repo.Close()
	var spans []Span
	for _, hash := range must(repo.ResolveRevisions(s.Context(), revisions...)) {
		spans = append(spans, must(repo.ReadCommit(hash)).Span())
	}
	return must(repo.MeasureSpans(s.Context(), spans...))
}

func assertEqual[T any](t testing.TB, expected, got T) {
	t.Helper()
	if diff := cmp.Diff(expected, got); diff != "" {
		t.Errorf("(-expected +got):\n%s", diff)
	}
}

// collectImporters adds to paths each module that imports m, directly or transitively.
func collectImporters(g *importGraph, m *module, paths map[string]bool) {
	for _, name := range g.resolveNames(m) {
		for _, importer := range name.importers {
			if !paths[importer.path] {
				paths[importer.path] = true
				collectImporters(g, importer, paths)
			}
		}
	}
}

func TestImportGraphs(t *testing.T) {
	for name, c := range map[string]struct {
		tree         files
		importedPath string
		importers    []string
	}{
		"go, with a sibling and a nested module": {files{
			"go.mod": "module example.com/m\n", "a/a.go": "package a\n", "a/more.go": "package a\n", "a/a_test.go": "package a\n",
			"b/b.go": "package b\nimport x \"example.com/m/a\"\n", "main.go": "package main\nimport \"example.com/m/b\"\n",
			"n/go.mod": "module example.com/n\n", "n/a/a.go": "package a\n", "n/n.go": "package n\nimport \"example.com/n/a\"\n",
		}, "a/a.go", []string{"a/a.go", "a/a_test.go", "a/more.go", "b/b.go", "main.go"}},
		"go, the module's root": {files{
			"go.mod": "module m\n", "m.go": "package m\n", "b/b.go": "package b\nimport \"m\"\n",
		}, "m.go", []string{"b/b.go", "m.go"}},
		"scripts, with a cycle, an alias and a workspace": {files{
			"p/package.json": `{"name":"@x/p"}`, "p/src/a.ts": "import './index'\n", "p/src/index.ts": "export * from './a.js'\n",
			"p/src/view.vue": "import {\n a\n} from \"@/a\"\n", "q/q.js": "const p = require('@x/p')\n", "q/lazy.js": "import('./q')\n",
			"p/a.spec.ts": "import { a } from './src'\n", "q/a.js": "", "q/other.js": "import a from './a'\n",
		}, "p/src/a.ts", []string{"p/a.spec.ts", "p/src/a.ts", "p/src/index.ts", "p/src/view.vue", "q/lazy.js", "q/q.js"}},
		"python, relative and under src": {files{
			"src/p/__init__.py": "", "src/p/json.py": "", "src/p/b.py": "from . import (\n  c,  # why (not)\n  json as j,\n)\n",
			"src/p/s/d.py": "def f():\n    from ..b import x\n", "run.py": "import os, \\\n p.json\n", "other.py": "import json\n",
			"tests/test_b.py": "from p.b import x\n",
		}, "src/p/json.py", []string{"run.py", "src/p/b.py", "src/p/s/d.py", "tests/test_b.py"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newTestRepo(t)
			s.commitFiles("Start", c.tree)
			repo := must(Open(t.Context(), s.dir))
			defer repo.Close()
			must(repo.ClassifyFiles(t.Context(), must(repo.ResolveRevisions(t.Context(), "HEAD"))[0], nil))
			importers := map[string]bool{}
			collectImporters(repo.graph, repo.graph.moduleByPath[c.importedPath], importers)
			assertEqual(t, c.importers, slices.Sorted(maps.Keys(importers)))
		})
	}
}

func TestRootCommitWithUnusualFiles(t *testing.T) {
	s := newTestRepo(t)
	s.commitFiles("Start", files{"-\t1 \"é\"\n.py": "a\nb\n", ":x.rs": "a\n", "blob.bin": "\x00\x01", "lone.go": "package lone\n"})
	s.commitFiles("Nothing", nil)
	changes := s.measureRevisions("HEAD", "HEAD^")
	assertEqual(t, 0, len(changes[0].Files))
	assertEqual(t, routing.Change{Files: []routing.ChangedFile{
		{Path: "-\t1 \"é\"\n.py", Kind: routing.SourceFile, AddedLines: 2, Patch: newSingleHunk(2)}, {Path: ":x.rs", Kind: routing.SourceFile, AddedLines: 1, Patch: newSingleHunk(1)},
		{Path: "blob.bin", Kind: routing.SourceFile, IsBinary: true, Patch: &routing.PatchMetrics{}}, {Path: "lone.go", Kind: routing.SourceFile, AddedLines: 1, Patch: newSingleHunk(1)},
	}}, changes[1])
}

func TestHistoryExcludesLaterCommits(t *testing.T) {
	s := newTestRepo(t)
	text := strings.Repeat("a line\n", 20)
	s.commitFiles("Start", files{"a.py": text, "user.py": "import a\n"})
	s.commitFiles("Fix a crash", files{"a.py": text + "1\n"})
	s.commitFiles("Fix a typo", files{"a.py": text + "2\n"})
	s.commitFiles("Move", files{"a.py": deletionMarker, "b.py": text + "3\n", "z.md": "z\n"})
	s.commitFiles("Extend\n\nSpiral-Item: 1", files{"b.py": text + "4\n", "test_b.py": "import b\n"})
	initialMetrics := s.measureRevisions("HEAD", "HEAD^")
	assertEqual(t, routing.ChangedFile{Path: "b.py", Before: "b.py", Kind: routing.SourceFile, AddedLines: 1, RemovedLines: 1, Patch: newSingleHunk(1), CommitCount: 4, FixCount: 1}, initialMetrics[0].Files[0])
	assertEqual(t, routing.ChangedFile{Path: "b.py", Before: "a.py", Kind: routing.SourceFile, AddedLines: 1, RemovedLines: 1, Patch: newSingleHunk(1), CommitCount: 3, FixCount: 1}, initialMetrics[1].Files[0])
	assertEqual(t, []bool{true, false}, []bool{initialMetrics[0].IsModelWritten, initialMetrics[1].IsModelWritten})

	s.commitFiles("Fix it again", files{"b.py": text, "late.py": "import b\n"})
	assertEqual(t, initialMetrics, s.measureRevisions("HEAD~3..HEAD^"))
	for i, change := range s.measureRevisions("HEAD~5", "HEAD", "HEAD~3", "HEAD~1") {
		assertEqual(t, s.measureRevisions(fmt.Sprint("HEAD~", []int{5, 0, 3, 1}[i]))[0], change)
	}
}

func TestMergeIsMeasuredAsItsBranch(t *testing.T) {
	s := newTestRepo(t)
	s.commitFiles("Start", files{"a.py": "1\n"})
	s.runGit("switch", "-c", "topic")
	s.commitFiles("One", files{"a.py": "2\n"})
	s.commitFiles("Two", files{"b.py": "1\n"})
	s.runGit("switch", "main")
	s.commitFiles("Elsewhere", files{"c.py": "3\n"})
	s.runGit("merge", "topic", "-m", "Merge pull request #1 from b/topic\n\nFix the loop")
	merge := s.measureRevisions("HEAD")[0]
	assertEqual(t, 2, len(merge.Files))
	assertEqual(t, true, merge.IsFix)
	assertEqual(t, 3, len(s.measureRevisions("HEAD^..HEAD", "topic")))

	repo := must(Open(t.Context(), s.dir))
	defer repo.Close()
	endpoints := must(repo.ResolveRevisions(t.Context(), "topic~2", "topic"))
	assertEqual(t, merge.Files, must(repo.MeasureSpans(t.Context(), Span{endpoints[0], endpoints[1]}))[0].Files)
}

func TestClonesAndSubdirectories(t *testing.T) {
	s := newTestRepo(t)
	for i := range 3 {
		s.commitFiles("Edit", files{"a.py": fmt.Sprintln(i), "sub/b.py": fmt.Sprintln(i)})
	}
	clone := func(options ...string) testRepo {
		dir := t.TempDir()
		s.runGit(append(append([]string{"clone"}, options...), "file://"+s.dir, dir)...)
		return testRepo{t, dir}
	}
	linkedWorkTree := testRepo{t, t.TempDir()}
	s.runGit("worktree", "add", "--detach", linkedWorkTree.dir)
	for _, otherRepo := range []testRepo{clone("--bare"), linkedWorkTree, {t, filepath.Join(s.dir, "sub")}} {
		assertEqual(t, s.measureRevisions("HEAD"), otherRepo.measureRevisions("HEAD"))
	}
	shallowMetrics := clone("--depth=2").measureRevisions("HEAD", "HEAD^")
	assertEqual(t, []bool{true, false, true}, []bool{shallowMetrics[0].IsPartial, shallowMetrics[0].IsUnreadable, shallowMetrics[1].IsUnreadable})
	assertEqual(t, 2, len(shallowMetrics[0].Files))

	s.commitFiles("Add", files{"c.py": "import a\n"})
	s.runGit("config", "uploadpack.allowFilter", "true")
	assertEqual(t, []bool{false, true}, []bool{s.measureRevisions("HEAD")[0].IsPartial, clone("--bare", "--filter=blob:none").measureRevisions("HEAD")[0].IsPartial})
}

func TestBadRevisions(t *testing.T) {
	s := newTestRepo(t)
	s.commitFiles("Start", files{"a.py": ""})
	repo := must(Open(t.Context(), s.dir))
	defer repo.Close()
	for _, invalidRevision := range []string{"nope", "", "HEAD~9", "HEAD..nope", "HEAD^{tree}", "a.py", "--all", "--output=x..y", "HEAD\nHEAD", "HEAD@{9}", "@{u}"} {
		_, err := repo.ResolveRevisions(t.Context(), "HEAD", invalidRevision)
		if kind := fault.FindKind(err); kind != fault.Usage || !strings.Contains(err.Error(), fmt.Sprintf("%q", invalidRevision)) {
			t.Errorf("%q: %v", invalidRevision, err)
		}
	}
}
