package breakdown

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"spiral/events/lazy"
	"spiral/templates/film/sheet"
)

var (
	conjunctionPattern = lazy.Regexp(` AND | ?& ?| ?/ ?`)
	// separatorReplacer removes commas, colons and brackets from names, because name lists use them as delimiters.
	separatorReplacer = strings.NewReplacer(",", " ", ";", " ", ":", " ", "(", " ", ")", " ", "*", "", "`", "", "’", "'")
)

// SplitCueNames returns the upper-case names of the characters in cue.
func SplitCueNames(cue string) []string {
	var names []string
	for _, name := range conjunctionPattern().Split(sheet.CollapseSpaces(separatorReplacer.Replace(strings.ToUpper(norm.NFC.String(cue)))), -1) {
		if name != "" {
			names = append(names, name)
		}
	}
	return sheet.RemoveDuplicates(names)
}

// AreSimilarNames reports whether a and b are different spellings that may be one name, differing by a typo or by punctuation.
func AreSimilarNames(a, b string) bool {
	x, y := normalizeLetters(a), normalizeLetters(b)
	switch {
	case a == b || len(x) == 0 || len(y) == 0 || isPersonNoun(a) && isPersonNoun(b) && !slices.Equal(x, y):
		return false
	case slices.Equal(x, y):
		return true
	case max(len(x), len(y)) < 4 || x[0] != y[0] || !slices.Equal(listQualifiers(a), listQualifiers(b)):
		return false
	}
	return differsByOneEdit(x, y)
}

// normalizeLetters returns name without spaces, punctuation and Latin accents.
func normalizeLetters(name string) []rune {
	return slices.DeleteFunc([]rune(norm.NFD.String(strings.Join(sheet.SplitWords(name), ""))), func(r rune) bool {
		return r >= 0x300 && r <= 0x36f
	})
}

var qualifierPattern = lazy.Regexp(`^(\pL|[ivx]+|mrs?|ms|jr|sr)$`)

// listQualifiers returns the words that distinguish numbered parts and relatives, as in MAN 2, GUARD B and MRS. LEE.
func listQualifiers(name string) []string {
	return slices.DeleteFunc(sheet.SplitWords(name), func(w string) bool {
		return !qualifierPattern().MatchString(w) && !strings.ContainsFunc(w, unicode.IsNumber)
	})
}

// differsByOneEdit reports whether x and y differ by one insertion, substitution or adjacent transposition.
func differsByOneEdit(x, y []rune) bool {
	if len(x) > len(y) {
		x, y = y, x
	}
	index := 0
	for index < len(x) && x[index] == y[index] {
		index++
	}
	shortSuffix, longSuffix := string(x[index:]), string(y[index:])
	switch {
	case index == len(y)-1 && strings.ContainsAny(shortSuffix+longSuffix, "aosая"), shortSuffix+longSuffix == "anen" || shortSuffix+longSuffix == "enan":
		// Treat a plural or gendered ending as a different name: GUARD and GUARDS, MARIO and MARIA, POLICEMAN and POLICEMEN.
		return false
	case len(x) != len(y):
		return shortSuffix == string(y[index+1:])
	case slices.Equal(x[index+1:], y[index+1:]):
		return true
	}
	return x[index] == y[index+1] && x[index+1] == y[index] && slices.Equal(x[index+2:], y[index+2:])
}

// commonWords are too generic to identify a character alone. For example, "Bennett" identifies DR. BENNETT, but "Dr" does not.
var commonWords = sheet.NewWordSet(`a an the of some young old little big adult dr mr mrs ms man woman boy girl
	first second third various voice`)

// findMention returns the range of words that matches name, in full or by one distinctive word.
func findMention(words []word, name string) (wordRange, bool) {
	nameWords := tokenizeWords(name)
	if len(nameWords) == 0 {
		return wordRange{}, false
	}
	for i := 0; i+len(nameWords) <= len(words); i++ {
		isMatch := slices.EqualFunc(words[i:i+len(nameWords)], nameWords, func(a, b word) bool { return strings.EqualFold(a.text, b.text) })
		// Accept a lower-case match only after a determiner: "his minion" refers to a character, but "will" does not.
		if isMatch && (!words[i].startsLower() || i > 0 && determiners.Has(words[i-1].text)) {
			return wordRange{i, i + len(nameWords)}, true
		}
	}
	if len(listQualifiers(name)) > 0 || strings.Contains(name, "'") {
		return wordRange{}, false
	}
	i := slices.IndexFunc(words, func(w word) bool {
		return w.isCapitalized() && !commonWords.Has(w.text) &&
			slices.ContainsFunc(nameWords, func(part word) bool { return strings.EqualFold(part.text, w.text) })
	})
	return wordRange{i, i + 1}, i >= 0
}

// MentionsName reports whether text mentions the character called name.
func MentionsName(text, name string) bool {
	if isUnspacedName(name) {
		return strings.Contains(text, name)
	}
	_, ok := findMention(tokenizeWords(text), name)
	return ok
}

// isUnspacedName reports whether name is in a script in which a name is not a separate word.
func isUnspacedName(name string) bool {
	return strings.ContainsFunc(name, func(r rune) bool { return isUnspacedScript(r) || unicode.Is(unicode.Hangul, r) })
}
