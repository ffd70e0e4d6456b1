// Package consent stores the permissions that this machine's user has granted to projects. They are stored outside every
// project, because a project's configuration is untrusted.
package consent

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spiral/events/fault"
	"spiral/store/disk"
)

// Grant is a one-line description of an action that requires consent.
type Grant string

// NewMissingError returns the error for a grant that the user has not given.
func (g Grant) NewMissingError() error {
	return fault.New(fault.Refused, "the project needs your permission to %s", g).WithStep(fault.AllowPrograms)
}

// List is the file of grants in a Spiral home directory, one per line.
type List struct{ File string }

// NewList returns the list in the directory home.
func NewList(home string) List { return List{File: filepath.Join(home, "allowed")} }

// Has reports whether a grant was given.
func (l List) Has(grant Grant) bool {
	text, _ := os.ReadFile(l.File) // a missing or unreadable file contains no grants
	return slices.Contains(strings.Split(strings.ReplaceAll(string(text), "\r", ""), "\n"), string(grant))
}

// Add appends grant to the list unless it is already present.
func (l List) Add(grant Grant) error {
	if l.Has(grant) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(l.File), 0o700); err != nil {
		return err
	}
	return disk.AppendText(l.File, string(grant)+"\n")
}
