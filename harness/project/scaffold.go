package project

import (
	"embed"
	"errors"
	"io/fs"
	"os"

	"spiral/events/fault"
)

//go:embed scaffold
var scaffoldFiles embed.FS

// ScaffoldCouncil writes a small council that runs without an API key to dir, which must be empty or not exist. It returns the
// paths of the files.
func (e *Environment) ScaffoldCouncil(dir string) (paths []string, _ error) {
	if entries, err := os.ReadDir(e.ResolvePath(dir)); len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.Failed, "%s exists and is not an empty directory", dir).WithHint("Specify a new directory for the council.")
	}
	files, err := fs.Sub(scaffoldFiles, "scaffold")
	if err != nil {
		return nil, err
	}
	if err := os.CopyFS(e.ResolvePath(dir), files); err != nil {
		return nil, fault.New(fault.Failed, "%w", err).WithHint("Specify a writable directory.")
	}
	return listFiles(files)
}
