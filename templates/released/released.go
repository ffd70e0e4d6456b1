// Package released contains the built-in templates as they shipped with formats 1 and 2. Projects of those formats have no
// snapshot of their template, so these copies are the merge base of their first upgrade.
package released

import (
	"embed"
	"fmt"
	"io/fs"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"
)

//go:embed *.txtar
var archives embed.FS

// ReadTemplate returns a template as of format 1, or as of format 2 for any later format. It returns nil for an unknown name.
func ReadTemplate(name string, format int) fs.FS {
	directory := fstest.MapFS{}
	// Read format 2 first and overlay format 1, whose archive contains only the files that differ.
	for version := 2; version >= min(format, 2); version-- {
		if data, err := archives.ReadFile(fmt.Sprintf("%s-%d.txtar", name, version)); err == nil {
			for _, file := range txtar.Parse(data).Files {
				directory[file.Name] = &fstest.MapFile{Data: file.Data}
			}
		}
	}
	if len(directory) == 0 {
		return nil
	}
	return directory
}
