package codebase

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"spiral/events"
	"spiral/gateway"
	"spiral/store/disk"
)

// locateWorkspaces returns the directory that has a subdirectory for each item of g's timeline. Projects and forks can have items
// with the same name.
func locateWorkspaces(cacheRoot string, g *gateway.Gateway) string {
	return filepath.Join(cacheRoot, "items", events.NewKey(g.Repo.CommonDir, g.Timeline, g.State().Head().Genesis.String()).String())
}

// LocateWorkspace returns the directory of the work tree and build cache that department uses for item.
func (c *Codebase) LocateWorkspace(g *gateway.Gateway, item, department string) string {
	return filepath.Join(locateWorkspaces(c.CacheRoot, g), item, department)
}

// PruneWorkspaces deletes from cacheRoot the workspaces of g's items that have landed or been cancelled. It skips an item whose
// command is still running.
func PruneWorkspaces(cacheRoot string, g *gateway.Gateway) error {
	directory := locateWorkspaces(cacheRoot, g)
	entries, err := os.ReadDir(directory)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if item, _ := g.State().GetItem(entry.Name()); item.EndState != "" && !hasRunningCommand(filepath.Join(directory, entry.Name())) {
			err = errors.Join(err, disk.RemoveTree(filepath.Join(directory, entry.Name())))
		}
	}
	return err
}

const workspaceLockFile = "lock"

func hasRunningCommand(itemDirectory string) bool {
	departments, _ := os.ReadDir(itemDirectory) // the removal reports an unreadable directory
	for _, department := range departments {
		lock := flock.New(filepath.Join(itemDirectory, department.Name(), workspaceLockFile))
		isAcquired, err := lock.TryLock()
		if lock.Close(); !isAcquired && err == nil {
			return true
		}
	}
	return false
}
