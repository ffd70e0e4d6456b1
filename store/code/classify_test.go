package code

import (
	"maps"
	"slices"
	"testing"

	"spiral/events/routing"
)

func TestKindsFollowImportsCommandsAndOverrides(t *testing.T) {
	s := newTestRepo(t)
	s.commitFiles("Start", files{
		"go.mod": "module m\n", "main.go": "package main\nimport \"m/doc\"\n", "main_test.go": "package main\n", "doc/doc.go": "package doc\n",
		"examples/a/main.go": "package main\nimport \"m/doc\"\n", "examples/a/more.go": "package main\n",
		"package.json": `{"name":"p","scripts":{"test":"eslint lint.js && npm run unit","unit":"mocha -r ./setup.js 'checks/**/*.js'"}}`,
		"index.js":     "require('./commands/test')\n", "commands/test.js": "require('../fixtures/table')\n", "fixtures/table.js": "",
		"test.js": "require('./test/helper')\n", "test/helper.js": "", "checks/a/b.js": "require('../../test/helper')\n",
	})
	expected := map[string]routing.FileKind{
		"doc/doc.go": routing.SourceFile, "examples/a/more.go": routing.DocFile, "main_test.go": routing.TestFile,
		"commands/test.js": routing.SourceFile, "fixtures/table.js": routing.SourceFile, "lint.js": routing.SourceFile, "setup.js": routing.SourceFile,
		"test.js": routing.TestFile, "test/helper.js": routing.TestFile, "checks/a/b.js": routing.TestFile, "checks/new.js": routing.TestFile,
		"scripts/ci.sh": routing.CommandFile, "prompts/a.md": routing.SourceFile,
	}
	repo := must(Open(t.Context(), s.dir))
	defer repo.Close()
	repo.SetClassification(Classification{Overrides: routing.FileClasses{Source: []string{"prompts/"}}, TestCommands: []string{"npm test", "./scripts/ci.sh"}})
	head := must(repo.ResolveRevisions(t.Context(), "HEAD"))[0]
	assertEqual(t, expected, must(repo.ClassifyFiles(t.Context(), head, slices.Collect(maps.Keys(expected)))))

	s.commitFiles("Edit", files{"doc/doc.go": "package doc\n\n", "test.js": "\n"})
	changedFiles := s.measureRevisions("HEAD")[0].Files
	assertEqual(t, []routing.FileKind{routing.SourceFile, routing.TestFile}, []routing.FileKind{changedFiles[0].Kind, changedFiles[1].Kind})
}
