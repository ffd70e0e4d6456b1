package screenplay

import (
	"strings"

	"spiral/events/lazy"
	"spiral/templates/film/screenplay/typeset"
)

var (
	qualifiedHeadingPattern = lazy.Regexp(`^(FLASH ?BACK|FLASH ?FORWARD|DREAM( SEQUENCE)?|MONTAGE|FADE IN|CUT TO) ?[-–—:]+ ?(INT|EXT)[. ]`)
	shotPattern             = lazy.Regexp(`\b(ANGLE|POV|P\.O\.V|SHOT|INSERT|CLOSE[- ]?UP|CLOSE ON)\b`)
	extensionPattern        = lazy.Regexp(`(?i)\((V\.? ?O|O\.? ?[SC]|CONT['’]?D)\b`)
)

// maxParentheticalLines is the number of lines within which a parenthetical must close.
const maxParentheticalLines = 8

// classifyLine sets the kind of line i from its style, its position and the kinds of the lines above it.
func (y *layout) classifyLine(i int) {
	l, previous := &y.lines[i], y.getLine(i-1)
	if l.kind != "" {
		return
	}
	y.cutDetachedNumber(l)
	switch s := lookUpStyle(l.Style); {
	case s.kind != "" && (s.kind != Action || !l.hasSetting):
		l.kind, l.marker = s.kind, s.marker
		l.isContinuation = previous.kind == l.kind && previous.Number == l.Number
	case y.classifyHeading(i):
	case l.sceneNumber != "":
		l.kind = Action
		if isSlug(l.text) {
			l.marker = Shot
		}
	case y.isCue(i):
		l.kind = Character
	case y.continuesSpeech(i):
		y.classifySpeech(i)
	case y.isTransition(i):
		l.kind = Transition
	case y.isCentred(i):
		l.kind, l.isContinuation = Centred, previous.kind == Centred && l.Gap == 0
	default:
		l.kind, l.isContinuation = Action, y.continuesAction(i)
		if !l.isContinuation && y.hasCueColumn() && isAligned(l.column, y.cueColumn) && isCueShaped(l.text) {
			l.doubt = "is in the position of a cue but has no dialogue, and was read as action"
		}
	}
}

// getLine returns line i, or an empty line with a gap above it if i is out of range.
func (y *layout) getLine(i int) *layoutLine {
	if i < 0 || i >= len(y.lines) {
		return &layoutLine{Line: typeset.Line{Gap: 1}}
	}
	return &y.lines[i]
}

// cutDetachedNumber removes a scene number that is to the left of the action margin.
func (y *layout) cutDetachedNumber(l *layoutLine) {
	if l.sceneNumber != "" || l.column >= y.actionColumn-1 || len(l.Spans) < 2 {
		return
	}
	if n, ok := cutSceneNumber(l.Spans); ok && n.isDetached && isAligned(n.spans[0].Start, y.actionColumn) {
		y.setSceneNumber(l, n)
	}
}

// classifyHeading reports whether line i is a scene heading or its second line, and sets its kind if it is.
func (y *layout) classifyHeading(i int) bool {
	l, previous, next := &y.lines[i], y.getLine(i-1), y.getLine(i+1)
	isInsideParagraph := l.Gap == 0 && (previous.kind == Character && !hasTime(l.text) || hasLowerCase(l.text) && previous.kind != "" && !endsSentence(previous.text))
	isSlugLine, isStandalone := isPlainSlug(l.text), y.isStandaloneSlug(l)
	switch {
	case len(l.text) > 2*maxLabelBytes:
		return false
	case l.hasSetting && (l.sceneNumber != "" || !isInsideParagraph), isSlugLine && qualifiedHeadingPattern().MatchString(l.text):
	case isSlugLine && (l.sceneNumber != "" || isStandalone) && Heading{Text: l.text}.IsOmitted():
	case l.sceneNumber != "":
		if !isSlugLine || shotPattern().MatchString(l.text) || endsSentence(l.text) || next.Gap == 0 && startsInLowerCase(next.text) {
			return false
		}
	case previous.kind == SceneHeading && !previous.isContinuation && l.Gap == 0 && isSlugLine && y.isWrappedHeading(i):
		l.isContinuation = true
	case isStandalone && dashPattern().MatchString(l.text) && hasTime(l.text) && !y.isKnownSpeaker(l.text):
		l.doubt = "was read as a scene heading because it ends in a time of day"
	case isStandalone && y.format != PlainText && y.hasSpacedHeadings && l.Gap >= 2 && next.Gap > 0 && !y.isKnownSpeaker(l.text):
		l.doubt = "was read as a scene heading because of the space above it"
	default:
		return false
	}
	l.kind = SceneHeading
	return true
}

