package changes

import "strings"

// maxComparedLines is the number of lines of an edit's old text that findNearestLines compares.
const maxComparedLines = 12

// findNearestLines returns the range of lines of text that is most similar to oldText, from 1, or zeros if none is similar.
func findNearestLines(text, oldText string) (firstLine, lastLine int) {
	lines, oldLines := strings.Split(text, "\n"), strings.Split(strings.Trim(oldText, "\r\n"), "\n")
	comparedLines := oldLines[:min(len(oldLines), maxComparedLines)]
	scores, maxScore := make([]int, len(lines)), 0
	for offset, oldLine := range comparedLines {
		oldLine = strings.TrimSpace(oldLine)
		maxScore += len(oldLine)
		for index := offset; index < len(lines); index++ {
			scores[index-offset] += countMatchingBytes(strings.TrimSpace(lines[index]), oldLine)
		}
	}
	bestScore := maxScore / 3
	for index, score := range scores {
		if score > bestScore {
			bestScore, firstLine, lastLine = score, index+1, min(index+len(oldLines), len(lines))
		}
	}
	return firstLine, lastLine
}

// countMatchingBytes returns the length of the longest start and end of oldLine that line contains.
func countMatchingBytes(line, oldLine string) int {
	const maxLineBytes = 200
	line, oldLine = line[:min(len(line), 4*maxLineBytes)], oldLine[:min(len(oldLine), maxLineBytes)]
	prefixLength, suffixLength := 0, 0
	for prefixLength < len(oldLine) && strings.Contains(line, oldLine[:prefixLength+1]) {
		prefixLength++
	}
	for prefixLength+suffixLength < len(oldLine) && strings.Contains(line, oldLine[len(oldLine)-suffixLength-1:]) {
		suffixLength++
	}
	return prefixLength + suffixLength
}
