package storyboard

import (
	"strings"
	"unicode"
)

// CanDrawText reports whether the embedded font has every letter of text.
func CanDrawText(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		index, err := regularFont().GlyphIndex(nil, r)
		return unicode.IsLetter(r) && (err != nil || index == 0)
	})
}
