package codebase

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/patch"
	"spiral/events/routing"
	"spiral/store/code/changes"
	"spiral/store/credentials"
)

// maxSummarizedLines is the number of changed lines above which a generated or deleted file is described instead of shown.
const maxSummarizedLines = 60

// DiffView selects the part of a change that FormatHunks shows.
type DiffView struct {
	// Since is the patch of an earlier version. If it is set, only the differences from that version are shown.
	Since patch.Patch
	// Path, if set, selects one file, which is shown even if it is generated or deleted.
	Path string
}

// fileSection is one file of a formatted diff.
type fileSection struct {
	path string
	// remarks describe what the hunks do not show.
	remarks []string
	patch.Hunks
}

// FormatHunks returns the redacted diff of change as numbered hunks. It reads only the commits of change, so the earlier version
// of view need not be in this clone.
func (c *Codebase) FormatHunks(ctx context.Context, change *changes.Change, view DiffView) (string, error) {
	files := patch.Parse(string(change.Patch))
	var sections []fileSection
	editCount := 0
	for index := range files {
		if file := &files[index]; file == files.FindFile(file.Path) && (view.Path == "" || view.Path == file.Path) {
			section, err := c.buildSection(ctx, change, files, file, view)
			if err != nil {
				return "", err
			}
			sections, editCount = append(sections, section), editCount+len(section.Edits)
		}
	}
	for _, earlierFile := range view.Since {
		if files.FindFile(earlierFile.Path) == nil {
			sections = append(sections, fileSection{path: earlierFile.Path, remarks: []string{"no longer changed"}})
		}
	}
	var out strings.Builder
	for _, section := range sections {
		if len(section.remarks)+len(section.Edits) > 0 {
			heading := strings.Join(slices.Insert(section.remarks, 0, events.SanitizeLine(section.path, 1000)), "; ")
			out.WriteString("=== " + heading + "\n" + section.Format(editCount))
		}
	}
	return out.String(), nil
}

// buildSection returns the section of file, which is empty if the file's diff is the same as in view.Since.
func (c *Codebase) buildSection(ctx context.Context, change *changes.Change, files patch.Patch, file *patch.File, view DiffView) (fileSection, error) {
	section, earlierFile := fileSection{path: file.Path}, view.Since.FindFile(file.Path)
	if earlierFile != nil && earlierFile.NewMode == file.NewMode && (earlierFile.NewBlob == file.NewBlob || file.HasLines() && file.HasSameEdits(earlierFile) && earlierFile.OldBlob != file.OldBlob) {
		return section, nil
	}
	var isShown bool
	if section.remarks, isShown = describeFile(files, file, view.Path != ""); !isShown {
		return section, nil
	}
	if earlierFile != nil && earlierFile.NewMode != "" && file.NewMode == "" {
		section.remarks = append(section.remarks, "mode as on the base")
	}
	oldText, err := c.readOptionalFile(ctx, change.Base, file.Path)
	if err != nil {
		return section, err
	}
	newText, err := c.readOptionalFile(ctx, change.Head, file.Path)
	if err != nil {
		return section, err
	}
	switch section.Edits = file.Edits; {
	case earlierFile != nil && earlierFile.OldBlob == file.OldBlob && !earlierFile.IsOpaque:
		earlierLines := earlierFile.ApplyEdits(patch.SplitLines(oldText))
		section.Edits, oldText = patch.DiffLines(earlierLines, patch.SplitLines(newText)), strings.Join(earlierLines, "\n")+"\n"
	case earlierFile != nil:
		section.remarks = append(section.remarks, "whole diff from the base")
	}
	section.OldLines, section.NewLines = patch.SplitLines(c.secrets.RedactFile(file.Path, oldText)), patch.SplitLines(c.secrets.RedactFile(file.Path, newText))
	return section, nil
}

// describeFile returns the remarks on file, and reports whether its hunks are shown. isRequested shows even a long diff.
func describeFile(files patch.Patch, file *patch.File, isRequested bool) (remarks []string, isShown bool) {
	movedIndex := slices.IndexFunc(files, func(other patch.File) bool {
		return file.HasLines() && file.IsNew() && other.IsDeleted() && other.OldBlob == file.NewBlob && other.OldMode == file.NewMode
	})
	switch {
	case movedIndex >= 0:
		return []string{"moved unchanged from " + events.SanitizeLine(files[movedIndex].Path, 1000)}, isRequested
	case file.IsDeleted():
		remarks = []string{"deleted"}
	case file.IsNew() && file.NewMode == "100644":
		remarks = []string{"new"}
	case file.NewMode != "":
		remarks = []string{"new mode " + file.NewMode}
	}
	addedCount, removedCount := 0, 0
	for _, edit := range file.Edits {
		addedCount, removedCount = addedCount+len(edit.Added), removedCount+len(edit.Removed)
	}
	switch isBulk := file.IsDeleted() || routing.ClassifyPath(file.Path) == routing.GeneratedFile; {
	case file.IsOpaque:
		return append(remarks, "binary file or submodule"), false
	case credentials.IsCredentialFile(file.Path):
		return append(remarks, "credentials, withheld"), false
	case isBulk && addedCount+removedCount > maxSummarizedLines && !isRequested:
		return append(remarks, fmt.Sprintf("+%d -%d lines not shown", addedCount, removedCount)), false
	}
	return remarks, true
}

// readOptionalFile returns the content of path in commit, or "" if it is not a file there.
func (c *Codebase) readOptionalFile(ctx context.Context, commit events.Hash, path string) (string, error) {
	data, err := c.ReadFile(ctx, commit, path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(data), err
}
