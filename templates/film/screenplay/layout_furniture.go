package screenplay

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"spiral/events/lazy"
	"spiral/templates/film/screenplay/typeset"
)

var (
	morePattern          = lazy.Regexp(`(?i)^(\( ?(MORE|MÁS|SUITE|À SUIVRE|MEHR|ДАЛЕЕ) ?\)|- ?MORE ?-)$`)
	continuedMarkPattern = lazy.Regexp(`^(\S{1,6} )?(\( ?(?i:CONTINUED|CONTINÚA) ?\)|CONTINUED:?|CONT['’]D:)( ?\(\d+\))?:?( \S{1,6}){0,2}$`)
	pageNumberPattern    = lazy.Regexp(`^(?i:(?:page|pg?\.?) ?)?[-(]? ?(\d{1,3})[A-Z]{0,2}(-\d{1,3}[A-Z]?)?\.? ?[-)]?( (of|/) \d{1,3}| \| P ?a ?g ?e)?$`)
	revisionPattern      = lazy.Regexp(`(?i)\b(rev\.|revs?\b|revis(ed|ions?)\b|draft\b).*(\d{1,2}[/.-]\d{1,2}[/.-]\d\d|\b(19|20)\d\d\b)`)
	edgeNumberPattern    = lazy.Regexp(`^(\d{1,3})\.? | (\d{1,3})[A-Z]?\.?$`)
)

// minHeaderCount is the number of occurrences from which a line can be a running header.
const minHeaderCount = 3

// removeFurniture removes the marks in the margins, and the lines that belong to the page instead of the screenplay.
func (y *layout) removeFurniture() {
	isFurniture, isBreak := make([]bool, len(y.lines)), make([]bool, len(y.lines))
	for i := range y.lines {
		isFurniture[i] = !y.cutRevisionMarks(&y.lines[i])
	}
	for i, isPageNumber := range y.findPageNumbers() {
		isBreak[i] = isPageNumber || y.isContinuationMark(i)
		if isFurniture[i] = isFurniture[i] || isBreak[i]; !isFurniture[i] {
			y.cutMarginNumber(&y.lines[i])
		}
	}
	for _, indexes := range y.findHeaders(isFurniture, isBreak) {
		y.headerLines = append(y.headerLines, y.lines[indexes[0]])
		for _, i := range indexes {
			isFurniture[i], isBreak[i] = true, true
		}
	}
	var removed layoutLine // the accumulated state of the lines removed since the last kept line
	keptLines := y.lines[:0]
	for i, l := range y.lines {
		l.followsBreak = l.followsBreak || removed.followsBreak || isBreak[i]
		l.followsMore = removed.followsMore || isBreak[i] && morePattern().MatchString(l.text)
		l.Comments = append(removed.Comments, l.Comments...)
		if isFurniture[i] {
			y.removedTexts, y.artifactCount, removed = append(y.removedTexts, l.text), y.artifactCount+1, l
			continue
		}
		if l.followsBreak || i > 0 && isFurniture[i-1] {
			l.Gap = 1
		}
		keptLines, removed = append(keptLines, l), layoutLine{}
	}
	if y.lines = keptLines; len(keptLines) > 0 {
		last := &keptLines[len(keptLines)-1]
		last.Comments = append(last.Comments, removed.Comments...)
	}
}

// cutRevisionMarks removes the asterisks in the margins of l, and reports whether any text remains.
func (y *layout) cutRevisionMarks(l *layoutLine) (hasText bool) {
	isMark := func(span typeset.Span) bool { return len(span.Text) <= 2 && strings.Trim(span.Text, "*") == "" }
	spans := l.Spans
	if last := spans[len(spans)-1]; isMark(last) {
		spans = spans[:len(spans)-1]
	} else if text, isCut := strings.CutSuffix(last.Text, " *"); isCut && !strings.Contains(text, "*") {
		spans = append(slices.Clone(spans[:len(spans)-1]), typeset.Span{Start: last.Start, End: last.End - 2, Text: text})
	} else if isMark(spans[0]) {
		spans = spans[1:]
	} else {
		return true
	}
	if len(spans) > 0 {
		l.setSpans(spans)
		y.artifactCount++
	}
	return len(spans) > 0
}

