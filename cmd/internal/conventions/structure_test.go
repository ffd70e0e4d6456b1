package conventions

import (
	"go/ast"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestTheCommandLineImportsFewPackages(t *testing.T) {
	t.Parallel()
	const maxImports = 20
	importedPackages := map[string]bool{}
	for _, file := range parseSources(t) {
		if path.Dir(file.path) != "cmd/internal/cli" || file.isTest() {
			continue
		}
		for _, spec := range file.syntax.Imports {
			if strings.HasPrefix(spec.Path.Value, `"spiral/`) {
				importedPackages[spec.Path.Value] = true
			}
		}
	}
	if len(importedPackages) == 0 || len(importedPackages) > maxImports {
		t.Errorf("cli imports %d packages, expected 1 to %d; move logic to harness/project: %v", len(importedPackages), maxImports, slices.Sorted(maps.Keys(importedPackages)))
	}
}

// limitPercent is the percentage of one-word function names in git-bug, which is lower than in restic and age.
func TestMostFunctionNamesHaveSeveralWords(t *testing.T) {
	t.Parallel()
	const limitPercent = 33
	oneWordPattern := regexp.MustCompile(`^[A-Za-z][a-z0-9]*$`)
	functionCount, oneWordCount := 0, 0
	for _, file := range parseSources(t) {
		for _, declaration := range file.syntax.Decls {
			if function, ok := declaration.(*ast.FuncDecl); ok && !file.isTest() {
				functionCount++
				if oneWordPattern.MatchString(function.Name.Name) {
					oneWordCount++
				}
			}
		}
	}
	t.Logf("%d of %d function names are one word", oneWordCount, functionCount)
	if 100*oneWordCount > limitPercent*functionCount {
		t.Errorf("expected at most %d%%: name functions with a verb and a noun", limitPercent)
	}
}
