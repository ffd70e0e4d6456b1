package changes

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"spiral/events"
	"spiral/events/lazy"
	"spiral/store/objects"
)

// Edit changes one file. If Old is empty, New is the whole file; otherwise Old must occur exactly once and is replaced by New.
// Edits are applied in order, so a later one sees the result of earlier ones.
type Edit struct {
	Path, Old, New string
	Delete         bool
}

// InvalidEditError reports that edits cannot be applied. Reason tells their author how to correct them.
type InvalidEditError struct {
	// Path is empty if the error concerns the edits as a whole.
	Path   string
	Reason string
	// NearestText is set if the edit's old text is not in the file, but similar text is.
	NearestText *LineRange
}

// LineRange is a range of lines, from 1, of the text File.
type LineRange struct {
	File                string
	FirstLine, LastLine int
}

// ListInvalidEdits returns the errors that err joins, if they are of the type [*InvalidEditError].
func ListInvalidEdits(err error) []error {
	joined, isJoined := err.(interface{ Unwrap() []error })
	if _, isInvalid := errors.AsType[*InvalidEditError](err); isInvalid && isJoined {
		return joined.Unwrap()
	}
	return nil
}

func (e *InvalidEditError) Error() string {
	if e.Path == "" {
		return e.Reason
	}
	return fmt.Sprintf("the edit of %q %s", e.Path, e.Reason)
}

func (e Edit) newError(format string, args ...any) error {
	return &InvalidEditError{Path: e.Path, Reason: fmt.Sprintf(format, args...)}
}

// applyToTree returns tree with the edit applied.
func (e Edit) applyToTree(batch *objects.Batch, tree events.Hash) (events.Hash, error) {
	entry, err := e.findEntry(batch, tree)
	if err != nil {
		return tree, err
	}
	fileExists := entry.Mode != 0
	switch {
	case e.Delete && (e.Old != "" || e.New != ""):
		return tree, e.newError("both deletes and writes: do one of them")
	case !fileExists && e.Delete:
		return tree, e.newError("deletes a file that does not exist: check the path")
	case !fileExists && e.Old != "":
		return tree, e.newError("replaces text in a file that does not exist: check the path, or leave old empty to create the file")
	case e.Delete:
		return batch.ApplyEdits(tree, []objects.Edit{{Path: e.Path}})
	case strings.ContainsRune(e.New, 0):
		return tree, e.newError("writes a NUL byte, which would hide the file from review: write text only")
	}
	var oldContent []byte
	if fileExists {
		if oldContent, err = batch.Read(entry.Hash, objects.BlobType); err != nil {
			return tree, err
		}
	}
	if isBinary(oldContent) {
		return tree, e.newError("writes to a binary file: edit text files only")
	}
	newContent, err := e.replaceText(string(oldContent))
	if err != nil {
		return tree, err
	}
	return batch.ApplyEdits(tree, []objects.Edit{{Path: e.Path, Mode: entry.Mode, Hash: batch.AddText(newContent)}})
}

func (e Edit) replaceText(text string) (string, error) {
	oldText, replacement := e.Old, e.New
	if isMostlyCRLF := 2*strings.Count(text, "\r\n") > strings.Count(text, "\n"); isMostlyCRLF {
		replacement = toCRLF(replacement)
		if strings.Contains(text, toCRLF(oldText)) {
			oldText = toCRLF(oldText)
		}
	} else if !strings.Contains(text, oldText) {
		// Try CRLF line endings, because a mostly LF file may contain oldText in its CRLF lines.
		oldText, replacement = toCRLF(oldText), toCRLF(replacement)
	}
	if oldText == "" {
		return replacement, nil
	}
	firstOffset := strings.Index(text, oldText)
	if firstOffset < 0 {
		mismatch := &InvalidEditError{Path: e.Path, Reason: "has an old text that is not in the file: copy it exactly from the file as it is now, with its indentation"}
		if firstLine, lastLine := findNearestLines(text, e.Old); firstLine > 0 {
			mismatch.NearestText = &LineRange{File: text, FirstLine: firstLine, LastLine: lastLine}
		}
		return "", mismatch
	}
	if lastOffset := strings.LastIndex(text, oldText); lastOffset != firstOffset {
		lineNumberAt := func(offset int) int { return 1 + strings.Count(text[:offset], "\n") }
		return "", e.newError("has an old text that occurs more than once, first at line %d and last at line %d: add neighbouring lines until it is unique", lineNumberAt(firstOffset), lineNumberAt(lastOffset))
	}
	return text[:firstOffset] + replacement + text[firstOffset+len(oldText):], nil
}