// cutMarginNumber removes the scene number from l, if the rest is a heading or the number is in both margins.
func (y *layout) cutMarginNumber(l *layoutLine) {
	n, ok := cutSceneNumber(l.Spans)
	if ok && (n.isHeading() || lookUpStyle(l.Style).kind == SceneHeading && (n.isDetached || strings.Contains(n.marginText, ".")) ||
		n.isRepeated && (n.isDetached || isSlug(typeset.JoinSpans(n.spans)))) {
		y.setSceneNumber(l, n)
	}
}

func (y *layout) setSceneNumber(l *layoutLine, n numberedLine) {
	l.setSpans(n.spans)
	l.sceneNumber, y.removedTexts = n.number, append(y.removedTexts, n.marginText)
}

func (y *layout) isAtPageEdge(i int) bool {
	page := y.lines[i].Page
	return page > 1 && y.lines[max(i-1, 0)].Page != page || i+1 < len(y.lines) && y.lines[i+1].Page != page ||
		y.format == PDF && (i == 0 || i+1 == len(y.lines))
}

// minPageNumberDistance is the least number of lines between two page numbers in a document without page breaks.
const minPageNumberDistance = 5

// findPageNumbers reports, for each line, whether it is a page number as opposed to a number that is spoken or shown.
func (y *layout) findPageNumbers() []bool {
	var indexes, numbers []int
	for i, l := range y.lines {
		if len(l.text) <= maxLabelBytes && lookUpStyle(l.Style).kind == "" {
			if m := pageNumberPattern().FindStringSubmatch(l.text); m != nil {
				number, _ := strconv.Atoi(m[1]) // The pattern matches at most three digits.
				indexes, numbers = append(indexes, i), append(numbers, number)
			}
		}
	}
	isPageNumber := make([]bool, len(y.lines))
	for k, i := range indexes {
		isInSequence := false
		for other := max(k-2, 0); other < min(k+3, len(indexes)); other++ {
			step := (numbers[other] - numbers[k]) * cmp.Compare(other, k)
			isInSequence = isInSequence || step >= 1 && step <= 3 && max(indexes[other]-i, i-indexes[other]) >= minPageNumberDistance*step
		}
		isPageNumber[i] = y.isPageNumber(i, isInSequence)
	}
	return isPageNumber
}

// isPageNumber reports whether line i, which has the form of a page number, is one. isInSequence is true if such a line on a
// nearby page continues the count.
func (y *layout) isPageNumber(i int, isInSequence bool) bool {
	l, previous := &y.lines[i], y.getLine(i-1)
	isInMargin := l.column >= previous.column+min(previous.width, pageWidth/2)+minColumnGap
	if y.format == PDF { // Only a header or footer can separate a page number from the edge of the page.
		isNearEdge := y.isAtPageEdge(i) || i > 0 && y.isAtPageEdge(i-1) || i+1 < len(y.lines) && y.isAtPageEdge(i+1)
		return isNearEdge && (l.Gap > 0 && (isInSequence || y.isAtPageEdge(i)) || isInMargin)
	}
	if y.isAtPageEdge(i) || i > 0 && y.isContinuationMark(i-1) || i+1 < len(y.lines) && y.isContinuationMark(i+1) {
		return true
	}
	isSpoken := l.Gap == 0 && l.column <= previous.column && (isCueShaped(previous.text) || isParenthetical(previous.text))
	return !isSpoken && (isInSequence || isInMargin && l.column >= maxDialogueWidth)
}

func (y *layout) isContinuationMark(i int) bool {
	text := y.lines[i].text
	if len(text) > maxLabelBytes {
		return false
	}
	if morePattern().MatchString(text) {
		return !hasLowerCase(text) || y.getLine(i+1).Gap > 0
	}
	// "ANA (CONTINUED)" is a cue, and "(continued)" under a cue is a parenthetical.
	m := continuedMarkPattern().FindStringSubmatch(text)
	if m == nil || m[1] != "" && !strings.ContainsAny(m[1], "0123456789") && !strings.HasSuffix(m[2], ":") {
		return false
	}
	return !hasLowerCase(m[2]) || y.lines[i].Gap > 0
}

