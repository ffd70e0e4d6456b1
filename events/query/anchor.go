package query

import (
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff"
)

// Anchor is a 1-based line range in a text. The zero value refers to the whole text.
type Anchor struct {
	First, Last int
	// Rewritten is true if the quoted text no longer exists. The range then spans the replacement text.
	Rewritten bool
}

// locateQuote finds quote in oldText and maps it to a line range in newText. If oldText does not contain quote, the quote is
// inferred from remark.
func locateQuote(oldText, newText, quote, remark string) Anchor {
	if quote == "" || !strings.Contains(oldText, quote) {
		if quote = inferQuote(oldText, remark); quote == "" {
			return Anchor{}
		}
	}
	start := strings.Index(oldText, quote)
	newStart, newEnd := mapRange(udiff.Lines(oldText, newText), start, start+len(quote))
	newStart, newEnd = min(newStart, len(newText)), min(newEnd, len(newText))
	matchOffset := strings.Index(newText[newStart:newEnd], quote)
	switch {
	case matchOffset >= 0:
		newStart += matchOffset
		newEnd = newStart + len(quote)
	case strings.Count(oldText, quote) == 1 && strings.Count(newText, quote) == 1:
		// The quote is unique in both texts but outside the mapped range, so use its new offset.
		newStart = strings.Index(newText, quote)
		newEnd, matchOffset = newStart+len(quote), 0
	default:
		newStart, newEnd = findBestLine(newText, newStart, newEnd, quote)
	}
	firstLine := 1 + strings.Count(newText[:newStart], "\n")
	return Anchor{First: firstLine, Last: firstLine + strings.Count(strings.TrimRight(newText[newStart:newEnd], "\n"), "\n"), Rewritten: matchOffset < 0}
}

// mapRange maps the byte range from start to end through edits, extending it to cover each edit that it overlaps.
func mapRange(edits []udiff.Edit, start, end int) (newStart, newEnd int) {
	newStart, newEnd = start, end
	shift := 0
	for _, edit := range edits {
		if edit.Start >= end {
			break
		}
		lengthDelta := len(edit.New) - (edit.End - edit.Start)
		if edit.End <= start {
			newStart += lengthDelta
		} else if edit.Start <= start {
			newStart = edit.Start + shift
		}
		shift += lengthDelta
		newEnd = max(end, edit.End) + shift
	}
	return newStart, max(newStart, newEnd)
}

// findBestLine narrows a rewritten range to the line that shares the most words with a one-line quote. The range is unchanged if
// no line shares any.
func findBestLine(text string, newStart, newEnd int, quote string) (int, int) {
	if strings.Contains(quote, "\n") {
		return newStart, newEnd
	}
	bestScore, offset := 0, newStart
	for line := range strings.Lines(text[newStart:newEnd]) {
		sharedLength := 0
		for _, word := range splitWords(quote) {
			if strings.Contains(line, word) {
				sharedLength += len(word)
			}
		}
		if sharedLength > bestScore {
			bestScore, newStart, newEnd = sharedLength, offset, offset+len(line)
		}
		offset += len(line)
	}
	return newStart, newEnd
}

func splitWords(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// inferQuote returns the part of text that remark refers to: the field name that remark starts with, a phrase in quotation
// marks, or its least frequent upper-case word.
func inferQuote(text, remark string) (quote string) {
	const maxFieldLength, minNameLength = 24, 3
	if field, _, ok := strings.Cut(remark, ":"); ok && len(field) < maxFieldLength && strings.Contains(text, field+":") {
		return field + ":"
	}
	for i, quotedText := range strings.Split(strings.NewReplacer("“", `"`, "”", `"`).Replace(remark), `"`) {
		if i%2 == 1 && len(quotedText) >= minNameLength && strings.Contains(text, quotedText) {
			return quotedText
		}
	}
	for _, word := range splitWords(remark) {
		isUpperCase := len(word) >= minNameLength && word == strings.ToUpper(word) && word != strings.ToLower(word)
		if count := strings.Count(text, word); isUpperCase && count > 0 && (quote == "" || count < strings.Count(text, quote)) {
			quote = word
		}
	}
	return quote
}

// SelectQuote returns a quote that identifies selection within the 1-based range from firstLine to lastLine. The quote is
// selection if its first occurrence in text is in that range. Otherwise it is the whole range, extended upward until it has no
// earlier occurrence.
func SelectQuote(text string, firstLine, lastLine int, selection string) string {
	lines := strings.SplitAfter(text, "\n")
	if firstLine < 1 || lastLine < firstLine || firstLine > len(lines) {
		return ""
	}
	start := len(strings.Join(lines[:firstLine-1], ""))
	end := start + len(strings.TrimRight(strings.Join(lines[firstLine-1:min(lastLine, len(lines))], ""), "\r\n"))
	if selection = strings.TrimSpace(selection); selection != "" {
		if offset := strings.Index(text[start:end], selection); offset >= 0 && strings.Index(text, selection) == start+offset {
			return selection
		}
	}
	for start > 0 && strings.Index(text, text[start:end]) < start {
		start = strings.LastIndexByte(text[:start-1], '\n') + 1
	}
	return strings.TrimSpace(text[start:end])
}
