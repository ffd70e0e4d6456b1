package query

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// splitLines returns the lines of text that are not blank, without surrounding white space.
func splitLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func newSet(values []string) map[string]bool {
	set := make(map[string]bool, len(values))
	for _, value := range values {
		set[value] = true
	}
	return set
}

// listKeywords returns the distinct words of text in lower case, sorted. It keeps punctuation inside a word, as in 2.39:1, and
// omits words without weight.
func listKeywords(text string) (keywords []string) {
	for field := range strings.FieldsSeq(strings.ToLower(text)) {
		if word := strings.TrimFunc(field, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N) }); weighWord(word) > 0 {
			keywords = append(keywords, word)
		}
	}
	slices.Sort(keywords)
	return slices.Compact(keywords)
}

// weighWord estimates how distinctive word is, in any language, from its length and its digits.
func weighWord(word string) float64 {
	if strings.ContainsFunc(word, unicode.IsDigit) {
		return float64(utf8.RuneCountInString(word))
	}
	return float64(utf8.RuneCountInString(word) - 2)
}

// measureOverlap returns the fraction of the shorter text's keywords, by weight, that the other text has too.
func measureOverlap(a, b string) float64 {
	var weightA, weightB, sharedWeight float64
	keywordsA := listKeywords(a)
	for _, word := range keywordsA {
		weightA += weighWord(word)
	}
	for _, word := range listKeywords(b) {
		if weightB += weighWord(word); slices.Contains(keywordsA, word) {
			sharedWeight += weighWord(word)
		}
	}
	return sharedWeight / max(min(weightA, weightB), 1)
}
