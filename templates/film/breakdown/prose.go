package breakdown

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"spiral/templates/film/sheet"
)

var (
	abbreviations = sheet.NewWordSet("dr mr mrs ms st sgt lt capt prof jr")
	determiners   = sheet.NewWordSet("a an the his her their its our my your some two three several")
)

// SplitSentences splits a paragraph into sentences.
func SplitSentences(text string) []string {
	var sentences []string
	start := 0
	for stopStart, stopEnd := range findSentenceStops(text) {
		nextRune, _ := utf8.DecodeRuneInString(text[stopEnd:])
		if unicode.IsLower(nextRune) || text[stopStart] == '.' && endsInAbbreviation(text[start:stopStart]) {
			continue
		}
		sentences, start = append(sentences, strings.TrimSpace(text[start:stopEnd])), stopEnd
	}
	if rest := strings.TrimSpace(text[start:]); rest != "" {
		sentences = append(sentences, rest)
	}
	return sentences
}

// word is a word of a sentence, without any possessive ending.
type word struct {
	text         string
	isPossessive bool
	// gap is the text between the previous word and this word.
	gap string
	// offset is the byte index of the word in its sentence.
	offset int
}

func tokenizeWords(sentence string) []word {
	words := make([]word, 0, strings.Count(sentence, " ")+1)
	previousEnd := 0
	for start, end := range findWords(sentence) {
		w := word{text: strings.ReplaceAll(sentence[start:end], "’", "'"), gap: sentence[previousEnd:start], offset: start}
		if strings.HasSuffix(w.text, "'s") || strings.HasSuffix(w.text, "'S") {
			w.text, w.isPossessive = w.text[:len(w.text)-2], true
		}
		words, previousEnd = append(words, w), end
	}
	return words
}

func (w word) startsLower() bool {
	firstRune, _ := utf8.DecodeRuneInString(w.text)
	return unicode.IsLower(firstRune)
}

func (w word) isAllCaps() bool {
	return utf8.RuneCountInString(w.text) > 1 && sheet.IsUpperCase(w.text)
}

func (w word) isCapitalized() bool {
	firstRune, _ := utf8.DecodeRuneInString(w.text)
	return unicode.IsUpper(firstRune) && !sheet.IsUpperCase(w.text)
}

// wordRange is a half-open range of word indexes.
type wordRange struct{ start, end int }

// findWordRanges returns the maximal ranges of adjacent words that satisfy predicate.
func findWordRanges(words []word, predicate func(word) bool) []wordRange {
	var ranges []wordRange
	for i, w := range words {
		if !predicate(w) {
			continue
		}
		if lastIndex := len(ranges) - 1; lastIndex >= 0 && ranges[lastIndex].end == i && !words[i-1].isPossessive && strings.Trim(w.gap, ". ") == "" {
			ranges[lastIndex].end++
		} else {
			ranges = append(ranges, wordRange{i, i + 1})
		}
	}
	return ranges
}

func (r wordRange) joinWords(words []word) string {
	var text strings.Builder
	text.WriteString(words[r.start].text)
	for _, w := range words[r.start+1 : r.end] {
		text.WriteString(w.gap)
		text.WriteString(w.text)
	}
	return text.String()
}

// isUnspacedScript reports whether r belongs to a script that puts no spaces between words.
func isUnspacedScript(r rune) bool {
	return r >= 0x0E00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer)
}

// CountWords counts the words of text. In a script without spaces, two characters count as one word.
func CountWords(text string) int {
	unspacedRuneCount := 0
	spacedText := strings.Map(func(r rune) rune {
		if isUnspacedScript(r) {
			unspacedRuneCount++
			return ' '
		}
		return r
	}, text)
	wordCount := (unspacedRuneCount + 1) / 2
	for range findWords(spacedText) {
		wordCount++
	}
	return wordCount
}

// FindAllCapsPhrases returns the upper-case phrases of a mixed-case sentence. By convention they mark a sound, a prop or a new
// character.
func FindAllCapsPhrases(sentence string) []string {
	if sheet.IsUpperCase(sentence) {
		return nil
	}
	var phrases []string
	words := tokenizeWords(sentence)
	for _, r := range findWordRanges(words, word.isAllCaps) {
		phrases = append(phrases, r.joinWords(words))
	}
	return phrases
}

// StripParentheticals removes the parentheticals from a speech.
func StripParentheticals(text string) string {
	var stripped strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "(")
		_, after, isClosed := strings.Cut(rest, ")")
		if !isClosed {
			return sheet.CollapseSpaces(stripped.String() + text)
		}
		stripped.WriteString(before)
		text = after
	}
}

// endsInAbbreviation reports whether the last word of text is an initial or a title such as Dr.
func endsInAbbreviation(text string) bool {
	lastWord := text[strings.LastIndexAny(text, " \t\n\f\r.")+1:]
	firstRune, size := utf8.DecodeRuneInString(lastWord)
	return size == len(lastWord) && unicode.IsLetter(firstRune) || abbreviations.Has(lastWord)
}
