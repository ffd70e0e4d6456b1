package screenplay

import "strings"

// escapableCharacters lists the characters that a backslash makes literal.
const escapableCharacters = `\*_[]~.`

// stripEmphasis removes emphasis and escapes from one line. As in Markdown, a delimiter opens only before a word and closes only
// after one. Unpaired delimiters are kept.
func stripEmphasis(text string) string {
	if !strings.ContainsAny(text, `\*_`) {
		return text
	}
	plainBytes := make([]byte, 0, len(text))
	for i, isMarkup := range findMarkupBytes(text) {
		if !isMarkup {
			plainBytes = append(plainBytes, text[i])
		}
	}
	return string(plainBytes)
}

// findMarkupBytes reports, for each byte of text, whether it is an emphasis delimiter or an escape.
func findMarkupBytes(text string) []bool {
	isMarkup := make([]bool, len(text))
	openByDelimiter := map[byte][]int{}
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text) && strings.IndexByte(escapableCharacters, text[i+1]) >= 0:
			isMarkup[i] = true
			i++
		case c == '*' || c == '_':
			end := len(text) - len(strings.TrimLeft(text[i:], string(c)))
			openByDelimiter[c] = matchDelimiters(text, i, end, openByDelimiter[c], isMarkup)
			i = end - 1
		}
	}
	return isMarkup
}

// matchDelimiters pairs the delimiter run text[start:end] with openPositions, and returns the positions of the delimiters that
// remain open.
func matchDelimiters(text string, start, end int, openPositions []int, isMarkup []bool) []int {
	if end-start > 3 || text[start] == '_' && end-start > 1 {
		return openPositions // The run is a horizontal rule or a fill-in blank, not emphasis.
	}
	if start > 0 && !isBlankByte(text[start-1]) {
		for ; start < end && len(openPositions) > 0; start++ {
			isMarkup[start], isMarkup[openPositions[len(openPositions)-1]] = true, true
			openPositions = openPositions[:len(openPositions)-1]
		}
	}
	if end < len(text) && !isBlankByte(text[end]) {
		for ; start < end; start++ {
			openPositions = append(openPositions, start)
		}
	}
	return openPositions
}

func isBlankByte(c byte) bool { return c == ' ' || c == '\t' }
