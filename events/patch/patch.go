// Package patch parses the recorded diff of a change, and formats it as numbered hunks. The rules use it to decide which lines a
// change touches, so the results of [Parse] and [Patch.FindChangedLine] are part of the log format.
package patch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Patch is the list of files that a change touches.
type Patch []File

// File is the diff of one path.
type File struct {
	Path string
	// OldBlob and NewBlob are hexadecimal hashes. Both are empty if only the mode changed.
	OldBlob, NewBlob string
	// OldMode is empty for a new file, and NewMode for a deleted file. Both are empty if the mode is unchanged.
	OldMode, NewMode string
	// IsOpaque is true for a binary file or a submodule.
	IsOpaque bool
	// IsEmptied is true if the change removes every line.
	IsEmptied bool
	Edits     []Edit
}

// Edit is a run of consecutive removed and added lines, without their line endings.
type Edit struct {
	// OldStart and NewStart are the 1-based positions of the run in the old and the new file.
	OldStart, NewStart int
	Removed, Added     []string
}

// IsNew reports whether the change creates the file.
func (f *File) IsNew() bool { return f.OldMode == "" && f.NewMode != "" }

// IsDeleted reports whether the change deletes the file.
func (f *File) IsDeleted() bool { return f.OldMode != "" && f.NewMode == "" }

// HasLines reports whether the new file has a changed line, or a line next to a deletion.
func (f *File) HasLines() bool { return len(f.Edits) > 0 && !f.IsEmptied && !f.IsOpaque }

// Parse parses the output of `git diff-tree --patch --no-renames`. It ignores lines that it does not recognize.
func Parse(text string) (files Patch) {
	var parser fileParser
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		if paths, isHeader := strings.CutPrefix(line, "diff --git "); isHeader {
			files = append(files, File{Path: parsePath(paths)})
			parser = fileParser{File: &files[len(files)-1]}
		} else if parser.File != nil {
			parser.parseLine(line)
		}
	}
	return files
}

// parsePath returns the path in "a/PATH b/PATH", where each half may be quoted.
func parsePath(paths string) string {
	path := paths[:len(paths)/2]
	if unquotedPath, err := strconv.Unquote(path); err == nil {
		path = unquotedPath
	}
	return strings.TrimPrefix(path, "a/")
}

type fileParser struct {
	*File
	// oldLine and newLine are the numbers of the next lines.
	oldLine, newLine   int
	isInHunk, isInEdit bool
}

