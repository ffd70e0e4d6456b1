package continuity

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"spiral/templates/film/sheet"
)

// TrimQuotationMarks removes the quotation marks and the ellipses around text.
func TrimQuotationMarks(text string) string { return strings.Trim(text, "\"“”… ") }

// Text is a scene's text, prepared for finding quotations regardless of case, punctuation and line breaks.
type Text string

// NewText prepares script.
func NewText(script string) Text { return Text(strings.Join(sheet.SplitWords(script), " ")) }

// Contains reports whether the text has the words of quotation, which must not be empty.
func (t Text) Contains(quotation string) bool {
	words := NewText(quotation)
	return words != "" && strings.Contains(string(t), string(words))
}

// UpdateQuotation returns the words of newScript that replaced quotation in oldScript. It returns quotation if newScript still
// contains it, or if its replacement cannot be found.
func UpdateQuotation(quotation, oldScript, newScript string) string {
	oldScript, newScript = sheet.CollapseSpaces(oldScript), sheet.CollapseSpaces(newScript)
	oldStart := strings.Index(oldScript, quotation)
	if quotation == "" || oldStart < 0 || NewText(newScript).Contains(quotation) {
		return quotation
	}
	// The offsets of udiff's edits are wrong for invalid UTF-8.
	if !utf8.ValidString(oldScript) || !utf8.ValidString(newScript) {
		return quotation
	}
	oldEnd := oldStart + len(quotation)
	start, end := oldStart, oldEnd
	for _, edit := range udiff.Strings(oldScript, newScript) {
		growth := len(edit.New) - (edit.End - edit.Start)
		switch {
		case edit.End <= oldStart:
			start, end = start+growth, end+growth
		case edit.Start >= oldEnd:
		case edit.Start < oldStart || edit.End > oldEnd:
			return quotation
		default:
			end += growth
		}
	}
	// Extend the range to whole words, since an edit may have added letters at either end.
	isInWord := func(r rune, size int) bool { return size > 0 && unicode.IsLetter(r) }
	for isInWord(utf8.DecodeLastRuneInString(newScript[:start])) && isInWord(utf8.DecodeRuneInString(newScript[start:])) {
		_, size := utf8.DecodeLastRuneInString(newScript[:start])
		start -= size
	}
	for isInWord(utf8.DecodeRuneInString(newScript[end:])) && isInWord(utf8.DecodeLastRuneInString(newScript[:end])) {
		_, size := utf8.DecodeRuneInString(newScript[end:])
		end += size
	}
	if replacement := strings.TrimSpace(newScript[start:end]); 2*len(replacement) > len(quotation) {
		return replacement
	}
	return quotation
}
