package wordtext

import (
	"cmp"
	"slices"
	"strings"

	"spiral/templates/film/screenplay/typeset"
)

const (
	// textColumns is the assumed width between the margins, against which text is centred and cells are placed.
	textColumns = 60
	// tabColumns is the distance between Word's default tab stops, half an inch.
	tabColumns = 5
	// twipsPerLine is the height of a line of 12-point text.
	twipsPerLine = 240
)

// A noteKey identifies a comment, footnote or endnote by its element name and ID.
type noteKey struct{ kind, id string }

// A bodyReader converts a document's paragraphs and tables to lines.
type bodyReader struct {
	styleByID      map[string]*node
	defaultStyleID string
	defaults       *node
	listByID       map[string]*list
	noteByKey      map[noteKey]string

	document             typeset.Document
	page, paragraphCount int
	// emptyLineCount and spaceAfter, in twips, are the vertical space since the last line.
	emptyLineCount, spaceAfter int
	previousStyleID            string
	deletionCount              int
}

func (b *bodyReader) readNotes(root *node) {
	for _, note := range root.children {
		var text strings.Builder
		collectText(note, &text)
		b.noteByKey[noteKey{note.name, note.getAttribute("id")}] = text.String()
	}
}

func collectText(n *node, text *strings.Builder) {
	text.Write(n.text)
	for _, child := range n.children {
		collectText(child, text)
	}
	if n.name == "p" || n.name == "tab" || n.name == "br" {
		text.WriteByte(' ')
	}
}

func (b *bodyReader) readBlocks(parent *node) {
	for _, child := range parent.children {
		switch child.name {
		case "p":
			b.readParagraph(child)
		case "tr":
			b.readRow(child)
		case "altChunk":
			b.document.Warnings = append(b.document.Warnings, "an embedded document was not read")
		case "Fallback": // It repeats the preceding <Choice>.
		default:
			b.readBlocks(child)
		}
	}
}

// readRow reads a table row. The lines of its cells are placed side by side.
func (b *bodyReader) readRow(row *node) {
	cells := slices.Collect(row.listChildren("tc"))
	if len(cells) < 2 {
		b.readBlocks(row)
		return
	}
	start := len(b.document.Lines)
	var rowLines []typeset.Line
	for cellIndex, cell := range cells {
		b.readBlocks(cell)
		for i, line := range b.document.Lines[start:] {
			if i == len(rowLines) {
				rowLines = append(rowLines, typeset.Line{Page: line.Page, Number: line.Number})
			}
			column := cellIndex * textColumns / len(cells)
			if spans := rowLines[i].Spans; spans != nil {
				column = max(column, spans[len(spans)-1].End+tabColumns)
			}
			text := typeset.JoinSpans(line.Spans)
			rowLines[i].Spans = append(rowLines[i].Spans, typeset.Span{Start: column, End: column + typeset.MeasureText(text), Text: text, Cell: cellIndex + 1})
			rowLines[i].Comments = append(rowLines[i].Comments, line.Comments...)
		}
		b.document.Lines = b.document.Lines[:start]
	}
	if len(rowLines) > 0 {
		rowLines[0].Gap = 1
	}
	b.document.Lines, b.emptyLineCount = append(b.document.Lines, rowLines...), 1
}

// A paragraph is the content of a <p> element. In text, '\n' is a line break and '\f' a page break.
type paragraph struct {
	runStyles  properties
	text       strings.Builder
	hiddenText strings.Builder
	comments   []string
	textBoxes  []*node
}

func (b *bodyReader) readParagraph(element *node) {
	ownProperties := truncateProperties(element.findChild("pPr"))
	styleID := cmp.Or(ownProperties.findChild("pStyle").getAttribute("val"), b.defaultStyleID)
	layout := slices.Concat(properties{ownProperties}, b.listStyleProperties(styleID, "pPr"), properties{truncateProperties(b.defaults)})
	p := paragraph{runStyles: b.listStyleProperties(styleID, "rPr")}
	b.paragraphCount++
	p.text.WriteString(b.takeListNumber(layout))
	b.readInline(element, &p, nil)
	if p.hiddenText.Len() > 0 {
		p.comments = append(p.comments, p.hiddenText.String())
	}
	if layout.isEnabled("pageBreakBefore") {
		b.page++
	}
	if styleID != b.previousStyleID || !layout.isEnabled("contextualSpacing") {
		b.emptyLineCount += (max(b.spaceAfter, layout.getLength("spacing", "before")) + twipsPerLine/2) / twipsPerLine
	}
	b.addLines(p.text.String(), layout, b.styleByID[styleID].findChild("name").getAttribute("val"))
	if lines := b.document.Lines; len(lines) > 0 {
		lines[len(lines)-1].Comments = append(lines[len(lines)-1].Comments, p.comments...)
	} else if len(p.comments) > 0 {
		b.document.Warnings = append(b.document.Warnings, "a comment or hidden text before the first line was left out")
	}
	if section := ownProperties.findChild("sectPr"); section != nil && section.findChild("type").getAttribute("val") != "continuous" {
		b.page++
	}
	b.spaceAfter, b.previousStyleID = layout.getLength("spacing", "after"), styleID
	for _, textBox := range p.textBoxes {
		b.readBlocks(textBox)
	}
}

