package credentials

import (
	"iter"
	"strings"
)

// prefixLength is the length of the shortest keyword of the rule set.
const prefixLength = 3

// keywordIndex finds many ASCII keywords in one pass, ignoring case.
type keywordIndex struct {
	// hasPrefix is indexed by prefix hash. It avoids a map lookup at most offsets.
	hasPrefix        [1 << 16]bool
	keywordsByPrefix map[uint16][]keyword
}

type keyword struct {
	text string
	rule *rule
}

// hashPrefix hashes the first prefixLength bytes of text. Setting bit 5 folds the case of a letter.
func hashPrefix(text string) uint16 {
	return uint16(text[0]|0x20)*1021 ^ uint16(text[1]|0x20)<<7 ^ uint16(text[2]|0x20)
}

func (x *keywordIndex) addKeyword(text string, owner *rule) {
	prefix := hashPrefix(text)
	x.hasPrefix[prefix], x.keywordsByPrefix[prefix] = true, append(x.keywordsByPrefix[prefix], keyword{text, owner})
}

// findAll yields each occurrence of a keyword with its offset, in order.
func (x *keywordIndex) findAll(text string) iter.Seq2[int, keyword] {
	return func(yield func(int, keyword) bool) {
		for offset := 0; offset+prefixLength <= len(text); offset++ {
			prefix := hashPrefix(text[offset:])
			if !x.hasPrefix[prefix] {
				continue
			}
			for _, candidate := range x.keywordsByPrefix[prefix] {
				end := offset + len(candidate.text)
				if end <= len(text) && strings.EqualFold(text[offset:end], candidate.text) && !yield(offset, candidate) {
					return
				}
			}
		}
	}
}

// minWordLength is the length of the shortest credentials, with their prefix or their quotes.
const minWordLength = 14

// hasLongWord reports whether text has minWordLength consecutive bytes without white space, which is rare in prose.
func hasLongWord(text string) bool {
	length := 0
	for i := range len(text) {
		if length++; text[i] <= ' ' {
			length = 0
		} else if length == minWordLength {
			return true
		}
	}
	return false
}

// span is a range of byte offsets.
type span struct{ start, end int }

// expandSpan returns the range from offset-leadingBytes to offset+trailingBytes, widened to whole words.
func expandSpan(text string, offset, leadingBytes, trailingBytes int) span {
	// maxWideningBytes limits the widening on each side. A longer word is minified code or binary data, and is split.
	const maxWideningBytes = 4096
	start, end := max(offset-leadingBytes, 0), min(offset+trailingBytes, len(text))
	for limit := max(start-maxWideningBytes, 0); start > limit && text[start-1] > ' '; {
		start--
	}
	for limit := min(end+maxWideningBytes, len(text)); end < limit && text[end] > ' '; {
		end++
	}
	return span{start, end}
}