// findHeaders returns the indexes of the lines of each running header or footer. Its lines differ only in their numbers.
func (y *layout) findHeaders(isFurniture, isBreak []bool) (headers [][]int) {
	var keys []string
	indexesByKey := map[string][]int{}
	for i, l := range y.lines {
		if isFurniture[i] || len(l.text) > maxLabelBytes || l.sceneNumber != "" || lookUpStyle(l.Style).kind != "" {
			continue
		}
		key := strings.Join(strings.FieldsFunc(l.text, func(r rune) bool { return unicode.IsDigit(r) || r == ' ' }), " ")
		if indexesByKey[key] == nil {
			keys = append(keys, key)
		}
		indexesByKey[key] = append(indexesByKey[key], i)
	}
	isAtBreak := func(i int) bool {
		return y.isAtPageEdge(i) || i > 0 && isBreak[i-1] || i+1 < len(isBreak) && isBreak[i+1]
	}
	pageCount := max(y.countPages(), countMatches(y.lines, func(l layoutLine) bool { return len(l.text) < 12 && pageNumberPattern().MatchString(l.text) }))
	for _, key := range keys {
		if indexes := indexesByKey[key]; y.isHeader(indexes, countMatches(indexes, isAtBreak), pageCount) {
			headers = append(headers, indexes)
		}
	}
	return headers
}

func (y *layout) countPages() int {
	if len(y.lines) == 0 {
		return 0
	}
	return y.lines[len(y.lines)-1].Page
}

// isHeader reports whether the similar lines at indexes, of which breakCount are next to a page break, are a running header.
func (y *layout) isHeader(indexes []int, breakCount, pageCount int) bool {
	first := y.lines[indexes[0]]
	isAtBreaks := 10*breakCount >= 8*len(indexes)
	isRepeated := len(indexes) >= minHeaderCount
	if !isAtBreaks && !isRepeated || first.hasSetting {
		return false
	}
	hasDigit := strings.ContainsAny(first.text, "0123456789")
	switch {
	case hasDigit && revisionPattern().MatchString(first.text):
		// A single such line on the first page is the title page's date.
		return isRepeated || indexes[0] > maxTitleLines || first.Page > 1
	case hasDigit && y.hasPageNumbers(indexes, isAtBreaks):
		return true
	}
	// A cue or a transition may happen to be next to a few page breaks.
	return isAtBreaks && isRepeated && 4*len(indexes) >= pageCount && !isTransitionText(first.text) &&
		countMatches(indexes, func(i int) bool {
			return i+1 < len(y.lines) && y.lines[i+1].Gap == 0 && isCueShaped(y.lines[i].text) && !pageNumberPattern().MatchString(y.lines[i+1].text)
		}) == 0
}

// minLinesPerPage is the least mean distance, in lines, between the numbered headers of a document without page breaks.
const minLinesPerPage = 15

// hasPageNumbers reports whether the lines at indexes start or end with a number that counts pages.
func (y *layout) hasPageNumbers(indexes []int, isAtBreaks bool) bool {
	stepCount, previousNumber, previousOffset := 0, -1, 0
	for k, i := range indexes {
		m := edgeNumberPattern().FindStringSubmatch(y.lines[i].text)
		if m == nil {
			return false
		}
		number, _ := strconv.Atoi(m[1] + m[2]) // The pattern matches at most three digits.
		offset := number - y.lines[i].Page
		if k > 0 && (number == previousNumber+1 && (!isAtBreaks || y.countPages() == 1) || isAtBreaks && number > previousNumber && offset == previousOffset) {
			stepCount++
		}
		previousNumber, previousOffset = number, offset
	}
	if isAtBreaks {
		return stepCount > 0 && 2*stepCount >= len(indexes) && inferMarker(y.lines[indexes[0]].text) == ""
	}
	distance := (indexes[len(indexes)-1] - indexes[0]) / len(indexes)
	return stepCount > minHeaderCount && 3*stepCount >= 2*len(indexes) && distance >= minLinesPerPage && distance <= 5*minLinesPerPage
}

func countMatches[T any](values []T, isMatch func(T) bool) int {
	count := 0
	for _, value := range values {
		if isMatch(value) {
			count++
		}
	}
	return count
}
