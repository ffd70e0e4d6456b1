// Package templates defines how a council is registered: a [Template] adds a viewer, a player and exporters to the
// project.Template that the engine runs. The subpackages film, solo and software are the built-in councils.
package templates

import (
	"context"
	"slices"

	"spiral/events"
	"spiral/harness/project"
	"spiral/render/board"
)

// Template is a council and its supporting code. The fields that it adds to project.Template are optional.
type Template struct {
	project.Template
	// Viewer presents the artifacts on the Board. If it is nil, the Board lists the artifacts by directory.
	Viewer    board.Viewer
	Player    Player
	Exporters []Exporter
}

// Player encodes and seeks time-based work, such as a cut.
type Player interface {
	// EncodePreview encodes the work as a video in file, for the Board.
	EncodePreview(ctx context.Context, source *Source, file string) (board.PreviewVideo, error)
	// Seek returns the frame at timecode. It returns nil if timecode is not syntactically a timecode.
	Seek(source *Source, timecode string) (*Frame, error)
}

// Frame describes the content at one timecode.
type Frame struct {
	// Commit is the commit of the event that produced the frame.
	Commit      events.Hash
	Description string
}

// Set lists the templates that a program supports. If a project's template lacks a player or an exporter, the first one in the
// set is used, since the project's artifacts may have the same layout.
type Set []*Template

// ForEngine returns the project.Template of each template in the set.
func (set Set) ForEngine() (templates project.Templates) {
	for _, template := range set {
		templates = append(templates, &template.Template)
	}
	return templates
}

// ListNames returns the templates' names, in order of registration.
func (set Set) ListNames() (names []string) {
	for _, template := range set {
		names = append(names, template.Name)
	}
	return names
}

// FindViewer returns the viewer of the named template, or nil.
func (set Set) FindViewer(name string) board.Viewer {
	if i := slices.Index(set.ListNames(), name); i >= 0 {
		return set[i].Viewer
	}
	return nil
}

// FindPlayable returns the named template if it has a Player, or else the first template that has a Player, or nil.
func (set Set) FindPlayable(name string) *Template {
	for _, template := range set.moveToFront(name) {
		if template.Player != nil {
			return template
		}
	}
	return nil
}

// ListExporters returns one exporter for each name, preferring those of the named template.
func (set Set) ListExporters(name string) (exporters []Exporter) {
	for _, template := range set.moveToFront(name) {
		for _, exporter := range template.Exporters {
			if !slices.ContainsFunc(exporters, func(listedExporter Exporter) bool { return listedExporter.Name == exporter.Name }) {
				exporters = append(exporters, exporter)
			}
		}
	}
	return exporters
}

// moveToFront returns the set with the named template first. It returns the set unchanged if name is not in it.
func (set Set) moveToFront(name string) Set {
	if i := slices.Index(set.ListNames(), name); i >= 0 {
		return slices.Concat(set[i:i+1], set[:i], set[i+1:])
	}
	return set
}
