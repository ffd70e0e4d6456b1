// Package software is the council that works on a team's code. It has eight capabilities, and a Producer that uses no model.
package software

import (
	"embed"
	"io/fs"

	"spiral/harness/project"
	"spiral/templates"
	"spiral/templates/released"
)

//go:embed council
var council embed.FS

// NewTemplate returns the software template.
func NewTemplate() *templates.Template {
	return &templates.Template{Template: project.Template{Name: "software", ReadFiles: readFiles, ReadReleased: released.ReadTemplate}}
}

func readFiles() fs.FS {
	files, _ := fs.Sub(council, "council") // Sub fails only on a malformed name.
	return files
}
