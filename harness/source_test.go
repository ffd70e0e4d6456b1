package harness_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	wordStart = regexp.MustCompile(`[A-Z][a-z]`)
	// "take" and "cut" are also verbs, so they match only as the noun that ends an identifier, or in the plural.
	filmWord = regexp.MustCompile(`\b(scene|shot|screenplay|keyframe|film|cast|bible|studio|storyboard|animatic|reel|crew|footage)s?\b|\w (take|cut)$|\b(takes|cuts)$`)
)

// The engine's terms are artifact, target, group and asset. Film terms belong to the templates.
func TestEngineIdentifiersHaveNoFilmWords(t *testing.T) {
	files := token.NewFileSet()
	checkFile := func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if identifier, ok := node.(*ast.Ident); ok {
				words := strings.TrimSpace(strings.ToLower(wordStart.ReplaceAllString(identifier.Name, " $0")))
				if filmWord.MatchString(words) {
					t.Errorf("%s: %s contains a film term", files.Position(identifier.Pos()), identifier.Name)
				}
			}
		}
		return nil
	}
	for _, directory := range []string{"../events", "../gateway", "../harness"} {
		if err := filepath.WalkDir(directory, checkFile); err != nil {
			t.Fatal(err)
		}
	}
}
