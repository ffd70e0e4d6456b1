package patch

import (
	"fmt"
	"strings"
)

const (
	// contextBudget is the number of lines of enclosing blocks that all edits of a diff share. One edit gets up to maxBlockLines.
	contextBudget, maxBlockLines = 150, 40
	// maxHeaderDistance is the number of lines above an edit that are searched for the first line of an enclosing block.
	maxHeaderDistance    = 1000
	maxContextLineLength = 200
)

// Hunks is a set of edits of one file, with the file's lines before and after them.
type Hunks struct {
	Edits              []Edit
	OldLines, NewLines []string
}

// Format returns the edits with the line numbers of the new file: "12 +added", "13  unchanged" and "-removed". Each edit has a few
// lines of context, and its enclosing block if that is small, or else the block's first line. totalEditCount is the number of
// edits in all files of the diff. The text comes only from OldLines and NewLines, so the caller can redact it.
func (h *Hunks) Format(totalEditCount int) string {
	isShown := make([]bool, len(h.NewLines))
	allowance := min(contextBudget/max(totalEditCount, 1), maxBlockLines)
	for _, edit := range h.Edits {
		h.markContext(isShown, edit, allowance)
	}
	var out strings.Builder
	nextIndex := 0
	writeContext := func(endIndex int) {
		for ; nextIndex < min(endIndex, len(h.NewLines)); nextIndex++ {
			if line := h.NewLines[nextIndex]; isShown[nextIndex] {
				if len(line) > maxContextLineLength {
					line = line[:maxContextLineLength] + "…"
				}
				writeLine(&out, fmt.Sprint(nextIndex+1, "  "), line)
			} else if nextIndex > 0 && isShown[nextIndex-1] {
				out.WriteString("…\n")
			}
		}
	}
	for _, edit := range h.Edits {
		writeContext(edit.NewStart - 1)
		for _, line := range sliceLines(h.OldLines, edit.OldStart, len(edit.Removed)) {
			writeLine(&out, "-", line)
		}
		for _, line := range sliceLines(h.NewLines, edit.NewStart, len(edit.Added)) {
			nextIndex++
			writeLine(&out, fmt.Sprint(nextIndex, " +"), line)
		}
	}
	writeContext(len(h.NewLines))
	return out.String()
}

// controlReplacer escapes the characters that would start a line without a number, or make the text count as binary.
var controlReplacer = strings.NewReplacer("\r", `\r`, "\x00", `\0`)

func writeLine(out *strings.Builder, prefix, line string) {
	out.WriteString(prefix + controlReplacer.Replace(strings.ToValidUTF8(strings.TrimSuffix(line, "\r"), "\uFFFD")) + "\n")
}

// sliceLines returns the existing lines among the count lines from the 1-based line start.
func sliceLines(lines []string, start, count int) []string {
	return lines[min(start-1, len(lines)):min(start-1+count, len(lines))]
}

// markContext marks the lines to show around edit. It finds blocks by indentation, so it needs no parser for each language. A
// block is shown whole if it has at most allowance lines outside the edit.
func (h *Hunks) markContext(isShown []bool, edit Edit, allowance int) {
	mark := func(startIndex, endIndex int) {
		for index := max(startIndex, 0); index < min(endIndex, len(isShown)); index++ {
			isShown[index] = true
		}
	}
	startIndex := min(edit.NewStart-1, len(h.NewLines))
	endIndex, margin := startIndex+len(edit.Added), min(max(allowance/3, 1), 3)
	mark(startIndex-margin, endIndex+margin)
	indent := min(measureMinIndent(edit.Added), measureMinIndent(edit.Removed))
	for index := startIndex - 1; index >= max(startIndex-maxHeaderDistance, 0) && indent > 0; index-- {
		if measureIndent(h.NewLines[index]) >= indent {
			continue
		}
		indent, isShown[index] = measureIndent(h.NewLines[index]), true
		for lastIndex := endIndex; startIndex-index+lastIndex-endIndex < allowance; lastIndex++ {
			if lastIndex >= len(h.NewLines) || measureIndent(h.NewLines[lastIndex]) <= indent {
				mark(index, lastIndex+1)
				break
			}
		}
	}
}

// blankIndent is the indentation of a blank line, which belongs to every block.
const blankIndent = 1 << 30

func measureIndent(line string) int {
	if strings.TrimSpace(line) == "" {
		return blankIndent
	}
	return len(line) - len(strings.TrimLeft(line, " \t"))
}

func measureMinIndent(lines []string) int {
	indent := blankIndent
	for _, line := range lines {
		indent = min(indent, measureIndent(line))
	}
	return indent
}
