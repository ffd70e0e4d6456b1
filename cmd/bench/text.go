package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
)

// sourceTextBytes exceeds the amount of text that any storage or append benchmark writes.
const sourceTextBytes = 7 << 20

// textSource supplies English text without duplicate paragraphs, taken from the comments of Go's source.
type textSource struct {
	text   string
	offset atomic.Int64
}

func loadText(ctx context.Context) (*textSource, error) {
	goRoot, err := readOutput(command{"go", "env", "GOROOT"}.newProcess(ctx))
	if err != nil {
		return nil, err
	}
	goSource := os.DirFS(filepath.Join(goRoot, "src"))
	paragraphs := paragraphSet{seenParagraphs: map[string]bool{}}
	err = fs.WalkDir(goSource, ".", func(name string, _ fs.DirEntry, err error) error {
		if paragraphs.text.Len() >= sourceTextBytes {
			return fs.SkipAll
		}
		if err != nil || path.Ext(name) != ".go" || strings.Contains(name, "testdata") {
			return err
		}
		code, err := fs.ReadFile(goSource, name)
		paragraphs.addComments(string(code))
		return err
	})
	if err == nil && paragraphs.text.Len() < sourceTextBytes {
		err = fmt.Errorf("GOROOT has %d bytes of comment text, expected at least %d", paragraphs.text.Len(), sourceTextBytes)
	}
	return &textSource{text: paragraphs.text.String()}, err
}

type paragraphSet struct {
	text           strings.Builder
	seenParagraphs map[string]bool
}

func (p *paragraphSet) addComments(code string) {
	var paragraph string
	for line := range strings.Lines(code) {
		if comment, ok := strings.CutPrefix(strings.TrimSpace(line), "// "); ok && isEnglish(comment) {
			paragraph += comment + "\n"
			continue
		}
		if len(paragraph) >= 40 && !p.seenParagraphs[paragraph] {
			p.seenParagraphs[paragraph] = true
			p.text.WriteString(paragraph + "\n")
		}
		paragraph = ""
	}
}

// isEnglish reports whether line is prose, not a table or code. It accepts only ASCII, so that the text can be sliced at any byte.
func isEnglish(line string) bool {
	proseCount := 0
	for _, r := range line {
		if r > '~' || r < ' ' {
			return false
		}
		if r == ' ' || 'a' <= r && r <= 'z' {
			proseCount++
		}
	}
	return proseCount*4 >= len(line)*3
}

// cloneAt returns an independent source of the same text that starts at offset.
func (s *textSource) cloneAt(offset int64) *textSource {
	clone := &textSource{text: s.text}
	clone.offset.Store(offset)
	return clone
}

// nextText returns the next length bytes, and wraps around at the end. It is safe for concurrent use.
func (s *textSource) nextText(length int64) string {
	start := (s.offset.Add(length) - length) % (int64(len(s.text)) - length)
	return s.text[start : start+length]
}

func (s *textSource) nextTexts(count int, length int64) []string {
	texts := make([]string, count)
	for i := range texts {
		texts[i] = s.nextText(length)
	}
	return texts
}
