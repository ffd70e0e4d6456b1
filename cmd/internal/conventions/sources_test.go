// Package conventions tests Spiral's own source code against the rules that the linter cannot express.
package conventions

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"strings"
	"sync"
	"testing"
)

var fileSet = token.NewFileSet()

// sourceFile is a parsed Go file, with its path from the repository's root.
type sourceFile struct {
	path   string
	syntax *ast.File
}

func (f sourceFile) isTest() bool { return strings.HasSuffix(f.path, "_test.go") }

// isUnder reports whether the file is inside one of the directories.
func (f sourceFile) isUnder(directories ...string) bool {
	for _, directory := range directories {
		if strings.HasPrefix(f.path, directory+"/") {
			return true
		}
	}
	return false
}

var parseOnce = sync.OnceValues(func() (files []sourceFile, err error) {
	root := os.DirFS("../../..")
	err = fs.WalkDir(root, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") {
			return err
		}
		text, err := fs.ReadFile(root, path)
		if err != nil {
			return err
		}
		syntax, err := parser.ParseFile(fileSet, path, text, parser.SkipObjectResolution)
		files = append(files, sourceFile{path, syntax})
		return err
	})
	return files, err
})

func parseSources(t *testing.T) []sourceFile {
	t.Helper()
	files, err := parseOnce()
	if err != nil || len(files) == 0 {
		t.Fatalf("parsed %d files: %v", len(files), err)
	}
	return files
}
