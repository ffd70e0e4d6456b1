package screenplay

import (
	"strconv"
	"strings"

	"spiral/events/lazy"
	"spiral/templates/film/sheet"
)

// A fountainWriter writes Final Draft paragraphs as Fountain, adding a forcing character to any line that would otherwise be
// misclassified.
type fountainWriter struct {
	out      strings.Builder
	inSpeech bool
	asides   []string // notes, synopses and boneyard, deferred until the speech or paragraph ends
}

// writeBlock writes lines as a new Fountain paragraph. It does nothing if lines is empty.
func (w *fountainWriter) writeBlock(lines ...string) {
	if len(lines) > 0 {
		w.flushAsides()
		w.out.WriteString("\n\n" + strings.Join(lines, "\n"))
		w.inSpeech = false
	}
}

func (w *fountainWriter) flushAsides() {
	for _, aside := range w.asides {
		w.out.WriteString("\n\n" + aside)
	}
	w.asides = nil
}

// queueAside queues text between opener and closer, breaking up any occurrence of closer in text.
func (w *fountainWriter) queueAside(opener, text, closer string) {
	if text == "" {
		return
	}
	for strings.Contains(text, closer) {
		text = strings.ReplaceAll(text, closer, closer[:1]+" "+closer[1:])
	}
	w.asides = append(w.asides, opener+" "+text+" "+closer)
}

func (w *fountainWriter) queueNote(note fdxNote) {
	switch text := joinParagraphText(note.Paragraphs); {
	case note.Name == sectionNoteName && strings.HasPrefix(text, "#"):
		w.asides = append(w.asides, escapeMarkup(text))
	case note.Name == synopsisNoteName:
		w.asides = append(w.asides, "= "+escapeMarkup(text))
	default:
		w.queueAside("[[", sheet.CollapseSpaces(note.Name+" "+text), "]]")
	}
}

func (w *fountainWriter) writeParagraph(p fdxParagraph, isDual bool) {
	if p.StartsNewPage == "Yes" && p.Type != "Dialogue" && p.Type != "Parenthetical" {
		w.writeBlock("===")
	}
	if text := sheet.CollapseSpaces(p.plainText()); text != "" {
		w.writeBody(p, text, isDual)
	}
	for _, summary := range []string{sheet.CollapseSpaces(p.Card.Title), joinParagraphText(p.Card.Summary)} {
		if summary != "" {
			w.asides = append(w.asides, "= "+escapeMarkup(summary))
		}
	}
	cueCount := 0
	for _, innerParagraph := range p.Dual {
		if innerParagraph.Type == "Character" {
			cueCount++
		}
		w.writeParagraph(innerParagraph, cueCount > 1)
	}
	for _, note := range p.Notes {
		w.queueNote(note)
	}
	w.queueAside("/*", joinParagraphText(p.Omitted), "*/")
}

func (w *fountainWriter) writeBody(p fdxParagraph, text string, isDual bool) {
	switch kind := p.Type; {
	case kind == "Scene Heading":
		w.writeBlock(formatHeading(escapeMarkup(text), p.Number))
	case kind == "Character":
		w.writeBlock(formatCue(escapeMarkup(bracketExtensions(text)), isDual))
		w.inSpeech = true
	case w.inSpeech && (kind == "Dialogue" || kind == "Parenthetical" || kind == "Lyrics"):
		w.out.WriteString("\n" + strings.Join(formatSpeech(p, text), "\n"))
	case kind == "Lyrics":
		w.writeBlock(surroundLines("~", p.formatLines(), "")...)
	case kind == "Transition":
		w.writeBlock(formatTransition(escapeMarkup(text)))
	case kind == "Note":
		w.queueAside("[[", text, "]]")
	case kind == "Summary" || kind == "Outline Body":
		w.writeBlock("= " + escapeMarkup(text))
	case strings.HasPrefix(kind, "Outline "):
		depth, _ := strconv.Atoi(strings.TrimPrefix(kind, "Outline "))
		w.writeBlock(strings.Repeat("#", min(max(depth, 1), 6)) + " " + escapeMarkup(text))
	case p.Alignment == "Center" || Marker(kind).IsAct():
		w.writeBlock(appendMarker(surroundLines("> ", p.formatLines(), " <"), kind, text)...)
	default:
		w.writeBlock(appendMarker(formatAction(p.formatLines()), kind, text)...)
	}
}

