package artifact

import (
	"path"
	"slices"
	"strings"

	"spiral/events"
	"spiral/templates/film/sheet"
)

// Tracker is the [bundle.Tracker] of shots and their take cards, which are numbered in the order of the cut.
type Tracker struct{}

// IsTracked reports whether path is a shot or a take card.
func (Tracker) IsTracked(path string) bool {
	_, isShot := ShotPaths.Match(path)
	_, isTake := TakePaths.Match(path)
	_, isLog := TakeLogPath.Match(path)
	return isShot || isTake && !isLog
}

// ComparePaths orders shots or cards by number.
func (Tracker) ComparePaths(a, b string) int {
	return CompareNumbers(ShotNumber(a), ShotNumber(b))
}

// ReadPassage returns a shot's speeches, and then its title and action. Speeches come first because every model copies them
// verbatim.
func (Tracker) ReadPassage(file events.File) (segments []string) {
	shot := ReadShot(file)
	for _, line := range shot.Lines {
		segments = append(segments, line.Speaker+"\t"+line.Text)
	}
	return slices.DeleteFunc(append(segments, shot.Text, shot.Action), func(segment string) bool { return segment == "" })
}

// ReadNotes returns a shot's Note fields.
func (Tracker) ReadNotes(file events.File) []string { return ReadShot(file).Notes }

// EqualContent reports whether shots a and b are equal, ignoring their titles, which contain the shot numbers.
func (Tracker) EqualContent(a, b string) bool {
	stripTitle := func(text string) string {
		if title, rest, _ := strings.Cut(text, "\n"); sheet.Parse(title).Title != "" {
			return rest
		}
		return text
	}
	return stripTitle(a) == stripTitle(b)
}

// GenerateNextPath returns the path in directory that follows previousPath: 03a.md after 03.md, and 03b.md after 03a.md.
func (Tracker) GenerateNextPath(directory, previousPath string) string {
	number := "00"
	if previousPath != "" {
		number = ShotNumber(previousPath)
	}
	if lastIndex := len(number) - 1; lastIndex >= 0 && number[lastIndex] >= 'a' && number[lastIndex] < 'z' {
		return path.Join(directory, number[:lastIndex]+string(number[lastIndex]+1)+".md")
	}
	return path.Join(directory, number+"a.md")
}
