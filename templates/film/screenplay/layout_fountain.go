package screenplay

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

var paragraphTypeByKind = map[Kind]string{
	SceneHeading: "Scene Heading", Action: "Action", Centred: "Action", Character: "Character", Parenthetical: "Parenthetical",
	Dialogue: "Dialogue", Transition: "Transition",
}

// formatFountain returns the classified lines as Fountain text.
func (y *layout) formatFountain() string {
	var w fountainWriter
	var titlePage []fdxParagraph
	for _, l := range y.titleLines {
		paragraph := fdxParagraph{Runs: []fdxRun{{Text: l.text}}}
		if first := y.titleLines[0]; l.IsCentred || isAligned(l.column+l.width/2, first.column+first.width/2) {
			paragraph.Alignment = "Center"
		}
		titlePage = append(titlePage, paragraph)
	}
	w.writeTitlePage(titlePage)
	for _, l := range y.titleLines {
		w.writeParagraph(fdxParagraph{Notes: buildNotes(l.Comments)}, false)
	}
	lines := y.joinSplitSpeeches()
	for len(lines) > 0 {
		end := 1
		for end < len(lines) && lines[end].isContinuation {
			end++
		}
		w.writeParagraph(y.buildParagraph(lines[:end]), lines[0].isDual)
		lines = lines[end:]
	}
	w.flushAsides()
	return w.out.String()
}

// joinSplitSpeeches returns the lines without the cues that only resume a speech after a page break.
func (y *layout) joinSplitSpeeches() []layoutLine {
	lines := make([]layoutLine, 0, len(y.lines))
	speaker, isResumed := "", false
	for i, l := range y.lines {
		if previous := y.getLine(i - 1); l.kind == Character {
			previousSpeaker := speaker
			speaker = parseSpeaker(l.text)
			isResumed = l.followsBreak && previous.isInSpeech() && speaker == previousSpeaker && !l.isDual && l.Comments == nil &&
				(l.followsMore || continuedPattern().MatchString(l.text) && !endsSentence(previous.text))
			if isResumed {
				y.removedTexts = append(y.removedTexts, l.text)
				continue
			}
		} else if isResumed {
			l.isContinuation, isResumed = l.kind == Dialogue && lines[len(lines)-1].kind == Dialogue, false
			l.followsBreak = true
		}
		lines = append(lines, l)
	}
	return lines
}

// buildParagraph joins the lines of one element.
func (y *layout) buildParagraph(lines []layoutLine) fdxParagraph {
	first := lines[0]
	paragraph := fdxParagraph{Type: paragraphTypeByKind[first.kind], Number: first.sceneNumber}
	var text strings.Builder
	for i := range lines {
		if i > 0 {
			text.WriteString(y.chooseSeparator(&lines[i-1], &lines[i]))
		}
		text.WriteString(lines[i].text)
		paragraph.Notes = append(paragraph.Notes, buildNotes(lines[i].Comments)...)
	}
	paragraph.Runs = []fdxRun{{Text: text.String()}}
	switch {
	case first.marker != "":
		paragraph.Type = string(first.marker)
	case first.kind == Centred:
		paragraph.Alignment = "Center"
	case first.kind == Character:
		paragraph.Runs[0].Text = strings.TrimRight(text.String(), ":： ")
	}
	if first.sceneNumber != "" && first.kind != SceneHeading {
		paragraph.Notes = append(paragraph.Notes, buildNotes([]string{"numbered " + first.sceneNumber})...)
	}
	return paragraph
}

func buildNotes(comments []string) []fdxNote {
	var notes []fdxNote
	for _, comment := range comments {
		notes = append(notes, fdxNote{Paragraphs: []fdxParagraph{{Runs: []fdxRun{{Text: comment}}}}})
	}
	return notes
}

// chooseSeparator returns the text between two lines of one element: a newline if the writer broke the line, and otherwise what
// wrapping replaced.
func (y *layout) chooseSeparator(l, next *layoutLine) string {
	width := y.actionWidth
	if l.isInSpeech() {
		width = y.dialogueWidth
	}
	stem, isHyphenated := strings.CutSuffix(l.text, "-")
	lastRune, _ := utf8.DecodeLastRuneInString(stem)
	nextRune, _ := utf8.DecodeRuneInString(next.text)
	switch {
	case l.kind == Centred:
		return "\n"
	case isHyphenated && isAlphanumeric(lastRune) && isAlphanumeric(nextRune) && l.kind != SceneHeading:
		return ""
	case isUnspacedScript(lastRune) && isUnspacedScript(nextRune):
		return ""
	case next.followsBreak || unicode.IsLower(nextRune):
		return " "
	case next.Gap > 0 || hasRoomForWord(l, next, width-columnTolerance) || !y.isWrapped && endsSentence(l.text):
		return "\n"
	}
	return " "
}
