// Package passage finds which of a task's files covers a passage of its source, before and after a revision.
//
// A passage is a list of segments that a template extracts from an artifact. A segment is text, optionally prefixed by a label
// and a tab. Labels distinguish equal texts and are ignored in similarity comparisons.
package passage

import (
	"slices"
	"strings"
	"unicode"
)

const (
	// minSimilarity is the minimum trigram Dice coefficient for one text to count as a rewrite of another.
	minSimilarity = 0.5
	// A text with at least minContainedTrigrams trigrams also matches a text that contains the fraction minContainment of them.
	minContainedTrigrams, minContainment = 12, 0.9
	// minCoverage is the minimum fraction of a segment's word pairs that must occur in a source that contains it.
	minCoverage = 0.8
)

// StripLabel returns a segment without its label.
func StripLabel(segment string) string { return segment[strings.IndexByte(segment, '\t')+1:] }

func splitWords(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// normalizeWords removes differences of case, spacing and punctuation.
func normalizeWords(text string) string { return strings.Join(splitWords(text), " ") }

func listTrigrams(text string) map[[3]rune]bool {
	runes, trigrams := []rune(" "+normalizeWords(text)+" "), map[[3]rune]bool{}
	for i := 3; i <= len(runes); i++ {
		trigrams[[3]rune(runes[i-3:i])] = true
	}
	return trigrams
}

// measureSimilarity returns a score up to 1 if one segment could be a rewrite of the other, and otherwise 0.
func measureSimilarity(a, b string) float64 {
	trigramsA, trigramsB := listTrigrams(StripLabel(a)), listTrigrams(StripLabel(b))
	sharedCount := 0.0
	for trigram := range trigramsA {
		if trigramsB[trigram] {
			sharedCount++
		}
	}
	diceCoefficient, smallerCount := 2*sharedCount/float64(max(len(trigramsA)+len(trigramsB), 1)), float64(min(len(trigramsA), len(trigramsB)))
	if diceCoefficient >= minSimilarity || smallerCount >= minContainedTrigrams && sharedCount >= minContainment*smallerCount {
		return diceCoefficient
	}
	return 0
}

// ContainsQuotation reports whether text has the words of quotation, or is a rewrite of it.
func ContainsQuotation(text, quotation string) bool {
	return strings.Contains(" "+normalizeWords(text)+" ", " "+normalizeWords(quotation)+" ") || measureSimilarity(text, quotation) > 0
}

// IsInSource reports whether source contains any of segments almost verbatim.
func IsInSource(source string, segments []string) bool {
	source = " " + normalizeWords(source) + " "
	return slices.ContainsFunc(segments, func(segment string) bool {
		words, foundCount := splitWords(StripLabel(segment)), 0
		if len(words) < 2 {
			return len(words) == 1 && strings.Contains(source, " "+words[0]+" ")
		}
		for i := range words[1:] {
			if strings.Contains(source, " "+words[i]+" "+words[i+1]+" ") {
				foundCount++
			}
		}
		return float64(foundCount) >= minCoverage*float64(len(words)-1)
	})
}

// MeasureRetention returns the fraction of the bytes of oldText that are on lines that also occur in newText.
func MeasureRetention(oldText, newText string) float64 {
	retainedLines := map[string]bool{}
	for line := range strings.Lines(newText) {
		retainedLines[strings.TrimSpace(line)] = true
	}
	keptBytes, totalBytes := 0, 0
	for line := range strings.Lines(oldText) {
		line = strings.TrimSpace(line)
		if totalBytes += len(line); retainedLines[line] {
			keptBytes += len(line)
		}
	}
	return float64(keptBytes) / float64(max(totalBytes, 1))
}