// readInline appends the content of parent to p. runStyle is the style of the enclosing run.
func (b *bodyReader) readInline(parent *node, p *paragraph, runStyle properties) {
	for _, child := range parent.children {
		switch child.name {
		case "r":
			b.readRun(child, p)
		case "t":
			p.writeText(string(child.text), runStyle)
		case "tab", "ptab":
			p.text.WriteByte('\t')
		case "br", "cr":
			if child.getAttribute("type") == "page" {
				p.text.WriteByte('\f')
			} else {
				p.text.WriteByte('\n')
			}
		case "noBreakHyphen":
			p.text.WriteByte('-')
		case "commentReference", "footnoteReference", "endnoteReference":
			key := noteKey{strings.TrimSuffix(child.name, "Reference"), child.getAttribute("id")}
			p.comments = append(p.comments, b.noteByKey[key])
			delete(b.noteByKey, key)
		case "txbxContent":
			p.textBoxes = append(p.textBoxes, child)
		case "del":
			b.deletionCount++
		case "pPr", "rPr", "moveFrom", "Fallback", "rt":
		default:
			b.readInline(child, p, runStyle)
		}
	}
}

func (b *bodyReader) readRun(run *node, p *paragraph) {
	ownProperties := truncateProperties(run.findChild("rPr"))
	style := slices.Concat(properties{ownProperties}, b.listStyleProperties(ownProperties.findChild("rStyle").getAttribute("val"), "rPr"), p.runStyles)
	if style.isEnabled("strike") || style.isEnabled("dstrike") {
		b.deletionCount++
		return
	}
	b.readInline(run, p, style)
}

func (p *paragraph) writeText(text string, style properties) {
	if style.isEnabled("caps") || style.isEnabled("smallCaps") {
		text = strings.ToUpper(text)
	}
	if style.isEnabled("vanish") {
		p.hiddenText.WriteString(text)
		return
	}
	p.text.WriteString(strings.ReplaceAll(text, "\n", " "))
}

// addLines appends a line for each part of text between line and page breaks.
func (b *bodyReader) addLines(text string, layout properties, styleName string) {
	indent := layout.getLength("ind", "left", "start")
	firstLineOffset := layout.getLength("ind", "firstLine") - layout.getLength("ind", "hanging")
	tabStops, alignment := listTabStops(layout), layout.getValue("jc", "val")
	for source := range strings.SplitSeq(text, "\n") {
		for i, part := range strings.Split(source, "\f") {
			b.page += min(i, 1)
			spans := placeText(part, (indent+firstLineOffset)/twipsPerColumn, tabStops)
			if spans == nil || len(b.document.Lines) > typeset.MaxLines {
				b.emptyLineCount++
				continue
			}
			alignSpans(spans, alignment)
			b.document.Lines = append(b.document.Lines, typeset.Line{
				Spans: spans, Page: b.page, Number: b.paragraphCount, Gap: max(b.emptyLineCount, 0), Style: styleName, IsCentred: alignment == "center",
			})
			b.emptyLineCount = 0
		}
		firstLineOffset = 0
	}
}

// listTabStops returns the columns of a paragraph's custom tab stops, in ascending order.
func listTabStops(layout properties) []int {
	var columns []int
	for _, source := range layout {
		for tab := range truncateProperties(source.findChild("tabs")).listChildren("tab") {
			if tab.getAttribute("val") != "clear" {
				columns = append(columns, parseLength(tab.getAttribute("pos"))/twipsPerColumn)
			}
		}
	}
	slices.Sort(columns)
	return columns
}

// placeText splits one line that starts at column into spans, advancing to the next tab stop at each tab.
func placeText(text string, column int, tabStops []int) []typeset.Span {
	var spans []typeset.Span
	for part := range strings.SplitSeq(text, "\t") {
		spans = append(spans, typeset.SplitSpans(part, column)...)
		column += typeset.MeasureText(part)
		if index, _ := slices.BinarySearch(tabStops, column+1); index < len(tabStops) {
			column = tabStops[index]
		} else {
			column += tabColumns - (column%tabColumns+tabColumns)%tabColumns
		}
	}
	return spans
}

func alignSpans(spans []typeset.Span, alignment string) {
	offset := 0
	switch freeColumns := max(textColumns-spans[len(spans)-1].End, 0); alignment {
	case "center":
		offset = freeColumns / 2
	case "right", "end":
		offset = freeColumns
	}
	for i := range spans {
		spans[i].Start, spans[i].End = spans[i].Start+offset, spans[i].End+offset
	}
}
