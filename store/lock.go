package store

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"spiral/store/disk"

	"github.com/gofrs/flock"
)

// Lock is an inter-process file lock. The operating system releases it when its holder exits, so it is never stale.
type Lock struct{ path string }

// NewLock returns the lock with the given name, without acquiring it.
func (r *Repo) NewLock(name string) Lock { return Lock{r.PrivatePath(url.PathEscape(name) + ".lock")} }

// WithLock blocks until it acquires the lock exclusively, and then calls operation.
func (l Lock) WithLock(operation func() error) error {
	file := flock.New(l.path)
	err := file.Lock()
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.Join(l.makeDir(), file.Lock())
	}
	if err != nil {
		return err
	}
	defer file.Close()
	return operation()
}

// TryWithLock calls operation if it acquires the lock within a short timeout, and reports whether it did.
func (l Lock) TryWithLock(ctx context.Context, operation func() error) (bool, error) {
	return l.tryAcquire(ctx, (*flock.Flock).TryLockContext, operation)
}

func (l Lock) tryAcquire(ctx context.Context, acquire func(*flock.Flock, context.Context, time.Duration) (bool, error), operation func() error) (bool, error) {
	if err := l.makeDir(); err != nil {
		return false, err
	}
	// Retry for 200 ms, which is longer than IsHeld in another process holds the lock.
	timeoutCtx, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	file := flock.New(l.path)
	defer file.Close()
	isAcquired, err := acquire(file, timeoutCtx, 10*time.Millisecond)
	switch {
	case isAcquired:
		return true, operation()
	case errors.Is(err, context.DeadlineExceeded):
		return false, nil
	}
	return false, err
}

// IsHeld reports whether a process holds the lock exclusively.
func (l Lock) IsHeld() bool { return l.isContended((*flock.Flock).TryRLock) }

func (l Lock) isContended(acquire func(*flock.Flock) (bool, error)) bool {
	file := flock.New(l.path, flock.SetFlag(os.O_RDONLY))
	defer file.Close()
	isAcquired, err := acquire(file)
	return err == nil && !isAcquired
}

func (l Lock) makeDir() error { return os.MkdirAll(filepath.Dir(l.path), 0o755) }

// WaitWithLock is like WithLock, but stops waiting when ctx is canceled.
func (l Lock) WaitWithLock(ctx context.Context, operation func() error) error {
	if err := l.makeDir(); err != nil {
		return err
	}
	return disk.WithLock(ctx, l.path, operation)
}

// RemoveFile deletes the lock file. The lock's name must not be used again.
func (l Lock) RemoveFile() { _ = os.Remove(l.path) }

// TryWithSharedLock is like TryWithLock, but acquires the lock in shared mode.
func (l Lock) TryWithSharedLock(ctx context.Context, operation func() error) (bool, error) {
	return l.tryAcquire(ctx, (*flock.Flock).TryRLockContext, operation)
}

// IsInUse reports whether any process holds the lock in either mode. The probe briefly acquires the lock, so a second lock
// serializes probes to keep them from detecting each other.
func (l Lock) IsInUse() (isInUse bool) {
	probe := func() error { isInUse = l.isContended((*flock.Flock).TryLock); return nil }
	if disk.Exists(l.path) && (Lock{l.path + "-look"}).WithLock(probe) != nil {
		_ = probe() // probe without the second lock, which cannot be created in a read-only directory
	}
	return isInUse
}
