package changes

import (
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"spiral/events"
	"spiral/store/objects"
)

const (
	maxIgnoreFileBytes  = 256 << 10
	maxScannedPathBytes = 1024
	// maxHashedBytes is the size above which a file differs from the commit without being read, since it may be sparse.
	maxHashedBytes = 1 << 30
)

// difference is a path at which a directory differs from a tree.
type difference struct {
	path string
	// entry is the tree's file or symbolic link, or the zero Entry.
	entry objects.Entry
	// info describes what the directory has at path. It is nil for a deletion.
	info fs.FileInfo
}

// directoryScanner compares a directory that untrusted code has written to with a tree. It runs no program, follows no symbolic
// link and opens only regular files. No process may write to the directory during the scan.
//
// It skips untracked paths that a .gitignore excludes, the top-level .git, and node_modules, which is a mount point.
type directoryScanner struct {
	db          objects.Reader
	root        *os.Root
	differences []difference
}

// scanDirectory lists the differences between dir and tree. The caller must close the scanner's root.
func (r *Repository) scanDirectory(ctx context.Context, dir string, tree events.Hash) (*directoryScanner, error) {
	if err := os.Chmod(dir, 0o700); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	s := &directoryScanner{db: r.db, root: root}
	if err := s.compareDirectory(ctx, ".", tree, nil); err != nil {
		return nil, errors.Join(err, root.Close())
	}
	return s, nil
}

func (s *directoryScanner) compareDirectory(ctx context.Context, dir string, tree events.Hash, patterns []gitignore.Pattern) error {
	entries, err := objects.ReadTree(s.db, tree)
	if err := errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	entryByName := make(map[string]objects.Entry, len(entries))
	for _, entry := range entries {
		entryByName[entry.Name] = entry
	}
	dirEntries, err := s.readDirectory(dir)
	if err != nil {
		return err
	}
	patterns = append(slices.Clip(patterns), s.readIgnorePatterns(dir)...)
	for _, dirEntry := range dirEntries {
		name := path.Join(dir, dirEntry.Name())
		entry, isTracked := entryByName[dirEntry.Name()]
		delete(entryByName, dirEntry.Name())
		isIgnored := name == ".git" || !isTracked && gitignore.NewMatcher(patterns).Match(strings.Split(name, "/"), dirEntry.IsDir())
		if isMountPoint := dirEntry.IsDir() && dirEntry.Name() == "node_modules"; isIgnored || isMountPoint {
			continue
		}
		if err := s.comparePath(ctx, name, entry, patterns); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(entryByName)) {
		if err := s.addDeletions(path.Join(dir, name), entryByName[name]); err != nil {
			return err
		}
	}
	return nil
}

// readDirectory returns the sorted entries of dir. Unlike fs.ReadDir, it accepts a name that is not UTF-8.
func (s *directoryScanner) readDirectory(dir string) ([]fs.DirEntry, error) {
	file, err := s.root.Open(dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	entries, err := file.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

func (s *directoryScanner) readIgnorePatterns(dir string) []gitignore.Pattern {
	name := path.Join(dir, ".gitignore")
	if info, err := s.root.Lstat(name); err != nil || !info.Mode().IsRegular() || info.Size() > maxIgnoreFileBytes {
		return nil
	}
	data, _ := s.root.ReadFile(name) // like git, treat an unreadable file as empty
	var domain []string
	if dir != "." {
		domain = strings.Split(dir, "/")
	}
	return parseIgnorePatterns(string(data), domain)
}

// parseIgnorePatterns parses the .gitignore of the directory whose path has the components in domain.
func parseIgnorePatterns(text string, domain []string) (patterns []gitignore.Pattern) {
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "#") {
			patterns = append(patterns, gitignore.ParsePattern(line, domain))
		}
	}
	return patterns
}

// comparePath compares the existing path name with entry, which is zero if name is untracked.
func (s *directoryScanner) comparePath(ctx context.Context, name string, entry objects.Entry, patterns []gitignore.Pattern) error {
	info, err := s.root.Lstat(name)
	if err != nil {
		return err
	}
	if err := s.restorePermissions(name, info); err != nil {
		return err
	}
	isTraversable := info.IsDir() && len(name) <= maxScannedPathBytes && !isGitName(path.Base(name))
	if info.IsDir() && entry.Mode == events.DirectoryMode {
		return s.compareDirectory(ctx, name, entry.Hash, patterns)
	}
	if isTraversable || entry.Mode == events.DirectoryMode {
		if err := s.addDeletions(name, entry); err != nil {
			return err
		}
		entry = objects.Entry{}
	}
	if isTraversable {
		return s.compareDirectory(ctx, name, events.Hash{}, patterns)
	}
	isEqual, err := s.matchesEntry(name, info, entry)
	if !isEqual {
		s.differences = append(s.differences, difference{path: name, entry: entry, info: info})
	}
	return err
}

// restorePermissions gives the owner the permissions that reading and deleting name require.
func (s *directoryScanner) restorePermissions(name string, info fs.FileInfo) error {
	switch permissions := info.Mode().Perm(); {
	case info.IsDir() && permissions&0o700 != 0o700:
		return s.root.Chmod(name, permissions|0o700)
	case info.Mode().IsRegular() && permissions&0o400 == 0:
		return s.root.Chmod(name, permissions|0o400)
	}
	return nil
}

// addDeletions adds a deletion for each file and symbolic link in entry. A submodule's directory may be absent.
func (s *directoryScanner) addDeletions(name string, entry objects.Entry) error {
	if isFile(entry.Mode) || entry.Mode == symlinkMode {
		s.differences = append(s.differences, difference{path: name, entry: entry})
	}
	if entry.Mode != events.DirectoryMode {
		return nil
	}
	children, err := objects.ReadTree(s.db, entry.Hash)
	for i := 0; err == nil && i < len(children); i++ {
		err = s.addDeletions(path.Join(name, children[i].Name), children[i])
	}
	return err
}

// matchesEntry compares content, because the untrusted code can forge file metadata.
func (s *directoryScanner) matchesEntry(name string, info fs.FileInfo, entry objects.Entry) (bool, error) {
	if entry.Mode == symlinkMode && info.Mode().Type() == fs.ModeSymlink {
		target, err := s.root.Readlink(name)
		return objects.BlobHash(target) == entry.Hash, err
	}
	if !isFile(entry.Mode) || !info.Mode().IsRegular() || info.Size() > maxHashedBytes || (info.Mode()&0o100 != 0) != (entry.Mode&0o100 != 0) {
		return false, nil
	}
	file, err := s.root.Open(name)
	if err != nil {
		return false, err
	}
	defer file.Close()
	hasher := sha1.New()
	_, err = io.Copy(hasher, io.MultiReader(strings.NewReader(fmt.Sprintf("blob %d\x00", info.Size())), file))
	return events.Hash(hasher.Sum(nil)) == entry.Hash, err
}
