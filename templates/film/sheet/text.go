package sheet

import (
	"slices"
	"strings"
	"unicode"
)

// CollapseSpaces collapses all white space to single spaces.
func CollapseSpaces(text string) string {
	followsSpace := true
	for _, r := range text {
		isSpace := r == ' '
		if isSpace && followsSpace || !isSpace && (r < ' ' || r > '~') && unicode.IsSpace(r) {
			return strings.Join(strings.Fields(text), " ")
		}
		followsSpace = isSpace
	}
	return strings.TrimSuffix(text, " ")
}

// IsUpperCase reports whether text has an upper-case letter and no lower-case letter.
func IsUpperCase(text string) bool {
	return strings.ContainsFunc(text, unicode.IsUpper) && !strings.ContainsFunc(text, unicode.IsLower)
}

// SplitList splits list at commas and semicolons outside parentheses.
func SplitList(list string) []string {
	var items []string
	depth, start := 0, 0
	for i, r := range list + "," {
		switch {
		case r == '(':
			depth++
		case r == ')':
			depth = max(depth-1, 0)
		case i == len(list) || depth == 0 && (r == ',' || r == ';'):
			if item := strings.TrimSpace(list[start:i]); item != "" {
				items = append(items, item)
			}
			start = i + 1
		}
	}
	return items
}

// TruncateText truncates text to limit characters, at a word boundary if possible, and appends an ellipsis if it removed any.
func TruncateText(text string, limit int) string {
	runes := []rune(CollapseSpaces(text))
	if len(runes) <= limit {
		return string(runes)
	}
	prefix := string(runes[:limit])
	if i := strings.LastIndexByte(prefix, ' '); i > len(prefix)/2 {
		prefix = prefix[:i]
	}
	return strings.TrimRight(prefix, " ,;:.-") + "…"
}

// SplitWords returns the words of text in lower case, without punctuation.
func SplitWords(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r) && (r <= unicode.MaxLatin1 || !unicode.IsMark(r))
	})
}

// WordSet is a set of lower-case words.
type WordSet map[string]bool

// NewWordSet returns the set of the words in text.
func NewWordSet(text string) WordSet {
	set := WordSet{}
	for _, word := range SplitWords(text) {
		set[word] = true
	}
	return set
}

// Has reports whether word, in any case, is in the set.
func (v WordSet) Has(word string) bool {
	// Convert a short ASCII word on the stack, because an allocation would cost more than the lookup.
	var buffer [32]byte
	for i := range len(word) {
		if i == len(buffer) || word[i] > unicode.MaxASCII {
			return v[strings.ToLower(word)]
		}
		buffer[i] = byte(unicode.ToLower(rune(word[i])))
	}
	return v[string(buffer[:len(word)])]
}

// OccursIn reports whether text contains any word of the set.
func (v WordSet) OccursIn(text string) bool { return slices.ContainsFunc(SplitWords(text), v.Has) }

// RemoveDuplicates returns the first occurrence of each item, in order.
func RemoveDuplicates(items []string) []string {
	var uniqueItems []string
	seenItems := map[string]bool{}
	for _, item := range items {
		if !seenItems[item] {
			seenItems[item], uniqueItems = true, append(uniqueItems, item)
		}
	}
	return uniqueItems
}

// JoinWithAnd joins items as in "A, B and C".
func JoinWithAnd(items []string) string {
	if lastIndex := len(items) - 1; lastIndex > 0 {
		return strings.Join(items[:lastIndex], ", ") + " and " + items[lastIndex]
	}
	return strings.Join(items, "")
}
