package query

import (
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
)

// anyPosition is a maximum position that excludes no event.
const anyPosition = math.MaxInt64

// BlamePath returns the commit that last wrote the file at path, or any file in it if path is a directory.
func (t Timeline) BlamePath(path string) (events.Hash, error) {
	newestWrite := t.findNewestLock(path).LastWrite
	if newestWrite.Position == 0 {
		for pathEvent := range t.listPathEvents(path) {
			return pathEvent.Commit, nil // every file in the directory is deleted
		}
	}
	row, err := t.getEventRow(newestWrite.ID)
	return row.Commit, err
}

// findNewestLock returns the lock of the file at path, or of the file that was written last if path is a directory.
func (t Timeline) findNewestLock(path string) state.Lock {
	newestLock := t.State.GetLock(path)
	if strings.HasSuffix(path, "/") {
		for lock := range t.State.ListLocks(path) {
			if lock.LastWrite.Position > newestLock.LastWrite.Position {
				newestLock = lock
			}
		}
	}
	return newestLock
}

// BlameLine returns the commit that wrote one line of a file, counting from 1.
func (t Timeline) BlameLine(path string, lineNumber int) (events.Hash, error) {
	line, err := t.readLine(path, t.State.GetLock(path).Blob, lineNumber)
	if err != nil {
		return events.Hash{}, err
	}
	version, _, err := t.blameContent(path, anyPosition, line)
	return version.Commit, err
}

// lineRef is the line that starts at offset in text. A nil *lineRef stands for a whole file.
type lineRef struct {
	text   string
	offset int
}

// String returns the line without surrounding white space and without a list marker.
func (l *lineRef) String() string {
	if l == nil {
		return ""
	}
	line, _, _ := strings.Cut(l.text[l.offset:], "\n")
	return strings.TrimPrefix(strings.TrimSpace(line), "- ")
}

func (l *lineRef) getNumber() int {
	if l == nil {
		return 0
	}
	return 1 + strings.Count(l.text[:l.offset], "\n")
}

func (t Timeline) readLine(path string, blob events.Hash, lineNumber int) (*lineRef, error) {
	text, err := t.Log.ReadText(blob)
	if err != nil {
		return nil, err
	}
	lines := strings.SplitAfter(strings.TrimSuffix(text, "\n"), "\n")
	if text == "" || lineNumber < 1 || lineNumber > len(lines) {
		return nil, fault.New(fault.Failed, "%s has no line %d", path, lineNumber).WithHint("Specify a line of the file's committed version.")
	}
	return &lineRef{text, len(strings.Join(lines[:lineNumber-1], ""))}, nil
}

// listVersions yields the versions of path up to maxPosition, newest first.
func (t Timeline) listVersions(path string, maxPosition int64) iter.Seq[state.PathEvent] {
	return func(yield func(state.PathEvent) bool) {
		for pathEvent := range t.State.ListPathEvents(path) {
			if pathEvent.Version > 0 && pathEvent.Position <= maxPosition && !yield(pathEvent) {
				return
			}
		}
	}
}

// findVersion returns the newest version of path up to maxPosition, or the zero PathEvent.
func (t Timeline) findVersion(path string, maxPosition int64) state.PathEvent {
	for version := range t.listVersions(path, maxPosition) {
		return version
	}
	return state.PathEvent{}
}

// blameContent returns the version of path that introduced line, and the line in that version. The search starts at maxPosition.
// The version is zero if the file did not have the line then.
func (t Timeline) blameContent(path string, maxPosition int64, line *lineRef) (origin state.PathEvent, _ *lineRef, _ error) {
	if line == nil {
		return t.findVersion(path, maxPosition), nil, t.State.Err()
	}
	for version := range t.listVersions(path, maxPosition) {
		olderText, err := t.Log.ReadText(version.Blob)
		if err != nil {
			return origin, line, err
		}
		olderOffset, isUnchanged := mapOffsetToOlder(line.text, olderText, line.offset)
		if !isUnchanged {
			break
		}
		origin, line = version, &lineRef{olderText, olderOffset}
	}
	return origin, line, t.State.Err()
}

// mapOffsetToOlder maps the line that starts at offset in newerText to its offset in olderText, and reports whether the line is
// unchanged in olderText.
func mapOffsetToOlder(newerText, olderText string, offset int) (olderOffset int, isUnchanged bool) {
	olderOffset = offset
	for _, edit := range udiff.Lines(newerText, olderText) {
		if edit.Start > offset {
			break
		}
		if edit.End > offset {
			return 0, false
		}
		olderOffset += len(edit.New) - (edit.End - edit.Start)
	}
	return olderOffset, true
}

// listSurvivingVersions returns the versions of path before newest that introduced a line that newest still has, newest first.
func (t Timeline) listSurvivingVersions(path string, newest state.PathEvent) (versions []state.PathEvent, _ error) {
	if newest.Version == 1 {
		return nil, nil
	}
	text, err := t.Log.ReadText(newest.Blob)
	if err != nil {
		return nil, err
	}
	remainingLines, laterVersion := splitLines(text), newest
	for version := range t.listVersions(path, newest.Position-1) {
		if text, err = t.Log.ReadText(version.Blob); err != nil {
			return nil, err
		}
		lineCount, olderLines := len(remainingLines), newSet(splitLines(text))
		remainingLines = slices.DeleteFunc(remainingLines, func(line string) bool { return !olderLines[line] })
		if len(remainingLines) < lineCount && laterVersion != newest {
			versions = append(versions, laterVersion)
		}
		if laterVersion = version; len(remainingLines) == 0 {
			return versions, nil
		}
	}
	return append(versions, laterVersion), t.State.Err()
}
