package tomledit

import (
	"fmt"
	"strings"

	"spiral/events/lazy"
)

// maxNestingDepth limits the nesting of lists, tables and dotted keys, because decoding time is quadratic in the depth.
const maxNestingDepth = 64

var stringsAndComments = lazy.Regexp(`(?s)"""(?:\\.|[^\\])*?"{3,5}|'''.*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#[^\n]*`)

// maskText returns a text of the same length, in which every byte of a string is '"' and every byte of a comment is '#'.
func maskText(text string) string {
	return stringsAndComments().ReplaceAllStringFunc(text, func(token string) string {
		if token[0] == '#' {
			return strings.Repeat("#", len(token))
		}
		return strings.Repeat(`"`, len(token))
	})
}

// findCode returns the range of a masked text without its leading and trailing comments and whitespace.
func findCode(maskedText string) (start, end int) {
	const ignoredCharacters = " \t\r\n#"
	end = len(strings.TrimRight(maskedText, ignoredCharacters))
	return end - len(strings.TrimLeft(maskedText[:end], ignoredCharacters)), end
}

// findSeparator returns the index of the first separator outside brackets in a masked text, or the text's length.
func findSeparator(maskedText string, separator byte) int {
	depth := 0
	for i := range len(maskedText) {
		switch character := maskedText[i]; {
		case character == '[' || character == '{':
			depth++
		case character == ']' || character == '}':
			depth--
		case character == separator && depth == 0:
			return i
		}
	}
	return len(maskedText)
}

// CheckNesting returns an error if text nests so deeply that decoding it would be slow.
func CheckNesting(text string) error {
	// Skip the scan if text has fewer than minScannedCount brackets and dots, because such a text always decodes quickly.
	const minScannedCount = 1000
	if strings.Count(text, "[")+strings.Count(text, "{")+strings.Count(text, ".") < minScannedCount {
		return nil
	}
	var bracketDepth, dotCount int
	for _, character := range []byte(maskText(text)) {
		switch character {
		case '[', '{':
			bracketDepth++
		case ']', '}':
			bracketDepth--
		case '.':
			dotCount++
		case '\n', ',':
			dotCount = 0
		}
		if bracketDepth+dotCount > maxNestingDepth {
			return fmt.Errorf("lists, tables or dotted keys nest more than %d deep", maxNestingDepth)
		}
	}
	return nil
}
