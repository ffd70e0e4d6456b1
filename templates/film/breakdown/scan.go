package breakdown

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The scanners in this file run many times over all action, for which regular expressions are too slow. FuzzScanners has the
// equivalent expressions.

// skipRunes returns the offset of the first rune of text, from offset on, that does not satisfy predicate.
func skipRunes(text string, offset int, predicate func(rune) bool) int {
	for i, r := range text[offset:] {
		if !predicate(r) {
			return offset + i
		}
	}
	return len(text)
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

// findWords yields the start and end offsets of each word. A word may contain apostrophes and hyphens.
func findWords(text string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for end := 0; ; {
			start := skipRunes(text, end, func(r rune) bool { return !isWordRune(r) })
			end = skipRunes(text, start, func(r rune) bool { return isWordRune(r) || r > unicode.MaxLatin1 && unicode.IsMark(r) })
			for {
				joiner, size := utf8.DecodeRuneInString(text[end:])
				if joiner != '\'' && joiner != '’' && joiner != '-' {
					break
				}
				partEnd := skipRunes(text, end+size, isWordRune)
				if partEnd == end+size {
					break
				}
				end = partEnd
			}
			if start == len(text) || !yield(start, end) {
				return
			}
		}
	}
}

func isStop(r rune) bool { return r == '.' || r == '!' || r == '?' || r == '…' }

func isFullWidthStop(r rune) bool { return r == '。' || r == '！' || r == '？' }

// findSentenceStops yields the start and end offsets of each run of punctuation that can end a sentence, with the closing marks
// and the space that must follow it. Full-width punctuation needs no space.
func findSentenceStops(text string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for end := 0; end < len(text); {
			start := skipRunes(text, end, func(r rune) bool { return !isStop(r) && !isFullWidthStop(r) })
			end = skipRunes(text, start, isFullWidthStop)
			isEnd := end > start
			if !isEnd {
				spaceStart := skipRunes(text, skipRunes(text, start, isStop), func(r rune) bool { return strings.ContainsRune(`"”’')`, r) })
				end = skipRunes(text, spaceStart, func(r rune) bool { return strings.ContainsRune(" \t\n\f\r", r) })
				isEnd = end > spaceStart
			}
			if isEnd && !yield(start, end) {
				return
			}
		}
	}
}
