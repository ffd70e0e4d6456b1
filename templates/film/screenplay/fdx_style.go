package screenplay

import (
	"slices"
	"strings"
)

var escaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `_`, `\_`)

// escapeMarkup escapes text so that it is not parsed as emphasis, boneyard or a note.
func escapeMarkup(text string) string {
	text = escaper.Replace(text)
	for strings.Contains(text, "[[") {
		text = strings.ReplaceAll(text, "[[", `[\[`)
	}
	return text
}

// formatLines returns the paragraph's non-blank lines, with Fountain emphasis.
func (p fdxParagraph) formatLines() []string {
	var lines []string
	for _, runs := range splitRunsByLine(p.Runs) {
		if text := formatEmphasis(runs); strings.TrimSpace(text) != "" {
			lines = append(lines, text)
		}
	}
	return lines
}

// splitRunsByLine splits runs at newlines, which emphasis cannot span.
func splitRunsByLine(runs []fdxRun) [][]fdxRun {
	lines := [][]fdxRun{nil}
	for _, run := range runs {
		for i, text := range strings.Split(run.displayText(), "\n") {
			if i > 0 {
				lines = append(lines, nil)
			}
			lastLine := &lines[len(lines)-1]
			*lastLine = append(*lastLine, fdxRun{Style: run.Style, Text: text})
		}
	}
	return lines
}

// formatEmphasis formats one line. If Fountain cannot represent its styles, it returns the text without them.
func formatEmphasis(runs []fdxRun) string {
	var styledText, unstyledText, pendingText strings.Builder
	for i, run := range runs {
		unstyledText.WriteString(run.Text)
		pendingText.WriteString(run.Text)
		// Merge adjacent runs with equal emphasis, because Final Draft also splits runs at revisions and font changes.
		if i+1 == len(runs) || runs[i+1].openingDelimiters() != run.openingDelimiters() {
			styledText.WriteString(wrapInDelimiters(escapeMarkup(pendingText.String()), run.openingDelimiters()))
			pendingText.Reset()
		}
	}
	text := styledText.String()
	if stripEmphasis(text) != unstyledText.String() || strings.Contains(text, "/*") || strings.Contains(text, "[[") {
		return escapeMarkup(unstyledText.String())
	}
	return text
}

// openingDelimiters returns the emphasis delimiters that open the run's style.
func (r fdxRun) openingDelimiters() string {
	delimiters := ""
	if strings.Contains(r.Style, "Underline") {
		delimiters += "_"
	}
	if strings.Contains(r.Style, "Bold") {
		delimiters += "**"
	}
	if strings.Contains(r.Style, "Italic") {
		delimiters += "*"
	}
	return delimiters
}

// wrapInDelimiters surrounds text with delimiters, leaving leading and trailing spaces outside.
func wrapInDelimiters(text, delimiters string) string {
	trimmed := strings.TrimSpace(text)
	if trimmed == "" {
		return text
	}
	closingDelimiters := []byte(delimiters)
	slices.Reverse(closingDelimiters)
	return strings.Replace(text, trimmed, delimiters+trimmed+string(closingDelimiters), 1)
}