// isPlainSlug reports whether text is a slug that is not a transition or a marker.
func isPlainSlug(text string) bool {
	return isSlug(text) && !isTransitionText(text) && inferMarker(text) == ""
}

// isStandaloneSlug reports whether l starts a paragraph at the action margin, and is a slug but not a sentence or a camera angle.
func (y *layout) isStandaloneSlug(l *layoutLine) bool {
	return l.Gap > 0 && isAligned(l.column, y.actionColumn) && isPlainSlug(l.text) && !endsSentence(l.text) && !shotPrefixPattern().MatchString(l.text)
}

// isWrappedHeading reports whether the capitalized line i did not fit on the line of the heading above it.
func (y *layout) isWrappedHeading(i int) bool {
	l, heading := &y.lines[i], &y.lines[i-1]
	return (isAligned(l.column, heading.column) || isAligned(l.column, y.actionColumn)) && !y.isKnownSpeaker(l.text) &&
		(strings.HasSuffix(heading.text, "-") || !hasRoomForWord(heading, l, pageWidth-5) && !endsSentence(l.text))
}

func (y *layout) isKnownSpeaker(text string) bool {
	return len(text) <= maxLabelBytes && y.countBySpeaker[parseSpeaker(text)] > 1
}

func (y *layout) isCue(i int) bool {
	l, previous, next := &y.lines[i], y.getLine(i-1), y.getLine(i+1)
	isFirstOfSpeech := l.Gap == 0 && (previous.kind == Character || previous.kind == Parenthetical && !y.isKnownSpeaker(l.text))
	if next.text == "" || isFirstOfSpeech || previous.isOpenParenthetical() || !isNameShaped(l.text) || next.hasSetting || next.sceneNumber != "" || next.kind == Character {
		return false
	}
	if y.hasCueColumn() && l.column >= y.actionColumn+minCueIndent {
		return y.isIndentedCue(i)
	}
	if !isCueShaped(l.text) || l.Gap == 0 && !y.canEndParagraph(previous) {
		return false
	}
	if extensionPattern().MatchString(bracketExtensions(l.text)) && (next.Gap == 0 || next.width <= y.dialogueWidth+columnTolerance) {
		return true
	}
	if next.Gap > 0 && !next.followsBreak {
		return false
	}
	if y.hasCueColumn() { // In text that was converted from a PDF, a cue at the top of a page often loses its indentation.
		return y.isKnownSpeaker(l.text) && !startsInLowerCase(next.text) && next.width <= y.dialogueWidth+columnTolerance && (l.followsBreak || next.column > l.column)
	}
	return y.isKnownSpeaker(l.text) || !isRepeatedCase(*l, *next) && !shotPrefixPattern().MatchString(l.text) && !startsInLowerCase(next.text) &&
		(!y.isWrapped || next.width <= y.dialogueWidth+10)
}

// canEndParagraph reports whether an unindented cue may follow l without an empty line.
func (y *layout) canEndParagraph(l *layoutLine) bool {
	return l.kind == SceneHeading || l.kind == Transition || y.hasTightCues && (l.kind != Action || endsSentence(l.text) || isSlug(l.text) || !y.isWrapped)
}

// isIndentedCue reports whether the indented line i, which could be a name, is a cue.
func (y *layout) isIndentedCue(i int) bool {
	l, previous, next := &y.lines[i], y.getLine(i-1), y.getLine(i+1)
	isKnown := y.isKnownSpeaker(l.text)
	if l.Gap == 0 && previous.isInSpeech() && (l.column <= previous.column+columnTolerance && (!isKnown || !y.hasTightCues) || !isKnown && !y.hasTightCues && !endsSentence(previous.text)) {
		return false
	}
	if y.hasCentredSpeeches && l.IsCentred && next.IsCentred && l.Gap > 0 && next.Gap == 0 && isCueShaped(l.text) && !isCueShaped(next.text) {
		return true
	}
	hasSpeech := next.column < l.column-1 || strings.HasPrefix(next.text, "(") || next.IsCentred && hasLowerCase(next.text)
	isNextAtDialogue := isAligned(next.column, y.dialogueColumn) || strings.HasPrefix(next.text, "(")
	if !isCueShaped(l.text) {
		return !isTransitionText(l.text) && !startsInLowerCase(l.text) && hasSpeech && next.Gap == 0 && isNextAtDialogue &&
			(isKnown || isAligned(l.column, y.cueColumn) && strings.Count(cutExtensions(l.text), " ") < 3)
	}
	return y.isSpeechAfterCue(l, next, hasSpeech, isNextAtDialogue)
}

