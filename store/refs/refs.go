// Package refs reads git refs and updates them with git's own protocol: lock, sync, rename.
package refs

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"spiral/events"
	"spiral/store/disk"
)

// staleLockAge is the age after which a ref's lock file is considered stale. Git holds such a lock for far less time.
const staleLockAge = 2 * time.Second

// ErrMoved means that a ref did not have the expected old value.
var ErrMoved = errors.New("the ref moved")

// Refs reads and updates the refs of one repository.
type Refs struct {
	Dir  string
	Disk disk.Disk
}

// Path returns the file path of the loose ref name.
func (r Refs) Path(name string) string { return filepath.Join(r.Dir, filepath.FromSlash(name)) }

// Read returns the commit that a ref names, or zero if there is no such ref.
func (r Refs) Read(name string) (hash events.Hash, err error) {
	text, err := os.ReadFile(r.Path(name))
	if errors.Is(err, fs.ErrNotExist) {
		// Read packed-refs after the loose ref. Git writes packed-refs before it deletes a loose ref, so this order cannot miss
		// the ref.
		if text, err = r.readPacked(name); text == nil {
			return hash, err
		}
	}
	if err == nil {
		err = hash.UnmarshalText(bytes.TrimSpace(text))
	}
	if err != nil {
		return hash, fmt.Errorf("ref %s: %w", name, err)
	}
	return hash, nil
}

// ListNames returns the name of each loose or packed ref in directories, relative to its directory, sorted and without
// duplicates. Each directory ends with a slash. The result may include the lock file of a ref that is being updated.
func (r Refs) ListNames(directories ...string) (names []string, _ error) {
	for _, directory := range directories {
		entries, err := os.ReadDir(r.Path(directory))
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return nil, err
		}
		for _, entry := range entries {
			if !entry.IsDir() {
				names = append(names, entry.Name())
			}
		}
	}
	// Read packed-refs after the loose refs, for the same reason as Read.
	packedRefs, err := os.ReadFile(filepath.Join(r.Dir, "packed-refs"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for line := range strings.Lines(string(packedRefs)) {
		_, ref, _ := strings.Cut(strings.TrimSpace(line), " ")
		if directory, name := path.Split(ref); slices.Contains(directories, directory) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (r Refs) readPacked(name string) ([]byte, error) {
	packedRefs, err := os.ReadFile(filepath.Join(r.Dir, "packed-refs"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for line := range bytes.Lines(packedRefs) {
		if hash, ok := bytes.CutSuffix(line, []byte(" "+name+"\n")); ok {
			return hash, nil
		}
	}
	return nil, err
}

// Set updates a private ref regardless of its current value. As for PrepareUpdate, the caller must exclude other Spiral
// processes.
func (r Refs) Set(name string, newHash events.Hash) error {
	oldHash, err := r.Read(name)
	if err != nil || oldHash == newHash {
		return err
	}
	update, err := r.PrepareUpdate(name, oldHash, newHash)
	if err != nil {
		return err
	}
	return update.Commit()
}

// Update is a prepared ref update that holds the ref's lock.
type Update struct {
	refs Refs
	path string
}

// PrepareUpdate locks a private ref and checks that its value is oldHash. The caller must exclude other Spiral processes, so any
// existing lock is either held briefly by git or stale.
func (r Refs) PrepareUpdate(name string, oldHash, newHash events.Hash) (*Update, error) {
	update := &Update{refs: r, path: r.Path(name)}
	if err := update.acquireLock([]byte(newHash.String() + "\n")); err != nil {
		return nil, err
	}
	currentHash, err := r.Read(name)
	if err == nil && currentHash != oldHash {
		err = fmt.Errorf("%w: %s is at %s", ErrMoved, name, currentHash.Short())
	}
	if err != nil {
		return nil, errors.Join(err, update.Abort())
	}
	return update, nil
}

func (u *Update) acquireLock(content []byte) error {
	lockPath, fileSystem := u.path+".lock", u.refs.Disk
	for start := time.Now(); ; {
		err := fileSystem.Create(lockPath, content, 0o644)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			dir := filepath.Dir(lockPath)
			if err = os.MkdirAll(dir, 0o755); err == nil {
				err = fileSystem.SyncDir(filepath.Dir(dir))
			}
		case errors.Is(err, fs.ErrExist):
			err = u.waitOrRemoveLock(start)
		default:
			return err
		}
		if err != nil {
			return err
		}
	}
}

// waitOrRemoveLock removes a stale lock, or sleeps briefly if git may hold it. Git's lock file is empty while it packs refs.
func (u *Update) waitOrRemoveLock(waitStart time.Time) error {
	lockPath := u.path + ".lock"
	info, err := os.Stat(lockPath)
	if err == nil && (info.Size() > 0 || max(time.Since(info.ModTime()), time.Since(waitStart)) > staleLockAge) {
		return u.refs.Disk.Remove(lockPath)
	}
	time.Sleep(2 * time.Millisecond)
	return nil
}

// Commit applies the update durably.
func (u *Update) Commit() error {
	if err := u.refs.Disk.Rename(u.path+".lock", u.path); err != nil {
		return errors.Join(err, u.Abort())
	}
	return u.refs.Disk.SyncDir(filepath.Dir(u.path))
}

// Abort releases the lock and leaves the ref as it was.
func (u *Update) Abort() error { return u.refs.Disk.Remove(u.path + ".lock") }
