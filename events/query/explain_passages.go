package query

import (
	"cmp"
	"math"
	"path"
	"slices"
	"strings"

	"spiral/events"
)

const (
	// minLineScore is the minimum fraction of a line's keywords, by weight, that a matching line must have.
	minLineScore = 0.4
	// A line has at most maxMatchedLines matches, each with at least minRelativeScore of the best score.
	maxMatchedLines, minRelativeScore = 2, 0.85
	// sameNameFactor favours an input with the reader's file name, and contextLineFactor disfavours a file of the context.
	sameNameFactor, contextLineFactor = 1.25, 0.8
	// minTracedRelevance ends the tracing of lines, which bounds the number of texts that a search reads.
	minTracedRelevance = 0.4
)

// lineMatch is a line of an input that has some of the keywords of the reader's line.
type lineMatch struct {
	input          searchNode
	line           *lineRef
	sharedKeywords []string
	score          float64
}

// enqueueMatchingLines enqueues the lines of inputs that best match the visit's line. If there is none, the visit's line is the
// passage that the subject's line comes from.
func (s *groundSearch) enqueueMatchingLines(visit *revisionVisit, inputs []searchNode) error {
	var matches []lineMatch
	if visit.relevance >= minTracedRelevance {
		var err error
		if matches, err = visit.findMatchingLines(inputs); err != nil {
			return err
		}
	}
	for _, match := range matches {
		node := match.input
		if node.line, node.relevance = match.line, visit.relevance*matchedLineFactor; node.maxPosition < visit.previousPosition {
			node.relevance = visit.relevance * unchangedLineFactor
		}
		node.route = append(slices.Clip(visit.route), Passage{Path: node.path, Line: match.line.getNumber(), Text: match.line.String()})
		s.enqueueNode(node)
	}
	if len(matches) == 0 && len(visit.route) > 0 {
		s.addPassageGround(visit)
	}
	return nil
}

// findMatchingLines returns the best matches of the visit's line, at most one from each file. A keyword counts less the more
// lines of inputs have it.
func (v *revisionVisit) findMatchingLines(inputs []searchNode) ([]lineMatch, error) {
	keywords := listKeywords(v.searchNode.line.String())
	var matches []lineMatch
	lineCountByKeyword := map[string]int{}
	for _, input := range inputs {
		if input.isLaterInput || events.IsConfig(input.path) {
			continue
		}
		text, err := input.timeline.Log.ReadText(input.timeline.findVersion(input.path, input.maxPosition).Blob)
		if err != nil {
			return nil, err
		}
		for _, match := range listLinesWithKeywords(text, keywords) {
			for _, word := range match.sharedKeywords {
				lineCountByKeyword[word]++
			}
			match.input = input
			matches = append(matches, match)
		}
	}
	sumWeights := func(words []string) (sum float64) {
		for _, word := range words {
			sum += weighWord(word) / math.Sqrt(float64(max(lineCountByKeyword[word], 1)))
		}
		return sum
	}
	totalWeight := sumWeights(keywords)
	for i := range matches {
		matches[i].score = sumWeights(matches[i].sharedKeywords) / totalWeight * v.weighInput(&matches[i].input)
	}
	return selectBestMatches(matches), nil
}

func (v *revisionVisit) weighInput(input *searchNode) float64 {
	switch {
	case input.relevance == v.relevance*contextFactor:
		return contextLineFactor
	case path.Base(input.path) == path.Base(v.Origin.path):
		return sameNameFactor
	}
	return 1
}

func listLinesWithKeywords(text string, keywords []string) (matches []lineMatch) {
	offset := 0
	for line := range strings.Lines(text) {
		sharedKeywords := slices.DeleteFunc(listKeywords(line), func(word string) bool { return !slices.Contains(keywords, word) })
		if len(sharedKeywords) > 0 {
			matches = append(matches, lineMatch{line: &lineRef{text, offset}, sharedKeywords: sharedKeywords})
		}
		offset += len(line)
	}
	return matches
}

func selectBestMatches(matches []lineMatch) (bestMatches []lineMatch) {
	slices.SortStableFunc(matches, func(a, b lineMatch) int { return cmp.Compare(b.score, a.score) })
	for _, match := range matches {
		if len(bestMatches) == maxMatchedLines || match.score < max(minLineScore, minRelativeScore*matches[0].score) {
			break
		}
		if !slices.ContainsFunc(bestMatches, func(other lineMatch) bool { return other.input.path == match.input.path }) {
			bestMatches = append(bestMatches, match)
		}
	}
	return bestMatches
}
