package changes

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/lazy"
	"spiral/store/objects"
)

const (
	symlinkMode   events.Mode = 0o120000
	submoduleMode events.Mode = 0o160000
	// maxMatchTextLength is the maximum length of Match.Text in bytes, so that a line of minified code cannot fill a prompt.
	maxMatchTextLength = 300
)

// isFile reports whether mode is a regular file, including the group-writable mode of old repositories.
func isFile(mode events.Mode) bool { return mode&0o170000 == 0o100000 }

// readTreeHash returns the tree of commit. In a partial clone, it first downloads the tree's missing blobs.
func (r *Repository) readTreeHash(ctx context.Context, commit events.Hash) (events.Hash, error) {
	rawCommit, err := r.db.Read(commit, objects.CommitType)
	if errors.Is(err, objects.ErrMissing) {
		return events.Hash{}, fault.New(fault.Failed, "the code repository lacks commit %s: %w", commit.Short(), objects.ErrMissing).
			WithHint("Run `git fetch` in the code repository, or `git fetch --unshallow` if it is a shallow clone.")
	} else if err != nil {
		return events.Hash{}, err
	}
	tree, err := parseLeadingHash(strings.TrimPrefix(string(rawCommit), "tree "))
	if _, isDownloaded := r.downloadedTrees.Load(tree); err != nil || isDownloaded || !r.IsPartial {
		return tree, err
	}
	// --shortstat makes git download the missing blobs in one request.
	if _, err = r.teamGit.Run(ctx, "diff-tree", "-r", "--root", "--shortstat", objects.OrEmptyTree(events.Hash{}).String(), tree.String()); err == nil {
		r.downloadedTrees.Store(tree, true)
	}
	return tree, err
}

// readBlob returns the content of a blob, falling back to git for one that is too large for the object reader.
func (r *Repository) readBlob(ctx context.Context, hash events.Hash) ([]byte, error) {
	data, err := r.db.Read(hash, objects.BlobType)
	if err == nil {
		return data, nil
	}
	out, err := r.isolatedGit.Run(ctx, "cat-file", "blob", hash.String())
	return []byte(out), err
}

// walkFiles visits every non-directory entry of commit, in git's order, until visit returns an error or fs.SkipAll.
func (r *Repository) walkFiles(ctx context.Context, commit events.Hash, visit func(path string, entry objects.Entry) error) error {
	var walkTree func(dir string, tree events.Hash) error
	walkTree = func(dir string, tree events.Hash) error {
		entries, err := objects.ReadTree(r.db, tree)
		err = errors.Join(err, ctx.Err())
		for i := 0; i < len(entries) && err == nil; i++ {
			if entry := entries[i]; entry.Mode == events.DirectoryMode {
				err = walkTree(dir+entry.Name+"/", entry.Hash)
			} else {
				err = visit(dir+entry.Name, entry)
			}
		}
		return err
	}
	tree, err := r.readTreeHash(ctx, commit)
	if err == nil {
		err = walkTree("", tree)
	}
	if errors.Is(err, fs.SkipAll) {
		return nil
	}
	return err
}

// ListFiles lists a commit's files and symbolic links, in git's order.
func (r *Repository) ListFiles(ctx context.Context, commit events.Hash) (paths []string, err error) {
	err = r.walkFiles(ctx, commit, func(path string, entry objects.Entry) error {
		if entry.Mode != submoduleMode {
			paths = append(paths, path)
		}
		return nil
	})
	return paths, err
}

// ReadFile returns the content of the file, or the target of the symbolic link, at path in commit. For any other path the error
// wraps fs.ErrNotExist.
func (r *Repository) ReadFile(ctx context.Context, commit events.Hash, path string) ([]byte, error) {
	tree, err := r.readTreeHash(ctx, commit)
	if err != nil {
		return nil, err
	}
	entry, err := objects.LookupPath(r.db, tree, path)
	if err != nil {
		return nil, err
	}
	if !isFile(entry.Mode) && entry.Mode != symlinkMode {
		return nil, fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	}
	data, err := r.readBlob(ctx, entry.Hash)
	return bytes.Clone(data), err
}

