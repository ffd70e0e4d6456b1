package screenplay

import (
	"slices"
	"strings"

	"spiral/events/lazy"
	"spiral/templates/film/sheet"
)

// A Marker is a Final Draft paragraph type that Fountain has no syntax for. It refines an Action or Centred element. In Fountain
// text it is a note at the end of the element's first line, such as [[type: Shot]]. An act marker in the usual English wording
// needs no note.
type Marker string

// The Marker values.
const (
	ActStart Marker = "New Act"
	ActEnd   Marker = "End of Act"
	CastList Marker = "Cast List"
	Shot     Marker = "Shot"
)

// IsAct reports whether m starts or ends an act.
func (m Marker) IsAct() bool { return m == ActStart || m == ActEnd }

var (
	markers    = []Marker{ActStart, ActEnd, CastList, Shot}
	actPattern = lazy.Regexp(`^(END (?:OF )?(?:THE )?)?(?:ACT (?:\d+|[IVX]+|ONE|TWO|THREE|FOUR|FIVE|SIX|SEVEN|EIGHT|NINE|TEN)|TEASER|COLD OPEN(?:ING)?|TAG|(SHOW|EPISODE|PILOT|ACT))[.:]?$`)
)

func (m Marker) formatNote() string { return "[[type: " + string(m) + "]]" }

// inferMarker returns the act marker that text states, or "".
func inferMarker(text string) Marker {
	if len(text) > maxLabelBytes {
		return ""
	}
	switch m := actPattern().FindStringSubmatch(sheet.CollapseSpaces(text)); {
	case m == nil:
	case m[1] != "":
		return ActEnd
	case m[2] == "":
		return ActStart
	}
	return ""
}

// findMarker returns the marker of the element with the given text that starts at l, or "".
func (l line) findMarker(text string) Marker {
	if l.kind != Action && l.kind != Centred {
		return ""
	}
	for _, marker := range markers {
		if strings.HasSuffix(l.source, marker.formatNote()) {
			return marker
		}
	}
	return inferMarker(text)
}

// appendMarker adds a note to the first of lines if paragraphType is a Marker that their text does not state.
func appendMarker(lines []string, paragraphType, text string) []string {
	for _, marker := range markers {
		if paragraphType == string(marker) && inferMarker(text) != marker {
			lines[0] += " " + marker.formatNote()
		}
	}
	return lines
}

// dropMarkerNotes removes from notes those that state the marker of one of elements.
func dropMarkerNotes(notes []Note, elements []Element) []Note {
	markerByLine := map[int]Marker{}
	for _, e := range elements {
		if e.Marker != "" {
			markerByLine[e.Line] = e.Marker
		}
	}
	return slices.DeleteFunc(notes, func(note Note) bool {
		marker, isMarked := markerByLine[note.Line]
		return isMarked && "[["+note.Text+"]]" == marker.formatNote()
	})
}
