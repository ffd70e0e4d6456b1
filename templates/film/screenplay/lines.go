package screenplay

import (
	"strings"

	"spiral/templates/film/sheet"
)

// A line is one logical source line. A note or boneyard inside it may span further physical lines.
type line struct {
	source       string // the line as written, without its line ending
	text         string // source without notes, boneyard or surrounding white space
	number       int
	kind         Kind     // the kind of element that the line starts, or empty
	inSpeech     bool     // true if the line is part of a speech
	continuation []string // the content of later lines in the same element
}

func (l line) isBlank() bool { return strings.TrimSpace(l.source) == "" }

// isCommentOnly reports whether the line holds only notes and boneyard.
func (l line) isCommentOnly() bool { return l.text == "" && !l.isBlank() }

// hasMarkup reports whether the line has emphasis, boneyard, or a character that forces its kind.
func (l line) hasMarkup() bool {
	if l.text == "" {
		return !l.isBlank()
	}
	isForced := l.kind != "" && forcedKind(l.text) == l.kind || l.kind == SceneHeading && l.text[0] == '.'
	return isForced || stripEmphasis(l.text) != l.text
}

// A scanner splits text into lines. It caches failed searches for closing delimiters, so that many unclosed delimiters take
// linear time.
type scanner struct {
	text                string
	offset              int
	lineNumber          int
	notes               []Note
	paragraphEnd        int
	minNoteOffset       int
	hasUnclosedBoneyard bool
}

func scanLines(text string) ([]line, []Note) {
	s := scanner{text: text, lineNumber: 1}
	lines := make([]line, 0, strings.Count(text, "\n")+1)
	for s.offset < len(text) {
		lines = append(lines, s.scanLine())
	}
	return lines, s.notes
}

func (s *scanner) scanLine() line {
	start, number := s.offset, s.lineNumber
	visibleParts, partStart := []string(nil), s.offset
	for s.offset < len(s.text) && s.text[s.offset] != '\n' {
		comment := s.scanComment()
		if comment == "" {
			s.offset++
			continue
		}
		visibleParts = append(visibleParts, s.text[partStart:s.offset])
		s.offset += len(comment)
		s.lineNumber += strings.Count(comment, "\n")
		partStart = s.offset
	}
	l := line{source: s.text[start:s.offset], text: strings.TrimSpace(s.text[partStart:s.offset]), number: number}
	if visibleParts != nil {
		l.text = sheet.CollapseSpaces(strings.Join(visibleParts, "") + s.text[partStart:s.offset])
	}
	s.offset++
	s.lineNumber++
	return l
}

// scanComment returns the note or boneyard that starts at s.offset, or "".
func (s *scanner) scanComment() string {
	switch rest := s.text[s.offset:]; {
	case strings.HasPrefix(rest, "/*") && !s.hasUnclosedBoneyard:
		boneyard := sliceThroughCloser(rest, "*/")
		s.hasUnclosedBoneyard = boneyard == ""
		return boneyard
	case strings.HasPrefix(rest, "[[") && s.offset >= s.minNoteOffset:
		return s.scanNote()
	}
	return ""
}

// scanNote records and returns the note that starts at s.offset. Unlike boneyard, a note must close before the next empty line.
func (s *scanner) scanNote() string {
	if s.paragraphEnd <= s.offset {
		paragraph, _, _ := strings.Cut(s.text[s.offset:], "\n\n")
		s.paragraphEnd = s.offset + len(paragraph)
	}
	note := sliceThroughCloser(s.text[s.offset:s.paragraphEnd], "]]")
	if note == "" {
		s.minNoteOffset = s.paragraphEnd
		return ""
	}
	s.notes = append(s.notes, Note{Text: sheet.CollapseSpaces(note[2 : len(note)-2]), Line: s.lineNumber})
	return note
}

// sliceThroughCloser returns text from its two-byte opening delimiter to the end of closer, or "" if closer is missing.
func sliceThroughCloser(text, closer string) string {
	i := strings.Index(text[2:], closer)
	if i < 0 {
		return ""
	}
	return text[:2+i+len(closer)]
}

// stripMarkers returns the line's text without emphasis and the markers of its kind.
func (l line) stripMarkers() string {
	text := l.text
	switch l.kind {
	case SceneHeading:
		text = strings.TrimPrefix(text, ".")
	case Action:
		text = strings.TrimPrefix(text, "!")
	case Character:
		text = strings.TrimPrefix(text, "@")
	case Transition:
		text = strings.TrimPrefix(text, ">")
	case Lyric, Synopsis:
		text = text[1:]
	case Centred:
		text = text[1 : len(text)-1]
	case Section:
		text = strings.TrimLeft(text, "#")
	case PageBreak:
		text = ""
	}
	return strings.TrimSpace(stripEmphasis(text))
}

func (l line) toElement(cue Cue) Element {
	e := Element{Kind: l.kind, Line: l.number, Text: strings.Join(append([]string{l.stripMarkers()}, l.continuation...), "\n")}
	e.Marker = l.findMarker(e.Text)
	if l.inSpeech {
		e.Cue = cue
	}
	if l.kind == Character {
		e.Text = strings.TrimRight(e.Text, "^ ")
	}
	return e
}
