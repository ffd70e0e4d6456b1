package sandbox

import (
	"io/fs"
	"path"
	"slices"
)

// trackedFS hides the untracked files of a work tree. An earlier command may have made them pipes, huge files or other manifests.
type trackedFS struct {
	files fs.FS
	// isTracked is the set of the tracked files and their directories.
	isTracked map[string]bool
}

// hideUntracked returns files without the paths that r.TrackedFiles omits.
func (r Runner) hideUntracked(files fs.FS) fs.FS {
	if r.TrackedFiles == nil {
		return files
	}
	isTracked := map[string]bool{".": true}
	for _, name := range r.TrackedFiles {
		for ; !isTracked[name]; name = path.Dir(name) {
			isTracked[name] = true
		}
	}
	return trackedFS{files, isTracked}
}

func (t trackedFS) Open(name string) (fs.File, error) {
	if !t.isTracked[name] {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return t.files.Open(name)
}

func (t trackedFS) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(t.files, name)
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return !t.isTracked[path.Join(name, entry.Name())] }), err
}
