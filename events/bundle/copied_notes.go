package bundle

import (
	"strconv"
	"strings"
)

// The builtin model copies each note into its file, whether or not it can carry the note out. This file defines how it writes
// the copy and how it reports a note that it did not carry out, so that queries can recognize both in the log.

const copiedNotesPrefix, copiedNotesSuffix = "The builtin rules change no field for ", ", and only carry it as a Note. "

// FormatNoteCopy returns the copy of a note, for the end of a line. text must have no line break.
func FormatNoteCopy(text, author string) string { return text + " (" + author + ")" }

// IsNoteCopy reports whether line ends with a copy of the note.
func IsNoteCopy(line, note, author string) bool {
	return strings.HasSuffix(line, FormatNoteCopy("", author)) && strings.Contains(line, collapseSpaces(note))
}

// FormatCopiedNotes returns the start of a summary. quotedNotes lists the notes that changed nothing, each in Go syntax, and
// possibly truncated with an ellipsis.
func FormatCopiedNotes(quotedNotes string) string {
	return copiedNotesPrefix + quotedNotes + copiedNotesSuffix
}

// ReportsCopiedNote reports whether summary starts with a result of FormatCopiedNotes that lists note.
func ReportsCopiedNote(summary, note string) bool {
	list, hasPrefix := strings.CutPrefix(summary, copiedNotesPrefix)
	for hasPrefix && !strings.HasPrefix(list, copiedNotesSuffix) {
		list = list[max(strings.IndexByte(list, '"'), 0):]
		quotedNote, err := strconv.QuotedPrefix(list)
		if err != nil {
			return false
		}
		listedNote, _ := strconv.Unquote(quotedNote) // QuotedPrefix has checked the syntax
		if start, isTruncated := strings.CutSuffix(listedNote, "…"); listedNote == collapseSpaces(note) || isTruncated && strings.HasPrefix(collapseSpaces(note), start) {
			return true
		}
		list = list[len(quotedNote):]
	}
	return false
}

func collapseSpaces(text string) string { return strings.Join(strings.Fields(text), " ") }
