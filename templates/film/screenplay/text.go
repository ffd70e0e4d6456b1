package screenplay

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// continuationLine is Fountain's two-space blank line, which does not end a speech or a note.
const continuationLine = "  "

// maxLabelBytes is the length of the longest line that can be a cue, an act marker, a transition or a page header.
const maxLabelBytes = 200

// normalizeText normalizes Unicode form, line endings and trailing whitespace.
func normalizeText(text string) string {
	text = norm.NFC.String(normalizeSpaces(text))
	// If every line ends in two spaces, treat them as padding instead of continuation lines.
	isPadded := strings.Count(text, continuationLine+"\n") == strings.Count(text, "\n")
	lines := strings.Split(text, "\n")
	for i, l := range lines {
		if l != continuationLine || isPadded {
			lines[i] = strings.TrimRightFunc(l, unicode.IsSpace)
		}
	}
	return strings.Join(lines, "\n")
}

func normalizeSpaces(text string) string {
	return strings.Map(func(r rune) rune {
		switch r {
		case '\r', '\v', '\f', '\u0085', '\u2028', '\u2029':
			return '\n'
		case '\u00a0', '\u2007', '\u202f':
			return ' '
		case '\ufeff', '\u200b', '\x1a':
			return -1
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// splitWords returns the runs of letters and digits in text, in lower case.
func splitWords(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return !isAlphanumeric(r) && !unicode.IsMark(r)
	})
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func hasLowerCase(text string) bool { return strings.ContainsFunc(text, unicode.IsLower) }

func startsInLowerCase(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return unicode.IsLower(r)
}

// endsSentence reports whether text ends in punctuation after which a paragraph can end.
func endsSentence(text string) bool {
	text = strings.TrimRight(text, `"'”’»」』)]`)
	r, _ := utf8.DecodeLastRuneInString(text)
	return strings.ContainsRune(".!?:…—–。！？", r) || strings.HasSuffix(text, "--") || strings.HasSuffix(text, " -")
}
