package changes

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"spiral/events"
	"spiral/store/disk"
	"spiral/store/objects"
)

const (
	maxSnapshotFiles                       = 2000
	maxSnapshotFileBytes, maxSnapshotBytes = 16 << 20, 64 << 20
)

// RestoreDirectory makes dir contain the files of commit. Unlike [Repository.CheckoutCommit], it keeps ignored files and the
// top-level .git. The caller must have exclusive use of dir.
func (r *Repository) RestoreDirectory(ctx context.Context, commit events.Hash, dir string) error {
	tree, err := r.readTreeHash(ctx, commit)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	scanner, err := r.scanDirectory(ctx, dir, tree)
	if err != nil {
		return err
	}
	defer scanner.root.Close()
	// Remove first, so that no symbolic link remains in the path of a tracked file. The scan found real directories above each.
	for _, d := range scanner.differences {
		if d.info == nil {
			continue
		}
		if err := disk.RemoveTree(filepath.Join(dir, d.path)); err != nil {
			return err
		}
	}
	writer := checkoutWriter{repository: r, root: scanner.root}
	writer.writeGroup.SetLimit(4)
	for _, d := range scanner.differences {
		if isFile(d.entry.Mode) || d.entry.Mode == symlinkMode {
			writer.writeGroup.Go(func() error { return writer.replacePath(ctx, d.path, d.entry) })
		}
	}
	return writer.writeGroup.Wait()
}

func (c *checkoutWriter) replacePath(ctx context.Context, name string, entry objects.Entry) error {
	if err := c.root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	if err := c.root.RemoveAll(name); err != nil {
		return err
	}
	return c.writeFile(ctx, name, entry, false)
}

// SnapshotDirectory returns a scratch commit on base that has the files of dir, which [Repository.RestoreDirectory] set to commit
// before untrusted code ran in it. Each changed path that an edit could not make, or for which checkPath returns an error, keeps
// its content from commit and has an error in refusals.
func (r *Repository) SnapshotDirectory(ctx context.Context, base, commit events.Hash, dir string, checkPath func(path string) error) (_ events.Hash, refusals []error, err error) {
	tree, err := r.readTreeHash(ctx, commit)
	if err != nil {
		return commit, nil, err
	}
	scanner, err := r.scanDirectory(ctx, dir, tree)
	if err != nil {
		return commit, nil, err
	}
	defer scanner.root.Close()
	if len(scanner.differences) == 0 {
		return commit, nil, nil
	}
	if count := len(scanner.differences); count > maxSnapshotFiles {
		return commit, []error{fmt.Errorf("%d files changed, such as %q: write temporary files to $TMPDIR", count, scanner.differences[count/2].path)}, nil
	}
	s := &snapshot{root: scanner.root, batch: objects.NewBatch(r.db), tree: tree, checkPath: checkPath, remainingBytes: maxSnapshotBytes, replacedBlobs: map[events.Hash]bool{}}
	// Apply the deletions first, because a new file may replace a directory, or have the content or the folded name of a deleted file.
	isDeletion := func(d difference) bool { return d.info == nil }
	deletions := slices.DeleteFunc(slices.Clone(scanner.differences), func(d difference) bool { return !isDeletion(d) })
	for _, d := range slices.Concat(deletions, slices.DeleteFunc(scanner.differences, isDeletion)) {
		err := s.applyDifference(d)
		if _, isInvalid := errors.AsType[*InvalidEditError](err); isInvalid {
			refusals = append(refusals, err)
		} else if err != nil {
			return commit, nil, err
		}
	}
	if objects.OrEmptyTree(s.tree) == tree {
		return commit, refusals, nil
	}
	commit, err = r.writeScratchCommit(s.batch, base, s.tree)
	return commit, refusals, err
}

// snapshot builds a tree from the differences of a directory.
type snapshot struct {
	root           *os.Root
	batch          *objects.Batch
	tree           events.Hash
	checkPath      func(path string) error
	remainingBytes int64
	// replacedBlobs is the set of blobs of the deleted and changed files. A binary file is accepted if it has one of them.
	replacedBlobs map[events.Hash]bool
}

func (s *snapshot) applyDifference(d difference) (err error) {
	edit := Edit{Path: d.path}
	if _, err := edit.findEntry(s.batch, s.tree); err != nil {
		return err
	}
	if err := s.checkPath(d.path); err != nil {
		return err
	}
	s.replacedBlobs[d.entry.Hash] = true
	treeEdit := objects.Edit{Path: d.path}
	if d.info != nil {
		if treeEdit.Hash, err = s.addFile(edit, d.info); err != nil {
			return err
		}
		if treeEdit.Mode = events.RegularFile; d.info.Mode()&0o100 != 0 {
			treeEdit.Mode = events.ExecutableFile
		}
	}
	s.tree, err = s.batch.ApplyEdits(s.tree, []objects.Edit{treeEdit})
	return err
}

func (s *snapshot) addFile(edit Edit, info fs.FileInfo) (events.Hash, error) {
	switch {
	case info.Mode().Type() == fs.ModeSymlink:
		return events.Hash{}, edit.newError("makes a symbolic link: write regular files only")
	case !info.Mode().IsRegular():
		return events.Hash{}, edit.newError("makes a special file: write regular files only")
	case info.Size() > min(maxSnapshotFileBytes, s.remainingBytes):
		return events.Hash{}, edit.newError("writes %d bytes, which exceeds the size limit: write temporary files to $TMPDIR", info.Size())
	}
	s.remainingBytes -= info.Size()
	data, err := s.root.ReadFile(edit.Path)
	if err != nil {
		return events.Hash{}, err
	}
	blob := objects.Object{Type: objects.BlobType, Data: data}
	if bytes.IndexByte(data, 0) >= 0 && !s.replacedBlobs[blob.Hash()] {
		return events.Hash{}, edit.newError("writes a binary file, which cannot be reviewed: write build outputs to $TMPDIR")
	}
	return s.batch.Add(blob, events.Hash{}), nil
}
