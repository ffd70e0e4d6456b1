// Package typeset represents a document as lines of positioned text. It is the common output of the PDF, Word and plain text
// readers, and knows nothing about screenplays.
package typeset

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// MaxLines limits the number of non-empty lines in a document.
const MaxLines = 200_000

// ErrTooManyLines is returned for a document that exceeds MaxLines.
var ErrTooManyLines = fmt.Errorf("it has more than %d lines", MaxLines)

// A Document is the text of a file in reading order.
type Document struct {
	Lines []Line
	// PageCount is 0 unless the file has a fixed pagination.
	PageCount int
	// Warnings describe content that the reader could not extract, or left out.
	Warnings []string
}

// A Line is a non-empty line of a page, or of a word processor's paragraph, which may be of any length.
type Line struct {
	Spans []Span
	// Page counts page breaks from 1. Number is the 1-based line or paragraph number in the file, or 0 in a PDF.
	Page, Number int
	// Gap is the number of empty lines above the line.
	Gap int
	// Style is the name of the word processor's paragraph style.
	Style     string
	IsCentred bool
	// Comments are the comments, footnotes and hidden text that are attached to the line.
	Comments []string
}

// A Span is text that at least two columns of space separate from the rest of its line. A column is a tenth of an inch, the
// width of a character in 12-point Courier.
type Span struct {
	Start, End int
	Text       string
	// Cell is the 1-based index of the table cell that holds the span, or 0.
	Cell int
}

// JoinSpans returns the text of spans, separated by single spaces.
func JoinSpans(spans []Span) string {
	if len(spans) == 1 {
		return spans[0].Text
	}
	texts := make([]string, len(spans))
	for i, span := range spans {
		texts[i] = span.Text
	}
	return strings.Join(texts, " ")
}

const tabColumns = 8

// SplitSpans splits one line of monospaced text that starts at column. Control characters count as spaces.
func SplitSpans(text string, column int) []Span {
	var spans []Span
	spanOffset, spaceCount := 0, 2
	for offset, r := range text {
		switch {
		case r == '\t':
			column, spaceCount = column+tabColumns-column%tabColumns, spaceCount+2
			continue
		case unicode.IsSpace(r) || unicode.IsControl(r):
			column, spaceCount = column+1, spaceCount+1
			continue
		case spaceCount >= 2:
			spans, spanOffset = append(spans, Span{Start: column}), offset
		}
		column, spaceCount = column+measureRune(r), 0
		span := &spans[len(spans)-1]
		_, size := utf8.DecodeRuneInString(text[offset:])
		span.End, span.Text = column, text[spanOffset:offset+size]
	}
	return spans
}

// MeasureText returns the width of text in columns.
func MeasureText(text string) int {
	columnCount := 0
	for _, r := range text {
		columnCount += measureRune(r)
	}
	return columnCount
}

func measureRune(r rune) int {
	if r < 0x1100 {
		return 1
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

// ParseText lays out plain text with LF line ends. A form feed starts a page.
func ParseText(text string) (Document, error) {
	var document Document
	page, number, gap := 1, 0, 0
	for source := range strings.Lines(text) {
		number++
		for i, part := range strings.Split(source, "\f") {
			page += min(i, 1)
			if spans := SplitSpans(part, 0); spans != nil {
				document.Lines, gap = append(document.Lines, Line{Spans: spans, Page: page, Number: number, Gap: max(gap, 0)}), -1
			}
			if len(document.Lines) > MaxLines {
				return Document{}, ErrTooManyLines
			}
		}
		gap++
	}
	return document, nil
}
