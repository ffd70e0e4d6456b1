package changes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"spiral/events"
	"spiral/events/fault"
	"spiral/store/disk"
	"spiral/store/objects"
)

// CheckoutCommit makes dir contain exactly the files of commit, byte for byte, without a .git entry. A submodule becomes an
// empty directory. An existing file is kept only if its content matches, because code that ran in dir could forge file metadata.
//
// dir must be new, empty or an earlier checkout, which is marked by the file dir+".lock".
func (r *Repository) CheckoutCommit(ctx context.Context, commit events.Hash, dir string) error {
	tree, err := r.readTreeHash(ctx, commit)
	if err != nil {
		return err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	lockPath := dir + ".lock"
	if existingEntries, _ := os.ReadDir(dir); len(existingEntries) > 0 { // a missing directory counts as empty
		if !disk.Exists(lockPath) {
			return fault.New(fault.Refused, "%s contains files that Spiral did not check out", dir).WithHint("Move the files elsewhere, or use an empty directory.")
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return disk.WithLock(ctx, lockPath, func() error {
		if err := os.Chmod(dir, 0o700); err != nil {
			return err
		}
		root, err := os.OpenRoot(dir)
		if err != nil {
			return err
		}
		defer root.Close()
		c := checkoutWriter{repository: r, root: root}
		c.writeGroup.SetLimit(4)
		return errors.Join(c.writeTree(ctx, ".", tree), c.writeGroup.Wait())
	})
}

type checkoutWriter struct {
	repository *Repository
	root       *os.Root
	writeGroup errgroup.Group
}

func (c *checkoutWriter) writeTree(ctx context.Context, dir string, tree events.Hash) error {
	entries, err := objects.ReadTree(c.repository.db, tree)
	if err := errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	existingNames, err := c.removeExtraEntries(dir, entries)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name)
		switch {
		case isGitName(entry.Name) || entry.Name == "." || entry.Name == "..":
			return fmt.Errorf("the commit contains the invalid name %q in %s", entry.Name, dir)
		case entry.Mode == events.DirectoryMode:
			err = c.writeSubdirectory(ctx, name, entry.Hash, existingNames[entry.Name])
		case entry.Mode == submoduleMode:
			err = c.writeSubdirectory(ctx, name, events.Hash{}, existingNames[entry.Name])
		default:
			c.writeGroup.Go(func() error { return c.writeFile(ctx, name, entry, existingNames[entry.Name]) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *checkoutWriter) writeSubdirectory(ctx context.Context, name string, tree events.Hash, isPresent bool) (err error) {
	if isPresent {
		err = c.root.Chmod(name, 0o755)
	} else {
		err = c.root.Mkdir(name, 0o755)
	}
	if err != nil {
		return err
	}
	return c.writeTree(ctx, name, tree)
}

// removeExtraEntries deletes everything in dir that entries lacks or has with another file type, and returns the remaining
// names.
func (c *checkoutWriter) removeExtraEntries(dir string, entries []objects.Entry) (map[string]bool, error) {
	dirEntries, err := fs.ReadDir(c.root.FS(), dir)
	if err != nil {
		return nil, err
	}
	fileTypeByName, remainingNames := make(map[string]fs.FileMode, len(entries)), map[string]bool{}
	for _, entry := range entries {
		fileTypeByName[entry.Name] = map[events.Mode]fs.FileMode{events.DirectoryMode: fs.ModeDir, submoduleMode: fs.ModeDir, symlinkMode: fs.ModeSymlink}[entry.Mode]
	}
	for _, entry := range dirEntries {
		if kind, isExpected := fileTypeByName[entry.Name()]; isExpected && kind == entry.Type() {
			remainingNames[entry.Name()] = true
		} else if err := disk.RemoveTree(filepath.Join(c.root.Name(), dir, entry.Name())); err != nil {
			return nil, err
		}
	}
	return remainingNames, nil
}

func (c *checkoutWriter) writeFile(ctx context.Context, name string, entry objects.Entry, isPresent bool) error {
	mode := fs.FileMode(0o644)
	if entry.Mode&0o100 != 0 {
		mode = 0o755
	}
	if isPresent {
		if c.isUpToDate(name, entry, mode) {
			return nil
		}
		if err := c.root.Remove(name); err != nil {
			return err
		}
	}
	data, err := c.repository.readBlob(ctx, entry.Hash)
	if err != nil {
		return err
	}
	if entry.Mode == symlinkMode {
		return c.root.Symlink(string(data), name)
	}
	file, err := c.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

func (c *checkoutWriter) isUpToDate(name string, entry objects.Entry, mode fs.FileMode) bool {
	if entry.Mode == symlinkMode {
		target, err := c.root.Readlink(name)
		return err == nil && objects.BlobHash(target) == entry.Hash
	}
	// Ignore the group and other bits that depend on the umask.
	if info, err := c.root.Lstat(name); err != nil || info.Mode()&^0o055 != mode&0o700 || info.Size() > objects.MaxObjectSize {
		return false
	}
	data, err := c.root.ReadFile(name)
	return err == nil && objects.Object{Type: objects.BlobType, Data: data}.Hash() == entry.Hash
}
