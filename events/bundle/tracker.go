package bundle

import "spiral/events"

// Tracker is implemented by a template whose artifacts each cover one passage of their task's first input, and whose paths
// change when that input changes. The harness uses it to keep notes, edits and OFFERs attached to their passages.
type Tracker interface {
	// IsTracked reports whether path is an artifact that is based on a passage.
	IsTracked(path string) bool
	// ComparePaths orders one task's artifacts as their passages are ordered.
	ComparePaths(a, b string) int
	// ReadPassage returns the segments of the passage that file is based on, in the format of package passage.
	ReadPassage(file events.File) []string
	// ReadNotes returns the notes that file declares as applied.
	ReadNotes(file events.File) []string
	// EqualContent reports whether a and b are equal, ignoring text that is derived from their paths.
	EqualContent(a, b string) bool
	// GenerateNextPath returns a path in directory that sorts immediately after previous, or first if previous is empty. Passing
	// the result as previous returns the path after that.
	GenerateNextPath(directory, previous string) string
}
