package actions

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/store/checkout"
)

// maxUnnamedFileSize is the size limit, in bytes, of an untracked non-media file that is recorded without being named.
const maxUnnamedFileSize = 1 << 20

// selection holds the work tree's edits, grouped by how a commit handles them.
type selection struct {
	files, skippedPaths []string
	media               []mediaFile
}

// selectEdits chooses the edits under paths, in which "." is the whole work tree. Without paths it chooses
// every tracked file, and the untracked ones that belong to the council.
func (p *Person) selectEdits(ctx context.Context, paths []string) (selectedEdits selection, err error) {
	workTree := p.Gateway.Checkout()
	edits, err := workTree.ListEdits(ctx)
	if err != nil {
		return selectedEdits, err
	}
	conflicts, err := workTree.ReadConflicts()
	if err != nil {
		return selectedEdits, err
	}
	patterns := p.listCouncilPatterns()
	for _, edit := range edits {
		if len(paths) > 0 && !slices.ContainsFunc(paths, func(path string) bool { return isWithinDirectory(edit.Path, path) }) {
			continue
		}
		info, statErr := os.Lstat(workTree.AbsolutePath(edit.Path))
		isRegular := statErr == nil && info.Mode().IsRegular()
		isMedia := isRegular && p.isNewMedia(edit.Path)
		// A directory in paths does not select the hidden files in it.
		isHidden := strings.Contains("/"+edit.Path, "/.") || strings.HasSuffix(edit.Path, "~")
		isExpected := len(paths) > 0 || isCouncilPath(patterns, edit.Path) && (isMedia || !isRegular || info.Size() <= maxUnnamedFileSize)
		isConflict := slices.ContainsFunc(conflicts, func(conflict checkout.Conflict) bool { return conflict.Path == edit.Path })
		switch {
		case edit.IsUnmerged:
			return selectedEdits, fault.New(fault.Refused, "%s is unmerged in git's index", edit.Path).
				WithStep(fault.StageAndCommit, edit.Path)
		case isMedia && p.isStored(edit.Path, info.Size()), isConflict && p.hasConflictMarker(edit.Path):
		case edit.IsUntracked && !isConflict && !slices.Contains(paths, edit.Path) && (isHidden || !isExpected):
			selectedEdits.skippedPaths = append(selectedEdits.skippedPaths, edit.Path)
		case isMedia:
			selectedEdits.media = append(selectedEdits.media, mediaFile{path: edit.Path, open: func() (io.ReadCloser, error) { return os.Open(workTree.AbsolutePath(edit.Path)) }})
		default:
			selectedEdits.files = append(selectedEdits.files, edit.Path)
		}
	}
	return selectedEdits, nil
}

func (p *Person) hasConflictMarker(path string) bool {
	text, _ := os.ReadFile(p.Gateway.Checkout().AbsolutePath(path)) // ignore the error: a deleted file has no conflict marker
	return p.findConflictMarker(path, string(text)) > 0
}

func (p *Person) findConflictMarker(path, text string) (line int) {
	recordedText, _ := p.Gateway.ReadFile(path) // ignore the error: a new file has no recorded text
	return checkout.FindConflictMarker(string(recordedText), text)
}

func isWithinDirectory(path, directory string) bool {
	return directory == "." || path == directory || strings.HasPrefix(path, directory+"/")
}

// listCouncilPatterns returns the path patterns that departments read or write. It uses the work tree's configuration if that is
// valid, and otherwise the log's.
func (p *Person) listCouncilPatterns() (patterns []config.Pattern) {
	council, err := config.LoadUnsigned(func(path string) ([]byte, error) {
		return os.ReadFile(filepath.Join(p.Gateway.Repo.WorkTree, path))
	})
	if err != nil {
		council = p.Gateway.State().Council()
	}
	for _, name := range council.Order {
		department := council.FindDepartment(name)
		patterns = append(patterns, department.Writes...)
		for _, task := range department.Tasks {
			patterns = slices.Concat(patterns, task.Paths, task.Reads)
		}
	}
	return patterns
}

// isCouncilPath reports whether a path matches a pattern, or is in the same top-level directory as one.
func isCouncilPath(patterns []config.Pattern, path string) bool {
	topDirectory, _, isNested := strings.Cut(path, "/")
	return topDirectory == events.DepartmentsDir || config.MatchAny(patterns, path) ||
		isNested && slices.ContainsFunc(patterns, func(pattern config.Pattern) bool { return strings.HasPrefix(string(pattern), topDirectory+"/") })
}
