package screenplay

import (
	"strings"

	"spiral/templates/film/screenplay/typeset"
	"spiral/templates/film/sheet"
)

// A repairer rewrites the lines of nearly valid Fountain that would merge scenes or split a character. It changes no other line.
type repairer struct {
	lines    []line
	speakers map[string]bool
	// marginTexts holds the text that was replaced by Fountain's scene numbers.
	marginTexts []string
}

// repairFountain returns the text of lines with its headings and cues in Fountain's syntax, and the text that it removed.
func repairFountain(lines []line) (repairedText string, marginTexts []string) {
	r := repairer{lines: lines, speakers: map[string]bool{}}
	for _, l := range r.lines {
		if l.kind == Character && len(l.text) <= maxLabelBytes {
			r.speakers[parseSpeaker(l.stripMarkers())] = true
		}
	}
	var out strings.Builder
	var kind Kind // the kind of the current element; empty on the title page
	for i, l := range r.lines {
		previousKind := kind
		if l.kind != "" {
			kind = l.kind
		}
		isPlain := kind != "" && l.text != "" && len(l.text) <= 2*maxLabelBytes && l.text == strings.TrimSpace(l.source)
		if isPlain {
			out.WriteString(r.repairLine(i, kind, previousKind))
		} else {
			out.WriteString(l.source)
		}
		out.WriteByte('\n')
	}
	return out.String(), r.marginTexts
}

func (r *repairer) repairLine(i int, kind, previousKind Kind) string {
	l := r.lines[i]
	isAttached := i > 0 && !r.lines[i-1].isBlank()
	separator := ""
	if isAttached {
		separator = "\n"
	}
	startsSpeech := isAttached && (previousKind == Character || previousKind == Parenthetical)
	switch {
	case kind == Character && l.text[0] == '@':
		return strings.Replace(l.source, l.text, bracketExtensions(l.text), 1)
	case forcedKind(l.text) != "" || l.text[0] == '.' || kind == Transition:
		return l.source
	case kind != SceneHeading && isAttached && (hasLowerCase(l.text) || startsSpeech && !hasTime(l.text)):
		return l.source
	}
	switch heading := r.rewriteHeading(l); {
	case heading != "" && kind == SceneHeading:
		return heading
	case heading != "":
		return separator + heading
	case kind == Character:
		return strings.Replace(l.source, l.text, bracketExtensions(l.text), 1)
	case kind != SceneHeading && isAttached && !startsSpeech && r.isAttachedCue(i):
		return separator + bracketExtensions(l.text)
	}
	return l.source
}

// rewriteHeading returns l as a Fountain heading, or "" if it is not a heading or needs no change.
func (r *repairer) rewriteHeading(l line) string {
	text := stripEmphasis(l.text)
	spans := typeset.SplitSpans(text, 0)
	if spans == nil {
		return ""
	}
	if n, ok := cutSceneNumber(spans); ok && n.isHeading() {
		r.marginTexts = append(r.marginTexts, n.marginText)
		return formatHeading(escapeMarkup(typeset.JoinSpans(n.spans)), n.number)
	}
	switch {
	case l.kind == SceneHeading || !hasSetting(sheet.CollapseSpaces(text)):
		return ""
	case !hasHeadingPrefix(l.text):
		return formatHeading(escapeMarkup(text), "")
	case hasLowerCase(text):
		return ""
	}
	return l.source
}

// isAttachedCue reports whether line i is the cue of a known speaker that lacks the empty line above it.
func (r *repairer) isAttachedCue(i int) bool {
	text := r.lines[i].text
	return isCue(text) && r.speakers[parseSpeaker(text)] && endsSentence(r.lines[i-1].text) &&
		!endsParagraph(r.lines, i) && !startsInLowerCase(r.lines[i+1].text)
}