// isSpeechAfterCue reports whether next is the speech of l, which is indented and has the shape of a cue. isOutdented and
// isAtDialogueColumn describe the position of next.
func (y *layout) isSpeechAfterCue(l, next *layoutLine, isOutdented, isAtDialogueColumn bool) bool {
	isKnown, isIndented := y.isKnownSpeaker(l.text), next.column > y.actionColumn+columnTolerance
	isNarrow := !y.isWrapped || next.width <= y.dialogueWidth+minCueIndent
	if next.Gap > 0 {
		isNextCue := isCueShaped(next.text) && (isAtDialogueColumn || y.isKnownSpeaker(next.text))
		return !isNextCue && !isTransitionText(next.text) && (isAtDialogueColumn && isIndented || isKnown && isNarrow && (isAtDialogueColumn || isIndented))
	}
	if isKnown {
		return true
	}
	if !isIndented && (!isNarrow || startsInLowerCase(next.text)) || shotPrefixPattern().MatchString(l.text) && !isIndented {
		return false
	}
	return isOutdented && isAtDialogueColumn || hasLowerCase(next.text) && (isOutdented || isAligned(l.column, y.cueColumn))
}

// continuesSpeech reports whether line i belongs to the speech above it.
func (y *layout) continuesSpeech(i int) bool {
	l, previous := &y.lines[i], y.getLine(i-1)
	isIndented := l.column > y.actionColumn+columnTolerance
	switch {
	case !previous.isInSpeech():
		return false
	case previous.kind == Character || previous.isOpenParenthetical():
		return true
	case isTransitionText(l.text) && (l.Gap > 0 || !isAligned(l.column, previous.column) || strings.HasSuffix(l.text, ":")):
		return false
	case l.followsBreak && y.resumesSpeech(l, previous):
		return true
	case l.Gap > 0 && y.dialogueColumn > y.actionColumn+columnTolerance:
		return isIndented && !l.IsCentred && (isAligned(l.column, y.dialogueColumn) || isParenthetical(l.text) && l.column < y.cueColumn+minCueIndent)
	case l.Gap > 0:
		isUnfinished := previous.kind == Parenthetical || (l.followsBreak || isIndented) && !endsSentence(previous.text)
		isDisplaced := y.isTight && isIndented && (isParenthetical(l.text) || isSlug(l.text) && endsSentence(l.text))
		return (isUnfinished || isDisplaced) && l.width <= y.dialogueWidth+columnTolerance
	}
	return y.continuesAdjacentSpeech(i)
}

// resumesSpeech reports whether l, the first line of a page, continues the speech of previous whatever its column. A word processor
// splits a speech without repeating its cue.
func (y *layout) resumesSpeech(l, previous *layoutLine) bool {
	return y.hasCentredSpeeches && l.IsCentred && hasLowerCase(l.text) || y.isWrappedToMargin(l, previous) && !endsSentence(previous.text) ||
		startsInLowerCase(l.text) && !endsSentence(previous.text) && l.width <= y.dialogueWidth+columnTolerance
}

// isWrappedToMargin reports whether previous runs to the right margin, so that l is the rest of a paragraph that is indented only by
// tabs on its first line.
func (y *layout) isWrappedToMargin(l, previous *layoutLine) bool {
	return y.isWrapped && !y.isTight && previous.width > maxDialogueWidth-minCueIndent && isAligned(l.column, y.actionColumn) &&
		!hasRoomForWord(previous, l, y.actionColumn+y.actionWidth-previous.column-columnTolerance)
}

// continuesAdjacentSpeech is continuesSpeech for a line with no gap between it and dialogue or a parenthetical.
func (y *layout) continuesAdjacentSpeech(i int) bool {
	l, previous := &y.lines[i], &y.lines[i-1]
	switch isNarrow := l.width <= y.dialogueWidth+minCueIndent; {
	case l.IsCentred || isParenthetical(l.text) || previous.kind == Parenthetical && (isNarrow || l.column > y.actionColumn):
		return true
	case previous.IsCentred:
		return false
	case y.isWrappedToMargin(l, previous):
		return true
	case y.dialogueColumn > y.actionColumn+columnTolerance && previous.column > y.actionColumn+columnTolerance:
		// The margins may shift from page to page, so an outdent also ends the speech.
		return l.column > y.actionColumn+columnTolerance && l.column >= min(previous.column, y.dialogueColumn)-minColumnGap
	case y.hasDialogueColumn() && previous.column > y.actionColumn:
		return l.column > y.actionColumn
	}
	return !y.isTight || !y.startsAction(i)
}

