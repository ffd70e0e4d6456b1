package reinit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"spiral/store/keys"
)

var (
	// placeholderPattern matches a run of placeholders of any kind.
	placeholderPattern = regexp.MustCompile(`(?:` + regexp.QuoteMeta(keys.RedactedPrefix) + `[^()\n]*\))+`)
	wordPattern        = regexp.MustCompile(`[\pL\pN_+=-]+`)
)

// findRedactedTexts returns the parts of original that the placeholders in redacted may have replaced. Unless isSameVersion is
// set, redacted may derive from a later version of original, and the result may include false positives.
func findRedactedTexts(original, redacted string, isSameVersion bool) (texts []string) {
	if original == redacted || !placeholderPattern.MatchString(redacted) {
		return nil
	}
	if texts, isMatch := matchPlaceholders(original, redacted); isMatch && isSameVersion {
		return texts
	}
	for _, edit := range udiff.Lines(original, redacted) {
		if !placeholderPattern.MatchString(edit.New) {
			continue
		}
		replacedText := original[edit.Start:edit.End]
		spans, isMatch := matchPlaceholders(replacedText, edit.New)
		if !isMatch {
			spans = findMissingSpans(replacedText, edit.New)
		}
		// Also add each word of a span, because the span may include adjacent words that the later version deleted.
		for _, span := range spans {
			texts = slices.Concat(texts, []string{span}, strings.Fields(span), wordPattern.FindAllString(span, -1))
		}
	}
	return texts
}

// matchPlaceholders returns the text of original at each placeholder of redacted, if the two are otherwise equal.
func matchPlaceholders(original, redacted string) (texts []string, isMatch bool) {
	literals := placeholderPattern.Split(redacted, -1)
	remainingText, hasPrefix := strings.CutPrefix(original, literals[0])
	remainingText, hasSuffix := strings.CutSuffix(remainingText, literals[len(literals)-1])
	if !hasPrefix || !hasSuffix {
		return nil, false
	}
	for _, literal := range literals[1 : len(literals)-1] {
		offset := strings.Index(remainingText[min(MinTextLength, len(remainingText)):], literal)
		if offset < 0 {
			return nil, false
		}
		end := MinTextLength + offset
		texts, remainingText = append(texts, remainingText[:end]), remainingText[end+len(literal):]
	}
	return append(texts, remainingText), true
}

// findMissingSpans returns each maximal run of words of original that revised lacks.
func findMissingSpans(original, revised string) (spans []string) {
	keptWords := map[string]bool{}
	for _, word := range wordPattern.FindAllString(placeholderPattern.ReplaceAllLiteralString(revised, " "), -1) {
		keptWords[word] = true
	}
	start := -1
	for _, word := range wordPattern.FindAllStringIndex(original, -1) {
		if keptWords[original[word[0]:word[1]]] {
			start = -1
			continue
		}
		if start < 0 {
			start, spans = word[0], append(spans, "")
		}
		spans[len(spans)-1] = original[start:word[1]]
	}
	return spans
}
