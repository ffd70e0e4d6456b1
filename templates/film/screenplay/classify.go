package screenplay

import (
	"strings"

	"spiral/events/lazy"
	"spiral/templates/film/sheet"
)

// A document is Fountain text in which every line has been classified.
type document struct {
	title []sheet.Field
	lines []line
	notes []Note
}

// A classifier classifies lines in one pass, tracking the current paragraph.
type classifier struct {
	lines        []line
	elementStart *line // first line of the paragraph's latest element; nil between paragraphs
	inSpeech     bool
}

func classifyDocument(text string) document {
	lines, notes := scanLines(text)
	title, start := parseTitlePage(lines)
	c := classifier{lines: lines}
	for i := start; i < len(lines); i++ {
		c.classifyLine(i)
	}
	return document{title: title, lines: lines, notes: notes}
}

func (c *classifier) classifyLine(i int) {
	switch l := &c.lines[i]; {
	case l.isCommentOnly():
	case l.isBlank() && c.isBlankInSpeech(i):
		l.inSpeech = true
		if c.elementStart.kind == Dialogue {
			c.elementStart.continuation = append(c.elementStart.continuation, "")
		}
	case l.isBlank():
		c.elementStart, c.inSpeech = nil, false
	default:
		c.addLine(l, c.detectKind(i))
	}
}

// addLine starts an element at l, or appends l to the previous element.
func (c *classifier) addLine(l *line, kind Kind) {
	c.inSpeech = kind == Character || c.inSpeech && kind != SceneHeading
	l.kind, l.inSpeech = kind, c.inSpeech
	if c.elementStart != nil && c.elementStart.kind == kind && (kind == Action || kind == Dialogue) {
		c.elementStart.continuation = append(c.elementStart.continuation, l.stripMarkers())
		l.kind = ""
		return
	}
	c.elementStart = l
}

func (c *classifier) detectKind(i int) Kind {
	text := c.lines[i].text
	startsParagraph := !c.inSpeech && (c.elementStart == nil || c.elementStart.kind != Action)
	switch forcedElementKind := forcedKind(text); {
	case (startsParagraph || c.lines[i-1].isCommentOnly()) && isHeading(c.lines, i):
		return SceneHeading
	case c.inSpeech:
		return speechKind(text)
	case forcedElementKind != "":
		return forcedElementKind
	case startsParagraph && isTransition(text) && c.isStandalone(i):
		return Transition
	case startsParagraph && isCue(text) && c.isFollowedBySpeech(i):
		return Character
	}
	return Action
}

// forcedKind returns the kind that the first character of text forces, or "".
func forcedKind(text string) Kind {
	switch text[0] {
	case '!':
		return Action
	case '@':
		return Character
	case '~':
		return Lyric
	case '#':
		return Section
	case '=':
		if len(text) >= 3 && strings.Trim(text, "=") == "" {
			return PageBreak
		}
		return Synopsis
	case '>':
		if strings.HasSuffix(text, "<") {
			return Centred
		}
		return Transition
	}
	return ""
}

func speechKind(text string) Kind {
	if text[0] == '~' {
		return Lyric
	}
	if afterParenthesis, ok := strings.CutPrefix(stripEmphasis(text), "("); ok && strings.HasSuffix(afterParenthesis, ")") {
		// Require the parentheses to enclose the whole line: "(aside) Words. (beat)" is dialogue.
		if strings.Index(afterParenthesis, ")") == len(afterParenthesis)-1 || strings.Index(afterParenthesis, "(") < strings.Index(afterParenthesis, ")") {
			return Parenthetical
		}
	}
	return Dialogue
}

var fadePattern = lazy.Regexp(`^(FADE (IN|OUT)|(FADE|CUT) TO (BLACK|WHITE))[.:]?$`)

func isTransition(text string) bool {
	text = stripEmphasis(text)
	return sheet.IsUpperCase(text) && (strings.HasSuffix(text, "TO:") || fadePattern().MatchString(text))
}

func (c *classifier) isStandalone(i int) bool {
	return endsParagraph(c.lines, i) || isHeading(c.lines, i+1)
}

// isFollowedBySpeech reports whether text follows line i in its paragraph.
func (c *classifier) isFollowedBySpeech(i int) bool {
	nextIndex := i + 1
	for nextIndex < len(c.lines) && c.lines[nextIndex].isCommentOnly() {
		nextIndex++
	}
	if nextIndex == len(c.lines) || c.lines[nextIndex].isBlank() {
		return false
	}
	return nextIndex == i+1 || !isHeading(c.lines, nextIndex)
}

// isBlankInSpeech reports whether line i is an intentional blank line inside a speech. Editors also leave spaces on blank lines,
// so a following heading or cue ends the speech.
func (c *classifier) isBlankInSpeech(i int) bool {
	if !c.inSpeech || c.lines[i].source != continuationLine || endsParagraph(c.lines, i) {
		return false
	}
	nextText := c.lines[i+1].text
	isNextCue := nextText[0] == '@' || isCue(nextText) && c.isFollowedBySpeech(i+1)
	return !isNextCue && !isTransition(nextText) && !isHeading(c.lines, i+1)
}

func endsParagraph(lines []line, i int) bool {
	return i+1 == len(lines) || lines[i+1].text == ""
}
