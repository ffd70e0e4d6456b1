package screenplay

import (
	"slices"
	"strings"

	"spiral/templates/film/screenplay/typeset"
)

// sentenceGap is the number of spaces that a typist puts between sentences.
const sentenceGap = 2

// splitColumns replaces each block of dual dialogue with its two speeches, one after the other.
func (y *layout) splitColumns() {
	lines := make([]layoutLine, 0, len(y.lines))
	for i := 0; i < len(y.lines); {
		if !y.isDualCue(i) {
			lines, i = append(lines, y.lines[i]), i+1
			continue
		}
		left, right, end := y.readColumns(i)
		if right[0].isDual = true; len(left) == 1 || len(right) == 1 {
			left[0].doubt = "is beside another cue, but their two columns of dialogue could not be separated"
		}
		y.artifactCount += end - i
		lines, i = append(append(lines, left...), right...), end
	}
	y.lines = lines
}

// isDualCue reports whether line i has two cues side by side.
func (y *layout) isDualCue(i int) bool {
	l := y.lines[i]
	if len(l.Spans) < 2 || i+1 == len(y.lines) || y.lines[i+1].Gap > 0 && !y.isNextTableRow(i+1) || l.sceneNumber != "" || len(l.text) > maxLabelBytes || l.hasSetting {
		return false
	}
	index := findWidestGap(l.Spans)
	left, right := l.Spans[:index], l.Spans[index:]
	if right[0].Start-left[index-1].End <= minColumnGap || !isCueShaped(typeset.JoinSpans(left)) || !isCueShaped(typeset.JoinSpans(right)) {
		return false
	}
	nextSpans := y.lines[i+1].Spans
	return nextSpans[len(nextSpans)-1].Start > left[index-1].End || y.countBySpeaker[parseSpeaker(typeset.JoinSpans(right))] > 0
}

// isNextTableRow reports whether line i and the line above it are both in table cells.
func (y *layout) isNextTableRow(i int) bool {
	return y.lines[i].Spans[0].Cell > 0 && y.lines[i-1].Spans[0].Cell > 0
}

// findWidestGap returns the index of the span after the widest gap. spans has at least two elements.
func findWidestGap(spans []typeset.Span) int {
	index := 1
	for i := 2; i < len(spans); i++ {
		if spans[i].Start-spans[i-1].End > spans[index].Start-spans[index-1].End {
			index = i
		}
	}
	return index
}

// readColumns returns the classified lines of the two speeches whose cues are on line start, and the index of the next line.
func (y *layout) readColumns(start int) (left, right []layoutLine, end int) {
	cues := y.lines[start].Spans
	rightCue := cues[findWidestGap(cues)]
	middle, rightColumn := (cues[0].Start+rightCue.Start)/2, rightCue.Start
	for end = start; end < len(y.lines); end++ {
		if end == start+1 { // A table may have the cues in a row of their own.
			y.lines[end].Gap = 0
		}
		l := y.lines[end]
		index := len(l.Spans)
		for i, span := range slices.Backward(l.Spans) {
			// Two spaces between sentences of the left column do not start the right column.
			isSeparate := i == 0 || span.Start-l.Spans[i-1].End != sentenceGap || span.Start >= rightColumn
			if span.Cell > 1 || span.Cell == 0 && span.Start >= middle && isSeparate && (end > start || span.Start >= rightCue.Start) {
				index = i
			}
		}
		if end == start {
			index = findWidestGap(cues)
		} else if y.endsColumns(end, index, rightColumn) {
			break
		}
		if index < len(l.Spans) {
			rightColumn = min(rightColumn, l.Spans[index].Start)
		}
		left = appendSpeechLine(left, l, l.Spans[:index])
		if index > 0 {
			l.Comments = nil
		}
		right = appendSpeechLine(right, l, l.Spans[index:])
	}
	return left, right, end
}

// endsColumns reports whether line i, whose right column starts at the span index, is past the end of dual dialogue.
func (y *layout) endsColumns(i, index, rightColumn int) bool {
	l := y.lines[i]
	if l.Gap > 0 || l.hasSetting || y.isDualCue(i) {
		return true
	}
	if l.Spans[0].Cell > 0 {
		return false
	}
	isCue := isCueShaped(l.text) && y.countBySpeaker[parseSpeaker(l.text)] > 0
	return isCue || index == len(l.Spans) && l.column+l.width > rightColumn
}

// appendSpeechLine appends the given spans of l to speech, as its cue, a parenthetical or dialogue.
func appendSpeechLine(speech []layoutLine, l layoutLine, spans []typeset.Span) []layoutLine {
	if len(spans) == 0 {
		return speech
	}
	l.setSpans(spans)
	l.kind = Character
	if len(speech) > 0 {
		previous := &speech[len(speech)-1]
		l.kind = Dialogue
		if isOpen := previous.kind == Parenthetical && !strings.HasSuffix(previous.text, ")"); isOpen || isParenthetical(l.text) {
			l.kind, l.isContinuation = Parenthetical, isOpen
		} else {
			l.isContinuation = previous.kind == Dialogue
		}
	}
	return append(speech, l)
}

// isParenthetical reports whether text is a parenthetical, or the first line of one.
func isParenthetical(text string) bool {
	return strings.HasPrefix(text, "(") && (!strings.Contains(text, ")") || speechKind(text) == Parenthetical)
}
