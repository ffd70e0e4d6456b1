package codebase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/gateway/tools"
	"spiral/store/code/changes"
)

const (
	maxListedFiles = 400
	maxMatches     = 60
	// maxReadBytes is how much of a file one of a model's reads returns.
	maxReadBytes = 16 << 10
	maxLineBytes = 2000
)

// ReadOptions select the form of the result of [Codebase.ReadPath].
type ReadOptions struct {
	// MaxBytes, if set, ends the text at the line that would exceed it, and truncates very long lines.
	MaxBytes   int
	IsNumbered bool
}

// ReadPath returns the redacted file, or the directory listing, at name in commit. name may have the form PATH:FIRST or
// PATH:FIRST-LAST. A missing path yields a message for the model, not an error.
func (c *Codebase) ReadPath(ctx context.Context, commit events.Hash, name string, options ReadOptions) (string, error) {
	location := strings.Trim(strings.TrimPrefix(name, "./"), "/")
	name, firstLine := ParseLocation(location)
	_, lastLineText, _ := strings.Cut(location[len(name):], "-")
	lastLine, _ := strconv.Atoi(lastLineText) // zero means the end of the file
	data, err := c.ReadFile(ctx, commit, name)
	if errors.Is(err, fs.ErrNotExist) {
		return c.ListDirectory(ctx, commit, name)
	}
	return formatLines(c.secrets.RedactFile(name, tools.NormalizeText(string(data))), firstLine, lastLine, options), err
}

// formatLines returns the lines of text from firstLine to lastLine. A lastLine of zero is the end of text.
func formatLines(text string, firstLine, lastLine int, options ReadOptions) string {
	lines := slices.Collect(strings.Lines(text))
	if firstLine = max(firstLine, 1); lastLine < firstLine || lastLine > len(lines) {
		lastLine = len(lines)
	}
	if firstLine > len(lines) && options.IsNumbered {
		return fmt.Sprintf("The file has %d lines.\n", len(lines))
	}
	var out strings.Builder
	for number := firstLine; number <= lastLine; number++ {
		line := lines[number-1]
		if options.MaxBytes > 0 && len(line) > maxLineBytes {
			line = strings.ToValidUTF8(line[:maxLineBytes], "") + "… [line clipped]\n"
		}
		if options.MaxBytes > 0 && number > firstLine && out.Len()+len(line) > options.MaxBytes {
			fmt.Fprintf(&out, "[clipped before line %d of %d]\n", number, len(lines))
			break
		}
		if options.IsNumbered {
			out.WriteString(strconv.Itoa(number) + "\t")
		}
		out.WriteString(line)
	}
	return out.String()
}

// ParseLocation parses PATH:LINE. line is zero if location has none.
func ParseLocation(location string) (path string, line int) {
	if path, lines, found := strings.CutLast(location, ":"); found && path != "" {
		firstLineText, _, _ := strings.Cut(lines, "-")
		if line, err := strconv.Atoi(firstLineText); err == nil {
			return path, line
		}
	}
	return location, 0
}

// ListDirectory lists the files of commit in directory.
func (c *Codebase) ListDirectory(ctx context.Context, commit events.Hash, directory string) (string, error) {
	files, err := c.ListFiles(ctx, commit)
	return FormatListing(files, directory, maxListedFiles), err
}

// FormatListing lists those of files that are in directory, reducing the depth until there are at most maxEntries entries.
func FormatListing(files []string, directory string, maxEntries int) string {
	if directory += "/"; directory == "/" || directory == "./" {
		directory = ""
	}
	files = slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !strings.HasPrefix(file, directory) })
	if len(files) == 0 {
		return "There is no such file or directory.\n"
	}
	for depth := 4; depth > 0 && len(files) > maxEntries; depth-- {
		for i, file := range files {
			if parts := strings.SplitAfter(file[len(directory):], "/"); len(parts) > depth {
				files[i] = directory + strings.Join(parts[:depth], "")
			}
		}
		files = slices.Compact(files)
	}
	if len(files) > maxEntries {
		files = append(files[:maxEntries], "(and more)")
	}
	return strings.Join(files, "\n") + "\n"
}

// SearchText returns the redacted lines of commit that match the regular expression pattern, formatted for a model. An invalid
// pattern is a literal text. pathFilter is empty, a file, a directory, or a glob of paths or file names. If pattern is empty,
// pathFilter is the literal text to find.
func (c *Codebase) SearchText(ctx context.Context, commit events.Hash, pattern, pathFilter string) (string, error) {
	if pattern == "" {
		pattern, pathFilter = regexp.QuoteMeta(pathFilter), ""
	}
	if strings.TrimSpace(pattern) == "" || strings.ContainsAny(pattern, "\r\n\x00") {
		return "Give one line of text to look for.\n", nil
	}
	expression, err := regexp.Compile("(?m)" + pattern)
	if err != nil {
		if expression, err = regexp.Compile(regexp.QuoteMeta(pattern)); err != nil {
			return "The pattern is invalid: " + err.Error() + "\n", nil //nolint:nilerr // the model can correct its pattern
		}
	}
	pathFilter = strings.Trim(path.Clean("/"+pathFilter), "/")
	matches, err := c.SearchFiles(ctx, commit, changes.Search{
		Pattern: expression, MaxMatches: maxMatches, Redact: c.secrets.RedactFile, IncludePath: func(name string) bool { return matchesPathFilter(pathFilter, name) },
	})
	var out strings.Builder
	for _, match := range matches {
		fmt.Fprintf(&out, "%s:%d: %s\n", match.Path, match.Line, strings.ToValidUTF8(match.Text, ""))
	}
	if len(matches) == maxMatches {
		out.WriteString("(there may be more)\n")
	}
	return cmp.Or(out.String(), "No line holds that.\n"), err
}

// matchesPathFilter reports whether name is filter, is inside it, or matches it as a glob. A glob's ** matches any directories.
func matchesPathFilter(filter, name string) bool {
	if directory, rest, isRecursive := strings.Cut(filter, "**"); isRecursive {
		return strings.HasPrefix(name, directory) && matchesPathFilter(cmp.Or(strings.TrimPrefix(rest, "/"), "*"), path.Base(name))
	}
	matchesPath, _ := path.Match(filter, name) // an invalid glob matches nothing
	matchesName, _ := path.Match(filter, path.Base(name))
	return filter == "" || strings.HasPrefix(name+"/", filter+"/") || matchesPath || matchesName
}

// ReadLine returns the line of commit at location, which has the form PATH:LINE.
func (c *Codebase) ReadLine(ctx context.Context, commit events.Hash, location string) (text string, found bool, err error) {
	path, line := ParseLocation(location)
	data, err := c.ReadFile(ctx, commit, path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", false, nil
	}
	lines := slices.Collect(strings.Lines(c.secrets.RedactFile(path, string(data))))
	if line < 1 || line > len(lines) {
		return "", false, err
	}
	return lines[line-1], true, nil
}