var invalidNumberPattern = lazy.Regexp(`[^\pL\pN.-]+`)

func formatHeading(text, number string) string {
	if text[0] == '.' {
		text = `\` + text
	}
	if !hasHeadingPrefix(text) {
		text = "." + text
	}
	if number = strings.Trim(invalidNumberPattern().ReplaceAllString(number, "-"), "-"); number != "" {
		text += " #" + number + "#"
	}
	return text
}

func formatCue(text string, isDual bool) string {
	if !isCue(text) || hasSpecialPrefix(text) || isTransition(text) {
		text = "@" + text
	}
	if isDual {
		text += " ^"
	}
	return text
}

func formatTransition(text string) string {
	if strings.HasSuffix(text, " TO:") && sheet.IsUpperCase(text) && !hasSpecialPrefix(text) {
		return text
	}
	return "> " + text
}

func formatSpeech(p fdxParagraph, text string) []string {
	switch p.Type {
	case "Lyrics":
		return surroundLines("~", p.formatLines(), "")
	case "Parenthetical":
		if text = escapeMarkup(text); speechKind(text) != Parenthetical {
			text = "(" + text + ")"
		}
		return []string{text}
	}
	lines := surroundLines("", p.formatLines(), "")
	for i, l := range lines {
		if l[0] == '~' {
			lines[i] = `\` + l
		}
	}
	return lines
}

func formatAction(lines []string) []string {
	for i, l := range lines {
		text := strings.TrimSpace(l)
		if hasSpecialPrefix(text) || i == 0 && (isTransition(text) || isCue(text) && len(lines) > 1) {
			lines[i] = "!" + l
		}
	}
	return lines
}

// hasSpecialPrefix reports whether the start of text would determine its Fountain element kind.
func hasSpecialPrefix(text string) bool {
	singleLine := []line{{source: text, text: text}}
	title, _ := parseTitlePage(singleLine)
	return forcedKind(text) != "" || isHeading(singleLine, 0) || title != nil
}

func surroundLines(prefix string, lines []string, suffix string) []string {
	for i, l := range lines {
		lines[i] = prefix + strings.TrimSpace(l) + suffix
	}
	return lines
}

var (
	creditPattern = lazy.Regexp(`(?i)^((an? )?(original )?(written|screenplay|teleplay|script) )?by:?$`)
	bylinePattern = lazy.Regexp(`(?i)^((written|screenplay|teleplay|script) )?by:? \S`)
	sourcePattern = lazy.Regexp(`(?i)^(based (up)?on|story by|adapted from)\b`)
)

// writeTitlePage writes Final Draft's free-form title page as Fountain's fields.
func (w *fountainWriter) writeTitlePage(paragraphs []fdxParagraph) {
	var lines []string
	key := ""
	for _, p := range paragraphs {
		for _, text := range surroundLines("", p.formatLines(), "") {
			if nextKey := inferTitleKey(key, stripEmphasis(text), p.Alignment == "Center"); nextKey != key {
				key = nextKey
				lines = append(lines, key+":")
			}
			lines = append(lines, "    "+text)
		}
	}
	w.writeBlock(lines...)
}

// inferTitleKey returns the Fountain key of a title page line, based on its text and the previous line's key.
func inferTitleKey(previousKey, text string, isCentred bool) string {
	switch {
	case creditPattern().MatchString(text):
		return "Credit"
	case sourcePattern().MatchString(text):
		return "Source"
	case previousKey == "Credit":
		return "Author"
	case previousKey == "":
		return "Title"
	case strings.HasPrefix(text, "©") || strings.HasPrefix(text, "Copyright"):
		return "Copyright"
	case !isCentred:
		return "Contact"
	}
	return previousKey
}
