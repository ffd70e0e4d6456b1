// Package terminal prints query results. Text from people and models passes through [SanitizeText], so it cannot send control
// sequences to the terminal.
package terminal

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"spiral/events"
)

// Printer writes human-readable output. It ignores write errors, so Out must retain its first error, as a bufio.Writer does.
type Printer struct {
	Out       io.Writer
	UseColour bool
	// Width is the terminal's width in columns, or zero to disable wrapping.
	Width int
	// Timeline, if set, is added to every suggested command, so that a pasted command acts on the same timeline.
	Timeline string
	// Label, if set, prefixes every line. It distinguishes projects that share a terminal.
	Label string
}

func (p *Printer) addTimelineFlag(text string) string {
	if p.Timeline == "" || strings.Contains(text, "--timeline") {
		return text
	}
	return strings.ReplaceAll(text, "spiral ", "spiral --timeline "+p.Timeline+" ")
}

// Style is a colour or weight.
type Style string

// The Style values, which are ANSI SGR parameters.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// SanitizeText replaces control characters other than newlines and tabs.
func SanitizeText(text string) string {
	return strings.Map(func(r rune) rune {
		if events.IsControlRune(r) && r != '\n' && r != '\t' {
			return utf8.RuneError
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// styledText is sanitized text, with any escape sequences for its style.
type styledText string

func (p *Printer) applyStyle(style Style, text string) styledText {
	if text = SanitizeText(text); !p.UseColour || style == Plain || text == "" {
		return styledText(text)
	}
	return styledText("\x1b[" + string(style) + "m" + text + "\x1b[0m")
}

// writeLine prints pieces with a space between them.
func (p *Printer) writeLine(pieces ...styledText) {
	if p.Label != "" {
		pieces = append([]styledText{p.applyStyle(Faint, p.Label+" |")}, pieces...)
	}
	var out strings.Builder
	for i, piece := range pieces {
		if i > 0 {
			out.WriteByte(' ')
		}
		out.WriteString(string(piece))
	}
	_, _ = io.WriteString(p.Out, strings.TrimRight(out.String(), " ")+"\n")
}

// PrintLine prints one formatted line.
func (p *Printer) PrintLine(style Style, format string, args ...any) {
	p.writeLine(p.applyStyle(style, fmt.Sprintf(p.addTimelineFlag(format), args...)))
}

// PrintBlankLine prints an empty line.
func (p *Printer) PrintBlankLine() { p.writeLine() }

// printParagraph prints text after a faint label.
func (p *Printer) printParagraph(label string, style Style, text string) {
	p.printHangingIndent(label, Faint, style, text)
}

// printHangingIndent prints text after label, wrapping it with an indent of the label's width.
func (p *Printer) printHangingIndent(label string, labelStyle, style Style, text string) {
	indent := utf8.RuneCountInString(label)
	for line := range strings.Lines(strings.TrimSpace(text)) {
		for _, part := range wrapLine(strings.TrimRight(line, "\r\n"), p.Width-indent-1) {
			p.writeLine(p.applyStyle(labelStyle, label), p.applyStyle(style, part))
			label = strings.Repeat(" ", indent)
		}
	}
}

const minWrapWidth = 20

func wrapLine(line string, width int) (parts []string) {
	if width < minWrapWidth {
		return []string{line}
	}
	currentLine := ""
	for word := range strings.FieldsSeq(line) {
		if currentLine != "" && utf8.RuneCountInString(currentLine+word) >= width {
			parts, currentLine = append(parts, currentLine), ""
		}
		currentLine = strings.TrimPrefix(currentLine+" "+word, " ")
	}
	return append(parts, currentLine)
}

type cell struct {
	text  string
	style Style
}

// newRow returns a table row whose cells all have the same style.
func newRow(style Style, texts ...string) (row []cell) {
	for _, text := range texts {
		row = append(row, cell{text, style})
	}
	return row
}

// printTable prints rows in aligned columns under heading. Columns from firstNumericColumn on are right-aligned.
func (p *Printer) printTable(heading []string, firstNumericColumn int, rows [][]cell) {
	rows = append([][]cell{newRow(Faint, heading...)}, rows...)
	widths := make([]int, len(heading))
	for _, row := range rows {
		for i, field := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(field.text))
		}
	}
	for _, row := range rows {
		pieces := make([]styledText, len(row))
		for i, field := range row {
			padding := styledText(strings.Repeat(" ", widths[i]-utf8.RuneCountInString(field.text)+1))
			if pieces[i] = p.applyStyle(field.style, field.text) + padding; i >= firstNumericColumn {
				pieces[i] = padding + p.applyStyle(field.style, field.text)
			}
		}
		p.writeLine(pieces...)
	}
}

// PrintError prints an error message and, if it is not empty, a hint.
func (p *Printer) PrintError(message, hint string) {
	p.writeLine(p.applyStyle(Red, "spiral:"), p.applyStyle(Plain, message))
	if hint == "" {
		return
	}
	if !strings.HasSuffix(hint, ".") && !strings.HasSuffix(hint, "?") {
		hint += "."
	}
	p.PrintLine(Plain, "%s", strings.ToUpper(hint[:1])+p.addTimelineFlag(hint[1:]))
}
