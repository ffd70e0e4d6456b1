package breakdown

import (
	"strings"
	"unicode"

	"spiral/templates/film/sheet"
)

var (
	englishWords = sheet.NewWordSet("the and his her of with is at to they she he it we")
	foreignWords = sheet.NewWordSet("der die das und ist ein eine le la les un une des dans et est el los una y il di che um uma het een")
)

// IsNonEnglish reports whether text is probably not English.
func IsNonEnglish(text string) bool {
	score := 0
	for _, w := range sheet.SplitWords(text) {
		if englishWords.Has(w) {
			score--
		} else if foreignWords.Has(w) || strings.ContainsFunc(w, isNonLatinLetter) {
			score++
		}
	}
	return score > 0
}

func isNonLatinLetter(r rune) bool { return unicode.IsLetter(r) && !unicode.Is(unicode.Latin, r) }