func toCRLF(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", "\r\n")
}

// findEntry returns the regular file at e.Path, or the zero Entry if a file may be created there.
func (e Edit) findEntry(reader objects.Reader, tree events.Hash) (foundEntry objects.Entry, err error) {
	if e.Path != path.Clean(e.Path) || path.IsAbs(e.Path) || e.Path == "." || strings.HasPrefix(e.Path+"/", "../") {
		return foundEntry, e.newError("needs a plain path from the repository's root, such as dir/file.go, with no . or .. in it")
	}
	foundEntry = objects.Entry{Mode: events.DirectoryMode, Hash: tree}
	prefix := ""
	for name := range strings.SplitSeq(e.Path, "/") {
		if isGitName(name) {
			return foundEntry, e.newError("is inside .git, which is no part of the code: leave it out")
		}
		if isFile(foundEntry.Mode) {
			return foundEntry, e.newError("treats the file %s as a folder: delete that first, or choose another path", prefix)
		}
		if foundEntry, err = e.findChild(reader, foundEntry.Hash, name); err != nil {
			return foundEntry, err
		}
		switch prefix = path.Join(prefix, name); foundEntry.Mode {
		case symlinkMode:
			return foundEntry, e.newError("meets the symbolic link %s: edit what it points to, by its own path", prefix)
		case submoduleMode:
			return foundEntry, e.newError("meets the submodule %s, which is another repository: leave it out", prefix)
		}
	}
	if foundEntry.Mode == events.DirectoryMode {
		return foundEntry, e.newError("names a folder: name each file")
	}
	return foundEntry, nil
}

// findChild returns the entry called name in directory, or the zero Entry if name may be added there.
func (e Edit) findChild(reader objects.Reader, directory events.Hash, name string) (objects.Entry, error) {
	entries, err := objects.ReadTree(reader, directory)
	if err != nil {
		return objects.Entry{}, err
	}
	foldedName, collidingName := objects.FoldName(name), ""
	for _, entry := range entries {
		if entry.Name == name {
			return entry, nil
		}
		if objects.FoldName(entry.Name) == foldedName {
			collidingName = entry.Name
		}
	}
	switch {
	case collidingName != "":
		return objects.Entry{}, e.newError("has the name %q, which some disks take for the existing %q: use that spelling, or delete it first", name, collidingName)
	case len(name) > 255 || len(e.Path) > 1024 || !utf8.ValidString(name) || unportableNamePattern().MatchString(name):
		return objects.Entry{}, e.newError("has the name %q, which not every system can check out: choose a plainer or shorter one", name)
	}
	return objects.Entry{}, nil
}

var (
	// gitNamePattern matches .git and its NTFS aliases.
	gitNamePattern        = lazy.Regexp(`(?i)(^|\\)(\.git|git~1)[. ]*($|[:\\])`)
	unportableNamePattern = lazy.Regexp(`(?i)[\pC<>:"\\|?*]|[. ]$|^(con|prn|aux|nul|com[1-9]|lpt[1-9])(\.|$)`)
)

// isGitName reports whether name is an alias of .git. It ignores the invisible characters that HFS+ ignores.
func isGitName(name string) bool {
	return gitNamePattern().MatchString(strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, name))
}
