package checkout

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"spiral/events"
	"spiral/events/config"
	"spiral/store/objects"
)

// Conflict is a person's edit that could not be merged into the log. It is saved with its texts before the
// checkout moves, and then written into the work tree, so the edit is on disk at every step.
type Conflict struct {
	Path string
	// Writer is the author of the log's version. It is empty if the edit itself contains conflict markers.
	Writer      string
	Base, Yours []byte
	// Deleted is true if the edit removes the file.
	Deleted bool
	// Written is true if both versions have been written to the work tree.
	Written bool
}

// conflictsFilePath returns the path of the saved conflicts. It is outside .git/spiral, which may be deleted at any time.
func (c Checkout) conflictsFilePath() string {
	return filepath.Join(c.Repo.CommonDir, "spiral-conflicts-"+url.PathEscape(c.Timeline)+".json")
}

// ReadConflicts returns the saved conflicts, including any that have been resolved since the last checkout.
func (c Checkout) ReadConflicts() (conflicts []Conflict, err error) {
	data, err := os.ReadFile(c.conflictsFilePath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &conflicts); err != nil {
		return nil, fmt.Errorf("%s: %w", c.conflictsFilePath(), err)
	}
	return conflicts, nil
}

// SaveConflicts replaces the saved conflicts durably. It must be called inside RunExclusively.
func (c Checkout) SaveConflicts(conflicts []Conflict) error {
	if len(conflicts) == 0 || c.Repo.WorkTree == "" {
		return c.Repo.Refs.Disk.Remove(c.conflictsFilePath())
	}
	data, err := json.Marshal(conflicts)
	if err != nil {
		return err
	}
	return c.Repo.Refs.Disk.Replace(c.conflictsFilePath(), data, 0o600)
}

// ListConflicts returns the unresolved conflicts. A written conflict is resolved once its file equals the version in tree, which
// is the branch's tree.
func (c Checkout) ListConflicts(tree events.Hash) ([]Conflict, error) {
	conflicts, err := c.ReadConflicts()
	if c.Repo.ReadCheckedOutTimeline() != c.Timeline {
		return conflicts, err
	}
	return slices.DeleteFunc(conflicts, func(conflict Conflict) bool { return conflict.Written && c.isUnedited(tree, conflict.Path) }), err
}

// WriteConflicts writes both versions of each new conflict to the work tree, which must be at tree. It skips edited files.
func (c Checkout) WriteConflicts(ctx context.Context, tree events.Hash) error {
	savedConflicts, err := c.ReadConflicts()
	if err != nil || len(savedConflicts) == 0 || c.DescribeBusyState() != "" {
		return err
	}
	var unresolvedConflicts []Conflict
	for _, conflict := range savedConflicts {
		if !conflict.Written && c.isUnedited(tree, conflict.Path) {
			if err := c.writeConflict(ctx, tree, &conflict); err != nil {
				return err
			}
			conflict.Written = true
		}
		if !c.isUnedited(tree, conflict.Path) {
			unresolvedConflicts = append(unresolvedConflicts, conflict)
		}
	}
	return c.SaveConflicts(unresolvedConflicts)
}

func (c Checkout) writeConflict(ctx context.Context, tree events.Hash, conflict *Conflict) error {
	currentText, err := objects.ReadFile(c.Repo.Objects, tree, conflict.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	mergedText, isClean, err := mergeWithMarkers(ctx, conflict.Base, conflict.Yours, currentText, conflict.Writer)
	if err != nil {
		return err
	}
	file, mode := c.AbsolutePath(conflict.Path), fs.FileMode(0o644)
	if conflict.Deleted && (isClean || mergedText == "") {
		return c.Repo.Refs.Disk.Remove(file)
	}
	if info, err := os.Stat(file); err == nil {
		mode = info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return c.Repo.Refs.Disk.Replace(file, []byte(mergedText), mode)
}

// isUnedited reports whether a work tree file has the text that it has in tree, or is absent from both.
func (c Checkout) isUnedited(tree events.Hash, path string) bool {
	recordedText, recordedErr := objects.ReadFile(c.Repo.Objects, tree, path)
	workTreeText, onDiskErr := os.ReadFile(c.AbsolutePath(path))
	if recordedErr != nil || onDiskErr != nil {
		return errors.Is(recordedErr, fs.ErrNotExist) && errors.Is(onDiskErr, fs.ErrNotExist)
	}
	return MatchLineEndings(string(recordedText), string(workTreeText)) == string(recordedText)
}

// MatchLineEndings removes the line endings and byte-order mark that an editor added to text, an edit of previousText. It
// returns previousText if they are the only difference.
func MatchLineEndings(previousText, text string) string {
	if !config.IsText([]byte(previousText)) || !config.IsText([]byte(text)) {
		return text
	}
	normalizedPrevious, normalizedText := config.DecodeText([]byte(previousText)), config.DecodeText([]byte(text))
	switch normalizedPrevious {
	case normalizedText:
		return previousText
	case previousText:
		return normalizedText
	}
	return text
}
