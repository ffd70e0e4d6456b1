package board

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"spiral/events"
)

const (
	diffContextLines = 3
	maxDiffRows      = 600
)

// diffRow pairs a line of the old text with a line of the new text, or marks omitted lines.
type diffRow struct {
	Old, New diffLine
	Gap      bool
}

// diffLine is a line split into a common prefix, the differing part and a common suffix.
type diffLine struct {
	// Kind is the CSS class: same, removed, added, or empty if this side has no line.
	Kind                   string
	Before, Differs, After string
}

type fileDiff struct {
	Path string
	Rows []diffRow
}

func (v *pageContext) buildDiffs(changes []events.PendingFile) (diffs []fileDiff, _ error) {
	for _, change := range changes[:min(len(changes), groupSize)] {
		oldText, err := v.Log.ReadText(change.Old)
		if err != nil {
			return nil, err
		}
		newText, err := v.Log.ReadText(change.New)
		if err != nil {
			return nil, err
		}
		diffs = append(diffs, fileDiff{change.Path, diffSideBySide(oldText, newText)})
	}
	return diffs, nil
}

func diffSideBySide(oldText, newText string) (rows []diffRow) {
	if !isDisplayableText(oldText + newText) {
		return []diffRow{{Gap: true}}
	}
	unifiedDiff, _ := udiff.ToUnifiedDiff("", "", oldText, udiff.Lines(oldText, newText), diffContextLines) // ToUnifiedDiff cannot fail on edits from udiff.Lines.
	var removedLines, addedLines []string
	flushChangedRows := func() {
		for i := range max(len(removedLines), len(addedLines)) {
			rows = append(rows, buildChangedRow(removedLines[min(i, len(removedLines)):], addedLines[min(i, len(addedLines)):]))
		}
		removedLines, addedLines = nil, nil
	}
	for _, hunk := range unifiedDiff.Hunks {
		if hunk.FromLine > 1 {
			rows = append(rows, diffRow{Gap: true})
		}
		for _, line := range hunk.Lines {
			switch text := strings.TrimRight(line.Content, "\r\n"); line.Kind {
			case udiff.Delete:
				removedLines = append(removedLines, text)
			case udiff.Insert:
				addedLines = append(addedLines, text)
			default:
				flushChangedRows()
				rows = append(rows, diffRow{Old: diffLine{Kind: "same", Before: text}, New: diffLine{Kind: "same", Before: text}})
			}
		}
		flushChangedRows()
	}
	if len(rows) > maxDiffRows {
		rows = append(rows[:maxDiffRows], diffRow{Gap: true})
	}
	return rows
}

// buildChangedRow pairs the first of removedLines and of addedLines (either may be empty), and marks the differing words.
func buildChangedRow(removedLines, addedLines []string) diffRow {
	switch {
	case len(removedLines) == 0:
		return diffRow{New: diffLine{Kind: "added", Before: addedLines[0]}}
	case len(addedLines) == 0:
		return diffRow{Old: diffLine{Kind: "removed", Before: removedLines[0]}}
	}
	oldText, newText := strings.SplitAfter(removedLines[0], " "), strings.SplitAfter(addedLines[0], " ")
	prefixLength, suffixLength, minWordCount := 0, 0, min(len(oldText), len(newText))
	for prefixLength < minWordCount && oldText[prefixLength] == newText[prefixLength] {
		prefixLength++
	}
	for prefixLength+suffixLength < minWordCount && oldText[len(oldText)-1-suffixLength] == newText[len(newText)-1-suffixLength] {
		suffixLength++
	}
	line := func(kind string, words []string) diffLine {
		end := len(words) - suffixLength
		return diffLine{kind, strings.Join(words[:prefixLength], ""), strings.Join(words[prefixLength:end], ""), strings.Join(words[end:], "")}
	}
	return diffRow{Old: line("removed", oldText), New: line("added", newText)}
}