// Match is a line that contains the searched text. Line starts at 1. Text is truncated around the match if the line is long.
type Match struct {
	Path string
	Line int
	Text string
}

// Search holds the parameters of [Repository.SearchFiles].
type Search struct {
	// Pattern must have the flag m, so that it matches a file if it matches a line.
	Pattern     *regexp.Regexp
	IncludePath func(path string) bool
	MaxMatches  int
	// Redact is applied to each whole matching file first, because a truncated secret could no longer be detected.
	Redact func(path, text string) string
}

// SearchFiles returns the first matching lines in the text files of commit.
func (r *Repository) SearchFiles(ctx context.Context, commit events.Hash, search Search) (matches []Match, err error) {
	err = r.walkFiles(ctx, commit, func(path string, entry objects.Entry) error {
		if !isFile(entry.Mode) || !search.IncludePath(path) {
			return nil
		}
		data, err := r.readBlob(ctx, entry.Hash)
		if err != nil || isBinary(data) || !search.Pattern.Match(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))) {
			return err
		}
		lineNumber := 0
		for line := range bytes.Lines([]byte(search.Redact(path, string(data)))) {
			lineNumber++
			if offsets := search.Pattern.FindIndex(bytes.TrimRight(line, "\r\n")); offsets != nil {
				if matches = append(matches, Match{Path: path, Line: lineNumber, Text: extractExcerpt(line, offsets[0])}); len(matches) == search.MaxMatches {
					return fs.SkipAll
				}
			}
		}
		return nil
	})
	return matches, err
}

// isBinary uses git's heuristic: a NUL byte in the first 8000 bytes.
func isBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0 }

func extractExcerpt(line []byte, offset int) string {
	if line = bytes.TrimRight(line, "\r\n"); len(line) > maxMatchTextLength {
		start := min(max(offset-maxMatchTextLength/3, 0), len(line)-maxMatchTextLength)
		line = line[start : start+maxMatchTextLength]
	}
	return strings.ToValidUTF8(string(line), "\uFFFD")
}

// File is a file of a commit.
type File struct {
	Path    string
	Content []byte
}

var guideNamePattern = lazy.Regexp(`(?i)^((contributing|agents|claude|gemini|conventions|hacking|developing|development|style|styleguide|style[-_]guide|copilot-instructions)(\.(md|markdown|rst|txt|adoc))?|\.cursorrules)$`)

// ReadGuides returns the contributor and agent guides in commit: those at the root, in .github/ and in docs/, and then those in
// the ancestor directories of changedPaths. Files with identical content are returned once.
func (r *Repository) ReadGuides(ctx context.Context, commit events.Hash, changedPaths []string) (guides []File, err error) {
	tree, err := r.readTreeHash(ctx, commit)
	if err != nil {
		return nil, err
	}
	seenBlobs := map[events.Hash]bool{}
	for _, dir := range listGuideDirectories(changedPaths) {
		entries, err := listDirectory(r.db, tree, dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if !isFile(entry.Mode) || seenBlobs[entry.Hash] || !guideNamePattern().MatchString(entry.Name) {
				continue
			}
			seenBlobs[entry.Hash] = true
			content, err := r.readBlob(ctx, entry.Hash)
			if err != nil {
				return nil, err
			}
			guides = append(guides, File{Path: path.Join(dir, entry.Name), Content: bytes.Clone(content)})
		}
	}
	return guides, nil
}

func listGuideDirectories(changedPaths []string) []string {
	var ancestors []string
	for _, name := range changedPaths {
		for dir := path.Clean(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
			ancestors = append(ancestors, dir)
		}
	}
	slices.Sort(ancestors)
	return append([]string{".", ".github", "docs"}, slices.Compact(ancestors)...)
}

// listDirectory returns the entries of dir in tree, or none if dir does not exist.
func listDirectory(reader objects.Reader, tree events.Hash, dir string) ([]objects.Entry, error) {
	if dir != "." {
		entry, err := objects.LookupPath(reader, tree, dir)
		if err != nil || entry.Mode != events.DirectoryMode {
			return nil, err
		}
		tree = entry.Hash
	}
	return objects.ReadTree(reader, tree)
}