// startsAction reports whether line i is action, when neither its position nor a gap separates it from the dialogue above.
func (y *layout) startsAction(i int) bool {
	l, previous, next := &y.lines[i], y.getLine(i-1), y.getLine(i+1)
	maxWidth := y.dialogueWidth + minCueIndent
	switch {
	case !y.isWrapped:
		return endsSentence(previous.text) && !startsInLowerCase(l.text)
	case l.width > maxWidth && previous.width <= maxWidth:
		return true
	case !endsSentence(previous.text) || startsInLowerCase(l.text):
		return false
	}
	firstWord, rest, _ := strings.Cut(l.text, " ")
	verb, _, _ := strings.Cut(strings.ToLower(rest), " ")
	isName := y.isKnownSpeaker(firstWord) && len(firstWord) > 1
	hasPresentVerb := strings.HasSuffix(strings.TrimRight(verb, ".,"), "s") && verb != "is" && verb != "was" && verb != "has"
	isNarration := isName && rest != "" && (hasPresentVerb || isSlug(firstWord) && hasLowerCase(rest))
	hasRoom := hasRoomForWord(previous, l, y.dialogueWidth-columnTolerance)
	return isNarration || hasRoom && (endsSentence(l.text) || l.width > y.dialogueWidth || next.Gap > 0)
}

// hasRoomForWord reports whether the first word of next would fit after l, in a line of the given width.
func hasRoomForWord(l, next *layoutLine, width int) bool {
	firstWord, _, _ := strings.Cut(next.text, " ")
	return l.width+2+typeset.MeasureText(firstWord) <= width
}

func (y *layout) classifySpeech(i int) {
	l, previous := &y.lines[i], y.getLine(i-1)
	switch {
	case previous.isOpenParenthetical():
		l.kind, l.isContinuation = Parenthetical, true
	case isParenthetical(l.text) && y.closesParenthetical(i):
		l.kind = Parenthetical
	default:
		l.kind, l.isContinuation = Dialogue, previous.kind == Dialogue
	}
}

// closesParenthetical reports whether the parenthesis that opens line i closes at the end of a line of the same paragraph.
func (y *layout) closesParenthetical(i int) bool {
	for end := i; end < min(i+maxParentheticalLines, len(y.lines)) && (end == i || y.lines[end].Gap == 0 || !strings.Contains(y.lines[end].text, "(")); end++ {
		if text := y.lines[end].text; strings.Contains(text, ")") {
			return strings.HasSuffix(text, ")")
		}
	}
	return false
}

func (y *layout) isTransition(i int) bool {
	l, previous := &y.lines[i], y.getLine(i-1)
	if !isSlug(l.text) || inferMarker(l.text) != "" || l.Gap == 0 && previous.kind == Action && isAligned(l.column, previous.column) && !endsSentence(previous.text) {
		return false
	}
	isRightAligned := l.column >= y.actionColumn+pageWidth/2 && l.column+l.width >= y.actionColumn+pageWidth-minCueIndent
	return isTransitionText(l.text) || isRightAligned && !shotPrefixPattern().MatchString(l.text)
}

func (y *layout) isCentred(i int) bool {
	l, previous := &y.lines[i], y.getLine(i-1)
	if l.Gap == 0 && previous.kind == Action && isAligned(l.column, previous.column) {
		return false
	}
	offset := l.column + l.width/2 - y.actionColumn - pageWidth/2
	return l.IsCentred || l.column >= y.actionColumn+minCueIndent && max(offset, -offset) <= columnTolerance
}

// continuesAction reports whether line i belongs to the paragraph of action above it.
func (y *layout) continuesAction(i int) bool {
	l, previous := &y.lines[i], y.getLine(i-1)
	switch {
	case previous.kind != Action || previous.marker != "" || inferMarker(l.text) != "" || inferMarker(previous.text) != "":
		return false
	case l.followsBreak:
		return !endsSentence(previous.text) && hasLowerCase(previous.text)
	case l.Gap > 0:
		return false
	}
	return !y.isTight || !endsSentence(previous.text) || y.isWrapped && !hasRoomForWord(previous, l, y.actionWidth)
}
