// Package disk performs the log's file writes through one type, so that tests can inject a failure into any operation.
package disk

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

// WriteFailureHint is the hint for an error from a failed write.
const WriteFailureHint = "Check the disk's free space and permissions, and try again. Nothing acknowledged is lost."

// Disk performs file operations. The zero value performs them directly.
type Disk struct {
	// Interceptor, if set, is called instead of each operation and decides whether to call execute.
	Interceptor func(operation, path string, execute func() error) error
}

func (d Disk) runOperation(operation, path string, execute func() error) error {
	if d.Interceptor == nil {
		return execute()
	}
	return d.Interceptor(operation, path, execute)
}

// Create creates a file with the given content and syncs it. If the file exists, it returns fs.ErrExist and changes nothing.
func (d Disk) Create(path string, data []byte, mode fs.FileMode) error {
	return d.CreateAndNotify(path, data, mode, func() {})
}

// CreateAndNotify is like Create, and calls onCreated as soon as the file exists, before writing data.
func (d Disk) CreateAndNotify(path string, data []byte, mode fs.FileMode, onCreated func()) error {
	var file *os.File
	err := d.runOperation("create", path, func() (err error) {
		file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		return err
	})
	if file == nil {
		return err
	}
	if onCreated(); err == nil {
		err = d.runOperation("write", path, func() error { _, err := file.Write(data); return err })
	}
	if err == nil {
		err = d.runOperation("sync", path, file.Sync)
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, d.Remove(path))
	}
	return nil
}

// Rename renames a file, replacing any existing file. The result is durable after SyncDir.
func (d Disk) Rename(oldPath, newPath string) error {
	return d.runOperation("rename", newPath, func() error { return os.Rename(oldPath, newPath) })
}

// Replace atomically and durably replaces the content of the file at path with data.
func (d Disk) Replace(path string, data []byte, mode fs.FileMode) error {
	temporaryPath := filepath.Join(filepath.Dir(path), ".spiral-staged")
	if err := d.Remove(temporaryPath); err != nil {
		return err
	}
	if err := d.Create(temporaryPath, data, mode); err != nil {
		return err
	}
	if err := d.Rename(temporaryPath, path); err != nil {
		return err
	}
	return d.SyncDir(filepath.Dir(path))
}

// Remove deletes the file at path if it exists.
func (d Disk) Remove(path string) error {
	return d.runOperation("remove", path, func() error {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
}

// SyncDir makes the entries of a directory durable.
func (d Disk) SyncDir(path string) error {
	return d.runOperation("sync", path, func() error {
		if runtime.GOOS == "windows" {
			return nil // Windows cannot sync a directory, and journals the entries itself
		}
		dir, err := os.Open(path)
		if err != nil {
			return err
		}
		return errors.Join(dir.Sync(), dir.Close())
	})
}

// RemoveTree is like os.RemoveAll, but also removes read-only subdirectories that another program created.
func RemoveTree(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	// Ignore Chmod errors: the final RemoveAll reports any directory that could not be made writable.
	_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}

// Exists reports whether path exists. It follows symbolic links.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// AppendText appends text to the file at path, and creates a missing file with mode 0600. It does not sync the file.
func AppendText(path, text string) error {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

// WithLock calls action while holding an exclusive lock on the file at path. It stops waiting when ctx is canceled. The operating
// system releases the lock if the process dies.
func WithLock(ctx context.Context, path string, action func() error) error {
	lock := flock.New(path)
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return err
	}
	return action()
}