func (p *fileParser) parseLine(line string) {
	switch {
	case strings.HasPrefix(line, "@@ -"):
		oldRange, rest, _ := strings.Cut(line[len("@@ -"):], " +")
		newRange, _, _ := strings.Cut(rest, " ")
		p.oldLine, p.newLine, p.IsEmptied = parseRangeStart(oldRange), parseRangeStart(newRange), newRange == "0,0"
		p.isInHunk, p.isInEdit = true, false
	case !p.isInHunk:
		p.parseHeader(line)
	case strings.HasPrefix(line, "-"):
		edit := p.openEdit()
		edit.Removed, p.oldLine = append(edit.Removed, line[1:]), p.oldLine+1
	case strings.HasPrefix(line, "+"):
		edit := p.openEdit()
		edit.Added, p.newLine = append(edit.Added, line[1:]), p.newLine+1
	case !strings.HasPrefix(line, `\`):
		p.oldLine, p.newLine, p.isInEdit = p.oldLine+1, p.newLine+1, false
	}
}

// parseRangeStart returns the first line of the hunk range "START,COUNT". An empty range names the line before it.
func parseRangeStart(text string) int {
	startText, count, _ := strings.Cut(text, ",")
	start, _ := strconv.ParseUint(startText, 10, 30) // a malformed start counts as zero
	if count == "0" {
		start++
	}
	return max(int(start), 1)
}

func (p *fileParser) openEdit() *Edit {
	if !p.isInEdit {
		p.Edits, p.isInEdit = append(p.Edits, Edit{OldStart: p.oldLine, NewStart: p.newLine}), true
	}
	return &p.Edits[len(p.Edits)-1]
}

func (p *fileParser) parseHeader(line string) {
	const submoduleMode = "160000"
	switch key, value, _ := strings.CutLast(line, " "); {
	case key == "old mode" || key == "deleted file mode":
		p.OldMode = value
	case key == "new mode" || key == "new file mode":
		p.NewMode = value
	case strings.HasPrefix(line, "index "):
		blobs, _, _ := strings.Cut(line[len("index "):], " ")
		p.OldBlob, p.NewBlob, _ = strings.Cut(blobs, "..")
	}
	p.IsOpaque = p.IsOpaque || line == "GIT binary patch" || strings.HasSuffix(line, " "+submoduleMode) && !strings.Contains(line, "/")
}

// FindFile returns the diff of path, or nil. A path whose type changes has two, of which it returns the new file's.
func (p Patch) FindFile(path string) *File {
	for index := range slices.Backward(p) {
		if p[index].Path == path {
			return &p[index]
		}
	}
	return nil
}

// getRange returns the added lines of e, or the lines on both sides of a deletion.
func (e *Edit) getRange() (first, last int) {
	if len(e.Added) == 0 {
		return max(e.NewStart-1, 1), e.NewStart
	}
	return e.NewStart, e.NewStart + len(e.Added) - 1
}

// FindChangedLine returns the first line of path from first to last that the patch touches. In a file without such lines, every
// range matches, and line is zero.
func (p Patch) FindChangedLine(path string, first, last int) (line int, found bool) {
	file := p.FindFile(path)
	if file == nil || !file.HasLines() {
		return 0, file != nil
	}
	for _, edit := range file.Edits {
		if start, end := edit.getRange(); start <= last && first <= end {
			return max(start, first), true
		}
	}
	return 0, false
}

// ListChangedLines returns up to maxCount locations that the patch touches, as PATH:LINE or PATH:FIRST-LAST, or as PATH for a file
// without lines. It lists each file's first location before any file's second.
func (p Patch) ListChangedLines(maxCount int) (locations []string) {
	for editIndex, previousCount := 0, -1; previousCount < len(locations) && len(locations) < maxCount; editIndex++ {
		previousCount = len(locations)
		for _, file := range p {
			if !file.HasLines() && editIndex == 0 {
				locations = append(locations, file.Path)
			} else if file.HasLines() && editIndex < len(file.Edits) {
				first, last := file.Edits[editIndex].getRange()
				location := fmt.Sprintf("%s:%d", file.Path, first)
				if last > first {
					location += fmt.Sprint("-", last)
				}
				locations = append(locations, location)
			}
		}
	}
	return locations[:min(len(locations), maxCount)]
}

// SplitLines returns the lines of text without their newlines.
func SplitLines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

func joinLines(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return strings.Join(lines, "\n") + "\n"
}

// ApplyEdits returns the lines of the new file, given those of the old file.
func (f *File) ApplyEdits(oldLines []string) (newLines []string) {
	offset := 0
	for _, edit := range f.Edits {
		start := min(max(edit.OldStart-1, offset), len(oldLines))
		newLines, offset = append(append(newLines, oldLines[offset:start]...), edit.Added...), min(start+len(edit.Removed), len(oldLines))
	}
	return append(newLines, oldLines[offset:]...)
}

// HasSameEdits reports whether f and other remove and add the same lines, at any positions.
func (f *File) HasSameEdits(other *File) bool {
	return slices.EqualFunc(f.Edits, other.Edits, func(a, b Edit) bool { return slices.Equal(a.Removed, b.Removed) && slices.Equal(a.Added, b.Added) })
}

// DiffLines returns the edits that turn oldLines into newLines.
func DiffLines(oldLines, newLines []string) (edits []Edit) {
	oldText := joinLines(oldLines)
	offset, oldLine, addedLineCount := 0, 1, 0
	for _, textEdit := range udiff.Lines(oldText, joinLines(newLines)) {
		oldLine, offset = oldLine+strings.Count(oldText[offset:textEdit.Start], "\n"), textEdit.Start
		edit := Edit{OldStart: oldLine, NewStart: oldLine + addedLineCount, Removed: SplitLines(oldText[textEdit.Start:textEdit.End]), Added: SplitLines(textEdit.New)}
		edits, addedLineCount = append(edits, edit), addedLineCount+len(edit.Added)-len(edit.Removed)
	}
	return edits
}
