package board

import (
	"fmt"
	"html/template"
	"strings"
	"unicode/utf8"
)

// renderTableRows renders a Markdown table as one block for each row, so that a remark can be anchored to a row. It returns nil
// if paragraph is not a table. goldmark's table extension would slow the start of every command.
func renderTableRows(paragraph []string, firstLine int) (blocks []Block) {
	if len(paragraph) < 2 || !strings.Contains(paragraph[1], "|") || !strings.Contains(paragraph[1], "-") || strings.Trim(paragraph[1], "|-: \t\r\n") != "" {
		return nil
	}
	rows := make([][]string, len(paragraph))
	for i, line := range paragraph {
		rows[i] = splitCells(line)
	}
	widths := computeColumnWidths(rows)
	titles := padCells(rows[0], len(widths))
	for i, cells := range rows {
		if i == 1 {
			continue
		}
		var markup strings.Builder
		for column, cell := range padCells(cells, len(widths)) {
			fmt.Fprintf(&markup, `<td width="%d%%" data-title="%s">%s</td>`, widths[column], template.HTMLEscapeString(titles[column]), renderInline(cell))
		}
		blocks = append(blocks, Block{
			Kind: chooseString(i == 0, "row titles", "row"), Line: firstLine + i, markup: template.HTML("<table><tr>" + markup.String() + "</tr></table>"),
		})
	}
	return blocks
}

func padCells(cells []string, length int) []string {
	return append(cells, make([]string, length-len(cells))...)
}

func splitCells(line string) []string {
	const escapedPipe = "\x00"
	line = strings.ReplaceAll(strings.TrimSpace(line), `\|`, escapedPipe)
	cells := strings.Split(strings.TrimSuffix(strings.TrimPrefix(line, "|"), "|"), "|")
	for i := range cells {
		cells[i] = strings.ReplaceAll(strings.TrimSpace(cells[i]), escapedPipe, "|")
	}
	return cells
}

// computeColumnWidths returns percentages proportional to each column's longest cell.
func computeColumnWidths(rows [][]string) (widths []int) {
	const padding, maxWidth = 4, 36
	for _, cells := range rows {
		widths = append(widths, make([]int, max(len(cells)-len(widths), 0))...)
		for column, cell := range cells {
			widths[column] = max(widths[column], min(padding+utf8.RuneCountInString(cell), maxWidth))
		}
	}
	totalWidth := 0
	for _, width := range widths {
		totalWidth += width
	}
	for column := range widths {
		widths[column] = max(100*widths[column]/totalWidth, 1)
	}
	return widths
}

// renderInline returns a cell's HTML, with emphasis and code spans.
func renderInline(cell string) string {
	var markup strings.Builder
	if strings.ContainsAny(cell, "*_`\\") && htmlRenderer().RenderStringSource(&markup, cell, markdownParser().ParseStringSource(cell)) == nil && strings.HasPrefix(markup.String(), "<p>") {
		return markup.String()
	}
	return template.HTMLEscapeString(cell)
}
